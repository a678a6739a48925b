//! Turns objects and executables back into text that assembles to the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use object::read::elf::{ElfSection64, ElfSymbol64, SectionHeader, Sym};
use object::{
    BigEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind,
    elf,
};
use planum_object::reloc::trips as reloc;
use planum_object::{RelocKind, SectionFlags, SectionKind};
use planum_target::Architecture;
use planum_trips_isa::{Block, CHUNK_BYTES, Executable, Form, Opcode, instruction_offset};

use super::print::{block_lines, block_name, relocated};
use crate::header::MACHINE;
use crate::link::{Elf, parse};

type Result<T> = std::result::Result<T, String>;

const BYTES_A_LINE: usize = 32;

/// Writing to a `String` cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{ let _ = writeln!($out, $($format)*); }};
}

/// A section of an object, or a part of an executable's memory.
#[derive(Default)]
struct Part<'a> {
    /// The directives that start it.
    heading: String,
    /// Zeros follow these, up to `size`.
    bytes: &'a [u8],
    size: u64,
    /// By offset. The text of each is whole lines.
    labels: BTreeMap<u64, String>,
    blocks: BTreeMap<u64, NamedBlock>,
    /// By offset: each field's kind, and the address that it stands for.
    fields: BTreeMap<u64, (RelocKind, String)>,
    /// The source line of each instruction that has one, by offset.
    places: BTreeMap<u64, String>,
}

struct NamedBlock {
    name: String,
    function: String,
    block: Block,
}

pub fn is_trips_file(bytes: &[u8]) -> bool {
    const MACHINE_OFFSET: usize = 18;
    let is_object = bytes.starts_with(&elf::ELFMAG)
        && bytes
            .get(MACHINE_OFFSET..)
            .is_some_and(|rest| rest.starts_with(&MACHINE.to_be_bytes()));
    is_object || Executable::is_executable(bytes)
}

/// The text of a whole file, or else only the blocks of one function.
pub fn disassemble(name: &str, bytes: &[u8], function: Option<&str>) -> Result<String> {
    if Executable::is_executable(bytes) {
        let program =
            Executable::from_bytes(bytes).map_err(|why| format!("cannot read {name}: {why}"))?;
        return print(String::new(), &parts_of_executable(&program), function);
    }
    let elf = parse(name, bytes)?;
    let (declarations, parts) = parts_of_object(&elf).ok_or(format!("{name} is damaged"))?;
    print(declarations, &parts, function)
}

fn print(mut out: String, parts: &[Part<'_>], function: Option<&str>) -> Result<String> {
    let Some(function) = function else {
        for part in parts {
            part.print(&mut out);
        }
        return Ok(out);
    };
    out.clear();
    for part in parts {
        for (&start, named) in part
            .blocks
            .iter()
            .filter(|(_, named)| named.function == quoted(function))
        {
            part.print_block(start, named, &mut out);
        }
    }
    if out.is_empty() {
        return Err(format!("there is no function '{function}'"));
    }
    Ok(out)
}

/// A name as the assembler reads it.
fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
    if name.bytes().all(is_plain) && name.starts_with(|first: char| !first.is_ascii_digit()) {
        return name.into();
    }
    string(name.as_bytes())
}

fn string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    text + "\""
}

