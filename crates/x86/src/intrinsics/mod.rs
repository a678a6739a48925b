//! Intel's intrinsics, such as `_mm256_mask_add_ps`.
//!
//! The headers hold only types and constants. A function is put together from a line of the table
//! when a program first names it, so the thousands that it does not name cost it nothing.
//!
//! ```text
//! name      lengths  lanes     signature  formula  plain formula
//! add_*     xyz      packed    V:V,V      ADD#     add
//! ```
//!
//! - The name follows `_mm_`, `_mm256_` or `_mm512_`, as the lengths allow, unless it begins with
//!   an underscore. A star in it stands for each of the [`lanes`].
//! - The signature gives the result and the parameters. `V` is the vector of those lanes, `X` and
//!   `Y` those of 16 and 32 bytes, and `N` the shortest that the row has. After any of these, `i`,
//!   `s` or `d` asks for integers, floats or doubles, and `e` for the very lanes. `M` is `__m64`,
//!   `E` one lane, `E*` all of them, and `K` a mask for them. `i` and `l` are signed numbers,
//!   `B W U L` unsigned ones, `p` a pointer and `v` void.
//! - Where the row of the [`formula`] takes a mask or a rounding, the line also gives the forms with
//!   `mask_`, `maskz_` and `_round`. The plain formula, if there is one, serves the form with none,
//!   and the first then only says what instruction sets that needs.
//!
//! An `__m64` is worked on in the low half of an `xmm` register, so MMX is never used.

mod build;
mod formula;
mod lanes;

use std::sync::LazyLock;

use planum_ir::{Builder, CType, Function, Lane, MachineFunction, Value};
use planum_x86_isa::{Class, Length, Row, Scheme, Traits};

use self::formula::{Call, Term};
use self::lanes::{Holder, Lanes, filled, short_vector};
use crate::own::Masking;

const TABLES: [&str; 4] = [
    include_str!("moves.txt"),
    include_str!("integers.txt"),
    include_str!("floats.txt"),
    include_str!("scalars.txt"),
];
const PREFIXES: [&str; 3] = ["_mm_", "_mm256_", "_mm512_"];
const ROUND: &str = "_round";

struct Line {
    name: &'static str,
    /// What comes before the first star.
    start: &'static str,
    lengths: &'static str,
    lanes: &'static str,
    signature: &'static str,
    formula: Option<&'static str>,
    plain_formula: Option<&'static str>,
}

static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let lines = TABLES.iter().flat_map(|table| table.lines());
    lines.filter_map(Line::read).collect()
});

/// Which of a line's intrinsics a name asks for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Variant {
    masking: Option<Masking>,
    rounds: bool,
}

#[derive(Debug)]
struct Intrinsic {
    result: CType,
    parameters: Vec<CType>,
    length: Length,
    formula: Call,
    /// It is not run, but must be allowed.
    requirement: Option<Call>,
    /// The last parameter says how to round.
    rounds: bool,
}

impl MachineFunction for Intrinsic {
    fn result(&self) -> CType {
        self.result
    }

    fn parameters(&self) -> &[CType] {
        &self.parameters
    }

    fn build(&self, builder: &mut Builder<&mut Function>, args: &[Value]) -> Result<Value, String> {
        build::intrinsic(self, builder, args)
    }
}

/// The intrinsic of this name.
pub fn find(name: &str) -> Option<Box<dyn MachineFunction>> {
    // Most files name a builtin such as `__builtin_expect`, and must not pay for reading the table.
    if name.starts_with("__builtin_") && !name.starts_with("__builtin_ia32_") {
        return None;
    }
    let mut prefixes = Length::ALL.into_iter().zip(PREFIXES);
    let Some((length, prefix)) = prefixes.find(|(_, prefix)| name.starts_with(prefix)) else {
        if !name.starts_with('_') {
            return None;
        }
        let mut lengths = Length::ALL.into_iter();
        return lengths.find_map(|length| find_variant(name, length, Variant::default()));
    };
    let whole = &name[prefix.len()..];
    let readings = [
        (Some(whole), None),
        (whole.strip_prefix("mask_"), Some(Masking::Kept)),
        (whole.strip_prefix("maskz_"), Some(Masking::Zeroed)),
    ];
    readings.into_iter().find_map(|(rest, masking)| {
        let variant = |rounds| Variant { masking, rounds };
        find_variant(rest?, length, variant(false)).or_else(|| {
            let (before, after) = rest?.split_once(ROUND)?;
            find_variant(&format!("{before}{after}"), length, variant(true))
        })
    })
}

fn find_variant(name: &str, length: Length, variant: Variant) -> Option<Box<dyn MachineFunction>> {
    for line in LINES.iter() {
        if !name.starts_with(line.start) || !line.has(length) {
            continue;
        }
        let is_named = |lanes: &Lanes| line.spelled(*lanes, length) == name;
        let mut lanes = Lanes::listed(line.lanes).filter(is_named);
        if let Some(found) = lanes.find_map(|lanes| line.intrinsic(lanes, length, variant)) {
            return Some(Box::new(found));
        }
    }
    None
}

impl Line {
    fn read(text: &'static str) -> Option<Line> {
        let mut columns = text.split_ascii_whitespace();
        let name = columns.next().filter(|&word| word != "//")?;
        Some(Line {
            name,
            start: name.split('*').next()?,
            lengths: columns.next()?,
            lanes: columns.next()?,
            signature: columns.next()?,
            formula: columns.next().filter(|&formula| formula != "-"),
            plain_formula: columns.next(),
        })
    }

