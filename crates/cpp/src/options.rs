//! What the driver and the front end tell the preprocessor.

use std::io;
use std::path::{Path, PathBuf};

use planum_target::{Settings, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C89,
    /// C89 with its first amendment.
    C94,
    C99,
    C11,
    #[default]
    C17,
    C23,
}

/// The value of `-std=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub standard: Standard,
    pub gnu: bool,
}

impl Default for Dialect {
    fn default() -> Dialect {
        Dialect {
            standard: Standard::default(),
            gnu: true,
        }
    }
}

/// The flags that change what C means. Both the predefined macros and the front end follow them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Language {
    pub dialect: Dialect,
    pub unsigned_char: bool,
    pub short_wchar: bool,
    /// `-fgnu89-inline`, or a standard before C99.
    pub gnu89_inline: bool,
    pub freestanding: bool,
    pub exceptions: bool,
    /// `-fno-math-errno`
    pub no_math_errno: bool,
    pub trigraphs: bool,
    /// `-fdollars-in-identifiers`. Without the flag, names may have a `$` except in assembly.
    pub dollars: Option<bool>,
}

/// How the front end answers `__has_builtin`, `__has_attribute` and `__has_c_attribute`.
/// Attribute names arrive without surrounding underscores or a `gnu::` prefix.
#[derive(Clone, Copy)]
pub struct Features {
    pub has_builtin: fn(&str, Target) -> bool,
    pub has_attribute: fn(&str, Target) -> bool,
    /// The date of a standard attribute, such as 201904, or 0.
    pub has_c_attribute: fn(&str) -> u32,
}

/// `name` for `__name__`, which is the other spelling of every attribute.
pub fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__")
        .and_then(|rest| rest.strip_suffix("__"))
        .unwrap_or(name)
}

impl Default for Features {
    fn default() -> Features {
        Features {
            has_builtin: |_, _| false,
            has_attribute: |_, _| false,
            has_c_attribute: |_| 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InputKind {
    #[default]
    C,
    /// The output of `-E`: no macro is expanded again.
    Preprocessed,
    /// A `.S` file.
    Assembly,
}

#[derive(Clone, Debug)]
pub enum MacroFlag {
    /// `-D`, with `NAME`, `NAME=BODY` or `NAME(PARAMETERS)=BODY`.
    Define(Vec<u8>),
    Undefine(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchDirectory {
    User(PathBuf),
    System(PathBuf),
    /// The headers inside planum.
    Embedded,
    /// The names and texts of a C library's headers that are held in memory.
    Library(&'static [(&'static str, &'static str)]),
}

#[derive(Clone, Default)]
pub struct Options {
    pub settings: Settings,
    pub language: Language,
    pub features: Features,
    pub input_kind: InputKind,
    /// Searched for `"x.h"` only, after the folder of the including file.
    pub quote_directories: Vec<PathBuf>,
    pub search_directories: Vec<SearchDirectory>,
    pub macro_flags: Vec<MacroFlag>,
    /// `-imacros`
    pub macro_files: Vec<PathBuf>,
    /// `-include`
    pub forced_includes: Vec<PathBuf>,
    /// `-undef`
    pub no_predefined_macros: bool,
    /// Whether to read `stdc-predef.h` first, if it exists.
    pub include_predef_header: bool,
    /// `-MG`: a missing header is a dependency, not an error.
    pub allow_missing_headers: bool,
    /// Old and new prefixes for `__FILE__`; the last that matches wins.
    pub macro_prefix_map: Vec<(Vec<u8>, Vec<u8>)>,
    /// `SOURCE_DATE_EPOCH`, which replaces the clock.
    pub fixed_time: Option<i64>,
}

impl Options {
    /// A path as `__FILE__` gives it.
    pub fn with_prefix_mapped(&self, path: &[u8]) -> Vec<u8> {
        for (old, new) in self.macro_prefix_map.iter().rev() {
            if let Some(rest) = path.strip_prefix(old.as_slice()) {
                return [new, rest].concat();
            }
        }
        path.to_vec()
    }

    pub(crate) fn allows_dollars(&self) -> bool {
        self.language
            .dollars
            .unwrap_or(self.input_kind != InputKind::Assembly)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    /// The device and inode.
    pub identity: (u64, u64),
    /// Seconds since 1970.
    pub modified: i64,
}

/// The preprocessor's only way to the world.
pub trait Host {
    /// Appends the file's bytes.
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()>;

    /// `None` unless `path` is a file.
    fn stamp(&mut self, path: &Path) -> Option<FileStamp>;

    /// Whether it is certain that nothing lies under `path`. This only saves searches.
    fn lacks_folder(&mut self, _path: &Path) -> bool {
        false
    }

    /// Seconds since 1970.
    fn now(&mut self) -> i64;

    /// How many seconds local time is ahead of UTC at `time`.
    fn utc_offset(&mut self, time: i64) -> i64;
}

/// Names and contents of files, for tests.
pub struct MemoryFiles(pub Vec<(PathBuf, Vec<u8>)>);

impl Host for MemoryFiles {
    fn read(&mut self, path: &Path, into: &mut Vec<u8>) -> io::Result<()> {
        let (_, contents) = self
            .0
            .iter()
            .find(|(name, _)| name == path)
            .ok_or(io::ErrorKind::NotFound)?;
        into.extend_from_slice(contents);
        Ok(())
    }

    fn stamp(&mut self, path: &Path) -> Option<FileStamp> {
        let index = self.0.iter().position(|(name, _)| name == path)?;
        Some(FileStamp {
            identity: (0, index as u64),
            modified: 0,
        })
    }

    fn now(&mut self) -> i64 {
        0
    }

    fn utc_offset(&mut self, _: i64) -> i64 {
        0
    }
}
