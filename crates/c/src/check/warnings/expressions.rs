//! Warnings about values: those that are unused, change in a conversion, or are out of range.

use planum_base::{Diagnostic, Loc, Symbol, Warning};

use crate::attributes::AttributeFlags;
use crate::check::{BinaryOperator, Checker};
use crate::globals::EntityFlags;
use crate::tree::{Expr, ExprFlags, ExprId, ExprKind, LocalFlags, Operator, Primitive, Relation};
use crate::types::{Class, Length, Quals, Type, wrap_to_width};

/// How far the analyses of values look into an expression.
const MAX_DEPTH: u32 = 16;

impl Checker<'_> {
    pub(in crate::check) fn check_unused_value(&mut self, expr: ExprId) {
        use ExprKind::*;
        let Expr { kind, ty, loc, .. } = self.tree[expr];
        let is_useless = match kind {
            Call(..) => return self.check_unused_result(expr, false),
            Comma(_, last) if !matches!(self.tree[last].kind, Comma(..)) => {
                return self.check_unused_value(last);
            }
            _ if !self.context.may_warn(Warning::UnusedValue) => false,
            _ if self.types.class(ty) == Class::Void || ty.is(Quals::VOLATILE | Quals::ATOMIC) => {
                false
            }
            Local(local) => self.tree[local].name != Symbol::EMPTY,
            Global(_)
            | Member(..)
            | Deref(_)
            | Negate(_)
            | Complement(_)
            | Not(_)
            | Binary(..)
            | Compare(..)
            | Offset { .. } => true,
            And(..) | Or(..) | Conditional(..) => !self.has_side_effects(expr),
            _ => false,
        };
        if is_useless && !loc.is_in_macro() && !self.mode.unevaluated {
            let (first, last) = self.extent(expr);
            self.context.report(
                Diagnostic::warning(Warning::UnusedValue, loc, "this value is not used")
                    .range(first, last),
            );
        }
    }

    #[inline]
    pub(in crate::check) fn check_unused_result(&mut self, expr: ExprId, is_cast_away: bool) {
        let insists = if is_cast_away {
            AttributeFlags::empty()
        } else {
            AttributeFlags::NODISCARD
        } | AttributeFlags::WARN_UNUSED_RESULT;
        if let ExprKind::Call(callee, _) = self.tree[expr].kind
            && let ExprKind::Global(function) = self.tree[callee].kind
            && self.globals[function].attributes.has(insists)
            && self.class(expr) != Class::Void
            && !self.mode.unevaluated
        {
            warn!(
                self,
                UnusedResult,
                self.loc(expr),
                "the result of '{}' must be used",
                self.name(self.globals[function].name)
            );
        }
    }

    pub(in crate::check) fn check_condition(&mut self, condition: ExprId) {
        let Expr {
            kind, loc, flags, ..
        } = self.tree[condition];
        let name = match kind {
            ExprKind::Binary(..) | ExprKind::Conditional(..) => {
                return self.check_number_as_condition(condition);
            }
            ExprKind::Assign(..) if !flags.contains(ExprFlags::PARENTHESIZED) => {
                return warn!(
                    self,
                    Parentheses, loc, "an assignment is used as a condition; did you mean '=='?"
                );
            }
            ExprKind::Address(place)
                if !loc.is_in_macro() && self.tree[place].flags.is_empty() && flags.is_empty() =>
            {
                match self.tree[place].kind {
                    ExprKind::Local(local) => self.tree[local].name,
                    ExprKind::Global(entity)
                        if !self.globals[entity]
                            .attributes
                            .has(AttributeFlags::WEAK | AttributeFlags::WEAKREF)
                            && !self.has_weak_pragmas() =>
                    {
                        self.globals[entity].name
                    }
                    _ => return,
                }
            }
            _ => return,
        };
        warn!(
            self,
            Address,
            loc,
            "the address of '{}' is never null",
            self.name(name)
        );
    }

    /// Operators that are often misread when they meet without parentheses.
    pub fn check_precedence(&mut self, outer: BinaryOperator, left: ExprId, right: ExprId) {
        use BinaryOperator::{Arithmetic, Comparison};
        use Operator::{Add, And, Or, Shl, Shr, Sub, Xor};
        for operand in [left, right] {
            let inner = match self.tree[operand].kind {
                _ if self.tree[operand].flags.contains(ExprFlags::PARENTHESIZED) => continue,
                ExprKind::Binary(op, ..) => Arithmetic(op),
                ExprKind::Compare(relation, ..) => Comparison(relation),
                ExprKind::And(..) => BinaryOperator::And,
                _ => continue,
            };
            let is_misleading = matches!(
                (outer, inner),
                (BinaryOperator::Or, BinaryOperator::And)
                    | (
                        Arithmetic(Shl | Shr | And | Or | Xor),
                        Arithmetic(Add | Sub)
                    )
                    | (Arithmetic(Or), Arithmetic(And | Xor))
                    | (Arithmetic(Xor), Arithmetic(And))
                    | (Arithmetic(And | Or | Xor) | Comparison(_), Comparison(_))
            );
            if is_misleading
                && self
                    .context
                    .warns_at(Warning::Parentheses, self.loc(operand))
            {
                let message = format!(
                    "'{}' within '{}' is easily misread; add parentheses",
                    inner.symbol(),
                    outer.symbol()
                );
                let (first, last) = self.extent(operand);
                let diagnostic =
                    Diagnostic::warning(Warning::Parentheses, self.loc(operand), message);
                self.context.report(diagnostic.range(first, last));
            }
        }
    }

    /// An implicit conversion between arithmetic types.
    pub(in crate::check) fn check_narrowing(&mut self, value: ExprId, converted: ExprId) {
        let from = self.ty(value).unqualified();
        let to = self.ty(converted);
        let loc = self.loc(value);
        let source = self.types.class(from);
        let target = self.types.class(to);
        if self.mode.unevaluated || target == Class::Bool {
            return;
        }
        if let (Some(old), Some(new)) = (self.tree.int_value(value), self.tree.int_value(converted))
        {
            if old != new
                && [true, false]
                    .into_iter()
                    .all(|signed| wrap_to_width(old, self.types.bits(to), signed) != old)
                && !self.is_complemented_mask(from, old, to)
            {
                warn!(
                    self,
                    Overflow,
                    loc,
                    "conversion from '{}' to '{}' changes the value from {old} to {new}",
                    self.spell(from),
                    self.spell(to)
                );
            }
            return;
        }
        let may_change = match (source.is_float(), target.is_float()) {
            _ if self.tree.is_number(value) || !source.is_real() || !target.is_real() => false,
            (true, true) => self.types.size(to) < self.types.size(from),
            (true, false) => true,
            (false, true) => false,
            (false, false) => self.needed_bits(value) > self.types.bits(to),
        };
        if may_change {
            warn!(
                self,
                Conversion,
                loc,
                "conversion from '{}' to '{}' may change the value",
                self.spell(from),
                self.spell(to)
            );
        }
    }

    /// An unsigned constant such as `~1u` loses only copies of its top bit in a signed type.
    fn is_complemented_mask(&self, from: Type, value: i128, to: Type) -> bool {
        let as_signed = wrap_to_width(value, self.types.bits(from), true);
        self.types.is_signed(to) && self.types.wrap(to, as_signed) == as_signed
    }

    /// How many bits an integer needs, if its operations are taken not to carry.
    pub(in crate::check) fn needed_bits(&self, expr: ExprId) -> u32 {
        self.significant_bits(expr, MAX_DEPTH)
    }

    fn significant_bits(&self, expr: ExprId, depth: u32) -> u32 {
        let own = self.types.bits(self.ty(expr));
        let bits = |operand| {
            if depth == 0 {
                0
            } else {
                self.significant_bits(operand, depth - 1)
            }
        };
        own.min(match self.tree[expr].kind {
            ExprKind::Int(value) => {
                128 - (value.get() as i128 ^ (value.get() as i128) >> 127).leading_zeros()
            }
            ExprKind::Convert(operand) if self.class(operand).is_integer() => bits(operand),
            ExprKind::Binary(Operator::And | Operator::Rem, a, b) => bits(a).min(bits(b)),
            ExprKind::Binary(Operator::Shr, a, b) => {
                bits(a).saturating_sub(self.tree.int_value(b).unwrap_or(0) as u32)
            }
            ExprKind::Binary(_, a, b) | ExprKind::Conditional(_, a, b) => bits(a).max(bits(b)),
            ExprKind::Negate(a) | ExprKind::Complement(a) | ExprKind::Comma(_, a) => bits(a),
            ExprKind::Compare(..) | ExprKind::Not(_) | ExprKind::And(..) | ExprKind::Or(..) => 1,
            _ => self.bit_field(expr).map_or(own, |field| field.width.into()),
        })
    }

    #[inline]
    pub(in crate::check) fn check_shift_count(&mut self, count: ExprId, ty: Type, loc: Loc) {
        match self.tree.int_value(count) {
            _ if self.mode.unevaluated => {}
            Some(..0) => warn!(self, ShiftCountNegative, loc, "the shift count is negative"),
            Some(count) if count >= self.types.bits(ty).into() => {
                warn!(
                    self,
                    ShiftCountOverflow,
                    loc,
                    "the shift count {count} is not less than the width of '{}'",
                    self.spell(ty)
                );
            }
            _ => {}
        }
    }

    /// The operands are as they were written; `common` is the type in which they are compared.
    pub(in crate::check) fn check_comparison(
        &mut self,
        relation: Relation,
        left: ExprId,
        right: ExprId,
        common: Type,
        loc: Loc,
    ) {
        if self.mode.unevaluated
            || !self.types.class(common).is_integer()
            || self.tree.is_number(left) && self.tree.is_number(right)
        {
            return;
        }
        let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
        for (one, other) in [(left, right), (right, left)] {
            if self.types.is_signed(common) {
                break;
            }
            let is_small = self.needed_bits(other) < self.types.bits(common);
            if !(self.is_never_negative(one, MAX_DEPTH) || is_equality && is_small) {
                let a = self.ty(left).unqualified();
                let b = self.ty(right).unqualified();
                return warn!(
                    self,
                    SignCompare,
                    loc,
                    "comparison of '{}' and '{}', which differ in sign",
                    self.spell(a),
                    self.spell(b)
                );
            }
        }
        if !loc.is_in_macro() && !self.loc(right).is_in_macro() && !self.loc(left).is_in_macro() {
            self.check_limits(relation, left, right, loc);
        }
    }

    fn is_never_negative(&self, expr: ExprId, depth: u32) -> bool {
        use ExprKind::*;
        let holds = |operand| depth == 0 || self.is_never_negative(operand, depth - 1);
        match self.tree[expr].kind {
            _ if !self.types.is_signed(self.ty(expr)) => true,
            Int(value) => value.get() as i128 >= 0,
            Compare(..)
            | Not(_)
            | And(..)
            | Or(..)
            | Builtin(Primitive::Unary(_) | Primitive::Expect, _)
            | Statements(..)
            | OrElse { .. } => true,
            Convert(a) => {
                self.class(a).is_integer()
                    && holds(a)
                    && (self.types.is_signed(self.ty(a))
                        || self.types.size(self.ty(a)) < self.types.size(self.ty(expr)))
            }
            Binary(Operator::And, a, b) => holds(a) || holds(b),
            Binary(Operator::Rem | Operator::Shr | Operator::Shl, a, _)
            | Comma(_, a)
            | Assign(_, a) => holds(a),
            Binary(Operator::Sub | Operator::ExactDiv, ..) => false,
            Binary(_, a, b) | Conditional(_, a, b) => holds(a) && holds(b),
            // A temporary belongs to a builtin such as `abs`, and gcc may know the value of a
            // constant variable.
            Negate(a) if let Local(local) = self.tree[a].kind => {
                self.tree[local].name == Symbol::EMPTY
            }
            Local(local) => {
                self.tree[local].name == Symbol::EMPTY
                    || self.ty(expr).is(Quals::CONST)
                        && !self.tree[local].flags.contains(LocalFlags::PARAMETER)
            }
            Global(entity) => {
                self.ty(expr).is(Quals::CONST) && self.globals[entity].is(EntityFlags::DEFINED)
            }
            _ => false,
        }
    }

    /// Whether a constant is written as a number, and not by a name.
    pub(super) fn is_literal(&self, constant: ExprId) -> bool {
        let line = self.context.sources.line_around(self.loc(constant));
        line.is_some_and(|(_, text)| text.first().is_some_and(u8::is_ascii_digit))
    }

    /// `value relation literal`, where the value's type settles the answer.
    fn check_limits(&mut self, relation: Relation, value: ExprId, literal: ExprId, loc: Loc) {
        let ty = self.ty(value).unqualified();
        let Some(limit) = self.tree.int_value(literal) else {
            return;
        };
        if self.types.is_enum(ty)
            || self.types.class(ty) == Class::Bool
            || self.types.size(ty) > 8
            || limit < 0
            || !self.tree.is_place(value)
        {
            return;
        }
        let most = (1i128 << (self.types.bits(ty) - u32::from(self.types.is_signed(ty)))) - 1;
        let is_settled = match relation {
            Relation::Lt | Relation::Ge if limit == 0 => !self.types.is_signed(ty),
            _ => limit > most && self.types.size(ty) < 4,
        };
        if is_settled && self.is_literal(literal) {
            let outcome = relation.holds(Some(most.cmp(&limit)));
            warn!(
                self,
                TypeLimits,
                loc,
                "this comparison is always {outcome}, given the range of '{}'",
                self.spell(ty)
            );
        }
    }

    pub(in crate::check) fn check_subscript(&mut self, array: ExprId, index: ExprId, loc: Loc) {
        let Some(position) = self.tree.int_value(index) else {
            if self.class(index) == Class::Char && self.class(array) == Class::Array {
                warn!(
                    self,
                    CharSubscripts, loc, "this subscript has type 'char', which may be negative"
                );
            }
            return;
        };
        let is_named = matches!(
            self.tree[array].kind,
            ExprKind::Local(_) | ExprKind::Global(_)
        );
        let length = match self.types.length(self.ty(array)) {
            Some(Length::Fixed(length @ 1..)) if is_named => length,
            _ => return,
        };
        let may_be_one_past = self.mode.in_address
            || self.types.class(self.types.base(self.ty(array))) == Class::Array;
        let is_outside = !(0..i128::from(length) + i128::from(may_be_one_past)).contains(&position);
        // gcc finds these only when it optimizes.
        if is_outside
            && self.is_optimizing()
            && !self.mode.unevaluated
            && !loc.is_in_macro()
            && !self.loc(index).is_in_macro()
        {
            warn!(
                self,
                ArrayBounds,
                loc,
                "subscript {position} is outside the bounds of '{}'",
                self.spell(self.ty(array))
            );
        }
    }

    /// Notes `sizeof` of a local pointer, which is often a mistake.
    pub(in crate::check) fn note_size_operand(&mut self, operand: ExprId, loc: Loc) {
        if let ExprKind::Local(local) = self.tree[operand].kind
            && self.class(operand) == Class::Pointer
        {
            self.clues.pointer_size = Some((loc, local));
            if self.tree[local].flags.contains(LocalFlags::WAS_ARRAY) {
                warn!(
                    self,
                    SizeofArrayArgument,
                    loc,
                    "'{}' is a parameter, so this is the size of a pointer",
                    self.name(self.tree[local].name)
                );
            }
        }
    }

    #[inline]
    pub(in crate::check) fn check_returned_address(&mut self, mut expr: ExprId, result: Type) {
        let loc = self.loc(expr);
        let mut is_address = self.class(expr) == Class::Array;
        while self.types.class(result) == Class::Pointer {
            expr = match self.tree[expr].kind {
                ExprKind::Convert(inner) | ExprKind::Offset { pointer: inner, .. }
                    if !is_address && self.class(inner) == Class::Pointer =>
                {
                    inner
                }
                ExprKind::Address(inner) | ExprKind::Deref(inner)
                    if is_address == matches!(self.tree[expr].kind, ExprKind::Deref(_)) =>
                {
                    is_address = !is_address;
                    inner
                }
                ExprKind::Member(record, _) if is_address => record,
                ExprKind::Local(_) | ExprKind::Literal(..) if is_address => {
                    return warn!(
                        self,
                        ReturnLocalAddr, loc, "this returns the address of a local variable"
                    );
                }
                _ => return,
            };
        }
    }
}
