//! Atomic operations. Those wider than a register, or on objects of odd sizes, go to libatomic.

use planum_ir::{
    self as ir, Access, Align, AtomicOp, BinaryOp, CallFlags, IntCond, Likely, Op, Ordering,
    SigRef, Value,
};

use super::access::Place;
use super::function::FunctionLowering;
use crate::tree::{ExprId, ExprKind, Operator};
use crate::types::{Class, Type};

/// Operations on integers, at addresses that are aligned to their size.
impl FunctionLowering<'_, '_, '_> {
    fn is_lock_free(&self, ty: ir::Type) -> bool {
        self.b.size_of(ty) <= self.types.target.max_atomic_bytes()
    }

    fn atomic_access(&self, ty: ir::Type, ordering: Ordering) -> Access {
        Access {
            ordering,
            ..Access::aligned(Align::of(self.b.size_of(ty).into()))
        }
    }

    fn libatomic(
        &mut self,
        name: &str,
        result: ir::Type,
        args: &[Value],
        orderings: &[Ordering],
    ) -> Value {
        let routine = self.unit.runtime_function(&format!("__atomic_{name}"));
        let callee = self.b.global_address(routine, 0);
        let mut args = args.to_vec();
        for ordering in orderings {
            args.push(self.b.int(ir::Type::I32, ordering.c_number()));
        }
        self.b
            .call(result, callee, &args, SigRef::PLAIN, CallFlags::empty())
    }

    pub fn atomic_load(&mut self, ty: ir::Type, address: Value, ordering: Ordering) -> Value {
        if self.is_lock_free(ty) {
            return self
                .b
                .load(ty, address, 0, self.atomic_access(ty, ordering));
        }
        self.libatomic(
            &format!("load_{}", self.b.size_of(ty)),
            ty,
            &[address],
            &[ordering],
        )
    }

    pub fn atomic_store(&mut self, address: Value, value: Value, ordering: Ordering) -> Value {
        let ty = self.b.ty(value);
        if self.is_lock_free(ty) {
            return self
                .b
                .store(value, address, 0, self.atomic_access(ty, ordering));
        }
        self.libatomic(
            &format!("store_{}", self.b.size_of(ty)),
            ir::Type::Void,
            &[address, value],
            &[ordering],
        )
    }

    pub fn atomic_update(
        &mut self,
        op: AtomicOp,
        addr: Value,
        value: Value,
        ordering: Ordering,
        gives_new: bool,
    ) -> Value {
        let ty = self.b.ty(value);
        let old = if self.is_lock_free(ty) {
            self.b.push(
                Op::Atomic {
                    op,
                    addr,
                    value,
                    ordering,
                },
                ty,
            )
        } else {
            let verb = if op == AtomicOp::Swap {
                "exchange".into()
            } else {
                format!("fetch_{}", op.name())
            };
            self.libatomic(
                &format!("{verb}_{}", self.b.size_of(ty)),
                ty,
                &[addr, value],
                &[ordering],
            )
        };
        if !gives_new {
            return old;
        }
        let new = self.b.binary(
            BinaryOp::from_name(op.name()).unwrap_or(BinaryOp::And),
            old,
            value,
        );
        if op == AtomicOp::Nand {
            self.b.binary_imm(BinaryOp::Xor, new, -1)
        } else {
            new
        }
    }

    /// Gives the old value.
    pub fn compare_swap(
        &mut self,
        addr: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
    ) -> Value {
        let ty = self.b.ty(new);
        if self.is_lock_free(ty) {
            return self.b.push(
                Op::CompareSwap {
                    addr,
                    expected,
                    new,
                    ordering,
                },
                ty,
            );
        }
        let size = self.b.size_of(ty);
        let access = self.atomic_access(ty, Ordering::NotAtomic);
        let buffer = self.b.new_slot(ir::SlotData {
            size,
            align: access.align,
            kind: ir::SlotKind::Plain,
        });
        self.b.store(expected, buffer, 0, access);
        self.libatomic(
            &format!("compare_exchange_{size}"),
            ir::Type::I32,
            &[addr, buffer, new],
            &[Ordering::Sequential; 2],
        );
        self.b.load(ty, buffer, 0, access)
    }
}

