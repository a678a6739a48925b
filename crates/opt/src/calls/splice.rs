//! Replaces a call by a copy of the callee.
//!
//! The copy gets slots of its own, and its own copy of each argument that is passed by value.

use planum_ir::*;
use planum_target::{Extensions, OptLevel};
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::copy::Copier;
use crate::calls::unwind;

/// Half of what a function can hold, which leaves room for the back end.
const MAX_AGGREGATES: usize = 1 << 15;

/// Whether a call agrees with the definition, which without a prototype it need not.
pub fn call_fits(caller: &Function, call: Value, callee: &Function) -> bool {
    let Op::Call {
        args, sig, flags, ..
    } = *caller.op(call)
    else {
        return false;
    };
    let same_type = |ours: Type, theirs: Type| match (ours, theirs) {
        (Type::Aggregate(a), Type::Aggregate(b)) => caller.aggregate(a) == callee.aggregate(b),
        _ => ours == theirs,
    };
    let (args, clauses) = unwind::split_clauses(caller, args, sig);
    let params = callee.params(callee.entry());
    let own = &callee.signatures[callee.sig];
    let fits = |(index, (&arg, &param)): (usize, (&Value, &Value))| {
        same_type(caller.ty(arg), callee.ty(param))
            && caller.signatures[sig].passing(index) == own.passing(index)
    };
    (args.len() == params.len() || args.len() > params.len() && own.fixed.is_some())
        && args.iter().zip(params).enumerate().all(fits)
        && (caller.ty(call) == Type::Void || same_type(caller.ty(call), callee.result))
        && (args.len() > params.len() || !ends_in_pack(caller, args))
        && !flags.contains(CallFlags::RETURNS_TWICE)
        && (clauses.is_empty() || unwind::can_pass_on(caller, clauses, callee))
        && caller.aggregates().len() + callee.aggregates().len() < MAX_AGGREGATES
        && has_extensions_for(caller, callee)
        && has_registers_for(caller, callee)
}

fn has_registers_for(caller: &Function, callee: &Function) -> bool {
    let is_general =
        |(_, _, ty): (Value, &Op, Type)| !ty.is_float() && !matches!(ty, Type::Vector(_));
    let lacks_more = caller.options.rules - callee.options.rules;
    !lacks_more.contains(planum_target::Rules::GENERAL_REGISTERS_ONLY)
        || callee.values().all(is_general)
}

/// The callee's code must be allowed in the caller. Wide vectors are passed as the instruction
/// sets allow, so a callee that passes any needs the same sets.
fn has_extensions_for(caller: &Function, callee: &Function) -> bool {
    const ALWAYS_PASSED_ALIKE: u32 = 16;
    let ours = caller.options.extensions.unwrap_or_default();
    let theirs = callee.options.extensions.unwrap_or_default();
    let is_wide = |value: Value| callee.size_of(callee.ty(value)) > ALWAYS_PASSED_ALIKE;
    let passes_wide_value = |(call, op, _): (Value, &Op, Type)| match *op {
        Op::Call { args, .. } => is_wide(call) || callee.list(args).iter().copied().any(is_wide),
        _ => false,
    };
    let adds_registers = (ours - theirs).intersects(Extensions::AVX | Extensions::AVX512F);
    ours.contains(theirs) && !(adds_registers && callee.values().any(passes_wide_value))
}

