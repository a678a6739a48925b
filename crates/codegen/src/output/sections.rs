//! Which section each global goes in.

use std::borrow::Cow;

use planum_ir::{Data, FunctionInfo, Global, GlobalKind, Variable};
use planum_object::{SectionFlags, SectionKind, SectionName};
use planum_target::{OptLevel, Relocation, Settings};

use crate::references::is_small;

/// Holds an object's own bytecode, for link-time optimization.
pub const IR_SECTION: &str = ".planum.ir";
/// Holds the flags that an object was compiled with, and is not loaded.
pub const FLAGS_SECTION: &str = ".GCC.command.line";

/// Says whether the stack must be executable.
pub(super) fn stack_note(functions: &[crate::FunctionCode]) -> SectionName<'static> {
    let mut note = SectionName::conventional(".note.GNU-stack");
    note.flags.set(
        SectionFlags::EXECUTE,
        functions.iter().any(|code| code.runs_code_on_stack),
    );
    note
}

/// A section for `global` alone, if that is wanted.
fn split<'a>(mut section: SectionName<'a>, global: &Global, is_wanted: bool) -> SectionName<'a> {
    if is_wanted && let Some(name) = &global.name {
        section.name = format!("{}.{name}", section.name).into();
    }
    section
}

pub(super) fn of_function<'a>(global: &'a Global, settings: &Settings) -> SectionName<'a> {
    let code = |name| SectionName::new(name, SectionKind::BITS, SectionFlags::CODE);
    match global.section.as_deref() {
        Some(chosen) => as_directive(chosen).unwrap_or_else(|| code(chosen)),
        None => split(code(".text"), global, settings.function_sections),
    }
}

/// Where a function's constants and jump tables go. They follow it when unused sections are
/// dropped.
pub(super) fn of_pool(function: &Global, settings: &Settings) -> SectionName<'static> {
    let constants = SectionName::new(".rodata", SectionKind::BITS, SectionFlags::ALLOC);
    split(constants, function, settings.function_sections)
}

pub(super) fn of_variable<'a>(
    global: &'a Global,
    variable: &Variable,
    data: &Data,
    settings: &Settings,
) -> SectionName<'a> {
    let zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    let relocated = settings.relocation != Relocation::Static
        && data.relocs.iter().any(|reloc| reloc.minus.is_none());
    let (name, kind, flags) = match (variable.thread_local.is_some(), variable.constant) {
        (true, _) if zero => (
            ".tbss",
            SectionKind::ZEROS,
            SectionFlags::DATA | SectionFlags::TLS,
        ),
        (true, _) => (
            ".tdata",
            SectionKind::BITS,
            SectionFlags::DATA | SectionFlags::TLS,
        ),
        _ if is_small(global, settings) && zero => {
            (".sbss", SectionKind::ZEROS, SectionFlags::DATA)
        }
        _ if is_small(global, settings) => (".sdata", SectionKind::BITS, SectionFlags::DATA),
        (false, true) if relocated => (".data.rel.ro", SectionKind::BITS, SectionFlags::DATA),
        (false, true) => (".rodata", SectionKind::BITS, SectionFlags::ALLOC),
        (false, false) if zero => (".bss", SectionKind::ZEROS, SectionFlags::DATA),
        (false, false) => (".data", SectionKind::BITS, SectionFlags::DATA),
    };
    if let Some(chosen) = global.section.as_deref() {
        if let Some(section) = as_directive(chosen) {
            return section;
        }
        let flags = match chosen {
            IR_SECTION => SectionFlags::EXCLUDE,
            FLAGS_SECTION => SectionFlags::empty(),
            planum_ir::Global::RETAINED_SECTION => SectionFlags::DATA | SectionFlags::RETAIN,
            _ => flags,
        };
        return SectionName::new(chosen, kind_by_name(chosen, zero), flags);
    }
    if variable.mergeable
        && settings.opt_level != OptLevel::O0
        && global.align.bytes() == 1
        && is_string(data)
    {
        return SectionName {
            entry_size: 1,
            ..SectionName::new(
                ".rodata.str1.1",
                kind,
                flags | SectionFlags::MERGE | SectionFlags::STRINGS,
            )
        };
    }
    split(
        SectionName::new(name, kind, flags),
        global,
        settings.data_sections,
    )
}

/// gcc pastes a section's name into a directive, so programs write `name,"flags",@kind #` to pick
/// their own flags and make a comment of gcc's. This reads such a name as the assembler would.
fn as_directive(chosen: &str) -> Option<SectionName<'_>> {
    let end = chosen
        .find(['#', '\n', ';'])
        .or_else(|| chosen.find("//"))?;
    let mut fields = chosen[..end].split(',').map(str::trim);
    let mut section = SectionName::conventional(fields.next()?);
    if let Some(letters) = fields.next() {
        let is_named = |row: &&(SectionFlags, char)| letters.contains(row.1);
        let named = SectionFlags::LETTERS.iter().filter(is_named);
        section.flags = named.map(|&(flag, _)| flag).collect();
    }
    if let Some(kind) = fields.next() {
        let name = kind.trim_start_matches(['@', '%']);
        section.kind = SectionKind::NAMES.iter().find(|row| row.1 == name)?.0;
    }
    if let Some(size) = fields.next() {
        section.entry_size = size.parse().ok()?;
    }
    Some(section)
}

/// The kind that the assembler gives a section of this name.
fn kind_by_name(name: &str, is_zero: bool) -> SectionKind {
    match SectionName::conventional(name).kind {
        SectionKind::ZEROS if !is_zero => SectionKind::BITS,
        kind => kind,
    }
}

/// Whether its only zero byte is its last.
fn is_string(data: &Data) -> bool {
    let length = data
        .bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(data.bytes.len());
    data.relocs.is_empty() && length as u64 + 1 == data.size
}

/// The arrays that hold the address of a constructor or destructor.
pub(super) fn of_startup(global: &Global) -> impl Iterator<Item = SectionName<'static>> {
    let (constructor, destructor) = match global.kind {
        GlobalKind::Function(FunctionInfo {
            constructor,
            destructor,
            ..
        }) if global.is_defined() => (constructor, destructor),
        _ => (None, None),
    };
    let arrays = [
        (constructor, ".init_array", SectionKind::INIT_ARRAY),
        (destructor, ".fini_array", SectionKind::FINI_ARRAY),
    ];
    arrays.into_iter().filter_map(|(priority, array, kind)| {
        let name = match priority? {
            u16::MAX => Cow::from(array),
            priority => format!("{array}.{priority:05}").into(),
        };
        Some(SectionName::new(name, kind, SectionFlags::DATA))
    })
}
