//! What an instruction may do besides giving its result.

use planum_ir::*;

use super::Context;
use crate::unit::library::Library;
use crate::unit::summary::*;

impl<'a> Context<'a> {
    #[inline]
    pub fn summary_of(&self, callee: Value) -> &'a Summary {
        let Some(id) = self.as_global(callee) else {
            return &UNKNOWN;
        };
        let flags = self.unit.flags(id);
        match self.unit.facts[id].library {
            Some(Library::Malloc | Library::Calloc) => &SETS_ERRNO,
            Some(routine)
                if routine.errors().is_some() && !flags.contains(FunctionFlags::CONST) =>
            {
                &SETS_ERRNO
            }
            Some(Library::Free) => &FREES,
            Some(Library::Strlen | Library::Strcmp | Library::Memcmp | Library::Measures) => {
                &READS_ARGUMENTS
            }
            Some(Library::Searches) => &PURE,
            _ if flags.contains(FunctionFlags::NO_RETURN) => &UNKNOWN,
            _ if flags.contains(FunctionFlags::CONST) => &CONST,
            _ if flags.contains(FunctionFlags::PURE) => &PURE,
            _ => self
                .unit
                .finished(id, self.turn)
                .and_then(|callee| callee.summary.as_ref())
                .unwrap_or(&UNKNOWN),
        }
    }

    pub fn library_routine(&self, callee: Value) -> Option<Library> {
        self.unit.facts[self.as_global(callee)?].library
    }

    pub fn allocates(&self, callee: Value) -> bool {
        matches!(
            self.library_routine(callee),
            Some(Library::Malloc | Library::Calloc)
        ) || self
            .as_global(callee)
            .is_some_and(|id| self.unit.flags(id).contains(FunctionFlags::MALLOC))
    }

    /// Whether an instruction may change memory, or order other threads' changes.
    #[inline]
    pub fn writes_memory(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Store { .. } => true,
            Op::Load { access, .. } => access.ordering > Ordering::Relaxed,
            Op::Call { callee, sig, .. } => {
                !self.summary_of(callee).writes_nothing()
                    || self.signatures[sig].passing(0) == Passing::Result
                    || self.allocates(callee)
            }
            Op::Intrinsic {
                kind: Intrinsic::Prefetch | Intrinsic::LifetimeStart,
                ..
            } => false,
            op => op.effect() == Effect::Writes && !op.is_terminator(),
        }
    }

    /// Whether the next instruction might not run, or the world might see that this one did.
    #[inline]
    pub fn may_stop(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Call { callee, .. } => !self.summary_of(callee).always_returns,
            Op::Load { access, .. } | Op::Store { access, .. } => !access.is_plain(),
            Op::Copy { volatile, .. } | Op::Fill { volatile, .. } => volatile,
            Op::Asm { asm, .. } => self.asms[asm].volatile,
            Op::Atomic { .. }
            | Op::CompareSwap { .. }
            | Op::Fence(_)
            | Op::Intrinsic {
                kind: Intrinsic::Trap,
                ..
            } => true,
            _ => false,
        }
    }

    /// Whether an instruction is needed even if its result is not.
    #[inline]
    pub fn must_run(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Call { callee, .. }
                if matches!(
                    self.library_routine(callee),
                    Some(Library::Malloc | Library::Calloc)
                ) =>
            {
                false
            }
            Op::Call { flags, .. } => {
                self.may_stop(inst)
                    || self.writes_memory(inst)
                    || flags.contains(CallFlags::RETURNS_TWICE)
            }
            Op::Asm { asm, .. } => {
                self.asms[asm].volatile
                    || touches_memory(&self.asms[asm])
                    || self.ty(inst) == Type::Void
            }
            Op::Intrinsic {
                kind: Intrinsic::StackSave,
                ..
            } => false,
            op => op.effect() == Effect::Writes,
        }
    }
}

pub fn touches_memory(asm: &InlineAsm) -> bool {
    asm.clobbers_memory
        || asm
            .operands
            .iter()
            .any(|operand| matches!(operand.role, AsmRole::Memory { .. }))
}
