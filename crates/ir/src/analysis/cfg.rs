//! Predecessors and block orders.

use cranelift_entity::EntityRef;

use super::refill;
use crate::{Block, EdgeId, Edges, Function, Incoming};

const UNREACHABLE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Cfg {
    rpo: Vec<Block>,
    rpo_number: Vec<u32>,
    /// The blocks in depth-first preorder, each with the index here of its parent in that search.
    pub(super) preorder: Vec<(Block, u32)>,
    /// For each block, where its predecessors start in `incoming`.
    starts: Vec<u32>,
    incoming: Vec<Incoming>,
    stack: Vec<Visit>,
}

#[derive(Clone, Copy, Debug)]
struct Visit {
    preorder: u32,
    unvisited: Edges,
}

impl Cfg {
    pub fn of(func: &Function) -> Cfg {
        let mut cfg = Cfg::default();
        cfg.compute(func);
        cfg
    }

    pub fn compute(&mut self, func: &Function) {
        self.search(func);
        // Each count becomes the end of its block's range, and filling backward turns it into the
        // start.
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        refill(
            &mut self.incoming,
            total as usize,
            Incoming {
                from: func.entry(),
                edge: EdgeId::new(0),
            },
        );
        for (number, &from) in self.rpo.iter().enumerate().rev() {
            self.rpo_number[from.index()] = number as u32;
            for edge in func.out_edges(from).iter().rev() {
                let start = &mut self.starts[func.edges[edge].target.index()];
                *start -= 1;
                self.incoming[*start as usize] = Incoming { from, edge };
            }
        }
    }

    /// Like `compute`, for a caller that asks for no predecessors.
    pub fn compute_order(&mut self, func: &Function) {
        self.search(func);
        self.starts.clear();
        for (number, &block) in self.rpo.iter().enumerate() {
            self.rpo_number[block.index()] = number as u32;
        }
    }

    /// Finds both orders and counts the edges into each block. The last edge is followed first, so
    /// that the reverse postorder keeps the order of the source.
    fn search(&mut self, func: &Function) {
        refill(&mut self.rpo_number, func.blocks.len(), UNREACHABLE);
        refill(&mut self.starts, func.blocks.len() + 1, 0);
        self.rpo.clear();
        self.preorder.clear();
        self.preorder.push((func.entry(), 0));
        self.rpo_number[func.entry().index()] = 0;
        self.stack.push(Visit {
            preorder: 0,
            unvisited: func.out_edges(func.entry()),
        });
        while let Some(visit) = self.stack.last_mut() {
            if visit.unvisited.is_empty() {
                self.rpo.push(self.preorder[visit.preorder as usize].0);
                self.stack.pop();
                continue;
            }
            let target = func.edges[visit.unvisited.get(visit.unvisited.len() - 1)].target;
            visit.unvisited.count -= 1;
            self.starts[target.index()] += 1;
            if self.rpo_number[target.index()] == UNREACHABLE {
                self.rpo_number[target.index()] = 0;
                self.preorder.push((target, visit.preorder));
                self.stack.push(Visit {
                    preorder: self.preorder.len() as u32 - 1,
                    unvisited: func.out_edges(target),
                });
            }
        }
        self.rpo.reverse();
    }

    /// The reachable blocks in reverse postorder: each comes after its dominators.
    #[inline]
    pub fn rpo(&self) -> &[Block] {
        &self.rpo
    }

    /// A block's index in [`Cfg::rpo`], or `u32::MAX` if it is unreachable.
    #[inline]
    pub fn rpo_number(&self, block: Block) -> u32 {
        self.rpo_number
            .get(block.index())
            .copied()
            .unwrap_or(UNREACHABLE)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rpo_number(block) != UNREACHABLE
    }

    /// Whether an edge from `from` to `to` goes back in the reverse postorder, as every cycle must.
    #[inline]
    pub fn is_retreating(&self, from: Block, to: Block) -> bool {
        self.rpo_number(from) >= self.rpo_number(to)
    }

    /// Whether a retreating edge leads to `block`.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.preds(block)
            .last()
            .is_some_and(|pred| self.is_retreating(pred.from, block))
    }

    /// The edges into `block` from reachable blocks, in the reverse postorder of those.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Incoming] {
        &self.incoming[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
