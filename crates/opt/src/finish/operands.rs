//! Spells out the parts of operands that take a machine with short offsets an instruction of their
//! own, where that saves one.
//!
//! Each rewrite gives the same bits as before. They come after the last folding, which would undo
//! them.

use planum_ir::*;
use rustc_hash::FxHashMap;

use crate::body::Body;

pub fn expose_operands(body: &mut Body) -> bool {
    if !body.target.record().features.has_short_offsets {
        return false;
    }
    let doms = body.doms();
    let mut far_bases = FxHashMap::default();
    let mut changed = false;
    body.edit_all(|body, inst| {
        changed |= share_far_base(body, &doms, &mut far_bases, inst)
            .or_else(|| subtract_index(body, inst))
            .is_some()
    });
    changed
}

/// Has the accesses far into one object share the part of their offsets that 16 bits cannot hold.
fn share_far_base(
    body: &mut Body,
    doms: &DomTree,
    known: &mut FxHashMap<(Value, i32), Value>,
    inst: Value,
) -> Option<()> {
    let (Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. }) = *body.op(inst) else {
        return None;
    };
    let high = Some(offset.checked_sub((offset as i16).into())?)
        .filter(|&high| high != 0 && !body.is_constant(addr))?;
    body.move_before(inst);
    let base = far_base(body, doms, known, addr, high);
    if let Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. } = body.op_mut(inst) {
        *addr = base;
        *offset -= high;
    }
    Some(())
}

/// `addr + high`. The elements of an array share the sum of its start.
fn far_base(
    body: &mut Body,
    doms: &DomTree,
    known: &mut FxHashMap<(Value, i32), Value>,
    addr: Value,
    high: i32,
) -> Value {
    if let Some(&sum) = known.get(&(addr, high))
        && (body.block_of(sum)).is_some_and(|home| doms.dominates(home, body.block))
    {
        return sum;
    }
    let sum = match *body.op(addr) {
        Op::Index {
            base,
            index,
            stride,
        } if is_plain_base(body, base) && !body.is_constant(index) => {
            let base = far_base(body, doms, known, base, high);
            body.push(
                Op::Index {
                    base,
                    index,
                    stride,
                },
                Type::Ptr,
            )
        }
        _ => {
            // The move keeps the back end from folding the sum into each access again.
            let sum = body.offset(addr, high.into());
            body.push(Op::Move(sum), Type::Ptr)
        }
    };
    known.insert((addr, high), sum);
    sum
}

/// Whether it is a variable, and no more than one index away from the start of its object.
fn is_plain_base(body: &Body, base: Value) -> bool {
    match *body.op(base) {
        Op::Index { base, .. } => !matches!(body.op(base), Op::Index { .. }),
        _ => !body.is_constant(base),
    }
}

/// Makes `p + -n` one subtraction.
fn subtract_index(body: &mut Body, inst: Value) -> Option<()> {
    let Op::Index {
        base,
        index,
        stride,
    } = *body.op(inst)
    else {
        return None;
    };
    if body.is_constant(base) {
        return None;
    }
    let count = body.as_negation(index)?;
    body.move_before(inst);
    let lhs = body.bitcast(base, body.index_type());
    let rhs = body.binary_imm(BinaryOp::Mul, count, stride.into());
    *body.op_mut(inst) = Op::Cast {
        op: CastOp::Bitcast,
        arg: body.binary(BinaryOp::Sub, lhs, rhs),
    };
    Some(())
}

/// Sets the constants that a taken edge passes before its branch. One of them can then fill the
/// delay slot, and the edge needs no jump of its own. Call it once the layout is settled.
pub fn preset_arguments(body: &mut Body) -> bool {
    if !body.target.record().features.has_delay_slots {
        return false;
    }
    for at in 0..body.layout.len() {
        let block = body.layout[at];
        let next = body.layout.get(at + 1).copied();
        if let Op::Branch { edges, .. } = body.terminator_op(block) {
            body.move_before_terminator(block);
            for edge in edges.iter() {
                if Some(body.edges[edge].target) != next {
                    preset_edge(body, edge);
                }
            }
        }
    }
    true
}

fn preset_edge(body: &mut Body, edge: EdgeId) {
    for index in 0..body.edge_args(edge).len() {
        let arg = body.edge_args(edge)[index];
        let is_word = matches!(
            body.ty(arg),
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::Ptr
        );
        if is_word && body.is_constant(arg) && !body.is_undef(arg) {
            let preset = body.push(Op::Move(arg), body.ty(arg));
            body.set_arg(edge, index, preset);
        }
    }
}
