//! Makes the vector loop of a plan, one operation for each that the scalar loop's stores and sums
//! need.

use planum_ir::BinaryOp::*;
use planum_ir::*;
use rustc_hash::FxHashMap;

use super::{Plan, VECTOR_BYTES, advance};
use crate::body::Body;

pub(super) struct Emitter<'p, 'l> {
    plan: &'p Plan<'l>,
    preheader: Block,
    direction: i64,
    /// The number of the first turn that the present vector stands for.
    turn: Value,
    fixed: FxHashMap<Value, Value>,
    lanes: FxHashMap<Value, Value>,
}

impl<'p, 'l> Emitter<'p, 'l> {
    pub fn new(plan: &'p Plan<'l>, preheader: Block, direction: i64, turn: Value) -> Self {
        Emitter {
            plan,
            preheader,
            direction,
            turn,
            fixed: FxHashMap::default(),
            lanes: FxHashMap::default(),
        }
    }

    /// Integers, pointers and truth values all travel in integer lanes. A true lane has all bits
    /// set.
    fn vector_of(&self, ty: Type) -> Type {
        let bytes = self.plan.element_bytes;
        let lane = Lane::of(if ty.is_float() {
            ty
        } else {
            Type::int_of_bytes(bytes).unwrap_or(ty)
        });
        Type::Vector(
            lane.and_then(|lane| VectorType::new(lane, VECTOR_BYTES as u32 / bytes))
                .expect("the plan checked the type"),
        )
    }

    /// Gives the lanes of each sum at the end.
    pub fn make_loop(
        &mut self,
        body: &mut Body,
        (way_in, header, after): (EdgeId, Block, Block),
        starts: &[Value],
        count: Value,
        copies: i64,
    ) -> Vec<Value> {
        let plan = self.plan;
        let ty = body.index_type();
        let index = body.add_param(header, ty);
        let mut totals = Vec::new();
        body.move_into(header);
        for &(param, _) in &plan.sums {
            let zero = body.int(body.ty(param), 0);
            let zeros = self.value(body, zero);
            body.push_arg(way_in, zeros);
            totals.push(body.add_param(header, self.vector_of(ty)));
        }
        let bytes = i64::from(plan.element_bytes);
        let pos = body.pos;
        for copy in 0..copies {
            self.turn = body.binary_imm(Add, index, copy * VECTOR_BYTES / bytes);
            self.lanes = plan.sums.iter().map(|sum| sum.0).zip(totals).collect();
            let offset = if self.direction > 0 {
                copy * VECTOR_BYTES
            } else {
                bytes - (copy + 1) * VECTOR_BYTES
            };
            for (&inst, &start) in plan.accesses.iter().zip(starts) {
                body.pos = body.pos_of(inst);
                let addr = body.scaled_index(start, index, bytes * self.direction);
                self.access(body, inst, addr, offset);
            }
            totals = plan
                .sums
                .iter()
                .map(|sum| self.value(body, sum.1))
                .collect();
        }
        body.pos = pos;
        let next = body.binary_imm(Add, index, copies * VECTOR_BYTES / bytes);
        let again = body.compare(IntCond::Ne, next, count);
        let args = [&[next], &totals[..]].concat();
        body.branch_with(again, [(header, &args), (after, &[])], Likely::Unknown);
        totals
    }

    fn access(&mut self, body: &mut Body, inst: Value, addr: Value, offset: i64) {
        let weaken = |access: Access| Access {
            align: access.align.min(Align::of(self.plan.element_bytes.into())),
            ..access
        };
        match *body.op(inst) {
            Op::Load { access, .. } => {
                _ = self.lanes.insert(
                    inst,
                    body.load_at(self.vector_of(body.ty(inst)), addr, offset, weaken(access)),
                )
            }
            Op::Store { value, access, .. } => {
                let access = weaken(access);
                let value = self.value(body, value);
                body.store_at(value, addr, offset, access);
            }
            _ => {}
        }
    }

