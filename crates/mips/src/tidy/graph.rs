//! A function's items, cut into blocks.

use planum_codegen::{Label, RelocId};
use smallvec::SmallVec;

use super::fields::is_instance;
use crate::code::Mips;
use crate::isa::*;
use crate::item::Item;
use crate::regs::ZERO;

/// A position among the blocks, which holds until they are cut anew.
pub type BlockIndex = usize;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Next,
    Goto(Label),
    If(Word, Label),
    /// The last item jumps through a register, to some block that is an entry.
    Indirect,
    /// The last items leave the function.
    Leave,
}

#[derive(Default)]
pub struct Block {
    pub labels: SmallVec<[Label; 2]>,
    /// With the calls, but without the branch of `exit`.
    pub items: Vec<Item>,
    pub exit: Exit,
    /// What runs in the delay slot of that branch, if that is settled.
    pub slot: Option<(Word, Option<RelocId>)>,
    /// Control may come here other than by the exits of blocks that name it.
    pub is_entry: bool,
}

pub fn is_code(item: &Item) -> bool {
    !matches!(item, Item::Line(_) | Item::Rule(_))
}

pub fn is_call(word: Word) -> bool {
    is_instance(word, JAL) || word == JALR.regs(ZERO, super::fields::Field::S.of(word), ZERO)
}

impl Block {
    pub fn has_code(&self) -> bool {
        self.slot.is_some() || self.items.iter().any(is_code)
    }

    /// Where it goes, if it does nothing else.
    fn as_bare_jump(&self) -> Option<Label> {
        match self.exit {
            Exit::Goto(to) if !self.has_code() => Some(to),
            _ => None,
        }
    }

    fn fall_through(&mut self) {
        let slot = self.slot.take();
        self.items
            .extend(slot.map(|(word, reloc)| Item::Plain(word, reloc)));
        self.exit = Exit::Next;
    }
}

pub struct Graph {
    pub blocks: Vec<Block>,
    /// The entries of all jump tables, in order.
    pub table_targets: Vec<Label>,
    /// The labels whose offsets the emitter will ask for.
    addressed: Vec<Label>,
    /// By the index of each label.
    homes: Vec<BlockIndex>,
}

impl Graph {
    pub fn of(machine: &Mips) -> Graph {
        let mut graph = Graph {
            blocks: Vec::new(),
            table_targets: machine.code.table_labels().collect(),
            addressed: machine.addressed.clone(),
            homes: vec![0; machine.label_offsets.len()],
        };
        graph.cut(&machine.items);
        graph
    }

    #[inline]
    pub fn home(&self, label: Label) -> BlockIndex {
        self.homes[label.index()]
    }

    /// It is to be placed among some block's items, and has a home after `simplify`.
    pub fn new_label(&mut self) -> Label {
        self.homes.push(0);
        Label::numbered(self.homes.len() as u32 - 1)
    }

    /// But for the entries that an indirect jump leads to.
    pub fn successors(&self, block: BlockIndex) -> impl Iterator<Item = BlockIndex> + use<> {
        let next = (block + 1 < self.blocks.len()).then_some(block + 1);
        let both = match self.blocks[block].exit {
            Exit::Next => [next, None],
            Exit::Goto(to) => [Some(self.home(to)), None],
            Exit::If(_, to) => [next, Some(self.home(to))],
            Exit::Indirect | Exit::Leave => [None, None],
        };
        both.into_iter().flatten()
    }

    pub fn predecessors(&self) -> Vec<SmallVec<[BlockIndex; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for block in 0..self.blocks.len() {
            for successor in self.successors(block) {
                predecessors[successor].push(block);
            }
        }
        predecessors
    }

