//! What attributes say about a declaration, and the table of their names.

use planum_base::Symbol;
use planum_ir::{Align, Visibility};
use planum_target::{Target, TlsModel};

use crate::globals::{EntityId, StringId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AttributeFlags: u32 {
        const PACKED = 1 << 0;
        const WEAK = 1 << 1;
        const WEAKREF = 1 << 2;
        const USED = 1 << 3;
        const UNUSED = 1 << 4;
        const TRANSPARENT_UNION = 1 << 5;
        const GNU_INLINE = 1 << 6;
        const ALWAYS_INLINE = 1 << 7;
        const NO_INLINE = 1 << 8;
        const OPAQUE = 1 << 9;
        const RETURNS_TWICE = 1 << 10;
        const NO_RETURN = 1 << 11;
        const CONST = 1 << 12;
        const PURE = 1 << 13;
        const MALLOC = 1 << 14;
        const COLD = 1 << 15;
        const HOT = 1 << 16;
        const DEPRECATED = 1 << 17;
        const UNAVAILABLE = 1 << 18;
        const WARN_UNUSED_RESULT = 1 << 19;
        const MAY_ALIAS = 1 << 20;
        const FALLTHROUGH = 1 << 21;
        const COMMON = 1 << 22;
        const NO_COMMON = 1 << 23;
        const NO_STACK_PROTECTOR = 1 << 24;
        const UNINITIALIZED = 1 << 25;
        /// Like `WARN_UNUSED_RESULT`, but a cast to void silences it.
        const NODISCARD = 1 << 26;
        /// A `mode` or `vector_size` is among the values.
        const CHANGES_TYPE = 1 << 27;
        /// From `optimize`: arithmetic wraps, and accesses may alias anything.
        const CAUTIOUS = 1 << 28;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub flags: AttributeFlags,
    pub align: Option<Align>,
    /// A bit for each of the first parameters that must not be null.
    pub nonnull: u16,
    /// One more than the index of the newest [`AttributeValue`], or 0.
    values: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatStyle {
    Printf,
    Scanf,
}

/// A machine mode: a size, and what sort of number has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub format: planum_ir::Type,
    pub is_complex: bool,
    pub lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeValue {
    Mode(Mode),
    VectorSize(u64),
    Section(StringId),
    Alias(Symbol),
    Visibility(Visibility),
    TlsModel(TlsModel),
    Constructor(u16),
    Destructor(u16),
    Cleanup(EntityId),
    CallError(StringId),
    CallWarning(StringId),
    DeprecationNote(StringId),
    /// Parameters are numbered from 1; `first` is 0 if the arguments come as a `va_list`.
    Format {
        style: FormatStyle,
        format: u32,
        first: u32,
    },
    /// The function returns a translation of the format in this parameter.
    FormatArg(u32),
}

/// The attributes that have arguments, as linked lists. They are rare, so [`Attributes`] stays small.
#[derive(Default)]
pub struct AttributeValues(Vec<(AttributeValue, u32)>);

impl AttributeValues {
    pub fn add(&mut self, attributes: &mut Attributes, value: AttributeValue) {
        self.0.push((value, attributes.values));
        attributes.values = self.0.len() as u32;
    }

    /// The newest first.
    pub fn of(&self, attributes: Attributes) -> impl Iterator<Item = AttributeValue> {
        let entry = |link: u32| self.0.get((link as usize).wrapping_sub(1));
        std::iter::successors(entry(attributes.values), move |&&(_, next)| entry(next)).map(|&(value, _)| value)
    }

    #[inline]
    pub fn merge(&mut self, into: &mut Attributes, from: Attributes) {
        into.flags |= from.flags;
        into.align = into.align.max(from.align);
        into.nonnull |= from.nonnull;
        if into.values == 0 {
            into.values = from.values;
        } else if from.values != 0 {
            self.merge_values(into, from);
        }
    }

    fn merge_values(&mut self, into: &mut Attributes, from: Attributes) {
        let added: Vec<_> = self.of(from).filter(|&value| self.of(*into).all(|known| known != value)).collect();
        for value in added.into_iter().rev() {
            self.add(into, value);
        }
    }
}

impl Attributes {
    #[inline]
    pub fn has(self, flags: AttributeFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn has_values(self) -> bool {
        self.values != 0
    }
}

/// How an attribute is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// It sets the flag with this bit number; any arguments are passed over.
    Flag(u8),
    /// It never changes what a correct program does, and planum makes no use of it.
    Hint,
    Aligned,
    Mode,
    VectorSize,
    Section,
    Alias,
    Weakref,
    Visibility,
    TlsModel,
    Constructor,
    Destructor,
    Cleanup,
    CallError,
    CallWarning,
    Deprecated,
    Format,
    FormatArg,
    Nonnull,
    Target,
    Optimize,
    Copy,
    /// It changes the meaning of code, and is refused.
    Unsupported,
    Unknown,
}

impl Attribute {
    /// `name` has no surrounding underscores.
    pub fn named(name: &str, target: Target) -> Attribute {
        use AttributeFlags as F;
        let flag = |flag: F| Attribute::Flag(flag.bits().trailing_zeros() as u8);
        match name {
            "packed" => flag(F::PACKED),
            "weak" => flag(F::WEAK),
            "used" => flag(F::USED),
            "unused" | "maybe_unused" => flag(F::UNUSED),
            "transparent_union" => flag(F::TRANSPARENT_UNION),
            "gnu_inline" => flag(F::GNU_INLINE),
            "always_inline" => flag(F::ALWAYS_INLINE),
            "noinline" => flag(F::NO_INLINE),
            "noipa" => flag(F::OPAQUE),
            "returns_twice" => flag(F::RETURNS_TWICE),
            "noreturn" | "_Noreturn" => flag(F::NO_RETURN),
            "const" => flag(F::CONST),
            "pure" => flag(F::PURE),
            "malloc" => flag(F::MALLOC),
            "cold" => flag(F::COLD),
            "hot" => flag(F::HOT),
            "unavailable" => flag(F::UNAVAILABLE),
            "warn_unused_result" => flag(F::WARN_UNUSED_RESULT),
            "nodiscard" => flag(F::NODISCARD),
            "may_alias" => flag(F::MAY_ALIAS),
            "fallthrough" => flag(F::FALLTHROUGH),
            "common" => flag(F::COMMON),
            "nocommon" => flag(F::NO_COMMON),
            "no_stack_protector" => flag(F::NO_STACK_PROTECTOR),
            "uninitialized" => flag(F::UNINITIALIZED),
            "aligned" => Attribute::Aligned,
            "mode" => Attribute::Mode,
            "vector_size" => Attribute::VectorSize,
            "section" => Attribute::Section,
            "alias" => Attribute::Alias,
            "weakref" => Attribute::Weakref,
            "visibility" => Attribute::Visibility,
            "tls_model" => Attribute::TlsModel,
            "constructor" => Attribute::Constructor,
            "destructor" => Attribute::Destructor,
            "cleanup" => Attribute::Cleanup,
            "error" => Attribute::CallError,
            "warning" => Attribute::CallWarning,
            "deprecated" => Attribute::Deprecated,
            "format" => Attribute::Format,
            "format_arg" => Attribute::FormatArg,
            "nonnull" => Attribute::Nonnull,
            "optimize" => Attribute::Optimize,
            "copy" => Attribute::Copy,
            "target" if target == Target::X86_64 => Attribute::Target,
            "nothrow"
            | "leaf"
            | "sentinel"
            | "alloc_size"
            | "alloc_align"
            | "access"
            | "artificial"
            | "nonstring"
            | "returns_nonnull"
            | "assume_aligned"
            | "flatten"
            | "noclone"
            | "no_icf"
            | "externally_visible"
            | "designated_init"
            | "warn_if_not_aligned"
            | "no_instrument_function"
            | "no_profile_instrument_function"
            | "no_sanitize"
            | "no_sanitize_address"
            | "no_address_safety_analysis"
            | "no_sanitize_thread"
            | "no_sanitize_undefined"
            | "no_sanitize_coverage"
            | "no_split_stack"
            | "no_stack_limit"
            | "noplt"
            | "simd"
            | "warn_unused"
            | "tainted_args"
            | "unsequenced"
            | "reproducible" => Attribute::Hint,
            "sysv_abi" | "gcc_struct" | "nocf_check" | "cdecl" | "stdcall" | "fastcall" | "regparm"
                if target == Target::X86_64 =>
            {
                Attribute::Hint
            }
            "nomips16" | "nomicromips" | "nocompression" | "near" | "short_call" if target.is_mips() => Attribute::Hint,
            "ifunc"
            | "symver"
            | "ms_abi"
            | "ms_struct"
            | "naked"
            | "target_clones"
            | "scalar_storage_order"
            | "interrupt"
            | "no_caller_saved_registers"
            | "force_align_arg_pointer"
            | "zero_call_used_regs"
            | "patchable_function_entry"
            | "stack_protect"
            | "retain"
            | "noinit"
            | "persistent"
            | "mips16"
            | "micromips"
            | "long_call"
            | "far"
            | "target" => Attribute::Unsupported,
            _ => Attribute::Unknown,
        }
    }
}

pub fn has_attribute(name: &str, target: Target) -> bool {
    !matches!(Attribute::named(name, target), Attribute::Unknown | Attribute::Unsupported)
}

pub fn has_c_attribute(name: &str) -> u32 {
    match name {
        "deprecated" | "fallthrough" | "maybe_unused" => 201904,
        "nodiscard" => 202003,
        "noreturn" | "_Noreturn" => 202202,
        "unsequenced" | "reproducible" => 202207,
        _ => 0,
    }
}
