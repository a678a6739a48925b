//! Estimates how often blocks run. The guesses at branches follow Ball and Larus, "Branch
//! Prediction for Free".

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

/// How many turns a loop is taken to make.
pub const ITERATIONS: f32 = 8.0;
/// The same, if another turn is called unlikely, as in what a vector loop leaves over.
const FEW_ITERATIONS: f32 = 2.0;

// The weights of edges, beside 1 for an edge of which nothing is known.
/// To a fatal error or a cold function.
const COLD: f32 = 0.001;
/// Called unlikely by the source.
const UNLIKELY: f32 = COLD * 10.0;
/// Any less likely edge makes its block cold.
const RARE: f32 = COLD * 30.0;
const INTO_LOOP: f32 = 2.0;
const TO_CALL: f32 = 0.75;
const TO_RETURN: f32 = 0.7;

/// Frequencies stay in this range, so that their sums and ratios are finite.
const LEAST_FREQUENCY: f32 = 1e-6;
const GREATEST_FREQUENCY: f32 = 1e9;
/// How far the exits of a loop are scaled up to match its entries. Further, and a rare exit from an
/// endless loop would seem hot.
const MAX_EXIT_SCALE: f32 = 100.0;
/// An interpreter's loop runs for long enough that each of its many arms is hot: a loop makes a
/// turn for each of this many blocks.
const BLOCKS_PER_TURN: f32 = 4.0;

pub struct Estimates {
    /// For each edge, the share of its block's runs that take it.
    pub probabilities: Vec<f32>,
    pub is_cold: Vec<bool>,
}

/// Sets each block's frequency.
pub fn estimate(body: &mut Body) -> Estimates {
    let cfg = body.cfg();
    let loops = body.loops();
    let is_doomed = doomed_blocks(body, &cfg);
    let mut probabilities = vec![0.0; body.edges.len()];
    for &block in cfg.rpo() {
        let edges = body.out_edges(block);
        let weights: SmallVec<[f32; 2]> = (0..edges.len())
            .map(|index| weight(body, &loops, &is_doomed, block, index))
            .collect();
        let total: f32 = weights.iter().sum();
        for (edge, weight) in edges.iter().zip(weights) {
            probabilities[edge.index()] = weight / total;
        }
    }
    let is_cold = cold_blocks(body, &cfg, &probabilities);
    propagate(body, &cfg, &loops, &probabilities);
    Estimates {
        probabilities,
        is_cold,
    }
}

/// The blocks from which every path soon calls a cold function or never returns.
fn doomed_blocks(body: &Body, cfg: &Cfg) -> Vec<bool> {
    let mut is_doomed = vec![false; body.blocks.len()];
    let is_cold_call = |inst| body.callee_flags(inst).contains(FunctionFlags::COLD);
    for &block in cfg.rpo().iter().rev() {
        is_doomed[block.index()] = match body.terminator_op(block) {
            Op::Unreachable => true,
            Op::Return(_) => false,
            _ => body.successors(block).all(|next| is_doomed[next.index()]),
        } || body.insts(block).any(is_cold_call);
    }
    is_doomed
}

/// Of the edge with this index out of `block`.
fn weight(body: &Body, loops: &LoopForest, is_doomed: &[bool], block: Block, index: usize) -> f32 {
    let op = body.terminator_op(block);
    let target = body.edges[op.edges().get(index)].target;
    let leaves_loop = loops
        .innermost(block)
        .is_some_and(|inner| !loops.contains(inner, target));
    let weight = if leaves_loop {
        1.0 / (ITERATIONS - 1.0)
    } else {
        1.0
    };
    let expected = |expected_index| {
        if index == expected_index {
            1.0
        } else {
            UNLIKELY
        }
    };
    match op {
        Op::Branch {
            likely: Likely::Then,
            ..
        } => expected(0),
        Op::Branch {
            likely: Likely::Otherwise,
            ..
        } => expected(1),
        _ if is_doomed[target.index()] => COLD,
        Op::Branch { cond, .. } => {
            let odds = if index == 0 { odds_of(body, cond) } else { 1.0 };
            let returns =
                body.is_bare(target) && matches!(body.terminator_op(target), Op::Return(_));
            weight
                * odds
                * attraction(body, loops, block, target)
                * if returns { TO_RETURN } else { 1.0 }
        }
        _ => weight,
    }
}

/// Programs tend to enter loops, and to avoid calls.
fn attraction(body: &Body, loops: &LoopForest, from: Block, target: Block) -> f32 {
    /// A call further into the block says little about why it is entered.
    const INSTS_READ: usize = 16;
    let is_call = |inst| matches!(body.op(inst), Op::Call { .. });
    if loops
        .headed_by(target)
        .is_some_and(|inner| !loops.contains(inner, from))
    {
        INTO_LOOP
    } else if body.insts(target).take(INSTS_READ).any(is_call) {
        TO_CALL
    } else {
        1.0
    }
}

