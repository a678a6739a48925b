//! The record of each target.

use crate::record::{
    Architecture, Convention, Endian, ExtraAlignment, Features, InlineAssembly, Layout, LongDouble,
    Macros, Record, System, VaList,
};

const LINUX_MACROS: &[&str] = &[
    "__ELF__ 1",
    "__linux__ 1",
    "__linux 1",
    "__gnu_linux__ 1",
    "__unix__ 1",
    "__unix 1",
];

pub const X86_64: Record = Record {
    triple: "x86_64-linux-gnu",
    architecture: Architecture::X86_64,
    layout: Layout {
        endian: Endian::Little,
        pointer_bytes: 8,
        max_align: 16,
        char_is_unsigned: false,
        long_double: LongDouble::X87,
        has_int128: true,
        has_float128: true,
        has_legacy_nan: false,
        extra_alignment: ExtraAlignment::LargeArrays(16),
    },
    convention: Convention {
        va_list: VaList::X86_64,
        unprototyped_calls_are_variadic: true,
        evaluates_last_argument_first: true,
        has_frame_chain: true,
        typedefs_align_arguments: false,
        thread_offset_bias: 0,
    },
    features: Features {
        max_atomic_bytes: 8,
        vector_bytes: Some(16),
        has_fast_unaligned_access: true,
        has_scaled_index: true,
        has_memory_operands: true,
        has_short_offsets: false,
        has_delay_slots: false,
    },
    inline_assembly: InlineAssembly {
        special_characters: "%{|}",
        memory_constraints: "moV<>",
        stack_pointer_names: &["rsp", "esp", "sp"],
    },
    macros: Macros {
        machine: &[
            "__GCC_ASM_FLAG_OUTPUTS__ 1",
            "__x86_64__ 1",
            "__x86_64 1",
            "__amd64__ 1",
            "__amd64 1",
            "__k8 1",
            "__k8__ 1",
            "__code_model_small__ 1",
            "__SSE__ 1",
            "__SSE2__ 1",
            "__SSE_MATH__ 1",
            "__SSE2_MATH__ 1",
            "__SIZEOF_INT128__ 16",
            "__SIZEOF_FLOAT128__ 16",
            "__REGISTER_PREFIX__",
        ],
        system: LINUX_MACROS,
        gnu_only: &["linux 1", "unix 1"],
    },
    system: Some(System {
        machine: "x86_64",
        debian_architecture: "amd64",
        assembler_arguments: &["--64"],
        linker_arguments: &["-m", "elf_x86_64", "--hash-style=gnu"],
        loader: "/lib64/ld-linux-x86-64.so.2",
        plain_library_folders: &["/usr/lib64", "/lib64"],
        got_symbols_are_dynamic: false,
        shadow_offset: Some(0x7fff_8000),
    }),
};

pub const MIPS_LITTLE: Record = mips(
    "mipsel-linux-gnu",
    Endian::Little,
    System {
        machine: "mipsel",
        debian_architecture: "mipsel",
        assembler_arguments: &["-EL", "-mabi=32"],
        linker_arguments: &["-EL", "-m", "elf32ltsmip"],
        loader: "/lib/ld.so.1",
        plain_library_folders: &[],
        got_symbols_are_dynamic: true,
        shadow_offset: None,
    },
);

pub const MIPS_BIG: Record = mips(
    "mips-linux-gnu",
    Endian::Big,
    System {
        machine: "mips",
        debian_architecture: "mips",
        assembler_arguments: &["-EB", "-mabi=32"],
        linker_arguments: &["-EB", "-m", "elf32btsmip"],
        loader: "/lib/ld.so.1",
        plain_library_folders: &[],
        got_symbols_are_dynamic: true,
        shadow_offset: None,
    },
);

/// MIPS32 with the o32 ABI. The macros that name the byte order follow from `endian`.
const fn mips(triple: &'static str, endian: Endian, system: System) -> Record {
    Record {
        triple,
        architecture: Architecture::Mips,
        layout: Layout {
            endian,
            pointer_bytes: 4,
            max_align: 8,
            char_is_unsigned: false,
            long_double: LongDouble::Double,
            has_int128: false,
            has_float128: false,
            has_legacy_nan: true,
            // gcc does this, and programs get away with reading words from arrays of `char`.
            extra_alignment: ExtraAlignment::AggregatesToWord,
        },
        convention: Convention {
            va_list: VaList::Pointer,
            unprototyped_calls_are_variadic: false,
            evaluates_last_argument_first: false,
            has_frame_chain: false,
            typedefs_align_arguments: true,
            thread_offset_bias: 0x8000,
        },
        features: Features {
            max_atomic_bytes: 4,
            vector_bytes: None,
            has_fast_unaligned_access: false,
            has_scaled_index: false,
            has_memory_operands: false,
            has_short_offsets: true,
            has_delay_slots: true,
        },
        inline_assembly: InlineAssembly {
            special_characters: "%",
            memory_constraints: "moV<>RZCD",
            stack_pointer_names: &["$29", "$sp", "29", "sp"],
        },
        macros: Macros {
            machine: &[
                "_R3000 1",
                "__R3000 1",
                "__R3000__ 1",
                "__mips__ 1",
                "_mips 1",
                "_ABIO32 1",
                "__mips_no_lxc1_sxc1 1",
                "__mips_no_madd4 1",
                "__mips 32",
                "_MIPS_SZINT 32",
                "_MIPS_SZLONG 32",
                "_MIPS_SZPTR 32",
                "_MIPS_SIM _ABIO32",
                "_MIPS_ISA _MIPS_ISA_MIPS32",
                "_MIPS_FPSET 16",
                "__REGISTER_PREFIX__ $",
            ],
            system: LINUX_MACROS,
            gnu_only: &["linux 1", "unix 1", "mips 1", "R3000 1"],
        },
        system: Some(system),
    }
}

pub const TRIPS: Record = Record {
    triple: "trips",
    architecture: Architecture::Trips,
    layout: Layout {
        endian: Endian::Big,
        pointer_bytes: 8,
        max_align: 8,
        char_is_unsigned: false,
        long_double: LongDouble::Double,
        has_int128: true,
        has_float128: false,
        has_legacy_nan: false,
        extra_alignment: ExtraAlignment::AggregatesToWord,
    },
    convention: Convention {
        va_list: VaList::Pointer,
        unprototyped_calls_are_variadic: false,
        evaluates_last_argument_first: false,
        has_frame_chain: false,
        typedefs_align_arguments: false,
        thread_offset_bias: 0,
    },
    features: Features {
        max_atomic_bytes: 8,
        vector_bytes: None,
        has_fast_unaligned_access: false,
        has_scaled_index: false,
        has_memory_operands: false,
        has_short_offsets: false,
        has_delay_slots: false,
    },
    inline_assembly: InlineAssembly {
        special_characters: "%",
        memory_constraints: "moV<>",
        stack_pointer_names: &[],
    },
    macros: Macros {
        machine: &["__trips__ 1", "__SIZEOF_INT128__ 16"],
        system: &[],
        gnu_only: &[],
    },
    system: None,
};
