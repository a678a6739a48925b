//! From nodes to vector instructions.
//!
//! A user asks for a node in lanes of some width, and gets lanes that agree with it in those bits.
//! The node is computed in whichever lanes suit it best, and then packed or extended.

mod extremes;
mod floats;
mod products;
mod resize;

pub use floats::float_extreme;
use planum_ir::*;
use planum_target::VectorAbilities as Able;
pub use products::multiply_halves;
pub use resize::narrow_pieces;
use rustc_hash::FxHashMap;

use super::graph::{Arithmetic, Graph, Kind, Node};
use super::range::{INTEGER_LANES, Sign};
use super::writer::{Address, Parts, Writer};

pub struct Emitter<'g, 'b, 'a> {
    pub graph: &'g mut Graph,
    pub out: Writer<'b, 'a>,
    known: FxHashMap<(Node, Lane), Parts>,
    /// The inputs that lie in memory just as their lanes do.
    in_memory: FxHashMap<Node, Address>,
    /// In a loop: a node for how many turns each lane is ahead of the loop's own count.
    lead: Option<Node>,
    /// The parameters that hold a ramp's value at the loop's own count, each with the ramp's step.
    pub ramps: Vec<(Node, Value)>,
}

impl<'g, 'b, 'a> Emitter<'g, 'b, 'a> {
    pub fn new(graph: &'g mut Graph, out: Writer<'b, 'a>) -> Self {
        Emitter {
            graph,
            out,
            known: FxHashMap::default(),
            in_memory: FxHashMap::default(),
            lead: None,
            ramps: Vec::new(),
        }
    }

    /// Forgets all that differs from turn to turn, and goes on with lanes that are so far ahead.
    pub fn start_turns(&mut self, lead: Node) {
        self.known.retain(|&(node, _), _| self.graph[node].is_fixed);
        self.lead = Some(lead);
    }

    pub fn supply(&mut self, input: Node, parts: Parts) {
        let lane = self.out.shape(parts[0]).lane;
        self.known.insert((input, lane), parts);
    }

    pub fn supply_from_memory(&mut self, input: Node, from: Address) {
        let parts = self.out.load_parts(self.own_lane(input), from);
        self.supply(input, parts);
        self.in_memory.insert(input, from);
    }

    /// Of a float or an input.
    pub fn own_lane(&self, node: Node) -> Lane {
        self.graph[node].float.unwrap_or(self.graph[node].ceiling)
    }

    /// `None` if it takes wider lanes than there are.
    pub fn lanes(&mut self, node: Node, lane: Lane) -> Option<Parts> {
        if let Some(known) = self.known.get(&(node, lane)) {
            return Some(known.clone());
        }
        let parts = match self.working_lane(node, lane) {
            _ if lane == Lane::I128 => return None,
            _ if let Some(same) = self.restate(node, lane) => self.lanes(same, lane)?,
            working if working < lane => self.widen(node, lane)?,
            working if working > lane => self.narrow(node, working, lane)?,
            _ => self.compute(node, lane)?,
        };
        self.known.insert((node, lane), parts.clone());
        Some(parts)
    }

    /// The lanes in which to compute a node that is wanted in others. If they are narrower, they
    /// hold it whole.
    fn working_lane(&self, node: Node, wanted: Lane) -> Lane {
        let facts = self.graph[node];
        let (Some(floor), None) = (facts.floor, facts.float) else {
            return self.least_lane(node, wanted).max(wanted);
        };
        match facts.kind {
            Kind::ShiftRight(product, _) if self.has_short_high_half(product, node, wanted) => {
                Lane::I16
            }
            Kind::ShiftRight(..) => facts.ceiling,
            Kind::Extreme(..) => self.extreme_lane(node, wanted),
            _ if wanted < floor => floor,
            _ => wanted.min(facts.ceiling),
        }
    }

    /// The narrowest lanes in which a node that has no floor can be computed.
    fn least_lane(&self, node: Node, wanted: Lane) -> Lane {
        match self.graph[node].kind {
            _ if self.graph[node].float.is_some() => wanted,
            Kind::Shift(_, lane, ..) | Kind::Convert(lane, _) | Kind::Bitcast(lane, _) => lane,
            Kind::Arithmetic(Arithmetic::Mul, ..) => Lane::I16,
            Kind::Ramp(_) | Kind::Arithmetic(..) | Kind::Select(..) | Kind::Wrap(..) => wanted,
            Kind::Constant(_) | Kind::Uniform(_) | Kind::Scalars(_) => wanted,
            Kind::ByteSwap(lane, _) => lane,
            Kind::FloatCompare(_, _, a, _) => self.graph.float_of(a).as_integer(),
            kind => self.graph.exact_lane(&kind.operands()),
        }
    }

