//! What the machine's vector unit can do, and roughly how many instructions each thing takes.

use planum_ir::*;
use planum_target::{Rules, VectorAbilities as Able, VectorUnit};
use smallvec::SmallVec;

use super::range::Sign;
use crate::body::Body;

/// The size of the smallest vector register. Shuffles are cheap within pieces of this size.
pub const NARROW_BYTES: u32 = 16;

/// A division or a square root keeps its unit busy for about this many cycles.
const DIVISION_COST: u32 = 4;
/// The shifts, masks and sums that count set bits where no instruction does.
const COUNTING_ONES_COST: u32 = 12;

#[derive(Clone, Copy)]
pub struct Machine {
    /// The size of the widest vectors that are worth using.
    pub bytes: u32,
    abilities: Able,
}

/// What a scalar instruction costs, in the same units as [`Machine::cost`].
pub fn scalar_cost(body: &Body, inst: Value) -> u32 {
    match *body.op(inst) {
        // These mostly become part of an access or a branch.
        Op::Index { .. } | Op::Jump(_) | Op::Move(_) => 0,
        Op::Cast { op, arg } => match op {
            CastOp::Trunc => 0,
            CastOp::ZExt | CastOp::SExt if matches!(body.op(arg), Op::Load { .. } | Op::Param) => 0,
            CastOp::SIntToFloat | CastOp::UIntToFloat | CastOp::FloatToSInt => 2,
            _ => 1,
        },
        Op::Binary { op, .. } if op.is_division() || op == BinaryOp::FDiv => DIVISION_COST,
        Op::Unary {
            op: UnaryOp::FSqrt, ..
        } => DIVISION_COST,
        Op::Unary {
            op: UnaryOp::Popcount,
            ..
        } if !body.settings.counts_ones() => COUNTING_ONES_COST,
        _ => 1,
    }
}

impl Machine {
    /// `None` if the function is not to be vectorized.
    pub fn of(body: &Body) -> Option<Machine> {
        if body.wants_small_code() || body.follows(Rules::NO_IMPLICIT_FLOAT) {
            return None;
        }
        let VectorUnit { bytes, abilities } = body.settings.vector_unit()?;
        Some(Machine { bytes, abilities })
    }

    pub fn can(self, ability: Able) -> bool {
        self.abilities.contains(ability)
    }

    pub fn has_extremes(self, lane: Lane, sign: Sign) -> bool {
        match (lane, sign) {
            (Lane::I8, Sign::Unsigned) | (Lane::I16, Sign::Signed) => true,
            _ => lane < Lane::I64 && self.can(Able::ALL_EXTREMES),
        }
    }

    /// `None` for what would have to be done lane by lane.
    pub fn cost(self, body: &Body, inst: Value) -> Option<u32> {
        let ty = body.ty(inst);
        match *body.op(inst) {
            Op::Load { .. } | Op::Store { .. } => Some(1),
            Op::Extract { .. } => Some(2),
            _ if ty.is_scalar() => Some(scalar_cost(body, inst)),
            Op::Cast { op, .. } => Some((op != CastOp::Bitcast).into()),
            Op::Unary { .. } => Some(scalar_cost(body, inst)),
            Op::Binary { op, .. } if op.is_float() => Some(scalar_cost(body, inst)),
            Op::Binary { op, rhs, .. } => self.integer_cost(op, ty.lane(), body.op(rhs)),
            Op::IntCompare { lhs, .. } => {
                (body.ty(lhs).lane() != Type::I64 || self.can(Able::COMPARE_64)).then_some(1)
            }
            Op::FloatCompare { cond, signals, .. } => self.float_compare_cost(body, cond, signals),
            Op::Splat(lane) => Some(self.splat_cost(body, lane)),
            Op::Build(lanes) => Some(self.build_cost(body, body.list(lanes))),
            Op::Intrinsic {
                kind: Intrinsic::Vector(op),
                args,
            } => self.vector_cost(body, op, body.list(args), ty),
            _ => None,
        }
    }

    fn integer_cost(self, op: BinaryOp, lane: Type, right: &Op) -> Option<u32> {
        use BinaryOp::*;
        match (op, lane) {
            (Add | Sub | And | Or | Xor, _) | (Mul | SMulHigh | UMulHigh, Type::I16) => Some(1),
            (Mul, Type::I32) if self.can(Able::MULTIPLY_32) => Some(2),
            (Mul, Type::I32) => Some(6),
            (_, Type::I8) | (AShr, Type::I64) => None,
            (Shl | LShr | AShr, _) if matches!(right, Op::Splat(_)) => Some(1),
            (Shl | LShr | AShr, Type::I32 | Type::I64) => self.can(Able::SHIFT_EACH).then_some(1),
            _ => None,
        }
    }

    fn float_compare_cost(self, body: &Body, cond: FloatCond, signals: bool) -> Option<u32> {
        use FloatCond::*;
        let is_inequality = !matches!(cond, OEq | UNe | Ordered | Unordered);
        let raises_the_same = signals == is_inequality || body.follows(Rules::NO_TRAPPING_MATH);
        let is_basic = raises_the_same && !matches!(cond, ONe | UEq);
        (is_basic || self.can(Able::ALL_FLOAT_COMPARISONS)).then_some(1)
    }

