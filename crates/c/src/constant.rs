//! Constant addresses, and the bytes of static data. Arithmetic constants are folded as the tree is
//! built.

use std::collections::BTreeMap;

use planum_base::Symbol;
use planum_target::Endian;

use crate::globals::{Base, EntityFlags, Globals, Reloc, StaticData};
use crate::ids::EntityId;
use crate::tree::{ExprId, ExprKind, InitItem, Operator, Tree};
use crate::types::{BitField, Class, Quals, Type, Types, wrap_to_width};

/// How far into one variable an initializer may write.
pub const MAX_DATA_BYTES: u64 = 1 << 30;

/// Address constants are shallow; a deeper expression is not taken for one.
const MAX_DEPTH: u32 = 200;

/// `base + offset - minus`
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Option<Base>,
    pub offset: i64,
    pub minus: Option<EntityId>,
}

impl Address {
    fn of(base: Base) -> Address {
        Address {
            base: Some(base),
            offset: 0,
            minus: None,
        }
    }

    fn plus(self, bytes: i64) -> Address {
        Address {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

pub struct Constants<'a> {
    pub tree: &'a Tree,
    pub types: &'a Types,
    pub globals: &'a Globals,
}

impl Constants<'_> {
    /// The value of a pointer or integer, if the linker can work it out.
    pub fn address(&self, expr: ExprId) -> Option<Address> {
        self.value(expr, MAX_DEPTH)
    }

    pub fn address_of(&self, place: ExprId) -> Option<Address> {
        self.place(place, MAX_DEPTH)
    }

    fn value(&self, expr: ExprId, depth: u32) -> Option<Address> {
        let depth = depth.checked_sub(1)?;
        match self.tree[expr].kind {
            ExprKind::Int(bits) => Some(Address {
                base: None,
                offset: bits.low() as i64,
                minus: None,
            }),
            ExprKind::Address(place) => self.place(place, depth),
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => {
                let index = self.tree.int_value(index)? as i64;
                Some(
                    self.value(pointer, depth)?
                        .plus(index.wrapping_mul(stride.into())),
                )
            }
            ExprKind::Convert(operand) => {
                let address = self.value(operand, depth)?;
                let ty = self.tree[expr].ty;
                let class = self.types.class(ty);
                let keeps_all = self.types.size(ty) >= self.types.size(Type::VOID_POINTER)
                    || address.minus.is_some();
                (keeps_all
                    && (class == Class::Pointer || class.is_integer() && class != Class::Bool))
                    .then_some(address)
            }
            ExprKind::Binary(op, left, right) => {
                self.combine(op, self.value(left, depth)?, self.value(right, depth)?)
            }
            _ => None,
        }
    }

    fn combine(&self, op: Operator, left: Address, right: Address) -> Option<Address> {
        match (op, left.base, right.base) {
            (Operator::Add, _, None) => Some(left.plus(right.offset)),
            (Operator::Add, None, _) => Some(right.plus(left.offset)),
            (Operator::Sub, _, None) => Some(left.plus(right.offset.wrapping_neg())),
            _ if op != Operator::Sub || left.minus.is_some() || right.minus.is_some() => None,
            (_, a, b) if a == b => Some(Address {
                base: None,
                ..left.plus(right.offset.wrapping_neg())
            }),
            (_, Some(Base::Entity(a)), Some(Base::Entity(b))) => {
                let are_labels = self.globals[a].is(EntityFlags::LABEL)
                    && self.globals[b].is(EntityFlags::LABEL);
                are_labels.then(|| Address {
                    minus: Some(b),
                    ..left.plus(right.offset.wrapping_neg())
                })
            }
            _ => None,
        }
    }

    fn place(&self, expr: ExprId, depth: u32) -> Option<Address> {
        let depth = depth.checked_sub(1)?;
        match self.tree[expr].kind {
            ExprKind::Global(entity)
                if self.globals[entity].is(EntityFlags::THREAD_LOCAL | EntityFlags::NESTED) =>
            {
                None
            }
            ExprKind::Global(entity) => Some(Address::of(Base::Entity(entity))),
            ExprKind::String(string) => Some(Address::of(Base::String(string))),
            ExprKind::Deref(pointer) => self.value(pointer, depth),
            ExprKind::Member(record, member) => Some(
                self.place(record, depth)?
                    .plus(self.types[member].offset as i64),
            ),
            ExprKind::Part { of, imaginary } => {
                let size = self.types.size(self.tree[expr].ty) as i64;
                Some(
                    self.place(of, depth)?
                        .plus(if imaginary { size } else { 0 }),
                )
            }
            _ => None,
        }
    }

    /// The bytes and relocations of the unchanging object that holds `place`, and the offset of the
    /// place in it.
    pub fn contents(&self, place: ExprId) -> Option<(&[u8], &[Reloc], u64)> {
        let Address { base, offset, .. } = self.address_of(place)?;
        let (bytes, relocs, ty) = match base? {
            Base::String(string) => (
                self.globals.string_bytes(string),
                &[][..],
                self.globals.strings[string].ty,
            ),
            Base::Entity(entity) => {
                let entity = &self.globals[entity];
                let is_fixed = entity.name == Symbol::EMPTY
                    || entity.ty.is(Quals::CONST) && !entity.ty.is(Quals::VOLATILE);
                if !is_fixed {
                    return None;
                }
                let data = entity.data()?;
                (&data.bytes[..], &data.relocs[..], entity.ty)
            }
        };
        let offset = u64::try_from(offset).ok()?;
        let size = if self.is_bit_field(place) {
            1
        } else {
            self.types.size(self.tree[place].ty)
        };
        (offset.checked_add(size)? <= self.types.size(ty)).then_some((bytes, relocs, offset))
    }

    /// The size of a member, if a pointer to it may not reach further, by gcc's rule.
    ///
    /// An array that ends a struct which is reached through a pointer has no such bound, since it
    /// is often allocated longer than it is declared.
    pub fn member_bound(&self, member: ExprId) -> Option<u64> {
        let ty = self.tree[member].ty;
        if !self.types.is_complete(ty) || self.types.is_variable_length(ty) {
            return None;
        }
        let mut outer = self.outside_unions(member);
        if let ExprKind::Member(record, field) = self.tree[outer].kind
            && self.types.members_of(self.tree[record].ty).indices().end
                == field.as_u32() as usize + 1
        {
            outer = self.outside_unions(record);
        }
        let is_pointed_to = matches!(self.tree[outer].kind, ExprKind::Deref(_));
        let is_open = self.types.class(ty) == Class::Array && is_pointed_to;
        (!is_open).then(|| self.types.size(ty))
    }

    /// The outermost union of which `place` is a member, or else `place`.
    fn outside_unions(&self, mut place: ExprId) -> ExprId {
        while let ExprKind::Member(record, _) = self.tree[place].kind
            && self.types.class(self.tree[record].ty) == Class::Union
        {
            place = record;
        }
        place
    }

    fn is_bit_field(&self, place: ExprId) -> bool {
        match self.tree[place].kind {
            ExprKind::Member(_, member) => self.types[member].bits.is_some(),
            _ => false,
        }
    }
}

/// The byte, and the bit in it, that holds bit `index` of a bit-field's value.
fn bit_position(bits: BitField, index: u8, endian: Endian) -> (usize, usize) {
    match endian {
        Endian::Little => {
            let position = usize::from(bits.first_bit) + usize::from(index);
            (position / 8, position % 8)
        }
        Endian::Big => {
            let position = usize::from(bits.first_bit) + usize::from(bits.width - 1 - index);
            (position / 8, 7 - position % 8)
        }
    }
}

/// The number of type `ty` at `offset`. Bytes past the end are zero.
pub fn read_number(
    types: &Types,
    bytes: &[u8],
    offset: u64,
    ty: Type,
    bits: Option<BitField>,
) -> i128 {
    let byte = |index: usize| u128::from(bytes.get(offset as usize + index).copied().unwrap_or(0));
    let endian = types.target.endian();
    let Some(bits) = bits else {
        let size = types.size(ty) as usize;
        let significance = |index| {
            if endian == Endian::Little {
                index
            } else {
                size - 1 - index
            }
        };
        return types.wrap(
            ty,
            (0..size).fold(0, |value, index| {
                value | byte(index) << (8 * significance(index))
            }) as i128,
        );
    };
    let value = (0..bits.width).fold(0, |value, index| {
        let (at, bit) = bit_position(bits, index, endian);
        value | (byte(at) >> bit & 1) << index
    });
    wrap_to_width(value as i128, bits.width.into(), types.is_signed(ty))
}

/// Static data that is being written, in any order.
#[derive(Default)]
pub struct DataBuilder {
    /// Until the end, those under a relocation are not zero, so a write can tell cheaply that it
    /// replaces none.
    bytes: Vec<u8>,
    /// The newest relocations. They move to `sorted` only when a write may replace some.
    relocs: Vec<Reloc>,
    sorted: BTreeMap<u64, Reloc>,
}

const NOT_CONSTANT: &str = "initializer is not a constant";

impl DataBuilder {
    /// `least_size` is for a flexible array member, which makes the object larger than its type.
    pub fn finish(mut self, least_size: u64) -> StaticData {
        self.relocs.extend(self.sorted.into_values());
        self.relocs.sort_by_key(|reloc| reloc.offset);
        for reloc in &self.relocs {
            self.bytes[reloc.offset as usize..][..reloc.size.into()].fill(0);
        }
        self.bytes
            .resize(self.bytes.len().max(least_size as usize), 0);
        StaticData {
            bytes: self.bytes,
            relocs: self.relocs,
        }
    }

