//! Puts one variable at a time into SSA form.
//!
//! The blocks that could need a parameter are the iterated dominance frontier of the definitions
//! (Cytron et al.), but only those that a use reaches get one. A use finds its definition by a
//! binary search in the preorder of the dominator tree, so the cost does not grow with the
//! function.
//!
//! ```text
//! b0: x = 1          b0 and b1 define x. The frontier of b1 is b2, so a use in b2 or under it
//!     branch b1, b2  finds a parameter of b2, whose arguments are found in the same way: 1 from
//! b1: x = 2          the end of b0, and 2 from the end of b1.
//!     jump b2
//! b2: use x
//! ```

use std::rc::Rc;

use planum_ir::*;

use crate::body::Body;

pub struct SsaBuilder {
    cfg: Rc<Cfg>,
    doms: Rc<DomTree>,
    /// The dominance frontiers, as linked lists: for each block a head, and cells of (member,
    /// next).
    frontier_heads: Vec<u32>,
    frontier_cells: Vec<(Block, u32)>,
    ty: Type,
    sites: Vec<Site>,
    /// For each block, its index in `sites`, if the site there is for this block.
    site_of: Vec<u32>,
    /// From each index of the preorder on, the nearest site above. Empty until the first use.
    reach: Vec<(usize, Option<u32>)>,
    unfinished: Vec<Block>,
    /// How many arguments it has put on edges, for all variables.
    pub arguments: usize,
}

/// A block in which the variable gets a value.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    is_join: bool,
    param: Option<Value>,
    at_end: Option<Value>,
}

/// From one index of the preorder to that of the next stretch, what the variable holds. `None` is
/// for what has no name, as where ways meet and no use has asked for a parameter.
pub struct Stretch {
    pub from: usize,
    /// At the start of the first block.
    pub at_start: Option<Value>,
    /// At its end, and all through the others.
    pub at_end: Option<Value>,
}

const END: u32 = u32::MAX;

impl SsaBuilder {
    /// No edge may come from an unreachable block.
    pub fn new(body: &mut Body) -> SsaBuilder {
        let cfg = body.cfg();
        let doms = body.doms();
        let mut frontier_heads = vec![END; body.blocks.len()];
        let mut frontier_cells: Vec<(Block, u32)> = Vec::new();
        for &join in cfg
            .rpo()
            .iter()
            .filter(|&&block| cfg.preds(block).len() > 1)
        {
            for pred in cfg.preds(join) {
                let mut runner = Some(pred.from);
                while let Some(block) = runner
                    && runner != doms.idom(join)
                {
                    let head = &mut frontier_heads[block.index()];
                    if frontier_cells
                        .get(*head as usize)
                        .is_some_and(|cell| cell.0 == join)
                    {
                        break;
                    }
                    frontier_cells.push((join, *head));
                    *head = frontier_cells.len() as u32 - 1;
                    runner = doms.idom(block);
                }
            }
        }
        SsaBuilder {
            cfg,
            doms,
            frontier_heads,
            frontier_cells,
            ty: Type::Void,
            sites: Vec::new(),
            site_of: vec![END; body.blocks.len()],
            reach: Vec::new(),
            unfinished: Vec::new(),
            arguments: 0,
        }
    }

    pub fn start_variable(&mut self, ty: Type) {
        self.ty = ty;
        self.sites.clear();
        self.reach.clear();
    }

    fn site(&mut self, block: Block) -> &mut Site {
        if self.find_site(block).is_none() {
            self.site_of[block.index()] = self.sites.len() as u32;
            self.sites.push(Site {
                block,
                is_join: false,
                param: None,
                at_end: None,
            });
        }
        &mut self.sites[self.site_of[block.index()] as usize]
    }

    fn find_site(&self, block: Block) -> Option<u32> {
        Some(self.site_of[block.index()]).filter(|&index| {
            self.sites
                .get(index as usize)
                .is_some_and(|s| s.block == block)
        })
    }

