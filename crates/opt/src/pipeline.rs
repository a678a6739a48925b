//! The table of passes, the one loop that times, dumps and verifies them, and their order.
//!
//! A new pass takes a row in the table and a call in one of the stages below. The row gives it a
//! name for `planum opt`, dumps, timing, verification, bisection and an off switch.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use planum_base::activity;
use planum_ir::*;
use planum_target::OptLevel;

use crate::body::{Body, cleanup, copy};
use crate::calls::{inline, tail};
use crate::finish::{
    layout, lower, narrow, operands, products, reassociate, returns, share, sink, slots, steps,
    widen,
};
use crate::scalar::{if_convert, object_size, simplify, switches, thread};
use crate::unit::shape::lacks_constant;
use crate::{Options, loops, memory, vector};

pub struct Pass {
    name: &'static str,
    /// Says whether it may have changed the function.
    run: fn(&mut Body) -> bool,
    kind: Kind,
}

#[derive(PartialEq, Eq)]
enum Kind {
    /// Later passes or the back ends rely on it.
    Required,
    Optional,
    /// It gives up or reuses the frame, which `longjmp` may come back to.
    NotAroundSetjmp,
}

macro_rules! passes {
    ($($constant:ident: $name:literal, $kind:ident, $run:path;)*) => {
        $(const $constant: &Pass = &Pass { name: $name, run: $run, kind: Kind::$kind };)*
        const PASSES: &[&Pass] = &[$($constant),*];
    };
}

passes! {
    CLEANUP: "cleanup", Required, cleanup::cleanup;
    COMPACT: "compact", Required, copy::compact;
    PROMOTE: "promote", Optional, memory::promote_slots;
    FOLD: "fold", Required, simplify::fold_only;
    SIMPLIFY: "simplify", Optional, simplify::simplify;
    INLINE: "inline", Required, inline::inline_calls;
    LOAD_ELIM: "load-elim", Optional, simplify::eliminate_loads;
    DEAD_STORES: "dead-stores", Optional, memory::remove_dead_stores;
    THREAD: "thread", Optional, thread::thread_jumps;
    MEMBERS: "members", Required, object_size::bound_members;
    SETTLE: "settle", Required, simplify::settle_builtins;
    TAIL_RECURSION: "tail-recursion", NotAroundSetjmp, tail::remove_tail_recursion;
    PERMUTE: "loop-permute", Optional, loops::permute_loops;
    VECTORIZE: "vectorize", Optional, loops::vectorize_loops;
    VECTORIZE_WIDE: "vectorize-wide", Optional, vector::vectorize_wide_statements;
    VECTORIZE_STRAIGHT: "vectorize-straight", Optional, vector::vectorize_statements;
    VECTORIZE_TOTALS: "vectorize-totals", Optional, vector::carry_totals;
    UNROLL_EARLY: "unroll-early", Optional, loops::unroll_for_vectors;
    ROTATE: "rotate", Optional, loops::rotate_loops;
    UNROLL: "unroll", Optional, loops::unroll_loops;
    HOIST: "hoist", Optional, loops::hoist_invariants;
    INDUCTION: "induction", Optional, loops::reduce_strength;
    MERGE_TESTS: "merge-tests", Optional, switches::merge_tests;
    SWITCHES: "switches", Optional, switches::simplify_switches;
    IF_CONVERT: "if-convert", Optional, if_convert::convert_branches;
    EXTREMES: "extremes", Optional, if_convert::convert_extremes;
    LOWER: "lower", Optional, lower::lower_arithmetic;
    WIDEN: "widen", Optional, widen::widen_variables;
    NARROW: "narrow", Optional, narrow::narrow;
    REASSOCIATE: "reassociate", Optional, reassociate::reassociate;
    JOIN_PRODUCTS: "join-products", Optional, products::join_products;
    SHARE: "share", Optional, share::share_code;
    SHARE_RETURNS: "share-returns", Optional, share::share_returns;
    SPLIT_RETURNS: "split-returns", Optional, returns::split_returns;
    OPERANDS: "operands", Optional, operands::expose_operands;
    PRESET: "preset", Optional, operands::preset_arguments;
    RETEST: "retest", Optional, steps::test_new_values;
    SINK: "sink", Optional, sink::sink;
    SHARE_SLOTS: "share-slots", Required, slots::share_slots;
    TAIL_CALLS: "tail-calls", NotAroundSetjmp, tail::mark_tail_calls;
    LAYOUT: "layout", Required, layout::lay_out;
}

pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|pass| pass.name)
}

