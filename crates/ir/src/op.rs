//! The instructions.

use crate::effect::Effect;
use crate::machine::MachineOp;
use crate::{
    Access, Align, AsmRef, AtomicOp, BinaryOp, CasesRef, CastOp, CopyKind, EdgeId, Edges,
    FloatCond, GlobalId, IntCond, Ordering, Routine, SigRef, Slot, UnaryOp, Value, ValueList,
    VectorOp, Wrap,
};

/// What defines a value. Its type is kept beside it, in the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Constants. They lie in no block, and may be used anywhere. Equal ones need not be one value.
    /// Some fixed but unspecified value of any type.
    Undef,
    /// A scalar's bits, zero-extended. Vector constants are made by `Build` and `Splat`.
    Const(Bits),
    /// An address in any global that is not thread-local.
    Global {
        global: GlobalId,
        offset: i32,
    },
    /// The address of a library routine, which needs no declaration. Only a callee may be one.
    Routine(Routine),
    /// An address in a stack slot.
    Slot {
        slot: Slot,
        offset: i32,
    },

    /// A parameter of a block. Those of the entry block are the function's.
    Param,

    Unary {
        op: UnaryOp,
        arg: Value,
    },
    Binary {
        op: BinaryOp,
        wrap: Wrap,
        lhs: Value,
        rhs: Value,
    },
    /// Gives an `i1`, or for vectors a mask with all bits set in the lanes where it holds.
    IntCompare {
        cond: IntCond,
        lhs: Value,
        rhs: Value,
    },
    FloatCompare {
        cond: FloatCond,
        /// A quiet NaN raises the invalid exception, as with C's `<` and unlike `isless` and `==`.
        signals: bool,
        lhs: Value,
        rhs: Value,
    },
    Cast {
        op: CastOp,
        arg: Value,
    },
    /// `cond` is an `i1`.
    Select {
        cond: Value,
        then: Value,
        otherwise: Value,
    },
    /// `base + index * stride`, pointing into the object that `base` does. The index is as wide as
    /// a pointer, and the stride at most `i32::MAX`.
    Index {
        base: Value,
        index: Value,
        stride: u32,
    },
    /// Its operand, under a new name. It splits a live range, or pins a constant to a block.
    Move(Value),
    /// Its operand, as the value of a `restrict` parameter: each execution opens a new scope.
    Restrict(Value),
    /// The address of this thread's copy of a variable.
    ThreadLocal(GlobalId),

    /// An aggregate from its fields, or a vector from its lanes.
    Build(ValueList),
    /// A vector with one value in every lane.
    Splat(Value),
    /// A field of an aggregate, or a lane of a vector.
    Extract {
        from: Value,
        index: u32,
    },

    Load {
        addr: Value,
        offset: i32,
        access: Access,
    },
    Store {
        addr: Value,
        offset: i32,
        value: Value,
        access: Access,
    },
    /// Copies `size` bytes. The size is as wide as a pointer; `align` holds for both addresses.
    Copy {
        to: Value,
        from: Value,
        size: Value,
        align: Align,
        kind: CopyKind,
        volatile: bool,
    },
    /// Sets `size` bytes to the `i8` `byte`.
    Fill {
        to: Value,
        byte: Value,
        size: Value,
        align: Align,
        volatile: bool,
    },
    /// Updates an aligned integer (or swaps a pointer) no wider than a register, and gives the old
    /// value.
    Atomic {
        op: AtomicOp,
        addr: Value,
        value: Value,
        ordering: Ordering,
    },
    /// Stores `new` if memory holds `expected`, and gives the old value. It never fails spuriously.
    CompareSwap {
        addr: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
    },
    /// With `Relaxed` it stops only the compiler from moving accesses, as a signal fence does.
    Fence(Ordering),

    /// Integers narrower than `i32` are extended before they are passed or returned.
    Call {
        callee: Value,
        args: ValueList,
        sig: SigRef,
        flags: CallFlags,
    },
    /// Has one argument for each operand that is not a register output. Its result is the register
    /// output, or an aggregate of them if there are several.
    Asm {
        asm: AsmRef,
        args: ValueList,
    },
    Intrinsic {
        kind: Intrinsic,
        args: ValueList,
    },

    // Terminators.
    Jump(EdgeId),
    /// Takes edge 0 if the `i1` is true, else edge 1.
    Branch {
        cond: Value,
        edges: Edges,
        likely: Likely,
    },
    /// Edge 0 is the default; each case names another by its index.
    Switch {
        value: Value,
        cases: CasesRef,
        edges: Edges,
    },
    /// Jumps to a label's address. A function has at most one, and it is the only way into the
    /// labelled blocks, which have no parameters.
    IndirectJump {
        addr: Value,
        edges: Edges,
    },
    Return(Option<Value>),
    Unreachable,
}
const _: () = assert!(size_of::<Op>() == 20);