    /// Says what the variable holds at the end of a block. All definitions come before any use.
    pub fn define(&mut self, block: Block, value: Value) {
        if self.cfg.is_reachable(block) {
            self.site(block).at_end = Some(value);
        }
    }

    pub fn value_at_start(&mut self, body: &mut Body, block: Block) -> Value {
        self.prepare_for_uses();
        let value = match self.find_site(block) {
            Some(site) if self.sites[site as usize].is_join => self.param(body, site),
            _ => self.value_at_end(body, self.doms.idom(block)),
        };
        let cfg = self.cfg.clone();
        while let Some(join) = self.unfinished.pop() {
            self.arguments += cfg.preds(join).len();
            for pred in cfg.preds(join) {
                let arg = self.value_at_end(body, Some(pred.from));
                body.push_arg(pred.edge, arg);
            }
        }
        value
    }

    /// What the variable holds everywhere, for a debugger. It adds no parameter.
    pub fn stretches(&mut self) -> Vec<Stretch> {
        self.prepare_for_uses();
        let at_end = |site: Option<u32>| {
            let site = self.sites[site? as usize];
            site.at_end.or(site.param)
        };
        let stretch = |&(from, nearest): &(usize, Option<u32>)| {
            let at_start = match nearest.map(|site| self.sites[site as usize]) {
                Some(site) if self.doms.span(site.block).start != from => at_end(nearest),
                Some(site) if site.is_join => site.param,
                Some(site) => at_end(
                    self.doms
                        .idom(site.block)
                        .and_then(|above| self.nearest_site(above)),
                ),
                None => None,
            };
            Stretch {
                from,
                at_start,
                at_end: at_end(nearest),
            }
        };
        self.reach.iter().map(stretch).collect()
    }

    fn prepare_for_uses(&mut self) {
        if self.reach.is_empty() {
            self.place_joins();
            self.index_sites();
        }
    }

    fn nearest_site(&self, block: Block) -> Option<u32> {
        let number = self.doms.span(block).start;
        self.reach[self.reach.partition_point(|&(from, _)| from <= number) - 1].1
    }

    fn value_at_end(&mut self, body: &mut Body, block: Option<Block>) -> Value {
        match block.and_then(|block| self.nearest_site(block)) {
            Some(site) => self.sites[site as usize]
                .at_end
                .unwrap_or_else(|| self.param(body, site)),
            None => body.undef(self.ty),
        }
    }

    fn param(&mut self, body: &mut Body, site: u32) -> Value {
        let Site { block, param, .. } = &mut self.sites[site as usize];
        *param.get_or_insert_with(|| {
            self.unfinished.push(*block);
            body.add_param(*block, self.ty)
        })
    }

    fn place_joins(&mut self) {
        let mut next = 0;
        while let Some(site) = self.sites.get(next) {
            let mut cell = self.frontier_heads[site.block.index()];
            while let Some(&(join, rest)) = self.frontier_cells.get(cell as usize) {
                self.site(join).is_join = true;
                cell = rest;
            }
            next += 1;
        }
    }

    /// Fills `reach`, in one sweep over the preorder with a stack of the sites that are open.
    fn index_sites(&mut self) {
        let doms = &self.doms;
        self.sites
            .sort_unstable_by_key(|site| doms.span(site.block).start);
        self.reach.push((0, None));
        let mut open: smallvec::SmallVec<[(usize, u32); 16]> = smallvec::SmallVec::new();
        for index in 0..=self.sites.len() {
            let span = self
                .sites
                .get(index)
                .map_or(usize::MAX..usize::MAX, |site| doms.span(site.block));
            while let Some(&(end, _)) = open.last().filter(|&&(end, _)| end <= span.start) {
                open.pop();
                self.reach.push((end, open.last().map(|&(_, site)| site)));
            }
            if let Some(site) = self.sites.get(index) {
                self.site_of[site.block.index()] = index as u32;
                open.push((span.end, index as u32));
                self.reach.push((span.start, Some(index as u32)));
            }
        }
    }
}
