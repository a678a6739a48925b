//! Which integer registers may still be read.

use planum_codegen::RegSet;

use super::Context;
use super::graph::{Block, BlockIndex, Exit, Graph, is_call};
use crate::delay::effects;
use crate::isa::{JR, Word};
use crate::item::Item;
use crate::regs::*;

/// If the sets have not settled by then, all counts as live.
const MOST_ROUNDS: usize = 24;

/// What an item does with the integer registers.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub reads: RegSet,
    pub writes: RegSet,
}

impl Usage {
    /// Since it reads them all, it keeps them all live.
    const ANY: Usage = Usage {
        reads: RegSet::ALL,
        writes: RegSet::ALL,
    };

    pub fn of_word(word: Word) -> Usage {
        effects(word).map_or(Usage::ANY, |effects| Usage {
            reads: RegSet::from_masks(effects.reads as u32, 0),
            writes: RegSet::from_masks(effects.writes as u32, 0),
        })
    }

    pub fn of(item: Item) -> Usage {
        match item {
            Item::Line(_) | Item::Rule(_) => Usage::default(),
            Item::Plain(word, _) => Usage::of_word(word),
            Item::Reads(regs) => Usage {
                reads: regs,
                writes: RegSet::EMPTY,
            },
            Item::Jump(word, _) | Item::Filled(word, _) => Usage::of_jump(word),
            _ => Usage::ANY,
        }
    }

    fn of_jump(word: Word) -> Usage {
        let mut usage = Usage::of_word(word);
        if word != JR.regs(ZERO, RA, ZERO) {
            usage.reads |= GP;
        }
        if is_call(word) {
            usage.writes = RegSet::ALL - CALLEE_SAVED - SP;
        }
        usage
    }

    pub fn live_before(self, live_after: RegSet) -> RegSet {
        (live_after - self.writes) | self.reads
    }

    /// The usage of this and then `later`.
    fn then(self, later: Usage) -> Usage {
        Usage {
            reads: self.live_before(later.reads),
            writes: self.writes | later.writes,
        }
    }
}

/// The items of a block without the last step of an epilogue, which only moves the stack pointer.
pub fn counted_items(block: &Block) -> &[Item] {
    match &block.items[..] {
        [.., Item::Filled(..), _] => &block.items[..block.items.len() - 1],
        items => items,
    }
}

/// What the branch of a block does, with its slot.
fn usage_of_exit(block: &Block) -> Usage {
    let branch = match block.exit {
        Exit::If(word, _) => Usage::of_word(word),
        _ => Usage::default(),
    };
    let slot = block.slot.map(|(word, _)| Usage::of_word(word));
    branch.then(slot.unwrap_or_default())
}

pub struct Liveness {
    /// At the start of each block.
    pub live_in: Vec<RegSet>,
    /// At the start of any entry but the function's own.
    at_entries: RegSet,
    reserved: RegSet,
}

impl Liveness {
    pub fn of(graph: &Graph, context: &Context<'_>) -> Liveness {
        let usages: Vec<Usage> = graph.blocks.iter().map(usage_of_block).collect();
        let mut liveness = Liveness {
            live_in: vec![RegSet::EMPTY; usages.len()],
            at_entries: RegSet::EMPTY,
            reserved: context.reserved,
        };
        for _ in 0..MOST_ROUNDS {
            if !liveness.spread(graph, &usages) {
                return liveness;
            }
        }
        liveness.live_in.fill(RegSet::ALL);
        liveness.at_entries = RegSet::ALL;
        liveness
    }

    fn spread(&mut self, graph: &Graph, usages: &[Usage]) -> bool {
        let mut changed = false;
        for (block, usage) in usages.iter().enumerate().rev() {
            let live = usage.live_before(self.live_out(graph, block)) | self.reserved;
            changed |= live != self.live_in[block];
            self.live_in[block] = live;
            if graph.blocks[block].is_entry && !graph.blocks[block].labels.is_empty() {
                self.at_entries |= live;
            }
        }
        changed
    }

    fn live_out(&self, graph: &Graph, block: BlockIndex) -> RegSet {
        let mut live = match graph.blocks[block].exit {
            Exit::Indirect => self.at_entries,
            Exit::Leave => CALLEE_SAVED | RA,
            _ => RegSet::EMPTY,
        };
        for successor in graph.successors(block) {
            live |= self.live_in[successor];
        }
        live | self.reserved
    }

    /// Between the items of a block and its branch.
    pub fn after_items(&self, graph: &Graph, block: BlockIndex) -> RegSet {
        usage_of_exit(&graph.blocks[block]).live_before(self.live_out(graph, block))
    }
}

fn usage_of_block(block: &Block) -> Usage {
    let items = counted_items(block).iter().rev();
    items.fold(usage_of_exit(block), |later, &item| {
        Usage::of(item).then(later)
    })
}
