//! Which section each global goes in.

use std::borrow::Cow;

use planum_ir::{Data, FunctionInfo, Global, GlobalKind, Variable};
use planum_target::{OptLevel, Relocation, Settings};

/// ELF's `sh_flags`.
pub mod flags {
    pub const WRITE: u32 = 1;
    pub const ALLOC: u32 = 2;
    pub const EXECUTE: u32 = 4;
    pub const MERGE: u32 = 0x10;
    pub const STRINGS: u32 = 0x20;
    pub const INFO_LINK: u32 = 0x40;
    pub const TLS: u32 = 0x400;
    /// Left out of the linked program.
    pub const EXCLUDE: u32 = 0x8000_0000;
}
use flags::*;

/// Holds an object's own bytecode, for link-time optimization.
pub const IR_SECTION: &str = ".planum.ir";

/// ELF's `sh_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionKind(pub u32);

impl SectionKind {
    pub const BITS: SectionKind = SectionKind(1);
    pub const NOTE: SectionKind = SectionKind(7);
    pub const ZEROS: SectionKind = SectionKind(8);
    pub const INIT_ARRAY: SectionKind = SectionKind(14);
    pub const FINI_ARRAY: SectionKind = SectionKind(15);
    pub const PREINIT_ARRAY: SectionKind = SectionKind(16);
}

/// A section's name, with the properties it gets when it is first used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SectionName<'a> {
    pub name: Cow<'a, str>,
    pub kind: SectionKind,
    pub flags: u32,
    pub entry_size: u32,
}

impl<'a> SectionName<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, kind: SectionKind, flags: u32) -> SectionName<'a> {
        SectionName {
            name: name.into(),
            kind,
            flags,
            entry_size: 0,
        }
    }

    /// A section for `global` alone, if that is wanted.
    fn split(mut self, global: &Global, wanted: bool) -> SectionName<'a> {
        if wanted && let Some(name) = &global.name {
            self.name = format!("{}.{name}", self.name).into();
        }
        self
    }
}

pub(super) fn of_function<'a>(global: &'a Global, settings: &Settings) -> SectionName<'a> {
    let name = global.section.as_deref();
    SectionName::new(name.unwrap_or(".text"), SectionKind::BITS, ALLOC | EXECUTE)
        .split(global, settings.function_sections && name.is_none())
}

/// Where a function's constants and jump tables go. They follow it when unused sections are
/// dropped.
pub(super) fn of_pool(function: &Global, settings: &Settings) -> SectionName<'static> {
    SectionName::new(".rodata", SectionKind::BITS, ALLOC)
        .split(function, settings.function_sections)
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
        (true, _) if zero => (".tbss", SectionKind::ZEROS, ALLOC | WRITE | TLS),
        (true, _) => (".tdata", SectionKind::BITS, ALLOC | WRITE | TLS),
        (false, true) if relocated => (".data.rel.ro", SectionKind::BITS, ALLOC | WRITE),
        (false, true) => (".rodata", SectionKind::BITS, ALLOC),
        (false, false) if zero => (".bss", SectionKind::ZEROS, ALLOC | WRITE),
        (false, false) => (".data", SectionKind::BITS, ALLOC | WRITE),
    };
    if let Some(chosen) = global.section.as_deref() {
        let flags = if chosen == IR_SECTION { EXCLUDE } else { flags };
        return SectionName::new(chosen, kind_by_name(chosen, zero), flags);
    }
    if variable.mergeable
        && settings.opt_level != OptLevel::O0
        && global.align.bytes() == 1
        && is_string(data)
    {
        return SectionName {
            entry_size: 1,
            ..SectionName::new(".rodata.str1.1", kind, ALLOC | MERGE | STRINGS)
        };
    }
    SectionName::new(name, kind, flags).split(global, settings.data_sections)
}

/// The kind that the assembler gives a section of this name.
fn kind_by_name(name: &str, zero: bool) -> SectionKind {
    let family = |prefix: &str| {
        name.strip_prefix(prefix)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    match () {
        _ if zero && (family(".bss") || family(".tbss")) => SectionKind::ZEROS,
        _ if family(".init_array") => SectionKind::INIT_ARRAY,
        _ if family(".fini_array") => SectionKind::FINI_ARRAY,
        _ if family(".preinit_array") => SectionKind::PREINIT_ARRAY,
        _ if family(".note") => SectionKind::NOTE,
        _ => SectionKind::BITS,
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
        Some(SectionName::new(name, kind, ALLOC | WRITE))
    })
}
