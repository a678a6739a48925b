//! The command-line choices that passes and back ends obey.

use crate::{Rules, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    Os,
}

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

/// Which functions get a stack canary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    Off,
    /// Those with `alloca` or a character array of eight bytes or more.
    Buffers,
    /// Also those with any array, or a local whose address is taken.
    Strong,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DwarfVersion {
    V2 = 2,
    V3,
    #[default]
    V4,
    V5,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MipsIsa {
    R1,
    #[default]
    R2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MipsSettings {
    pub isa: MipsIsa,
    pub soft_float: bool,
    /// `-mno-abicalls`: no GOT and no `$25` convention, for kernels and firmware.
    pub no_abicalls: bool,
    /// `-mxgot`: 32-bit offsets into the GOT.
    pub large_got: bool,
    pub no_zero_division_check: bool,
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
    pub opt_level: OptLevel,
    pub relocation: Relocation,
    /// The most general model that thread-locals may use.
    pub tls_model: TlsModel,
    pub stack_protector: StackProtector,
    pub rules: Rules,
    pub no_unwind_tables: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub dwarf_version: DwarfVersion,
    pub mips: MipsSettings,
    pub trips: TripsSettings,
}
