//! Plans the work on a module: callees before callers, and which functions their one caller absorbs.

use planum_ir::*;

use crate::inline::{MAX_FRAME_BYTES, Shape, call_fits, may_inline, size_limit};
use crate::references::{Node, Usage, data_references, is_root};
use crate::unit::{Rank, Unit};

/// Absorbing stops here, since allocating registers gets no better in larger functions.
const MAX_ABSORBED_SIZE: u32 = 1200;

/// Counts references, and finds the variables whose every access is known.
pub fn gather_facts(unit: &mut Unit, nodes: &[Node], is_live: &[bool]) {
    let module = unit.module;
    for (id, global) in &module.globals {
        let is_private = !is_root(global) && global.section.is_none() && global.is_defined() && unit.is_variable(id);
        let facts = &mut unit.facts[id];
        (facts.is_private, facts.is_unwritten, facts.references) = (is_private, is_private, is_root(global).into());
    }
    let in_data =
        module.globals.iter().filter(|(id, _)| is_live[id.index()]).flat_map(|(_, global)| data_references(global));
    let in_code = nodes.iter().flat_map(|node| node.references.iter().copied());
    for (id, usage) in in_code.chain(in_data.map(|id| (id, Usage::Taken))) {
        let facts = &mut unit.facts[id];
        facts.references += 1;
        facts.is_private &= matches!(usage, Usage::Read | Usage::Written);
        facts.is_unwritten &= usage == Usage::Read;
    }
}

/// Ranks the functions, and says by the index of each whether it is absorbed.
pub fn plan(unit: &mut Unit, nodes: &[Node]) -> Vec<bool> {
    let mut index_of: SecondaryMap<GlobalId, Option<usize>> = SecondaryMap::new();
    nodes.iter().enumerate().for_each(|(index, node)| index_of[node.func.id] = Some(index));
    let order = postorder(unit, nodes, &index_of);
    // Functions of one height do not wait for each other, so threads take them level by level.
    let mut heights: Vec<Option<u32>> = vec![None; nodes.len()];
    let mut shapes: Vec<Shape> = nodes.iter().map(|node| Shape::of(&node.func)).collect();
    let mut is_absorbed = vec![false; nodes.len()];
    for &caller in &order {
        let mut height = 0;
        let is_copied = is_copied_widely(unit, nodes[caller].func.id, &shapes[caller]);
        for &(id, usage) in &nodes[caller].references {
            let Some((callee, below)) = index_of[id].and_then(|callee| Some((callee, heights[callee]?))) else {
                continue;
            };
            height = height.max(below + 1);
            let (outer, inner) = (shapes[caller], shapes[callee]);
            if matches!(usage, Usage::Called(call) if call_fits(&nodes[caller].func, call, &nodes[callee].func))
                && !is_copied
                && should_absorb(unit, &outer, id, &inner)
            {
                is_absorbed[callee] = true;
                (shapes[caller].size, shapes[caller].frame_bytes) =
                    (outer.size + inner.size, outer.frame_bytes + inner.frame_bytes);
            }
        }
        heights[caller] = Some(height);
    }
    let mut by_height = order;
    by_height.sort_by_key(|&index| heights[index]);
    (0..).zip(by_height).for_each(|(rank, index)| unit.facts[nodes[index].func.id].rank = Some(Rank(rank)));
    unit.results.resize_with(nodes.len(), Default::default);
    is_absorbed
}

/// A small function with several callers must stay small, however large the slow path that it calls.
fn is_copied_widely(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let is_small = shape.size <= size_limit(unit, id) || unit.flags(id).contains(FunctionFlags::ALWAYS_INLINE);
    let is_external = unit.global(id).is_some_and(is_root);
    is_small
        && may_inline(unit, id, shape)
        && (unit.facts[id].references > 1 + u32::from(is_external) || !is_external && !unit.is_exact(id))
}

fn should_absorb(unit: &Unit, outer: &Shape, id: GlobalId, inner: &Shape) -> bool {
    let is_sole =
        unit.facts[id].references == 1 && unit.global(id).is_some_and(|global| global.linkage == Linkage::Internal);
    let is_small_code = unit.settings.opt_level == planum_target::OptLevel::Os;
    let is_cold = unit.flags(id).intersects(FunctionFlags::COLD | FunctionFlags::NO_RETURN) && !is_small_code;
    let fits = outer.size + inner.size <= MAX_ABSORBED_SIZE && inner.frame_bytes <= MAX_FRAME_BYTES;
    is_sole && fits && !is_cold && !outer.returns_twice && !inner.has_restrict && may_inline(unit, id, inner)
}

/// Each function after those that it names, except round a cycle.
fn postorder(unit: &Unit, nodes: &[Node], index_of: &SecondaryMap<GlobalId, Option<usize>>) -> Vec<usize> {
    let mut is_seen = vec![false; nodes.len()];
    let (mut order, mut stack) = (Vec::with_capacity(nodes.len()), Vec::new());
    // A search that started at an `always_inline` function could finish one of its callers first.
    let is_forced = |&index: &usize| unit.flags(nodes[index].func.id).contains(FunctionFlags::ALWAYS_INLINE);
    let is_entry = |&index: &usize| unit.global(nodes[index].func.id).is_some_and(is_root);
    let all = 0..nodes.len();
    for start in all.clone().filter(is_entry).chain(all.clone().filter(|index| !is_forced(index))).chain(all) {
        if !std::mem::replace(&mut is_seen[start], true) {
            stack.push((start, nodes[start].references.iter()));
        }
        while let Some((index, rest)) = stack.last_mut() {
            match rest.find_map(|&(id, _)| index_of[id].filter(|&next| !is_seen[next])) {
                Some(next) => {
                    is_seen[next] = true;
                    stack.push((next, nodes[next].references.iter()));
                }
                None => {
                    order.push(*index);
                    stack.pop();
                }
            }
        }
    }
    order
}
