//! Finds the calls and returns that `vzeroupper` must come before.
//!
//! Code without AVX runs slowly while the upper halves of the vector registers are in use. They are
//! taken to be so from any instruction on a wide vector until the next call, along every path.

use planum_ir::{Block, Function, Op, SecondaryMap, Type, Value};

const NARROW_BYTES: u32 = 16;

fn is_wide(func: &Function, value: Value) -> bool {
    match func.ty(value) {
        Type::Vector(vector) => vector.bytes() > NARROW_BYTES,
        _ => false,
    }
}

/// Walks a block that is entered in this state, and gives the state at its end.
fn walk(
    func: &Function,
    block: Block,
    is_dirty: bool,
    sites: &mut SecondaryMap<Value, bool>,
) -> bool {
    let mut is_dirty = is_dirty || func.params(block).iter().any(|&own| is_wide(func, own));
    for inst in func.insts(block) {
        let mut takes_wide = false;
        func.for_each_use(inst, |operand| takes_wide |= is_wide(func, operand));
        if matches!(func.op(inst), Op::Call { .. } | Op::Return(_)) {
            sites[inst] = is_dirty && !takes_wide;
            is_dirty = false;
        }
        is_dirty |= takes_wide || is_wide(func, inst);
    }
    is_dirty
}

pub fn find_sites(func: &Function, sites: &mut SecondaryMap<Value, bool>) {
    if !func.values().any(|(value, ..)| is_wide(func, value)) {
        return;
    }
    let mut starts_dirty = SecondaryMap::<Block, bool>::new();
    let mut pending = func.layout.clone();
    while let Some(block) = pending.pop() {
        if !walk(func, block, starts_dirty[block], sites) {
            continue;
        }
        for next in func.successors(block) {
            if !std::mem::replace(&mut starts_dirty[next], true) {
                pending.push(next);
            }
        }
    }
}
