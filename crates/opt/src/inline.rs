//! Inlining.
//!
//! A callee is normally optimized first and copied in that form. One that has a single caller is
//! absorbed instead: it is copied as the early passes left it, and optimized only there.

use planum_ir::*;
use planum_target::OptLevel;
use smallvec::SmallVec;

use crate::body::Body;
use crate::cleanup::cleanup;
use crate::copy::Copier;
use crate::unit::Unit;

/// A body that may be copied into callers. Definitions precede their uses in its layout.
pub struct Template {
    pub func: Function,
    pub shape: Shape,
    pub is_absorbed: bool,
}

/// What the inliner needs to know of a body.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// In machine instructions, roughly.
    pub size: u32,
    pub frame_bytes: u64,
    /// One bit for each of the first parameters that decides a branch, a division or a callee.
    deciding_params: u32,
    /// No copy of it would mean the same.
    pub is_pinned: bool,
    /// It looks at its own frame or grows it, so only `always_inline` moves it.
    pub needs_own_frame: bool,
    pub returns_twice: bool,
    pub has_restrict: bool,
}

impl Shape {
    pub fn of(func: &Function) -> Shape {
        let frame_bytes = func.slots.values().map(|slot| u64::from(slot.size)).sum();
        let mut shape = Shape { frame_bytes, is_pinned: !func.labels.is_empty(), ..Shape::default() };
        let params = func.params(func.entry());
        for inst in func.layout.iter().flat_map(|&block| func.insts(block)) {
            let op = *func.op(inst);
            shape.size += inst_size(func, op);
            let decider = match op {
                Op::IntCompare { lhs, rhs, .. } | Op::Binary { op: BinaryOp::And, lhs, rhs, .. } => {
                    func.as_bits(rhs).map(|_| lhs)
                }
                Op::Binary { op, rhs, .. } => op.is_division().then_some(rhs),
                Op::Switch { value, .. } | Op::Call { callee: value, .. } | Op::Copy { size: value, .. } => Some(value),
                _ => None,
            };
            if let Some(value) = decider.filter(|&value| *func.op(value) == Op::Param) {
                shape.deciding_params |=
                    params.iter().take(32).position(|&param| param == value).map_or(0, |index| 1 << index);
            }
            match op {
                Op::Call { flags, .. } => shape.returns_twice |= flags.contains(CallFlags::RETURNS_TWICE),
                Op::Restrict(_) => shape.has_restrict = true,
                Op::IndirectJump { .. } | Op::Intrinsic { kind: Intrinsic::VaStart, .. } => shape.is_pinned = true,
                Op::Intrinsic {
                    kind: Intrinsic::Alloca(_) | Intrinsic::FrameAddress | Intrinsic::ReturnAddress,
                    ..
                } => {
                    shape.needs_own_frame = true;
                }
                _ => {}
            }
        }
        shape.is_pinned |= shape.returns_twice;
        shape
    }
}

pub fn inst_size(func: &Function, op: Op) -> u32 {
    match op {
        Op::Cast { op: CastOp::Trunc | CastOp::Bitcast | CastOp::ZExt, .. } | Op::Build(_) | Op::Extract { .. } => 0,
        Op::Restrict(_) | Op::Jump(_) | Op::Return(_) | Op::Unreachable => 0,
        Op::Call { args, .. } => 3 + func.list(args).len() as u32,
        Op::Copy { .. } | Op::Fill { .. } => 5,
        Op::Switch { edges, .. } => 3 + edges.len() as u32,
        _ => 1,
    }
}

/// The largest body that is worth copying to an ordinary call.
pub fn size_limit(unit: &Unit, callee: GlobalId) -> u32 {
    let is_hinted = unit.flags(callee).contains(FunctionFlags::INLINE_HINT);
    match (unit.settings.opt_level, is_hinted) {
        (OptLevel::O0 | OptLevel::Os, _) => 6,
        (OptLevel::O1, false) => 8,
        (OptLevel::O1, true) | (OptLevel::O2, false) => 24,
        (OptLevel::O2, true) => 64,
    }
}

