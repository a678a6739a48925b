//! Finishes a function: puts the prologue before its body, and fills in what was left out of it.
//!
//! Branches, epilogues, alignment and inline assembly take no room in the body. Each is a mark, and
//! one pass copies the body out with the marks expanded, once the frame is known and every branch
//! has its shortest form.

use std::hint::select_unpredictable;

use planum_codegen::{Cfi, Frame, FunctionCode, Label, RegSet};
use planum_ir::Align;
use planum_target::OptLevel;
use planum_x86_isa::table::{J, J_SHORT, JMP, JMP_SHORT, RET};
use planum_x86_isa::{Cc, Opcode};

use super::X86;
use super::assembly::{self, Encoding};
use super::frame::UnwindRules;
use crate::padding::{NOP, Padding, add_nops};

/// After this many rounds of growing, all branches are made long.
const MOST_ROUNDS: usize = 8;
/// Most runs of code between two marks are no longer. To copy this many bytes takes no branch.
const SHORT_RUN: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// A jump, if there is no condition.
    Branch {
        cc: Option<Cc>,
        to: Label,
        is_long: bool,
    },
    /// Takes the frame down, before a `ret` or the jump of a tail call.
    Leave,
    /// After that instruction the frame is there again.
    Resume,
    /// A jump that nothing led to.
    Dropped,
    AlignLoop,
    /// An index into the function's inline assembly.
    Assembly(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub at: u32,
    pub kind: MarkKind,
}

/// A place in the body, with the number of marks before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spot {
    pub at: u32,
    pub marks: u32,
}

/// A short run of code with its unwind rules.
#[derive(Default)]
struct Fragment {
    bytes: Vec<u8>,
    rules: UnwindRules,
}

#[derive(Default)]
pub struct Layout {
    prologue: Fragment,
    epilogue: Fragment,
    /// One for each statement of inline assembly.
    encodings: Vec<Encoding>,
    /// For each mark, and for the end, the bytes that come before it and are not in the body.
    added: Vec<u32>,
}

/// How to count padding.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gaps {
    /// A branch that reaches over these stays in reach, whatever the gaps turn out to be.
    Widest,
    Exact,
}

impl Layout {
    #[inline]
    fn padding_of(&self, kind: MarkKind) -> Option<Padding> {
        match kind {
            MarkKind::AlignLoop => Some(Padding::FOR_LOOPS),
            MarkKind::Assembly(index) => match self.encodings[index as usize] {
                Encoding::Padding(padding) => Some(padding),
                _ => None,
            },
            _ => None,
        }
    }

    /// The bytes that a mark takes at `offset`.
    #[inline]
    fn size_of(&self, kind: MarkKind, offset: u32, gaps: Gaps) -> u32 {
        match kind {
            MarkKind::Branch { cc, is_long, .. } => {
                select_unpredictable(is_long, 5 + u32::from(cc.is_some()), 2)
            }
            MarkKind::Leave => self.epilogue.bytes.len() as u32,
            MarkKind::Resume | MarkKind::Dropped => 0,
            _ if let Some(padding) = self.padding_of(kind) => match gaps {
                Gaps::Widest => padding.most,
                Gaps::Exact => padding.at(offset),
            },
            MarkKind::Assembly(index) => self.assembled(index).len() as u32,
            MarkKind::AlignLoop => unreachable!("it is padding"),
        }
    }

    /// A statement that is left to the assembler gets one byte, so that it has a place of its own.
    fn assembled(&self, index: u32) -> &[u8] {
        match &self.encodings[index as usize] {
            Encoding::Bytes(bytes) => bytes,
            Encoding::Padding(_) | Encoding::Deferred => &[NOP],
        }
    }

    #[inline]
    pub fn offset_of(&self, spot: Spot) -> u32 {
        spot.at + self.added[spot.marks as usize]
    }
}

