//! Calls, returns, the intrinsics that concern the stack, and empty inline assembly.

use planum_codegen::{Area, AsmBase, AsmDialect, AsmPlace, AsmText, FrameAddr, Reg, RegSet, Width};
use planum_ir::{Intrinsic, Op as Ir, Type, Value};
use planum_trips_isa::{Opcode, Register};

use super::{Emitter, input};
use crate::code::{LINKAGE_BYTES, Trips};
use crate::program::{Callee, End};
use crate::regs::{GENERAL, bit, register};

/// Holds a callee's address; neither an argument nor restored by an epilogue.
const CALLEE: Reg = Reg::int(24);

pub fn call(emitter: &mut Emitter, inst: Value) {
    let Ir::Call { callee, .. } = *emitter.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let callee = match emitter.named_callee(callee) {
        Some((target, _)) => Callee::Named(target),
        None => Callee::At(register(CALLEE)),
    };
    let site = emitter.prepare_call(inst, matches!(callee, Callee::At(_)).then_some(CALLEE));
    let arguments = ((1 << site.cursor.ints) - 1) << Register::ARGUMENT.0;
    if site.is_tail {
        return emitter.machine.leave(End::Call {
            callee,
            arguments,
            next: None,
        });
    }
    emitter.machine.end_before(|next| End::Call {
        callee,
        arguments,
        next: Some(next),
    });
    for (value, reg) in emitter.call_results(inst) {
        emitter.machine.define(value, register(reg), register(reg));
        emitter.def_result(value, reg);
    }
}

pub fn ret(emitter: &mut Emitter, value: Option<Value>) {
    let values = emitter.return_values(value);
    emitter.move_to_exits(&values);
    emitter.machine.leave(End::Return {
        result: value.map_or(0, |_| bit(Register::ARGUMENT)),
    });
}

pub fn intrinsic(
    emitter: &mut Emitter,
    inst: Value,
    kind: Intrinsic,
    args: &[Value],
) -> Option<Register> {
    match kind {
        // The new memory lies above the outgoing arguments, which move down with the stack pointer.
        Intrinsic::Alloca(align) => {
            let size = input(emitter, args[0]);
            let m = &mut *emitter.machine;
            let outgoing = m.outgoing_bytes().into();
            let top = m.with(Opcode::Add, Register::STACK, outgoing);
            let lowered = m.binary(Opcode::Sub, top, size);
            let memory = m.with(Opcode::And, lowered, -i64::from(align.bytes().max(16)));
            let bottom = m.with(Opcode::Sub, memory, outgoing);
            m.assign(Register::STACK, bottom);
            return Some(memory);
        }
        Intrinsic::StackSave => return Some(Register::STACK),
        Intrinsic::FrameAddress => return Some(emitter.machine.frame_base()),
        Intrinsic::ReturnAddress => {
            let saved = emitter
                .machine
                .frame_address(FrameAddr::new(Area::Incoming, 0).plus(-LINKAGE_BYTES - 8));
            return Some(emitter.machine.load(Opcode::Ld, saved, false));
        }
        Intrinsic::StackRestore => {
            let mark = input(emitter, args[0]);
            emitter.machine.assign(Register::STACK, mark);
        }
        Intrinsic::Prefetch => {}
        Intrinsic::Trap => emitter.machine.end(End::Abort),
        _ => emitter.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
    None
}

pub fn inline_asm(emitter: &mut Emitter, inst: Value) {
    match *emitter.func.op(inst) {
        Ir::Asm { asm, .. }
            if let asm = &emitter.func.asms[asm]
                && asm.template.trim().is_empty()
                && asm.label_count() == 0 =>
        {
            emitter.inline_asm(inst)
        }
        _ => emitter.refuse(
            inst,
            "inline assembly with instructions is not supported for trips",
        ),
    }
}

/// Only as much as an empty template needs.
impl AsmDialect for Trips {
    fn registers_named(name: &str) -> Option<RegSet> {
        (name == "cc").then_some(RegSet::EMPTY)
    }

    fn registers_for(letter: char, ty: Type) -> RegSet {
        if matches!(letter, 'r' | 'g' | 'p' | 'X') {
            GENERAL & Width::of(ty).bank().regs()
        } else {
            RegSet::EMPTY
        }
    }

    fn partner(_: Reg) -> Option<Reg> {
        None
    }

    fn reaches(_: &Emitter, _: AsmBase, _: i32) -> bool {
        true
    }

    fn takes_constant(letter: char, op: &Ir, _: Option<i64>) -> bool {
        matches!(letter, 'i' | 'n' | 'g' | 'X') && matches!(op, Ir::Const(_) | Ir::Global { .. })
    }

    fn print(_: &Emitter, _: AsmPlace, _: Option<char>, _: &mut AsmText) -> Option<()> {
        None
    }

    fn jump_text(_: &str) -> String {
        unreachable!("a statement with labels is refused")
    }

    fn set_text(_: usize, _: usize) -> String {
        unreachable!("a statement with labels is refused")
    }

    const HAS_DIALECTS: bool = false;
}
