//! Arithmetic, comparisons and casts, on integers of any width.

use planum_ir::{BinaryOp, CastOp, FloatCond, IntCond, Type, Value, Wrap};
use planum_target::Endian;

use crate::Result;
use crate::body::{Body, Parts, Val};
use crate::constants::{mask, sign_extend};
use crate::types::Ty;

pub fn binary_op(opcode: &[u8]) -> Option<BinaryOp> {
    let op = BinaryOp::from_name(str::from_utf8(opcode).ok()?)?;
    (!matches!(
        op,
        BinaryOp::SMulHigh | BinaryOp::UMulHigh | BinaryOp::RotateLeft
    ))
    .then_some(op)
}

pub fn int_cond(predicate: &[u8]) -> Option<IntCond> {
    IntCond::from_name(str::from_utf8(predicate).ok()?)
}

pub fn float_cond(predicate: &[u8]) -> Option<FloatCond> {
    FloatCond::from_name(str::from_utf8(predicate).ok()?)
}

impl Body<'_, '_> {
    /// The width of a value's IR type.
    pub fn width(&self, value: Value) -> u32 {
        self.b.bits_of(self.b.ty(value))
    }

    /// Changes an integer's IR type. Constants stay constants.
    pub fn resize(&mut self, extension: CastOp, value: Value, ty: Type) -> Value {
        match self.b.as_bits(value) {
            Some(bits) if extension == CastOp::SExt => {
                let bits = sign_extend(bits, self.width(value));
                self.b.constant(ty, bits as u128)
            }
            Some(bits) => self.b.constant(ty, bits),
            None => self.b.resize(extension, value, ty),
        }
    }

    /// Clears all but the low `bits`.
    pub fn masked(&mut self, value: Value, bits: u32) -> Value {
        let ty = self.b.ty(value);
        if bits >= self.width(value) {
            return value;
        }
        if let Some(known) = self.b.as_bits(value) {
            return self.b.constant(ty, known & mask(bits));
        }
        let mask = self.b.constant(ty, mask(bits));
        self.b.binary(BinaryOp::And, value, mask)
    }

    /// Fills the unused bits with the sign.
    pub fn signed(&mut self, value: Value, bits: u32) -> Value {
        let unused = self.width(value).saturating_sub(bits);
        let ty = self.b.ty(value);
        if unused == 0 {
            return value;
        }
        if let Some(known) = self.b.as_bits(value) {
            return self.b.constant(ty, sign_extend(known, bits) as u128);
        }
        let top = self.b.binary_imm(BinaryOp::Shl, value, unused.into());
        self.b.binary_imm(BinaryOp::AShr, top, unused.into())
    }

    /// An `i1` as a byte, since the IR does no arithmetic on it.
    pub fn numeric(&mut self, value: Value) -> Value {
        if self.b.ty(value) == Type::I1 {
            self.resize(CastOp::ZExt, value, Type::I8)
        } else {
            value
        }
    }

    pub fn int_binary(
        &mut self,
        op: BinaryOp,
        wrap: Wrap,
        bits: u32,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        use BinaryOp::*;
        let ty = self.b.ty(lhs);
        if matches!(op, And | Or | Xor) || bits == self.width(lhs) && bits > 1 {
            return self.b.binary_with(op, wrap, lhs, rhs);
        }
        let lhs = self.numeric(lhs);
        let rhs = self.numeric(rhs);
        let lhs = if matches!(op, SDiv | SRem | AShr) {
            self.signed(lhs, bits)
        } else {
            lhs
        };
        let rhs = if matches!(op, SDiv | SRem) {
            self.signed(rhs, bits)
        } else {
            rhs
        };
        let result = self.b.binary(op, lhs, rhs);
        let result = self.b.resize(CastOp::ZExt, result, ty);
        if matches!(op, UDiv | URem | LShr) {
            result
        } else {
            self.masked(result, bits)
        }
    }

    pub fn binary(&mut self, op: BinaryOp, wrap: Wrap, lhs: &Val, rhs: &Val) -> Result<Val> {
        let ty = lhs.ty;
        match (self.m.types.lane(ty), self.m.types.single(ty)) {
            _ if ty != rhs.ty => self.mismatch(),
            (Ty::Int(bits), _) if self.m.types.is_wide(bits) => self.wide_binary(op, lhs, rhs),
            (Ty::Int(_) | Ty::Float(_), Some(Type::Vector(_))) => {
                Ok(Val::one(ty, self.b.binary(op, lhs.parts[0], rhs.parts[0])))
            }
            (Ty::Int(bits), Some(_)) => Ok(Val::one(
                ty,
                self.int_binary(op, wrap, bits, lhs.parts[0], rhs.parts[0]),
            )),
            (Ty::Int(bits), _) => self.map_lanes(ty, &[lhs, rhs], |this, lane| {
                Ok(this.int_binary(op, wrap, bits, lane[0], lane[1]))
            }),
            (Ty::Float(_), _) => self.map_lanes(ty, &[lhs, rhs], |this, lane| {
                Ok(this.b.binary(op, lane[0], lane[1]))
            }),
            _ => self.mismatch(),
        }
    }

