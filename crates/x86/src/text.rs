//! Prints finished code in AT&T syntax.

use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc};
use planum_object::reloc::x86 as reloc;
use planum_x86_isa::{Arg, Symbols, decode, prefix};

use crate::padding::NOP;

pub fn disassemble(code: &FunctionCode, listing: &mut Listing<'_>) {
    let mut relocs = code.relocs.iter().peekable();
    let mut assembly = code.assembly.iter().peekable();
    let mut follows_tls_argument = false;
    let mut start = 0;
    while (start as usize) < code.text.len() || assembly.peek().is_some() {
        if let Some(statement) = assembly.next_if(|statement| statement.offset == start) {
            let text = listing.assembly(&statement.text);
            match statement.size {
                0 => listing.directive(start, text),
                _ => listing.instruction(start, text),
            }
            start += statement.size;
            continue;
        }
        // The linker rewrites this pair, and knows it by prefixes that mean nothing.
        const TLS_ARGUMENT_FIELD: u32 = 4;
        let is_tls_argument = relocs.peek().is_some_and(|next| {
            next.kind == reloc::TLSGD && next.offset == start + TLS_ARGUMENT_FIELD
        });
        let mut bytes = &code.text[start as usize..];
        let mut text = String::new();
        let is_long_nop = bytes.starts_with(&[prefix::OPERAND_SIZE, NOP]);
        while let [byte @ (prefix::OPERAND_SIZE | prefix::REX_W), rest @ ..] = bytes
            && (is_long_nop || follows_tls_argument || (is_tls_argument && text.is_empty()))
        {
            text += &format!(".byte {byte:#x}\n\t");
            bytes = rest;
        }
        follows_tls_argument = is_tls_argument;
        let at = (code.text.len() - bytes.len()) as u32;
        let decoded = decode(bytes).expect("every emitted instruction is in the table");
        let end = at + decoded.len as u32;
        let reloc = relocs.next_if(|reloc| reloc.offset < end);
        let symbol = match (reloc, decoded.instruction.args.first()) {
            (Some(reloc), _) => Some(symbol(reloc, end, listing)),
            (None, Some(&Arg::Distance(distance))) => {
                Some(listing.label(end.wrapping_add(distance as u32)))
            }
            _ => None,
        };
        let field = reloc.map(|reloc| (reloc.offset - at) as usize);
        let mut symbols = Symbols::default();
        match field.is_some() && field == decoded.displacement {
            true => symbols.displacement = symbol.as_deref(),
            false => symbols.immediate = symbol.as_deref(),
        }
        text += &decoded.instruction.text(symbols);
        listing.instruction(start, text);
        start = end;
    }
}

/// What a field holds, in an instruction that ends at `end`.
fn symbol(reloc: &Reloc, end: u32, listing: &mut Listing<'_>) -> String {
    let (suffix, is_relative) = match reloc.kind {
        reloc::PC32 => ("", true),
        reloc::PLT32 => ("@PLT", true),
        reloc::GOTPCREL | reloc::GOTPCRELX | reloc::REX_GOTPCRELX => ("@GOTPCREL", true),
        reloc::TLSGD => ("@tlsgd", true),
        reloc::GOTTPOFF => ("@gottpoff", true),
        reloc::TPOFF32 => ("@tpoff", false),
        _ => ("", false),
    };
    let to_end = if is_relative { end - reloc.offset } else { 0 };
    let addend = i64::from(reloc.addend) + i64::from(to_end);
    listing.address(reloc.target, suffix, addend)
}