/// How far loops and constant arguments can raise that limit.
const MAX_BONUS: u32 = 4;
/// Beyond this a caller takes only what makes it no larger.
const MAX_CALLER_SIZE: u32 = 40_000;
/// Recursion multiplies frames, and inlined slots are never shared.
pub const MAX_FRAME_BYTES: u64 = 512;

/// Whether callers may copy this body, if they find it worth their while.
pub fn may_inline(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let flags = unit.flags(id);
    let linkage = unit.global(id).map(|global| global.linkage);
    let is_inline = linkage == Some(Linkage::InlineOnly)
        || flags.contains(FunctionFlags::INLINE_HINT) && linkage != Some(Linkage::Weak);
    let is_refused = flags.intersects(FunctionFlags::NO_INLINE | FunctionFlags::OPAQUE) || shape.needs_own_frame;
    let is_wanted =
        unit.settings.opt_level != OptLevel::O0 && !unit.options.disabled.iter().any(|name| name == "inline");
    !shape.is_pinned
        && (flags.contains(FunctionFlags::ALWAYS_INLINE)
            || is_wanted && !is_refused && (is_inline || unit.is_exact(id)))
}

/// Whether some call might take a copy of this body.
pub fn is_candidate(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let is_small = shape.size <= (size_limit(unit, id) * MAX_BONUS).max(16) && shape.frame_bytes <= MAX_FRAME_BYTES;
    may_inline(unit, id, shape) && (is_small || unit.flags(id).contains(FunctionFlags::ALWAYS_INLINE))
}

/// Whether a call agrees with the definition, which without a prototype it need not.
pub fn call_fits(caller: &Function, call: Value, callee: &Function) -> bool {
    let Op::Call { args, sig, flags, .. } = *caller.op(call) else { return false };
    let same_type = |ours: Type, theirs: Type| match (ours, theirs) {
        (Type::Aggregate(a), Type::Aggregate(b)) => caller.aggregate(a) == callee.aggregate(b),
        _ => ours == theirs,
    };
    let (args, params, own) = (caller.list(args), callee.params(callee.entry()), &callee.signatures[callee.sig]);
    let fits = |(index, (&arg, &param)): (usize, (&Value, &Value))| {
        same_type(caller.ty(arg), callee.ty(param)) && caller.signatures[sig].passing(index) == own.passing(index)
    };
    (args.len() == params.len() || args.len() > params.len() && own.fixed.is_some())
        && args.iter().zip(params).enumerate().all(fits)
        && (caller.ty(call) == Type::Void || same_type(caller.ty(call), callee.result))
        && !flags.contains(CallFlags::RETURNS_TWICE)
        && caller.aggregates().len() + callee.aggregates().len() < 1 << 15
}

/// A call, and how it was judged before any inlining changed the graph.
#[derive(Clone, Copy)]
struct Site {
    call: Value,
    is_in_loop: bool,
}

