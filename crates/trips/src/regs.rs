//! Which of the 128 registers serve for what.
//!
//! The allocator's 32 integer registers are spread evenly over the banks, so a block that uses only
//! those can never exceed a bank's eight reads or writes. Its 32 for floats are spread likewise.

use planum_codegen::{Bank, Reg, RegSet};
use planum_trips_isa::Register;

pub const FRAME_POINTER: Reg = Reg::int(12);
/// All but the registers for the service, the stack and the return address.
pub const GENERAL: RegSet = RegSet::from_masks(!7, !0);
pub const CALLEE_SAVED: RegSet = RegSet::from_masks(0x00ff_f000, 0xffff);

/// These carry values between the steps of one operation. They are written only if a cut falls
/// there.
pub const TEMPORARIES: std::ops::Range<u8> = 96..128;

pub fn register(reg: Reg) -> Register {
    Register(match (reg.bank(), reg.number()) {
        (Bank::Int, number @ ..24) => number,
        (Bank::Int, number) => 48 + number,
        (Bank::Float, number @ ..16) => 24 + number,
        (Bank::Float, number) => 64 + number,
    })
}

/// A set of registers.
pub type Live = u128;

pub fn bit(register: Register) -> Live {
    1 << register.index()
}

pub fn members(mut set: Live) -> impl Iterator<Item = Register> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| Register(set.trailing_zeros() as u8))?;
        set &= set - 1;
        Some(first)
    })
}

/// What a call leaves as it was.
pub const PRESERVED: Live = (1 << Register::CALLEE_SAVED.end) - (1 << Register::CALLEE_SAVED.start)
    + (1 << Register::STACK.0);
