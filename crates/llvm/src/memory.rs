//! Addresses, loads, stores and atomic operations.

use planum_ir::{
    Access, Align, AtomicOp, BinaryOp, CastOp, IntCond, Intrinsic, Op, Ordering, SlotData,
    SlotKind, Type, Value, Wrap,
};
use planum_target::Endian;

use crate::Result;
use crate::body::{Body, Local, Parts, Val};
use crate::constants::{Constant, sign_extend};
use crate::lexer::show;
use crate::types::{Composite, Ty};

#[derive(Clone, Copy)]
pub struct Place {
    pub addr: Value,
    pub offset: i32,
    pub access: Access,
}

impl Place {
    pub fn plain(addr: Value, align: Align) -> Place {
        Place {
            addr,
            offset: 0,
            access: Access::aligned(align),
        }
    }

    fn at(self, offset: u32) -> Place {
        let access = Access {
            align: self.access.align.at(offset.into()),
            ..self.access
        };
        Place {
            offset: self.offset.wrapping_add_unsigned(offset),
            access,
            ..self
        }
    }
}

/// Offsets that wait for a load or store stay this small, so that a member's offset can be added to
/// them.
const MAX_PENDING_OFFSET: i64 = 1 << 29;

fn ordering(word: &[u8]) -> Option<Ordering> {
    Some(match word {
        b"unordered" | b"monotonic" => Ordering::Relaxed,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcquireRelease,
        b"seq_cst" => Ordering::Sequential,
        _ => return None,
    })
}

impl Body<'_, '_> {
    fn pointer(&mut self) -> Result<Local> {
        self.m.lexer.keyword("ptr")?;
        self.local(Ty::Ptr)
    }

    fn settled_pointer(&mut self) -> Result<Value> {
        self.pointer().map(|pointer| self.settle(pointer).parts[0])
    }

    /// Whether the scope is only the thread and its signal handlers, and the ordering.
    fn scope_and_ordering(&mut self) -> Result<(bool, Ordering)> {
        let is_local =
            self.m.lexer.eat_word("syncscope") && self.m.lexer.group()? == b"\"singlethread\"";
        Ok((is_local, self.m.lexer.known("an ordering", ordering)?))
    }

    fn optional_alignment(&mut self) -> Result<Option<Align>> {
        self.m
            .lexer
            .eat_comma()
            .then(|| {
                self.m
                    .lexer
                    .keyword("align")
                    .and_then(|()| self.m.alignment())
            })
            .transpose()
    }

    /// The rest of a load or store, from the comma before its pointer.
    fn place(&mut self, ty: Ty, is_atomic: bool, volatile: bool) -> Result<Place> {
        self.m.lexer.mark(b',')?;
        let pointer = self.pointer()?;
        let ordering = if is_atomic {
            self.scope_and_ordering()?.1
        } else {
            Ordering::NotAtomic
        };
        if is_atomic {
            self.check_atomic(ty)?;
        }
        let align = self
            .optional_alignment()?
            .unwrap_or_else(|| self.m.types.align(ty));
        let access = Access {
            volatile,
            ordering,
            ..Access::aligned(align)
        };
        Ok(Place {
            addr: pointer.val.parts[0],
            offset: pointer.offset,
            access,
        })
    }

    fn check_atomic(&self, ty: Ty) -> Result<()> {
        let bits = self.m.types.bits(ty);
        let fits = bits >= 8
            && bits.is_power_of_two()
            && bits <= 8 * self.b.target.max_atomic_bytes()
            && self.m.types.layout(ty).is_none();
        if fits {
            Ok(())
        } else {
            self.m.unsupported("an atomic access of this type")
        }
    }

    pub fn load_instruction(&mut self) -> Result<Val> {
        let is_atomic = self.m.lexer.eat_word("atomic");
        let volatile = self.m.lexer.eat_word("volatile");
        let ty = self.m.value_type()?;
        let place = self.place(ty, is_atomic, volatile)?;
        self.load(ty, place)
    }

