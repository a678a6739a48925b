//! Calls, returns, thread-locals, and the intrinsics that concern the stack.

use planum_codegen::{Bank, Machine, Reach, RegSet, RelocTarget, Width};
use planum_ir::{Align, CallFlags, GlobalId, Intrinsic, Op, Value};
use planum_object::reloc::arm64 as reloc;
use planum_target::{OptLevel, Rules, TlsModel};

use super::Emitter;
use crate::code::{Address, Arm64, Item, Transfer};
use crate::isa::*;
use crate::regs::*;

/// What the call for a descriptor of a thread-local changes, besides the return address.
pub const DESCRIPTOR_REGISTERS: RegSet = RegSet::of(&[x(0), x(1)]);

pub fn call(emitter: &mut Emitter, inst: Value) {
    let Op::Call { callee, flags, .. } = *emitter.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let target = emitter.named_callee(callee);
    let site = emitter.prepare_call(inst, target.is_none().then_some(CALLEE));
    let machine = &mut *emitter.machine;
    let (direct, kind, indirect) = if site.is_tail {
        (&B, reloc::JUMP26, &BR)
    } else {
        (&BL, reloc::CALL26, &BLR)
    };
    let (word, reloc) = match target {
        Some((target, Reach::Anywhere)) if machine.settings.no_plt => {
            machine.load_from_got(IP0, target);
            (indirect.word().n(IP0), None)
        }
        Some((target, _)) => (direct.word(), Some(machine.code.add_reloc(kind, target, 0))),
        // A function's mark lets a jump land only if it goes through `x16` or `x17`, and the callee
        // may have one whether or not this code does.
        None if site.is_tail => {
            machine.move_general(IP0, CALLEE, Size::Double);
            (indirect.word().n(IP0), None)
        }
        None => (indirect.word().n(CALLEE), None),
    };
    if site.is_tail {
        return machine.items.push(Item::Leave(word, reloc));
    }
    machine.needs_record = true;
    machine
        .items
        .push(reloc.map_or(Item::Fixed(word), |reloc| Item::Relocated(word, reloc)));
    if flags.contains(CallFlags::RETURNS_TWICE) {
        machine.mark_jump_target();
    }
    for (value, reg) in emitter.call_results(inst) {
        emitter.def_result(value, reg);
    }
}

fn return_here(machine: &mut Arm64) {
    machine.items.push(Item::Leave(RET.word(), None));
}

pub fn ret(emitter: &mut Emitter, value: Option<Value>) {
    let values = emitter.return_values(value);
    emitter.move_to_exits(&values);
    if emitter.machine.settings.opt_level == OptLevel::O0 {
        return emitter.jump_to_shared_exit(return_here);
    }
    if emitter.machine.exit.is_none() {
        emitter.machine.exit = Some(emitter.new_label());
    }
    return_here(emitter.machine);
}

pub fn thread_local(emitter: &mut Emitter, inst: Value, global: GlobalId) {
    let target = RelocTarget::Global(global);
    let model = emitter.symbols[global].tls_model;
    let load = LDR.at(Size::Double).with(mode::SCALED, 0);
    let add = ADD_IMM.at(Size::Double);
    let to = if model < TlsModel::InitialExec {
        emitter.claim(DESCRIPTOR_REGISTERS);
        emitter.def_at(inst, x(0))
    } else {
        emitter.def(inst)
    };
    let machine = &mut *emitter.machine;
    // The linker rewrites these sequences, so they are just as the ABI gives them.
    match model {
        TlsModel::GlobalDynamic | TlsModel::LocalDynamic => {
            machine.needs_record = true;
            machine.emit_relocated(ADRP.word().d(to), reloc::TLSDESC_PAGE, target, 0);
            machine.emit_relocated(load.dn(x(1), to), reloc::TLSDESC_LD64_LO12, target, 0);
            machine.emit_relocated(add.dn(to, to), reloc::TLSDESC_ADD_LO12, target, 0);
            machine.emit_relocated(BLR.word().n(x(1)), reloc::TLSDESC_CALL, target, 0);
        }
        TlsModel::InitialExec => {
            machine.emit_relocated(ADRP.word().d(to), reloc::TLSIE_PAGE, target, 0);
            machine.emit_relocated(load.dn(to, to), reloc::TLSIE_LO12, target, 0);
        }
        TlsModel::LocalExec => {
            machine.emit_fixed(MRS_THREAD.word().d(to));
            machine.emit_relocated(add.dn(to, to).with(1, 22), reloc::TLSLE_HI12, target, 0);
            return machine.emit_relocated(add.dn(to, to), reloc::TLSLE_LO12_NC, target, 0);
        }
    }
    machine.emit_fixed(MRS_THREAD.word().d(IP1));
    machine.emit(ADD.at(Size::Double).dnm(to, to, IP1));
}

pub fn trap(emitter: &mut Emitter) {
    /// As gcc has it, and as Linux reports it.
    const TRAP_CODE: u32 = 1000;
    emitter.machine.emit_fixed(BRK.word().with(TRAP_CODE, 5));
}

pub fn intrinsic(emitter: &mut Emitter, inst: Value, kind: Intrinsic, args: &[Value]) {
    match kind {
        Intrinsic::Alloca(align) => alloca(emitter, inst, args[0], align),
        Intrinsic::StackSave | Intrinsic::FrameAddress => {
            let to = emitter.def(inst);
            emitter.machine.copy(
                to,
                if kind == Intrinsic::StackSave { SP } else { FP },
                Width::Word,
            );
        }
        Intrinsic::StackRestore => {
            let mark = emitter.reg(args[0]);
            emitter
                .machine
                .emit_fixed(MOV_SP.at(Size::Double).dn(SP, mark));
        }
        Intrinsic::ReturnAddress => {
            let to = emitter.def(inst);
            let machine = &mut *emitter.machine;
            let is_signed = machine.follows(Rules::SIGN_RETURNS);
            machine.access(
                Transfer::reload(Width::Word),
                if is_signed { LR } else { to },
                Address::Based(FP, 8),
            );
            if is_signed {
                machine.emit_fixed(XPACLRI.word());
                machine.copy(to, LR, Width::Word);
            }
        }
        Intrinsic::Prefetch => {
            let address = emitter.reg(args[0]);
            emitter.machine.emit_fixed(PRFM.word().n(address));
        }
        Intrinsic::Trap => trap(emitter),
        _ => emitter.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
}

/// The new memory lies above the outgoing arguments, which move down with the stack pointer.
fn alloca(emitter: &mut Emitter, inst: Value, size: Value, align: Align) {
    let outgoing = i64::from(emitter.machine.shape.outgoing.next_multiple_of(16));
    let rounding = immediates::mask(!u64::from(align.bytes().max(16) - 1), Size::Double)
        .expect("it is one run of ones");
    let size = emitter.reg(size);
    let limit = emitter.temp(Bank::Int);
    let to = emitter.def(inst);
    let machine = &mut *emitter.machine;
    machine.emit(
        SUB_EXTENDED
            .at(Size::Double)
            .dnm(to, SP, size)
            .with(Extension::NONE.bits(), 0),
    );
    machine.add_constant(to, to, outgoing, Size::Double);
    machine.emit(AND_MASK.at(Size::Double).dn(to, to).with(rounding, 0));
    if outgoing == 0 {
        return machine.lower_stack_to(to);
    }
    machine.add_constant(limit, to, -outgoing, Size::Double);
    machine.lower_stack_to(limit);
}
