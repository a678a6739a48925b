//! Units that are compiled one by one, and then loaded together.

use std::collections::HashMap;
use std::ffi::{OsStr, c_void};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use planum_session::flags::{Flags, Stage};
use planum_target::{Relocation, TlsModel};

use crate::error::Error;
use crate::load::{self, Loaded};
use crate::unit;

/// Code that is compiled for this process, and loaded into it.
///
/// Programs are independent of each other, and each may be used from any thread. Dropping one runs
/// its destructors and frees its code and data, so no address from it may be used afterwards.
pub struct Program {
    flags: Flags,
    /// The name and the object of each unit.
    objects: Vec<(PathBuf, Vec<u8>)>,
    defined: HashMap<Vec<u8>, u64>,
    loaded: Option<Loaded>,
}

impl Program {
    /// Starts a program. The flags are those of `planum cc`, such as `-O2`, `-DNAME=1` and `-lm`.
    pub fn new(flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Program, Error> {
        let mut flags = unit::read_flags(&["-fno-semantic-interposition"], flags)?;
        if !flags.target().is_host() {
            let target = flags.target();
            return Err(Error::new(format!(
                "code for {target} cannot be loaded on this machine"
            )));
        }
        if flags.stage < Stage::Object || flags.emit_ir {
            return Err(Error::new(
                "'-E', '-S', '-fsyntax-only' and '-emit-ir' make no code to load",
            ));
        }
        flags.stage = Stage::Object;
        flags.is_target_explicit = true;
        flags.lto = false;
        // The host's symbols may be anywhere, and there is no room beside the thread pointer.
        flags.settings_mut().relocation = Relocation::Pic;
        flags.settings_mut().tls_model = TlsModel::GlobalDynamic;
        Ok(Program {
            flags,
            objects: Vec::new(),
            defined: HashMap::new(),
            loaded: None,
        })
    }

    /// Compiles one unit, and returns its warnings. The suffix of `name` gives the language: `.c`,
    /// `.s`, `.ll`, `.pir` or `.pbc`. A unit that fails adds nothing.
    pub fn add(&mut self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> Result<String, Error> {
        self.check_not_loaded()?;
        let name = name.as_ref();
        let output = unit::translate(&self.flags, name, text.as_ref())?;
        self.objects.push((name.into(), output.bytes));
        Ok(output.warnings)
    }

    /// Gives a symbol the address of something in the host. It counts only before the program is
    /// loaded, and only if no unit defines that symbol.
    pub fn define(&mut self, symbol: impl AsRef<[u8]>, address: *const c_void) {
        self.defined
            .insert(symbol.as_ref().into(), address.expose_provenance() as u64);
    }

    /// Links the units in memory, runs their constructors, and returns the linker's warnings. After
    /// a failure, what was missing can be added, and the program loaded again.
    ///
    /// # Safety
    ///
    /// This runs the units' constructors and those of the libraries that the flags name, and
    /// dropping the program runs their destructors. All of those must be safe to run.
    #[allow(unsafe_code)]
    pub unsafe fn load(&mut self) -> Result<String, Error> {
        self.check_not_loaded()?;
        let (loaded, warnings) = load::link(&self.flags, &self.objects, &self.defined)?;
        self.objects = Vec::new();
        // SAFETY: the caller vouches for the code.
        unsafe { self.loaded.insert(loaded).start() };
        Ok(warnings)
    }

    /// The address of a global symbol of the units, once they are loaded. That of a thread-local
    /// variable is the calling thread's.
    pub fn lookup(&self, symbol: impl AsRef<[u8]>) -> Option<NonNull<c_void>> {
        let address = self.loaded.as_ref()?.address_of(symbol.as_ref())?;
        NonNull::new(std::ptr::with_exposed_provenance_mut(address as usize))
    }

    fn check_not_loaded(&self) -> Result<(), Error> {
        match self.loaded {
            Some(_) => Err(Error::new("the program is loaded already")),
            None => Ok(()),
        }
    }
}
