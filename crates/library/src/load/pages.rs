//! The memory of one program. No page of it is ever both writable and executable.

use std::io;
use std::ops::Range;

use planum_link::{Access, Region};

#[derive(Default)]
pub struct Pages {
    /// Empty until something is reserved.
    addresses: Range<u64>,
}

impl Pages {
    /// Maps zeros that can be written, and returns their address.
    pub fn reserve(&mut self, size: u64, align: u64) -> io::Result<u64> {
        // A mapping starts on a page, which is as much as nearly every image needs.
        // SAFETY: this call has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let length = size + align.saturating_sub(page);
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks the place, so nothing is replaced.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), length as usize, rights, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = start.expose_provenance() as u64;
        *self = Pages {
            addresses: start..start + length,
        };
        Ok(start.next_multiple_of(align))
    }

    fn pointer_to(&self, addresses: Range<u64>) -> *mut u8 {
        assert!(self.addresses.start <= addresses.start && addresses.end <= self.addresses.end);
        std::ptr::with_exposed_provenance_mut(addresses.start as usize)
    }

    /// The place must not have been protected yet.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let place = self.pointer_to(address..address + bytes.len() as u64);
        // SAFETY: the place lies in this mapping, which no reference points into.
        unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// Protects the regions that hold code, or else the others.
    pub fn protect(&mut self, regions: &[Region], for_code: bool) -> io::Result<()> {
        for region in regions {
            let rights = match region.access {
                Access::ReadAndRun if for_code => libc::PROT_READ | libc::PROT_EXEC,
                Access::Read if !for_code => libc::PROT_READ,
                Access::ReadAndRun | Access::Read => continue,
            };
            let Range { start, end } = region.addresses;
            let place = self.pointer_to(start..start);
            // SAFETY: these are pages of this mapping.
            if unsafe { libc::mprotect(place.cast(), (end - start) as usize, rights) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let Range { start, end } = self.addresses;
        if start != end {
            // SAFETY: this is the whole mapping, and its program is gone.
            unsafe { libc::munmap(self.pointer_to(start..end).cast(), (end - start) as usize) };
        }
    }
}
