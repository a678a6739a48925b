//! Every attribute that planum knows. A new one is a row here, and the code that acts on its flag
//! or value.

use planum_ir::Align;
use planum_target::{Architecture, Probes, Rules, Target};

use super::Parser;
use crate::attributes::{AttributeFlags as F, AttributeValue as V, Attributes, RareFlags};
use crate::report::Checked;

type Read = fn(&mut Parser<'_>, &mut Attributes) -> Checked<()>;

/// What an attribute means when it has no arguments.
#[derive(Clone, Copy)]
pub enum Bare {
    Refused,
    /// Only its flags.
    Allowed,
    Adds(V),
    Sets(RareFlags),
    Means(fn(&mut Parser<'_>, &mut Attributes)),
}

#[derive(Clone, Copy)]
pub enum Arguments {
    Refused,
    Skipped,
    /// This reads up to the closing parenthesis.
    Read(Read),
}

/// Where an attribute is accepted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Everywhere,
    /// Other targets do not know the name.
    Only(Architecture),
    /// It changes the meaning of code, and is refused by name.
    Nowhere,
}

#[derive(Clone, Copy)]
pub struct Row {
    /// Without surrounding underscores.
    name: &'static str,
    pub flags: F,
    pub bare: Bare,
    pub arguments: Arguments,
    pub support: Support,
    /// What `__has_c_attribute` says: the date of a standard attribute, or 0.
    date: u32,
}

const fn flag(name: &'static str, flags: F) -> Row {
    Row {
        name,
        flags,
        bare: Bare::Allowed,
        arguments: Arguments::Refused,
        support: Support::Everywhere,
        date: 0,
    }
}

/// It never changes what a correct program does, and planum makes no use of it.
const fn hint(name: &'static str) -> Row {
    flag(name, F::empty())
}

const fn hint_with_arguments(name: &'static str) -> Row {
    hint(name).or_with_arguments().when_bare(Bare::Refused)
}

const fn read(name: &'static str, read: Read) -> Row {
    Row {
        arguments: Arguments::Read(read),
        bare: Bare::Refused,
        ..hint(name)
    }
}

const fn exempt(name: &'static str, probes: Probes) -> Row {
    hint(name).when_bare(Bare::Adds(V::Exempt(probes)))
}

const fn rare(name: &'static str, flags: RareFlags) -> Row {
    hint(name).when_bare(Bare::Sets(flags))
}

const fn unsupported(name: &'static str) -> Row {
    hint(name).or_with_arguments().on(Support::Nowhere)
}

const fn on_mips(name: &'static str, apply: fn(&mut Parser<'_>, &mut Attributes)) -> Row {
    hint(name).when_bare(Bare::Means(apply)).on(MIPS)
}

impl Row {
    const fn or_with_arguments(self) -> Row {
        Row {
            arguments: Arguments::Skipped,
            ..self
        }
    }

    const fn when_bare(self, bare: Bare) -> Row {
        Row { bare, ..self }
    }

    const fn setting(self, flags: F) -> Row {
        Row { flags, ..self }
    }

    const fn on(self, support: Support) -> Row {
        Row { support, ..self }
    }

    const fn standard(self, date: u32) -> Row {
        Row { date, ..self }
    }
}

const X86: Support = Support::Only(Architecture::X86_64);
const MIPS: Support = Support::Only(Architecture::Mips);

/// The priority of a constructor or destructor that names none.
const LAST: u16 = u16::MAX;

static TABLE: &[Row] = &[
    // Layout and types.
    read("aligned", |p, a| p.aligned_attribute(a)).when_bare(Bare::Means(|p, a| {
        a.align = a
            .align
            .max(Some(Align::of(p.check.target().max_align().into())))
    })),
    flag("packed", F::PACKED),
    rare("ms_struct", RareFlags::MS_STRUCT).on(X86),
    rare("gcc_struct", RareFlags::GCC_STRUCT).on(X86),
    flag("may_alias", F::MAY_ALIAS),
    flag("transparent_union", F::TRANSPARENT_UNION),
    read("mode", |p, a| p.mode_attribute(a)).setting(F::CHANGES_TYPE),
    read("vector_size", |p, a| {
        p.number_attribute(a, 1, |bytes: u32| V::VectorSize(bytes.into()))
    })
    .setting(F::CHANGES_TYPE),
    // Symbols.
    flag("weak", F::WEAK),
    flag("used", F::USED),
    rare("retain", RareFlags::RETAIN),
    read("ifunc", |p, a| p.ifunc_attribute(a)),
    flag("externally_visible", F::EXTERNALLY_VISIBLE),
    flag("no_reorder", F::NO_REORDER),
    read("symver", |p, a| p.symver_attribute(a)),
    flag("common", F::COMMON),
    flag("nocommon", F::NO_COMMON),
    read("alias", |p, a| p.alias_attribute(a)),
    read("weakref", |p, a| p.alias_attribute(a))
        .when_bare(Bare::Allowed)
        .setting(F::WEAKREF),
    read("section", |p, a| p.string_attribute(a, V::Section)),
    read("visibility", |p, a| p.visibility_attribute(a)),
    read("tls_model", |p, a| p.tls_model_attribute(a)),
    read("constructor", |p, a| {
        p.number_attribute(a, 0, V::Constructor)
    })
    .when_bare(Bare::Adds(V::Constructor(LAST))),
    read("destructor", |p, a| p.number_attribute(a, 0, V::Destructor))
        .when_bare(Bare::Adds(V::Destructor(LAST))),
    read("copy", |p, a| p.copy_attribute(a)),
    // Code.
    flag("gnu_inline", F::GNU_INLINE),
    flag("always_inline", F::ALWAYS_INLINE),
    flag("noinline", F::NO_INLINE),
    flag("noipa", F::OPAQUE),
    flag("returns_twice", F::RETURNS_TWICE),
    flag("noreturn", F::NO_RETURN).standard(202202),
    flag("_Noreturn", F::NO_RETURN).standard(202202),
    rare("nothrow", RareFlags::NO_THROW),
    rare("naked", RareFlags::NAKED).on(X86),
    read("zero_call_used_regs", |p, a| {
        p.cleared_registers_attribute(a)
    }),
    flag("const", F::CONST),
    flag("pure", F::PURE),
    // With arguments it only names the function that frees the result.
    hint("malloc")
        .or_with_arguments()
        .when_bare(Bare::Means(|_, a| a.flags |= F::MALLOC)),
    read("alloc_size", |p, a| p.alloc_size_attribute(a)),
    flag("cold", F::COLD),
    flag("hot", F::HOT),
    flag("no_stack_protector", F::NO_STACK_PROTECTOR),
    flag("stack_protect", F::STACK_PROTECT),
    flag("uninitialized", F::UNINITIALIZED),
    read("cleanup", |p, a| p.cleanup_attribute(a)),
    read("optimize", |p, a| p.optimize_attribute(a)),
    read("target", |p, a| p.target_attribute(a)).on(X86),
    read("target_clones", |p, a| p.clones_attribute(a)).on(X86),
    // Instrumentation.
    flag("returns_nonnull", F::RETURNS_NONNULL),
    read("no_sanitize", |p, a| p.no_sanitize_attribute(a)),
    exempt("no_sanitize_address", Probes::ADDRESS),
    exempt("no_address_safety_analysis", Probes::ADDRESS),
    exempt("no_sanitize_thread", Probes::THREAD),
    exempt("no_sanitize_undefined", Probes::ANY_UNDEFINED),
    exempt("no_sanitize_coverage", Probes::TRACES),
    exempt("no_profile_instrument_function", Probes::ARC_COUNTS),
    exempt(
        "no_instrument_function",
        Probes::FUNCTION_HOOKS.union(Probes::CALL_GRAPH),
    ),
    // Diagnostics.
    flag("unused", F::UNUSED),
    flag("maybe_unused", F::UNUSED).standard(201904),
    flag("fallthrough", F::FALLTHROUGH)
        .or_with_arguments()
        .standard(201904),
    flag("warn_unused_result", F::WARN_UNUSED_RESULT),
    flag("nodiscard", F::NODISCARD)
        .or_with_arguments()
        .standard(202003),
    flag("unavailable", F::UNAVAILABLE).or_with_arguments(),
    read("deprecated", |p, a| {
        p.string_attribute(a, V::DeprecationNote)
    })
    .when_bare(Bare::Allowed)
    .setting(F::DEPRECATED)
    .standard(201904),
    read("error", |p, a| p.string_attribute(a, V::CallError)),
    read("warning", |p, a| p.string_attribute(a, V::CallWarning)),
    read("format", |p, a| p.format_attribute(a)),
    read("format_arg", |p, a| p.number_attribute(a, 1, V::FormatArg)),
    read("nonnull", |p, a| p.nonnull_attribute(a))
        .when_bare(Bare::Means(|_, a| a.nonnull = u16::MAX)),
    // Hints.
    hint("leaf"),
    hint("artificial"),
    hint("nonstring"),
    hint("flatten"),
    hint("noclone"),
    hint("no_icf"),
    hint("designated_init"),
    hint("no_split_stack"),
    hint("no_stack_limit"),
    hint("noplt"),
    hint("warn_unused"),
    hint("tainted_args"),
    hint("unsequenced").standard(202207),
    hint("reproducible").standard(202207),
    hint("sentinel").or_with_arguments(),
    hint("simd").or_with_arguments(),
    hint("warn_if_not_aligned").or_with_arguments(),
    hint_with_arguments("access"),
    hint_with_arguments("alloc_align"),
    hint_with_arguments("assume_aligned"),
    hint_with_arguments("regparm").on(X86),
    hint("sysv_abi").on(X86),
    hint("ms_abi")
        .when_bare(Bare::Means(|p, a| p.check.add_value(a, V::Microsoft)))
        .setting(F::CHANGES_TYPE)
        .on(X86),
    hint("nocf_check").on(X86),
    hint("cdecl").on(X86),
    hint("stdcall").on(X86),
    hint("fastcall").on(X86),
    hint("nomips16").on(MIPS),
    hint("nomicromips").on(MIPS),
    hint("nocompression").on(MIPS),
    on_mips("near", |p, a| p.check.add_value(a, V::IsFar(false))),
    on_mips("short_call", |p, a| p.check.add_value(a, V::IsFar(false))),
    on_mips("far", |p, a| p.check.add_value(a, V::IsFar(true))),
    on_mips("long_call", |p, a| p.check.add_value(a, V::IsFar(true))),
    on_mips("interrupt", |p, a| {
        p.check
            .add_value(a, V::Rules(Rules::INTERRUPT | Rules::NO_TAIL_CALLS))
    })
    .setting(F::OPAQUE.union(F::NO_INLINE)),
    on_mips("keep_interrupts_masked", |p, a| {
        p.check.add_value(a, V::Rules(Rules::INTERRUPTS_MASKED))
    }),
    on_mips("use_debug_exception_return", |p, a| {
        p.check.add_value(a, V::Rules(Rules::DEBUG_RETURN))
    }),
    unsupported("ms_abi"),
    unsupported("target"),
    unsupported("target_clones"),
    unsupported("scalar_storage_order"),
    unsupported("interrupt"),
    unsupported("no_caller_saved_registers"),
    unsupported("force_align_arg_pointer"),
    unsupported("patchable_function_entry"),
    unsupported("cf_check"),
    unsupported("fentry_name"),
    unsupported("fentry_section"),
    unsupported("function_return"),
    unsupported("indirect_branch"),
    unsupported("indirect_return"),
    unsupported("ms_hook_prologue"),
    unsupported("nodirect_extern_access"),
    unsupported("code_readable"),
    unsupported("keep_interrupts_masked"),
    unsupported("use_debug_exception_return"),
    unsupported("use_shadow_register_set"),
    unsupported("noinit"),
    unsupported("persistent"),
    unsupported("mips16"),
    unsupported("micromips"),
    unsupported("long_call"),
    unsupported("far"),
];

#[derive(Clone, Copy)]
pub struct RowId(u8);

impl RowId {
    /// `name` has no surrounding underscores. The first row that the target knows counts.
    pub fn named(name: &str, target: Target) -> Option<RowId> {
        let is_known = |row: &Row| match row.support {
            Support::Everywhere | Support::Nowhere => true,
            Support::Only(architecture) => architecture == target.architecture(),
        };
        let index = TABLE
            .iter()
            .position(|row| row.name == name && is_known(row))?;
        Some(RowId(
            index.try_into().expect("the table has at most 256 rows"),
        ))
    }

    pub fn row(self) -> &'static Row {
        &TABLE[usize::from(self.0)]
    }
}

pub fn has_attribute(name: &str, target: Target) -> bool {
    RowId::named(name, target).is_some_and(|id| id.row().support != Support::Nowhere)
}

pub fn has_c_attribute(name: &str) -> u32 {
    TABLE
        .iter()
        .find(|row| row.name == name)
        .map_or(0, |row| row.date)
}
