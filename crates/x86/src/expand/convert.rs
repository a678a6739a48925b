//! Changes to the width and the kind of lanes.

use planum_ir::{BinaryOp, CastOp, Lane, Value, VectorOp};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};

use super::{Expander, vector_of};
use crate::own::RowOp;

fn conversion(op: CastOp, from: Lane, to: Lane) -> Option<&'static Row> {
    use {CastOp::*, Lane::*};
    Some(match (op, from, to) {
        (FloatConvert, F32, F64) => &CVTPS2PD,
        (FloatConvert, F64, F32) => &CVTPD2PS,
        (SIntToFloat, I32, F32) => &CVTDQ2PS,
        (SIntToFloat, I32, F64) => &CVTDQ2PD,
        (SIntToFloat, I64, F32) => &VCVTQQ2PS,
        (SIntToFloat, I64, F64) => &VCVTQQ2PD,
        (UIntToFloat, I32, F32) => &VCVTUDQ2PS,
        (UIntToFloat, I32, F64) => &VCVTUDQ2PD,
        (UIntToFloat, I64, F32) => &VCVTUQQ2PS,
        (UIntToFloat, I64, F64) => &VCVTUQQ2PD,
        (FloatToSInt, F32, I32) => &CVTTPS2DQ,
        (FloatToSInt, F64, I32) => &CVTTPD2DQ,
        (FloatToSInt, F32, I64) => &VCVTTPS2QQ,
        (FloatToSInt, F64, I64) => &VCVTTPD2QQ,
        (FloatToUInt, F32, I32) => &VCVTTPS2UDQ,
        (FloatToUInt, F64, I32) => &VCVTTPD2UDQ,
        (FloatToUInt, F32, I64) => &VCVTTPS2UQQ,
        (FloatToUInt, F64, I64) => &VCVTTPD2UQQ,
        (Trunc, I16, I8) => &VPMOVWB,
        (Trunc, I32, I8) => &VPMOVDB,
        (Trunc, I32, I16) => &VPMOVDW,
        (Trunc, I64, I16) => &VPMOVQW,
        (Trunc, I64, I32) => &VPMOVQD,
        (SExt, I8, I16) => &PMOVSXBW,
        (SExt, I8, I32) => &PMOVSXBD,
        (SExt, I8, I64) => &PMOVSXBQ,
        (SExt, I16, I32) => &PMOVSXWD,
        (SExt, I16, I64) => &PMOVSXWQ,
        (SExt, I32, I64) => &PMOVSXDQ,
        (ZExt, I8, I16) => &PMOVZXBW,
        (ZExt, I8, I32) => &PMOVZXBD,
        (ZExt, I8, I64) => &PMOVZXBQ,
        (ZExt, I16, I32) => &PMOVZXWD,
        (ZExt, I16, I64) => &PMOVZXWQ,
        (ZExt, I32, I64) => &PMOVZXDQ,
        _ => return None,
    })
}

impl Expander<'_, '_> {
    pub(super) fn cast(&mut self, op: CastOp, arg: Value) -> Option<Value> {
        let from = self.vector_type(arg);
        let row = conversion(op, from.lane, self.vector.lane)?;
        let length = Length::holding(from.bytes().max(self.vector.bytes()));
        let direct = self.typed(RowOp::new(row, length), self.ty(), &[arg]);
        if direct.is_none() && *row == VCVTUDQ2PS && self.allows(&PSRLD_IMM) {
            return self.unsigned_to_single(arg);
        }
        direct
    }

    /// Both halves of a lane convert exactly, so only their sum is rounded.
    fn unsigned_to_single(&mut self, arg: Value) -> Option<Value> {
        let high = self.on_lanes_with(Lane::I32, BinaryOp::LShr, arg, 16);
        let low = self.on_lanes_with(Lane::I32, BinaryOp::And, arg, 0xffff);
        let high = self.row(&CVTDQ2PS, &[high])?;
        let low = self.row(&CVTDQ2PS, &[low])?;
        let weight = self.repeated(Lane::F32, 65536f32.to_bits().into());
        let high = self.row(&MULPS, &[high, weight])?;
        self.row(&ADDPS, &[high, low])
    }

    pub(super) fn convert_low(&mut self, arg: Value) -> Option<Value> {
        let from = self.vector_type(arg);
        let op = match (from.lane, self.vector.lane) {
            (Lane::I32, _) => CastOp::SIntToFloat,
            (_, Lane::I32) => CastOp::FloatToSInt,
            _ => CastOp::FloatConvert,
        };
        let count = from.lanes().min(self.vector.lanes());
        let row = conversion(op, from.lane, self.vector.lane)?;
        // The rest of a register that an instruction writes is cleared, or is no part of the result.
        self.typed(
            RowOp::new(row, Length::holding(8 * count)),
            self.ty(),
            &[arg],
        )
    }

    pub(super) fn extend(&mut self, is_signed: bool, arg: Value) -> Option<Value> {
        let from = self.vector_type(arg).lane;
        let op = if is_signed {
            CastOp::SExt
        } else {
            CastOp::ZExt
        };
        let row = conversion(op, from, self.vector.lane)?;
        if self.allows(row) || self.length() != Length::X {
            return self.row(row, &[arg]);
        }
        // SSE2 doubles the width by interleaving the lanes with their upper halves.
        let mut value = arg;
        let steps = [
            (Lane::I8, &PUNPCKLBW),
            (Lane::I16, &PUNPCKLWD),
            (Lane::I32, &PUNPCKLDQ),
        ];
        for (lane, interleave) in steps {
            if (from..self.vector.lane).contains(&lane) {
                let mut narrow = self.as_type(vector_of(lane, 16));
                let zero = narrow.zero();
                let upper = match is_signed {
                    true => narrow.compare_integers(planum_ir::IntCond::SGt, zero, value)?,
                    false => zero,
                };
                value = self.row(interleave, &[value, upper])?;
            }
        }
        Some(value)
    }

    pub(super) fn pack(&mut self, is_signed: bool, a: Value, b: Value) -> Option<Value> {
        let row = match (self.vector.lane, is_signed) {
            (Lane::I8, true) => &PACKSSWB,
            (Lane::I8, false) => &PACKUSWB,
            (_, true) => &PACKSSDW,
            (_, false) => &PACKUSDW,
        };
        if self.length() == Length::X {
            return self
                .row(row, &[a, b])
                .or_else(|| self.pack_unsigned_words(a, b));
        }
        // The instruction works on each 16 bytes alone, and so interleaves its sources.
        let packed = self.row(row, &[a, b])?;
        let count = self.vector.bytes() as u8 / 8;
        let quads = (0..count).step_by(2).chain((1..count).step_by(2));
        let picks = quads.flat_map(|quad| 8 * quad..8 * quad + 8);
        self.shuffle_bytes(packed, packed, picks.collect())
    }

    /// Moves the range to that of signed words, and back.
    fn pack_unsigned_words(&mut self, a: Value, b: Value) -> Option<Value> {
        const BIAS: u64 = 0x8000;
        let mut wide = self.as_type(vector_of(Lane::I32, 16));
        let lowered = [a, b].map(|value| {
            let zero = wide.zero();
            let positive = wide.generic(VectorOp::SMax, &[value, zero]);
            wide.on_lanes_with(Lane::I32, BinaryOp::Sub, positive, BIAS)
        });
        let packed = self.row(&PACKSSDW, &lowered)?;
        Some(self.on_lanes_with(Lane::I16, BinaryOp::Xor, packed, BIAS))
    }
}
