//! Finishes a function: puts the prologue before its body, and fills in what was left out of it.
//!
//! Branches, epilogues and alignment take no room in the body. Each is a mark, and one pass copies
//! the body out with the marks expanded, once the frame is known and every branch has its shortest
//! form.

use planum_codegen::{Area, Cfi, DebugCode, Frame, FunctionCode, Label, Reg, RegSet, Reloc};
use planum_ir::Align;
use planum_target::{OptLevel, Rules};

use crate::encode::{Alu, Cc, LEA, MOV_STORE, Mem, Opcode, Size};
use crate::machine::X86;
use crate::regs::{FRAME_BASE, R11, RBP, RSP, dwarf_number};

const LOOP_ALIGN: u32 = 16;
/// Beyond this the padding costs more than the alignment gains.
const MOST_PADDING: u32 = 10;
/// After this many rounds of growing, all branches are made long.
const MOST_ROUNDS: usize = 8;
pub const PAGE: i32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    /// A jump, if there is no condition.
    Branch {
        cc: Option<Cc>,
        to: Label,
        long: bool,
    },
    /// Takes the frame down, before a `ret` or the jump of a tail call.
    Leave,
    /// After that instruction the frame is there again.
    Resume,
    AlignLoop,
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
pub struct Fragment {
    bytes: Vec<u8>,
    rules: Vec<(u32, Cfi)>,
}

