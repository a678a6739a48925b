//! Loop permutation, after McKinley, Carr and Tseng, "Improving data locality with loop
//! transformations".
//!
//! A nest is lifted into a tree of loops and statements with polynomial bounds and addresses. The
//! tree is reordered, and new code is made from it in one step. Whatever the analysis had to assume
//! is tested at run time, and if a test fails the original nest runs. `docs/loops.md` has the
//! details.

mod affine;
mod bounds;
mod cost;
mod dependence;
mod generate;
mod guards;
mod model;
mod order;
mod poly;
mod recognize;
mod scalars;
mod schedule;
mod solver;

use planum_ir::*;

use crate::body::{Body, Verdict};
use crate::memory::Objects;
use crate::scalar::cleanup::cleanup;
use model::{Nest, Refusal};
use schedule::Scheduler;

const PASS: &str = "loop-permute";

pub fn permute_loops(body: &mut Body) -> bool {
    let (cfg, doms, loops) = (body.cfg(), body.doms(), body.loops());
    if loops.is_irreducible() || !loops.iter().any(|each| loops.has_children(each)) {
        return false;
    }
    let objects = Objects::new(body);
    let mut is_done = vec![false; loops.len()];
    let mut changed = false;
    // From the outside in: a nest that is refused may hold smaller ones that are not.
    for root in loops.iter().rev().filter(|&each| loops.has_children(each)) {
        if loops
            .parent(root)
            .is_some_and(|outer| is_done[outer.index()])
        {
            is_done[root.index()] = true;
            continue;
        }
        let pos = body.pos_of(body.terminator(loops.header(root)));
        let context = recognize::Context {
            cfg: &cfg,
            doms: &doms,
            loops: &loops,
            objects: &objects,
        };
        match recognize::recognize(body, context, root)
            .and_then(|nest| transform(body, &objects, nest))
        {
            Ok(is_changed) => (is_done[root.index()], changed) = (true, changed || is_changed),
            Err(refusal) => body.remark(PASS, Verdict::Missed, pos, |body| {
                format!("loop nest left as it is: {}", refusal.explain(body))
            }),
        }
    }
    if changed {
        body.cfg_changed();
    }
    changed && cleanup(body)
}

fn transform(body: &mut Body, objects: &Objects, nest: Nest) -> Result<bool, Refusal> {
    // Rows of a constant size usually need no assumption. If they do, the first attempt is
    // obstructed.
    let mut outcome = Scheduler::new(body, &nest, false).run();
    if outcome.is_obstructed {
        let second = Scheduler::new(body, &nest, true).run();
        if !second.is_obstructed
            && !second
                .rows
                .iter()
                .any(|condition| condition.as_constant().is_some_and(|c| c < 0))
        {
            outcome = second;
        }
    }
    let guards = if outcome.is_changed {
        Some(guards::collect(body, objects, &nest, &outcome.rows)?)
    } else {
        None
    };
    if body.wants_small_code() && guards.as_ref().is_some_and(|guards| !guards.is_empty()) {
        return Err(Refusal::NeedsVersioning);
    }
    for (verdict, pos, message) in std::mem::take(&mut outcome.remarks) {
        body.remark(PASS, verdict, pos, |_| message);
    }
    Ok(guards
        .map(|guards| generate::generate(body, &nest, &outcome.tree, &guards))
        .is_some())
}
