//! Each question about a machine, answered by its own module.

use crate::elf::{self, RawRelocation};
use crate::formula::{LoaderTask, Merging};
use crate::options::{Machine, Options};
use crate::sections::Section;
use crate::symbols::Symbol;
use crate::{arm64, x86_64};

pub type Plan = crate::formula::Plan<x86_64::Rewrite>;

/// `None` for a relocation that is not known, or that cannot be carried out in such an output.
/// Both passes over the relocations ask, so the answer rests on nothing that changes between them.
#[inline(always)]
pub fn plan(
    options: &Options<'_>,
    section: &Section<'_>,
    relocation: &RawRelocation,
    symbol: &Symbol<'_>,
) -> Option<Plan> {
    match options.machine {
        Machine::X86_64 => x86_64::plan(options, section, relocation, symbol),
        Machine::Arm64 => arm64::plan(options, section, relocation, symbol),
    }
}

/// The two tables of a PLT, and where each entry's slot leads until its symbol is looked up.
#[derive(Default)]
pub struct Plt {
    pub first: Vec<u8>,
    pub second: Vec<u8>,
    pub lazy_targets: Vec<u64>,
}

/// The sizes of a PLT's parts.
#[derive(Clone, Copy, Default)]
pub struct PltShape {
    pub header_bytes: u64,
    pub entry_bytes: u64,
    /// Calls go to a second table, which has no header.
    pub has_second: bool,
}

impl Machine {
    /// Its `e_machine`.
    pub(crate) fn number(self) -> u16 {
        match self {
            Machine::X86_64 => elf::EM_X86_64,
            Machine::Arm64 => elf::EM_AARCH64,
        }
    }

    /// The largest page that a system may have.
    pub(crate) fn page_bytes(self) -> u64 {
        match self {
            Machine::X86_64 => 0x1000,
            Machine::Arm64 => 0x1_0000,
        }
    }

    /// Whether code shares no page of the file with anything else. With large pages that would
    /// take too much room.
    pub(crate) fn separates_code(self) -> bool {
        match self {
            Machine::X86_64 => true,
            Machine::Arm64 => false,
        }
    }

    /// It does nothing, since code in `.init` and `.fini` runs on from one input section into the next.
    pub(crate) fn code_padding(self) -> [u8; 4] {
        match self {
            Machine::X86_64 => [0x90; 4],
            Machine::Arm64 => arm64::NOP.to_le_bytes(),
        }
    }

    /// Where GNU ld looks for libraries after the folders that it is given.
    pub(crate) fn system_folders(self) -> &'static [&'static str] {
        match self {
            Machine::X86_64 => &x86_64::SYSTEM_FOLDERS,
            Machine::Arm64 => &arm64::SYSTEM_FOLDERS,
        }
    }

    /// Where a program's block of thread-local variables starts, from the thread pointer.
    pub(crate) fn thread_block_offset(self, size: u64, align: u64) -> u64 {
        const CONTROL_BLOCK_BYTES: u64 = 16;
        match self {
            Machine::X86_64 => size.next_multiple_of(align).wrapping_neg(),
            Machine::Arm64 => CONTROL_BLOCK_BYTES.next_multiple_of(align),
        }
    }

    /// The section at whose start `_GLOBAL_OFFSET_TABLE_` lies.
    pub(crate) fn table(self) -> crate::sections::OutputId {
        match self {
            Machine::X86_64 => crate::outputs::GOT_PLT,
            Machine::Arm64 => crate::outputs::GOT,
        }
    }

    pub(crate) fn merging_of(self, property: u32) -> Option<Merging> {
        match self {
            Machine::X86_64 => x86_64::merging_of(property),
            Machine::Arm64 => {
                (property == elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND).then_some(Merging::All)
            }
        }
    }

    pub(crate) fn marks_branch_targets(self, property: u32, value: u32) -> bool {
        match self {
            Machine::X86_64 => x86_64::marks_branch_targets(property, value),
            Machine::Arm64 => value & elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI != 0,
        }
    }

    /// Whether a call of a library's symbol keeps more registers than a lazy lookup would.
    pub(crate) fn has_own_convention(self, symbol: &elf::RawSymbol) -> bool {
        const VARIANT_PCS: u8 = 0x80;
        self == Machine::Arm64 && symbol.st_other & VARIANT_PCS != 0
    }

    pub(crate) fn loader_relocation(self, task: LoaderTask) -> u32 {
        match self {
            Machine::X86_64 => x86_64::loader_relocation(task),
            Machine::Arm64 => arm64::loader_relocation(task),
        }
    }

    pub(crate) fn plt_shape(self, marks_targets: bool) -> PltShape {
        match self {
            Machine::X86_64 => PltShape {
                header_bytes: x86_64::plt::ENTRY_BYTES,
                entry_bytes: x86_64::plt::ENTRY_BYTES,
                has_second: marks_targets,
            },
            Machine::Arm64 => PltShape {
                header_bytes: arm64::plt::HEADER_BYTES,
                entry_bytes: arm64::plt::entry_bytes(marks_targets),
                has_second: false,
            },
        }
    }

    /// The addresses are those of the PLT's two tables, and of the table that holds the `slots`.
    pub(crate) fn plt(
        self,
        [first, second, table]: [u64; 3],
        slots: &[u64],
        marks_targets: bool,
    ) -> Plt {
        match self {
            Machine::X86_64 => {
                let mut first = x86_64::plt::Code::at(first);
                let mut second = x86_64::plt::Code::at(second);
                first.header(table);
                let entry = |(number, &slot)| match marks_targets {
                    true => first.marked_entry(&mut second, number, slot),
                    false => first.entry(number, slot),
                };
                let lazy_targets = (0..).zip(slots).map(entry).collect();
                Plt {
                    first: first.bytes,
                    second: second.bytes,
                    lazy_targets,
                }
            }
            Machine::Arm64 => Plt {
                first: arm64::plt::code(first, table, slots, marks_targets),
                second: Vec::new(),
                lazy_targets: vec![first; slots.len()],
            },
        }
    }

    /// The records that describe a PLT to unwinders, if its code moves the stack pointer enough to need any.
    pub(crate) fn plt_frames(self, size: u64, marks_targets: bool) -> Option<Vec<u8>> {
        match self {
            Machine::X86_64 => Some(x86_64::plt::frame_records(size, marks_targets)),
            Machine::Arm64 => None,
        }
    }
}
