//! Builds operations whose operands already have the right types, and folds them if those are
//! constant.

use std::cmp::Ordering;

use planum_base::Loc;
use planum_ir::Bits;

use super::Checker;
use crate::attributes::AttributeFlags;
use crate::code_options::SignedOverflow;
use crate::constant::Address;
use crate::float::{Exactness, Float};
use crate::globals::{Base, EntityFlags};
use crate::tree::{ExprId, ExprKind, Operator, Primitive, Relation};
use crate::types::{Class, Type};

impl Relation {
    pub fn is_equality(self) -> bool {
        matches!(self, Relation::Eq | Relation::Ne)
    }
    pub fn holds(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else {
            return self == Relation::Ne;
        };
        match self {
            Relation::Eq => order.is_eq(),
            Relation::Ne => order.is_ne(),
            Relation::Lt => order.is_lt(),
            Relation::Le => order.is_le(),
            Relation::Gt => order.is_gt(),
            Relation::Ge => order.is_ge(),
        }
    }
}

/// The result in 128 bits, to be wrapped to its type; `None` where it has no meaning.
fn fold_integers(op: Operator, a: i128, b: i128, signed: bool) -> Option<i128> {
    let x = a as u128;
    let y = b as u128;
    Some(match op {
        Operator::Add => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div | Operator::ExactDiv | Operator::Rem if b == 0 => return None,
        Operator::Div | Operator::ExactDiv if signed => a.wrapping_div(b),
        Operator::Div | Operator::ExactDiv => (x / y) as i128,
        Operator::Rem if signed => a.wrapping_rem(b),
        Operator::Rem => (x % y) as i128,
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Shl | Operator::Shr if b < 0 => return None,
        Operator::Shl => x.unbounded_shl(b.min(128) as u32) as i128,
        Operator::Shr if signed => a >> b.min(127),
        Operator::Shr => x.unbounded_shr(b.min(128) as u32) as i128,
    })
}

