//! The builtins that belong to no family of names. A new one is a row here, and the function that
//! the row calls.

use std::ops::RangeInclusive;

use planum_base::{Loc, Symbol};
use planum_ir::{Intrinsic, SizeQuery};
use planum_target::{Architecture, Target};

use super::Checker;
use crate::report::Checked;
use crate::tree::{ExprId, Primitive};
use crate::types::Type;

/// A call of a builtin, with a number of arguments that its row allows.
pub struct BuiltinCall<'a> {
    pub name: Symbol,
    pub args: &'a mut [ExprId],
    pub loc: Loc,
}

type Check = fn(&mut Checker<'_>, BuiltinCall<'_>) -> Checked<ExprId>;
type CheckWithType = fn(&mut Checker<'_>, ExprId, Type, Loc) -> Checked<ExprId>;

/// What stands between the parentheses of a builtin that does not look like a call.
#[derive(Clone, Copy)]
pub enum Syntax {
    OffsetOf,
    TypesCompatible,
    ChooseExpr,
    /// `expression ',' type-name`
    OperandAndType(CheckWithType),
}

/// What is done to the arguments before the builtin sees them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operands {
    /// Arrays and functions decay.
    Values,
    /// The same, but they never run.
    Unevaluated,
    AsWritten,
}

pub enum Form {
    Call(Operands, RangeInclusive<usize>, Check),
    Syntax(Syntax),
    /// It is refused by name.
    Unsupported,
}

pub struct Row {
    /// Without `__builtin_`.
    name: &'static str,
    only_on: Option<Architecture>,
    pub form: Form,
}

const fn row(name: &'static str, form: Form) -> Row {
    Row {
        name,
        only_on: None,
        form,
    }
}

const fn call(name: &'static str, arity: RangeInclusive<usize>, check: Check) -> Row {
    row(name, Form::Call(Operands::Values, arity, check))
}

const fn query(name: &'static str, arity: RangeInclusive<usize>, check: Check) -> Row {
    row(name, Form::Call(Operands::Unevaluated, arity, check))
}

const fn as_written(name: &'static str, arity: RangeInclusive<usize>, check: Check) -> Row {
    row(name, Form::Call(Operands::AsWritten, arity, check))
}

const fn x86(name: &'static str, arity: RangeInclusive<usize>, check: Check) -> Row {
    Row {
        only_on: Some(Architecture::X86_64),
        ..call(name, arity, check)
    }
}

const fn syntax(name: &'static str, syntax: Syntax) -> Row {
    row(name, Form::Syntax(syntax))
}

const fn unsupported(name: &'static str) -> Row {
    row(name, Form::Unsupported)
}

const MANY: usize = usize::MAX;

