//! Fills delay slots: with an instruction from before the branch, or else with the first one of
//! either path, if the other path cannot notice it.

use crate::isa::*;
use crate::item::Item;

/// How many instructions to look past, in either search.
const WINDOW: usize = 6;

/// Registers as bits, with the floats from 32 up. Three that no code uses stand for other state.
pub type Resources = u64;
pub const HI_LO: Resources = 1 << 26;
const FLOAT_CONDITION: Resources = 1 << 27;
pub const MEMORY: Resources = 1 << 33;
const RETURN_ADDRESS: Resources = 1 << 31;
pub const ASSEMBLER_TEMPORARY: Resources = 1 << 1;
/// The integer registers that hold values.
pub const ORDINARY: Resources = (1 << 26) - 1;

#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub reads: Resources,
    pub writes: Resources,
}

impl Effects {
    pub fn with(self, other: Effects) -> Effects {
        Effects {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
        }
    }

    pub fn conflicts_with(self, other: Effects) -> bool {
        self.writes & (other.reads | other.writes) != 0 || self.reads & other.writes != 0
    }
}

/// `None` for an instruction that must stay where it is.
#[inline(always)]
pub fn effects(word: Word) -> Option<Effects> {
    let primary = word.primary();
    let is_branch = matches!(primary, 4 | 5);
    let is_immediate = matches!(primary, 9..=0x0f);
    let is_load = matches!(primary, 0x20 | 0x21 | 0x23..=0x25);
    let is_store = matches!(primary, 0x28..=0x2e);
    if !(is_branch | is_immediate | is_load | is_store) {
        return rarer_effects(word);
    }
    // Which of these it is would often be guessed wrong, so no branch asks.
    let when = |holds: bool, resources: Resources| resources * u64::from(holds);
    let s = int_in_field(word, 21);
    let t = int_in_field(word, 16);
    // Loads are kept in order too, since some are volatile. Those by `$gp` and `$sp` are not.
    let is_ordered = is_store | is_load & !matches!(word.field(21), 28 | 29);
    Some(Effects {
        reads: s | when(is_branch | is_store, t) | when(is_load, MEMORY),
        writes: when(is_immediate | is_load, t) | when(is_ordered, MEMORY),
    })
}

/// Register zero is no resource.
#[inline(always)]
fn int_in_field(word: Word, shift: u32) -> Resources {
    (1 << word.field(shift)) & !1
}

fn rarer_effects(word: Word) -> Option<Effects> {
    let int = |shift: u32| int_in_field(word, shift);
    let float = |shift: u32| 1 << (32 + (word.field(shift) & 30));
    let s = int(21);
    let t = int(16);
    let d = int(11);
    let (reads, writes) = match (word.primary(), word.0 & 0x3f) {
        (0, 1) => (s | d | FLOAT_CONDITION, d),
        (0, 8 | 9) => (s, d),
        (0, 0x0a | 0x0b) => (s | t | d, d),
        (0, 0x10 | 0x12) => (HI_LO, d),
        (0, 0x11 | 0x13) => (s | HI_LO, HI_LO),
        (0, 0x18..=0x1b) => (s | t, HI_LO),
        (0, 0x0d | 0x0f | 0x34) | (0x1f, 0x3b) | (0x30 | 0x38, _) => return None,
        (0, _) | (0x1f, 0x20) => (s | t, d),
        (0x1c, _) => (s | t, d | HI_LO),
        (1 | 6 | 7, _) => (s, 0),
        (2, _) => (0, 0),
        (3, _) => (0, RETURN_ADDRESS),
        (0x1f, 0) => (s, t),
        (0x1f, _) => (s | t, t),
        (0x22 | 0x26, _) => (s | t, t | MEMORY),
        (0x33, _) => (s, MEMORY),
        (0x31 | 0x35, _) => (s, float(16) | MEMORY),
        (0x39 | 0x3d, _) => (s | float(16), MEMORY),
        (0x11, function) => match word.field(21) {
            0 | 3 => (float(11), t),
            4 | 7 => (t | float(11), float(11)),
            2 | 6 => return None,
            8 => (FLOAT_CONDITION, 0),
            _ if function >= 0x30 => (float(11) | float(16), FLOAT_CONDITION),
            _ => (
                float(11) | float(16) | float(6) | t | FLOAT_CONDITION,
                float(6),
            ),
        },
        _ => return None,
    };
    Some(Effects { reads, writes })
}

#[derive(Clone, Copy)]
pub struct Labels<'a> {
    /// The index of each label among the items.
    pub items: &'a [u32],
    /// Whether anything leads to it. Instructions can move past the others.
    pub named: &'a [bool],
    /// What holds nothing at any of them.
    pub idle: Resources,
}