    fn has(&self, length: Length) -> bool {
        self.lengths.contains(['x', 'y', 'z'][length as usize])
    }

    fn spelled(&self, lanes: Lanes, length: Length) -> String {
        self.name.replace('*', lanes.spelling(length))
    }

    fn intrinsic(&self, lanes: Lanes, length: Length, variant: Variant) -> Option<Intrinsic> {
        if !lanes.have(length) {
            return None;
        }
        let (result, parameters) = self.signature.split_once(':')?;
        let letters: Vec<&str> = match parameters {
            "E*" => vec!["E"; lanes.count(length) as usize],
            _ => parameters.split_terminator(',').collect(),
        };
        let read = |text| Call::read(text, lanes, length, letters.len());
        let first = match self.formula {
            Some(text) => Some(read(text)?),
            None => None,
        };
        let row = first.as_ref().and_then(Call::row);
        let (formula, requirement) = match self.plain_formula {
            Some(text) if variant == Variant::default() => (read(text)?, first),
            _ => (first?, None),
        };
        let type_of = |letters: &str| c_type(letters, lanes, length, row);
        let mut intrinsic = Intrinsic {
            result: type_of(result),
            parameters: letters.iter().copied().map(type_of).collect(),
            length,
            formula,
            requirement,
            rounds: variant.rounds,
        };
        if let Some(masking) = variant.masking {
            intrinsic.add_mask(masking, type_of("K"))?;
        }
        if variant.rounds {
            let is_longest = length == Length::Z || !row?.scales();
            if !is_longest || !row?.has(Traits::ROUND | Traits::SAE) {
                return None;
            }
            intrinsic.parameters.push(CType::Signed(Lane::I32));
        }
        Some(intrinsic)
    }
}

impl Intrinsic {
    /// `None` if the row takes no such mask.
    fn add_mask(&mut self, masking: Masking, mask: CType) -> Option<()> {
        let row = self.formula.row()?;
        let has_evex = row.forms().any(|form| form.scheme == Scheme::Evex);
        let gives_mask = row.operands().first()?.class == Class::Mask;
        let is_refused = row.has(Traits::NO_MASK)
            || self.formula.mask.is_some()
            || self.result == CType::Void
            || (gives_mask && masking == Masking::Zeroed);
        if !has_evex || is_refused {
            return None;
        }
        let keeps_lanes = masking == Masking::Kept && !gives_mask;
        if keeps_lanes && !row.has(Traits::UPDATES) {
            self.insert_parameter(0, self.result);
            self.formula.args.insert(0, Term::Parameter(0));
        }
        let position = usize::from(keeps_lanes);
        self.insert_parameter(position, mask);
        self.formula.mask = Some((Term::Parameter(position), masking));
        Some(())
    }

    fn insert_parameter(&mut self, position: usize, ty: CType) {
        fn renumber(terms: &mut [Term], position: usize) {
            for term in terms {
                match term {
                    Term::Parameter(index) if *index >= position => *index += 1,
                    Term::Call(call) => renumber(&mut call.args, position),
                    Term::Parameter(_) | Term::Number(_) => {}
                }
            }
        }
        renumber(&mut self.formula.args, position);
        self.parameters.insert(position, ty);
    }
}

/// The type that some letters of a signature stand for.
fn c_type(letters: &str, lanes: Lanes, length: Length, row: Option<&Row>) -> CType {
    let (sort, other_lanes) = letters.split_at(1);
    let length = match sort {
        "V" => length,
        "X" => Length::X,
        "Y" => Length::Y,
        "N" => Length::holding(length.bytes() >> row.map_or(0, most_halvings)),
        "K" => return mask_type(lanes, length, row),
        "M" => return CType::Vector(short_vector()),
        "E" => return lanes.element(),
        "i" => return CType::Signed(Lane::I32),
        "l" => return CType::Signed(Lane::I64),
        "B" => return CType::Unsigned(Lane::I8),
        "W" => return CType::Unsigned(Lane::I16),
        "U" => return CType::Unsigned(Lane::I32),
        "L" => return CType::Unsigned(Lane::I64),
        "p" => return CType::Pointer,
        _ => return CType::Void,
    };
    CType::Vector(match other_lanes {
        "i" => filled(Lane::I64, length),
        "s" => filled(Lane::F32, length),
        "d" => filled(Lane::F64, length),
        "e" => filled(lanes.lane, length),
        _ => lanes.vector(length),
    })
}

fn most_halvings(row: &Row) -> u8 {
    let halvings = row.operands().iter().map(|operand| match operand.class {
        Class::Vector(halvings) => halvings,
        _ => 0,
    });
    halvings.max().unwrap_or(0)
}

fn mask_type(lanes: Lanes, length: Length, row: Option<&Row>) -> CType {
    // Floats that are converted to or from 64-bit integers fill only half a vector.
    let is_halved = lanes.lane == Lane::F32 && row.is_some_and(|row| row.name().contains("qq"));
    CType::Unsigned(match lanes.count(length) >> u32::from(is_halved) {
        _ if lanes.holder == Holder::FirstFloat => Lane::I8,
        ..=8 => Lane::I8,
        16 => Lane::I16,
        32 => Lane::I32,
        _ => Lane::I64,
    })
}
