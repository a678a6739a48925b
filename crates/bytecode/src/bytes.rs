//! Numbers and strings as bytes.

use crate::{Error, Result};

/// A first byte below this is the whole number.
const TWO_BYTES: u8 = 240;
/// From here on, a first byte says that 2, 3, 4 or 8 bytes follow.
const LONG: u8 = 252;
const LONG_LENGTHS: [usize; 4] = [2, 3, 4, 8];

#[inline]
pub fn fits_a_byte(value: u64) -> bool {
    value < TWO_BYTES.into()
}

#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

pub trait Put {
    fn number(&mut self, value: u64);
    fn string(&mut self, bytes: &[u8]);

    #[inline]
    fn index(&mut self, value: usize) {
        self.number(value as u64);
    }

    #[inline]
    fn signed(&mut self, value: i64) {
        self.number(zigzag(value));
    }

    /// 0 for nothing, or else one more than the value.
    fn optional(&mut self, value: Option<usize>) {
        self.index(value.map_or(0, |value| value + 1));
    }

    #[inline]
    fn delta(&mut self, previous: &mut usize, value: usize) {
        self.signed(value as i64 - std::mem::replace(previous, value) as i64);
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn number(&mut self, value: u64) {
        let Some(excess) = value.checked_sub(TWO_BYTES.into()) else {
            return self.push(value as u8);
        };
        if excess >> 8 < u64::from(LONG - TWO_BYTES) {
            return self.extend([TWO_BYTES + (excess >> 8) as u8, excess as u8]);
        }
        let kind = LONG_LENGTHS[..3]
            .iter()
            .take_while(|&&len| value >> (8 * len) != 0)
            .count();
        self.push(LONG + kind as u8);
        self.extend_from_slice(&value.to_le_bytes()[..LONG_LENGTHS[kind]]);
    }

    fn string(&mut self, bytes: &[u8]) {
        self.index(bytes.len());
        self.extend_from_slice(bytes);
    }
}

/// A place in one part of a file.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    rest: &'a [u8],
    /// The offset in the file of the end of this part.
    end: usize,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8], start: usize) -> Input<'a> {
        Input {
            rest: bytes,
            end: start + bytes.len(),
        }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[cold]
    pub fn error(self, message: &str) -> Error {
        Error::new(self.offset(), message)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        let Some((&byte, rest)) = self.rest.split_first() else {
            return Err(self.error("the data ends too soon"));
        };
        self.rest = rest;
        Ok(byte)
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self
            .rest
            .split_at_checked(len)
            .ok_or_else(|| self.error("the data ends too soon"))?;
        self.rest = rest;
        Ok(taken)
    }

    /// The next `len` bytes as a part of their own.
    pub fn part(&mut self, len: usize) -> Result<Input<'a>> {
        let start = self.offset();
        Ok(Input::new(self.take(len)?, start))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self
            .take(N)?
            .try_into()
            .expect("that many bytes were taken"))
    }

    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        match self.byte()? {
            first @ ..TWO_BYTES => Ok(first.into()),
            first @ ..LONG => Ok(u64::from(TWO_BYTES)
                + (u64::from(first - TWO_BYTES) << 8 | u64::from(self.byte()?))),
            first => {
                let bytes = self.take(LONG_LENGTHS[usize::from(first - LONG)])?;
                Ok(bytes
                    .iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | u64::from(byte)))
            }
        }
    }

    #[inline(always)]
    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Result<T> {
        T::try_from(self.number()?).map_err(|_| self.error("a number is too large"))
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(unzigzag)
    }

    #[inline(always)]
    pub fn signed32(&mut self) -> Result<i32> {
        i32::try_from(self.signed()?).map_err(|_| self.error("an offset is too large"))
    }

    #[inline(always)]
    pub fn check_below(&self, index: u64, count: usize) -> Result<usize> {
        if index < count as u64 {
            Ok(index as usize)
        } else {
            Err(self.error("an index is out of range"))
        }
    }

    #[inline(always)]
    pub fn below(&mut self, count: usize) -> Result<usize> {
        let index = self.number()?;
        self.check_below(index, count)
    }

    #[inline]
    pub fn optional_below(&mut self, count: usize) -> Result<Option<usize>> {
        Ok(self.below(count + 1)?.checked_sub(1))
    }

    #[inline(always)]
    pub fn delta_below(&mut self, previous: &mut usize, count: usize) -> Result<usize> {
        let index = (*previous as u64).wrapping_add_signed(self.signed()?);
        *previous = self.check_below(index, count)?;
        Ok(*previous)
    }

    #[inline]
    pub fn one_of<T: Copy>(&mut self, table: &[T]) -> Result<T> {
        Ok(table[self.below(table.len())?])
    }

    /// The number of items that follow, each of which takes at least a byte.
    #[inline]
    pub fn count(&mut self) -> Result<usize> {
        let count = self.number()?;
        if count <= self.rest.len() as u64 {
            Ok(count as usize)
        } else {
            Err(self.error("a count exceeds the data"))
        }
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Input<'a>) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        let len = self.count()?;
        self.take(len)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.string()?).map_err(|_| self.error("text is not UTF-8"))
    }

    pub fn finish(self) -> Result<()> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(self.error("bytes are left over"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_at_every_change_of_length() {
        for (value, len) in [
            (239, 1),
            (240, 2),
            (3311, 2),
            (3312, 3),
            (65_535, 3),
            (65_536, 4),
            (1 << 24, 5),
            (1 << 32, 9),
        ] {
            let mut bytes = Vec::new();
            bytes.number(value);
            assert_eq!(
                (Input::new(&bytes, 0).number(), bytes.len()),
                (Ok(value), len)
            );
        }
        assert_eq!([0, -1, 1, i64::MIN].map(zigzag), [0, 1, 2, u64::MAX]);
    }
}
