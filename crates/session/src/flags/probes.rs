//! The flags of sanitizers, coverage and profiling.

use std::path::PathBuf;

use planum_target::{Instrumentation, Probes};

use super::Flags;
use super::parse::Parser;
use crate::error::Result;

/// What these flags ask for, beyond the code that [`Instrumentation`] describes.
#[derive(Clone, Debug, Default)]
pub struct ProbeFlags {
    /// `-ftest-coverage`
    pub writes_notes: bool,
    /// `-fprofile-dir=`
    pub counts_directory: Option<PathBuf>,
    /// The sanitizers whose libraries are to be part of the program.
    pub static_libraries: Probes,
    /// `-fprofile-update=`. Without it, counts are atomic under `-pthread`.
    has_atomic_counts: Option<bool>,
}

fn sanitizers(flag: &str, names: &str) -> Result<Probes> {
    let mut probes = Probes::empty();
    for name in names.split(',') {
        probes |= Probes::sanitizer_named(name).ok_or_else(|| {
            format!("'{flag}' is not supported: planum has no sanitizer '{name}'")
        })?;
    }
    Ok(probes)
}

fn traces(flag: &str, names: &str) -> Result<Probes> {
    let probe = |name| match name {
        "trace-pc" => Ok(Probes::TRACE_BLOCKS),
        "trace-cmp" => Ok(Probes::TRACE_COMPARISONS),
        _ => Err(format!("'{flag}' takes 'trace-pc' and 'trace-cmp'").into()),
    };
    names.split(',').map(probe).collect()
}

impl Parser {
    /// Says whether it knew the flag.
    pub(super) fn probe_code_flag(&mut self, flag: &str) -> Result<bool> {
        let Flags {
            probes: own,
            preprocessor,
            front_end,
            ..
        } = &mut self.flags;
        let Instrumentation {
            probes,
            recovering,
            trapping,
            watches_scopes,
            ..
        } = &mut preprocessor.settings.instrumentation;
        let (name, is_on) = match flag.strip_prefix("-fno-") {
            Some(name) => (name, false),
            None => (flag.strip_prefix("-f").unwrap_or(flag), true),
        };
        let list = |names: &str| names.split(',').map(String::from).collect::<Vec<_>>();
        match name
            .split_once('=')
            .map_or((name, None), |(name, value)| (name, Some(value)))
        {
            ("sanitize", Some("all")) if is_on => {
                return Err("'-fsanitize=all' is not valid".into());
            }
            // Turning off what planum lacks is harmless.
            ("sanitize", Some(names)) if !is_on => {
                *probes -= names
                    .split(',')
                    .filter_map(Probes::sanitizer_named)
                    .collect()
            }
            ("sanitize", Some(names)) => *probes |= sanitizers(flag, names)?,
            ("sanitize-recover", Some(names)) => recovering.set(sanitizers(flag, names)?, is_on),
            ("sanitize-recover", None) => recovering.set(Probes::ANY_UNDEFINED, is_on),
            ("sanitize-trap", Some(names)) => {
                trapping.set(sanitizers(flag, names)? & Probes::ANY_UNDEFINED, is_on)
            }
            ("sanitize-trap" | "sanitize-undefined-trap-on-error", None) => {
                trapping.set(Probes::ANY_UNDEFINED, is_on)
            }
            ("sanitize-address-use-after-scope", None) => *watches_scopes = is_on,
            ("sanitize-coverage", Some(names)) => probes.set(traces(flag, names)?, is_on),
            ("-static-libasan", None) => own.static_libraries |= Probes::ADDRESS,
            ("-static-libtsan", None) => own.static_libraries |= Probes::THREAD,
            ("-static-liblsan", None) => own.static_libraries |= Probes::LEAK,
            ("-static-libubsan", None) => own.static_libraries |= Probes::ANY_UNDEFINED,
            ("--coverage" | "-coverage", None) => {
                *probes |= Probes::ARC_COUNTS;
                own.writes_notes = true;
            }
            ("profile-arcs", None) => probes.set(Probes::ARC_COUNTS, is_on),
            ("test-coverage", None) => own.writes_notes = is_on,
            // The notes name the folder that their paths start from.
            ("profile-abs-path", None) => {}
            ("profile-dir", Some(path)) => own.counts_directory = Some(path.into()),
            ("profile-update", Some("single")) => own.has_atomic_counts = Some(false),
            ("profile-update", Some("atomic" | "prefer-atomic")) => {
                own.has_atomic_counts = Some(true)
            }
            ("-pg" | "-p", None) => *probes |= Probes::CALL_GRAPH,
            ("instrument-functions", None) => probes.set(Probes::FUNCTION_HOOKS, is_on),
            ("instrument-functions-exclude-function-list", Some(names)) => {
                front_end.unhooked_functions.extend(list(names))
            }
            ("instrument-functions-exclude-file-list", Some(names)) => {
                front_end.unhooked_files.extend(list(names))
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Refuses what the target, or another flag, rules out.
pub(super) fn settle(flags: &mut Flags) -> Result<()> {
    let target = flags.target();
    let wanted = flags.settings().instrumentation;
    if wanted.probes.is_empty() && !flags.probes.writes_notes {
        return Ok(());
    }
    let has_system = target.record().system.is_some();
    let lacks = [
        (
            Probes::ADDRESS,
            "-fsanitize=address",
            target.shadow_offset().is_none(),
        ),
        (
            Probes::THREAD,
            "-fsanitize=thread",
            target.shadow_offset().is_none(),
        ),
        (
            Probes::LEAK,
            "-fsanitize=leak",
            target.shadow_offset().is_none(),
        ),
        (
            Probes::CALL_GRAPH,
            "-pg",
            target.record().convention.profiler.is_none(),
        ),
        (Probes::ARC_COUNTS, "--coverage", !has_system),
    ];
    for (probe, flag, is_lacking) in lacks {
        if is_lacking && wanted.has(probe) {
            return Err(format!("'{flag}' is not supported for {target}").into());
        }
    }
    if !has_system && wanted.has(Probes::ANY_UNDEFINED - wanted.trapping) {
        return Err(
            format!("{target} has no libubsan; add '-fsanitize-undefined-trap-on-error'").into(),
        );
    }
    if wanted.has(Probes::THREAD) && wanted.has(Probes::ADDRESS | Probes::LEAK) {
        return Err("'-fsanitize=thread' cannot be combined with 'address' or 'leak'".into());
    }
    if wanted.has(Probes::POINTER_PAIRS) && !wanted.has(Probes::ADDRESS) {
        return Err("'-fsanitize=pointer-compare' and 'pointer-subtract' need 'address'".into());
    }
    if flags.link.is_static && wanted.has(Probes::ADDRESS | Probes::THREAD) {
        return Err("'-static' cannot be combined with '-fsanitize=address' or 'thread'".into());
    }
    if flags.probes.writes_notes && !wanted.has(Probes::ARC_COUNTS) {
        return Err("'-ftest-coverage' is supported only with '-fprofile-arcs'".into());
    }
    flags.front_end.positions |= wanted.has(Probes::ARC_COUNTS);
    let is_atomic = flags.probes.has_atomic_counts.unwrap_or(flags.link.pthread);
    flags.settings_mut().instrumentation.has_atomic_counts = is_atomic;
    Ok(())
}
