//! Classifies 16 bytes at a time. Every file is followed by zeros, so a block may be read at any of
//! its offsets.
//!
//! These searches are short, and inlining them beats a call to `memchr`.

use wide::{i8x16, u8x16};

/// What follows every file: newlines, of which a final backslash can splice only one, and zeros for
/// block reads.
pub(crate) const ENDING: &[u8; 34] =
    b"\n\n\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

pub(crate) const BLOCK: usize = 16;

#[inline(always)]
pub(crate) fn block_at(text: &[u8], at: usize) -> &[u8; BLOCK] {
    text[at..at + BLOCK]
        .try_into()
        .expect("the slice is one block long")
}

/// The offset of the first of `wanted` at or after `at`. With 0 among them, it stops at the end of
/// the file.
#[inline(always)]
pub(crate) fn find<const N: usize>(text: &[u8], mut at: usize, wanted: [u8; N]) -> usize {
    loop {
        let found = any_of(block_at(text, at), wanted);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += BLOCK;
    }
}

/// [`find`], for a search that tends to be long. It takes `BLOCKS` blocks at a step, so it has fewer
/// steps, and their number is easier to predict.
#[inline(always)]
pub(crate) fn find_far<const BLOCKS: usize, const N: usize>(
    text: &[u8],
    mut at: usize,
    wanted: [u8; N],
) -> usize {
    const { assert!(BLOCKS * BLOCK <= u64::BITS as usize) };
    while let Some(stretch) = text.get(at..at + BLOCKS * BLOCK) {
        let mut found = 0;
        for (index, block) in stretch.as_chunks().0.iter().enumerate() {
            found |= u64::from(any_of(block, wanted)) << (index * BLOCK);
        }
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += BLOCKS * BLOCK;
    }
    find(text, at, wanted)
}

/// How many letters, digits and underscores the block starts with.
#[inline(always)]
pub(crate) fn word_len(block: &[u8; BLOCK]) -> usize {
    word_bytes(block).trailing_ones() as usize
}

/// A bit for each byte of the block that is one of `wanted`.
#[inline(always)]
pub(crate) fn any_of<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u32 {
    let bytes = u8x16::from_array(*block);
    let mut found = u8x16::ZERO;
    for byte in wanted {
        found |= bytes.simd_eq(u8x16::splat(byte));
    }
    found.to_bitmask()
}

/// A bit for each letter, digit and underscore.
#[inline(always)]
fn word_bytes(block: &[u8; BLOCK]) -> u32 {
    let bytes = u8x16::from_array(*block).cast_signed();
    // Shifts the range to the bottom of the signed bytes, where one comparison tests it.
    let within = |bytes: i8x16, first: u8, count: i8| {
        (bytes + i8x16::splat(0x80u8.wrapping_sub(first) as i8))
            .simd_lt(i8x16::splat(i8::MIN + count))
    };
    let letters = within(bytes | i8x16::splat(0x20), b'a', 26);
    (letters | within(bytes, b'0', 10) | bytes.simd_eq(i8x16::splat(b'_' as i8))).to_bitmask()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_far_search_finds_the_first_byte_up_to_the_end_of_the_text() {
        for len in 0..200 {
            let text = [&b"x".repeat(len), &b"//"[..], ENDING].concat();
            assert_eq!(find_far::<2, _>(&text, 0, [b'/']), len);
            assert_eq!(find_far::<4, _>(&text, 0, [b'/', 0]), len);
            assert_eq!(find_far::<4, _>(&text, 0, [0]), len + 4);
        }
    }

    #[test]
    fn every_byte_has_its_class() {
        for byte in 0..=u8::MAX {
            let mut block = [b' '; BLOCK];
            block[3] = byte;
            assert_eq!(
                word_bytes(&block),
                u32::from(byte.is_ascii_alphanumeric() || byte == b'_') << 3
            );
            assert_eq!(
                any_of(&block, [0, b'/', 0xff]),
                u32::from(matches!(byte, 0 | b'/' | 0xff)) << 3
            );
        }
    }
}