/// Replaces a call that fits by a copy of the callee. The result's uses wait for the next sweep.
pub fn inline_call(body: &mut Body, call: Value, callee: &Function) {
    let (Op::Call { args, sig, .. }, Some(block)) = (*body.op(call), body.block_of(call)) else {
        return;
    };
    let (args, clauses) = unwind::split_clauses(body, args, sig);
    let args = SmallVec::<[Value; 8]>::from_slice(args);
    let clauses = SmallVec::<[Value; 2]>::from_slice(clauses);
    let pos = own_position(body, call);
    let after = body.new_block();
    let rest = body.next(call);
    body.move_tail(rest, after);
    body.remove(call);
    receive_result(body, call, after);
    body.move_into(block);
    body.pos = pos;
    body.adopt_options(&callee.options);
    let mut copier = Copier::new(callee, Some(pos));
    copier.set_block(callee.entry(), block);
    let params = callee.params(callee.entry());
    for (index, (&param, &arg)) in params.iter().zip(&args).enumerate() {
        let arg = match body.signatures[sig].passing(index) {
            Passing::ByValue { size, align } => pass_by_value(body, arg, size, align),
            Passing::Direct | Passing::Result | Passing::Chain | Passing::Clause => arg,
        };
        copier.set_value(param, arg);
    }
    let first_slot = body.slots.len();
    let before_copy = body.last(block);
    for &block in callee.layout[1..].iter() {
        copier.add_block(body, block);
    }
    for (source, inst) in callee
        .layout
        .iter()
        .flat_map(|&block| callee.insts(block).map(move |inst| (block, inst)))
    {
        body.move_into(copier.block(source));
        let pack = &args[params.len()..];
        match *callee.op(inst) {
            Op::Return(result) => {
                let mut leaves = SmallVec::new();
                if let Some(result) = result
                    && body.ty(call) != Type::Void
                {
                    let result = copier.value(body, result);
                    leaves = leaves_of(body, result);
                }
                body.jump(after, &leaves);
            }
            // A scope has no end marker, so it cannot outlive the function that it belongs to. The
            // inliner leaves alone the loops that would miss it.
            Op::Restrict(pointer) => {
                let pointer = copier.value(body, pointer);
                copier.set_value(inst, pointer);
            }
            Op::Intrinsic {
                kind: Intrinsic::VaPack | Intrinsic::VaPackLength,
                ..
            } => copier.set_value(inst, length_of_pack(body, pack)),
            op => {
                copier.add_inst(body, inst, body.block);
                if matches!(op, Op::Call { args, .. } if ends_in_pack(callee, callee.list(args))) {
                    let passing = (0..pack.len())
                        .map(|index| body.signatures[sig].passing(params.len() + index))
                        .collect();
                    let inner = copier.value(body, inst);
                    spread_pack(body, inner, pack, passing);
                }
            }
        }
    }
    copier.carry_variables(body);
    if !clauses.is_empty() {
        let is_call = |&inst: &Value| matches!(callee.op(inst), Op::Call { .. });
        let calls: Vec<Value> = callee
            .all_insts()
            .filter(is_call)
            .map(|inst| copier.value(body, inst))
            .collect();
        unwind::pass_on(body, &calls, &clauses, rest, after);
    }
    if body.settings.opt_level != OptLevel::O0 || is_sanitized(body) {
        let first = before_copy.map_or(body.first(block), |inst| body.next(inst));
        mark_lifetimes(
            body,
            first_slot,
            first.expect("the copy has a terminator"),
            after,
        );
    }
}

/// A position that only this call has. A debugger tells the copies of a function apart by that.
fn own_position(func: &mut Function, call: Value) -> Pos {
    let shared = func.pos_of(call);
    match &mut func.tracking {
        Some(tracking) if shared != Pos::NONE => {
            let own = func.positions.push(func.positions[shared]);
            tracking.sites[own] = tracking.sites[shared];
            own
        }
        _ => shared,
    }
}

/// The address sanitizer finds uses of a slot after its lifetime.
fn is_sanitized(body: &Body) -> bool {
    body.settings
        .instrumentation
        .has(planum_target::Probes::ADDRESS)
}

