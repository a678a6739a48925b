//! Places in memory, and reading and writing them.

use planum_ir::{
    self as ir, Access, AliasPath, AliasTag, Align, BinaryOp, CastOp, CopyKind, Op, Ordering, Value,
};
use planum_target::Endian;
use smallvec::SmallVec;

use super::alias;
use super::function::FunctionLowering;
use super::sanitize::Use;
use crate::constant::Constants;
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::tree::{Expr, ExprId, ExprKind, Local, LocalFlags};
use crate::types::{BitField, Class, Quals, Type, TypeFlags};

/// A place's offset stays below this, so that adding that of a part cannot overflow.
const MAX_OFFSET: u32 = 1 << 30;
/// No access to a bit-field is wider, or wants more alignment.
const WIDEST_UNIT_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub struct Place {
    pub base: Value,
    pub offset: i32,
    pub ty: Type,
    /// Of `base + offset`.
    pub align: Align,
    /// It is reached through a union or a `may_alias` type, so its own type says nothing about what
    /// it overlaps.
    pub is_punned: bool,
    pub path: AliasPath,
    /// For a bit-field, its distance from `base + offset`, which is left at a well-aligned spot
    /// before it.
    pub field: Option<(u8, BitField)>,
}

/// The part of a bit-field that one load or store reaches.
#[derive(Clone, Copy)]
struct Piece {
    /// From the place's address.
    offset: i32,
    bytes: u32,
    width: u32,
    /// Where its lowest bit lies in the unit that is loaded, and in the field's value.
    unit_shift: u32,
    value_shift: u32,
}

