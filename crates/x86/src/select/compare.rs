//! Comparisons, and what uses their flags: branches, selects and booleans.

use planum_codegen::{Bank, Entry, Label, Machine, Reg, Width};
use planum_ir::{BinaryOp, CastOp, FloatCond, Function, IntCond, Op, Type, Value};
use planum_x86_isa::table::{CMOV, COMISD, COMISS, SET, TEST, UCOMISD, UCOMISS};
use planum_x86_isa::{Cc, Length, Size};

use super::{Emitter, float, immediate, row, source, widened_source, x87};
use crate::code::{Alu, Rm, X86, condition_code, operand_size};
use crate::own::RowOp;

/// The flags that mean true. An unordered comparison sets parity as well as zero.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    Flag(Cc),
    /// Equal, with the parity flag clear. A branch on this needs a label to skip its second half.
    OrderedEqual(Label),
    UnorderedOrUnequal(Label),
}

impl Test {
    #[inline]
    pub fn inverse(self) -> Test {
        match self {
            Test::Flag(cc) => Test::Flag(cc.inverse()),
            Test::OrderedEqual(spare) => Test::UnorderedOrUnequal(spare),
            Test::UnorderedOrUnequal(spare) => Test::OrderedEqual(spare),
        }
    }
}

impl X86 {
    #[inline]
    pub fn branch_on(&mut self, test: Test, to: Label) {
        match test {
            Test::Flag(cc) => self.jump_if(Some(cc), to),
            Test::UnorderedOrUnequal(_) => {
                self.jump_if(Some(Cc::NOT_EQUAL), to);
                self.jump_if(Some(Cc::PARITY), to);
            }
            Test::OrderedEqual(past) => {
                self.jump_if(Some(Cc::PARITY), past);
                self.jump_if(Some(Cc::EQUAL), to);
                self.bind(past, Entry::Plain);
            }
        }
    }

    fn set_if(&mut self, cc: Cc, to: Reg) {
        self.unary(SET.opcode.when(cc), to);
    }
}

/// Sets the flags for an `i1`.
#[inline]
pub fn test(emitter: &mut Emitter, cond: Value) -> Test {
    if emitter.folded(cond).is_some() {
        return compare(emitter, cond);
    }
    let operand = source(emitter, cond);
    compare_with_zero(emitter, Size::Byte, operand);
    Test::Flag(Cc::NOT_EQUAL)
}

#[inline]
fn compare(emitter: &mut Emitter, comparison: Value) -> Test {
    match *emitter.func.op(comparison) {
        Op::IntCompare { cond, lhs, rhs } => Test::Flag(integers(emitter, cond, lhs, rhs)),
        Op::FloatCompare {
            cond,
            signals,
            lhs,
            rhs,
        } => floats(emitter, cond, signals, lhs, rhs),
        _ => {
            let op = RowOp::of(emitter.func, comparison);
            let cc = op.and_then(|(op, _)| op.condition);
            row::emit(emitter, comparison);
            Test::Flag(cc.expect("the other comparisons are rows with a condition"))
        }
    }
}

fn compare_with_zero(emitter: &mut Emitter, size: Size, operand: Rm) {
    match operand {
        Rm::Reg(reg) => emitter.machine.op(TEST.at(size), reg, reg),
        Rm::Mem(_) => emitter.machine.alu_imm(Alu::Cmp, size, operand, 0),
    }
}

/// Compares, and gives the condition to test for.
#[inline]
fn integers(emitter: &mut Emitter, cond: IntCond, lhs: Value, rhs: Value) -> Cc {
    let (cond, lhs, rhs) = if immediate(emitter.func, lhs).is_some() {
        (cond.swapped(), rhs, lhs)
    } else {
        (cond, lhs, rhs)
    };
    let size = operand_size(emitter.func.ty(lhs));
    if let Some(Op::Binary {
        op: BinaryOp::And,
        lhs,
        rhs,
        ..
    }) = emitter.folded(lhs)
    {
        test_bits(emitter, size, lhs, rhs);
        return condition_code(cond);
    }
    let left = source(emitter, lhs);
    let result = before_extension(emitter.func, lhs);
    let has_flags = emitter.machine.zero_flag == Some((result, emitter.machine.body.len()));
    match (immediate(emitter.func, rhs), left) {
        (Some(0), _) if has_flags && cond.is_equality() => {}
        (Some(0), _) if has_flags && cond == IntCond::SLt => return Cc::SIGN,
        (Some(0), _) if has_flags && cond == IntCond::SGe => return Cc::SIGN.inverse(),
        (Some(0), _) => compare_with_zero(emitter, size, left),
        (Some(imm), _) => emitter.machine.alu_imm(Alu::Cmp, size, left, imm),
        (None, Rm::Reg(left)) => {
            let right = source(emitter, rhs);
            emitter.machine.alu(Alu::Cmp, size, left, right);
        }
        (None, Rm::Mem(_)) => {
            let right = emitter.reg(rhs);
            emitter.machine.alu_to(Alu::Cmp, size, left, right);
        }
    }
    condition_code(cond)
}

