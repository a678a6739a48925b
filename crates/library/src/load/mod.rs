//! Puts linked code into this process, and takes it out again.
//!
//! All the `unsafe` of the library is here, since running code that has just been made is its
//! whole purpose.

#![allow(unsafe_code)]

mod debugger;
mod pages;
mod process;
mod threads;

use std::collections::HashMap;
use std::ffi::{OsString, c_char, c_int};
use std::ops::Range;
use std::path::PathBuf;

use planum_host::{LinkerFiles, library_directories};
use planum_link::{Argument, Failure, Image, Linker, Options, OutputKind};
use planum_session::flags::{Flags, Input};

use self::debugger::Registration;
use self::process::{Holdings, ThisProcess};
use crate::error::Error;
use crate::guard;

unsafe extern "C" {
    /// These two are the unwinder's, which Rust links with. Each takes a whole `.eh_frame`.
    fn __register_frame(frames: u64);
    fn __deregister_frame(frames: u64);
    static environ: *const *const c_char;
}

type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);
type Destructor = unsafe extern "C" fn();
type Resolver = unsafe extern "C" fn() -> u64;

/// What the C library and gcc keep out of their shared libraries: `atexit`, `__cpu_model` and a few
/// more. `crtbeginS.o` has the destructor that runs a module's `atexit` functions.
const FIRST_RUNTIME_FILES: [&str; 1] = ["-l:crtbeginS.o"];
const LAST_RUNTIME_FILES: [&str; 3] = ["-lgcc", "-l:libc_nonshared.a", "-l:crtendS.o"];

pub struct Loaded {
    symbols: HashMap<Vec<u8>, u64>,
    thread_symbols: HashMap<Vec<u8>, u64>,
    constructors: Range<u64>,
    destructors: Range<u64>,
    frames: Range<u64>,
    has_started: bool,
    _debugger: Option<Registration>,
    holdings: Holdings,
}

/// Links the objects and maps them, but runs no constructor. Also returns the warnings.
pub fn link(
    flags: &Flags,
    objects: &[(PathBuf, Vec<u8>)],
    defined: &HashMap<Vec<u8>, u64>,
) -> Result<(Loaded, String), Error> {
    let (mut image, holdings) = guard::on_deep_stack(0, || {
        planum_base::activity::set_pass("linking");
        let attempt = |with_runtime| make_image(flags, objects, defined, with_runtime);
        // Few programs need the system's files, and a host need not have them.
        attempt(false).or_else(|error| attempt(true).map_err(|_| error))
    })?;
    let warnings = std::mem::take(&mut image.warnings);
    Ok((
        Loaded::new(image, holdings, flags.debug.is_wanted())?,
        warnings,
    ))
}

fn make_image(
    flags: &Flags,
    objects: &[(PathBuf, Vec<u8>)],
    defined: &HashMap<Vec<u8>, u64>,
    with_runtime: bool,
) -> Result<(Image, Holdings), Error> {
    let mut words: Vec<OsString> = flags.link.arguments.clone();
    for input in &flags.inputs {
        match input {
            Input::LinkerArgument(word) => words.push(word.clone()),
            Input::LinkerFile(path) | Input::Source(path, _) => words.push(path.into()),
        }
    }
    let mut arguments = Vec::new();
    if with_runtime {
        arguments.extend(FIRST_RUNTIME_FILES.map(|word| Argument::Word(word.as_ref())));
        words.extend(LAST_RUNTIME_FILES.map(OsString::from));
    }
    arguments.extend(
        objects
            .iter()
            .map(|(name, bytes)| Argument::Object { name, bytes }),
    );
    arguments.extend(words.iter().map(|word| Argument::Word(word)));

    let mut folders = flags.link.library_directories.clone();
    if !words.is_empty() {
        folders.extend(library_directories(flags));
    }
    let mut options = Options::parse(&arguments).map_err(as_error)?;
    options.kind = OutputKind::Memory;
    options.bind_now = true;
    options.strip_symbols = !flags.debug.is_wanted();
    options
        .library_folders
        .extend(folders.iter().map(PathBuf::as_path));
    options.supplied = defined.keys().map(Vec::as_slice).collect();
    let files = LinkerFiles::default();
    let mut process = ThisProcess::new(defined);
    let image = Linker::new(options, &files).link_in_memory(&mut process);
    Ok((image.map_err(as_error)?, process.holdings))
}

fn as_error(failure: Failure) -> Error {
    match failure {
        Failure::Errors(lines) => Error::from_lines(lines),
        Failure::Unsupported(what) => Error::new(format!("cannot load a program with {what}")),
    }
}

/// The words at these addresses, which must be mapped.
unsafe fn words_at(addresses: &Range<u64>) -> impl DoubleEndedIterator<Item = usize> + use<> {
    let addresses = addresses.start as usize..addresses.end as usize;
    addresses.step_by(size_of::<usize>()).map(|address| {
        // SAFETY: the caller promises that the word is there.
        unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_unaligned() }
    })
}

impl Loaded {
    fn new(image: Image, mut holdings: Holdings, is_debugged: bool) -> Result<Loaded, Error> {
        let pages = &mut holdings.pages;
        for (address, bytes) in image.contents {
            pages.write(address, &image.file[bytes]);
        }
        let protect_error =
            |error| Error::new(format!("cannot protect the program's pages: {error}"));
        // Resolvers are code, and write to what is read-only afterwards.
        pages.protect(&image.regions, true).map_err(protect_error)?;
        holdings.threads.set_data(image.thread_data);
        for (slot, resolver) in image.resolvers {
            // SAFETY: it is a function of the image, which the caller of `load` vouches for.
            let chosen = unsafe { std::mem::transmute::<usize, Resolver>(resolver as usize)() };
            pages.write(slot, &chosen.to_ne_bytes());
        }
        pages
            .protect(&image.regions, false)
            .map_err(protect_error)?;
        if !image.frames.is_empty() {
            // SAFETY: the linker has ended the records properly, and they stay until `drop`.
            unsafe { __register_frame(image.frames.start) };
        }
        Ok(Loaded {
            symbols: image.symbols.into_iter().collect(),
            thread_symbols: image.thread_symbols.into_iter().collect(),
            constructors: image.constructors,
            destructors: image.destructors,
            frames: image.frames,
            has_started: false,
            _debugger: is_debugged.then(|| Registration::new(image.file)),
            holdings,
        })
    }

    /// Runs the constructors, with no arguments but the environment.
    ///
    /// # Safety
    ///
    /// They and the destructors must be safe to run.
    pub unsafe fn start(&mut self) {
        self.has_started = true;
        let no_arguments = [std::ptr::null()];
        // SAFETY: the array is part of the image, and holds functions.
        unsafe {
            for address in words_at(&self.constructors) {
                std::mem::transmute::<usize, Constructor>(address)(
                    0,
                    no_arguments.as_ptr(),
                    environ,
                );
            }
        }
    }

    pub fn address_of(&self, symbol: &[u8]) -> Option<u64> {
        if let Some(offset) = self.thread_symbols.get(symbol) {
            return Some(self.holdings.threads.own_block() + offset);
        }
        self.symbols.get(symbol).copied()
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.has_started {
            // SAFETY: the array is part of the image, and `start` has vouched for its functions.
            unsafe {
                for address in words_at(&self.destructors).rev() {
                    std::mem::transmute::<usize, Destructor>(address)();
                }
            }
        }
        if !self.frames.is_empty() {
            // SAFETY: `new` has registered these.
            unsafe { __deregister_frame(self.frames.start) };
        }
    }
}
