//! Lists of address ranges: `.debug_ranges`, or from version 5 `.debug_rnglists`.

use std::ops::Range;

use planum_ir::{GlobalId, Module};
use planum_target::DwarfVersion;

use super::{Fragment, Hole};

const END_OF_LIST: u8 = 0;
const OFFSET_PAIR: u8 = 4;
const BASE_ADDRESS: u8 = 5;

pub struct RangeLists {
    out: Fragment,
    /// Whether entries start with their kind, as in version 5.
    is_tagged: bool,
}

impl RangeLists {
    pub fn new(module: &Module, version: DwarfVersion) -> RangeLists {
        let is_tagged = version >= DwarfVersion::V5;
        let mut out = Fragment::new(
            if is_tagged {
                ".debug_rnglists"
            } else {
                ".debug_ranges"
            },
            module,
        );
        if is_tagged {
            // The length, the version, the sizes of an address and a segment, and an empty table of
            // offsets.
            out.hole(Hole::RestOfSection);
            out.bytes.u16(version as u16);
            out.put(&[module.target.pointer_bytes() as u8, 0]);
            out.bytes.u32(0);
        }
        RangeLists { out, is_tagged }
    }

    /// Writes a list of offsets into functions, and returns the reference to it.
    pub fn add<R: AsRef<[Range<u32>]>>(
        &mut self,
        functions: impl IntoIterator<Item = (GlobalId, R)>,
    ) -> Hole {
        let out = &mut self.out;
        let list = Hole::SectionOffset(out.name, out.len() as u32);
        if out.len() > 0 {
            out.hole(Hole::Anchor);
        }
        let offset = if self.is_tagged {
            Hole::ShortCodeOffset
        } else {
            Hole::CodeOffset
        };
        for (function, ranges) in functions {
            if self.is_tagged {
                out.put(&[BASE_ADDRESS])
            } else {
                out.bytes.word(u64::MAX)
            }
            out.hole(Hole::Address(function));
            for range in ranges.as_ref().iter().filter(|range| !range.is_empty()) {
                out.put(if self.is_tagged { &[OFFSET_PAIR] } else { &[] });
                out.hole(offset(function, range.start));
                out.hole(offset(function, range.end));
            }
        }
        if self.is_tagged {
            out.put(&[END_OF_LIST])
        } else {
            for _ in 0..2 {
                out.bytes.word(0);
            }
        }
        list
    }

    pub fn finish(mut self) -> Fragment {
        if self.is_tagged {
            self.out.set_length(0);
        }
        self.out
    }
}