    pub fn store_instruction(&mut self) -> Result<()> {
        let is_atomic = self.m.lexer.eat_word("atomic");
        let volatile = self.m.lexer.eat_word("volatile");
        let val = self.typed_value()?;
        let place = self.place(val.ty, is_atomic, volatile)?;
        self.store(&val, place)
    }

    /// The IR type that one access moves, if the value is just that.
    fn whole_access(&self, ty: Ty) -> Option<Type> {
        match ty {
            Ty::Int(bits) if bits < 8 || !bits.is_power_of_two() => None,
            _ => self.m.types.single(ty),
        }
    }

    /// Cuts an integer's bytes into accesses: the offset, the width, and the place of its bits in
    /// the integer.
    fn pieces(&self, bits: u32) -> Vec<(u32, u32, u32)> {
        let bytes = bits.div_ceil(8);
        let mut done = 0;
        let mut pieces = Vec::new();
        while done < bytes {
            let len = 1 << (bytes - done).min(8).ilog2();
            let offset = if self.b.target.endian() == Endian::Little {
                done
            } else {
                bytes - done - len
            };
            pieces.push((offset, 8 * len, 8 * done));
            done += len;
        }
        pieces
    }

    /// The elements in which a vector or aggregate is moved, with their offsets.
    fn members(&self, ty: Ty) -> Option<Vec<(Ty, u32)>> {
        match self.m.types.vector(ty) {
            Some((lane, count)) => {
                let bytes = self
                    .whole_access(lane)
                    .map(|_| self.m.types.bits(lane) / 8)?;
                Some((0..count).map(|index| (lane, index * bytes)).collect())
            }
            None if matches!(ty, Ty::Int(_)) => None,
            None => Some(
                self.m
                    .types
                    .leaves(ty)
                    .into_iter()
                    .map(|leaf| (leaf.ty, leaf.offset))
                    .collect(),
            ),
        }
    }

    pub fn load(&mut self, ty: Ty, place: Place) -> Result<Val> {
        if let Some(whole) = self.whole_access(ty) {
            return Ok(Val::one(
                ty,
                self.b.load(whole, place.addr, place.offset, place.access),
            ));
        }
        if let Some(members) = self.members(ty) {
            let mut parts = Parts::new();
            for (member, offset) in members {
                parts.extend(self.load(member, place.at(offset))?.parts);
            }
            return Ok(Val { ty, parts });
        }
        let bits = self.m.types.bits(ty);
        let roomy = Ty::Int(bits.next_multiple_of(8));
        let mut limbs = Parts::new();
        let limb_type = self.m.types.single(roomy).unwrap_or(Type::I64);
        for (offset, width, shift) in self.pieces(bits) {
            let piece = self.load(Ty::Int(width), place.at(offset))?.parts[0];
            let piece = self.b.resize(CastOp::ZExt, piece, limb_type);
            match (shift % self.b.bits_of(limb_type), limbs.last_mut()) {
                (0, _) | (_, None) => limbs.push(piece),
                (shift, Some(limb)) => {
                    let placed = self.b.binary_imm(BinaryOp::Shl, piece, shift.into());
                    *limb = self.b.binary(BinaryOp::Or, *limb, placed);
                }
            }
        }
        let integer = self.cast_integer(
            &Val {
                ty: roomy,
                parts: limbs,
            },
            Ty::Int(bits),
            false,
        )?;
        self.bitcast(&integer, ty)
    }

    pub fn store(&mut self, val: &Val, place: Place) -> Result<()> {
        if self.whole_access(val.ty).is_some() {
            self.b
                .store(val.parts[0], place.addr, place.offset, place.access);
            return Ok(());
        }
        if let Some(members) = self.members(val.ty) {
            let mut parts = val.parts.iter().copied();
            for (ty, offset) in members {
                let count = self.m.types.part_count(ty) as usize;
                let parts = parts.by_ref().take(count).collect();
                self.store(&Val { ty, parts }, place.at(offset))?;
            }
            return Ok(());
        }
        let bits = self.m.types.bits(val.ty);
        let limbs = self.bitcast(val, Ty::Int(bits))?.parts;
        let limb_bits = self.width(limbs[0]).max(8);
        for (offset, width, shift) in self.pieces(bits) {
            let limb = self.numeric(limbs[(shift / limb_bits) as usize]);
            let lowered = if shift % limb_bits == 0 {
                limb
            } else {
                self.b
                    .binary_imm(BinaryOp::LShr, limb, (shift % limb_bits).into())
            };
            let piece = self.resize(
                CastOp::ZExt,
                lowered,
                Type::int_of_bytes(width / 8).expect("a piece is a power of two"),
            );
            self.store(&Val::one(Ty::Int(width), piece), place.at(offset))?;
        }
        Ok(())
    }

