//! Copies the source lines of an object's DWARF into the executable, for faults and reports.

use std::collections::hash_map::Entry;

use gimli::{BigEndian, Dwarf, DwarfSections, EndianSlice, Unit};
use object::read::elf::ElfSymbol64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use planum_object::RelocKind;
use planum_target::Architecture;
use planum_trips_isa::{Executable, LineRow, SourceFile};
use rustc_hash::FxHashMap;

use super::{Elf, patch};

type Bytes<'a> = EndianSlice<'a, BigEndian>;
type Symbol<'a, 'f> = ElfSymbol64<'a, 'f, object::BigEndian>;

/// `address_of` knows the symbols that are loaded. `None` if the DWARF is damaged.
pub fn add<'a, 'f>(
    elf: &'f Elf<'a>,
    address_of: impl Fn(&Symbol<'a, 'f>) -> Option<u64>,
    program: &mut Executable,
) -> Option<()> {
    let load = |id: gimli::SectionId| relocated(elf, id.name(), &address_of).ok_or(());
    let sections = DwarfSections::load(load).ok()?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, BigEndian));
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        add_unit(&dwarf, &dwarf.unit(header).ok()?, program)?;
    }
    Some(())
}

/// A section that is not there is empty.
fn relocated<'a, 'f>(
    elf: &'f Elf<'a>,
    name: &str,
    address_of: impl Fn(&Symbol<'a, 'f>) -> Option<u64>,
) -> Option<Vec<u8>> {
    let Some(section) = elf.section_by_name(name) else {
        return Some(Vec::new());
    };
    let mut bytes = section.data().ok()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            return None;
        };
        let symbol = elf.symbol_by_index(symbol).ok()?;
        // What is not loaded lies at its offset in its section.
        let address = address_of(&symbol).unwrap_or(symbol.address());
        let kind = RelocKind::from_number(Architecture::Trips, r_type)?;
        patch(
            kind,
            bytes.get_mut(offset as usize..)?,
            0,
            address.wrapping_add_signed(relocation.addend()),
        )?;
    }
    Some(bytes)
}

fn add_unit(
    dwarf: &Dwarf<Bytes<'_>>,
    unit: &Unit<Bytes<'_>>,
    program: &mut Executable,
) -> Option<()> {
    let Some(table) = unit.line_program.clone() else {
        return Some(());
    };
    let mut numbers: FxHashMap<u64, u32> = FxHashMap::default();
    let mut rows = table.rows();
    while let Some((header, row)) = rows.next_row().ok()? {
        if let Entry::Vacant(entry) = numbers.entry(row.file_index()) {
            let file = source_file(dwarf, unit, header, row.file(header)?)?;
            let known = program.files.iter().position(|other| *other == file);
            entry.insert(known.unwrap_or(program.files.len()) as u32);
            if known.is_none() {
                program.files.push(file);
            }
        }
        let line = if row.end_sequence() { None } else { row.line() };
        let new = LineRow {
            address: row.address().try_into().ok()?,
            file: numbers[&row.file_index()],
            line: line.map_or(0, |line| line.get() as u32),
        };
        let is_same_line = |last: &LineRow| (last.file, last.line) == (new.file, new.line);
        if !program.lines.last().is_some_and(is_same_line) {
            program.lines.push(new);
        }
    }
    Some(())
}

fn source_file(
    dwarf: &Dwarf<Bytes<'_>>,
    unit: &Unit<Bytes<'_>>,
    header: &gimli::LineProgramHeader<Bytes<'_>>,
    file: &gimli::FileEntry<Bytes<'_>>,
) -> Option<SourceFile> {
    let text = |bytes: Bytes<'_>| String::from_utf8_lossy(bytes.slice()).into_owned();
    let mut path = std::path::PathBuf::new();
    // Folder 0 is the one that the compiler ran in.
    if file.directory_index() != 0 {
        path.push(text(dwarf.attr_string(unit, file.directory(header)?).ok()?));
    }
    path.push(text(dwarf.attr_string(unit, file.path_name()).ok()?));
    Some(SourceFile {
        folder: unit.comp_dir.map(text).unwrap_or_default(),
        path: path.display().to_string(),
    })
}
