//! Puts each input section into an output section, as GNU ld's default script does, and keeps one
//! copy of each string or constant that may be merged.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::elf::{self, has_stem, text};
use crate::failure::{Result, unsupported};
use crate::outputs::{self, OutputSection};
use crate::sections::{OutputId, Piece, Section, SectionId};
use crate::state::State;

/// `NAME` and `NAME.ANYTHING` go to the standard section `NAME`. The first that fits wins.
const GATHERED_BY_STEM: [OutputId; 9] = [
    outputs::TEXT,
    outputs::RODATA,
    outputs::RELRO_DATA,
    outputs::DATA,
    outputs::BSS,
    outputs::TDATA,
    outputs::TBSS,
    outputs::INIT_ARRAY,
    outputs::FINI_ARRAY,
];
const GATHERED_BY_NAME: [OutputId; 5] = [
    outputs::FRAMES,
    outputs::COMMENT,
    outputs::INIT,
    outputs::FINI,
    outputs::PREINIT_ARRAY,
];

/// Code that runs at the same times lies together, in this order, before all other code.
const KINDS_OF_CODE: [&[u8]; 4] = [
    b".text.unlikely",
    b".text.exit",
    b".text.startup",
    b".text.hot",
];

const ACCESS_FLAGS: u32 = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS;
const MERGE_FLAGS: u32 = elf::SHF_MERGE | elf::SHF_STRINGS;

const SIGNATURE: &str = concat!("Linker: planum ", env!("CARGO_PKG_VERSION"), "\0");

pub fn place_sections(state: &mut State<'_, '_>) -> Result<()> {
    let standard_count = state.outputs.len();
    choose_outputs(state, standard_count)?;
    state.outputs[outputs::COMMENT].set(SIGNATURE.into());
    for id in state.outputs.keys() {
        if id.index() >= standard_count {
            settle_orphan(state, id)?;
        }
        sort_members(state, id)?;
        // Its records are placed one by one, later.
        if id != outputs::FRAMES {
            allocate_members(state, id);
        }
    }
    if state.options.is_shared() && !state.outputs[outputs::PREINIT_ARRAY].is_empty() {
        return unsupported("a .preinit_array in a shared library");
    }
    Ok(())
}

fn choose_outputs(state: &mut State<'_, '_>, standard_count: usize) -> Result<()> {
    let mut orphans = FxHashMap::default();
    for (id, section) in state.sections.iter_mut() {
        if !section.is_kept {
            continue;
        }
        let all = &mut state.outputs;
        let by_stem = |id: &OutputId| has_stem(section.name, all[*id].name);
        let by_name = |id: &OutputId| section.name == all[*id].name;
        let standard = GATHERED_BY_STEM.into_iter().find(by_stem);
        let standard = standard.or_else(|| GATHERED_BY_NAME.into_iter().find(by_name));
        let is_fit = match standard {
            Some(output) => fits(section, &all[output]),
            None => {
                let mut made_here = all.values().take(standard_count);
                !section.has(elf::SHF_TLS) && !made_here.any(|other| other.name == section.name)
            }
        };
        if !is_fit {
            let object = &state.objects[section.object].name;
            return unsupported(format!("the section {} of {object}", text(section.name)));
        }
        let output = standard.unwrap_or_else(|| {
            let name = orphan_name(section.name);
            let new = || all.push(OutputSection::new(name, section.kind, 0, outputs::DATA));
            *orphans.entry(name).or_insert_with(new)
        });
        section.output = Some(output);
        all[output].members.push(id);
    }
    Ok(())
}

fn orphan_name(name: &[u8]) -> &[u8] {
    const EXCEPTION_TABLES: &[u8] = b".gcc_except_table";
    if has_stem(name, EXCEPTION_TABLES) {
        return EXCEPTION_TABLES;
    }
    name
}

/// Whether a standard section allows all that `section` needs.
fn fits(section: &Section<'_>, output: &OutputSection<'_>) -> bool {
    section.flags & ACCESS_FLAGS & !output.flags == 0
        && section.has(elf::SHF_TLS) == output.has(elf::SHF_TLS)
        && section.is_loaded() == output.has(elf::SHF_ALLOC)
        && (output.has_contents() || section.bytes.is_empty())
}