impl X86 {
    #[inline]
    pub fn spot(&self) -> Spot {
        Spot {
            at: self.body.len() as u32,
            marks: self.marks.len() as u32,
        }
    }

    #[inline]
    pub fn mark(&mut self, kind: MarkKind) {
        let at = self.body.len() as u32;
        self.marks.push(Mark { at, kind });
    }

    #[inline]
    pub fn jump_if(&mut self, cc: Option<Cc>, to: Label) {
        let is_long = false;
        self.mark(MarkKind::Branch { cc, to, is_long });
    }

    /// Drops a jump that is the last thing written, if `next` is about to be bound and it either goes
    /// there, or a branch there goes over it.
    #[inline]
    pub fn drop_jump_to(&mut self, next: Label) {
        let here = self.body.len() as u32;
        let loose = &mut self.marks[self.counted_marks as usize..];
        let Some((&mut last, earlier)) = loose.split_last_mut() else {
            return;
        };
        let MarkKind::Branch { cc: None, to, .. } = last.kind else {
            return;
        };
        match earlier.last_mut() {
            _ if last.at != here => return,
            _ if to == next => {}
            Some(Mark {
                at,
                kind:
                    MarkKind::Branch {
                        cc: Some(cc),
                        to: over,
                        ..
                    },
            }) if *at == here && *over == next => {
                *cc = cc.inverse();
                *over = to;
            }
            _ => return,
        }
        self.marks.pop();
    }

    /// Leaves the function by the instruction that `exit` emits.
    pub fn leave(&mut self, exit: impl FnOnce(&mut X86)) {
        self.mark(MarkKind::Leave);
        exit(self);
        self.mark(MarkKind::Resume);
    }

    pub fn return_here(&mut self) {
        self.leave(|machine| machine.bare(&RET));
    }

    pub fn lay_out(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.shape.calls &= self.makes_calls || self.shape.has_asm;
        self.frame.finish(frame, saved, &self.shape);
        let prologue = std::mem::take(&mut self.layout.prologue);
        self.layout.prologue = self.rewrite_fragment(prologue, X86::prologue);
        let epilogue = std::mem::take(&mut self.layout.epilogue);
        self.layout.epilogue = self.rewrite_fragment(epilogue, X86::epilogue);
        self.settle_late_offsets();
        self.encode_assembly();
        if self.thread_jumps() && self.settings.opt_level != OptLevel::O0 {
            self.drop_unreached_jumps();
        }
        self.relax();
        self.copy_out();
        self.move_relocations();
        self.move_labels();
        self.code.take()
    }

    /// Lets `write` emit into a fragment in place of the body.
    fn rewrite_fragment(
        &mut self,
        mut fragment: Fragment,
        write: impl FnOnce(&mut X86, &mut UnwindRules),
    ) -> Fragment {
        fragment.bytes.clear();
        fragment.rules.clear();
        std::mem::swap(&mut self.body, &mut fragment.bytes);
        write(self, &mut fragment.rules);
        std::mem::swap(&mut self.body, &mut fragment.bytes);
        fragment
    }

    fn settle_late_offsets(&mut self) {
        for &(offset, area) in &self.late_offsets {
            let field = self.body[offset as usize..].first_chunk_mut();
            let field = field.expect("a late offset has four bytes");
            let sum = i32::from_le_bytes(*field).wrapping_add(self.frame.start_of(area));
            *field = sum.to_le_bytes();
        }
    }

    fn encode_assembly(&mut self) {
        self.layout.encodings.clear();
        for statement in &mut self.code.assembly {
            let encoding = assembly::encode(&mut statement.text, &self.frame);
            if let Encoding::Padding(padding) = encoding {
                self.code.align = self.code.align.max(Align::of(padding.align.into()));
            }
            statement.is_encoded = !matches!(encoding, Encoding::Deferred);
            self.layout.encodings.push(encoding);
        }
    }

