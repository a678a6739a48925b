//! The encoding of expressions, and of the addresses in them.

use planum_ir::{GlobalId, Module};
use planum_target::DwarfVersion;

use super::{Fragment, Hole};
use crate::code::{SlotLocation, Step};

const ADDR: u8 = 0x03;
const CONST4U: u8 = 0x0c;
const CONSTS: u8 = 0x11;
const DROP: u8 = 0x13;
const SWAP: u8 = 0x16;
const ROT: u8 = 0x17;
pub const PLUS_UCONST: u8 = 0x23;
const BRA: u8 = 0x28;
const LIT0: u8 = 0x30;
const REG0: u8 = 0x50;
const BREG0: u8 = 0x70;
const REGX: u8 = 0x90;
const FBREG: u8 = 0x91;
const BREGX: u8 = 0x92;
const PIECE: u8 = 0x93;
pub const CALL_FRAME_CFA: u8 = 0x9c;
const IMPLICIT_VALUE: u8 = 0x9e;
const ADDRX: u8 = 0xa1;
const CONSTX: u8 = 0xa2;
const ENTRY_VALUE: u8 = 0xa3;
const GNU_PUSH_TLS_ADDRESS: u8 = 0xe0;
const GNU_ENTRY_VALUE: u8 = 0xf3;

/// Numbers and registers below this have opcodes of their own.
const SHORT_FORMS: u8 = 32;

/// Writes addresses where they are used. Under `-gsplit-dwarf` it gathers them in a table instead,
/// since only that stays where the linker sees it.
pub struct Addresses {
    table: Option<Fragment>,
    version: DwarfVersion,
}

impl Addresses {
    const HEADER_BYTES: usize = 8;

    pub fn new(module: &Module, version: DwarfVersion, is_split: bool) -> Addresses {
        let table = is_split.then(|| {
            let mut table = Fragment::new(".debug_addr", module);
            // The length, the version, and the sizes of an address and a segment.
            table.bytes.u32(0);
            table.bytes.u16(version as u16);
            table.put(&[module.target.pointer_bytes() as u8, 0]);
            table.anchor();
            table
        });
        Addresses { table, version }
    }

    /// The table, and a reference to its first entry.
    pub fn finish(self) -> Option<(Fragment, Hole)> {
        let mut table = self.table?;
        table.set_length(0);
        let first = Hole::SectionOffset(table.name, Self::HEADER_BYTES as u32);
        Some((table, first))
    }

    /// Puts an address into the table, if there is one.
    pub fn index_of(&mut self, address: Hole) -> Option<u64> {
        let table = self.table.as_mut()?;
        let word = table.bytes.word_bytes();
        let index = (table.len() - Self::HEADER_BYTES) / word as usize;
        table.hole(address);
        table.bytes.align(word);
        Some(index as u64)
    }

    fn write_address(&mut self, out: &mut Fragment, address: Hole, [direct, indexed]: [u8; 2]) {
        if let Some(index) = self.index_of(address) {
            out.put(&[indexed]);
            out.unsigned(index);
        } else {
            out.put(&[direct]);
            out.hole(address);
        }
    }

    pub fn write_thread_local(&mut self, out: &mut Fragment, global: GlobalId) {
        self.write_address(out, Hole::ThreadOffset(global), [CONST4U, CONSTX]);
        out.put(&[GNU_PUSH_TLS_ADDRESS]);
    }

    pub fn write_steps(&mut self, out: &mut Fragment, steps: &[Step]) {
        for &step in steps {
            self.write_step(out, step);
        }
    }

    fn write_step(&mut self, out: &mut Fragment, step: Step) {
        match step {
            Step::Place(place) => write_place(out, place),
            Step::Number(small) if (0..SHORT_FORMS.into()).contains(&small) => {
                out.put(&[LIT0 + small as u8])
            }
            Step::Number(value) => {
                out.put(&[CONSTS]);
                out.signed(value);
            }
            Step::Address(global) => self.write_address(out, Hole::Address(global), [ADDR, ADDRX]),
            Step::OnEntry(reg) => {
                out.put(&[if self.version >= DwarfVersion::V5 {
                    ENTRY_VALUE
                } else {
                    GNU_ENTRY_VALUE
                }]);
                let start = out.len();
                write_place(out, SlotLocation::Register(reg));
                out.insert_length(start);
            }
            Step::Operator(operator) => out.put(&[operator as u8]),
            Step::Select => {
                // Brings the condition to the top, and skips the swap if it holds.
                out.put(&[ROT, ROT, BRA]);
                out.bytes.u16(1);
                out.put(&[SWAP, DROP]);
            }
            Step::Implicit(bits, size) => {
                out.put(&[IMPLICIT_VALUE, size]);
                let size = usize::from(size);
                // Only little-endian targets have wider scalars.
                let low = size.min(size_of::<u64>());
                out.bytes.number(bits.low(), low);
                out.put(&bits.get().to_le_bytes()[low..size]);
            }
            Step::Piece(bytes) => {
                out.put(&[PIECE]);
                out.unsigned(bytes.into());
            }
        }
    }
}

fn write_place(out: &mut Fragment, place: SlotLocation) {
    let offset = match place {
        SlotLocation::Register(reg @ ..SHORT_FORMS) => return out.put(&[REG0 + reg]),
        SlotLocation::Register(reg) => return out.put(&[REGX, reg]),
        SlotLocation::Frame(offset) => {
            out.put(&[FBREG]);
            offset
        }
        SlotLocation::Based(reg @ ..SHORT_FORMS, offset) => {
            out.put(&[BREG0 + reg]);
            offset
        }
        SlotLocation::Based(reg, offset) => {
            out.put(&[BREGX, reg]);
            offset
        }
    };
    out.signed(offset.into());
}