/// Gives a section that is not standard the rights of all its members, and a place to suit them.
fn settle_orphan(state: &mut State<'_, '_>, id: OutputId) -> Result<()> {
    let output = &mut state.outputs[id];
    for &member in &output.members {
        let section = &state.sections[member];
        output.flags |= section.flags & ACCESS_FLAGS;
        if section.kind != output.kind {
            output.kind = elf::SHT_PROGBITS;
        }
    }
    let is_writable = output.has(elf::SHF_WRITE);
    output.anchor = match (output.has(elf::SHF_EXECINSTR), is_writable) {
        _ if !output.has(elf::SHF_ALLOC) => outputs::COMMENT,
        (true, true) => return unsupported(format!("the writable code in {}", text(output.name))),
        (true, false) => outputs::TEXT,
        (false, true) if output.has_contents() => outputs::DATA,
        (false, true) => outputs::BSS,
        (false, false) if output.kind == elf::SHT_NOTE => outputs::BUILD_ID,
        (false, false) => outputs::RODATA,
    };
    // Only at the end of the image can zeros be left out of the file.
    if !output.has_contents() && output.anchor != outputs::BSS {
        output.kind = elf::SHT_PROGBITS;
    }
    Ok(())
}

fn sort_members(state: &mut State<'_, '_>, id: OutputId) -> Result<()> {
    let sections = &state.sections;
    let output = &mut state.outputs[id];
    match id {
        outputs::TEXT => output.members.sort_by_cached_key(|&member| {
            let is_of = |kind: &&[u8]| has_stem(sections[member].name, kind);
            KINDS_OF_CODE.iter().position(is_of).unwrap_or(usize::MAX)
        }),
        outputs::INIT_ARRAY | outputs::FINI_ARRAY => {
            let stem = output.name.len();
            let priority_of = |&member: &SectionId| match &sections[member].name[stem..] {
                [] => Some(u32::MAX),
                [_, digits @ ..] => text(digits).parse().ok(),
            };
            if output
                .members
                .iter()
                .any(|member| priority_of(member).is_none())
            {
                return unsupported("a constructor whose priority is no number");
            }
            output.members.sort_by_key(priority_of);
        }
        _ => {}
    }
    Ok(())
}

fn allocate_members(state: &mut State<'_, '_>, id: OutputId) {
    let output = &mut state.outputs[id];
    let members = std::mem::take(&mut output.members);
    let mut offsets: FxHashMap<&[u8], u64> = FxHashMap::default();
    for &member in &members {
        let section = &mut state.sections[member];
        let Some(mut pieces) = mergeable_pieces(section) else {
            section.offset = output.allocate(section.size, section.align);
            continue;
        };
        offsets.reserve(pieces.len());
        for piece in &mut pieces {
            let bytes = &section.bytes[piece.input_offset as usize..][..piece.size as usize];
            // Code may count on any alignment that the piece had in its object.
            let align = 1 << (section.align | u64::from(piece.input_offset)).trailing_zeros();
            let size = piece.size.into();
            let offset = offsets
                .entry(bytes)
                .or_insert_with(|| output.allocate(size, align));
            if !offset.is_multiple_of(align) {
                *offset = output.allocate(size, align);
            }
            output.align = output.align.max(align);
            piece.output_offset = Some(*offset);
        }
        section.pieces = pieces;
    }
    // Tools that rewrite strings, such as dwz, look for these flags.
    let mut merging = members.iter().map(|&member| {
        let section = &state.sections[member];
        (section.flags & MERGE_FLAGS, section.entry_size)
    });
    if let Some((flags @ 1.., entry_size)) = merging.next()
        && merging.all(|other| other == (flags, entry_size))
    {
        output.flags |= flags;
        output.entry_size = entry_size;
    }
    output.members = members;
}

/// The strings or constants of a section, if others like them may stand for them.
fn mergeable_pieces(section: &Section<'_>) -> Option<Vec<Piece>> {
    let unit = section.entry_size as usize;
    let may_merge = section.has(elf::SHF_MERGE)
        && !section.has(elf::SHF_WRITE)
        && section.relocations.is_empty()
        && !section.bytes.is_empty()
        && section.bytes.len().is_multiple_of(unit)
        && u32::try_from(section.bytes.len()).is_ok();
    if !may_merge {
        return None;
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < section.bytes.len() {
        let rest = &section.bytes[start..];
        let units = match (section.has(elf::SHF_STRINGS), unit) {
            (false, _) => 1,
            (true, 1) => 1 + memchr::memchr(0, rest)?,
            (true, _) => 1 + rest.chunks(unit).position(is_zero)?,
        };
        pieces.push(Piece {
            input_offset: start as u32,
            size: (units * unit) as u32,
            output_offset: None,
        });
        start += units * unit;
    }
    Some(pieces)
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