#[derive(Default)]
pub struct Layout {
    prologue: Fragment,
    epilogue: Fragment,
    /// For each mark, and for the end, the bytes that come before it and are not in the body.
    added: Vec<u32>,
    high_start: i32,
    /// From the stack pointer up to the canonical frame address.
    frame_bytes: i32,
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
        self.marks.push(Mark {
            at: self.body.len() as u32,
            kind,
        });
    }

    #[inline]
    pub fn jump_if(&mut self, cc: Option<Cc>, to: Label) {
        self.mark(MarkKind::Branch {
            cc,
            to,
            long: false,
        });
    }

    /// Leaves the function by the instruction that `exit` emits.
    pub fn leave(&mut self, exit: impl FnOnce(&mut X86)) {
        self.mark(MarkKind::Leave);
        exit(self);
        self.mark(MarkKind::Resume);
    }

    pub fn return_here(&mut self) {
        self.leave(|m| m.bytes(&[0xc3]));
    }

    pub fn offset_of(&self, spot: Spot) -> u32 {
        spot.at + self.layout.added[spot.marks as usize]
    }

    /// Where an area begins, above the stack pointer as the prologue leaves it.
    pub fn area_start(&self, area: Area) -> i32 {
        match area {
            Area::Outgoing | Area::Low => 0,
            Area::High => self.layout.high_start,
            Area::Incoming => self.layout.frame_bytes,
        }
    }

    pub fn lay_out(&mut self, frame: &Frame, saved: RegSet) -> FunctionCode {
        self.build_frame(frame, saved);
        for at in 0..self.late_offsets.len() {
            let (offset, area) = self.late_offsets[at];
            let start = self.area_start(area);
            let field = self.body[offset as usize..]
                .first_chunk_mut()
                .expect("a late offset has four bytes");
            *field = i32::from_le_bytes(*field).wrapping_add(start).to_le_bytes();
        }
        self.thread_jumps();
        self.relax();
        self.copy_out();
        self.move_records();
        let next = FunctionCode::new(self.code.id);
        std::mem::replace(&mut self.code, next)
    }

    fn build_frame(&mut self, frame: &Frame, saved: RegSet) {
        let saved = if self.shape.dynamic_stack {
            saved | FRAME_BASE
        } else {
            saved
        };
        let saved = if self.frame_pointer {
            saved - RBP
        } else {
            saved
        };
        let pushed = 8 * (1 + saved.len() as i32 + i32::from(self.frame_pointer));
        let high_area = frame.high_area(Align::of(16));
        let high_start = high_area.start;
        let end = high_area.end;
        let aligned = end > 0 || self.shape.calls || self.shape.dynamic_stack;
        let size = if aligned {
            (end + pushed as u64).next_multiple_of(16) as i32 - pushed
        } else {
            0
        };
        self.layout.high_start = high_start as i32;
        self.layout.frame_bytes = size + pushed;
        self.layout.prologue = self.fragment(
            |layout| &mut layout.prologue,
            |m, rules| m.prologue(rules, saved, size),
        );
        self.layout.epilogue = self.fragment(
            |layout| &mut layout.epilogue,
            |m, rules| m.epilogue(rules, saved, size),
        );
    }

    fn fragment(
        &mut self,
        storage: fn(&mut Layout) -> &mut Fragment,
        write: impl FnOnce(&mut X86, &mut Vec<(u32, Cfi)>),
    ) -> Fragment {
        let mut fragment = std::mem::take(storage(&mut self.layout));
        fragment.bytes.clear();
        fragment.rules.clear();
        std::mem::swap(&mut self.body, &mut fragment.bytes);
        write(self, &mut fragment.rules);
        std::mem::swap(&mut self.body, &mut fragment.bytes);
        fragment
    }

    fn prologue(&mut self, rules: &mut Vec<(u32, Cfi)>, saved: RegSet, size: i32) {
        let mut depth = 8;
        let mut tracks_rsp = true;
        let frame_pointer = self.frame_pointer.then_some(RBP);
        for reg in frame_pointer.into_iter().chain(saved.iter()) {
            self.short(Opcode::plain(0x50), reg);
            depth += 8;
            let here = self.body.len() as u32;
            rules.extend(tracks_rsp.then_some((here, Cfi::CfaOffset(depth))));
            rules.push((here, Cfi::Saved(dwarf_number(reg), depth)));
            if Some(reg) == frame_pointer {
                self.op(MOV_STORE.at(Size::Quad), RSP, RBP);
                rules.push((self.body.len() as u32, Cfi::CfaRegister(dwarf_number(RBP))));
                tracks_rsp = false;
            }
        }
        if self.settings.rules.contains(Rules::PROBE_STACK) && size >= PAGE {
            self.op(LEA.at(Size::Quad), R11, Mem::at(RSP, -size));
            rules.extend(tracks_rsp.then_some((
                self.body.len() as u32,
                Cfi::Cfa(dwarf_number(R11), depth + size as u32),
            )));
            self.probe_down_to(R11);
            rules.extend(
                tracks_rsp.then_some((self.body.len() as u32, Cfi::CfaRegister(dwarf_number(RSP)))),
            );
        } else if size != 0 {
            self.alu_imm(Alu::Sub, Size::Quad, RSP, size);
            rules.extend(
                tracks_rsp.then_some((self.body.len() as u32, Cfi::CfaOffset(depth + size as u32))),
            );
        }
        if self.shape.dynamic_stack {
            self.op(MOV_STORE.at(Size::Quad), RSP, FRAME_BASE);
        }
        if let Some(align) = self.shape.realign {
            self.alu_imm(Alu::And, Size::Quad, RSP, -(align.bytes() as i32));
        }
    }

    /// Lowers the stack pointer to `limit`, touching each page on the way so that none can be a
    /// guard.
    pub fn probe_down_to(&mut self, limit: Reg) {
        let top = self.body.len();
        self.alu_imm(Alu::Or, Size::Quad, Mem::at(RSP, 0), 0);
        self.alu_imm(Alu::Sub, Size::Quad, RSP, PAGE);
        self.alu(Alu::Cmp, Size::Quad, RSP, limit);
        let back = top.wrapping_sub(self.body.len() + 2) as u8;
        self.bytes(&[0x70 | Cc::ABOVE.0, back]);
        self.op(MOV_STORE.at(Size::Quad), limit, RSP);
        self.alu_imm(Alu::Or, Size::Quad, Mem::at(RSP, 0), 0);
    }

    fn epilogue(&mut self, rules: &mut Vec<(u32, Cfi)>, saved: RegSet, size: i32) {
        let mut depth = 8 + 8 * saved.len();
        let tracks_rsp = !self.frame_pointer;
        if self.shape.dynamic_stack {
            self.op(
                LEA.at(Size::Quad),
                RSP,
                Mem::at(RBP, -8 * saved.len() as i32),
            );
        } else if size != 0 {
            self.alu_imm(Alu::Add, Size::Quad, RSP, size);
            rules.extend(tracks_rsp.then_some((self.body.len() as u32, Cfi::CfaOffset(depth))));
        }
        let mut rest = saved;
        while let Some(reg) = rest.last() {
            self.short(Opcode::plain(0x58), reg);
            rest -= reg;
            depth -= 8;
            rules.extend(tracks_rsp.then_some((self.body.len() as u32, Cfi::CfaOffset(depth))));
        }
        if self.frame_pointer {
            self.short(Opcode::plain(0x58), RBP);
            rules.push((self.body.len() as u32, Cfi::Cfa(dwarf_number(RSP), 8)));
        }
    }

    /// Makes a branch to a jump go where that jump does.
    fn thread_jumps(&mut self) {
        for at in 0..self.marks.len() {
            let MarkKind::Branch { cc, to, long } = self.marks[at].kind else {
                continue;
            };
            let to = to.past_jumps(|label| {
                let spot = self.labels[label.index()];
                match *self.marks.get(spot.marks as usize)? {
                    Mark {
                        at,
                        kind:
                            MarkKind::Branch {
                                cc: None,
                                to: onward,
                                ..
                            },
                    } if at == spot.at => Some(onward),
                    _ => None,
                }
            });
            self.marks[at].kind = MarkKind::Branch { cc, to, long };
        }
    }

    /// Fills in `added`, with the padding that `padding` gives for each offset.
    fn measure(&mut self, padding: impl Fn(u32) -> u32) {
        let Layout {
            prologue,
            epilogue,
            added,
            ..
        } = &mut self.layout;
        let mut sum = prologue.bytes.len() as u32;
        added.clear();
        added.extend(self.marks.iter().map(|mark| {
            let size = match mark.kind {
                MarkKind::Branch { cc, long, .. } => branch_bytes(cc, long),
                MarkKind::Leave => epilogue.bytes.len() as u32,
                MarkKind::Resume => 0,
                MarkKind::AlignLoop => padding(mark.at + sum),
            };
            sum += size;
            sum - size
        }));
        added.push(sum);
    }

    fn relax(&mut self) {
        for round in 0.. {
            self.measure(|_| MOST_PADDING);
            let mut grew = false;
            let added = &self.layout.added;
            for (mark, &after) in self.marks.iter_mut().zip(&added[1..]) {
                if let MarkKind::Branch {
                    to,
                    long: long @ false,
                    ..
                } = &mut mark.kind
                {
                    let target = self.labels[to.index()];
                    let distance = (target.at + added[target.marks as usize])
                        .wrapping_sub(mark.at + after) as i32;
                    *long = i8::try_from(distance).is_err() || round == MOST_ROUNDS;
                    grew |= *long;
                }
            }
            if !grew {
                break;
            }
        }
        if self.settings.opt_level == OptLevel::O2 {
            self.measure(|offset| {
                Some(offset.wrapping_neg() % LOOP_ALIGN)
                    .filter(|&gap| gap <= MOST_PADDING)
                    .unwrap_or(0)
            });
        }
    }

    fn copy_out(&mut self) {
        let Layout {
            prologue,
            epilogue,
            added,
            ..
        } = &self.layout;
        let mut text = Vec::with_capacity(self.body.len() + added[self.marks.len()] as usize + 8);
        let mut unwind = Vec::with_capacity(prologue.rules.len() + epilogue.rules.len() + 2);
        text.extend_from_slice(&prologue.bytes);
        unwind.extend_from_slice(&prologue.rules);
        let mut copied = 0;
        for (mark, &after) in self.marks.iter().zip(&added[1..]) {
            text.extend_from_slice(&self.body[copied..mark.at as usize]);
            copied = mark.at as usize;
            let here = text.len() as u32;
            let end = mark.at + after;
            match mark.kind {
                MarkKind::Branch { cc, to, long } => {
                    let distance =
                        u64::from(self.offset_of(self.labels[to.index()]).wrapping_sub(end));
                    let bits = match (cc, long) {
                        (None, false) => 0xeb | distance << 8,
                        (None, true) => 0xe9 | distance << 8,
                        (Some(cc), false) => u64::from(0x70 | cc.0) | distance << 8,
                        (Some(cc), true) => 0x0f | u64::from(0x80 | cc.0) << 8 | distance << 16,
                    };
                    text.extend_from_slice(&bits.to_le_bytes());
                    text.truncate(end as usize);
                }
                MarkKind::Leave if !epilogue.rules.is_empty() => {
                    text.extend_from_slice(&epilogue.bytes);
                    unwind.push((here, Cfi::Remember));
                    unwind.extend(
                        epilogue
                            .rules
                            .iter()
                            .map(|&(offset, rule)| (here + offset, rule)),
                    );
                }
                MarkKind::Resume if !epilogue.rules.is_empty() => unwind.push((here, Cfi::Restore)),
                MarkKind::Leave | MarkKind::Resume => {}
                MarkKind::AlignLoop => text.extend_from_slice(NOPS[(end - here) as usize]),
            }
        }
        text.extend_from_slice(&self.body[copied..]);
        self.code.text = text;
        self.code.unwind = unwind;
    }

    /// Turns the offsets in the body into offsets in the text.
    fn move_records(&mut self) {
        let marks = &self.marks;
        let added = &self.layout.added;
        let mover = || {
            let mut passed = 0;
            move |offset: u32| {
                passed += marks[passed..]
                    .iter()
                    .take_while(|mark| mark.at <= offset)
                    .count();
                offset + added[passed]
            }
        };
        let mut moved = mover();
        for Reloc { offset, .. } in self.code.relocs.iter_mut() {
            *offset = moved(*offset);
        }
        let mut moved = mover();
        for asm in self.code.assembly.iter_mut() {
            asm.offset = moved(asm.offset);
        }
        let offset_of = |spot: Spot| spot.at + added[spot.marks as usize];
        for target in self
            .code
            .tables
            .iter_mut()
            .flat_map(|table| &mut table.targets)
        {
            *target = offset_of(self.labels[*target as usize]);
        }
        if let Some(&(_, own)) = self.lines.first() {
            let lines = std::iter::once((0, own))
                .chain(
                    self.lines[1..]
                        .iter()
                        .map(|&(spot, pos)| (offset_of(spot), pos)),
                )
                .collect();
            self.code.debug = Some(Box::new(DebugCode {
                lines,
                ..DebugCode::default()
            }));
        }
    }
}

fn branch_bytes(cc: Option<Cc>, long: bool) -> u32 {
    if long { 5 + u32::from(cc.is_some()) } else { 2 }
}

/// The recommended no-op of each length.
const NOPS: [&[u8]; MOST_PADDING as usize + 1] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];
