//! Conversions: implicit, as if by assignment, and by casts.

use planum_base::{Loc, Warning};
use planum_ir::Bits;

use super::Checker;
use crate::constant::read_number;
use crate::globals::{Base, EntityFlags};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{Expr, ExprFlags, ExprId, ExprKind, InitItem};
use crate::types::{Class, Quals, Type, TypeFlags};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub enum Purpose {
    Assignment,
    Initialization,
    Return,
    /// Numbered from 1.
    Argument(u32),
}

impl std::fmt::Display for Purpose {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Purpose::Assignment => f.write_str("assignment"),
            Purpose::Initialization => f.write_str("initialization"),
            Purpose::Return => f.write_str("return"),
            Purpose::Argument(number) => write!(f, "argument {number}"),
        }
    }
}

impl Checker<'_> {
    /// An expression where a value is wanted: arrays and functions decay (C11 6.3.2.1). It may
    /// still be void.
    #[inline(always)]
    pub fn value(&mut self, expr: ExprId) -> Checked<ExprId> {
        let ty = self.ty(expr);
        if self.types.class(ty).is_scalar()
            && !ty.is(Quals::CONST)
            && !self.mode.in_static_initializer
        {
            return Ok(expr);
        }
        self.unusual_value(expr)
    }

    #[inline(never)]
    fn unusual_value(&mut self, expr: ExprId) -> Checked<ExprId> {
        let Expr { ty, loc, .. } = self.tree[expr];
        match self.types.class(ty) {
            Class::Array => {
                self.note_addressed(expr);
                let pointer = self.types.pointer_to(self.types.base(ty));
                Ok(self.address_as(expr, pointer, loc))
            }
            Class::Function => {
                let pointer = self.types.pointer_to(ty);
                Ok(self.address_as(expr, pointer, loc))
            }
            Class::Void => Ok(expr),
            Class::Struct | Class::Union => self
                .require_complete(ty, loc, "use of a value of")
                .map(|()| expr),
            Class::Vector => Ok(expr),
            _ if self.mode.in_static_initializer || self.is_constexpr(expr) => {
                Ok(self.read_constant(expr).unwrap_or(expr))
            }
            _ => Ok(expr),
        }
    }

    #[inline]
    fn is_constexpr(&self, expr: ExprId) -> bool {
        match self.tree[self.tree.whole_object(expr)].kind {
            ExprKind::Global(entity) => self.globals[entity].is(EntityFlags::CONSTEXPR),
            _ => false,
        }
    }

    /// The value of a scalar in an object that never changes.
    fn read_constant(&mut self, place: ExprId) -> Option<ExprId> {
        let ty = self.types.plain(self.ty(place));
        let loc = self.loc(place);
        let bits = self.bit_field(place);
        if !self.tree.is_place(place) {
            return None;
        }
        if let ExprKind::Local(local) = self.tree[place].kind {
            let &(_, value) = self
                .function
                .as_ref()?
                .constants
                .iter()
                .rfind(|&&(known, _)| known == local)?;
            return Some(self.node(self.tree[value].kind, ty, loc));
        }
        if self.types.class(ty) == Class::Complex {
            let part = self.types.base(ty);
            let [real, imaginary] = [false, true].map(|imaginary| {
                self.node(
                    ExprKind::Part {
                        of: place,
                        imaginary,
                    },
                    part,
                    loc,
                )
            });
            let kind = ExprKind::Complex(self.read_constant(real)?, self.read_constant(imaginary)?);
            return Some(self.node(kind, ty, loc));
        }
        let constants = self.constants();
        let (bytes, relocs, offset) = constants.contents(place)?;
        let size = bits.map_or(self.types.size(ty), |bits| bits.bytes().into());
        let first = relocs.partition_point(|reloc| reloc.offset + u64::from(reloc.size) <= offset);
        let Some(&reloc) = relocs
            .get(first)
            .filter(|reloc| reloc.offset < offset + size)
        else {
            let number = Bits::new(read_number(&self.types, bytes, offset, ty, bits) as u128);
            let kind = if self.types.class(ty).is_float() {
                ExprKind::Float(number)
            } else {
                ExprKind::Int(number)
            };
            return Some(self.node(kind, ty, loc));
        };
        if (reloc.offset, reloc.size.into(), reloc.minus) != (offset, size, None)
            || self.types.class(ty).is_float()
        {
            return None;
        }
        let target = match reloc.target {
            Base::Entity(entity) => {
                self.node(ExprKind::Global(entity), self.globals[entity].ty, loc)
            }
            Base::String(string) => self.node(
                ExprKind::String(string),
                self.globals.strings[string].ty,
                loc,
            ),
        };
        let pointer = self.node(ExprKind::Address(target), Type::VOID_POINTER, loc);
        let index = self.int(reloc.addend.into(), self.types.ptrdiff_t, loc);
        let address = self.node(
            ExprKind::Offset {
                pointer,
                index,
                stride: 1,
            },
            Type::VOID_POINTER,
            loc,
        );
        Some(self.convert(address, ty))
    }

    /// An expression whose value is dropped.
    #[inline]
    pub fn discarded(&mut self, expr: ExprId) -> Checked<ExprId> {
        if !matches!(
            self.tree[expr].kind,
            ExprKind::Assign(..) | ExprKind::Update { .. }
        ) {
            self.check_unused_value(expr);
        }
        self.value(expr)
    }

    /// A value that is tested against zero.
    #[inline]
    pub fn condition(&mut self, expr: ExprId) -> Checked<ExprId> {
        let value = self.value(expr)?;
        if !self.class(value).is_scalar() {
            bail!(
                self,
                self.loc(value),
                "a value of type '{}' is used where a scalar is needed",
                self.spell(self.ty(value))
            );
        }
        if matches!(
            self.tree[value].kind,
            ExprKind::Assign(..)
                | ExprKind::Address(_)
                | ExprKind::Binary(..)
                | ExprKind::Conditional(..)
        ) {
            self.check_condition(value);
        }
        Ok(value)
    }

    /// Converts without any check. It gives the same node if the type is already right.
    #[inline(always)]
    pub(super) fn convert(&mut self, expr: ExprId, ty: Type) -> ExprId {
        let from = self.ty(expr).unqualified();
        if from == ty.unqualified() || self.types.plain(from) == self.types.plain(ty) {
            return expr;
        }
        self.conversion(expr, ty.unqualified())
    }

    #[inline(never)]
    pub(super) fn conversion(&mut self, expr: ExprId, ty: Type) -> ExprId {
        self.fold_conversion(expr, ty)
            .unwrap_or_else(|| self.wrapping_node(ExprKind::Convert(expr), ty, self.loc(expr)))
    }

    /// The same value, in a node that is not an lvalue and has none of the operand's syntax.
    pub(super) fn rvalue(&mut self, expr: ExprId, ty: Type) -> ExprId {
        let converted = self.convert(expr, ty);
        match self.tree[converted] {
            _ if converted != expr => converted,
            Expr {
                kind: kind @ (ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Complex(..)),
                loc,
                ..
            } => self.node(kind, ty.unqualified(), loc),
            Expr { loc, .. } => self.node(ExprKind::Convert(expr), ty.unqualified(), loc),
        }
    }

    /// The type of a value after the integer promotions, which see a bit-field's width.
    #[inline]
    pub(super) fn promoted_type(&mut self, expr: ExprId) -> Type {
        let Expr { kind, ty, .. } = self.tree[expr];
        let promoted = self.types.promoted(ty);
        match kind {
            _ if promoted == Type::INT => promoted,
            ExprKind::Member(..)
            | ExprKind::Assign(..)
            | ExprKind::Update { .. }
            | ExprKind::Comma(..)
            | ExprKind::Statements(..) => self.promoted_bit_field(expr).unwrap_or(promoted),
            _ => promoted,
        }
    }

    #[inline]
    pub(super) fn promote(&mut self, expr: ExprId) -> ExprId {
        let ty = self.promoted_type(expr);
        self.convert(expr, ty)
    }

    /// C11 6.3.2.3p3
    #[inline]
    pub(super) fn is_null_pointer(&self, expr: ExprId) -> bool {
        let ty = self.ty(expr);
        self.tree.int_value(expr) == Some(0)
            && (self.types.class(ty).is_integer()
                || self.points_to(ty, Class::Void) && self.types.base(ty).quals().is_empty())
    }

    /// C11 6.5.16.1. A pointer keeps its own type, since all have one representation.
    pub(super) fn assignment_conversion(
        &mut self,
        expr: ExprId,
        to: Type,
        purpose: Purpose,
    ) -> Checked<ExprId> {
        let value = self.value(expr)?;
        let from = self.ty(value);
        if from.unqualified() == to.unqualified() && from.unqualified() != Type::VOID {
            return Ok(value);
        }
        let loc = self.loc(value);
        match (self.types.class(from), self.types.class(to)) {
            (Class::Pointer, Class::Pointer) => {
                self.check_pointer_assignment(value, to, purpose);
                return Ok(value);
            }
            (source, target) if source.is_arithmetic() && target.is_arithmetic() => {
                if self.context.may_warn(Warning::EnumConversion) {
                    self.check_enum_conversion(value, to);
                }
                let converted = self.convert(value, to);
                if self.tree.is_number(value) || self.context.may_warn(Warning::Conversion) {
                    self.check_narrowing(value, converted);
                }
                return Ok(converted);
            }
            (Class::Pointer, Class::Bool) => {}
            (source, Class::Pointer) if source.is_integer() => {
                if !self.is_null_pointer(value) {
                    tolerate!(
                        self,
                        IntConversion,
                        loc,
                        "{purpose} makes '{}' from the integer type '{}' without a cast",
                        self.spell(to),
                        self.spell(from)
                    );
                }
            }
            (Class::Pointer, target) if target.is_integer() => {
                tolerate!(
                    self,
                    IntConversion,
                    loc,
                    "{purpose} makes the integer type '{}' from '{}' without a cast",
                    self.spell(to),
                    self.spell(from)
                );
            }
            (Class::Void, _) => bail!(
                self,
                loc,
                "{purpose} needs a value, but this expression is void"
            ),
            (Class::Vector, Class::Vector) if self.are_interchangeable_vectors(from, to) => {}
            (source, _) if source.is_record() && self.types.compatible_unqualified(from, to) => {}
            _ => bail!(
                self,
                loc,
                "incompatible types in {purpose}: '{}' is given where '{}' is needed",
                self.spell(from),
                self.spell(to)
            ),
        }
        Ok(self.convert(value, to))
    }

    fn check_pointer_assignment(&mut self, value: ExprId, to: Type, purpose: Purpose) {
        let from = self.ty(value);
        let loc = self.loc(value);
        let source = self.types.base(from);
        let target = self.types.base(to);
        let classes = [self.types.class(source), self.types.class(target)];
        if classes.contains(&Class::Void) {
            self.check_function_pointer_mix(value, to, loc);
        } else if !self.types.compatible_unqualified(source, target)
            || source.is(Quals::ATOMIC) != target.is(Quals::ATOMIC)
        {
            if classes.iter().all(|class| class.is_integer())
                && classes[0] != classes[1]
                && self.types.unsigned(source) == self.types.unsigned(target)
            {
                tolerate!(
                    self,
                    PointerSign,
                    loc,
                    "{purpose} converts '{}' to '{}', whose target differs in sign",
                    self.spell(from),
                    self.spell(to)
                );
            } else {
                tolerate!(
                    self,
                    IncompatiblePointerTypes,
                    loc,
                    "{purpose} converts '{}' to the incompatible pointer type '{}'",
                    self.spell(from),
                    self.spell(to)
                );
                return;
            }
        }
        let lost = source.quals() - target.quals() - Quals::ATOMIC;
        // No function is written through its pointer.
        if !lost.is_empty() && !classes.contains(&Class::Function) {
            tolerate!(
                self,
                DiscardedQualifiers,
                loc,
                "{purpose} discards '{}' from the target of '{}'",
                lost.spelling(),
                self.spell(from)
            );
        }
    }

    /// An argument for a transparent union becomes the union's first member.
    pub(super) fn argument_conversion(
        &mut self,
        expr: ExprId,
        to: Type,
        purpose: Purpose,
    ) -> Checked<ExprId> {
        let Some(passed) = self
            .types
            .has(to, TypeFlags::TRANSPARENT)
            .then(|| self.transparent_member(to))
            .flatten()
        else {
            return self.assignment_conversion(expr, to, purpose);
        };
        let value = self.value(expr)?;
        let from = self.ty(value);
        let members = self.types.members_of(to);
        if self.types.compatible_unqualified(from, to) {
            let first = crate::types::MemberId::from_u32(members.indices().start as u32);
            return Ok(self.node(ExprKind::Member(value, first), passed, self.loc(value)));
        }
        let accepts = |ty: Type| match (self.types.class(ty), self.types.class(from)) {
            (Class::Pointer, Class::Pointer) => {
                self.points_to(ty, Class::Void)
                    || self.points_to(from, Class::Void)
                    || self
                        .types
                        .compatible_unqualified(self.types.base(ty), self.types.base(from))
            }
            (class, _) => {
                class == Class::Pointer && self.is_null_pointer(value)
                    || self.types.compatible_unqualified(ty, from)
            }
        };
        match members
            .of(&self.types.members)
            .iter()
            .find(|member| accepts(member.ty))
            .map(|member| member.ty)
        {
            Some(member)
                if self.types.size(member) == self.types.size(passed)
                    && self.types.class(member).is_scalar() =>
            {
                let value = self.convert(value, member);
                Ok(if self.types[member].ir == self.types[passed].ir {
                    value
                } else {
                    self.bitcast(value, passed)
                })
            }
            _ => self.assignment_conversion(value, passed, purpose),
        }
    }

    pub fn cast(&mut self, operand: ExprId, to: Type, loc: Loc) -> Checked<ExprId> {
        let mut value = self.value(operand)?;
        let from = self.ty(value);
        let same_size = self.types.size(from) == self.types.size(to);
        match (self.types.class(from), self.types.class(to)) {
            (_, Class::Void) => self.check_unused_result(value, true),
            (Class::Pointer, Class::Pointer) => {
                self.check_function_pointer_mix(value, to, loc);
                let lost = self.types.base(from).quals() - self.types.base(to).quals();
                if !lost.is_empty() {
                    warn!(
                        self,
                        CastQual,
                        loc,
                        "cast discards '{}' from the pointer's target",
                        lost.spelling()
                    );
                }
            }
            (source, target) if source.is_arithmetic() && target.is_arithmetic() => {}
            (Class::Pointer, target) if target.is_integer() => {
                if !same_size && target != Class::Bool && !self.types.is_enum(to) {
                    warn!(
                        self,
                        PointerToIntCast,
                        loc,
                        "cast from a pointer to an integer of different size"
                    );
                }
            }
            (source, Class::Pointer) if source.is_integer() => {
                if !same_size
                    && source != Class::Bool
                    && !self.tree.is_number(value)
                    && !self.types.is_enum(from)
                {
                    warn!(
                        self,
                        IntToPointerCast,
                        loc,
                        "cast to a pointer from an integer of different size"
                    );
                }
            }
            (Class::Vector, other) | (other, Class::Vector)
                if same_size && (other == Class::Vector || other.is_integer()) => {}
            (source, _) if source.is_record() && self.types.compatible_unqualified(from, to) => {
                self.extension(loc, "a cast to a struct or union");
            }
            (_, Class::Union) => value = self.union_holding(value, to, loc)?,
            _ => bail!(
                self,
                loc,
                "cannot cast '{}' to '{}'",
                self.spell(from),
                self.spell(to)
            ),
        }
        let result = self.rvalue(value, to);
        let node = &mut self.tree[result];
        node.loc = loc;
        node.flags = ExprFlags::CAST;
        Ok(result)
    }

    fn union_holding(&mut self, value: ExprId, union: Type, loc: Loc) -> Checked<ExprId> {
        self.extension(loc, "a cast to a union");
        let members = self.types.members_of(union).of(&self.types.members);
        let Some(member) = members
            .iter()
            .find(|member| self.types.compatible_unqualified(member.ty, self.ty(value)))
        else {
            bail!(
                self,
                loc,
                "'{}' has no member of type '{}'",
                self.spell(union),
                self.spell(self.ty(value))
            );
        };
        let item = InitItem {
            offset: 0,
            ty: member.ty,
            bits: member.bits,
            value: Some(value),
        };
        let local = self.temporary(union.unqualified(), loc);
        let items = List::append(&mut self.tree.items, &[item]);
        Ok(self.node(ExprKind::Literal(local, items), union.unqualified(), loc))
    }
}
