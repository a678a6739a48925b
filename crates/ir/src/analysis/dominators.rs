//! The dominator tree, by the Semi-NCA algorithm (Georgiadis, "Linear-Time Algorithms for
//! Dominators and Related Problems"). The simpler iterative method is quadratic on a join of many
//! deep blocks.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use super::{Cfg, refill};
use crate::{Block, Function};

#[derive(Clone, Debug, Default)]
pub struct DomTree {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    idom: PackedOption<Block>,
    /// The index in `preorder`; until the tree is known, that in `vertices`.
    number: u32,
    /// How many blocks it dominates, itself included.
    size: u32,
    depth: u32,
}

/// A block under its depth-first number. All fields are such numbers.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    ancestor: u32,
    /// The least semidominator on the compressed path to `ancestor`.
    least: u32,
    semi: u32,
    idom: u32,
    /// A dominator further up, at a distance of `2^reach - 1`. These are the skew-binary jumps of
    /// Myers, "An applicative random-access stack", which reach any dominator in logarithmic time.
    jump: u32,
    reach: u8,
}

impl DomTree {
    pub fn of(func: &Function, cfg: &Cfg) -> DomTree {
        let mut tree = DomTree::default();
        tree.compute(func, cfg);
        tree
    }

    pub fn compute(&mut self, func: &Function, cfg: &Cfg) {
        refill(
            &mut self.nodes,
            func.blocks.len(),
            Node {
                idom: None.into(),
                number: u32::MAX,
                size: 0,
                depth: 0,
            },
        );
        self.vertices.clear();
        for (number, &(block, parent)) in (0..).zip(&cfg.preorder) {
            self.nodes[block.index()].number = number;
            self.nodes[block.index()].size = 1;
            self.vertices.push(Vertex {
                ancestor: parent,
                least: number,
                semi: parent,
                idom: parent,
                jump: 0,
                reach: 0,
            });
        }
        for number in (1..self.vertices.len()).rev() {
            let mut semi = self.vertices[number].semi;
            if let preds @ [_, _, ..] = cfg.preds(cfg.preorder[number].0) {
                for pred in preds {
                    semi = semi
                        .min(self.least_semi(self.nodes[pred.from.index()].number, number as u32));
                }
            }
            self.vertices[number].semi = semi;
            self.vertices[number].least = semi;
        }
        for number in 1..self.vertices.len() {
            let idom = self.settle_idom(number);
            self.nodes[cfg.preorder[number].0.index()].idom = cfg.preorder[idom as usize].0.into();
        }
        self.number_tree(cfg);
    }

    /// Climbs from a vertex's parent to the first dominator that is not below its semidominator.
    /// All earlier vertices are settled.
    fn settle_idom(&mut self, number: usize) -> u32 {
        let Vertex { semi, mut idom, .. } = self.vertices[number];
        while idom > semi {
            let above = self.vertices[idom as usize];
            idom = if above.jump > semi {
                above.jump
            } else {
                above.idom
            };
        }
        let near = self.vertices[idom as usize];
        let far = self.vertices[near.jump as usize];
        let vertex = &mut self.vertices[number];
        vertex.idom = idom;
        (vertex.jump, vertex.reach) = if near.reach == far.reach {
            (far.jump, near.reach + 1)
        } else {
            (idom, 1)
        };
        idom
    }

    /// The least semidominator on the way up from `from`, among vertices after `current`.
    fn least_semi(&mut self, from: u32, current: u32) -> u32 {
        if from <= current {
            return from;
        }
        let mut top = from;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex {
            ancestor,
            mut least,
            ..
        } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let vertex = &mut self.vertices[below as usize];
            least = least.min(vertex.least);
            vertex.ancestor = ancestor;
            vertex.least = least;
        }
        least
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        for &block in cfg.rpo()[1..].iter().rev() {
            let Node { idom, size, .. } = self.nodes[block.index()];
            self.nodes[idom.unwrap().index()].size += size;
        }
        // `path` holds, by reverse postorder, the next free number below each block.
        refill(&mut self.path, cfg.rpo().len(), 1);
        refill(&mut self.preorder, cfg.rpo().len(), cfg.rpo()[0]);
        for (index, &block) in cfg.rpo().iter().enumerate().skip(1) {
            let Node { idom, size, .. } = self.nodes[block.index()];
            let free = &mut self.path[cfg.rpo_number(idom.unwrap()) as usize];
            let number = std::mem::replace(free, *free + size);
            self.path[index] = number + 1;
            self.preorder[number as usize] = block;
            self.nodes[block.index()] = Node {
                idom,
                number,
                size,
                depth: self.depth(idom.unwrap()) + 1,
            };
        }
        self.path.clear();
    }

    /// `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].idom.expand()
    }

    /// Whether every path to `block` goes through `dominator`, which may be the same block.
    /// False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let Node { number, size, .. } = self.nodes[dominator.index()];
        self.nodes[block.index()].number.wrapping_sub(number) < size
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// The reachable blocks in a preorder of the tree, with siblings in reverse postorder. Unless
    /// the graph is irreducible, a block follows all its predecessors but those that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The indices in [`DomTree::preorder`] of the blocks that a reachable block dominates.
    #[inline]
    pub fn span(&self, block: Block) -> std::ops::Range<usize> {
        let Node { number, size, .. } = self.nodes[block.index()];
        number as usize..(number + size) as usize
    }

    /// The blocks that a reachable block immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let span = self.span(block);
        let child_at = move |index| (index < span.end).then(|| self.preorder[index]);
        std::iter::successors(child_at(span.start + 1), move |&child| {
            child_at(self.span(child).end)
        })
    }

    /// The nearest block that dominates two reachable ones. The cost is its distance from `a`.
    #[inline]
    pub fn common_dominator(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self
                .idom(a)
                .expect("the entry dominates every reachable block");
        }
        a
    }
}
