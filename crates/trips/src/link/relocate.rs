//! Fills in the fields that name symbols.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_target::Architecture;
use planum_trips_isa::{CHUNK_BYTES, Executable, Field};

use super::place::Addresses;
use super::{Linker, Result};

const DAMAGED: &str = "a relocation is damaged";

impl Linker<'_> {
    /// The loaded sections of the object with this index.
    pub(super) fn relocate(
        &self,
        index: usize,
        program: &mut Executable,
        addresses: &Addresses<'_>,
    ) -> Result<()> {
        let (_, elf) = &self.objects[index];
        for section in elf.sections() {
            let Some(start) = addresses.of_section(index, section.index()) else {
                continue;
            };
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(DAMAGED.into());
                };
                let symbol = elf.symbol_by_index(symbol).map_err(|_| DAMAGED)?;
                let name = symbol.name().unwrap_or_default();
                let address = if symbol.is_global() {
                    self.address_of(name, addresses)
                } else {
                    addresses.in_object(index, &symbol)
                };
                let address = match address {
                    Some(address) => address,
                    None if symbol.is_weak() => 0,
                    None => return Err(format!("undefined reference to '{name}'")),
                };
                let place = start.wrapping_add(offset);
                let value = address.wrapping_add_signed(relocation.addend());
                let in_image = place.wrapping_sub(Executable::BASE.into()) as usize;
                let field = program.image.get_mut(in_image..).ok_or(DAMAGED)?;
                let kind = RelocKind::from_number(Architecture::Trips, r_type).ok_or(DAMAGED)?;
                patch(kind, field, place, value)
                    .ok_or_else(|| format!("'{name}' is out of reach"))?;
            }
        }
        Ok(())
    }
}

/// Puts `value` in the field at the address `place`. `None` if it does not fit.
pub fn patch(kind: RelocKind, field: &mut [u8], place: u64, value: u64) -> Option<()> {
    if kind == reloc::ABSOLUTE64 {
        *field.first_chunk_mut()? = value.to_be_bytes();
        return Some(());
    }
    let field = field.first_chunk_mut()?;
    let address = u32::try_from(value).ok()?;
    let word = u32::from_be_bytes(*field);
    let chunk = |address: u64| (address / CHUNK_BYTES as u64) as i64;
    let word = match kind {
        reloc::ABSOLUTE32 => address,
        reloc::RELATIVE32 => address.wrapping_sub(place as u32),
        reloc::HIGH => Field::Constant.insert(word, (address >> 16).into())?,
        reloc::LOW => Field::Constant.insert(word, (address & 0xffff).into())?,
        reloc::BRANCH => Field::BranchOffset.insert(word, chunk(value) - chunk(place))?,
        _ => return None,
    };
    *field = word.to_be_bytes();
    Some(())
}
