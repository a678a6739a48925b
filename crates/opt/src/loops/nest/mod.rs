//! Loop permutation, after McKinley, Carr and Tseng, "Improving data locality with loop
//! transformations".
//!
//! A nest is lifted into a tree of loops and statements with polynomial bounds and addresses. The
//! tree is reordered, and new code is made from it in one step. Whatever the analysis had to assume
//! is tested at run time, and if a test fails the original nest runs. `docs/loops.md` has the
//! details.
//!
//! ```text
//! for i: for j: for k: c[i][j] += a[i][k] * b[k][j]
//! ```
//!
//! `recognize` finds three loops round one statement, with addresses such as `b + 8nk + 8j`. `cost`
//! counts the cache lines: with `k` innermost, `b` takes a new one in each turn, and with `j`
//! innermost nothing does. `dependence` finds that only `k` carries a dependence, on `c`, so
//! `schedule` may choose the order `i, k, j`. `guards` asks for tests that `c` overlaps neither `a`
//! nor `b`, and `generate` makes the tests and the loops.

mod affine;
mod bounds;
mod cost;
mod dependence;
mod generate;
mod guards;
mod imports;
mod model;
mod order;
mod poly;
mod recognize;
mod scalars;
mod schedule;
mod solver;

use planum_ir::*;

use crate::body::cleanup::cleanup;
use crate::body::{Body, Verdict};
use crate::memory::Objects;
use dependence::Rows;
use model::{Nest, Refusal};
use poly::Poly;
use schedule::{Loss, Outcome, Scheduler};

const PASS: &str = "loop-permute";

pub fn permute_loops(body: &mut Body) -> bool {
    let cfg = body.cfg();
    let doms = body.doms();
    let loops = body.loops();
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
        let test = body.terminator(loops.header(root));
        let surroundings = recognize::Surroundings {
            cfg: &cfg,
            doms: &doms,
            loops: &loops,
            objects: &objects,
        };
        let nest = recognize::recognize(body, surroundings, root);
        match nest.and_then(|nest| transform(body, &objects, nest)) {
            Ok(is_changed) => {
                is_done[root.index()] = true;
                changed |= is_changed;
            }
            Err(refusal) => body.remark_on(PASS, Verdict::Missed, test, |body| {
                format!("loop nest left as it is: {}", refusal.explain(body))
            }),
        }
    }
    changed && cleanup(body)
}

/// Says whether the nest has been replaced.
fn transform(body: &mut Body, objects: &Objects, nest: Nest) -> Result<bool, Refusal> {
    let outcome = best_schedule(body, &nest);
    if outcome.is_changed {
        let guards = guards::collect(body, objects, &nest, &outcome.conditions)?;
        if body.wants_small_code() && !guards.is_empty() {
            return Err(Refusal::NeedsVersioning);
        }
        generate::generate(body, &nest, &outcome.tree, &guards);
    }
    for (verdict, pos, message) in outcome.remarks {
        body.remark(PASS, verdict, pos, |_| message);
    }
    Ok(outcome.is_changed)
}

/// Rows of a constant size usually need no assumption. If they do, the first attempt has a loss.
fn best_schedule(body: &Body, nest: &Nest) -> Outcome {
    let first = Scheduler::new(body, nest, Rows::Symbolic).run();
    if first.loss == Loss::Nothing {
        return first;
    }
    let second = Scheduler::new(body, nest, Rows::All).run();
    let never_holds = |condition: &Poly| condition.as_constant().is_some_and(|value| value < 0);
    if second.loss >= first.loss || second.conditions.iter().any(never_holds) {
        first
    } else {
        second
    }
}