impl Part<'_> {
    /// Finds the blocks of each function, from its offset up to that of the next.
    fn find_blocks(&mut self, functions: &BTreeMap<u64, String>) {
        for (&start, function) in functions {
            let end = functions
                .range(start + 1..)
                .next()
                .map_or(self.size, |(&next, _)| next);
            let mut offset = start;
            for number in 0.. {
                let code = self
                    .bytes
                    .get(offset as usize..end as usize)
                    .unwrap_or_default();
                let Ok(block) = Block::decode(code) else {
                    break;
                };
                let size = block.size() as u64;
                let named = NamedBlock {
                    name: block_name(function, number),
                    function: function.clone(),
                    block,
                };
                self.blocks.insert(offset, named);
                offset += size;
            }
        }
    }

    fn print(&self, out: &mut String) {
        put!(out, "\n{}", self.heading);
        let mut offset = 0;
        loop {
            out.extend(self.labels.get(&offset).map(String::as_str));
            if offset >= self.size {
                return;
            }
            if let Some(named) = self.blocks.get(&offset) {
                self.print_block(offset, named, out);
                offset += named.block.size() as u64;
            } else if let Some((kind, address)) = self.fields.get(&offset) {
                let from = if *kind == reloc::RELATIVE32 { "-." } else { "" };
                put!(out, "\t.{}byte {address}{from}", kind.field_bytes());
                offset += kind.field_bytes() as u64;
            } else {
                let next = offset + 1..;
                let stops = [
                    self.labels.range(next.clone()).next().map(|entry| *entry.0),
                    self.blocks.range(next.clone()).next().map(|entry| *entry.0),
                    self.fields.range(next).next().map(|entry| *entry.0),
                ];
                let end = stops.into_iter().flatten().fold(self.size, u64::min);
                self.print_data(offset, end, out);
                offset = end;
            }
        }
    }

    fn print_block(&self, start: u64, named: &NamedBlock, out: &mut String) {
        let operand = |offset: usize| {
            let (kind, address) = self.fields.get(&(start + offset as u64))?;
            Some(relocated(*kind, address.clone()))
        };
        for (offset, text) in block_lines(&named.name, &named.block, operand) {
            match self.places.get(&(start + offset as u64)) {
                Some(place) if text.trim_start().starts_with('N') => {
                    put!(out, "\t{text:<48}; {}", place.escape_debug())
                }
                _ => put!(out, "\t{text}"),
            }
        }
    }

    fn print_data(&self, start: u64, end: u64, out: &mut String) {
        let clamp = |offset: u64| offset.min(self.bytes.len() as u64) as usize;
        let stored = &self.bytes[clamp(start)..clamp(end)];
        let length = stored
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        for line in stored[..length].chunks(BYTES_A_LINE) {
            put!(out, "\t.ascii {}", string(line));
        }
        if end - start > length as u64 {
            put!(out, "\t.zero {}", end - start - length as u64);
        }
    }
}

fn parts_of_executable(program: &Executable) -> Vec<Part<'_>> {
    let image_end = Executable::BASE + program.image.len() as u32;
    let part = |heading: &str, start: u32, end: u32| {
        let clamp = |address: u32| (address.min(image_end) - Executable::BASE) as usize;
        Part {
            heading: heading.into(),
            bytes: &program.image[clamp(start)..clamp(end)],
            size: (end - start).into(),
            ..Part::default()
        }
    };
    let mut code = part("\t.text", Executable::BASE, program.code_end);
    name_functions(program, &mut code);
    name_branches(program, &mut code);
    let zeros_start = image_end.max(program.writable_start);
    vec![
        code,
        part(
            "\t.section .rodata",
            program.code_end,
            program.writable_start.min(image_end),
        ),
        part("\t.data", program.writable_start, zeros_start),
        part("\t.bss", zeros_start, program.end),
    ]
}

/// All become global, so that the C library adds nothing. Static ones that share a name get numbers.
fn name_functions(program: &Executable, code: &mut Part<'_>) {
    let mut functions = BTreeMap::new();
    let mut taken = BTreeSet::new();
    for (number, function) in program.functions.iter().enumerate() {
        let mut name = quoted(&function.name);
        if !taken.insert(&function.name) {
            name = quoted(&format!("{}.{number}", function.name));
        }
        let offset = function.address.saturating_sub(Executable::BASE).into();
        put!(
            code.labels.entry(offset).or_default(),
            "\t.globl {name}\n\t.type {name},@function\n{name}:"
        );
        functions.insert(offset, name);
    }
    code.find_blocks(&functions);
}

fn name_branches(program: &Executable, code: &mut Part<'_>) {
    for (&start, named) in &code.blocks {
        for (number, instruction) in named.block.numbered() {
            let offset = start + instruction_offset(number) as u64;
            code.places.extend(
                program
                    .place_of(offset + u64::from(Executable::BASE))
                    .map(|place| (offset, place)),
            );
            if instruction.opcode.form() != Form::DirectBranch
                || instruction.opcode == Opcode::Scall
            {
                continue;
            }
            let chunk = (offset / CHUNK_BYTES as u64)
                .wrapping_add_signed(instruction.constant.unwrap_or(0).into());
            if let Some(target) = code.blocks.get(&chunk.wrapping_mul(CHUNK_BYTES as u64)) {
                code.fields
                    .insert(offset, (reloc::BRANCH, target.name.clone()));
            }
        }
    }
}

/// The declarations of its symbols, and its sections. `None` if it is damaged.
fn parts_of_object<'a>(elf: &Elf<'a>) -> Option<(String, Vec<Part<'a>>)> {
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
    for section in elf.sections() {
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return None;
            };
            let kind = RelocKind::from_number(Architecture::Trips, r_type)?;
            let address = address(
                &elf.symbol_by_index(symbol).ok()?,
                relocation.addend(),
                &mut parts,
            )?;
            parts
                .get_mut(&section.index().0)?
                .fields
                .insert(offset, (kind, address));
        }
    }
    Some((declarations, parts.into_values().collect()))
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
