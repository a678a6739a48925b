//! Moving the cursors: on to the next subobject, or to one that a designator names.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol};

use super::{Cursor, IndexRange, Initialization, OpenList, Ranges, Subobject};
use crate::check::Checker;
use crate::report::Checked;
use crate::tree::ExprId;
use crate::types::{Class, Length, MemberId};

impl Checker<'_> {
    /// Enters the aggregates whose braces are left out, down to what `value` can initialize.
    #[inline]
    pub(super) fn subobject_for(
        &mut self,
        init: &mut Initialization,
        value: ExprId,
        loc: Loc,
    ) -> Checked<Option<Subobject>> {
        while let Some(object) = self.current_subobject() {
            if !self.has_elements(object.ty) || self.initializes_whole(object.ty, value) {
                return Ok(Some(object));
            }
            self.check_flexible(init, object, loc)?;
            self.push_cursor(object);
            if object.offset < init.extent || init.in_range {
                self.note_choice(init, loc)?;
            }
        }
        Ok(None)
    }

    /// Only the whole object's own flexible array member has room to grow.
    #[inline]
    pub(super) fn check_flexible(
        &mut self,
        init: &Initialization,
        object: Subobject,
        loc: Loc,
    ) -> Checked<()> {
        if self.types.length(object.ty) == Some(Length::Unknown)
            && self.stacks.cursors.len() > init.outer_cursors + 1
        {
            bail!(
                self,
                loc,
                "a flexible array member cannot be initialized inside another object"
            );
        }
        Ok(())
    }

    /// A scalar in braces counts as an aggregate of one.
    pub(super) fn push_cursor(&mut self, object: Subobject) {
        let Subobject { ty, offset, bits } = object;
        let (index, end) = match (self.types.class(ty), self.types.length(ty)) {
            (_, Some(Length::Fixed(count))) => (0, count),
            (_, Some(Length::Unknown)) => (0, u64::MAX),
            (_, Some(_)) => (0, 0),
            (Class::Vector, _) => (0, self.types.lanes(ty)),
            (Class::Struct | Class::Union, _) => {
                let members = self.types.members_of(ty).indices();
                (members.start as u64, members.end as u64)
            }
            _ => (0, 1),
        };
        let mut cursor = Cursor {
            ty,
            offset,
            bits,
            index,
            end,
        };
        self.skip_padding(&mut cursor);
        self.stacks.cursors.push(cursor);
    }

    #[inline]
    pub(super) fn skip_padding(&self, cursor: &mut Cursor) {
        let is_padding = |index: u64| {
            let member = &self.types.members[index as usize];
            member.name == Symbol::EMPTY && member.bits.is_some()
        };
        while self.types.class(cursor.ty).is_record()
            && cursor.index < cursor.end
            && is_padding(cursor.index)
        {
            cursor.index += 1;
        }
    }

    /// `None` if the innermost aggregate is full.
    #[inline]
    pub(super) fn current_subobject(&self) -> Option<Subobject> {
        let cursor = self
            .stacks
            .cursors
            .last()
            .filter(|cursor| cursor.index < cursor.end)?;
        Some(match self.types.class(cursor.ty) {
            Class::Struct | Class::Union => {
                let member = self.types.members[cursor.index as usize];
                Subobject {
                    ty: member.ty,
                    offset: cursor.offset.saturating_add(member.offset),
                    bits: member.bits,
                }
            }
            Class::Array | Class::Vector => {
                let ty = self.types.base(cursor.ty);
                let offset = cursor
                    .offset
                    .saturating_add(cursor.index.saturating_mul(self.types.size(ty)));
                Subobject {
                    ty,
                    offset,
                    bits: None,
                }
            }
            _ => Subobject {
                ty: cursor.ty,
                offset: cursor.offset,
                bits: cursor.bits,
            },
        })
    }

    /// Moves past the current subobject, and out of the aggregates without braces that it fills.
    pub(super) fn advance_cursors(&mut self, base: usize) {
        loop {
            let top = self.stacks.cursors.len() - 1;
            let mut cursor = self.stacks.cursors[top];
            cursor.index = if self.types.class(cursor.ty) == Class::Union {
                cursor.end
            } else {
                cursor.index + 1
            };
            self.skip_padding(&mut cursor);
            self.stacks.cursors[top] = cursor;
            if cursor.index < cursor.end || top == base {
                return;
            }
            self.stacks.cursors.pop();
        }
    }

    /// A designation starts from the list's own object.
    pub fn begin_designation(&mut self, list: &OpenList) {
        self.stacks.cursors.truncate(list.base + 1);
    }

    /// Makes what has been designated so far the object of the next designator.
    pub fn enter_designated(&mut self, init: &Initialization, loc: Loc) -> Checked<()> {
        let designated = self
            .current_subobject()
            .expect("a designator names a subobject");
        self.check_flexible(init, designated, loc)?;
        self.push_cursor(designated);
        Ok(())
    }

    pub fn designate_member(
        &mut self,
        init: &mut Initialization,
        name: Symbol,
        loc: Loc,
    ) -> Checked<()> {
        loop {
            let top = self.stacks.cursors.len() - 1;
            let ty = self.stacks.cursors[top].ty;
            if !self.types.class(ty).is_record() {
                bail!(
                    self,
                    loc,
                    "a member cannot be designated in an initializer for '{}'",
                    self.spell(ty)
                );
            }
            let member: MemberId = self.find_member(ty, name, loc)?;
            let index = u64::from(member.as_u32());
            self.stacks.cursors[top].index = index;
            self.note_choice(init, loc)?;
            if self.types[member].name == name {
                return Ok(());
            }
            let anonymous = self
                .current_subobject()
                .expect("the member has just been chosen");
            self.push_cursor(anonymous);
        }
    }

    /// A range is initialized at its last index, where the next value follows, and then copied
    /// downward.
    pub fn designate_indices(
        &mut self,
        init: &mut Initialization,
        ranges: &mut Ranges,
        indices: RangeInclusive<i128>,
        loc: Loc,
    ) -> Checked<()> {
        let (first, last) = indices.into_inner();
        let top = self.stacks.cursors.len() - 1;
        let Cursor { ty, end, .. } = self.stacks.cursors[top];
        if self.types.class(ty) != Class::Array {
            bail!(
                self,
                loc,
                "an index cannot be designated in an initializer for '{}'",
                self.spell(ty)
            );
        }
        let stride = self.types.size(self.types.base(ty));
        if first < 0 || last >= end.min(self.types.max_size() / stride.max(1)).into() {
            bail!(self, loc, "this index is outside the array");
        }
        if first > last {
            bail!(self, loc, "this range of indices is empty");
        }
        if first < last {
            self.extension(loc, "a range of indices");
            ranges.ranges.push(IndexRange {
                count: (last - first) as u64,
                stride,
                first_event: init.events.len(),
            });
            init.in_range = true;
        }
        self.stacks.cursors[top].index = last as u64;
        Ok(())
    }
}
