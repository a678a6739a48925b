//! Debug information, in DWARF 2 to 5.
//!
//! The version decides the headers and the forms. As with gcc, tags and attributes of later
//! versions are still used, since a reader can skip what it does not know.
//!
//! Sections are built as bytes with holes for addresses. An object file fills those with numbers
//! and relocations. Assembly text fills them with labels, since inline assembly moves the code
//! after it, and leaves the line table to the assembler. `gimli` cannot serve both, and is slower:
//! `docs/architecture.md` has the figures.

mod entries;
mod expression;
mod functions;
mod lines;
mod lists;
mod macros;
mod scopes;
mod types;
mod units;

use std::ops::Range;

use planum_ir::debug::DebugInfo;
use planum_ir::{GlobalId, Module};
use planum_object::{Bytes, SectionFlags, SectionName};

pub use self::units::{LineTables, describe};
use super::symbols::Address;
use super::unit::Unit;
use crate::FunctionCode;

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
    /// In LEB128, the distance between two such offsets.
    ShortCodeLength(GlobalId, u32, u32),
    /// No bytes: a place that a [`Hole::SectionOffset`] names. Short offsets before it may move it.
    Anchor,
    /// Four bytes: the length of all that follows, which short offsets leave open. The bytes hold
    /// it too.
    RestOfSection,
    /// Four bytes: the start of another debug section, or an anchor in it.
    SectionOffset(&'static str, u32),
    /// The same as a plain number, for a section that no linker sees. The bytes hold it too.
    FinalOffset(&'static str, u32),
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

    /// Whether it is bound for the file of `-gsplit-dwarf`, and not for the program.
    pub fn is_split(&self) -> bool {
        self.name.ends_with(".dwo")
    }

    /// A reference to the place that comes next.
    fn anchor(&mut self) -> Hole {
        let offset = self.len() as u32;
        if offset > 0 {
            self.hole(Hole::Anchor);
        }
        if self.is_split() {
            Hole::FinalOffset(self.name, offset)
        } else {
            Hole::SectionOffset(self.name, offset)
        }
    }

    /// Writes a string, and gives the reference to it.
    fn shared_string(&mut self, text: &[u8]) -> Hole {
        let start = self.anchor();
        self.string(text);
        start
    }

    /// Writes bytes into the midst of those that are there.
    fn insert(&mut self, at: usize, bytes: &[u8]) {
        self.bytes.data.splice(at..at, bytes.iter().copied());
        for (place, _) in self
            .holes
            .iter_mut()
            .rev()
            .take_while(|(place, _)| place.start >= at)
        {
            *place = place.start + bytes.len()..place.end + bytes.len();
        }
    }

    /// Puts before all that was written from `start` on its length, in LEB128.
    fn insert_length(&mut self, start: usize) {
        let end = self.len();
        self.unsigned((end - start) as u64);
        let length = smallvec::SmallVec::<[u8; 4]>::from_iter(self.bytes.data.drain(end..));
        self.insert(start, &length);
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
            Hole::ShortCodeLength(_, start, end) => self.unsigned((end - start).into()),
            Hole::Anchor => {}
            Hole::FinalOffset(_, offset) => self.bytes.u32(offset),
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
    let section_of = |unit: &mut Unit<'_>, name: &'static str| {
        let mut flags = SectionFlags::empty();
        flags.set(SectionFlags::EXCLUDE, name.ends_with(".dwo"));
        unit.object
            .section(SectionName::new(name, facts.debug_section, flags))
    };
    for fragment in describe(module, debug, functions, version, LineTables::Own) {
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
                | Hole::ShortCodeLength(..)
                | Hole::Anchor
                | Hole::FinalOffset(..)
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
    module
        .target
        .record()
        .convention
        .thread_offset_bias
        .unwrap_or_default()
}
