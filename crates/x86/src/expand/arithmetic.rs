//! Arithmetic and logic, lane by lane.

use planum_ir::{BinaryOp, IntCond, Lane, UnaryOp, Value, VectorOp};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};

use super::{ByLane, Expander};
use crate::own::{RowOp, is_filled_with, uncast};

const fn all(rows: [&'static Row; 4]) -> ByLane {
    [Some(rows[0]), Some(rows[1]), Some(rows[2]), Some(rows[3])]
}

const fn narrow(byte: &'static Row, word: &'static Row) -> ByLane {
    [Some(byte), Some(word), None, None]
}

pub const fn floats(single: &'static Row, double: &'static Row) -> ByLane {
    [None, None, Some(single), Some(double)]
}

const ODD_TO_EVEN: u32 = 0xf5;
const EVEN_TO_LOW: u32 = 0x08;

impl Expander<'_, '_> {
    pub(super) fn unary(&mut self, op: UnaryOp, arg: Value) -> Option<Value> {
        let lane = self.vector.mask().lane;
        let sign = 1 << (8 * lane.bytes() - 1);
        match op {
            UnaryOp::FNeg => {
                let signs = self.repeated(lane, sign);
                self.bitwise(BinaryOp::Xor, arg, signs)
            }
            UnaryOp::FAbs => {
                let rest = self.repeated(lane, sign - 1);
                self.bitwise(BinaryOp::And, arg, rest)
            }
            UnaryOp::FSqrt => self.by_lane(floats(&SQRTPS, &SQRTPD), &[arg]),
            UnaryOp::Popcount => {
                self.by_lane(all([&VPOPCNTB, &VPOPCNTW, &VPOPCNTD, &VPOPCNTQ]), &[arg])
            }
            UnaryOp::Clz => self.by_lane([None, None, Some(&VPLZCNTD), Some(&VPLZCNTQ)], &[arg]),
            UnaryOp::ByteSwap => {
                let last = lane.bytes() as u8 - 1;
                let picks = (0..self.vector.bytes() as u8).map(|byte| byte ^ last);
                self.shuffle_bytes(arg, arg, picks.collect())
            }
            UnaryOp::Ctz => None,
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        use BinaryOp::*;
        let rows = match op {
            Add => all([&PADDB, &PADDW, &PADDD, &PADDQ]),
            Sub => all([&PSUBB, &PSUBW, &PSUBD, &PSUBQ]),
            SMulHigh => [None, Some(&PMULHW), None, None],
            UMulHigh => [None, Some(&PMULHUW), None, None],
            FAdd => floats(&ADDPS, &ADDPD),
            FSub => floats(&SUBPS, &SUBPD),
            FMul => floats(&MULPS, &MULPD),
            FDiv => floats(&DIVPS, &DIVPD),
            Mul => return self.multiply(lhs, rhs),
            And | Or | Xor => return self.bitwise(op, lhs, rhs),
            Shl | LShr | AShr => return self.shift(op, lhs, rhs),
            RotateLeft => return self.rotate(lhs, rhs),
            _ => return None,
        };
        self.by_lane(rows, &[lhs, rhs])
    }

    /// Takes a row for integers or for floats, whichever suits the lanes and is allowed.
    fn logic(
        &mut self,
        [short, long, float]: [&'static Row; 3],
        args: [Value; 2],
    ) -> Option<Value> {
        let holds_floats = |value: Value| {
            let ty = self.builder.ty(uncast(self.builder, value));
            ty.lane().is_float()
        };
        match args.into_iter().any(holds_floats) {
            true => self.first_of(&[float, long], &args),
            false => self.first_of(&[short, long, float], &args),
        }
    }

    pub(super) fn bitwise(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        let rows = match (op, self.complemented(lhs), self.complemented(rhs)) {
            (BinaryOp::And, Some(plain), _) => return self.and_not(plain, rhs),
            (BinaryOp::And, _, Some(plain)) => return self.and_not(plain, lhs),
            (BinaryOp::And, ..) => [&PAND, &VPANDQ, &ANDPS],
            (BinaryOp::Or, ..) => [&POR, &VPORQ, &ORPS],
            _ => [&PXOR, &VPXORQ, &XORPS],
        };
        self.logic(rows, [lhs, rhs])
    }

    /// `!negated & other`
    pub(super) fn and_not(&mut self, negated: Value, other: Value) -> Option<Value> {
        self.logic([&PANDN, &VPANDNQ, &ANDNPS], [negated, other])
    }

    /// What a value is the complement of, if it is one.
    pub(super) fn complemented(&self, value: Value) -> Option<Value> {
        let (op, &[plain, ones]) = RowOp::of(self.builder, uncast(self.builder, value))? else {
            return None;
        };
        let is_xor = [PXOR, VPXORQ, XORPS].contains(op.row);
        (is_xor && is_filled_with(self.builder, ones, 0xff)).then_some(plain)
    }

    pub(super) fn complement(&mut self, value: Value) -> Option<Value> {
        let ones = self.repeated(Lane::I32, u64::MAX);
        self.bitwise(BinaryOp::Xor, value, ones)
    }

    fn multiply(&mut self, lhs: Value, rhs: Value) -> Option<Value> {
        use BinaryOp::*;
        let direct = [None, Some(&PMULLW), Some(&PMULLD), Some(&VPMULLQ)];
        if let Some(product) = self.by_lane(direct, &[lhs, rhs]) {
            return Some(product);
        }
        match self.vector.lane {
            // The even bytes, and then the odd ones, are multiplied as words.
            Lane::I8 if self.allows(&PMULLW) => {
                let even = self.on_lanes(Lane::I16, Mul, lhs, rhs);
                let even = self.on_lanes_with(Lane::I16, And, even, 0x00ff);
                let odd_left = self.on_lanes_with(Lane::I16, LShr, lhs, 8);
                let odd_right = self.on_lanes_with(Lane::I16, And, rhs, 0xff00);
                let odd = self.on_lanes(Lane::I16, Mul, odd_left, odd_right);
                self.bitwise(Or, even, odd)
            }
            // SSE2 multiplies only the even lanes, so the odd ones take a second turn.
            Lane::I32 if self.length() == Length::X => {
                let odd_left = self.row_with(&PSHUFD, &[lhs], ODD_TO_EVEN)?;
                let odd_right = self.row_with(&PSHUFD, &[rhs], ODD_TO_EVEN)?;
                let even = self.row(&PMULUDQ, &[lhs, rhs])?;
                let odd = self.row(&PMULUDQ, &[odd_left, odd_right])?;
                let even = self.row_with(&PSHUFD, &[even], EVEN_TO_LOW)?;
                let odd = self.row_with(&PSHUFD, &[odd], EVEN_TO_LOW)?;
                self.row(&PUNPCKLDQ, &[even, odd])
            }
            Lane::I64 if self.allows(&PMULUDQ) => {
                let high_left = self.row_with(&PSRLQ_IMM, &[lhs], 32)?;
                let high_right = self.row_with(&PSRLQ_IMM, &[rhs], 32)?;
                let first = self.row(&PMULUDQ, &[high_left, rhs])?;
                let second = self.row(&PMULUDQ, &[high_right, lhs])?;
                let cross = self.row(&PADDQ, &[first, second])?;
                let cross = self.row_with(&PSLLQ_IMM, &[cross], 32)?;
                let low = self.row(&PMULUDQ, &[lhs, rhs])?;
                self.row(&PADDQ, &[low, cross])
            }
            _ => None,
        }
    }

    pub(super) fn lane_arithmetic(&mut self, op: VectorOp, args: &[Value]) -> Option<Value> {
        use VectorOp::*;
        let rows = match op {
            SMin => all([&PMINSB, &PMINSW, &PMINSD, &VPMINSQ]),
            SMax => all([&PMAXSB, &PMAXSW, &PMAXSD, &VPMAXSQ]),
            UMin => all([&PMINUB, &PMINUW, &PMINUD, &VPMINUQ]),
            UMax => all([&PMAXUB, &PMAXUW, &PMAXUD, &VPMAXUQ]),
            Lesser => floats(&MINPS, &MINPD),
            Greater => floats(&MAXPS, &MAXPD),
            Abs => all([&PABSB, &PABSW, &PABSD, &VPABSQ]),
            SAddSaturate => narrow(&PADDSB, &PADDSW),
            UAddSaturate => narrow(&PADDUSB, &PADDUSW),
            SSubSaturate => narrow(&PSUBSB, &PSUBSW),
            USubSaturate => narrow(&PSUBUSB, &PSUBUSW),
            Average => narrow(&PAVGB, &PAVGW),
            UMulLow => [Some(&PMULUDQ); 4],
            SMulLow => [Some(&PMULDQ); 4],
            MulAddPairs => [Some(&PMADDWD); 4],
            SumDistances => [Some(&PSADBW); 4],
            _ => return None,
        };
        if let Some(value) = self.by_lane(rows, args) {
            return Some(value);
        }
        // Where not even sums are allowed at this length, halves do better.
        let sums = self.for_lanes(all([&PADDB, &PADDW, &PADDD, &PADDQ]))?;
        match op {
            _ if !self.allows(sums) => None,
            SMin | SMax | UMin | UMax => self.extreme(op, args[0], args[1]),
            Abs => self.absolute(args[0]),
            SMulLow => self.signed_product(args[0], args[1]),
            _ => None,
        }
    }

    fn extreme(&mut self, op: VectorOp, a: Value, b: Value) -> Option<Value> {
        use VectorOp::*;
        if self.vector.lane == Lane::I16 {
            let excess = self.row(&PSUBUSW, &[a, b])?;
            return match op {
                UMin => self.row(&PSUBW, &[a, excess]),
                _ => self.row(&PADDW, &[b, excess]),
            };
        }
        let cond = if matches!(op, SMin | SMax) {
            IntCond::SGt
        } else {
            IntCond::UGt
        };
        let is_greater = self.compare_integers(cond, a, b)?;
        match op {
            SMax | UMax => self.blend(is_greater, a, b),
            _ => self.blend(is_greater, b, a),
        }
    }

    fn absolute(&mut self, arg: Value) -> Option<Value> {
        let lane = self.vector.lane;
        if lane < Lane::I32 {
            let zero = self.zero();
            let negated = self.binary(BinaryOp::Sub, zero, arg)?;
            return self.by_lane(narrow(&PMINUB, &PMAXSW), &[arg, negated]);
        }
        let signs = self.signs(arg)?;
        let flipped = self.bitwise(BinaryOp::Xor, arg, signs)?;
        self.binary(BinaryOp::Sub, flipped, signs)
    }

    /// The unsigned product is too large by 2^32 times the other factor, for each negative one.
    fn signed_product(&mut self, a: Value, b: Value) -> Option<Value> {
        let mut excess = [a, b];
        for (term, (factor, other)) in excess.iter_mut().zip([(a, b), (b, a)]) {
            let sign = self.row_with(&PSRAD_IMM, &[factor], 31)?;
            *term = self.row(&PAND, &[sign, other])?;
        }
        let excess = self.row(&PADDD, &excess)?;
        let excess = self.row_with(&PSLLQ_IMM, &[excess], 32)?;
        let product = self.row(&PMULUDQ, &[a, b])?;
        self.row(&PSUBQ, &[product, excess])
    }
}
