//! The flags that belong to one architecture, most of which start with `-m`.

use planum_target::{
    Architecture, ExtensionFault, MipsIsa, Rules, Settings, Target, TripsSettings,
};

use super::known;
use super::parse::{Parser, unrecognized};
use crate::error::Result;

impl Parser {
    pub(super) fn machine_flag(&mut self, flag: &str) -> Result<()> {
        let settings = self.flags.settings_mut();
        match settings.target.architecture() {
            Architecture::X86_64 => self.x86_flag(flag),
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
        "-mips32" => mips.isa = MipsIsa::R1,
        "-mips32r2" => mips.isa = MipsIsa::R2,
        "-msoft-float" => mips.soft_float = true,
        "-mhard-float" => mips.soft_float = false,
        "-mabicalls" => mips.no_abicalls = false,
        "-mno-abicalls" => mips.no_abicalls = true,
        "-mxgot" => mips.large_got = true,
        "-mno-xgot" => mips.large_got = false,
        "-mcheck-zero-division" => mips.no_zero_division_check = false,
        "-mno-check-zero-division" => mips.no_zero_division_check = true,
        _ if let Some(isa) = flag.strip_prefix("-march=").and_then(mips_isa) => mips.isa = isa,
        _ if known::is_idle_mips_flag(flag) => {}
        _ => return Err(unrecognized(flag)),
    }
    Ok(())
}

fn mips_isa(processor: &str) -> Option<MipsIsa> {
    MipsIsa::of_processor(processor).filter(|&isa| isa >= MipsIsa::R1)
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
