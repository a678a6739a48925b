//! Keeps a narrow variable extended all the time, where that is cheaper than extending it for each
//! use. `induction` does so for plain counters; this takes those that only some turns step or set.
//!
//! ```text
//! turn(i: i32):                          turn(i: i64):
//!     x = load [p + sext i]     becomes      x = load [p + i]
//!     branch x, turn(i + 1), turn(y)         branch x, turn(i + 1), turn(sext y)
//! ```
//!
//! A *web* is a block parameter and all the parameters and steps that its value can come from. What
//! else flows into the web is extended on its way in. Other users take the low bits, which is free.

use planum_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::frequency::estimate;
use crate::loops::step_from;

const MAX_PARAMETERS: usize = 32;
const MAX_EDGES: usize = 128;
/// Frequencies are guesses, so the extensions that go must outweigh the new ones by this much.
const MARGIN: f32 = 1.25;

/// A parameter, under `sext` or `zext`.
type Extended = (Value, CastOp);

pub fn widen_variables(body: &mut Body) -> bool {
    // Most of the gain is in addresses. On TRIPS the wide values cost up to 3% more cycles.
    if !body.target.record().features.has_scaled_index {
        return false;
    }
    let mut roots = Vec::new();
    let mut users: FxHashMap<Extended, SmallVec<[Value; 2]>> = FxHashMap::default();
    for inst in body.all_insts() {
        if let Some(extended) = extended_parameter(body, inst) {
            users.entry(extended).or_default().push(inst);
            roots.push(extended);
        }
    }
    if roots.is_empty() {
        return false;
    }
    estimate(body);
    let mut widener = Widener {
        users,
        seen: FxHashSet::default(),
        wide: FxHashMap::default(),
    };
    for (param, extension) in roots {
        if let Some(web) = widener.web(body, param, extension)
            && widener.gain(body, &web) > MARGIN * widener.cost(body, &web)
        {
            widener.widen(body, &web);
        }
    }
    body.apply_replacements();
    !widener.wide.is_empty()
}

fn extended_parameter(body: &Body, inst: Value) -> Option<Extended> {
    let Op::Cast { op, arg } = *body.op(inst) else {
        return None;
    };
    let is_extension = matches!(op, CastOp::SExt | CastOp::ZExt)
        && matches!(body.ty(arg), Type::I8 | Type::I16 | Type::I32)
        && body.ty(inst) <= body.index_type();
    is_extension.then(|| Some((origin(body, arg, op)?.0, op)))?
}

/// The parameter of a join that `value` is, or adds a constant to without wrapping; and that constant.
fn origin(body: &Body, value: Value, extension: CastOp) -> Option<(Value, i64)> {
    let promise = match extension {
        CastOp::SExt => Wrap::NO_SIGNED,
        _ => Wrap::NO_UNSIGNED,
    };
    let (param, step) = match *body.op(value) {
        Op::Binary { lhs, .. } => {
            let (step, wrap) = step_from(body, lhs, value)?;
            wrap.contains(promise).then_some((lhs, step))?
        }
        _ => (value, 0),
    };
    let is_at_join = *body.op(param) == Op::Param && body.block_of(param) != Some(body.entry());
    is_at_join.then_some((param, step))
}

struct Web {
    extension: CastOp,
    params: SmallVec<[Value; 8]>,
    /// For each parameter in turn, its edges and their arguments.
    arguments: Vec<(Incoming, Value)>,
}

struct Widener {
    users: FxHashMap<Extended, SmallVec<[Value; 2]>>,
    /// Each parameter is tried in one web only, which bounds the work.
    seen: FxHashSet<Value>,
    wide: FxHashMap<Extended, Value>,
}

impl Widener {
    fn web(&mut self, body: &Body, root: Value, extension: CastOp) -> Option<Web> {
        let cfg = body.last_cfg();
        let mut web = Web {
            extension,
            params: self
                .seen
                .insert(root)
                .then(|| SmallVec::from_slice(&[root]))?,
            arguments: Vec::new(),
        };
        let mut next = 0;
        while let Some(&param) = web.params.get(next) {
            next += 1;
            let block = body.home_of(param);
            let preds = cfg.preds(block);
            if next > MAX_PARAMETERS || web.arguments.len() + preds.len() > MAX_EDGES {
                return None;
            }
            let index = body.param_index(block, param)?;
            for &pred in preds {
                let arg = body.edge_args(pred.edge)[index];
                web.arguments.push((pred, arg));
                if let Some((source, _)) = origin(body, arg, extension)
                    && self.seen.insert(source)
                {
                    web.params.push(source);
                }
            }
        }
        Some(web)
    }

