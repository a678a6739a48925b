//! The flags that belong to one architecture, most of which start with `-m`.

use planum_target::{
    Architecture, ExtensionFault, MipsIsa, Rules, Settings, Target, TripsSettings,
};

use super::known;
use super::parse::{Parser, unrecognized};
use crate::error::Result;

impl Parser {
    pub(super) fn machine_flag(&mut self, flag: &str) -> Result<()> {
        if flag == "-G" {
            let bytes = self.words.next().unwrap_or_default();
            return self.machine_flag(&format!("-G {}", bytes.display()));
        }
        let settings = self.flags.settings_mut();
        match settings.target.architecture() {
            Architecture::X86_64 => self.x86_flag(flag),
            Architecture::Arm64 => self.arm64_flag(flag),
            Architecture::Mips => mips_flag(settings, flag),
            Architecture::Trips => trips_flag(&mut settings.trips, flag),
        }
    }

    fn x86_flag(&mut self, flag: &str) -> Result<()> {
        let settings = self.flags.settings_mut();
        let word = flag.strip_prefix("-m").unwrap_or_default();
        match word {
            "vzeroupper" => settings.rules -= Rules::NO_VZEROUPPER,
            "no-vzeroupper" => settings.rules |= Rules::NO_VZEROUPPER,
            "ms-bitfields" | "no-ms-bitfields" => {
                self.flags.front_end.ms_bit_fields = word == "ms-bitfields"
            }
            "64" | "32" | "16" => settings.is_i386 = word != "64",
            "cmodel=small" | "cmodel=kernel" => settings.is_kernel = word == "cmodel=kernel",
            "preferred-stack-boundary=3" => settings.rules |= Rules::WORD_ALIGNED_STACK,
            "preferred-stack-boundary=4" => settings.rules -= Rules::WORD_ALIGNED_STACK,
            _ if planum_target::Extensions::forbids_vector_registers(word) => {
                settings.rules |= Rules::GENERAL_REGISTERS_ONLY | Rules::NO_IMPLICIT_FLOAT;
                return self.x86_flag("-mno-sse3");
            }
            "sse" | "sse2" => {
                settings.rules -= Rules::GENERAL_REGISTERS_ONLY | Rules::NO_IMPLICIT_FLOAT
            }
            // Only code for 32 bits has use for these.
            "preferred-stack-boundary=2" | "regparm=3" | "arch=i386" if settings.is_i386 => {}
            "stackrealign" => settings.rules |= Rules::REALIGN_STACK,
            "no-stackrealign" => settings.rules -= Rules::REALIGN_STACK,
            _ if known::is_idle_x86_flag(flag) => {}
            _ => match self.pending.extensions.obey(word) {
                Ok(()) => settings.extensions = self.pending.extensions.sets(),
                Err(ExtensionFault::Unknown) => return Err(unrecognized(flag)),
                Err(ExtensionFault::Lacking) => {
                    let reason = "planum lacks that instruction set";
                    return Err(format!("'{flag}' is not supported: {reason}").into());
                }
            },
        }
        Ok(())
    }

    /// `-ffixed-NAME`
    pub(super) fn fix_register(&mut self, name: &str) -> Result<()> {
        let settings = self.flags.settings_mut();
        let Some(bit) = settings.target.fixable_register(name) else {
            let reason = "it names no register that the compiler can spare";
            return Err(format!("'-ffixed-{name}' is not supported: {reason}").into());
        };
        settings.fixed_registers |= bit;
        Ok(())
    }

    /// `-fcf-protection=KIND`
    pub(super) fn control_flow_protection(&mut self, kind: &str) -> Option<()> {
        let settings = self.flags.settings_mut();
        let both = Rules::MARK_BRANCH_TARGETS | Rules::SHADOW_STACK;
        let wanted = match kind {
            "none" | "check" => Rules::empty(),
            _ if settings.target.architecture() != Architecture::X86_64 => return None,
            "branch" => Rules::MARK_BRANCH_TARGETS,
            "return" => Rules::SHADOW_STACK,
            "full" => both,
            _ => return None,
        };
        settings.rules = (settings.rules - both) | wanted;
        Some(())
    }
}

fn mips_flag(settings: &mut Settings, flag: &str) -> Result<()> {
    let mips = &mut settings.mips;
    match flag {
        "-EL" | "-mel" => settings.target = Target::MipsEl,
        "-EB" | "-meb" => settings.target = Target::MipsEb,
        "-mfp32" | "-mfpxx" => mips.has_paired_floats = flag == "-mfp32",
        "-mlong-calls" | "-mno-long-calls" => mips.long_calls = flag == "-mlong-calls",
        "-mgpopt" | "-mno-gpopt" => mips.no_gp_offsets = flag == "-mno-gpopt",
        "-mno-local-sdata" => mips.no_gp_offsets = true,
        "-msoft-float" => mips.soft_float = true,
        "-mhard-float" => mips.soft_float = false,
        "-mabicalls" => mips.no_abicalls = false,
        "-mno-abicalls" => mips.no_abicalls = true,
        "-mxgot" => mips.large_got = true,
        "-mno-xgot" => mips.large_got = false,
        "-mcheck-zero-division" => mips.no_zero_division_check = false,
        "-mno-check-zero-division" => mips.no_zero_division_check = true,
        _ if let Some(Ok(bytes)) = flag.strip_prefix("-G").map(|bytes| bytes.trim().parse()) => {
            mips.small_data_bytes = bytes
        }
        _ if let Some(isa) = mips_isa(flag) => mips.isa = isa,
        _ if known::is_idle_mips_flag(flag) => {}
        _ => return Err(unrecognized(flag)),
    }
    Ok(())
}

/// From `-march=NAME`, or a flag such as `-mips2`.
fn mips_isa(flag: &str) -> Option<MipsIsa> {
    let level = flag.starts_with("-mips").then(|| &flag[1..]);
    MipsIsa::of_processor(flag.strip_prefix("-march=").or(level)?)
}

fn trips_flag(trips: &mut TripsSettings, flag: &str) -> Result<()> {
    let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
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
    let limit_in = |mut bounds: TripsSettings| *limit(&mut bounds);
    let least = limit_in(TripsSettings::LEAST);
    let most = limit_in(TripsSettings::PROTOTYPE);
    match value.parse() {
        Ok(chosen) if (least..=most).contains(&chosen) => *limit(trips) = chosen,
        _ => return Err(format!("'{name}' needs a number from {least} to {most}").into()),
    }
    Ok(())
}
