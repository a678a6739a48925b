//! The registers. Under FPXX only the even floating-point ones are used, for singles too.

use planum_codegen::{Reg, RegSet};

pub const fn r(number: u8) -> Reg {
    Reg::int(number)
}

pub const fn f(number: u8) -> Reg {
    Reg::float(number)
}

pub const ZERO: Reg = r(0);
/// Any short sequence may use it, for a far offset, a comparison or a long jump.
pub const AT: Reg = r(1);
pub const V0: Reg = r(2);
pub const V1: Reg = r(3);
pub const A0: Reg = r(4);
pub const T8: Reg = r(24);
/// Holds the callee's address at a call.
pub const T9: Reg = r(25);
pub const K0: Reg = r(26);
pub const K1: Reg = r(27);
pub const GP: Reg = r(28);
pub const SP: Reg = r(29);
pub const FP: Reg = r(30);
pub const RA: Reg = r(31);

/// `$2` to `$25`, `$30` and the even floats.
pub const GENERAL: RegSet = RegSet::from_masks(0x43ff_fffc, 0x5555_5555);
/// `$16` to `$23`, `$30`, and the floats from `$f20` on.
pub const CALLEE_SAVED: RegSet = RegSet::from_masks(0x40ff_0000, 0x5550_0000);

const NAMES: [&str; 32] = [
    "zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6",
    "t7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp", "fp",
    "ra",
];

/// The number of a general register, from its name or number without the `$`.
pub fn general_named(name: &str) -> Option<u8> {
    if let Ok(number @ ..32) = name.parse() {
        return Some(number);
    }
    let name = if name == "s8" { "fp" } else { name };
    let position = NAMES.iter().position(|&known| known == name)?;
    Some(position as u8)
}
