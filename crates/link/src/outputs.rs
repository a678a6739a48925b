//! The sections of the output, and their order.

use cranelift_entity::PrimaryMap;

use crate::elf::*;
use crate::sections::{OutputId, SectionId};

pub struct OutputSection<'a> {
    pub name: &'a [u8],
    pub kind: u32,
    pub flags: u32,
    pub align: u64,
    pub entry_size: u64,
    pub size: u64,
    /// What the linker itself puts at its start.
    pub contents: Vec<u8>,
    pub members: Vec<SectionId>,
    /// The standard section that it is, or that it comes after.
    pub anchor: OutputId,
    /// The field `sh_info` of its header.
    pub info: u32,
    pub address: u64,
    pub file_offset: u64,
    /// Its number in the file. One that is empty has none of its own, and takes a neighbour's.
    pub index: u16,
}

impl<'a> OutputSection<'a> {
    pub fn new(name: &'a [u8], kind: u32, flags: u32, anchor: OutputId) -> OutputSection<'a> {
        OutputSection {
            name,
            kind,
            flags,
            align: 1,
            entry_size: 0,
            size: 0,
            contents: Vec::new(),
            members: Vec::new(),
            anchor,
            info: 0,
            address: 0,
            file_offset: 0,
            index: 0,
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn end(&self) -> u64 {
        self.address + self.size
    }

    pub fn is_empty(&self) -> bool {
        self.size == 0
    }

    pub fn has_contents(&self) -> bool {
        self.kind != SHT_NOBITS
    }

    /// Where its bytes lie in the file.
    pub fn file_range(&self) -> std::ops::Range<usize> {
        if !self.has_contents() || self.is_empty() {
            return 0..0;
        }
        self.file_offset as usize..(self.file_offset + self.size) as usize
    }

    /// Sets aside room at the end, and returns its offset.
    pub fn allocate(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.size.next_multiple_of(align);
        self.size = offset + size;
        self.align = self.align.max(align);
        offset
    }

    /// Makes `bytes` all that it holds.
    pub fn set(&mut self, bytes: Vec<u8>) {
        self.size = bytes.len() as u64;
        self.contents = bytes;
    }
}

const READ: u32 = SHF_ALLOC;
const RUN: u32 = SHF_ALLOC | SHF_EXECINSTR;
const WRITE: u32 = SHF_ALLOC | SHF_WRITE;
const THREAD: u32 = WRITE | SHF_TLS;

macro_rules! standard_sections {
    ($($id:ident $name:literal $kind:ident $flags:tt $align:literal $entry_size:tt;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($id),* }
        $(pub const $id: OutputId = OutputId(Number::$id as u32);)*

        /// The sections that every link starts with. Those that stay empty are left out.
        pub fn standard<'a>() -> PrimaryMap<OutputId, OutputSection<'a>> {
            PrimaryMap::from_iter([$(OutputSection {
                align: $align,
                entry_size: $entry_size,
                ..OutputSection::new($name.as_bytes(), $kind, $flags, $id)
            }),*])
        }
    };
}

// In the order of the file: the name, the type, the flags, the alignment and the size of an entry.
standard_sections! {
    INTERP          ".interp"               SHT_PROGBITS        READ    1   0;
    PROPERTIES      ".note.gnu.property"    SHT_NOTE            READ    8   0;
    BUILD_ID        ".note.gnu.build-id"    SHT_NOTE            READ    4   0;
    HASH            ".hash"                 SHT_HASH            READ    8   4;
    GNU_HASH        ".gnu.hash"             SHT_GNU_HASH        READ    8   0;
    DYNSYM          ".dynsym"               SHT_DYNSYM          READ    8   SYMBOL_BYTES;
    DYNSTR          ".dynstr"               SHT_STRTAB          READ    1   0;
    VERSIONS        ".gnu.version"          SHT_GNU_VERSYM      READ    2   2;
    OWN_VERSIONS    ".gnu.version_d"        SHT_GNU_VERDEF      READ    8   0;
    NEEDED_VERSIONS ".gnu.version_r"        SHT_GNU_VERNEED     READ    8   0;
    RELA_DYN        ".rela.dyn"             SHT_RELA            READ    8   RELOCATION_BYTES;
    RELA_PLT        ".rela.plt"             SHT_RELA            READ    8   RELOCATION_BYTES;
    INIT            ".init"                 SHT_PROGBITS        RUN     1   0;
    PLT             ".plt"                  SHT_PROGBITS        RUN     16  16;
    SECOND_PLT      ".plt.sec"              SHT_PROGBITS        RUN     16  16;
    TEXT            ".text"                 SHT_PROGBITS        RUN     1   0;
    FINI            ".fini"                 SHT_PROGBITS        RUN     1   0;
    RODATA          ".rodata"               SHT_PROGBITS        READ    1   0;
    FRAME_INDEX     ".eh_frame_hdr"         SHT_PROGBITS        READ    4   0;
    FRAMES          ".eh_frame"             SHT_PROGBITS        READ    8   0;
    TDATA           ".tdata"                SHT_PROGBITS        THREAD  1   0;
    TBSS            ".tbss"                 SHT_NOBITS          THREAD  1   0;
    PREINIT_ARRAY   ".preinit_array"        SHT_PREINIT_ARRAY   WRITE   8   8;
    INIT_ARRAY      ".init_array"           SHT_INIT_ARRAY      WRITE   8   8;
    FINI_ARRAY      ".fini_array"           SHT_FINI_ARRAY      WRITE   8   8;
    RELRO_DATA      ".data.rel.ro"          SHT_PROGBITS        WRITE   1   0;
    DYNAMIC         ".dynamic"              SHT_DYNAMIC         WRITE   8   DYNAMIC_BYTES;
    GOT             ".got"                  SHT_PROGBITS        WRITE   8   8;
    GOT_PLT         ".got.plt"              SHT_PROGBITS        WRITE   8   8;
    DATA            ".data"                 SHT_PROGBITS        WRITE   1   0;
    BSS             ".bss"                  SHT_NOBITS          WRITE   1   0;
    IMAGE_END       ""                      SHT_NOBITS          WRITE   1   0;
    COMMENT         ".comment"              SHT_PROGBITS        0       1   0;
    SYMTAB          ".symtab"               SHT_SYMTAB          0       8   SYMBOL_BYTES;
    STRTAB          ".strtab"               SHT_STRTAB          0       1   0;
    SHSTRTAB        ".shstrtab"             SHT_STRTAB          0       1   0;
}

/// The section that a header's field `sh_link` names.
pub fn linked_to(section: OutputId) -> Option<OutputId> {
    match section {
        HASH | GNU_HASH | VERSIONS | RELA_DYN | RELA_PLT => Some(DYNSYM),
        DYNSYM | OWN_VERSIONS | NEEDED_VERSIONS | DYNAMIC => Some(DYNSTR),
        SYMTAB => Some(STRTAB),
        _ => None,
    }
}
