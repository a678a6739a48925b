//! Answers the linker's questions about this process.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::pages::Pages;
use super::threads::{self, ThreadBlocks};

/// What a loaded program holds of the process. The fields go in this order.
#[derive(Default)]
pub struct Holdings {
    /// Boxed, since the program's code has its address.
    pub threads: Box<ThreadBlocks>,
    pub pages: Pages,
    libraries: Vec<Library>,
}

struct Library(*mut c_void);

// SAFETY: a handle of the loader may be used and closed from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and the code that used it is gone.
        unsafe { libc::dlclose(self.0) };
    }
}

pub struct ThisProcess<'a> {
    defined: &'a HashMap<Vec<u8>, u64>,
    pub holdings: Holdings,
}

impl<'a> ThisProcess<'a> {
    pub fn new(defined: &'a HashMap<Vec<u8>, u64>) -> ThisProcess<'a> {
        ThisProcess {
            defined,
            holdings: Holdings::default(),
        }
    }
}

impl planum_link::Process for ThisProcess<'_> {
    fn open_library(&mut self, path: &Path) -> Result<(), String> {
        // A name with no slash would be sought again, elsewhere.
        let path = Path::new(".").join(path);
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the caller of `load` vouches for the library. After a failure there is a message.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
            if handle.is_null() {
                return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
            }
            self.holdings.libraries.push(Library(handle));
        }
        Ok(())
    }

    fn address_of(&mut self, name: &[u8], version: Option<&[u8]>) -> Option<u64> {
        if let Some(&address) = self.defined.get(name) {
            return Some(address);
        }
        if name == b"__tls_get_addr" {
            return Some((threads::variable_address as *const ()).expose_provenance() as u64);
        }
        let name = CString::new(name).ok()?;
        let version = version.map(CString::new).transpose().ok()?;
        // As for a plug-in, the process comes first: it may have its own `malloc` or `stdout`.
        let libraries = self.holdings.libraries.iter().map(|library| library.0);
        std::iter::once(libc::RTLD_DEFAULT)
            .chain(libraries)
            .find_map(|handle| {
                // SAFETY: the handle is open, and the strings are terminated.
                let address = unsafe {
                    match &version {
                        Some(version) => libc::dlvsym(handle, name.as_ptr(), version.as_ptr()),
                        None => libc::dlsym(handle, name.as_ptr()),
                    }
                };
                (!address.is_null()).then(|| address.expose_provenance() as u64)
            })
    }

    fn reserve(&mut self, size: u64, align: u64) -> Result<u64, String> {
        let address = self.holdings.pages.reserve(size, align);
        address.map_err(|error| format!("cannot map {size} bytes for the program: {error}"))
    }

    fn thread_module(&self) -> u64 {
        std::ptr::from_ref(&*self.holdings.threads).expose_provenance() as u64
    }
}