impl Labels<'_> {
    /// The items that an instruction cannot simply move past, each with its index.
    fn code<'i>(
        self,
        items: impl Iterator<Item = (usize, &'i Item)>,
    ) -> impl Iterator<Item = (usize, &'i Item)> {
        items.filter(move |(_, item)| match item {
            Item::Line(_) | Item::Reads(_) => false,
            Item::Label(label) => self.named[label.index()],
            _ => true,
        })
    }
}

/// `transfers` has the index of each branch and jump, in order. No named label moves.
pub fn fill_slots(items: &mut [Item], transfers: &[u32], labels: Labels<'_>) {
    // Nothing before this point can move.
    let mut floor = 0;
    for at in transfers.iter().map(|&at| at as usize) {
        let (word, filled) = match items[at] {
            Item::Branch(word, to) => (word, Item::FilledBranch(word, to)),
            Item::Jump(word, reloc) => (word, Item::Filled(word, reloc)),
            _ => unreachable!("only these have a slot to fill"),
        };
        let earlier =
            movable_from_before(&items[floor..at], word, labels).map(|found| floor + found);
        floor = at + 1;
        if let Some(from) = earlier {
            items[at] = filled;
            for at in from..at {
                items.swap(at, at + 1);
            }
        } else if let Item::Branch(_, to) = items[at]
            && word != B.bare()
            && let Some(found) = harmless_from_after(
                &items[floor..],
                &items[labels.items[to.index()] as usize..],
                labels,
            )
        {
            items[at] = filled;
            for at in (floor..floor + found).rev() {
                items.swap(at, at + 1);
            }
            floor += 1;
        }
    }
}

/// Fills the slots that `fill_slots` has left empty.
pub fn fill_from_targets(items: &mut [Item], transfers: &[u32], labels: Labels<'_>) {
    for at in transfers.iter().map(|&at| at as usize) {
        let Item::Branch(word, to) = items[at] else {
            continue;
        };
        let mut target = items[labels.items[to.index()] as usize..].iter();
        let first = target.find(|item| !matches!(item, Item::Line(_) | Item::Label(_)));
        if let Some(&Item::Plain(first, None)) = first
            && let Some(Effects { writes, .. }) = effects(first)
            && (word == B.bare() || !may_fault(first) && is_harmless(writes, &items[at + 1..]))
        {
            items[at] = Item::BranchPast(word, to, first);
        }
    }
}

fn may_fault(word: Word) -> bool {
    effects(word).is_none_or(|own| (own.reads | own.writes) & MEMORY != 0)
}

/// Whether the code that starts with `items` cannot notice a change of these registers.
fn is_harmless(written: Resources, items: &[Item]) -> bool {
    written & !ORDINARY == 0 && is_overwritten(written, items)
}

/// Whether one of `items`, which hold no label, can go into the slot of a branch after them.
pub fn can_fill_from(items: &[Item], branch: Word) -> bool {
    let labels = Labels {
        items: &[],
        named: &[],
        idle: 0,
    };
    movable_from_before(items, branch, labels).is_some()
}

#[inline]
fn movable_from_before(items: &[Item], branch: Word, labels: Labels<'_>) -> Option<usize> {
    let mut passed = effects(branch)?;
    for (at, item) in labels.code(items.iter().enumerate().rev()).take(WINDOW) {
        let Item::Plain(word, _) = *item else {
            return None;
        };
        let own = effects(word)?;
        if !own.conflicts_with(passed) {
            return Some(at);
        }
        passed = passed.with(own);
    }
    None
}

/// The first instruction after a conditional branch, if it cannot fault and its result is dead at
/// the `target`.
fn harmless_from_after(items: &[Item], target: &[Item], labels: Labels<'_>) -> Option<usize> {
    let (at, &Item::Plain(word, _)) = labels.code(items.iter().enumerate()).next()? else {
        return None;
    };
    let written = effects(word)?.writes;
    (written & !labels.idle == 0 || is_harmless(written, target)).then_some(at)
}

fn is_overwritten(register: Resources, items: &[Item]) -> bool {
    let instructions = items
        .iter()
        .filter(|item| !matches!(item, Item::Line(_) | Item::Label(_)));
    for item in instructions.take(WINDOW) {
        let Some(own) = (if let Item::Plain(word, _) = *item {
            effects(word)
        } else {
            None
        }) else {
            return false;
        };
        if (own.reads | own.writes) & register != 0 {
            return own.reads & register == 0;
        }
    }
    false
}
