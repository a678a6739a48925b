//! Prints finished code for GNU `as`.

use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc};
use planum_object::reloc::arm64 as reloc;
use planum_target::Extensions;

use crate::isa::relocations::spelling;
use crate::isa::{Word, forms};

/// The directives that let the assembler take these instructions. Each ends its line.
pub fn enabling(sets: Extensions) -> String {
    let names = sets.names().filter_map(|name| name.strip_prefix("arm_"));
    names
        .map(|name| format!(".arch_extension {name}\n\t"))
        .collect()
}

pub fn disassemble(code: &FunctionCode, listing: &mut Listing<'_>) {
    let mut relocs = code.relocs.iter().peekable();
    let mut assembly = code.assembly.iter().peekable();
    let mut offset = 0;
    while let Some(&bytes) = code.text[offset as usize..].first_chunk() {
        if let Some(statement) = assembly.next_if(|statement| statement.offset == offset) {
            let text = listing.assembly(&statement.text);
            listing.instruction(offset, text);
            offset += statement.size;
            continue;
        }
        let reloc = relocs.next_if(|reloc| reloc.offset == offset);
        let text = print(Word(u32::from_le_bytes(bytes)), offset, reloc, listing);
        listing.instruction(offset, text);
        offset += 4;
    }
}

fn print(word: Word, offset: u32, reloc: Option<&Reloc>, listing: &mut Listing<'_>) -> String {
    let mut before = String::new();
    let mut symbol = None;
    if let Some(reloc) = reloc {
        let name = listing.address(reloc.target, "", reloc.addend.into());
        match spelling(reloc.kind) {
            None if reloc.kind == reloc::TLSDESC_CALL => {
                before = format!(".tlsdesccall {name}\n\t")
            }
            Some((_, "")) | None => symbol = Some(name),
            Some((_, operator)) => symbol = Some(format!(":{operator}:{name}")),
        }
    }
    for form in forms::fitting(word) {
        let site = form.operands.iter().find_map(|operand| operand.site());
        if symbol.is_some() && site.is_none() {
            continue;
        }
        let distance = match (site, &symbol) {
            (Some(site), None) => site.decode(word),
            _ => None,
        };
        let label = distance.map(|distance| listing.label(offset.wrapping_add_signed(distance)));
        if let Some(text) = form.print(word, symbol.as_deref().or(label.as_deref())) {
            return match form.row.needs.is_empty() {
                true => before + &text,
                false => enabling(form.row.needs) + &text,
            };
        }
    }
    unreachable!("{word:x?} is not in the table")
}
