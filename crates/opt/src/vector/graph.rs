//! The work of one lane, as a graph in which equal nodes are one.
//!
//! Integers never overflow here. A node stands for an IR value if they agree in that value's bits,
//! and a `Wrap` node appears only where the program looks at a number that may have overflowed.

use cranelift_entity::{PrimaryMap, entity_impl};
use planum_ir::{BinaryOp, FloatCond, Lane, UnaryOp, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::range::{Range, Sign};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);
entity_impl!(Node, "node");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScalarsRef(u32);
entity_impl!(ScalarsRef, "scalars");

/// The operations whose low bits depend only on the low bits of their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
}

impl Arithmetic {
    pub fn op(self) -> BinaryOp {
        match self {
            Arithmetic::Add => BinaryOp::Add,
            Arithmetic::Sub => BinaryOp::Sub,
            Arithmetic::Mul => BinaryOp::Mul,
            Arithmetic::And => BinaryOp::And,
            Arithmetic::Or => BinaryOp::Or,
            Arithmetic::Xor => BinaryOp::Xor,
        }
    }

    /// The right operand that changes nothing.
    pub fn identity(self) -> i128 {
        match self {
            Arithmetic::Mul => 1,
            Arithmetic::And => -1,
            Arithmetic::Add | Arithmetic::Sub | Arithmetic::Or | Arithmetic::Xor => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extreme {
    Min,
    Max,
}

impl Extreme {
    pub fn opposite(self) -> Extreme {
        match self {
            Extreme::Min => Extreme::Max,
            Extreme::Max => Extreme::Min,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Constant(i128),
    /// One scalar in every lane. Integers from the IR are read as signed.
    Uniform(Value),
    /// A scalar for each lane.
    Scalars(ScalarsRef),
    /// Lanes that the vectorizer supplies, such as what it loads. The number only tells them apart.
    Input(u32),
    /// The number of a loop's turn, times a fixed step.
    Ramp(Node),

    Arithmetic(Arithmetic, Node, Node),
    /// The number that the low bits stand for.
    Wrap(Node, u32, Sign),
    /// Rounds down.
    ShiftRight(Node, u32),
    /// A shift by a count that is no constant, in lanes of just this width.
    Shift(BinaryOp, Lane, Node, Node),
    ByteSwap(Lane, Node),
    Extreme(Extreme, Node, Node),
    Abs(Node),
    /// `|a - b|`
    Distance(Node, Node),
    /// `(a + b + 1) / 2`, of numbers that are not negative.
    Average(Node, Node),

    /// Comparisons give masks.
    Equal(Node, Node),
    Greater(Node, Node),
    /// A mask, the choice where it is set, and the other.
    Select(Node, Node, Node),

    FloatUnary(UnaryOp, Node),
    FloatBinary(BinaryOp, Node, Node),
    /// The flag says whether it signals.
    FloatCompare(FloatCond, bool, Node, Node),
    /// The first if it is less, or greater, than the second; else the second.
    FloatExtreme(Extreme, Node, Node),
    /// To `F32`, `F64` or a signed `I32`, from another of them.
    Convert(Lane, Node),
    /// Between a float and a signed integer.
    Bitcast(Lane, Node),
}

impl Kind {
    pub fn operands(self) -> SmallVec<[Node; 3]> {
        use Kind::*;
        match self {
            Constant(_) | Uniform(_) | Scalars(_) | Input(_) => SmallVec::new(),
            Ramp(a) | Wrap(a, ..) | ShiftRight(a, _) | ByteSwap(_, a) | Abs(a) => smallvec![a],
            FloatUnary(_, a) | Convert(_, a) | Bitcast(_, a) => smallvec![a],
            Arithmetic(_, a, b) | Shift(_, _, a, b) | Extreme(_, a, b) => smallvec![a, b],
            Distance(a, b) | Average(a, b) | Equal(a, b) | Greater(a, b) => smallvec![a, b],
            FloatBinary(_, a, b) | FloatCompare(_, _, a, b) => smallvec![a, b],
            FloatExtreme(_, a, b) => smallvec![a, b],
            Select(mask, a, b) => smallvec![mask, a, b],
        }
    }
}

/// A set of the values that a loop carries from turn to turn, by their numbers.
pub type CarriedSet = u32;

#[derive(Clone, Copy)]
pub struct Facts {
    pub kind: Kind,
    /// `F32` or `F64`, or `None` for an integer.
    pub float: Option<Lane>,
    pub range: Range,
    /// To get narrower lanes than these, it is best to pack the node's own. `None` if all widths
    /// are equally cheap.
    pub floor: Option<Lane>,
    /// To get wider lanes than these, it is best to extend the node's own.
    pub ceiling: Lane,
    /// It is the same in every turn of a loop, so its cost does not matter.
    pub is_fixed: bool,
    /// The carried values that it depends on.
    pub carried: CarriedSet,
}

#[derive(Default)]
pub struct Graph {
    facts: PrimaryMap<Node, Facts>,
    known: FxHashMap<Kind, Node>,
    pub(super) scalars: PrimaryMap<ScalarsRef, Vec<Value>>,
}

impl std::ops::Index<Node> for Graph {
    type Output = Facts;

    fn index(&self, node: Node) -> &Facts {
        &self.facts[node]
    }
}

/// Leaves.
impl Graph {
    pub fn constant(&mut self, number: i128) -> Node {
        self.fixed_leaf(Kind::Constant(number), None, Range::exactly(number))
    }

    pub fn as_constant(&self, node: Node) -> Option<i128> {
        match self[node].kind {
            Kind::Constant(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn fixed_leaf(&mut self, kind: Kind, float: Option<Lane>, range: Range) -> Node {
        self.intern(Facts {
            kind,
            float,
            range,
            floor: None,
            ceiling: Lane::I8,
            is_fixed: true,
            carried: 0,
        })
    }

    /// A leaf that comes in lanes of one width.
    pub(super) fn varying_leaf(&mut self, kind: Kind, lane: Lane, range: Range) -> Node {
        self.intern(Facts {
            kind,
            float: lane.is_float().then_some(lane),
            range,
            floor: Some(lane.as_integer()),
            ceiling: lane.as_integer(),
            is_fixed: false,
            carried: 0,
        })
    }

    pub fn input(&mut self, lane: Lane) -> Node {
        let kind = Kind::Input(self.facts.len() as u32);
        self.varying_leaf(kind, lane, Range::of(lane.bits(), Sign::Signed))
    }

    /// An input for the value with this number among those that a loop carries.
    pub fn carried_input(&mut self, lane: Lane, bits: u32, number: u32) -> Node {
        let node = self.input(lane);
        self.facts[node].range = Range::of(bits, Sign::Signed);
        self.facts[node].carried = 1 << number;
        node
    }

    fn intern(&mut self, facts: Facts) -> Node {
        let make = || self.facts.push(facts);
        *self.known.entry(facts.kind).or_insert_with(make)
    }
}

/// Inner nodes, and what is known about them.
impl Graph {
    /// The node just as it is given. Most kinds have a method that simplifies first.
    pub fn node(&mut self, kind: Kind) -> Node {
        if let Some(&known) = self.known.get(&kind) {
            return known;
        }
        let operands = kind.operands();
        let is_ramp = matches!(kind, Kind::Ramp(_));
        let is_fixed = !is_ramp && operands.iter().all(|&operand| self[operand].is_fixed);
        let float = self.float_lane(kind);
        let range = match float {
            Some(_) => Range::ANY,
            None => self.range_of(kind),
        };
        if range.low == range.high {
            return self.constant(range.low);
        }
        let (floor, ceiling) = match float {
            _ if is_fixed => (None, Lane::I8),
            Some(lane) => (Some(lane.as_integer()), lane.as_integer()),
            None => self.cheap_lanes(kind, range),
        };
        let carried = operands
            .iter()
            .fold(0, |carried, &operand| carried | self[operand].carried);
        self.intern(Facts {
            kind,
            float,
            range,
            floor,
            ceiling,
            is_fixed,
            carried,
        })
    }

    fn float_lane(&self, kind: Kind) -> Option<Lane> {
        match kind {
            Kind::FloatUnary(_, a)
            | Kind::FloatBinary(_, a, _)
            | Kind::FloatExtreme(_, a, _)
            | Kind::Select(_, a, _) => self[a].float,
            Kind::Convert(lane, _) | Kind::Bitcast(lane, _) => lane.is_float().then_some(lane),
            _ => None,
        }
    }

    fn range_of(&self, kind: Kind) -> Range {
        let of = |node: Node| self[node].range;
        match kind {
            Kind::Arithmetic(Arithmetic::Add, a, b) => of(a).sum(of(b)),
            Kind::Arithmetic(Arithmetic::Sub, a, b) => of(a).difference(of(b)),
            Kind::Arithmetic(Arithmetic::Mul, a, b) if a == b => {
                of(a).magnitude().product(of(a).magnitude())
            }
            Kind::Arithmetic(Arithmetic::Mul, a, b) => of(a).product(of(b)),
            Kind::Arithmetic(Arithmetic::And, a, b) => of(a).conjunction(of(b)),
            Kind::Arithmetic(Arithmetic::Or | Arithmetic::Xor, a, b) => of(a).mixture(of(b)),
            Kind::Wrap(_, bits, sign) => Range::of(bits, sign),
            Kind::ShiftRight(a, count) => of(a).shifted_right(count),
            Kind::Shift(BinaryOp::LShr | BinaryOp::AShr, _, a, _) => of(a).union(Range::exactly(0)),
            Kind::Shift(_, lane, ..) | Kind::ByteSwap(lane, _) => {
                Range::of(lane.bits(), Sign::Signed)
            }
            Kind::Convert(lane, _) | Kind::Bitcast(lane, _) => Range::of(lane.bits(), Sign::Signed),
            Kind::Extreme(Extreme::Min, a, b) => {
                Range::new(of(a).low.min(of(b).low), of(a).high.min(of(b).high))
            }
            Kind::Extreme(Extreme::Max, a, b) => {
                Range::new(of(a).low.max(of(b).low), of(a).high.max(of(b).high))
            }
            Kind::Abs(a) => of(a).magnitude(),
            Kind::Distance(a, b) => of(a).difference(of(b)).magnitude(),
            Kind::Average(a, b) | Kind::Select(_, a, b) => of(a).union(of(b)),
            Kind::Equal(..) | Kind::Greater(..) | Kind::FloatCompare(..) => Range::MASK,
            _ => Range::ANY,
        }
    }

    /// The floor and the ceiling of an integer node.
    fn cheap_lanes(&self, kind: Kind, range: Range) -> (Option<Lane>, Lane) {
        let operands = kind.operands();
        let floor = self.least_floor(&operands);
        let ceilings = operands.iter().map(|&operand| self[operand].ceiling);
        let ceiling = ceilings.fold(range.narrowest(), Lane::max);
        let only = |lane: Lane| (Some(lane), lane);
        match kind {
            // Machines multiply 16-bit lanes best, and bytes not at all.
            Kind::Arithmetic(Arithmetic::Mul, a, b) if !self.is_power_of_two(b) => {
                let is_short = self.common_sign(a, b, Lane::I16).is_some();
                let least = Some(Lane::I16);
                let floor = if is_short { least } else { floor.max(least) };
                (floor, ceiling.max(Lane::I16))
            }
            Kind::Ramp(_) | Kind::Arithmetic(..) | Kind::Select(..) => (floor, ceiling),
            Kind::Wrap(..) => (floor, range.narrowest().max(floor.unwrap_or(Lane::I8))),
            Kind::ShiftRight(a, count) => {
                let exact = self.exact_lane(&[a]);
                // The bits that a user needs may well come from narrower lanes.
                let may_shrink = floor < Some(exact) && count <= exact.bits() / 2;
                (if may_shrink { floor } else { Some(exact) }, exact)
            }
            // Packing can clamp on its way.
            Kind::Extreme(_, _, bound) if self.as_constant(bound).is_some() => {
                (Some(range.narrowest()), self.exact_lane(&operands))
            }
            Kind::Shift(_, lane, ..) | Kind::ByteSwap(lane, _) => only(lane),
            Kind::Convert(lane, _) | Kind::Bitcast(lane, _) => only(lane),
            Kind::FloatCompare(_, _, a, _) => only(self.float_of(a).as_integer()),
            _ => only(self.exact_lane(&operands)),
        }
    }

    fn least_floor(&self, nodes: &[Node]) -> Option<Lane> {
        nodes.iter().filter_map(|&node| self[node].floor).min()
    }

    /// The lanes for an operation that must see these numbers whole.
    pub fn exact_lane(&self, nodes: &[Node]) -> Lane {
        let ranges = nodes.iter().map(|&node| self[node].range);
        let all = ranges.reduce(Range::union).unwrap_or(Range::MASK);
        let floor = self.least_floor(nodes).unwrap_or(Lane::I8);
        all.narrowest().max(floor)
    }

    /// How lanes must be read to give both numbers, if they can.
    pub fn common_sign(&self, a: Node, b: Node, lane: Lane) -> Option<Sign> {
        self[a].range.union(self[b].range).sign_in(lane)
    }

    pub fn is_power_of_two(&self, node: Node) -> bool {
        self.as_constant(node)
            .is_some_and(|number| number > 0 && number.count_ones() == 1)
    }

    pub fn float_of(&self, node: Node) -> Lane {
        self[node].float.expect("the node is a float")
    }
}
