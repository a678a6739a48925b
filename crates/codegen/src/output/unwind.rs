//! The `.eh_frame` section.

use planum_ir::Align;

use super::elf::Bytes;
use super::{Object, Referent, SectionName, flags};
use crate::{Cfi, FunctionCode};

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`
const RELATIVE_POINTERS: u8 = 0x1b;

pub(super) fn add_section(object: &mut Object<'_>, functions: &[FunctionCode]) {
    if functions.is_empty() {
        return;
    }
    let word = object.module.target.pointer_bytes();
    let mut table = Table { out: Bytes::new(object.module.target), word };
    let section = object.section(SectionName::new(".eh_frame", object.facts.unwind_section, flags::ALLOC));
    table.entry(|table| {
        // The id, version 1, the augmentation, and the alignments of code and of data (minus a word).
        table.out.u32(0);
        table.out.data.extend_from_slice(&[1, b'z', b'R', 0, 1, 0x80 - word as u8, object.facts.return_column]);
        table.out.data.extend_from_slice(&[1, RELATIVE_POINTERS]);
        object.facts.entry_rules.iter().for_each(|&rule| table.rule(rule));
    });
    for code in functions {
        let Some((text, start)) = object.place_of(code.id) else { continue };
        let address_field = table.out.data.len() as u64 + 8;
        object.relocate(section, address_field, object.facts.relative32, Referent::Section(text), start as i64);
        table.entry(|table| table.function(code));
    }
    object.append(section, &table.out.data, Align::of(word.into()));
}

struct Table {
    out: Bytes,
    word: u32,
}

impl Table {
    /// Writes a padded entry behind its length.
    fn entry(&mut self, contents: impl FnOnce(&mut Table)) {
        let start = self.out.data.len();
        self.out.u32(0);
        contents(self);
        self.out.data.resize(self.out.data.len().next_multiple_of(self.word as usize), 0);
        self.out.set_u32(start, (self.out.data.len() - start - 4) as u32);
    }

    fn function(&mut self, code: &FunctionCode) {
        let distance_to_common_entry = self.out.data.len() as u32;
        [distance_to_common_entry, 0, code.text.len() as u32].into_iter().for_each(|field| self.out.u32(field));
        self.out.data.push(0);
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
        for mut operand in operands.iter().copied() {
            while operand >= 0x80 {
                self.out.data.push(operand as u8 | 0x80);
                operand >>= 7;
            }
            self.out.data.push(operand as u8);
        }
    }
}