static TABLE: &[Row] = &[
    syntax("offsetof", Syntax::OffsetOf),
    syntax("types_compatible_p", Syntax::TypesCompatible),
    syntax("choose_expr", Syntax::ChooseExpr),
    query("constant_p", 1..=1, |p, c| {
        Ok(p.constant_p(c.args[0], c.loc))
    }),
    query("classify_type", 1..=1, |p, c| {
        Ok(p.classify_type(c.args[0], c.loc))
    }),
    query("object_size", 2..=2, |p, c| {
        p.object_size(SizeQuery::empty(), c)
    }),
    query("dynamic_object_size", 2..=2, |p, c| {
        p.object_size(SizeQuery::DYNAMIC, c)
    }),
    // Variable arguments.
    as_written("va_start", 1..=2, |p, c| p.va_start(c)),
    syntax(
        "va_arg",
        Syntax::OperandAndType(|p, list, ty, loc| p.va_arg(list, ty, loc)),
    ),
    as_written("va_copy", 2..=2, |p, c| p.va_copy(c)),
    as_written("va_end", 1..=1, |p, c| {
        p.va_list_address(c.args[0])
            .map(|list| p.convert(list, Type::VOID))
    }),
    call("va_arg_pack", 0..=0, |p, c| p.va_pack(Intrinsic::VaPack, c)),
    call("va_arg_pack_len", 0..=0, |p, c| {
        p.va_pack(Intrinsic::VaPackLength, c)
    }),
    // Hints.
    call("expect", 2..=2, |p, c| p.expectation(c)),
    call("expect_with_probability", 3..=3, |p, c| p.expectation(c)),
    call("assume_aligned", 2..=3, |p, c| p.assume_aligned(c)),
    call("assoc_barrier", 1..=1, |p, c| Ok(p.first_of(c.args))),
    call("prefetch", 1..=3, |p, c| p.prefetch(c)),
    call("unreachable", 0..=0, |p, c| {
        Ok(p.primitive(Primitive::Unreachable, &[], Type::VOID, c.loc))
    }),
    call("trap", 0..=0, |p, c| {
        Ok(p.primitive(Primitive::Trap, &[], Type::VOID, c.loc))
    }),
    // The stack.
    call("alloca_with_align", 2..=2, |p, c| p.aligned_alloca(c)),
    call("alloca_with_align_and_max", 3..=3, |p, c| {
        p.aligned_alloca(c)
    }),
    call("frame_address", 1..=1, |p, c| {
        p.frame_query(Intrinsic::FrameAddress, c)
    }),
    call("return_address", 1..=1, |p, c| {
        p.frame_query(Intrinsic::ReturnAddress, c)
    }),
    call("extract_return_addr", 1..=1, |p, c| {
        p.pointer_argument(c.args, 0)
            .map(|address| p.first_of(&[address]))
    }),
    call("frob_return_addr", 1..=1, |p, c| {
        p.pointer_argument(c.args, 0)
            .map(|address| p.first_of(&[address]))
    }),
    call("setjmp", 1..=1, |p, c| p.set_jump(c)),
    call("longjmp", 2..=2, |p, c| p.long_jump(c)),
    // The source.
    call("LINE", 0..=0, |p, c| Ok(p.source_line(c.loc))),
    call("FILE", 0..=0, |p, c| p.source_file(c.loc)),
    call("FUNCTION", 0..=0, |p, c| p.source_function(c.loc)),
    // Numbers and vectors.
    call("complex", 2..=2, |p, c| p.complex_of_parts(c)),
    call("fpclassify", 6..=6, |p, c| p.classify_float(c)),
    as_written("tgmath", 3..=MANY, |p, c| {
        p.type_generic_call(c.args, c.loc)
    }),
    syntax(
        "convertvector",
        Syntax::OperandAndType(|p, vector, ty, loc| p.convert_lanes(vector, ty, loc)),
    ),
    call("shuffle", 2..=3, |p, c| p.shuffle(c.args, c.loc)),
    call("shufflevector", 3..=MANY, |p, c| {
        p.shuffle_vector(c.args, c.loc)
    }),
    // The machine.
    call("thread_pointer", 0..=0, |p, c| p.thread_pointer(c)),
    call("unwind_init", 0..=0, |p, c| p.save_all_registers(c)),
    x86("cpu_init", 0..=0, |p, c| {
        Ok(p.runtime_call("__cpu_indicator_init", &[], Type::INT, c.loc))
    }),
    x86("cpu_is", 1..=1, |p, c| p.cpu_is(c.args[0], c.loc)),
    x86("cpu_supports", 1..=1, |p, c| {
        p.cpu_supports(c.args[0], c.loc)
    }),
    Row {
        only_on: Some(Architecture::Mips),
        ..call("mips_cache", 2..=2, |p, c| p.cache_operation(c))
    },
    x86("ia32_sqrtps", 1..=1, |p, c| p.square_roots(c)),
    x86("ia32_sqrtpd", 1..=1, |p, c| p.square_roots(c)),
    x86("ia32_pause", 0..=0, |p, c| {
        Ok(p.barrier_instruction("pause", c.loc))
    }),
    x86("ia32_lfence", 0..=0, |p, c| {
        Ok(p.barrier_instruction("lfence", c.loc))
    }),
    x86("ia32_mfence", 0..=0, |p, c| {
        Ok(p.barrier_instruction("mfence", c.loc))
    }),
    x86("ia32_sfence", 0..=0, |p, c| {
        Ok(p.barrier_instruction("sfence", c.loc))
    }),
    x86("ia32_rdtsc", 0..=0, |p, c| Ok(p.time_stamp(c.loc))),
    unsupported("apply"),
    unsupported("apply_args"),
    unsupported("call_with_static_chain"),
    unsupported("clear_padding"),
    unsupported("dwarf_cfa"),
    unsupported("eh_return"),
    unsupported("has_attribute"),
    unsupported("next_arg"),
    unsupported("return"),
    unsupported("speculation_safe_value"),
    unsupported("stack_restore"),
    unsupported("stack_save"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId(u8);

impl RowId {
    pub fn named(name: &str, target: Target) -> Option<RowId> {
        let index = TABLE.iter().position(|row| {
            row.name == name && row.only_on.is_none_or(|only| only == target.architecture())
        })?;
        Some(RowId(
            index.try_into().expect("the table has at most 256 rows"),
        ))
    }

    pub fn form(self) -> &'static Form {
        &TABLE[usize::from(self.0)].form
    }
}
