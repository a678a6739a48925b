//! Prints finished code for GNU `as`, which is told to assemble it exactly as it stands.

use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc};
use planum_object::reloc::mips as reloc;
use planum_target::Endian;

use crate::isa::{OPERATORS, READ_THREAD_POINTER, Word};

const VERBATIM: &str = ".set push\n\t.set noreorder\n\t.set nomacro\n\t.set noat";

pub fn disassemble(code: &FunctionCode, endian: Endian, listing: &mut Listing<'_>) {
    let mut relocs: Vec<&Reloc> = code.relocs.iter().collect();
    relocs.sort_by_key(|reloc| reloc.offset);
    let mut relocs = relocs.into_iter().peekable();
    let mut assembly = code.assembly.iter().peekable();
    listing.instruction(0, VERBATIM.into());
    let mut offset = 0;
    while let Some(&bytes) = code.text[offset as usize..].first_chunk() {
        let (text, size) = match assembly.next_if(|asm| asm.offset == offset) {
            Some(asm) => (
                format!(".set pop\n\t{}\n\t{VERBATIM}", listing.assembly(&asm.text)),
                asm.size,
            ),
            None => (
                print(
                    Word::from_bytes(bytes, endian),
                    offset,
                    relocs.next_if(|reloc| reloc.offset == offset),
                    listing,
                ),
                4,
            ),
        };
        listing.instruction(offset, text);
        offset += size;
    }
    listing.instruction(offset, ".set pop".into());
}

fn print(word: Word, offset: u32, reloc: Option<&Reloc>, listing: &mut Listing<'_>) -> String {
    let (row, suffix) = word
        .row()
        .expect("every emitted instruction is in the table");
    let symbol = reloc.map(|reloc| {
        (
            reloc.kind,
            listing.address(reloc.target, "", reloc.addend.into()),
        )
    });
    let mut operand = |letter: char| match (letter, &symbol) {
        ('i' | 'u', Some((kind, name))) => format!("%{}({name})", operator(*kind)),
        ('j', Some((_, name))) => name.clone(),
        ('s', _) => format!("${}", word.field(21)),
        ('t', _) => format!("${}", word.field(16)),
        ('d', _) => format!("${}", word.field(11)),
        ('T', _) => format!("$f{}", word.field(16)),
        ('S', _) => format!("$f{}", word.field(11)),
        ('D', _) => format!("$f{}", word.field(6)),
        ('i', _) => (word.0 as i16).to_string(),
        ('u', _) => (word.0 as u16).to_string(),
        ('h', _) => word.field(6).to_string(),
        ('x', _) => (word.field(11) + 1).to_string(),
        ('n', _) => (word.field(11) + 1 - word.field(6)).to_string(),
        ('b', _) => listing.label((offset + 4).wrapping_add_signed(4 * i32::from(word.0 as i16))),
        (other, _) => other.into(),
    };
    let operands: String = row.operands.chars().map(&mut operand).collect();
    let text = format!("{}{suffix} {operands}", row.name)
        .trim_end()
        .to_owned();
    match symbol {
        Some((reloc::JALR, name)) => format!(".reloc .,R_MIPS_JALR,{name}\n\t{text}"),
        // On release 1 the kernel emulates it.
        _ if row.opcode == READ_THREAD_POINTER => {
            format!(".set push\n\t.set mips32r2\n\t{text}\n\t.set pop")
        }
        _ => text,
    }
}

fn operator(kind: planum_object::RelocKind) -> &'static str {
    let row = OPERATORS.iter().find(|row| row.1 == kind);
    row.expect("each kind in an immediate has an operator").0
}
