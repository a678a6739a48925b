//! What a walk that folds branches knows of the graph.

use std::rc::Rc;

use planum_ir::*;

/// The edges that can still be taken. Those from blocks that the walk has yet to reach count as
/// live.
pub struct LiveEdges {
    cfg: Rc<Cfg>,
    is_dead: Vec<bool>,
}

impl LiveEdges {
    pub fn new(func: &Function, cfg: Rc<Cfg>) -> LiveEdges {
        LiveEdges {
            cfg,
            is_dead: vec![false; func.edges.len()],
        }
    }

    /// Notes that none of these edges is ever taken, but for `survivor`.
    pub fn kill(&mut self, edges: Edges, survivor: Option<EdgeId>) {
        for edge in edges.iter() {
            self.is_dead[edge.index()] = Some(edge) != survivor;
        }
    }

    pub fn is_retreating(&self, pred: Incoming, block: Block) -> bool {
        self.cfg.is_retreating(pred.from, block)
    }

    /// If not, the block lies in a cycle with several entries that may all turn out dead. What its
    /// edges bring may then be computed from its own values, and must not replace them.
    pub fn is_entered_from_before(&self, block: Block) -> bool {
        self.preds(block)
            .any(|pred| !self.is_retreating(pred, block))
    }

    pub fn preds(&self, block: Block) -> impl Iterator<Item = Incoming> {
        self.cfg
            .preds(block)
            .iter()
            .copied()
            .filter(|pred| !self.is_dead[pred.edge.index()])
    }
}
