//! Rules for make that list the headers of a source file.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_cpp::Dependency;

use crate::flags::{Flags, RuleTarget, Stage, is_dash, named_after};

/// As in gcc, a name that would reach this column starts a new line.
const LINE_WIDTH: usize = 76;

/// A path as make must read it.
fn quote(path: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::with_capacity(path.len());
    for (at, &byte) in path.iter().enumerate() {
        match byte {
            // Backslashes are special only before white space, where each must be doubled.
            b' ' | b'\t' => {
                let before = path[..at].iter().rev();
                let backslashes = before.take_while(|&&byte| byte == b'\\').count();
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

/// What stands before the colon.
fn targets(flags: &Flags, source: &Path) -> Vec<u8> {
    let wanted = &flags.dependencies;
    if !wanted.targets.is_empty() {
        let spell = |target: &RuleTarget| match target {
            RuleTarget::Literal(text) => text.clone(),
            RuleTarget::Path(path) => quote(path),
        };
        let words: Vec<Vec<u8>> = wanted.targets.iter().map(spell).collect();
        return words.join(&b' ');
    }
    let target = match &flags.output {
        Some(output) if flags.stage != Stage::Preprocess && !wanted.ignores_output => {
            output.clone()
        }
        _ if is_dash(source) => source.into(),
        _ => named_after(source, "o"),
    };
    quote(target.as_os_str().as_bytes())
}

fn without_leading_dots(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"./")
        && !rest.starts_with(b"/")
    {
        path = rest;
    }
    path
}

pub(crate) fn rule(flags: &Flags, source: &Path, dependencies: &[Dependency]) -> Vec<u8> {
    let wanted = &flags.dependencies;
    let mut rule = targets(flags, source);
    rule.push(b':');
    let mut phony_rules = Vec::new();
    let mut column = rule.len();
    for file in dependencies {
        let is_source = file.depth == 0;
        let is_omitted = if is_source {
            wanted.omits_source || is_dash(source)
        } else {
            wanted.omits_system_headers && file.is_system
        };
        if is_omitted {
            continue;
        }
        let name = quote(without_leading_dots(file.path.as_os_str().as_bytes()));
        if column + name.len() >= LINE_WIDTH {
            rule.extend_from_slice(b" \\\n");
            column = 0;
        }
        rule.push(b' ');
        rule.extend_from_slice(&name);
        column += name.len() + 1;
        if wanted.has_phony_targets && !is_source {
            phony_rules.extend_from_slice(&name);
            phony_rules.extend_from_slice(b":\n");
        }
    }
    rule.push(b'\n');
    rule.extend(phony_rules);
    rule
}

/// Where `-MD` writes.
pub fn path(flags: &Flags, source: &Path) -> PathBuf {
    match (&flags.dependencies.file, &flags.output) {
        (Some(file), _) => file.clone(),
        (None, Some(output)) => output.with_extension("d"),
        (None, None) => named_after(source, "d"),
    }
}

/// The rule of the linker's `--dependency-file`, with an empty one for each input.
pub fn link_rule<'a>(output: &Path, inputs: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut rule = quote(output.as_os_str().as_bytes());
    rule.push(b':');
    let mut phony_rules = Vec::new();
    for input in inputs.map(quote) {
        rule.extend([b" \\\n ", &input[..]].concat());
        phony_rules.extend([b"\n", &input[..], b":\n"].concat());
    }
    rule.push(b'\n');
    rule.extend(phony_rules);
    rule
}
