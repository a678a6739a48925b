//! Which kinds of reference to a symbol an output can have, on any machine.

use crate::elf::SHF_WRITE;
use crate::formula::{Field, Formula};
use crate::options::Options;
use crate::sections::Section;
use crate::symbols::{Definition, Marks, Symbol};

/// Whether the distance from any place in the output to a symbol is fixed. A program makes it so
/// for a symbol of a library, with a copy or an entry in the PLT.
#[inline(always)]
pub fn can_reach(options: &Options<'_>, symbol: &Symbol<'_>) -> bool {
    if symbol.has(Marks::PREEMPTIBLE) && options.is_shared() {
        return false;
    }
    let is_number = matches!(
        symbol.definition,
        Definition::Absolute | Definition::Undefined
    );
    !is_number || !options.is_movable()
}

#[inline(always)]
pub fn address(
    options: &Options<'_>,
    section: &Section<'_>,
    symbol: &Symbol<'_>,
    field: Field,
) -> Option<Formula> {
    let loader_can_write = field == Field::Word && section.has(SHF_WRITE);
    if !section.is_loaded() {
        return Some(Formula::Address);
    }
    if symbol.has(Marks::PREEMPTIBLE) {
        // Code at a fixed address takes a missing weak symbol for zero, so its data must too.
        let is_zero = symbol.is_undefined() && !options.is_movable();
        if loader_can_write && !is_zero {
            return Some(Formula::LoadersAddress);
        }
        return (!options.is_movable()).then_some(Formula::Address);
    }
    if !options.is_movable() || symbol.is_absolute() {
        return Some(Formula::Address);
    }
    loader_can_write.then_some(Formula::MovedAddress)
}
