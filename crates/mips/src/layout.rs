//! Finishes a function: adds its frame, lengthens far branches, fills delay slots, and encodes it.

use planum_codegen::{Area, Frame, FrameAddr, FunctionCode, Label, RegSet, RelocTarget};
use planum_ir::refill;
use planum_object::reloc::mips as reloc;
use planum_target::MipsIsa;

use crate::code::{Address, Mips};
use crate::delay;
use crate::hazards::Hazards;
use crate::isa::*;
use crate::item::Item;
use crate::regs::*;

/// How far a branch reaches, less a margin for its own sequence.
const REACH: u32 = (1 << 17) - 64;
/// The most that making one branch long adds, in bytes.
const LONG_JUMP_BYTES: u32 = 40;
/// At most.
const EPILOGUE_BYTES: u32 = 96;

impl Mips {
    #[inline]
    fn size_of(&self, item: &Item) -> u32 {
        match *item {
            Item::Plain(..) | Item::Fixed(_) | Item::Pinned(..) => 4,
            Item::FilledBranch(..) | Item::Filled(..) => 4,
            Item::Branch(..) | Item::Jump(..) | Item::BranchPast(..) => 8,
            Item::Assembly(index) => self.code.assembly[index as usize].size,
            Item::Reads(_) | Item::Label(_) | Item::Line(_) | Item::Rule(_) => 0,
            // At most.
            Item::Late(..) => 12,
            Item::Leave(..) => EPILOGUE_BYTES,
        }
    }

    pub fn lay_out(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        // An older processor may need two pauses after an instruction.
        let growth = if self.has(MipsIsa::R1) { 1 } else { 3 };
        let is_short = self.code.assembly.is_empty()
            && self.items.len() < (REACH / EPILOGUE_BYTES / growth) as usize;
        let may_be_far = !is_short
            && self
                .items
                .iter()
                .map(|item| self.size_of(item))
                .sum::<u32>()
                * growth
                > REACH;
        if may_be_far && self.pic {
            self.gp.is_used = true;
            self.gp.is_reloaded = self.shape.calls;
        }
        if may_be_far && std::mem::take(&mut self.is_tidied) {
            self.items.retain(|item| !matches!(item, Item::Reads(_)));
        }
        self.plan_frame(frame, saved);
        self.add_frame();
        if !self.has(MipsIsa::R1) {
            let mut hazards = Hazards::new(self.settings.mips.isa);
            self.rewrite(|this, item| hazards.add(item, |item| this.list(item)));
        }
        if self.is_tidied {
            self.tidy();
        }
        self.thread_jumps();
        if may_be_far {
            self.lengthen_branches();
            self.rewrite(Mips::list);
        }
        let labels = delay::Labels {
            items: &self.label_offsets,
            named: &self.named,
            // Tidying may move the start of a comparison to before its label.
            idle: if self.is_tidied {
                0
            } else {
                delay::ASSEMBLER_TEMPORARY
            },
        };
        delay::fill_slots(&mut self.items, &self.transfers, labels);
        // Before MIPS32 the copy could come too soon after another instruction.
        if self.settings.mips.isa >= MipsIsa::R1
            && self.settings.opt_level != planum_target::OptLevel::O0
        {
            delay::fill_from_targets(&mut self.items, &self.transfers, labels);
        }
        self.encode();
        self.code.take()
    }

    /// Makes a new list of items: what `each` makes of every old one.
    fn rewrite(&mut self, mut each: impl FnMut(&mut Mips, Item)) {
        let old = std::mem::replace(&mut self.items, std::mem::take(&mut self.spare_items));
        self.items.clear();
        self.transfers.clear();
        for &item in old.iter() {
            each(self, item);
        }
        self.spare_items = old;
    }

    /// Adds the prologue, and expands the few items that have waited for the frame.
    fn add_frame(&mut self) {
        let old = std::mem::replace(&mut self.items, std::mem::take(&mut self.spare_items));
        self.items.clear();
        self.transfers.clear();
        self.prologue();
        let mut copied = 0;
        for (at, item) in old.iter().enumerate() {
            match *item {
                Item::Plain(..) => {}
                Item::Late(..) | Item::Leave(..) => {
                    self.items.extend_from_slice(&old[copied..at]);
                    copied = at + 1;
                    self.expand(*item);
                }
                _ => self.note_place(item, self.items.len() + at - copied),
            }
        }
        self.items.extend_from_slice(&old[copied..]);
        self.spare_items = old;
    }

    #[inline(never)]
    fn expand(&mut self, item: Item) {
        match item {
            Item::Late(opcode, reg, addr) => self.access(
                opcode,
                reg,
                Address::Based(self.frame_base, self.frame.offset(addr)),
            ),
            Item::Leave(jump, reloc) => self.epilogue(jump, reloc),
            _ => unreachable!("no other item waits for the frame"),
        }
    }

    /// Fills in `label_offsets`, with each item as large as `size` says.
    fn place_labels(&mut self, size: impl Fn(&Mips, &Item) -> u32) {
        let mut offsets = std::mem::take(&mut self.label_offsets);
        let mut offset = 0;
        for item in &self.items {
            if let Item::Label(label) = *item {
                offsets[label.index()] = offset;
            }
            offset += size(self, item);
        }
        self.label_offsets = offsets;
    }