    pub fn int_compare(&mut self, cond: IntCond, bits: u32, lhs: Value, rhs: Value) -> Value {
        let [lhs, rhs] = [lhs, rhs].map(|value| {
            let value = if cond.is_equality() {
                value
            } else {
                self.numeric(value)
            };
            if cond.is_signed() {
                self.signed(value, bits)
            } else {
                value
            }
        });
        self.b.compare(cond, lhs, rhs)
    }

    pub fn compare(&mut self, cond: IntCond, lhs: &Val, rhs: &Val) -> Result<Val> {
        let bits = self.m.types.bits(self.m.types.lane(lhs.ty));
        let ty = self.truth_type(lhs.ty)?;
        if matches!(lhs.ty, Ty::Int(_)) && self.m.types.is_wide(bits) {
            return Ok(Val::one(ty, self.wide_compare(cond, lhs, rhs)));
        }
        self.map_lanes(ty, &[lhs, rhs], |this, lane| {
            Ok(this.int_compare(cond, bits, lane[0], lane[1]))
        })
    }

    /// Changes the width of an integer that has one part, to another such.
    fn change_width(&mut self, value: Value, from: u32, to: u32, is_signed: bool) -> Value {
        let ty = self
            .m
            .types
            .single(Ty::Int(to))
            .expect("the integer is not wide");
        let is_extended = is_signed && to > from;
        let value = if is_extended {
            self.signed(value, from)
        } else {
            value
        };
        let value = self.resize(
            if is_extended {
                CastOp::SExt
            } else {
                CastOp::ZExt
            },
            value,
            ty,
        );
        if is_extended || to < from {
            self.masked(value, to)
        } else {
            value
        }
    }

    /// Truncates or extends an integer.
    pub fn cast_integer(&mut self, operand: &Val, ty: Ty, is_signed: bool) -> Result<Val> {
        match (operand.ty, ty) {
            (Ty::Int(from), Ty::Int(to)) if self.m.types.is_wide(from.max(to)) => {
                Ok(self.wide_cast(operand, to, is_signed))
            }
            (Ty::Int(from), Ty::Int(to)) => Ok(Val::one(
                ty,
                self.change_width(operand.parts[0], from, to, is_signed),
            )),
            _ => self.mismatch(),
        }
    }

    pub fn cast(&mut self, opcode: &[u8], operand: &Val, ty: Ty) -> Result<Val> {
        match (opcode, operand.ty, ty) {
            (b"bitcast", ..) => return self.bitcast(operand, ty),
            (b"trunc" | b"zext" | b"sext", Ty::Int(_), Ty::Int(_)) => {
                return self.cast_integer(operand, ty, opcode == b"sext");
            }
            _ => {}
        }
        let from = self.m.types.lane(operand.ty);
        let to = self.m.types.lane(ty);
        let pointer_bits = self.m.types.bits(Ty::Ptr);
        let index_type = self.b.index_type();
        self.map_lanes(ty, &[operand], |this, lane| {
            let value = lane[0];
            Ok(match (opcode, from, to) {
                (b"trunc" | b"zext" | b"sext", Ty::Int(from), Ty::Int(to)) => {
                    this.change_width(value, from, to, opcode == b"sext")
                }
                (b"fptrunc" | b"fpext", Ty::Float(_), Ty::Float(to)) => {
                    this.b.cast(CastOp::FloatConvert, value, to)
                }
                (b"ptrtoint" | b"ptrtoaddr", Ty::Ptr, Ty::Int(to)) => {
                    let integer = this.b.bitcast(value, index_type);
                    this.change_width(integer, pointer_bits, to, false)
                }
                (b"inttoptr", Ty::Int(from), Ty::Ptr) => {
                    let integer = this.change_width(value, from, pointer_bits, false);
                    this.b.bitcast(integer, Type::Ptr)
                }
                (b"sitofp" | b"uitofp", Ty::Int(from), Ty::Float(to)) => {
                    let is_signed = opcode == b"sitofp";
                    let integer =
                        this.change_width(value, from, from.next_power_of_two().max(32), is_signed);
                    this.b.cast(
                        if is_signed {
                            CastOp::SIntToFloat
                        } else {
                            CastOp::UIntToFloat
                        },
                        integer,
                        to,
                    )
                }
                (b"fptosi" | b"fptoui", Ty::Float(_), Ty::Int(to)) => {
                    let roomy = to.next_power_of_two().max(32);
                    let op = if opcode == b"fptosi" || to < roomy {
                        CastOp::FloatToSInt
                    } else {
                        CastOp::FloatToUInt
                    };
                    let integer = this.b.cast(
                        op,
                        value,
                        Type::int_of_bytes(roomy / 8).expect("the integer is not wide"),
                    );
                    this.change_width(integer, roomy, to, false)
                }
                _ => return this.mismatch(),
            })
        })
    }

