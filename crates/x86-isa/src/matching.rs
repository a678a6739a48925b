//! Finds the row and the form for an instruction as assembly writes it.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::instruction::{Arg, Instruction};
use crate::opcode::{Base, Cc, Decorations, Length, Rounding, Scheme, Size};
use crate::register::{Kind, Register};
use crate::row::{Class, Form, Operand, Place, Row, Traits};
use crate::table;

type Rows = SmallVec<[&'static Row; 2]>;

static BY_MNEMONIC: LazyLock<FxHashMap<&'static str, Rows>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Rows>::default();
    rows.reserve(table::all().count());
    for row in table::all() {
        rows.entry(row.mnemonic()).or_default().push(row);
    }
    rows
});

/// Other names, each with the mnemonics that it may stand for.
const ALIASES: &[(&str, &[&str])] = &[
    ("sal", &["shl"]),
    ("movzx", &["movzb", "movzw"]),
    ("movsx", &["movsb", "movsw", "movslq"]),
    ("movsxd", &["movslq"]),
    ("crc32", &["crc32b", "crc32w", "crc32l", "crc32q"]),
    ("cbw", &["cbtw"]),
    ("cwde", &["cwtl"]),
    ("cdqe", &["cltq"]),
    ("cwd", &["cwtd"]),
    ("cdq", &["cltd"]),
    ("cqo", &["cqto"]),
    ("loopz", &["loope"]),
    ("loopnz", &["loopne"]),
    ("wait", &["fwait"]),
    ("fildq", &["fildll"]),
    ("fistpq", &["fistpll"]),
    ("fisttpq", &["fisttpll"]),
    ("fxsaveq", &["fxsave64"]),
    ("fxrstorq", &["fxrstor64"]),
    ("ud2a", &["ud2"]),
];

/// The predicates of `cmpps` by their numbers, each with its spellings.
const FLOAT_PREDICATES: &str = "\
    eq,eq_oq lt,lt_os le,le_os unord,unord_q neq,neq_uq nlt,nlt_us nle,nle_us ord,ord_q eq_uq \
    nge,nge_us ngt,ngt_us false,false_oq neq_oq ge,ge_os gt,gt_os true,true_uq eq_os lt_oq le_oq \
    unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us";
const INTEGER_PREDICATES: &str = "eq lt le false neq nlt nle true";

/// An instruction as it is written.
#[derive(Clone, Debug, Default)]
pub struct Written {
    /// With the destination first. The target of a branch is a [`Arg::Distance`].
    pub args: SmallVec<[Arg; 4]>,
    pub decorations: Decorations,
    /// The `N` of `{1toN}`.
    pub broadcast_count: u32,
    /// Its operand has a star.
    pub is_indirect: bool,
    /// From `{vex}` or `{evex}`.
    pub scheme: Option<Scheme>,
}

/// One way to read a mnemonic.
#[derive(Clone, Copy, Default)]
struct Reading<'a> {
    stem: &'a str,
    /// A `v` was taken off.
    is_vex: bool,
    cc: Option<Cc>,
    size: Option<Size>,
    length: Option<Length>,
}

fn readings(mnemonic: &str) -> SmallVec<[Reading<'_>; 8]> {
    let whole = Reading {
        stem: mnemonic,
        ..Reading::default()
    };
    let mut all = SmallVec::<[Reading<'_>; 8]>::from_slice(&[whole]);
    if let Some((stem, suffix)) = mnemonic.split_at_checked(mnemonic.len().saturating_sub(1)) {
        let size = "bwlq".find(suffix).map(|at| Size::ALL[at]);
        let length = "xyz".find(suffix).map(|at| Length::ALL[at]);
        if size.is_some() || length.is_some() {
            all.push(Reading {
                stem,
                size,
                length,
                ..whole
            });
        }
    }
    for at in 0..all.len() {
        let reading = all[at];
        if let Some(stem) = reading.stem.strip_prefix('v') {
            let is_vex = true;
            all.push(Reading {
                stem,
                is_vex,
                ..reading
            });
        }
        for stem in ["j", "set", "cmov"] {
            if let cc @ Some(_) = reading.stem.strip_prefix(stem).and_then(Cc::named) {
                all.push(Reading {
                    stem,
                    cc,
                    ..reading
                });
            }
        }
    }
    all
}

fn rows_named(stem: &str) -> impl Iterator<Item = &'static Row> {
    let own = BY_MNEMONIC.get(stem);
    let alias = match own {
        Some(_) => None,
        None => ALIASES.iter().find(|(alias, _)| *alias == stem),
    };
    let others = alias.into_iter().flat_map(|(_, mnemonics)| *mnemonics);
    let lists = own.into_iter().chain(others.map(|name| &BY_MNEMONIC[name]));
    lists.flatten().copied()
}

