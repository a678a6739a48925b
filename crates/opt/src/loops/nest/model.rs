//! A loop nest as a tree of loops and statements.

use planum_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::poly::{Bounds, Poly, Var};
use crate::body::Context;
use crate::loops::unroll::MAX_TURNS_FOR_VECTORS;
use crate::memory::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellId(u32);
cranelift_entity::entity_impl!(CellId);

#[derive(Clone, Debug)]
pub enum Node {
    Loop(LoopNode),
    /// An index into the nest's statements.
    Statement(usize),
}

impl Node {
    pub fn as_loop(&self) -> Option<&LoopNode> {
        match self {
            Node::Loop(each) => Some(each),
            Node::Statement(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct LoopNode {
    pub index: Var,
    /// The index runs from the greatest of `lowers` to the least of `uppers`, or back if the step
    /// is negative.
    pub lowers: Vec<Poly>,
    pub uppers: Vec<Poly>,
    pub step: i64,
    /// Exact, or the average, or a guess.
    pub trips: f64,
    pub pos: Pos,
    pub body: Vec<Node>,
    /// For an innermost loop, the loads that may be done once before it.
    pub hoisted: Vec<Value>,
    /// For a loop around an innermost one, how many of its turns share one run of that loop.
    pub jammed_turns: i64,
}

impl LoopNode {
    /// Whether it holds no other loop.
    pub fn is_innermost(&self) -> bool {
        are_statements(&self.body)
    }

    /// If so, the loop around it becomes the innermost anyway.
    pub fn is_unrolled_later(&self) -> bool {
        self.is_innermost() && self.trips <= MAX_TURNS_FOR_VECTORS.into()
    }

    pub fn level(&self) -> usize {
        let (Var::Index(level) | Var::Tile(level) | Var::Symbol(level)) = self.index;
        level.into()
    }
}

pub fn are_statements(nodes: &[Node]) -> bool {
    nodes.iter().all(|node| matches!(node, Node::Statement(_)))
}

/// The indices of all the statements under these nodes, in order.
pub fn statements_in(nodes: &[Node]) -> Vec<usize> {
    let of_node = |node: &Node| match node {
        Node::Loop(inner) => statements_in(&inner.body),
        Node::Statement(statement) => vec![*statement],
    };
    nodes.iter().flat_map(of_node).collect()
}

/// The code between two loops, or the body of an innermost one. It may branch within itself.
#[derive(Default)]
pub struct Statement {
    pub blocks: Vec<Block>,
    /// The loops around it in the source.
    pub scope: Vec<Bounds>,
    /// What it needs from elsewhere in the nest, operands first. These are computed again.
    pub imports: Vec<Value>,
    pub references: Vec<Reference>,
    /// The cells that it sets at its end.
    pub updates: Vec<(CellId, Value)>,
    /// The imports that an earlier loop left in cells.
    pub results: Vec<(CellId, Value)>,
}

#[derive(Clone)]
pub struct Reference {
    pub inst: Value,
    pub is_write: bool,
    pub size: i64,
    pub object: Object,
    /// `None` if the address is not linear in the indices.
    pub place: Option<Place>,
    pub is_conditional: bool,
    /// For an imported load, how many loops lie around it in the source.
    pub imported_from: Option<usize>,
}

/// A pointer that is fixed while the nest runs, or none for an integer, and what is added to it.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub base: Option<Value>,
    pub offset: Poly,
}

/// A scalar that a loop carries. The new code keeps it in a slot, which is promoted again
/// afterwards.
pub struct Cell {
    pub ty: Type,
    /// The depth of the loop that carries it, if it starts afresh before that loop. Otherwise it is
    /// an integer reduction over the whole nest, whose order does not matter.
    pub carried_at: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub enum Symbol {
    Value(Value),
    /// Rounded up. The dividend is tested to be positive first.
    Quotient(Poly, i64),
}

pub struct Nest {
    pub entry: Incoming,
    pub tree: LoopNode,
    pub statements: Vec<Statement>,
    pub facts: Facts,
}

/// What the values of a nest mean, and what that relies on.
#[derive(Default)]
pub struct Facts {
    pub symbols: Vec<Symbol>,
    pub counters: FxHashMap<Value, Place>,
    pub cells: PrimaryMap<CellId, Cell>,
    pub cell_of: FxHashMap<Value, CellId>,
    /// The values in the nest that can be computed before it.
    pub invariants: FxHashSet<Value>,
    /// Those of them that are loads which a store might hit. A test must rule that out.
    pub doubtful_loads: Vec<Reference>,
    /// None of these may be negative. The first kind say that loops run, and are tested first, in
    /// order.
    pub nonempty: Vec<Poly>,
    pub assumptions: Vec<Poly>,
}

pub enum Refusal {
    TooLarge,
    Effect(Value),
    /// These name the test of a loop.
    Shape(Value),
    TripCount(Value),
    Scalar(Value),
    FloatSum(Value),
    /// Two accesses.
    Unanalyzable(Value, Value),
    TooManyTests,
    NeverHolds,
    NeedsVersioning,
}

impl Refusal {
    pub fn explain(&self, body: &Context) -> String {
        let name = |test: &Value| format!("the loop at {}", place_of(body, body.pos_of(*test)));
        match self {
            Refusal::TooLarge => "it is too deep or has too many accesses".into(),
            Refusal::Effect(inst) => format!(
                "{} has effects that must stay in order",
                body.describe(*inst)
            ),
            Refusal::Shape(test) => {
                format!(
                    "{} must test only at its top or its bottom, with no `break`, and under no `if`",
                    name(test)
                )
            }
            Refusal::TripCount(test) => format!(
                "the trip count of {} is not known when it starts",
                name(test)
            ),
            Refusal::Scalar(test) => format!(
                "{} carries a variable from one turn to the next",
                name(test)
            ),
            Refusal::FloatSum(test) => {
                format!(
                    "{} carries a floating-point value, whose rounding depends on the order",
                    name(test)
                )
            }
            Refusal::Unanalyzable(a, b) => {
                format!(
                    "{} may touch what {} does, and no test can tell; try `restrict`",
                    body.describe(*a),
                    body.describe(*b)
                )
            }
            Refusal::TooManyTests => "too many pointers may overlap; try `restrict`".into(),
            Refusal::NeverHolds => "an index may wrap round or leave its row".into(),
            Refusal::NeedsVersioning => {
                "it would need a second version, and the code is to be small".into()
            }
        }
    }
}

pub fn place_of(body: &Context, pos: Pos) -> String {
    format!(
        "{}:{}",
        body.positions[pos].line, body.positions[pos].column
    )
}
