//! Vectorizes innermost loops of one block whose accesses all step through adjacent elements.
//!
//! Each lane does what one turn did, so nothing is reassociated but integer sums. Where two
//! accesses may be less than a vector apart, their distance is tested at run time. The scalar loop
//! stays, for the turns that are left and for when a test fails.

mod emit;

use emit::Emitter;
use planum_ir::BinaryOp::*;
use planum_ir::*;
use smallvec::SmallVec;

use super::induction::Induction;
use super::shape::{Counter, add_preheaders, step_from};
use crate::body::cleanup::cleanup;
use crate::body::{Body, Verdict};
use crate::memory::{Location, Objects};

const PASS: &str = "vectorize";
const VECTOR_BYTES: i64 = 16;
const MAX_INSTS: usize = 80;
const MAX_TESTS: usize = 10;

pub fn vectorize_loops(body: &mut Body) -> bool {
    if body.target.vector_bytes() != Some(VECTOR_BYTES as u32) || body.wants_small_code() {
        return false;
    }
    add_preheaders(body);
    let cfg = body.cfg();
    let loops = body.loops();
    let plan = |each| {
        Plan::new(
            body,
            Induction::new(body, &cfg, &loops, each)?,
            loops.header(each),
        )
    };
    let plans: Vec<Plan> = loops
        .iter()
        .filter(|&each| loops.blocks(each).len() == 1)
        .filter_map(plan)
        .collect();
    if plans.is_empty() {
        return false;
    }
    let objects = Objects::new(body);
    let uses = body.use_counts();
    let changed = plans
        .into_iter()
        .filter_map(|plan| plan.apply(body, &objects, &uses))
        .count()
        > 0;
    changed && cleanup(body)
}

struct Plan<'l> {
    induction: Induction<'l>,
    block: Block,
    accesses: SmallVec<[Value; 8]>,
    /// Parameters that are integer sums, each with its next value.
    sums: SmallVec<[(Value, Value); 2]>,
    element_bytes: u32,
}

/// The test of a loop: it goes on while `counter + ahead` stands to `limit` as `cond` says.
struct Exit {
    counter: Counter,
    ahead: i64,
    cond: IntCond,
    limit: Value,
    edge: EdgeId,
}

fn accessed_type(body: &Body, inst: Value) -> Type {
    if let Op::Store { value, .. } = *body.op(inst) {
        body.ty(value)
    } else {
        body.ty(inst)
    }
}

