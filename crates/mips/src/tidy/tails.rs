//! Where two blocks end in the same instructions and go on to the same place, one jumps to the
//! other's copy.

use planum_codegen::{Label, Reloc, RelocId};
use planum_object::reloc::mips as reloc;

use super::graph::{BlockIndex, Exit, Graph};
use crate::item::Item;

/// How many of the other ways to its successor a block is compared with.
const MOST_CANDIDATES: usize = 24;

/// The end that a block has in common with another.
#[derive(Clone, Copy)]
struct Tail {
    length: usize,
    /// Where it starts among the items of the block that gives it up, and of the one that keeps it.
    own_start: usize,
    kept_start: usize,
}

/// No delay slot may be settled yet. The graph must be simplified afterwards.
pub fn share(graph: &mut Graph, relocs: &[Reloc]) -> bool {
    let mut changed = false;
    for mut ways_in in graph.predecessors() {
        ways_in.retain(|block| matches!(graph.blocks[*block].exit, Exit::Next | Exit::Goto(_)));
        // One that falls through would need a new jump, so it comes first and keeps its code.
        ways_in.sort_by_key(|&block| graph.blocks[block].exit != Exit::Next);
        let mut keepers: Vec<BlockIndex> = Vec::new();
        for block in ways_in {
            let with_tail = |&keeper: &BlockIndex| {
                let (own, kept) = (&graph.blocks[block], &graph.blocks[keeper]);
                Some((keeper, common_tail(&own.items, &kept.items, relocs)?))
            };
            let candidates = keepers.iter().take(MOST_CANDIDATES).filter_map(with_tail);
            match candidates.max_by_key(|(_, tail)| tail.length) {
                Some((keeper, tail)) => {
                    give_up_tail(graph, block, keeper, tail);
                    changed = true;
                }
                None => keepers.push(block),
            }
        }
    }
    changed
}

fn give_up_tail(graph: &mut Graph, block: BlockIndex, keeper: BlockIndex, tail: Tail) {
    let label: Label = graph.new_label();
    let kept = &mut graph.blocks[keeper].items;
    kept.insert(tail.kept_start, Item::Label(label));
    let block = &mut graph.blocks[block];
    let mut lines = block.items.split_off(tail.own_start);
    lines.retain(|item| matches!(item, Item::Line(_)));
    block.items.append(&mut lines);
    block.exit = Exit::Goto(label);
}

fn steps_backward(items: &[Item]) -> impl Iterator<Item = (usize, Item)> {
    let all = items.iter().copied().enumerate().rev();
    all.filter(|(_, item)| !matches!(item, Item::Line(_) | Item::Label(_)))
}

fn common_tail(own: &[Item], kept: &[Item], relocs: &[Reloc]) -> Option<Tail> {
    let meaning = |id: Option<RelocId>| id.map(|id| relocs[id.0 as usize]);
    let mut longest = None;
    // The linker wants both halves of an address, so they stay or go together.
    let mut awaits_high_half = false;
    let pairs = steps_backward(own).zip(steps_backward(kept));
    for (length, ((own_start, ours), (kept_start, theirs))) in (1..).zip(pairs) {
        match (ours, theirs) {
            (Item::Plain(a, x), Item::Plain(b, y)) if a == b && meaning(x) == meaning(y) => {
                if let Some(reloc) = meaning(x) {
                    awaits_high_half = reloc.kind == reloc::LO16;
                }
            }
            // A call takes what is before it into its delay slot, so no tail starts with one.
            (Item::Jump(a, x), Item::Jump(b, y)) if a == b && meaning(x) == meaning(y) => continue,
            (Item::Reads(a), Item::Reads(b)) if a == b => continue,
            _ => break,
        }
        if !awaits_high_half {
            longest = Some(Tail {
                length,
                own_start,
                kept_start,
            });
        }
    }
    longest
}
