//! Comparisons, and what uses their flags: branches, selects and booleans.

use planum_codegen::{Bank, Entry, Label, Machine, Reg, Width};
use planum_ir::{BinaryOp, FloatCond, IntCond, Op, Type, Value};

use super::{E, float, immediate, source, widened_source, x87};
use crate::encode::{Alu, Cc, Opcode, Rm, Size, TEST};
use crate::machine::X86;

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
            Test::UnorderedOrUnequal(_) => [Cc::NOT_EQUAL, Cc::PARITY]
                .into_iter()
                .for_each(|cc| self.jump_if(Some(cc), to)),
            Test::OrderedEqual(past) => {
                self.jump_if(Some(Cc::PARITY), past);
                self.jump_if(Some(Cc::EQUAL), to);
                self.bind(past, Entry::Plain);
            }
        }
    }

    fn set_if(&mut self, cc: Cc, to: Reg) {
        self.group(Opcode::escaped(0x90 | cc.0).with_byte_operand(), 0, to);
    }
}

/// Sets the flags for an `i1`.
#[inline]
pub fn test(e: &mut E, cond: Value) -> Test {
    if e.folded(cond).is_some() {
        return compare(e, cond);
    }
    let operand = source(e, cond);
    compare_with_zero(e, Size::Byte, operand);
    Test::Flag(Cc::NOT_EQUAL)
}

#[inline]
fn compare(e: &mut E, comparison: Value) -> Test {
    match *e.func.op(comparison) {
        Op::IntCompare { cond, lhs, rhs } => Test::Flag(Cc::of(integers(e, cond, lhs, rhs))),
        Op::FloatCompare { cond, lhs, rhs, .. } => floats(e, cond, lhs, rhs),
        op => unreachable!("{op:?} is not a comparison"),
    }
}

fn compare_with_zero(e: &mut E, size: Size, operand: Rm) {
    match operand {
        Rm::Reg(reg) => e.m.op(TEST.at(size), reg, reg),
        Rm::Mem(_) => e.m.alu_imm(Alu::Cmp, size, operand, 0),
    }
}

/// Compares, and gives the condition to test for.
#[inline]
fn integers(e: &mut E, cond: IntCond, lhs: Value, rhs: Value) -> IntCond {
    let (cond, lhs, rhs) = if immediate(e.func, lhs).is_some() {
        (cond.swapped(), rhs, lhs)
    } else {
        (cond, lhs, rhs)
    };
    let size = Size::of(e.func.ty(lhs));
    if let Some(Op::Binary {
        op: BinaryOp::And,
        lhs,
        rhs,
        ..
    }) = e.folded(lhs)
    {
        test_bits(e, size, lhs, rhs);
        return cond;
    }
    let left = source(e, lhs);
    match (immediate(e.func, rhs), left) {
        (Some(0), _) if cond.is_equality() && e.m.zero_flag == Some((lhs, e.m.body.len())) => {}
        (Some(0), _) => compare_with_zero(e, size, left),
        (Some(imm), _) => e.m.alu_imm(Alu::Cmp, size, left, imm),
        (None, Rm::Reg(left)) => {
            let right = source(e, rhs);
            e.m.alu(Alu::Cmp, size, left, right);
        }
        (None, Rm::Mem(_)) => {
            let right = e.reg(rhs);
            e.m.alu_to(Alu::Cmp, size, left, right);
        }
    }
    cond
}

fn test_bits(e: &mut E, size: Size, lhs: Value, rhs: Value) {
    let left = source(e, lhs);
    match immediate(e.func, rhs) {
        // A 16-bit immediate stalls the decoder.
        Some(mask) if size == Size::Word && matches!(left, Rm::Reg(_)) => {
            e.m.test_imm(Size::Long, left, mask & 0xffff)
        }
        Some(mask) => e.m.test_imm(
            if (0..256).contains(&mask) {
                Size::Byte
            } else {
                size
            },
            left,
            mask,
        ),
        None => {
            let right = e.reg(rhs);
            e.m.op(TEST.at(size), right, left);
        }
    }
}

fn floats(e: &mut E, cond: FloatCond, lhs: Value, rhs: Value) -> Test {
    use FloatCond::*;
    // Unordered looks like "below", so only "above" can stand for an ordered inequality.
    let (cond, lhs, rhs) = if matches!(cond, OLt | OLe | UGt | UGe) {
        (cond.swapped(), rhs, lhs)
    } else {
        (cond, lhs, rhs)
    };
    let ty = e.func.ty(lhs);
    if ty == Type::F80 {
        x87::compare(e, lhs, rhs);
    } else {
        let (left, right) = (e.reg(lhs), source(e, rhs));
        e.m.op(
            Opcode::prefixed(if ty == Type::F64 { 0x66 } else { 0 }, 0x2e),
            left,
            right,
        );
    }
    Test::Flag(match cond {
        OEq => return Test::OrderedEqual(e.new_label()),
        UNe => return Test::UnorderedOrUnequal(e.new_label()),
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
pub fn boolean(e: &mut E, inst: Value, comparison: Value) {
    let (cc, second) = match compare(e, comparison) {
        Test::Flag(cc) => (cc, None),
        Test::OrderedEqual(_) => (
            Cc::EQUAL,
            Some((Cc::PARITY.inverse(), Alu::And, e.temp(Bank::Int))),
        ),
        Test::UnorderedOrUnequal(_) => (
            Cc::NOT_EQUAL,
            Some((Cc::PARITY, Alu::Or, e.temp(Bank::Int))),
        ),
    };
    let to = e.def(inst);
    e.m.set_if(cc, to);
    if let Some((cc, combine, temp)) = second {
        e.m.set_if(cc, temp);
        e.m.alu(combine, Size::Byte, to, temp);
    }
    e.m.zero_extend(Size::Byte, to, to);
}

pub fn select(e: &mut E, inst: Value, cond: Value, then: Value, otherwise: Value) {
    if float::minimum_or_maximum(e, inst, cond, then, otherwise) {
        return;
    }
    let (ty, test) = (e.func.ty(inst), test(e, cond));
    let swap = match test {
        Test::Flag(_) => {
            !e.can_reuse(inst, otherwise)
                && (e.can_reuse(inst, then) || e.func.op(then).is_constant())
        }
        Test::OrderedEqual(_) => true,
        Test::UnorderedOrUnequal(_) => false,
    };
    let (test, then, otherwise) = if swap {
        (test.inverse(), otherwise, then)
    } else {
        (test, then, otherwise)
    };
    e.m.flags_live = true;
    if Width::of(ty) == Width::Word {
        let (from, to) = (widened_source(e, then), e.def_from(inst, otherwise));
        let codes = if let Test::Flag(cc) = test {
            &[cc][..]
        } else {
            &[Cc::NOT_EQUAL, Cc::PARITY]
        };
        codes.iter().for_each(|cc| {
            e.m.op(
                Opcode::escaped(0x40 | cc.0).at(Size::of(ty).widened()),
                to,
                from,
            )
        });
    } else {
        let (from, to, past) = (e.reg(then), e.def_from(inst, otherwise), e.new_label());
        e.m.branch_on(test.inverse(), past);
        e.m.copy(to, from, Width::of(ty));
        e.m.bind(past, Entry::Plain);
    }
    e.m.flags_live = false;
}
