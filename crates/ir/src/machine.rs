//! An instruction of the target's own, for what no other operation can say.

use std::fmt;

use crate::effect::Effect;

/// It names a row of the back end's table, which also says what its arguments are. Passes know
/// only its effect, and must leave constant arguments constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MachineOp {
    pub row: RowName,
    /// The back end's number for a form of the row, such as a masked one. It is held as bytes to
    /// keep an instruction small.
    variant: [u8; 2],
    /// With `Writes` it may touch any memory that a call could.
    pub effect: Effect,
}

impl MachineOp {
    pub fn new(row: RowName, variant: u16, effect: Effect) -> MachineOp {
        MachineOp {
            row,
            variant: variant.to_le_bytes(),
            effect,
        }
    }

    pub fn variant(self) -> u16 {
        u16::from_le_bytes(self.variant)
    }
}

/// Up to 18 small letters, digits and underscores, as the digits of one number. So a body needs no
/// table of names, and means the same to every version of a back end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowName([u8; 12]);

impl RowName {
    const DIGITS: &[u8; 37] = b"abcdefghijklmnopqrstuvwxyz0123456789_";
    /// The digit zero ends a name.
    const BASE: u128 = 38;
    const MOST_DIGITS: usize = 18;

    pub fn new(name: &str) -> Option<RowName> {
        if name.len() > RowName::MOST_DIGITS {
            return None;
        }
        let mut number = 0u128;
        for byte in name.bytes().rev() {
            let digit = match byte {
                b'a'..=b'z' => byte - b'a',
                b'0'..=b'9' => byte - b'0' + 26,
                b'_' => 36,
                _ => return None,
            };
            number = number * RowName::BASE + u128::from(digit) + 1;
        }
        number.to_le_bytes().first_chunk().copied().map(RowName)
    }
}

impl fmt::Display for RowName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = [0; 16];
        bytes[..self.0.len()].copy_from_slice(&self.0);
        let mut number = u128::from_le_bytes(bytes);
        while number != 0 {
            let digit = (number % RowName::BASE) as usize - 1;
            fmt::Write::write_char(f, RowName::DIGITS[digit].into())?;
            number /= RowName::BASE;
        }
        Ok(())
    }
}

impl fmt::Debug for RowName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
