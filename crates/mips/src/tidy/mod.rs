//! Improves a function's finished instructions, before they are encoded.
//!
//! The emitter sees one instruction at a time. These steps see the whole function, with its real
//! registers: which of them are live, and what they are known to hold.
//!
//! Every `Item::Line` keeps its place in the order, and none changes a decision, so `-g` does not
//! change the code. Nothing moves past an item that is not `Item::Plain`.

mod copies;
mod fields;
mod graph;
mod known;
mod liveness;
mod slots;
mod tails;

use planum_codegen::{Reg, RegSet, RelocId};
use planum_target::{MipsIsa, OptLevel, Rules};

use crate::code::Mips;
use crate::item::Item;
use crate::regs::*;
use graph::Graph;
use liveness::Liveness;

/// Sharing one end can make those before it alike, which takes another round.
const TAIL_ROUNDS: usize = 3;

/// What the steps must know of the function's conventions.
pub struct Context<'a> {
    /// The registers that are live everywhere, and that others may change.
    reserved: RegSet,
    frame_base: Reg,
    /// The sorted offsets from there of the words that no pointer reaches.
    private_words: &'a [i32],
    /// The offset at which `$gp` is kept, in position-independent code.
    gp_slot: Option<i32>,
    is_for_size: bool,
}

impl Mips {
    /// Whether the present function is to be tidied. The steps know nothing of the pauses of older
    /// processors, nor of ways into the code other than branches.
    pub fn wants_tidying(&self) -> bool {
        let unusual = Rules::INTERRUPT | Rules::CLEAR_INT_REGISTERS;
        matches!(self.settings.opt_level, OptLevel::O2 | OptLevel::Os)
            && self.has(MipsIsa::R1)
            && !self.settings.rules.intersects(unusual)
            && !self.shape.returns_twice
            && !self.shape.has_landings
    }

    /// No branch may be in danger of being out of reach.
    pub fn tidy(&mut self) {
        let mut private_words = std::mem::take(&mut self.private_words);
        let context = self.context(&mut private_words);
        let mut graph = Graph::of(self);
        graph.simplify();
        known::drop_repeats(&mut graph, &context);
        graph.simplify();
        if context.is_for_size {
            let liveness = Liveness::of(&graph, &context);
            copies::absorb(&mut graph, &liveness, &context);
            for _ in 0..TAIL_ROUNDS {
                if !tails::share(&mut graph, &self.code.relocs) {
                    break;
                }
                graph.simplify();
            }
        }
        slots::fill(&mut graph, &context);
        graph.simplify();
        // The jumps that have gone leave more slots to be filled.
        if context.is_for_size {
            slots::fill(&mut graph, &context);
            graph.simplify();
        }
        self.take_back(graph);
        self.private_words = private_words;
    }

    fn context<'a>(&self, private_words: &'a mut Vec<i32>) -> Context<'a> {
        let gp_slot = self.gp.is_reloaded.then_some(self.gp.slot as i32);
        private_words.extend(gp_slot);
        private_words.sort_unstable();
        private_words.dedup();
        let mut reserved = RegSet::from_masks(self.settings.fixed_registers, 0);
        reserved |= RegSet::of(&[SP, K0, K1, self.frame_base]);
        if !self.pic {
            reserved |= GP;
        }
        Context {
            reserved,
            frame_base: self.frame_base,
            private_words,
            gp_slot,
            is_for_size: self.settings.opt_level == OptLevel::Os,
        }
    }

    fn take_back(&mut self, mut graph: Graph) {
        let entries = self.code.tables.iter_mut();
        let entries = entries.flat_map(|table| &mut table.targets);
        for (entry, label) in entries.zip(&graph.table_targets) {
            *entry = label.index() as u32;
        }
        self.items.clear();
        self.transfers.clear();
        for item in graph.take_items() {
            if !matches!(item, Item::Reads(_)) {
                self.list(item);
            }
        }
        self.drop_unused_relocations();
    }

    /// The others keep their order.
    fn drop_unused_relocations(&mut self) {
        let mut is_used = vec![false; self.code.relocs.len()];
        for id in self.items.iter_mut().filter_map(Item::reloc_mut) {
            is_used[id.0 as usize] = true;
        }
        let mut new_ids = Vec::with_capacity(is_used.len());
        let mut count = 0;
        for &is_used in &is_used {
            new_ids.push(RelocId(count));
            count += u32::from(is_used);
        }
        for id in self.items.iter_mut().filter_map(Item::reloc_mut) {
            *id = new_ids[id.0 as usize];
        }
        let mut is_used = is_used.into_iter();
        self.code.relocs.retain(|_| is_used.next() == Some(true));
    }
}