    /// Makes a branch to a jump go where that jump does, and says whether there was any.
    fn thread_jumps(&mut self) -> bool {
        let mut changed = false;
        for at in 0..self.marks.len() {
            if let MarkKind::Branch {
                cc,
                to: old,
                is_long,
            } = self.marks[at].kind
            {
                let to = old.past_jumps(|label| self.jump_at(label));
                self.marks[at].kind = MarkKind::Branch { cc, to, is_long };
                changed |= to != old;
            }
        }
        changed
    }

    /// Drops the jumps that threading has left behind, of which Linux's objtool complains.
    fn drop_unreached_jumps(&mut self) {
        let is_named = self.named_marks();
        let mut dead_end = None;
        for (mark, is_named) in self.marks.iter_mut().zip(is_named) {
            let is_jump = matches!(mark.kind, MarkKind::Branch { cc: None, .. });
            let is_unreached = is_jump && !is_named && dead_end == Some(mark.at);
            dead_end = (is_jump || mark.kind == MarkKind::Resume).then_some(mark.at);
            if is_unreached {
                mark.kind = MarkKind::Dropped;
            }
        }
    }

    /// For each mark, whether it is the first after a label that something leads to.
    fn named_marks(&self) -> Vec<bool> {
        let by_branches = self.marks.iter().filter_map(|mark| match mark.kind {
            MarkKind::Branch { to, .. } => Some(to),
            _ => None,
        });
        let by_tables = self.code.table_labels();
        let by_assembly = self.code.assembly.iter().flat_map(|own| own.text.labels());
        let by_address = self.addressed.iter().copied();
        let mut is_named = vec![false; self.marks.len() + 1];
        for label in by_branches
            .chain(by_tables)
            .chain(by_assembly)
            .chain(by_address)
        {
            is_named[self.labels[label.index()].marks as usize] = true;
        }
        is_named
    }

    /// The target of the jump that stands at a label, if one does.
    #[inline]
    fn jump_at(&self, label: Label) -> Option<Label> {
        let spot = self.labels[label.index()];
        let next = self.marks.get(spot.marks as usize)?;
        match next.kind {
            MarkKind::Branch { cc: None, to, .. } if next.at == spot.at => Some(to),
            _ => None,
        }
    }

    /// Fills in `added`.
    #[inline]
    fn measure(&mut self, gaps: Gaps) {
        let mut added = std::mem::take(&mut self.layout.added);
        let mut sum = self.layout.prologue.bytes.len() as u32;
        added.clear();
        added.reserve(self.marks.len() + 1);
        for mark in &self.marks {
            added.push(sum);
            sum += self.layout.size_of(mark.kind, mark.at + sum, gaps);
        }
        added.push(sum);
        self.layout.added = added;
    }

    /// All branches start short. Making one long may put others out of reach, so this takes rounds.
    fn relax(&mut self) {
        for round in 0.. {
            self.measure(Gaps::Widest);
            let mut has_grown = false;
            for (mark, &after) in self.marks.iter_mut().zip(&self.layout.added[1..]) {
                if let MarkKind::Branch { to, is_long, .. } = &mut mark.kind
                    && !*is_long
                {
                    let target = self.layout.offset_of(self.labels[to.index()]);
                    let distance = target.wrapping_sub(mark.at + after) as i32;
                    *is_long = i8::try_from(distance).is_err() || round == MOST_ROUNDS;
                    has_grown |= *is_long;
                }
            }
            if !has_grown {
                break;
            }
        }
        // A function with any padding is aligned itself.
        if self.code.align > Align::BYTE {
            self.measure(Gaps::Exact);
        }
    }