    /// Writes an integer beyond everything that has been written.
    #[inline]
    pub fn append_integer(&mut self, offset: u64, size: u64, value: u64, endian: Endian) {
        self.bytes.resize(offset as usize, 0);
        let bytes = if endian == Endian::Little {
            value.to_le_bytes()
        } else {
            (value << (64 - 8 * size)).to_be_bytes()
        };
        self.bytes.extend_from_slice(&bytes);
        self.bytes.truncate((offset + size) as usize);
    }

    /// An error is a message for the user.
    pub fn write(
        &mut self,
        constants: &Constants<'_>,
        item: &InitItem,
    ) -> Result<(), &'static str> {
        let types = constants.types;
        let offset = item.offset;
        let size = types.size(item.ty);
        if let Some(bits) = item.bits {
            let value = item
                .value
                .map_or(Some(0), |value| constants.tree.int_value(value))
                .ok_or(NOT_CONSTANT)?;
            return self.write_bit_field(offset, bits, value, types.target.endian());
        }
        self.clear(offset, size);
        let Some(value) = item.value else {
            return Ok(());
        };
        match constants.tree[value].kind {
            ExprKind::Int(bits) | ExprKind::Float(bits) => {
                self.write_number(offset, size, bits.get(), types.target.endian())
            }
            ExprKind::Complex(real, imaginary) => {
                let part = InitItem {
                    ty: types.base(item.ty),
                    value: Some(real),
                    ..*item
                };
                self.write(constants, &part)?;
                self.write(
                    constants,
                    &InitItem {
                        offset: offset + size / 2,
                        value: Some(imaginary),
                        ..part
                    },
                )
            }
            _ if types.class(item.ty).is_float() => Err(NOT_CONSTANT),
            _ if types.class(item.ty).is_scalar() => {
                let address = constants.address(value);
                self.write_address(offset, size, address.ok_or(NOT_CONSTANT)?, types)
            }
            _ => self.write_object(constants, offset, size, value),
        }
    }

