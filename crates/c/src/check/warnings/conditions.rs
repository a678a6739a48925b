//! Comparisons and conditions that are constant, or look mistyped.

use planum_base::{Loc, Symbol};

use crate::check::Checker;
use crate::tree::{ExprFlags, ExprId, ExprKind, Operator, Relation};
use crate::types::{Class, Quals};

impl Checker<'_> {
    /// Whether an expression is written as a truth value.
    pub(in crate::check) fn is_truth_value(&self, expr: ExprId) -> bool {
        use ExprKind::{And, Compare, Not, Or};
        let is_test = matches!(
            self.tree[expr].kind,
            Compare(..) | Not(_) | And(..) | Or(..)
        );
        self.class(expr) == Class::Bool || is_test && self.class(expr).is_integer()
    }

    /// The operands are real numbers, as they were written.
    pub(in crate::check) fn check_suspect_comparison(
        &mut self,
        relation: Relation,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) {
        if self.mode.unevaluated || loc.is_in_macro() {
            return;
        }
        self.check_enum_comparison(left, right, loc);
        let constant = self.tree.int_value(right);
        match self.tree[left].kind {
            ExprKind::Int(_) | ExprKind::Float(_) => return,
            _ if self.loc(left).is_in_macro() => return,
            ExprKind::Not(operand)
                if !self.tree[left].flags.contains(ExprFlags::PARENTHESIZED)
                    && !self.is_truth_value(operand)
                    && !self.is_truth_value(right)
                    && constant != Some(0) =>
            {
                warn!(
                    self,
                    LogicalNotParentheses,
                    loc,
                    "'!' applies only to the left side of this comparison"
                );
            }
            ExprKind::Binary(op @ (Operator::And | Operator::Or), _, mask)
                if relation.is_equality() =>
            {
                self.check_masked_comparison(relation, op, mask, right, loc);
            }
            ExprKind::Local(local) if matches!(self.tree[right].kind, ExprKind::Local(other) if other == local) =>
            {
                let is_plain = self.class(left).is_integer()
                    && !self.ty(left).is(Quals::VOLATILE | Quals::ATOMIC);
                if is_plain
                    && self.tree[local].name != Symbol::EMPTY
                    && !self.loc(right).is_in_macro()
                    && !self
                        .operator_flags
                        .contains(planum_cpp::TokenFlags::FROM_MACRO)
                {
                    let outcome = relation.holds(Some(std::cmp::Ordering::Equal));
                    warn!(
                        self,
                        TautologicalCompare,
                        loc,
                        "comparing a variable with itself is always {outcome}"
                    );
                }
            }
            _ => {}
        }
        if let Some(constant) = constant
            && self.is_truth_value(left)
        {
            let [if_false, if_true] =
                [0, 1].map(|truth: i128| relation.holds(Some(truth.cmp(&constant))));
            if if_false == if_true {
                warn!(
                    self,
                    BoolCompare, loc, "comparing a truth value with {constant} is always {if_true}"
                );
            }
        }
    }

    /// `(x & mask) == wanted`, and the same with `|`.
    fn check_masked_comparison(
        &mut self,
        relation: Relation,
        op: Operator,
        mask: ExprId,
        wanted: ExprId,
        loc: Loc,
    ) {
        if self.loc(mask).is_in_macro() || self.loc(wanted).is_in_macro() {
            return;
        }
        let Some(mask @ 0..) = self.tree.int_value(mask) else {
            return;
        };
        let Some(wanted @ 0..) = self.tree.int_value(wanted) else {
            return;
        };
        let impossible_bits = if op == Operator::And {
            wanted & !mask
        } else {
            mask & !wanted
        };
        if impossible_bits != 0 {
            let outcome = relation == Relation::Ne;
            warn!(
                self,
                TautologicalCompare, loc, "with this mask the comparison is always {outcome}"
            );
        }
    }

    /// For a condition that is an arithmetic operation or a `?:`.
    pub(in crate::check) fn check_number_as_condition(&mut self, condition: ExprId) {
        let loc = self.loc(condition);
        let is_other_number = |arm| self.tree.int_value(arm).is_some_and(|value| value > 1);
        let advice = match self.tree[condition].kind {
            _ if loc.is_in_macro()
                || self.mode.unevaluated
                || !self.tree[condition].flags.is_empty() =>
            {
                return;
            }
            ExprKind::Binary(Operator::Shl, ..) if self.types.is_signed(self.ty(condition)) => {
                "'<<' is used as a condition; did you mean '<'?"
            }
            ExprKind::Binary(Operator::Mul, ..) => "'*' is used as a condition; did you mean '&&'?",
            ExprKind::Conditional(_, then, otherwise)
                if is_other_number(then) && is_other_number(otherwise) =>
            {
                "both arms of this condition are true"
            }
            _ => return,
        };
        warn!(self, IntInBoolContext, loc, "{advice}");
    }

    /// For two pointers that are compared.
    pub(in crate::check) fn check_string_comparison(
        &mut self,
        left: ExprId,
        right: ExprId,
        loc: Loc,
    ) {
        let is_string = |pointer: ExprId| match self.tree[pointer].kind {
            ExprKind::Address(place) => {
                matches!(self.tree[place].kind, ExprKind::String(_))
                    && self.tree[pointer].flags.is_empty()
            }
            _ => false,
        };
        let has_null = self.is_null_pointer(left) || self.is_null_pointer(right);
        if (is_string(left) || is_string(right)) && !has_null && !loc.is_in_macro() {
            warn!(
                self,
                Address, loc, "this compares the address of a string literal, not its characters"
            );
        }
    }
}