fn test_bits(emitter: &mut Emitter, size: Size, lhs: Value, rhs: Value) {
    let left = source(emitter, lhs);
    match immediate(emitter.func, rhs) {
        // A 16-bit immediate stalls the decoder.
        Some(mask) if size == Size::Word && matches!(left, Rm::Reg(_)) => {
            emitter.machine.test_imm(Size::Long, left, mask & 0xffff)
        }
        Some(mask) => emitter.machine.test_imm(
            if (0..256).contains(&mask) {
                Size::Byte
            } else {
                size
            },
            left,
            mask,
        ),
        None => {
            let right = emitter.reg(rhs);
            emitter.machine.op(TEST.at(size), right, left);
        }
    }
}

fn floats(emitter: &mut Emitter, cond: FloatCond, signals: bool, lhs: Value, rhs: Value) -> Test {
    use FloatCond::*;
    // Unordered looks like "below", so only "above" can stand for an ordered inequality.
    let (cond, lhs, rhs) = if matches!(cond, OLt | OLe | UGt | UGe) {
        (cond.swapped(), rhs, lhs)
    } else {
        (cond, lhs, rhs)
    };
    let ty = emitter.func.ty(lhs);
    if ty == Type::F80 {
        x87::compare(emitter, signals, lhs, rhs);
    } else {
        let left = emitter.reg(lhs);
        let right = source(emitter, rhs);
        let row = match signals {
            true => float::by_precision(ty, &COMISS, &COMISD),
            false => float::by_precision(ty, &UCOMISS, &UCOMISD),
        };
        emitter.machine.simd_unary(row, Length::X, left, right);
    }
    Test::Flag(match cond {
        OEq => return Test::OrderedEqual(emitter.new_label()),
        UNe => return Test::UnorderedOrUnequal(emitter.new_label()),
        OGt => Cc::ABOVE,
        OGe => Cc::ABOVE_EQUAL,
        ULt => Cc::BELOW,
        ULe => Cc::BELOW_EQUAL,
        UEq => Cc::EQUAL,
        ONe => Cc::NOT_EQUAL,
        Unordered => Cc::PARITY,
        _ => Cc::PARITY.inverse(),
    })
}

/// Defines `inst` as the 0 or 1 of a comparison.
pub fn boolean(emitter: &mut Emitter, inst: Value, comparison: Value) {
    let (cc, second) = match compare(emitter, comparison) {
        Test::Flag(cc) => (cc, None),
        Test::OrderedEqual(_) => (
            Cc::EQUAL,
            Some((Cc::PARITY.inverse(), Alu::And, emitter.temp(Bank::Int))),
        ),
        Test::UnorderedOrUnequal(_) => (
            Cc::NOT_EQUAL,
            Some((Cc::PARITY, Alu::Or, emitter.temp(Bank::Int))),
        ),
    };
    let to = emitter.def(inst);
    emitter.machine.set_if(cc, to);
    if let Some((cc, combine, temp)) = second {
        emitter.machine.set_if(cc, temp);
        emitter.machine.alu(combine, Size::Byte, to, temp);
    }
    emitter.machine.zero_extend(Size::Byte, to, to);
}

pub fn select(emitter: &mut Emitter, inst: Value, cond: Value, then: Value, otherwise: Value) {
    if float::minimum_or_maximum(emitter, inst, cond, then, otherwise) {
        return;
    }
    let ty = emitter.func.ty(inst);
    let test = test(emitter, cond);
    let swap = match test {
        Test::Flag(_) => {
            !emitter.can_reuse(inst, otherwise)
                && (emitter.can_reuse(inst, then) || emitter.func.op(then).is_constant())
        }
        Test::OrderedEqual(_) => true,
        Test::UnorderedOrUnequal(_) => false,
    };
    let (test, then, otherwise) = if swap {
        (test.inverse(), otherwise, then)
    } else {
        (test, then, otherwise)
    };
    emitter.machine.flags_live = true;
    if Width::of(ty) == Width::Word {
        let from = widened_source(emitter, then);
        let to = emitter.def_from(inst, otherwise);
        let codes = if let Test::Flag(cc) = test {
            &[cc][..]
        } else {
            &[Cc::NOT_EQUAL, Cc::PARITY]
        };
        for cc in codes.iter() {
            emitter.machine.op(
                CMOV.opcode.when(*cc).at(operand_size(ty).widened()),
                to,
                from,
            );
        }
    } else {
        let from = emitter.reg(then);
        let to = emitter.def_from(inst, otherwise);
        let past = emitter.new_label();
        emitter.machine.branch_on(test.inverse(), past);
        emitter.machine.copy(to, from, Width::of(ty));
        emitter.machine.bind(past, Entry::Plain);
    }
    emitter.machine.flags_live = false;
}

/// The value that was extended, if this one is its bits taken back out.
fn before_extension(func: &Function, value: Value) -> Value {
    if let Op::Cast {
        op: CastOp::Trunc,
        arg: wide,
    } = *func.op(value)
        && let Op::Cast {
            op: CastOp::ZExt,
            arg,
        } = *func.op(wide)
        && func.ty(arg) == func.ty(value)
    {
        return arg;
    }
    value
}
