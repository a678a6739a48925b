//! The format's codes for the IR's enumerations. A code is a place in a table here, so tables only
//! ever grow at their ends.

use planum_ir::{
    AggregateKind, AliasClass, Align, AtomicOp, BinaryOp, CallFlags, CastOp, Effect, FloatCond,
    FunctionFlags, IntCond, Lane, Likely, Linkage, Ordering, SizeQuery, SlotKind, Type, UnaryOp,
    VectorOp, Visibility, Wrap,
};
use planum_target::{OptLevel, StackProtector, Target, TlsModel};

use crate::Result;
use crate::bytes::Input;

/// A slot whose size is its alignment takes only the logarithm of that, if it is below this.
pub const SIMPLE_SLOTS: usize = 5;

#[inline]
pub fn code<T: PartialEq>(table: &[T], value: T) -> usize {
    table
        .iter()
        .position(|known| *known == value)
        .expect("every value has a code")
}

pub const TARGETS: &[Target] = &[
    Target::X86_64,
    Target::MipsEl,
    Target::MipsEb,
    Target::Trips,
    Target::Arm64,
];

/// The types that every type table starts with.
pub const PRELOADED_TYPES: &[Type] = {
    use Type::*;
    &[Void, I1, I8, I16, I32, I64, I128, F32, F64, F80, F128, Ptr]
};
pub const LANES: &[Lane] = &[
    Lane::I8,
    Lane::I16,
    Lane::I32,
    Lane::I64,
    Lane::I128,
    Lane::F32,
    Lane::F64,
];
pub const AGGREGATE_KINDS: &[AggregateKind] = &[AggregateKind::Struct, AggregateKind::Complex];

pub const LINKAGES: &[Linkage] = &[
    Linkage::External,
    Linkage::Internal,
    Linkage::Weak,
    Linkage::Common,
    Linkage::InlineOnly,
];
pub const VISIBILITIES: &[Visibility] = &[
    Visibility::Default,
    Visibility::Protected,
    Visibility::Hidden,
    Visibility::Internal,
];
pub const TLS_MODELS: &[Option<TlsModel>] = {
    use TlsModel::*;
    &[
        None,
        Some(GlobalDynamic),
        Some(LocalDynamic),
        Some(InitialExec),
        Some(LocalExec),
    ]
};
pub const LEVELS: &[Option<OptLevel>] = {
    use OptLevel::*;
    &[None, Some(O0), Some(O1), Some(O2), Some(Os)]
};
pub const STACK_PROTECTORS: &[Option<StackProtector>] = {
    use StackProtector::*;
    &[None, Some(Off), Some(Buffers), Some(Strong), Some(All)]
};
pub const SLOT_KINDS: &[SlotKind] = &[SlotKind::Plain, SlotKind::Array, SlotKind::Buffer];

pub const UNARY_OPS: &[UnaryOp] = {
    use UnaryOp::*;
    &[FNeg, FAbs, FSqrt, Clz, Ctz, Popcount, ByteSwap]
};
pub const BINARY_OPS: &[BinaryOp] = {
    use BinaryOp::*;
    &[
        Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr,
        RotateLeft, FAdd, FSub, FMul, FDiv,
    ]
};
pub const INT_CONDS: &[IntCond] = {
    use IntCond::*;
    &[Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe]
};
pub const FLOAT_CONDS: &[FloatCond] = {
    use FloatCond::*;
    &[
        OEq, ONe, OLt, OLe, OGt, OGe, Ordered, UEq, UNe, ULt, ULe, UGt, UGe, Unordered,
    ]
};
pub const CAST_OPS: &[CastOp] = {
    use CastOp::*;
    &[
        Trunc,
        ZExt,
        SExt,
        FloatConvert,
        SIntToFloat,
        UIntToFloat,
        FloatToSInt,
        FloatToUInt,
        Bitcast,
    ]
};
pub const ATOMIC_OPS: &[AtomicOp] = {
    use AtomicOp::*;
    &[Swap, Add, Sub, And, Or, Xor, Nand, SMin, SMax, UMin, UMax]
};
pub const ORDERINGS: &[Ordering] = {
    use Ordering::*;
    &[
        NotAtomic,
        Relaxed,
        Acquire,
        Release,
        AcquireRelease,
        Sequential,
    ]
};
pub const EFFECTS: &[Effect] = &[Effect::None, Effect::Reads, Effect::Writes];

