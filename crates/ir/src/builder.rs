//! Making instructions at a place in a function. Nothing is folded or checked here.

use std::borrow::BorrowMut;
use std::ops::{Deref, DerefMut};

use crate::{
    Access, Align, BinaryOp, Block, CallFlags, Case, CastOp, CopyKind, Edge, FloatCond, Function,
    GlobalId, IntCond, Intrinsic, Likely, Op, Pos, Routine, SigRef, Slot, SlotData, Type, UnaryOp,
    Value, ValueList, Wrap,
};

/// A function, owned or borrowed, and the place in it where new instructions go.
pub struct Builder<F> {
    pub func: F,
    pub block: Block,
    /// The instruction that new ones come before; `None` for the end of the block.
    pub before: Option<Value>,
    /// The position that new instructions get.
    pub pos: Pos,
}

impl<F: BorrowMut<Function>> Deref for Builder<F> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.func.borrow()
    }
}

impl<F: BorrowMut<Function>> DerefMut for Builder<F> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Function {
        self.func.borrow_mut()
    }
}

impl<F: BorrowMut<Function>> Builder<F> {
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
        let block = func
            .borrow()
            .block_of(inst)
            .expect("the instruction is in a block");
        let pos = func.borrow().pos_of(inst);
        Builder {
            func,
            block,
            before: Some(inst),
            pos,
        }
    }

    /// Adds `block` to the end of the layout and goes on there.
    #[inline]
    pub fn start_block(&mut self, block: Block) {
        self.layout.push(block);
        (self.block, self.before) = (block, None);
    }

    #[inline]
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let (block, pos) = (self.block, self.pos);
        if self.before.is_none() {
            self.append(block, op, ty, pos)
        } else {
            self.push_before(op, ty)
        }
    }

    #[inline(never)]
    fn push_before(&mut self, op: Op, ty: Type) -> Value {
        let (block, pos, before) = (self.block, self.pos, self.before);
        let inst = self.make(op, ty, pos);
        self.insert(inst, block, before);
        inst
    }

    #[inline]
    pub fn undef(&mut self, ty: Type) -> Value {
        self.make(Op::Undef, ty, Pos::NONE)
    }

    /// An integer as wide as a pointer.
    #[inline]
    pub fn size(&mut self, value: i64) -> Value {
        let ty = self.index_type();
        self.int(ty, value)
    }

    #[inline]
    pub fn global_address(&mut self, global: GlobalId, offset: i32) -> Value {
        self.make(Op::Global { global, offset }, Type::Ptr, Pos::NONE)
    }

    #[inline]
    pub fn slot_address(&mut self, slot: Slot, offset: i32) -> Value {
        self.make(Op::Slot { slot, offset }, Type::Ptr, Pos::NONE)
    }

    /// Makes a slot, and gives its address.
    #[inline]
    pub fn new_slot(&mut self, data: SlotData) -> Value {
        let slot = self.slots.push(data);
        self.slot_address(slot, 0)
    }

    #[inline]
    pub fn unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        self.push(Op::Unary { op, arg }, self.ty(arg))
    }

    /// An operation that wraps.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.binary_with(op, Wrap::empty(), lhs, rhs)
    }

    #[inline]
    pub fn binary_with(&mut self, op: BinaryOp, wrap: Wrap, lhs: Value, rhs: Value) -> Value {
        self.push(Op::Binary { op, wrap, lhs, rhs }, self.ty(lhs))
    }

    /// An operation on a scalar integer and a constant.
    #[inline]
    pub fn binary_imm(&mut self, op: BinaryOp, lhs: Value, rhs: i64) -> Value {
        let ty = self.ty(lhs);
        let rhs = self.int(ty, rhs);
        self.binary(op, lhs, rhs)
    }

    #[inline]
    fn comparison_type(&self, operand: Value) -> Type {
        match self.ty(operand) {
            Type::Vector(vector) => Type::Vector(vector.mask()),
            _ => Type::I1,
        }
    }

    #[inline]
    pub fn compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        self.push(Op::IntCompare { cond, lhs, rhs }, self.comparison_type(lhs))
    }

    #[inline]
    pub fn compare_imm(&mut self, cond: IntCond, lhs: Value, rhs: i64) -> Value {
        let ty = self.ty(lhs);
        let rhs = self.int(ty, rhs);
        self.compare(cond, lhs, rhs)
    }

    /// A quiet comparison.
    #[inline]
    pub fn float_compare(&mut self, cond: FloatCond, lhs: Value, rhs: Value) -> Value {
        self.float_compare_with(cond, false, lhs, rhs)
    }

    #[inline]
    pub fn float_compare_with(
        &mut self,
        cond: FloatCond,
        signals: bool,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        self.push(
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            },
            self.comparison_type(lhs),
        )
    }

    #[inline]
    pub fn cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Value {
        self.push(Op::Cast { op, arg }, ty)
    }

    /// The same bytes as `ty`, with no instruction if that is already their type.
    #[inline]
    pub fn bitcast(&mut self, arg: Value, ty: Type) -> Value {
        if self.ty(arg) == ty {
            arg
        } else {
            self.cast(CastOp::Bitcast, arg, ty)
        }
    }

    /// Makes an integer narrower, or wider by `extension`, or leaves it as it is.
    #[inline]
    pub fn resize(&mut self, extension: CastOp, arg: Value, ty: Type) -> Value {
        match self.ty(arg).cmp(&ty) {
            std::cmp::Ordering::Less => self.cast(extension, arg, ty),
            std::cmp::Ordering::Equal => arg,
            std::cmp::Ordering::Greater => self.cast(CastOp::Trunc, arg, ty),
        }
    }

    #[inline]
    pub fn select(&mut self, cond: Value, then: Value, otherwise: Value) -> Value {
        self.push(
            Op::Select {
                cond,
                then,
                otherwise,
            },
            self.ty(then),
        )
    }

    #[inline]
    pub fn index(&mut self, base: Value, index: Value, stride: u32) -> Value {
        self.push(
            Op::Index {
                base,
                index,
                stride,
            },
            Type::Ptr,
        )
    }

    /// `base` plus a number of bytes. The address of a global or a slot stays a constant.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let sum = |offset: i32| i32::try_from(bytes.checked_add(offset.into())?).ok();
        match *self.op(base) {
            Op::Global { global, offset } if let Some(offset) = sum(offset) => {
                self.global_address(global, offset)
            }
            Op::Slot { slot, offset } if let Some(offset) = sum(offset) => {
                self.slot_address(slot, offset)
            }
            _ => {
                let bytes = self.size(bytes);
                self.index(base, bytes, 1)
            }
        }
    }

    /// The first address from `pointer` on that has this alignment.
    pub fn align_pointer(&mut self, pointer: Value, align: Align) -> Value {
        let (beyond, word) = (
            self.offset(pointer, i64::from(align.bytes()) - 1),
            self.index_type(),
        );
        let bits = self.bitcast(beyond, word);
        let rounded = self.binary_imm(BinaryOp::And, bits, -i64::from(align.bytes()));
        self.bitcast(rounded, Type::Ptr)
    }

    #[inline]
    pub fn build(&mut self, ty: Type, parts: &[Value]) -> Value {
        let parts = self.make_list(parts);
        self.push(Op::Build(parts), ty)
    }

    #[inline]
    pub fn extract(&mut self, from: Value, index: u32) -> Value {
        let ty = match self.ty(from) {
            Type::Aggregate(aggregate) => self.aggregate(aggregate).fields[index as usize].ty,
            vector => vector.lane(),
        };
        self.push(Op::Extract { from, index }, ty)
    }

    #[inline]
    pub fn load(&mut self, ty: Type, addr: Value, offset: i32, access: Access) -> Value {
        self.push(
            Op::Load {
                addr,
                offset,
                access,
            },
            ty,
        )
    }

    #[inline]
    pub fn store(&mut self, value: Value, addr: Value, offset: i32, access: Access) -> Value {
        self.push(
            Op::Store {
                addr,
                offset,
                value,
                access,
            },
            Type::Void,
        )
    }

    /// Copies a fixed number of bytes between ranges that are disjoint or equal.
    pub fn copy(&mut self, to: Value, from: Value, size: u64, align: Align) -> Value {
        let size = self.size(size as i64);
        self.push(
            Op::Copy {
                to,
                from,
                size,
                align,
                kind: CopyKind::Disjoint,
                volatile: false,
            },
            Type::Void,
        )
    }

    pub fn zero(&mut self, to: Value, size: u64, align: Align) -> Value {
        let (byte, size) = (self.int(Type::I8, 0), self.size(size as i64));
        self.push(
            Op::Fill {
                to,
                byte,
                size,
                align,
                volatile: false,
            },
            Type::Void,
        )
    }

    #[inline]
    pub fn call(
        &mut self,
        result: Type,
        callee: Value,
        args: &[Value],
        sig: SigRef,
        flags: CallFlags,
    ) -> Value {
        let args = self.make_list(args);
        self.push(
            Op::Call {
                callee,
                args,
                sig,
                flags,
            },
            result,
        )
    }

    pub fn call_routine(&mut self, result: Type, routine: Routine, args: &[Value]) -> Value {
        let callee = self.make(Op::Routine(routine), Type::Ptr, Pos::NONE);
        self.call(result, callee, args, SigRef::PLAIN, CallFlags::empty())
    }

    pub fn intrinsic(&mut self, result: Type, kind: Intrinsic, args: &[Value]) -> Value {
        let args = self.make_list(args);
        self.push(Op::Intrinsic { kind, args }, result)
    }

    #[inline]
    pub fn jump(&mut self, target: Block, args: &[Value]) -> Value {
        let edge = self.make_edge(target, args);
        self.push(Op::Jump(edge), Type::Void)
    }

    /// A branch to blocks that have no parameters.
    #[inline]
    pub fn branch(&mut self, cond: Value, then: Block, otherwise: Block, likely: Likely) -> Value {
        let edges = self.make_edges([then, otherwise].map(|target| Edge {
            target,
            args: ValueList::new(),
        }));
        self.push(
            Op::Branch {
                cond,
                edges,
                likely,
            },
            Type::Void,
        )
    }

    /// A switch to blocks that have no parameters; the first of `targets` is the default.
    pub fn switch(&mut self, value: Value, cases: Vec<Case>, targets: &[Block]) -> Value {
        let edges = self.make_edges(targets.iter().map(|&target| Edge {
            target,
            args: ValueList::new(),
        }));
        let cases = self.cases.push(cases);
        self.push(
            Op::Switch {
                value,
                cases,
                edges,
            },
            Type::Void,
        )
    }

    #[inline]
    pub fn ret(&mut self, value: Option<Value>) -> Value {
        self.push(Op::Return(value), Type::Void)
    }

    /// An `i1` that says whether `Add`, `Sub` or `Mul` overflowed when it gave the wrapped
    /// `result`.
    pub fn overflowed(
        &mut self,
        op: BinaryOp,
        signed: bool,
        lhs: Value,
        rhs: Value,
        result: Value,
    ) -> Value {
        match (op, signed) {
            (BinaryOp::Add, false) => self.compare(IntCond::ULt, result, lhs),
            (BinaryOp::Sub, false) => self.compare(IntCond::ULt, lhs, rhs),
            (BinaryOp::Add | BinaryOp::Sub, true) => {
                let changed = self.binary(BinaryOp::Xor, result, lhs);
                let other = self.binary(
                    BinaryOp::Xor,
                    if op == BinaryOp::Add { result } else { lhs },
                    rhs,
                );
                let both = self.binary(BinaryOp::And, changed, other);
                self.compare_imm(IntCond::SLt, both, 0)
            }
            (_, false) => {
                let high = self.binary(BinaryOp::UMulHigh, lhs, rhs);
                self.compare_imm(IntCond::Ne, high, 0)
            }
            (_, true) => {
                let high = self.binary(BinaryOp::SMulHigh, lhs, rhs);
                let sign = self.binary_imm(
                    BinaryOp::AShr,
                    result,
                    (self.bits_of(self.ty(result)) - 1).into(),
                );
                self.compare(IntCond::Ne, high, sign)
            }
        }
    }
}
