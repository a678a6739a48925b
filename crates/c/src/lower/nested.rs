//! Nested functions, and jumps from one function into another.
//!
//! Such a jump is a `longjmp`, to a `setjmp` at the start of the label's function that then picks the
//! label. `__builtin_setjmp` also calls the C library, and keeps in its buffer only where that has
//! saved the registers.

use planum_ir::{
    self as ir, Access, Align, CallFlags, IntCond, Intrinsic, Likely, Passing, SigRef, Signature,
    SlotData, SlotKind, Value,
};

use super::function::FunctionLowering;
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::tree::{LabelId, Nest, NestId};

impl FunctionLowering<'_, '_, '_> {
    fn word_access(&self) -> Access {
        Access::aligned(Align::of(self.types.target.pointer_bytes().into()))
    }

    /// Receives the chain, finds the frames, and gives their locals their addresses.
    pub fn begin_nest(&mut self, id: NestId, signature: &mut Signature) {
        let nest = &self.tree[id];
        let mut chain = None;
        if nest.has_chain {
            let entry = self.b.block;
            chain = Some(self.b.add_param(entry, ir::Type::Ptr));
            signature.passing.push(Passing::Chain);
        }
        self.find_outer_frames(nest, chain);
        for &(local, owner, offset) in &nest.borrowed {
            let address = self.in_frame(owner, offset);
            self.set_local_address(local, address);
        }
        let Some((size, align)) = nest.frame else {
            return;
        };
        let slot = self.new_slot(SlotData {
            size: size as u32,
            align,
            kind: SlotKind::Array,
        });
        let frame = self.b.slot_address(slot, 0);
        self.frames.push((id, frame));
        if let Some(chain) = chain {
            let access = self.word_access();
            self.b.store(chain, frame, 0, access);
        }
        for &(local, offset) in &nest.captured {
            let address = self.b.slot_address(slot, offset as i32);
            self.set_local_address(local, address);
        }
        for &(function, offset) in &nest.trampolines {
            let room = self.b.slot_address(slot, offset as i32);
            let code = self.unit.global(function);
            let code = self.b.global_address(code, 0);
            self.b
                .intrinsic(ir::Type::Void, Intrinsic::Trampoline, &[room, code, frame]);
        }
    }

    fn find_outer_frames(&mut self, nest: &Nest, mut chain: Option<Value>) {
        let mut outer = nest.outer;
        while let (Some(id), Some(frame)) = (outer, chain) {
            self.frames.push((id, frame));
            outer = self.tree[id].outer;
            let access = self.word_access();
            chain = self.tree[id]
                .has_chain
                .then(|| self.b.load(ir::Type::Ptr, frame, 0, access));
        }
    }

    /// A frame that is out of reach is named only by what never runs.
    fn in_frame(&mut self, nest: NestId, offset: u32) -> Value {
        match self.frames.iter().find(|&&(id, _)| id == nest) {
            Some(&(_, frame)) => self.b.offset(frame, offset.into()),
            None => self.b.undef(ir::Type::Ptr),
        }
    }

    /// The function that a nested one is in, if the nested one has a chain.
    fn owner_of(&self, function: EntityId) -> Option<NestId> {
        let entity = &self.unit.globals[function];
        if !entity.is(EntityFlags::NESTED) {
            return None;
        }
        let nest = &self.tree[entity.body()?.nest?];
        if nest.has_chain { nest.outer } else { None }
    }

    pub fn chain_for(&mut self, callee: Option<EntityId>) -> Option<Value> {
        let owner = self.owner_of(callee?)?;
        Some(self.in_frame(owner, 0))
    }

    pub fn trampoline_of(&mut self, function: EntityId) -> Option<Value> {
        let owner = self.owner_of(function)?;
        let &(_, offset) = self.tree[owner]
            .trampolines
            .iter()
            .find(|&&(other, _)| other == function)?;
        Some(self.in_frame(owner, offset))
    }

    fn call_library(
        &mut self,
        name: &str,
        result: ir::Type,
        args: &[Value],
        flags: CallFlags,
    ) -> Value {
        // The forms with an underscore leave the mask of signals alone, where there are signals.
        let has_signals = self.types.target.record().system.is_some();
        let function = self
            .unit
            .runtime_function(&name[usize::from(!has_signals)..]);
        let callee = self.b.global_address(function, 0);
        self.b.call(result, callee, args, SigRef::PLAIN, flags)
    }

    fn save_context(&mut self, context: Value) -> Value {
        self.call_library(
            "_setjmp",
            ir::Type::I32,
            &[context],
            CallFlags::RETURNS_TWICE,
        )
    }

    fn restore_context(&mut self, context: Value, result: usize) {
        let result = self.b.int(ir::Type::I32, result as i64);
        self.call_library(
            "_longjmp",
            ir::Type::Void,
            &[context, result],
            CallFlags::empty(),
        );
        self.unreachable();
    }

    /// Makes ready for jumps from inner functions. It runs at the start, and again whenever the
    /// stack has grown or shrunk.
    pub fn await_escapes(&mut self) {
        let Some(id) = self
            .body
            .nest
            .filter(|&id| self.live && !self.tree[id].escapes.is_empty())
        else {
            return;
        };
        let context = self.in_frame(id, self.tree[id].context);
        let chosen = self.save_context(context);
        for (&label, number) in self.tree[id].escapes.iter().zip(1..) {
            let is_chosen = self.b.compare_imm(IntCond::Eq, chosen, number);
            let target = self.label_block(label);
            let next = self.new_block();
            self.branch_on(is_chosen, target, next, Likely::Otherwise);
            self.enter(next);
        }
    }

    pub fn escape(&mut self, label: LabelId) {
        let mut around = std::iter::successors(self.body.nest, |&nest| self.tree[nest].outer);
        let owner = around
            .find(|&nest| self.tree[nest].depth == self.tree[label].depth)
            .expect("the label is in an outer function");
        let nest = &self.tree[owner];
        let index = nest
            .escapes
            .iter()
            .position(|&other| other == label)
            .expect("the checker has listed it");
        let context = self.in_frame(owner, nest.context);
        self.restore_context(context, index + 1);
    }

    pub fn set_jump(&mut self, buffer: Value) -> Value {
        let slot = self.new_slot(SlotData::plain(Nest::CONTEXT_BYTES, Nest::CONTEXT_ALIGN));
        let context = self.b.slot_address(slot, 0);
        let access = self.word_access();
        self.b.store(context, buffer, 0, access);
        self.save_context(context)
    }

    pub fn long_jump(&mut self, buffer: Value) {
        let access = self.word_access();
        let context = self.b.load(ir::Type::Ptr, buffer, 0, access);
        self.restore_context(context, 1);
    }
}
