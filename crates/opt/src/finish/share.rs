//! Keeps one copy of code that several paths have in common: the same start of both arms of a
//! branch moves up, and the same end of two blocks with one successor moves down.
//!
//! Every path runs the same operations on the same operands as before, and none passes a write.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::unit::shape::inst_size;

/// How many earlier blocks with the same last instruction a block is compared with.
const MAX_CANDIDATES: usize = 8;
/// Merging two ends can make their predecessors end alike, which takes another round.
const MAX_ROUNDS: usize = 6;
/// The longest common end that one round finds.
const MAX_LENGTH: usize = 64;
/// How far into each arm a common start is looked for.
const MAX_LOOKAHEAD: usize = 6;

/// An instruction without its operands. `None` if it may not stand for another.
fn outline(body: &Body, inst: Value) -> Option<(Op, Type)> {
    let blank = Value::new(0);
    let none = ValueList::new();
    let op = match *body.op(inst) {
        Op::Unary { op, .. } => Op::Unary { op, arg: blank },
        Op::Binary { op, .. } => Op::Binary {
            op,
            wrap: Wrap::empty(),
            lhs: blank,
            rhs: blank,
        },
        Op::IntCompare { cond, .. } => Op::IntCompare {
            cond,
            lhs: blank,
            rhs: blank,
        },
        Op::FloatCompare { cond, signals, .. } => Op::FloatCompare {
            signals,
            cond,
            lhs: blank,
            rhs: blank,
        },
        Op::Cast { op, .. } => Op::Cast { op, arg: blank },
        Op::Select { .. } => Op::Select {
            cond: blank,
            then: blank,
            otherwise: blank,
        },
        Op::Index { stride, .. } => Op::Index {
            base: blank,
            index: blank,
            stride,
        },
        Op::Build(_) => Op::Build(none),
        Op::Extract { index, .. } => Op::Extract { from: blank, index },
        Op::Load { offset, access, .. } => Op::Load {
            addr: blank,
            offset,
            access,
        },
        Op::Store { offset, access, .. } => Op::Store {
            addr: blank,
            offset,
            value: blank,
            access,
        },
        Op::Copy {
            size,
            align,
            kind,
            volatile,
            ..
        } => Op::Copy {
            to: blank,
            from: blank,
            size: if body.is_constant(size) { size } else { blank },
            align,
            kind,
            volatile,
        },
        Op::Fill {
            size,
            align,
            volatile,
            ..
        } => Op::Fill {
            to: blank,
            byte: blank,
            size: if body.is_constant(size) { size } else { blank },
            align,
            volatile,
        },
        // Its clauses must stay constants.
        Op::Call { sig, .. } if body.signatures[sig].clause_count() > 0 => return None,
        Op::Call {
            callee, sig, flags, ..
        } => Op::Call {
            callee: if body.is_constant(callee) {
                callee
            } else {
                blank
            },
            args: none,
            sig,
            flags,
        },
        _ => return None,
    };
    Some((op, body.ty(inst)))
}

fn uses_of(body: &Body, inst: Value) -> SmallVec<[Value; 8]> {
    let mut uses = SmallVec::new();
    body.for_each_use(inst, |value| uses.push(value));
    uses
}

/// The instruction that is kept promises only what both did.
fn weaken(body: &mut Body, kept: Value, dropped: Value) {
    let promised = body.wrap_of(dropped);
    if let Op::Binary { wrap, .. } = body.op_mut(kept) {
        *wrap &= promised;
    }
}

pub fn share_code(body: &mut Body) -> bool {
    let mut changed = hoist_common_starts(body);
    body.apply_replacements();
    for _ in 0..MAX_ROUNDS {
        if !merge_common_ends(body) {
            break;
        }
        changed = cleanup(body);
    }
    changed
}

