//! Initializers and compound literals.
//!
//! One walk serves both kinds of storage. A stack of cursors names the current object (C11
//! 6.7.9p17), and each value becomes an [`InitItem`]. Automatic objects keep their items for the
//! lowering. Static ones have them written to bytes at once and drop the expression, so a table of
//! any length needs no tree.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Number, Standard, TokenKind as T, parse_number};

use super::overriding::{Contents, History, surviving_items};
use super::{Mode, Parser};
use crate::check::Purpose;
use crate::constant::{DataBuilder, MAX_DATA_BYTES};
use crate::globals::{EntityFlags, StaticData};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, InitItem, LocalId, StepKind};
use crate::types::{BitField, Class, Length, MemberId, Quals, Type};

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
struct Subobject {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
}

#[derive(Default)]
struct Initialization {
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

type Ranges = smallvec::SmallVec<[IndexRange; 1]>;

impl Parser<'_> {
    /// Gives the completed type, and the contents. `value` is an initializer that has already been
    /// read.
    pub(super) fn static_initializer(
        &mut self,
        ty: Type,
        value: Option<ExprId>,
    ) -> Checked<(Type, StaticData)> {
        let mut init = Initialization {
            data: Some(DataBuilder::default()),
            ..Initialization::default()
        };
        let mode = Mode {
            in_static_initializer: true,
            ..self.mode
        };
        let ty = self.in_mode(mode, |parser| {
            parser.whole_initializer(&mut init, ty, value)
        })?;
        let flexible_extent = if init.extent > self.types.size(ty) {
            init.extent
        } else {
            0
        };
        if flexible_extent > 0 {
            self.extension(self.previous, "an initializer for a flexible array member");
        }
        if flexible_extent > MAX_DATA_BYTES {
            bail!(self, self.previous, "this initializer is too large");
        }
        Ok((ty, init.data.unwrap_or_default().finish(flexible_extent)))
    }

    pub(super) fn local_initializer(&mut self, local: LocalId) -> Checked<()> {
        let (ty, loc) = (self.tree[local].ty, self.tree[local].loc);
        let kind = if self.at(T::LBrace) || self.types.class(ty) == Class::Array {
            StepKind::Initialize(local, self.automatic_items(local)?)
        } else {
            let value = self.assignment_expression()?;
            let value = self.assignment_conversion(value, ty, Purpose::Initialization)?;
            if ty.quals() == Quals::CONST
                && self.tree.is_number(value)
                && let Some(function) = &mut self.function
            {
                function.constants.push((local, value));
            }
            StepKind::Set(local, value)
        };
        self.step(kind, loc);
        Ok(())
    }

