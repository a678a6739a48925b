//! Finds the parts of an object, from its sections, symbols and relocations.

use std::collections::BTreeMap;
use std::fmt::Write;

use object::read::elf::{ElfSection64, ElfSymbol64, SectionHeader, Sym};
use object::{
    BigEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind,
    elf,
};
use planum_object::{RelocKind, SectionFlags, SectionKind};
use planum_target::Architecture;

use super::{Part, quoted};
use crate::link::Elf;

/// The declarations of its symbols, and its sections. `None` if it is damaged.
pub(super) fn parts_of_object<'a>(elf: &Elf<'a>) -> Option<(String, Vec<Part<'a>>)> {
    let mut parts = BTreeMap::new();
    for section in elf.sections() {
        if let Some(heading) = heading(&section) {
            let part = Part {
                heading,
                bytes: section.data().ok()?,
                size: section.size(),
                ..Part::default()
            };
            parts.insert(section.index().0, part);
        }
    }
    let mut declarations = String::new();
    let mut functions: BTreeMap<usize, BTreeMap<u64, String>> = BTreeMap::new();
    for symbol in elf
        .symbols()
        .filter(|symbol| !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File))
    {
        let name = name_of(&symbol)?;
        let Some(section) = symbol.section_index() else {
            declarations += &declaration(&symbol, &name);
            continue;
        };
        if symbol.kind() == SymbolKind::Text {
            functions
                .entry(section.0)
                .or_default()
                .insert(symbol.address(), name.clone());
        }
        let labels = parts
            .get_mut(&section.0)?
            .labels
            .entry(symbol.address())
            .or_default();
        put!(labels, "{}{name}:", declaration(&symbol, &name));
    }
    for (section, functions) in &functions {
        parts.get_mut(section)?.find_blocks(functions);
    }
    add_fields(elf, &mut parts)?;
    Some((declarations, parts.into_values().collect()))
}

/// `parts` are by the numbers of their sections.
fn add_fields(elf: &Elf<'_>, parts: &mut BTreeMap<usize, Part<'_>>) -> Option<()> {
    for section in elf.sections() {
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return None;
            };
            let kind = RelocKind::from_number(Architecture::Trips, r_type)?;
            let symbol = elf.symbol_by_index(symbol).ok()?;
            let address = address(&symbol, relocation.addend(), parts)?;
            let part = parts.get_mut(&section.index().0)?;
            part.fields.insert(offset, (kind, address));
        }
    }
    Some(())
}

/// Symbols that had no name in the source all have the same one, so these get their numbers.
fn name_of(symbol: &ElfSymbol64<'_, '_, BigEndian>) -> Option<String> {
    Some(match symbol.name().ok()? {
        ".L" => format!(".LU{}", symbol.index().0),
        name => quoted(name),
    })
}

/// `None` for the tables that the assembler makes itself.
fn heading(section: &ElfSection64<'_, '_, BigEndian>) -> Option<String> {
    let header = section.elf_section_header();
    let (_, kind) = SectionKind::NAMES
        .iter()
        .find(|row| row.0.0 == header.sh_type(BigEndian))?;
    let flags = SectionFlags::from_bits_truncate(header.sh_flags(BigEndian) as u32);
    let letters: String = SectionFlags::LETTERS
        .iter()
        .filter(|row| flags.contains(row.0))
        .map(|row| row.1)
        .collect();
    let mut text = format!(
        "\t.section {},\"{letters}\",@{kind}",
        quoted(section.name().ok()?)
    );
    if flags.contains(SectionFlags::MERGE) {
        text += &format!(",{}", header.sh_entsize(BigEndian));
    }
    Some(text + &format!("\n\t.balign {}", section.align().max(1)))
}

fn declaration(symbol: &ElfSymbol64<'_, '_, BigEndian>, name: &str) -> String {
    let mut text = String::new();
    if symbol.is_common() {
        put!(
            text,
            "\t.comm {name},{},{}",
            symbol.size(),
            symbol.elf_symbol().st_value(BigEndian)
        );
    } else if symbol.is_weak() {
        put!(text, "\t.weak {name}");
    } else if symbol.is_global() {
        put!(text, "\t.globl {name}");
    }
    match symbol.elf_symbol().st_visibility() {
        elf::STV_HIDDEN | elf::STV_INTERNAL => put!(text, "\t.hidden {name}"),
        elf::STV_PROTECTED => put!(text, "\t.protected {name}"),
        _ => {}
    }
    if symbol.section_index().is_some() && symbol.kind() != SymbolKind::Unknown {
        let kind = if symbol.kind() == SymbolKind::Text {
            "function"
        } else {
            "object"
        };
        put!(
            text,
            "\t.type {name},@{kind}\n\t.size {name},{}",
            symbol.size()
        );
    }
    text
}

/// The text for a symbol plus an addend. A place in a section gets a label, unless a block starts there.
fn address(
    symbol: &ElfSymbol64<'_, '_, BigEndian>,
    addend: i64,
    parts: &mut BTreeMap<usize, Part<'_>>,
) -> Option<String> {
    let plus = |name: String, addend: i64| {
        if addend == 0 {
            name
        } else {
            format!("{name}{addend:+}")
        }
    };
    if symbol.kind() != SymbolKind::Section {
        return Some(plus(name_of(symbol)?, addend));
    }
    let section = symbol.section_index()?.0;
    let part = parts.get_mut(&section)?;
    // A global's name might come to mean another definition.
    if let Some(named) = part.blocks.get(&(addend as u64))
        && named.name != named.function
    {
        return Some(named.name.clone());
    }
    let label = format!(".LS{section}");
    let definitions = part.labels.entry(0).or_default();
    if !definitions.starts_with(&label) {
        definitions.insert_str(0, &format!("{label}:\n"));
    }
    Some(plus(label, addend))
}