    pub fn take_items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        for block in self.blocks.drain(..) {
            items.extend(block.labels.into_iter().map(Item::Label));
            items.extend(block.items);
            let (word, to) = match block.exit {
                Exit::Goto(to) => (B.bare(), to),
                Exit::If(word, to) => (word, to),
                Exit::Next | Exit::Indirect | Exit::Leave => continue,
            };
            match block.slot {
                Some((slot, reloc)) => {
                    items.extend([Item::FilledBranch(word, to), Item::Pinned(slot, reloc)]);
                }
                None => items.push(Item::Branch(word, to)),
            }
        }
        items
    }

    /// Makes the blocks. Labels that nothing names are dropped.
    fn cut(&mut self, items: &[Item]) {
        let is_named = self.named_labels(items);
        let mut block = Block::default();
        // An `Item::Reads` has come, but not yet the call or the way out that it belongs to.
        let mut is_leaving = false;
        let mut items = items.iter().copied();
        while let Some(item) = items.next() {
            match item {
                Item::Label(label) if is_named[label.index()] => {
                    if block.has_code() {
                        self.blocks.push(std::mem::take(&mut block));
                    }
                    self.homes[label.index()] = self.blocks.len();
                    block.labels.push(label);
                }
                Item::Label(_) => {}
                Item::Branch(word, to) => block.exit = exit_by(word, to),
                Item::FilledBranch(word, to) => {
                    let Some(Item::Pinned(slot, reloc)) = items.next() else {
                        unreachable!("the slot follows its branch")
                    };
                    block.slot = Some((slot, reloc));
                    block.exit = exit_by(word, to);
                }
                Item::Filled(..) => {
                    block.items.push(item);
                    block.items.extend(items.next());
                    block.exit = Exit::Leave;
                    is_leaving = false;
                }
                Item::Jump(word, _) => {
                    block.items.push(item);
                    block.exit = match std::mem::take(&mut is_leaving) {
                        _ if is_call(word) => Exit::Next,
                        true => Exit::Leave,
                        false => Exit::Indirect,
                    };
                }
                _ => {
                    is_leaving |= matches!(item, Item::Reads(_));
                    block.items.push(item);
                }
            }
            if block.exit != Exit::Next {
                self.blocks.push(std::mem::take(&mut block));
            }
        }
        self.blocks.push(block);
        self.blocks[0].is_entry = true;
        for label in self.addressed.iter().chain(&self.table_targets) {
            self.blocks[self.homes[label.index()]].is_entry = true;
        }
    }

    fn named_labels(&self, items: &[Item]) -> Vec<bool> {
        let mut is_named = vec![false; self.homes.len()];
        for label in self.addressed.iter().chain(&self.table_targets) {
            is_named[label.index()] = true;
        }
        for item in items {
            if let Item::Branch(_, to) | Item::FilledBranch(_, to) = item {
                is_named[to.index()] = true;
            }
        }
        is_named
    }

    fn cut_anew(&mut self) {
        let items = self.take_items();
        self.cut(&items);
    }

    /// Drops the jumps that are not needed.
    pub fn simplify(&mut self) {
        /// A jump that goes can leave the one before it needless.
        const MOST_ROUNDS: usize = 4;
        let has_new_labels = |block: &Block| {
            let mut items = block.items.iter();
            items.any(|item| matches!(item, Item::Label(_)))
        };
        if self.blocks.iter().any(has_new_labels) {
            self.cut_anew();
        }
        for _ in 0..MOST_ROUNDS {
            if !(self.thread_jumps() | self.drop_jumps()) {
                break;
            }
            self.cut_anew();
        }
    }

    fn past_jumps(&self, label: Label) -> Label {
        label.past_jumps(|label| self.blocks[self.home(label)].as_bare_jump())
    }

    fn thread_jumps(&mut self) -> bool {
        let mut changed = false;
        for block in 0..self.blocks.len() {
            let old = self.blocks[block].exit;
            let new = match old {
                Exit::Goto(to) => Exit::Goto(self.past_jumps(to)),
                Exit::If(word, to) => Exit::If(word, self.past_jumps(to)),
                _ => continue,
            };
            self.blocks[block].exit = new;
            changed |= new != old;
        }
        for entry in 0..self.table_targets.len() {
            let old = self.table_targets[entry];
            self.table_targets[entry] = self.past_jumps(old);
            changed |= self.table_targets[entry] != old;
        }
        changed
    }

    fn drop_jumps(&mut self) -> bool {
        let mut changed = false;
        for block in 0..self.blocks.len() - 1 {
            let next = &self.blocks[block + 1];
            // A bare jump that no branch leads to.
            let onward = if next.labels.is_empty() {
                next.as_bare_jump()
            } else {
                None
            };
            match (self.blocks[block].exit, onward) {
                (Exit::Goto(to) | Exit::If(_, to), _) if self.home(to) == block + 1 => {
                    self.blocks[block].fall_through();
                }
                (Exit::If(word, to), Some(onward)) if self.home(to) == block + 2 => {
                    self.blocks[block].exit = Exit::If(word.inverse(), onward);
                    self.blocks[block + 1].fall_through();
                }
                (Exit::Goto(_) | Exit::Indirect | Exit::Leave, Some(_)) => {
                    self.blocks[block + 1].fall_through();
                }
                _ => continue,
            }
            changed = true;
        }
        changed
    }
}

fn exit_by(word: Word, to: Label) -> Exit {
    if word == B.bare() {
        Exit::Goto(to)
    } else {
        Exit::If(word, to)
    }
}