/// Finding places.
impl FunctionLowering<'_, '_, '_> {
    #[inline]
    pub fn place_at(&self, base: Value, ty: Type) -> Place {
        Place {
            base,
            offset: 0,
            ty,
            align: self.types.align(ty),
            is_punned: self.types.has(ty, TypeFlags::MAY_ALIAS),
            path: AliasPath::UNKNOWN,
            field: None,
        }
    }

    #[inline]
    pub fn local_place(&mut self, local: LocalId) -> Place {
        let mut base = self.local_address(local);
        let ty = self.tree[local].ty;
        if self.types.is_variable_length(ty) {
            base = self.load(&self.place_at(base, Type::VOID_POINTER));
        }
        self.place_at(base, ty)
    }

    #[inline]
    pub fn entity_address(&mut self, entity: EntityId) -> Value {
        if self.body.nest.is_some()
            && let Some(trampoline) = self.trampoline_of(entity)
        {
            return trampoline;
        }
        let global = self.unit.global(entity);
        self.names_itself |= global == self.b.id && entity != self.entity;
        if self.unit.globals[entity].is(EntityFlags::THREAD_LOCAL) {
            return self.b.push(Op::ThreadLocal(global), ir::Type::Ptr);
        }
        self.b.global_address(global, 0)
    }

    /// A value that is not in memory is put in a temporary.
    pub fn place(&mut self, expr: ExprId) -> Place {
        let Expr { kind, ty, .. } = self.tree[expr];
        let base = match kind {
            ExprKind::Local(local) => return self.local_place(local),
            _ if self.unit.stack_limit.is_reached() => {
                self.too_deep(expr);
                self.b.undef(ir::Type::Ptr)
            }
            ExprKind::Deref(pointer) => return self.pointee(pointer, ty),
            ExprKind::Member(record, member) => {
                let mut place = self.used_place(record, Use::MemberAccess);
                let member = &self.types[member];
                place.is_punned |= self.types.class(place.ty) == Class::Union;
                let mut part = self.subobject(place, member.offset, ty, member.bits);
                if self.has_alias_classes && member.bits.is_none() {
                    part.path =
                        alias::member_path(self.types, place.path, place.ty, member.offset, ty);
                }
                return part;
            }
            ExprKind::Part { of, imaginary } => {
                let whole = self.place(of);
                return self.subobject(
                    whole,
                    if imaginary { self.types.size(ty) } else { 0 },
                    ty,
                    None,
                );
            }
            ExprKind::Global(entity) => {
                let base = self.entity_address(entity);
                let place = self.place_at(base, ty);
                let declared = self.unit.globals[entity].attributes.align;
                return Place {
                    align: declared.unwrap_or(place.align),
                    ..place
                };
            }
            ExprKind::String(string) => {
                let global = self.unit.string(string);
                self.b.global_address(global, 0)
            }
            ExprKind::Literal(local, items) => {
                self.initialize(local, items);
                self.local_address(local)
            }
            ExprKind::Convert(operand) if self.types.class(ty).is_record() => {
                return self.place(operand);
            }
            _ if self.types.class(ty).is_record() => self.value(expr),
            _ => {
                let value = self.value(expr);
                let temporary = self.temporary(ty);
                self.store(&self.place_at(temporary, ty), value);
                temporary
            }
        };
        self.place_at(base, ty)
    }

    /// An element of an array keeps what is known of the array: that it is misaligned, or lies in a
    /// union.
    #[inline]
    fn pointee(&mut self, pointer: ExprId, ty: Type) -> Place {
        let may_be_past_end = self.only_addressed == Some(pointer);
        let (start, step) = match self.tree[pointer].kind {
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => (pointer, Some((index, stride))),
            _ => (pointer, None),
        };
        let mut place = if let ExprKind::Address(object) = self.tree[start].kind {
            let object = self.place(object);
            // From the address of a member that is no array, programs step to its neighbours.
            let is_element = self.types.class(object.ty) == Class::Array;
            Place {
                ty,
                path: if is_element {
                    object.path
                } else {
                    AliasPath::UNKNOWN
                },
                is_punned: object.is_punned || self.types.has(ty, TypeFlags::MAY_ALIAS),
                ..object
            }
        } else {
            let base = self.value(start);
            let mut place = self.place_at(base, ty);
            // A device's registers are often a packed struct, at an address that is well aligned.
            if let ExprKind::Int(address) = self.tree[start].kind {
                place.align = place.align.max(Align::of(address.low()));
            }
            place
        };
        let Some((index, stride)) = step else {
            return place;
        };
        if self.has_checks {
            let base = self.checked_element(&place, pointer, may_be_past_end);
            let align = place.align.at(stride.into()).min(self.types.align(ty));
            return Place {
                base,
                offset: 0,
                align,
                ..place
            };
        }
        if let Some(index) = self.tree.int_value(index) {
            return self.displaced(place, (index as i64).wrapping_mul(stride.into()));
        }
        // The constant part stays outside, where it costs nothing.
        let index = self.value(index);
        place.base = self.b.index(place.base, index, stride);
        place.align = place.align.at(stride.into()).min(self.types.align(ty));
        place
    }

    #[inline]
    pub fn displaced(&mut self, mut place: Place, bytes: i64) -> Place {
        place.align = place.align.at(bytes);
        let sum = bytes.wrapping_add(place.offset.into());
        match i32::try_from(sum) {
            Ok(offset) if offset.unsigned_abs() < MAX_OFFSET => place.offset = offset,
            _ => {
                place.base = self.b.offset(place.base, sum);
                place.offset = 0;
            }
        }
        place
    }

    #[inline]
    pub fn subobject(
        &mut self,
        whole: Place,
        offset: u64,
        ty: Type,
        bits: Option<BitField>,
    ) -> Place {
        let distance = if bits.is_some() {
            offset % WIDEST_UNIT_BYTES
        } else {
            0
        };
        let place = self.displaced(whole, (offset - distance) as i64);
        let is_punned = place.is_punned || self.types.has(ty, TypeFlags::MAY_ALIAS);
        Place {
            ty,
            is_punned,
            path: AliasPath::UNKNOWN,
            field: bits.map(|bits| (distance as u8, bits)),
            ..place
        }
    }

    #[inline]
    pub fn address(&mut self, place: &Place) -> Value {
        self.b.offset(place.base, place.offset.into())
    }

    /// The address of a place, through which the optimizer can find the size of the innermost
    /// member around it.
    pub fn bounded_address(&mut self, expr: ExprId) -> Value {
        if let ExprKind::Deref(pointer) = self.tree[expr].kind {
            return self.value(pointer);
        }
        let place = self.place(expr);
        let address = self.address(&place);
        if !matches!(self.tree[expr].kind, ExprKind::Member(..)) {
            return address;
        }
        let bound = self.constants().member_bound(expr);
        let size = self.b.size(bound.map_or(-1, |size| size as i64));
        let operands = [address, size];
        self.b
            .intrinsic(ir::Type::Ptr, ir::Intrinsic::MemberBound, &operands)
    }

    pub fn constants(&self) -> Constants<'_> {
        Constants {
            tree: self.tree,
            types: self.types,
            globals: self.unit.globals,
        }
    }
}