impl Checker<'_> {
    /// Whether the expression must be a constant, so that nothing can be left for run time.
    pub(super) fn needs_value_now(&self) -> bool {
        self.mode.in_static_initializer || self.mode.needs_constant
    }

    /// Whether a scalar is known to be zero, or known not to be.
    #[inline]
    pub fn truth(&self, expr: ExprId) -> Option<bool> {
        match self.tree[expr].kind {
            ExprKind::Int(bits) => Some(bits.get() != 0),
            ExprKind::Float(_) | ExprKind::Complex(..) | ExprKind::Address(_) => {
                self.unusual_truth(expr)
            }
            _ if self.mode.in_static_initializer => self.unusual_truth(expr),
            _ => None,
        }
    }

    fn unusual_truth(&self, expr: ExprId) -> Option<bool> {
        if let Some((real, imaginary)) = self.complex_constant(expr) {
            return Some(self.truth(real)? || self.truth(imaginary)?);
        }
        if let Some(value) = self.float_value(expr) {
            return Some(!value.is_zero());
        }
        // Outside an initializer, a later declaration may still make a symbol weak, and so perhaps
        // null.
        let is_never_null = match self
            .constants()
            .address(expr)
            .filter(|address| address.minus.is_none())?
            .base?
        {
            Base::String(_) => true,
            Base::Entity(entity) => {
                let entity = &self.globals[entity];
                !entity
                    .attributes
                    .has(AttributeFlags::WEAK | AttributeFlags::WEAKREF)
                    && (self.mode.in_static_initializer || entity.is(EntityFlags::INTERNAL))
            }
        };
        is_never_null.then_some(true)
    }

    pub(super) fn complex_constant(&self, expr: ExprId) -> Option<(ExprId, ExprId)> {
        let ExprKind::Complex(real, imaginary) = self.tree[expr].kind else {
            return None;
        };
        (self.tree.is_number(real) && self.tree.is_number(imaginary)).then_some((real, imaginary))
    }

    /// Keeps a floating-point result unless the program could tell that it was not computed at run
    /// time.
    pub(super) fn folded_float(
        &mut self,
        (mut value, exactness): (Float, Exactness),
        ty: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        let is_observable = match exactness {
            Exactness::Exact => false,
            Exactness::Rounded => self.code.has_rule(planum_target::Rules::ROUNDING_MATH),
            Exactness::Raises => true,
        };
        if is_observable && !self.needs_value_now() {
            return None;
        }
        if value.is_nan() && self.target.has_legacy_nan() {
            value = Float::nan(value.format, None, true, true).with_sign(value.is_negative());
        }
        Some(self.float(value, ty, loc))
    }

    #[inline]
    pub(super) fn fold_conversion(&mut self, expr: ExprId, to: Type) -> Option<ExprId> {
        let class = self.types.class(to);
        let loc = self.loc(expr);
        match self.tree[expr].kind {
            _ if class == Class::Bool => self
                .truth(expr)
                .map(|truth| self.int(truth.into(), to, loc)),
            ExprKind::Int(bits) if class.is_integer() || class == Class::Pointer => {
                Some(self.int(self.types.wrap(to, bits.get() as i128), to, loc))
            }
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Complex(..) => {
                self.fold_float_conversion(expr, to)
            }
            _ => None,
        }
    }

    fn fold_float_conversion(&mut self, expr: ExprId, to: Type) -> Option<ExprId> {
        let class = self.types.class(to);
        let format = self.types[to].ir;
        let loc = self.loc(expr);
        if !class.is_arithmetic() {
            return None;
        }
        if class == Class::Complex || self.class(expr) == Class::Complex {
            let (real, imaginary) = self.constant_parts(expr)?;
            let part = self.types.component(to);
            let real = self.rvalue(real, part);
            let imaginary = self.convert(imaginary, part);
            return Some(if class == Class::Complex {
                self.node(ExprKind::Complex(real, imaginary), to, loc)
            } else {
                real
            });
        }
        match (self.tree.int_value(expr), self.float_value(expr)) {
            (Some(value), _) => self.folded_float(
                Float::from_integer(format, value, self.types.is_signed(self.ty(expr))),
                to,
                loc,
            ),
            (_, Some(value)) if value.format == format => Some(self.float(value, to, loc)),
            (_, Some(value)) if class.is_float() => {
                self.folded_float(value.convert(format), to, loc)
            }
            (_, value) => Some(self.int(
                value?.to_integer(self.types.bits(to), self.types.is_signed(to)),
                to,
                loc,
            )),
        }
    }

    /// The parts of a real or complex constant.
    fn constant_parts(&mut self, expr: ExprId) -> Option<(ExprId, ExprId)> {
        if self.tree.is_number(expr) {
            return Some((expr, self.number_of(0, self.ty(expr), self.loc(expr))));
        }
        self.complex_constant(expr)
    }

    #[inline]
    pub(super) fn arithmetic(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        ty: Type,
        loc: Loc,
    ) -> ExprId {
        let is_constant = |kind| {
            matches!(
                kind,
                ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Complex(..)
            )
        };
        if is_constant(self.tree[left].kind)
            && is_constant(self.tree[right].kind)
            && let Some(folded) = self.fold_arithmetic(op, left, right, ty, loc)
        {
            return folded;
        }
        self.wrapping_node(ExprKind::Binary(op, left, right), ty, loc)
    }

    fn fold_arithmetic(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        ty: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        if self.types.class(ty) == Class::Complex {
            return self.fold_complex(op, left, right, ty, loc);
        }
        let (Some(a), Some(b)) = (self.tree.int_value(left), self.tree.int_value(right)) else {
            let result = self.float_value(left)?.apply(op, self.float_value(right)?);
            return self.folded_float(result, ty, loc);
        };
        let signed = self.types.is_signed(ty);
        let exact = fold_integers(op, a, b, signed)?;
        let wrapped = self.types.wrap(ty, exact);
        if wrapped != exact && signed && op != Operator::Shl && !self.mode.unevaluated {
            warn!(
                self,
                Overflow,
                loc,
                "integer overflow in an expression of type '{}' gives {wrapped}",
                self.spell(ty)
            );
            if self.mode.needs_constant || self.mode.in_static_initializer {
                self.extension(loc, "overflow in a constant expression");
            } else if self.code.overflow == SignedOverflow::Aborts
                || self
                    .code
                    .probes
                    .contains(planum_target::Probes::SIGNED_OVERFLOW)
                    && self.function.is_some()
            {
                return None;
            }
        }
        Some(self.int(wrapped, ty, loc))
    }

    fn fold_complex(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        ty: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        use Operator::{Add, Div, Mul, Sub};
        let (a, b) = self.constant_parts(left)?;
        let (c, d) = self.constant_parts(right)?;
        let left_is_real = a == left;
        let right_is_real = c == right;
        let part = self.types.base(ty);
        let is_finite = |part| {
            self.float_value(part)
                .is_none_or(|value| !value.is_nan() && !value.is_infinite())
        };
        let is_simple = left_is_real && op == Mul || right_is_real || matches!(op, Add | Sub);
        // Infinities need the library's rules, and a quotient its care for range, unless nothing
        // else will do.
        if !is_simple
            && !self.mode.in_static_initializer
            && (op == Div || ![a, b, c, d].into_iter().all(is_finite))
        {
            return None;
        }
        // A real operand has no imaginary part, which is not the same as a zero one (C11 G.5.2).
        let d = if left_is_real && op == Sub {
            self.negation(d, loc)
        } else {
            d
        };
        if op == Div && !right_is_real && self.types.class(part).is_integer() {
            return self.fold_integer_quotient([a, b, c, d], ty, loc);
        }
        let mut fold = |op, x, y| self.fold_arithmetic(op, x, y, part, loc);
        let (real, imaginary) = match op {
            Add | Sub if right_is_real => (fold(op, a, c)?, b),
            Add | Sub if left_is_real => (fold(op, a, c)?, d),
            Add | Sub => (fold(op, a, c)?, fold(op, b, d)?),
            _ if right_is_real => (fold(op, a, c)?, fold(op, b, c)?),
            Mul if left_is_real => (fold(Mul, a, c)?, fold(Mul, a, d)?),
            _ => {
                let ac = fold(Mul, a, c)?;
                let bd = fold(Mul, b, d)?;
                let ad = fold(Mul, a, d)?;
                let bc = fold(Mul, b, c)?;
                if op == Mul {
                    (fold(Sub, ac, bd)?, fold(Add, ad, bc)?)
                } else {
                    let cc = fold(Mul, c, c)?;
                    let dd = fold(Mul, d, d)?;
                    let real = fold(Add, ac, bd)?;
                    let imaginary = fold(Sub, bc, ad)?;
                    let norm = fold(Add, cc, dd)?;
                    (fold(Div, real, norm)?, fold(Div, imaginary, norm)?)
                }
            }
        };
        Some(self.node(ExprKind::Complex(real, imaginary), ty, loc))
    }

    /// `(a + bi) / (c + di)` by the steps that the lowering takes, which round as gcc's do.
    fn fold_integer_quotient(
        &mut self,
        operands: [ExprId; 4],
        ty: Type,
        loc: Loc,
    ) -> Option<ExprId> {
        let part = self.types.base(ty);
        let [a, b, c, d] = operands.map(|operand| self.tree.int_value(operand));
        let [a, b, c, d] = [a?, b?, c?, d?];
        // Multiplying both by -i makes the divisor's real part the larger.
        let [a, b, c, d] = if c.unsigned_abs() < d.unsigned_abs() {
            [b, a.wrapping_neg(), d, c.wrapping_neg()]
        } else {
            [a, b, c, d]
        };
        let ratio = d.checked_div(c)?;
        let wrap = |value| self.types.wrap(part, value);
        let norm = wrap(c.wrapping_add(d.wrapping_mul(ratio)));
        let real = wrap(a.wrapping_add(b.wrapping_mul(ratio))).checked_div(norm)?;
        let imaginary = wrap(b.wrapping_sub(a.wrapping_mul(ratio))).checked_div(norm)?;
        let real = self.int(real, part, loc);
        let imaginary = self.int(imaginary, part, loc);
        Some(self.node(ExprKind::Complex(real, imaginary), ty, loc))
    }

    /// Compares two scalars of one type.
    #[inline]
    pub(super) fn comparison(
        &mut self,
        relation: Relation,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> ExprId {
        let may_fold = matches!(
            self.tree[left].kind,
            ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Complex(..)
        );
        if (may_fold || self.mode.in_static_initializer)
            && let Some(order) = self.constant_order(left, right)
// Asking for the order of a NaN raises the invalid exception.
&& (order.is_some() || relation.is_equality() || self.needs_value_now())
        {
            return self.int(relation.holds(order).into(), Type::INT, loc);
        }
        self.node(ExprKind::Compare(relation, left, right), Type::INT, loc)
    }

    /// The inner `None` is for values that are unequal but have no order.
    fn constant_order(&self, left: ExprId, right: ExprId) -> Option<Option<Ordering>> {
        if let (Some(a), Some(b)) = (self.tree.int_value(left), self.tree.int_value(right)) {
            return Some(Some(if self.types.is_signed(self.ty(left)) {
                a.cmp(&b)
            } else {
                (a as u128).cmp(&(b as u128))
            }));
        }
        if let (Some(a), Some(b)) = (self.float_value(left), self.float_value(right)) {
            return Some(a.compare(b));
        }
        if let (Some((a, b)), Some((c, d))) =
            (self.complex_constant(left), self.complex_constant(right))
        {
            let equal = Some(Ordering::Equal);
            let are_equal = self.constant_order(a, c) == Some(equal)
                && self.constant_order(b, d) == Some(equal);
            return Some(are_equal.then_some(Ordering::Equal));
        }
        if !self.mode.in_static_initializer {
            return None;
        }
        let a = self.constants().address(left)?;
        let b = self.constants().address(right)?;
        match (self.truth(left), self.truth(right)) {
            _ if (a.base, a.minus) == (b.base, b.minus) => Some(Some(a.offset.cmp(&b.offset))),
            (Some(a), Some(b)) if a != b => Some(Some(a.cmp(&b))),
            (Some(true), Some(true)) if self.are_distinct_objects(a, b) => Some(None),
            _ => None,
        }
    }

    /// Declarations may be aliases of one another, but definitions are not.
    fn are_distinct_objects(&self, a: Address, b: Address) -> bool {
        [a, b].iter().all(|address| match address.base {
            Some(Base::Entity(id)) if address.offset == 0 => {
                self.globals[id].is(EntityFlags::DEFINED | EntityFlags::TENTATIVE)
                    && self.globals.alias_target(id).is_none()
            }
            _ => false,
        })
    }

    pub(super) fn negation(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let ty = self.types.plain(self.ty(operand));
        if self.tree.int_value(operand).is_some() {
            let zero = self.int(0, ty, loc);
            let folded = self.arithmetic(Operator::Sub, zero, operand, ty, loc);
            // A sanitizer keeps an overflow for run time.
            if self.tree.int_value(folded).is_some() {
                return folded;
            }
        }
        if let Some(value) = self.float_value(operand) {
            return self.float(value.with_sign(!value.is_negative()), ty, loc);
        }
        let kind = match self.complex_constant(operand) {
            Some((real, imaginary)) => {
                ExprKind::Complex(self.negation(real, loc), self.negation(imaginary, loc))
            }
            None => ExprKind::Negate(operand),
        };
        self.wrapping_node(kind, ty, loc)
    }

    pub(super) fn complement(&mut self, operand: ExprId, loc: Loc) -> ExprId {
        let ty = self.types.plain(self.ty(operand));
        if let Some(value) = self.tree.int_value(operand) {
            return self.int(self.types.wrap(ty, !value), ty, loc);
        }
        let kind = match self.complex_constant(operand) {
            Some((real, imaginary)) => ExprKind::Complex(real, self.negation(imaginary, loc)),
            None => ExprKind::Complement(operand),
        };
        self.wrapping_node(kind, ty, loc)
    }

    /// `condition ? then : otherwise`, where both arms have one type.
    pub(super) fn selection(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        loc: Loc,
    ) -> ExprId {
        let ty = self.ty(then).unqualified();
        match self.truth(condition) {
            Some(truth) => self.rvalue(if truth { then } else { otherwise }, ty),
            None => self.node(ExprKind::Conditional(condition, then, otherwise), ty, loc),
        }
    }

    /// The bytes of a scalar as another scalar type of the same size.
    pub(super) fn bitcast(&mut self, value: ExprId, to: Type) -> ExprId {
        let loc = self.loc(value);
        let (ExprKind::Int(bits) | ExprKind::Float(bits)) = self.tree[value].kind else {
            return self.primitive(Primitive::Bitcast, &[value], to, loc);
        };
        let bits = self.types.wrap(to, bits.get() as i128);
        if self.types.class(to).is_float() {
            self.node(ExprKind::Float(Bits::new(bits as u128)), to, loc)
        } else {
            self.int(bits, to, loc)
        }
    }
}
