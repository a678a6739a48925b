//! `__builtin_object_size`, on which `_FORTIFY_SOURCE` rests.
//!
//! A pointer that is written as the address of an object gets its answer here, at every level. The
//! rest wait for the optimizer, or without one are unknown.

use planum_ir::{Intrinsic, SizeQuery};

use super::Checker;
use super::builtin_table::BuiltinCall;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind};
use crate::types::Class;

/// How many operators are looked through to find the object.
const MAX_DEPTH: u32 = 32;

/// A place in an object.
#[derive(Clone, Copy)]
struct Extent {
    size: i128,
    offset: i128,
}

impl Extent {
    fn of(size: u64) -> Extent {
        Extent {
            size: size.into(),
            offset: 0,
        }
    }

    fn plus(self, bytes: i128) -> Extent {
        Extent {
            offset: self.offset.saturating_add(bytes),
            ..self
        }
    }

    fn bytes_left(self) -> i128 {
        if (0..self.size).contains(&self.offset) {
            self.size - self.offset
        } else {
            0
        }
    }
}

impl Checker<'_> {
    /// `(pointer, type)`
    pub(super) fn object_size(
        &mut self,
        mut query: SizeQuery,
        call: BuiltinCall<'_>,
    ) -> Checked<ExprId> {
        let BuiltinCall { name, args, loc } = call;
        let kind @ 0..=3 = self.integer_of(args[1], loc)? else {
            bail!(
                self,
                loc,
                "the second argument of '{}' must be from 0 to 3",
                self.name(name)
            );
        };
        query |= SizeQuery::from_bits_truncate(kind as u8);
        let wants_member = query.contains(SizeQuery::MEMBER);
        self.globals.are_sizes_wanted = true;
        self.globals.are_member_sizes_wanted |= wants_member;
        let pointer = self.pointer_argument(args, 0)?;
        let size_t = self.types.size_t;
        if let Some(extent) = self.extent_at(pointer, wants_member, MAX_DEPTH)
            && !self.has_side_effects(pointer)
        {
            return Ok(self.int(extent.bytes_left(), size_t, loc));
        }
        if self.may_wait_for_optimizer(pointer) {
            let question = Intrinsic::ObjectSize(query);
            return Ok(self.intrinsic(question, &[pointer], size_t, loc));
        }
        let unknown = if query.contains(SizeQuery::MINIMUM) {
            0
        } else {
            self.types.wrap(size_t, -1)
        };
        Ok(self.int(unknown, size_t, loc))
    }

    /// How much of its whole object lies from a pointer on, if that can be seen.
    pub(super) fn bytes_left_at(&self, pointer: ExprId) -> Option<i128> {
        let extent = self.extent_at(pointer, false, MAX_DEPTH)?;
        // An empty object is usually a symbol that a linker script gives a meaning.
        (extent.size > 0).then(|| extent.bytes_left())
    }

    /// Where a pointer is seen to point: in its whole object, or in the innermost member.
    fn extent_at(&self, pointer: ExprId, wants_member: bool, depth: u32) -> Option<Extent> {
        let depth = depth.checked_sub(1)?;
        match self.tree[pointer].kind {
            ExprKind::Convert(inner) if self.class(inner) == Class::Pointer => {
                self.extent_at(inner, wants_member, depth)
            }
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => {
                let bytes = self.tree.int_value(index)? * i128::from(stride);
                Some(self.extent_at(pointer, wants_member, depth)?.plus(bytes))
            }
            ExprKind::Address(place) => self.extent_of(place, wants_member, depth),
            _ => None,
        }
    }

    fn extent_of(&self, place: ExprId, wants_member: bool, depth: u32) -> Option<Extent> {
        let depth = depth.checked_sub(1)?;
        let ty = self.ty(place);
        let has_size = self.types.is_complete(ty) && !self.types.is_variable_length(ty);
        match self.tree[place].kind {
            ExprKind::Global(entity) => {
                let entity = &self.globals[entity];
                let initialized = entity.data().map(|data| data.bytes.len() as u64);
                // An initializer, here or elsewhere, may make a flexible array member longer.
                let is_known =
                    has_size && (initialized.is_some() || !self.types.ends_in_flexible_array(ty));
                is_known.then(|| Extent::of(self.types.size(ty).max(initialized.unwrap_or(0))))
            }
            ExprKind::Local(_) | ExprKind::String(_) => {
                has_size.then(|| Extent::of(self.types.size(ty)))
            }
            ExprKind::Member(record, member) => {
                let offset = self.types[member].offset.into();
                let in_whole = self
                    .extent_of(record, false, depth)
                    .map(|whole| whole.plus(offset));
                match (self.constants().member_bound(place), in_whole) {
                    (Some(size), Some(whole)) if wants_member => {
                        Some(Extent::of(size.min(whole.bytes_left() as u64)))
                    }
                    // The optimizer may yet find that the whole object is shorter.
                    (Some(size), None) if wants_member && !self.is_optimizing() => {
                        Some(Extent::of(size))
                    }
                    _ => in_whole,
                }
            }
            ExprKind::Deref(pointer) => self.extent_at(pointer, wants_member, depth),
            _ => None,
        }
    }
}
