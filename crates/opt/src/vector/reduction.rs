//! Reductions: sums, products, extremes and the like, which each lane can keep for itself until the
//! end. Floats take part only where the function's rules let them be regrouped.

use planum_ir::*;
use planum_target::Rules;

use super::graph::{Arithmetic, Extreme, Graph, Kind, Node};
use super::import::lane_for;
use super::lanes::{Emitter, float_extreme, multiply_halves, narrow_pieces};
use super::machine::NARROW_BYTES;
use super::range::{Range, Sign};
use super::writer::{Parts, Writer, vector_of};
use crate::body::Body;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reducer {
    Integer(Arithmetic),
    Extreme(Extreme, Sign),
    Float(BinaryOp),
    FloatExtreme(Extreme),
    /// `if (term) total = value`, for a value that is always the same.
    Flag(Node),
}

/// `total = total op term`, in each lane.
#[derive(Clone, Copy)]
pub struct Reduction {
    reducer: Reducer,
    pub term: Node,
    ty: Type,
}

/// A vector whose first lanes must all go into the total.
#[derive(Clone, Copy)]
pub struct Partial {
    pub vector: Value,
    pub lanes: u32,
    /// How integer lanes are to be read.
    pub sign: Sign,
}

/// Takes a total's next value apart.
struct Splitter<'g, 'b, 'a> {
    graph: &'g mut Graph,
    body: &'b mut Body<'a>,
    total: Node,
    ty: Type,
    /// Both ways of each select are followed, so the work could double with each.
    steps_left: u32,
}

const MAX_SPLIT_STEPS: u32 = 256;

impl Reduction {
    pub fn sum(term: Node, ty: Type) -> Reduction {
        Reduction {
            reducer: Reducer::Integer(Arithmetic::Add),
            term,
            ty,
        }
    }

    /// The reduction that makes `next` of `total`, if there is one.
    pub fn find(
        graph: &mut Graph,
        body: &mut Body,
        total: Node,
        next: Node,
        ty: Type,
    ) -> Option<Self> {
        let mut splitter = Splitter {
            graph,
            body,
            total,
            ty,
            steps_left: MAX_SPLIT_STEPS,
        };
        let reducer = splitter.guess(next)?;
        let term = splitter.split(reducer, next)?;
        Some(Reduction { reducer, term, ty })
    }
}

