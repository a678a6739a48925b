//! Regroups long sums, and chains of `and`, `or` or `xor`, so that the operand which arrives last
//! is taken last. In `(((carry + a) + b) + c)` the carry then waits for one addition, not three.
//!
//! Integer arithmetic wraps, so any order gives the same bits; the promises not to wrap are dropped.
//! Times are estimates in cycles from the start of the block.

use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;

/// How many instructions a processor takes in within a cycle.
const ISSUE_WIDTH: u32 = 4;
const LOAD_LATENCY: u32 = 4;
const MULTIPLY_LATENCY: u32 = 3;
const DIVIDE_LATENCY: u32 = 12;
/// A longer chain is regrouped in parts.
const MAX_TERMS: usize = 16;

#[derive(Clone, Copy, Default)]
struct Timing {
    /// Its place in its block, from 1.
    place: u32,
    ready: u32,
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_subtracted: bool,
    timing: Timing,
}

/// The operations of one chain, with the last first, and what they combine.
struct Chain {
    op: BinaryOp,
    links: SmallVec<[Value; 8]>,
    terms: SmallVec<[Term; 8]>,
}

struct Regrouper {
    uses: Vec<u32>,
    /// Whether a link's one user is the next link.
    is_inner: Vec<bool>,
    timings: Vec<Timing>,
}

pub fn reassociate(body: &mut Body) -> bool {
    let uses = body.use_counts();
    let mut is_inner = vec![false; uses.len()];
    let mut has_chain = false;
    for inst in body.all_insts() {
        let Some(op) = chain_operator(body, inst) else {
            continue;
        };
        body.for_each_operand(inst, |operand| {
            let continues = uses[operand.index()] == 1
                && chain_operator(body, operand) == Some(op)
                && body.block_of(operand) == body.block_of(inst);
            is_inner[operand.index()] = continues;
            has_chain |= continues;
        });
    }
    if !has_chain {
        return false;
    }
    let timings = vec![Timing::default(); uses.len()];
    let mut regrouper = Regrouper {
        uses,
        is_inner,
        timings,
    };
    let mut changed = false;
    for block in body.layout.clone() {
        changed |= regrouper.block(body, block);
    }
    changed
}

/// A difference counts as a sum.
fn chain_operator(body: &Body, value: Value) -> Option<BinaryOp> {
    use BinaryOp::*;
    match *body.op(value) {
        _ if !(Type::I8..=Type::I128).contains(&body.ty(value)) => None,
        Op::Binary { op: Add | Sub, .. } => Some(Add),
        Op::Binary {
            op: op @ (And | Or | Xor),
            ..
        } => Some(op),
        _ => None,
    }
}

fn latency(op: &Op) -> u32 {
    match *op {
        Op::Load { .. } => LOAD_LATENCY,
        Op::Binary { op, .. } if op.is_division() => DIVIDE_LATENCY,
        Op::Binary {
            op: BinaryOp::Mul | BinaryOp::SMulHigh | BinaryOp::UMulHigh,
            ..
        } => MULTIPLY_LATENCY,
        Op::Index { .. }
        | Op::Cast {
            op: CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast,
            ..
        } => 0,
        _ => 1,
    }
}

impl Regrouper {
    fn block(&mut self, body: &mut Body, block: Block) -> bool {
        let mut changed = false;
        let mut place = 0;
        body.edit_block(block, |body, inst| {
            place += 1;
            let mut start = place / ISSUE_WIDTH;
            body.for_each_operand(inst, |operand| {
                start = start.max(self.timing(body, block, operand).ready);
            });
            let ready = start + latency(body.op(inst));
            self.timings[inst.index()] = Timing { place, ready };
            if !self.is_inner[inst.index()]
                && let Some(chain) = self.chain(body, inst)
            {
                changed |= self.regroup(body, chain).is_some();
            }
        });
        changed
    }

    fn timing(&self, body: &Body, block: Block, value: Value) -> Timing {
        match body.block_of(value) == Some(block) {
            true => self.timings[value.index()],
            false => Timing::default(),
        }
    }

