//! The pauses that processors before MIPS32 need, since they do not wait by themselves.
//!
//! | After | The next must not | On |
//! |---|---|---|
//! | a load | read its register | MIPS I |
//! | a move to or from the FPU, or a comparison in it | read the result | both |
//! | `mfhi` or `mflo` | write `hi` or `lo`, nor must the one after it | both |
//!
//! Such an instruction and those that it is kept apart by are pinned, so none goes into a delay slot.
//! Only the order of the text then matters: a branch and its slot outlast any of these.

use planum_target::MipsIsa;

use crate::delay::{Effects, HI_LO, MEMORY, Resources, effects};
use crate::isa::{NOP, Word};
use crate::item::Item;

const ANYTHING: Effects = Effects {
    reads: Resources::MAX,
    writes: Resources::MAX,
};

pub struct Hazards {
    delays_loads: bool,
    /// What the last instruction has yet to write.
    late: Resources,
    /// For how many more instructions `hi` and `lo` must stay as they are.
    product_is_read: u8,
}

impl Hazards {
    pub fn new(isa: MipsIsa) -> Hazards {
        Hazards {
            delays_loads: isa == MipsIsa::I,
            late: 0,
            product_is_read: 0,
        }
    }

    fn is_pending(&self) -> bool {
        self.late != 0 || self.product_is_read > 0
    }

    fn pass_one(&mut self) {
        self.late = 0;
        self.product_is_read = self.product_is_read.saturating_sub(1);
    }

    /// Gives `put` the next item, after any pauses that it needs.
    pub fn add(&mut self, item: Item, mut put: impl FnMut(Item)) {
        let word = match item {
            Item::Label(_) | Item::Line(_) | Item::Rule(_) => return put(item),
            Item::Plain(word, _) | Item::Fixed(word) | Item::Branch(word, _) => Some(word),
            Item::Jump(word, _) | Item::Filled(word, _) => Some(word),
            _ => None,
        };
        let own = word.and_then(effects).unwrap_or(ANYTHING);
        while (own.reads | own.writes) & self.late != 0
            || (own.writes & HI_LO != 0 && self.product_is_read > 0)
        {
            put(Item::Fixed(NOP.bare()));
            self.pass_one();
        }
        let keeps_apart = self.is_pending();
        self.pass_one();
        if let Some(word) = word.filter(|&word| effects(word).is_some()) {
            self.start(word, own);
        }
        put(match item {
            Item::Plain(word, reloc) if keeps_apart || self.is_pending() => {
                Item::Pinned(word, reloc)
            }
            _ => item,
        });
    }

    fn start(&mut self, word: Word, own: Effects) {
        match (word.primary(), word.0 & 0x3f) {
            (0, 0x10 | 0x12) => self.product_is_read = 2,
            (0x20..=0x27 | 0x31, _) if self.delays_loads => self.late = own.writes & !MEMORY,
            (0x11, function)
                if word.field(21) < 8 || (word.field(21) >= 16 && function >= 0x30) =>
            {
                self.late = own.writes;
            }
            _ => {}
        }
    }
}
