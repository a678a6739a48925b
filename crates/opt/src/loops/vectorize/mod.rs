//! Vectorizes innermost loops that count their turns: each lane does what one turn did.
//!
//! | Step | Module |
//! |---|---|
//! | Find a loop with one way out, and no calls | `candidate` |
//! | Write its addresses and its test as `start + turn * step` | `evolution`, `count` |
//! | Sort its accesses by the arrays that they walk | `streams` |
//! | Describe one turn as a graph, with selects for its branches | `turn` |
//! | See whether it does the same to each member of a struct | `members` |
//! | Make sure that no turn reads what one just before it wrote | `hazards` |
//! | Price and make a vector loop, and a narrower one for the rest | `stage`, `layout` |
//!
//! What cannot be proved is tested before the loop. The scalar loop stays, for the last few turns
//! and for when a test fails. Until all is decided, new code lies in blocks that nothing leads to.

mod candidate;
mod count;
mod evolution;
mod hazards;
mod layout;
mod members;
mod obstacle;
mod stage;
mod streams;
mod turn;

use self::candidate::{Candidate, gather_results, note_importance};
use self::count::Count;
use self::evolution::Evolver;
use self::members::Members;
use self::obstacle::Obstacle;
use self::stage::Shape;
use self::streams::Streams;
use self::turn::Turn;
use super::shape::add_preheaders;
use crate::body::cleanup::cleanup;
use crate::body::{Body, Verdict};
use crate::memory::Objects;
use crate::vector::Machine;

const PASS: &str = "vectorize";

/// All that is known about a loop which can be vectorized.
struct Plan<'c> {
    candidate: &'c Candidate,
    machine: Machine,
    evolver: Evolver<'c>,
    count: Count,
    streams: Streams,
    turn: Turn,
    members: Option<Members>,
}

pub fn vectorize_loops(body: &mut Body) -> bool {
    let Some(machine) = Machine::of(body) else {
        return false;
    };
    add_preheaders(body);
    let mut candidates = find_candidates(body);
    if candidates.is_empty() {
        return false;
    }
    note_importance(body, &mut candidates);
    gather_results(body, &mut candidates);
    let objects = Objects::new(body);
    for candidate in &candidates {
        let test = body.terminator(candidate.latch.from);
        match vectorize(body, machine, &objects, candidate) {
            Ok(Shape { lanes, .. }) => body.remark_on(PASS, Verdict::Done, test, |_| {
                format!("loop vectorized with {lanes} lanes")
            }),
            Err(obstacle) => obstacle.report(body, test),
        }
    }
    cleanup(body)
}

fn find_candidates(body: &mut Body) -> Vec<Candidate> {
    let cfg = body.cfg();
    let loops = body.loops();
    let mut candidates = Vec::new();
    for each in loops.iter().filter(|&each| !loops.has_children(each)) {
        match Candidate::new(body, &cfg, &loops, each) {
            Ok(candidate) => candidates.push(candidate),
            Err(obstacle) => {
                let last_block = loops.blocks(each)[loops.blocks(each).len() - 1];
                obstacle.report(body, body.terminator(last_block));
            }
        }
    }
    candidates
}

fn vectorize(
    body: &mut Body,
    machine: Machine,
    objects: &Objects,
    candidate: &Candidate,
) -> Result<Shape, Obstacle> {
    let setup = body.new_block();
    body.move_into(setup);
    body.pos = body.pos_of(body.terminator(candidate.latch.from));
    let first_new_block = body.layout.len() - 1;
    let result = Plan::new(body, machine, objects, candidate).and_then(|plan| plan.apply(body));
    match result {
        Ok(_) => body.redirect(candidate.entry.edge, setup, &[]),
        Err(_) => body.layout.truncate(first_new_block),
    }
    result
}

impl<'c> Plan<'c> {
    fn new(
        body: &mut Body,
        machine: Machine,
        objects: &Objects,
        candidate: &'c Candidate,
    ) -> Result<Plan<'c>, Obstacle> {
        let mut evolver = Evolver::new(body, objects, candidate);
        let count = Count::new(body, &mut evolver, candidate)?;
        let mut streams = Streams::new(body, objects, &mut evolver, candidate, &count)?;
        let turn = Turn::new(body, &mut evolver, &mut streams, candidate)?;
        let members = match turn.carried[..] {
            [] => Members::find(body, &evolver, &streams, candidate),
            _ => None,
        };
        Ok(Plan {
            candidate,
            machine,
            evolver,
            count,
            streams,
            turn,
            members,
        })
    }
}
