//! The register fields of the common integer instructions.

use planum_codegen::Reg;

use crate::isa::*;
use crate::regs::{ZERO, r};

/// Where a register's number lies in a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    S = 21,
    T = 16,
    D = 11,
}

impl Field {
    pub fn of(self, word: Word) -> Reg {
        r(word.field(self as u32))
    }

    pub fn set(self, word: Word, reg: Reg) -> Word {
        let shift = self as u32;
        Word(word.0 & !(31 << shift) | u32::from(reg.number()) << shift)
    }
}

/// An instruction that reads no registers but its sources, and wholly replaces its destination.
#[derive(Clone, Copy)]
pub struct Form {
    pub destination: Option<Field>,
    pub sources: &'static [Field],
    pub touches_memory: bool,
}

pub fn form(word: Word) -> Option<Form> {
    use Field::*;
    let (destination, sources): (_, &[Field]) = match (word.primary(), word.0 & 0x3f) {
        // Shifts by constants, and `seb` and its kin.
        (0, 0 | 2 | 3) | (0x1f, 0x20) => (Some(D), &[T]),
        (0, 4 | 6 | 7 | 0x21 | 0x23..=0x27 | 0x2a | 0x2b) => (Some(D), &[S, T]),
        // Those with an immediate, the whole loads, and `ext`.
        (9..=0x0f | 0x20 | 0x21 | 0x23..=0x25, _) | (0x1f, 0) => (Some(T), &[S]),
        (0x28 | 0x29 | 0x2b, _) => (None, &[S, T]),
        _ => return None,
    };
    Some(Form {
        destination,
        sources,
        touches_memory: word.primary() >= 0x20,
    })
}

/// The destination and the source, if the word copies an integer register.
pub fn as_copy(word: Word) -> Option<(Reg, Reg)> {
    let (to, from) = (Field::D.of(word), Field::S.of(word));
    (word == MOVE.regs(to, from, ZERO)).then_some((to, from))
}

/// The base and the offset, if the word is a load or a store.
pub fn as_access(word: Word) -> Option<(Reg, i32)> {
    (word.primary() >= 0x20).then(|| (Field::S.of(word), (word.0 as i16).into()))
}

pub fn is_instance(word: Word, opcode: Opcode) -> bool {
    word.primary() == opcode.bare().primary()
}
