//! The flags that shape the language and the code: `-std`, `-O`, `-g`, `-f` and `-m`.

use planum_c::AutoInit;
use planum_cpp::{Dialect, Standard};
use planum_ir::Visibility;
use planum_target::{
    DwarfVersion, MipsIsa, OptLevel, Relocation, Rules, StackProtector, Target, TlsModel,
    TripsSettings,
};

use super::parse::{Parser, unrecognized};
use super::{DebugLevel, known};
use crate::Result;

/// The names after `-f` that switch a pass, and that pass.
const PASS_SWITCHES: &[(&str, &str)] = &[
    ("inline", "inline"),
    ("load-elim", "load-elim"),
    ("loop-interchange", "loop-permute"),
    ("loop-permute", "loop-permute"),
    ("tree-loop-vectorize", "vectorize"),
    ("tree-vectorize", "vectorize"),
    ("unroll-loops", "unroll"),
];

impl Parser {
    /// `bytes` is the flag as it was given, which may hold a path that is not UTF-8.
    pub(super) fn code_flag(&mut self, flag: &str, bytes: &[u8]) -> Result<()> {
        let rest = flag.get(2..).unwrap_or_default();
        let known = match bytes[1] {
            b'O' => self.optimization_level(rest),
            b'g' => self.debug_flag(rest),
            b'f' => match rest.split_once('=') {
                Some((name @ ("file-prefix-map" | "debug-prefix-map" | "macro-prefix-map"), _)) => {
                    self.prefix_map(name, &bytes[name.len() + 3..])
                }
                Some((name @ ("disable-pass" | "dump-after"), value)) => {
                    return self.pass_flag(flag, name, value);
                }
                Some((name, value)) => self.valued_feature(name, value),
                None => self.feature(
                    flag,
                    rest.strip_prefix("no-").unwrap_or(rest),
                    !rest.starts_with("no-"),
                ),
            },
            b'R' if let Some((name @ ("-Rpass" | "-Rpass-missed"), value)) =
                flag.split_once('=') =>
            {
                return self.pass_flag(flag, name, value);
            }
            b'm' | b'E' | b'G' if self.flags.target().is_mips() => self.mips_flag(flag),
            b'm' if self.flags.target() == Target::Trips => return self.trips_flag(flag),
            b'm' if self.flags.target() == Target::X86_64 => return x86_flag(flag),
            _ => self.dialect_flag(flag),
        };
        known.ok_or_else(|| unrecognized(flag))
    }

    /// The flags whose value is the name of a pass.
    fn pass_flag(&mut self, flag: &str, name: &str, pass: &str) -> Result<()> {
        let (passes, trips) = (
            &mut self.flags.passes,
            &mut self.flags.preprocessor.settings.trips,
        );
        let (list, other_names): (_, &[&str]) = match name {
            "disable-pass" => (&mut passes.disabled, &[]),
            "dump-after" => (&mut passes.dump_after, &["all"]),
            "-Rpass" => (&mut passes.remarks, &[planum_trips::SPLITTER, ".*"]),
            _ => (&mut passes.missed_remarks, &[".*"]),
        };
        let mut names: Vec<&str> = planum_opt::pass_names()
            .chain(other_names.iter().copied())
            .collect();
        if !names.contains(&pass) {
            names.sort_unstable();
            return Err(format!("'{flag}' names no pass; there are: {}", names.join(" ")).into());
        }
        trips.remarks |= name == "-Rpass" && other_names.contains(&pass);
        list.push(pass.into());
        Ok(())
    }

    fn dialect_flag(&mut self, flag: &str) -> Option<()> {
        self.flags.preprocessor.language.dialect = match flag.split_once('=') {
            None if matches!(flag, "-ansi" | "--ansi") => dialect("c89")?,
            Some(("-std" | "--std", name)) => dialect(name)?,
            _ => return None,
        };
        Some(())
    }

    fn optimization_level(&mut self, level: &str) -> Option<()> {
        self.flags.settings_mut().opt_level = match level {
            "" | "g" => OptLevel::O1,
            "s" | "z" => OptLevel::Os,
            "fast" => OptLevel::O2,
            _ => [OptLevel::O0, OptLevel::O1, OptLevel::O2][level.parse::<usize>().ok()?.min(2)],
        };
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
        self.flags.debug.level = match name.strip_prefix("gdb").unwrap_or(name) {
            "0" => DebugLevel::None,
            "1" => DebugLevel::Lines,
            "" | "2" | "3" => DebugLevel::Full,
            _ if name == "dwarf" || name.starts_with("dwarf-") => DebugLevel::Full,
            _ => return known::is_idle_debug_flag(name).then_some(()),
        };
        Some(())
    }

    fn prefix_map(&mut self, name: &str, value: &[u8]) -> Option<()> {
        let equals = value.iter().rposition(|&byte| byte == b'=')?;
        let pair = (value[..equals].to_vec(), value[equals + 1..].to_vec());
        if name != "debug-prefix-map" {
            self.flags.preprocessor.macro_prefix_map.push(pair.clone());
        }
        if name != "macro-prefix-map" {
            self.flags.debug.prefix_map.push(pair);
        }
        Some(())
    }