    fn users_of(&self, web: &Web) -> Vec<Value> {
        let lists = web.params.iter();
        let lists = lists.filter_map(|&param| self.users.get(&(param, web.extension)));
        lists.flatten().copied().collect()
    }

    fn gain(&self, body: &Body, web: &Web) -> f32 {
        let mut gain = 0.0;
        for user in self.users_of(web) {
            if !is_free_to_extend(body, body.operands(user)[0], web.extension) {
                gain += body.blocks[body.home_of(user)].frequency.0;
            }
        }
        gain
    }

    fn cost(&self, body: &Body, web: &Web) -> f32 {
        let is_wide = |(param, _)| {
            web.params.contains(&param) || self.wide.contains_key(&(param, web.extension))
        };
        let mut cost = 0.0;
        for &(pred, arg) in &web.arguments {
            let is_inside = origin(body, arg, web.extension).is_some_and(is_wide);
            if !is_inside && !is_free_to_extend(body, arg, web.extension) {
                cost += body.blocks[pred.from].frequency.0;
            }
        }
        cost
    }

    fn widen(&mut self, body: &mut Body, web: &Web) {
        let word = body.index_type();
        for &param in &web.params {
            let block = body.home_of(param);
            let wide = body.add_param(block, word);
            body.move_to_start(block);
            self.stand_in(body, (param, web.extension), wide);
        }
        for &(pred, arg) in &web.arguments {
            let wide = self.already_wide(body, arg, web.extension);
            let wide = wide.unwrap_or_else(|| extend(body, arg, web.extension, pred.from));
            body.push_arg(pred.edge, wide);
        }
        for user in self.users_of(web) {
            let wide = self.already_wide(body, body.operands(user)[0], web.extension);
            let wide = wide.expect("it extends a part of the web");
            body.move_before(user);
            let result = low_bits(body, wide, body.ty(user));
            body.replace(user, result);
        }
    }

    /// The wide form of a parameter that has one, or of a step from it.
    fn already_wide(&mut self, body: &mut Body, value: Value, extension: CastOp) -> Option<Value> {
        if let Some(&wide) = self.wide.get(&(value, extension)) {
            return Some(wide);
        }
        let (param, step) = origin(body, value, extension)?;
        let lhs = *self.wide.get(&(param, extension))?;
        body.move_before(value);
        let word = body.index_type();
        let sum = Op::Binary {
            op: BinaryOp::Add,
            wrap: Wrap::NO_SIGNED,
            lhs,
            rhs: body.int(word, step),
        };
        let wide = body.push(sum, word);
        self.stand_in(body, (value, extension), wide);
        Some(wide)
    }

    fn stand_in(&mut self, body: &mut Body, (narrow, extension): Extended, wide: Value) {
        let low = low_bits(body, wide, body.ty(narrow));
        body.replace(narrow, low);
        self.wide.insert((narrow, extension), wide);
    }
}

/// Loads extend as they go, and 32-bit arithmetic clears the rest of a register.
fn is_free_to_extend(body: &Body, value: Value, extension: CastOp) -> bool {
    match *body.op(value) {
        Op::Const(_) | Op::Undef => true,
        Op::Load { access, .. } => access.is_plain(),
        Op::Binary { .. } => body.ty(value) == Type::I32 && extension == CastOp::ZExt,
        _ => false,
    }
}

/// Extends a value that leaves the block `from`.
fn extend(body: &mut Body, arg: Value, op: CastOp, from: Block) -> Value {
    let word = body.index_type();
    match *body.op(arg) {
        // An undefined word need not be the extension of anything.
        Op::Undef => return body.int(word, 0),
        Op::Const(_) => return body.cast(op, arg, word),
        _ if is_free_to_extend(body, arg, op) => {
            body.move_before(body.next(arg).expect("a terminator follows"));
        }
        _ => body.move_before_terminator(from),
    }
    body.push(Op::Cast { op, arg }, word)
}

fn low_bits(body: &mut Body, arg: Value, ty: Type) -> Value {
    let op = CastOp::Trunc;
    match body.ty(arg) == ty {
        true => arg,
        false => body.push(Op::Cast { op, arg }, ty),
    }
}
