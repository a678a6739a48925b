//! Finds the parts of an executable, which has no sections and no relocations to name them by.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use planum_object::reloc::trips as reloc;
use planum_trips_isa::{CHUNK_BYTES, Executable, Form, Opcode, instruction_offset};

use super::{Part, quoted};

pub(super) fn parts_of_executable(program: &Executable) -> Vec<Part<'_>> {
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
    annotate_instructions(program, &mut code);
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

/// Gives each instruction its source line, and each direct branch the name of its target.
fn annotate_instructions(program: &Executable, code: &mut Part<'_>) {
    for (&start, named) in &code.blocks {
        for (number, instruction) in named.block.numbered() {
            let offset = start + instruction_offset(number) as u64;
            if let Some(place) = program.place_of(offset + u64::from(Executable::BASE)) {
                code.places.insert(offset, place);
            }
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