pub fn inline_calls(body: &mut Body) -> bool {
    let (unit, rank) = (body.unit, body.rank);
    let template_for = |body: &Body, call: Value| {
        let Op::Call { callee, .. } = *body.op(call) else { return None };
        let template = unit.finished(body.as_global(body.resolve(callee))?, rank)?.template.as_ref()?;
        call_fits(body, call, &template.func).then_some(template)
    };
    let calls: Vec<Value> = body.all_insts().filter(|&inst| template_for(body, inst).is_some()).collect();
    if calls.is_empty() {
        return false;
    }
    let (loops, mut own) = (body.loops(), Shape::of(body));
    let is_in_loop = |call| body.block_of(call).is_some_and(|block| loops.innermost(block).is_some());
    // The last call of a block goes first, so that splitting the block moves each instruction once.
    let mut sites: Vec<Site> = calls.iter().map(|&call| Site { call, is_in_loop: is_in_loop(call) }).collect();
    let mut changed = false;
    while let Some(site) = sites.pop() {
        let Some(template) = template_for(body, site.call).filter(|template| is_worthwhile(body, &own, site, template))
        else {
            continue;
        };
        body.remark("inline", false, body.pos_of(site.call), |_| format!("`{}` inlined", unit.name(template.func.id)));
        let first_new = body.value_count();
        inline_call(body, site.call, &template.func);
        (own.size, own.frame_bytes, changed) =
            (own.size + template.shape.size, own.frame_bytes + template.shape.frame_bytes, true);
        if template.is_absorbed {
            let loops = loops_of(&template.func);
            let calls = (first_new..body.value_count())
                .map(Value::new)
                .filter(|&inst| matches!(body.op(inst), Op::Call { .. }));
            sites.extend(
                calls.zip(loops).map(|(call, is_in_loop)| Site { call, is_in_loop: is_in_loop || site.is_in_loop }),
            );
        }
    }
    changed && cleanup(body)
}

/// For each call in a body, in the order of the layout, whether it lies in a loop.
fn loops_of(func: &Function) -> Vec<bool> {
    let cfg = Cfg::of(func);
    let loops = LoopForest::of(func, &cfg, &DomTree::of(func, &cfg));
    let calls = |block| func.insts(block).filter(|&inst| matches!(func.op(inst), Op::Call { .. }));
    func.layout
        .iter()
        .flat_map(|&block| std::iter::repeat_n(loops.innermost(block).is_some(), calls(block).count()))
        .collect()
}

fn is_worthwhile(body: &Body, own: &Shape, site: Site, template: &Template) -> bool {
    const MAX_FORCED_SIZE: u32 = 4_000_000;
    let (callee, shape) = (template.func.id, &template.shape);
    let flags = body.unit.flags(callee);
    if template.is_absorbed || flags.contains(FunctionFlags::ALWAYS_INLINE) {
        return own.size < MAX_FORCED_SIZE;
    }
    let (op @ Op::Call { args, .. }, Some(block)) = (*body.op(site.call), body.block_of(site.call)) else {
        return false;
    };
    let is_cold = flags.intersects(FunctionFlags::COLD | FunctionFlags::NO_RETURN)
        || body.terminator_op(block) == Op::Unreachable;
    let call_size = inst_size(body, op);
    if own.returns_twice || shape.size <= call_size || is_cold || body.wants_small_code() || own.size > MAX_CALLER_SIZE
    {
        return !own.returns_twice && shape.size <= call_size;
    }
    let decides =
        |(index, &arg): (usize, &Value)| shape.deciding_params >> index & 1 == 1 && body.is_constant(body.resolve(arg));
    let folds = body.list(args).iter().take(32).enumerate().any(decides);
    let is_nearly_sole = body.unit.facts[callee].references <= 2
        && body.unit.global(callee).is_some_and(|g| g.linkage == Linkage::Internal);
    let bonus = (1 << (u32::from(site.is_in_loop) + u32::from(folds) + u32::from(is_nearly_sole))).min(MAX_BONUS);
    shape.size <= size_limit(body.unit, callee) * bonus
        && (shape.frame_bytes == 0 || own.frame_bytes < 4 * MAX_FRAME_BYTES)
}

