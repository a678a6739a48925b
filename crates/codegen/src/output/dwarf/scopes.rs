//! The tree of a function's blocks and inlined calls, with the code of each.

use std::ops::Range;

use planum_ir::debug::{ScopeId, Subprogram};
use planum_ir::{GlobalId, Pos};
use rustc_hash::FxHashMap;

use crate::DebugCode;

/// A scope in one copy of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: GlobalId,
    /// The position of the inlined call, or else `Pos::NONE`.
    pub call: Pos,
    pub scope: ScopeId,
}

pub struct Node {
    pub place: Place,
    /// In order, and with the code of the nodes inside it.
    pub code: Vec<Range<u32>>,
    pub children: Vec<usize>,
}

struct Builder<'a> {
    function: GlobalId,
    debug: &'a DebugCode,
    subprograms: &'a FxHashMap<GlobalId, &'a Subprogram>,
    nodes: Vec<Node>,
    indices: FxHashMap<Place, usize>,
}

/// The function's own scope comes first, and every node before its children.
pub fn tree(
    function: GlobalId,
    debug: &DebugCode,
    size: u32,
    subprograms: &FxHashMap<GlobalId, &Subprogram>,
) -> Vec<Node> {
    let mut builder = Builder {
        function,
        debug,
        subprograms,
        nodes: Vec::new(),
        indices: FxHashMap::default(),
    };
    builder.node(builder.place_of(Pos::NONE));
    let ends = debug
        .lines
        .iter()
        .skip(1)
        .map(|&(offset, _)| offset)
        .chain([size]);
    for (&(start, pos), end) in debug.lines.iter().zip(ends) {
        if start < end {
            let node = builder.node(builder.place_of(pos));
            extend(&mut builder.nodes[node].code, start..end);
        }
    }
    let mut nodes = builder.nodes;
    for index in (1..nodes.len()).rev() {
        let mut pieces = std::mem::take(&mut nodes[index].code);
        for &child in &nodes[index].children {
            pieces.extend_from_slice(&nodes[child].code);
        }
        pieces.sort_by_key(|piece| piece.start);
        for piece in pieces {
            extend(&mut nodes[index].code, piece);
        }
    }
    nodes
}

impl Builder<'_> {
    fn place_of(&self, pos: Pos) -> Place {
        let inlined = self.debug.positions[pos].inlined;
        let (function, call) = inlined.unwrap_or((self.function, Pos::NONE));
        Place {
            function,
            call,
            scope: self.debug.scopes[pos],
        }
    }

    fn parent_of(&self, place: Place) -> Option<Place> {
        if place.scope == ScopeId::default() {
            return (place.call != Pos::NONE).then(|| self.place_of(place.call));
        }
        let scopes = self
            .subprograms
            .get(&place.function)
            .map(|function| &function.scopes);
        let outer = scopes.and_then(|scopes| scopes.get(place.scope).copied());
        Some(Place {
            scope: outer.unwrap_or_default(),
            ..place
        })
    }

    /// Finds a node, or makes it and those around it.
    fn node(&mut self, place: Place) -> usize {
        let mut missing = Vec::new();
        let mut found = None;
        for place in std::iter::successors(Some(place), |&place| self.parent_of(place)) {
            found = self.indices.get(&place).copied();
            if found.is_some() {
                break;
            }
            missing.push(place);
        }
        for place in missing.into_iter().rev() {
            let index = self.nodes.len();
            if let Some(parent) = found {
                self.nodes[parent].children.push(index);
            }
            self.nodes.push(Node {
                place,
                code: Vec::new(),
                children: Vec::new(),
            });
            self.indices.insert(place, index);
            found = Some(index);
        }
        found.expect("it was either found or made")
    }
}

/// Adds a range that comes after all the others.
fn extend(ranges: &mut Vec<Range<u32>>, next: Range<u32>) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}
