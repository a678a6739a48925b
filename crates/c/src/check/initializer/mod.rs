//! Which subobject each value of an initializer is for.
//!
//! One walk serves both kinds of storage. A stack of cursors names the current object (C11
//! 6.7.9p17), and each value becomes an [`InitItem`]. Automatic objects keep their items for the
//! lowering. Static ones have them written to bytes at once and drop the expression, so a table of
//! any length needs no tree.

mod cursor;
mod events;
mod overriding;

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;
use planum_target::Endian;
use smallvec::SmallVec;

use self::overriding::{History, surviving_items};
use super::Checker;
use crate::constant::{DataBuilder, MAX_DATA_BYTES};
use crate::globals::{Definition, EntityFlags};
use crate::ids::{EntityId, LocalId};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, InitItem, StepKind};
use crate::types::{BitField, Class, Length, Type};

/// The most writes that the ranges of one initializer may stand for.
const MAX_REPEATS: u64 = 1 << 24;

/// An aggregate, and the element or member of it that is next.
#[derive(Clone, Copy)]
pub struct Cursor {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
    /// For a record, an index into the table of all members.
    index: u64,
    end: u64,
}

#[derive(Clone, Copy)]
pub struct Subobject {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
}

/// The initializer of one whole object, as far as it has been read.
pub struct Initialization {
    pub whole: Subobject,
    /// Of its first token.
    loc: Loc,
    /// How many items belong to enclosing initializers.
    outer_items: usize,
    /// `None` for automatic storage.
    data: Option<DataBuilder>,
    /// The end of the furthest write so far. Only writes before it can override anything.
    extent: u64,
    /// Some write has come before that end.
    is_out_of_order: bool,
    /// Inside a range designator, whose events are kept so that they can be repeated.
    in_range: bool,
    events: Vec<Event>,
    repeats: u64,
    /// How many cursors belong to enclosing initializers.
    outer_cursors: usize,
    history: History,
}

/// Something that an initializer does to its object. `depth` counts the aggregates around the
/// subobject.
#[derive(Clone, Copy)]
enum Event {
    Write {
        item: InitItem,
        depth: usize,
    },
    /// The next values are for this element or member of an aggregate.
    Choose {
        aggregate: Type,
        offset: u64,
        depth: usize,
        index: u64,
    },
}

impl Event {
    fn moved_back(mut self, bytes: u64) -> Event {
        match &mut self {
            Event::Write { item, .. } => item.offset -= bytes,
            Event::Choose { offset, .. } => *offset -= bytes,
        }
        self
    }
}

/// A designator `[first ... last]`.
#[derive(Clone, Copy)]
struct IndexRange {
    /// How often its value is repeated, and how many bytes apart.
    count: u64,
    stride: u64,
    /// How many events there were before it.
    first_event: usize,
}

/// The ranges in one designation.
pub struct Ranges {
    ranges: SmallVec<[IndexRange; 1]>,
    /// The list itself is the value of a range.
    was_in_range: bool,
}

impl Ranges {
    #[inline]
    pub fn new(init: &Initialization) -> Ranges {
        Ranges {
            ranges: SmallVec::new(),
            was_in_range: init.in_range,
        }
    }
}

/// A list in braces.
pub struct OpenList {
    /// The index of its own cursor.
    base: usize,
    /// How many elements of its array have been reached.
    pub count: u64,
}

/// Writes integers straight to the next elements of a static array.
pub struct IntegerTable<'a> {
    data: &'a mut DataBuilder,
    start: u64,
    /// The offset of the next element, and the one at which to stop.
    offset: u64,
    end: u64,
    size: u64,
    /// The greatest value that an element holds.
    most: u64,
    endian: Endian,
}

impl IntegerTable<'_> {
    /// False if the value needs the checks of the ordinary way.
    #[inline]
    pub fn push(&mut self, value: u64) -> bool {
        let fits = value <= self.most && self.offset < self.end;
        if fits {
            self.data
                .append_integer(self.offset, self.size, value, self.endian);
            self.offset += self.size;
        }
        fits
    }

    pub fn count(self) -> u64 {
        (self.offset - self.start) / self.size
    }
}

