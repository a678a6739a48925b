//! How many turns a loop makes.

use planum_ir::BinaryOp::*;
use planum_ir::*;

use super::candidate::Candidate;
use super::evolution::{Evolution, Evolver, Sum};
use super::obstacle::Obstacle;
use crate::body::Body;

/// The test at the end of a loop, which goes on while `tested` stands to `limit` as `cond` says.
pub struct Count {
    tested: Evolution,
    cond: IntCond,
    limit: Value,
    /// How far the first tested value is from the limit, apart from the bases of pointers.
    pub gap: Sum,
    /// A number of turns that the loop is sure to make, if it makes more than one. It goes on
    /// beyond them only if its counter wraps around.
    pub turns: Value,
}

impl Count {
    /// Computes the number at the cursor.
    pub fn new(
        body: &mut Body,
        evolver: &mut Evolver,
        candidate: &Candidate,
    ) -> Result<Count, Obstacle> {
        Count::find(body, evolver, candidate).ok_or(Obstacle::Uncounted)
    }

    fn find(body: &mut Body, evolver: &mut Evolver, candidate: &Candidate) -> Option<Count> {
        let (cond, tested, limit) = test_of(body, evolver, candidate)?;
        let tested = evolver.evolve(body, tested)?;
        let step = tested.step.as_number().filter(|&step| step != 0)?;
        let is_counted = match cond.unsigned() {
            IntCond::ULt | IntCond::ULe => step > 0,
            IntCond::UGt | IntCond::UGe => step < 0,
            other => other == IntCond::Ne,
        };
        let bits = body.bits_of(body.ty(limit));
        if !is_counted || step.unsigned_abs() >> (bits - 1) != 0 {
            return None;
        }
        let end = evolver.evolve(body, limit)?;
        let gap = end.start.plus(&tested.start, -1);
        let mut distance = gap.emit(body);
        if let (Some(from), Some(to)) = (tested.base, end.base)
            && from != to
        {
            let from = body.bitcast(from, body.index_type());
            let to = body.bitcast(to, body.index_type());
            let between = body.binary(Sub, to, from);
            distance = body.binary(Add, between, distance);
        }
        let turns = count_turns(body, cond, distance, step, bits);
        Some(Count {
            tested,
            cond,
            limit,
            gap,
            turns,
        })
    }

    /// How far the tested value moves in a turn.
    pub fn stride(&self) -> u64 {
        self.tested.step.as_number().map_or(0, i64::unsigned_abs)
    }

    /// Whether the loop goes on after the turn with this number, computed at the cursor.
    pub fn goes_on_after(&self, body: &mut Body, turn: Value) -> Value {
        let tested = self.tested.emit_at(body, turn, body.ty(self.limit));
        body.compare(self.cond, tested, self.limit)
    }
}

/// The condition on which the loop goes on, what it tests, and the fixed limit.
fn test_of(
    body: &Body,
    evolver: &Evolver,
    candidate: &Candidate,
) -> Option<(IntCond, Value, Value)> {
    let Op::Branch { cond, edges, .. } = body.terminator_op(candidate.latch.from) else {
        return None;
    };
    let Op::IntCompare { mut cond, lhs, rhs } = *body.op(cond) else {
        return None;
    };
    if edges.get(0) == candidate.exit {
        cond = cond.inverse();
    }
    match evolver.fixed(body, rhs) {
        Some(limit) => Some((cond, lhs, limit)),
        None => Some((cond.swapped(), rhs, evolver.fixed(body, lhs)?)),
    }
}

/// One turn for each tested value that passes, and one for the first that does not.
fn count_turns(body: &mut Body, cond: IntCond, distance: Value, step: i64, bits: u32) -> Value {
    let ahead = body.binary_imm(Mul, distance, step.signum());
    let rounding = match cond.unsigned() {
        IntCond::ULt | IntCond::UGt => step.abs() - 1,
        IntCond::ULe | IntCond::UGe => step.abs(),
        _ => 0,
    };
    let ty = Type::int_of_bytes(bits / 8).expect("counters are whole bytes");
    let ahead = body.resize(CastOp::ZExt, ahead, ty);
    let ahead = body.resize(CastOp::ZExt, ahead, body.index_type());
    // If a sum wraps around here, the count only comes out too small.
    let rounded = body.binary_imm(Add, ahead, rounding);
    let passing = body.binary_imm(UDiv, rounded, step.abs());
    body.binary_imm(Add, passing, 1)
}
