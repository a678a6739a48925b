//! Keeps the analyses of one function, and computes each again when the graph has changed.

use std::rc::Rc;

use super::{Cfg, DomTree, LoopForest};
use crate::Function;
use crate::function::graph::Revision;

/// What it gives is always true of the function as it is now. The tables are shared, so that a pass
/// can go on holding one while it edits the function.
#[derive(Default)]
pub struct Analyses {
    cfg: Cached<Cfg>,
    doms: Cached<DomTree>,
    loops: Cached<LoopForest>,
}

#[derive(Default)]
struct Cached<T> {
    table: Rc<T>,
    computed_at: Option<Revision>,
}

impl<T: Default> Cached<T> {
    fn get(&mut self, func: &Function, compute: impl FnOnce(&mut T)) -> Rc<T> {
        let now = Some(func.edges.revision);
        if self.computed_at != now {
            self.computed_at = now;
            if Rc::strong_count(&self.table) > 1 {
                self.table = Rc::default();
            }
            compute(Rc::get_mut(&mut self.table).expect("nothing else holds it"));
        }
        self.table.clone()
    }
}

impl Analyses {
    /// Makes it ready for another function, keeping its storage.
    pub fn forget(&mut self) {
        self.cfg.computed_at = None;
        self.doms.computed_at = None;
        self.loops.computed_at = None;
    }

    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        self.cfg.get(func, |cfg| cfg.compute(func))
    }

    pub fn doms(&mut self, func: &Function) -> Rc<DomTree> {
        let cfg = self.cfg(func);
        self.doms.get(func, |doms| doms.compute(func, &cfg))
    }

    pub fn loops(&mut self, func: &Function) -> Rc<LoopForest> {
        let cfg = self.cfg(func);
        let doms = self.doms(func);
        self.loops
            .get(func, |loops| loops.compute(func, &cfg, &doms))
    }

    /// The graph as it was last computed, for a walk that edits as it goes.
    pub fn last_cfg(&self) -> Rc<Cfg> {
        self.cfg.table.clone()
    }

    /// The dominators as they were last computed, likewise.
    #[inline]
    pub fn last_doms(&self) -> &DomTree {
        &self.doms.table
    }
}
