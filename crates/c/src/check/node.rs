//! Adding nodes to the tree, and questions about them that many checks ask.

use planum_base::{Loc, Symbol};
use planum_ir::{Align, Bits};

use super::Checker;
use crate::constant::Constants;
use crate::float::Float;
use crate::ids::LocalId;
use crate::list::List;
use crate::report::Checked;
use crate::tree::{Expr, ExprFlags, ExprId, ExprKind, Local, LocalFlags, Primitive};
use crate::types::{BitField, Class, Quals, Type};

/// How far an expression is searched for side effects, before it is taken to have some.
const MAX_PURE_DEPTH: u32 = 64;

impl Checker<'_> {
    /// Notes that an expression stands in parentheses, or is otherwise a primary expression.
    #[inline]
    pub fn parenthesize(&mut self, expr: ExprId) -> ExprId {
        self.tree[expr].flags |= ExprFlags::PARENTHESIZED;
        expr
    }

    #[inline(always)]
    pub(super) fn node(&mut self, kind: ExprKind, ty: Type, loc: Loc) -> ExprId {
        self.tree.add_expr(Expr {
            kind,
            ty,
            loc,
            flags: ExprFlags::empty(),
        })
    }

    #[inline]
    pub fn ty(&self, expr: ExprId) -> Type {
        self.tree[expr].ty
    }

    #[inline]
    pub fn loc(&self, expr: ExprId) -> Loc {
        self.tree[expr].loc
    }

    #[inline]
    pub fn class(&self, expr: ExprId) -> Class {
        self.types.class(self.ty(expr))
    }

    pub(super) fn points_to(&self, ty: Type, class: Class) -> bool {
        self.types.class(ty) == Class::Pointer && self.types.class(self.types.base(ty)) == class
    }

    /// A constant whose value its integer or pointer type holds.
    #[inline]
    pub fn int(&mut self, value: i128, ty: Type, loc: Loc) -> ExprId {
        self.node(ExprKind::Int(Bits::new(value as u128)), ty, loc)
    }

    pub(super) fn float(&mut self, value: Float, ty: Type, loc: Loc) -> ExprId {
        self.node(ExprKind::Float(Bits::new(value.bits)), ty, loc)
    }

    /// A small number as a constant of any scalar type.
    pub(super) fn number_of(&mut self, value: i32, ty: Type, loc: Loc) -> ExprId {
        let number = self.int(value.into(), Type::INT, loc);
        self.convert(number, ty)
    }

    pub(super) fn float_value(&self, expr: ExprId) -> Option<Float> {
        let ExprKind::Float(bits) = self.tree[expr].kind else {
            return None;
        };
        Some(Float {
            format: self.types[self.ty(expr)].ir,
            bits: bits.get(),
        })
    }

    pub(super) fn primitive(
        &mut self,
        primitive: Primitive,
        args: &[ExprId],
        ty: Type,
        loc: Loc,
    ) -> ExprId {
        let args = List::append(&mut self.tree.args, args);
        self.node(ExprKind::Builtin(primitive, args), ty, loc)
    }

    pub(super) fn constants(&self) -> Constants<'_> {
        Constants {
            tree: &self.tree,
            types: &self.types,
            globals: &self.globals,
        }
    }

    pub fn temporary(&mut self, ty: Type, loc: Loc) -> LocalId {
        let flags = LocalFlags::READ | LocalFlags::WRITTEN;
        self.tree.add_local(Local {
            name: Symbol::EMPTY,
            ty,
            loc,
            flags,
            align: Align::BYTE,
            register: Symbol::EMPTY,
        })
    }

    pub(super) fn set_temporary(&mut self, temporary: LocalId, value: ExprId) -> ExprId {
        let ty = self.tree[temporary].ty;
        let loc = self.loc(value);
        let target = self.node(ExprKind::Local(temporary), ty, loc);
        self.node(ExprKind::Assign(target, value), ty, loc)
    }

    /// `first, second`
    pub(super) fn sequence(&mut self, first: ExprId, second: ExprId) -> ExprId {
        if self.tree.is_number(first) {
            return second;
        }
        self.node(
            ExprKind::Comma(first, second),
            self.ty(second).unqualified(),
            self.loc(second),
        )
    }

    /// Builds an expression that may use a value many times, though it is computed once.
    pub(super) fn with_value(
        &mut self,
        value: ExprId,
        build: impl FnOnce(&mut Self, ExprId) -> ExprId,
    ) -> ExprId {
        let (set, read) = self.keep(value);
        let result = build(self, read);
        self.sequence(set, result)
    }

    /// An expression that computes a value once, and one that reads it afterwards.
    pub(super) fn keep(&mut self, value: ExprId) -> (ExprId, ExprId) {
        if self.tree.is_number(value) {
            return (value, value);
        }
        let ty = self.types.plain(self.ty(value));
        let loc = self.loc(value);
        let kept = self.temporary(ty, loc);
        (
            self.set_temporary(kept, value),
            self.node(ExprKind::Local(kept), ty, loc),
        )
    }

    #[inline]
    pub(super) fn bit_field(&self, expr: ExprId) -> Option<BitField> {
        if let ExprKind::Member(_, member) = self.tree[expr].kind {
            self.types[member].bits
        } else {
            None
        }
    }

    /// `what` ends where "incomplete type" can follow.
    #[inline]
    pub(super) fn require_complete(&mut self, ty: Type, loc: Loc, what: &str) -> Checked<()> {
        if !self.types.is_complete(ty) {
            let sort = if self.types.class(ty) == Class::Function {
                "function"
            } else {
                "incomplete"
            };
            bail!(self, loc, "{what} {sort} type '{}'", self.spell(ty));
        }
        Ok(())
    }

    /// Says yes when in doubt.
    pub(super) fn has_side_effects(&self, expr: ExprId) -> bool {
        !self.is_pure(expr, MAX_PURE_DEPTH)
    }

    fn is_pure(&self, expr: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let pure = |operand| depth > 0 && self.is_pure(operand, depth - 1);
        match self.tree[expr].kind {
            _ if self.ty(expr).is(Quals::VOLATILE | Quals::ATOMIC) => false,
            Int(_) | Float(_) | Local(_) | Global(_) | String(_) | Current | Operand => true,
            Deref(a) | Member(a, _) | Part { of: a, .. } | Address(a) | Convert(a) => pure(a),
            Negate(a) | Complement(a) | Not(a) => pure(a),
            Binary(_, a, b)
            | Compare(_, a, b)
            | And(a, b)
            | Or(a, b)
            | Comma(a, b)
            | Complex(a, b) => pure(a) && pure(b),
            Offset { pointer, index, .. } => pure(pointer) && pure(index),
            Conditional(a, b, c)
            | OrElse {
                tested: a,
                then: b,
                otherwise: c,
            } => pure(a) && pure(b) && pure(c),
            Builtin(
                Primitive::Expect
                | Primitive::Unary(_)
                | Primitive::Bitcast
                | Primitive::FloatCompare(_),
                args,
            ) => args.of(&self.tree.args).iter().all(|&arg| pure(arg)),
            Literal(..) | Assign(..) | Update { .. } | Call(..) | Builtin(..) | Statements(..) => {
                false
            }
        }
    }
}
