//! What a module asks of code generation, in quoted attributes and in its module flags.
//!
//! Whatever changes the calling convention or hardens the code is obeyed or refused. The rest only
//! tunes, and is dropped.

use planum_ir::FunctionFlags;
use planum_target::{Architecture, Relocation, Rules, Settings};

use crate::attributes::Attributes;
use crate::lexer::{Lexer, Token, line_starts, show};
use crate::{Importer, Result};

/// The choices that a module makes and that the IR leaves to the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Its code must be fit for a shared library.
    pub shared_library: bool,
    pub soft_float: bool,
    pub no_abicalls: bool,
    /// What some function asks for, and all then get, since the object is marked as a whole.
    pub hardening: Rules,
}

impl Needs {
    /// Changes the settings so that they meet the needs.
    pub fn apply(self, settings: &mut Settings) {
        if self.shared_library && settings.relocation == Relocation::Pie {
            settings.relocation = Relocation::Pic;
        }
        settings.rules |= self.hardening;
        settings.mips.soft_float |= self.soft_float;
        if self.no_abicalls {
            settings.mips.no_abicalls = true;
            settings.relocation = Relocation::Static;
        }
    }
}

const REFUSED_ATTRIBUTES: [&[u8]; 12] = [
    b"interrupt",
    b"no_caller_saved_registers",
    b"no_callee_saved_registers",
    b"stackrealign",
    b"split-stack",
    b"zero-call-used-regs",
    b"patchable-function",
    b"patchable-function-entry",
    b"patchable-function-prefix",
    b"fentry-call",
    b"instrument-function-entry",
    b"instrument-function-entry-inlined",
];

/// The starts of target features.
const REFUSED_FEATURES: [&str; 10] = [
    "+strict-align",
    "-fp-armv8",
    "+retpoline",
    "+lvi-",
    "+harden-sls",
    "+seses",
    "+nan2008",
    "+fp64",
    "+single-float",
    "+use-indirect-jump-hazard",
];

/// The features that x86-64 code uses for its own ends, even where it has no floating-point values.
const NEEDED_FEATURES: [&str; 2] = ["-sse", "-sse2"];

/// The starts of module flags.
const REFUSED_FLAGS: [&str; 7] = [
    "cf-protection-",
    "stack-protector-guard",
    "override-stack-alignment",
    "kcfi",
    "function_return_thunk_extern",
    "indirect_branch_cs_prefix",
    "Cross-DSO CFI",
];

/// The value of the flag `Code Model` for the only one that planum has.
const SMALL_CODE_MODEL: &[u8] = b"1";

impl<'a> Importer<'a> {
    /// Reads `"name"` or `"name"="value"`.
    pub(crate) fn quoted_attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let start = self.lexer;
        let name = self.lexer.string()?;
        let value = if self.lexer.eat(b'=') {
            self.lexer.text()?
        } else {
            String::new()
        };
        let rules = &mut attributes.options.rules;
        match (&*name, value.as_str()) {
            (b"probe-stack", _) => *rules |= Rules::PROBE_STACK,
            (b"disable-tail-calls", "true") => *rules |= Rules::NO_TAIL_CALLS,
            (b"frame-pointer", "none") => {}
            (b"frame-pointer", _) => *rules |= Rules::FRAME_POINTER,
            (b"sign-return-address", "none") | (b"branch-target-enforcement", "false") => {}
            (b"branch-target-enforcement", _) => self.needs.hardening |= Rules::MARK_BRANCH_TARGETS,
            (b"sign-return-address", "all") => {
                self.needs.hardening |= Rules::SIGN_RETURNS | Rules::SIGN_LEAF_RETURNS
            }
            (b"sign-return-address", _) => self.needs.hardening |= Rules::SIGN_RETURNS,
            (b"use-soft-float", "true") => self.target_feature("+soft-float", start)?,
            (b"target-features", features) => {
                for feature in features.split(',') {
                    self.target_feature(feature, start)?;
                }
            }
            (name, _) if REFUSED_ATTRIBUTES.contains(&name) => {
                return start.fail(format!("the attribute '{}' is not supported", show(name)));
            }
            _ => {}
        }
        Ok(())
    }

    fn target_feature(&mut self, feature: &str, place: Lexer<'a>) -> Result<()> {
        let is_mips = self.module.target.record().architecture == Architecture::Mips;
        match feature {
            "+soft-float" if is_mips => self.needs.soft_float = true,
            "+noabicalls" if is_mips => self.needs.no_abicalls = true,
            _ if feature == "+soft-float"
                || NEEDED_FEATURES.contains(&feature)
                || REFUSED_FEATURES
                    .iter()
                    .any(|start| feature.starts_with(start)) =>
            {
                return place.fail(format!("the target feature '{feature}' is not supported"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Obeys the module flags, which are the metadata of the form `!{i32 8, !"name", VALUE}` that
    /// `!llvm.module.flags` lists.
    pub(crate) fn module_flags(&mut self) -> Result<()> {
        let source = self.lexer.source;
        let Some(list) = line_that_starts(source, b"!llvm.module.flags ") else {
            return Ok(());
        };
        let mut is_position_independent = false;
        let mut is_executable = false;
        for (name, value, place) in listed_flags(source, list) {
            let is_refused = REFUSED_FLAGS
                .iter()
                .any(|start| name.starts_with(start.as_bytes()));
            match name {
                _ if value == b"0" => {}
                b"PIC Level" => is_position_independent = true,
                b"PIE Level" => is_executable = true,
                b"SemanticInterposition" => self.allows_interposition = true,
                b"Code Model" if value != SMALL_CODE_MODEL => {
                    return place.fail("code models other than the small one are not supported");
                }
                _ if is_refused => {
                    return place
                        .fail(format!("the module flag '{}' is not supported", show(name)));
                }
                _ => {}
            }
        }
        self.needs.shared_library = is_position_independent && !is_executable;
        Ok(())
    }

    /// The flags that keep callers from relying on a definition that may be replaced at load time.
    pub(crate) fn interposition_flags(&self, attributes: &Attributes) -> FunctionFlags {
        if self.allows_interposition && !attributes.is_bound_locally() {
            FunctionFlags::OPAQUE
        } else {
            FunctionFlags::empty()
        }
    }
}

fn line_that_starts(source: &[u8], text: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(source, text).find(|&start| start == 0 || source[start - 1] == b'\n')
}

/// The name, the last token and the place of each flag that the line at `list` names.
fn listed_flags(source: &[u8], list: usize) -> impl Iterator<Item = (&[u8], &[u8], Lexer<'_>)> {
    let listed: rustc_hash::FxHashSet<&[u8]> = texts_of_line(Lexer::at(source, list)).collect();
    line_starts(source)
        .filter(|&start| source.get(start) == Some(&b'!'))
        .map(|start| Lexer::at(source, start))
        .filter(move |line| listed.contains(line.spelling()))
        .filter_map(|line| {
            let texts: Vec<&[u8]> = texts_of_line(line).collect();
            let name = texts
                .iter()
                .find_map(|text| text.strip_prefix(b"!\"")?.strip_suffix(b"\""))?;
            let [.., value, b"}"] = texts[..] else {
                return None;
            };
            Some((name, value, line))
        })
}

/// How each token from here to the end of the line is spelled.
fn texts_of_line(mut lexer: Lexer<'_>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let text = lexer.spelling();
        (!matches!(lexer.advance(), Token::Newline | Token::End)).then_some(text)
    })
}