/// Whether the table has an instruction of this name, whatever its operands.
pub fn is_mnemonic(mnemonic: &str) -> bool {
    let has_rows = |reading: &Reading<'_>| rows_named(reading.stem).next().is_some();
    readings(mnemonic).iter().any(has_rows) || with_immediate(mnemonic).is_some()
}

/// The plain mnemonic and the immediate for one that spells its immediate, as `cmpltps` does.
fn with_immediate(mnemonic: &str) -> Option<(String, i64)> {
    let number_in = |list: &str, name: &str| {
        let mut spellings = list.split(' ');
        let number = spellings.position(|names| names.split(',').any(|own| own == name))?;
        Some(number as i64)
    };
    if let Some((start, halves)) = mnemonic.split_once("pclmul") {
        let number = number_in("lqlqdq hqlqdq lqhqdq hqhqdq", halves)?;
        return Some((format!("{start}pclmulqdq"), number & 1 | (number & 2) << 3));
    }
    let (start, rest) = mnemonic.split_once("cmp")?;
    let (predicates, end_len) = match start {
        "" | "v" => (FLOAT_PREDICATES, 2),
        "vp" if rest.ends_with(['b', 'w', 'd', 'q']) => {
            let is_unsigned = rest[..rest.len() - 1].ends_with('u');
            (INTEGER_PREDICATES, 1 + usize::from(is_unsigned))
        }
        _ => return None,
    };
    let (predicate, end) = rest.split_at_checked(rest.len().checked_sub(end_len)?)?;
    let number = number_in(predicates, predicate)?;
    (number < 8 || !start.is_empty()).then(|| (format!("{start}cmp{end}"), number))
}

impl Written {
    /// The instruction that a mnemonic, in small letters, means with these operands.
    pub fn find(&self, mnemonic: &str) -> Option<Instruction> {
        if let Some(found) = self.find_plain(mnemonic) {
            return Some(found);
        }
        let mut longer = self.clone();
        if let Some((plain, immediate)) = with_immediate(mnemonic) {
            longer.args.push(Arg::Imm(immediate));
            return longer.find_plain(&plain);
        }
        match self.args[..] {
            // `imul $3, %eax` multiplies in place.
            [to @ Arg::Reg(_), Arg::Imm(_) | Arg::LateImm] if mnemonic.starts_with("imul") => {
                longer.args.insert(0, to);
            }
            // `blendvps` and its like may leave out their `%xmm0`.
            [Arg::Reg(_), _] if mnemonic.contains("blendv") || mnemonic == "sha256rnds2" => {
                let first = Register::new(Kind::Vector(Length::X), 0);
                longer.args.push(Arg::Reg(first));
            }
            _ => return None,
        }
        longer.find_plain(mnemonic)
    }

    fn find_plain(&self, mnemonic: &str) -> Option<Instruction> {
        let mut under_evex = None;
        for reading in readings(mnemonic) {
            for row in rows_named(reading.stem) {
                let Some(form) = self.only_form(row, reading) else {
                    continue;
                };
                let found = Instruction {
                    row,
                    form,
                    cc: reading.cc,
                    args: self.args.clone(),
                    decorations: self.decorations,
                    prefixes: SmallVec::new(),
                };
                if form.scheme != Scheme::Evex {
                    return Some(found);
                }
                under_evex.get_or_insert(found);
            }
        }
        under_evex
    }

    /// The form of a row that fits. There is none if the operands leave its size open.
    fn only_form(&self, row: &Row, reading: Reading<'_>) -> Option<Form> {
        let is_named = row.has(Traits::CC) == reading.cc.is_some()
            && row.has(Traits::INDIRECT) == self.is_indirect;
        let counts = self.args.len()..=Row::MOST_OPERANDS;
        if !is_named || !counts.contains(&row.operands().len()) {
            return None;
        }
        let mut forms = row.forms().filter(|&form| self.fits(row, reading, form));
        let first = forms.next()?;
        match forms.find(|form| form.scheme == first.scheme) {
            None => Some(first),
            Some(quad) if row.has(Traits::STACK) => Some(quad),
            // Such a row takes 32 bits from memory, unless a suffix says otherwise.
            Some(_) if row.is_sized() && row.operands().iter().any(|own| own.is_vector()) => {
                Some(first)
            }
            Some(_) => None,
        }
    }

    fn fits(&self, row: &Row, reading: Reading<'_>, form: Form) -> bool {
        let is_vex = matches!(form.scheme, Scheme::Vex | Scheme::Evex);
        let operands = || row.written_operands(form.scheme);
        reading.is_vex == (is_vex && row.has_legacy_form())
            && self
                .scheme
                .map_or(!row.must_name(form.scheme), |scheme| scheme == form.scheme)
            && operands().count() == self.args.len()
            && operands()
                .zip(&self.args)
                .all(|(operand, &arg)| arg_fits(row, form, operand, arg))
            && reading
                .size
                .is_none_or(|size| takes_suffix(row, form, size))
            && reading
                .length
                .is_none_or(|own| own == form.length && row.scales())
            && self.decorations_fit(row, form)
            && !self.mixes_high_byte_with_rex(form)
    }

