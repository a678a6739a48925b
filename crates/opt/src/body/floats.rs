//! Which floating-point operations the program could notice running.

use planum_ir::*;
use planum_target::Rules;

use super::Context;

impl Context<'_> {
    /// Whether an instruction may raise a floating-point exception that the program could notice.
    /// It must then run only where the source runs it. Signalling NaNs are not counted.
    #[inline]
    pub fn may_raise(&self, inst: Value) -> bool {
        let raises = match *self.op(inst) {
            Op::Binary { op, .. } => op.is_float(),
            Op::Unary { op, .. } => op == UnaryOp::FSqrt,
            Op::FloatCompare { signals, .. } => signals,
            Op::Cast { op, arg } => {
                self.may_be_inexact(op, self.ty(arg).lane(), self.ty(inst).lane())
            }
            _ => false,
        };
        raises && (!self.follows(Rules::NO_TRAPPING_MATH) || self.follows(Rules::ROUNDING_MATH))
    }

    fn may_be_inexact(&self, cast: CastOp, from: Type, to: Type) -> bool {
        match cast {
            CastOp::FloatToSInt | CastOp::FloatToUInt => true,
            CastOp::FloatConvert => to < from,
            // A float holds every integer of half its own size.
            CastOp::SIntToFloat | CastOp::UIntToFloat => self.size_of(from) >= self.size_of(to),
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast => false,
        }
    }

    /// Whether the exception flags or the rounding mode may change between two equal operations.
    pub fn watches_floats(&self) -> bool {
        self.unit.uses_float_environment || self.follows(Rules::ROUNDING_MATH)
    }
}