/// Objects of `_Atomic` types.
impl FunctionLowering<'_, '_, '_> {
    fn bits_type(&self, ty: Type) -> Option<ir::Type> {
        let size = self.types.size(ty);
        if size > self.types.target.max_align().into() {
            return None;
        }
        ir::Type::int_of_bytes(size as u32)
    }

    /// A value of any type as the integer of its size.
    pub fn value_to_bits(&mut self, value: Value, ty: Type, bits: ir::Type) -> Value {
        let ty = self.types.plain(ty);
        if !matches!(
            self.types.class(ty),
            Class::Struct | Class::Union | Class::Complex
        ) {
            return self.b.bitcast(value, bits);
        }
        let address = self.in_memory(value, ty);
        self.b
            .load(bits, address, 0, Access::aligned(self.types.align(ty)))
    }

    pub fn value_from_bits(&mut self, bits: Value, ty: Type) -> Value {
        let ty = self.types.plain(ty);
        if !matches!(
            self.types.class(ty),
            Class::Struct | Class::Union | Class::Complex
        ) {
            return self.b.bitcast(bits, self.types[ty].ir);
        }
        let buffer = self.temporary(ty);
        self.b
            .store(bits, buffer, 0, Access::aligned(self.types.align(ty)));
        self.load(&self.place_at(buffer, ty))
    }

    fn in_memory(&mut self, value: Value, ty: Type) -> Value {
        if self.types.class(ty).is_record() {
            return value;
        }
        let buffer = self.temporary(ty);
        self.store(&self.place_at(buffer, ty), value);
        buffer
    }

    pub fn load_atomic(&mut self, place: &Place) -> Value {
        let address = self.address(place);
        let ty = self.types.plain(place.ty);
        if let Some(bits) = self.bits_type(ty) {
            let bits = self.atomic_load(bits, address, Ordering::Sequential);
            return self.value_from_bits(bits, ty);
        }
        let size = self.b.size(self.types.size(ty) as i64);
        let buffer = self.temporary(ty);
        self.libatomic(
            "load",
            ir::Type::Void,
            &[size, address, buffer],
            &[Ordering::Sequential],
        );
        self.load(&self.place_at(buffer, ty))
    }

    pub fn store_atomic(&mut self, place: &Place, value: Value) {
        let address = self.address(place);
        let ty = self.types.plain(place.ty);
        if let Some(bits) = self.bits_type(ty) {
            let bits = self.value_to_bits(value, ty, bits);
            self.atomic_store(address, bits, Ordering::Sequential);
        } else {
            let size = self.b.size(self.types.size(ty) as i64);
            let buffer = self.in_memory(value, ty);
            self.libatomic(
                "store",
                ir::Type::Void,
                &[size, address, buffer],
                &[Ordering::Sequential],
            );
        }
    }

    /// Gives the old and the new value.
    pub fn update_atomic(&mut self, place: &Place, new: ExprId) -> (Value, Value) {
        let address = self.address(place);
        let ty = self.types.plain(place.ty);
        if let Some((op, operand)) = self.single_instruction_update(new) {
            let operand = self.value(operand);
            let old = self.atomic_update(op, address, operand, Ordering::Sequential, false);
            return (
                old,
                self.b.binary(
                    BinaryOp::from_name(op.name()).expect("it is a binary operation"),
                    old,
                    operand,
                ),
            );
        }
        let retry = self.new_block();
        let done = self.new_block();
        let size = self.b.size(self.types.size(ty) as i64);
        let expected = self.temporary(ty);
        let buffer = Place {
            is_punned: true,
            ..self.place_at(expected, ty)
        };
        let first = self.load_atomic(place);
        self.store(&buffer, first);
        self.goto(retry, &[]);
        self.enter(retry);
        let old = self.load(&buffer);
        self.current = Some(old);
        let new = self.value(new);
        let swapped = if let Some(bits) = self.bits_type(ty) {
            let wanted = self.b.load(bits, expected, 0, self.access(&buffer));
            let new = self.value_to_bits(new, ty, bits);
            let seen = self.compare_swap(address, wanted, new, Ordering::Sequential);
            self.b.store(seen, expected, 0, self.access(&buffer));
            self.b.compare(IntCond::Eq, seen, wanted)
        } else {
            let new = self.in_memory(new, ty);
            let swapped = self.libatomic(
                "compare_exchange",
                ir::Type::I32,
                &[size, address, expected, new],
                &[Ordering::Sequential; 2],
            );
            let swapped = self.b.binary_imm(BinaryOp::And, swapped, 1);
            self.b.compare_imm(IntCond::Ne, swapped, 0)
        };
        self.branch_on(swapped, done, retry, Likely::Then);
        self.enter(done);
        (old, new)
    }

    fn single_instruction_update(&self, new: ExprId) -> Option<(AtomicOp, ExprId)> {
        let ExprKind::Binary(op, left, right) = self.tree[new].kind else {
            return None;
        };
        let op = match op {
            Operator::Add => AtomicOp::Add,
            Operator::Sub => AtomicOp::Sub,
            Operator::And => AtomicOp::And,
            Operator::Or => AtomicOp::Or,
            Operator::Xor => AtomicOp::Xor,
            _ => return None,
        };
        (matches!(self.tree[left].kind, ExprKind::Current)
            && self.types.class(self.tree[new].ty).is_integer())
        .then_some((op, right))
    }
}
