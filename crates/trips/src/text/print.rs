//! Prints blocks.

use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_trips_isa::{Block, Ending, Form, Instruction, Opcode, Target, instruction_offset};
use rustc_hash::FxHashMap;

/// The name of the block with this number in a function.
pub fn block_name(function: &str, number: usize) -> String {
    match function.strip_suffix('"') {
        _ if number == 0 => function.into(),
        Some(quoted) => format!("{quoted}${number}\""),
        None => format!("{function}${number}"),
    }
}

/// The operand that asks for a relocation.
pub fn relocated(kind: RelocKind, address: String) -> String {
    match kind {
        reloc::HIGH => format!("%lo({address})"),
        reloc::LOW => format!("%bottom({address})"),
        _ => address,
    }
}

/// Each line with its offset in the block. `operand` gives the text for the field at an offset, if
/// that is more than a number.
pub fn block_lines(
    name: &str,
    block: &Block,
    mut operand: impl FnMut(usize) -> Option<String>,
) -> Vec<(usize, String)> {
    let mut lines = vec![(0, format!(".bbegin {name}"))];
    if block.ending != Ending::Unknown {
        lines.push((0, format!(".bended_by {}", block.ending.name())));
    }
    for (entry, read) in block.reads.iter().enumerate() {
        if let Some(read) = read {
            let targets = target_list(read.targets.into_iter().flatten());
            lines.push((
                0,
                line('R', entry, &format!("read G[{}]{targets}", read.register.0)),
            ));
        }
    }
    let mut last = 0;
    for (number, instruction) in block.numbered() {
        last = instruction_offset(number);
        lines.push((
            last,
            line(
                'N',
                number.into(),
                &instruction_text(instruction, operand(last)),
            ),
        ));
    }
    // The highest number sets the size of the block.
    let highest = block.instructions.len() - 1;
    if last < instruction_offset((highest & !31) as u8) {
        lines.push((last, line('N', highest, "nop")));
    }
    for (entry, write) in block.writes.iter().enumerate() {
        if let Some(register) = write {
            lines.push((last, line('W', entry, &format!("write G[{}]", register.0))));
        }
    }
    lines.push((last, ".bend".into()));
    lines
}

fn line(letter: char, number: usize, text: &str) -> String {
    format!("    {:<7}{text}", format!("{letter}[{number}]"))
}

fn target_list(targets: impl Iterator<Item = Target>) -> String {
    targets.map(|target| format!(" {target}")).collect()
}

fn instruction_text(instruction: &Instruction, operand: Option<String>) -> String {
    let mut text = instruction.mnemonic();
    if instruction.opcode.is_branch()
        || matches!(instruction.opcode.form(), Form::Load | Form::Store)
    {
        text += &format!(" I[{}]", instruction.id);
    }
    if let Some(constant) = instruction.constant
        && instruction.opcode != Opcode::Scall
    {
        text += &format!(" {}", operand.unwrap_or_else(|| constant.to_string()));
    }
    text + &target_list(instruction.targets())
}

/// For `-S`.
pub fn list_function(code: &FunctionCode, listing: &mut Listing<'_>) {
    let decode = |offset: usize| Some((offset, Block::decode(&code.text[offset..]).ok()?));
    let blocks: Vec<(usize, Block)> =
        std::iter::successors(decode(0), |(offset, block)| decode(offset + block.size())).collect();
    let function = listing.address(RelocTarget::Global(code.id), "", 0);
    let name_of =
        |offset: usize| block_name(&function, blocks.partition_point(|block| block.0 < offset));
    let relocs: FxHashMap<usize, &Reloc> = code
        .relocs
        .iter()
        .map(|reloc| (reloc.offset as usize, reloc))
        .collect();
    for (start, block) in &blocks {
        let operand = |offset: usize| {
            let reloc = relocs.get(&(start + offset))?;
            let address = match reloc.target {
                RelocTarget::Text => name_of(reloc.addend as usize),
                target => listing.address(target, "", reloc.addend.into()),
            };
            Some(relocated(reloc.kind, address))
        };
        for (offset, text) in block_lines(&name_of(*start), block, operand) {
            listing.instruction((start + offset) as u32, text);
        }
    }
}