    fn decorations_fit(&self, row: &Row, form: Form) -> bool {
        let decorations = self.decorations;
        if form.scheme != Scheme::Evex {
            return decorations == Decorations::default();
        }
        let has_memory = self.args.iter().any(|arg| matches!(arg, Arg::Mem(_)));
        let is_longest = form.length == Length::Z || !row.scales();
        let rounds_well = match decorations.rounding {
            None => true,
            Some(_) if has_memory || !is_longest => false,
            Some(Rounding::Current) => row.has(Traits::SAE),
            Some(_) => row.has(Traits::ROUND),
        };
        let whole = row.displacement_unit(form, false);
        let broadcasts_well = !decorations.broadcasts
            || row.has(Traits::BROADCAST) && self.broadcast_count * row.element_bytes() == whole;
        let masks_well = match decorations.mask {
            0 => !decorations.zeroes,
            _ => !row.has(Traits::NO_MASK),
        };
        rounds_well && broadcasts_well && masks_well
    }

    fn mixes_high_byte_with_rex(&self, form: Form) -> bool {
        let is_high = |arg: &Arg| matches!(arg, Arg::Reg(reg) if reg.kind == Kind::HighByte);
        let needs_rex = |arg: &Arg| match *arg {
            Arg::Reg(reg) if reg.kind == Kind::General(Size::Byte) => reg.number >= 4,
            Arg::Reg(reg) => reg.number >= 8 || reg.kind == Kind::General(Size::Quad),
            Arg::Mem(memory) => {
                matches!(memory.address.base, Base::Reg(8..))
                    || matches!(memory.address.index, Some((8.., _)))
            }
            _ => false,
        };
        self.args.iter().any(is_high)
            && (form.size == Size::Quad || self.args.iter().any(needs_rex))
    }
}

fn takes_suffix(row: &Row, form: Form, size: Size) -> bool {
    let has_it = |operand: &Operand| match operand.class {
        Class::General(own) => own == size && operand.place != Place::Immediate,
        Class::AnyWidth => size >= Size::Long,
        _ => false,
    };
    match row.is_sized() {
        true => size == form.size,
        false => row.operands().iter().any(has_it),
    }
}

fn arg_fits(row: &Row, form: Form, operand: Operand, arg: Arg) -> bool {
    let kind = operand.class.kind(form);
    let limit = if form.scheme == Scheme::Evex { 32 } else { 16 };
    match (operand.place, arg) {
        (Place::Immediate, Arg::Imm(value)) => immediate_fits(row, form, operand, value),
        (Place::Immediate, Arg::LateImm) => {
            !matches!(operand.class, Class::SignedByte | Class::One)
        }
        (Place::Relative, Arg::Distance(_)) => true,
        (Place::Immediate | Place::Relative, _) => false,
        (Place::Gathered, Arg::Mem(memory)) => {
            memory.vector_index == kind && memory.address.index.is_some_and(|own| own.0 < limit)
        }
        (Place::RegOrMemory | Place::OnlyMemory, Arg::Mem(memory)) => memory.vector_index.is_none(),
        (Place::OnlyReg, Arg::Mem(_)) => {
            form.scheme == Scheme::Evex && row.has(Traits::EVEX_MEMORY)
        }
        (Place::OnlyMemory | Place::Gathered, _) => false,
        (Place::Fixed(number), Arg::Reg(reg)) => reg.number == number && Some(reg.kind) == kind,
        (_, Arg::Reg(reg)) => {
            let is_other_name = match reg.kind {
                Kind::HighByte => kind == Some(Kind::General(Size::Byte)),
                Kind::General(Size::Quad) => operand.class == Class::AnyWidth,
                _ => false,
            };
            reg.number < limit && (Some(reg.kind) == kind || is_other_name)
        }
        _ => false,
    }
}

fn immediate_fits(row: &Row, form: Form, operand: Operand, value: i64) -> bool {
    // A number fits some bytes if it does as a signed or as an unsigned one.
    let fits =
        |bytes: usize| bytes == 8 || (-1 << (8 * bytes - 1)..1 << (8 * bytes)).contains(&value);
    match operand.class {
        Class::One => value == 1,
        Class::SignedByte => {
            let unused = 64 - 8 * form.size.bytes();
            fits(form.size.bytes()) && i8::try_from(value << unused >> unused).is_ok()
        }
        Class::Sized if form.size == Size::Quad => i32::try_from(value).is_ok(),
        _ => fits(row.immediate_bytes(operand, form)),
    }
}
