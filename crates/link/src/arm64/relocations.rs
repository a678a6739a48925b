//! What each type of relocation asks for.

use object::read::elf::Rela;

use super::NOP;
use crate::elf::*;
use crate::formula::{Field, Formula, LoaderTask, Plan, SlotKind};
use crate::instruction::{Instruction, Part};
use crate::options::Options;
use crate::reach::{address, can_reach};
use crate::sections::Section;
use crate::symbols::{Marks, Symbol};

/// The two instructions that put an offset in `x0`, and the one that loads it from the GOT.
const MOVE_HIGH: u32 = 0xd2a0_0000;
const MOVE_LOW: u32 = 0xf280_0000;
const LOAD_OFFSET: u32 = 0xf940_0000;

const WORD_IN_PAGE: Part = Part::InPage(3);

fn field(part: Part) -> Field {
    Field::Instruction(Instruction {
        part,
        replacement: None,
    })
}

fn replaced(word: u32, part: Part) -> Field {
    Field::Instruction(Instruction {
        part,
        replacement: Some(word),
    })
}

#[inline(always)]
pub fn plan<R>(
    options: &Options<'_>,
    section: &Section<'_>,
    relocation: &RawRelocation,
    symbol: &Symbol<'_>,
) -> Option<Plan<R>> {
    let kind = Rela::r_type(relocation, LE, false);
    let addend = relocation.r_addend(LE);
    let (formula, field) = match kind {
        R_AARCH64_NONE => (Formula::Nothing, Field::Word),
        R_AARCH64_TLSGD_ADR_PREL21.. => thread_access(options, section, kind, symbol)?,
        _ if symbol.kind == STT_TLS && section.is_loaded() => return None,
        _ => ordinary(options, section, kind, symbol)?,
    };
    // Here the addend would belong in the slot.
    if addend != 0
        && matches!(
            formula,
            Formula::DistanceToSlot(_) | Formula::SlotFromTablePage
        )
    {
        return None;
    }
    Some(Plan {
        formula,
        field,
        addend,
        rewrite: None,
    })
}

#[inline(always)]
fn ordinary(
    options: &Options<'_>,
    section: &Section<'_>,
    kind: u32,
    symbol: &Symbol<'_>,
) -> Option<(Formula, Field)> {
    let address = |field| Some((address(options, section, symbol, field)?, field));
    let distance = |field| can_reach(options, symbol).then_some((Formula::Distance, field));
    let sixteen = |from, limit| address(field(Part::Sixteen { from, limit }));
    let slot = |part| Some((Formula::DistanceToSlot(SlotKind::Address), field(part)));
    match kind {
        R_AARCH64_ABS64 => address(Field::Word),
        R_AARCH64_ABS32 => address(Field::Unsigned32),
        R_AARCH64_PREL64 => distance(Field::Word),
        R_AARCH64_PREL32 => distance(Field::Signed32),
        _ if !section.is_loaded() => None,
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => {
            let may_be_far = options.is_in_memory() && symbol.is_absolute();
            if symbol.has(Marks::PREEMPTIBLE) || may_be_far {
                return Some((Formula::DistanceToPlt, field(Part::Steps(26))));
            }
            // The ABI has a call of a missing weak function do nothing.
            if symbol.is_undefined() {
                return Some((Formula::Address, replaced(NOP, Part::Nothing)));
            }
            distance(field(Part::Steps(26)))
        }
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => distance(field(Part::Steps(19))),
        R_AARCH64_TSTBR14 => distance(field(Part::Steps(14))),
        R_AARCH64_ADR_PREL_LO21 => distance(field(Part::Bytes)),
        R_AARCH64_ADR_PREL_PG_HI21 => distance(field(Part::Page)),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => distance(field(Part::InPage(0))),
        R_AARCH64_LDST16_ABS_LO12_NC => distance(field(Part::InPage(1))),
        R_AARCH64_LDST32_ABS_LO12_NC => distance(field(Part::InPage(2))),
        R_AARCH64_LDST64_ABS_LO12_NC => distance(field(WORD_IN_PAGE)),
        R_AARCH64_LDST128_ABS_LO12_NC => distance(field(Part::InPage(4))),
        R_AARCH64_ADR_GOT_PAGE => slot(Part::Page),
        R_AARCH64_LD64_GOT_LO12_NC => slot(WORD_IN_PAGE),
        R_AARCH64_GOT_LD_PREL19 => slot(Part::Steps(19)),
        R_AARCH64_LD64_GOTPAGE_LO15 => Some((
            Formula::SlotFromTablePage,
            field(Part::Twelve { from: 3, limit: 15 }),
        )),
        R_AARCH64_MOVW_UABS_G0_NC => sixteen(0, 64),
        R_AARCH64_MOVW_UABS_G1_NC => sixteen(16, 64),
        R_AARCH64_MOVW_UABS_G2_NC => sixteen(32, 64),
        R_AARCH64_MOVW_UABS_G3 => sixteen(48, 64),
        _ => None,
    }
}