    /// `-fNAME`, or `-fno-NAME` if not `on`.
    fn feature(&mut self, flag: &str, name: &str, on: bool) -> Option<()> {
        let Parser { flags, pending, .. } = self;
        let (front_end, passes) = (&mut flags.front_end, &mut flags.passes);
        let (settings, language) = (
            &mut flags.preprocessor.settings,
            &mut flags.preprocessor.language,
        );
        let protector = |kind| if on { kind } else { StackProtector::Off };
        match name {
            "PIC" | "pic" => {
                pending.relocation = Some(if on {
                    Relocation::Pic
                } else {
                    Relocation::Static
                })
            }
            "PIE" | "pie" => {
                pending.relocation = Some(if on {
                    Relocation::Pie
                } else {
                    Relocation::Static
                })
            }
            "stack-protector" => settings.stack_protector = protector(StackProtector::Buffers),
            "stack-protector-strong" => {
                settings.stack_protector = protector(StackProtector::Strong)
            }
            "stack-protector-all" => settings.stack_protector = protector(StackProtector::All),
            "stack-clash-protection" => settings.rules.set(Rules::PROBE_STACK, on),
            "omit-frame-pointer" => settings.rules.set(Rules::FRAME_POINTER, !on),
            "asynchronous-unwind-tables" => settings.no_unwind_tables = !on,
            "unwind-tables" => pending.wants_unwind_tables = on,
            "optimize-sibling-calls" => settings.rules.set(Rules::NO_TAIL_CALLS, !on),
            "function-sections" => settings.function_sections = on,
            "data-sections" => settings.data_sections = on,
            "unsigned-char" => language.unsigned_char = on,
            "signed-char" => language.unsigned_char = !on,
            "short-wchar" => language.short_wchar = on,
            "freestanding" => language.freestanding = on,
            "hosted" => language.freestanding = !on,
            "exceptions" => language.exceptions = on,
            "gnu89-inline" => pending.gnu89_inline = Some(on),
            "wrapv" => front_end.wrapv = on,
            "strict-overflow" => front_end.wrapv = !on,
            "strict-aliasing" => front_end.no_strict_aliasing = !on,
            "common" => front_end.common = on,
            "short-enums" => front_end.short_enums = on,
            "unsigned-bitfields" => front_end.unsigned_bitfields = on,
            "signed-bitfields" => front_end.unsigned_bitfields = !on,
            "pack-struct" => front_end.pack_struct = on.then_some(1),
            "ms-extensions" => front_end.ms_extensions = on,
            "builtin" => front_end.no_builtin = !on,
            "math-errno" => front_end.no_math_errno = !on,
            "fast-math" => front_end.no_math_errno = on,
            "rounding-math" => {
                front_end.rounding_math = on;
                settings.rules.set(Rules::ROUNDING_MATH, on);
            }
            "hyperblocks" => settings.trips.no_hyperblocks = !on,
            "delete-null-pointer-checks" => settings.rules.set(Rules::KEEP_NULL_CHECKS, !on),
            "semantic-interposition" => passes.no_interposition = !on,
            "verify-ir" => passes.verify = on,
            "lto" => flags.lto = on,
            "time-report" => (flags.time_report, passes.time_passes) = (on, on),
            "diagnostics-color" => pending.color = Some(on),
            _ if let Some(&(_, pass)) =
                PASS_SWITCHES.iter().find(|&&(switch, _)| switch == name) =>
            {
                passes.disabled.retain(|other| other != pass);
                passes.disabled.extend((!on).then(|| pass.into()));
            }
            _ if !on && name.starts_with("builtin-") => front_end
                .no_builtin_names
                .push(name["builtin-".len()..].into()),
            _ if known::is_foreign_feature(name) => pending.foreign.push(flag.into()),
            _ => return known::is_idle_feature(name, on).then_some(()),
        }
        Some(())
    }

