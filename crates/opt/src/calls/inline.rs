//! Decides which calls to inline.
//!
//! A callee is normally optimized first and copied in that form. One that has a single caller is
//! absorbed instead: it is copied as the early passes left it, and optimized only there.

use planum_ir::*;
use planum_target::OptLevel;

use super::splice::{call_fits, inline_call};
use crate::body::cleanup::cleanup;
use crate::body::copy::compact;
use crate::body::frequency::{ITERATIONS, estimate};
use crate::body::{Body, Verdict, new_body};
use crate::scalar::simplify::eliminate_loads;
use crate::unit::shape::{Shape, inst_size};
use crate::unit::{Template, Unit};

/// The largest body that is worth copying to an ordinary call, in machine instructions. The least
/// is about the size of the call itself.
pub fn size_limit(unit: &Unit, callee: GlobalId) -> u32 {
    let is_hinted = unit.flags(callee).contains(FunctionFlags::INLINE_HINT);
    match (unit.settings.opt_level, is_hinted) {
        (OptLevel::O0 | OptLevel::Os, _) => 6,
        (OptLevel::O1, false) => 8,
        (OptLevel::O1, true) => 24,
        (OptLevel::O2, false) => 24 * unit.settings.target.record().features.call_cost,
        (OptLevel::O2, true) => 64.max(32 * unit.settings.target.record().features.call_cost),
    }
}

/// How far loops and constant arguments can raise that limit.
const MAX_BONUS: u32 = 4;
/// A call with many arguments is this large, so a body of this size may make its caller smaller.
const LARGEST_CALL: u32 = 16;
/// A function with a section of its own takes in its `inline` helpers up to this size, even if it is
/// to be small. Left outside, they would keep calling into start-up code that has been freed, which
/// Linux checks for, or lie in flash that a function in RAM is erasing.
const MAX_HELPER_SIZE: u32 = 24;
/// Past this, even `always_inline` is not obeyed: the copies would multiply without end.
const MAX_FORCED_SIZE: u32 = 4_000_000;
/// Beyond this a caller takes only what makes it no larger.
const MAX_CALLER_SIZE: u32 = 40_000;
/// A copy that adds no more instructions than this is made however many others there are.
const SLIGHT_GROWTH: u32 = 8;
/// How many instructions all the copies of a function may add, judged at a call that runs once.
/// With this SQLite and QuickJS are an eighth smaller than with no limit, and run as many
/// instructions.
const GROWTH_PER_RUN: f32 = 4000.0;
/// Each early return halves the guess for all that follows it, so a lower one means little.
const LEAST_FREQUENCY: f32 = 0.02;
/// A call on a side path of a loop counts as in the loop if it runs this often.
const BUSY_FREQUENCY: f32 = 0.5;
/// Recursion multiplies frames.
pub const MAX_FRAME_BYTES: u64 = 512;

/// About what a call itself takes of the stack.
const SLIGHT_FRAME_BYTES: u64 = 16;
/// A caller with a larger frame takes no more slots than that.
const MAX_CALLER_FRAME_BYTES: u64 = 4 * MAX_FRAME_BYTES;

/// Whether callers may copy this body, if they find it worth their while.
pub fn may_inline(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let flags = unit.flags(id);
    let linkage = unit.global(id).map(|global| global.linkage);
    let is_inline = linkage == Some(Linkage::InlineOnly)
        || flags.contains(FunctionFlags::INLINE_HINT) && linkage != Some(Linkage::Weak);
    let is_refused = flags.intersects(FunctionFlags::NO_INLINE | FunctionFlags::OPAQUE)
        || shape.needs_own_frame
        || shape.is_unoptimized;
    let is_wanted = unit.settings.opt_level != OptLevel::O0
        && !unit.options.disabled.iter().any(|name| name == "inline");
    !shape.is_pinned
        && (flags.contains(FunctionFlags::ALWAYS_INLINE)
            || is_wanted && !is_refused && (is_inline || unit.is_exact(id)))
}

/// Whether some call might take a copy of this body.
pub fn is_candidate(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let is_small = shape.size <= (size_limit(unit, id) * MAX_BONUS).max(LARGEST_CALL)
        && shape.frame_bytes <= MAX_FRAME_BYTES;
    // Each round of inlining would copy a recursive body again into each of its own calls.
    may_inline(unit, id, shape)
        && (is_small && !shape.calls_itself
            || shape.lacks_constant
            || unit.flags(id).contains(FunctionFlags::ALWAYS_INLINE))
}