/// How much likelier a test is to hold than to fail. Things are seldom equal, null or negative.
fn odds_of(body: &Body, test: Value) -> f32 {
    match *body.op(test) {
        Op::IntCompare { cond, lhs, rhs } => {
            let tests_flag = body.as_bits(rhs) == Some(0) && body.ty(lhs) != Type::Ptr;
            match cond {
                IntCond::Eq | IntCond::Ne if tests_flag => 1.0,
                IntCond::Eq => 0.5,
                IntCond::Ne => 2.0,
                IntCond::SLt | IntCond::SLe if tests_flag => 0.5,
                IntCond::SGt | IntCond::SGe if tests_flag => 2.0,
                _ => 1.0,
            }
        }
        Op::FloatCompare {
            cond: FloatCond::OEq | FloatCond::Unordered,
            ..
        } => 0.3,
        Op::FloatCompare {
            cond: FloatCond::UNe | FloatCond::Ordered,
            ..
        } => 3.0,
        _ => 1.0,
    }
}

/// A block is cold if no path of likely edges leads to it.
fn cold_blocks(body: &Body, cfg: &Cfg, probabilities: &[f32]) -> Vec<bool> {
    let mut is_cold = vec![false; body.blocks.len()];
    for &block in &cfg.rpo()[1..] {
        let is_rare = |pred: &Incoming| {
            probabilities[pred.edge.index()] * (body.out_edges(pred.from).len() as f32) < RARE
        };
        let mut forward = cfg
            .preds(block)
            .iter()
            .filter(|pred| !cfg.is_retreating(pred.from, block));
        is_cold[block.index()] = forward.all(|pred| is_cold[pred.from.index()] || is_rare(pred));
    }
    is_cold
}

/// A loop around the block that the sweep has reached.
struct OpenLoop {
    each: Loop,
    entering_flow: f32,
    /// Where its exits start in the list of those.
    first_exit: usize,
}

/// One sweep: a header runs a fixed number of times per entry, and a loop's exits are scaled to
/// match its entries.
fn propagate(body: &mut Body, cfg: &Cfg, loops: &LoopForest, probabilities: &[f32]) {
    let mut flow = vec![0.0f32; body.edges.len()];
    let mut open: Vec<OpenLoop> = Vec::new();
    let mut exits: Vec<EdgeId> = Vec::new();
    for &block in loops.order() {
        while let Some(done) = open.pop_if(|inner| !loops.contains(inner.each, block)) {
            close_loop(body, loops, &done, &mut exits, &mut flow);
        }
        let mut frequency = match cfg.preds(block) {
            [] => 1.0,
            preds => preds.iter().map(|pred| flow[pred.edge.index()]).sum(),
        };
        if let Some(each) = loops.headed_by(block) {
            open.push(OpenLoop {
                each,
                entering_flow: frequency,
                first_exit: exits.len(),
            });
            frequency *= turns_of(cfg, loops, each, probabilities);
        }
        frequency = frequency.clamp(LEAST_FREQUENCY, GREATEST_FREQUENCY);
        body.blocks[block].frequency = Frequency(frequency);
        for edge in body.out_edges(block).iter() {
            flow[edge.index()] = frequency * probabilities[edge.index()];
            if open
                .last()
                .is_some_and(|inner| !loops.contains(inner.each, body.edges[edge].target))
            {
                exits.push(edge);
            }
        }
    }
}

fn turns_of(cfg: &Cfg, loops: &LoopForest, each: Loop, probabilities: &[f32]) -> f32 {
    let preds = cfg.preds(loops.header(each)).iter();
    let mut back_edges = preds.filter(|pred| loops.contains(each, pred.from));
    if back_edges.all(|back| probabilities[back.edge.index()] < RARE) {
        return FEW_ITERATIONS;
    }
    ITERATIONS.max(loops.blocks(each).len() as f32 / BLOCKS_PER_TURN)
}

/// Scales the exits of a loop, and leaves in the list only those that also leave the next one out.
fn close_loop(
    body: &Body,
    loops: &LoopForest,
    done: &OpenLoop,
    exits: &mut Vec<EdgeId>,
    flow: &mut [f32],
) {
    let own = exits.split_off(done.first_exit);
    let leaving: f32 = own.iter().map(|edge| flow[edge.index()]).sum();
    let scale = (done.entering_flow / leaving.max(f32::MIN_POSITIVE)).min(MAX_EXIT_SCALE);
    for edge in own {
        flow[edge.index()] *= scale;
        if loops
            .parent(done.each)
            .is_some_and(|outer| !loops.contains(outer, body.edges[edge].target))
        {
            exits.push(edge);
        }
    }
}