/// Reading and writing.
impl FunctionLowering<'_, '_, '_> {
    #[inline]
    pub fn access(&self, place: &Place) -> Access {
        let tag = if self.has_alias_classes && !place.is_punned {
            alias::tag_of(self.types, place.ty, place.path)
        } else {
            AliasTag::ANY
        };
        Access {
            align: place.align,
            volatile: place.ty.is(Quals::VOLATILE),
            ordering: Ordering::NotAtomic,
            tag,
        }
    }

    #[inline]
    fn is_simple(&self, place: &Place) -> bool {
        let class = self.types.class(place.ty);
        (class.is_real() || class == Class::Pointer)
            && place.field.is_none()
            && !place.ty.is(Quals::ATOMIC)
    }

    /// The value of a record is its address, which is aligned as its type says.
    #[inline(always)]
    pub fn load(&mut self, place: &Place) -> Value {
        if !self.is_simple(place) {
            return self.load_unusual(place);
        }
        self.b.load(
            self.types[place.ty].ir,
            place.base,
            place.offset,
            self.access(place),
        )
    }

    #[inline(never)]
    fn load_unusual(&mut self, place: &Place) -> Value {
        match (self.types.class(place.ty), place.field) {
            (_, Some((distance, bits))) => self.load_bit_field(place, distance, bits),
            _ if place.ty.is(Quals::ATOMIC) => self.load_atomic(place),
            (Class::Complex, _) => {
                let [real, imaginary] = self.part_places(place).map(|part| self.load(&part));
                self.make_complex(place.ty, real, imaginary)
            }
            (Class::Vector, _) => self.b.load(
                self.types[place.ty].ir,
                place.base,
                place.offset,
                self.access(place),
            ),
            (Class::Struct | Class::Union, _)
                if place.align < self.types.align(self.types.plain(place.ty))
                    || place.ty.is(Quals::VOLATILE) =>
            {
                let ty = self.types.plain(place.ty);
                let copy = self.temporary(self.types.plain(place.ty));
                self.copy(&self.place_at(copy, ty), place, self.types.size(ty));
                copy
            }
            _ => self.address(place),
        }
    }

    #[inline]
    pub fn store(&mut self, place: &Place, value: Value) {
        if !self.is_simple(place) {
            return self.store_unusual(place, value);
        }
        self.b
            .store(value, place.base, place.offset, self.access(place));
    }

    #[inline(never)]
    fn store_unusual(&mut self, place: &Place, value: Value) {
        match (self.types.class(place.ty), place.field) {
            (_, Some((distance, bits))) => self.store_bit_field(place, distance, bits, value),
            _ if place.ty.is(Quals::ATOMIC) => self.store_atomic(place, value),
            (Class::Complex, _) => {
                for (part, value) in self.part_places(place).iter().zip(self.parts(value)) {
                    self.store(part, value);
                }
            }
            (Class::Vector, _) => {
                _ = self
                    .b
                    .store(value, place.base, place.offset, self.access(place))
            }
            _ => self.copy(
                place,
                &self.place_at(value, self.types.plain(place.ty)),
                self.types.size(place.ty),
            ),
        }
    }

    fn part_places(&mut self, place: &Place) -> [Place; 2] {
        let part = self.types.base(place.ty).with(place.ty.quals());
        [0, self.types.size(part)].map(|offset| self.subobject(*place, offset, part, None))
    }

    /// Where the size is variable, `bytes` does not count.
    pub fn copy(&mut self, to: &Place, from: &Place, bytes: u64) {
        let size = match self.types.is_variable_length(to.ty) {
            true => self.size_of(to.ty),
            false if bytes == 0 => return,
            false => self.b.size(bytes as i64),
        };
        let volatile = to.ty.is(Quals::VOLATILE)
            || from.ty.is(Quals::VOLATILE)
            || self.types.has(to.ty, TypeFlags::VOLATILE_MEMBER);
        let align = to.align.min(from.align);
        let to = self.address(to);
        let from = self.address(from);
        self.b.push(
            Op::Copy {
                to,
                from,
                size,
                align,
                kind: CopyKind::Disjoint,
                volatile,
            },
            ir::Type::Void,
        );
    }

    #[inline]
    pub fn load_local(&mut self, local: LocalId, expr: ExprId) -> Value {
        let Local { ty, flags, .. } = self.tree[local];
        if !flags.intersects(LocalFlags::WRITTEN | LocalFlags::ASSIGNED)
            && self.is_word_in_register(local)
        {
            return self.read_register(local);
        }
        if flags.contains(LocalFlags::WATCHED) {
            let place = self.local_place(local);
            let value = self.load(&place);
            self.watch_read(value, local, self.tree[expr].loc);
            return value;
        }
        // By far the commonest load, so it skips what only other places need.
        if let Some(base) = self.known_address(local)
            && self.types.class(ty).is_scalar()
        {
            return self.load(&self.place_at(base, ty));
        }
        let place = self.local_place(local);
        self.load(&place)
    }
}

