//! The intrinsics on floating-point numbers. Most become calls of the C library.

use planum_ir::{BinaryOp, FloatCond, IntCond, SlotData, SlotKind, Type, UnaryOp, Value, Wrap};

use crate::Result;
use crate::body::{Body, Val};
use crate::constants::mask;
use crate::memory::Place;
use crate::types::Ty;

/// They are the C library's functions of the same names.
const MATH: &str = "floor ceil trunc round roundeven rint nearbyint lround llround lrint llrint pow exp exp2 exp10 log log2 \
    log10 sin cos tan asin acos atan atan2 sinh cosh tanh fma ldexp sqrt";

impl Body<'_, '_> {
    /// Calls the variant of a mathematical function that suits the first operand, for each lane.
    pub fn math_function(&mut self, name: &str, result: Ty, operands: &[Val]) -> Result<Val> {
        let lane_types: Vec<Ty> = operands
            .iter()
            .map(|operand| self.m.types.lane(operand.ty))
            .collect();
        let name = math_name(name, lane_types[0]);
        let result_lane = self.m.types.lane(result);
        self.map_lanes(result, &Vec::from_iter(operands), |this, lane| {
            let arguments = lane_types
                .iter()
                .zip(lane)
                .map(|(&ty, &value)| Val::one(ty, value));
            Ok(this.call_library(&name, result_lane, arguments)?.parts[0])
        })
    }

