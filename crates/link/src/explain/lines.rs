//! Finds source lines in the debug information of an object that is not yet linked.

use gimli::{AttributeValue, Dwarf, DwarfSections, EndianSlice, LittleEndian, Unit};
use object::read::elf::Rela;

use crate::elf::{self, LE};
use crate::sections::SectionId;
use crate::state::State;
use crate::symbols::{Definition, Symbol};

/// The section that is asked about is taken to lie here, and all others at 0.
const ADDRESS: u64 = 1 << 40;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// `FILE:LINE` of the code at `offset`.
pub fn find(state: &State<'_, '_>, section: SectionId, offset: u64) -> Option<String> {
    search(state, section, |dwarf, unit| {
        line_of_code(dwarf, unit, ADDRESS.wrapping_add(offset))
    })
}

/// `FILE:LINE` of a function or a variable in `section`.
pub fn find_definition(
    state: &State<'_, '_>,
    section: SectionId,
    symbol: &Symbol<'_>,
) -> Option<String> {
    if symbol.is_function() {
        return find(state, section, symbol.value);
    }
    search(state, section, |dwarf, unit| {
        line_of_variable(dwarf, unit, symbol.name)
    })
}

fn search(
    state: &State<'_, '_>,
    section: SectionId,
    look: impl Fn(&Dwarf<Bytes<'_>>, &Unit<Bytes<'_>>) -> Option<String>,
) -> Option<String> {
    let load = |id: gimli::SectionId| relocated(state, section, id.name()).ok_or(());
    let sections = DwarfSections::load(load).ok()?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        if let Some(line) = look(&dwarf, &dwarf.unit(header).ok()?) {
            return Some(line);
        }
    }
    None
}

/// The section `name` of the object that holds `subject`, with its relocations applied.
fn relocated(state: &State<'_, '_>, subject: SectionId, name: &str) -> Option<Vec<u8>> {
    let object = &state.objects[state.sections[subject].object];
    let mut sections = object.section_ids().map(|id| &state.sections[id]);
    let Some(section) = sections.find(|section| section.name == name.as_bytes()) else {
        return Some(Vec::new());
    };
    let mut bytes = section.bytes.to_vec();
    for relocation in section.relocations {
        let symbol = &state.symbols[object.target_of(relocation).ok()?];
        let mut value = symbol.value.wrapping_add_signed(relocation.r_addend(LE));
        if symbol.definition == Definition::Section(subject) {
            value = value.wrapping_add(ADDRESS);
        }
        let is_word = matches!(
            Rela::r_type(relocation, LE, false),
            elf::R_X86_64_64 | elf::R_AARCH64_ABS64
        );
        let width = if is_word { 8 } else { 4 };
        let field = bytes
            .get_mut(relocation.r_offset(LE) as usize..)?
            .get_mut(..width)?;
        field.copy_from_slice(&value.to_le_bytes()[..width]);
    }
    Some(bytes)
}

fn line_of_code(dwarf: &Dwarf<Bytes<'_>>, unit: &Unit<Bytes<'_>>, address: u64) -> Option<String> {
    let mut rows = unit.line_program.clone()?.rows();
    let mut previous: Option<gimli::LineRow> = None;
    while let Some((_, row)) = rows.next_row().ok()? {
        if let Some(previous) = previous
            && (previous.address()..row.address()).contains(&address)
        {
            return place(dwarf, unit, previous.file_index(), previous.line()?.get());
        }
        previous = (!row.end_sequence()).then_some(*row);
    }
    None
}

fn line_of_variable(
    dwarf: &Dwarf<Bytes<'_>>,
    unit: &Unit<Bytes<'_>>,
    name: &[u8],
) -> Option<String> {
    let mut entries = unit.entries();
    while let Some((_, entry)) = entries.next_dfs().ok()? {
        let value = |attribute| entry.attr_value(attribute).ok().flatten();
        if entry.tag() != gimli::DW_TAG_variable || value(gimli::DW_AT_external).is_none() {
            continue;
        }
        let own_name = value(gimli::DW_AT_name).and_then(|own| dwarf.attr_string(unit, own).ok());
        if own_name.is_some_and(|own| own.slice() == name)
            && let Some(AttributeValue::FileIndex(file)) = value(gimli::DW_AT_decl_file)
        {
            return place(
                dwarf,
                unit,
                file,
                value(gimli::DW_AT_decl_line)?.udata_value()?,
            );
        }
    }
    None
}

fn place(dwarf: &Dwarf<Bytes<'_>>, unit: &Unit<Bytes<'_>>, file: u64, line: u64) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;
    let string = |value| Some(elf::text(dwarf.attr_string(unit, value).ok()?.slice()).into_owned());
    let mut path = std::path::PathBuf::new();
    // Folder 0 is the one that the compiler ran in.
    if file.directory_index() != 0 {
        path.push(string(file.directory(header)?)?);
    }
    path.push(string(file.path_name())?);
    Some(format!("{}:{line}", path.display()))
}
