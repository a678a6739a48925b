//! The facts that the rest of planum may ask about a target.
//!
//! No type here has a default. So a new target must answer every question, and a new question must
//! be answered for every target, before planum builds again. Code elsewhere reads a field; where it
//! cannot, it matches on [`Architecture`] and names every case.

use crate::abilities::VectorAbilities;

/// Everything that is fixed about one target. What flags can change is in [`crate::Settings`].
#[derive(Debug)]
pub struct Record {
    pub triple: &'static str,
    pub architecture: Architecture,
    pub layout: Layout,
    pub convention: Convention,
    pub features: Features,
    pub inline_assembly: InlineAssembly,
    pub macros: Macros,
    /// `None` if planum brings the target's C library and linker, and there is no assembler.
    pub system: Option<System>,
}

/// A family of targets that share a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    X86_64,
    Mips,
    Trips,
    Arm64,
}

/// How data lies in memory.
#[derive(Debug)]
pub struct Layout {
    pub endian: Endian,
    /// The size and alignment of a pointer, of `long` and of a general register.
    pub pointer_bytes: u32,
    /// The alignment of `max_align_t`, and of the stack at a call.
    pub max_align: u32,
    pub char_is_unsigned: bool,
    pub wchar_is_unsigned: bool,
    /// Whether a bit-field without a name aligns its record as one with a name does.
    pub unnamed_bit_fields_align: bool,
    /// A vector is aligned to its size, up to this.
    pub max_vector_align: u32,
    pub long_double: LongDouble,
    pub has_int128: bool,
    pub has_float128: bool,
    pub half: Option<Half>,
    /// Whether a set top fraction bit marks a NaN as signalling, the reverse of IEEE 754-2008.
    pub has_legacy_nan: bool,
    pub extra_alignment: ExtraAlignment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

/// The representation of `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDouble {
    /// The same as `double`.
    Double,
    /// The x87's 80 bits, padded to 16 bytes.
    X87,
    /// IEEE 754's 128 bits.
    Quad,
}

/// The types for floats of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// Only `_Float16`.
    Standard,
    /// Also `__fp16`, which is promoted to `float` wherever it is used.
    WithFp16,
}

/// Which variables are aligned more strictly than their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraAlignment {
    /// An array of at least this many bytes is aligned to as many.
    LargeArrays(u32),
    /// Every array, struct and union is aligned to a word.
    AggregatesToWord,
}

/// What front ends and shared code must know of the ABI. The rest is in the back end.
#[derive(Debug)]
pub struct Convention {
    pub va_list: VaList,
    /// Whether a call without a prototype must be made as if its callee were variadic.
    pub unprototyped_calls_are_variadic: bool,
    /// C leaves the order open, but programs that have only met gcc come to rely on its choice.
    pub evaluates_last_argument_first: bool,
    /// Whether a frame pointer leads to the caller's, with the return address in the next word.
    pub has_frame_chain: bool,
    /// Whether a struct is passed with the alignment that its typedef gives it.
    pub typedefs_align_arguments: bool,
    /// How far into a block of thread-local variables the point lies that relocations count from.
    /// `None` if debug information has no relocation for that.
    pub thread_offset_bias: Option<i64>,
    /// Whether the `__sync` builtins need a fence besides, since a sequentially consistent update
    /// does not keep plain accesses from passing it.
    pub sync_needs_fence: bool,
    /// What `-pg` calls, if the target has that.
    pub profiler: Option<Profiler>,
}

#[derive(Clone, Copy, Debug)]
pub struct Profiler {
    pub name: &'static str,
    /// Otherwise it finds that through the frame pointer.
    pub takes_return_address: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VaList {
    /// A pointer to the next argument.
    Pointer,
    /// The System V ABI's struct of 24 bytes for x86-64, in an array of one.
    X86_64,
    /// The AAPCS64's struct of 32 bytes.
    Arm64,
}

/// What the machine does cheaply, as far as passes care.
#[derive(Debug)]
pub struct Features {
    /// The widest atomic access that needs no lock.
    pub max_atomic_bytes: u32,
    /// The size of the vectors that registers hold, if they hold any.
    pub vector_bytes: Option<u32>,
    /// What its vector unit can do with no further instruction set.
    pub vector_abilities: VectorAbilities,
    /// The functions of the math library that an instruction can do, by their names for `double`.
    /// The back end has each, and its twin for `float`, under `__builtin_own_` and the name.
    pub own_math: &'static [&'static str],
    /// Whether one instruction can load or store two neighbours.
    pub has_paired_accesses: bool,
    /// Whether a misaligned load or store costs about what an aligned one does.
    pub has_fast_unaligned_access: bool,
    /// Whether an address may hold an index that is multiplied by 1, 2, 4 or 8.
    pub has_scaled_index: bool,
    /// Whether narrow values can be compared and updated where they lie in memory.
    pub has_memory_operands: bool,
    /// Whether an offset in an address has only 16 bits, so that far ones need a new base.
    pub has_short_offsets: bool,
    /// Whether the instruction after a branch runs whether or not the branch is taken.
    pub has_delay_slots: bool,
    /// How many times dearer a call is than on a usual machine. Inlining at `-O2` follows it.
    pub call_cost: u32,
}

/// How gcc reads an `asm` statement.
#[derive(Debug)]
pub struct InlineAssembly {
    /// The characters that have a meaning in a template, unless `%` goes before them.
    pub special_characters: &'static str,
    /// The letters of constraints that allow memory.
    pub memory_constraints: &'static str,
    /// Those that allow a register for floats or vectors.
    pub float_constraints: &'static str,
    /// What a register variable may call the stack pointer.
    pub stack_pointer_names: &'static [&'static str],
    /// The registers that a program may keep for itself: each number, with its names.
    pub fixable_registers: &'static [(u8, &'static str)],
    /// What `%z` gives for operands of 1, 2, 4 and 8 bytes, where it has that meaning.
    pub size_suffixes: &'static [&'static str],
    /// A template that puts the thread pointer in its operand.
    pub reads_thread_pointer: Option<&'static str>,
    /// The names of the integer registers that a call preserves, but for the frame pointer.
    pub preserved_registers: Option<&'static str>,
}

/// The predefined macros that no flag changes. Each is `NAME BODY`, or a bare name for an empty
/// body.
#[derive(Debug)]
pub struct Macros {
    pub machine: &'static [&'static str],
    pub system: &'static [&'static str],
    /// These are not reserved names, so the strict dialects leave them out.
    pub gnu_only: &'static [&'static str],
}

/// The tools and files that the system has for a target.
#[derive(Debug)]
pub struct System {
    /// The machine, as gcc's folders and qemu's programs spell it.
    pub machine: &'static str,
    /// The machine, as Debian's packages spell it.
    pub debian_architecture: &'static str,
    pub assembler_arguments: &'static [&'static str],
    pub linker_arguments: &'static [&'static str],
    /// The program that loads shared libraries.
    pub loader: &'static str,
    /// Where libraries are on distributions that have no folder for each triple.
    pub plain_library_folders: &'static [&'static str],
    /// Whether a program's dynamic symbols include all that have a GOT entry, exported or not.
    pub got_symbols_are_dynamic: bool,
    /// Whether the loader can call a resolver to choose a function, as `ifunc` asks.
    pub has_indirect_functions: bool,
    /// Where the address sanitizer's shadow memory starts, if the target has the sanitizers' libraries.
    pub shadow_offset: Option<u64>,
}
