//! The words of the text form that both the printer and the parser need.

use planum_target::{OptLevel, Rules, StackProtector, TlsModel};

use crate::effect::Effect;
use crate::{Align, CallFlags, FunctionFlags, Intrinsic, Op, SizeQuery, Type, Wrap};

pub(super) const SCALARS: &[(Type, &str)] = &[
    (Type::Void, "void"),
    (Type::I1, "i1"),
    (Type::I8, "i8"),
    (Type::I16, "i16"),
    (Type::I32, "i32"),
    (Type::I64, "i64"),
    (Type::I128, "i128"),
    (Type::F32, "f32"),
    (Type::F64, "f64"),
    (Type::F80, "f80"),
    (Type::F128, "f128"),
    (Type::Ptr, "ptr"),
];

/// The letters that may follow a backslash in a string, and the bytes that they stand for. None is
/// a hex digit.
pub(super) const ESCAPES: [(u8, u8); 5] = [
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

pub(super) const WRAPS: &[(Wrap, &str)] = &[
    (Wrap::NO_SIGNED, "nsw"),
    (Wrap::NO_UNSIGNED, "nuw"),
    (Wrap::EXACT, "exact"),
];

pub(super) const CALL_FLAGS: &[(CallFlags, &str)] = &[
    (CallFlags::RETURNS_TWICE, "returns_twice"),
    (CallFlags::TAIL, "tail"),
];

pub(super) const FUNCTION_FLAGS: &[(FunctionFlags, &str)] = &[
    (FunctionFlags::INLINE_HINT, "inline_hint"),
    (FunctionFlags::ALWAYS_INLINE, "always_inline"),
    (FunctionFlags::NO_INLINE, "no_inline"),
    (FunctionFlags::NO_RETURN, "no_return"),
    (FunctionFlags::CONST, "const"),
    (FunctionFlags::PURE, "pure"),
    (FunctionFlags::MALLOC, "malloc"),
    (FunctionFlags::COLD, "cold"),
    (FunctionFlags::HOT, "hot"),
    (FunctionFlags::LIBRARY, "library"),
    (FunctionFlags::OPAQUE, "opaque"),
    (FunctionFlags::NO_STACK_PROTECTOR, "no_stack_protector"),
    (FunctionFlags::NO_ADDRESS_CHECKS, "no_address_checks"),
    (FunctionFlags::NO_THREAD_CHECKS, "no_thread_checks"),
    (FunctionFlags::NO_TRACES, "no_traces"),
    (FunctionFlags::NO_COUNTS, "no_counts"),
    (FunctionFlags::NO_HOOKS, "no_hooks"),
    (FunctionFlags::FAR, "far"),
    (FunctionFlags::NEAR, "near"),
];

pub(super) const TLS_MODELS: &[(TlsModel, &str)] = &[
    (TlsModel::GlobalDynamic, "global_dynamic"),
    (TlsModel::LocalDynamic, "local_dynamic"),
    (TlsModel::InitialExec, "initial_exec"),
    (TlsModel::LocalExec, "local_exec"),
];

/// Those that take further words, such as an alignment, stand here without them.
pub(super) const INTRINSICS: &[(Intrinsic, &str)] = &[
    (Intrinsic::VaStart, "va_start"),
    (Intrinsic::VaArg, "va_arg"),
    (Intrinsic::VaArgByValue(Align::BYTE), "va_arg_by_value"),
    (Intrinsic::VaPack, "va_pack"),
    (Intrinsic::VaPackLength, "va_pack_length"),
    (Intrinsic::Alloca(Align::BYTE), "alloca"),
    (Intrinsic::StackSave, "stack_save"),
    (Intrinsic::StackRestore, "stack_restore"),
    (Intrinsic::FrameAddress, "frame_address"),
    (Intrinsic::ReturnAddress, "return_address"),
    (Intrinsic::Prefetch, "prefetch"),
    (Intrinsic::Trap, "trap"),
    (Intrinsic::IsConstant, "is_constant"),
    (Intrinsic::ObjectSize(SizeQuery::empty()), "object_size"),
    (Intrinsic::ObjectSize(SizeQuery::MINIMUM), "min_object_size"),
    (Intrinsic::MemberBound, "member_bound"),
    (Intrinsic::LifetimeStart, "lifetime_start"),
    (Intrinsic::LifetimeEnd, "lifetime_end"),
    (Intrinsic::Unwound, "unwound"),
    (Intrinsic::TakeException, "take_exception"),
    (Intrinsic::ExceptionSelector, "exception_selector"),
    (Intrinsic::SelectorOf, "selector_of"),
    (Intrinsic::Trampoline, "trampoline"),
];

/// The words that may follow `object_size` and `min_object_size`.
pub(super) const SIZE_QUERIES: &[(SizeQuery, &str)] = &[
    (SizeQuery::MEMBER, "member"),
    (SizeQuery::DYNAMIC, "dynamic"),
];

pub(super) const EFFECTS: &[(Effect, &str)] =
    &[(Effect::Reads, "reads"), (Effect::Writes, "writes")];

pub(super) const LEVELS: &[(OptLevel, &str)] = &[
    (OptLevel::O0, "O0"),
    (OptLevel::O1, "O1"),
    (OptLevel::O2, "O2"),
    (OptLevel::Os, "Os"),
];

pub(super) const STACK_PROTECTORS: &[(StackProtector, &str)] = &[
    (StackProtector::Off, "protect_none"),
    (StackProtector::Buffers, "protect_buffers"),
    (StackProtector::Strong, "protect_strong"),
    (StackProtector::All, "protect_all"),
];

/// A rule's word is its name in lower case.
pub(super) fn rule_named(word: &str) -> Option<Rules> {
    Rules::from_name(&word.to_ascii_uppercase())
}

pub(super) fn name_in<T: PartialEq>(table: &[(T, &'static str)], item: T) -> &'static str {
    table
        .iter()
        .find(|(known, _)| *known == item)
        .map_or("?", |(_, name)| name)
}

pub(super) fn find_in<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|(_, known)| *known == name)
        .map(|&(item, _)| item)
}

/// The intrinsic as it stands in `INTRINSICS`.
fn bare(kind: Intrinsic) -> Intrinsic {
    match kind {
        Intrinsic::VaArgByValue(_) => Intrinsic::VaArgByValue(Align::BYTE),
        Intrinsic::Alloca(_) => Intrinsic::Alloca(Align::BYTE),
        Intrinsic::ObjectSize(query) => Intrinsic::ObjectSize(query & SizeQuery::MINIMUM),
        other => other,
    }
}

impl Op {
    /// The word that starts it in the text form.
    pub fn name(&self) -> &'static str {
        match *self {
            Op::Undef => "undef",
            Op::Const(_) => "constant",
            Op::Global { .. } => "global",
            Op::Routine(_) => "routine",
            Op::Slot { .. } => "slot",
            Op::Param => "parameter",
            Op::Unary { op, .. } => op.name(),
            Op::Binary { op, .. } => op.name(),
            Op::IntCompare { .. } => "icmp",
            Op::FloatCompare { .. } => "fcmp",
            Op::Cast { op, .. } => op.name(),
            Op::Select { .. } => "select",
            Op::Index { .. } => "index",
            Op::Move(_) => "move",
            Op::Restrict(_) => "restrict",
            Op::ThreadLocal(_) => "thread_local",
            Op::Build(_) => "build",
            Op::Splat(_) => "splat",
            Op::Extract { .. } => "extract",
            Op::Load { .. } => "load",
            Op::Store { .. } => "store",
            Op::Copy { .. } => "copy",
            Op::Fill { .. } => "fill",
            Op::Atomic { .. } => "atomic",
            Op::CompareSwap { .. } => "compare_swap",
            Op::Fence(_) => "fence",
            Op::Call { .. } => "call",
            Op::Asm { .. } => "asm",
            Op::Intrinsic {
                kind: Intrinsic::Vector(op),
                ..
            } => op.name(),
            Op::Intrinsic {
                kind: Intrinsic::Machine(_),
                ..
            } => "machine",
            Op::Intrinsic { kind, .. } => name_in(INTRINSICS, bare(kind)),
            Op::Jump(_) => "jump",
            Op::Branch { .. } => "branch",
            Op::Switch { .. } => "switch",
            Op::IndirectJump { .. } => "indirect_jump",
            Op::Return(_) => "return",
            Op::Unreachable => "unreachable",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_has_a_word() {
        let named = FUNCTION_FLAGS.iter().map(|&(flag, _)| flag);
        assert_eq!(FunctionFlags::from_iter(named), FunctionFlags::STORED);
    }
}