    /// `None` if the name is not one of these.
    pub(super) fn float_intrinsic(
        &mut self,
        name: &str,
        result: Ty,
        operands: &[Val],
    ) -> Result<Option<Val>> {
        let ty = self.m.types.lane(operands[0].ty);
        let inputs = Vec::from_iter(operands);
        let is_hardware = matches!(ty, Ty::Float(Type::F32 | Type::F64));
        let mut each = |expand: &dyn Fn(&mut Self, &[Value]) -> Result<Value>| {
            self.map_lanes(result, &inputs, expand).map(Some)
        };
        match (name, operands) {
            ("fabs", [_]) => each(&|this, lane| Ok(this.b.unary(UnaryOp::FAbs, lane[0]))),
            ("sqrt", [_]) if is_hardware => {
                each(&|this, lane| Ok(this.b.unary(UnaryOp::FSqrt, lane[0])))
            }
            ("copysign", [a, b]) if a.ty == b.ty => each(&|this, lane| {
                let magnitude = this.b.unary(UnaryOp::FAbs, lane[0]);
                let is_negative = this.float_fields(ty, lane[1])?.0;
                let negated = this.b.unary(UnaryOp::FNeg, magnitude);
                Ok(this.b.select(is_negative, negated, magnitude))
            }),
            ("is.fpclass", [_, _]) => each(&|this, lane| this.is_in_classes(ty, lane[0], lane[1])),
            ("fptosi.sat" | "fptoui.sat", [_]) => each(&|this, lane| {
                this.saturating_cast(name == "fptosi.sat", ty, lane[0], this.m.types.lane(result))
            }),
            ("fmuladd", [a, b, c]) => {
                let product = self.binary(BinaryOp::FMul, Wrap::empty(), a, b)?;
                self.binary(BinaryOp::FAdd, Wrap::empty(), &product, c)
                    .map(Some)
            }
            ("canonicalize" | "arithmetic.fence", [value]) => Ok(Some(value.clone())),
            ("is.constant", [_]) => Ok(Some(Val::one(Ty::Int(1), self.b.int(Type::I1, 0)))),
            ("minnum" | "minimumnum", _) => self.math_function("fmin", result, operands).map(Some),
            ("maxnum" | "maximumnum", _) => self.math_function("fmax", result, operands).map(Some),
            ("powi", [_, _]) => self.math_function("__powi", result, operands).map(Some),
            ("frexp" | "modf" | "sincos", [value]) if value.ty == ty => {
                self.with_outputs(name, result, value).map(Some)
            }
            _ if MATH.split(' ').any(|known| known == name) => {
                self.math_function(name, result, operands).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Calls a function that gives a second result, or both, through pointers.
    fn with_outputs(&mut self, name: &str, result: Ty, value: &Val) -> Result<Val> {
        let stored = match name {
            "frexp" => vec![Ty::Int(32)],
            "modf" => vec![value.ty],
            _ => vec![value.ty; 2],
        };
        let align = self.m.types.align(value.ty);
        let slots: Vec<Value> = stored
            .iter()
            .map(|_| {
                self.b.new_slot(SlotData {
                    size: 16,
                    align,
                    kind: SlotKind::Plain,
                })
            })
            .collect();
        let arguments =
            std::iter::once(value.clone()).chain(slots.iter().map(|&slot| Val::one(Ty::Ptr, slot)));
        let direct = if name == "sincos" { Ty::Void } else { value.ty };
        let mut parts = self
            .call_library(&math_name(name, value.ty), direct, arguments)?
            .parts;
        for (ty, slot) in stored.into_iter().zip(slots) {
            parts.extend(self.load(ty, Place::plain(slot, align))?.parts);
        }
        Ok(Val { ty: result, parts })
    }

    /// Whether the sign bit is set, and the other bits as an integer.
    fn float_fields(&mut self, ty: Ty, value: Value) -> Result<(Value, Value)> {
        let bits = self.m.types.bits(ty);
        let [integer] = self.bitcast(&Val::one(ty, value), Ty::Int(bits))?.parts[..] else {
            return self.mismatch();
        };
        let zero = self.b.func.int(self.b.func.ty(integer), 0);
        Ok((
            self.int_compare(IntCond::SLt, bits, integer, zero),
            self.masked(integer, bits - 1),
        ))
    }

    /// Each class is a range of magnitudes. The mask's bits run: two of NaN, then from minus to
    /// plus infinity.
    fn is_in_classes(&mut self, ty: Ty, value: Value, classes: Value) -> Result<Value> {
        let Some(classes) = self.b.as_bits(classes) else {
            return self.mismatch();
        };
        let bits = self.m.types.bits(ty);
        let (is_negative, magnitude) = self.float_fields(ty, value)?;
        let (fraction, leading_one) = match bits {
            32 => (23, 0),
            64 => (52, 0),
            80 => (64, 1 << 63),
            _ => (112, 0),
        };
        let infinity = mask(bits - 1) >> fraction << fraction | leading_one;
        let quiet = infinity | 1 << (fraction - 1 - u32::from(leading_one != 0));
        let by_sign = [
            (infinity, infinity),
            (1 << fraction, infinity - 1),
            (1, mask(fraction)),
            (0, 0),
        ];
        let ranges = [(infinity + 1, quiet - 1), (quiet, mask(bits - 1))]
            .into_iter()
            .chain(by_sign)
            .chain(by_sign.into_iter().rev());
        let integer = self.b.ty(magnitude);
        let is_positive = self.b.binary_imm(BinaryOp::Xor, is_negative, 1);
        let mut holds = self.b.int(Type::I1, 0);
        for (bit, (least, most)) in ranges
            .enumerate()
            .filter(|(bit, _)| classes >> bit & 1 != 0)
        {
            let start = self.b.constant(integer, least);
            let span = self.b.constant(integer, most - least);
            let distance = self.b.binary(BinaryOp::Sub, magnitude, start);
            let mut is_member = self.b.compare(IntCond::ULe, distance, span);
            if bit >= 2 {
                is_member = self.b.binary(
                    BinaryOp::And,
                    is_member,
                    if bit < 6 { is_negative } else { is_positive },
                );
            }
            holds = self.b.binary(BinaryOp::Or, holds, is_member);
        }
        Ok(holds)
    }

    fn saturating_cast(
        &mut self,
        is_signed: bool,
        from: Ty,
        value: Value,
        to: Ty,
    ) -> Result<Value> {
        let (Ty::Float(float @ (Type::F32 | Type::F64)), Ty::Int(bits)) = (from, to) else {
            return self.mismatch();
        };
        let mut result = self
            .cast(
                if is_signed { b"fptosi" } else { b"fptoui" },
                &Val::one(from, value),
                to,
            )?
            .parts[0];
        let integer = self.b.ty(result);
        let above = 2f64.powi((bits - u32::from(is_signed)) as i32);
        let (largest, below) = if is_signed {
            (mask(bits) >> 1, -above)
        } else {
            (mask(bits), 0.0)
        };
        for (cond, bound, limit) in [
            (FloatCond::OGe, above, largest),
            (FloatCond::OLe, below, mask(bits) ^ largest),
            (FloatCond::Unordered, 0.0, 0),
        ] {
            let bound = self.b.constant(
                float,
                if float == Type::F32 {
                    (bound as f32).to_bits().into()
                } else {
                    bound.to_bits().into()
                },
            );
            let is_out = self.b.float_compare(cond, value, bound);
            let limit = self.b.constant(integer, limit);
            result = self.b.select(is_out, limit, result);
        }
        Ok(result)
    }
}

fn math_name(name: &str, ty: Ty) -> String {
    let (suffix, mode) = match ty {
        Ty::Float(Type::F32) => ("f", "sf2"),
        Ty::Float(Type::F80) => ("l", "xf2"),
        Ty::Float(Type::F128) => ("f128", "tf2"),
        _ => ("", "df2"),
    };
    [name, if name == "__powi" { mode } else { suffix }].concat()
}