/// A call, and how it was judged before any copying changed the graph.
#[derive(Clone, Copy)]
struct Site {
    call: Value,
    is_in_loop: bool,
    /// How often it is guessed to run, for each entry into its function or its innermost loop.
    /// Where calls are dear, each run counts for more.
    frequency: f32,
}

pub fn inline_calls(body: &mut Body) -> bool {
    let mut calls = calls_with_templates(body, body.all_insts());
    // The calls of an absorbed function are judged where they come to lie.
    let has_absorbed = absorb(body, calls.clone());
    if has_absorbed {
        cleanup(body);
        calls = calls_with_templates(body, body.all_insts());
    }
    if calls.is_empty() {
        return has_absorbed;
    }
    let mut own = Shape::of(body);
    let mut has_copied = false;
    // The last call of a block goes first, so that splitting the block moves each instruction once.
    for site in sites_of(body, &calls).into_iter().rev() {
        let template = template_for(body, site.call);
        if let Some(template) = template.filter(|each| is_worthwhile(body, &own, site, each)) {
            copy_to(body, site.call, template);
            own.size += template.shape.size;
            own.frame_bytes += template.shape.frame_bytes;
            has_copied = true;
        }
    }
    (has_copied && cleanup(body)) || has_absorbed
}

fn template_for<'a>(body: &Body<'a>, call: Value) -> Option<&'a Template> {
    let Op::Call { callee, .. } = *body.op(call) else {
        return None;
    };
    let callee = body.as_global(body.resolve(callee))?;
    let template = body.unit.finished(callee, body.turn)?.template.as_ref()?;
    call_fits(body, call, &template.func).then_some(template)
}

fn calls_with_templates(body: &Body, insts: impl Iterator<Item = Value>) -> Vec<Value> {
    insts
        .filter(|&inst| template_for(body, inst).is_some())
        .collect()
}

/// Takes in the callees that have no other caller, and theirs in turn.
fn absorb(body: &mut Body, mut calls: Vec<Value>) -> bool {
    let mut changed = false;
    while let Some(call) = calls.pop() {
        if let Some(template) = template_for(body, call).filter(|each| each.is_absorbed) {
            let first_new = body.value_count();
            copy_to(body, call, template);
            let new_values = (first_new..body.value_count()).map(Value::new);
            calls.extend(calls_with_templates(body, new_values));
            changed = true;
        }
    }
    changed
}

fn sites_of(body: &mut Body, calls: &[Value]) -> Vec<Site> {
    estimate(body);
    let loops = body.loops();
    let call_cost = body.target.record().features.call_cost as f32;
    let site_of = |&call: &Value| {
        let block = body.home_of(call);
        let frequency = body.blocks[block].frequency.0;
        let around = loops.innermost(block);
        // However unlikely the way to a loop seems, a program may spend all its time there.
        let entries = around.map_or(1.0, |each| {
            body.blocks[loops.header(each)].frequency.0 / ITERATIONS
        });
        Site {
            call,
            is_in_loop: around.is_some(),
            frequency: call_cost * frequency / entries.min(1.0),
        }
    };
    calls.iter().map(site_of).collect()
}

fn copy_to(body: &mut Body, call: Value, template: &Template) {
    let unit = body.unit;
    body.remark_on("inline", Verdict::Done, call, |_| {
        format!("`{}` inlined", unit.name(template.func.id))
    });
    let special = specialize(body, call, template);
    inline_call(body, call, special.as_ref().unwrap_or(&template.func));
}

/// The scope of a `restrict` parameter ends when its function is inlined. So if constant arguments
/// may show more loads to be redundant, those go first, in a copy of the callee.
fn specialize(body: &Body, call: Value, template: &Template) -> Option<Function> {
    let Op::Call { args, .. } = *body.op(call) else {
        return None;
    };
    if !template.shape.has_restrict
        || template.is_absorbed
        || body.is_unoptimized()
        || body
            .unit
            .options
            .disabled
            .iter()
            .any(|name| name == "load-elim")
    {
        return None;
    }
    let args = body.list(args).iter().map(|&arg| body.resolve(arg));
    let params = template.func.params(template.func.entry());
    let constants: Vec<(Value, u128)> = params
        .iter()
        .zip(args)
        .filter_map(|(&param, arg)| Some((param, body.as_bits(arg)?)))
        .collect();
    if constants.is_empty() {
        return None;
    }
    let mut copy = new_body(body.unit);
    copy.resume(template.func.clone());
    copy.turn = body.turn;
    for (param, bits) in constants {
        let ty = copy.ty(param);
        let constant = copy.constant(ty, bits);
        copy.replace(param, constant);
    }
    copy.apply_replacements();
    eliminate_loads(&mut copy);
    compact(&mut copy);
    planum_base::activity::set_function(body.unit.name(body.id));
    // A variable that the copy has made would be unknown to the caller.
    copy.new_globals.is_empty().then_some(copy.func.function)
}