impl<'l> Plan<'l> {
    fn new(body: &Body, induction: Induction<'l>, block: Block) -> Option<Plan<'l>> {
        let mut accesses = SmallVec::new();
        for (count, inst) in body.insts(block).enumerate() {
            match *body.op(inst) {
                _ if count == MAX_INSTS => return None,
                Op::Load { addr, access, .. } | Op::Store { addr, access, .. }
                    if access.is_plain() && induction.steps_evenly(body, addr) =>
                {
                    accesses.push(inst)
                }
                op if op.effect() == Effect::None || op.is_terminator() => {}
                _ => return None,
            }
        }
        let carried = body
            .params(block)
            .iter()
            .copied()
            .zip(body.edge_args(induction.latches[0].edge).iter().copied());
        let sums = carried
            .filter(|&(param, _)| {
                induction
                    .counters
                    .iter()
                    .all(|counter| counter.param != param)
            })
            .collect();
        let element_bytes = body.size_of(accessed_type(body, *accesses.first()?));
        let plan = Plan {
            induction,
            block,
            accesses,
            sums,
            element_bytes,
        };
        (element_bytes <= 8 && plan.is_supported(body)).then_some(plan)
    }

    fn is_supported(&self, body: &Body) -> bool {
        let stored = self.accesses.iter().filter_map(|&inst| {
            if let Op::Store { value, .. } = *body.op(inst) {
                Some(value)
            } else {
                None
            }
        });
        // A loop that only moves bytes is mostly a short, overlapping copy in a decompressor.
        let only_moves_bytes = self.element_bytes == 1
            && self.sums.is_empty()
            && stored
                .clone()
                .all(|value| matches!(body.op(value), Op::Load { .. }));
        let is_element = |&inst: &Value| {
            accessed_type(body, inst).is_scalar()
                && body.size_of(accessed_type(body, inst)) == self.element_bytes
        };
        let is_sum = |&(param, next): &(Value, Value)| {
            let mut uses = [0, 0];
            for inst in body.insts(self.block) {
                body.for_each_operand(inst, |value| {
                    uses = [
                        uses[0] + u32::from(value == param),
                        uses[1] + u32::from(value == next),
                    ]
                });
            }
            let Op::Binary {
                op: Add | Or | Xor,
                lhs,
                rhs,
                ..
            } = *body.op(next)
            else {
                return false;
            };
            // Lanes hold only parts of a sum, so nothing else may read it, not even another sum.
            let is_carried = |value| self.sums.iter().any(|sum| sum.0 == value);
            let adds = lhs == param && !is_carried(rhs) || rhs == param && !is_carried(lhs);
            adds && uses == [1, 0]
                && body.ty(param).is_int()
                && body.size_of(body.ty(param)) == self.element_bytes
        };
        let mut roots = stored.chain(self.sums.iter().map(|sum| sum.1)).peekable();
        !only_moves_bytes
            && self.accesses.iter().all(is_element)
            && self.sums.iter().all(is_sum)
            && roots.peek().is_some()
            && roots.all(|value| self.has_lanes(body, value, &mut 200))
    }

    /// Whether SSE2 can compute a value in lanes. Of a wider integer, a lane holds only the low
    /// bits.
    fn has_lanes(&self, body: &Body, value: Value, budget: &mut u32) -> bool {
        let ty = body.ty(value);
        let bytes = self.element_bytes;
        let Some(rest) = budget.checked_sub(1) else {
            return false;
        };
        *budget = rest;
        let is_exact = |value| body.ty(value) != Type::I1 && body.size_of(body.ty(value)) == bytes;
        let mut all = |values: &[Value]| {
            values
                .iter()
                .all(|&value| self.has_lanes(body, value, budget))
        };
        if !ty.is_scalar()
            || ty != Type::I1 && body.size_of(ty) < bytes
            || !ty.is_int() && !is_exact(value)
        {
            return false;
        }
        match *body.op(value) {
            _ if body.block_of(value) != Some(self.block) => true,
            Op::Param => ty.is_int(),
            Op::Load { .. } => true,
            Op::Unary {
                op: UnaryOp::FNeg | UnaryOp::FAbs | UnaryOp::FSqrt,
                arg,
            } => all(&[arg]),
            Op::Binary {
                op: Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv,
                lhs,
                rhs,
                ..
            } => all(&[lhs, rhs]),
            Op::Binary {
                op: Mul, lhs, rhs, ..
            } => matches!(bytes, 2 | 4) && all(&[lhs, rhs]),
            Op::Binary {
                op: op @ (Shl | LShr | AShr),
                lhs,
                rhs,
                ..
            } => {
                let is_native =
                    bytes > 1 && (op == Shl || is_exact(value)) && (op != AShr || bytes < 8);
                is_native
                    && body
                        .as_int(rhs)
                        .is_some_and(|count| (0..8 * i64::from(bytes)).contains(&count))
                    && all(&[lhs])
            }
            Op::FloatCompare { cond, lhs, rhs, .. } => {
                !matches!(cond, FloatCond::ONe | FloatCond::UEq) && all(&[lhs, rhs])
            }
            Op::IntCompare { cond, lhs, rhs } => {
                is_exact(lhs)
                    && bytes < 8
                    && (cond.is_signed() || cond.is_equality())
                    && all(&[lhs, rhs])
            }
            Op::Select {
                cond,
                then,
                otherwise,
            } => all(&[cond, then, otherwise]),
            Op::Cast {
                op: CastOp::Trunc,
                arg,
            } => ty != Type::I1 && all(&[arg]),
            Op::Cast {
                op: CastOp::ZExt | CastOp::SExt | CastOp::Bitcast,
                arg,
            } => all(&[arg]),
            Op::Cast {
                op: CastOp::SIntToFloat | CastOp::FloatToSInt,
                arg,
            } => bytes == 4 && is_exact(arg) && is_exact(value) && all(&[arg]),
            _ => false,
        }
    }

    fn exit(&self, body: &Body) -> Option<Exit> {
        let Op::Branch { cond, edges, .. } = body.terminator_op(self.block) else {
            return None;
        };
        let Op::IntCompare { cond, lhs, rhs } = *body.op(cond) else {
            return None;
        };
        let (cond, edge) = if body.edges[edges.get(0)].target == self.block {
            (cond, edges.get(1))
        } else {
            (cond.inverse(), edges.get(0))
        };
        let (cond, tested, limit) = if body.block_of(rhs) == Some(self.block) {
            (cond.swapped(), rhs, lhs)
        } else {
            (cond, lhs, rhs)
        };
        self.induction.counters.iter().find_map(|&counter| {
            let ahead = if tested == counter.param {
                0
            } else {
                step_from(body, counter.param, tested)?.0
            };
            let goes_up = matches!(cond.unsigned(), IntCond::ULt | IntCond::ULe);
            let is_counted = if cond == IntCond::Ne {
                true
            } else {
                cond != IntCond::Eq && goes_up == (counter.step > 0)
            };
            let is_fixed = body.block_of(limit) != Some(self.block)
                && counter.step.unsigned_abs().is_power_of_two();
            (is_counted && is_fixed).then_some(Exit {
                counter,
                ahead,
                cond,
                limit,
                edge,
            })
        })
    }

    /// A number of turns that the loop is sure to make after its first, if the condition that comes
    /// with it holds. If the test is exact, as the flag says, it makes no more.
    fn count_turns(&self, body: &mut Body, exit: &Exit) -> (Value, Value, bool) {
        let &Exit {
            counter,
            ahead,
            cond,
            limit,
            ..
        } = exit;
        let ty = if body.ty(limit) == Type::Ptr {
            body.index_type()
        } else {
            body.ty(limit)
        };
        let start = body.bitcast(counter.start, ty);
        let limit = body.bitcast(limit, ty);
        let first = body.binary_imm(Add, start, ahead);
        let goes_on = body.compare(cond, first, limit);
        let gap = if counter.step > 0 {
            body.binary(Sub, limit, first)
        } else {
            body.binary(Sub, first, limit)
        };
        let includes_limit = matches!(cond.unsigned(), IntCond::ULe | IntCond::UGe);
        let gap = body.binary_imm(Add, gap, includes_limit.into());
        let turns = body.binary_imm(LShr, gap, counter.step.trailing_zeros().into());
        (
            body.resize(CastOp::ZExt, turns, body.index_type()),
            goes_on,
            counter.step.abs() == 1,
        )
    }

    fn apply(self, body: &mut Body, objects: &Objects, uses: &[u32]) -> Option<()> {
        let exit = self.exit(body)?;
        let entry = self.induction.entry;
        body.move_before_terminator(entry.from);
        body.pos = body.pos_of(body.terminator(self.block));
        let (starts, direction) = self.first_addresses(body)?;
        let lanes = VECTOR_BYTES / i64::from(self.element_bytes);
        let copies = if body.insts(self.block).count() <= 24 && self.element_bytes >= 4 {
            2
        } else {
            1
        };
        let (later_turns, goes_on, is_exact) = self.count_turns(body, &exit);
        // If nothing outside uses the loop's values, the scalar loop need not run the last turn.
        let may_skip_scalar = is_exact && self.is_self_contained(body, uses, exit.edge);
        let turns = body.binary_imm(Add, later_turns, may_skip_scalar.into());
        let count = body.binary_imm(And, turns, -(lanes * copies));
        let mut tests = vec![goes_on, body.compare_imm(IntCond::SGt, count, 0)];
        tests.extend(self.distance_tests(body, objects, &starts, direction));
        tests.retain(|&test| body.as_bits(test) != Some(1));
        if tests.len() > MAX_TESTS
            || tests.iter().any(|&test| body.is_constant(test))
            || body.as_int(turns).is_some_and(|turns| turns < 12)
        {
            return None;
        }
        let initial = body.edge_args(entry.edge).to_vec();
        self.guard(body, &tests, &initial);
        let [header, after] = [(); 2].map(|()| body.new_block());
        let preheader = body.block;
        let zero = body.size(0);
        let way_in = body.jump(header, &[zero]);
        let mut emitter = Emitter::new(&self, preheader, direction, zero);
        let totals = emitter.make_loop(body, (way_in, header, after), &starts, count, copies);
        body.move_into(after);
        let resumed = self.resume_values(body, &initial, count, &totals);
        if may_skip_scalar {
            let is_done = body.compare(IntCond::Eq, count, turns);
            let Edge { target, args } = body.edges[exit.edge];
            let args = body.list(args).to_vec();
            body.branch_with(
                is_done,
                [(target, &args), (self.block, &resumed)],
                Likely::Unknown,
            );
        } else {
            body.jump(self.block, &resumed);
        }
        let pos = body.pos;
        body.remark(PASS, Verdict::Done, pos, |_| {
            format!("loop vectorized with {lanes} lanes")
        });
        Some(())
    }

    /// Sends the way into the loop through the tests, and leaves the cursor where all have passed.
    fn guard(&self, body: &mut Body, tests: &[Value], initial: &[Value]) {
        let [first, scalar] = [(); 2].map(|()| body.new_block());
        body.redirect(self.induction.entry.edge, first, &[]);
        body.move_into(scalar);
        body.jump(self.block, initial);
        body.move_into(first);
        for &test in tests {
            let next = body.new_block();
            body.branch_with(test, [(next, &[]), (scalar, &[])], Likely::Then);
            body.move_into(next);
        }
    }

    /// Where each access starts, and whether all go up or all go down.
    fn first_addresses(&self, body: &mut Body) -> Option<(Vec<Value>, i64)> {
        let mut direction = None;
        let mut start_of = |&inst: &Value| {
            let (Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. }) = *body.op(inst)
            else {
                return None;
            };
            let (start, step) = self.induction.expand(body, addr);
            let step = body
                .as_int(step)
                .filter(|step| step.abs() == self.element_bytes.into())?;
            (*direction.get_or_insert(step.signum()) == step.signum())
                .then(|| body.offset(start, offset.into()))
        };
        let starts = self
            .accesses
            .iter()
            .map(&mut start_of)
            .collect::<Option<_>>()?;
        Some((starts, direction?))
    }

