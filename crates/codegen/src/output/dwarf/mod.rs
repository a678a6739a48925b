//! Debug information, in DWARF 2 to 5.
//!
//! The version decides the headers and the forms. As with gcc, tags and attributes of later
//! versions are still used, since a reader can skip what it does not know.
//!
//! Sections are built as bytes with holes for addresses. An object file fills those with numbers
//! and relocations. Assembly text fills them with labels, since inline assembly moves the code
//! after it, and leaves the line table to the assembler. Serving both from one description is why
//! this is not left to a library.

mod entries;
mod info;
mod lines;
mod ranges;

use std::ops::Range;

use planum_ir::debug::DebugInfo;
use planum_ir::{GlobalId, Module};
use planum_object::{Bytes, SectionFlags, SectionName};

pub use self::info::describe;
use super::symbols::Address;
use super::unit::Unit;
use crate::FunctionCode;

const INFO: &str = ".debug_info";
const ABBREVIATIONS: &str = ".debug_abbrev";
pub const LINES: &str = ".debug_line";

#[derive(Clone, Copy)]
pub enum Hole {
    /// A word: the address of a global.
    Address(GlobalId),
    /// A word: the address of a place in a function's code.
    CodeAddress(GlobalId, u32),
    /// A word: an offset in a function's code. The bytes already hold it, for an object file.
    CodeOffset(GlobalId, u32),
    /// The same, in LEB128.
    ShortCodeOffset(GlobalId, u32),
    /// No bytes: a place that a [`Hole::SectionOffset`] names. Short offsets before it may move it.
    Anchor,
    /// Four bytes: the length of all that follows, which short offsets leave open. The bytes hold
    /// it too.
    RestOfSection,
    /// Four bytes: the start of another debug section, or an anchor in it.
    SectionOffset(&'static str, u32),
    /// Four bytes: a thread-local's offset in its module's block.
    ThreadOffset(GlobalId),
}

pub struct Fragment {
    pub name: &'static str,
    pub(super) bytes: Bytes,
    /// The bytes that each takes, in order.
    pub holes: Vec<(Range<usize>, Hole)>,
}

impl Fragment {
    fn new(name: &'static str, module: &Module) -> Fragment {
        Fragment {
            name,
            bytes: Bytes::new(module.target),
            holes: Vec::new(),
        }
    }

    fn len(&self) -> usize {
        self.bytes.data.len()
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.data.extend_from_slice(bytes);
    }

    fn string(&mut self, text: &[u8]) {
        self.bytes
            .data
            .extend(text.iter().filter(|&&byte| byte != 0).chain(&[0]));
    }

    fn unsigned(&mut self, value: u64) {
        self.bytes.unsigned(value);
    }

    fn signed(&mut self, value: i64) {
        self.bytes.signed(value);
    }

    fn hole(&mut self, hole: Hole) {
        let start = self.len();
        match hole {
            Hole::Address(_) | Hole::CodeAddress(..) => self.bytes.word(0),
            Hole::CodeOffset(_, offset) => self.bytes.word(offset.into()),
            Hole::ShortCodeOffset(_, offset) => self.unsigned(offset.into()),
            Hole::Anchor => {}
            Hole::RestOfSection | Hole::SectionOffset(..) | Hole::ThreadOffset(_) => {
                self.bytes.u32(0)
            }
        }
        self.holes.push((start..self.len(), hole));
    }

    /// Writes something behind its length in four bytes.
    fn sized(&mut self, contents: impl FnOnce(&mut Fragment)) {
        let start = self.len();
        self.bytes.u32(0);
        contents(self);
        self.set_length(start);
    }

    fn set_length(&mut self, field: usize) {
        self.bytes.set_u32(field, (self.len() - field - 4) as u32);
    }
}

pub(super) fn add_sections(unit: &mut Unit<'_>, debug: &DebugInfo, functions: &[FunctionCode]) {
    let module = unit.module;
    let facts = unit.facts;
    let version = unit.format.settings().dwarf_version;
    let section_of = |unit: &mut Unit<'_>, name| {
        unit.object.section(SectionName::new(
            name,
            facts.debug_section,
            SectionFlags::empty(),
        ))
    };
    let lines = lines::table(module, debug, functions, version);
    for fragment in describe(module, debug, functions, version)
        .into_iter()
        .chain([lines])
    {
        let section = section_of(unit, fragment.name);
        unit.object.append(section, &fragment.bytes.data, 1);
        for (bytes, hole) in fragment.holes {
            // By its section, an address stays that of this definition even if another replaces the
            // symbol.
            let address = |global, offset: u32| match unit.place_of(global) {
                Some((section, start)) => (
                    facts.pointer,
                    Address::Section(section),
                    start as i64 + i64::from(offset),
                ),
                None => (facts.pointer, Address::Global(global), offset.into()),
            };
            let (kind, referent, addend) = match hole {
                Hole::CodeOffset(..)
                | Hole::ShortCodeOffset(..)
                | Hole::Anchor
                | Hole::RestOfSection => continue,
                Hole::Address(global) => address(global, 0),
                Hole::CodeAddress(function, offset) => address(function, offset),
                Hole::SectionOffset(name, at) => (
                    facts.absolute32,
                    Address::Section(section_of(unit, name)),
                    at.into(),
                ),
                Hole::ThreadOffset(global) => (
                    facts.thread_offset,
                    Address::Global(global),
                    thread_bias(module),
                ),
            };
            unit.relocate(section, bytes.start as u64, kind, referent, addend);
        }
    }
}

/// MIPS relocations count from a point inside the block, but debuggers count from its start.
pub fn thread_bias(module: &Module) -> i64 {
    module.target.record().convention.thread_offset_bias
}
