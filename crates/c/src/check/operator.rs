//! The unary, binary, conditional and assignment operators.

use planum_base::{Diagnostic, Loc, Warning};

use planum_target::Probes;

use super::{Checker, Purpose};
use crate::report::{Checked, Reported};
use crate::tree::{ExprFlags, ExprId, ExprKind, Gives, LocalFlags, Operator, Relation};
use crate::types::{Class, Quals, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Arithmetic(Operator),
    Comparison(Relation),
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Plus,
    Minus,
    Complement,
}

impl UnaryOperator {
    fn symbol(self) -> &'static str {
        match self {
            UnaryOperator::Plus => "+",
            UnaryOperator::Minus => "-",
            UnaryOperator::Complement => "~",
        }
    }
}

impl BinaryOperator {
    pub fn symbol(self) -> &'static str {
        use BinaryOperator::{Arithmetic, Comparison};
        match self {
            Arithmetic(Operator::Add) => "+",
            Arithmetic(Operator::Sub) => "-",
            Arithmetic(Operator::Mul) => "*",
            Arithmetic(Operator::Div | Operator::ExactDiv) => "/",
            Arithmetic(Operator::Rem) => "%",
            Arithmetic(Operator::And) => "&",
            Arithmetic(Operator::Or) => "|",
            Arithmetic(Operator::Xor) => "^",
            Arithmetic(Operator::Shl) => "<<",
            Arithmetic(Operator::Shr) => ">>",
            Comparison(Relation::Eq) => "==",
            Comparison(Relation::Ne) => "!=",
            Comparison(Relation::Lt) => "<",
            Comparison(Relation::Le) => "<=",
            Comparison(Relation::Gt) => ">",
            Comparison(Relation::Ge) => ">=",
            BinaryOperator::And => "&&",
            BinaryOperator::Or => "||",
        }
    }
}

impl Operator {
    fn needs_integers(self) -> bool {
        !matches!(
            self,
            Operator::Add | Operator::Sub | Operator::Mul | Operator::Div
        )
    }
}

