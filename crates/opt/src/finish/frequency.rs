//! Estimates how often blocks run. The guesses at branches follow Ball and Larus, "Branch
//! Prediction for Free".

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

const ITERATIONS: f32 = 8.0;
/// The weight, beside 1, of an edge that the source calls unlikely or that leads to a fatal error.
const COLD: f32 = 0.001;

pub struct Estimates {
    /// For each edge, the share of its block's runs that take it.
    pub probabilities: Vec<f32>,
    pub is_cold: Vec<bool>,
}

/// Sets each block's frequency.
pub fn estimate(body: &mut Body) -> Estimates {
    let (cfg, loops) = (body.cfg(), body.loops());
    let is_doomed = doomed_blocks(body, &cfg);
    let mut probabilities = vec![0.0; body.edges.len()];
    for &block in cfg.rpo() {
        let edges = body.out_edges(block);
        let weights: SmallVec<[f32; 2]> = (0..edges.len())
            .map(|index| weight(body, &loops, &is_doomed, block, index))
            .collect();
        let total: f32 = weights.iter().sum();
        edges
            .iter()
            .zip(weights)
            .for_each(|(edge, weight)| probabilities[edge.index()] = weight / total);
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

fn weight(body: &Body, loops: &LoopForest, is_doomed: &[bool], block: Block, index: usize) -> f32 {
    let op = body.terminator_op(block);
    let target = body.edges[op.edges().get(index)].target;
    let leaves_loop = loops
        .innermost(block)
        .is_some_and(|inner| !loops.contains(inner, target));
    let mut weight = if leaves_loop {
        1.0 / (ITERATIONS - 1.0)
    } else {
        1.0
    };
    match op {
        Op::Branch {
            likely: Likely::Then,
            ..
        } => return if index == 0 { 1.0 } else { COLD * 10.0 },
        Op::Branch {
            likely: Likely::Otherwise,
            ..
        } => return if index == 1 { 1.0 } else { COLD * 10.0 },
        _ if is_doomed[target.index()] => return COLD,
        Op::Branch { cond, .. } => {
            weight *= if index == 0 { odds_of(body, cond) } else { 1.0 };
            let starts_loop = loops
                .headed_by(target)
                .is_some_and(|inner| !loops.contains(inner, block));
            let calls = || {
                body.insts(target)
                    .take(16)
                    .any(|inst| matches!(body.op(inst), Op::Call { .. }))
            };
            weight *= if starts_loop {
                2.0
            } else if calls() {
                0.75
            } else {
                1.0
            };
            weight *= if body.is_bare(target) && matches!(body.terminator_op(target), Op::Return(_))
            {
                0.7
            } else {
                1.0
            };
        }
        _ => {}
    }
    weight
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
            probabilities[pred.edge.index()] * (body.out_edges(pred.from).len() as f32)
                < 30.0 * COLD
        };
        let mut forward = cfg
            .preds(block)
            .iter()
            .filter(|pred| cfg.rpo_number(pred.from) < cfg.rpo_number(block));
        is_cold[block.index()] = forward.all(|pred| is_cold[pred.from.index()] || is_rare(pred));
    }
    is_cold
}

/// One sweep: a header runs a fixed number of times per entry, and a loop's exits are scaled to
/// match its entries.
fn propagate(body: &mut Body, cfg: &Cfg, loops: &LoopForest, probabilities: &[f32]) {
    let mut flow = vec![0.0f32; body.edges.len()];
    // The loops around the present block, each with the flow into it and where its exits start in
    // `exits`.
    let mut open: Vec<(Loop, f32, usize)> = Vec::new();
    let mut exits: Vec<EdgeId> = Vec::new();
    for &block in loops.order() {
        while let Some((done, entering, first)) =
            open.pop_if(|&mut (inner, ..)| !loops.contains(inner, block))
        {
            let leaving: f32 = exits[first..].iter().map(|edge| flow[edge.index()]).sum();
            exits[first..]
                .iter()
                .for_each(|edge| flow[edge.index()] *= (entering / leaving.max(1e-20)).min(100.0));
            let stays = |edge: &mut EdgeId| {
                loops
                    .parent(done)
                    .is_none_or(|outer| loops.contains(outer, body.edges[*edge].target))
            };
            exits.extract_if(first.., stays).for_each(drop);
        }
        let mut frequency = if block == body.entry() {
            1.0
        } else {
            cfg.preds(block)
                .iter()
                .map(|pred| flow[pred.edge.index()])
                .sum()
        };
        if let Some(inner) = loops.headed_by(block) {
            open.push((inner, frequency, exits.len()));
            // An interpreter's loop runs for long enough that each of its many arms is hot.
            frequency *= ITERATIONS.max(loops.blocks(inner).len() as f32 / 4.0);
        }
        frequency = frequency.clamp(1e-6, 1e9);
        body.blocks[block].frequency = Frequency(frequency);
        for edge in body.out_edges(block).iter() {
            flow[edge.index()] = frequency * probabilities[edge.index()];
            exits.extend(
                open.last()
                    .filter(|(inner, ..)| !loops.contains(*inner, body.edges[edge].target))
                    .map(|_| edge),
            );
        }
    }
}