    /// A cheaper node that agrees with this one in the bits that are wanted.
    fn restate(&mut self, node: Node, wanted: Lane) -> Option<Node> {
        match self.graph[node].kind {
            Kind::Wrap(inner, bits, _) if wanted.bits() <= bits => Some(inner),
            Kind::ShiftRight(product, _) if self.has_short_high_half(product, node, wanted) => None,
            // Only some low bits of the operand come into the lanes.
            Kind::ShiftRight(inner, count) => {
                let floor = self.graph[inner].floor.unwrap_or(Lane::I8);
                let is_enough =
                    |lane: &Lane| *lane >= floor && lane.bits() >= wanted.bits() + count;
                let enough = INTEGER_LANES.into_iter().find(is_enough)?;
                let sign = self.graph[inner].range.sign_in(enough);
                let shifts_well = sign == Some(Sign::Unsigned)
                    || sign.is_some() && (enough < Lane::I64 || self.graph[inner].range.low >= 0)
                    || self.graph.exact_lane(&[inner]) < enough;
                let low_bits = self.graph.wrap(inner, enough.bits(), Sign::Unsigned);
                (!shifts_well).then(|| self.graph.node(Kind::ShiftRight(low_bits, count)))
            }
            _ => None,
        }
    }

    fn compute(&mut self, node: Node, lane: Lane) -> Option<Parts> {
        let shape = self.out.part_type(lane);
        match self.graph[node].kind {
            Kind::Constant(number) => Some(self.in_all_parts(|out| out.number(shape, number))),
            Kind::Uniform(scalar) => Some(self.in_all_parts(|out| out.splat(shape, scalar))),
            Kind::Scalars(list) => Some(self.out.build(lane, &self.graph.scalars[list])),
            Kind::Input(_) => unreachable!("inputs are supplied before they are used"),
            Kind::Ramp(step) => self.ramp(step, lane),
            Kind::Arithmetic(Arithmetic::Mul, a, b) => self.product(a, b, lane),
            Kind::Arithmetic(Arithmetic::Add, a, b) if self.are_paired_products(a, b, lane) => {
                self.paired_products(a, b)
            }
            Kind::Arithmetic(op, a, b) => {
                self.zip(a, b, lane, |out, a, b| out.binary(op.op(), a, b))
            }
            Kind::Wrap(inner, bits, sign) => self.map(inner, lane, |out, part| {
                resize::keep_bits(out, part, bits, sign)
            }),
            Kind::ShiftRight(inner, count) => self.shift_right(node, inner, count, lane),
            Kind::Shift(op, own, a, count) => self.at_width(node, own, lane, |emitter| {
                emitter.zip(a, count, own, |out, a, count| out.binary(op, a, count))
            }),
            Kind::ByteSwap(own, a) => {
                self.at_width(node, own, lane, |emitter| emitter.map(a, own, swap_bytes))
            }
            Kind::Extreme(..) => self.extreme(node, lane),
            Kind::Abs(a) => self.magnitude(a, lane),
            Kind::Distance(a, b) => self.distance(a, b, lane),
            Kind::Average(a, b) if lane <= Lane::I16 => self.zip(a, b, lane, |out, a, b| {
                out.lanewise(VectorOp::Average, a, b)
            }),
            Kind::Average(..) => self.widen(node, lane),
            Kind::Equal(a, b) => self.zip(a, b, lane, |out, a, b| out.compare(IntCond::Eq, a, b)),
            Kind::Greater(a, b) => {
                let sign = self.graph.common_sign(a, b, lane)?;
                self.zip(a, b, lane, |out, a, b| out.greater(sign, a, b))
            }
            Kind::Select(mask, then, otherwise) => self.select(mask, then, otherwise, lane),
            Kind::Convert(own, _) | Kind::Bitcast(own, _) => {
                self.at_width(node, own, lane, |emitter| emitter.with_floats(node))
            }
            Kind::FloatCompare(_, _, a, _) => {
                let own = self.graph.float_of(a).as_integer();
                self.at_width(node, own, lane, |emitter| emitter.with_floats(node))
            }
            Kind::FloatUnary(..) | Kind::FloatBinary(..) | Kind::FloatExtreme(..) => {
                self.with_floats(node)
            }
        }
    }

