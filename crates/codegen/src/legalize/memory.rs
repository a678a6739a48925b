//! Loads, stores, copies and fills that the machine cannot do in one step.

use planum_ir::{
    Access, Align, CastOp, CopyKind, Field, Lane, Op, Routine, Type, Value, VectorType,
};
use planum_target::{OptLevel, Rules};

use super::Legalizer;
use super::parts::{Fields, Parts};
use crate::Machine;

/// An overlapping copy holds all its chunks in registers at once.
const MOST_HELD_CHUNKS: usize = 4;
/// Unoptimized code mostly copies a small struct just after writing its members, and a load that
/// spans two recent stores must wait for both to reach the cache. So such a copy goes by words.
const MOST_BYTES_BY_WORDS: u32 = 32;

fn part_of(access: Access, offset: u32) -> Access {
    Access {
        align: access.align.at(offset.into()),
        ..access
    }
}

impl<M: Machine> Legalizer<'_, M> {
    pub(super) fn load(&mut self, ty: Type, addr: Value, offset: i32, access: Access) -> Value {
        if self.machine.is_legal(ty) {
            // A misaligned float goes through integer registers.
            let int = self.int_type(self.builder.size_of(ty));
            let bits = self.builder.load(int, addr, offset, access);
            return self.builder.bitcast(bits, ty);
        }
        self.assemble(ty, 0, &mut |this, leaf| {
            this.builder.load(
                leaf.ty,
                addr,
                offset.wrapping_add(leaf.offset as i32),
                part_of(access, leaf.offset),
            )
        })
    }

    pub(super) fn store(&mut self, value: Value, addr: Value, offset: i32, access: Access) {
        let ty = self.builder.ty(value);
        if self.machine.is_legal(ty) {
            let int = self.int_type(self.builder.size_of(ty));
            let bits = self.builder.bitcast(value, int);
            self.builder.store(bits, addr, offset, access);
            return;
        }
        for (at, leaf) in self.leaves(value) {
            self.builder.store(
                leaf,
                addr,
                offset.wrapping_add(at as i32),
                part_of(access, at),
            );
        }
    }

    /// The accesses that cover a constant number of bytes, if they are few enough to beat a call.
    fn chunks(&self, size: Value, align: Align, volatile: bool) -> Option<Fields> {
        let target = self.builder.target;
        let for_size = self.machine.settings().opt_level == OptLevel::Os;
        let size = u32::try_from(self.builder.as_bits(size)?).ok()?;
        let rules = self.machine.settings().rules;
        let is_by_words = self.machine.settings().opt_level == OptLevel::O0
            && size <= MOST_BYTES_BY_WORDS
            && align.bytes() == target.pointer_bytes();
        let widest = match target.vector_bytes() {
            Some(bytes) if !rules.contains(Rules::NO_IMPLICIT_FLOAT) && !is_by_words => bytes,
            _ => target.pointer_bytes(),
        };
        let cheap = target.has_fast_unaligned_access() || align.bytes() >= widest;
        let most = if for_size { 4 } else { 8 } / if cheap { 1 } else { 2 };
        if size > most * widest {
            return None;
        }
        let mut chunks = Fields::new();
        let mut offset = 0;
        while offset < size {
            let rest = size - offset;
            let mut bytes = widest.min(1 << rest.ilog2());
            // One access that reaches back over copied bytes is cheaper than several small ones.
            if target.has_fast_unaligned_access()
                && !volatile
                && rest < widest
                && rest.next_power_of_two() <= size
            {
                bytes = rest.next_power_of_two();
                offset = size - bytes;
            }
            let ty = match VectorType::new(Lane::I64, bytes / 8) {
                Some(vector) if bytes > target.pointer_bytes() => Type::Vector(vector),
                _ => self.int_type(bytes),
            };
            chunks.push(Field { offset, ty });
            offset += bytes;
        }
        Some(chunks)
    }

    pub(super) fn copy(&mut self, op: Op) {
        let Op::Copy {
            to,
            from,
            size,
            align,
            kind,
            volatile,
        } = op
        else {
            unreachable!("the instruction is a copy")
        };
        let overlapping = kind == CopyKind::Overlapping;
        let Some(chunks) = self
            .chunks(size, align, volatile)
            .filter(|chunks| !overlapping || chunks.len() <= MOST_HELD_CHUNKS)
        else {
            self.builder.call_routine(
                Type::Void,
                if overlapping {
                    Routine::Memmove
                } else {
                    Routine::Memcpy
                },
                &[to, from, size],
            );
            return;
        };
        let access = Access {
            volatile,
            ..Access::aligned(align)
        };
        let held_chunks = match overlapping {
            true => MOST_HELD_CHUNKS,
            false => 1 + usize::from(self.builder.target.record().features.has_paired_accesses),
        };
        for group in chunks.chunks(held_chunks) {
            let values: Parts = group
                .iter()
                .map(|chunk| {
                    self.builder.load(
                        chunk.ty,
                        from,
                        chunk.offset as i32,
                        part_of(access, chunk.offset),
                    )
                })
                .collect();
            for (chunk, value) in group.iter().zip(values) {
                self.builder.store(
                    value,
                    to,
                    chunk.offset as i32,
                    part_of(access, chunk.offset),
                );
            }
        }
    }

    pub(super) fn fill(&mut self, op: Op) {
        let Op::Fill {
            to,
            byte,
            size,
            align,
            volatile,
        } = op
        else {
            unreachable!("the instruction is a fill")
        };
        let Some((byte, chunks)) = self
            .builder
            .as_bits(byte)
            .zip(self.chunks(size, align, volatile))
        else {
            let byte = match self.builder.as_int(byte) {
                Some(byte) => self.builder.int(Type::I32, byte),
                None => self.builder.cast(CastOp::ZExt, byte, Type::I32),
            };
            self.builder
                .call_routine(Type::Void, Routine::Memset, &[to, byte, size]);
            return;
        };
        let pattern = byte * (u128::MAX / 0xff);
        let access = Access {
            volatile,
            ..Access::aligned(align)
        };
        let mut vector = None;
        for chunk in chunks {
            let mut value = self.builder.constant(chunk.ty.lane(), pattern);
            if matches!(chunk.ty, Type::Vector(_)) {
                value =
                    *vector.get_or_insert_with(|| self.builder.push(Op::Splat(value), chunk.ty));
            }
            self.builder.store(
                value,
                to,
                chunk.offset as i32,
                part_of(access, chunk.offset),
            );
        }
    }
}
