//! Moves the first instructions of blocks into the branches that lead there.
//!
//! An instruction may run before a conditional branch is taken if it cannot fault, and the other
//! way does not read its result. The slots that an earlier instruction can fill are left to `delay`.

use planum_codegen::{Reg, RegSet, RelocId};

use super::Context;
use super::fields::{Field, as_access, is_instance};
use super::graph::{Block, BlockIndex, Exit, Graph};
use super::liveness::{Liveness, Usage};
use crate::delay::{Effects, MEMORY, ORDINARY, can_fill_from, effects};
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

/// How many instructions of a block are considered.
const WINDOW: usize = 4;
/// The most that may run in vain to save a jump.
const MOST_HOISTED: usize = 3;

struct Filler<'a> {
    graph: &'a mut Graph,
    liveness: Liveness,
    context: &'a Context<'a>,
}

pub fn fill(graph: &mut Graph, context: &Context<'_>) {
    let predecessors = graph.predecessors();
    let mut filler = Filler {
        liveness: Liveness::of(graph, context),
        graph,
        context,
    };
    let is_closed = |filler: &Filler<'_>, block: BlockIndex| {
        !filler.graph.blocks[block].is_entry && !predecessors[block].is_empty()
    };
    for (block, ways_in) in predecessors.iter().enumerate() {
        if context.is_for_size
            && is_closed(&filler, block)
            && let [only] = ways_in[..]
        {
            filler.empty_jump_block(block, only);
        }
    }
    for (block, ways_in) in predecessors.iter().enumerate() {
        if is_closed(&filler, block) && ways_in.iter().all(|&way| filler.has_free_slot(way)) {
            filler.move_to_slots(block, ways_in);
        }
    }
}

fn branch_of(block: &Block) -> Option<Word> {
    match block.exit {
        Exit::Goto(_) => Some(B.bare()),
        Exit::If(word, _) => Some(word),
        _ => None,
    }
}

/// Whether the first delay slot in a block will be filled from before.
fn fills_first_slot(block: &Block) -> bool {
    for (at, item) in block.items.iter().enumerate() {
        if let Item::Jump(word, _) = *item {
            return can_fill_from(&block.items[..at], word);
        }
    }
    block.slot.is_none() && branch_of(block).is_some_and(|word| can_fill_from(&block.items, word))
}

/// The indices of the instructions that could be the first of a block.
fn leading(items: &[Item]) -> Vec<usize> {
    let mut found = Vec::new();
    let mut passed = Effects::default();
    let steps = items.iter().enumerate();
    let steps = steps.filter(|(_, item)| !matches!(item, Item::Line(_)));
    for (at, item) in steps.take(WINDOW) {
        let Item::Plain(word, _) = *item else { break };
        let Some(own) = effects(word) else { break };
        if !own.conflicts_with(passed) {
            found.push(at);
        }
        passed = passed.with(own);
    }
    found
}

impl Filler<'_> {
    fn has_free_slot(&self, block: BlockIndex) -> bool {
        let block = &self.graph.blocks[block];
        let is_unfilled = |word| !can_fill_from(&block.items, word);
        block.slot.is_none() && branch_of(block).is_some_and(is_unfilled)
    }

    /// Whether a load reads the frame or the GOT.
    fn is_safe_load(&self, word: Word) -> bool {
        let is_safe_base =
            |(base, _): (Reg, i32)| base == SP || base == GP && !self.context.reserved.contains(GP);
        is_instance(word, LW) && as_access(word).is_some_and(is_safe_base)
    }

    /// Whether an instruction that is meant for the way from `block` to `target` may run on the
    /// other way too.
    fn is_harmless(&self, word: Word, block: BlockIndex, target: BlockIndex) -> bool {
        let mut others = self.graph.successors(block).filter(|&to| to != target);
        let Some(other) = others.next() else {
            return true;
        };
        // Wherever `$gp` is needed it has the value that is kept.
        if (self.context.gp_slot).is_some_and(|slot| word == LW.imm(GP, SP, slot))
            && self.context.frame_base == SP
        {
            return true;
        }
        let Some(own) = effects(word) else {
            return false;
        };
        let restores_link = self.is_safe_load(word) && Field::T.of(word) == RA;
        (own.reads & MEMORY == 0 || self.is_safe_load(word))
            && (own.writes & !ORDINARY == 0 || restores_link)
            && (Usage::of_word(word).writes & self.liveness.live_in[other]) == RegSet::EMPTY
    }

    fn move_to_slots(&mut self, block: BlockIndex, ways_in: &[BlockIndex]) {
        let could_fill = fills_first_slot(&self.graph.blocks[block]);
        for at in leading(&self.graph.blocks[block].items) {
            let item = self.graph.blocks[block].items[at];
            let Item::Plain(word, reloc) = item else {
                unreachable!("only these lead")
            };
            let is_harmless = |&way: &BlockIndex| self.is_harmless(word, way, block);
            if reloc.is_some() && ways_in.len() > 1 || !ways_in.iter().all(is_harmless) {
                continue;
            }
            let own = &mut self.graph.blocks[block];
            own.items.remove(at);
            let becomes_bare_jump = !own.has_code() && matches!(own.exit, Exit::Goto(_));
            if could_fill && !fills_first_slot(own) && !becomes_bare_jump {
                own.items.insert(at, item);
                continue;
            }
            for &way in ways_in {
                self.graph.blocks[way].slot = Some((word, reloc));
            }
            self.liveness.live_in[block] |= Usage::of_word(word).writes;
            return;
        }
    }

    /// Takes the few instructions of a block that ends in a jump to before the branch that leads
    /// there, which can then go straight on.
    fn empty_jump_block(&mut self, block: BlockIndex, way_in: BlockIndex) {
        let (own, before) = (&self.graph.blocks[block], &self.graph.blocks[way_in]);
        let (Exit::Goto(_), Exit::If(branch, to)) = (own.exit, before.exit) else {
            return;
        };
        let is_jumped_over = self.graph.home(to) == block + 1;
        if own.slot.is_some() || !(is_jumped_over || self.graph.home(to) == block) {
            return;
        }
        let Some(moved) = self.harmless_code(block, way_in) else {
            return;
        };
        let mut passed = [Some(branch), before.slot.map(|slot| slot.0)].into_iter();
        let is_in_the_way = |passed: Option<Word>| {
            let passed = passed.and_then(effects).unwrap_or_default();
            let mut own = moved.iter().filter_map(|&(word, _)| effects(word));
            own.any(|own| own.conflicts_with(passed))
        };
        if passed.any(is_in_the_way) {
            return;
        }
        let own = &mut self.graph.blocks[block];
        own.items.retain(|item| matches!(item, Item::Line(_)));
        for (word, reloc) in moved {
            self.graph.blocks[way_in]
                .items
                .push(Item::Plain(word, reloc));
            self.liveness.live_in[block] |= Usage::of_word(word).writes;
        }
    }

    /// All the instructions of a short block, if each may run on the other way too.
    fn harmless_code(
        &self,
        block: BlockIndex,
        way_in: BlockIndex,
    ) -> Option<Vec<(Word, Option<RelocId>)>> {
        let mut code = Vec::new();
        for item in &self.graph.blocks[block].items {
            match *item {
                Item::Line(_) => {}
                Item::Plain(word, reloc)
                    if code.len() < MOST_HOISTED && self.is_harmless(word, way_in, block) =>
                {
                    code.push((word, reloc));
                }
                _ => return None,
            }
        }
        Some(code)
    }
}
