//! Instructions that do nothing, to align the code after them.

pub const NOP: u8 = 0x90;

/// The no-op that Intel's and AMD's manuals recommend for each length.
const NOPS: [&[u8]; 11] = [
    &[],
    &[NOP],
    &[0x66, NOP],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// Pads to a multiple of `align`, unless that takes more than `most` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub align: u32,
    pub most: u32,
}

impl Padding {
    /// More than one no-op would cost more than the alignment gains.
    pub const FOR_LOOPS: Padding = Padding {
        align: 16,
        most: 10,
    };

    pub fn at(self, offset: u32) -> u32 {
        let gap = offset.wrapping_neg() % self.align;
        if gap <= self.most { gap } else { 0 }
    }
}

pub fn add_nops(text: &mut Vec<u8>, count: u32) {
    let mut rest = count as usize;
    while rest > 0 {
        let nop = NOPS[rest.min(NOPS.len() - 1)];
        text.extend_from_slice(nop);
        rest -= nop.len();
    }
}
