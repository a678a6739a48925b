//! The builtins that the checker leaves as primitives.

use planum_base::Loc;
use planum_ir::{
    self as ir, Access, Align, BinaryOp, CastOp, CopyKind, IntCond, Intrinsic, Op, Value,
};
use smallvec::SmallVec;

use super::function::FunctionLowering;
use crate::ids::MachineFunctionId;
use crate::tree::{ExprId, ExprKind, Operator, Primitive};
use crate::types::{Class, Type};

/// An integer of unlimited range: `low`, taken as unsigned, plus `high` times two to the power of
/// its width.
#[derive(Clone, Copy)]
struct Wide {
    low: Value,
    high: Value,
}

impl FunctionLowering<'_, '_, '_> {
    pub fn primitive(
        &mut self,
        primitive: Primitive,
        args: &[ExprId],
        ty: Type,
        loc: Loc,
    ) -> Value {
        let result = self.types[ty].ir;
        match primitive {
            Primitive::Expect | Primitive::ArrayLength => return self.value(args[0]),
            Primitive::Overflow { op, stores } => return self.overflow(op, args, stores),
            Primitive::ShuffleConstant => return self.shuffle_by_indices(args, ty),
            Primitive::Shuffle => return self.shuffle(args, ty),
            _ => {}
        }
        let values: SmallVec<[Value; 4]> = args.iter().map(|&arg| self.value(arg)).collect();
        self.at(loc);
        match primitive {
            Primitive::Unreachable | Primitive::Trap => {
                if primitive == Primitive::Trap || !self.is_optimizing {
                    self.b.intrinsic(ir::Type::Void, Intrinsic::Trap, &[]);
                }
                self.unreachable();
                self.nothing(ty)
            }
            Primitive::SetJump => self.set_jump(values[0]),
            Primitive::LongJump => {
                self.long_jump(values[0]);
                self.nothing(ty)
            }
            Primitive::Unary(op) => {
                let value = self.b.unary(op, values[0]);
                self.b.resize(CastOp::ZExt, value, result)
            }
            Primitive::Intrinsic(kind) if self.tree[kind] == Intrinsic::IsConstant => {
                let is_constant = self
                    .b
                    .intrinsic(ir::Type::I1, Intrinsic::IsConstant, &values);
                self.b.cast(CastOp::ZExt, is_constant, result)
            }
            Primitive::Intrinsic(kind) => {
                let value = self.b.intrinsic(result, self.tree[kind], &values);
                if let Intrinsic::Alloca(_) = self.tree[kind] {
                    self.await_escapes();
                }
                value
            }
            Primitive::Machine(id) => self.machine_call(id, &values, ty, loc),
            Primitive::FloatCompare(cond) => {
                let holds = self.b.float_compare(cond, values[0], values[1]);
                self.b.cast(CastOp::ZExt, holds, result)
            }
            Primitive::Bitcast => self.b.bitcast(values[0], result),
            Primitive::Splat => self.b.push(Op::Splat(values[0]), result),
            Primitive::VaArg => self.va_arg(values[0], ty),
            Primitive::Copy { may_overlap } => {
                let kind = if may_overlap {
                    CopyKind::Overlapping
                } else {
                    CopyKind::Disjoint
                };
                let to = values[0];
                let from = values[1];
                let size = values[2];
                let align = self.known_align(to).min(self.known_align(from));
                self.b.push(
                    Op::Copy {
                        to,
                        from,
                        size,
                        align,
                        kind,
                        volatile: false,
                    },
                    ir::Type::Void,
                );
                to
            }
            Primitive::Fill => {
                let byte = match self.b.as_bits(values[1]) {
                    Some(known) => self.b.constant(ir::Type::I8, known),
                    None => self.b.cast(CastOp::Trunc, values[1], ir::Type::I8),
                };
                let to = values[0];
                let size = values[2];
                let align = self.known_align(values[0]);
                self.b.push(
                    Op::Fill {
                        to,
                        byte,
                        size,
                        align,
                        volatile: false,
                    },
                    ir::Type::Void,
                );
                to
            }
            Primitive::ConvertLanes if self.b.ty(values[0]) == result => values[0],
            Primitive::ConvertLanes => {
                let op =
                    self.numeric_cast(self.types.base(self.tree[args[0]].ty), self.types.base(ty));
                self.b.cast(op, values[0], result)
            }
            Primitive::AtomicLoad(ordering) => self.atomic_load(result, values[0], ordering),
            Primitive::AtomicStore(ordering) => self.atomic_store(values[0], values[1], ordering),
            Primitive::AtomicUpdate {
                op,
                gives_new,
                ordering,
            } => self.atomic_update(op, values[0], values[1], ordering, gives_new),
            Primitive::CompareSwap(ordering) => {
                self.compare_swap(values[0], values[1], values[2], ordering)
            }
            Primitive::Fence(ordering) => self.b.push(Op::Fence(ordering), ir::Type::Void),
            Primitive::Expect
            | Primitive::ArrayLength
            | Primitive::Overflow { .. }
            | Primitive::ShuffleConstant
            | Primitive::Shuffle => {
                unreachable!("these have returned")
            }
        }
    }

    fn machine_call(&mut self, id: MachineFunctionId, args: &[Value], ty: Type, loc: Loc) -> Value {
        let (name, function) = &self.unit.globals.machine_functions[id];
        match function.build(&mut self.b, args) {
            Ok(value) => value,
            Err(fault) => {
                let name = self.unit.context.names.name(*name);
                error!(self.unit, loc, "'{name}' {fault}");
                self.nothing(ty)
            }
        }
    }

    /// The type of a pointer that is passed to `memcpy` promises nothing, so only the object itself
    /// counts.
    fn known_align(&self, address: Value) -> Align {
        match *self.b.op(address) {
            Op::Slot { slot, offset } => self.b.slots[slot].align.at(offset.into()),
            _ => Align::BYTE,
        }
    }

    fn overflow(&mut self, op: Operator, args: &[ExprId], stores: bool) -> Value {
        let [left, right, third] = [0, 1, 2].map(|index| self.value(args[index]));
        let [a, b, last] = [0, 1, 2].map(|index| self.tree[args[index]].ty);
        let result = if stores { self.types.base(last) } else { last };
        let narrow = self.types[result].ir;
        let signed = self.types.is_signed(result);
        let width = match self.tree[args[2]].kind {
            ExprKind::Member(_, member) if let Some(bits) = self.types[member].bits => {
                bits.width.into()
            }
            _ => self.types.bits(result),
        };
        let op = match op {
            Operator::Add => BinaryOp::Add,
            Operator::Sub => BinaryOp::Sub,
            _ => BinaryOp::Mul,
        };
        let ty = [a, b, result]
            .iter()
            .fold(ir::Type::I32, |widest, &ty| widest.max(self.types[ty].ir));
        let [x, y] = [(left, a), (right, b)].map(|(value, from)| {
            self.b.resize(
                if self.types.is_signed(from) {
                    CastOp::SExt
                } else {
                    CastOp::ZExt
                },
                value,
                ty,
            )
        });
        let low = self.b.binary(op, x, y);
        let fits_as_result =
            |from: Type| self.types.is_signed(from) == signed || signed && self.types[from].ir < ty;
        let mut overflowed = if fits_as_result(a) && fits_as_result(b) {
            self.b.overflowed(op, signed, x, y, low)
        } else {
            let [x, y] = [(x, a), (y, b)].map(|(low, from)| Wide {
                low,
                high: self.sign_of(low, self.types.is_signed(from)),
            });
            self.mixed_overflow(op, x, y, low, signed)
        };
        if width < self.b.bits_of(ty) {
            let kept = self.extract_bits(low, 0, width, signed);
            let was_cut = self.b.compare(IntCond::Ne, kept, low);
            overflowed = self.b.binary(BinaryOp::Or, overflowed, was_cut);
        }
        if stores {
            let value = self.b.resize(CastOp::Trunc, low, narrow);
            self.store(&self.place_at(third, result), value);
        }
        self.b.cast(CastOp::ZExt, overflowed, ir::Type::I8)
    }

    /// All ones for a negative number, and else zero.
    fn sign_of(&mut self, value: Value, signed: bool) -> Value {
        let ty = self.b.ty(value);
        if signed {
            self.b
                .binary_imm(BinaryOp::AShr, value, (self.b.bits_of(ty) - 1).into())
        } else {
            self.b.int(ty, 0)
        }
    }

    /// Whether the true result differs from `low`, read as signed or unsigned.
    fn mixed_overflow(
        &mut self,
        op: BinaryOp,
        x: Wide,
        y: Wide,
        low: Value,
        signed: bool,
    ) -> Value {
        let ty = self.b.ty(low);
        let expected = self.sign_of(low, signed);
        if op != BinaryOp::Mul {
            let carry = self.b.overflowed(op, false, x.low, y.low, low);
            let carry = self.b.cast(CastOp::ZExt, carry, ty);
            let high = self.b.binary(op, x.high, y.high);
            let high = self.b.binary(op, high, carry);
            return self.b.compare(IntCond::Ne, high, expected);
        }
        let [m, n] = [x, y].map(|Wide { low, high }| {
            let flipped = self.b.binary(BinaryOp::Xor, low, high);
            self.b.binary(BinaryOp::Sub, flipped, high)
        });
        let too_large = self.b.overflowed(op, false, m, n, low);
        let sign = self.b.binary(BinaryOp::Xor, x.high, y.high);
        let is_nonzero = self.b.compare_imm(IntCond::Ne, low, 0);
        let has_wrong_sign = self.b.compare(IntCond::Ne, sign, expected);
        let has_wrong_sign = self.b.binary(BinaryOp::And, has_wrong_sign, is_nonzero);
        self.b.binary(BinaryOp::Or, too_large, has_wrong_sign)
    }

    fn shuffle_by_indices(&mut self, args: &[ExprId], ty: Type) -> Value {
        let indices = args[2..]
            .iter()
            .map(|&index| self.tree.int_value(index).unwrap_or(0).max(0) as u64);
        let sources = [0, 1].map(|index| self.value(args[index]));
        self.pick_lanes(
            &sources,
            self.types.lanes(self.tree[args[0]].ty),
            indices,
            ty,
        )
    }

    fn pick_lanes(
        &mut self,
        sources: &[Value],
        first_lanes: u64,
        indices: impl Iterator<Item = u64>,
        ty: Type,
    ) -> Value {
        let pick = |index: u64| match index.checked_sub(first_lanes) {
            Some(index) => self.b.extract(sources[1], index as u32),
            None => self.b.extract(sources[0], index as u32),
        };
        let lanes: Vec<Value> = indices.map(pick).collect();
        self.b.build(self.types[ty].ir, &lanes)
    }

    /// The lanes of a vector that is written as a literal of constants.
    fn literal_lanes(&self, mut vector: ExprId) -> Option<Vec<u64>> {
        let ty = self.tree[vector].ty;
        while let ExprKind::Convert(operand) = self.tree[vector].kind {
            vector = Some(operand)
                .filter(|&operand| self.types[self.tree[operand].ty].ir == self.types[ty].ir)?;
        }
        let ExprKind::Literal(_, items) = self.tree[vector].kind else {
            return None;
        };
        let mut lanes = vec![0; self.types.lanes(ty) as usize];
        for item in items.of(&self.tree.items) {
            if self.types.class(item.ty) == Class::Vector {
                return None;
            }
            let value = self.tree.int_value(item.value?)?;
            lanes[(item.offset / self.types.size(item.ty)) as usize] = value as u64;
        }
        Some(lanes)
    }

    /// A mask that is not constant indexes a copy of the sources in memory.
    fn shuffle(&mut self, args: &[ExprId], ty: Type) -> Value {
        let (&mask, sources) = args.split_last().expect("a shuffle has a mask");
        let sources: SmallVec<[Value; 2]> =
            sources.iter().map(|&source| self.value(source)).collect();
        let lanes = self.types.lanes(ty);
        let size = self.types.size(ty) as u32;
        let last = lanes * sources.len() as u64 - 1;
        if let Some(indices) = self.literal_lanes(mask) {
            return self.pick_lanes(
                &sources,
                lanes,
                indices.into_iter().map(|index| index & last),
                ty,
            );
        }
        let mask = self.value(mask);
        let lane = self.types.base(ty);
        let index_type = self.b.index_type();
        let access = Access::aligned(self.types.align(lane));
        let table = self.b.new_slot(ir::SlotData {
            size: 2 * size,
            align: access.align,
            kind: ir::SlotKind::Plain,
        });
        for (&source, offset) in sources.iter().zip([0, size as i32]) {
            self.b.store(source, table, offset, access);
        }
        let pick = |position: u64| {
            let index = self.b.extract(mask, position as u32);
            let index = self.b.resize(CastOp::ZExt, index, index_type);
            let index = self.b.binary_imm(BinaryOp::And, index, last as i64);
            let address = self.b.index(table, index, self.types.size(lane) as u32);
            self.b.load(self.types[lane].ir, address, 0, access)
        };
        let picked: Vec<Value> = (0..lanes).map(pick).collect();
        self.b.build(self.types[ty].ir, &picked)
    }
}
