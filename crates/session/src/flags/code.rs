//! The flags that shape the language and the code: `-std`, `-O`, `-g`, `-f` and `-R`.
//!
//! A function here that returns an `Option` gives `None` for a flag that it does not know.

use planum_c::AutoInit;
use planum_cpp::{Dialect, Standard};
use planum_ir::Visibility;
use planum_target::{DwarfVersion, OptLevel, Relocation, Rules, StackProtector, TlsModel};

use super::parse::{Parser, unrecognized};
use super::{DebugLevel, known};
use crate::error::Result;

/// The names after `-f` that switch a pass, and that pass.
const PASS_SWITCHES: &[(&str, &str)] = &[
    ("dse", "dead-stores"),
    ("inline", "inline"),
    ("load-elim", "load-elim"),
    ("loop-interchange", "loop-permute"),
    ("loop-permute", "loop-permute"),
    ("tree-dse", "dead-stores"),
    ("tree-loop-vectorize", "vectorize"),
    ("tree-switch-conversion", "switches"),
    ("tree-vectorize", "vectorize"),
    ("unroll-loops", "unroll"),
];

impl Parser {
    /// `bytes` is the flag as it was given, which may hold a path that is not UTF-8.
    pub(super) fn code_flag(&mut self, flag: &str, bytes: &[u8]) -> Result<()> {
        let rest = flag.get(2..).unwrap_or_default();
        let known = match (flag.as_bytes()[1], rest.split_once('=')) {
            (b'O', _) => self.optimization_level(rest),
            (b'g', _) => self.debug_flag(rest),
            (b'f', Some((name @ ("disable-pass" | "dump-after"), pass)))
            | (b'R', Some((name @ ("pass" | "pass-missed"), pass))) => {
                return self.pass_flag(flag, name, pass);
            }
            (b'f', Some(("cf-protection", kind))) => self.control_flow_protection(kind),
            (b'f', None) if rest == "cf-protection" => self.control_flow_protection("full"),
            (b'f', Some((name, _))) if let Some(kind) = name.strip_suffix("-prefix-map") => {
                self.prefix_map(kind, bytes)
            }
            (b'f', Some((name, value))) => self.valued_feature(name, value),
            (b'f', None) => match rest.strip_prefix("no-") {
                Some(name) => self.feature(flag, name, false),
                None => self.feature(flag, rest, true),
            },
            _ => self.dialect_flag(flag),
        };
        known.ok_or_else(|| unrecognized(flag))
    }

    /// The flags whose value is the name of a pass.
    fn pass_flag(&mut self, flag: &str, name: &str, pass: &str) -> Result<()> {
        let passes = &mut self.flags.passes;
        let (list, other_names): (_, &[&str]) = match name {
            "disable-pass" => (&mut passes.disabled, &[]),
            "dump-after" => (&mut passes.dump_after, &["all"]),
            "pass" => (&mut passes.remarks, &[planum_trips::SPLITTER, ".*"]),
            _ => (&mut passes.missed_remarks, &[".*"]),
        };
        let mut names: Vec<&str> = planum_opt::pass_names().collect();
        names.extend(other_names);
        if !names.contains(&pass) {
            names.sort_unstable();
            return Err(format!("'{flag}' names no pass; there are: {}", names.join(" ")).into());
        }
        list.push(pass.into());
        if name == "pass" && other_names.contains(&pass) {
            self.flags.settings_mut().trips.remarks = true;
        }
        Ok(())
    }

    pub(super) fn dialect_flag(&mut self, flag: &str) -> Option<()> {
        let name = match flag {
            "-ansi" => "c89",
            _ => flag.strip_prefix("-std=")?,
        };
        self.flags.preprocessor.language.dialect = dialect(name)?;
        Some(())
    }

    fn optimization_level(&mut self, level: &str) -> Option<()> {
        self.flags.settings_mut().opt_level = match level {
            "" | "g" => OptLevel::O1,
            "s" | "z" => OptLevel::Os,
            "fast" => OptLevel::O2,
            number => match number.parse::<u32>().ok()? {
                0 => OptLevel::O0,
                1 => OptLevel::O1,
                _ => OptLevel::O2,
            },
        };
        self.pending.is_fast_level = level == "fast";
        self.pending.is_debug_level = level == "g";
        Some(())
    }

    fn debug_flag(&mut self, name: &str) -> Option<()> {
        if let Some(version) = name.strip_prefix("dwarf-") {
            self.flags.settings_mut().dwarf_version = match version {
                "2" => DwarfVersion::V2,
                "3" => DwarfVersion::V3,
                "4" => DwarfVersion::V4,
                "5" => DwarfVersion::V5,
                _ => return None,
            };
        }
        let debug = &mut self.flags.debug;
        match name.strip_prefix("gdb").unwrap_or(name) {
            "0" => debug.level = DebugLevel::None,
            "1" => debug.level = DebugLevel::Lines,
            "2" => debug.level = DebugLevel::Full,
            "3" => debug.level = DebugLevel::Macros,
            "" | "dwarf" => debug.level = debug.level.max(DebugLevel::Full),
            _ if name.starts_with("dwarf-") => debug.level = debug.level.max(DebugLevel::Full),
            "split-dwarf" | "no-split-dwarf" => debug.is_split = name == "split-dwarf",
            "record-gcc-switches" | "no-record-gcc-switches" => {
                debug.omits_flags = name.starts_with("no-")
            }
            "z" | "z=zlib" => debug.compression = Some("zlib"),
            "z=zlib-gnu" => debug.compression = Some("zlib-gnu"),
            "z=none" => debug.compression = None,
            _ => return known::is_idle_debug_flag(name).then_some(()),
        }
        Some(())
    }