/// In a program the call for a descriptor goes away, since each offset is known once it is loaded.
fn thread_access(
    options: &Options<'_>,
    section: &Section<'_>,
    kind: u32,
    symbol: &Symbol<'_>,
) -> Option<(Formula, Field)> {
    let is_thread_local = matches!(symbol.kind, STT_TLS | STT_SECTION) || symbol.is_undefined();
    // An image in memory has no place beside the thread pointer, and no loader to fill a descriptor.
    if !is_thread_local || !section.is_loaded() || options.is_in_memory() {
        return None;
    }
    let is_known = options.is_program() && symbol.is_own();
    let offset = Formula::ThreadOffset;
    let offset_slot = Formula::DistanceToSlot(SlotKind::ThreadOffset);
    let descriptor = Formula::DistanceToSlot(SlotKind::Descriptor);
    let twelve = |from, limit| field(Part::Twelve { from, limit });
    Some(match kind {
        R_AARCH64_TLSLE_ADD_TPREL_HI12 if is_known => (offset, twelve(12, 24)),
        R_AARCH64_TLSLE_ADD_TPREL_LO12 if is_known => (offset, twelve(0, 12)),
        R_AARCH64_TLSLE_ADD_TPREL_LO12_NC if is_known => (offset, twelve(0, 64)),
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => (offset_slot, field(Part::Page)),
        R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => (offset_slot, field(WORD_IN_PAGE)),
        R_AARCH64_TLSDESC_ADR_PAGE21 if is_known => (
            offset,
            replaced(
                MOVE_HIGH,
                Part::Sixteen {
                    from: 16,
                    limit: 32,
                },
            ),
        ),
        R_AARCH64_TLSDESC_LD64_LO12 if is_known => (
            offset,
            replaced(MOVE_LOW, Part::Sixteen { from: 0, limit: 32 }),
        ),
        R_AARCH64_TLSDESC_ADR_PAGE21 if options.is_program() => (offset_slot, field(Part::Page)),
        R_AARCH64_TLSDESC_LD64_LO12 if options.is_program() => {
            (offset_slot, replaced(LOAD_OFFSET, WORD_IN_PAGE))
        }
        R_AARCH64_TLSDESC_ADD_LO12 | R_AARCH64_TLSDESC_CALL if options.is_program() => {
            (offset, replaced(NOP, Part::Nothing))
        }
        R_AARCH64_TLSDESC_ADR_PAGE21 => (descriptor, field(Part::Page)),
        R_AARCH64_TLSDESC_LD64_LO12 => (descriptor, field(WORD_IN_PAGE)),
        R_AARCH64_TLSDESC_ADD_LO12 => (descriptor, field(Part::InPage(0))),
        R_AARCH64_TLSDESC_CALL => (Formula::Nothing, Field::Word),
        _ => return None,
    })
}

pub fn loader_relocation(task: LoaderTask) -> u32 {
    match task {
        LoaderTask::Move => R_AARCH64_RELATIVE,
        LoaderTask::Address => R_AARCH64_ABS64,
        LoaderTask::AddressInGot => R_AARCH64_GLOB_DAT,
        LoaderTask::AddressForPlt => R_AARCH64_JUMP_SLOT,
        LoaderTask::CallResolver => R_AARCH64_IRELATIVE,
        LoaderTask::Copy => R_AARCH64_COPY,
        LoaderTask::Module => R_AARCH64_TLS_DTPMOD,
        LoaderTask::ModuleOffset => R_AARCH64_TLS_DTPREL,
        LoaderTask::ThreadOffset => R_AARCH64_TLS_TPREL,
        LoaderTask::Descriptor => R_AARCH64_TLSDESC,
    }
}