pub const VECTOR_OPS: &[VectorOp] = {
    use VectorOp::*;
    &[
        Shuffle,
        Blend,
        FromScalar,
        SMin,
        SMax,
        UMin,
        UMax,
        Lesser,
        Greater,
        Abs,
        SAddSaturate,
        UAddSaturate,
        SSubSaturate,
        USubSaturate,
        Average,
        SExtLow,
        ZExtLow,
        ConvertLow,
        PackSigned,
        PackUnsigned,
        UMulLow,
        SMulLow,
        MulAddPairs,
        SumDistances,
    ]
};
pub const ALIAS_CLASSES: &[AliasClass] = {
    use AliasClass::*;
    &[
        Any, Int16, Int32, Int64, Int128, Float, Double, LongDouble, Pointer,
    ]
};
pub const LIKELIHOODS: &[Likely] = &[Likely::Unknown, Likely::Then, Likely::Otherwise];

// For sets of flags, the place is the number of the bit.
pub const WRAP_FLAGS: &[Wrap] = &[Wrap::NO_SIGNED, Wrap::NO_UNSIGNED, Wrap::EXACT];
pub const SIZE_QUERIES: &[SizeQuery] = &[SizeQuery::MINIMUM, SizeQuery::MEMBER, SizeQuery::DYNAMIC];
pub const CALL_FLAGS: &[CallFlags] = &[CallFlags::RETURNS_TWICE, CallFlags::TAIL];
pub const FUNCTION_FLAGS: &[FunctionFlags] = &[
    FunctionFlags::INLINE_HINT,
    FunctionFlags::ALWAYS_INLINE,
    FunctionFlags::NO_INLINE,
    FunctionFlags::NO_RETURN,
    FunctionFlags::CONST,
    FunctionFlags::PURE,
    FunctionFlags::MALLOC,
    FunctionFlags::COLD,
    FunctionFlags::HOT,
    FunctionFlags::LIBRARY,
    FunctionFlags::OPAQUE,
    FunctionFlags::NO_STACK_PROTECTOR,
    FunctionFlags::NO_ADDRESS_CHECKS,
    FunctionFlags::NO_THREAD_CHECKS,
    FunctionFlags::NO_TRACES,
    FunctionFlags::NO_COUNTS,
    FunctionFlags::NO_HOOKS,
    FunctionFlags::FAR,
    FunctionFlags::NEAR,
];

#[inline]
pub fn bits_of<F: Copy + PartialEq + std::ops::BitAnd<Output = F>>(table: &[F], flags: F) -> usize {
    table
        .iter()
        .enumerate()
        .map(|(bit, &flag)| usize::from(flags & flag == flag) << bit)
        .sum()
}

impl Input<'_> {
    pub fn flags<F: Copy + FromIterator<F>>(&mut self, table: &[F]) -> Result<F> {
        let bits = self.below(1 << table.len())?;
        Ok(table
            .iter()
            .enumerate()
            .filter(|(bit, _)| bits >> bit & 1 != 0)
            .map(|(_, &flag)| flag)
            .collect())
    }

    pub fn align(&mut self) -> Result<Align> {
        Ok(Align::of(
            1 << self.below(usize::from(Align::MAX.log2()) + 1)?,
        ))
    }

    pub fn switch(&mut self) -> Result<bool> {
        Ok(self.below(2)? == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_has_a_code() {
        fn covers<T: PartialEq + std::fmt::Debug>(table: &[T], all: &[T]) {
            for value in all.iter() {
                assert!(table.contains(value), "{value:?} has no code");
            }
        }
        covers(TARGETS, &Target::ALL);
        covers(AGGREGATE_KINDS, AggregateKind::ALL);
        covers(LINKAGES, Linkage::ALL);
        covers(VISIBILITIES, Visibility::ALL);
        covers(SLOT_KINDS, SlotKind::ALL);
        covers(UNARY_OPS, UnaryOp::ALL);
        covers(BINARY_OPS, BinaryOp::ALL);
        covers(INT_CONDS, IntCond::ALL);
        covers(FLOAT_CONDS, FloatCond::ALL);
        covers(CAST_OPS, CastOp::ALL);
        covers(ATOMIC_OPS, AtomicOp::ALL);
        covers(ORDERINGS, Ordering::ALL);
        covers(ALIAS_CLASSES, AliasClass::ALL);
        covers(VECTOR_OPS, VectorOp::ALL);
        covers(LIKELIHOODS, Likely::ALL);
        covers(WRAP_FLAGS, &Vec::from_iter(Wrap::all()));
        covers(CALL_FLAGS, &Vec::from_iter(CallFlags::all()));
        covers(FUNCTION_FLAGS, &Vec::from_iter(FunctionFlags::STORED));
    }
}