impl Splitter<'_, '_, '_> {
    fn has_total(&self, node: Node) -> bool {
        self.graph[node].carried & self.graph[self.total].carried != 0
    }

    /// The first operation on the way from a next value to the total.
    fn guess(&self, node: Node) -> Option<Reducer> {
        let regroups = self.body.follows(Rules::ASSOCIATIVE_MATH);
        let is_ordered =
            self.body.follows(Rules::FINITE_MATH) && self.body.follows(Rules::NO_SIGNED_ZEROS);
        match self.graph[node].kind {
            _ if self.ty == Type::Ptr => None,
            Kind::Wrap(inner, ..) => self.guess(inner),
            Kind::Arithmetic(Arithmetic::Sub, ..) => Some(Reducer::Integer(Arithmetic::Add)),
            Kind::Arithmetic(op, ..) => Some(Reducer::Integer(op)),
            Kind::Extreme(which, a, b) => {
                if self.ty == Type::I1 {
                    return None;
                }
                let lane = lane_for(self.body, self.ty)?;
                Some(Reducer::Extreme(which, self.graph.common_sign(a, b, lane)?))
            }
            Kind::FloatBinary(BinaryOp::FSub, ..) => {
                regroups.then_some(Reducer::Float(BinaryOp::FAdd))
            }
            Kind::FloatBinary(op @ (BinaryOp::FAdd | BinaryOp::FMul), ..) => {
                regroups.then_some(Reducer::Float(op))
            }
            Kind::FloatExtreme(which, ..) => is_ordered.then_some(Reducer::FloatExtreme(which)),
            Kind::Select(_, a, b) => {
                let changed = if a == self.total { b } else { a };
                match self.graph[changed].kind {
                    Kind::Constant(_) | Kind::Uniform(_) => Some(Reducer::Flag(changed)),
                    _ => self.guess(changed),
                }
            }
            _ => None,
        }
    }

    /// The term that the reducer puts together with the total to give this node.
    fn split(&mut self, reducer: Reducer, node: Node) -> Option<Node> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let bits = self.body.bits_of(self.ty);
        let node = self.graph.unwrapped(node, bits);
        match (reducer, self.graph[node].kind) {
            _ if node == self.total => Some(self.identity(reducer)),
            (Reducer::Flag(value), _) if node == value => Some(self.graph.constant(-1)),
            (_, Kind::Select(mask, a, b)) if !self.has_total(mask) => {
                let a = self.split(reducer, a)?;
                let b = self.split(reducer, b)?;
                Some(self.graph.select(mask, a, b))
            }
            (Reducer::Integer(Arithmetic::Add), Kind::Arithmetic(Arithmetic::Sub, a, b)) => {
                let rest = self.split_left(reducer, a, b)?;
                Some(self.graph.arithmetic(Arithmetic::Sub, rest, b))
            }
            (Reducer::Integer(op), Kind::Arithmetic(own, a, b)) if op == own => {
                let (rest, more) = self.split_either(reducer, a, b)?;
                Some(self.graph.arithmetic(op, more, rest))
            }
            (Reducer::Extreme(which, sign), Kind::Extreme(own, a, b)) if which == own => {
                let both = self.graph[a].range.union(self.graph[b].range);
                let (rest, more) = self.split_either(reducer, a, b)?;
                let is_whole = both.is_within(Range::of(bits, sign));
                is_whole.then(|| self.graph.extreme(which, rest, more))
            }
            (Reducer::Float(BinaryOp::FAdd), Kind::FloatBinary(BinaryOp::FSub, a, b)) => {
                let rest = self.split_left(reducer, a, b)?;
                Some(self.graph.node(Kind::FloatBinary(BinaryOp::FSub, rest, b)))
            }
            (Reducer::Float(op), Kind::FloatBinary(own, a, b)) if op == own => {
                let (rest, more) = self.split_either(reducer, a, b)?;
                Some(self.unless_identity(reducer, rest, more, Kind::FloatBinary(op, rest, more)))
            }
            (Reducer::FloatExtreme(which), Kind::FloatExtreme(own, a, b)) if which == own => {
                let (rest, more) = self.split_either(reducer, a, b)?;
                Some(self.unless_identity(reducer, rest, more, Kind::FloatExtreme(own, rest, more)))
            }
            _ => None,
        }
    }

    fn split_left(&mut self, reducer: Reducer, left: Node, right: Node) -> Option<Node> {
        if self.has_total(right) {
            return None;
        }
        self.split(reducer, left)
    }

    /// The term within the operand that has the total, and the other operand.
    fn split_either(&mut self, reducer: Reducer, a: Node, b: Node) -> Option<(Node, Node)> {
        let (within, other) = if self.has_total(a) { (a, b) } else { (b, a) };
        Some((self.split_left(reducer, within, other)?, other))
    }

    fn unless_identity(&mut self, reducer: Reducer, rest: Node, more: Node, both: Kind) -> Node {
        if rest == self.identity(reducer) {
            more
        } else {
            self.graph.node(both)
        }
    }

    fn identity(&mut self, reducer: Reducer) -> Node {
        match self.graph[self.total].float {
            Some(lane) if !matches!(reducer, Reducer::Flag(_)) => {
                self.graph.float(self.body, lane, reducer.float_identity())
            }
            _ => self
                .graph
                .constant(reducer.identity(self.body.bits_of(self.ty))),
        }
    }
}

impl Reducer {
    fn identity(self, bits: u32) -> i128 {
        match self {
            Reducer::Integer(op) => op.identity(),
            Reducer::Extreme(Extreme::Min, sign) => Range::of(bits, sign).high,
            Reducer::Extreme(Extreme::Max, sign) => Range::of(bits, sign).low,
            _ => 0,
        }
    }

    fn float_identity(self) -> f32 {
        match self {
            Reducer::Float(BinaryOp::FMul) => 1.0,
            Reducer::FloatExtreme(Extreme::Min) => f32::INFINITY,
            Reducer::FloatExtreme(Extreme::Max) => f32::NEG_INFINITY,
            _ => 0.0,
        }
    }
}

/// The work of the lanes.
impl Reduction {
    /// What the present lanes add to the total, in as few vectors as their shapes allow.
    pub fn partials(&self, emitter: &mut Emitter) -> Option<Vec<Partial>> {
        let own = lane_for(emitter.out.body, self.ty)?;
        let facts = emitter.graph[self.term];
        let (lane, sign) = match self.reducer {
            Reducer::Integer(Arithmetic::Add) => return self.sum_partials(emitter, own),
            Reducer::Integer(Arithmetic::Mul) | Reducer::Float(_) | Reducer::FloatExtreme(_) => {
                (own, Some(Sign::Signed))
            }
            Reducer::Flag(_) => (facts.ceiling, Some(Sign::Signed)),
            Reducer::Integer(_) if own <= facts.ceiling => (own, Some(Sign::Signed)),
            Reducer::Integer(_) => (facts.ceiling, facts.range.sign_in(facts.ceiling)),
            Reducer::Extreme(..) => {
                let lane = emitter.graph.exact_lane(&[self.term]);
                (lane, emitter.best_sign(facts.range, lane))
            }
        };
        let parts = emitter.lanes(self.term, lane)?;
        let mut partials = Vec::new();
        let lanes = emitter.out.lanes_per_part(lane);
        self.collect(&mut emitter.out, parts, lanes, sign?, &mut partials);
        Some(partials)
    }