    /// An integer, made as wide as a pointer.
    pub fn index_value(&mut self, index: &Val, is_signed: bool) -> Result<Value> {
        let ty = Ty::Int(self.m.types.bits(Ty::Ptr));
        Ok(if index.ty == ty {
            index.parts[0]
        } else {
            self.cast_integer(index, ty, is_signed)?.parts[0]
        })
    }

    pub fn alloca(&mut self) -> Result<Val> {
        self.m.attributes()?;
        let ty = self.m.ty()?;
        let mut count = self.b.size(1);
        let mut align = self.m.types.align(ty);
        while self.m.lexer.eat_comma() {
            if self.m.lexer.eat_word("align") {
                align = self.m.alignment()?;
            } else {
                count = self
                    .typed_value()
                    .and_then(|count| self.index_value(&count, false))?;
            }
        }
        let element = self.m.types.size(ty);
        // Elsewhere the instruction may run again, and must then give new memory.
        let runs_once = self.b.block == self.b.entry();
        let known = if runs_once {
            self.b.as_bits(count)
        } else {
            None
        };
        let address = match known.and_then(|count| i32::try_from(count * u128::from(element)).ok())
        {
            Some(size) => {
                let kind = if known == Some(1) {
                    self.m.types.slot_kind(ty)
                } else {
                    SlotKind::Buffer
                };
                self.b.new_slot(SlotData {
                    size: size as u32,
                    align,
                    kind,
                })
            }
            None => {
                let size = self.b.binary_imm(BinaryOp::Mul, count, element as i64);
                self.b
                    .intrinsic(Type::Ptr, Intrinsic::Alloca(align), &[size])
            }
        };
        Ok(Val::one(Ty::Ptr, address))
    }

    pub fn element_pointer(&mut self) -> Result<Local> {
        if self.m.address_flags()?.may_wrap {
            self.b.options.rules |= planum_target::Rules::WRAPPING_POINTERS;
        }
        let mut ty = self.m.ty()?;
        self.m.lexer.mark(b',')?;
        let base_type = self.m.value_type()?;
        let Local {
            val: mut pointer,
            offset,
        } = self.local(base_type)?;
        let mut offset = i64::from(offset);
        let mut is_first = true;
        if self.m.types.lane(base_type) != Ty::Ptr {
            return self.mismatch();
        }
        while self.m.lexer.eat_comma() {
            let index = self.typed_value()?;
            let index_type = self.m.types.lane(index.ty);
            let (Ty::Int(bits), Some(&first)) = (index_type, self.lanes(&index).first()) else {
                return self.mismatch();
            };
            let known = self
                .b
                .as_bits(first)
                .map(|index| sign_extend(index, bits) as i64);
            let (field, stride);
            (ty, field, stride) = self.m.step_into(ty, std::mem::take(&mut is_first), known)?;
            offset = offset.wrapping_add_unsigned(field);
            match known {
                Some(known) if index.ty == index_type => {
                    offset = offset.wrapping_add(known.wrapping_mul(stride as i64))
                }
                _ => pointer = self.indexed(&pointer, &index, stride)?,
            }
        }
        let offset = sign_extend(offset as u128, self.m.types.bits(Ty::Ptr)) as i64;
        if pointer.ty == Ty::Ptr && offset.unsigned_abs() < MAX_PENDING_OFFSET as u64 {
            return Ok(Local {
                val: pointer,
                offset: offset as i32,
            });
        }
        self.map_lanes(pointer.ty, &[&pointer], |this, lane| {
            Ok(this.b.offset(lane[0], offset))
        })
        .map(Local::from)
    }