    fn splat(&self, body: &mut Body, value: Value) -> Value {
        let ty = self.vector_of(body.ty(value));
        let lane = if body.ty(value).is_int() {
            body.resize(CastOp::SExt, value, ty.lane())
        } else {
            body.bitcast(value, ty.lane())
        };
        body.push(Op::Splat(lane), ty)
    }

    fn before_loop(&self, body: &mut Body, make: impl FnOnce(&mut Body) -> Value) -> Value {
        let cursor = body.cursor();
        body.move_before_terminator(self.preheader);
        let value = make(body);
        body.return_to(cursor);
        value
    }

    fn value(&mut self, body: &mut Body, value: Value) -> Value {
        if let Some(&known) = self.lanes.get(&value).or(self.fixed.get(&value)) {
            return known;
        }
        if body.block_of(value) != Some(self.plan.block) {
            let vector = self.before_loop(body, |body| self.splat(body, value));
            return *self.fixed.entry(value).or_insert(vector);
        }
        let vector = self.compute(body, value);
        *self.lanes.entry(value).or_insert(vector)
    }

    fn compute(&mut self, body: &mut Body, value: Value) -> Value {
        let ty = self.vector_of(body.ty(value));
        let masks = self.vector_of(Type::I1);
        let op = match *body.op(value) {
            Op::Param => return self.counter(body, value),
            Op::Unary { op, arg } => Op::Unary {
                op,
                arg: self.value(body, arg),
            },
            Op::Binary { op, lhs, rhs, .. } => Op::Binary {
                op,
                wrap: Wrap::empty(),
                lhs: self.value(body, lhs),
                rhs: self.value(body, rhs),
            },
            Op::IntCompare { cond, lhs, rhs } => Op::IntCompare {
                cond,
                lhs: self.value(body, lhs),
                rhs: self.value(body, rhs),
            },
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => Op::FloatCompare {
                signals,
                cond,
                lhs: self.value(body, lhs),
                rhs: self.value(body, rhs),
            },
            Op::Select {
                cond,
                then,
                otherwise,
            } => {
                let [mask, a, b] = [cond, then, otherwise].map(|operand| {
                    let vector = self.value(body, operand);
                    body.bitcast(vector, masks)
                });
                let differing = body.binary(Xor, a, b);
                let flipped = body.binary(And, differing, mask);
                let chosen = body.binary(Xor, flipped, b);
                return body.bitcast(chosen, ty);
            }
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            } if body.ty(arg) == Type::I1 => {
                let zero = body.int(masks.lane(), 0);
                Op::Binary {
                    op: Sub,
                    wrap: Wrap::empty(),
                    lhs: self.value(body, zero),
                    rhs: self.value(body, arg),
                }
            }
            Op::Cast {
                op: op @ (CastOp::SIntToFloat | CastOp::FloatToSInt),
                arg,
            } => Op::Cast {
                op,
                arg: self.value(body, arg),
            },
            Op::Cast { arg, .. } => {
                let vector = self.value(body, arg);
                return body.bitcast(vector, ty);
            }
            _ => unreachable!("the plan checked the operations"),
        };
        body.push(op, ty)
    }

    fn counter(&mut self, body: &mut Body, param: Value) -> Value {
        let counter = self
            .plan
            .induction
            .counters
            .iter()
            .find(|counter| counter.param == param)
            .expect("sums have their lanes");
        let ty = self.vector_of(body.ty(param));
        let lanes = VECTOR_BYTES / i64::from(self.plan.element_bytes);
        let steps = self.before_loop(body, |body| {
            let turn_of = |lane| {
                if self.direction > 0 {
                    lane
                } else {
                    lanes - 1 - lane
                }
            };
            let steps: Vec<Value> = (0..lanes)
                .map(|lane| body.int(ty.lane(), counter.step.wrapping_mul(turn_of(lane))))
                .collect();
            body.build(ty, &steps)
        });
        let first = advance(body, counter, self.turn);
        let first = self.splat(body, first);
        body.binary(Add, first, steps)
    }
}