    fn copy_out(&mut self) {
        let body_len = self.body.len();
        self.body.extend_from_slice(&[0; SHORT_RUN]);
        let layout = &self.layout;
        let Layout {
            prologue, epilogue, ..
        } = layout;
        // Branches and short runs are stored with more bytes, and then cut to their length.
        let size = body_len + layout.added[self.marks.len()] as usize;
        let mut text = Vec::with_capacity(size + SHORT_RUN);
        let mut unwind = Vec::with_capacity(prologue.rules.len() + epilogue.rules.len() + 2);
        text.extend_from_slice(&prologue.bytes);
        unwind.extend_from_slice(&prologue.rules);
        let mut copied = 0;
        for (mark, &after) in self.marks.iter().zip(&layout.added[1..]) {
            copy_run(&mut text, &self.body[copied..], mark.at as usize - copied);
            copied = mark.at as usize;
            let start = text.len() as u32;
            let end = mark.at + after;
            match mark.kind {
                MarkKind::Branch { cc, to, is_long } => {
                    let distance = layout.offset_of(self.labels[to.index()]).wrapping_sub(end);
                    put_branch(&mut text, cc, is_long, distance);
                }
                MarkKind::Leave => {
                    text.extend_from_slice(&epilogue.bytes);
                    if !epilogue.rules.is_empty() {
                        unwind.push((start, Cfi::Remember));
                    }
                    for &(offset, rule) in &epilogue.rules {
                        unwind.push((start + offset, rule));
                    }
                }
                MarkKind::Dropped => {}
                MarkKind::Resume if epilogue.rules.is_empty() => {}
                MarkKind::Resume => unwind.push((start, Cfi::Restore)),
                MarkKind::AlignLoop => add_nops(&mut text, end - start),
                MarkKind::Assembly(index) => {
                    match layout.padding_of(mark.kind) {
                        Some(_) => add_nops(&mut text, end - start),
                        None => text.extend_from_slice(layout.assembled(index)),
                    }
                    let statement = &mut self.code.assembly[index as usize];
                    statement.offset = start;
                    statement.size = end - start;
                }
            }
        }
        self.body.truncate(body_len);
        text.extend_from_slice(&self.body[copied..]);
        self.code.text = text;
        self.code.unwind = unwind;
    }

    /// Turns their offsets in the body into offsets in the text.
    fn move_relocations(&mut self) {
        let mut passed = 0;
        for reloc in &mut self.code.relocs {
            let is_before = |mark: &Mark| mark.at <= reloc.offset;
            while self.marks.get(passed).is_some_and(is_before) {
                passed += 1;
            }
            reloc.offset += self.layout.added[passed];
        }
    }

    /// Until now jump tables have held the numbers of labels, and lines their spots.
    fn move_labels(&mut self) {
        let layout = &self.layout;
        self.code
            .settle_tables(|label| layout.offset_of(self.labels[label.index()]));
        if let Some((&(_, own), later)) = self.lines.split_first() {
            let later = later
                .iter()
                .map(|&(spot, pos)| (layout.offset_of(spot), pos));
            self.code.set_lines(own, later);
        }
    }
}

/// Adds the first `len` bytes of `from`, which has at least [`SHORT_RUN`].
#[inline(always)]
fn copy_run(text: &mut Vec<u8>, from: &[u8], len: usize) {
    if len > SHORT_RUN {
        return text.extend_from_slice(&from[..len]);
    }
    let end = text.len() + len;
    text.extend_from_slice(&from[..SHORT_RUN]);
    text.truncate(end);
}

#[inline]
fn put_branch(text: &mut Vec<u8>, cc: Option<Cc>, is_long: bool, distance: u32) {
    // A table, since the processor would often guess the form wrong.
    static FORMS: [[Opcode; 2]; 2] = [[JMP_SHORT.opcode, JMP.opcode], [J_SHORT.opcode, J.opcode]];
    let opcode = FORMS[usize::from(cc.is_some())][usize::from(is_long)];
    opcode.when(cc.unwrap_or(Cc(0))).put_short(text, 0);
    planum_x86_isa::put(text, distance.into(), if is_long { 4 } else { 1 });
}
