//! Lists of ranges of code, which for a variable each have an expression.

use std::ops::Range;

use planum_ir::{GlobalId, Module};
use planum_target::DwarfVersion;

use super::expression::Addresses;
use super::{Fragment, Hole};
use crate::code::Expression;

const END_OF_LIST: u8 = 0;
const BASE_ADDRESS_INDEX: u8 = 1;
const START_INDEX_AND_LENGTH: u8 = 3;
const OFFSET_PAIR: u8 = 4;
const BASE_OF_RANGES: u8 = 5;
const BASE_OF_LOCATIONS: u8 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListKind {
    Ranges,
    Locations,
}

pub struct Lists {
    out: Fragment,
    kind: ListKind,
    /// Whether entries start with their kind, as in version 5.
    is_tagged: bool,
    is_used: bool,
}

impl Lists {
    pub fn new(module: &Module, kind: ListKind, version: DwarfVersion, is_split: bool) -> Lists {
        let is_tagged = version >= DwarfVersion::V5;
        let name = match kind {
            ListKind::Ranges if is_split => ".debug_rnglists.dwo",
            ListKind::Ranges if is_tagged => ".debug_rnglists",
            ListKind::Ranges => ".debug_ranges",
            ListKind::Locations if is_split => ".debug_loclists.dwo",
            ListKind::Locations if is_tagged => ".debug_loclists",
            ListKind::Locations => ".debug_loc",
        };
        let mut out = Fragment::new(name, module);
        if is_tagged {
            // The length, the version, the sizes of an address and a segment, and an empty table of
            // offsets.
            out.hole(Hole::RestOfSection);
            out.bytes.u16(version as u16);
            out.put(&[module.target.pointer_bytes() as u8, 0]);
            out.bytes.u32(0);
        }
        Lists {
            out,
            kind,
            is_tagged,
            is_used: false,
        }
    }

    /// Writes a list of offsets into functions, and returns the reference to it.
    pub fn add_ranges<R: AsRef<[Range<u32>]>>(
        &mut self,
        addresses: &mut Addresses,
        functions: impl IntoIterator<Item = (GlobalId, R)>,
    ) -> Hole {
        let list = self.out.anchor();
        for (function, ranges) in functions {
            self.base(addresses, function);
            for range in ranges.as_ref().iter().filter(|range| !range.is_empty()) {
                self.range(function, range);
            }
        }
        self.end_list();
        list
    }

    pub fn add_locations<'e>(
        &mut self,
        addresses: &mut Addresses,
        function: GlobalId,
        entries: impl Iterator<Item = &'e (Range<u32>, Expression)>,
    ) -> Hole {
        let list = self.out.anchor();
        // gdb 13 misreads offsets from a base in a split list.
        if !self.out.is_split() {
            self.base(addresses, function);
        }
        for (range, steps) in entries {
            if let Some(index) = addresses.index_of(Hole::CodeAddress(function, range.start)) {
                self.out.put(&[START_INDEX_AND_LENGTH]);
                self.out.unsigned(index);
                self.out
                    .hole(Hole::ShortCodeLength(function, range.start, range.end));
            } else {
                self.range(function, range);
            }
            let out = &mut self.out;
            let start = out.len();
            addresses.write_steps(out, steps);
            if self.is_tagged {
                out.insert_length(start);
            } else {
                let end = out.len();
                out.bytes.u16((end - start) as u16);
                let length = out.bytes.data.split_off(end);
                out.insert(start, &length);
            }
        }
        self.end_list();
        list
    }

    fn base(&mut self, addresses: &mut Addresses, function: GlobalId) {
        let out = &mut self.out;
        if let Some(index) = addresses.index_of(Hole::Address(function)) {
            out.put(&[BASE_ADDRESS_INDEX]);
            return out.unsigned(index);
        }
        match self.kind {
            _ if !self.is_tagged => out.bytes.word(u64::MAX),
            ListKind::Ranges => out.put(&[BASE_OF_RANGES]),
            ListKind::Locations => out.put(&[BASE_OF_LOCATIONS]),
        }
        out.hole(Hole::Address(function));
    }

    fn range(&mut self, function: GlobalId, range: &Range<u32>) {
        let offset = if self.is_tagged {
            Hole::ShortCodeOffset
        } else {
            Hole::CodeOffset
        };
        self.out
            .put(if self.is_tagged { &[OFFSET_PAIR] } else { &[] });
        self.out.hole(offset(function, range.start));
        self.out.hole(offset(function, range.end));
    }

    fn end_list(&mut self) {
        self.is_used = true;
        if self.is_tagged {
            self.out.put(&[END_OF_LIST]);
        } else {
            self.out.bytes.word(0);
            self.out.bytes.word(0);
        }
    }

    /// `None` if there is no list.
    pub fn finish(mut self) -> Option<Fragment> {
        if self.is_tagged {
            self.out.set_length(0);
        }
        self.is_used.then_some(self.out)
    }
}
