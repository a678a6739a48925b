//! `_Float16` and `__fp16`, of which the IR sees only the bits.
//!
//! As in gcc, an expression is worked out in `float`, and rounded where it is assigned or passed.
//! libgcc converts, unless the machine has an instruction under the name of that routine.

use planum_ir::{self as ir, BinaryOp, CallFlags, CastOp, SigRef, Value};

use super::function::FunctionLowering;
use crate::float::{Float, mode_letter};
use crate::tree::{ExprId, ExprKind};
use crate::types::Type;

impl FunctionLowering<'_, '_, '_> {
    /// It travels in the low bits of the register that a `float` would have.
    pub fn pack_half(&mut self, half: Value) -> Value {
        let bits = self.b.cast(CastOp::ZExt, half, ir::Type::I32);
        self.b.bitcast(bits, ir::Type::F32)
    }

    pub fn unpack_half(&mut self, passed: Value) -> Value {
        let bits = self.b.bitcast(passed, ir::Type::I32);
        self.b.cast(CastOp::Trunc, bits, ir::Type::I16)
    }

    fn call_conversion(&mut self, name: &str, argument: Value) -> Value {
        if let Some(own) = (self.unit.options.machine_functions)(name)
            && let Ok(converted) = own.build(&mut self.b, &[argument])
        {
            return converted;
        }
        let function = self.unit.runtime_function(name);
        let function = self.b.global_address(function, 0);
        let flags = CallFlags::empty();
        self.b
            .call(ir::Type::F32, function, &[argument], SigRef::PLAIN, flags)
    }

    pub fn widen_half(&mut self, half: Value) -> Value {
        let passed = self.pack_half(half);
        self.call_conversion("__extendhfsf2", passed)
    }

    /// An integer that a `double` cannot hold is infinite either way, so it is not rounded twice.
    pub fn round_to_half(&mut self, mut value: Value, from: Type) -> Value {
        if !self.types.class(from).is_float() {
            value = self.convert(value, from, Type::DOUBLE);
        }
        let name = format!("__trunc{}fhf2", mode_letter(self.b.ty(value)));
        let passed = self.call_conversion(&name, value);
        self.unpack_half(passed)
    }

    /// The value of a `_Float16` expression as a `float`, with no rounding between its operators.
    pub fn wide_value(&mut self, expr: ExprId) -> Value {
        match self.tree[expr].kind {
            ExprKind::Binary(op, left, right) if !self.unit.stack_limit.is_reached() => {
                let left = self.wide_value(left);
                let right = self.wide_value(right);
                self.arithmetic(op, left, right, Type::FLOAT)
            }
            ExprKind::Float(bits) => {
                let format = ir::Type::I16;
                let (wide, _) = Float {
                    format,
                    bits: bits.get(),
                }
                .convert(ir::Type::F32);
                self.b.constant(ir::Type::F32, wide.bits)
            }
            _ => {
                let half = self.value(expr);
                self.widen_half(half)
            }
        }
    }

    /// Of one, or of a vector of them.
    pub fn negate_half(&mut self, value: Value, ty: Type) -> Value {
        let sign = self.splat_constant(self.types[ty].ir, i16::MIN.into());
        self.b.binary(BinaryOp::Xor, value, sign)
    }

    #[inline]
    pub fn is_half(&self, ty: Type) -> bool {
        self.types.class(ty).is_half()
    }
}
