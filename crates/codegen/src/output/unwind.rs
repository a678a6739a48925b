//! Call frame rules: `.eh_frame`, or `.debug_frame` where only a debugger is to have them.

use planum_ir::{GlobalId, Module};
use planum_object::dwarf::frame;
use planum_object::{Bytes, RelocKind, SectionFlags, SectionId, SectionName};
use rustc_hash::FxHashMap;

use super::Format;
use super::exceptions::{self, Field};
use super::symbols::Address;
use super::unit::Unit;
use crate::handlers::Handlers;
use crate::{Cfi, FunctionCode};

pub(super) const RELATIVE_POINTERS: u8 = frame::RELATIVE | frame::SIGNED_4;

/// Who the rules are kept for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Program,
    /// It finds variables from the frame's address, so it needs the rules even if the program has
    /// none.
    Debugger,
}

impl Home {
    pub(super) fn of(
        format: &dyn Format,
        module: &Module,
        functions: &[FunctionCode],
    ) -> Option<Home> {
        if format.elf().entry_rules.is_empty() {
            None
        } else if format.settings().no_unwind_tables
            && functions.iter().all(|code| code.handlers.is_none())
        {
            module.debug.as_ref().map(|_| Home::Debugger)
        } else {
            Some(Home::Program)
        }
    }
}

pub(super) fn add_section(unit: &mut Unit<'_>, functions: &[FunctionCode], home: Home) {
    if functions.is_empty() {
        return;
    }
    let word = unit.module.target.pointer_bytes();
    let facts = unit.facts;
    let section = unit.object.section(match home {
        Home::Program => SectionName::new(".eh_frame", facts.unwind_section, SectionFlags::ALLOC),
        Home::Debugger => {
            SectionName::new(".debug_frame", facts.debug_section, SectionFlags::empty())
        }
    });
    let mut table = Table {
        out: Bytes::new(unit.module.target),
        unit,
        section,
        word,
        home,
        pointers: FxHashMap::default(),
    };
    // There is a common entry for each personality routine.
    let mut common_entries = FxHashMap::default();
    for code in functions {
        let personality = code
            .handlers
            .as_ref()
            .and_then(|handlers| handlers.personality);
        let common = *common_entries.entry(personality).or_insert_with(|| {
            let start = table.out.data.len() as u32;
            table.entry(|table| table.common_entry(personality));
            start
        });
        if let Some(place) = table.unit.place_of(code.id) {
            table.entry(|table| table.function(code, place, common));
        }
    }
    let bytes = table.out.data;
    unit.object.append(section, &bytes, word);
}

struct Table<'u, 'a> {
    unit: &'u mut Unit<'a>,
    section: SectionId,
    /// The words that hold the addresses of personality routines and types.
    pointers: FxHashMap<GlobalId, (SectionId, u64)>,
    out: Bytes,
    word: u32,
    home: Home,
}

impl Table<'_, '_> {
    /// Writes a padded entry behind its length.
    fn entry(&mut self, contents: impl FnOnce(&mut Self)) {
        let start = self.out.data.len();
        self.out.u32(0);
        contents(self);
        self.out
            .data
            .resize(self.out.data.len().next_multiple_of(self.word as usize), 0);
        self.out
            .set_u32(start, (self.out.data.len() - start - 4) as u32);
    }

    /// Leaves the next field to the linker.
    fn relocate(&mut self, kind: RelocKind, (section, offset): (SectionId, u64)) {
        let field = self.out.data.len() as u64;
        self.unit.relocate(
            self.section,
            field,
            kind,
            Address::Section(section),
            offset as i64,
        );
    }

    fn relative(&mut self, place: (SectionId, u64)) {
        self.relocate(self.unit.facts.relative32, place);
        self.out.u32(0);
    }

    fn pointer_to(&mut self, global: GlobalId) -> (SectionId, u64) {
        *self.pointers.entry(global).or_insert_with(|| {
            let section = self.unit.object.section(exceptions::pointer_section());
            let offset = self
                .unit
                .object
                .append(section, &vec![0; self.word as usize], self.word);
            self.unit.relocate(
                section,
                offset,
                self.unit.facts.pointer,
                Address::Global(global),
                0,
            );
            (section, offset)
        })
    }

