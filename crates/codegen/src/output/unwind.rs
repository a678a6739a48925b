//! Call frame rules: `.eh_frame`, or `.debug_frame` where only a debugger is to have them.

use planum_ir::Module;
use planum_object::{Bytes, SectionFlags, SectionName};

use super::Format;
use super::symbols::Address;
use super::unit::Unit;
use crate::{Cfi, FunctionCode};

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`
const RELATIVE_POINTERS: u8 = 0x1b;

/// Who the rules are kept for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Program,
    /// It finds variables from the frame's address, so it needs the rules even if the program has
    /// none.
    Debugger,
}

impl Home {
    pub(super) fn of(format: &dyn Format, module: &Module) -> Option<Home> {
        if format.elf().entry_rules.is_empty() {
            None
        } else if format.settings().no_unwind_tables {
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
    let mut table = Table {
        out: Bytes::new(unit.module.target),
        word,
        home,
    };
    let section = unit.object.section(match home {
        Home::Program => SectionName::new(".eh_frame", facts.unwind_section, SectionFlags::ALLOC),
        Home::Debugger => {
            SectionName::new(".debug_frame", facts.debug_section, SectionFlags::empty())
        }
    });
    table.entry(|table| {
        let (id, augmentation, augmentation_data): (u32, &[u8], &[u8]) = match home {
            Home::Program => (0, b"zR\0", &[1, RELATIVE_POINTERS]),
            Home::Debugger => (u32::MAX, b"\0", &[]),
        };
        // After the id and version 1 come the alignments of code and of data (minus a word).
        table.out.u32(id);
        table.out.data.extend(
            [
                &[1],
                augmentation,
                &[1, 0x80 - word as u8, facts.return_column],
                augmentation_data,
            ]
            .concat(),
        );
        for &rule in facts.entry_rules.iter() {
            table.rule(rule);
        }
    });
    for code in functions {
        let Some((text, start)) = unit.place_of(code.id) else {
            continue;
        };
        let common_entry_field = table.out.data.len() as u64 + 4;
        if home == Home::Debugger {
            unit.relocate(
                section,
                common_entry_field,
                facts.absolute32,
                Address::Section(section),
                0,
            );
        }
        let kind = if home == Home::Program {
            facts.relative32
        } else {
            facts.pointer
        };
        unit.relocate(
            section,
            common_entry_field + 4,
            kind,
            Address::Section(text),
            start as i64,
        );
        table.entry(|table| table.function(code));
    }
    unit.object.append(section, &table.out.data, word);
}

struct Table {
    out: Bytes,
    word: u32,
    home: Home,
}

impl Table {
    /// Writes a padded entry behind its length.
    fn entry(&mut self, contents: impl FnOnce(&mut Table)) {
        let start = self.out.data.len();
        self.out.u32(0);
        contents(self);
        self.out
            .data
            .resize(self.out.data.len().next_multiple_of(self.word as usize), 0);
        self.out
            .set_u32(start, (self.out.data.len() - start - 4) as u32);
    }

    fn function(&mut self, code: &FunctionCode) {
        if self.home == Home::Program {
            let distance_to_common_entry = self.out.data.len() as u32;
            for field in [distance_to_common_entry, 0, code.text.len() as u32] {
                self.out.u32(field);
            }
            self.out.data.push(0);
        } else {
            self.out.u32(0);
            for field in [0, code.text.len() as u64] {
                self.out.word(field);
            }
        }
        let mut at = 0;
        for &(offset, rule) in &code.unwind {
            self.advance(offset - at);
            self.rule(rule);
            at = offset;
        }
    }

    fn advance(&mut self, distance: u32) {
        match distance {
            0 => {}
            1..0x40 => self.out.data.push(0x40 | distance as u8),
            0x40..0x100 => self.out.data.extend_from_slice(&[0x02, distance as u8]),
            0x100..0x1_0000 => {
                self.out.data.push(0x03);
                self.out.u16(distance as u16);
            }
            _ => {
                self.out.data.push(0x04);
                self.out.u32(distance);
            }
        }
    }

    fn rule(&mut self, rule: Cfi) {
        match rule {
            Cfi::Cfa(register, offset) => self.instruction(0x0c, &[register.into(), offset]),
            Cfi::CfaRegister(register) => self.instruction(0x0d, &[register.into()]),
            Cfi::CfaOffset(offset) => self.instruction(0x0e, &[offset]),
            Cfi::Saved(register, below) => self.instruction(0x80 | register, &[below / self.word]),
            Cfi::Remember => self.instruction(0x0a, &[]),
            Cfi::Restore => self.instruction(0x0b, &[]),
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
