//! Making instructions at the cursor. Pure ones are folded first, so the result may be an old
//! value.

use std::collections::hash_map::Entry;

use planum_ir::*;

use crate::body::{Body, Cursor};

impl Body<'_> {
    pub fn move_before(&mut self, inst: Value) {
        let block = self.block_of(inst).expect("the instruction is in a block");
        self.cursor = Cursor {
            block,
            before: Some(inst),
            pos: self.pos_of(inst),
            is_numbered: false,
        };
    }

    pub fn move_before_terminator(&mut self, block: Block) {
        self.move_before(self.terminator(block));
    }

    /// Goes on in a block that has no terminator yet.
    pub fn move_into(&mut self, block: Block) {
        self.cursor = Cursor {
            block,
            before: None,
            is_numbered: false,
            ..self.cursor
        };
    }

    /// Adds an instruction exactly as it is given.
    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let Cursor {
            block, before, pos, ..
        } = self.cursor;
        let inst = self.make(op, ty, pos);
        self.insert(inst, block, before);
        inst
    }

    pub fn emit(&mut self, op: Op, ty: Type) -> Value {
        if let Some(value) = self.fold(op, ty) {
            return value;
        }
        let inst = self.push(op, ty);
        self.number(inst)
            .inspect(|_| self.remove(inst))
            .unwrap_or(inst)
    }

    /// An earlier instruction that equals the pure one at the cursor, which is remembered if there
    /// is none.
    pub fn number(&mut self, inst: Value) -> Option<Value> {
        if !self.cursor.is_numbered || self.watches_floats() && self.may_raise(inst) {
            return None;
        }
        let (mut key, mut promised) = (*self.op(inst), Wrap::all());
        if let Op::Binary { wrap, op, lhs, rhs } = &mut key {
            promised = std::mem::take(wrap);
            if op.is_commutative() && lhs > rhs {
                std::mem::swap(lhs, rhs);
            }
        }
        let key = (key, self.ty(inst));
        let earlier = match self.numbers.entry(key) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                entry.insert(inst);
                return None;
            }
        };
        if !self
            .block_of(earlier)
            .is_some_and(|home| self.last_doms().dominates(home, self.cursor.block))
        {
            self.numbers.insert(key, inst);
            return None;
        }
        if let Op::Binary { wrap, .. } = self.op_mut(earlier) {
            *wrap &= promised;
        }
        Some(earlier)
    }

    pub fn unary(&mut self, op: UnaryOp, arg: Value) -> Value {
        self.emit(Op::Unary { op, arg }, self.ty(arg))
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.binary_with(op, Wrap::empty(), lhs, rhs)
    }

    pub fn binary_with(&mut self, op: BinaryOp, wrap: Wrap, lhs: Value, rhs: Value) -> Value {
        self.emit(Op::Binary { op, wrap, lhs, rhs }, self.ty(lhs))
    }

    pub fn binary_imm(&mut self, op: BinaryOp, lhs: Value, rhs: i64) -> Value {
        self.binary_imm_with(op, Wrap::empty(), lhs, rhs)
    }

    pub fn binary_imm_with(&mut self, op: BinaryOp, wrap: Wrap, lhs: Value, rhs: i64) -> Value {
        let rhs = self.int(self.ty(lhs), rhs);
        self.binary_with(op, wrap, lhs, rhs)
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let zero = self.int(self.ty(value), 0);
        self.binary(BinaryOp::Sub, zero, value)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_imm(BinaryOp::Xor, value, -1)
    }

    pub fn compare(&mut self, cond: IntCond, lhs: Value, rhs: Value) -> Value {
        self.emit(Op::IntCompare { cond, lhs, rhs }, Type::I1)
    }

    pub fn compare_imm(&mut self, cond: IntCond, lhs: Value, rhs: i64) -> Value {
        let rhs = self.int(self.ty(lhs), rhs);
        self.compare(cond, lhs, rhs)
    }

    pub fn cast(&mut self, op: CastOp, arg: Value, ty: Type) -> Value {
        if self.ty(arg) == ty {
            arg
        } else {
            self.emit(Op::Cast { op, arg }, ty)
        }
    }

    pub fn bitcast(&mut self, arg: Value, ty: Type) -> Value {
        self.cast(CastOp::Bitcast, arg, ty)
    }

    /// Makes an integer narrower, or wider by `extension`.
    pub fn resize(&mut self, extension: CastOp, arg: Value, ty: Type) -> Value {
        self.cast(
            if self.ty(arg) < ty {
                extension
            } else {
                CastOp::Trunc
            },
            arg,
            ty,
        )
    }

    pub fn select(&mut self, cond: Value, then: Value, otherwise: Value) -> Value {
        self.emit(
            Op::Select {
                cond,
                then,
                otherwise,
            },
            self.ty(then),
        )
    }

    pub fn index(&mut self, base: Value, index: Value, stride: u32) -> Value {
        self.emit(
            Op::Index {
                base,
                index,
                stride,
            },
            Type::Ptr,
        )
    }

    /// `base + index * scale` for a scale of any size and sign.
    pub fn scaled_index(&mut self, base: Value, index: Value, scale: i64) -> Value {
        if (0..1 << 31).contains(&scale) {
            return self.index(base, index, scale as u32);
        }
        let bytes = self.binary_imm(BinaryOp::Mul, index, scale);
        self.index(base, bytes, 1)
    }

    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let bytes = self.size(bytes);
        self.index(base, bytes, 1)
    }

    pub fn extract(&mut self, from: Value, index: u32, ty: Type) -> Value {
        self.emit(Op::Extract { from, index }, ty)
    }

    pub fn build(&mut self, ty: Type, parts: &[Value]) -> Value {
        let parts = self.make_list(parts);
        self.push(Op::Build(parts), ty)
    }

    pub fn load(&mut self, ty: Type, addr: Value, offset: i64, access: Access) -> Value {
        let (addr, offset) = self.split_address(addr, offset);
        self.push(
            Op::Load {
                addr,
                offset,
                access,
            },
            ty,
        )
    }

    pub fn store(&mut self, value: Value, addr: Value, offset: i64, access: Access) -> Value {
        let (addr, offset) = self.split_address(addr, offset);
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

    /// The canonical operands of an access: all that is constant goes into its offset.
    pub fn split_address(&mut self, addr: Value, offset: i64) -> (Value, i32) {
        let total = |more: i64| i32::try_from(offset.checked_add(more)?).ok();
        match *self.op(addr) {
            Op::Index {
                base,
                index,
                stride: 1,
            } if let Some(total) = self.as_int(index).and_then(total) => (base, total),
            Op::Slot { slot, offset: more }
                if more != 0
                    && let Some(total) = total(more.into()) =>
            {
                (self.intern(Op::Slot { slot, offset: 0 }, Type::Ptr), total)
            }
            Op::Global {
                global,
                offset: more,
            } if more != 0
                && let Some(total) = total(more.into()) =>
            {
                (
                    self.intern(Op::Global { global, offset: 0 }, Type::Ptr),
                    total,
                )
            }
            _ if let Some(offset) = total(0) => (addr, offset),
            _ => (self.offset(addr, offset), 0),
        }
    }

    pub fn jump(&mut self, target: Block, args: &[Value]) -> EdgeId {
        let edge = self.make_edge(target, args);
        self.push(Op::Jump(edge), Type::Void);
        edge
    }

    pub fn branch(&mut self, cond: Value, ways: [(Block, &[Value]); 2], likely: Likely) {
        let ways = ways.map(|(target, args)| Edge {
            target,
            args: self.make_list(args),
        });
        let edges = self.make_edges(ways);
        self.push(
            Op::Branch {
                cond,
                edges,
                likely,
            },
            Type::Void,
        );
    }

    /// The integer type of the same size.
    pub fn int_like(&self, ty: Type) -> Option<Type> {
        Type::int_of_bytes(self.size_of(ty))
            .filter(|_| !matches!(ty, Type::F80 | Type::Aggregate(_)))
    }

    /// The shift that brings `size` bytes at `offset` in a word of `whole` bytes to its low end.
    pub fn byte_shift(&self, whole: u32, offset: u32, size: u32) -> i64 {
        let is_big = self.target.endian() == planum_target::Endian::Big;
        8 * i64::from(if is_big {
            whole - offset - size
        } else {
            offset
        })
    }

    /// Whether [`Body::bytes_of`] and [`Body::with_bytes`] can work on these types.
    pub fn can_reinterpret(&self, whole: Type, part: Type) -> bool {
        let is_word = self.size_of(whole) <= 8
            || whole == Type::I128
            || self.size_of(whole) == self.size_of(part);
        whole == part || self.int_like(whole).is_some() && self.int_like(part).is_some() && is_word
    }

    /// What a load of `ty` would find `offset` bytes into a stored `value`.
    pub fn bytes_of(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let (whole, size) = (self.size_of(self.ty(value)), self.size_of(ty));
        let (Some(wide), Some(narrow), true) =
            (Type::int_of_bytes(whole), self.int_like(ty), size < whole)
        else {
            return self.bitcast(value, ty);
        };
        let word = self.bitcast(value, wide);
        let shifted = self.binary_imm(BinaryOp::LShr, word, self.byte_shift(whole, offset, size));
        let part = self.cast(CastOp::Trunc, shifted, narrow);
        self.bitcast(part, ty)
    }

    /// What a stored `value` would become if `part` were stored `offset` bytes into it.
    pub fn with_bytes(&mut self, value: Value, offset: u32, part: Value) -> Value {
        let ty = self.ty(value);
        let (whole, size) = (self.size_of(ty), self.size_of(self.ty(part)));
        let (Some(wide), Some(narrow), true) =
            (self.int_like(ty), Type::int_of_bytes(size), size < whole)
        else {
            return self.bitcast(part, ty);
        };
        let shift = self.byte_shift(whole, offset, size);
        let (word, part) = (self.bitcast(value, wide), self.bitcast(part, narrow));
        let kept = self.constant(wide, !((u128::MAX >> (128 - 8 * size)) << shift));
        let kept = self.binary(BinaryOp::And, word, kept);
        let part = self.cast(CastOp::ZExt, part, wide);
        let part = self.binary_imm(BinaryOp::Shl, part, shift);
        let merged = self.binary(BinaryOp::Or, kept, part);
        self.bitcast(merged, ty)
    }

    /// A value whose every byte is the `i8` `byte`. Its type must have an integer like it.
    pub fn repeat_byte(&mut self, byte: Value, ty: Type) -> Value {
        let int = self.int_like(ty).expect("the caller checked the type");
        let (wide, ones) = (
            self.cast(CastOp::ZExt, byte, int),
            self.constant(int, u128::MAX / 255),
        );
        let repeated = self.binary(BinaryOp::Mul, wide, ones);
        self.bitcast(repeated, ty)
    }
}
