//! The flags that only the front end obeys. The rest come from the preprocessor's options.

use planum_ir::{MachineFunctions, Visibility};

/// `-ftrivial-auto-var-init=`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AutoInit {
    #[default]
    Uninitialized,
    Zero,
    Pattern,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// `-fwrapv` or `-fno-strict-overflow`
    pub wrapv: bool,
    /// `-ftrapv`
    pub trapv: bool,

    /// `None` leaves it to the level, as in gcc: it is on from `-O2`.
    pub strict_aliasing: Option<bool>,
    /// `-fstack-reuse=none`
    pub no_stack_reuse: bool,
    /// `--param=ssp-buffer-size=`: how many characters make an array worth a canary.
    pub ssp_buffer_size: u32,
    /// `-fno-toplevel-reorder`
    pub keeps_order: bool,

    /// `-fcommon`
    pub common: bool,
    pub short_enums: bool,
    pub unsigned_bitfields: bool,
    /// `-fpack-struct=N`; the bare flag is 1.
    pub pack_struct: Option<u32>,
    pub ms_extensions: bool,
    /// `-fvisibility=`
    pub visibility: Visibility,
    /// `-fno-builtin`, which a freestanding language implies.
    pub no_builtin: bool,
    /// The names from `-fno-builtin-NAME`.
    pub no_builtin_names: Vec<String>,

    /// `-frounding-math`: inexact floating-point operations wait for run time.
    pub rounding_math: bool,
    pub auto_init: AutoInit,
    /// `-finstrument-functions` leaves out a function whose name or path holds one of these.
    pub unhooked_functions: Vec<String>,
    pub unhooked_files: Vec<String>,
    /// Whether instructions get source positions, for line tables or remarks.
    pub positions: bool,
    /// Whether to describe types and variables for a debugger.
    pub debug_info: bool,
    /// Also the types that nothing uses.
    pub describes_all_types: bool,
    /// `-fkeep-inline-functions`
    pub keeps_inline_functions: bool,
    /// `-fno-zero-initialized-in-bss`
    pub stores_zeros: bool,
    /// `-mms-bitfields`
    pub ms_bit_fields: bool,
    pub machine_functions: MachineFunctions,
    /// How much of the calling thread's stack is free. Input that is nested too deeply for it is
    /// refused.
    pub stack_bytes: usize,
}

impl Options {
    /// The stack that the documented limits on nesting need. Ordinary programs touch a few pages of
    /// it.
    pub const FULL_STACK_BYTES: usize = 96 << 20;
}

impl Default for Options {
    fn default() -> Options {
        Options {
            wrapv: false,
            trapv: false,

            strict_aliasing: None,
            no_stack_reuse: false,
            ssp_buffer_size: 8,
            keeps_order: false,

            common: false,
            short_enums: false,
            unsigned_bitfields: false,
            pack_struct: None,
            ms_extensions: false,
            visibility: Visibility::Default,
            no_builtin: false,
            no_builtin_names: Vec::new(),

            rounding_math: false,
            auto_init: AutoInit::default(),
            unhooked_functions: Vec::new(),
            unhooked_files: Vec::new(),
            positions: false,
            debug_info: false,
            describes_all_types: false,
            keeps_inline_functions: false,
            stores_zeros: false,
            ms_bit_fields: false,
            machine_functions: |_| None,
            stack_bytes: 1 << 20,
        }
    }
}