/// Up to 128 bits, aligned to four bytes to keep [`Op`] small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Bits {
    low: u64,
    high: u64,
}

impl Bits {
    #[inline]
    pub fn new(bits: u128) -> Bits {
        Bits {
            low: bits as u64,
            high: (bits >> 64) as u64,
        }
    }

    #[inline]
    pub fn low(self) -> u64 {
        self.low
    }

    #[inline]
    pub fn get(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }
}

/// A range of values, as signed numbers of the switch's type, which has from 8 to 64 bits.
/// The cases of a switch are sorted and disjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub low: i64,
    pub high: i64,
    /// An index into the switch's edges. Several cases may share one.
    pub edge: u32,
}

named_enum! {
    /// Which way the source expects a branch to go.
    #[derive(Default)]
    pub enum Likely {
        #[default]
        Unknown = "unknown",
        Then = "likely",
        Otherwise = "unlikely",
    }
}

impl Likely {
    pub fn inverse(self) -> Likely {
        match self {
            Likely::Unknown => Likely::Unknown,
            Likely::Then => Likely::Otherwise,
            Likely::Otherwise => Likely::Then,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CallFlags: u8 {
        /// As `setjmp` does.
        const RETURNS_TWICE = 1;
        /// The next instruction returns its result, and the callee needs nothing in this frame.
        /// A back end makes it a jump where its calling convention allows.
        const TAIL = 2;
    }
}

/// Rare operations, with their arguments in parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `(list)`: initialises the `va_list` at that address.
    VaStart,
    /// `(list)`: the next argument, which was passed directly as the result's type.
    VaArg,
    /// `(list, size)`: the address of the next argument, which was passed by value in memory.
    /// The size is a constant.
    VaArgByValue(Align),
    /// `()`: an `i32` that stands last in a call for the variadic arguments of an inlined function.
    VaPack,
    /// `()`: how many those are, as an `i32`.
    VaPackLength,
    /// `(size)`: stack memory that lasts until the return, or until a `StackRestore`.
    Alloca(Align),
    /// `()`: a pointer that marks the present extent of the stack.
    StackSave,
    /// `(mark)`
    StackRestore,
    /// `()`: this function's frame address.
    FrameAddress,
    /// `()`: this function's return address.
    ReturnAddress,
    /// `(addr)`
    Prefetch,
    /// `()`: stops the program. `Unreachable` follows it.
    Trap,
    /// `(value)`: an `i1`, true if optimization has made the value a constant.
    IsConstant,
    /// `(pointer)`: the bytes left in the object, or if that is unknown all ones, or zero for a
    /// minimum.
    ObjectSize(SizeQuery),
    /// `(pointer, size)`: the pointer, which is to the start of a member with that many bytes, or
    /// with -1 of one that reaches to its object's end. Only `ObjectSize` takes notice, and only
    /// within this function and those inlined into it.
    MemberBound,
    /// `(slot)`: from here the slot is in use. It keeps its bytes if it was in use before. A slot
    /// that this names is out of use when the function starts, and must then not be accessed.
    LifetimeStart,
    /// `(slot)`: the slot goes out of use and loses its bytes, so that another may take its place.
    /// A path may leave this out.
    LifetimeEnd,
    /// `()`: an `i1`, true if a call with clauses has come back because of an exception, which has
    /// not been taken yet. The call's result then means nothing.
    Unwound,
    /// `()`: takes that exception, and gives the pointer to it.
    TakeException,
    /// `()`: an `i32` that says which clause the latest exception has matched.
    ExceptionSelector,
    /// `(type)`: the selector of the clauses that catch this type.
    SelectorOf,
    /// `(room, function, chain)`: writes code that calls the function with that static chain. The
    /// room has [`Intrinsic::TRAMPOLINE_BYTES`], and is aligned for a pointer.
    Trampoline,
    Vector(VectorOp),
    Machine(MachineOp),
}

bitflags::bitflags! {
    /// Which size of an object is wanted. The two low bits are gcc's type of object size.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SizeQuery: u8 {
        /// Of the innermost member that the pointer is in, where that is known.
        const MEMBER = 1;
        /// The least over the objects that it may point into, and not the greatest.
        const MINIMUM = 2;
        /// It need not be a constant.
        const DYNAMIC = 4;
    }
}