pub fn find(name: &str) -> Option<&'static Pass> {
    PASSES.iter().copied().find(|pass| pass.name == name)
}

/// Puts a function into SSA form, as small as it gets without knowing any other.
pub fn early(body: &mut Body) {
    tail::unmark_tail_calls(body);
    note_setjmp(body);
    if !body.is_unoptimized() {
        run(body, PROMOTE);
        simplify_and_promote(body);
        run(body, EXTREMES);
    }
    run(body, COMPACT);
}

/// Folding shows more slots to be accessed at constant offsets only.
fn simplify_and_promote(body: &mut Body) {
    /// Pointers to pointers to locals take a round for each level.
    const MAX_ROUNDS: usize = 3;
    for _ in 0..MAX_ROUNDS {
        run(body, SIMPLIFY);
        if !run(body, PROMOTE) {
            return;
        }
    }
    run(body, CLEANUP);
}

/// Inlines and simplifies, and leaves the function as its callers will copy it.
pub fn middle(body: &mut Body) {
    note_setjmp(body);
    let is_restricted = body.is_unoptimized();
    inline(body, is_restricted);
    if run(body, MEMBERS) && !is_restricted && run(body, SIMPLIFY) {
        run(body, PROMOTE);
    }
    if !is_restricted {
        run(body, TAIL_RECURSION);
        number_values(body);
        if run(body, PROMOTE) | run(body, THREAD) {
            number_values(body);
            if run(body, THREAD) {
                run(body, SIMPLIFY);
            }
        }
    }
    run(body, COMPACT);
}

/// Folding can show the callee of an indirect call, as when a callback is passed to an inlined
/// function. That takes another round.
fn inline(body: &mut Body, is_restricted: bool) {
    const MAX_ROUNDS: usize = 4;
    for _ in 0..MAX_ROUNDS {
        if !run(body, INLINE) {
            return;
        }
        let is_indirect_call =
            |inst| matches!(*body.op(inst), Op::Call { callee, .. } if !body.is_constant(callee));
        let may_reveal_callee = body.all_insts().any(is_indirect_call);
        if is_restricted {
            run(body, FOLD);
        } else if may_reveal_callee || !body.slots.is_empty() {
            run(body, PROMOTE);
            simplify_and_promote(body);
        }
        if !may_reveal_callee {
            return;
        }
    }
}

fn number_values(body: &mut Body) {
    if !run(body, LOAD_ELIM) {
        run(body, SIMPLIFY);
    }
}

/// Transforms loops, and prepares the function for a back end.
pub fn late(body: &mut Body) {
    note_setjmp(body);
    run(body, SETTLE);
    if body.is_unoptimized() {
        run(body, SHARE_SLOTS);
        return;
    }
    transform(body);
    fit_to_machine(body);
    run(body, COMPACT);
    run(body, LAYOUT);
    if body.wants_small_code() {
        run(body, PRESET);
    }
}

/// The rewrites that would hide a function's meaning from its callers.
fn transform(body: &mut Body) {
    let is_thorough = !matches!(body.settings.opt_level, OptLevel::O0 | OptLevel::O1);
    if is_thorough && run(body, DEAD_STORES) {
        run(body, CLEANUP);
    }
    run(body, MERGE_TESTS);
    let mut needs_folding = run(body, SWITCHES) | run(body, IF_CONVERT);
    if is_thorough && !body.loops().is_empty() {
        transform_loops(body);
        needs_folding = true;
    } else if is_thorough {
        needs_folding |= run(body, VECTORIZE_STRAIGHT);
    } else if body.all_insts().any(|inst| lacks_constant(body, inst)) {
        run(body, ROTATE);
        needs_folding |= run(body, UNROLL);
    }
    if run(body, LOWER) || needs_folding {
        run(body, SIMPLIFY);
    }
}

/// No folding may follow these, since it would undo them.
fn fit_to_machine(body: &mut Body) {
    if run(body, RETEST) | (!body.wants_small_code() && run(body, WIDEN)) {
        run(body, CLEANUP);
    }
    run(body, SINK);
    if !body.wants_small_code() {
        run(body, REASSOCIATE);
    }
    run(body, JOIN_PRODUCTS);
    if run(body, SHARE_SLOTS) {
        run(body, CLEANUP);
    }
    if body.wants_small_code() {
        run(body, SHARE);
    }
    if run(body, NARROW) | run(body, OPERANDS) {
        run(body, CLEANUP);
    }
    run(body, TAIL_CALLS);
    if body.wants_small_code() {
        run(body, SHARE_RETURNS);
    } else {
        run(body, SPLIT_RETURNS);
    }
}

