//! What each value does to the object, and repeating that over a range of indices.

use planum_base::{Loc, Symbol};

use super::overriding::Contents;
use super::{Cursor, Event, IndexRange, Initialization, MAX_REPEATS, Subobject};
use crate::check::{Checker, Purpose};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, InitItem};
use crate::types::{Class, Length, Type};

impl Checker<'_> {
    /// Does for the other indices of a range what has been done for its last.
    pub(super) fn repeat_events(
        &mut self,
        init: &mut Initialization,
        range: IndexRange,
        loc: Loc,
    ) -> Checked<()> {
        let events = init.events[range.first_event..].to_vec();
        let is_value =
            |event: &&Event| matches!(event, Event::Write { item, .. } if item.value.is_some());
        let values = events.iter().filter(is_value).count().max(1) as u64;
        init.repeats = init
            .repeats
            .saturating_add(range.count.saturating_mul(values));
        if init.repeats > MAX_REPEATS {
            bail!(
                self,
                loc,
                "the ranges of this initializer stand for more than {MAX_REPEATS} values"
            );
        }

        for distance in 1..=range.count {
            for event in &events {
                self.apply_event(init, event.moved_back(distance * range.stride), loc)?;
            }
        }
        Ok(())
    }

    /// Side effects in a range happen once, so each element reads the value from a temporary.
    pub(super) fn shared_value(&mut self, value: ExprId, ty: Type, loc: Loc) -> ExprId {
        let kept = self.temporary(self.types.plain(ty), loc);
        let assignment = self.set_temporary(kept, value);
        self.stacks.items.push(InitItem {
            offset: 0,
            ty: Type::VOID,
            bits: None,
            value: Some(assignment),
        });
        self.node(ExprKind::Local(kept), self.tree[kept].ty, loc)
    }

    /// Gives how many elements an array was given.
    pub(super) fn store_value(
        &mut self,
        init: &mut Initialization,
        object: Subobject,
        value: ExprId,
    ) -> Checked<u64> {
        let Subobject {
            mut ty,
            offset,
            bits,
        } = object;
        let loc = self.loc(value);
        let (value, count) = match (self.types.length(ty), self.types.length(self.ty(value))) {
            (Some(room), Some(Length::Fixed(count))) => {
                match room {
                    Length::Fixed(room) if count - count.min(1) > room => {
                        tolerate!(
                            self,
                            Unnamed,
                            loc,
                            "this string is too long for '{}'",
                            self.spell(ty)
                        );
                    }
                    Length::Unknown => ty = self.ty(value),
                    _ => {}
                }
                (value, count)
            }
            _ => (
                self.assignment_conversion(value, ty, Purpose::Initialization)?,
                0,
            ),
        };
        self.store(
            init,
            InitItem {
                offset,
                ty,
                bits,
                value: Some(value),
            },
            loc,
        )?;
        Ok(count)
    }

    /// Writes to the current subobject.
    #[inline]
    pub(super) fn store(
        &mut self,
        init: &mut Initialization,
        mut item: InitItem,
        loc: Loc,
    ) -> Checked<()> {
        if init.in_range
            && init.data.is_none()
            && let Some(value) = item.value
            && self.has_side_effects(value)
        {
            item.value = Some(self.shared_value(value, item.ty, loc));
        }
        let depth = self.stacks.cursors.len();
        self.apply_event(init, Event::Write { item, depth }, loc)
    }

    /// Notes that the innermost cursor has been put at a member, other than by moving on.
    pub(super) fn note_choice(&mut self, init: &mut Initialization, loc: Loc) -> Checked<()> {
        let depth = self.stacks.cursors.len() - 1;
        let Cursor {
            ty: aggregate,
            offset,
            index,
            ..
        } = self.stacks.cursors[depth];
        self.apply_event(
            init,
            Event::Choose {
                aggregate,
                offset,
                depth,
                index,
            },
            loc,
        )
    }

    #[inline]
    pub(super) fn apply_event(
        &mut self,
        init: &mut Initialization,
        event: Event,
        loc: Loc,
    ) -> Checked<()> {
        if init.in_range {
            init.events.push(event);
        }
        match event {
            Event::Write { item, depth } => self.write_item(init, item, depth, loc),
            Event::Choose {
                aggregate,
                offset,
                depth,
                index,
            } => {
                let is_union = self.types.class(aggregate) == Class::Union;
                let first = self.types.members_of(aggregate).indices().start as u64;
                let is_replaced = offset < init.extent
                    && match init.history.get(offset, depth) {
                        Some(Contents::Whole) => true,
                        Some(Contents::Member(held)) => held != index,
                        None => is_union && index != first,
                    };
                if is_replaced {
                    let zeros = InitItem {
                        offset,
                        ty: aggregate,
                        bits: None,
                        value: None,
                    };
                    self.write_item(init, zeros, depth, loc)?;
                }
                if is_union && index != first {
                    init.history.set(offset, depth, Contents::Member(index));
                }
                Ok(())
            }
        }
    }

    pub(super) fn write_item(
        &mut self,
        init: &mut Initialization,
        item: InitItem,
        depth: usize,
        loc: Loc,
    ) -> Checked<()> {
        let size = item
            .bits
            .map_or(self.types.size(item.ty), |bits| bits.bytes().into());
        let end = item.offset.saturating_add(size);
        if item.offset < init.extent {
            init.is_out_of_order = true;
            if self.has_elements(item.ty) {
                init.history.forget(item.offset..end, depth);
            }
        } else if item.value.is_none() {
            return Ok(());
        }
        if self.types.class(item.ty) != Class::Array
            && self.has_elements(item.ty)
            && let Some(value) = item.value
        {
            // In static data gcc takes a compound literal apart, as if it were a list in braces.
            let is_literal = match self.tree[value].kind {
                ExprKind::Global(entity) => self.globals[entity].name == Symbol::EMPTY,
                _ => false,
            };
            if !is_literal {
                init.history.set(item.offset, depth, Contents::Whole);
            }
        }
        match &mut init.data {
            Some(data) => {
                if let Err(fault) = data.write(&self.constants(), &item) {
                    return Err(self.fail(loc, fault.into()));
                }
            }
            None => self.stacks.items.push(item),
        }
        init.extent = init.extent.max(end);
        Ok(())
    }
}