    fn indexed(&mut self, pointer: &Val, index: &Val, stride: u64) -> Result<Val> {
        let index_type = self.m.types.lane(index.ty);
        let ty = match self.m.types.vector(index.ty) {
            Some((_, count)) => self.m.intern(Composite::Vector(Ty::Ptr, count))?,
            None => pointer.ty,
        };
        self.map_lanes(ty, &[pointer, index], |this, lane| {
            let index = this.index_value(&Val::one(index_type, lane[1]), true)?;
            Ok(match i32::try_from(stride) {
                Ok(0) => lane[0],
                Ok(stride) => this.b.index(lane[0], index, stride as u32),
                Err(_) => {
                    let bytes = this.b.binary_imm(BinaryOp::Mul, index, stride as i64);
                    this.b.index(lane[0], bytes, 1)
                }
            })
        })
    }

    pub fn atomic_update(&mut self) -> Result<Val> {
        self.m.lexer.eat_word("volatile");
        let op = match self.m.lexer.known("an operation", Some)? {
            b"xchg" => Some(AtomicOp::Swap),
            b"min" => Some(AtomicOp::SMin),
            b"max" => Some(AtomicOp::SMax),
            name => AtomicOp::from_name(&show(name)),
        };
        let Some(op) = op else {
            return self.m.unsupported("this operation of 'atomicrmw'");
        };
        let addr = self.settled_pointer()?;
        let val = self.next_value()?;
        let ordering = self.scope_and_ordering()?.1;
        self.optional_alignment()
            .and_then(|_| self.check_atomic(val.ty))?;
        let ty = if val.ty == Ty::Ptr {
            val.ty
        } else {
            Ty::Int(self.m.types.bits(val.ty))
        };
        let value = self.bitcast(&val, ty)?.parts[0];
        let old = self.b.push(
            Op::Atomic {
                op,
                addr,
                value,
                ordering,
            },
            self.b.ty(value),
        );
        self.bitcast(&Val::one(ty, old), val.ty)
    }

    pub fn compare_exchange(&mut self) -> Result<Val> {
        while self.m.lexer.eat_word("weak") || self.m.lexer.eat_word("volatile") {}
        let addr = self.settled_pointer()?;
        let expected = self.next_value()?;
        let new = self.next_value()?;
        let ordering = match (self.scope_and_ordering()?.1, self.scope_and_ordering()?.1) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (success, failure) => success.max(failure),
        };
        self.optional_alignment()
            .and_then(|_| self.check_atomic(new.ty))?;
        let ty = self.m.intern(Composite::Struct {
            fields: vec![new.ty, Ty::Int(1)],
            is_packed: false,
        })?;
        let expected = self.scalar(&expected, new.ty)?;
        let new = new.parts[0];
        let old = self.b.push(
            Op::CompareSwap {
                addr,
                expected,
                new,
                ordering,
            },
            self.b.ty(new),
        );
        Ok(Val {
            ty,
            parts: smallvec::smallvec![old, self.b.compare(IntCond::Eq, old, expected)],
        })
    }

    pub fn fence(&mut self) -> Result<()> {
        let (is_local, ordering) = self.scope_and_ordering()?;
        self.b.push(
            Op::Fence(if is_local {
                Ordering::Relaxed
            } else {
                ordering
            }),
            Type::Void,
        );
        Ok(())
    }

    pub fn variable_argument(&mut self) -> Result<Val> {
        let list = self.settled_pointer()?;
        self.m.lexer.mark(b',')?;
        let ty = self.m.value_type()?;
        let Some(single) = self.whole_access(ty) else {
            return self.m.unsupported("'va_arg' of this type");
        };
        Ok(Val::one(
            ty,
            self.b.intrinsic(single, Intrinsic::VaArg, &[list]),
        ))
    }

    /// An operation on an integer of any width and a constant.
    pub fn with_constant(&mut self, op: BinaryOp, lhs: &Val, rhs: u128) -> Result<Val> {
        let rhs = self.materialize(lhs.ty, &Constant::Bits(rhs))?;
        self.binary(op, Wrap::empty(), lhs, &rhs)
    }
}