impl Checker<'_> {
    pub fn binary(
        &mut self,
        op: BinaryOperator,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        match op {
            BinaryOperator::Arithmetic(op) => {
                let left = self.value(left)?;
                let right = self.value(right)?;
                self.arithmetic_operator(op, left, right, loc)
            }
            BinaryOperator::Comparison(relation) => {
                let left = self.value(left)?;
                let right = self.value(right)?;
                self.comparison_operator(relation, left, right, loc)
            }
            BinaryOperator::And | BinaryOperator::Or => {
                let left = self.condition(left)?;
                let right = self.condition(right)?;
                Ok(self.logical(op, left, right, loc))
            }
        }
    }

    #[cold]
    pub(super) fn invalid_operands(
        &mut self,
        op: BinaryOperator,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Reported {
        let first = self.spell(self.ty(left));
        let second = self.spell(self.ty(right));
        let message = format!(
            "invalid operands to '{}': '{first}' and '{second}'",
            op.symbol()
        );
        let (a, b) = self.extent(left);
        let (c, d) = self.extent(right);
        self.context
            .report(Diagnostic::error(loc, message).range(a, b).range(c, d));
        Reported
    }

    pub(super) fn logical(
        &mut self,
        op: BinaryOperator,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> ExprId {
        let is_or = op == BinaryOperator::Or;
        match self.truth(left) {
            Some(truth) if truth == is_or => self.int(truth.into(), Type::INT, loc),
            Some(_) if let Some(truth) = self.truth(right) => {
                self.int(truth.into(), Type::INT, loc)
            }
            _ => self.node(
                if is_or {
                    ExprKind::Or(left, right)
                } else {
                    ExprKind::And(left, right)
                },
                Type::INT,
                loc,
            ),
        }
    }

    /// The usual arithmetic conversions, for two real operands.
    #[inline]
    pub(super) fn in_common_type(&mut self, left: ExprId, right: ExprId) -> (ExprId, ExprId, Type) {
        let left_type = self.promoted_type(left);
        let right_type = self.promoted_type(right);
        let ty = self.types.common_real(left_type, right_type);
        (self.convert(left, ty), self.convert(right, ty), ty)
    }

    /// The type in which two arithmetic operands meet.
    fn common_type(&mut self, left: ExprId, right: ExprId) -> Type {
        let a = self.promoted_type(left);
        let b = self.promoted_type(right);
        let x = self.types.component(a);
        let y = self.types.component(b);
        let real = if x == y {
            x
        } else {
            self.types.common_real(x, y)
        };
        if (x, y) == (a, b) {
            real
        } else {
            self.types.complex_of(real)
        }
    }

    fn arithmetic_operator(
        &mut self,
        op: Operator,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        let a = self.class(left);
        let b = self.class(right);
        if matches!(op, Operator::Shl | Operator::Shr) && a.is_integer() && b.is_integer() {
            let left = self.promote(left);
            let ty = self.types.plain(self.ty(left));
            self.check_shift_count(right, ty, loc);
            if self.code.probes.intersects(Probes::SHIFT) && self.needs_shift_check(op, left, right)
            {
                let count = self.promote(right);
                let count = self.node(ExprKind::Convert(count), ty, loc);
                return Ok(self.wrapping_node(ExprKind::Binary(op, left, count), ty, loc));
            }
            let right = self.convert(right, ty);
            return Ok(self.arithmetic(op, left, right, ty, loc));
        }
        if a.is_integer() && b.is_integer() || a.is_real() && b.is_real() && !op.needs_integers() {
            if matches!(op, Operator::Div | Operator::Rem)
                && self.tree.int_value(right) == Some(0)
                && !self.mode.unevaluated
            {
                warn!(self, DivByZero, loc, "division by zero");
            }
            if op == Operator::Div && self.tree.is_number(left) {
                self.check_size_quotient(left, right, loc);
            }
            let (left, right, ty) = self.in_common_type(left, right);
            return Ok(self.arithmetic(op, left, right, ty, loc));
        }
        match (op, a, b) {
            (Operator::Add | Operator::Sub, Class::Pointer, _) if b.is_integer() => {
                self.offset(op, left, right, loc)
            }
            (Operator::Add, _, Class::Pointer) if a.is_integer() => {
                self.offset(op, right, left, loc)
            }
            (Operator::Sub, Class::Pointer, Class::Pointer)
                if self.have_compatible_targets(left, right) =>
            {
                if self.checks_pairs(Probes::POINTER_SUBTRACT) {
                    let subtract = |this: &mut Self, left, right| this.difference(left, right, loc);
                    return self.with_pair_checked("__sanitizer_ptr_sub", [left, right], subtract);
                }
                self.difference(left, right, loc)
            }
            _ if a.is_arithmetic() && b.is_arithmetic() && !op.needs_integers() => {
                let ty = self.common_type(left, right);
                let operand_type = |class| {
                    if class == Class::Complex {
                        ty
                    } else {
                        self.types.base(ty)
                    }
                };
                let left_type = operand_type(a);
                let right_type = operand_type(b);
                let left = self.convert(left, left_type);
                let right = self.convert(right, right_type);
                Ok(self.arithmetic(op, left, right, ty, loc))
            }
            _ => match self.vector_operands(left, right) {
                Some((x, y, ty))
                    if !op.needs_integers()
                        || self.types.class(self.types.base(ty)).is_integer() =>
                {
                    if !matches!(op, Operator::Shl | Operator::Shr) {
                        self.check_scalar_operand(
                            if a == Class::Vector { right } else { left },
                            ty,
                        );
                    }
                    Ok(self.node(ExprKind::Binary(op, x, y), ty, loc))
                }
                _ => Err(self.invalid_operands(BinaryOperator::Arithmetic(op), left, right, loc)),
            },
        }
    }

    /// Whether a shift is left for a sanitizer to see, with its count as that was written.
    fn needs_shift_check(&self, op: Operator, value: ExprId, count: ExprId) -> bool {
        let ty = self.ty(value);
        let Some(count) = self.tree.int_value(count) else {
            return true;
        };
        if self.needs_value_now() || self.function.is_none() {
            return false;
        }
        let overflows =
            |value: i128| value < 0 || value >> (i128::from(self.types.bits(ty)) - 1 - count) != 0;
        let is_checked_base = op == Operator::Shl
            && self.types.is_signed(ty)
            && self.code.probes.contains(Probes::SHIFT_BASE);
        !(0..self.types.bits(ty).into()).contains(&count)
            || is_checked_base && self.tree.int_value(value).is_some_and(overflows)
    }

    /// Under the address sanitizer, has the library check that two pointers are into one object.
    #[cold]
    fn with_pair_checked(
        &mut self,
        hook: &str,
        pair: [ExprId; 2],
        build: impl FnOnce(&mut Self, ExprId, ExprId) -> Checked<ExprId>,
    ) -> Checked<ExprId> {
        let loc = self.loc(pair[0]);
        let [(set_left, left), (set_right, right)] = pair.map(|pointer| self.keep(pointer));
        let check = self.runtime_call(hook, &[left, right], Type::VOID, loc);
        let result = build(self, left, right)?;
        Ok([check, set_right, set_left]
            .into_iter()
            .fold(result, |rest, first| self.sequence(first, rest)))
    }

    fn checks_pairs(&self, probe: Probes) -> bool {
        self.code.probes.contains(probe | Probes::ADDRESS)
            && self.function.is_some()
            && !self.needs_value_now()
    }

    fn have_compatible_targets(&self, left: ExprId, right: ExprId) -> bool {
        let a = self.types.base(self.ty(left));
        let b = self.types.base(self.ty(right));
        self.types.compatible_unqualified(a, b) && a.is(Quals::ATOMIC) == b.is(Quals::ATOMIC)
    }

    /// Checks that a pointer's target has a size. gcc takes that of `void` and of functions to be
    /// 1.
    #[inline]
    fn element_of(&mut self, pointer: ExprId, loc: Loc) -> Checked<Type> {
        let element = self.types.base(self.ty(pointer));
        if self.types.is_complete(element) {
        } else if matches!(self.types.class(element), Class::Void | Class::Function) {
            if !self.mode.in_extension {
                tolerate!(
                    self,
                    PointerArith,
                    loc,
                    "arithmetic on a pointer to '{}'",
                    self.spell(element)
                );
            }
        } else {
            self.require_complete(element, loc, "arithmetic on a pointer to")?;
        }
        Ok(element)
    }

    pub(super) fn offset(
        &mut self,
        op: Operator,
        pointer: ExprId,
        index: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        let element = self.element_of(pointer, loc)?;
        let ptrdiff_t = self.types.ptrdiff_t;
        let ty = self.ty(pointer).unqualified();
        let mut index = self.convert(index, ptrdiff_t);
        if op == Operator::Sub {
            // The program has not written this negation, so its overflow draws no warning.
            let mode = self.mode;
            self.mode = mode.for_query();
            index = self.negation(index, loc);
            self.mode = mode;
        }
        let stride = match i32::try_from(self.types.size(element)) {
            Ok(size) if !self.types.is_variable_length(element) => size as u32,
            _ => {
                let size = self.size_of(element, loc);
                let size = self.convert(size, ptrdiff_t);
                index = self.arithmetic(Operator::Mul, index, size, ptrdiff_t, loc);
                1
            }
        };
        if let Some(address) = self.tree.int_value(pointer)
            && let Some(index) = self.tree.int_value(index)
        {
            return Ok(self.int(
                self.types.wrap(ty, address + index * i128::from(stride)),
                ty,
                loc,
            ));
        }
        Ok(self.node(
            ExprKind::Offset {
                pointer,
                index,
                stride,
            },
            ty,
            loc,
        ))
    }

    fn difference(&mut self, left: ExprId, right: ExprId, loc: Loc) -> Checked<ExprId> {
        let element = self.element_of(left, loc)?;
        let size_t = self.types.size_t;
        let ptrdiff_t = self.types.ptrdiff_t;
        let left = self.convert(left, size_t);
        let right = self.convert(right, size_t);
        let bytes = self.arithmetic(Operator::Sub, left, right, size_t, loc);
        let bytes = match self.constants().address(bytes) {
            Some(known) if known.base.is_none() => self.int(
                self.types.wrap(ptrdiff_t, known.offset.into()),
                ptrdiff_t,
                loc,
            ),
            _ => self.convert(bytes, ptrdiff_t),
        };
        let size = self.size_of(element, loc);
        match self.tree.int_value(size) {
            Some(0) => bail!(
                self,
                loc,
                "difference of pointers to the empty type '{}'",
                self.spell(element)
            ),
            Some(1) => Ok(bytes),
            _ => {
                let size = self.convert(size, ptrdiff_t);
                Ok(self.arithmetic(Operator::ExactDiv, bytes, size, ptrdiff_t, loc))
            }
        }
    }

    fn comparison_operator(
        &mut self,
        relation: Relation,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        let a = self.class(left);
        let b = self.class(right);
        let is_equality = matches!(relation, Relation::Eq | Relation::Ne);
        let (left, right) = match (a, b) {
            _ if a.is_real() && b.is_real() => {
                let (x, y, ty) = self.in_common_type(left, right);
                if self.context.may_warn(Warning::SignCompare)
                    || self.context.may_warn(Warning::TypeLimits)
                {
                    self.check_comparison(relation, left, right, ty, loc);
                }
                let suspicions = [
                    Warning::BoolCompare,
                    Warning::EnumCompare,
                    Warning::LogicalNotParentheses,
                    Warning::TautologicalCompare,
                ];
                if suspicions
                    .into_iter()
                    .any(|warning| self.context.may_warn(warning))
                {
                    self.check_suspect_comparison(relation, left, right, loc);
                }
                (x, y)
            }
            (Class::Pointer, Class::Pointer) => {
                let has_void = self.points_to(self.ty(left), Class::Void)
                    || self.points_to(self.ty(right), Class::Void);
                if !(has_void && is_equality
                    || self.have_compatible_targets(left, right)
                    || self.is_null_pointer(right))
                {
                    tolerate!(
                        self,
                        Unnamed,
                        loc,
                        "comparison of distinct pointer types '{}' and '{}' lacks a cast",
                        self.spell(self.ty(left)),
                        self.spell(self.ty(right))
                    );
                }
                if !is_equality && self.points_to(self.ty(left), Class::Function) {
                    self.extension(loc, "ordered comparison of function pointers");
                } else if has_void && !self.is_null_pointer(right) {
                    self.check_function_pointer_mix(left, self.ty(right), loc);
                }
                if self.context.may_warn(Warning::Address) {
                    self.check_string_comparison(left, right, loc);
                }
                if !is_equality && self.checks_pairs(Probes::POINTER_COMPARE) {
                    let compare = |this: &mut Self, left, right| {
                        Ok(this.comparison(relation, left, right, loc))
                    };
                    return self.with_pair_checked("__sanitizer_ptr_cmp", [left, right], compare);
                }
                (left, right)
            }
            (Class::Pointer, _) if b.is_integer() => {
                (left, self.integer_as_pointer(right, relation, loc))
            }
            (_, Class::Pointer) if a.is_integer() => {
                (self.integer_as_pointer(left, relation, loc), right)
            }
            _ if a.is_arithmetic() && b.is_arithmetic() && is_equality => {
                let ty = self.common_type(left, right);
                (self.convert(left, ty), self.convert(right, ty))
            }
            _ => return self.vector_comparison(relation, left, right, loc),
        };
        Ok(self.comparison(relation, left, right, loc))
    }

    fn integer_as_pointer(&mut self, integer: ExprId, relation: Relation, loc: Loc) -> ExprId {
        if !self.is_null_pointer(integer) {
            tolerate!(
                self,
                Unnamed,
                loc,
                "a pointer and an integer meet without a cast"
            );
        } else if !matches!(relation, Relation::Eq | Relation::Ne) {
            self.extension(loc, "ordered comparison of a pointer with zero");
        }
        self.convert(integer, Type::VOID_POINTER)
    }

    pub fn logical_not(&mut self, operand: ExprId, loc: Loc) -> Checked<ExprId> {
        let operand = self.condition(operand)?;
        Ok(match self.truth(operand) {
            Some(truth) => self.int((!truth).into(), Type::INT, loc),
            None => self.node(ExprKind::Not(operand), Type::INT, loc),
        })
    }

    /// Unary `+`, `-` and `~`.
    pub fn sign_or_complement(
        &mut self,
        operator: UnaryOperator,
        operand: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        let operand = self.value(operand)?;
        let ty = self.ty(operand);
        let class = self.class(operand);
        let is_float =
            class != Class::Complex && self.types.class(self.types.component(ty)).is_float();
        if !(class.is_arithmetic() || class == Class::Vector)
            || operator == UnaryOperator::Complement && is_float
        {
            bail!(
                self,
                loc,
                "invalid operand to unary '{}': '{}'",
                operator.symbol(),
                self.spell(ty)
            );
        }
        if operator == UnaryOperator::Complement && class == Class::Complex {
            self.extension(loc, "'~' for the complex conjugate");
        }
        if operator == UnaryOperator::Complement
            && self.is_truth_value(operand)
            && !self.tree.is_number(operand)
        {
            warn!(
                self,
                BoolOperation, loc, "'~' is applied to a truth value; did you mean '!'?"
            );
        }
        let operand = self.promote(operand);
        Ok(match operator {
            UnaryOperator::Minus => self.negation(operand, loc),
            UnaryOperator::Complement => self.complement(operand, loc),
            UnaryOperator::Plus => self.rvalue(operand, self.ty(operand)),
        })
    }

    /// With no `then`, it is gcc's `tested ?: otherwise`.
    pub fn conditional(
        &mut self,
        tested: ExprId,
        then: Option<ExprId>,
        otherwise: ExprId,
        loc: Loc,
    ) -> Checked<ExprId> {
        if then.is_none() {
            // Its value is wanted too, so it is no more a mistaken condition than one in parentheses.
            self.tree[tested].flags |= ExprFlags::PARENTHESIZED;
        }
        let tested = self.condition(tested)?;
        let otherwise = self.value(otherwise)?;
        let first = self.value(then.unwrap_or(tested))?;
        let ty = self.conditional_type(first, otherwise, loc)?;
        let otherwise = self.convert(otherwise, ty);
        if then.is_none() {
            self.extension(loc, "leaving out the middle of '?:'");
        }
        if let Some(truth) = self.truth(tested) {
            return Ok(self.rvalue(if truth { first } else { otherwise }, ty));
        }
        let kind = if then.is_some() {
            ExprKind::Conditional(tested, self.convert(first, ty), otherwise)
        } else {
            let current = self.node(ExprKind::Current, self.ty(tested).unqualified(), loc);
            ExprKind::OrElse {
                tested,
                then: self.convert(current, ty),
                otherwise,
            }
        };
        Ok(self.node(kind, ty, loc))
    }

    /// C11 6.5.15
    fn conditional_type(&mut self, left: ExprId, right: ExprId, loc: Loc) -> Checked<Type> {
        let first = self.ty(left).unqualified();
        let second = self.ty(right).unqualified();
        Ok(match (self.types.class(first), self.types.class(second)) {
            (a, b) if a.is_arithmetic() && b.is_arithmetic() => self.common_type(left, right),
            _ if first == second => first,
            (Class::Void, Class::Void) => Type::VOID,
            (Class::Void, _) | (_, Class::Void) => {
                self.extension(loc, "'?:' with only one void arm");
                Type::VOID
            }
            (Class::Pointer, _) if self.is_null_pointer(right) => first,
            (_, Class::Pointer) if self.is_null_pointer(left) => second,
            (Class::Pointer, Class::Pointer) => {
                let a = self.types.base(first);
                let b = self.types.base(second);
                let target = if self.types.compatible_unqualified(a, b) {
                    self.types.composite(a, b)
                } else {
                    if self.types.class(a) != Class::Void && self.types.class(b) != Class::Void {
                        tolerate!(
                            self,
                            Unnamed,
                            loc,
                            "the arms of '?:' have the distinct pointer types '{}' and '{}'",
                            self.spell(first),
                            self.spell(second)
                        );
                    }
                    Type::VOID
                };
                let target = self
                    .types
                    .qualify(target, (a.quals() | b.quals()) - Quals::ATOMIC);
                self.types.pointer_to(target)
            }
            (Class::Pointer, other) | (other, Class::Pointer) if other.is_integer() => {
                tolerate!(
                    self,
                    Unnamed,
                    loc,
                    "one arm of '?:' is a pointer, and the other an integer"
                );
                if self.types.class(first) == Class::Pointer {
                    first
                } else {
                    second
                }
            }
            (Class::Vector, Class::Vector) if self.are_interchangeable_vectors(first, second) => {
                first
            }
            _ if self.types.compatible(first, second) => first,
            _ => bail!(
                self,
                loc,
                "the arms of '?:' have the incompatible types '{}' and '{}'",
                self.spell(first),
                self.spell(second)
            ),
        })
    }

    /// `dropped, value`, where the first is already `discarded`.
    pub fn comma(&mut self, dropped: ExprId, value: ExprId, loc: Loc) -> ExprId {
        self.node(
            ExprKind::Comma(dropped, value),
            self.ty(value).unqualified(),
            loc,
        )
    }

    pub fn assign(&mut self, target: ExprId, value: ExprId, loc: Loc) -> Checked<ExprId> {
        self.check_modifiable(target, "the target of an assignment")?;
        let ty = self.ty(target).unqualified();
        let value = self.assignment_conversion(value, ty, Purpose::Assignment)?;
        let assignment = self.node(ExprKind::Assign(target, value), ty, loc);
        Ok(self.with_register_set(target, assignment))
    }

    /// `++` or `--`
    pub fn increment(
        &mut self,
        op: Operator,
        target: ExprId,
        gives: Gives,
        loc: Loc,
    ) -> Checked<ExprId> {
        if self.class(target) == Class::Complex {
            self.extension(loc, "'++' and '--' on complex numbers");
        }

        if self.class(target) == Class::Bool {
            warn!(
                self,
                BoolOperation, loc, "a truth value is incremented or decremented"
            );
        }
        let one = self.int(1, Type::INT, loc);
        self.update(BinaryOperator::Arithmetic(op), target, one, gives, loc)
    }

    /// `target op= operand`
    pub fn update(
        &mut self,
        op: BinaryOperator,
        target: ExprId,
        operand: ExprId,
        gives: Gives,
        loc: Loc,
    ) -> Checked<ExprId> {
        self.check_modifiable(target, "the target of an update")?;
        let ty = self.ty(target).unqualified();
        let operand = self.value(operand)?;
        let operand = self.promote(operand);
        let current = self.node(ExprKind::Current, ty, self.loc(target));
        let promoted = self.promoted_type(target);
        let current = self.convert(current, promoted);
        let right = match self.tree.is_number(operand) {
            true => operand,
            false => self.node(
                ExprKind::Operand,
                self.ty(operand).unqualified(),
                self.loc(operand),
            ),
        };
        let new = self.binary(op, current, right, loc)?;
        let new = if self.class(new).is_arithmetic() {
            self.convert(new, ty)
        } else {
            self.assignment_conversion(new, ty, Purpose::Assignment)?
        };
        let update = self.node(
            ExprKind::Update {
                target,
                operand,
                new,
                gives,
            },
            ty,
            loc,
        );
        Ok(self.with_register_set(target, update))
    }

    /// Notes that the local which holds `place` may be given a value.
    #[inline]
    pub(super) fn note_written(&mut self, place: ExprId) {
        if let ExprKind::Local(local) = self.tree[self.tree.whole_object(place)].kind {
            self.tree[local].flags |= LocalFlags::WRITTEN;
        }
    }

    /// The same, for a place whose address is taken.
    #[inline]
    pub(super) fn note_addressed(&mut self, place: ExprId) {
        if let ExprKind::Local(local) = self.tree[self.tree.whole_object(place)].kind {
            self.tree[local].flags |= LocalFlags::WRITTEN | LocalFlags::ADDRESSED;
        }
    }

    pub fn integer_of(&mut self, expr: ExprId, loc: Loc) -> Checked<i128> {
        let expr = self.value(expr)?;
        match self.tree.int_value(expr) {
            Some(value) if self.class(expr).is_integer() => Ok(value),
            _ => bail!(self, loc, "expected an integer constant expression"),
        }
    }
}
