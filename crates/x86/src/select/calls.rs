//! Calls, returns, and the intrinsics that concern the stack.

use planum_codegen::{Area, Bank, FrameAddr, Machine, RelocTarget, Width};
use planum_ir::{Align, Intrinsic, Op, Value};
use planum_target::{OptLevel, Rules};

use super::{E, UD2, address, x87};
use crate::encode::{Alu, INDIRECT_GROUP, LEA, Mem, Opcode, Size, UNARY_GROUP};
use crate::format::reloc;
use crate::machine::X86;
use crate::regs::{R10, RAX, RBP, RSP, X87_RESULTS};

pub fn call(e: &mut E, inst: Value) {
    let Op::Call { callee, sig, .. } = *e.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let target = match *e.func.op(callee) {
        Op::Global { global, offset: 0 } => Some(RelocTarget::Global(global)),
        Op::Routine(routine) => Some(RelocTarget::Routine(routine)),
        _ => None,
    };
    let site = e.prepare_call(inst, target.is_none().then_some(R10));
    if e.func.signatures[sig].fixed.is_some() {
        e.m.load_imm(RAX, site.cursor.floats.into());
    }
    let transfer = |m: &mut X86| match target {
        Some(target) => {
            m.put(if site.is_tail { 0xe9 } else { 0xe8 }, 1);
            m.field(reloc::PLT32, target, -4);
        }
        None => m.group(INDIRECT_GROUP, if site.is_tail { 4 } else { 2 }, R10),
    };
    if site.is_tail {
        return e.m.leave(transfer);
    }
    transfer(e.m);
    for (value, reg) in e.call_results(inst) {
        match X87_RESULTS.contains(&reg) {
            true if e.is_used(value) => x87::pop(e, value),
            true => x87::discard(e),
            false => e.def_result(value, reg),
        }
    }
}

pub fn ret(e: &mut E, value: Option<Value>) {
    let values = e.return_values(value);
    if values.iter().any(|(_, reg)| X87_RESULTS.contains(reg)) {
        values
            .iter()
            .rev()
            .for_each(|&(value, _)| x87::push(e, value));
    } else {
        e.move_to_exits(&values);
    }
    if matches!(e.m.settings.opt_level, OptLevel::O1 | OptLevel::O2) {
        e.m.return_here()
    } else {
        e.jump_to_shared_exit(X86::return_here)
    }
}

pub fn intrinsic(e: &mut E, inst: Value, kind: Intrinsic, args: &[Value]) {
    match kind {
        Intrinsic::Alloca(align) => alloca(e, inst, args[0], align),
        Intrinsic::StackSave | Intrinsic::FrameAddress => {
            let to = e.def(inst);
            e.m.copy(
                to,
                if kind == Intrinsic::StackSave {
                    RSP
                } else {
                    RBP
                },
                Width::Word,
            );
        }
        Intrinsic::StackRestore => e.put_in(RSP, args[0]),
        Intrinsic::ReturnAddress => {
            let to = e.def(inst);
            e.m.reload(to, FrameAddr::new(Area::Incoming, 0).plus(-8), Width::Word);
        }
        Intrinsic::Prefetch => {
            let mem = address::of(e, args[0], 0);
            e.m.group(Opcode::escaped(0x18), 1, mem);
        }
        Intrinsic::Trap => e.m.bytes(&UD2),
        _ => e.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
}

/// The new memory lies above the outgoing arguments, which move down with the stack pointer.
fn alloca(e: &mut E, inst: Value, size: Value, align: Align) {
    let stack_align = e.m.shape.realign.map_or(16, Align::bytes);
    let outgoing = e.m.shape.outgoing.next_multiple_of(stack_align) as i32;
    let (limit, to) = (e.temp(Bank::Int), e.def_from(inst, size));
    e.m.group(UNARY_GROUP.at(Size::Quad), 3, to);
    e.m.op(
        LEA.at(Size::Quad),
        to,
        Mem {
            disp: outgoing,
            ..Mem::indexed(RSP, to, 0)
        },
    );
    e.m.alu_imm(
        Alu::And,
        Size::Quad,
        to,
        -(align.bytes().max(stack_align) as i32),
    );
    if e.m.settings.rules.contains(Rules::PROBE_STACK) {
        e.m.op(LEA.at(Size::Quad), limit, Mem::at(to, -outgoing));
        e.m.probe_down_to(limit);
    } else {
        e.m.op(LEA.at(Size::Quad), RSP, Mem::at(to, -outgoing));
    }
}
