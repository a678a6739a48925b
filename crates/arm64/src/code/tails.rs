//! Where two paths to a label end in the same instructions, one jumps to the other's copy.
//!
//! An end that is given up holds no label, and one that is kept holds no jump, so none is both.
//! Calls are never shared, so that a backtrace names the right one.

use planum_codegen::Label;
use planum_target::OptLevel;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Arm64, Item};
use crate::isa::*;

/// How many of the other jumps to its label a jump is compared with.
const MOST_CANDIDATES: usize = 16;
/// What it must save, if a path is to take one more jump than before.
const LEAST_FOR_A_JUMP: usize = 4;
/// This bounds the time that a comparison takes.
const MOST_LENGTH: usize = 64;

/// The end that a path has in common with another. Places are indices of items.
#[derive(Clone, Copy)]
struct Tail {
    /// In instructions.
    length: usize,
    own_start: usize,
    own_jump: usize,
    kept_start: usize,
}

impl Arm64 {
    /// Says whether any were shared. The jumps should then be threaded.
    pub(super) fn share_tails(&mut self) -> bool {
        let tails = self.find_tails();
        if tails.is_empty() {
            return false;
        }
        let mut starts: Vec<usize> = tails.iter().map(|tail| tail.kept_start).collect();
        starts.sort_unstable();
        starts.dedup();
        let first_label = self.unused_label_number(starts.len());
        let label_at = |start| {
            let number = starts.binary_search(&start).ok()?;
            Some(Label::numbered(first_label + number as u32))
        };
        let mut tails = tails.iter().peekable();
        let mut places = 0..;
        let edit = |this: &mut Arm64, item: Item| {
            let at = places.next().expect("the range has no end");
            this.items.extend(label_at(at).map(Item::Label));
            if let Some(tail) = tails.next_if(|tail| tail.own_jump == at) {
                let label = label_at(tail.kept_start).expect("each start has a label");
                return this.branch_to(B.word(), label);
            }
            let is_given_up = tails.peek().is_some_and(|tail| tail.own_start <= at);
            if !is_given_up || matches!(item, Item::Line(_)) {
                this.items.push(item);
            }
        };
        self.rewrite(|_| {}, edit);
        true
    }

    /// The first of `count` numbers that no label in the code has.
    fn unused_label_number(&mut self, count: usize) -> u32 {
        let numbers = self.items.iter().filter_map(|item| match item {
            Item::Label(label) => Some(label.index() + 1),
            _ => None,
        });
        let first = numbers.max().unwrap_or_default();
        if self.label_offsets.len() < first + count {
            self.label_offsets.resize(first + count, 0);
        }
        first as u32
    }

    /// In the order of their jumps.
    fn find_tails(&mut self) -> Vec<Tail> {
        self.find_labels();
        let mut keepers: FxHashMap<Label, SmallVec<[usize; 2]>> = FxHashMap::default();
        let mut tails = Vec::new();
        for (jump, &item) in self.items.iter().enumerate() {
            let Item::Branch(word, label) = item else {
                continue;
            };
            if word != B.word() {
                continue;
            }
            let earlier = keepers.entry(label).or_default();
            let candidates = earlier.iter().rev().take(MOST_CANDIDATES);
            let with_jumps = candidates
                .filter_map(|&keeper| self.common_tail(jump, keeper))
                .filter(|&tail| self.is_worth_a_jump(tail));
            let falling_in = self.common_tail(jump, self.label_offsets[label.index()] as usize);
            match with_jumps.chain(falling_in).max_by_key(|tail| tail.length) {
                Some(tail) => tails.push(tail),
                None => earlier.push(jump),
            }
        }
        tails
    }

    /// If a label or a branch comes just before the tail, that will lead to the copy instead.
    fn is_worth_a_jump(&self, tail: Tail) -> bool {
        let before = self.items_before(tail.own_start).next();
        matches!(before, Some((_, Item::Label(_) | Item::Branch(..))))
            || tail.length >= LEAST_FOR_A_JUMP
            || self.settings.opt_level == OptLevel::Os
    }

    fn items_before(&self, end: usize) -> impl Iterator<Item = (usize, Item)> {
        let all = self.items[..end].iter().copied().enumerate().rev();
        all.filter(|(_, item)| !matches!(item, Item::Line(_)))
    }

    fn common_tail(&self, own_jump: usize, kept_end: usize) -> Option<Tail> {
        let kept = self.items_before(kept_end);
        let kept = kept.filter(|(_, item)| !matches!(item, Item::Label(_)));
        let pairs = self.items_before(own_jump).zip(kept);
        let mut longest = None;
        for (length, ((own_start, ours), (kept_start, theirs))) in (1..=MOST_LENGTH).zip(pairs) {
            let can_start = match ours {
                _ if !self.are_alike(ours, theirs) => break,
                Item::Plain(_) => true,
                Item::Branch(word, _) if word != B.word() => true,
                // A linker may rewrite both halves of an address together.
                Item::Relocated(word, id) if word != BL.word() => self.is_page_of_symbol(id),
                _ => break,
            };
            if can_start {
                longest = Some(Tail {
                    length,
                    own_start,
                    own_jump,
                    kept_start,
                });
            }
        }
        longest
    }
}
