//! Complex arithmetic, in terms of its parts.

use planum_ir::{
    self as ir, Aggregate, AggregateKind, CallFlags, Field, FloatCond, IntCond, Likely, Op, SigRef,
    Value,
};

use super::function::FunctionLowering;
use crate::float::mode_letter;
use crate::tree::Operator::{self, Add, Div, Mul, Sub};
use crate::types::{Class, Type};

impl FunctionLowering<'_, '_, '_> {
    pub fn complex_type(&mut self, ty: Type) -> ir::Type {
        let data = &self.types[self.types.plain(ty)];
        let fields = [0, data.size as u32 / 2]
            .map(|offset| Field {
                offset,
                ty: data.ir,
            })
            .into_iter()
            .collect();
        self.intern(&Aggregate {
            kind: AggregateKind::Complex,
            size: data.size as u32,
            align: data.align,
            fields,
        })
    }

    pub fn make_complex(&mut self, ty: Type, real: Value, imaginary: Value) -> Value {
        let ty = self.complex_type(ty);
        self.b.build(ty, &[real, imaginary])
    }

    pub fn parts(&mut self, value: Value) -> [Value; 2] {
        match *self.b.op(value) {
            Op::Build(parts) => [0, 1].map(|index| self.b.list(parts)[index]),
            _ => [0, 1].map(|index| self.b.extract(value, index)),
        }
    }

    /// A real operand has no imaginary part, which is not the same as a zero one (C11 G.5).
    fn split(&mut self, value: Value) -> (Value, Option<Value>) {
        if self.b.ty(value).is_scalar() {
            return (value, None);
        }
        let [real, imaginary] = self.parts(value);
        (real, Some(imaginary))
    }

    pub fn convert_complex(&mut self, value: Value, from: Type, to: Type) -> Value {
        let source = self.types.component(from);
        let target = self.types.component(to);
        let (real, imaginary) = self.split(value);
        let real = self.convert(real, source, target);
        if self.types.class(to) != Class::Complex {
            return real;
        }
        let imaginary = match imaginary {
            Some(imaginary) => self.convert(imaginary, source, target),
            None => self.b.constant(self.types[target].ir, 0),
        };
        self.make_complex(to, real, imaginary)
    }

    pub fn complex_arithmetic(
        &mut self,
        op: Operator,
        left: Value,
        right: Value,
        ty: Type,
    ) -> Value {
        let part = self.types.base(ty);
        let (a, b) = self.split(left);
        let (c, d) = self.split(right);
        let imaginary = match (op, b, d) {
            (Add | Sub, Some(b), Some(d)) => self.arithmetic(op, b, d, part),
            (Add | Sub, Some(only), None) | (Add, None, Some(only)) => only,
            (Sub, None, Some(d)) => self.negate(d, part),
            (_, Some(b), None) => self.arithmetic(op, b, c, part),
            (Mul, None, Some(d)) => self.arithmetic(Mul, a, d, part),
            _ => {
                let [b, d] = [b, d].map(|imaginary| {
                    imaginary.unwrap_or_else(|| self.b.constant(self.types[part].ir, 0))
                });
                return if op == Mul {
                    self.complex_product([a, b, c, d], ty)
                } else {
                    self.complex_quotient([a, b, c, d], ty)
                };
            }
        };
        let real = self.arithmetic(op, a, c, part);
        self.make_complex(ty, real, imaginary)
    }

    /// `a * b op c * d`
    fn products(
        &mut self,
        [a, b]: [Value; 2],
        op: Operator,
        [c, d]: [Value; 2],
        part: Type,
    ) -> Value {
        let first = self.arithmetic(Mul, a, b, part);
        let second = self.arithmetic(Mul, c, d, part);
        self.arithmetic(op, first, second, part)
    }

    /// Where the plain formula gives a NaN, libgcc recovers any infinity.
    fn complex_product(&mut self, operands @ [a, b, c, d]: [Value; 4], ty: Type) -> Value {
        let part = self.types.base(ty);
        let real = self.products([a, c], Sub, [b, d], part);
        let imaginary = self.products([a, d], Add, [b, c], part);
        let product = self.make_complex(ty, real, imaginary);
        if self.types.class(part).is_integer() {
            return product;
        }
        let is_nan = self.b.float_compare(FloatCond::Unordered, real, imaginary);
        let careful = self.new_block();
        let plain = self.new_block();
        let join = self.new_join(self.b.ty(product));
        self.branch_on(is_nan, careful, plain, Likely::Otherwise);
        self.enter(careful);
        let recovered = self.complex_routine("mul", operands, ty);
        self.arrive(join, recovered);
        self.enter(plain);
        self.arrive(join, product);
        self.meet(join)
    }

    /// Integers are divided by Smith's method, which rounds as gcc's code does.
    fn complex_quotient(&mut self, operands @ [a, b, c, d]: [Value; 4], ty: Type) -> Value {
        let part = self.types.base(ty);
        if self.types.class(part).is_float() {
            return self.complex_routine("div", operands, ty);
        }
        let real_size = self.integer_magnitude(c, part);
        let imaginary_size = self.integer_magnitude(d, part);
        let is_steep = self.b.compare(IntCond::ULt, real_size, imaginary_size);
        let larger = self.b.select(is_steep, d, c);
        let smaller = self.b.select(is_steep, c, d);
        let ratio = self.arithmetic(Div, smaller, larger, part);
        // The divisor, scaled so that its larger part is one.
        let one = self.b.int(self.types[part].ir, 1);
        let x = self.b.select(is_steep, ratio, one);
        let y = self.b.select(is_steep, one, ratio);
        let norm = self.products([c, x], Add, [d, y], part);
        let real = self.products([a, x], Add, [b, y], part);
        let imaginary = self.products([b, x], Sub, [a, y], part);
        let real = self.arithmetic(Div, real, norm, part);
        let imaginary = self.arithmetic(Div, imaginary, norm, part);
        self.make_complex(ty, real, imaginary)
    }

    fn integer_magnitude(&mut self, value: Value, ty: Type) -> Value {
        if !self.types.is_signed(ty) {
            return value;
        }
        let is_negative = self.b.compare_imm(IntCond::SLt, value, 0);
        let negated = self.negate(value, ty);
        self.b.select(is_negative, negated, value)
    }

    fn complex_routine(&mut self, verb: &str, operands: [Value; 4], ty: Type) -> Value {
        let routine = self
            .unit
            .runtime_function(&format!("__{verb}{}c3", mode_letter(self.types[ty].ir)));
        let callee = self.b.global_address(routine, 0);
        let result = self.complex_type(ty);
        self.b
            .call(result, callee, &operands, SigRef::PLAIN, CallFlags::empty())
    }
}
