//! Shifts and rotations of each lane.

use planum_ir::{BinaryOp, Lane, Op, Type, Value};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};

use super::{ByLane, Expander, vector_of};
use crate::own::constant_bytes;

const fn not_bytes(rows: [&'static Row; 3]) -> ByLane {
    [None, Some(rows[0]), Some(rows[1]), Some(rows[2])]
}

/// The rows of a shift whose count is an immediate, is one for all lanes, or is each lane's own.
fn rows_of(op: BinaryOp) -> [ByLane; 3] {
    let rows = match op {
        BinaryOp::Shl => [
            [&PSLLW_IMM, &PSLLD_IMM, &PSLLQ_IMM],
            [&PSLLW, &PSLLD, &PSLLQ],
            [&VPSLLVW, &VPSLLVD, &VPSLLVQ],
        ],
        BinaryOp::LShr => [
            [&PSRLW_IMM, &PSRLD_IMM, &PSRLQ_IMM],
            [&PSRLW, &PSRLD, &PSRLQ],
            [&VPSRLVW, &VPSRLVD, &VPSRLVQ],
        ],
        _ => [
            [&PSRAW_IMM, &PSRAD_IMM, &VPSRAQ_IMM],
            [&PSRAW, &PSRAD, &VPSRAQ],
            [&VPSRAVW, &VPSRAVD, &VPSRAVQ],
        ],
    };
    rows.map(not_bytes)
}

impl Expander<'_, '_> {
    fn lane_bits(&self) -> u32 {
        8 * self.vector.lane.bytes()
    }

    /// The count, if it is the same constant in every lane.
    fn constant_count(&self, counts: Value) -> Option<u32> {
        let bytes = constant_bytes(self.builder, counts)?;
        let mut lanes = bytes.chunks(self.vector.lane.bytes() as usize);
        let first = lanes.next()?;
        let count = u32::from(first[0]) % self.lane_bits();
        lanes.all(|lane| lane == first).then_some(count)
    }

    pub(super) fn shift(&mut self, op: BinaryOp, lhs: Value, counts: Value) -> Option<Value> {
        let [_, by_one_count, by_own_counts] = rows_of(op);
        if let Some(count) = self.constant_count(counts) {
            return self.shift_by(op, lhs, count);
        }
        if let Some(shifted) = self.by_lane(by_own_counts, &[lhs, counts]) {
            return Some(shifted);
        }
        if op == BinaryOp::AShr && self.vector.lane == Lane::I64 && self.allows(&PSRLQ) {
            let top = self.repeated(Lane::I64, 1 << 63);
            let moved_top = self.shift(BinaryOp::LShr, top, counts)?;
            let shifted = self.shift(BinaryOp::LShr, lhs, counts)?;
            return self.extend_from(shifted, moved_top);
        }
        let Op::Splat(count) = *self.builder.op(counts) else {
            return None;
        };
        let row = self
            .for_lanes(by_one_count)
            .filter(|row| self.allows(row))?;
        let count = self
            .builder
            .resize(planum_ir::CastOp::ZExt, count, Type::I32);
        let count = self.as_type(vector_of(Lane::I32, 16)).in_first_lane(count);
        self.row(row, &[lhs, count])
    }

    /// Extends the sign of each lane from the bit that `top` has set.
    fn extend_from(&mut self, value: Value, top: Value) -> Option<Value> {
        let flipped = self.bitwise(BinaryOp::Xor, value, top)?;
        self.binary(BinaryOp::Sub, flipped, top)
    }

    pub(super) fn shift_by(&mut self, op: BinaryOp, lhs: Value, count: u32) -> Option<Value> {
        let lane = self.vector.lane;
        let [by_immediate, ..] = rows_of(op);
        if let Some(row) = self.for_lanes(by_immediate).filter(|row| self.allows(row)) {
            return self.row_with(row, &[lhs], count);
        }
        match op {
            _ if !self.allows(&PSRLW_IMM) => None,
            BinaryOp::AShr if count == self.lane_bits() - 1 => self.signs(lhs),
            BinaryOp::AShr => {
                let shifted = self.shift_by(BinaryOp::LShr, lhs, count)?;
                let top = self.repeated(lane, 1 << (self.lane_bits() - 1 - count));
                self.extend_from(shifted, top)
            }
            // Bytes are shifted as words, and lose what came from their neighbours.
            _ => {
                let shifted = self.row_with(by_immediate[1]?, &[lhs], count)?;
                let kept = if op == BinaryOp::Shl {
                    0xff << count
                } else {
                    0xff >> count
                };
                let kept = self.repeated(lane, kept);
                self.bitwise(BinaryOp::And, shifted, kept)
            }
        }
    }

    /// Each lane's sign in all its bits.
    pub(super) fn signs(&mut self, value: Value) -> Option<Value> {
        const HIGH_HALVES_TWICE: u32 = 0xf5;
        match self.vector.lane {
            Lane::I8 => {
                let zero = self.zero();
                self.compare_integers(planum_ir::IntCond::SGt, zero, value)
            }
            Lane::I64 if !self.allows(&VPSRAQ_IMM) => {
                let signs = self.row_with(&PSRAD_IMM, &[value], 31)?;
                self.row_with(&PSHUFD, &[signs], HIGH_HALVES_TWICE)
            }
            _ => self.shift_by(BinaryOp::AShr, value, self.lane_bits() - 1),
        }
    }

    pub(super) fn rotate(&mut self, value: Value, counts: Value) -> Option<Value> {
        let Some(count) = self.constant_count(counts) else {
            return self.by_lane(
                [None, None, Some(&VPROLVD), Some(&VPROLVQ)],
                &[value, counts],
            );
        };
        let own = self.for_lanes([None, None, Some(&VPROLD), Some(&VPROLQ)]);
        if let Some(row) = own.filter(|row| self.allows(row)) {
            return self.row_with(row, &[value], count);
        }
        if count == 0 {
            return Some(value);
        }
        let can_shuffle = self.allows(&PSHUFB) || (count == 32 && self.length() == Length::X);
        if count.is_multiple_of(8) && can_shuffle {
            let last = self.vector.lane.bytes() as u8 - 1;
            let source = |byte: u8| byte & !last | byte.wrapping_sub(count as u8 / 8) & last;
            let picks = (0..self.vector.bytes() as u8).map(source);
            return self.shuffle_bytes(value, value, picks.collect());
        }
        let upper = self.shift_by(BinaryOp::Shl, value, count)?;
        let lower = self.shift_by(BinaryOp::LShr, value, self.lane_bits() - count)?;
        self.bitwise(BinaryOp::Or, upper, lower)
    }
}
