//! The operators of arithmetic, comparisons and casts. On vectors each works lane by lane.

named_enum! {
    pub enum UnaryOp {
        /// Flips the sign bit, even of a NaN.
        FNeg = "fneg",
        FAbs = "fabs",
        /// For `f32` and `f64`. It leaves `errno` alone.
        FSqrt = "fsqrt",
        /// Leading zeros; unspecified for zero.
        Clz = "clz",
        /// Trailing zeros; unspecified for zero.
        Ctz = "ctz",
        Popcount = "popcount",
        ByteSwap = "bswap",
    }
}

named_enum! {
    /// Both operands and the result have one type. Negation is `0 - x` and complement is `x ^ -1`.
    pub enum BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// The upper half of the full product.
        SMulHigh = "smulhigh",
        UMulHigh = "umulhigh",
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// A count of the width or more gives an unspecified value, as in the other shifts.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        /// The count is taken modulo the width.
        RotateLeft = "rotl",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
    }
}

impl BinaryOp {
    #[inline]
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | FAdd | FMul
        )
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(
            self,
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv
        )
    }

    /// Whether it is an integer division, which may trap and so must not run speculatively.
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(
            self,
            BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem
        )
    }
}

bitflags::bitflags! {
    /// What the source promises about an integer operation. With no flag, it wraps.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Wrap: u8 {
        const NO_SIGNED = 1;
        const NO_UNSIGNED = 2;
        /// A division or right shift drops no set bit, as in a pointer difference.
        const EXACT = 4;
    }
}

named_enum! {
    /// Compares integers or pointers.
    pub enum IntCond {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        SGt = "sgt",
        SGe = "sge",
        ULt = "ult",
        ULe = "ule",
        UGt = "ugt",
        UGe = "uge",
    }
}

impl IntCond {
    /// The condition that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> IntCond {
        use IntCond::*;
        [Ne, Eq, SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt][self as usize]
    }

    /// The same test with its operands exchanged.
    #[inline]
    pub fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, SGt, SGe, SLt, SLe, UGt, UGe, ULt, ULe][self as usize]
    }

    #[inline]
    pub fn unsigned(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, ULt, ULe, UGt, UGe, ULt, ULe, UGt, UGe][self as usize]
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(
            self,
            IntCond::SLt | IntCond::SLe | IntCond::SGt | IntCond::SGe
        )
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, IntCond::Eq | IntCond::Ne)
    }
}

named_enum! {
    /// If an operand is a NaN, the ordered conditions (`o`) are false and the unordered ones (`u`)
    /// true.
    pub enum FloatCond {
        OEq = "oeq",
        ONe = "one",
        OLt = "olt",
        OLe = "ole",
        OGt = "ogt",
        OGe = "oge",
        Ordered = "ord",
        UEq = "ueq",
        UNe = "une",
        ULt = "ult",
        ULe = "ule",
        UGt = "ugt",
        UGe = "uge",
        Unordered = "uno",
    }
}

impl FloatCond {
    #[inline]
    pub fn inverse(self) -> FloatCond {
        use FloatCond::*;
        [
            UNe, UEq, UGe, UGt, ULe, ULt, Unordered, ONe, OEq, OGe, OGt, OLe, OLt, Ordered,
        ][self as usize]
    }

    #[inline]
    pub fn swapped(self) -> FloatCond {
        use FloatCond::*;
        [
            OEq, ONe, OGt, OGe, OLt, OLe, Ordered, UEq, UNe, UGt, UGe, ULt, ULe, Unordered,
        ][self as usize]
    }
}

named_enum! {
    pub enum CastOp {
        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        /// From one floating-point type to another, wider or narrower.
        FloatConvert = "fconvert",
        SIntToFloat = "stof",
        UIntToFloat = "utof",
        /// Rounds toward zero; unspecified if the result does not fit.
        FloatToSInt = "ftos",
        FloatToUInt = "ftou",
        /// The same bytes as another scalar or vector type of the same size. This is also how a
        /// pointer becomes an integer and back, and how an `f80` becomes an `i128`.
        Bitcast = "bitcast",
    }
}
