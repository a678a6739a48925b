//! Finds the row that an instruction's operands fit.

use std::ops::Range;
use std::sync::LazyLock;

use planum_assembler::Expr;
use planum_object::RelocKind;
use planum_object::reloc::mips as reloc;
use rustc_hash::FxHashMap;

use super::operands::{Operand, Value};
use crate::isa::{self, CLZ, Format, Row, Word};

static BY_NAME: LazyLock<FxHashMap<&str, Vec<&Row>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    for row in isa::rows() {
        rows.entry(row.name).or_default().push(row);
    }
    rows
});

const FORMATS: [(&str, Format); 3] = [
    (".s", Format::Single),
    (".d", Format::Double),
    (".w", Format::Word),
];

pub struct Encoded {
    pub row: &'static Row,
    pub word: Word,
    /// What one of its fields still lacks.
    pub late: Option<(RelocKind, Expr)>,
}

/// The rows of a name, each with its word before any operand.
pub fn rows_named(name: &str) -> impl Iterator<Item = (&'static Row, Word)> {
    let named = |name: &str| BY_NAME.get(name).into_iter().flatten().copied();
    let plain = named(name).filter(|row| !row.has_format());
    let formatted = FORMATS.iter().flat_map(move |&(suffix, format)| {
        let rows = name.strip_suffix(suffix).into_iter().flat_map(named);
        let rows = rows.filter(|row| row.has_format());
        rows.map(move |row| (row, row.opcode.of(format).bare()))
    });
    plain.map(|row| (row, row.opcode.bare())).chain(formatted)
}

pub fn encode(name: &str, operands: &[Operand]) -> Option<Encoded> {
    rows_named(name).find_map(|(row, word)| {
        let late = None;
        let mut encoded = Encoded { row, word, late };
        let mut notations = row.operands.split_terminator(',');
        for operand in operands {
            encoded.add(notations.next()?, operand)?;
        }
        // These name their destination twice.
        if row.opcode.0 & !1 == CLZ.0 {
            encoded.word.0 |= u32::from(encoded.word.field(11)) << 16;
        }
        notations.next().is_none().then_some(encoded)
    })
}

impl Encoded {
    fn add(&mut self, notation: &str, operand: &Operand) -> Option<()> {
        use Operand::*;
        let (number, shift) = match (notation, operand) {
            ("s", &General(number)) | ("R", &Float(number)) => (number, 21),
            ("t", &General(number)) | ("T", &Float(number)) => (number, 16),
            ("d", &General(number)) | ("S", &Float(number)) => (number, 11),
            ("D", &Float(number)) => (number, 6),
            ("y", &Condition(number)) => (number, 18),
            ("Y", &Condition(number)) => (number, 8),
            ("$0", General(0)) => (0, 0),
            ("i(s)", Memory(offset, base)) => {
                self.add_value("i", offset)?;
                (*base, 21)
            }
            (_, Value(value)) => return self.add_value(notation, value),
            _ => return None,
        };
        self.word.0 |= u32::from(number) << shift;
        Some(())
    }

    fn add_value(&mut self, notation: &str, value: &Value) -> Option<()> {
        let expr = value.expr.clone();
        self.late = Some(match (notation, value.operator) {
            ("i" | "u", Some(kind)) => (kind, expr),
            ("b", None) => (reloc::PC16, expr.plus(-4)),
            ("j", None) => (reloc::JUMP26, expr),
            _ => return self.add_number(notation, value.number()?),
        });
        Some(())
    }

    fn add_number(&mut self, notation: &str, number: i64) -> Option<()> {
        let position = i64::from(self.word.field(6));
        let (range, bits, shift): (Range<i64>, _, _) = match notation {
            "i" => (-0x8000..0x8000, number & 0xffff, 0),
            "u" => (0..0x1_0000, number, 0),
            "h" => (0..32, number, 6),
            "k" => (0..32, number, 16),
            "e" => (0..8, number, 0),
            "c" => (0..1 << 10, number, 6),
            "B" => (0..1 << 10, number, 16),
            "C" => (0..1 << 20, number, 6),
            "x" => (1..33 - position, number.wrapping_sub(1), 11),
            "n" => (1..33 - position, number.wrapping_add(position - 1), 11),
            _ => return None,
        };
        self.word.0 |= (bits as u32) << shift;
        range.contains(&number).then_some(())
    }

    pub fn has_delay_slot(&self) -> bool {
        self.row.operands.ends_with(['b', 'j']) || self.row.name.starts_with('j')
    }

    /// Whether a processor before MIPS32 needs a pause after it, which GNU `as` knows how to add.
    pub fn has_old_hazard(&self, delays_loads: bool) -> bool {
        let is_load = self.row.name.starts_with('l') && self.row.operands.ends_with(')');
        matches!(self.word.primary(), 0x10..0x14)
            || matches!(self.row.name, "mfhi" | "mflo")
            || (is_load && delays_loads)
    }

    pub fn needs_release_2(&self) -> bool {
        const NAMES: &str = "rotr rotrv ror di ei rdpgpr wrpgpr mfhc1 mthc1 synci";
        matches!(self.word.primary(), 0x13 | 0x1f)
            || NAMES.split(' ').any(|own| own == self.row.name)
    }
}
