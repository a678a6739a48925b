//! Drops an instruction whose result is in its register already, on every path.
//!
//! What a general register or the flags are known to hold is their *recipe*: instructions that would
//! give the same now. It is forgotten when that place or a register that it reads is written. One
//! sweep is enough, since nothing is known at a label that later code or a table leads to.

use planum_codegen::{Bank, Label, RelocId};
use planum_object::reloc::arm64 as reloc;
use rustc_hash::{FxHashMap, FxHashSet};

use super::peephole::{Access, touches_memory};
use super::{Arm64, Item};
use crate::isa::*;
use crate::regs::CALLEE_SAVED;

/// A set of general registers by their numbers, and of the flags.
type Places = u64;

/// Both the stack pointer and the zero register.
const SPECIAL: u32 = 31;
const FLAGS: u32 = 32;
const ALL_PLACES: Places = !0;

/// A run of items that sets one place.
#[derive(Clone, Copy, Default)]
struct Recipe {
    start: u32,
    length: u8,
    place: u8,
    /// Only registers.
    reads: u32,
}

#[derive(Clone)]
struct Known {
    /// Those that have recipes.
    places: Places,
    recipes: [Recipe; FLAGS as usize + 1],
}

fn numbers_in(mut places: Places) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = (places != 0).then(|| places.trailing_zeros() as usize);
        places &= places.wrapping_sub(1);
        number
    })
}

impl Known {
    fn nothing() -> Known {
        Known {
            places: 0,
            recipes: [Recipe::default(); FLAGS as usize + 1],
        }
    }

    fn recipe_of(&self, place: usize) -> Option<Recipe> {
        (self.places >> place & 1 == 1).then(|| self.recipes[place])
    }

    fn learn(&mut self, recipe: Recipe) {
        self.forget(1 << recipe.place);
        self.places |= 1 << recipe.place;
        self.recipes[usize::from(recipe.place)] = recipe;
    }

    fn forget(&mut self, written: Places) {
        self.places &= !written;
        for place in numbers_in(self.places) {
            if Places::from(self.recipes[place].reads) & written != 0 {
                self.places &= !(1 << place);
            }
        }
    }
}

/// Its operands are constants and at most two general registers.
fn has_immediate(word: Word) -> bool {
    word.field(26, 3) == 0b100
}

/// Its operands are general registers.
fn is_general(word: Word) -> bool {
    word.field(25, 3) == 0b101
}

fn is_instance(word: Word, row: &Row, mask: u32) -> bool {
    word.0 & mask == row.word().0 & mask
}

/// The bits that tell the rows with an immediate apart, but for their size.
const IMMEDIATE_OPCODE: u32 = 0x7f80_0000;

fn may_set_flags(word: Word) -> bool {
    if has_immediate(word) {
        let mut rows = [&ADDS_IMM, &SUBS_IMM, &ANDS_MASK].into_iter();
        return rows.any(|row| is_instance(word, row, IMMEDIATE_OPCODE));
    }
    let is_logical = word.field(24, 5) == AND.word().field(24, 5);
    match is_general(word) {
        true if is_logical => word.field(29, 2) == 0b11,
        true => word.field(29, 1) == 1,
        false => true,
    }
}

/// All that an instruction may write, which touches no register but those that it names.
fn written_by(word: Word) -> Places {
    let destination = 1 << word.field(0, 5);
    match Access::of(word) {
        Some(access) if access.is_store() || !access.is_general() => 0,
        Some(_) => destination,
        None if touches_memory(word) => {
            destination | 1 << word.field(5, 5) | 1 << word.field(10, 5)
        }
        None => destination | Places::from(may_set_flags(word)) << FLAGS,
    }
}

/// The source, if it copies a whole register.
fn copied_by(word: Word) -> Option<u32> {
    let is_copy = word.0 & !0x001f_001f == MOV.at(Size::Double).0;
    is_copy.then(|| word.field(16, 5))
}

/// The place that an instruction sets and the registers that it reads, if it can start a recipe.
fn effect_of(word: Word) -> Option<(u32, u32)> {
    let destination = word.field(0, 5);
    let first = 1 << word.field(5, 5);
    let is_any = |rows: &[&Row]| {
        let mut rows = rows.iter();
        rows.any(|row| is_instance(word, row, IMMEDIATE_OPCODE))
    };
    if is_instance(word, &CMP, 0x7f00_001f) {
        return Some((FLAGS, first | 1 << word.field(16, 5)));
    }
    if destination == SPECIAL {
        return is_any(&[&CMP_IMM, &CMN_IMM, &TST_MASK]).then_some((FLAGS, first));
    }
    let reads = match copied_by(word) {
        Some(source) => 1 << source,
        None if !has_immediate(word) => return None,
        None if is_any(&[&MOVZ, &MOVN]) => 0,
        None if is_any(&[&ADD_IMM, &SUB_IMM, &AND_MASK, &ORR_MASK, &SBFM, &UBFM]) => first,
        None => return None,
    };
    (reads >> destination & 1 == 0).then_some((destination, reads))
}

