//! Plans the work on a module: callees before callers, and which functions their one caller
//! absorbs.

use planum_ir::*;

use crate::calls::inline::{MAX_FRAME_BYTES, may_inline, size_limit};
use crate::calls::splice::call_fits;
use crate::module::references::{Node, Usage, data_references, is_root};
use crate::unit::shape::Shape;
use crate::unit::{Turn, Unit};

/// Absorbing stops here, since allocating registers gets no better in larger functions.
const MAX_ABSORBED_SIZE: u32 = 1200;
/// Small code gains from every call and frame that goes.
const MAX_ABSORBED_SIZE_IF_SMALL: u32 = 6000;

/// Counts references, and finds the variables whose every access is known.
pub fn gather_facts(unit: &mut Unit, nodes: &[Node], is_live: &[bool]) {
    let module = unit.module;
    for (id, global) in &module.globals {
        let is_private = !is_root(global)
            && global.section.is_none()
            && global.is_defined()
            && unit.is_variable(id);
        let facts = &mut unit.facts[id];
        facts.is_private = is_private;
        facts.is_unwritten = is_private;
        facts.references = is_root(global).into();
    }
    let in_data = module
        .globals
        .iter()
        .filter(|(id, _)| is_live[id.index()])
        .flat_map(|(_, global)| data_references(global));
    let in_code = nodes
        .iter()
        .flat_map(|node| node.references.iter().copied());
    for (id, usage) in in_code.chain(in_data.map(|id| (id, Usage::Taken))) {
        let facts = &mut unit.facts[id];
        facts.references += 1;
        facts.is_private &= matches!(usage, Usage::Read | Usage::Written);
        facts.is_unwritten &= usage == Usage::Read;
    }
}

/// Gives turns to the functions, and says by the index of each whether it is absorbed.
pub fn plan(unit: &mut Unit, nodes: &[Node]) -> Vec<bool> {
    let mut index_of: SecondaryMap<GlobalId, Option<usize>> = SecondaryMap::new();
    for (index, node) in nodes.iter().enumerate() {
        index_of[node.func.id] = Some(index);
    }
    let mut shapes: Vec<Shape> = nodes.iter().map(|node| Shape::of(&node.func)).collect();
    let named = |node: &Node| {
        node.references
            .iter()
            .filter_map(|&(id, _)| index_of[id])
            .collect()
    };
    let mut callees: Vec<Vec<usize>> = nodes.iter().map(named).collect();
    // A cycle has to be cut somewhere. Cutting it below its small functions lets all the others
    // inline those.
    let cycle_of = cycles(&callees);
    let is_small: Vec<bool> = nodes
        .iter()
        .zip(&shapes)
        .map(|(node, shape)| is_copied_widely(unit, node.func.id, shape))
        .collect();
    for (caller, callees) in callees
        .iter_mut()
        .enumerate()
        .filter(|&(caller, _)| is_small[caller])
    {
        callees.retain(|&callee| is_small[callee] || cycle_of[callee] != cycle_of[caller]);
    }
    let order = postorder(&callees);
    // Functions of one height do not wait for each other, so threads take them level by level.
    let mut heights: Vec<Option<u32>> = vec![None; nodes.len()];
    let mut is_absorbed = vec![false; nodes.len()];
    for &caller in &order {
        let mut height = 0;
        for &(id, usage) in &nodes[caller].references {
            let Some((callee, below)) =
                index_of[id].and_then(|callee| Some((callee, heights[callee]?)))
            else {
                continue;
            };
            height = height.max(below + 1);
            let outer = shapes[caller];
            let inner = shapes[callee];
            if let Usage::Called(call) = usage
                && call_fits(&nodes[caller].func, call, &nodes[callee].func)
                && !is_small[caller]
                && should_absorb(unit, &outer, id, &inner)
            {
                is_absorbed[callee] = true;
                shapes[caller].size = outer.size + inner.size;
                shapes[caller].frame_bytes = outer.frame_bytes + inner.frame_bytes;
            }
        }
        heights[caller] = Some(height);
    }
    let mut by_height = order;
    by_height.sort_by_key(|&index| heights[index]);
    for (turn, index) in (0..).zip(by_height) {
        unit.facts[nodes[index].func.id].turn = Some(Turn(turn));
    }
    unit.results.resize_with(nodes.len(), Default::default);
    is_absorbed
}

/// A small function with several callers must stay small, however large the slow path that it
/// calls.
fn is_copied_widely(unit: &Unit, id: GlobalId, shape: &Shape) -> bool {
    let is_small =
        shape.size <= size_limit(unit, id) || unit.flags(id).contains(FunctionFlags::ALWAYS_INLINE);
    let is_external = unit.global(id).is_some_and(is_root);
    is_small
        && may_inline(unit, id, shape)
        && unit.facts[id].references > 1 + u32::from(is_external)
}

fn should_absorb(unit: &Unit, outer: &Shape, id: GlobalId, inner: &Shape) -> bool {
    let is_sole = unit.facts[id].references == 1
        && unit
            .global(id)
            .is_some_and(|global| global.linkage == Linkage::Internal);
    let is_small_code = unit.settings.opt_level == planum_target::OptLevel::Os;
    let is_cold = unit
        .flags(id)
        .intersects(FunctionFlags::COLD | FunctionFlags::NO_RETURN)
        && !is_small_code;
    let limit = if is_small_code {
        MAX_ABSORBED_SIZE_IF_SMALL
    } else {
        MAX_ABSORBED_SIZE
    };
    let fits = outer.size + inner.size <= limit && inner.frame_bytes <= MAX_FRAME_BYTES;
    is_sole
        && fits
        && !is_cold
        && !outer.returns_twice
        && !outer.is_unoptimized
        && !inner.has_restrict
        && may_inline(unit, id, inner)
}

/// Each function after those that it names, except round a cycle.
fn postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut is_seen = vec![false; edges.len()];
    let mut order = Vec::with_capacity(edges.len());
    for start in 0..edges.len() {
        search(edges, start, &mut is_seen, |done| order.push(done));
    }
    order
}

/// Names the strongly connected component of each function, by Kosaraju's method.
fn cycles(callees: &[Vec<usize>]) -> Vec<usize> {
    let mut callers = vec![Vec::new(); callees.len()];
    for (caller, callees) in callees.iter().enumerate() {
        for &callee in callees.iter() {
            callers[callee].push(caller);
        }
    }
    let mut is_seen = vec![false; callees.len()];
    let mut cycle_of = vec![0; callees.len()];
    for leader in postorder(callees).into_iter().rev() {
        search(&callers, leader, &mut is_seen, |member| {
            cycle_of[member] = leader
        });
    }
    cycle_of
}

/// Goes depth first from `start`, and calls `finish` for each new node as it leaves it.
fn search(edges: &[Vec<usize>], start: usize, is_seen: &mut [bool], mut finish: impl FnMut(usize)) {
    if is_seen[start] {
        return;
    }
    is_seen[start] = true;
    let mut stack = vec![(start, edges[start].iter())];
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|&&next| !is_seen[next]) {
            Some(&next) => {
                is_seen[next] = true;
                stack.push((next, edges[next].iter()));
            }
            None => {
                finish(*node);
                stack.pop();
            }
        }
    }
}
