//! Turns objects and executables back into text that assembles to the same bytes.

/// Writing to a `String` cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{ let _ = writeln!($out, $($format)*); }};
}

mod of_executable;
mod of_object;

use std::collections::BTreeMap;
use std::fmt::Write;

use object::elf;
use of_executable::parts_of_executable;
use of_object::parts_of_object;
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_trips_isa::{Block, Executable};

use super::print::{block_lines, block_name, relocated};
use crate::header::MACHINE;
use crate::link::parse;

type Result<T> = std::result::Result<T, String>;

const BYTES_A_LINE: usize = 32;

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