fn loops_of(func: &Function) -> LoopForest {
    let cfg = Cfg::of(func);
    LoopForest::of(func, &cfg, &DomTree::of(func, &cfg))
}

fn is_worthwhile(body: &Body, own: &Shape, site: Site, template: &Template) -> bool {
    let callee = template.func.id;
    let shape = &template.shape;
    let flags = body.unit.flags(callee);
    if template.is_absorbed || shape.lacks_constant || flags.contains(FunctionFlags::ALWAYS_INLINE)
    {
        return own.size < MAX_FORCED_SIZE;
    }
    if own.is_unoptimized || own.returns_twice {
        return false;
    }
    if shape.size <= inst_size(body, *body.op(site.call)) {
        return true;
    }
    if folds_away(body, site.call, shape) {
        return true;
    }
    if flags.contains(FunctionFlags::INLINE_HINT)
        && shape.size <= MAX_HELPER_SIZE
        && has_own_section(body)
    {
        return true;
    }
    let is_cold = flags.intersects(FunctionFlags::COLD | FunctionFlags::NO_RETURN)
        || body.terminator_op(body.home_of(site.call)) == Op::Unreachable;
    if is_cold || body.wants_small_code() || own.size > MAX_CALLER_SIZE {
        return false;
    }
    let folds = has_deciding_constant(body, site.call, shape);
    // The scope of a `restrict` parameter would end before the loop passes could use it.
    if shape.has_restrict && !folds && !loops_of(&template.func).is_empty() {
        return false;
    }
    let is_internal = body
        .unit
        .global(callee)
        .is_some_and(|global| global.linkage == Linkage::Internal);
    let is_nearly_sole = is_internal && body.unit.facts[callee].references <= 2;
    if !flags.contains(FunctionFlags::INLINE_HINT) && !pays_for_copies(body, site, template, folds)
    {
        return false;
    }
    let is_busy = site.is_in_loop && site.frequency >= BUSY_FREQUENCY;
    // Each reason doubles the limit.
    let reasons = u32::from(is_busy) + u32::from(folds) + u32::from(is_nearly_sole);
    let limit = size_limit(body.unit, callee) * MAX_BONUS.min(1 << reasons);
    shape.size <= limit
        && (shape.frame_bytes <= SLIGHT_FRAME_BYTES || own.frame_bytes < MAX_CALLER_FRAME_BYTES)
}

/// Whether the call runs often enough for what the unit would grow by, if all the calls of its
/// callee were treated alike. This keeps a helper with hundreds of callers out of all but the busy
/// ones.
fn pays_for_copies(body: &Body, site: Site, template: &Template, folds: bool) -> bool {
    let growth = template.shape.size - inst_size(body, *body.op(site.call));
    let references = body.unit.facts[template.func.id].references;
    let worth = site.frequency.max(LEAST_FREQUENCY) * if folds { 2.0 } else { 1.0 };
    let call_cost = body.target.record().features.call_cost;
    growth <= SLIGHT_GROWTH * call_cost
        || growth as f32 * references as f32 <= GROWTH_PER_RUN * worth
}

fn has_own_section(body: &Body) -> bool {
    let own = body.unit.global(body.id);
    own.is_some_and(|global| global.section.is_some())
}

/// Whether a call of a small function of its arguments alone passes only constants. Programs put
/// such calls in conditions that must fold, such as Linux's `BUILD_BUG_ON`.
fn folds_away(body: &Body, call: Value, callee: &Shape) -> bool {
    let Op::Call { args, .. } = *body.op(call) else {
        return false;
    };
    let mut args = body.list(args).iter();
    callee.size <= LARGEST_CALL
        && body.callee_flags(call).contains(FunctionFlags::CONST)
        && args.all(|&arg| body.is_constant(body.resolve(arg)))
}

/// Whether a call passes a constant that would let some of the callee fold away.
fn has_deciding_constant(body: &Body, call: Value, callee: &Shape) -> bool {
    let Op::Call { args, .. } = *body.op(call) else {
        return false;
    };
    let decides = |(index, &arg): (u32, &Value)| {
        callee.deciding_params >> index & 1 == 1 && body.is_constant(body.resolve(arg))
    };
    (0..u32::BITS).zip(body.list(args)).any(decides)
}