    fn common_entry(&mut self, personality: Option<GlobalId>) {
        const VERSION: u8 = 1;
        const CODE_ALIGN: u8 = 1;
        let facts = self.unit.facts;
        let (id, augmentation): (u32, &[u8]) = match self.home {
            Home::Program if personality.is_some() => (0, b"zPLR\0"),
            Home::Program => (0, b"zR\0"),
            Home::Debugger => (u32::MAX, b"\0"),
        };
        self.out.u32(id);
        self.out.data.push(VERSION);
        self.out.data.extend(augmentation);
        self.out.data.push(CODE_ALIGN);
        self.out.signed(-i64::from(self.word));
        self.out.data.push(facts.return_column);
        // What the augmentation asks for comes behind its length.
        if let Some(personality) = personality {
            self.out.data.extend([7, exceptions::INDIRECT_POINTERS]);
            let pointer = self.pointer_to(personality);
            self.relative(pointer);
            self.out.data.extend([RELATIVE_POINTERS; 2]);
        } else if self.home == Home::Program {
            self.out.data.extend([1, RELATIVE_POINTERS]);
        }
        for &rule in facts.entry_rules {
            self.rule(rule);
        }
    }

    /// Writes what a function's personality routine reads, and gives its place.
    fn handlers(&mut self, handlers: &Handlers, size: u32) -> (SectionId, u64) {
        let target = self.unit.module.target;
        let mut bytes = Bytes::new(target);
        let mut pointers = Vec::new();
        for field in exceptions::table(handlers, size, target) {
            match field {
                Field::Bytes(plain) => bytes.data.extend(plain),
                Field::Distance(from, to) => bytes.u32(to - from),
                Field::Pointer(global) => {
                    pointers.push((bytes.data.len() as u64, self.pointer_to(global)));
                    bytes.u32(0);
                }
            }
        }
        let unit = &mut *self.unit;
        let section = unit.object.section(exceptions::section());
        let start = unit.object.append(section, &bytes.data, exceptions::ALIGN);
        for (field, (words, offset)) in pointers {
            unit.relocate(
                section,
                start + field,
                unit.facts.relative32,
                Address::Section(words),
                offset as i64,
            );
        }
        (section, start)
    }

    /// `common` is the offset of its common entry.
    fn function(&mut self, code: &FunctionCode, place: (SectionId, u64), common: u32) {
        let size = code.text.len() as u32;
        if self.home == Home::Program {
            self.out.u32(self.out.data.len() as u32 - common);
            self.relative(place);
            self.out.u32(size);
            self.out
                .data
                .push(if code.handlers.is_some() { 4 } else { 0 });
            if let Some(handlers) = &code.handlers {
                let table = self.handlers(handlers, size);
                self.relative(table);
            }
        } else {
            self.relocate(self.unit.facts.absolute32, (self.section, common.into()));
            self.out.u32(0);
            self.relocate(self.unit.facts.pointer, place);
            self.out.word(0);
            self.out.word(size.into());
        }
        let mut at = 0;
        for &(offset, rule) in &code.unwind {
            frame::advance(&mut self.out, offset - at);
            self.rule(rule);
            at = offset;
        }
    }

    fn rule(&mut self, rule: Cfi) {
        match rule {
            Cfi::Cfa(register, offset) => {
                self.instruction(frame::DEF_CFA, &[register.into(), offset])
            }
            Cfi::CfaRegister(register) => {
                self.instruction(frame::DEF_CFA_REGISTER, &[register.into()])
            }
            Cfi::CfaOffset(offset) => self.instruction(frame::DEF_CFA_OFFSET, &[offset]),
            Cfi::Saved(register @ 64.., below) => self.instruction(
                frame::OFFSET_EXTENDED,
                &[register.into(), below / self.word],
            ),
            Cfi::Unsaved(register) => self.instruction(frame::RESTORE | register, &[]),
            Cfi::ToggleSigning => self.instruction(frame::NEGATE_RA_STATE, &[]),
            Cfi::Saved(register, below) => {
                self.instruction(frame::OFFSET | register, &[below / self.word])
            }
            Cfi::Remember => self.instruction(frame::REMEMBER_STATE, &[]),
            Cfi::Restore => self.instruction(frame::RESTORE_STATE, &[]),
        }
    }

    /// An opcode, and its operands in LEB128.
    fn instruction(&mut self, opcode: u8, operands: &[u32]) {
        self.out.data.push(opcode);
        for &operand in operands {
            self.out.unsigned(operand.into());
        }
    }
}