    /// An access must not touch what an earlier instruction touches only in one of the next few
    /// turns.
    fn distance_tests(
        &self,
        body: &mut Body,
        objects: &Objects,
        starts: &[Value],
        direction: i64,
    ) -> Vec<Value> {
        let mut tests = Vec::new();
        for (later, earlier) in
            (0..starts.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier)))
        {
            let [a, b] = [earlier, later].map(|at| self.accesses[at]);
            let [from, to] =
                [a, b].map(|inst| Location::of(body, objects, inst).expect("it is an access"));
            if [a, b]
                .iter()
                .all(|&inst| matches!(body.op(inst), Op::Load { .. }))
                || !objects.may_be_same(body, from.object, to.object)
            {
                continue;
            }
            let [first, second] =
                [earlier, later].map(|at| body.bitcast(starts[at], body.index_type()));
            let gap = if from.anchor == to.anchor {
                body.size(to.offset - from.offset)
            } else {
                body.binary(Sub, second, first)
            };
            let gap = body.binary_imm(Mul, gap, direction);
            let gap = body.binary_imm(Add, gap, -1);
            tests.push(body.compare_imm(IntCond::UGe, gap, VECTOR_BYTES - 1));
        }
        tests
    }

    fn is_self_contained(&self, body: &Body, uses: &[u32], exit: EdgeId) -> bool {
        let is_own = |value: &Value| body.block_of(*value) == Some(self.block);
        let mut inside = 0;
        for inst in body.insts(self.block) {
            body.for_each_use(inst, |value| inside += u32::from(is_own(&value)));
        }
        let all: Option<u32> = body
            .params(self.block)
            .iter()
            .copied()
            .chain(body.insts(self.block))
            .map(|value| uses.get(value.index()))
            .sum();
        all == Some(inside) && !body.edge_args(exit).iter().any(is_own)
    }

    /// What the scalar loop's parameters hold after `count` turns.
    fn resume_values(
        &self,
        body: &mut Body,
        initial: &[Value],
        count: Value,
        totals: &[Value],
    ) -> Vec<Value> {
        let params = body.params(self.block).to_vec();
        let resume = |(param, &start): (Value, &Value)| {
            if let Some(counter) = self
                .induction
                .counters
                .iter()
                .find(|counter| counter.param == param)
            {
                return advance(body, counter, count);
            }
            let at = self
                .sums
                .iter()
                .position(|sum| sum.0 == param)
                .expect("a parameter is a counter or a sum");
            let Op::Binary { op, .. } = *body.op(self.sums[at].1) else {
                unreachable!("a sum is a binary operation")
            };
            (0..VECTOR_BYTES as u32 / self.element_bytes).fold(start, |sum, lane| {
                let part = body.extract(totals[at], lane);
                body.binary(op, sum, part)
            })
        };
        params.into_iter().zip(initial).map(resume).collect()
    }
}

/// A counter's value after some turns.
fn advance(body: &mut Body, counter: &Counter, turns: Value) -> Value {
    if body.ty(counter.param) == Type::Ptr {
        return body.scaled_index(counter.start, turns, counter.step);
    }
    let turns = body.resize(CastOp::ZExt, turns, body.ty(counter.param));
    let distance = body.binary_imm(Mul, turns, counter.step);
    body.binary(Add, counter.start, distance)
}
