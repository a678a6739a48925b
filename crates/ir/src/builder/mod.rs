//! The one editor of function bodies: front ends, passes and back ends all make code through it.
//!
//! A [`Builder`] is a place in a function. What it works on is a [`Subject`], which decides whether
//! new instructions are folded. No edit needs to be reported: [`crate::Analyses`] notices by itself
//! when the graph has changed.

mod arithmetic;
mod bytes;
mod control;
mod divide;
mod memory;

pub use divide::Division;

use std::borrow::BorrowMut;
use std::ops::{Deref, DerefMut};

use crate::{Bits, Block, Function, GlobalId, Op, Pos, Slot, SlotData, Type, Value};

/// A function, and perhaps more that is known about it. A plain function takes every instruction
/// as it is given.
pub trait Subject: BorrowMut<Function> + Sized {
    /// Makes a pure instruction at the builder's place, or finds another value that will do.
    #[inline]
    fn compute(builder: &mut Builder<Self>, op: Op, ty: Type) -> Value {
        builder.push(op, ty)
    }

    /// Makes a constant, or finds an equal one.
    #[inline]
    fn intern(&mut self, op: Op, ty: Type) -> Value {
        self.borrow_mut().make(op, ty, Pos::NONE)
    }
}

impl Subject for Function {}
impl Subject for &mut Function {}

/// A subject, and the place in its function where new instructions go.
pub struct Builder<F> {
    pub func: F,
    pub block: Block,
    /// The instruction that new ones come before; `None` for the end of the block.
    pub before: Option<Value>,
    /// The position that new instructions get.
    pub pos: Pos,
}

/// A builder's place, to come back to.
#[derive(Clone, Copy)]
pub struct Cursor {
    block: Block,
    before: Option<Value>,
    pos: Pos,
}

impl<F> Deref for Builder<F> {
    type Target = F;

    #[inline]
    fn deref(&self) -> &F {
        &self.func
    }
}

impl<F> DerefMut for Builder<F> {
    #[inline]
    fn deref_mut(&mut self) -> &mut F {
        &mut self.func
    }
}

/// The place.
impl<F: Subject> Builder<F> {
    #[inline]
    pub fn at_end(func: F, block: Block) -> Self {
        Builder {
            func,
            block,
            before: None,
            pos: Pos::NONE,
        }
    }

    /// Builds before `inst`, at its source position.
    #[inline]
    pub fn before(func: F, inst: Value) -> Self {
        let block = func.borrow().home_of(inst);
        let pos = func.borrow().pos_of(inst);
        Builder {
            func,
            block,
            before: Some(inst),
            pos,
        }
    }

    #[inline]
    fn read(&self) -> &Function {
        self.func.borrow()
    }

    #[inline]
    fn write(&mut self) -> &mut Function {
        self.func.borrow_mut()
    }

    /// Goes on before `inst`, at its source position.
    #[inline]
    pub fn move_before(&mut self, inst: Value) {
        self.block = self.read().home_of(inst);
        self.before = Some(inst);
        self.pos = self.read().pos_of(inst);
    }

    pub fn move_before_terminator(&mut self, block: Block) {
        self.move_before(self.read().terminator(block));
    }

    /// Goes on before the first instruction of a finished block.
    pub fn move_to_start(&mut self, block: Block) {
        self.move_before(
            self.read()
                .first(block)
                .expect("a finished block has a terminator"),
        );
    }

    /// Goes on in a block that has no terminator yet.
    #[inline]
    pub fn move_into(&mut self, block: Block) {
        self.block = block;
        self.before = None;
    }

    /// Adds `block` to the end of the layout and goes on there.
    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.write().layout.push(block);
        self.move_into(block);
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            block: self.block,
            before: self.before,
            pos: self.pos,
        }
    }

    pub fn return_to(&mut self, cursor: Cursor) {
        self.block = cursor.block;
        self.before = cursor.before;
        self.pos = cursor.pos;
    }

    /// Visits the instructions of a block. `visit` may remove the one that it is given, or add
    /// before it.
    #[inline]
    pub fn edit_block(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Value)) {
        let mut next = self.read().first(block);
        while let Some(inst) = next {
            next = self.read().next(inst);
            visit(self, inst);
        }
    }

    #[inline]
    pub fn edit_all(&mut self, mut visit: impl FnMut(&mut Self, Value)) {
        for index in 0..self.read().layout.len() {
            self.edit_block(self.read().layout[index], &mut visit);
        }
    }
}

/// Instructions of any kind.
impl<F: Subject> Builder<F> {
    /// Adds an instruction exactly as it is given.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        if self.before.is_none() {
            self.func.borrow_mut().append(self.block, op, ty, self.pos)
        } else {
            self.push_before(op, ty)
        }
    }

    #[inline(never)]
    fn push_before(&mut self, op: Op, ty: Type) -> Value {
        let func = self.func.borrow_mut();
        let inst = func.make(op, ty, self.pos);
        func.insert(inst, self.block, self.before);
        inst
    }

    /// The value of a pure operation, which may be an old one if the subject folds.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type) -> Value {
        F::compute(self, op, ty)
    }
}

/// Constants.
impl<F: Subject> Builder<F> {
    #[inline]
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        self.func.intern(op, ty)
    }

    /// A scalar from the low bits of `bits`.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let mask = u128::MAX >> (128 - self.read().bits_of(ty));
        self.intern(Op::Const(Bits::new(bits & mask)), ty)
    }

    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, value as u128)
    }

    /// An integer as wide as a pointer.
    #[inline]
    pub fn size(&mut self, value: i64) -> Value {
        self.int(self.read().index_type(), value)
    }

    #[inline]
    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::I1, value.into())
    }

    #[inline]
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty)
    }

    #[inline]
    pub fn global_address(&mut self, global: GlobalId, offset: i32) -> Value {
        self.intern(Op::Global { global, offset }, Type::Ptr)
    }

    #[inline]
    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> Value {
        self.intern(Op::Slot { slot, offset }, Type::Ptr)
    }

    /// Makes a slot, and gives its address.
    #[inline]
    pub fn new_slot(&mut self, data: SlotData) -> Value {
        let slot = self.write().slots.push(data);
        self.slot_address(slot, 0)
    }
}