    /// `-fKIND-prefix-map=OLD=NEW`
    fn prefix_map(&mut self, kind: &str, flag: &[u8]) -> Option<()> {
        let is_equals = |&byte: &u8| byte == b'=';
        let value = &flag[flag.iter().position(is_equals)? + 1..];
        let equals = value.iter().rposition(is_equals)?;
        let pair = (value[..equals].to_vec(), value[equals + 1..].to_vec());
        let for_macros = &mut self.flags.preprocessor.macro_prefix_map;
        let for_debugger = &mut self.flags.debug.prefix_map;
        match kind {
            "macro" => for_macros.push(pair),
            "debug" => for_debugger.push(pair),
            "file" => {
                for_macros.push(pair.clone());
                for_debugger.push(pair);
            }
            _ => return None,
        }
        Some(())
    }

    /// `-fNAME`, or `-fno-NAME` if not `on`.
    fn feature(&mut self, flag: &str, name: &str, on: bool) -> Option<()> {
        // A flag may both set a rule and tell the front end something.
        let is_rule = Rules::empty().obey_flag(name, on);
        if is_rule {
            self.pending.rule_flags.push((name.into(), on));
        }
        self.code_feature(name, on)
            .or_else(|| self.language_feature(name, on))
            .or_else(|| self.pass_feature(name, on))
            .or_else(|| is_rule.then_some(()))
            .or_else(|| self.idle_feature(flag, name, on))
    }

    fn code_feature(&mut self, name: &str, on: bool) -> Option<()> {
        let Parser { flags, pending, .. } = self;
        let settings = &mut flags.preprocessor.settings;
        let relocation = |kind| Some(if on { kind } else { Relocation::Static });
        match name {
            "PIC" | "pic" => pending.relocation = relocation(Relocation::Pic),
            "PIE" | "pie" => pending.relocation = relocation(Relocation::Pie),
            "asynchronous-unwind-tables" => settings.no_unwind_tables = !on,
            "unwind-tables" => pending.wants_unwind_tables = on,
            "plt" => settings.no_plt = !on,
            "ident" => settings.no_ident = !on,
            "align-functions" => settings.function_align = 0,
            "function-sections" => settings.function_sections = on,
            "data-sections" => settings.data_sections = on,
            "hyperblocks" => settings.trips.no_hyperblocks = !on,
            "lto" => flags.lto = on,
            "stack-usage" => flags.writes_stack_usage = on,
            "record-gcc-switches" => flags.debug.keeps_flags_in_section = on,
            "eliminate-unused-debug-types" => flags.front_end.describes_all_types = !on,
            "diagnostics-color" => pending.color = Some(on),
            _ => settings.stack_protector = StackProtector::from_flag(name, on)?,
        }
        Some(())
    }

    fn language_feature(&mut self, name: &str, on: bool) -> Option<()> {
        let front_end = &mut self.flags.front_end;
        let language = &mut self.flags.preprocessor.language;
        match name {
            "unsigned-char" => language.unsigned_char = on,
            "signed-char" => language.unsigned_char = !on,
            "short-wchar" => language.short_wchar = on,
            "dollars-in-identifiers" => language.dollars = Some(on),
            "freestanding" => language.freestanding = on,
            "hosted" => language.freestanding = !on,
            "exceptions" => language.exceptions = on,
            "gnu89-inline" => self.pending.gnu89_inline = Some(on),
            "wrapv" => {
                front_end.wrapv = on;
                front_end.trapv &= !on;
            }
            "trapv" => front_end.trapv = on,
            "strict-overflow" => front_end.wrapv = !on,
            "math-errno" => self.pending.math_errno = Some(on),
            "fast-math" => self.pending.math_errno = Some(!on),
            "rounding-math" => front_end.rounding_math = on,
            "strict-aliasing" => front_end.strict_aliasing = Some(on),
            "toplevel-reorder" | "unit-at-a-time" => front_end.keeps_order = !on,
            "common" => front_end.common = on,
            "keep-inline-functions" => front_end.keeps_inline_functions = on,
            "zero-initialized-in-bss" => front_end.stores_zeros = !on,
            "short-enums" => front_end.short_enums = on,
            "unsigned-bitfields" => front_end.unsigned_bitfields = on,
            "signed-bitfields" => front_end.unsigned_bitfields = !on,
            "pack-struct" => front_end.pack_struct = on.then_some(1),
            "ms-extensions" => front_end.ms_extensions = on,
            "builtin" => front_end.no_builtin = !on,
            _ if !on && let Some(function) = name.strip_prefix("builtin-") => {
                front_end.no_builtin_names.push(function.into());
            }
            _ => return None,
        }
        Some(())
    }

