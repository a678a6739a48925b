//! Drops an instruction whose result is in its register already, on every path.
//!
//! What a register is known to hold is its *recipe*: an instruction that would give that value now.
//! It is forgotten when the register or one that the recipe reads is written. Of loads, only those
//! of spill slots count, which neither a call nor a store through a pointer can change.

use planum_codegen::{Reg, RegSet};

use super::Context;
use super::fields::{Field, as_access, as_copy, form, is_instance};
use super::graph::Graph;
use super::liveness::Usage;
use crate::isa::*;
use crate::item::Item;
use crate::regs::ZERO;

/// If what is known has not settled by then, nothing is dropped.
const MOST_ROUNDS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Known {
    /// The registers that have recipes.
    regs: RegSet,
    /// By register. Each has that register as its destination.
    recipes: [Word; 32],
}

impl Known {
    const NOTHING: Known = Known {
        regs: RegSet::EMPTY,
        recipes: [NOP.bare(); 32],
    };

    fn has(&self, reg: Reg, recipe: Word) -> bool {
        self.regs.contains(reg) && self.recipes[reg.index()] == recipe
    }

    fn learn(&mut self, reg: Reg, recipe: Word, context: &Context<'_>) {
        // A signal handler may change a global register variable.
        let changeable = context.reserved - context.frame_base;
        let is_stable = (Usage::of_word(recipe).reads & (changeable | reg)).is_empty();
        if is_stable && reg != ZERO && !context.reserved.contains(reg) {
            self.regs |= reg;
            self.recipes[reg.index()] = recipe;
        }
    }

    fn forget_where(&mut self, is_stale: impl Fn(Reg, Word) -> bool) {
        for reg in self.regs.iter() {
            if is_stale(reg, self.recipes[reg.index()]) {
                self.regs -= reg;
            }
        }
    }

    fn forget_written(&mut self, written: RegSet) {
        if !written.is_empty() {
            self.regs -= written;
            self.forget_where(|_, recipe| !(Usage::of_word(recipe).reads & written).is_empty());
        }
    }

    /// Whether the instruction would change nothing.
    fn is_repeat(&self, word: Word, context: &Context<'_>) -> bool {
        if let Some(load) = load_of_stored(word, context) {
            return self.has(Field::T.of(load), load);
        }
        if let Some((to, from)) = as_copy(word)
            && (to == from || self.has(from, MOVE.regs(from, to, ZERO)))
        {
            return true;
        }
        defined_by(word, context).is_some_and(|reg| self.has(reg, word))
    }

    /// Goes past an item, and says whether that was needed.
    fn pass(&mut self, item: Item, context: &Context<'_>) -> bool {
        if matches!(item, Item::Plain(word, None) if self.is_repeat(word, context)) {
            return false;
        }
        self.forget_written(Usage::of(item).writes);
        let Item::Plain(word, None) = item else {
            return true;
        };
        if let Some((base, offset)) = as_access(word)
            && base == context.frame_base
            && is_store(word)
        {
            let most_bytes = if is_instance(word, SDC1) { 8 } else { 4 };
            let overlaps = |(_, slot): (Reg, i32)| slot < offset + most_bytes && offset < slot + 4;
            self.forget_where(|_, recipe| as_access(recipe).is_some_and(overlaps));
        }
        if let Some(load) = load_of_stored(word, context) {
            self.learn(Field::T.of(load), load, context);
        } else if let Some(reg) = defined_by(word, context) {
            self.learn(reg, word, context);
        }
        true
    }
}

fn is_store(word: Word) -> bool {
    word.primary() & 8 != 0
}

fn is_private(word: Word, context: &Context<'_>) -> bool {
    as_access(word).is_some_and(|(base, offset)| {
        base == context.frame_base && context.private_words.binary_search(&offset).is_ok()
    })
}

/// The register of which a word can be the recipe.
fn defined_by(word: Word, context: &Context<'_>) -> Option<Reg> {
    let form = form(word)?;
    let is_pure = !form.touches_memory || is_instance(word, LW) && is_private(word, context);
    is_pure.then_some(form.destination?.of(word))
}

/// For a store to a spill slot, the load that would bring the value back.
fn load_of_stored(word: Word, context: &Context<'_>) -> Option<Word> {
    let (base, offset) = as_access(word)?;
    let is_spill = is_instance(word, SW) && is_private(word, context);
    is_spill.then(|| LW.imm(Field::T.of(word), base, offset))
}

/// No delay slot may be settled yet.
pub fn drop_repeats(graph: &mut Graph, context: &Context<'_>) {
    let at_entries = graph.blocks.iter();
    let mut on_arrival: Vec<Option<Known>> = at_entries
        .map(|block| block.is_entry.then_some(Known::NOTHING))
        .collect();
    let mut is_stale: Vec<bool> = on_arrival.iter().map(Option::is_some).collect();
    for _ in 0..MOST_ROUNDS {
        spread(graph, &mut on_arrival, &mut is_stale, context);
        if is_stale.contains(&true) {
            continue;
        }
        for (block, known) in graph.blocks.iter_mut().zip(on_arrival) {
            let mut known = known.unwrap_or(Known::NOTHING);
            block.items.retain(|&item| known.pass(item, context));
        }
        return;
    }
}

fn spread(
    graph: &Graph,
    on_arrival: &mut [Option<Known>],
    is_stale: &mut [bool],
    context: &Context<'_>,
) {
    for (at, block) in graph.blocks.iter().enumerate() {
        let (true, Some(mut known)) = (std::mem::take(&mut is_stale[at]), on_arrival[at]) else {
            continue;
        };
        for &item in &block.items {
            known.pass(item, context);
        }
        for successor in graph.successors(at) {
            let old = on_arrival[successor];
            let common = on_arrival[successor].get_or_insert(known);
            common.forget_where(|reg, recipe| !known.has(reg, recipe));
            is_stale[successor] |= old.is_none_or(|old| old.regs != common.regs);
        }
    }
}
