//! Comparisons, and their three uses: branches, booleans and selects.

use planum_codegen::{Reg, Width};
use planum_ir::{FloatCond, IntCond, Op, Value};

use super::{Emitter, constant, float, reg};
use crate::isa::*;
use crate::regs::{AT, ZERO};

/// A comparison whose operands are in registers, but which has not been emitted.
#[derive(Clone, Copy)]
enum Compared {
    /// An `slt` or its kin, which lacks its destination.
    Less(Opcode, Reg, Right),
    Unequal(Reg, Right),
    /// A `c.cond`, whole.
    Float(Word),
}

#[derive(Clone, Copy)]
enum Right {
    Reg(Reg),
    Imm(i32),
}

/// The comparison that an `i1` stands for, and whether the `i1` is its opposite.
fn condition(emitter: &mut Emitter, cond: Value) -> (Compared, bool) {
    if emitter.folded(cond).is_some() {
        prepare(emitter, cond)
    } else {
        (
            Compared::Unequal(reg(emitter, cond), Right::Reg(ZERO)),
            false,
        )
    }
}

fn prepare(emitter: &mut Emitter, comparison: Value) -> (Compared, bool) {
    match *emitter.func.op(comparison) {
        Op::IntCompare { cond, lhs, rhs } if constant(emitter.func, lhs).is_some() => {
            integers(emitter, cond.swapped(), rhs, lhs)
        }
        Op::IntCompare { cond, lhs, rhs } => integers(emitter, cond, lhs, rhs),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => floats(emitter, cond, signals, lhs, rhs),
        op => unreachable!("{op:?} is not a comparison"),
    }
}

fn integers(emitter: &mut Emitter, cond: IntCond, lhs: Value, rhs: Value) -> (Compared, bool) {
    use IntCond::*;
    let left = reg(emitter, lhs);
    let limit = constant(emitter.func, rhs);
    if cond.is_equality() {
        let right = limit
            .filter(|limit| (1..0x1_0000).contains(limit))
            .map_or_else(|| Right::Reg(reg(emitter, rhs)), Right::Imm);
        return (Compared::Unequal(left, right), cond == Eq);
    }
    let (with_imm, with_reg) = if cond.is_signed() {
        (SLTI, SLT)
    } else {
        (SLTIU, SLTU)
    };
    let includes_limit = matches!(cond, SLe | ULe | SGt | UGt);
    // `x <= c` is `x < c + 1`, unless that wraps.
    let bound = limit
        .filter(|&limit| !includes_limit || cond.is_signed() || limit != -1)
        .map(|limit| i64::from(limit) + i64::from(includes_limit));
    if let Some(bound) = bound.and_then(|bound| i16::try_from(bound).ok()) {
        return (
            Compared::Less(with_imm, left, Right::Imm(bound.into())),
            matches!(cond, SGe | UGe | SGt | UGt),
        );
    }
    let right = reg(emitter, rhs);
    let (first, second) = if includes_limit {
        (right, left)
    } else {
        (left, right)
    };
    (
        Compared::Less(with_reg, first, Right::Reg(second)),
        matches!(cond, SGe | UGe | SLe | ULe),
    )
}

fn floats(
    emitter: &mut Emitter,
    cond: FloatCond,
    signals: bool,
    lhs: Value,
    rhs: Value,
) -> (Compared, bool) {
    use FloatCond::*;
    let known = [
        (Unordered, C_UN),
        (OEq, C_EQ),
        (UEq, C_UEQ),
        (OLt, C_OLT),
        (ULt, C_ULT),
        (OLe, C_OLE),
        (ULe, C_ULE),
    ];
    let &(found, opcode) = known
        .iter()
        .find(|row| row.0 == cond || row.0 == cond.inverse())
        .expect("each condition or its inverse is there");
    let opcode = if signals { opcode.signalling() } else { opcode };
    let left = emitter.reg(lhs);
    let right = emitter.reg(rhs);
    (
        Compared::Float(
            opcode
                .of(float::format(emitter.func.ty(lhs)))
                .floats(ZERO, left, right),
        ),
        found != cond,
    )
}