    /// Makes a branch to a jump go where that jump does, and notes which labels are still named.
    /// Here `label_offsets` counts items.
    fn thread_jumps(&mut self) {
        refill(&mut self.named, self.label_offsets.len(), false);
        for label in self
            .code
            .table_labels()
            .chain(self.addressed.iter().copied())
        {
            self.named[label.index()] = true;
        }
        if self.is_tidied {
            // Only labels that something leads to are left.
            return self.named.fill(true);
        }
        for at in self.transfers.iter().map(|&at| at as usize) {
            let Item::Branch(word, to) = self.items[at] else {
                continue;
            };
            let to = to.past_jumps(|label| {
                let mut following =
                    self.items[self.label_offsets[label.index()] as usize + 1..].iter();
                match *following.find(|item| !matches!(item, Item::Line(_)))? {
                    Item::Branch(jump, onward) if jump == B.bare() => Some(onward),
                    _ => None,
                }
            });
            self.items[at] = Item::Branch(word, to);
            self.named[to.index()] = true;
        }
    }

    /// Distances are measured as if every branch were long, so one round is enough.
    fn lengthen_branches(&mut self) {
        let worst = |this: &Mips, item: &Item| {
            this.size_of(item)
                + if matches!(item, Item::Branch(..)) {
                    LONG_JUMP_BYTES
                } else {
                    0
                }
        };
        self.place_labels(worst);
        let mut offset = 0;
        let lengthen = |this: &mut Mips, item: Item| {
            match item {
                Item::Branch(word, to)
                    if this.label_offsets[to.index()].abs_diff(offset) > REACH =>
                {
                    this.long_branch(word, to)
                }
                _ => this.items.push(item),
            }
            offset += worst(this, &item);
        };
        self.rewrite(lengthen);
    }

    fn pause_after_load(&mut self) {
        if !self.has(MipsIsa::II) {
            self.items.push(Item::Fixed(NOP.bare()));
        }
    }

    fn long_branch(&mut self, word: Word, to: Label) {
        let start = self.items.len();
        let label = to.index() as i32;
        if self.pic {
            if self.shape.calls {
                self.access(
                    LW,
                    GP,
                    Address::Frame(FrameAddr::new(Area::Low, self.gp.slot)),
                );
            }
            self.pause_after_load();
            self.emit_relocated(LW.imm(AT, GP, 0), reloc::GOT16, RelocTarget::Text, label);
            self.pause_after_load();
            self.emit_relocated(ADDIU.imm(AT, AT, 0), reloc::LO16, RelocTarget::Text, label);
        }
        let (jump, reloc) = if self.pic {
            (JR.regs(ZERO, AT, ZERO), None)
        } else {
            (
                J.bare(),
                Some(self.code.add_reloc(reloc::JUMP26, RelocTarget::Text, label)),
            )
        };
        self.items
            .extend([Item::Filled(jump, reloc), Item::Fixed(NOP.bare())]);
        if word != B.bare() {
            let skip = Word(word.inverse().0 | (self.items.len() - start + 1) as u32);
            self.items
                .splice(start..start, [Item::Fixed(skip), Item::Fixed(NOP.bare())]);
        }
    }

    /// From here on `label_offsets` counts bytes.
    fn encode(&mut self) {
        let Mips {
            code,
            items,
            label_offsets,
            open_branches,
            ..
        } = self;
        let endian = self.settings.target.endian();
        let mut lines = Vec::new();
        code.text.reserve(4 * (items.len() + self.transfers.len()));
        for item in items.iter() {
            // Most items are such, and a test is cheaper than the jump below.
            if let Item::Plain(word, None) = *item {
                code.text.extend_from_slice(&word.to_bytes(endian));
                continue;
            }
            let offset = code.text.len() as u32;
            let word = match *item {
                Item::Plain(word, reloc)
                | Item::Pinned(word, reloc)
                | Item::Jump(word, reloc)
                | Item::Filled(word, reloc) => {
                    if let Some(reloc) = reloc {
                        code.place_reloc(reloc, offset);
                    }
                    word
                }
                Item::Fixed(word) => word,
                Item::Branch(word, to) | Item::FilledBranch(word, to) => {
                    open_branches.push((offset, word, to));
                    word
                }
                Item::BranchPast(word, to, slot) => {
                    open_branches.push((offset, Word(word.0 | 1), to));
                    code.text.extend_from_slice(&[0; 4]);
                    slot
                }
                Item::Assembly(index) => {
                    code.place_assembly(index);
                    continue;
                }
                Item::Line(pos) => {
                    lines.push((offset, pos));
                    continue;
                }
                Item::Rule(rule) => {
                    code.unwind.push((offset, rule));
                    continue;
                }
                Item::Label(label) => {
                    label_offsets[label.index()] = offset;
                    continue;
                }
                Item::Late(..) | Item::Leave(..) | Item::Reads(_) => {
                    unreachable!("it has been expanded or dropped")
                }
            };
            code.text.extend_from_slice(&word.to_bytes(endian));
            if matches!(item, Item::Branch(..) | Item::Jump(..)) {
                code.text.extend_from_slice(&[0; 4]);
            }
        }
        code.set_lines(self.own_pos, lines);
        self.settle_labels();
    }

    /// Until now branches, jump tables and relocations against the text have held the numbers of
    /// labels.
    fn settle_labels(&mut self) {
        let Mips {
            code,
            label_offsets,
            ..
        } = self;
        for (offset, word, to) in self.open_branches.drain(..) {
            let distance = label_offsets[to.index()].wrapping_sub(offset + 4) >> 2;
            // The field already holds any words to skip at the label.
            let field = distance.wrapping_add(word.0) & 0xffff;
            let bytes = Word(word.0 & !0xffff | field).to_bytes(self.settings.target.endian());
            code.text[offset as usize..][..4].copy_from_slice(&bytes);
        }
        for reloc in code
            .relocs
            .iter_mut()
            .filter(|reloc| reloc.target == RelocTarget::Text)
        {
            reloc.addend = label_offsets[reloc.addend as usize] as i32;
        }
        code.settle_tables(|label| label_offsets[label.index()]);
    }
}
