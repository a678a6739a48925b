//! The program's memory. Every access is checked against its bounds.

use planum_trips_isa::Executable;

pub struct Memory {
    bytes: Vec<u8>,
    writable_start: u64,
}

impl Memory {
    pub fn new(program: &Executable) -> Memory {
        // The host maps these zeros only as they are touched. The slack lets any access move a
        // whole word.
        let mut bytes = vec![0; Executable::MEMORY_BYTES as usize + 8];
        bytes[Executable::BASE as usize..][..program.image.len()].copy_from_slice(&program.image);
        Memory {
            bytes,
            writable_start: program.writable_start.into(),
        }
    }

    /// Whether an instruction may access `size` bytes, which must be naturally aligned.
    #[inline]
    pub fn allows(&self, address: u64, size: u64, writes: bool) -> bool {
        let start = if writes {
            self.writable_start
        } else {
            Executable::BASE.into()
        };
        (start..Executable::MEMORY_BYTES.into()).contains(&address) && address & (size - 1) == 0
    }

    /// The aligned eight bytes around an address that is allowed.
    #[inline]
    pub fn word(&self, address: u64) -> u64 {
        u64::from_be_bytes(
            *self.bytes[address as usize & !7..]
                .first_chunk()
                .expect("the address was checked"),
        )
    }

    #[inline]
    pub fn set_word(&mut self, address: u64, word: u64) {
        self.bytes[address as usize & !7..][..8].copy_from_slice(&word.to_be_bytes());
    }

    fn range(address: u64, length: u64, start: u64) -> Result<std::ops::Range<usize>, String> {
        let end = address.checked_add(length).filter(|&end| {
            length == 0 || (address >= start && end <= Executable::MEMORY_BYTES.into())
        });
        let end = end.ok_or_else(|| {
            format!(
                "the host was given {length} bytes at {address:#x}, which the program cannot use"
            )
        })?;
        Ok(if length == 0 {
            0..0
        } else {
            address as usize..end as usize
        })
    }

    pub fn bytes(&self, address: u64, length: u64) -> Result<&[u8], String> {
        Ok(&self.bytes[Self::range(address, length, Executable::BASE.into())?])
    }

    pub fn bytes_mut(&mut self, address: u64, length: u64) -> Result<&mut [u8], String> {
        Ok(&mut self.bytes[Self::range(address, length, self.writable_start)?])
    }

    pub fn words(&self, address: u64, count: usize) -> Result<Vec<u64>, String> {
        let (words, _) = self.bytes(address, 8 * count as u64)?.as_chunks();
        Ok(words.iter().copied().map(u64::from_be_bytes).collect())
    }

    pub fn set_words(&mut self, address: u64, words: &[u64]) -> Result<(), String> {
        let (places, _) = self
            .bytes_mut(address, 8 * words.len() as u64)?
            .as_chunks_mut();
        for (place, word) in places.iter_mut().zip(words) {
            *place = word.to_be_bytes();
        }
        Ok(())
    }

    /// Up to its terminating zero.
    pub fn string(&self, address: u64) -> Result<&[u8], String> {
        let rest = self.bytes(
            address,
            u64::from(Executable::MEMORY_BYTES)
                .saturating_sub(address)
                .max(1),
        )?;
        Ok(&rest[..rest
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(rest.len())])
    }
}