    fn automatic_items(&mut self, local: LocalId) -> Checked<List<InitItem>> {
        let (base, mut init) = (self.stacks.items.len(), Initialization::default());
        let ty = self.whole_initializer(&mut init, self.tree[local].ty, None)?;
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

    /// At the `{`. `sizes` is the number of pending array sizes from before the type.
    pub(super) fn compound_literal(&mut self, ty: Type, sizes: usize, loc: Loc) -> Checked<ExprId> {
        self.needs_standard(Standard::C99, loc, "compound literals");
        if self.types.is_variable_length(ty) {
            bail!(self, loc, "a compound literal cannot have a variable size");
        }
        if self.function.is_none() && !self.mode.in_prototype || self.mode.in_static_initializer {
            let entity = self.globals.add(
                Symbol::EMPTY,
                ty,
                loc,
                EntityFlags::INTERNAL | EntityFlags::PRIVATE,
            );
            self.globals[entity].flags |= EntityFlags::DEFINED | EntityFlags::NAMED;
            self.define_variable(entity, None)?;
            return Ok(self.node(ExprKind::Global(entity), self.globals[entity].ty, loc));
        }
        let local = self.temporary(ty, loc);
        let items = self.automatic_items(local)?;
        let literal = self.node(ExprKind::Literal(local, items), self.tree[local].ty, loc);
        if self.pending_sizes() == sizes {
            return Ok(literal);
        }
        let address = self.address_of(literal, loc)?;
        let address = self.after_sizes(sizes, address);
        self.dereference(address, loc)
    }

    fn whole_initializer(
        &mut self,
        init: &mut Initialization,
        ty: Type,
        value: Option<ExprId>,
    ) -> Checked<Type> {
        let (loc, is_unsized) = (
            self.token.loc,
            self.types.length(ty) == Some(Length::Unknown),
        );
        if !is_unsized {
            self.require_complete(ty, loc, "initializer for")?;
        }
        init.outer_cursors = self.stacks.cursors.len();
        let whole = Subobject {
            ty,
            offset: 0,
            bits: None,
        };
        let count = match value {
            None if self.at(T::LBrace) => self.braced_list(init, whole)?,
            _ => {
                let value = if let Some(value) = value {
                    value
                } else {
                    self.assignment_expression()?
                };
                if self.types.class(ty) == Class::Array && !self.initializes_whole(ty, value) {
                    bail!(
                        self,
                        loc,
                        "an array needs a list in braces, or a string of its element type"
                    );
                }
                self.store_value(init, whole, value)?
            }
        };
        if is_unsized {
            self.fixed_array(self.types.base(ty), count, loc)
        } else {
            Ok(ty)
        }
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
        let (element, given) = (self.types.base(ty), self.types.base(self.ty(value)));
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

    /// Gives how many elements an array was given.
    fn braced_list(&mut self, init: &mut Initialization, object: Subobject) -> Checked<u64> {
        self.check_nesting()?;
        let loc = self.open_brace()?;
        if self.at(T::RBrace) {
            self.needs_standard(Standard::C23, loc, "empty initializer braces");
        }
        if !self.at(T::RBrace) {
            self.check_flexible(init, object, loc)?;
        }
        if object.offset < init.extent || init.in_range {
            self.store(
                init,
                InitItem {
                    offset: object.offset,
                    ty: object.ty,
                    bits: object.bits,
                    value: None,
                },
                loc,
            )?;
        }
        let base = self.stacks.cursors.len();
        self.push_cursor(object);
        let (mut count, mut has_designators, mut is_only_zero) = (
            0,
            false,
            self.at(T::Number) && self.pp.spelling(self.token) == b"0",
        );
        while !self.at(T::RBrace) {
            let is_designated = self.at_designator();
            if is_designated {
                self.stacks.cursors.truncate(base + 1);
                has_designators = true;
            } else if self.at(T::Number)
                && self.stacks.cursors.len() == base + 1
                && self.integer_run(init, base)
            {
                count = count.max(self.stacks.cursors[base].index);
                continue;
            }
            is_only_zero &= count == 0;
            count = count.max(self.list_element(init, base, is_designated)?);
            if !self.eat(T::Comma) {
                break;
            }
        }
        if self.pp.context.may_warn(Warning::MissingFieldInitializers)
            && !has_designators
            && count > 0
            && !is_only_zero
        {
            self.check_missing_member(base);
        }
        self.stacks.cursors.truncate(base);
        self.close_brace()?;
        if self.types.length(object.ty) == Some(Length::Unknown) {
            let size = count.saturating_mul(self.types.size(self.types.base(object.ty)));
            init.extent = init.extent.max(object.offset.saturating_add(size));
        }
        Ok(count)
    }

    /// The tight loop for tables: writes integer constants to a static array, as long as a comma
    /// follows each. Gives whether there were any.
    fn integer_run(&mut self, init: &mut Initialization, base: usize) -> bool {
        let mut cursor = self.stacks.cursors[base];
        let element = self.types.base(cursor.ty);
        let is_table = self.types.class(cursor.ty) == Class::Array
            && (Class::Char..=Class::ULongLong).contains(&self.types.class(element));
        let Some(data) = init.data.as_mut().filter(|_| is_table && !init.in_range) else {
            return false;
        };
        let (size, endian) = (self.types.size(element), self.target.endian());
        let most = u64::MAX >> (64 - 8 * size + u64::from(self.types.is_signed(element)));
        let mut offset = cursor
            .offset
            .saturating_add(cursor.index.saturating_mul(size));
        while self.at(T::Number)
            && cursor.index < cursor.end
            && (init.extent..MAX_DATA_BYTES).contains(&offset)
            && self.peek().kind == T::Comma
        {
            match parse_number(self.pp.spelling(self.token)) {
                Ok(Number::Integer(n)) if n.value <= most && !n.overflowed && !n.is_imaginary => {
                    data.append_integer(offset, size, n.value, endian);
                }
                _ => break,
            }
            self.advance();
            self.advance();
            (cursor.index, offset) = (cursor.index + 1, offset + size);
            init.extent = offset;
        }
        std::mem::replace(&mut self.stacks.cursors[base], cursor).index != cursor.index
    }

    fn check_missing_member(&mut self, base: usize) {
        let cursor = self.stacks.cursors[base];
        if self.types.class(cursor.ty) == Class::Struct
            && self.stacks.cursors.len() == base + 1
            && cursor.index < cursor.end
        {
            let member = self.types.members[cursor.index as usize];
            if member.name != Symbol::EMPTY && self.types.size(member.ty) > 0 {
                warn!(
                    self,
                    MissingFieldInitializers,
                    self.token.loc,
                    "no initializer for member '{}'",
                    self.name(member.name)
                );
            }
        }
    }

    #[inline]
    fn at_designator(&mut self) -> bool {
        self.at(T::Dot)
            || self.at(T::LBracket)
            || self.at(T::Identifier) && self.peek().kind == T::Colon
    }

    /// One designation and value. Gives how many elements of the list's own array reach through it.
    fn list_element(
        &mut self,
        init: &mut Initialization,
        base: usize,
        is_designated: bool,
    ) -> Checked<u64> {
        let mut ranges = Ranges::new();
        let was_in_range = init.in_range;
        if is_designated {
            self.designation(init, base, &mut ranges)?;
        }
        let whole_count = self.element_value(init, base)?;
        for (index, &range) in ranges.iter().enumerate().rev() {
            init.in_range = was_in_range || index > 0;
            self.repeat_events(init, range)?;
        }
        if !was_in_range {
            init.events.clear();
        }
        let count = whole_count.unwrap_or(self.stacks.cursors[base].index.saturating_add(1));
        self.advance_cursors(base);
        Ok(count)
    }

    /// Gives a count if the value was a string for the list's whole array.
    fn element_value(&mut self, init: &mut Initialization, base: usize) -> Checked<Option<u64>> {
        let (loc, mut object) = (self.token.loc, self.current_subobject());
        if self.at(T::LBrace) {
            match object {
                Some(object) => _ = self.braced_list(init, object)?,
                None if self.types.class(self.stacks.cursors[base].ty).is_record() => {
                    bail!(self, loc, "this list in braces comes after the last member");
                }
                None => self.skip_excess_list()?,
            }
            return Ok(None);
        }
        let (mark, value) = (self.tree.exprs.len(), self.assignment_expression()?);
        let list = self.stacks.cursors[base];
        if matches!(self.tree[value].kind, ExprKind::String(_))
            && list.index == 0
            && self.types.class(list.ty) == Class::Array
            && self.initializes_whole(list.ty, value)
        {
            self.stacks.cursors[base].end = 0;
            if self.at(T::Comma) && self.peek().kind == T::StringLiteral {
                bail!(self, loc, "an array of characters takes only one string");
            }
            return self
                .store_value(
                    init,
                    Subobject {
                        ty: list.ty,
                        offset: list.offset,
                        bits: None,
                    },
                    value,
                )
                .map(Some);
        }
        while let Some(outer) = object.filter(|object| {
            self.has_elements(object.ty) && !self.initializes_whole(object.ty, value)
        }) {
            self.check_flexible(init, outer, loc)?;
            self.push_cursor(outer);
            if outer.offset < init.extent || init.in_range {
                self.note_choice(init, loc)?;
            }
            object = self.current_subobject();
        }
        match object {
            Some(object) => {
                self.check_flexible(init, object, loc)?;
                self.store_value(init, object, value)?;
                if self.is_pedantic()
                    && init.data.is_none()
                    && self.has_elements(list.ty)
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
        Ok(None)
    }

    /// Only the whole object's own flexible array member has room to grow.
    #[inline]
    fn check_flexible(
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

    fn skip_excess_list(&mut self) -> Checked<()> {
        tolerate!(
            self,
            Unnamed,
            self.token.loc,
            "excess elements in initializer"
        );
        let outside = self.open_braces;
        loop {
            match self.token.kind {
                T::LBrace => self.open_brace()?,
                T::RBrace | T::Eof => self.close_brace()?,
                _ => self.advance(),
            };
            if self.open_braces == outside {
                return Ok(());
            }
        }
    }

    /// A scalar in braces counts as an aggregate of one.
    fn push_cursor(&mut self, object: Subobject) {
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
    fn skip_padding(&self, cursor: &mut Cursor) {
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
    fn current_subobject(&self) -> Option<Subobject> {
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
    fn advance_cursors(&mut self, base: usize) {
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

    fn designation(
        &mut self,
        init: &mut Initialization,
        base: usize,
        ranges: &mut Ranges,
    ) -> Checked<()> {
        self.needs_standard(Standard::C99, self.token.loc, "designators");
        if self.at(T::Identifier) {
            self.extension(self.token.loc, "the designator 'name:'");
            self.member_designator(init)?;
            return self.expect(T::Colon).map(drop);
        }
        let mut is_first = true;
        while self.at(T::Dot) || self.at(T::LBracket) {
            if !std::mem::take(&mut is_first) {
                let designated = self
                    .current_subobject()
                    .expect("a designator names a subobject");
                self.check_flexible(init, designated, self.token.loc)?;
                self.push_cursor(designated);
            }
            if self.eat(T::Dot) {
                self.member_designator(init)?
            } else {
                self.array_designator(init, ranges)?
            }
        }
        // gcc's old form, `[index] value`, has no `=`.
        let is_old_form = self.stacks.cursors.len() == base + 1
            && self.types.class(self.stacks.cursors[base].ty) == Class::Array;
        if self.eat(T::Eq) {
            return Ok(());
        }
        if !is_old_form {
            return Err(self.expected("'='"));
        }
        self.extension(self.token.loc, "a designator without '='");
        Ok(())
    }

    fn member_designator(&mut self, init: &mut Initialization) -> Checked<()> {
        let (name, loc) = self.identifier()?;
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
    fn array_designator(&mut self, init: &mut Initialization, ranges: &mut Ranges) -> Checked<()> {
        let (loc, first) = (self.advance(), self.integer_constant()?);
        let last = if self.eat(T::Ellipsis) {
            self.integer_constant()?
        } else {
            first
        };
        self.expect(T::RBracket)?;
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
            ranges.push(IndexRange {
                count: (last - first) as u64,
                stride,
                first_event: init.events.len(),
            });
            init.in_range = true;
        }
        self.stacks.cursors[top].index = last as u64;
        Ok(())
    }

    /// Does for the other indices of a range what has been done for its last.
    fn repeat_events(&mut self, init: &mut Initialization, range: IndexRange) -> Checked<()> {
        let loc = self.previous;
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
    fn shared_value(&mut self, value: ExprId, ty: Type, loc: Loc) -> ExprId {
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
    fn store_value(
        &mut self,
        init: &mut Initialization,
        object: Subobject,
        value: ExprId,
    ) -> Checked<u64> {
        let (
            Subobject {
                mut ty,
                offset,
                bits,
            },
            loc,
        ) = (object, self.loc(value));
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
    fn store(&mut self, init: &mut Initialization, mut item: InitItem, loc: Loc) -> Checked<()> {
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
    fn note_choice(&mut self, init: &mut Initialization, loc: Loc) -> Checked<()> {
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
    fn apply_event(&mut self, init: &mut Initialization, event: Event, loc: Loc) -> Checked<()> {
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

    fn write_item(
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
            let is_literal = matches!(self.tree[value].kind, ExprKind::Global(entity) if self.globals[entity].name == Symbol::EMPTY);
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
