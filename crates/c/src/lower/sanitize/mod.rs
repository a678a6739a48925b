//! `-fsanitize=undefined`: tests before the operations whose behaviour C can leave undefined.
//!
//! They are made here because only the source has what they need: the types and bounds, and whether
//! an operation may wrap. A function without any pays one test for each expression.

mod arithmetic;
mod memory;
mod report;

use planum_ir::{IntCond, UnaryOp, Value};
use planum_target::Probes;

pub use self::memory::Use;
pub use self::report::Reports;
use self::report::{Fault, Field};
use super::function::FunctionLowering;
use crate::tree::{Expr, ExprId, ExprKind, Primitive};
use crate::types::Class;

impl FunctionLowering<'_, '_, '_> {
    #[inline]
    pub fn checks(&self, probes: Probes) -> bool {
        self.body.options.probes.intersects(probes)
    }

    pub fn report_unreachable(&mut self, loc: planum_base::Loc) {
        let fault = Fault::new(Probes::UNREACHABLE, "builtin_unreachable", loc);
        self.report(fault, &[], &[]);
        self.unreachable();
    }

    /// The value of an expression, in a function that has checks.
    #[inline(never)]
    pub fn checked_value(&mut self, expr: ExprId) -> Value {
        let Expr { kind, ty, loc, .. } = self.tree[expr];
        let class = self.types.class(ty);
        match kind {
            _ if self.unit.stack_limit.is_reached() => self.plain_value(expr),
            ExprKind::Binary(op, left, right) if class.is_real() => {
                self.checked_binary(op, left, right, ty, loc)
            }
            ExprKind::Negate(operand) if self.checks_overflow(ty) => {
                self.checked_negation(operand, ty, loc)
            }
            ExprKind::Convert(operand) if self.checks_conversion(operand, ty) => {
                self.checked_conversion(operand, ty, loc)
            }
            ExprKind::Offset {
                pointer,
                index,
                stride,
            } => {
                let base = self.value(pointer);
                let index = self.value(index);
                self.checked_offset(base, index, stride, loc)
            }
            ExprKind::Address(place) => {
                self.only_addressed = match self.tree[place].kind {
                    ExprKind::Deref(pointer) => Some(pointer),
                    _ => None,
                };
                self.plain_value(expr)
            }
            ExprKind::Builtin(primitive, args) => {
                self.checked_builtin(primitive, args.of(&self.tree.args), expr)
            }
            _ if class == Class::Bool && self.tree.is_place(expr) => {
                let value = self.plain_value(expr);
                if self.checks(Probes::BOOL) {
                    let is_invalid = self.b.compare_imm(IntCond::UGt, value, 1);
                    let fault = Fault::new(Probes::BOOL, "load_invalid_value", loc);
                    self.report_if(is_invalid, fault, &[Field::Type(ty)], &[value]);
                }
                value
            }
            _ => self.plain_value(expr),
        }
    }

    fn checked_builtin(&mut self, primitive: Primitive, args: &[ExprId], expr: ExprId) -> Value {
        let Expr { ty, loc, .. } = self.tree[expr];
        match primitive {
            Primitive::Unreachable if self.checks(Probes::UNREACHABLE) => {
                self.report_unreachable(loc);
                self.nothing(ty)
            }
            Primitive::Unary(op @ (UnaryOp::Clz | UnaryOp::Ctz))
                if self.checks(Probes::BUILTIN) =>
            {
                let value = self.value(args[0]);
                let is_zero = self.b.compare_imm(IntCond::Eq, value, 0);
                let fault = Fault::new(Probes::BUILTIN, "invalid_builtin", loc);
                self.report_if(
                    is_zero,
                    fault,
                    &[Field::Byte((op == UnaryOp::Clz).into())],
                    &[],
                );
                let count = self.b.unary(op, value);
                self.b
                    .resize(planum_ir::CastOp::ZExt, count, self.types[ty].ir)
            }
            Primitive::ArrayLength if self.checks(Probes::VLA_BOUND) => {
                let length = self.value(args[0]);
                let cond = if self.types.is_signed(ty) {
                    IntCond::SLe
                } else {
                    IntCond::Eq
                };
                let is_invalid = self.b.compare_imm(cond, length, 0);
                let fault = Fault::new(Probes::VLA_BOUND, "vla_bound_not_positive", loc);
                self.report_if(is_invalid, fault, &[Field::Type(ty)], &[length]);
                length
            }
            _ => self.plain_value(expr),
        }
    }
}