    fn collect(
        &self,
        out: &mut Writer,
        parts: Parts,
        lanes: u32,
        sign: Sign,
        all: &mut Vec<Partial>,
    ) {
        for vector in parts {
            let partial = Partial {
                vector,
                lanes,
                sign,
            };
            self.merge(out, partial, all);
        }
    }

    /// Puts a partial result together with one of the same shape, or else adds it to the list.
    pub fn merge(&self, out: &mut Writer, new: Partial, all: &mut Vec<Partial>) {
        let shape = |partial: &Partial| (out.shape(partial.vector), partial.lanes);
        match all.iter().position(|old| shape(old) == shape(&new)) {
            Some(at) => all[at].vector = self.combine(out, all[at].vector, new),
            None => all.push(new),
        }
    }

    /// It does not matter which lane a summand goes to, so narrow ones can be added as they widen.
    fn sum_partials(&self, emitter: &mut Emitter, own: Lane) -> Option<Vec<Partial>> {
        let mut partials = Vec::new();
        let mut summands = vec![self.term];
        let mut splits_left = MAX_SPLIT_STEPS;
        while let Some(term) = summands.pop() {
            let term = emitter.graph.unwrapped(term, own.bits());
            let widened =
                sum_of_bytes(emitter, term, own).or_else(|| sum_of_pairs(emitter, term, own));
            let (parts, lanes) = match (widened, emitter.graph[term].kind) {
                (Some(widened), _) => widened,
                (_, Kind::Arithmetic(Arithmetic::Add, a, b))
                    if emitter.graph[term].ceiling >= own && splits_left > 0 =>
                {
                    splits_left -= 1;
                    summands.extend([b, a]);
                    continue;
                }
                _ => (emitter.lanes(term, own)?, emitter.out.lanes_per_part(own)),
            };
            self.collect(&mut emitter.out, parts, lanes, Sign::Signed, &mut partials);
        }
        Some(partials)
    }

    pub fn combine(&self, out: &mut Writer, total: Value, more: Partial) -> Value {
        match self.reducer {
            Reducer::Integer(op) => out.binary(op.op(), total, more.vector),
            Reducer::Flag(_) => out.binary(BinaryOp::Or, total, more.vector),
            Reducer::Float(op) => out.binary(op, total, more.vector),
            Reducer::Extreme(which, _) => out.extreme(which, more.sign, total, more.vector),
            Reducer::FloatExtreme(which) => float_extreme(out, which, total, more.vector),
        }
    }

    /// What the lanes start from.
    pub fn identity(&self, emitter: &mut Emitter, like: Partial) -> Option<Value> {
        let shape = emitter.out.shape(like.vector);
        if shape.lane.is_float() {
            let number = self.reducer.float_identity();
            let node = emitter.graph.float(emitter.out.body, shape.lane, number);
            return Some(emitter.lanes(node, shape.lane)?[0]);
        }
        let reducer = match self.reducer {
            Reducer::Extreme(which, _) => Reducer::Extreme(which, like.sign),
            other => other,
        };
        Some(
            emitter
                .out
                .number(shape, reducer.identity(shape.lane.bits())),
        )
    }

    /// Puts all lanes of a partial result together to a scalar.
    pub fn fold(&self, out: &mut Writer, mut partial: Partial) -> Value {
        if out.shape(partial.vector).bytes() > NARROW_BYTES {
            let pieces = narrow_pieces(out, partial.vector);
            partial.vector = pieces[1];
            partial.vector = self.combine(out, pieces[0], partial);
            partial.lanes /= 2;
        }
        let shape = out.shape(partial.vector);
        while partial.lanes > 1 {
            partial.lanes /= 2;
            let total = partial.vector;
            partial.vector = move_down(out, total, partial.lanes * shape.lane.bytes());
            partial.vector = self.combine(out, total, partial);
        }
        out.extract(partial.vector, 0)
    }

