//! Calls, returns, the intrinsics that concern the stack, and empty inline assembly.

use planum_codegen::{
    Area, AsmDialect, AsmPlace, AsmText, FrameAddr, Reg, RegSet, RelocTarget, Width,
};
use planum_ir::{Intrinsic, Op as Ir, Type, Value};
use planum_trips_isa::{Opcode, Register};

use super::{E, input};
use crate::machine::{LINKAGE_BYTES, Trips};
use crate::program::{Callee, End};
use crate::regs::{GENERAL, bit, register};

/// Holds a callee's address; neither an argument nor restored by an epilogue.
const CALLEE: Reg = Reg::int(24);

pub fn call(e: &mut E, inst: Value) {
    let Ir::Call { callee, .. } = *e.func.op(inst) else {
        unreachable!("the instruction is a call")
    };
    let callee = match *e.func.op(callee) {
        Ir::Global { global, offset: 0 } => Callee::Named(RelocTarget::Global(global)),
        Ir::Routine(routine) => Callee::Named(RelocTarget::Routine(routine)),
        _ => Callee::At(register(CALLEE)),
    };
    let site = e.prepare_call(inst, matches!(callee, Callee::At(_)).then_some(CALLEE));
    let arguments = ((1 << site.cursor.ints) - 1) << Register::ARGUMENT.0;
    if site.is_tail {
        return e.m.leave(End::Call {
            callee,
            arguments,
            next: None,
        });
    }
    e.m.end_before(|next| End::Call {
        callee,
        arguments,
        next: Some(next),
    });
    e.call_results(inst)
        .into_iter()
        .for_each(|(value, reg)| e.def_result(value, reg));
}

pub fn ret(e: &mut E, value: Option<Value>) {
    let values = e.return_values(value);
    e.move_to_exits(&values);
    e.m.leave(End::Return {
        result: value.map_or(0, |_| bit(Register::ARGUMENT)),
    });
}

pub fn intrinsic(e: &mut E, inst: Value, kind: Intrinsic, args: &[Value]) -> Option<Register> {
    match kind {
        // The new memory lies above the outgoing arguments, which move down with the stack pointer.
        Intrinsic::Alloca(align) => {
            let (size, outgoing, m) = (input(e, args[0]), e.m.outgoing_bytes().into(), &mut *e.m);
            let top = m.with(Opcode::Add, Register::STACK, outgoing);
            let lowered = m.binary(Opcode::Sub, top, size);
            let memory = m.with(Opcode::And, lowered, -i64::from(align.bytes().max(16)));
            let bottom = m.with(Opcode::Sub, memory, outgoing);
            m.assign(Register::STACK, bottom);
            return Some(memory);
        }
        Intrinsic::StackSave => return Some(Register::STACK),
        Intrinsic::FrameAddress => return Some(e.m.frame_base()),
        Intrinsic::ReturnAddress => {
            let saved =
                e.m.frame_address(FrameAddr::new(Area::Incoming, 0).plus(-LINKAGE_BYTES - 8));
            return Some(e.m.load(Opcode::Ld, saved, false));
        }
        Intrinsic::StackRestore => {
            let mark = input(e, args[0]);
            e.m.assign(Register::STACK, mark);
        }
        Intrinsic::Prefetch => {}
        Intrinsic::Trap => e.m.end(End::Abort),
        _ => e.refuse(inst, "a builtin is left that only the optimizer can settle"),
    }
    None
}

pub fn inline_asm(e: &mut E, inst: Value) {
    match *e.func.op(inst) {
        Ir::Asm { asm, .. } if e.func.asms[asm].template.trim().is_empty() => e.inline_asm(inst),
        _ => e.refuse(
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

    fn takes_constant(letter: char, op: &Ir, _: Option<i64>) -> bool {
        matches!(letter, 'i' | 'n' | 'g' | 'X') && matches!(op, Ir::Const(_) | Ir::Global { .. })
    }

    fn print(_: &E, _: AsmPlace, _: Option<char>, _: &mut AsmText) -> Option<()> {
        None
    }

    fn insert(&mut self, _: AsmText) {
        unreachable!("a template with text is refused");
    }

    const HAS_DIALECTS: bool = false;
}