    fn write_object(
        &mut self,
        constants: &Constants<'_>,
        offset: u64,
        size: u64,
        mut value: ExprId,
    ) -> Result<(), &'static str> {
        while let ExprKind::Convert(operand) = constants.tree[value].kind {
            value = operand;
        }
        if let ExprKind::Literal(_, items) = constants.tree[value].kind {
            for item in items.of(&constants.tree.items) {
                let offset = offset + item.offset;
                self.write(constants, &InitItem { offset, ..*item })?;
            }
            return Ok(());
        }
        let (bytes, relocs, from) = constants.contents(value).ok_or(NOT_CONSTANT)?;
        let size = size.min(constants.types.size(constants.tree[value].ty));
        let bytes = bytes.get(from as usize..).unwrap_or_default();
        let bytes = &bytes[..bytes.len().min(size as usize)];
        self.room(offset, bytes.len() as u64)?
            .copy_from_slice(bytes);
        for reloc in relocs
            .iter()
            .filter(|reloc| (from..from + size).contains(&reloc.offset))
        {
            self.add_reloc(Reloc {
                offset: reloc.offset - from + offset,
                ..*reloc
            })?;
        }
        Ok(())
    }

    fn write_address(
        &mut self,
        offset: u64,
        size: u64,
        address: Address,
        types: &Types,
    ) -> Result<(), &'static str> {
        let Address {
            base,
            offset: addend,
            minus,
        } = address;
        let Some(target) = base else {
            return self.write_number(offset, size, addend as u128, types.target.endian());
        };
        let pointer_size = types.size(Type::VOID_POINTER);
        if size > pointer_size || size < pointer_size && minus.is_none() {
            return Err("an address does not have the size of this object");
        }
        self.add_reloc(Reloc {
            offset,
            size: size as u8,
            target,
            addend,
            minus,
        })
    }

    fn add_reloc(&mut self, reloc: Reloc) -> Result<(), &'static str> {
        self.room(reloc.offset, reloc.size.into())?.fill(0xff);
        self.relocs.push(reloc);
        Ok(())
    }

    fn write_number(
        &mut self,
        offset: u64,
        size: u64,
        bits: u128,
        endian: Endian,
    ) -> Result<(), &'static str> {
        if bits != 0 {
            let bytes = if endian == Endian::Little {
                bits.to_le_bytes()
            } else {
                (bits << (128 - 8 * size)).to_be_bytes()
            };
            self.room(offset, size)?
                .copy_from_slice(&bytes[..size as usize]);
        }
        Ok(())
    }

    fn write_bit_field(
        &mut self,
        offset: u64,
        bits: BitField,
        value: i128,
        endian: Endian,
    ) -> Result<(), &'static str> {
        let bytes = self.room(offset, bits.bytes().into())?;
        for index in 0..bits.width {
            let (at, bit) = bit_position(bits, index, endian);
            bytes[at] = bytes[at] & !(1 << bit) | ((value >> index) as u8 & 1) << bit;
        }
        Ok(())
    }

    fn room(&mut self, offset: u64, size: u64) -> Result<&mut [u8], &'static str> {
        let end = offset.saturating_add(size);
        if end > MAX_DATA_BYTES {
            return Err("an initializer cannot reach more than 1 GiB into its object");
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        Ok(&mut self.bytes[offset as usize..end as usize])
    }

    #[inline]
    fn clear(&mut self, offset: u64, size: u64) {
        let end = offset.saturating_add(size).min(self.bytes.len() as u64);
        let Some(old) = self.bytes.get_mut(offset as usize..end as usize) else {
            return;
        };
        if old.contains(&0xff) {
            self.sorted
                .extend(self.relocs.drain(..).map(|reloc| (reloc.offset, reloc)));
            while let Some((&replaced, _)) = self.sorted.range(offset..end).next() {
                self.sorted.remove(&replaced);
            }
        }
        old.fill(0);
    }
}
