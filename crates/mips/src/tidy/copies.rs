//! Lets the instruction beside a copy do its work.
//!
//! ```text
//! addu t0,a,b; move s0,t0    =>  addu s0,a,b     if t0 is dead afterwards
//! move t0,v0;  addiu t1,t0,4 =>  addiu t1,v0,4   likewise
//! ```

use planum_codegen::RegSet;

use super::Context;
use super::fields::{as_copy, form};
use super::graph::Graph;
use super::liveness::{Liveness, Usage, counted_items};
use crate::isa::Word;
use crate::item::Item;

pub fn absorb(graph: &mut Graph, liveness: &Liveness, context: &Context<'_>) {
    for block in 0..graph.blocks.len() {
        let mut live = liveness.after_items(graph, block);
        let mut end = counted_items(&graph.blocks[block]).len();
        let items = &mut graph.blocks[block].items;
        while let Some(second) = last_step(&items[..end]) {
            if let Some(first) = last_step(&items[..second])
                && let Some(both) = join(items[first], items[second], live | context.reserved)
            {
                items[second] = both;
                items.remove(first);
                end = second;
                continue;
            }
            live = Usage::of(items[second]).live_before(live);
            end = second;
        }
    }
}

fn last_step(items: &[Item]) -> Option<usize> {
    items
        .iter()
        .rposition(|item| !matches!(item, Item::Line(_)))
}

/// One instruction that does what two in a row do, for the registers that are `live` after them.
fn join(first: Item, second: Item, live: RegSet) -> Option<Item> {
    let (Item::Plain(first, first_reloc), Item::Plain(second, second_reloc)) = (first, second)
    else {
        return None;
    };
    if let Some(word) = with_destination_of_copy(first, second, live) {
        return Some(Item::Plain(word, first_reloc));
    }
    let word = with_source_of_copy(first, second, live)?;
    Some(Item::Plain(word, second_reloc))
}

fn with_destination_of_copy(word: Word, copy: Word, live: RegSet) -> Option<Word> {
    let (to, from) = as_copy(copy)?;
    let destination = form(word)?.destination?;
    let is_only_copied = destination.of(word) == from && !live.contains(from);
    is_only_copied.then(|| destination.set(word, to))
}

fn with_source_of_copy(copy: Word, mut word: Word, live: RegSet) -> Option<Word> {
    let (to, from) = as_copy(copy)?;
    let form = form(word)?;
    let is_replaced = form.destination.is_some_and(|field| field.of(word) == to);
    if live.contains(to) && !is_replaced {
        return None;
    }
    for &source in form.sources {
        if source.of(word) == to {
            word = source.set(word, from);
        }
    }
    Some(word)
}
