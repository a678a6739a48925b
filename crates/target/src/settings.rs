//! The command-line choices that passes and back ends obey.

use crate::extensions::Extensions;
use crate::function::{FunctionOptions, OptLevel, Rules, StackProtector};
use crate::instrumentation::Instrumentation;
use crate::target::Target;

/// Where the code may be loaded, and whether its symbols can be replaced at load time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relocation {
    /// `-fno-pic`: an executable at a fixed address.
    Static,
    /// `-fPIE`: an executable at any address.
    #[default]
    Pie,
    /// `-fPIC`: a shared library, whose visible symbols can be interposed.
    Pic,
}

/// How a thread-local variable is found, from the most general way to the quickest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TlsModel {
    #[default]
    GlobalDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DwarfVersion {
    V2 = 2,
    V3,
    #[default]
    V4,
    V5,
}

/// Each has all the instructions of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MipsIsa {
    I,
    II,
    /// The releases of MIPS32.
    R1,
    #[default]
    R2,
}

impl MipsIsa {
    /// As `-march=` spells it.
    pub fn name(self) -> &'static str {
        ["mips1", "mips2", "mips32", "mips32r2"][self as usize]
    }

    pub fn level_and_revision(self) -> (u8, u8) {
        [(1, 0), (2, 0), (32, 1), (32, 2)][self as usize]
    }

    /// What planum uses of the instructions that a processor runs under o32.
    pub fn of_processor(name: &str) -> Option<MipsIsa> {
        const PROCESSORS: [(MipsIsa, &str); 4] = [
            (MipsIsa::I, "mips1 r2000 r3000 r3900"),
            (
                MipsIsa::II,
                "mips2 mips3 mips4 r6000 r4000 r4400 r4600 r4650 r4700 vr4100 vr4300 r4300 r5000 \
                 vr5000 r10000 loongson2e loongson2f",
            ),
            (
                MipsIsa::R1,
                "mips32 mips64 4kc 4km 4kp 4ksc 5kc 5kf 20kc sb1",
            ),
            (
                MipsIsa::R2,
                "mips32r2 mips32r3 mips32r5 mips64r2 4kec 4kem 4kep 4ksd m4k m14k m14kc m14ke m14kec \
                 m5100 m5101 24kc 24kf 24kf2_1 24kf1_1 24kec 24kef 24kef2_1 24kef1_1 34kc 34kf \
                 34kf2_1 34kf1_1 34kn 74kc 74kf 74kf2_1 74kf1_1 74kf3_2 1004kc 1004kf 1004kf2_1 \
                 1004kf1_1 interaptiv p5600 octeon",
            ),
        ];
        let has_name = |names: &str| {
            names
                .split_whitespace()
                .any(|own| own.eq_ignore_ascii_case(name))
        };
        let row = PROCESSORS.iter().find(|(_, names)| has_name(names));
        row.map(|&(isa, _)| isa)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MipsSettings {
    pub isa: MipsIsa,
    pub soft_float: bool,
    /// `-mfp32`: a double lies in an even register and the odd one after it.
    pub has_paired_floats: bool,
    /// `-mno-abicalls`: no GOT and no `$25` convention, for kernels and firmware.
    pub no_abicalls: bool,
    /// `-mxgot`: 32-bit offsets into the GOT.
    pub large_got: bool,
    pub no_zero_division_check: bool,
    /// `-mlong-calls`: a function may lie in another 256 MiB segment.
    pub long_calls: bool,
    /// `-G`: variables of up to this many bytes lie near `$gp`.
    pub small_data_bytes: u32,
    /// `-mno-gpopt`: those are still reached by their whole address.
    pub no_gp_offsets: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TripsSettings {
    pub no_hyperblocks: bool,
    /// Numbers a block's instructions in the order of their dataflow, without regard to the grid.
    pub place_in_order: bool,
    /// The splitter says what it did.
    pub remarks: bool,
    /// The limits of a block.
    pub instructions: u8,
    pub memory_ids: u8,
    pub exits: u8,
    /// Reads of one register bank, and likewise writes.
    pub per_bank: u8,
}

impl TripsSettings {
    /// The least limits under which any one operation, with its jump, is still a legal block.
    pub const LEAST: TripsSettings = TripsSettings {
        instructions: 12,
        memory_ids: 1,
        exits: 2,
        per_bank: 3,
        ..Self::PROTOTYPE
    };
    /// The prototype's limits, which are the most that the encoding holds.
    pub const PROTOTYPE: TripsSettings = TripsSettings {
        no_hyperblocks: false,
        place_in_order: false,
        remarks: false,
        instructions: 128,
        memory_ids: 32,
        exits: 8,
        per_bank: 8,
    };
}

impl Default for TripsSettings {
    fn default() -> TripsSettings {
        TripsSettings::PROTOTYPE
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub target: Target,
    pub environment: crate::Environment,
    pub opt_level: OptLevel,
    pub relocation: Relocation,
    /// The most general model that thread-locals may use.
    pub tls_model: TlsModel,
    pub stack_protector: StackProtector,
    pub rules: Rules,
    /// The instruction sets that may be used, beyond those of every processor.
    pub extensions: Extensions,
    /// `-ffixed-`: a bit for each general register that code must leave alone.
    pub fixed_registers: u32,
    /// `-mcmodel=kernel`: the program lies in the last 2 GiB of the address space.
    pub is_kernel: bool,
    /// `-m32` or `-m16`, which only assembly can have.
    pub is_i386: bool,
    pub no_unwind_tables: bool,
    /// `-fno-plt`: calls to other libraries go through the GOT.
    pub no_plt: bool,
    /// `-fno-ident`: objects do not name the compiler.
    pub no_ident: bool,
    /// `-falign-functions=`: a power of two, or else zero.
    pub function_align: u32,
    pub function_sections: bool,
    pub data_sections: bool,
    pub dwarf_version: DwarfVersion,
    pub instrumentation: Instrumentation,
    pub mips: MipsSettings,
    pub trips: TripsSettings,
}

impl Settings {
    /// These settings as they hold for one function.
    ///
    /// The command line may ask for more care than the function does, but only the function can
    /// give leave to be less exact. At `-O0` no function is optimized.
    #[inline]
    pub fn for_function(&self, options: &FunctionOptions) -> Settings {
        let opt_level = match options.level {
            Some(level) if self.opt_level != OptLevel::O0 => level,
            _ => self.opt_level,
        };
        Settings {
            opt_level,
            stack_protector: options.stack_protector.unwrap_or(self.stack_protector),
            rules: options.rules | (self.rules - Rules::FAST_MATH),
            extensions: options.extensions.unwrap_or(self.extensions),
            fixed_registers: options.fixed_registers | self.fixed_registers,
            ..*self
        }
    }

    /// The size of the widest vector that a register holds, if any does. It need not have every
    /// operation: integer arithmetic on 32 bytes takes AVX2.
    #[inline]
    pub fn widest_vector_bytes(&self) -> Option<u32> {
        if self.rules.contains(Rules::GENERAL_REGISTERS_ONLY) {
            None
        } else if self.extensions.contains(Extensions::AVX512F) {
            Some(64)
        } else if self.extensions.contains(Extensions::AVX) {
            Some(32)
        } else {
            self.target.vector_bytes()
        }
    }
}