fn transform_loops(body: &mut Body) {
    if run(body, PERMUTE) {
        run(body, PROMOTE);
        run(body, SIMPLIFY);
    }
    run(body, ROTATE);
    run(body, HOIST);
    unroll_nests(body);
    let has_vector_statements = run(body, VECTORIZE_WIDE);
    run(body, VECTORIZE);
    // Only now may loads be carried round loops, which would have hidden them from the passes
    // above.
    number_values(body);
    if run(body, UNROLL) {
        simplify_and_promote(body);
        number_values(body);
    }
    if run(body, VECTORIZE_STRAIGHT) || has_vector_statements {
        run(body, HOIST);
    }
    run(body, VECTORIZE_TOTALS);
    run(body, INDUCTION);
}

/// Unrolling an inner loop can leave the one around it short and innermost too.
fn unroll_nests(body: &mut Body) {
    const MAX_DEPTH: usize = 3;
    for _ in 0..MAX_DEPTH {
        if !run(body, UNROLL_EARLY) {
            return;
        }
        simplify_and_promote(body);
        run(body, HOIST);
    }
}

/// What a body needs at `-O0` after inlining, or if it asks the optimizer a question.
pub fn unoptimized(body: &mut Body, needs_folding: bool) {
    body.apply_replacements();
    run(body, MEMBERS);
    run(body, SHARE_SLOTS);
    if !run(body, SETTLE) {
        run(body, if needs_folding { FOLD } else { CLEANUP });
    }
}

/// Brings a function from anywhere into the form that every pass expects.
pub fn prepare(body: &mut Body) {
    tail::unmark_tail_calls(body);
    copy::compact(body);
}

pub fn named(body: &mut Body, passes: &[&Pass]) {
    note_setjmp(body);
    for pass in passes {
        run(body, pass);
    }
}

fn note_setjmp(body: &mut Body) {
    let calls_setjmp = body.values().any(|(_, op, _)| memory::returns_twice(op));
    body.calls_setjmp = calls_setjmp;
}

/// Says whether the pass ran and may have changed the function.
fn run(body: &mut Body, pass: &Pass) -> bool {
    let options = body.unit.options;
    if pass.kind == Kind::NotAroundSetjmp && body.calls_setjmp {
        return false;
    }
    if pass.kind != Kind::Required && (is_disabled(options, pass) || !passes_bisection(body, pass))
    {
        return false;
    }
    activity::set_pass(pass.name);
    let start = options.time_passes.then(Instant::now);
    let changed = (pass.run)(body);
    if let Some(start) = start {
        body.report.add_time(pass.name, start.elapsed());
    }
    if options
        .dump_after
        .iter()
        .any(|name| name == pass.name || name == "all" && changed)
    {
        dump(body, pass);
    }
    if options.verify
        && changed
        && let Err(error) = Verifier::default().body(body)
    {
        let text = print_function(body.unit.module, body);
        panic!("the pass left wrong IR: {error}\n{}{text}", body.report.log);
    }
    changed
}

fn dump(body: &mut Body, pass: &Pass) {
    let unit = body.unit;
    if unit
        .options
        .dump_function
        .as_ref()
        .is_none_or(|name| name == unit.name(body.id))
    {
        let text = print_function(unit.module, body);
        body.report.log += &format!("; after {}\n{text}", pass.name);
    }
}

/// The switches of `load-elim`, `vectorize` and `unroll` also turn off their relatives.
fn is_disabled(options: &Options, pass: &Pass) -> bool {
    let is_named = |name: &String| {
        let suffix = pass.name.strip_prefix(name.as_str());
        let has_relatives = [VECTORIZE.name, UNROLL.name].contains(&name.as_str());
        suffix.is_some_and(|suffix| suffix.is_empty() || has_relatives)
            || name == LOAD_ELIM.name && pass.name == DEAD_STORES.name
    };
    options.disabled.iter().any(is_named)
}

/// Counts an optional pass, and says whether it is within the limit.
fn passes_bisection(body: &mut Body, pass: &Pass) -> bool {
    let Some(limit) = body.unit.options.bisect_limit else {
        return true;
    };
    let number = body.unit.passes_run.fetch_add(1, Relaxed) + 1;
    if number == limit {
        let function = body.unit.name(body.id);
        body.report.log += &format!(
            "bisect: pass {number} is `{}` on function `{function}`\n",
            pass.name
        );
    }
    number <= limit
}
