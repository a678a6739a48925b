//! Expressions that name objects, take their addresses, or ask about their size.

use planum_base::{Loc, Symbol, Warning};
use planum_ir::Align;

use super::Checker;
use crate::attributes::AttributeFlags;
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::report::{Checked, Reported};
use crate::tree::{ExprFlags, ExprId, ExprKind, LocalFlags, Operator};
use crate::types::{Class, Length, MemberId, Quals, Type, TypeFlags};

impl Checker<'_> {
    #[inline]
    pub fn entity_reference(&mut self, id: EntityId, loc: Loc) -> ExprId {
        let entity = &mut self.globals[id];
        entity.flags |= EntityFlags::NAMED;
        let ty = entity.ty;
        let flags = entity.flags;
        if entity
            .attributes
            .has(AttributeFlags::DEPRECATED | AttributeFlags::UNAVAILABLE)
        {
            self.report_use(
                self.globals[id].name,
                self.globals[id].attributes.availability(),
                Some(id),
                loc,
            );
        }
        if flags & (EntityFlags::FUNCTION | EntityFlags::LOOKED_UP) == EntityFlags::FUNCTION {
            self.recognize_library_function(id);
        } else if flags.contains(EntityFlags::REGISTER) {
            return self.pinned_register(id, loc);
        }
        self.node(ExprKind::Global(id), ty, loc)
    }

    /// C11 6.3.2.1p1
    #[inline]
    pub(super) fn check_modifiable(&mut self, target: ExprId, what: &str) -> Checked<()> {
        let ty = self.ty(target);
        let is_ordinary = self.types.is_complete(ty) && self.types.class(ty) != Class::Array;
        if !self.tree.is_lvalue(target)
            || !is_ordinary
            || ty.is(Quals::CONST)
            || self.types.has(ty, TypeFlags::CONST_MEMBER)
        {
            return Err(self.not_modifiable(target, what));
        }
        self.clues.writes = self.clues.writes.wrapping_add(1);
        self.note_written(target);
        Ok(())
    }

    #[cold]
    fn not_modifiable(&mut self, target: ExprId, what: &str) -> Reported {
        let ty = self.ty(target);
        let fault = match self.types.class(ty) {
            _ if !self.tree.is_lvalue(target) => "is not an lvalue".into(),
            Class::Array => "is an array".into(),
            Class::Function => "is a function".into(),
            _ if !self.types.is_complete(ty) => {
                format!("has the incomplete type '{}'", self.spell(ty))
            }
            _ if ty.is(Quals::CONST) => format!("is read-only: it has type '{}'", self.spell(ty)),
            _ => format!("is read-only: '{}' has a const member", self.spell(ty)),
        };
        let (first, last) = self.extent(target);
        let diagnostic =
            planum_base::Diagnostic::error(self.loc(target), format!("{what} {fault}"));
        self.context.report(diagnostic.range(first, last));
        Reported
    }

    pub fn address_of(&mut self, place: ExprId, loc: Loc) -> Checked<ExprId> {
        if !self.tree.is_lvalue(place) {
            bail!(self, loc, "the operand of '&' is not an lvalue");
        }
        if self.bit_field(place).is_some() {
            bail!(self, loc, "cannot take the address of a bit-field");
        }
        if let ExprKind::Local(local) = self.tree[self.tree.whole_object(place)].kind
            && self.tree[local].flags.contains(LocalFlags::REGISTER)
        {
            bail!(
                self,
                loc,
                "cannot take the address of register variable '{}'",
                self.name(self.tree[local].name)
            );
        }
        self.note_addressed(place);
        let pointer = self.types.pointer_to(self.ty(place));
        Ok(self.address_as(place, pointer, loc))
    }

    /// An address in an object at a constant address is an integer constant, for the old
    /// `offsetof`.
    #[inline]
    pub(super) fn address_as(&mut self, place: ExprId, pointer: Type, loc: Loc) -> ExprId {
        if let ExprKind::Deref(base) = self.tree[self.tree.whole_object(place)].kind
            && self.tree.is_number(base)
            && let Some(address) = self.constants().address_of(place)
        {
            return self.int(
                self.types.wrap(pointer, address.offset.into()),
                pointer,
                loc,
            );
        }
        self.node(ExprKind::Address(place), pointer, loc)
    }

    #[inline]
    pub fn dereference(&mut self, pointer: ExprId, loc: Loc) -> Checked<ExprId> {
        let pointer = self.value(pointer)?;
        if self.class(pointer) != Class::Pointer {
            bail!(
                self,
                loc,
                "the operand of '*' has type '{}', which is not a pointer",
                self.spell(self.ty(pointer))
            );
        }
        if self.context.may_warn(Warning::StrictAliasing) {
            self.check_punning(pointer, loc);
        }
        Ok(self.node(
            ExprKind::Deref(pointer),
            self.types.base(self.ty(pointer)),
            loc,
        ))
    }

    pub fn subscript(&mut self, base: ExprId, index: ExprId, loc: Loc) -> Checked<ExprId> {
        let is_vector = self.class(base) == Class::Vector;
        let mut pointer = if is_vector {
            self.first_lane(base, loc)
        } else {
            self.value(base)?
        };
        let mut index = self.value(index)?;
        if self.class(index) == Class::Pointer {
            std::mem::swap(&mut pointer, &mut index);
        }
        if self.class(pointer) != Class::Pointer
            || self.points_to(self.ty(pointer), Class::Function)
        {
            bail!(
                self,
                loc,
                "a value of type '{}' cannot be subscripted",
                self.spell(self.ty(base))
            );
        }
        if !self.class(index).is_integer() {
            bail!(
                self,
                self.loc(index),
                "a subscript has type '{}', which is not an integer",
                self.spell(self.ty(index))
            );
        }
        if self.context.may_warn(Warning::CharSubscripts)
            || self.context.may_warn(Warning::ArrayBounds)
        {
            self.check_subscript(base, index, loc);
        }
        let address = self.offset(Operator::Add, pointer, index, loc)?;
        let element = self.node(
            ExprKind::Deref(address),
            self.types.base(self.ty(address)),
            loc,
        );
        if is_vector && !self.tree.is_lvalue(base) {
            self.tree[element].flags |= ExprFlags::RVALUE;
        }
        Ok(element)
    }

    fn first_lane(&mut self, vector: ExprId, loc: Loc) -> ExprId {
        self.note_addressed(vector);
        let ty = self.ty(vector);
        let pointer = self.types.pointer_to(self.types.base(ty).with(ty.quals()));
        self.node(ExprKind::Address(vector), pointer, loc)
    }

    /// `base->name`
    #[inline(always)]
    pub fn pointed_member(&mut self, base: ExprId, name: Symbol, loc: Loc) -> Checked<ExprId> {
        let pointer = self.value(base)?;
        if self.class(pointer) != Class::Pointer {
            let hint = if self.class(pointer).is_record() {
                "; did you mean '.'?"
            } else {
                ""
            };
            bail!(
                self,
                loc,
                "'->' needs a pointer, not '{}'{hint}",
                self.spell(self.ty(pointer))
            );
        }
        let record = self.node(
            ExprKind::Deref(pointer),
            self.types.base(self.ty(pointer)),
            loc,
        );
        self.member(record, name, loc)
    }

    /// `record.name`
    #[inline(never)]
    pub fn member(&mut self, mut record: ExprId, name: Symbol, loc: Loc) -> Checked<ExprId> {
        loop {
            let outer = self.ty(record);
            let id = self.find_member(outer, name, loc)?;
            let member = self.types[id];
            let ty = self.types.qualify(member.ty, outer.quals() - Quals::ATOMIC);
            if let Some(base) = member.base {
                record = self.shifted_for(record, id, base, loc);
            }
            record = self.node(ExprKind::Member(record, id), ty, loc);
            if member.name == name {
                self.check_use(name, member.availability, loc);
                return Ok(record);
            }
        }
    }

    /// The member of this name, or the anonymous one that holds it.
    #[inline]
    pub(super) fn find_member(
        &mut self,
        record: Type,
        name: Symbol,
        loc: Loc,
    ) -> Checked<MemberId> {
        let members = self.types.members_of(record).indices();
        let hint = self.scopes.info(name).member;
        if members.contains(&(hint as usize)) && self.types.members[hint as usize].name == name {
            return Ok(MemberId::from_u32(hint));
        }
        let Some(index) = self.search_members(record, name) else {
            return Err(self.no_member(record, name, loc));
        };
        self.scopes.info_mut(name).member = index as u32;
        Ok(MemberId::from_u32(index as u32))
    }

    fn search_members(&self, record: Type, name: Symbol) -> Option<usize> {
        let members = self.types.members_of(record);
        let position = members.of(&self.types.members).iter().position(|member| {
            member.name == name
                || member.name == Symbol::EMPTY && self.search_members(member.ty, name).is_some()
        });
        Some(members.indices().start + position?)
    }

    #[cold]
    fn no_member(&mut self, record: Type, name: Symbol, loc: Loc) -> Reported {
        let shown = self.spell(record.unqualified());
        let class = self.types.class(record);
        if !class.is_record() {
            let is_pointer =
                self.points_to(record, Class::Struct) || self.points_to(record, Class::Union);
            let hint = if is_pointer {
                "; did you mean '->'?"
            } else {
                ""
            };
            return error!(
                self,
                loc,
                "'{shown}' is not a struct or union, so it has no member '{}'{hint}",
                self.name(name)
            );
        }
        if !self.types.is_complete(record) {
            return error!(
                self,
                loc,
                "member '{}' of the incomplete type '{shown}'",
                self.name(name)
            );
        }
        let names = self
            .types
            .members_of(record)
            .of(&self.types.members)
            .iter()
            .map(|member| member.name);
        error!(
            self,
            loc,
            "'{shown}' has no member '{}'{}",
            self.name(name),
            self.suggest(name, names)
        )
    }

    /// `__real__` and `__imag__`
    pub fn complex_part(&mut self, operand: ExprId, imaginary: bool, loc: Loc) -> Checked<ExprId> {
        let ty = self.ty(operand);
        match self.types.class(ty) {
            Class::Complex => Ok(match self.complex_constant(operand) {
                Some((real, other)) => {
                    self.rvalue(if imaginary { other } else { real }, self.types.base(ty))
                }
                None => self.node(
                    ExprKind::Part {
                        of: operand,
                        imaginary,
                    },
                    self.types.base(ty).with(ty.quals() - Quals::ATOMIC),
                    loc,
                ),
            }),
            class if class.is_real() && imaginary => {
                let zero = self.number_of(0, ty, loc);
                Ok(self.sequence(operand, zero))
            }
            class if class.is_real() => Ok(operand),
            _ => bail!(
                self,
                loc,
                "a value of type '{}' has no real or imaginary part",
                self.spell(ty)
            ),
        }
    }

    /// The size of a type, which for a variable-length array is not a constant.
    pub(super) fn size_of(&mut self, ty: Type, loc: Loc) -> ExprId {
        let size_t = self.types.size_t;
        match self.types.length(ty) {
            _ if self.is_variably_modified(ty)
                && let Some(size) = self.types.size_variable(ty) =>
            {
                self.node(ExprKind::Local(size), size_t, loc)
            }
            Some(Length::Fixed(count)) if self.types.is_variable_length(ty) => {
                let count = self.int(count.into(), size_t, loc);
                let element = self.size_of(self.types.base(ty), loc);
                self.arithmetic(Operator::Mul, count, element, size_t, loc)
            }
            _ => self.int(self.types.size(ty).into(), size_t, loc),
        }
    }

    fn check_sized(
        &mut self,
        ty: Type,
        operand: Option<ExprId>,
        keyword: &str,
        loc: Loc,
    ) -> Checked<()> {
        if operand.is_some_and(|operand| self.bit_field(operand).is_some()) {
            bail!(self, loc, "'{keyword}' applied to a bit-field");
        }
        if matches!(self.types.class(ty), Class::Void | Class::Function) {
            if !self.mode.in_extension {
                tolerate!(
                    self,
                    PointerArith,
                    loc,
                    "'{keyword}' applied to '{}'",
                    self.spell(ty)
                );
            }
        } else if !self.types.is_complete(ty) {
            bail!(
                self,
                loc,
                "'{keyword}' applied to the incomplete type '{}'",
                self.spell(ty)
            );
        }
        Ok(())
    }

    /// `sizeof`, of a type or of an operand that has it.
    fn size_query(&mut self, ty: Type, operand: Option<ExprId>, loc: Loc) -> Checked<ExprId> {
        self.check_sized(ty, operand, "sizeof", loc)?;
        self.clues.sizes = [self.clues.sizes[1], (loc, ty)];
        let size = self.size_of(ty, loc);
        let Some(operand) = operand else {
            return Ok(size);
        };
        if self.tree.is_number(size) {
            self.note_size_operand(operand, loc);
            return Ok(size);
        }
        Ok(self.sequence(operand, size))
    }

    /// `sizeof`. `sizes` is the number of pending array sizes from before its operand.
    pub fn sizeof_expression(
        &mut self,
        ty: Type,
        operand: Option<ExprId>,
        sizes: usize,
        loc: Loc,
    ) -> Checked<ExprId> {
        let size = self.size_query(ty, operand, loc)?;
        if self.tree.is_number(size) {
            self.drop_sizes(sizes);
        }
        Ok(self.after_sizes(sizes, size))
    }

    /// A member of an object at address zero, with which `offsetof` starts.
    pub fn member_at_zero(
        &mut self,
        record: Type,
        name: Symbol,
        name_loc: Loc,
        loc: Loc,
    ) -> Checked<ExprId> {
        let pointer = self.types.pointer_to(record);
        let null = self.int(0, pointer, loc);
        self.pointed_member(null, name, name_loc)
    }

    /// The value of `offsetof`, for a place in the object at address zero.
    pub fn offset_from_zero(&mut self, place: ExprId, loc: Loc) -> Checked<ExprId> {
        let address = self.address_of(place, loc)?;
        Ok(self.convert(address, self.types.size_t))
    }

    pub fn alignment_query(
        &mut self,
        ty: Type,
        operand: Option<ExprId>,
        loc: Loc,
    ) -> Checked<ExprId> {
        if self.types.length(ty) != Some(Length::Unknown) {
            self.check_sized(ty, operand, "_Alignof", loc)?;
        }
        let natural = self.types.align(ty);
        let align: Align = match operand.map(|operand| self.tree[operand].kind) {
            Some(ExprKind::Local(local)) => natural.max(self.tree[local].align),
            Some(ExprKind::Global(entity)) => {
                self.globals[entity].attributes.align.unwrap_or(natural)
            }
            Some(ExprKind::Member(_, member)) => self.types[member].align,
            _ => natural,
        };
        Ok(self.int(align.bytes().into(), self.types.size_t, loc))
    }
}
