//! The constants that fit in an instruction.

use super::Size;

/// All the bits of a scalar of up to 8 bytes.
#[inline]
pub fn ones(size: Size) -> u64 {
    u64::MAX >> (64 - size.bits())
}

/// The bits for an addend: 12 of them, perhaps moved up by 12.
#[inline]
pub fn addend(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some((value as u32) << 10),
        0x1000..0x100_0000 if value & 0xfff == 0 => Some(1 << 22 | (value as u32 >> 12) << 10),
        _ => None,
    }
}

/// The bits for a number that has one piece of 16 bits, and zeros elsewhere.
#[inline]
pub fn one_half(value: u64) -> Option<u32> {
    let position = value.trailing_zeros() % 64 / 16;
    let half = u16::try_from(value >> (16 * position)).ok()?;
    Some(position << 21 | u32::from(half) << 5)
}

/// The bits for the mask of a logical instruction: a run of ones, rotated within a piece of 2 to 64
/// bits that repeats.
pub fn mask(value: u64, size: Size) -> Option<u32> {
    let value = match size {
        Size::Double => value,
        _ => (value & 0xffff_ffff) * 0x1_0000_0001,
    };
    if value == 0 || value == u64::MAX {
        return None;
    }
    let run_starts = value & !value.rotate_left(1);
    let start = run_starts.trailing_zeros();
    let period = 64 / run_starts.count_ones();
    if !period.is_power_of_two()
        || value.rotate_right(period) != value
        || period * run_starts.count_ones() != 64
    {
        return None;
    }
    let length = value.rotate_right(start).trailing_ones();
    let rotation = (period - start) % period;
    // The high bits of the length's field give the period.
    let length_field = ((2 * period).wrapping_neg() | (length - 1)) & 0x3f;
    Some(u32::from(period == 64) << 22 | rotation << 16 | length_field << 10)
}

/// The reverse of [`mask`].
pub fn mask_in(word: u32, size: Size) -> Option<u64> {
    let length_field = word >> 10 & 0x3f;
    let period = 1 << ((word >> 22 & 1) << 6 | !length_field & 0x3f).checked_ilog2()?;
    let run = u64::MAX >> (63 - (length_field & (period - 1)));
    let repeated = (0..64)
        .step_by(period as usize)
        .fold(0, |all, at| all | run << at);
    let value = repeated.rotate_right(word >> 16 & 0x3f) & ones(size);
    (mask(value, size)? == word & 0x7f_fc00).then_some(value)
}

/// The float that a sign, three bits of exponent and four of fraction stand for.
pub fn small_float_value(code: u32) -> f64 {
    let exponent = (code >> 4 & 7 ^ 4) as i32 - 3;
    let magnitude = f64::from(16 + (code & 15)) / 16.0 * 2f64.powi(exponent);
    if code & 0x80 == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// The reverse of [`small_float_value`].
pub fn small_float(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let code = (bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32;
    (small_float_value(code) == value).then_some(code)
}

/// The same from the bits of a single or a double.
pub fn small_float_of_bits(bits: u64, size: Size) -> Option<u32> {
    small_float(match size {
        Size::Single => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    })
}

/// A byte in the two fields that a vector's constant has for it.
pub fn split_byte(byte: u32) -> u32 {
    (byte >> 5) << 16 | (byte & 31) << 5
}

pub fn split_byte_in(word: u32) -> u32 {
    (word >> 16 & 7) << 5 | word >> 5 & 31
}

/// A bit for each byte, if each is all ones or all zeros.
pub fn byte_mask(value: u64) -> Option<u32> {
    let mut bytes = value.to_be_bytes().into_iter();
    bytes.try_fold(0, |code, byte| {
        matches!(byte, 0 | 0xff).then_some(code << 1 | u32::from(byte & 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_as_many_masks_as_the_manual_says() {
        let count = |size| {
            (0..1 << 13)
                .filter_map(|code| mask_in(code << 10, size))
                .count()
        };
        assert_eq!(count(Size::Double), 5334);
        assert_eq!(count(Size::Single), 1302);
    }

    #[test]
    fn runs_that_do_not_repeat_are_no_mask() {
        for value in [0b101, 0x0101_0101_0101_0103, 0x1_0001_0001] {
            assert_eq!(mask(value, Size::Double), None);
        }
    }
}
