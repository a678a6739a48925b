//! The second pass over the relocations, which fills in their fields.

use object::read::elf::Rela;

use crate::elf::{LE, text};
use crate::explain;
use crate::failure::{Result, unsupported};
use crate::formula::{Formula, SlotKind};
use crate::layout::Layout;
use crate::machine::{self, Plan};
use crate::sections::Section;
use crate::slots::Slots;
use crate::state::State;
use crate::symbols::SymbolId;

struct Relocator<'s, 'l, 'a> {
    state: &'s State<'l, 'a>,
    layout: &'s Layout,
    slots: &'s Slots,
}

pub fn apply_all(
    state: &State<'_, '_>,
    layout: &Layout,
    slots: &Slots,
    file: &mut [u8],
) -> Result<()> {
    let relocator = Relocator {
        state,
        layout,
        slots,
    };
    for output in state.outputs.values() {
        let bytes = &mut file[output.file_range()];
        for &member in &output.members {
            relocator.apply(&state.sections[member], output.address, bytes)?;
        }
    }
    Ok(())
}

/// What stands for the address of something that was dropped. In these two lists, a pair of zeros
/// would be taken for the end.
fn tombstone(section: &Section<'_>) -> u64 {
    u64::from(matches!(section.name, b".debug_ranges" | b".debug_loc"))
}

impl Relocator<'_, '_, '_> {
    /// `bytes` are those of the whole output section, which lies at `address`.
    fn apply(&self, section: &Section<'_>, address: u64, bytes: &mut [u8]) -> Result<()> {
        let state = self.state;
        let object = &state.objects[section.object];
        let mut relocations = section.relocations.iter();
        while let Some(relocation) = relocations.next() {
            let offset = relocation.r_offset(LE);
            let Some(at) = section.output_offset(offset) else {
                continue;
            };
            let id = object.target_of(relocation)?;
            let is_dropped = state.is_dropped(id);
            if is_dropped && section.is_loaded() {
                continue;
            }
            let refuse = |what: &str| {
                let name = text(explain::name_of(state, id));
                unsupported(format!("{what} to '{name}' in {}", object.name))
            };
            let Some(plan) = machine::plan(state.options, section, relocation, &state.symbols[id])
            else {
                return refuse("a kind of reference");
            };
            if plan.formula == Formula::Nothing && plan.rewrite.is_none() {
                continue;
            }
            let width = plan.field.bytes();
            let end = offset.saturating_add(width as u64);
            let is_placed_whole = section.pieces.is_empty();
            let is_inside = end <= section.bytes.len() as u64
                && (is_placed_whole
                    || plan.rewrite.is_none() && at as usize + width <= bytes.len());
            if !is_inside {
                return Err(object.damaged("a relocation lies outside its section"));
            }
            let mut at = at as usize;
            if let Some(rewrite) = plan.rewrite {
                at = rewrite.apply(bytes, at);
                if rewrite.drops_call() {
                    relocations.next();
                }
            }
            let value = if is_dropped {
                tombstone(section)
            } else if let Some(value) = self.value_of(&plan, id, address + at as u64) {
                value
            } else {
                continue;
            };
            if plan
                .field
                .fill(&mut bytes[at..], value, address + at as u64)
                .is_none()
            {
                return refuse("a reference that cannot reach");
            }
        }
        Ok(())
    }

    /// What goes into the field at `place`, if anything does.
    #[inline(always)]
    fn value_of(&self, plan: &Plan, id: SymbolId, place: u64) -> Option<u64> {
        let Relocator {
            state,
            layout,
            slots,
        } = *self;
        let target = || slots.address_of(state, id, plan.addend);
        let distance_to =
            |address: u64| address.wrapping_add_signed(plan.addend).wrapping_sub(place);
        let table = || state.outputs[state.options.machine.table()].address;
        Some(match plan.formula {
            Formula::Nothing => return None,
            Formula::LoadersAddress => 0,
            Formula::Address | Formula::MovedAddress => target(),
            Formula::Distance => target().wrapping_sub(place),
            Formula::DistanceToPlt => distance_to(slots.plt_address(state, id)),
            Formula::DistanceToSlot(kind) => distance_to(slots.slot_address(state, id, kind)),
            Formula::DistanceToTable => distance_to(table()),
            Formula::OffsetFromTable => target().wrapping_sub(table()),
            Formula::SlotFromTablePage => {
                slots.slot_address(state, id, SlotKind::Address) - (table() & !0xfff)
            }
            Formula::ThreadOffset => layout.thread_offset(target()),
            Formula::ModuleOffset => layout.module_offset(target()),
        })
    }
}