    fn valued_feature(&mut self, name: &str, value: &str) -> Option<()> {
        let flags = &mut self.flags;
        let is_count = value.parse::<u32>().is_ok();
        match (name, value) {
            ("visibility", _) => flags.front_end.visibility = Visibility::from_name(value)?,
            ("tls-model", "global-dynamic") => {
                flags.settings_mut().tls_model = TlsModel::GlobalDynamic
            }
            ("tls-model", "local-dynamic") => {
                flags.settings_mut().tls_model = TlsModel::LocalDynamic
            }
            ("tls-model", "initial-exec") => flags.settings_mut().tls_model = TlsModel::InitialExec,
            ("tls-model", "local-exec") => flags.settings_mut().tls_model = TlsModel::LocalExec,
            ("trivial-auto-var-init", "uninitialized") => {
                flags.front_end.auto_init = AutoInit::Uninitialized
            }
            ("trivial-auto-var-init", "zero") => flags.front_end.auto_init = AutoInit::Zero,
            ("trivial-auto-var-init", "pattern") => flags.front_end.auto_init = AutoInit::Pattern,
            ("pack-struct", "1" | "2" | "4" | "8" | "16") => {
                flags.front_end.pack_struct = value.parse().ok()
            }
            ("dump-function", _) => flags.passes.dump_function = Some(value.into()),
            ("opt-bisect-limit", _) => flags.passes.bisect_limit = Some(value.parse().ok()?),
            ("max-errors", _) => flags.diagnostics.max_errors = value.parse().ok()?,
            ("diagnostics-color", "always" | "never") => {
                self.pending.color = Some(value == "always")
            }
            ("diagnostics-color", "auto") => self.pending.color = None,
            ("use-ld", "bfd" | "gold" | "lld" | "mold") => flags.link.flavor = Some(value.into()),
            ("lto", _) if is_count || matches!(value, "auto" | "jobserver") => flags.lto = true,
            _ => return known::is_idle_valued_feature(name, value).then_some(()),
        }
        Some(())
    }

    fn trips_flag(&mut self, flag: &str) -> Result<()> {
        let (trips, (name, value)) = (
            &mut self.flags.preprocessor.settings.trips,
            flag.split_once('=').unwrap_or((flag, "")),
        );
        let limit: fn(&mut TripsSettings) -> &mut u8 = match (name, value) {
            ("-mplacement", "in-order" | "critical-path") => {
                trips.place_in_order = value == "in-order";
                return Ok(());
            }
            ("-mblock-instructions", _) => |trips| &mut trips.instructions,
            ("-mblock-memory-ids", _) => |trips| &mut trips.memory_ids,
            ("-mblock-exits", _) => |trips| &mut trips.exits,
            ("-mblock-bank-ports", _) => |trips| &mut trips.per_bank,
            _ => return Err(unrecognized(flag)),
        };
        let [least, most] =
            [TripsSettings::LEAST, TripsSettings::PROTOTYPE].map(|mut bounds| *limit(&mut bounds));
        let chosen = value
            .parse()
            .ok()
            .filter(|chosen| (least..=most).contains(chosen));
        *limit(trips) =
            chosen.ok_or_else(|| format!("'{name}' needs a number from {least} to {most}"))?;
        Ok(())
    }

    fn mips_flag(&mut self, flag: &str) -> Option<()> {
        let settings = self.flags.settings_mut();
        let mips = &mut settings.mips;
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("-EL" | "-mel", "") => settings.target = Target::MipsEl,
            ("-EB" | "-meb", "") => settings.target = Target::MipsEb,
            ("-mips32", "") | ("-march", "mips32" | "4kc" | "4km" | "4kp") => {
                mips.isa = MipsIsa::R1
            }
            ("-mips32r2", "") => mips.isa = MipsIsa::R2,
            (
                "-march",
                "mips32r2" | "4kec" | "m4k" | "24kc" | "24kf" | "24kec" | "34kc" | "34kf" | "74kc"
                | "74kf" | "1004kc",
            ) => {
                mips.isa = MipsIsa::R2;
            }
            ("-msoft-float" | "-mhard-float", "") => mips.soft_float = flag == "-msoft-float",
            ("-mabicalls" | "-mno-abicalls", "") => mips.no_abicalls = flag == "-mno-abicalls",
            ("-mxgot" | "-mno-xgot", "") => mips.large_got = flag == "-mxgot",
            ("-mcheck-zero-division", "") => mips.no_zero_division_check = false,
            ("-mno-check-zero-division", "") => mips.no_zero_division_check = true,
            _ => return known::is_idle_mips_flag(flag).then_some(()),
        }
        Some(())
    }
}

fn x86_flag(flag: &str) -> Result<()> {
    if known::is_idle_x86_flag(flag) {
        Ok(())
    } else if flag.starts_with("-march=") || known::is_x86_extension(&flag[2..]) {
        Err(format!("'{flag}' is not supported: planum has no instruction sets past SSE2").into())
    } else {
        Err(unrecognized(flag))
    }
}

fn dialect(name: &str) -> Option<Dialect> {
    let (year, gnu) = match name.strip_prefix("gnu") {
        Some(year) => (year, true),
        None => (name.strip_prefix('c').unwrap_or(name), false),
    };
    let standard = match year {
        "89" | "90" | "iso9899:1990" => Standard::C89,
        "iso9899:199409" => Standard::C94,
        "99" | "9x" | "iso9899:1999" | "iso9899:199x" => Standard::C99,
        "11" | "1x" | "iso9899:2011" => Standard::C11,
        "17" | "18" | "iso9899:2017" | "iso9899:2018" => Standard::C17,
        "2x" | "23" | "iso9899:2024" => Standard::C23,
        _ => return None,
    };
    (name != year || name.starts_with("iso")).then_some(Dialect { standard, gnu })
}
