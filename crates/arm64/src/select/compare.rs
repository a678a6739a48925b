//! Comparisons, and their three uses: branches, booleans and selects.

use planum_codegen::{Bank, Reg, Width};
use planum_ir::{BinaryOp, FloatCond, IntCond, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::integer::{self, absorbed};
use super::{Emitter, Output, constant, memory, patterns, reg_or_zero, register_size, size_of};
use crate::code::{comparison_with, vector_move};
use crate::isa::*;
use crate::regs::{IP1, ZR};

/// A comparison whose operands are in registers, but which has not been emitted.
struct Comparison {
    /// They set the flags.
    steps: SmallVec<[Word; 4]>,
    condition: Condition,
    /// A branch that needs none of the steps.
    branch: Option<Word>,
}

impl Comparison {
    fn new(word: Word, condition: Condition) -> Comparison {
        Comparison {
            steps: smallvec![word],
            condition,
            branch: None,
        }
    }

    /// `if_zero` is the branch that is taken if `word` would set the zero flag.
    fn with_zero(word: Word, if_zero: Option<Word>, cond: IntCond) -> Comparison {
        let branch = if_zero.map(|branch| {
            if cond == IntCond::Eq {
                branch
            } else {
                branch.inverse()
            }
        });
        Comparison {
            branch,
            ..Comparison::new(word, condition_of(cond))
        }
    }

    #[inline]
    fn emit(self, emitter: &mut Emitter) -> Condition {
        for word in self.steps {
            emitter.machine.emit(word);
        }
        self.condition
    }
}

pub fn condition_of(cond: IntCond) -> Condition {
    use Condition::*;
    [Eq, Ne, Lt, Le, Gt, Ge, Lo, Ls, Hi, Hs][cond as usize]
}

fn branch_if_clear(reg: Reg, bit: u32) -> Word {
    TBZ.word().d(reg).with(bit & 31, 19).with(bit >> 5, 31)
}

/// The comparison that an `i1` stands for.
#[inline]
fn condition(emitter: &mut Emitter, cond: Value) -> Comparison {
    let is_comparison = matches!(
        emitter.folded(cond),
        Some(Op::IntCompare { .. } | Op::FloatCompare { .. })
    );
    if is_comparison || (emitter.folded(cond).is_some() && is_chain(emitter, cond)) {
        return prepare(emitter, cond);
    }
    let reg = emitter.reg(cond);
    Comparison::with_zero(
        CMP_IMM.at(Size::Single).n(reg),
        Some(CBZ.at(Size::Single).d(reg)),
        IntCond::Ne,
    )
}

#[inline]
fn prepare(emitter: &mut Emitter, comparison: Value) -> Comparison {
    match *emitter.func.op(comparison) {
        Op::IntCompare { cond, lhs, rhs }
            if integer::belongs_last(emitter, lhs) && !integer::belongs_last(emitter, rhs) =>
        {
            integers(emitter, cond.swapped(), rhs, lhs)
        }
        Op::IntCompare { cond, lhs, rhs } => integers(emitter, cond, lhs, rhs),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => floats(emitter, cond, signals, lhs, rhs),
        Op::Binary { op, lhs, rhs, .. } if is_folded_comparison(emitter, rhs) => {
            chain(emitter, op, lhs, rhs)
        }
        Op::Binary { op, lhs, rhs, .. } => chain(emitter, op, rhs, lhs),
        op => unreachable!("{op:?} is not a comparison"),
    }
}

#[inline]
fn integers(emitter: &mut Emitter, cond: IntCond, lhs: Value, rhs: Value) -> Comparison {
    let ty = emitter.func.ty(lhs);
    let size = register_size(ty);
    let limit = constant(emitter.func, rhs);
    if let Some(comparison) = limit.and_then(|limit| of_bits(emitter, cond, lhs, limit)) {
        return comparison;
    }
    if ty < Type::I32 {
        return narrow_integers(emitter, cond, lhs, rhs);
    }
    if let Some((word, cond)) = limit.and_then(|limit| with_limit(cond, limit, size)) {
        return Comparison::new(word.n(emitter.reg(lhs)), condition_of(cond));
    }
    let right = integer::addend(emitter, rhs, 0);
    Comparison::new(
        right.word([&CMP, &CMP_EXTENDED], size).n(emitter.reg(lhs)),
        condition_of(cond),
    )
}

/// The instruction that compares with a limit, or with its neighbour under another condition.
#[inline]
pub fn with_limit(cond: IntCond, limit: i64, size: Size) -> Option<(Word, IntCond)> {
    use IntCond::*;
    if let Some(word) = comparison_with(limit, size) {
        return Some((word, cond));
    }
    // A limit that wraps around here either fits as it is, or is far from fitting.
    let (neighbour, cond) = match cond {
        SLt => (limit.checked_sub(1)?, SLe),
        ULt => (limit.checked_sub(1)?, ULe),
        SGe => (limit.checked_sub(1)?, SGt),
        UGe => (limit.checked_sub(1)?, UGt),
        SLe => (limit.checked_add(1)?, SLt),
        ULe => (limit.checked_add(1)?, ULt),
        SGt => (limit.checked_add(1)?, SGe),
        UGt => (limit.checked_add(1)?, UGe),
        Eq | Ne => return None,
    };
    Some((comparison_with(neighbour, size)?, cond))
}

/// A comparison with a constant that only asks whether some bits are all clear.
#[inline]
fn of_bits(emitter: &mut Emitter, cond: IntCond, value: Value, limit: i64) -> Option<Comparison> {
    use IntCond::*;
    let func = emitter.func;
    let ty = func.ty(value);
    let size = register_size(ty);
    let own_size = size_of(func, ty);
    let sign = 1 << (own_size.bits() - 1);
    let (source, mask, cond) = match (cond, limit) {
        (SLt, 0) | (SLe, -1) => (value, sign, Ne),
        (SGe, 0) | (SGt, -1) => (value, sign, Eq),
        (Eq | Ne, 0) => match (
            emitter.folded(value),
            absorbed(emitter, value, patterns::masked),
        ) {
            (_, Some((source, mask))) if immediates::mask(mask, size).is_some() => {
                (source, mask, cond)
            }
            (
                Some(Op::Binary {
                    op: BinaryOp::And,
                    lhs,
                    rhs,
                    ..
                }),
                _,
            ) if ty >= Type::I32 => {
                let left = emitter.reg(lhs);
                return Some(Comparison::with_zero(
                    TST.at(size).n(left).m(emitter.reg(rhs)),
                    None,
                    cond,
                ));
            }
            _ if ty >= Type::I32 || patterns::is_zero_extended(func, value) => {
                let reg = emitter.reg(value);
                return Some(Comparison::with_zero(
                    CMP_IMM.at(size).n(reg),
                    Some(CBZ.at(size).d(reg)),
                    cond,
                ));
            }
            _ => (value, immediates::ones(own_size), cond),
        },
        _ => return None,
    };
    let bits = immediates::mask(mask, size).expect("it is one run of ones");
    let reg = emitter.reg(source);
    let branch = mask
        .is_power_of_two()
        .then(|| branch_if_clear(reg, mask.trailing_zeros()));
    Some(Comparison::with_zero(
        TST_MASK.at(size).with(bits, 0).n(reg),
        branch,
        cond,
    ))
}

fn narrow_integers(emitter: &mut Emitter, cond: IntCond, lhs: Value, rhs: Value) -> Comparison {
    let func = emitter.func;
    let extension = Extension {
        from: size_of(func, func.ty(lhs)),
        is_signed: cond.is_signed(),
    };
    let limit = match (constant(func, rhs), extension.is_signed) {
        (Some(limit), false) => Some(limit & immediates::ones(extension.from) as i64),
        (limit, _) => limit,
    };
    let word = match limit.and_then(|limit| comparison_with(limit, Size::Single)) {
        Some(word) => word,
        None => CMP_EXTENDED
            .at(Size::Single)
            .with(extension.bits(), 0)
            .m(emitter.reg(rhs)),
    };
    let mut steps = SmallVec::new();
    let left = if extension.is_signed && matches!(emitter.folded(lhs), Some(Op::Load { .. })) {
        let left = emitter.temp(Bank::Int);
        memory::load(emitter, Output::Into(left), lhs, Some((true, Size::Single)));
        left
    } else if !extension.is_signed && patterns::is_zero_extended(func, lhs) {
        emitter.reg(lhs)
    } else {
        steps.push(integer::extension_word(
            IP1,
            emitter.reg(lhs),
            extension,
            Size::Single,
        ));
        IP1
    };
    steps.push(word.n(left));
    Comparison {
        steps,
        condition: condition_of(cond),
        branch: None,
    }
}

fn floats(
    emitter: &mut Emitter,
    cond: FloatCond,
    signals: bool,
    lhs: Value,
    rhs: Value,
) -> Comparison {
    use Condition::*;
    const ZERO_FLAG: u32 = 4;
    let size = size_of(emitter.func, emitter.func.ty(lhs));
    let needs_two = matches!(cond, FloatCond::ONe | FloatCond::UEq);
    let condition = [Eq, Ne, Mi, Ls, Gt, Ge, Vc, Eq, Ne, Lt, Le, Hi, Pl, Vs][cond as usize];
    let left = emitter.reg(lhs);
    if emitter.func.as_bits(rhs) == Some(0) && !needs_two {
        let row = if signals { &FCMPE_ZERO } else { &FCMP_ZERO };
        return Comparison::new(row.at(size).n(left), condition);
    }
    let right = emitter.reg(rhs);
    let row = if signals { &FCMPE } else { &FCMP };
    let mut comparison = Comparison::new(row.at(size).n(left).m(right), condition);
    if needs_two {
        // It makes unordered operands look equal.
        comparison
            .steps
            .push(FCCMP.at(size).n(left).m(right).when(Vc).with(ZERO_FLAG, 0));
    }
    comparison
}

fn is_folded_comparison(emitter: &Emitter, value: Value) -> bool {
    matches!(emitter.folded(value), Some(Op::IntCompare { lhs, .. }) if emitter.func.ty(lhs) >= Type::I32)
}

/// Whether an `and` or an `or` of booleans is done by a conditional comparison.
#[inline]
pub fn is_chain(emitter: &Emitter, value: Value) -> bool {
    match *emitter.func.op(value) {
        Op::Binary {
            op: BinaryOp::And | BinaryOp::Or,
            lhs,
            rhs,
            ..
        } if emitter.func.ty(value) == Type::I1 => {
            is_folded_comparison(emitter, lhs) || is_folded_comparison(emitter, rhs)
        }
        _ => false,
    }
}

/// Makes the second comparison only if the first has not settled the matter.
fn chain(emitter: &mut Emitter, op: BinaryOp, first: Value, second: Value) -> Comparison {
    let Op::IntCompare { cond, lhs, rhs } = *emitter.func.op(second) else {
        unreachable!("it is a comparison of integers")
    };
    let size = register_size(emitter.func.ty(lhs));
    let word = match constant(emitter.func, rhs) {
        Some(limit @ 0..32) => CCMP_IMM.at(size).with(limit as u32, 16),
        Some(limit @ -31..0) => CCMN_IMM.at(size).with(-limit as u32, 16),
        _ => CCMP.at(size).m(emitter.reg(rhs)),
    };
    let word = word.n(emitter.reg(lhs));
    let Comparison {
        mut steps,
        condition: earlier,
        ..
    } = condition(emitter, first);
    let condition = condition_of(cond);
    let (is_open, settled) = match op {
        BinaryOp::And => (earlier, condition.inverse()),
        _ => (earlier.inverse(), condition),
    };
    let flags_that_say_so = match settled {
        Condition::Lt => 8,
        Condition::Eq | Condition::Le => 4,
        Condition::Hs | Condition::Hi => 2,
        _ => 0,
    };
    steps.push(word.when(is_open).with(flags_that_say_so, 0));
    Comparison {
        steps,
        condition,
        branch: None,
    }
}

/// Gives the branch that is taken if `cond` is true.
#[inline]
pub fn test(emitter: &mut Emitter, cond: Value) -> Word {
    let comparison = condition(emitter, cond);
    comparison
        .branch
        .unwrap_or_else(|| comparison.emit(emitter).branch())
}

/// The 0 or 1 of a comparison.
pub fn boolean(emitter: &mut Emitter, output: Output, value: Value) {
    let is_plain_logic =
        matches!(emitter.func.op(value), Op::Binary { .. }) && !is_chain(emitter, value);
    if is_plain_logic {
        return integer::binary(emitter, output, value);
    }
    let comparison = prepare(emitter, value);
    let to = output.take(emitter);
    let condition = comparison.emit(emitter);
    emitter
        .machine
        .emit(CSET.at(Size::Single).d(to).when(condition.inverse()));
}

/// The select that works out its second choice by itself, and the operand that it needs for that.
fn changing_select(emitter: &Emitter, value: Value) -> Option<(&'static Row, Option<Value>)> {
    Some(match constant(emitter.func, value) {
        Some(1) => (&CSINC, None),
        Some(-1) => (&CSINV, None),
        _ if let Some(source) = absorbed(emitter, value, patterns::incremented) => {
            (&CSINC, Some(source))
        }
        _ if let Some(source) = absorbed(emitter, value, patterns::inverted) => {
            (&CSINV, Some(source))
        }
        _ => (&CSNEG, Some(absorbed(emitter, value, patterns::negated)?)),
    })
}

pub fn select(
    emitter: &mut Emitter,
    inst: Value,
    cond: Value,
    mut then: Value,
    mut otherwise: Value,
) {
    let ty = emitter.func.ty(inst);
    let mut comparison = condition(emitter, cond);
    let word = match Width::of(ty) {
        Width::Word => {
            if changing_select(emitter, otherwise).is_none()
                && changing_select(emitter, then).is_some()
            {
                (then, otherwise) = (otherwise, then);
                comparison.condition = comparison.condition.inverse();
            }
            let (row, source) =
                changing_select(emitter, otherwise).unwrap_or((&CSEL, Some(otherwise)));
            let second = source.map_or(ZR, |source| reg_or_zero(emitter, source));
            row.at(register_size(ty))
                .m(second)
                .n(reg_or_zero(emitter, then))
        }
        Width::Single | Width::Double => {
            let second = emitter.reg(otherwise);
            FCSEL
                .at(size_of(emitter.func, ty))
                .m(second)
                .n(emitter.reg(then))
        }
        _ => {
            let from = emitter.reg(then);
            let to = emitter.def_from(inst, otherwise);
            let condition = comparison.emit(emitter);
            emitter
                .machine
                .emit_fixed(condition.inverse().branch().skipping(2));
            return emitter.machine.emit_fixed(vector_move(to, from));
        }
    };
    let to = emitter.def(inst);
    let condition = comparison.emit(emitter);
    emitter.machine.emit(word.d(to).when(condition));
}