/// Emits a comparison, and gives a register that is nonzero if it holds: `temp`, or an operand.
/// A float comparison sets the condition flag instead.
fn evaluate(emitter: &mut Emitter, compared: Compared, temp: Reg) -> Reg {
    emitter.machine.emit(match compared {
        Compared::Unequal(left, Right::Reg(ZERO)) => return left,
        Compared::Unequal(left, Right::Reg(right)) => XOR.regs(temp, left, right),
        Compared::Unequal(left, Right::Imm(right)) => XORI.imm(temp, left, right),
        Compared::Less(opcode, left, Right::Reg(right)) => opcode.regs(temp, left, right),
        Compared::Less(opcode, left, Right::Imm(right)) => opcode.imm(temp, left, right),
        Compared::Float(word) => word,
    });
    temp
}

/// Gives the branch that is taken if `cond` is true.
#[inline]
pub fn test(emitter: &mut Emitter, cond: Value) -> Word {
    let (compared, inverted) = condition(emitter, cond);
    let branch = match compared {
        Compared::Unequal(left, Right::Reg(right)) => BNE.imm(right, left, 0),
        Compared::Less(SLTI, left, Right::Imm(0)) => BLTZ.imm(ZERO, left, 0),
        Compared::Less(SLTI, left, Right::Imm(1)) => BLEZ.imm(ZERO, left, 0),
        Compared::Float(word) => {
            emitter.machine.emit(word);
            BC1T.bare()
        }
        _ => BNE.imm(ZERO, evaluate(emitter, compared, AT), 0),
    };
    // `beq $0,$0` would be taken for a jump, which cannot be inverted.
    let branch = if branch == BNE.bare() {
        BLTZ.bare()
    } else {
        branch
    };
    if inverted { branch.inverse() } else { branch }
}

/// Defines `inst` as the 0 or 1 of a comparison.
pub fn boolean(emitter: &mut Emitter, inst: Value, comparison: Value) {
    let (compared, inverted) = prepare(emitter, comparison);
    let to = emitter.def(inst);
    let result = evaluate(emitter, compared, to);
    match compared {
        Compared::Less(..) if inverted => emitter.machine.emit(XORI.imm(to, to, 1)),
        Compared::Less(..) => {}
        Compared::Unequal(..) if inverted => emitter.machine.emit(SLTIU.imm(to, result, 1)),
        Compared::Unequal(..) => emitter.machine.emit(SLTU.regs(to, ZERO, result)),
        Compared::Float(_) => {
            emitter.machine.load_imm(to, 1);
            emitter
                .machine
                .emit(if inverted { MOVT } else { MOVF }.regs(to, ZERO, ZERO));
        }
    }
}

pub fn select(emitter: &mut Emitter, inst: Value, cond: Value, then: Value, otherwise: Value) {
    let ty = emitter.func.ty(inst);
    let (compared, inverted) = condition(emitter, cond);
    let is_int = Width::of(ty) == Width::Word;
    let is_zero = |value: Value| is_int && constant(emitter.func, value) == Some(0);
    let swap = is_zero(otherwise)
        || (!is_zero(then)
            && !emitter.can_reuse(inst, otherwise)
            && (emitter.can_reuse(inst, then) || emitter.func.op(then).is_constant()));
    let (inverted, then, otherwise) = if swap {
        (!inverted, otherwise, then)
    } else {
        (inverted, then, otherwise)
    };
    let from = if is_int {
        reg(emitter, then)
    } else {
        emitter.reg(then)
    };
    let to = emitter.def_from(inst, otherwise);
    let holds = evaluate(emitter, compared, AT);
    if !emitter.machine.has(planum_target::MipsIsa::R1) {
        let skip = match (compared, inverted) {
            (Compared::Float(_), false) => BC1F.bare(),
            (Compared::Float(_), true) => BC1T.bare(),
            (_, false) => BEQ.imm(ZERO, holds, 0),
            (_, true) => BNE.imm(ZERO, holds, 0),
        };
        let copy = match is_int {
            true => MOVE.regs(to, from, ZERO),
            false => FMOV.of(float::format(ty)).floats(to, from, ZERO),
        };
        return emitter.machine.emit_unless(skip, copy);
    }
    let (on_int, on_float, holds) = match (compared, inverted) {
        (Compared::Float(_), false) => (MOVT, FMOVT, ZERO),
        (Compared::Float(_), true) => (MOVF, FMOVF, ZERO),
        (_, false) => (MOVN, FMOVN, holds),
        (_, true) => (MOVZ, FMOVZ, holds),
    };
    emitter.machine.emit(if is_int {
        on_int.regs(to, from, holds)
    } else {
        on_float.of(float::format(ty)).floats(to, from, holds)
    });
}
