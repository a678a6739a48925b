//! Prints blocks in the style of TIL: with named temporaries, and without fan-out or placement.

use planum_codegen::output::Listing;
use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_object::reloc::trips as reloc;
use planum_trips_isa::{
    Block, Form, Guard, Instruction, Opcode, Slot, Target, firing_order, instruction_offset,
};
use rustc_hash::FxHashMap;

pub fn disassemble(code: &FunctionCode, listing: &mut Listing<'_>) {
    let decode = |offset: usize| Some((offset, Block::decode(&code.text[offset..]).ok()?));
    let blocks: Vec<(usize, Block)> =
        std::iter::successors(decode(0), |(offset, block)| decode(offset + block.size())).collect();
    let function = listing.address(RelocTarget::Global(code.id), "", 0);
    let name_of = |offset: usize| match blocks.partition_point(|block| block.0 < offset) {
        0 => function.clone(),
        number => format!("{function}${number}"),
    };
    let relocs: FxHashMap<usize, &Reloc> = code
        .relocs
        .iter()
        .map(|reloc| (reloc.offset as usize, reloc))
        .collect();
    for (offset, block) in &blocks {
        let symbol = |number: u8| {
            let reloc = relocs.get(&(offset + instruction_offset(number)))?;
            let name = if reloc.target == RelocTarget::Text {
                name_of(reloc.addend as usize)
            } else {
                listing.address(reloc.target, "", reloc.addend.into())
            };
            Some(match reloc.kind {
                reloc::HIGH => format!("%lo({name})"),
                reloc::LOW => format!("%bottom({name})"),
                _ => name,
            })
        };
        let lines = lines(block, symbol).join("\n\t    ");
        listing.instruction(
            *offset as u32,
            format!(".bbegin {}\n\t    {lines}\n\t.bend", name_of(*offset)),
        );
    }
}

/// An operand that one of several exclusive producers sends is written `$t1|$t2`.
fn lines(block: &Block, mut symbol: impl FnMut(u8) -> Option<String>) -> Vec<String> {
    let (mut lines, mut names) = (Vec::new(), vec![Vec::<String>::new(); Target::COUNT]);
    for read in block.reads.iter().flatten() {
        let name = format!("$t{}", lines.len());
        lines.push(format!("{:<15} {name}, $g{}", "read", read.register.0));
        read.targets
            .iter()
            .flatten()
            .for_each(|target| names[target.index()].push(name.clone()));
    }
    for number in firing_order(block).expect("the block is one that was just made") {
        let instruction = &block.instructions[usize::from(number)];
        let mut inputs = |slot: Slot| std::mem::take(&mut names[Target { slot, number }.index()]);
        let (mut sent, right, guard) = (
            inputs(Slot::Left),
            inputs(Slot::Right),
            inputs(Slot::Predicate),
        );
        if !matches!(instruction.opcode, Opcode::Mov | Opcode::Mov3)
            || instruction.guard != Guard::None
        {
            let name = format!(
                "${}{}",
                if instruction.opcode.is_test() {
                    'p'
                } else {
                    't'
                },
                lines.len()
            );
            let constant = symbol(number)
                .or(instruction.constant.map(|constant| constant.to_string()))
                .unwrap_or_default();
            let guard = if guard.is_empty() {
                String::new()
            } else {
                format!("<{}>", guard.join(", "))
            };
            lines.push(format!(
                "{:<15} {}",
                instruction.mnemonic() + &guard,
                operands(
                    instruction,
                    [&name, &sent.join("|"), &right.join("|"), &constant]
                )
            ));
            sent = vec![name];
        }
        instruction
            .targets()
            .for_each(|target| names[target.index()].extend_from_slice(&sent));
    }
    for (number, register) in (0..)
        .zip(block.writes)
        .filter_map(|(number, write)| Some((number, write?)))
    {
        lines.push(format!(
            "{:<15} $g{}, {}",
            "write",
            register.0,
            names[Target {
                slot: Slot::Write,
                number
            }
            .index()]
            .join("|")
        ));
    }
    lines
}

fn operands(instruction: &Instruction, [result, left, right, constant]: [&str; 4]) -> String {
    let id = instruction.id;
    match instruction.opcode.form() {
        Form::Load => format!("{result}, {constant}({left}) L[{id}]"),
        Form::Store => format!("{constant}({left}), {right} S[{id}]"),
        Form::DirectBranch if instruction.opcode == Opcode::Scall => format!("B[{id}]"),
        Form::DirectBranch | Form::IndirectBranch => format!("{left}{constant} B[{id}]"),
        _ => [result, left, right, constant]
            .into_iter()
            .filter(|operand| !operand.is_empty())
            .collect::<Vec<_>>()
            .join(", "),
    }
}
