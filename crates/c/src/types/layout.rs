//! Where the members of structs and unions lie: the System V rules, with gcc's `packed`, `aligned`
//! and `#pragma pack`.

use planum_base::{Loc, Symbol};
use planum_ir::Align;

use super::{BitField, Class, Member, Quals, Type, TypeData, TypeFlags, Types};
use crate::attributes::Availability;
use crate::list::List;

#[derive(Clone, Copy)]
pub struct DeclaredMember {
    pub name: Symbol,
    pub ty: Type,
    pub loc: Loc,
    pub width: Option<u8>,
    pub align: Option<Align>,
    pub is_packed: bool,
    pub availability: Availability,
}

#[derive(Clone, Copy, Default)]
pub struct LayoutRules {
    pub is_packed: bool,
    /// From `#pragma pack`. Unlike `packed`, it also limits alignments that were asked for.
    pub max_member_align: Option<Align>,
    pub min_align: Option<Align>,
    /// Bit-fields lie as Microsoft's compiler puts them.
    pub has_ms_bit_fields: bool,
}

/// In Microsoft's layout, the bits of one integer that adjacent bit-fields of its size share.
#[derive(Clone, Copy)]
struct Unit {
    free: u128,
    end: u128,
    bytes: u64,
}

/// The widest window through which a bit-field is reached.
const MAX_ROOM: u64 = 32;

fn round_up_bits(bits: u128, align: Align) -> u128 {
    let mask = u128::from(align.bytes()) * 8 - 1;
    (bits + mask) & !mask
}

impl Types {
    /// Completes a record. Returns false if it is too large.
    pub fn lay_out(
        &mut self,
        record: Type,
        declared: &[DeclaredMember],
        rules: LayoutRules,
    ) -> bool {
        let is_union = self.class(record) == Class::Union;
        let mut data = TypeData {
            align: rules.min_align.unwrap_or(Align::BYTE),
            ..self[record]
        };
        let start = self.members.len();
        let mut end_bits = 0u128;
        let mut has_bit_fields = false;
        let mut unit = None;
        for member in declared {
            let free = if is_union { 0 } else { end_bits };
            let (position, align) = if rules.has_ms_bit_fields {
                if is_union {
                    unit = None;
                }
                self.place_ms_member(member, free, rules, &mut unit)
            } else {
                self.place_member(member, free, rules)
            };
            let width = member
                .width
                .map_or(u128::from(self.size(member.ty)) * 8, u128::from);
            end_bits = end_bits
                .max(position + width)
                .max(unit.map_or(0, |unit: Unit| unit.end));
            let is_unnamed_field = member.width.is_some() && member.name == Symbol::EMPTY;
            if !is_unnamed_field
                || rules.has_ms_bit_fields
                || self.target.record().layout.unnamed_bit_fields_align
            {
                data.align = data.align.max(align);
            }
            data.depth = data.depth.max(self.held_depth(member.ty).saturating_add(1));
            data.flags |= self[member.ty].flags & TypeFlags::HELD;
            data.longest_text = data.longest_text.max(self[member.ty].longest_text);
            if member.ty.is(Quals::CONST) {
                data.flags |= TypeFlags::CONST_MEMBER;
            }
            if member.ty.is(Quals::VOLATILE) {
                data.flags |= TypeFlags::VOLATILE_MEMBER;
            }
            has_bit_fields |= member.width.is_some();
            let first_bit = (position % 8) as u8;
            let bits = member.width.map(|width| BitField {
                first_bit,
                width,
                room_before: 0,
                room_after: 0,
            });
            let DeclaredMember {
                name,
                ty,
                availability,
                ..
            } = *member;
            self.members.push(Member {
                name,
                ty,
                offset: (position / 8) as u64,
                base: None,
                bits,
                align,
                availability,
            });
        }
        let size = round_up_bits(end_bits, data.align) / 8;
        let fits = size <= self.max_size().into();
        data.size = if fits { size as u64 } else { 0 };
        data.flags |= TypeFlags::COMPLETE;
        if has_bit_fields && fits {
            find_room(&mut self.members[start..], data.size, is_union);
        }
        let members = List::since(&self.members, start);
        self.tag_mut(record).expect("a record has a tag").members = members;
        self.complete(record, data);
        fits
    }

