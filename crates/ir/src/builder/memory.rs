//! Making addresses and accesses.

use super::{Builder, Subject};
use crate::{Access, Align, BinaryOp, CopyKind, Op, Type, Value};

impl<F: Subject> Builder<F> {
    #[inline]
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
        if (0..=i32::MAX.into()).contains(&scale) {
            return self.index(base, index, scale as u32);
        }
        let bytes = self.binary_imm(BinaryOp::Mul, index, scale);
        self.index(base, bytes, 1)
    }

    /// `base` plus a number of bytes. The address of a global or a slot stays a constant.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let sum = |offset: i32| i32::try_from(bytes.checked_add(offset.into())?).ok();
        match *self.read().op(base) {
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
        let beyond = self.offset(pointer, i64::from(align.bytes()) - 1);
        let bits = self.bitcast(beyond, self.read().index_type());
        let rounded = self.binary_imm(BinaryOp::And, bits, -i64::from(align.bytes()));
        self.bitcast(rounded, Type::Ptr)
    }

    /// The canonical operands of an access: all that is constant goes into its offset.
    pub fn split_address(&mut self, addr: Value, offset: i64) -> (Value, i32) {
        let total = |more: i64| i32::try_from(offset.checked_add(more)?).ok();
        match *self.read().op(addr) {
            Op::Index {
                base,
                index,
                stride: 1,
            } if let Some(total) = self.read().as_int(index).and_then(total) => (base, total),
            Op::Slot { slot, offset: more }
                if more != 0
                    && let Some(total) = total(more.into()) =>
            {
                (self.slot_address(slot, 0), total)
            }
            Op::Global {
                global,
                offset: more,
            } if more != 0
                && let Some(total) = total(more.into()) =>
            {
                (self.global_address(global, 0), total)
            }
            _ if let Some(offset) = total(0) => (addr, offset),
            _ => (self.offset(addr, offset), 0),
        }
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

    /// A load at any offset, with canonical operands.
    pub fn load_at(&mut self, ty: Type, addr: Value, offset: i64, access: Access) -> Value {
        let (addr, offset) = self.split_address(addr, offset);
        self.load(ty, addr, offset, access)
    }

    /// A store at any offset, with canonical operands.
    pub fn store_at(&mut self, value: Value, addr: Value, offset: i64, access: Access) -> Value {
        let (addr, offset) = self.split_address(addr, offset);
        self.store(value, addr, offset, access)
    }

    /// Copies a fixed number of bytes between ranges that are disjoint or equal.
    pub fn copy(&mut self, to: Value, from: Value, size: u64, align: Align) -> Value {
        let size = self.size(size as i64);
        self.copy_bytes(to, from, size, align, CopyKind::Disjoint)
    }

    pub fn copy_bytes(
        &mut self,
        to: Value,
        from: Value,
        size: Value,
        align: Align,
        kind: CopyKind,
    ) -> Value {
        self.push(
            Op::Copy {
                to,
                from,
                size,
                align,
                kind,
                volatile: false,
            },
            Type::Void,
        )
    }

    pub fn zero(&mut self, to: Value, size: u64, align: Align) -> Value {
        let byte = self.int(Type::I8, 0);
        let size = self.size(size as i64);
        self.fill(to, byte, size, align)
    }

    pub fn fill(&mut self, to: Value, byte: Value, size: Value, align: Align) -> Value {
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
}
