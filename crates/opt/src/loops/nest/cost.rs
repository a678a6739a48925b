//! The cost model: how many cache lines a nest would touch with each loop innermost.

use super::model::{LoopNode, Nest, Node, Reference};
use super::poly::{Monomial, Var};
use super::recognize::UNKNOWN_TRIPS;

pub const LINE_BYTES: i64 = 64;

/// The cache lines that one turn of the loop with this index costs a reference.
pub fn lines_per_turn(reference: &Reference, index: Var, trips: f64) -> f64 {
    match stride_of(reference, index) {
        Some(0) => 1.0 / trips,
        Some(bytes) if bytes < LINE_BYTES => bytes as f64 / LINE_BYTES as f64,
        _ => 1.0,
    }
}

/// `None` if it is symbolic or unknown.
pub fn stride_of(reference: &Reference, index: Var) -> Option<i64> {
    reference
        .place
        .as_ref()?
        .offset
        .factor_of(index)
        .as_constant()
        .map(i64::abs)
}

/// How far one turn moves a reference, in bytes. A symbol is taken for the length of a row.
pub fn likely_stride(reference: &Reference, index: Var) -> f64 {
    let Some(place) = &reference.place else {
        return 0.0;
    };
    let size_of = |(symbols, factor): &(Monomial, i64)| {
        *factor as f64 * UNKNOWN_TRIPS.powi(symbols.len() as i32)
    };
    let stride = place.offset.factor_of(index);
    stride.terms().iter().map(size_of).sum::<f64>().abs()
}

/// Whether a turn of the loop stays within a cache line, but does move.
pub fn is_near(reference: &Reference, each: &LoopNode) -> bool {
    stride_of(reference, each.index).is_some_and(|bytes| 0 < bytes && bytes < LINE_BYTES)
}

pub fn is_fixed(reference: &Reference, each: &LoopNode) -> bool {
    stride_of(reference, each.index) == Some(0)
}

/// Whether two references share their cache lines: they lie within a line, or at most two turns
/// apart.
fn are_grouped(a: &Reference, b: &Reference, index: Var) -> bool {
    let (Some(a), Some(b)) = (&a.place, &b.place) else {
        return false;
    };
    let gap = &a.offset - &b.offset;
    let stride = a.offset.factor_of(index);
    let is_near = gap
        .as_constant()
        .is_some_and(|bytes| bytes.abs() <= LINE_BYTES);
    a.base == b.base
        && (is_near
            || [-2, -1, 1, 2]
                .into_iter()
                .any(|turns| gap == &stride * turns))
}

/// One member of each reference group.
fn leaders(references: &[Reference], index: Var) -> impl Iterator<Item = &Reference> {
    let mut group: Vec<usize> = (0..references.len()).collect();
    for (a, b) in (0..references.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let old = group[a].max(group[b]);
        let new = group[a].min(group[b]);
        if old != new && are_grouped(&references[a], &references[b], index) {
            for leader in group.iter_mut().filter(|leader| **leader == old) {
                *leader = new;
            }
        }
    }
    references
        .iter()
        .enumerate()
        .filter(move |&(at, _)| group[at] == at)
        .map(|(_, reference)| reference)
}

/// The lines that `nodes` touch in each of their runs, if `candidate` were the innermost loop.
pub fn loop_cost(nest: &Nest, nodes: &[Node], candidate: &LoopNode) -> f64 {
    let of_node = |node: &Node| match node {
        Node::Loop(inner) => inner.trips * loop_cost(nest, &inner.body, candidate),
        Node::Statement(statement) => {
            let leaders = leaders(&nest.statements[*statement].references, candidate.index);
            leaders
                .map(|reference| lines_per_turn(reference, candidate.index, candidate.trips))
                .sum()
        }
    };
    nodes.iter().map(of_node).sum()
}
