//! Puts a file together.

mod body;

use planum_ir::{EntityRef, Module};

use self::body::{Draft, draft};
use crate::bytes::{Input, Put};
use crate::codes::{TARGETS, code};
use crate::globals::{write_data, write_globals};
use crate::shared::MAX_TYPES;
use crate::slots::{BodySlots, Census, ModuleSlots, numbers_of};
use crate::{MAGIC, VERSION, debug};

/// A device to do without, in order to measure what it saves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omit {
    Nothing,
    /// The result has the size that one numbering of all values would give, and cannot be read.
    Planes,
    Compaction,
}

/// Writes a verified module. The bytes do not depend on the number of threads.
pub fn write_module(module: &Module, threads: usize) -> Result<Vec<u8>, String> {
    write_without(module, threads, Omit::Nothing)
}

pub fn write_without(module: &Module, threads: usize, omit: Omit) -> Result<Vec<u8>, String> {
    let slots = ModuleSlots::compute(module);
    if slots.shared.types.len() > MAX_TYPES {
        return Err(format!("bytecode cannot hold more than {MAX_TYPES} types"));
    }
    let drafts = draft_all(module, &slots, threads, omit);
    let mut census = Census::default();
    for inst in drafts.iter().flat_map(Draft::insts) {
        if inst.may_share {
            census.count(inst.shape);
        }
    }
    let shapes: Vec<&[u8]> = census.ranked(2).collect();
    let codes = numbers_of(&shapes);

    let mut index = Vec::new();
    let mut bodies = Vec::new();
    let mut last_id = 0;
    index.index(drafts.len());
    for (func, draft) in module.functions.iter().zip(&drafts) {
        let start = bodies.len();
        bodies.extend_from_slice(&draft.prologue);
        for inst in draft.insts() {
            let code = codes.get(inst.shape).copied();
            bodies.optional(code);
            bodies.extend_from_slice(if code.is_some() { &[] } else { inst.shape });
            bodies.extend_from_slice(inst.payload);
        }
        bodies.extend_from_slice(&draft.names);
        bodies.extend_from_slice(&draft.positions);
        index.delta(&mut last_id, func.id.index());
        index.index(bodies.len() - start);
        index.extend(crc32fast::hash(&bodies[start..]).to_le_bytes());
    }
    let sections = [
        write_globals(module),
        write_data(module),
        slots.shared.write(&shapes),
        index,
    ];
    let mut sections: Vec<(Vec<u8>, u64)> = sections.into_iter().zip(1..).collect();
    if let Some(debug) = &module.debug {
        sections.push((debug::write_source(debug), debug::SECTION_ID));
    }

    let mut out = MAGIC.to_vec();
    out.number(VERSION);
    out.index(code(TARGETS, module.target));
    out.index(sections.len());
    for (section, id) in &sections {
        out.number(*id);
        out.index(section.len());
        out.extend(crc32fast::hash(section).to_le_bytes());
    }
    out.extend(crc32fast::hash(&out).to_le_bytes());
    for (section, _) in &sections {
        out.extend_from_slice(section);
    }
    out.extend_from_slice(&bodies);
    Ok(out)
}

fn draft_all(module: &Module, slots: &ModuleSlots, threads: usize, omit: Omit) -> Vec<Draft> {
    planum_base::threads::map(
        threads,
        &module.functions,
        BodySlots::default,
        |body_slots, func| draft(module, slots, body_slots, func, omit),
    )
}

/// Makes the checksums of a damaged file right again, so that a fuzzer gets past them.
/// `None` if the damage is to the frame that they hang on.
pub fn reseal(file: &mut [u8]) -> Option<()> {
    let original = file.to_vec();
    let mut input = Input::new(&original, 0);
    let entries = |input: &mut Input<'_>| {
        let entry = |input: &mut Input<'_>| {
            Ok((
                input.number()?,
                input.narrow::<usize>()?,
                input.part(4)?.offset(),
            ))
        };
        input.list(entry).ok()
    };
    let mut seal = |at: usize, covered: std::ops::Range<usize>| {
        let sum = crc32fast::hash(&file[covered]);
        file[at..at + 4].copy_from_slice(&sum.to_le_bytes());
    };
    input
        .take(MAGIC.len())
        .and(input.number())
        .and(input.number())
        .ok()?;
    let directory = entries(&mut input)?;
    let header_end = input.part(4).ok()?.offset();
    let sections = directory
        .iter()
        .map(|&(_, len, _)| input.part(len).ok())
        .collect::<Option<Vec<_>>>()?;
    for (_, len, at) in entries(&mut sections.get(crate::Section::Index as usize)?.clone())? {
        seal(at, input.part(len).ok()?.offset()..input.offset());
    }
    for (&(_, len, at), section) in directory.iter().zip(sections) {
        seal(at, section.offset()..section.offset() + len);
    }
    seal(header_end, 0..header_end);
    Some(())
}
