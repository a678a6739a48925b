//! Shortens the ways between labels. Until the code is encoded, `label_offsets` counts items.

use planum_codegen::Label;
use planum_ir::refill;

use super::{Arm64, Item};
use crate::isa::*;

impl Arm64 {
    /// Notes the index of each label among the items.
    pub(super) fn find_labels(&mut self) {
        for (at, item) in (0..).zip(&self.items) {
            if let Item::Label(label) = item {
                self.label_offsets[label.index()] = at;
            }
        }
    }

    /// Makes a branch to a jump go where that jump does. What can then no longer run is dropped.
    pub(super) fn thread_jumps(&mut self) {
        self.find_labels();
        refill(&mut self.is_named, self.label_offsets.len(), false);
        for at in 0..self.items.len() {
            if let Item::Branch(word, to) = self.items[at] {
                let to = to.past_jumps(|label| self.jump_at(label));
                self.items[at] = Item::Branch(word, to);
                self.is_named[to.index()] = true;
            }
        }
        for label in self
            .code
            .table_labels()
            .chain(self.addressed.iter().copied())
        {
            self.is_named[label.index()] = true;
        }
        self.drop_unreached();
    }

    /// Drops the labels that nothing names, and the jumps that nothing leads to.
    fn drop_unreached(&mut self) {
        let mut can_run = true;
        self.items.retain(|&item| {
            match item {
                Item::Label(label) if self.is_named[label.index()] => can_run = true,
                // The table of exceptions needs the labels around a call.
                Item::Label(_) => return self.shape.has_landings,
                Item::Branch(..) if !can_run => return false,
                Item::Branch(word, _) => can_run = word != B.word(),
                Item::Fixed(word) => can_run = word != RET.word(),
                Item::Line(_) | Item::Rule(_) => {}
                _ => can_run = true,
            }
            true
        });
    }

    /// Where the jump goes that is the first instruction after a label, if one is.
    fn jump_at(&self, label: Label) -> Option<Label> {
        const MOST_SKIPPED: usize = 8;
        let following = self.items[self.label_offsets[label.index()] as usize..].iter();
        let mut following = following
            .filter(|item| !matches!(item, Item::Line(_)))
            .take(MOST_SKIPPED);
        match *following.find(|item| !matches!(item, Item::Label(_)))? {
            Item::Branch(word, onward) if word == B.word() => Some(onward),
            _ => None,
        }
    }
}
