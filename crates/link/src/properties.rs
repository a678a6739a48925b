//! What objects say of themselves in notes: whether they need an executable stack, and the
//! properties such as those of `-fcf-protection`.

use std::collections::BTreeMap;

use crate::elf::{self, Put, u32_at};
use crate::failure::{Result, unsupported};
use crate::formula::Merging;
use crate::options::Machine;
use crate::outputs::PROPERTIES;
use crate::state::State;

/// A note has the sizes of its name and its contents, its type, and the name `GNU`.
const NOTE_HEADER_BYTES: usize = 16;
/// A property has a type, a size, a 32-bit value and padding.
const PROPERTY_BYTES: usize = 16;

/// An executable stack is left to GNU ld, which warns of it.
pub fn check_stacks(state: &State<'_, '_>) -> Result<()> {
    if state.options.executable_stack.is_some() {
        return Ok(());
    }
    for object in state.objects.values() {
        // Most assembly that says nothing needs nothing, and a process keeps the stack it has.
        if object
            .executable_stack
            .unwrap_or(!state.options.is_in_memory())
        {
            return unsupported(format!("{}, which needs an executable stack", object.name));
        }
    }
    Ok(())
}

/// The type and the value of each property. `None` if there is anything else.
fn read(machine: Machine, mut notes: &[u8]) -> Option<BTreeMap<u32, u32>> {
    let mut properties = BTreeMap::new();
    while !notes.is_empty() {
        let (header, rest) = notes.split_at_checked(NOTE_HEADER_BYTES)?;
        let size = u32_at(header, 4)? as usize;
        if header != note_header(elf::NT_GNU_PROPERTY_TYPE_0, size) {
            return None;
        }
        let (contents, rest) = rest.split_at_checked(size)?;
        for property in contents.chunks(PROPERTY_BYTES) {
            let kind = u32_at(property, 0)?;
            if u32_at(property, 4)? != 4 || machine.merging_of(kind).is_none() {
                return None;
            }
            *properties.entry(kind).or_default() |= u32_at(property, 8)?;
        }
        notes = rest;
    }
    Some(properties)
}

pub fn note_header(kind: u32, size: usize) -> Vec<u8> {
    let mut header = Vec::new();
    header.put_u32(b"GNU\0".len() as u32);
    header.put_u32(size as u32);
    header.put_u32(kind);
    header.put_string(b"GNU");
    header
}

/// Writes the output's note. Says whether all code marks the targets of its indirect branches.
pub fn merge(state: &mut State<'_, '_>) -> Result<bool> {
    let machine = state.options.machine;
    let mut values: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for object in state.objects.values() {
        let Some(properties) = read(machine, object.property_notes) else {
            return unsupported(format!("the property notes of {}", object.name));
        };
        for (kind, value) in properties {
            values.entry(kind).or_default().push(value);
        }
    }
    let mut contents = Vec::new();
    let mut marks_targets = false;
    for (kind, values) in values {
        let is_in_all = values.len() == state.objects.len();
        let any = values.iter().fold(0, |bits, value| bits | value);
        let all = values.iter().fold(any, |bits, value| bits & value);
        let value = match machine.merging_of(kind) {
            Some(Merging::Any) => any,
            Some(Merging::AnyIfAllSay) if is_in_all => any,
            Some(Merging::All) if is_in_all && all != 0 => all,
            _ => continue,
        };
        marks_targets |= machine.marks_branch_targets(kind, value);
        contents.put_u32(kind);
        contents.put_u32(4);
        contents.put_u64(value.into());
    }
    if !contents.is_empty() {
        let header = note_header(elf::NT_GNU_PROPERTY_TYPE_0, contents.len());
        state.outputs[PROPERTIES].set([header, contents].concat());
    }
    Ok(marks_targets)
}
