//! Exceptions, as two words in the frame.
//!
//! The unwinder lands in a stub that stores the exception and its selector there, and jumps to the
//! end of the call. The first word is null at all other times.

use planum_ir::{Access, Align, Builder, Clause, IntCond, SlotData, Type, Value};

use super::Legalizer;
use crate::handlers::Handlers;
use crate::machine::Machine;

impl<M: Machine> Legalizer<'_, M> {
    /// No instruction is seen to write the words.
    fn exception_access(&self) -> Access {
        let word = self.builder.target.pointer_bytes();
        Access {
            volatile: true,
            ..Access::aligned(Align::of(word.into()))
        }
    }

    fn handlers(&mut self) -> (Value, &mut Handlers) {
        let access = self.exception_access();
        let (slot, handlers) = self.lowered.exceptions.get_or_insert_with(|| {
            let func = &mut *self.builder.func;
            let slot = func
                .slots
                .push(SlotData::plain(2 * access.align.bytes(), access.align));
            let first = func
                .first(func.entry())
                .expect("the entry block is finished");
            let mut entry = Builder::before(func, first);
            entry.pos = entry.func.pos;
            let address = entry.slot_address(slot, 0);
            let null = entry.constant(Type::Ptr, 0);
            entry.store(null, address, 0, access);
            (slot, Box::default())
        });
        (self.builder.slot_address(*slot, 0), handlers)
    }

    /// What a `Placement` says of a call with these clauses.
    pub(super) fn landing_for(&mut self, args: &[Value]) -> Option<Option<usize>> {
        if args.is_empty() {
            return None;
        }
        let clauses: Option<Vec<_>> = args
            .iter()
            .map(|&arg| Clause::of(&self.builder, arg))
            .collect();
        let action = match clauses.as_deref() {
            _ if M::EXCEPTION.is_none() => Err("this target has no exceptions"),
            Some([Clause::Catch(Some(personality)), rest @ ..]) => {
                self.handlers().1.action(*personality, rest)
            }
            _ => Err("a call has malformed clauses"),
        };
        action.map_err(|reason| self.refuse(reason)).ok()
    }

    fn load_exception(&mut self) -> (Value, Value) {
        let (words, _) = self.handlers();
        let access = self.exception_access();
        (words, self.builder.load(Type::Ptr, words, 0, access))
    }

    pub(super) fn has_unwound(&mut self) -> Value {
        let (_, exception) = self.load_exception();
        self.builder.compare_imm(IntCond::Ne, exception, 0)
    }

    pub(super) fn take_exception(&mut self) -> Value {
        let (words, exception) = self.load_exception();
        let null = self.builder.constant(Type::Ptr, 0);
        let access = self.exception_access();
        self.builder.store(null, words, 0, access);
        exception
    }

    pub(super) fn exception_selector(&mut self) -> Value {
        let (words, _) = self.handlers();
        let access = self.exception_access();
        let ty = self.builder.index_type();
        let word = self
            .builder
            .load(ty, words, access.align.bytes() as i32, access);
        self.builder
            .resize(planum_ir::CastOp::ZExt, word, Type::I32)
    }

    pub(super) fn selector_of(&mut self, ty: Value) -> Value {
        let Some(Clause::Catch(ty)) = Clause::of(&self.builder, ty) else {
            self.refuse("'selector_of' needs the address of a type");
            return self.builder.undef(Type::I32);
        };
        let selector = self.handlers().1.selector_of(ty);
        self.builder.int(Type::I32, selector.into())
    }
}