/// Says that the large slots of a copy are in use only while it runs, so that copies share them.
/// They are those from `first_slot` on. The copy starts at `first` and returns to `after`.
fn mark_lifetimes(body: &mut Body, first_slot: usize, first: Value, after: Block) {
    /// Smaller slots mostly become values, and gain little if they do not.
    const LEAST_BYTES: u32 = 32;
    let least_bytes = if is_sanitized(body) { 0 } else { LEAST_BYTES };
    let is_large = |slot: &Slot| body.slots[*slot].size >= least_bytes;
    let mut unmarked: Vec<Slot> = (first_slot..body.slots.len())
        .map(Slot::new)
        .filter(is_large)
        .collect();
    let Some(&lowest) = unmarked.first() else {
        return;
    };
    let mut is_marked = vec![false; body.slots.len() - lowest.index()];
    let copied = (first.index()..body.value_count()).map(Value::new);
    for slot in copied.filter_map(|inst| body.marked_slot(inst)) {
        if slot >= lowest {
            is_marked[slot.index() - lowest.index()] = true;
        }
    }
    body.move_to_start(after);
    for &slot in &unmarked {
        mark(body, Intrinsic::LifetimeEnd, slot);
    }
    unmarked.retain(|slot| !is_marked[slot.index() - lowest.index()]);
    body.move_before(first);
    for slot in unmarked {
        mark(body, Intrinsic::LifetimeStart, slot);
    }
}

fn mark(body: &mut Body, kind: Intrinsic, slot: Slot) {
    let address = body.slot_address(slot, 0);
    body.intrinsic(Type::Void, kind, &[address]);
}

/// Gives the block after a call one parameter for each leaf of its result, so that no aggregate is
/// merged.
fn receive_result(body: &mut Body, call: Value, after: Block) {
    let result = match body.ty(call) {
        Type::Void => return,
        ty @ Type::Aggregate(id) => {
            let fields = body.aggregate(id).fields.clone();
            let leaves: SmallVec<[Value; 4]> = fields
                .iter()
                .map(|field| body.add_param(after, field.ty))
                .collect();
            body.move_to_start(after);
            body.build(ty, &leaves)
        }
        ty => body.add_param(after, ty),
    };
    body.replace(call, result);
}

fn leaves_of(body: &mut Body, value: Value) -> SmallVec<[Value; 4]> {
    let Type::Aggregate(id) = body.ty(value) else {
        return SmallVec::from_slice(&[value]);
    };
    let count = body.aggregate(id).fields.len() as u32;
    (0..count).map(|index| body.extract(value, index)).collect()
}

fn pass_by_value(body: &mut Body, from: Value, size: u32, align: Align) -> Value {
    let to = body.new_slot(SlotData::plain(size, align));
    body.copy(to, from, size.into(), align);
    to
}

fn ends_in_pack(func: &Function, args: &[Value]) -> bool {
    args.last().is_some_and(|&last| {
        matches!(
            func.op(last),
            Op::Intrinsic {
                kind: Intrinsic::VaPack,
                ..
            }
        )
    })
}

/// The caller may hand on its own variadic arguments, which are counted when it is inlined in its
/// turn.
fn length_of_pack(body: &mut Body, pack: &[Value]) -> Value {
    if !ends_in_pack(body, pack) {
        return body.int(Type::I32, pack.len() as i64);
    }
    let handed_on = body.intrinsic(Type::I32, Intrinsic::VaPackLength, &[]);
    body.binary_imm(BinaryOp::Add, handed_on, pack.len() as i64 - 1)
}

/// Puts the variadic arguments of an inlined call in place of the last argument of `call`.
fn spread_pack(body: &mut Body, call: Value, pack: &[Value], pack_passing: Vec<Passing>) {
    let Op::Call {
        callee,
        args,
        sig,
        flags,
    } = *body.op(call)
    else {
        return;
    };
    let mut all = body.list(args).to_vec();
    all.pop();
    let mut signature = body.signatures[sig].clone();
    signature.passing.resize(all.len(), Passing::Direct);
    signature.passing.extend(pack_passing);
    all.extend(pack);
    signature.fixed = signature.fixed.map(|fixed| fixed.min(all.len() as u32));
    *body.op_mut(call) = Op::Call {
        callee,
        args: body.make_list(&all),
        sig: body.intern_signature(signature),
        flags,
    };
}
