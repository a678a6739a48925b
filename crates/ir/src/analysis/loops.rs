//! The forest of natural loops. A cycle with several ways in is not a loop here.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use super::{Cfg, DomTree, refill};
use crate::{Block, Function};

/// A loop. Inner loops have lower indices than those around them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug, Default)]
pub struct LoopForest {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    order: Vec<Block>,
    /// Each block's index in `order`.
    place: Vec<u32>,
    irreducible: bool,
    work: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: PackedOption<Loop>,
    /// A loop around this one, or itself: the link of a union-find forest.
    outer: Loop,
    depth: u32,
    has_children: bool,
    /// Its blocks are `order[start..start + size]`; `free` is the next of those to fill.
    start: u32,
    size: u32,
    free: u32,
}

impl LoopForest {
    pub fn of(func: &Function, cfg: &Cfg, doms: &DomTree) -> LoopForest {
        let mut forest = LoopForest::default();
        forest.compute(func, cfg, doms);
        forest
    }

    pub fn compute(&mut self, func: &Function, cfg: &Cfg, doms: &DomTree) {
        self.loops.clear();
        self.irreducible = false;
        refill(&mut self.innermost, func.blocks.len(), None.into());
        for (number, &header) in cfg.rpo().iter().enumerate().rev() {
            let retreating = cfg
                .preds(header)
                .iter()
                .rev()
                .take_while(|p| cfg.rpo_number(p.from) >= number as u32);
            for pred in retreating {
                if doms.dominates(header, pred.from) {
                    self.work.push(pred.from);
                } else {
                    self.irreducible = true;
                }
            }
            if !self.work.is_empty() {
                self.collect(header, cfg);
            }
        }
        self.arrange(func, cfg);
    }

    /// Makes the loop of `header` by walking back from its latches, which are in `work`.
    fn collect(&mut self, header: Block, cfg: &Cfg) {
        let this = self.loops.next_key();
        let parent = None.into();
        let has_children = false;
        self.loops.push(LoopData {
            header,
            parent,
            outer: this,
            depth: 1,
            has_children,
            start: 0,
            size: 1,
            free: 0,
        });
        self.innermost[header.index()] = this.into();
        while let Some(mut block) = self.work.pop() {
            if let Some(inner) = self.innermost(block) {
                let inner = self.outermost_so_far(inner);
                if inner == this {
                    continue;
                }
                self.loops[inner].parent = this.into();
                self.loops[inner].outer = this;
                self.loops[this].size += self.loops[inner].size;
                self.loops[this].has_children = true;
                block = self.loops[inner].header;
            } else {
                self.innermost[block.index()] = this.into();
                self.loops[this].size += 1;
            }
            self.work
                .extend(cfg.preds(block).iter().map(|pred| pred.from));
        }
    }

    fn outermost_so_far(&mut self, mut inner: Loop) -> Loop {
        while self.loops[inner].outer != inner {
            let outer = self.loops[self.loops[inner].outer].outer;
            self.loops[inner].outer = outer;
            inner = outer;
        }
        inner
    }

    fn arrange(&mut self, func: &Function, cfg: &Cfg) {
        refill(&mut self.order, cfg.rpo().len(), func.entry());
        refill(&mut self.place, func.blocks.len(), u32::MAX);
        let mut free_outside = 0;
        for &block in cfg.rpo() {
            let mut reserve = |forest: &mut Self, around: Option<Loop>, size: u32| {
                let free =
                    around.map_or(&mut free_outside, |around| &mut forest.loops[around].free);
                std::mem::replace(free, *free + size)
            };
            if let Some(new) = self.headed_by(block) {
                let parent = self.parent(new);
                let size = self.loops[new].size;
                let start = reserve(self, parent, size);
                let depth = parent.map_or(1, |parent| self.depth(parent) + 1);
                self.loops[new] = LoopData {
                    start,
                    free: start,
                    depth,
                    ..self.loops[new]
                };
            }
            let around = self.innermost(block);
            let place = reserve(self, around, 1);
            self.order[place as usize] = block;
            self.place[block.index()] = place;
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.loops.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Every loop, inner ones before those around them.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// Whether the function also has a cycle that is not a natural loop.
    #[inline]
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    /// The reachable blocks in reverse postorder, except that those of each loop are contiguous.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The innermost loop around a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index())?.expand()
    }

    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block)
            .filter(|&inner| self.header(inner) == block)
    }

    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent.expand()
    }

    /// 1 for an outermost loop.
    #[inline]
    pub fn depth(&self, of: Loop) -> u32 {
        self.loops[of].depth
    }

    #[inline]
    pub fn has_children(&self, of: Loop) -> bool {
        self.loops[of].has_children
    }

    /// The blocks of a loop and of those inside it, header first, as in [`LoopForest::order`].
    #[inline]
    pub fn blocks(&self, of: Loop) -> &[Block] {
        let LoopData { start, size, .. } = self.loops[of];
        &self.order[start as usize..(start + size) as usize]
    }

    /// Blocks made since the forest was computed are in no loop.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let LoopData { start, size, .. } = self.loops[outer];
        self.place
            .get(block.index())
            .is_some_and(|place| place.wrapping_sub(start) < size)
    }
}
