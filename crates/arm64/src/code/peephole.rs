//! Merges an instruction with one shortly before it: two accesses into a pair, or an access and the
//! step of its pointer into one.
//!
//! Only plain items lie between the two, so no branch enters or leaves there, and each of those
//! touches no register but those that it names.

use planum_codegen::Label;

use super::Item;
use crate::isa::*;

/// How many instructions back a partner is looked for.
const WINDOW: usize = 6;

/// A load or store of one register at a fixed offset.
#[derive(Clone, Copy)]
pub(super) struct Access {
    /// Without its operands, as its row has it.
    bare: Word,
    size: Size,
    reg: u32,
    base: u32,
    offset: i32,
}

impl Access {
    pub fn of(word: Word) -> Option<Access> {
        const IS_ACCESS: u32 = 0x3800_0000;
        const KIND: u32 = 0xfcc0_0000;
        let is_quad = word.0 & 0x0480_0000 == 0x0480_0000;
        let size = if is_quad {
            Size::Quad
        } else {
            Size::ALL[word.field(30, 2) as usize]
        };
        let offset = match word.0 & 0x3b00_0000 {
            bits if bits == IS_ACCESS | mode::SCALED => (word.field(10, 12) << size.log2()) as i32,
            IS_ACCESS if word.0 & (mode::INDEXED | mode::STEP_BEFORE) == 0 => {
                word.signed_field(12, 9)
            }
            _ => return None,
        };
        Some(Access {
            bare: Word(word.0 & KIND),
            size,
            reg: word.field(0, 5),
            base: word.field(5, 5),
            offset,
        })
    }

    pub fn is_general(self) -> bool {
        self.bare.field(26, 1) == 0
    }

    pub fn is_store(self) -> bool {
        self.bare
            == if self.is_general() {
                STR.at(self.size)
            } else {
                STR_FLOAT.at(self.size)
            }
    }

    fn names_its_base(self) -> bool {
        self.is_general() && self.reg == self.base && self.base != 31
    }

    /// The one instruction for it and a `later` one, if they are neighbours.
    fn paired_with(self, later: Access) -> Option<Word> {
        let (low, high) = if self.offset < later.offset {
            (self, later)
        } else {
            (later, self)
        };
        let bytes = self.size.bytes() as i32;
        let fits = low.offset % bytes == 0 && (-64..64).contains(&(low.offset / bytes));
        let are_neighbours =
            self.bare == later.bare && self.base == later.base && low.offset + bytes == high.offset;
        let is_harmless = self.is_store() || (self.reg != later.reg && !self.names_its_base());
        if !(fits && are_neighbours && is_harmless) || self.size < Size::Single {
            return None;
        }
        let row = match (self.is_general(), self.is_store()) {
            (true, true) => &STP,
            (true, false) if self.bare == LDR.at(self.size) => &LDP,
            (true, false) => &LDPSW,
            (false, true) => &STP_FLOAT,
            (false, false) => &LDP_FLOAT,
        };
        let word = row
            .at(self.size)
            .with(mode::PAIR_OFFSET, 0)
            .with(self.base, 5);
        Some(
            word.with(low.reg, 0)
                .with(high.reg, 10)
                .with_signed(low.offset / bytes, 15, 7),
        )
    }

    fn stepping(self, mode: u32, step: i32) -> Option<Word> {
        let word = self.bare.with(mode | self.reg, 0).with(self.base, 5);
        (!self.names_its_base()).then(|| word.with_signed(step, 12, 9))
    }
}

pub(super) fn touches_memory(word: Word) -> bool {
    word.0 & 0x0a00_0000 == 0x0800_0000
}

/// Whether an instruction may name a register of either bank with this number.
fn may_name(word: Word, number: u32) -> bool {
    let is_move_wide = word.0 & 0x1f80_0000 == 0x1280_0000;
    let has_immediate = word.0 & 0x1c00_0000 == 0x1000_0000 && word.field(23, 3) != 7;
    let is_general = word.0 & 0x0e00_0000 == 0x0a00_0000;
    let fields: &[u32] = match word.field(24, 5) {
        _ if is_move_wide => &[0],
        _ if has_immediate || Access::of(word).is_some() => &[0, 5],
        0x1b => &[0, 5, 10, 16],
        _ if is_general => &[0, 5, 16],
        _ => &[0, 5, 10, 16],
    };
    fields.iter().any(|&at| word.field(at, 5) == number)
}