impl Checker<'_> {
    /// `data` is `None` for automatic storage.
    #[inline]
    fn begin_initializer(
        &mut self,
        ty: Type,
        data: Option<DataBuilder>,
        loc: Loc,
    ) -> Checked<Initialization> {
        if self.types.length(ty) != Some(Length::Unknown) {
            self.require_complete(ty, loc, "initializer for")?;
        }
        Ok(Initialization {
            whole: Subobject {
                ty,
                offset: 0,
                bits: None,
            },
            loc,
            outer_items: self.stacks.items.len(),
            data,
            extent: 0,
            is_out_of_order: false,
            in_range: false,
            events: Vec::new(),
            repeats: 0,
            outer_cursors: self.stacks.cursors.len(),
            history: History::default(),
        })
    }

    /// The object's type, which for an array without a length now has `count` elements.
    fn completed_type(&mut self, init: &Initialization, count: u64) -> Checked<Type> {
        let ty = init.whole.ty;
        if self.types.length(ty) == Some(Length::Unknown) {
            return self.fixed_array(self.types.base(ty), count, init.loc);
        }
        Ok(ty)
    }

    pub fn begin_static_initializer(
        &mut self,
        entity: EntityId,
        loc: Loc,
    ) -> Checked<Initialization> {
        self.begin_initializer(self.globals[entity].ty, Some(DataBuilder::default()), loc)
    }

    pub fn finish_static_initializer(
        &mut self,
        entity: EntityId,
        init: Initialization,
        count: u64,
        end: Loc,
    ) -> Checked<()> {
        let ty = self.completed_type(&init, count)?;
        let mut flexible_extent = 0;
        if init.extent > self.types.size(ty) {
            flexible_extent = init.extent;
            self.extension(end, "an initializer for a flexible array member");
        }
        if flexible_extent > MAX_DATA_BYTES {
            bail!(self, end, "this initializer is too large");
        }
        let data = init.data.unwrap_or_default().finish(flexible_extent);
        self.globals[entity].ty = ty;
        self.globals[entity].definition = Some(Box::new(Definition::Data(data)));
        Ok(())
    }

    #[inline]
    pub fn is_array(&self, local: LocalId) -> bool {
        self.types.class(self.tree[local].ty) == Class::Array
    }

    /// `is_empty` says that it is `{}`.
    pub fn begin_local_initializer(
        &mut self,
        local: LocalId,
        is_empty: bool,
        loc: Loc,
    ) -> Checked<Initialization> {
        let ty = self.tree[local].ty;
        if self.types.is_variable_length(ty) && !is_empty {
            bail!(
                self,
                self.tree[local].loc,
                "a variable-length array cannot be initialized"
            );
        }
        self.begin_initializer(ty, None, loc)
    }

    pub fn finish_local_initializer(
        &mut self,
        local: LocalId,
        init: Initialization,
        count: u64,
    ) -> Checked<()> {
        let items = self.automatic_items(local, init, count)?;
        self.step(StepKind::Initialize(local, items), self.tree[local].loc);
        Ok(())
    }

    fn automatic_items(
        &mut self,
        local: LocalId,
        init: Initialization,
        count: u64,
    ) -> Checked<List<InitItem>> {
        let base = init.outer_items;
        let ty = self.completed_type(&init, count)?;
        if init.extent > self.types.size(ty) {
            bail!(
                self,
                self.tree[local].loc,
                "only a static object can initialize a flexible array member"
            );
        }
        self.tree[local].ty = ty;
        if init.is_out_of_order {
            let items = surviving_items(&self.stacks.items[base..], &self.types);
            self.stacks.items.truncate(base);
            self.stacks.items.extend(items);
        }
        Ok(List::pop_from(
            &mut self.tree.items,
            &mut self.stacks.items,
            base,
        ))
    }

    /// Checks the type of a compound literal, and makes its object if that has static storage.
    pub fn static_literal(&mut self, ty: Type, loc: Loc) -> Checked<Option<EntityId>> {
        self.needs_standard(Standard::C99, loc, "compound literals");
        if self.types.is_variable_length(ty) {
            bail!(self, loc, "a compound literal cannot have a variable size");
        }
        let is_at_file_scope = self.function.is_none() && !self.mode.in_prototype;
        if !is_at_file_scope && !self.mode.in_static_initializer {
            return Ok(None);
        }
        let flags = EntityFlags::INTERNAL
            | EntityFlags::PRIVATE
            | EntityFlags::DEFINED
            | EntityFlags::NAMED;
        Ok(Some(self.globals.add(Symbol::EMPTY, ty, loc, flags)))
    }

    /// A compound literal with automatic storage. It first computes the array sizes that have been
    /// met since there were `sizes`.
    pub fn finish_literal(
        &mut self,
        local: LocalId,
        init: Initialization,
        count: u64,
        sizes: usize,
    ) -> Checked<ExprId> {
        let loc = self.tree[local].loc;
        let items = self.automatic_items(local, init, count)?;
        let literal = self.node(ExprKind::Literal(local, items), self.tree[local].ty, loc);
        if self.pending_sizes() == sizes {
            return Ok(literal);
        }
        let address = self.address_of(literal, loc)?;
        let address = self.after_sizes(sizes, address);
        self.dereference(address, loc)
    }

    /// For an initializer without braces. Gives how many elements an array was given.
    pub fn initialize_whole(&mut self, init: &mut Initialization, value: ExprId) -> Checked<u64> {
        let ty = init.whole.ty;
        if self.types.class(ty) == Class::Array && !self.initializes_whole(ty, value) {
            bail!(
                self,
                init.loc,
                "an array needs a list in braces, or a string of its element type"
            );
        }
        self.store_value(init, init.whole, value)
    }

    #[inline]
    fn has_elements(&self, ty: Type) -> bool {
        matches!(
            self.types.class(ty),
            Class::Array | Class::Struct | Class::Union | Class::Vector
        )
    }

    /// Whether `value` is for all of an aggregate, and not for its first scalar.
    fn initializes_whole(&self, ty: Type, value: ExprId) -> bool {
        if self.types.class(ty) != Class::Array {
            let is_vector =
                self.types.class(ty) == Class::Vector && self.class(value) == Class::Vector;
            return is_vector || self.types.compatible_unqualified(ty, self.ty(value));
        }
        let element = self.types.base(ty);
        let given = self.types.base(self.ty(value));
        match self.tree[value].kind {
            ExprKind::String(_) if self.types.class(given) == Class::Char => {
                self.types.class(element).is_character()
            }
            ExprKind::String(_) => self.types.compatible_unqualified(element, given),
            // gcc lets a compound literal initialize a static array.
            ExprKind::Global(entity) if self.globals[entity].name == Symbol::EMPTY => {
                self.types.compatible_unqualified(ty, self.ty(value))
            }
            _ => false,
        }
    }

    /// Whatever the object has been given so far is replaced.
    pub fn open_list(
        &mut self,
        init: &mut Initialization,
        object: Subobject,
        is_empty: bool,
        loc: Loc,
    ) -> Checked<OpenList> {
        if is_empty {
            self.needs_standard(Standard::C23, loc, "empty initializer braces");
        } else {
            self.check_flexible(init, object, loc)?;
        }
        if object.offset < init.extent || init.in_range {
            let Subobject { ty, offset, bits } = object;
            self.store(
                init,
                InitItem {
                    offset,
                    ty,
                    bits,
                    value: None,
                },
                loc,
            )?;
        }
        let base = self.stacks.cursors.len();
        self.push_cursor(object);
        Ok(OpenList { base, count: 0 })
    }

    /// Gives how many elements an array was given.
    pub fn close_list(&mut self, init: &mut Initialization, list: OpenList) -> u64 {
        let Cursor { ty, offset, .. } = self.stacks.cursors[list.base];
        self.stacks.cursors.truncate(list.base);
        if self.types.length(ty) == Some(Length::Unknown) {
            let size = list
                .count
                .saturating_mul(self.types.size(self.types.base(ty)));
            init.extent = init.extent.max(offset.saturating_add(size));
        }
        list.count
    }

    /// `None` unless the list is for a static array of integers, and nothing lies after its next
    /// element yet. What is written there must then be skipped.
    #[inline]
    pub fn integer_table<'i>(
        &self,
        init: &'i mut Initialization,
        list: &OpenList,
    ) -> Option<IntegerTable<'i>> {
        let [cursor] = self.stacks.cursors[list.base..] else {
            return None;
        };
        let element = self.types.base(cursor.ty);
        let is_table = self.types.class(cursor.ty) == Class::Array
            && (Class::Char..=Class::ULongLong).contains(&self.types.class(element));
        if !is_table || init.in_range {
            return None;
        }
        let size = self.types.size(element);
        let offset_of = |index: u64| cursor.offset.saturating_add(index.saturating_mul(size));
        let start = offset_of(cursor.index);
        if start < init.extent {
            return None;
        }
        Some(IntegerTable {
            data: init.data.as_mut()?,
            start,
            offset: start,
            end: offset_of(cursor.end).min(MAX_DATA_BYTES),
            size,
            most: u64::MAX >> (64 - 8 * size + u64::from(self.types.is_signed(element))),
            endian: self.target.endian(),
        })
    }

    /// Moves past the elements that an [`IntegerTable`] has written.
    pub fn skip_elements(&mut self, init: &mut Initialization, list: &mut OpenList, count: u64) {
        if count > 0 {
            let cursor = &mut self.stacks.cursors[list.base];
            cursor.index += count;
            list.count = list.count.max(cursor.index);
            init.extent =
                cursor.offset + cursor.index * self.types.size(self.types.base(cursor.ty));
        }
    }

    pub fn check_missing_member(&mut self, list: &OpenList, end: Loc) {
        if let [cursor] = self.stacks.cursors[list.base..]
            && list.count > 0
            && self.types.class(cursor.ty) == Class::Struct
            && cursor.index < cursor.end
        {
            let member = self.types.members[cursor.index as usize];
            if member.name != Symbol::EMPTY && self.types.size(member.ty) > 0 {
                warn!(
                    self,
                    MissingFieldInitializers,
                    end,
                    "no initializer for member '{}'",
                    self.name(member.name)
                );
            }
        }
    }

    /// Repeats an element's value over its ranges, and moves on.
    #[inline]
    pub fn finish_element(
        &mut self,
        init: &mut Initialization,
        list: &mut OpenList,
        ranges: &Ranges,
        loc: Loc,
    ) -> Checked<()> {
        for (index, &range) in ranges.ranges.iter().enumerate().rev() {
            init.in_range = ranges.was_in_range || index > 0;
            self.repeat_events(init, range, loc)?;
        }
        if !ranges.was_in_range {
            init.events.clear();
        }
        let reached = self.stacks.cursors[list.base].index.saturating_add(1);
        list.count = list.count.max(reached);
        self.advance_cursors(list.base);
        Ok(())
    }

    /// What an inner list in braces is for; `None` if it is one too many.
    pub fn braced_subobject(&mut self, list: &OpenList, loc: Loc) -> Checked<Option<Subobject>> {
        let object = self.current_subobject();
        if object.is_none() {
            if self
                .types
                .class(self.stacks.cursors[list.base].ty)
                .is_record()
            {
                bail!(self, loc, "this list in braces comes after the last member");
            }
            tolerate!(self, Unnamed, loc, "excess elements in initializer");
        }
        Ok(object)
    }

    #[inline]
    pub fn node_count(&self) -> usize {
        self.tree.exprs.len()
    }

    /// Takes a value in a list, and gives whether it was a string for the list's whole array.
    /// `mark` is the number of nodes from before the value, which static data does not keep.
    pub fn listed_value(
        &mut self,
        init: &mut Initialization,
        list: &mut OpenList,
        value: ExprId,
        mark: usize,
        loc: Loc,
    ) -> Checked<bool> {
        let Cursor {
            ty, offset, index, ..
        } = self.stacks.cursors[list.base];
        if matches!(self.tree[value].kind, ExprKind::String(_))
            && index == 0
            && self.types.class(ty) == Class::Array
            && self.initializes_whole(ty, value)
        {
            self.stacks.cursors[list.base].end = 0;
            let count = self.store_value(
                init,
                Subobject {
                    ty,
                    offset,
                    bits: None,
                },
                value,
            )?;
            list.count = list.count.max(count);
            return Ok(true);
        }
        match self.subobject_for(init, value, loc)? {
            Some(object) => {
                self.check_flexible(init, object, loc)?;
                self.store_value(init, object, value)?;
                if self.is_pedantic()
                    && init.data.is_none()
                    && self.has_elements(ty)
                    && let Some(stored) = self.stacks.items.last().and_then(|item| item.value)
                {
                    self.check_listed_value(stored);
                }
            }
            None => tolerate!(self, Unnamed, loc, "excess elements in initializer"),
        }
        if init.data.is_some() && !init.in_range {
            self.tree.exprs.truncate(mark);
        }
        Ok(false)
    }
}