    fn splat_cost(self, body: &Body, lane: Value) -> u32 {
        match body.ty(lane) {
            _ if body.is_constant(lane) => 1,
            Type::F32 | Type::F64 => 1,
            Type::I8 | Type::I16 if !self.can(Able::SHIFT_EACH) => 3,
            _ => 2,
        }
    }

    fn build_cost(self, body: &Body, lanes: &[Value]) -> u32 {
        let count = lanes.len() as u32;
        match body.ty(lanes[0]) {
            _ if lanes.iter().all(|&lane| body.is_constant(lane)) => 1,
            Type::F32 | Type::F64 => count - 1,
            Type::I8 => 3 * count,
            _ => 2 * count - 1,
        }
    }

    fn vector_cost(self, body: &Body, op: VectorOp, args: &[Value], ty: Type) -> Option<u32> {
        let is_wide = body.size_of(ty) > NARROW_BYTES;
        Some(match op {
            VectorOp::Shuffle => self.shuffle_cost(body, args, ty),
            VectorOp::Blend if self.can(Able::BLEND) => 2,
            VectorOp::Blend => 3,
            VectorOp::FromScalar => (!matches!(body.op(args[0]), Op::Load { .. })).into(),
            VectorOp::PackUnsigned if ty.lane() == Type::I16 && !self.can(Able::EXTEND) => 6,
            VectorOp::PackSigned | VectorOp::PackUnsigned => 1 + u32::from(is_wide),
            VectorOp::SMulLow if !self.can(Able::MULTIPLY_32) => return None,
            _ => 1,
        })
    }

    fn shuffle_cost(self, body: &Body, args: &[Value], ty: Type) -> u32 {
        let number = |&lane: &Value| body.as_int(lane).unwrap_or(0) as u32;
        let mut shuffle = Shuffle {
            picks: args[2..].iter().map(number).collect(),
            lane_bytes: body.size_of(ty.lane()),
            source_lanes: body.size_of(body.ty(args[0])) / body.size_of(ty.lane()),
        };
        while shuffle.join_pairs() {}
        let sources = shuffle.source_count();
        let is_wide = body.size_of(ty) > NARROW_BYTES;
        match shuffle.lane_bytes {
            NARROW_BYTES.. => u32::from(shuffle.picks[..] != [0]),
            4.. if is_wide && shuffle.stays_in_pieces() => 1,
            4.. if is_wide => 2 * sources - 1,
            4.. => 1 + u32::from(sources == 2 && !shuffle.is_zip() && !shuffle.takes_halves()),
            _ if shuffle.is_zip() => 1 + u32::from(is_wide),
            _ if is_wide => 2 * sources,
            _ if self.can(Able::SHUFFLE_BYTES) => 2 * sources - 1,
            _ if shuffle.is_window() => 3,
            2 if sources == 1 => 3,
            _ => 2 * shuffle.picks.len() as u32,
        }
    }
}

struct Shuffle {
    picks: SmallVec<[u32; 32]>,
    lane_bytes: u32,
    source_lanes: u32,
}

impl Shuffle {
    /// Restates it in lanes of twice the width, if it keeps all pairs together.
    fn join_pairs(&mut self) -> bool {
        let is_pair =
            |pair: &[u32]| matches!(*pair, [low, high] if low % 2 == 0 && high == low + 1);
        if self.source_lanes < 2 || !self.picks.chunks(2).all(is_pair) {
            return false;
        }
        self.picks = self.picks.chunks(2).map(|pair| pair[0] / 2).collect();
        self.lane_bytes *= 2;
        self.source_lanes /= 2;
        true
    }

    fn has_one_source(&self, picks: &[u32]) -> bool {
        let source = |pick: u32| pick / self.source_lanes;
        picks.iter().all(|&pick| source(pick) == source(picks[0]))
    }

    fn source_count(&self) -> u32 {
        2 - u32::from(self.has_one_source(&self.picks))
    }

    /// No lane leaves its narrow piece.
    fn stays_in_pieces(&self) -> bool {
        let piece = |lane: u32| lane % self.source_lanes * self.lane_bytes / NARROW_BYTES;
        (0..)
            .zip(&self.picks)
            .all(|(at, &pick)| piece(at) == piece(pick))
    }

    /// Each half of the result comes from one source.
    fn takes_halves(&self) -> bool {
        let mut halves = self.picks.chunks(self.picks.len() / 2);
        halves.all(|half| self.has_one_source(half))
    }

    /// It takes lanes from two runs in turn.
    fn is_zip(&self) -> bool {
        self.picks.windows(3).all(|three| three[2] == three[0] + 1)
    }

    /// It takes one run of lanes.
    fn is_window(&self) -> bool {
        self.picks.windows(2).all(|two| two[1] == two[0] + 1)
    }
}