/// Bit-fields.
impl FunctionLowering<'_, '_, '_> {
    /// One unit if there is room for one, and else exactly the field's bytes.
    fn pieces(&self, ty: Type, distance: u8, bits: BitField) -> SmallVec<[Piece; 2]> {
        let first = i32::from(distance);
        let end = i32::from(distance) + bits.bytes() as i32;
        let floor = first - i32::from(bits.room_before);
        let ceiling = first + i32::from(bits.room_after);
        let preferred = self
            .types
            .size(ty)
            .min(self.types.target.pointer_bytes().into()) as i32;
        let aligned = [preferred, 1, 2, 4, 8].map(|size| (first & -size, size));
        let fits = |&(start, size): &(i32, i32)| {
            start >= floor && (end..=ceiling).contains(&(start + size))
        };
        let mut units = SmallVec::<[(i32, i32); 2]>::from_iter(aligned.into_iter().find(fits));
        let mut start = if units.is_empty() { first } else { end };
        while start < end {
            let size = 1 << (end - start).min(8).ilog2();
            units.push((start, size));
            start += size;
        }
        let low = first * 8 + i32::from(bits.first_bit);
        let high = first * 8 + i32::from(bits.first_bit) + i32::from(bits.width);
        let piece = |(offset, size): (i32, i32)| {
            let from = low.max(offset * 8);
            let to = high.min((offset + size) * 8);
            let (unit_shift, value_shift) = match self.types.target.endian() {
                Endian::Little => (from - offset * 8, from - low),
                Endian::Big => ((offset + size) * 8 - to, high - to),
            };
            Piece {
                offset,
                bytes: size as u32,
                width: (to - from) as u32,
                unit_shift: unit_shift as u32,
                value_shift: value_shift as u32,
            }
        };
        units.into_iter().map(piece).collect()
    }

    fn piece_access(&self, place: &Place, piece: Piece) -> (ir::Type, i32, Access) {
        let access = Access {
            volatile: place.ty.is(Quals::VOLATILE),
            ..Access::aligned(place.align.at(piece.offset.into()))
        };
        (
            ir::Type::int_of_bytes(piece.bytes).expect("a unit is a power of two"),
            place.offset + piece.offset,
            access,
        )
    }

    fn shifted(&mut self, op: BinaryOp, value: Value, count: u32) -> Value {
        if count == 0 {
            value
        } else {
            self.b.binary_imm(op, value, count.into())
        }
    }

    fn masked(&mut self, value: Value, mask: u128) -> Value {
        let ty = self.b.ty(value);
        let mask = self.b.constant(ty, mask);
        self.b.binary(BinaryOp::And, value, mask)
    }

    /// The `width` bits of `value` from `shift` up, extended.
    pub fn extract_bits(&mut self, value: Value, shift: u32, width: u32, signed: bool) -> Value {
        let above = self.b.bits_of(self.b.ty(value)) - shift - width;
        if signed {
            let top = self.shifted(BinaryOp::Shl, value, above);
            return self.shifted(BinaryOp::AShr, top, above + shift);
        }
        let low = self.shifted(BinaryOp::LShr, value, shift);
        if above == 0 {
            low
        } else {
            self.masked(low, (1 << width) - 1)
        }
    }

    fn load_bit_field(&mut self, place: &Place, distance: u8, bits: BitField) -> Value {
        let ty = self.types[place.ty].ir;
        let pieces = self.pieces(place.ty, distance, bits);
        let mut result = None;
        for &piece in &pieces {
            let (unit, offset, access) = self.piece_access(place, piece);
            let unit = self.b.load(unit, place.base, offset, access);
            let signed = self.types.is_signed(place.ty)
                && piece.value_shift + piece.width == bits.width.into();
            let part = self.extract_bits(unit, piece.unit_shift, piece.width, signed);
            let part = self
                .b
                .resize(if signed { CastOp::SExt } else { CastOp::ZExt }, part, ty);
            let part = self.shifted(BinaryOp::Shl, part, piece.value_shift);
            result = Some(result.map_or(part, |rest| self.b.binary(BinaryOp::Or, rest, part)));
        }
        result.expect("a named bit-field has some bits")
    }

    fn store_bit_field(&mut self, place: &Place, distance: u8, bits: BitField, value: Value) {
        for piece in self.pieces(place.ty, distance, bits) {
            let (unit, offset, access) = self.piece_access(place, piece);
            let mask = ((1u128 << piece.width) - 1) << piece.unit_shift;
            let known = self
                .b
                .as_bits(value)
                .map(|known| known >> piece.value_shift << piece.unit_shift & mask);
            let mut new = if let Some(known) = known {
                self.b.constant(unit, known)
            } else {
                let part = self.shifted(BinaryOp::LShr, value, piece.value_shift);
                let part = self.b.resize(CastOp::ZExt, part, unit);
                let part = self.shifted(BinaryOp::Shl, part, piece.unit_shift);
                if piece.unit_shift + piece.width == piece.bytes * 8 {
                    part
                } else {
                    self.masked(part, mask)
                }
            };
            if piece.width < piece.bytes * 8 {
                let old = self.b.load(unit, place.base, offset, access);
                let kept = if known == Some(mask) {
                    old
                } else {
                    self.masked(old, !mask)
                };
                new = if known == Some(0) {
                    kept
                } else {
                    self.b.binary(BinaryOp::Or, kept, new)
                };
            }
            self.b.store(new, place.base, offset, access);
        }
    }

    /// The value that a place has after `value` is stored there.
    #[inline]
    pub fn as_stored(&mut self, place: &Place, value: Value) -> Value {
        match place.field {
            Some((_, bits)) => {
                self.extract_bits(value, 0, bits.width.into(), self.types.is_signed(place.ty))
            }
            None => value,
        }
    }
}