/// Replaces a call that fits by a copy of the callee. The result's uses wait for the next sweep.
pub fn inline_call(body: &mut Body, call: Value, callee: &Function) {
    let (Op::Call { args, sig, .. }, Some(block)) = (*body.op(call), body.block_of(call)) else { return };
    let args = SmallVec::<[Value; 8]>::from_slice(body.list(args));
    let (pos, after) = (body.pos_of(call), body.new_block());
    body.move_tail(body.next(call), after);
    body.remove(call);
    receive_result(body, call, after);
    body.move_into(block);
    body.cursor.pos = pos;
    let mut copier = Copier::new(callee, Some(pos));
    copier.set_block(callee.entry(), block);
    let params = callee.params(callee.entry());
    for (index, (&param, &arg)) in params.iter().zip(&args).enumerate() {
        let arg = match body.signatures[sig].passing(index) {
            Passing::ByValue { size, align } => pass_by_value(body, arg, size, align),
            Passing::Direct | Passing::Result => arg,
        };
        copier.set_value(param, arg);
    }
    callee.layout[1..].iter().for_each(|&block| copier.add_block(body, block));
    for (source, inst) in callee.layout.iter().flat_map(|&block| callee.insts(block).map(move |inst| (block, inst))) {
        body.move_into(copier.block(source));
        let pack = &args[params.len()..];
        match *callee.op(inst) {
            Op::Return(result) => {
                let result = result.filter(|_| body.ty(call) != Type::Void).map(|result| copier.value(body, result));
                let leaves = result.map(|result| leaves_of(body, result)).unwrap_or_default();
                body.jump(after, &leaves);
            }
            // A scope has no end marker, so it cannot outlive the function that it belongs to.
            Op::Restrict(pointer) => {
                let pointer = copier.value(body, pointer);
                copier.set_value(inst, pointer);
            }
            Op::Intrinsic { kind: Intrinsic::VaPack | Intrinsic::VaPackLength, .. } => {
                copier.set_value(inst, body.int(Type::I32, pack.len() as i64))
            }
            op => {
                copier.add_inst(body, inst, body.cursor.block);
                if let Op::Call { args, .. } = op
                    && callee
                        .list(args)
                        .last()
                        .is_some_and(|&last| matches!(callee.op(last), Op::Intrinsic { kind: Intrinsic::VaPack, .. }))
                {
                    let passing =
                        (0..pack.len()).map(|index| body.signatures[sig].passing(params.len() + index)).collect();
                    let inner = copier.value(body, inst);
                    spread_pack(body, inner, pack, passing);
                }
            }
        }
    }
    body.cfg_changed();
}

/// Gives the block after a call one parameter for each leaf of its result, so that no aggregate is merged.
fn receive_result(body: &mut Body, call: Value, after: Block) {
    let result = match body.ty(call) {
        Type::Void => return,
        ty @ Type::Aggregate(id) => {
            let fields = body.aggregate(id).fields.clone();
            let leaves: SmallVec<[Value; 4]> = fields.iter().map(|field| body.add_param(after, field.ty)).collect();
            body.move_before(body.first(after).expect("a terminator follows a call"));
            body.build(ty, &leaves)
        }
        ty => body.add_param(after, ty),
    };
    body.replace(call, result);
}

fn leaves_of(body: &mut Body, value: Value) -> SmallVec<[Value; 4]> {
    let Type::Aggregate(id) = body.ty(value) else { return SmallVec::from_slice(&[value]) };
    (0..).zip(body.aggregate(id).fields.clone()).map(|(index, field)| body.extract(value, index, field.ty)).collect()
}

fn pass_by_value(body: &mut Body, from: Value, size: u32, align: Align) -> Value {
    let (to, size) = (body.new_slot(size, align), body.size(size.into()));
    body.push(Op::Copy { to, from, size, align, kind: CopyKind::Disjoint, volatile: false }, Type::Void);
    to
}

/// Puts the variadic arguments of an inlined call in place of the last argument of `call`.
fn spread_pack(body: &mut Body, call: Value, pack: &[Value], pack_passing: Vec<Passing>) {
    let Op::Call { callee, args, sig, flags } = *body.op(call) else { return };
    let mut all = body.list(args).to_vec();
    all.pop();
    let mut signature = body.signatures[sig].clone();
    signature.passing.resize(all.len(), Passing::Direct);
    signature.passing.extend(pack_passing);
    all.extend(pack);
    signature.fixed = signature.fixed.map(|fixed| fixed.min(all.len() as u32));
    *body.op_mut(call) = Op::Call { callee, args: body.make_list(&all), sig: body.intern_signature(signature), flags };
}
