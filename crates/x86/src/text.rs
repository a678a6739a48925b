//! Prints finished code in AT&T syntax.

use iced_x86::{
    Decoder, DecoderOptions, FormatMnemonicOptions, Formatter, GasFormatter, Instruction, OpKind,
    Register,
};
use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc};
use planum_object::reloc::x86 as reloc;

pub fn disassemble(code: &FunctionCode, listing: &mut Listing<'_>) {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_signed_immediate_operands(true);
    options.set_uppercase_hex(false);
    let mut relocs = code.relocs.iter().peekable();
    let mut assembly = code.assembly.iter().peekable();
    let mut after_tls_argument = false;
    let mut decoder = Decoder::new(64, &code.text, DecoderOptions::NONE);
    while decoder.can_decode() || assembly.peek().is_some() {
        let start = decoder.position() as u32;
        if let Some(statement) = assembly.next_if(|statement| statement.offset == start) {
            let text = listing.assembly(&statement.text);
            match statement.size {
                0 => listing.directive(start, text),
                _ => listing.instruction(start, text),
            }
            let end = start + statement.size;
            decoder
                .set_position(end as usize)
                .expect("it lies in the text");
            decoder.set_ip(end.into());
            continue;
        }
        let instruction = decoder.decode();
        let end = instruction.next_ip32();
        let reloc = relocs.next_if(|reloc| reloc.offset < end);
        let is_tls_argument = reloc.is_some_and(|reloc| reloc.kind == reloc::TLSGD);
        // The linker rewrites this pair, and knows it by prefixes that mean nothing.
        let prefixes = match (
            is_tls_argument,
            std::mem::replace(&mut after_tls_argument, is_tls_argument),
        ) {
            (true, _) => ".byte 0x66\n\t",
            (_, true) if instruction.op0_kind() == OpKind::NearBranch64 => {
                ".byte 0x66,0x66,0x48\n\t"
            }
            (_, true) => ".byte 0x66,0x48\n\t",
            _ => "",
        };
        let text = print(&mut formatter, &instruction, reloc, listing);
        listing.instruction(start, format!("{prefixes}{text}"));
    }
}

fn print(
    formatter: &mut GasFormatter,
    instruction: &Instruction,
    reloc: Option<&Reloc>,
    listing: &mut Listing<'_>,
) -> String {
    let mut text = String::new();
    formatter.format_mnemonic_options(instruction, &mut text, FormatMnemonicOptions::NONE);
    let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    for operand in 0..formatter.operand_count(instruction) {
        text.push_str(if operand == 0 { " " } else { "," });
        let kind = formatter
            .get_instruction_operand(instruction, operand)
            .ok()
            .flatten()
            .map(|index| instruction.op_kind(index));
        match (kind, reloc) {
            (Some(OpKind::NearBranch64), None) => {
                text.push_str(&listing.label(instruction.near_branch64() as u32))
            }
            (Some(OpKind::NearBranch64), Some(reloc)) => {
                text.push_str(&symbol(instruction, reloc, listing))
            }
            (Some(OpKind::Memory), Some(reloc)) => {
                let is_indirect = matches!(
                    instruction.mnemonic(),
                    iced_x86::Mnemonic::Call | iced_x86::Mnemonic::Jmp
                );
                text.push_str(if is_indirect { "*" } else { "" });
                text.push_str(&symbol(instruction, reloc, listing));
                text.push_str(&registers(formatter, instruction));
            }
            (Some(OpKind::Immediate32), Some(reloc)) if !has_memory => {
                text.push_str(&format!("${}", symbol(instruction, reloc, listing)))
            }
            _ => formatter
                .format_operand(instruction, &mut text, operand)
                .expect("the operand is one that was counted"),
        }
    }
    text
}

/// The part of a memory operand that is in parentheses.
fn registers(formatter: &mut GasFormatter, instruction: &Instruction) -> String {
    let mut name = |register| {
        if register == Register::None {
            String::new()
        } else {
            formatter.format_register(register).into()
        }
    };
    match (
        name(instruction.memory_base()),
        name(instruction.memory_index()),
    ) {
        (base, index) if !index.is_empty() => {
            format!("({base},{index},{})", instruction.memory_index_scale())
        }
        (base, _) if !base.is_empty() => format!("({base})"),
        _ => String::new(),
    }
}

fn symbol(instruction: &Instruction, reloc: &Reloc, listing: &mut Listing<'_>) -> String {
    let (suffix, relative) = match reloc.kind {
        reloc::PC32 => ("", true),
        reloc::PLT32 => ("@PLT", true),
        reloc::GOTPCREL | reloc::GOTPCRELX | reloc::REX_GOTPCRELX => ("@GOTPCREL", true),
        reloc::TLSGD => ("@tlsgd", true),
        reloc::GOTTPOFF => ("@gottpoff", true),
        reloc::TPOFF32 => ("@tpoff", false),
        _ => ("", false),
    };
    let to_end = if relative {
        instruction.next_ip32() - reloc.offset
    } else {
        0
    };
    listing.address(
        reloc.target,
        suffix,
        i64::from(reloc.addend) + i64::from(to_end),
    )
}
