//! Sections.

use std::borrow::Cow;

use crate::ids::{SectionId, SymbolId};
use crate::reloc::Reloc;

bitflags::bitflags! {
    /// ELF's `sh_flags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SectionFlags: u32 {
        const WRITE = 1;
        const ALLOC = 2;
        const EXECUTE = 4;
        const MERGE = 0x10;
        const STRINGS = 0x20;
        const INFO_LINK = 0x40;
        const LINK_ORDER = 0x80;
        const GROUP = 0x200;
        const TLS = 0x400;
        /// Kept even if nothing refers to it.
        const RETAIN = 0x20_0000;
        const MIPS_NEAR_GP = 0x1000_0000;
        /// Left out of the linked program.
        const EXCLUDE = 0x8000_0000;
    }
}

impl SectionFlags {
    pub const CODE: SectionFlags = SectionFlags::ALLOC.union(SectionFlags::EXECUTE);
    pub const DATA: SectionFlags = SectionFlags::ALLOC.union(SectionFlags::WRITE);

    /// How `.section` spells them.
    pub const LETTERS: [(SectionFlags, char); 10] = [
        (SectionFlags::ALLOC, 'a'),
        (SectionFlags::WRITE, 'w'),
        (SectionFlags::EXECUTE, 'x'),
        (SectionFlags::MERGE, 'M'),
        (SectionFlags::STRINGS, 'S'),
        (SectionFlags::TLS, 'T'),
        (SectionFlags::GROUP, 'G'),
        (SectionFlags::LINK_ORDER, 'o'),
        (SectionFlags::RETAIN, 'R'),
        (SectionFlags::EXCLUDE, 'e'),
    ];
}

/// ELF's `sh_type`. Each machine has some of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionKind(pub u32);

impl SectionKind {
    pub const BITS: SectionKind = SectionKind(1);
    pub const NOTE: SectionKind = SectionKind(7);
    pub const ZEROS: SectionKind = SectionKind(8);
    pub const INIT_ARRAY: SectionKind = SectionKind(14);
    pub const FINI_ARRAY: SectionKind = SectionKind(15);
    pub const PREINIT_ARRAY: SectionKind = SectionKind(16);
    pub const X86_UNWIND: SectionKind = SectionKind(0x7000_0001);

    /// How `.section` spells them.
    pub const NAMES: [(SectionKind, &'static str); 7] = [
        (SectionKind::BITS, "progbits"),
        (SectionKind::ZEROS, "nobits"),
        (SectionKind::NOTE, "note"),
        (SectionKind::INIT_ARRAY, "init_array"),
        (SectionKind::FINI_ARRAY, "fini_array"),
        (SectionKind::PREINIT_ARRAY, "preinit_array"),
        (SectionKind::X86_UNWIND, "unwind"),
    ];
}

/// A section's name, with the properties it gets when it is first used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SectionName<'a> {
    pub name: Cow<'a, str>,
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub entry_size: u32,
}

impl<'a> SectionName<'a> {
    pub fn new(
        name: impl Into<Cow<'a, str>>,
        kind: SectionKind,
        flags: SectionFlags,
    ) -> SectionName<'a> {
        SectionName {
            name: name.into(),
            kind,
            flags,
            entry_size: 0,
        }
    }

    /// Strings that are not loaded, and that the linker may merge.
    pub fn strings(name: &'a str) -> SectionName<'a> {
        let flags = SectionFlags::MERGE | SectionFlags::STRINGS;
        SectionName {
            entry_size: 1,
            ..SectionName::new(name, SectionKind::BITS, flags)
        }
    }

    /// A section with the properties that its name implies, by the conventions of ELF.
    pub fn conventional(name: impl Into<Cow<'a, str>>) -> SectionName<'a> {
        const NONE: SectionFlags = SectionFlags::empty();
        const DATA: SectionFlags = SectionFlags::DATA;
        const THREAD_DATA: SectionFlags = DATA.union(SectionFlags::TLS);
        const FAMILIES: [(&str, SectionKind, SectionFlags); 15] = [
            (".text", SectionKind::BITS, SectionFlags::CODE),
            (".init", SectionKind::BITS, SectionFlags::CODE),
            (".fini", SectionKind::BITS, SectionFlags::CODE),
            (".rodata", SectionKind::BITS, SectionFlags::ALLOC),
            (".data", SectionKind::BITS, DATA),
            (".sdata", SectionKind::BITS, DATA),
            (".bss", SectionKind::ZEROS, DATA),
            (".sbss", SectionKind::ZEROS, DATA),
            (".tdata", SectionKind::BITS, THREAD_DATA),
            (".tbss", SectionKind::ZEROS, THREAD_DATA),
            (".init_array", SectionKind::INIT_ARRAY, DATA),
            (".fini_array", SectionKind::FINI_ARRAY, DATA),
            (".preinit_array", SectionKind::PREINIT_ARRAY, DATA),
            (".note.GNU-stack", SectionKind::BITS, NONE),
            (".note", SectionKind::NOTE, NONE),
        ];
        let name = name.into();
        let is_member = |family: &str| {
            let rest = name.strip_prefix(family);
            // The code of `.init` is one function, so that name has no family.
            let has_members = !matches!(family, ".init" | ".fini");
            rest.is_some_and(|rest| rest.is_empty() || (has_members && rest.starts_with('.')))
        };
        match FAMILIES.iter().find(|(family, ..)| is_member(family)) {
            Some(&(_, kind, flags)) => SectionName::new(name, kind, flags),
            None => SectionName::new(name, SectionKind::BITS, NONE),
        }
    }
}

/// Sections with the same signature are kept or dropped together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub signature: SymbolId,
    /// The linker keeps only the first group with this signature.
    pub is_comdat: bool,
}

#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub name: SectionName<'a>,
    /// In bytes.
    pub align: u32,
    /// Empty in a section of zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    /// On MIPS their order carries meaning.
    pub relocs: Vec<Reloc>,
    pub group: Option<Group>,
    /// The section whose order this one follows, under [`SectionFlags::LINK_ORDER`].
    pub follows: Option<SectionId>,
}

impl<'a> Section<'a> {
    pub fn new(name: SectionName<'a>) -> Section<'a> {
        Section {
            name,
            align: 1,
            bytes: Vec::new(),
            size: 0,
            relocs: Vec::new(),
            group: None,
            follows: None,
        }
    }
}
