//! Classifies 16 bytes at a time. Every file is followed by zeros, so a block may be read at any of its offsets.
//!
//! These searches are short, and inlining them beats a call to `memchr`.

pub(crate) const BLOCK: usize = 16;

#[inline(always)]
pub(crate) fn block_at(text: &[u8], at: usize) -> &[u8; BLOCK] {
    text[at..at + BLOCK].try_into().expect("the slice is one block long")
}

/// The offset of the first of `wanted` at or after `at`. With 0 among them, it stops at the end of the file.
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

/// How many letters, digits and underscores the block starts with.
#[inline(always)]
pub(crate) fn word_len(block: &[u8; BLOCK]) -> usize {
    word_bytes(block).trailing_ones() as usize
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use portable::any_of;
#[cfg(not(target_arch = "x86_64"))]
use portable::word_bytes;
#[cfg(target_arch = "x86_64")]
pub(crate) use sse2::any_of;
#[cfg(target_arch = "x86_64")]
use sse2::word_bytes;

/// The compiler does not turn the portable loops into mask extraction.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod sse2 {
    use std::arch::x86_64::*;

    use super::BLOCK;

    #[inline(always)]
    pub fn any_of<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u32 {
        // SAFETY: every x86-64 has SSE2, and the load reads exactly `block`.
        unsafe {
            let bytes = _mm_loadu_si128(block.as_ptr().cast());
            let mut found = _mm_setzero_si128();
            for byte in wanted {
                found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8)));
            }
            _mm_movemask_epi8(found) as u32
        }
    }

    #[inline(always)]
    pub fn word_bytes(block: &[u8; BLOCK]) -> u32 {
        // SAFETY: every x86-64 has SSE2, and the load reads exactly `block`.
        unsafe {
            let bytes = _mm_loadu_si128(block.as_ptr().cast());
            // Shifts the range to the bottom of the signed bytes, where one comparison tests it.
            let within = |bytes: __m128i, first: u8, count: i8| {
                let shifted = _mm_add_epi8(bytes, _mm_set1_epi8(0x80u8.wrapping_sub(first) as i8));
                _mm_cmplt_epi8(shifted, _mm_set1_epi8(i8::MIN + count))
            };
            let letters = within(_mm_or_si128(bytes, _mm_set1_epi8(0x20)), b'a', 26);
            let others = _mm_or_si128(within(bytes, b'0', 10), _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'_' as i8)));
            _mm_movemask_epi8(_mm_or_si128(letters, others)) as u32
        }
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable {
    use super::BLOCK;

    fn mask(block: &[u8; BLOCK], test: impl Fn(u8) -> bool) -> u32 {
        block.iter().rev().fold(0, |mask, &byte| mask << 1 | u32::from(test(byte)))
    }

    pub fn any_of<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u32 {
        mask(block, |byte| wanted.contains(&byte))
    }

    pub fn word_bytes(block: &[u8; BLOCK]) -> u32 {
        mask(block, |byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_portable_classes_agree_on_every_byte() {
        let bytes: Vec<u8> = (0..=255).collect();
        for at in (0..256).step_by(BLOCK) {
            let block = block_at(&bytes, at);
            assert_eq!(word_bytes(block), portable::word_bytes(block));
            assert_eq!(any_of(block, [0, b'/', 0xff]), portable::any_of(block, [0, b'/', 0xff]));
        }
    }
}