/// Has all returns but those of tail calls go to one block, so that a branch can lead straight
/// there.
pub fn share_returns(body: &mut Body) -> bool {
    let is_tail_call =
        |inst| matches!(*body.op(inst), Op::Call { flags, .. } if flags.contains(CallFlags::TAIL));
    let ends = body.layout.iter().map(|&block| body.terminator(block));
    let returns: Vec<Value> = ends
        .filter(|&end| {
            matches!(body.op(end), Op::Return(_)) && !body.previous(end).is_some_and(is_tail_call)
        })
        .collect();
    let ty = body.result;
    if returns.len() < 2 || !ty.is_scalar() && ty != Type::Void {
        return false;
    }
    let exit = body.new_block();
    let pos = body.pos_of(returns[returns.len() - 1]);
    let result = (ty != Type::Void).then(|| body.add_param(exit, ty));
    body.append(exit, Op::Return(result), Type::Void, pos);
    for end in returns {
        let Op::Return(value) = *body.op(end) else {
            continue;
        };
        *body.op_mut(end) = Op::Jump(body.make_edge(exit, value.as_slice()));
    }
    cleanup(body)
}

/// Looks a few instructions into each arm, past those that write nothing.
fn hoist_common_starts(body: &mut Body) -> bool {
    let cfg = body.cfg();
    let mut changed = false;
    for &block in cfg.rpo().iter().rev() {
        let Op::Branch { edges, .. } = body.terminator_op(block) else {
            continue;
        };
        let arms = [0, 1].map(|index| body.edges[edges.get(index)].target);
        if arms.iter().any(|&arm| cfg.preds(arm).len() != 1) {
            continue;
        }
        while let Some((kept, dropped)) = common_start(body, arms) {
            weaken(body, kept, dropped);
            body.move_to_end(kept, block);
            body.replace_inst(dropped, kept);
            changed = true;
        }
    }
    changed
}

fn common_start(body: &mut Body, arms: [Block; 2]) -> Option<(Value, Value)> {
    let [first, second] = arms.map(|arm| {
        let mut ready = SmallVec::<[Value; 8]>::new();
        let insts: SmallVec<[Value; 8]> = body.insts(arm).take(MAX_LOOKAHEAD).collect();
        for (at, inst) in insts.into_iter().enumerate() {
            body.resolve_uses(inst);
            let has_effects = body.op(inst).effect() == Effect::Writes;
            // A constant offset or a comparison costs nothing where it is used.
            let is_free = matches!(
                *body.op(inst),
                Op::Index { .. } | Op::IntCompare { .. } | Op::Build(_)
            );
            if (at == 0 || !has_effects)
                && !is_free
                && uses_of(body, inst)
                    .iter()
                    .all(|&value| body.block_of(value) != Some(arm))
            {
                ready.push(inst);
            }
            if has_effects {
                break;
            }
        }
        ready
    });
    let are_alike = |&(a, b): &(Value, Value)| {
        outline(body, a).is_some_and(|own| outline(body, b) == Some(own))
            && uses_of(body, a) == uses_of(body, b)
    };
    first
        .iter()
        .flat_map(|&a| second.iter().map(move |&b| (a, b)))
        .find(are_alike)
}

/// The last instructions of two blocks, and the pairs of values that they use in each other's
/// place.
#[derive(Clone, Default)]
struct CommonEnd {
    length: usize,
    differences: SmallVec<[(Value, Value); 4]>,
    gain: i32,
}

fn merge_common_ends(body: &mut Body) -> bool {
    let cfg = body.cfg();
    let doms = body.doms();
    let mut seen: FxHashMap<_, SmallVec<[Block; 2]>> = FxHashMap::default();
    let mut changed = false;
    for &block in cfg.rpo() {
        // The values of such a block are used nowhere else.
        let successor = match body.terminator_op(block) {
            Op::Jump(edge) if doms.span(block).len() == 1 => Ok(body.edges[edge].target),
            op @ (Op::Return(_) | Op::Unreachable) => Err(op == Op::Unreachable),
            _ => continue,
        };
        let Some(last) = body
            .previous(body.terminator(block))
            .and_then(|inst| outline(body, inst))
        else {
            continue;
        };
        let alike = seen.entry((successor, last)).or_default();
        let matches = alike
            .iter()
            .enumerate()
            .rev()
            .take(MAX_CANDIDATES)
            .map(|(at, &other)| (at, common_end(body, other, block)));
        match matches
            .max_by_key(|(_, end)| end.gain)
            .filter(|(_, end)| end.gain > 0)
        {
            Some((at, end)) => {
                alike[at] = merge_end(body, alike[at], block, &end);
                changed = true;
            }
            None => alike.push(block),
        }
    }
    changed
}

