//! What goes into a translation, what comes out, and the state between.

use std::path::{Path, PathBuf};

use planum_target::Settings;

use crate::flags::{Flags, Language};
use crate::host::{Host, Resources};
use crate::timing::Timer;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// `-` is standard input.
    pub path: &'a Path,
    pub language: Language,
    /// The contents, if they are not to be read through the host.
    pub text: Option<&'a [u8]>,
}

/// What has become of a source.
pub enum Product {
    /// The last stage makes nothing from this language.
    Nothing,
    /// The contents of the output file.
    Bytes(Vec<u8>),
    /// The source itself must go to the system's assembler.
    SourceToAssemble,
    /// So must this text, which a `.S` file has become.
    PreprocessedToAssemble(Vec<u8>),
    /// So must this text, which brings its own debug information.
    GeneratedToAssemble(Vec<u8>, Settings),
}

/// Translates sources under one set of flags, and keeps what there is to say of them.
pub struct Session<'a> {
    pub(crate) flags: &'a Flags,
    pub(crate) host: &'a dyn Host,
    pub(crate) resources: Resources,
    /// Diagnostics, remarks and dumps, as they are to be shown.
    pub messages: String,
    /// The rule for make that `-MD` and its kin ask for, once a source has been read.
    pub dependency_rule: Option<Vec<u8>>,
    /// The files that are to be written beside the output, such as the notes of `--coverage`.
    pub companions: Vec<(PathBuf, Vec<u8>)>,
    /// Why a source is left to the system's assembler, if one is.
    pub assembler_failure: Option<String>,
    pub timer: Timer,
}

impl<'a> Session<'a> {
    pub fn new(flags: &'a Flags, host: &'a dyn Host, resources: Resources) -> Session<'a> {
        Session {
            flags,
            host,
            resources,
            messages: String::new(),
            dependency_rule: None,
            companions: Vec::new(),
            assembler_failure: None,
            timer: Timer::new(flags.time_report),
        }
    }

    /// Is done with something large.
    pub(crate) fn release<T>(&self, value: T) {
        if self.resources.may_leak {
            std::mem::forget(value);
        }
    }
}
