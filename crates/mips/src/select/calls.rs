//! Calls, returns, thread-locals, and the intrinsics that concern the stack.

use planum_codegen::{Area, Bank, FrameAddr, Machine, Reach, RelocTarget, Width};
use planum_ir::{Align, GlobalId, Intrinsic, Op, Routine, Value};
use planum_target::{OptLevel, TlsModel};

use super::{E, memory};
use crate::address::{Address, Symbol};
use crate::format::reloc;
use crate::isa::*;
use crate::layout::Item;
use crate::machine::Mips;
use crate::regs::*;

pub fn call(e: &mut E, inst: Value) {
    let Op::Call { callee, .. } = *e.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let target = match *e.func.op(callee) {
        Op::Global { global, offset: 0 } => {
            Some((RelocTarget::Global(global), e.symbols[global].reach))
        }
        Op::Routine(routine) => Some((RelocTarget::Routine(routine), Reach::Anywhere)),
        _ => None,
    };
    let site = e.prepare_call(inst, target.is_none().then_some(T9));
    transfer(e.m, target, site.is_tail);
    if !site.is_tail {
        e.call_results(inst)
            .into_iter()
            .for_each(|(value, reg)| e.def_result(value, reg));
    }
}

/// Goes to a named function, or else to the address in `$t9`.
fn transfer(m: &mut Mips, target: Option<(RelocTarget, Reach)>, is_tail: bool) {
    let through_t9 = if is_tail { JR } else { JALR }.regs(ZERO, T9, ZERO);
    let (word, reloc) = match target {
        None => (through_t9, None),
        Some((target, _)) if !m.pic => (
            if is_tail { J } else { JAL }.bare(),
            Some(m.reloc(reloc::JUMP26, target, 0)),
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
            (through_t9, Some(m.reloc(reloc::JALR, target, 0)))
        }
    };
    m.items.push(if is_tail {
        Item::Leave(word, reloc)
    } else {
        Item::Jump(word, reloc)
    });
    (m.gp.is_valid, m.gp.falls_through) = (false, !is_tail);
    m.makes_calls |= !is_tail;
}

pub fn ret(e: &mut E, value: Option<Value>) {
    let values = e.return_values(value);
    e.move_to_exits(&values);
    let is_frameless = !e.m.shape.calls && e.m.settings.opt_level != OptLevel::O0;
    if is_frameless || matches!(e.m.settings.opt_level, OptLevel::O1 | OptLevel::O2) {
        e.m.return_here();
    } else {
        e.jump_to_shared_exit(Mips::return_here);
    }
}

pub fn thread_local(e: &mut E, inst: Value, global: GlobalId) {
    let (target, model) = (RelocTarget::Global(global), e.symbols[global].tls_model);
    if model < TlsModel::InitialExec {
        e.save_across_call();
        e.m.need_gp();
        e.m.emit_relocated(ADDIU.imm(A0, GP, 0), reloc::TLS_GD, target, 0);
        transfer(
            e.m,
            Some((RelocTarget::Routine(Routine::TlsGetAddr), Reach::Anywhere)),
            false,
        );
        e.def_at(inst, V0);
        return;
    }
    // Older cores trap on this instruction, and the kernel is quick only when it writes `$3`.
    e.claim(V1.into());
    let to = e.def_early(inst);
    e.m.emit(READ_THREAD_POINTER.bare());
    if model == TlsModel::InitialExec {
        e.m.need_gp();
        e.m.emit_relocated(LW.imm(to, GP, 0), reloc::TLS_GOTTPREL, target, 0);
    } else {
        e.m.emit_relocated(LUI.imm(to, ZERO, 0), reloc::TLS_TPREL_HI16, target, 0);
        e.m.emit_relocated(ADDIU.imm(to, to, 0), reloc::TLS_TPREL_LO16, target, 0);
    }
    e.m.emit(ADDU.regs(to, to, V1));
}

pub fn intrinsic(e: &mut E, inst: Value, kind: Intrinsic, args: &[Value]) {
    match kind {
        Intrinsic::Alloca(align) => alloca(e, inst, args[0], align),
        Intrinsic::StackSave | Intrinsic::FrameAddress => {
            let to = e.def(inst);
            e.m.copy(
                to,
                if kind == Intrinsic::StackSave {
                    SP
                } else {
                    e.m.frame_base
                },
                Width::Word,
            );
        }
        Intrinsic::StackRestore => {
            let mark = e.reg(args[0]);
            e.m.items.push(Item::Fixed(MOVE.regs(SP, mark, ZERO)));
        }
        Intrinsic::ReturnAddress => {
            let to = e.def(inst);
            e.m.reload(to, FrameAddr::new(Area::Incoming, 0).plus(-4), Width::Word);
        }
        Intrinsic::Prefetch => {
            let address = memory::address(e, args[0], 0);
            e.m.access(PREF, ZERO, address);
        }
        Intrinsic::Trap => e.m.emit(TEQ.bare()),
        _ => e.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
}

/// The new memory lies above the outgoing arguments, which move down with the stack pointer.
fn alloca(e: &mut E, inst: Value, size: Value, align: Align) {
    let outgoing = e.m.shape.outgoing.next_multiple_of(8) as i32;
    let (size, limit, to) = (e.reg(size), e.temp(Bank::Int), e.def(inst));
    e.m.emit(SUBU.regs(to, SP, size));
    e.m.add_constant(to, to, outgoing);
    e.m.load_imm(AT, -(align.bytes().max(8) as i32));
    e.m.emit(AND.regs(to, to, AT));
    e.m.add_constant(limit, to, -outgoing);
    e.m.lower_stack_to(limit);
}
