//! What each type of relocation asks for.

use object::read::elf::Rela;

use super::rewrite::Rewrite;
use crate::elf::*;
use crate::formula::{Field, Formula, LoaderTask, SlotKind};
use crate::options::Options;
use crate::reach::{address, can_reach};
use crate::sections::Section;
use crate::symbols::{Marks, Symbol};

/// A field that ends an instruction lies this far before the address that it counts from.
const TO_FIELD_START: i64 = -4;

type Plan = crate::formula::Plan<Rewrite>;

impl Plan {
    pub fn drops_next_relocation(&self) -> bool {
        self.rewrite.is_some_and(Rewrite::drops_call)
    }
}

#[inline(always)]
pub fn plan(
    options: &Options<'_>,
    section: &Section<'_>,
    relocation: &RawRelocation,
    symbol: &Symbol<'_>,
) -> Option<Plan> {
    let addend = relocation.r_addend(LE);
    let plain = |formula, field| Plan {
        formula,
        field,
        addend,
        rewrite: None,
    };
    let kind = Rela::r_type(relocation, LE, false);
    let is_preemptible = symbol.has(Marks::PREEMPTIBLE);
    let address = |field| Some(plain(address(options, section, symbol, field)?, field));
    let distance = |field| can_reach(options, symbol).then(|| plain(Formula::Distance, field));
    match kind {
        R_X86_64_NONE => Some(plain(Formula::Nothing, Field::Word)),
        R_X86_64_DTPOFF32 | R_X86_64_DTPOFF64 => {
            // In a program, the code that found the module has been given the thread pointer.
            let formula = if options.is_program() && section.has(SHF_EXECINSTR) {
                Formula::ThreadOffset
            } else {
                Formula::ModuleOffset
            };
            let is_word = kind == R_X86_64_DTPOFF64;
            Some(plain(
                formula,
                if is_word {
                    Field::Word
                } else {
                    Field::Signed32
                },
            ))
        }
        R_X86_64_TLSGD | R_X86_64_TLSLD | R_X86_64_GOTTPOFF | R_X86_64_TPOFF32 => {
            plan_thread_access(options, section, relocation, symbol)
        }
        _ if symbol.kind == STT_TLS && section.is_loaded() => None,
        R_X86_64_64 => address(Field::Word),
        R_X86_64_32 => address(Field::Unsigned32),
        R_X86_64_32S => address(Field::Signed32),
        R_X86_64_PC32 => distance(Field::Signed32),
        R_X86_64_PC64 => distance(Field::Word),
        _ if !section.is_loaded() => None,
        R_X86_64_PLT32 => {
            let may_be_far = options.is_in_memory() && symbol.is_absolute();
            if is_preemptible || may_be_far {
                return Some(plain(Formula::DistanceToPlt, Field::Signed32));
            }
            // A call of a weak function that is missing is never made.
            if symbol.is_undefined() {
                return Some(plain(Formula::Distance, Field::Signed32));
            }
            distance(Field::Signed32)
        }
        R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX => {
            let is_near = !is_preemptible && !symbol.is_absolute();
            let at = relocation.r_offset(LE) as usize;
            if kind != R_X86_64_GOTPCREL
                && is_near
                && addend == TO_FIELD_START
                && let rewrite @ Some(_) = Rewrite::of_got_access(section.bytes, at)
            {
                return Some(Plan {
                    rewrite,
                    ..plain(Formula::Distance, Field::Signed32)
                });
            }
            Some(plain(
                Formula::DistanceToSlot(SlotKind::Address),
                Field::Signed32,
            ))
        }
        R_X86_64_GOTPC32 => Some(plain(Formula::DistanceToTable, Field::Signed32)),
        R_X86_64_GOTPC64 => Some(plain(Formula::DistanceToTable, Field::Word)),
        R_X86_64_GOTOFF64 if !is_preemptible => Some(plain(Formula::OffsetFromTable, Field::Word)),
        _ => None,
    }
}

fn plan_thread_access(
    options: &Options<'_>,
    section: &Section<'_>,
    relocation: &RawRelocation,
    symbol: &Symbol<'_>,
) -> Option<Plan> {
    let kind = Rela::r_type(relocation, LE, false);
    let is_thread_local = matches!(symbol.kind, STT_TLS | STT_SECTION) || symbol.is_undefined();
    // An image in memory has no place beside the thread pointer, and no loader to find others.
    let asks_for_own_block = matches!(kind, R_X86_64_TLSGD | R_X86_64_TLSLD) && symbol.is_own();
    if !is_thread_local || !section.is_loaded() || options.is_in_memory() && !asks_for_own_block {
        return None;
    }
    let code = section.bytes;
    let at = relocation.r_offset(LE) as usize;
    let is_known = options.is_program() && symbol.is_own();
    let through = Formula::DistanceToSlot;
    let (formula, rewrite) = match kind {
        R_X86_64_TPOFF32 if is_known => (Formula::ThreadOffset, None),
        R_X86_64_GOTTPOFF => match Rewrite::of_thread_slot_access(code, at) {
            Some(rewrite) if is_known => (Formula::ThreadOffset, Some(rewrite)),
            _ => (through(SlotKind::ThreadOffset), None),
        },
        R_X86_64_TLSGD if !options.is_program() => (through(SlotKind::ModuleAndOffset), None),
        R_X86_64_TLSGD if !Rewrite::is_general_call(code, at) => return None,
        R_X86_64_TLSGD if is_known => (Formula::ThreadOffset, Some(Rewrite::GeneralToOffset)),
        R_X86_64_TLSGD => (
            through(SlotKind::ThreadOffset),
            Some(Rewrite::GeneralToSlot),
        ),
        R_X86_64_TLSLD if !options.is_program() => (through(SlotKind::OwnModule), None),
        R_X86_64_TLSLD => (Formula::Nothing, Some(Rewrite::of_module_call(code, at)?)),
        _ => return None,
    };
    let mut addend = relocation.r_addend(LE);
    if formula == Formula::ThreadOffset && rewrite.is_some() {
        addend = addend.wrapping_sub(TO_FIELD_START);
    }
    Some(Plan {
        formula,
        field: Field::Signed32,
        addend,
        rewrite,
    })
}

pub fn loader_relocation(task: LoaderTask) -> u32 {
    match task {
        LoaderTask::Move => R_X86_64_RELATIVE,
        LoaderTask::Address => R_X86_64_64,
        LoaderTask::AddressInGot => R_X86_64_GLOB_DAT,
        LoaderTask::AddressForPlt => R_X86_64_JUMP_SLOT,
        LoaderTask::CallResolver => R_X86_64_IRELATIVE,
        LoaderTask::Copy => R_X86_64_COPY,
        LoaderTask::Module => R_X86_64_DTPMOD64,
        LoaderTask::ModuleOffset => R_X86_64_DTPOFF64,
        LoaderTask::ThreadOffset => R_X86_64_TPOFF64,
        LoaderTask::Descriptor => R_X86_64_TLSDESC,
    }
}