impl Op {
    /// Whether it lies in no block.
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(
            self,
            Op::Undef | Op::Const(_) | Op::Global { .. } | Op::Routine(_) | Op::Slot { .. }
        )
    }

    #[inline]
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Jump(_) | Branch { .. } | Switch { .. } | IndirectJump { .. } | Return(_) | Unreachable
        )
    }

    /// The ways out of a terminator; none for any other instruction.
    #[inline]
    pub fn edges(&self) -> Edges {
        match *self {
            Op::Jump(edge) => Edges::one(edge),
            Op::Branch { edges, .. }
            | Op::Switch { edges, .. }
            | Op::IndirectJump { edges, .. } => edges,
            _ => Edges::default(),
        }
    }

    #[inline]
    pub fn effect(&self) -> Effect {
        use Op::*;
        match self {
            Binary { op, .. } if op.is_division() => Effect::Reads,
            Undef | Const(_) | Global { .. } | Routine(_) | Slot { .. } | Param => Effect::None,
            Unary { .. }
            | Binary { .. }
            | IntCompare { .. }
            | FloatCompare { .. }
            | Cast { .. } => Effect::None,
            Select { .. } | Index { .. } | Move(_) | ThreadLocal(_) => Effect::None,
            Build(_) | Splat(_) | Extract { .. } => Effect::None,
            Restrict(_) => Effect::Reads,
            Load { access, .. } if access.is_plain() => Effect::Reads,
            Intrinsic { kind, .. } => kind.effect(),
            Load { .. } | Store { .. } | Copy { .. } | Fill { .. } => Effect::Writes,
            Atomic { .. } | CompareSwap { .. } | Fence(_) | Call { .. } | Asm { .. } => {
                Effect::Writes
            }
            Jump(_)
            | Branch { .. }
            | Switch { .. }
            | IndirectJump { .. }
            | Return(_)
            | Unreachable => Effect::Writes,
        }
    }
}

impl Intrinsic {
    pub const TRAMPOLINE_BYTES: u32 = 48;

    pub fn effect(self) -> Effect {
        use Intrinsic::*;
        match self {
            VaPack | VaPackLength | FrameAddress | ReturnAddress | IsConstant | ObjectSize(_)
            | MemberBound => Effect::Reads,
            Vector(_) => Effect::None,
            Machine(op) => op.effect,
            LifetimeStart | LifetimeEnd => Effect::Writes,
            Unwound | TakeException | ExceptionSelector | Trampoline => Effect::Writes,
            SelectorOf => Effect::Reads,
            VaStart | VaArg | VaArgByValue(_) | Alloca(_) | StackSave | StackRestore | Prefetch
            | Trap => Effect::Writes,
        }
    }
}
