//! Comparisons, which give all ones in the lanes where they hold, and blends by such masks.

use planum_ir::{BinaryOp, FloatCond, IntCond, Lane, Type, Value};
use planum_target::Extensions;
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};

use super::Expander;
use super::arithmetic::floats;
use crate::own::{Masking, RowOp};

/// The immediate of `vpternlog` for `first ? second : third`.
const SELECT_BITS: u32 = 0xca;
/// The immediates of `pshufd` that act on the halves of 64-bit lanes.
const SWAP_HALVES: u32 = 0xb1;
const HIGH_HALVES_TWICE: u32 = 0xf5;

/// The predicate of `vcmpps` for a condition, and whether it signals. Adding 16 reverses that.
fn float_predicate(cond: FloatCond) -> (u32, bool) {
    use FloatCond::*;
    match cond {
        OEq => (0, false),
        OLt => (1, true),
        OLe => (2, true),
        Unordered => (3, false),
        UNe => (4, false),
        UGe => (5, true),
        UGt => (6, true),
        Ordered => (7, false),
        UEq => (8, false),
        ULt => (9, true),
        ULe => (10, true),
        ONe => (12, false),
        OGe => (13, true),
        OGt => (14, true),
    }
}

fn integer_predicate(cond: IntCond) -> u32 {
    use IntCond::*;
    match cond {
        Eq => 0,
        SLt | ULt => 1,
        SLe | ULe => 2,
        Ne => 4,
        SGe | UGe => 5,
        SGt | UGt => 6,
    }
}

impl Expander<'_, '_> {
    /// At 64 bytes a comparison can only write a mask register.
    fn through_mask(
        &mut self,
        row: &'static Row,
        a: Value,
        b: Value,
        predicate: u32,
    ) -> Option<Value> {
        let bits = Type::int_of_bytes(self.vector.lanes() / 8)?;
        let predicate = self.immediate(predicate);
        let mask = self.typed(RowOp::new(row, Length::Z), bits, &[a, b, predicate])?;
        let moves = [&VMOVDQU8, &VMOVDQU16, &VMOVDQU32, &VMOVDQU64];
        let expand = RowOp {
            masking: Some(Masking::Zeroed),
            ..RowOp::new(self.for_lanes(moves.map(Some))?, Length::Z)
        };
        let ones = self.repeated(Lane::I32, u64::MAX);
        self.typed(expand, self.ty(), &[ones, mask])
    }

    pub(super) fn compare_floats(
        &mut self,
        cond: FloatCond,
        signals: bool,
        lhs: Value,
        rhs: Value,
    ) -> Option<Value> {
        const LEGACY_PREDICATES: u32 = 8;
        let (predicate, own_signals) = float_predicate(cond);
        let row = self.for_lanes(floats(&CMPPS, &CMPPD))?;
        if self.sets.contains(Extensions::AVX) {
            let predicate = predicate + 16 * u32::from(signals != own_signals);
            return match self.length() {
                Length::Z => {
                    let row = self.for_lanes(floats(&VCMPPS_K, &VCMPPD_K))?;
                    self.through_mask(row, lhs, rhs, predicate)
                }
                _ => self.row_with(row, &[lhs, rhs], predicate),
            };
        }
        if signals != own_signals && crate::own::watches_exceptions(self.builder) {
            return None;
        }
        match (predicate, float_predicate(cond.swapped()).0) {
            (..LEGACY_PREDICATES, _) => self.row_with(row, &[lhs, rhs], predicate),
            (_, swapped @ ..LEGACY_PREDICATES) => self.row_with(row, &[rhs, lhs], swapped),
            _ => None,
        }
    }

    pub(super) fn compare_integers(&mut self, cond: IntCond, a: Value, b: Value) -> Option<Value> {
        use IntCond::*;
        if self.length() == Length::Z {
            let rows = match cond.is_signed() {
                true => [&VPCMPB, &VPCMPW, &VPCMPD, &VPCMPQ],
                false => [&VPCMPUB, &VPCMPUW, &VPCMPUD, &VPCMPUQ],
            };
            let row = self.for_lanes(rows.map(Some))?;
            return self.through_mask(row, a, b, integer_predicate(cond));
        }
        let minimum = self.for_lanes([Some(&PMINUB), Some(&PMINUW), Some(&PMINUD), None]);
        match cond {
            _ if !self.allows(&PCMPEQD) => None,
            Eq => self.equal(a, b),
            SGt => self.greater(a, b),
            SLt | ULt | UGe => self.compare_integers(cond.swapped(), b, a),
            ULe if let Some(row) = minimum.filter(|row| self.allows(row)) => {
                let least = self.row(row, &[a, b])?;
                self.equal(least, a)
            }
            // With their top bits flipped, unsigned numbers have the order of signed ones.
            UGt => {
                let lane = self.vector.lane;
                let top = self.repeated(lane, 1 << (8 * lane.bytes() - 1));
                let a = self.bitwise(BinaryOp::Xor, a, top)?;
                let b = self.bitwise(BinaryOp::Xor, b, top)?;
                self.greater(a, b)
            }
            Ne | SLe | SGe | ULe => {
                let opposite = self.compare_integers(cond.inverse(), a, b)?;
                self.complement(opposite)
            }
        }
    }

    fn equal(&mut self, a: Value, b: Value) -> Option<Value> {
        let rows = [&PCMPEQB, &PCMPEQW, &PCMPEQD, &PCMPEQQ];
        self.by_lane(rows.map(Some), &[a, b]).or_else(|| {
            let halves = self.row(&PCMPEQD, &[a, b])?;
            let swapped = self.row_with(&PSHUFD, &[halves], SWAP_HALVES)?;
            self.row(&PAND, &[halves, swapped])
        })
    }

    fn greater(&mut self, a: Value, b: Value) -> Option<Value> {
        let rows = [&PCMPGTB, &PCMPGTW, &PCMPGTD, &PCMPGTQ];
        self.by_lane(rows.map(Some), &[a, b]).or_else(|| {
            // Where the high halves are equal, `b - a` has a borrow in its own just if `a` is more.
            let difference = self.row(&PSUBQ, &[b, a])?;
            let tied = self.row(&PCMPEQD, &[a, b])?;
            let by_low = self.row(&PAND, &[difference, tied])?;
            let by_high = self.row(&PCMPGTD, &[a, b])?;
            let either = self.row(&POR, &[by_low, by_high])?;
            self.row_with(&PSHUFD, &[either], HIGH_HALVES_TWICE)
        })
    }

    pub(super) fn blend(&mut self, mask: Value, set: Value, clear: Value) -> Option<Value> {
        if let Some(plain) = self.complemented(mask) {
            return self.blend(plain, clear, set);
        }
        if self.allows(&VPTERNLOGD) {
            return self.row_with(&VPTERNLOGD, &[mask, set, clear], SELECT_BITS);
        }
        let rows: &[&'static Row] = match self.vector.lane {
            Lane::I8 | Lane::I16 => &[&VPBLENDVB, &PBLENDVB],
            Lane::F32 | Lane::F64 => &[&VBLENDVPS, &BLENDVPS],
            _ => &[&VPBLENDVB, &VBLENDVPS, &PBLENDVB],
        };
        self.first_of(rows, &[clear, set, mask]).or_else(|| {
            let chosen = self.bitwise(BinaryOp::And, set, mask)?;
            let others = self.and_not(mask, clear)?;
            self.bitwise(BinaryOp::Or, chosen, others)
        })
    }
}
