//! Rules for make that list the headers of a source file.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_cpp::Dependency;

use crate::cc::named_after;
use crate::flags::{Flags, Stage};
use crate::system::is_dash;

const LINE_WIDTH: usize = 76;

/// A path as make must read it.
pub fn quote(path: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(path.len());
    for (at, &byte) in path.iter().enumerate() {
        match byte {
            b' ' | b'\t' => {
                let backslashes = path[..at]
                    .iter()
                    .rev()
                    .take_while(|&&byte| byte == b'\\')
                    .count();
                quoted.extend(std::iter::repeat_n(b'\\', backslashes + 1));
            }
            b'#' => quoted.push(b'\\'),
            b'$' => quoted.push(b'$'),
            _ => {}
        }
        quoted.push(byte);
    }
    quoted
}

pub fn rule(flags: &Flags, source: &Path, dependencies: &[Dependency]) -> Vec<u8> {
    let wanted = &flags.dependencies;
    let mut out = wanted.targets.join(&b' ');
    if wanted.targets.is_empty() {
        let output = flags
            .output
            .clone()
            .filter(|_| flags.stage != Stage::Preprocess && !wanted.ignores_output);
        let default = || {
            if is_dash(source) {
                source.into()
            } else {
                named_after(source, "o")
            }
        };
        out = quote(output.unwrap_or_else(default).as_os_str().as_bytes());
    }
    out.push(b':');
    let mut phony = Vec::new();
    let mut column = out.len();
    for file in dependencies
        .iter()
        .filter(|file| !(file.is_system && wanted.omits_system_headers))
    {
        if file.depth == 0 && is_dash(source) {
            continue;
        }
        let mut path = file.path.as_os_str().as_bytes();
        while let Some(rest) = path
            .strip_prefix(b"./")
            .filter(|rest| !rest.starts_with(b"/"))
        {
            path = rest;
        }
        let name = quote(path);
        if column + name.len() >= LINE_WIDTH {
            out.extend_from_slice(b" \\\n");
            column = 0;
        }
        out.push(b' ');
        out.extend_from_slice(&name);
        column += name.len() + 1;
        if wanted.has_phony_targets && file.depth > 0 {
            phony.extend([&name[..], b":\n"].concat());
        }
    }
    out.push(b'\n');
    out.extend(phony);
    out
}

/// Where `-MD` writes.
pub fn path(flags: &Flags, source: &Path) -> PathBuf {
    let beside_output = || {
        flags
            .output
            .as_ref()
            .map(|output| output.with_extension("d"))
    };
    flags
        .dependencies
        .file
        .clone()
        .or_else(beside_output)
        .unwrap_or_else(|| named_after(source, "d"))
}