    /// For operations that exist in one width only. Fixed nodes are asked for in any.
    fn at_width(
        &mut self,
        node: Node,
        own: Lane,
        wanted: Lane,
        compute: impl FnOnce(&mut Self) -> Option<Parts>,
    ) -> Option<Parts> {
        if wanted == own {
            compute(self)
        } else {
            self.widen(node, wanted)
        }
    }

    fn in_all_parts(&mut self, make: impl FnOnce(&mut Writer) -> Value) -> Parts {
        let part = make(&mut self.out);
        let count = self.out.part_count(self.out.shape(part).lane);
        Parts::from_elem(part, count as usize)
    }

    fn map(
        &mut self,
        node: Node,
        lane: Lane,
        mut make: impl FnMut(&mut Writer, Value) -> Value,
    ) -> Option<Parts> {
        let parts = self.lanes(node, lane)?;
        Some(parts.iter().map(|&a| make(&mut self.out, a)).collect())
    }

    pub fn zip(
        &mut self,
        a: Node,
        b: Node,
        lane: Lane,
        mut make: impl FnMut(&mut Writer, Value, Value) -> Value,
    ) -> Option<Parts> {
        let left = self.lanes(a, lane)?;
        let right = self.lanes(b, lane)?;
        let pairs = left.into_iter().zip(right);
        Some(pairs.map(|(a, b)| make(&mut self.out, a, b)).collect())
    }

    fn select(&mut self, mask: Node, then: Node, otherwise: Node, lane: Lane) -> Option<Parts> {
        let mut masks = self.lanes(mask, lane.as_integer())?.into_iter();
        self.zip(then, otherwise, lane, |out, then, otherwise| {
            let mask = masks.next().expect("lanes of one width have as many parts");
            out.blend(mask, then, otherwise)
        })
    }

    fn shift_right(&mut self, node: Node, inner: Node, count: u32, lane: Lane) -> Option<Parts> {
        let range = self.graph[inner].range;
        let op = match range.sign_in(lane) {
            None if lane == Lane::I16 && self.has_short_high_half(inner, node, lane) => {
                return self.shifted_product(inner, count);
            }
            None => return None,
            Some(_) if range.low >= 0 => BinaryOp::LShr,
            Some(_) => BinaryOp::AShr,
        };
        self.map(inner, lane, |out, part| out.shift(op, part, count))
    }

    fn ramp(&mut self, step: Node, lane: Lane) -> Option<Parts> {
        let ty = Type::Vector(self.out.part_type(lane));
        let is_ours =
            |&&(other, param): &&(Node, Value)| other == step && self.out.body.ty(param) == ty;
        let param = match self.ramps.iter().find(is_ours) {
            Some(&(_, param)) => param,
            None => {
                let param = self.out.make(Op::Param, ty);
                self.ramps.push((step, param));
                param
            }
        };
        let ahead = self.graph.arithmetic(Arithmetic::Mul, self.lead?, step);
        self.map(ahead, lane, |out, ahead| {
            out.binary(BinaryOp::Add, param, ahead)
        })
    }
}

/// Reverses the bytes of each lane.
pub fn swap_bytes(out: &mut Writer, vector: Value) -> Value {
    let shape = out.shape(vector);
    let last_byte = shape.lane.bytes() - 1;
    if out.machine.can(Able::SHUFFLE_BYTES) {
        let bytes = out.view(vector, Lane::I8);
        let swapped = out.shuffle(bytes, bytes, (0..shape.bytes()).map(|at| at ^ last_byte));
        return out.view(swapped, shape.lane);
    }
    let pairs = out.view(vector, Lane::I16);
    let picks = (0..shape.bytes() / 2).map(|at| at ^ (last_byte / 2));
    let pairs = out.shuffle(pairs, pairs, picks);
    let high = out.shift(BinaryOp::Shl, pairs, 8);
    let low = out.shift(BinaryOp::LShr, pairs, 8);
    let swapped = out.binary(BinaryOp::Or, high, low);
    out.view(swapped, shape.lane)
}