    /// The chain that ends in `last`, if it has more than one link.
    fn chain(&self, body: &Body, last: Value) -> Option<Chain> {
        let block = body.home_of(last);
        let mut chain = Chain {
            op: chain_operator(body, last)?,
            links: SmallVec::new(),
            terms: SmallVec::new(),
        };
        let mut waiting = SmallVec::<[(Value, bool); 8]>::from_slice(&[(last, false)]);
        while let Some((value, is_subtracted)) = waiting.pop() {
            let is_link =
                value == last || self.is_inner[value.index()] && chain.links.len() < MAX_TERMS;
            if is_link && let Op::Binary { op, lhs, rhs, .. } = *body.op(value) {
                chain.links.push(value);
                waiting.push((rhs, is_subtracted != (op == BinaryOp::Sub)));
                waiting.push((lhs, is_subtracted));
            } else {
                let timing = self.timing(body, block, value);
                chain.terms.push(Term {
                    value,
                    is_subtracted,
                    timing,
                });
            }
        }
        (chain.links.len() > 1).then_some(chain)
    }

    /// Whether a term is what the chain gave in the last turn of a loop, and is needed for no more.
    fn is_carried(&self, body: &Body, term: Value, last: Value) -> bool {
        let block = body.home_of(last);
        let passes_it = |edge: EdgeId| {
            let index = body.param_index(body.edges[edge].target, term);
            index.is_some_and(|index| body.edge_args(edge)[index] == last)
        };
        let edges = body.out_edges(block);
        self.uses[term.index()] == 1 && edges.len() <= 2 && edges.iter().any(passes_it)
    }

    fn regroup(&mut self, body: &mut Body, mut chain: Chain) -> Option<()> {
        let last = chain.links[0];
        let carried = chain
            .terms
            .iter()
            .position(|term| self.is_carried(body, term.value, last));
        let carried = carried.map(|at| chain.terms.remove(at));
        // A constant cannot begin, and costs least at the start.
        chain
            .terms
            .sort_by_key(|term| (term.timing.ready, term.timing.place));
        let can_begin = |term: &Term| !term.is_subtracted && !body.is_constant(term.value);
        let first = chain.terms.iter().position(can_begin)?;
        chain.terms[..=first].rotate_right(1);
        let after = |ready: u32, term: &Term| ready.max(term.timing.ready) + 1;
        let ready = chain.terms[1..]
            .iter()
            .fold(chain.terms[0].timing.ready, after);
        let is_better = match carried {
            Some(term) => !body.has_operand(last, term.value) && !term.is_subtracted,
            None => ready < self.timings[last.index()].ready,
        };
        if !is_better {
            return None;
        }
        chain.terms.extend(carried);
        self.rebuild(body, &chain);
        self.timings[last.index()].ready = ready;
        Some(())
    }

    /// Each new link goes just after the latest of its operands, so that no term holds a register
    /// for longer than it must. Only the last keeps its value; a variable may name any old one.
    fn rebuild(&mut self, body: &mut Body, chain: &Chain) {
        let last = chain.links[0];
        let mut so_far = chain.terms[0].value;
        let block = body.home_of(last);
        let place_of = |value: &&Value| self.timings[value.index()].place;
        let earliest = chain
            .links
            .iter()
            .min_by_key(place_of)
            .expect("a chain has links");
        // The instruction that the next link follows, and its place.
        let (mut start, mut place) = match chain.terms[0].timing.place {
            own if own > place_of(&earliest) => (Some(so_far), own),
            _ => (body.previous(*earliest), place_of(&earliest)),
        };
        for &link in &chain.links[1..] {
            body.remove(link);
        }
        for (&link, term) in chain.links.iter().rev().zip(&chain.terms[1..]) {
            let op = if term.is_subtracted {
                BinaryOp::Sub
            } else {
                chain.op
            };
            let step = Op::Binary {
                op,
                wrap: Wrap::empty(),
                lhs: so_far,
                rhs: term.value,
            };
            if term.timing.place > place {
                place = term.timing.place;
                start = Some(term.value);
            }
            if link == last {
                *body.op_mut(last) = step;
            } else {
                let (ty, pos) = (body.ty(link), body.pos_of(link));
                let next = start.map_or(body.first(block), |start| body.next(start));
                so_far = body.function.make(step, ty, pos);
                body.insert(so_far, block, next);
                start = Some(so_far);
            }
        }
    }
}