    pub fn bitcast(&mut self, operand: &Val, ty: Ty) -> Result<Val> {
        let types = &self.m.types;
        let bits = types.bits(ty);
        if bits != types.bits(operand.ty) || bits == 0 {
            return self.mismatch();
        }
        match types.single(operand.ty).zip(types.single(ty)) {
            _ if operand.ty == ty => Ok(operand.clone()),
            Some((_, to)) if bits >= 8 => {
                let value = self.b.bitcast(operand.parts[0], to);
                Ok(Val::one(
                    ty,
                    if ty == Ty::Int(80) {
                        self.masked(value, 80)
                    } else {
                        value
                    },
                ))
            }
            _ => {
                let integer = self.pack_lanes(operand)?;
                self.unpack_lanes(&integer, ty)
            }
        }
    }

    /// Where a lane lies in the integer that has the vector's bytes.
    fn lane_shift(&mut self, whole: Ty, index: u32, lane_bits: u32) -> Result<Val> {
        let from_low = index * lane_bits;
        let is_little = self.b.target.endian() == Endian::Little;
        let shift = if is_little {
            from_low
        } else {
            self.m.types.bits(whole) - lane_bits - from_low
        };
        self.materialize(whole, &crate::constants::Constant::Bits(shift.into()))
    }

    fn pack_lanes(&mut self, operand: &Val) -> Result<Val> {
        let whole = Ty::Int(self.m.types.bits(operand.ty));
        let lane_type = self.m.types.lane(operand.ty);
        if operand.ty == whole {
            return Ok(operand.clone());
        }
        let lane_bits = self.m.types.bits(lane_type);
        self.m.spend(
            u64::from(self.m.types.bits(whole) / lane_bits) * 256 * self.m.types.part_count(whole),
        )?;
        let mut packed = self.materialize(whole, &crate::constants::Constant::Zero)?;
        for (index, lane) in (0..).zip(self.lanes(operand)) {
            let Some(integer_type) = self.m.types.single(Ty::Int(lane_bits)) else {
                return self.mismatch();
            };
            let lane = Val::one(Ty::Int(lane_bits), self.b.bitcast(lane, integer_type));
            let lane = self.cast_integer(&lane, whole, false)?;
            let shift = self.lane_shift(whole, index, lane_bits)?;
            let placed = self.binary(BinaryOp::Shl, Wrap::empty(), &lane, &shift)?;
            packed = self.binary(BinaryOp::Or, Wrap::empty(), &packed, &placed)?;
        }
        Ok(packed)
    }

    fn unpack_lanes(&mut self, integer: &Val, ty: Ty) -> Result<Val> {
        if ty == integer.ty {
            return Ok(integer.clone());
        }
        let (lane_type, count) = self.m.types.vector(ty).unwrap_or((ty, 1));
        let lane_bits = self.m.types.bits(lane_type);
        let Some((single, _)) = self
            .m
            .types
            .single(lane_type)
            .zip(self.m.types.single(Ty::Int(lane_bits)))
        else {
            return self.mismatch();
        };
        self.m
            .spend(u64::from(count) * 256 * integer.parts.len() as u64)?;
        let mut lanes = Parts::new();
        for index in 0..count {
            let shift = self.lane_shift(integer.ty, index, lane_bits)?;
            let lowered = self.binary(BinaryOp::LShr, Wrap::empty(), integer, &shift)?;
            let lane = self.cast_integer(&lowered, Ty::Int(lane_bits), false)?;
            lanes.push(self.b.bitcast(lane.parts[0], single));
        }
        Ok(self.join_lanes(ty, &lanes))
    }
}