impl Arm64 {
    pub(super) fn drop_repeats(&mut self) {
        let entries = self.labels_with_unseen_ways_in();
        let mut on_arrival: FxHashMap<Label, Known> = FxHashMap::default();
        let mut known = Known::nothing();
        let mut can_run = true;
        let mut kept = std::mem::take(&mut self.spare_items);
        kept.clear();
        let mut at = 0;
        while let Some(&item) = self.items.get(at) {
            if let Some(recipe) = self.recipe_at(at) {
                if !self.is_repeat(recipe, &known) {
                    kept.extend(self.items_of(recipe));
                    known.learn(recipe);
                }
                at += usize::from(recipe.length);
                can_run = true;
                continue;
            }
            match item {
                Item::Label(label) => {
                    match on_arrival.remove(&label) {
                        _ if entries.contains(&label) => known.places = 0,
                        Some(other) if can_run => self.keep_common(&mut known, &other),
                        Some(other) => known = other,
                        None => {}
                    }
                    can_run = true;
                }
                Item::Branch(word, to) => {
                    on_arrival
                        .entry(to)
                        .and_modify(|other| self.keep_common(other, &known))
                        .or_insert_with(|| known.clone());
                    can_run = word != B.word();
                }
                Item::Line(_) | Item::Rule(_) => {}
                _ => {
                    known.forget(self.may_write(item));
                    can_run = item != Item::Fixed(RET.word());
                }
            }
            kept.push(item);
            at += 1;
        }
        self.spare_items = std::mem::replace(&mut self.items, kept);
    }

    /// Those that can be reached other than by a branch from earlier code.
    fn labels_with_unseen_ways_in(&mut self) -> FxHashSet<Label> {
        self.find_labels();
        let mut labels: FxHashSet<Label> = self.code.table_labels().collect();
        labels.extend(&self.addressed);
        for (at, &item) in (0..).zip(&self.items) {
            if let Item::Branch(_, to) = item
                && self.label_offsets[to.index()] < at
            {
                labels.insert(to);
            }
        }
        labels
    }

    fn may_write(&self, item: Item) -> Places {
        let in_call = || {
            let kept = CALLEE_SAVED.iter().filter(|reg| reg.bank() == Bank::Int);
            kept.fold(ALL_PLACES, |places, reg| places & !(1 << reg.number()))
        };
        match item {
            Item::Plain(word) => written_by(word),
            Item::Relocated(word, _) if word == BL.word() => in_call(),
            Item::Relocated(word, id) if self.is_access_to_symbol(word, id) => written_by(word),
            _ => ALL_PLACES,
        }
    }

    /// Not to a thread-local, whose sequences the linker rewrites.
    fn is_access_to_symbol(&self, word: Word, id: RelocId) -> bool {
        let kind = self.relocation(id).kind;
        let mut sizes = Size::ALL.into_iter();
        touches_memory(word) && sizes.any(|size| relocations::low_bits_for(size) == kind)
    }

    fn recipe_at(&self, at: usize) -> Option<Recipe> {
        let (place, reads) = match self.items[at] {
            Item::Plain(word) => effect_of(word)?,
            Item::Relocated(word, id) if self.is_page_of_symbol(id) => (word.field(0, 5), 0),
            _ => return None,
        };
        let continues = |&&item: &&Item| match item {
            Item::Plain(word) => {
                is_instance(word, &MOVK, IMMEDIATE_OPCODE) && word.field(0, 5) == place
            }
            Item::Relocated(word, id) => {
                let kind = self.relocation(id).kind;
                let is_in_place = word.field(0, 5) == place && word.field(5, 5) == place;
                is_in_place && [reloc::ADD_LO12, reloc::GOT_LO12].contains(&kind)
            }
            _ => false,
        };
        let rest = self.items[at + 1..].iter().take_while(continues);
        Some(Recipe {
            start: at as u32,
            length: 1 + rest.count() as u8,
            place: place as u8,
            reads,
        })
    }

    pub(super) fn is_page_of_symbol(&self, id: RelocId) -> bool {
        [reloc::ADR_PREL_PG_HI21, reloc::ADR_GOT_PAGE].contains(&self.relocation(id).kind)
    }

    fn items_of(&self, recipe: Recipe) -> &[Item] {
        &self.items[recipe.start as usize..][..recipe.length.into()]
    }

    fn holds(&self, known: &Known, recipe: Recipe) -> bool {
        known.recipe_of(recipe.place.into()).is_some_and(|old| {
            let mut pairs = self.items_of(old).iter().zip(self.items_of(recipe));
            old.length == recipe.length && pairs.all(|(&old, &new)| self.are_alike(old, new))
        })
    }

    fn is_repeat(&self, recipe: Recipe, known: &Known) -> bool {
        let source_of = |recipe| match *self.items_of(recipe) {
            [Item::Plain(word)] => copied_by(word),
            _ => None,
        };
        let copies_back = source_of(recipe)
            .and_then(|source| source_of(known.recipe_of(source as usize)?))
            .is_some_and(|origin| origin == recipe.place.into());
        copies_back || self.holds(known, recipe)
    }

    fn keep_common(&self, known: &mut Known, other: &Known) {
        known.places &= other.places;
        for place in numbers_in(known.places) {
            if !self.holds(other, known.recipes[place]) {
                known.places &= !(1 << place);
            }
        }
    }
}
