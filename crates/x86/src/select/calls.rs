//! Calls, returns, and the intrinsics that concern the stack.

use planum_codegen::{Area, Bank, FrameAddr, Machine, Reach, Width};
use planum_ir::{Align, CallFlags, Intrinsic, Op, Value};
use planum_object::reloc::x86 as reloc;
use planum_target::{OptLevel, Rules};
use planum_x86_isa::Size;
use planum_x86_isa::table::{CALL, CALL_THROUGH, JMP, JMP_THROUGH, LEA, NEG, PREFETCHT0, UD2};

use super::{Emitter, address, x87};
use crate::code::{Alu, Mem, X86};
use crate::regs::{R10, RAX, RBP, RSP, X87_RESULTS};

pub fn call(emitter: &mut Emitter, inst: Value) {
    let Op::Call {
        callee, sig, flags, ..
    } = *emitter.func.op(inst)
    else {
        unreachable!("the instruction is a call")
    };
    let (target, reach) = match emitter.named_callee(callee) {
        Some((target, reach)) => (Some(target), reach),
        None => (None, Reach::Anywhere),
    };
    let site = emitter.prepare_call(inst, target.is_none().then_some(R10));
    if emitter.func.signatures[sig].fixed.is_some() {
        emitter.machine.load_imm(RAX, site.cursor.floats.into());
    }
    emitter.machine.makes_calls |= !site.is_tail;
    let (direct, indirect) = match site.is_tail {
        true => (&JMP, JMP_THROUGH.opcode),
        false => (&CALL, CALL_THROUGH.opcode),
    };
    leave_registers(emitter.machine, inst);
    let transfer = |m: &mut X86| match target {
        Some(target) if m.settings.no_plt && reach == Reach::Anywhere => {
            let entry = Mem::symbol(target, reloc::GOTPCRELX, 0);
            m.unary(indirect, entry);
        }
        Some(target) => {
            m.bare(direct);
            m.field(reloc::PLT32, target, -4);
        }
        None => m.unary(indirect, R10),
    };
    if site.is_tail {
        return emitter.machine.leave(transfer);
    }
    transfer(emitter.machine);
    if flags.contains(CallFlags::RETURNS_TWICE) {
        emitter.machine.mark_branch_target();
    }
    for (value, reg) in emitter.call_results(inst) {
        match X87_RESULTS.contains(&reg) {
            true if emitter.is_used(value) => x87::pop(emitter, value),
            true => x87::discard(emitter),
            false => emitter.def_result(value, reg),
        }
    }
}

/// Comes just before a call or a return.
#[inline]
fn leave_registers(machine: &mut X86, inst: Value) {
    machine.known_mask = None;
    if machine.clears_upper_halves[inst] {
        machine.clear_upper_halves();
    }
}

pub fn ret(emitter: &mut Emitter, inst: Value, value: Option<Value>) {
    let values = emitter.return_values(value);
    if values.iter().any(|(_, reg)| X87_RESULTS.contains(reg)) {
        for &(value, _) in values.iter().rev() {
            x87::push(emitter, value);
        }
    } else {
        emitter.move_to_exits(&values);
    }
    leave_registers(emitter.machine, inst);
    if emitter.machine.settings.opt_level == OptLevel::Os {
        emitter.jump_to_shared_exit(X86::return_here)
    } else {
        emitter.machine.return_here()
    }
}

pub fn intrinsic(emitter: &mut Emitter, inst: Value, kind: Intrinsic, args: &[Value]) {
    match kind {
        Intrinsic::Alloca(align) => alloca(emitter, inst, args[0], align),
        Intrinsic::StackSave | Intrinsic::FrameAddress => {
            let to = emitter.def(inst);
            emitter.machine.copy(
                to,
                if kind == Intrinsic::StackSave {
                    RSP
                } else {
                    RBP
                },
                Width::Word,
            );
        }
        Intrinsic::StackRestore => emitter.put_in(RSP, args[0]),
        Intrinsic::ReturnAddress => {
            let to = emitter.def(inst);
            emitter
                .machine
                .reload(to, FrameAddr::new(Area::Incoming, 0).plus(-8), Width::Word);
        }
        Intrinsic::Prefetch => {
            let mem = address::of(emitter, args[0], 0);
            emitter.machine.unary(PREFETCHT0.opcode, mem);
        }
        Intrinsic::Trap => emitter.machine.bare(&UD2),
        _ => emitter.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
}

/// The new memory lies above the outgoing arguments, which move down with the stack pointer.
fn alloca(emitter: &mut Emitter, inst: Value, size: Value, align: Align) {
    let stack_align = emitter.machine.frame.align().bytes();
    let outgoing = emitter.machine.shape.outgoing.next_multiple_of(stack_align) as i32;
    let limit = emitter.temp(Bank::Int);
    let to = emitter.def_from(inst, size);
    emitter.machine.unary(NEG.at(Size::Quad), to);
    emitter.machine.op(
        LEA.at(Size::Quad),
        to,
        Mem {
            disp: outgoing,
            ..Mem::indexed(RSP, to, 0)
        },
    );
    emitter.machine.alu_imm(
        Alu::And,
        Size::Quad,
        to,
        -(align.bytes().max(stack_align) as i32),
    );
    if emitter.machine.settings.rules.contains(Rules::PROBE_STACK) {
        emitter
            .machine
            .op(LEA.at(Size::Quad), limit, Mem::at(to, -outgoing));
        let again = emitter.new_label();
        let done = emitter.new_label();
        emitter.machine.probe_down_to(limit, again, done);
    } else {
        emitter
            .machine
            .op(LEA.at(Size::Quad), RSP, Mem::at(to, -outgoing));
    }
}