    fn pass_feature(&mut self, name: &str, on: bool) -> Option<()> {
        let passes = &mut self.flags.passes;
        match name {
            "semantic-interposition" => passes.no_interposition = !on,
            "verify-ir" => passes.verify = on,
            "time-report" => {
                passes.time_passes = on;
                self.flags.time_report = on;
            }
            _ => {
                let &(_, pass) = PASS_SWITCHES.iter().find(|(switch, _)| *switch == name)?;
                passes.disabled.retain(|other| other != pass);
                if !on {
                    passes.disabled.push(pass.into());
                }
            }
        }
        Some(())
    }

    fn idle_feature(&mut self, flag: &str, name: &str, on: bool) -> Option<()> {
        if known::is_foreign_feature(name) {
            self.pending.foreign.push(flag.into());
            return Some(());
        }
        known::is_idle_feature(name, on).then_some(())
    }

    /// `-fNAME=VALUE`
    fn valued_feature(&mut self, name: &str, value: &str) -> Option<()> {
        let flags = &mut self.flags;
        match (name, value) {
            ("visibility", _) => flags.front_end.visibility = Visibility::from_name(value)?,
            ("align-functions", _) => flags.settings_mut().function_align = alignment(value)?,
            ("tls-model", _) => flags.settings_mut().tls_model = tls_model(value)?,
            ("trivial-auto-var-init", _) => flags.front_end.auto_init = auto_init(value)?,
            ("pack-struct", "1" | "2" | "4" | "8" | "16") => {
                flags.front_end.pack_struct = value.parse().ok();
            }
            ("stack-reuse", "all" | "named_vars" | "none") => {
                flags.front_end.no_stack_reuse = value == "none";
            }
            ("zero-call-used-regs", _) => {
                let option = format!("{name}={value}");
                Rules::empty().obey_flag(&option, true).then_some(())?;
                self.pending.rule_flags.push((option, true));
            }
            ("dump-function", _) => flags.passes.dump_function = Some(value.into()),
            ("opt-bisect-limit", _) => flags.passes.bisect_limit = Some(value.parse().ok()?),
            ("max-errors", _) => flags.diagnostics.max_errors = value.parse().ok()?,
            ("diagnostics-color", "always") => self.pending.color = Some(true),
            ("diagnostics-color", "never") => self.pending.color = Some(false),
            ("diagnostics-color", "auto") => self.pending.color = None,
            ("use-ld", "bfd" | "gold" | "lld" | "mold") => flags.link.flavor = Some(value.into()),
            ("lto", "auto" | "jobserver") => flags.lto = true,
            ("lto", _) if value.parse::<u32>().is_ok() => flags.lto = true,
            _ => return known::is_idle_valued_feature(name, value).then_some(()),
        }
        Some(())
    }
}

/// `N`, or `N:M:...`, whose other numbers only allow less. gcc has the same limit.
fn alignment(value: &str) -> Option<u32> {
    const MOST: u32 = 1 << 16;
    let bytes: u32 = value.split(':').next()?.parse().ok()?;
    (bytes <= MOST).then(|| bytes.next_power_of_two())
}

fn tls_model(name: &str) -> Option<TlsModel> {
    match name {
        "global-dynamic" => Some(TlsModel::GlobalDynamic),
        "local-dynamic" => Some(TlsModel::LocalDynamic),
        "initial-exec" => Some(TlsModel::InitialExec),
        "local-exec" => Some(TlsModel::LocalExec),
        _ => None,
    }
}

fn auto_init(name: &str) -> Option<AutoInit> {
    match name {
        "uninitialized" => Some(AutoInit::Uninitialized),
        "zero" => Some(AutoInit::Zero),
        "pattern" => Some(AutoInit::Pattern),
        _ => None,
    }
}

/// The value of `-std=`.
fn dialect(name: &str) -> Option<Dialect> {
    let gnu = name.starts_with("gnu");
    let standard = match name {
        "c89" | "c90" | "gnu89" | "gnu90" | "iso9899:1990" => Standard::C89,
        "iso9899:199409" => Standard::C94,
        "c99" | "c9x" | "gnu99" | "gnu9x" | "iso9899:1999" | "iso9899:199x" => Standard::C99,
        "c11" | "c1x" | "gnu11" | "gnu1x" | "iso9899:2011" => Standard::C11,
        "c17" | "c18" | "gnu17" | "gnu18" | "iso9899:2017" | "iso9899:2018" => Standard::C17,
        "c2x" | "c23" | "gnu2x" | "gnu23" | "iso9899:2024" => Standard::C23,
        _ => return None,
    };
    Some(Dialect { standard, gnu })
}