fn common_end(body: &Body, first: Block, second: Block) -> CommonEnd {
    let mut best = CommonEnd::default();
    let mut end = CommonEnd::default();
    let mut saved = 0;
    let mut given = 0;
    for (a, b) in body
        .insts_backward(first)
        .zip(body.insts_backward(second))
        .take(MAX_LENGTH)
    {
        let ours = uses_of(body, a);
        let theirs = uses_of(body, b);
        let is_alike =
            end.length == 0 || outline(body, a).is_some_and(|own| outline(body, b) == Some(own));
        if !is_alike
            || ours.len() != theirs.len()
            || end.differences.iter().any(|&(x, y)| (x == a) != (y == b))
        {
            break;
        }
        end.differences.retain(|pair| pair.0 != a);
        // Elsewhere a constant is part of the instruction, and would need one of its own.
        let takes_registers = matches!(
            body.op(a),
            Op::Call { .. } | Op::Jump(_) | Op::Return(_) | Op::Build(_)
        );
        for (at, (&x, &y)) in ours
            .iter()
            .zip(&theirs)
            .enumerate()
            .filter(|(_, (x, y))| x != y)
        {
            let is_stored = matches!(body.op(a), Op::Store { .. }) && at == 1;
            let is_immediate =
                (body.is_constant(x) || body.is_constant(y)) && !takes_registers && !is_stored;
            if body.ty(x) != body.ty(y) || is_immediate {
                return best;
            }
            if !end.differences.contains(&(x, y)) {
                end.differences.push((x, y));
            }
        }
        if end.length == 0 {
            given = end.differences.len();
        }
        end.length += 1;
        saved += inst_size(body, *body.op(a)) as i32;
        let is_passable =
            |&(x, _): &(Value, Value)| body.ty(x).is_scalar() && body.ty(x) != Type::I1;
        end.gain = saved - end.differences.len().saturating_sub(given) as i32;
        if end.gain > best.gain && end.differences.iter().all(is_passable) {
            best = end.clone();
        }
    }
    best
}

/// Moves the common end of the first block into a new one, which it gives, and has both jump there.
fn merge_end(body: &mut Body, first: Block, second: Block, end: &CommonEnd) -> Block {
    let shared = body.new_block();
    let mut params = SmallVec::<[Value; 4]>::new();
    for &(value, _) in &end.differences {
        let ty = body.ty(value);
        params.push(body.add_param(shared, ty));
    }
    let pairs: Vec<(Value, Value)> = body
        .insts_backward(first)
        .zip(body.insts_backward(second))
        .take(end.length)
        .collect();
    body.pos = body.pos_of(pairs[0].0);
    for &(kept, dropped) in pairs.iter().rev() {
        let mut theirs = uses_of(body, dropped).into_iter();
        body.map_uses(kept, |ours| {
            let pair = (ours, theirs.next().unwrap_or(ours));
            end.differences
                .iter()
                .position(|&known| known == pair)
                .map_or(ours, |at| params[at])
        });
        weaken(body, kept, dropped);
        body.remove(kept);
        body.remove(dropped);
        body.insert(kept, shared, None);
    }
    let (ours, theirs): (Vec<Value>, Vec<Value>) = end.differences.iter().copied().unzip();
    for (block, args) in [(first, ours), (second, theirs)] {
        body.move_into(block);
        body.jump(shared, &args);
    }
    shared
}
