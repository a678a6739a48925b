//! Conditions, and the expressions that choose between paths.

use planum_ir::{self as ir, BinaryOp, Block, CastOp, FloatCond, IntCond, Likely, Op, Value};
use planum_target::Rules;

use super::function::FunctionLowering;
use crate::tree::{ExprId, ExprKind, Primitive, Relation};
use crate::types::{Class, Type};

/// The block where paths meet, and its parameter if they bring a value.
#[derive(Clone, Copy)]
pub struct Join {
    block: Block,
    param: Option<Value>,
}

impl FunctionLowering<'_, '_, '_> {
    pub fn new_join(&mut self, ty: ir::Type) -> Join {
        let block = self.new_block();
        Join {
            block,
            param: (ty != ir::Type::Void).then(|| self.b.make(Op::Undef, ty, ir::Pos::NONE)),
        }
    }

    pub fn arrive(&mut self, join: Join, value: Value) {
        self.goto(join.block, join.param.map(|_| value).as_slice());
    }

    /// If no path arrives, the value stays undefined.
    pub fn meet(&mut self, join: Join) -> Value {
        let is_reached = self.enter(join.block);
        let Some(param) = join.param else {
            return self.nothing(Type::VOID);
        };
        if is_reached {
            self.b.attach_param(join.block, param);
        }
        param
    }

    /// Looks through the conversions that keep a value zero or not zero.
    #[inline]
    fn tested_part(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Convert(operand) = self.tree[expr].kind {
            let from = &self.types[self.tree[operand].ty];
            let to = &self.types[self.tree[expr].ty];
            let is_word = |class: Class| class.is_integer() || class == Class::Pointer;
            if !(to.class == Class::Bool
                || is_word(from.class) && is_word(to.class) && to.size >= from.size)
            {
                break;
            }
            expr = operand;
        }
        expr
    }

    /// Ends the block with a jump to one of two, by the truth of a scalar.
    pub fn branch(&mut self, expr: ExprId, then: Block, otherwise: Block, likely: Likely) {
        let expr = self.tested_part(expr);
        match self.tree[expr].kind {
            _ if !self.live => {}
            _ if self.unit.stack_limit.is_reached() => self.too_deep(expr),
            ExprKind::Int(bits) => self.goto(if bits.get() != 0 { then } else { otherwise }, &[]),
            ExprKind::Not(operand) => self.branch(operand, otherwise, then, likely.inverse()),
            ExprKind::And(left, right) => {
                self.branch_on_both(left, right, true, [then, otherwise], likely)
            }
            ExprKind::Or(left, right) => {
                self.branch_on_both(left, right, false, [then, otherwise], likely)
            }
            ExprKind::Compare(relation @ (Relation::Eq | Relation::Ne), left, right)
                if self.tree.int_value(right) == Some(0) =>
            {
                if relation == Relation::Ne {
                    self.branch(left, then, otherwise, likely)
                } else {
                    self.branch(left, otherwise, then, likely.inverse())
                }
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.branch(second, then, otherwise, likely);
            }
            ExprKind::Conditional(condition, first, second) => {
                let arms = [(self.new_block(), first), (self.new_block(), second)];
                self.branch(condition, arms[0].0, arms[1].0, Likely::Unknown);
                for (block, arm) in arms {
                    self.enter(block);
                    self.branch(arm, then, otherwise, likely);
                }
            }
            ExprKind::Builtin(Primitive::Expect, args) => {
                let args = args.of(&self.tree.args);
                let hint = if self.tree.int_value(args[1]) == Some(0) {
                    Likely::Otherwise
                } else {
                    Likely::Then
                };
                self.branch(
                    args[0],
                    then,
                    otherwise,
                    if self.is_optimizing { hint } else { likely },
                );
            }
            _ => {
                if self.counts_lines {
                    self.at(self.tree[expr].loc);
                }
                let holds = self.test(expr);
                self.branch_on(holds, then, otherwise, likely);
            }
        }
    }

    /// `&&` if the right operand is tested when the left is `goes_on`; else `||`.
    fn branch_on_both(
        &mut self,
        left: ExprId,
        right: ExprId,
        goes_on: bool,
        [then, otherwise]: [Block; 2],
        likely: Likely,
    ) {
        let is_neutral = |expr| {
            self.tree
                .int_value(expr)
                .is_some_and(|value| (value != 0) == goes_on)
        };
        if is_neutral(left) || is_neutral(right) {
            return self.branch(
                if is_neutral(left) { right } else { left },
                then,
                otherwise,
                likely,
            );
        }
        // That `a && b` is unlikely says nothing about `a`.
        let first_hint = if (likely == Likely::Then) == goes_on {
            likely
        } else {
            Likely::Unknown
        };
        let middle = self.new_block();
        if goes_on {
            self.branch(left, middle, otherwise, first_hint)
        } else {
            self.branch(left, then, middle, first_hint)
        }
        self.enter(middle);
        self.branch(right, then, otherwise, likely);
    }

    /// The truth of a scalar, as an `i1`.
    #[inline]
    fn test(&mut self, expr: ExprId) -> Value {
        match self.tree[expr].kind {
            ExprKind::Compare(relation, left, right) => self.compare(relation, left, right),
            _ => {
                let value = self.value(expr);
                match *self.b.op(value) {
                    Op::Cast {
                        op: CastOp::ZExt,
                        arg,
                    } if self.b.ty(arg) == ir::Type::I1 => arg,
                    _ => self.compare_with_zero(Relation::Ne, value, self.tree[expr].ty),
                }
            }
        }
    }

    #[inline]
    fn compare_with_zero(&mut self, relation: Relation, value: Value, ty: Type) -> Value {
        if self.is_half(ty) {
            let wide = self.widen_half(value);
            return self.compare_with_zero(relation, wide, Type::FLOAT);
        }
        let mut zero = self.b.constant(self.types[ty].ir, 0);
        if self.types.class(ty) == Class::Complex {
            zero = self.make_complex(ty, zero, zero);
        }
        self.compare_values(relation, value, zero, ty)
    }

    #[inline]
    pub fn compare(&mut self, relation: Relation, left: ExprId, right: ExprId) -> Value {
        if self.is_half(self.tree[left].ty) {
            let [a, b] = [left, right].map(|operand| self.wide_value(operand));
            return self.compare_values(relation, a, b, Type::FLOAT);
        }
        let a = self.value(left);
        let b = self.value(right);
        self.compare_values(relation, a, b, self.tree[left].ty)
    }

    fn compare_values(&mut self, relation: Relation, left: Value, right: Value, ty: Type) -> Value {
        use {FloatCond::*, IntCond::*};
        if self.types.class(ty) == Class::Complex {
            let left = self.parts(left);
            let right = self.parts(right);
            let [real, imaginary] = [0, 1].map(|part| {
                self.compare_values(relation, left[part], right[part], self.types.base(ty))
            });
            return self.b.binary(
                if relation == Relation::Eq {
                    BinaryOp::And
                } else {
                    BinaryOp::Or
                },
                real,
                imaginary,
            );
        }
        let (float_cond, cond) = match relation {
            Relation::Eq => (OEq, Eq),
            Relation::Ne => (UNe, Ne),
            Relation::Lt => (OLt, SLt),
            Relation::Le => (OLe, SLe),
            Relation::Gt => (OGt, SGt),
            Relation::Ge => (OGe, SGe),
        };
        if self.types[ty].ir.lane().is_float() {
            // C17 F.9.3: asking for the order of a NaN raises the invalid exception.
            let signals =
                !relation.is_equality() && !self.body.options.has_rule(Rules::NO_TRAPPING_MATH);
            return self.b.float_compare_with(float_cond, signals, left, right);
        }
        self.b.compare(
            if self.types.is_signed(ty) {
                cond
            } else {
                cond.unsigned()
            },
            left,
            right,
        )
    }

    /// The truth of a scalar, as 0 or 1 of an integer type.
    pub fn truth_value(&mut self, expr: ExprId, ty: ir::Type) -> Value {
        let mut expr = self.tested_part(expr);
        let mut is_negated = false;
        while let ExprKind::Not(operand) = self.tree[expr].kind {
            expr = self.tested_part(operand);
            is_negated = !is_negated;
        }
        let holds = match self.tree[expr].kind {
            ExprKind::Int(bits) => return self.b.int(ty, ((bits.get() != 0) != is_negated).into()),
            ExprKind::And(..) | ExprKind::Or(..) => {
                let value = self.logical_value(expr, ty);
                return if is_negated {
                    self.b.binary_imm(BinaryOp::Xor, value, 1)
                } else {
                    value
                };
            }
            _ if is_negated => {
                let value = self.value(expr);
                self.compare_with_zero(Relation::Eq, value, self.tree[expr].ty)
            }
            _ => self.test(expr),
        };
        self.b.cast(CastOp::ZExt, holds, ty)
    }

    fn logical_value(&mut self, expr: ExprId, ty: ir::Type) -> Value {
        let (ExprKind::And(left, right) | ExprKind::Or(left, right)) = self.tree[expr].kind else {
            unreachable!("the caller has matched")
        };
        let is_or = matches!(self.tree[expr].kind, ExprKind::Or(..));
        let rest = self.new_block();
        let short = self.new_block();
        let join = self.new_join(ty);
        if is_or {
            self.branch(left, short, rest, Likely::Unknown)
        } else {
            self.branch(left, rest, short, Likely::Unknown)
        }
        if self.enter(rest) {
            let value = self.truth_value(right, ty);
            self.arrive(join, value);
        }
        if self.enter(short) {
            let value = self.b.int(ty, is_or.into());
            self.arrive(join, value);
        }
        self.meet(join)
    }

    pub fn conditional(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        ty: Type,
    ) -> Value {
        let is_constant = |arm: ExprId| matches!(self.tree[arm].kind, ExprKind::Int(_));
        if is_constant(then)
            && is_constant(otherwise)
            && matches!(self.tree[condition].kind, ExprKind::Compare(..))
        {
            let holds = self.test(condition);
            let then = self.value(then);
            let otherwise = self.value(otherwise);
            return self.b.select(holds, then, otherwise);
        }
        let arms = [(self.new_block(), then), (self.new_block(), otherwise)];
        let ty = self.value_type(ty);
        let join = self.new_join(ty);
        self.branch(condition, arms[0].0, arms[1].0, Likely::Unknown);
        for (block, arm) in arms {
            self.arm(block, arm, join);
        }
        self.meet(join)
    }

    fn arm(&mut self, block: Block, expr: ExprId, join: Join) {
        if self.enter(block) {
            self.at(self.tree[expr].loc);
            let value = self.value(expr);
            self.arrive(join, value);
        }
    }

    pub fn or_else(&mut self, tested: ExprId, then: ExprId, otherwise: ExprId, ty: Type) -> Value {
        let value = self.value(tested);
        let ty = self.value_type(ty);
        let holds = self.compare_with_zero(Relation::Ne, value, self.tree[tested].ty);
        let first = self.new_block();
        let second = self.new_block();
        let join = self.new_join(ty);
        self.branch_on(holds, first, second, Likely::Unknown);
        self.current = Some(value);
        self.arm(first, then, join);
        self.arm(second, otherwise, join);
        self.meet(join)
    }

    /// Runs one of two expressions for its side effects.
    pub fn discard_either(
        &mut self,
        condition: ExprId,
        then: Option<ExprId>,
        otherwise: Option<ExprId>,
    ) {
        let end = self.new_block();
        let arms = [then, otherwise].map(|arm| {
            arm.filter(|&arm| !self.tree.is_number(arm))
                .map(|arm| (self.new_block(), arm))
        });
        let [first, second] = arms.map(|arm| arm.map_or(end, |(block, _)| block));
        if first == second {
            return self.discard(condition);
        }
        self.branch(condition, first, second, Likely::Unknown);
        for (block, arm) in arms.into_iter().flatten() {
            self.enter(block);
            self.discard(arm);
            self.goto(end, &[]);
        }
        self.enter(end);
    }
}
