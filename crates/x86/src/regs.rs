//! The registers.

use planum_codegen::{Bank, Reg, RegSet};

pub const RAX: Reg = Reg::int(0);
pub const RCX: Reg = Reg::int(1);
pub const RDX: Reg = Reg::int(2);
pub const RBX: Reg = Reg::int(3);
pub const RSP: Reg = Reg::int(4);
pub const RBP: Reg = Reg::int(5);
pub const RSI: Reg = Reg::int(6);
pub const RDI: Reg = Reg::int(7);
pub const R8: Reg = Reg::int(8);
pub const R9: Reg = Reg::int(9);
pub const R10: Reg = Reg::int(10);
pub const R11: Reg = Reg::int(11);
pub const R12: Reg = Reg::int(12);
pub const R13: Reg = Reg::int(13);
pub const R14: Reg = Reg::int(14);
pub const R15: Reg = Reg::int(15);

pub const fn xmm(number: u8) -> Reg {
    Reg::float(number)
}

/// The top of the x87's stack, as the places of results. No value stays there.
pub const X87_RESULTS: [Reg; 2] = [Reg::float(16), Reg::float(17)];

pub const ALL: RegSet = RegSet::from_masks(0xffff, 0xffff);
pub const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

pub fn dwarf_number(reg: Reg) -> u8 {
    match (reg.bank(), reg.number()) {
        (Bank::Float, number) => 17 + number,
        (Bank::Int, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(number)],
        (Bank::Int, number) => number,
    }
}
