//! The registers. `x18` belongs to the platform, and no code here touches it.

use planum_codegen::{Reg, RegSet};

pub const fn x(number: u8) -> Reg {
    Reg::int(number)
}

pub const fn v(number: u8) -> Reg {
    Reg::float(number)
}

/// Holds the address of a result that goes to memory.
pub const RESULT_ADDRESS: Reg = x(8);
/// Holds the callee of a call through a pointer.
pub const CALLEE: Reg = x(9);
pub const CHAIN: Reg = x(15);
/// The emitter's scratch register. A jump through it may land where a call may.
pub const IP0: Reg = x(16);
/// Any short sequence may use it, for a far offset or a constant.
pub const IP1: Reg = x(17);
/// Keeps the stack pointer's first place in a function that moves it.
pub const BASE: Reg = x(28);
pub const FP: Reg = x(29);
pub const LR: Reg = x(30);
/// Each field of an instruction takes 31 for one of these two.
pub const ZR: Reg = x(31);
pub const SP: Reg = x(31);

/// `x0` to `x15`, `x19` to `x28`, and all vector registers.
pub const GENERAL: RegSet = RegSet::from_masks(0x1ff8_ffff, u32::MAX);
/// `x19` to `x28`, and the low halves of `v8` to `v15`.
pub const CALLEE_SAVED: RegSet = RegSet::from_masks(0x1ff8_0000, 0xff00);
