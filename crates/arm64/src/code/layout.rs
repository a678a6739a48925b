//! Finishes a function: adds its frame, merges instructions, lengthens far branches, and encodes.

use planum_codegen::{Frame, FunctionCode, Label, RegSet};
use planum_target::OptLevel;

use super::{Arm64, Item, peephole};
use crate::isa::*;

/// How far the shortest branch reaches.
const LEAST_REACH: u32 = 1 << 15;
/// A longer epilogue is worth a jump to share it.
const MOST_REPEATED_EPILOGUE: usize = 2;

impl Arm64 {
    pub fn lay_out(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.plan_frame(frame, saved);
        self.table_targets
            .sort_unstable_by_key(|label| label.index());
        let shares_exit = self.frame.epilogue_length() > MOST_REPEATED_EPILOGUE;
        let mut exit = Exit {
            label: if shares_exit { self.exit } else { None },
            is_bound: false,
        };
        self.rewrite(Arm64::prologue, |this, item| this.expand(item, &mut exit));
        if self.settings.opt_level != OptLevel::O0 {
            self.tidy();
        }
        let is_short = self.code.assembly.is_empty() && self.items.len() < LEAST_REACH as usize / 4;
        if !is_short {
            self.lengthen_branches();
        }
        self.encode();
        self.code.take()
    }

    /// No step drops an `Item::Line` or is swayed by one, so `-g` does not change the code.
    fn tidy(&mut self) {
        /// Sharing one end can make those before it alike, which takes another round.
        const TAIL_ROUNDS: usize = 3;
        // The steps know no way into the code but by a label.
        let is_plain = !self.shape.returns_twice && !self.shape.has_landings;
        self.thread_jumps();
        if is_plain {
            self.drop_repeats();
        }
        self.merge_neighbours();
        if is_plain && self.settings.opt_level != OptLevel::O1 {
            for _ in 0..TAIL_ROUNDS {
                if !self.share_tails() {
                    break;
                }
                self.thread_jumps();
                self.merge_neighbours();
            }
        }
        self.drop_unused_relocations();
    }

    fn merge_neighbours(&mut self) {
        self.rewrite(|_| {}, |this, item| peephole::add(&mut this.items, item));
    }

    fn drop_unused_relocations(&mut self) {
        let old = std::mem::take(&mut self.code.relocs);
        for item in &mut self.items {
            if let Item::Relocated(_, id) = item {
                let reloc = old[id.0 as usize];
                *id = self.code.add_reloc(reloc.kind, reloc.target, reloc.addend);
            }
        }
    }

    /// Makes a new list of items: those of `start`, then what `each` makes of every old one.
    #[inline]
    pub(super) fn rewrite(
        &mut self,
        start: impl FnOnce(&mut Arm64),
        mut each: impl FnMut(&mut Arm64, Item),
    ) {
        let old = std::mem::replace(&mut self.items, std::mem::take(&mut self.spare_items));
        self.items.clear();
        start(self);
        for &item in &old {
            each(self, item);
        }
        self.spare_items = old;
    }

    #[inline(always)]
    fn expand(&mut self, item: Item, exit: &mut Exit) {
        match item {
            Item::Late(transfer, reg, addr) => {
                self.based(transfer, reg, self.frame_base, self.frame.offset(addr))
            }
            Item::Leave(jump, None)
                if jump == RET.word()
                    && let Some(label) = exit.label =>
            {
                if std::mem::replace(&mut exit.is_bound, true) {
                    return self.branch_to(B.word(), label);
                }
                self.place(label);
                self.epilogue(jump, None);
            }
            Item::Leave(jump, reloc) => self.epilogue(jump, reloc),
            Item::Label(label) => self.place(label),
            _ => self.items.push(item),
        }
    }

    #[inline]
    fn place(&mut self, label: Label) {
        if self.label_offsets.len() <= label.index() {
            self.label_offsets.resize(2 * label.index() + 1, 0);
        }
        self.items.push(Item::Label(label));
        if self
            .table_targets
            .binary_search_by_key(&label.index(), |own| own.index())
            .is_ok()
        {
            self.mark_jump_target();
        }
    }

    /// The most bytes that an item can come to take.
    fn most_bytes(&self, item: Item) -> u32 {
        match item {
            Item::Plain(_) | Item::Fixed(_) | Item::Relocated(..) => 4,
            Item::Branch(..) => 8,
            Item::Assembly(index) => self.code.assembly[index as usize].size,
            Item::Label(_) | Item::Line(_) | Item::Rule(_) => 0,
            Item::Late(..) | Item::Leave(..) => unreachable!("it has been expanded"),
        }
    }

    /// Distances are measured as if every branch were long, so one round is enough.
    fn lengthen_branches(&mut self) {
        let mut offset = 0;
        for at in 0..self.items.len() {
            if let Item::Label(label) = self.items[at] {
                self.label_offsets[label.index()] = offset;
            }
            offset += self.most_bytes(self.items[at]);
        }
        offset = 0;
        let lengthen = |this: &mut Arm64, item: Item| {
            match item {
                Item::Branch(word, to)
                    if word != B.word()
                        && this.label_offsets[to.index()].abs_diff(offset)
                            >= 2 << word.distance_field().1 =>
                {
                    this.emit_fixed(word.inverse().skipping(2));
                    this.branch_to(B.word(), to);
                }
                _ => this.items.push(item),
            }
            offset += this.most_bytes(item);
        };
        self.rewrite(|_| {}, lengthen);
    }

    fn encode(&mut self) {
        let Arm64 {
            code,
            items,
            label_offsets,
            open_branches,
            ..
        } = self;
        let mut lines = Vec::new();
        code.text.reserve(4 * items.len());
        for &item in items.iter() {
            let offset = code.text.len() as u32;
            match item {
                Item::Plain(word) | Item::Fixed(word) => code.text.extend(word.0.to_le_bytes()),
                Item::Relocated(word, reloc) => {
                    code.place_reloc(reloc, offset);
                    code.text.extend(word.0.to_le_bytes());
                }
                Item::Branch(word, to) => {
                    open_branches.push((offset, word, to));
                    code.text.extend([0; 4]);
                }
                Item::Assembly(index) => code.place_assembly(index),
                Item::Line(pos) => lines.push((offset, pos)),
                Item::Rule(rule) => code.unwind.push((offset, rule)),
                Item::Label(label) => label_offsets[label.index()] = offset,
                Item::Late(..) | Item::Leave(..) => unreachable!("it has been expanded"),
            }
        }
        code.set_lines(self.own_pos, lines);
        self.settle_labels();
    }

    /// Until now branches and jump tables have held the numbers of labels.
    fn settle_labels(&mut self) {
        let Arm64 {
            code,
            label_offsets,
            ..
        } = self;
        for (offset, word, to) in self.open_branches.drain(..) {
            let distance = label_offsets[to.index()].wrapping_sub(offset) as i32;
            let bytes = word.skipping(distance / 4).0.to_le_bytes();
            code.text[offset as usize..][..4].copy_from_slice(&bytes);
        }
        code.settle_tables(|label| label_offsets[label.index()]);
    }
}

/// The epilogue that returns share.
struct Exit {
    label: Option<Label>,
    is_bound: bool,
}
