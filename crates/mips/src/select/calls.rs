//! Calls, returns, thread-locals, and the intrinsics that concern the stack.

use planum_codegen::{Area, Bank, FrameAddr, Machine, Reach, RegSet, RelocTarget, Width};
use planum_ir::{Align, GlobalId, Intrinsic, Op, Routine, Value};
use planum_object::reloc::mips as reloc;
use planum_target::{OptLevel, TlsModel};

use super::{Emitter, memory};
use crate::code::{Address, Mips, Symbol};
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

pub fn call(emitter: &mut Emitter, inst: Value) {
    let Op::Call { callee, .. } = *emitter.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let target = emitter.named_callee(callee);
    let is_far = match *emitter.func.op(callee) {
        Op::Global { global, .. } => emitter.symbols[global].is_far,
        _ => emitter.machine.settings.mips.long_calls,
    };
    // A far function is called as if through a pointer.
    let target = if is_far && !emitter.machine.pic {
        None
    } else {
        target
    };
    let site = emitter.prepare_call(inst, target.is_none().then_some(T9));
    transfer(emitter.machine, target, site.arguments, site.is_tail);
    if let Some((RelocTarget::Global(global), _)) = target {
        emitter.machine.gp.is_valid = emitter.symbols[global].restores_got;
    }
    if !site.is_tail {
        for (value, reg) in emitter.call_results(inst) {
            emitter.def_result(value, reg);
        }
    }
}

/// Goes to a named function, or else to the address in `$t9`.
fn transfer(m: &mut Mips, target: Option<(RelocTarget, Reach)>, arguments: RegSet, is_tail: bool) {
    let through_t9 = if is_tail { JR } else { JALR }.regs(ZERO, T9, ZERO);
    let (word, reloc) = match target {
        None => (through_t9, None),
        Some((target, reach)) if !m.pic && !m.calls_through_got(reach) => (
            if is_tail { J } else { JAL }.bare(),
            Some(m.code.add_reloc(reloc::JUMP26, target, 0)),
        ),
        Some((target, reach)) => {
            if reach == Reach::Local {
                m.access(ADDIU, T9, Address::Symbol(Symbol::local(target, 0)));
            } else {
                m.load_from_got(
                    T9,
                    target,
                    [reloc::CALL16, reloc::CALL_HI16, reloc::CALL_LO16],
                );
            }
            (through_t9, Some(m.code.add_reloc(reloc::JALR, target, 0)))
        }
    };
    m.note_reads(arguments);
    m.items.push(if is_tail {
        Item::Leave(word, reloc)
    } else {
        Item::Jump(word, reloc)
    });
    m.gp.is_valid = false;
    m.gp.falls_through = !is_tail;
    m.makes_calls |= !is_tail;
}

pub fn ret(emitter: &mut Emitter, value: Option<Value>) {
    let values = emitter.return_values(value);
    emitter.move_to_exits(&values);
    for &(_, reg) in &values {
        emitter.machine.result_regs |= reg;
    }
    let is_frameless =
        !emitter.machine.shape.calls && emitter.machine.settings.opt_level != OptLevel::O0;
    if is_frameless
        || matches!(
            emitter.machine.settings.opt_level,
            OptLevel::O1 | OptLevel::O2
        )
    {
        emitter.machine.return_here();
    } else {
        emitter.jump_to_shared_exit(Mips::return_here);
    }
}

pub fn thread_local(emitter: &mut Emitter, inst: Value, global: GlobalId) {
    let target = RelocTarget::Global(global);
    let model = emitter.symbols[global].tls_model;
    if model < TlsModel::InitialExec {
        emitter.save_across_call();
        emitter.machine.need_gp();
        emitter
            .machine
            .emit_relocated(ADDIU.imm(A0, GP, 0), reloc::TLS_GD, target, 0);
        transfer(
            emitter.machine,
            Some((RelocTarget::Routine(Routine::TlsGetAddr), Reach::Anywhere)),
            A0.into(),
            false,
        );
        emitter.def_at(inst, V0);
        return;
    }
    // Older cores trap on this instruction, and the kernel is quick only when it writes `$3`.
    emitter.claim(V1.into());
    let to = emitter.def_early(inst);
    emitter.machine.emit(READ_THREAD_POINTER.bare());
    if model == TlsModel::InitialExec {
        emitter.machine.need_gp();
        emitter
            .machine
            .emit_relocated(LW.imm(to, GP, 0), reloc::TLS_GOTTPREL, target, 0);
    } else {
        emitter
            .machine
            .emit_relocated(LUI.imm(to, ZERO, 0), reloc::TLS_TPREL_HI16, target, 0);
        emitter
            .machine
            .emit_relocated(ADDIU.imm(to, to, 0), reloc::TLS_TPREL_LO16, target, 0);
    }
    emitter.machine.emit(ADDU.regs(to, to, V1));
}

pub fn intrinsic(emitter: &mut Emitter, inst: Value, kind: Intrinsic, args: &[Value]) {
    match kind {
        Intrinsic::Alloca(align) => alloca(emitter, inst, args[0], align),
        Intrinsic::StackSave | Intrinsic::FrameAddress => {
            let to = emitter.def(inst);
            emitter.machine.copy(
                to,
                if kind == Intrinsic::StackSave {
                    SP
                } else {
                    emitter.machine.frame_base
                },
                Width::Word,
            );
        }
        Intrinsic::StackRestore => {
            let mark = emitter.reg(args[0]);
            emitter
                .machine
                .items
                .push(Item::Fixed(MOVE.regs(SP, mark, ZERO)));
        }
        Intrinsic::ReturnAddress => {
            let to = emitter.def(inst);
            emitter
                .machine
                .reload(to, FrameAddr::new(Area::Incoming, 0).plus(-4), Width::Word);
        }
        Intrinsic::Prefetch if !emitter.machine.has(planum_target::MipsIsa::R1) => {}
        Intrinsic::Prefetch => {
            let address = memory::address(emitter, args[0], 0);
            emitter.machine.access(PREF, ZERO, address);
        }
        Intrinsic::Trap => emitter.machine.trap(),
        _ => emitter.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
}

/// The new memory lies above the outgoing arguments, which move down with the stack pointer.
fn alloca(emitter: &mut Emitter, inst: Value, size: Value, align: Align) {
    let outgoing = emitter.machine.shape.outgoing.next_multiple_of(8) as i32;
    let size = emitter.reg(size);
    let limit = emitter.temp(Bank::Int);
    let to = emitter.def(inst);
    emitter.machine.emit(SUBU.regs(to, SP, size));
    emitter.machine.add_constant(to, to, outgoing);
    emitter.machine.load_imm(AT, -(align.bytes().max(8) as i32));
    emitter.machine.emit(AND.regs(to, to, AT));
    emitter.machine.add_constant(limit, to, -outgoing);
    emitter.machine.lower_stack_to(limit);
}