    /// Nothing that walks members follows pointers, so those do not add to a record's depth.
    fn held_depth(&self, ty: Type) -> u16 {
        if self.class(ty) == Class::Pointer {
            0
        } else {
            self[ty].depth
        }
    }

    /// Like `place_member`. `unit` is that of the member before, if that is a bit-field.
    #[cold]
    fn place_ms_member(
        &self,
        member: &DeclaredMember,
        free: u128,
        rules: LayoutRules,
        unit: &mut Option<Unit>,
    ) -> (u128, Align) {
        let (start, align) = self.place_member(
            &DeclaredMember {
                width: None,
                ..*member
            },
            free,
            rules,
        );
        let bytes = self.size(member.ty);
        match (member.width.map(u128::from), unit.take()) {
            (Some(0), None) => (free, Align::BYTE),
            (None | Some(0), _) => (start, align),
            (Some(width), Some(open)) if open.bytes == bytes && open.free + width <= open.end => {
                *unit = Some(Unit {
                    free: open.free + width,
                    ..open
                });
                (open.free, align)
            }
            (Some(width), _) => {
                *unit = Some(Unit {
                    free: start + width,
                    end: start + 8 * u128::from(bytes),
                    bytes,
                });
                (start, align)
            }
        }
    }

    /// The first bit of a member that comes after `free`, and the alignment that it asks of the
    /// record.
    fn place_member(
        &self,
        member: &DeclaredMember,
        free: u128,
        rules: LayoutRules,
    ) -> (u128, Align) {
        let natural = self.align(member.ty);
        let is_packed = rules.is_packed || member.is_packed;
        let limit = |align: Align| rules.max_member_align.map_or(align, |most| align.min(most));
        let least = if is_packed { Align::BYTE } else { natural };
        let align = limit(least.max(member.align.unwrap_or(Align::BYTE)));
        let Some(width) = member.width else {
            return (round_up_bits(free, align), align);
        };
        if width == 0 {
            let align = natural.max(align);
            return (round_up_bits(free, align), align);
        }
        let position = member
            .align
            .map_or(free, |asked| round_up_bits(free, limit(asked)));
        if is_packed || rules.max_member_align.is_some() {
            return (
                position,
                if rules.max_member_align.is_some() {
                    align.max(limit(natural))
                } else {
                    align
                },
            );
        }
        let unit = u128::from(natural.bytes()) * 8;
        let straddles = (position % unit + u128::from(width)).div_ceil(unit)
            > u128::from(self.bits(member.ty)) / unit;
        (
            if straddles {
                round_up_bits(position, natural)
            } else {
                position
            },
            align,
        )
    }
}

/// Tells each bit-field the extent of its run, which ends at the next ordinary member or field of
/// no width.
fn find_room(members: &mut [Member], size: u64, is_union: bool) {
    let is_field = |member: &Member| member.bits.is_some_and(|bits| bits.width > 0);
    let mut first = 0;
    while first < members.len() {
        let length = members[first..]
            .iter()
            .take_while(|member| is_field(member))
            .count();
        let start = members[first].offset;
        let end = match members.get(first + length) {
            Some(next) if !is_union => next.offset,
            _ => size,
        };
        for member in &mut members[first..first + length] {
            let bits = member.bits.as_mut().expect("a run holds only bit-fields");
            bits.room_before = (member.offset - start).min(MAX_ROOM) as u8;
            bits.room_after = (end - member.offset).min(MAX_ROOM) as u8;
        }
        first += length.max(1);
    }
}
