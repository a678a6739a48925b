//! Sums, differences and products that are two words wide.

use planum_codegen::{Fold, Hint, RegSet, WideSteps};
use planum_ir::{BinaryOp, Effect, Function, Op, Type, Value};
use planum_target::Extensions;
use planum_x86_isa::table::{ADC, ADD, IMUL_WIDE, MUL, MULX, SBB, SUB};
use planum_x86_isa::{Length, Row, Size};

use super::{Emitter, immediate, integer, source};
use crate::code::{Alu, X86};
use crate::own::RowOp;
use crate::regs::{RAX, RDX};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// It leaves a carry for the next instruction.
    Low(Alu),
    High(Alu),
    Product(&'static Row),
}

/// One of the instructions that [`steps`] gives.
#[derive(Clone, Copy)]
pub struct Step {
    kind: Kind,
    lhs: Value,
    rhs: Value,
}

pub fn steps(machine: &X86, op: BinaryOp) -> Option<WideSteps> {
    // Their effect keeps them together.
    let step = |row| RowOp::new(row, Length::X).packed(Effect::Writes);
    Some(match op {
        BinaryOp::Add => WideSteps::Chained([step(&ADD), step(&ADC)]),
        BinaryOp::Sub => WideSteps::Chained([step(&SUB), step(&SBB)]),
        BinaryOp::UMulHigh if machine.has(Extensions::BMI2) => WideSteps::Together(step(&MULX)),
        BinaryOp::UMulHigh => WideSteps::Together(step(&MUL)),
        BinaryOp::SMulHigh => WideSteps::Together(step(&IMUL_WIDE)),
        _ => return None,
    })
}

impl Step {
    pub fn of(func: &Function, inst: Value) -> Option<Step> {
        let ty = func.ty(inst);
        if !matches!(ty, Type::I64 | Type::Aggregate(_)) {
            return None;
        }
        let (op, &[lhs, rhs]) = RowOp::of(func, inst)? else {
            return None;
        };
        let kind = match op.row.name() {
            _ if ty != Type::I64 => Kind::Product(op.row),
            "add" => Kind::Low(Alu::Add),
            "sub" => Kind::Low(Alu::Sub),
            "adc" => Kind::High(Alu::AddWithCarry),
            "sbb" => Kind::High(Alu::SubWithBorrow),
            _ => return None,
        };
        Some(Step { kind, lhs, rhs })
    }

    fn commutes(self) -> bool {
        !matches!(
            self.kind,
            Kind::Low(Alu::Sub) | Kind::High(Alu::SubWithBorrow)
        )
    }

    pub fn folds(self, func: &Function, operand: Value) -> Fold {
        let Op::Load { addr, .. } = *func.op(operand) else {
            return Fold::No;
        };
        // Working out an index may take a multiplication, which would spoil the carry.
        let is_risky =
            matches!(self.kind, Kind::High(_)) && matches!(func.op(addr), Op::Index { .. });
        match (operand == self.rhs || self.commutes()) && !is_risky {
            true => Fold::Once,
            false => Fold::No,
        }
    }

    pub fn clobbers(self) -> RegSet {
        match self.kind {
            Kind::Product(row) if *row == MULX => RDX.into(),
            Kind::Product(_) => RegSet::of(&[RAX, RDX]),
            Kind::Low(_) | Kind::High(_) => RegSet::EMPTY,
        }
    }

    pub fn hints(self, index: usize, mut report: impl FnMut(Hint)) {
        match self.kind {
            Kind::Product(row) if *row == MULX => {}
            Kind::Product(_) => report(Hint::Fixed([RAX, RDX][index])),
            Kind::Low(_) | Kind::High(_) => {
                report(Hint::Replaces(self.lhs));
                if self.commutes() {
                    report(Hint::Replaces(self.rhs));
                }
            }
        }
    }

    pub fn emit(self, emitter: &mut Emitter, inst: Value) {
        let (lhs, rhs) = match self.commutes() {
            true => integer::in_best_order(emitter, inst, self.lhs, self.rhs),
            false => (self.lhs, self.rhs),
        };
        let op = match self.kind {
            Kind::Product(row) => return product(emitter, inst, row, lhs, rhs),
            Kind::Low(op) | Kind::High(op) => op,
        };
        if let Some(imm) = immediate(emitter.func, rhs) {
            let to = emitter.def_from(inst, lhs);
            emitter.machine.alu_imm(op, Size::Quad, to, imm);
        } else {
            let from = source(emitter, rhs);
            let to = emitter.def_from(inst, lhs);
            emitter.machine.alu(op, Size::Quad, to, from);
        }
        emitter.machine.flags_live = matches!(self.kind, Kind::Low(_));
    }
}

fn product(emitter: &mut Emitter, inst: Value, row: &'static Row, lhs: Value, rhs: Value) {
    let halves: Vec<Value> = emitter.results(inst).collect();
    if *row == MULX {
        emitter.reg_in(RDX, lhs);
        let factor = source(emitter, rhs);
        let low = emitter.def(halves[0]);
        let high = emitter.def(halves[1]);
        let simd = emitter.machine.sse(row).at(Size::Quad);
        return emitter.machine.simd(simd, high, low, factor);
    }
    emitter.claim_with(RegSet::of(&[RAX, RDX]), RAX, lhs, rhs);
    let factor = source(emitter, rhs);
    emitter.machine.unary(row.at(Size::Quad), factor);
    emitter.def_result(halves[0], RAX);
    emitter.def_result(halves[1], RDX);
}