/// The register and the step, if the instruction adds a small number to a pointer in place.
fn step_of(word: Word) -> Option<(u32, i32)> {
    let reg = word.field(0, 5);
    let magnitude = word.field(10, 12) as i32;
    let step = match Word(word.0 & 0xffc0_0000) {
        own if own == ADD_IMM.at(Size::Double) => magnitude,
        own if own == SUB_IMM.at(Size::Double) => -magnitude,
        _ => return None,
    };
    /// An access holds its step in nine bits, with a sign.
    const STEP_LIMIT: i32 = 256;
    const STACK_POINTER: u32 = 31;
    let is_in_place = reg == word.field(5, 5) && reg != STACK_POINTER;
    (is_in_place && magnitude < STEP_LIMIT).then_some((reg, step))
}

/// The latest plain instructions, from the last one back, each with its index.
fn recent(items: &[Item]) -> impl Iterator<Item = (usize, Word)> {
    let others = items.iter().enumerate().rev();
    let others = others.filter(|(_, item)| !matches!(item, Item::Line(_)));
    let plain = others.map_while(|(at, item)| match *item {
        Item::Plain(word) => Some((at, word)),
        _ => None,
    });
    plain.take(WINDOW)
}

/// The earlier access that `later` makes a pair with, and that pair.
///
/// A load moves up to its partner, past other loads too. For a store, the partner moves down.
fn find_pair(items: &[Item], later: Access) -> Option<(usize, Word)> {
    for (at, word) in recent(items) {
        let access = Access::of(word);
        if let Some(earlier) = access
            && let Some(pair) = earlier.paired_with(later)
        {
            let mut between = recent(items).take_while(|&(own, _)| own > at);
            let moved = if later.is_store() {
                earlier.reg
            } else {
                later.reg
            };
            let is_in_the_way = |(_, word)| may_name(word, moved) && moved != 31;
            return (!between.any(is_in_the_way)).then_some((at, pair));
        }
        let can_pass = match access {
            Some(other) => !later.is_store() && !other.is_store() && other.reg != later.base,
            None => !touches_memory(word) && word.field(0, 5) != later.base,
        };
        if !can_pass {
            return None;
        }
    }
    None
}

/// The latest instruction that may name a register.
fn last_naming(items: &[Item], reg: u32) -> Option<(usize, Word)> {
    recent(items).find(|&(_, word)| may_name(word, reg))
}

/// Takes the step into the access before it.
fn merge_step(items: &mut [Item], reg: u32, step: i32) -> Option<()> {
    let (at, word) = last_naming(items, reg)?;
    let access = Access::of(word).filter(|access| access.base == reg)?;
    items[at] = Item::Plain(match access.offset {
        0 => access.stepping(mode::STEP_AFTER, step)?,
        offset if offset == step => access.stepping(mode::STEP_BEFORE, step)?,
        _ => return None,
    });
    Some(())
}

/// The step before an access, and the access that takes it in.
fn find_step(items: &[Item], access: Access) -> Option<(usize, Word)> {
    if access.offset != 0 {
        return None;
    }
    let (at, word) = last_naming(items, access.base)?;
    let (_, step) = step_of(word).filter(|&(reg, _)| reg == access.base)?;
    Some((at, access.stepping(mode::STEP_BEFORE, step)?))
}

/// Drops a jump to a label that comes next, or else turns `b.eq 1f; b 2f; 1:` into `b.ne 2f; 1:`.
fn shorten_way_to(items: &mut Vec<Item>, label: Label) {
    let before = items.iter().copied().enumerate().rev();
    let mut before = before
        .filter(|(_, item)| !matches!(item, Item::Line(_)))
        .take(WINDOW);
    let Some((jump_at, Item::Branch(jump, far))) =
        before.find(|(_, item)| !matches!(item, Item::Label(_)))
    else {
        return;
    };
    match before.next() {
        _ if jump != B.word() => return,
        _ if far == label => {}
        Some((at, Item::Branch(word, near))) if near == label && word != jump => {
            items[at] = Item::Branch(word.inverse(), far)
        }
        _ => return,
    }
    items.remove(jump_at);
}

/// Adds an item to the list, or merges it into one that is there.
pub fn add(items: &mut Vec<Item>, item: Item) {
    if let Item::Label(label) = item {
        shorten_way_to(items, label);
    }
    let Item::Plain(mut word) = item else {
        return items.push(item);
    };
    if let Some(access) = Access::of(word) {
        match find_pair(items, access) {
            Some((at, pair)) if !access.is_store() => return items[at] = Item::Plain(pair),
            found => {
                if let Some((at, merged)) = found.or_else(|| find_step(items, access)) {
                    items.remove(at);
                    word = merged;
                }
            }
        }
    } else if let Some((reg, step)) = step_of(word)
        && merge_step(items, reg, step).is_some()
    {
        return;
    }
    items.push(Item::Plain(word));
}