    /// The total with a folded partial result in it, computed at the cursor.
    pub fn apply(
        &self,
        graph: &Graph,
        body: &mut Body,
        total: Value,
        more: Value,
        sign: Sign,
    ) -> Value {
        let extended = |body: &mut Body| body.resize(sign.extension(), more, self.ty);
        match self.reducer {
            Reducer::Integer(op) => {
                let more = extended(body);
                body.binary(op.op(), total, more)
            }
            Reducer::Float(op) => body.binary(op, total, more),
            Reducer::Extreme(which, order) => {
                let more = extended(body);
                let is_less = body.compare(order.pick(IntCond::SLt, IntCond::ULt), more, total);
                pick_extreme(body, which, is_less, more, total)
            }
            Reducer::FloatExtreme(which) => {
                let is_less = body.float_compare_with(FloatCond::OLt, true, more, total);
                pick_extreme(body, which, is_less, more, total)
            }
            Reducer::Flag(node) => {
                let value = match graph[node].kind {
                    Kind::Uniform(value) if self.ty.is_float() => value,
                    Kind::Uniform(value) => body.resize(CastOp::SExt, value, self.ty),
                    _ => body.constant(self.ty, graph[node].range.low as u128),
                };
                let is_set = body.compare_imm(IntCond::Ne, more, 0);
                body.select(is_set, value, total)
            }
        }
    }
}

fn pick_extreme(body: &mut Body, which: Extreme, is_less: Value, a: Value, b: Value) -> Value {
    match which {
        Extreme::Min => body.select(is_less, a, b),
        Extreme::Max => body.select(is_less, b, a),
    }
}

/// A vector that starts with the `bytes` which follow the first `bytes` of this one.
fn move_down(out: &mut Writer, vector: Value, bytes: u32) -> Value {
    let shape = out.shape(vector);
    if bytes >= Lane::I32.bytes() {
        let distance = bytes / shape.lane.bytes();
        return out.shuffle(vector, vector, (0..shape.lanes()).map(|at| at ^ distance));
    }
    let words = out.view(vector, Lane::I32);
    let shifted = out.shift(BinaryOp::LShr, words, 8 * bytes);
    out.view(shifted, shape.lane)
}

/// Sums of eight unsigned bytes, or of their distances from others, in 64-bit lanes; and how many
/// lanes of each part they take.
fn sum_of_bytes(emitter: &mut Emitter, term: Node, own: Lane) -> Option<(Parts, u32)> {
    let zero = emitter.graph.constant(0);
    let (a, b) = match emitter.graph[term].kind {
        Kind::Distance(a, b) if emitter.graph[a].range.low >= 0 => (a, b),
        _ => (term, zero),
    };
    let both = emitter.graph[a].range.union(emitter.graph[b].range);
    let are_bytes =
        both.fits(Lane::I8, Sign::Unsigned) && emitter.graph.exact_lane(&[a, b]) == Lane::I8;
    let lanes = emitter.out.lanes_per_part(Lane::I8) / Lane::I64.bytes();
    if own == Lane::I8 || !are_bytes || lanes == 0 {
        return None;
    }
    let sums = emitter.zip(a, b, Lane::I8, |out, a, b| {
        let result = vector_of(Lane::I64, out.shape(a).bytes());
        out.vector_op(VectorOp::SumDistances, &[a, b], result)
    });
    Some((sums?, lanes))
}

/// Sums of two signed 16-bit numbers, or of two products of such, in lanes of 32 bits or more.
fn sum_of_pairs(emitter: &mut Emitter, term: Node, own: Lane) -> Option<(Parts, u32)> {
    let facts = emitter.graph[term];
    let is_short = facts.range.fits(Lane::I16, Sign::Signed) && facts.ceiling <= Lane::I16;
    let one = emitter.graph.constant(1);
    let (a, b) = emitter
        .short_factors(term)
        .or(is_short.then_some((term, one)))?;
    let lanes = emitter.out.lanes_per_part(Lane::I16) / 2;
    if own < Lane::I32 || own == Lane::I64 && !emitter.out.fills_parts(Lane::I16) {
        return None;
    }
    let sums = emitter.zip(a, b, Lane::I16, multiply_halves)?;
    if own == Lane::I32 {
        return Some((sums, lanes));
    }
    let pair_range = facts.range.sum(facts.range);
    let sign = match pair_range.low {
        0.. => Sign::Unsigned,
        _ => pair_range.sign_in(Lane::I32)?,
    };
    let widen = |sum| widen_in_any_order(&mut emitter.out, sum, sign);
    Some((sums.into_iter().flat_map(widen).collect(), lanes / 2))
}

/// 32-bit lanes as 64-bit ones, in whatever order is quickest.
fn widen_in_any_order(out: &mut Writer, vector: Value, sign: Sign) -> [Value; 2] {
    let shape = out.shape(vector);
    let high = match sign {
        Sign::Signed => out.sign_of(vector),
        Sign::Unsigned => out.number(shape, 0),
    };
    [0, 2].map(|half| {
        let lanes = (0..shape.lanes()).filter(|at| at & 2 == half);
        let zipped = out.shuffle(vector, high, lanes.flat_map(|at| [at, shape.lanes() + at]));
        out.view(zipped, Lane::I64)
    })
}
