//! The choices that may differ between the functions of one unit.

use crate::extensions::Extensions;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    Os,
}

/// Which functions get a stack canary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StackProtector {
    #[default]
    Off,
    /// Those with `alloca` or a character array of eight bytes or more.
    Buffers,
    /// Also those with any array, or a local whose address is taken.
    Strong,
    All,
}

bitflags::bitflags! {
    /// What the code of a function must take care of, and what it need not. With none, it follows
    /// gcc's defaults. Stored files hold the bits and the names, so rules are only ever added.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Rules: u32 {
        /// The program may change the rounding mode, so inexact arithmetic waits until it runs.
        const ROUNDING_MATH = 1 << 0;
        /// An object may lie at address zero.
        const KEEP_NULL_CHECKS = 1 << 1;
        /// Arithmetic on a pointer may wrap around, and so give null.
        const WRAPPING_POINTERS = 1 << 2;
        /// The stack grows only in steps that cannot pass a guard page.
        const PROBE_STACK = 1 << 3;
        const FRAME_POINTER = 1 << 4;
        const NO_TAIL_CALLS = 1 << 5;
        /// Callers may leave the stack less aligned than the calling convention says.
        const REALIGN_STACK = 1 << 6;
        /// Floating-point and vector registers serve only the values that have such types.
        const NO_IMPLICIT_FLOAT = 1 << 7;

        /// Variables stay in their slots, so that a debugger can show and change them all.
        const KEEP_VARIABLES = 1 << 20;
        const NO_JUMP_TABLES = 1 << 21;
        /// A return clears the integer registers that a caller does not expect to be kept.
        const CLEAR_INT_REGISTERS = 1 << 22;
        /// Likewise for the floating-point and vector registers.
        const CLEAR_FLOAT_REGISTERS = 1 << 23;
        /// An operation that only makes a NaN quiet must still run.
        const SIGNALING_NANS = 1 << 31;

        /// Nothing watches floating-point exceptions.
        const NO_TRAPPING_MATH = 1 << 8;
        /// No operand or result is a NaN or an infinity.
        const FINITE_MATH = 1 << 9;
        const NO_SIGNED_ZEROS = 1 << 10;
        /// Floating-point sums and products may be regrouped.
        const ASSOCIATIVE_MATH = 1 << 11;
        /// A division may become a product with the reciprocal.
        const RECIPROCAL_MATH = 1 << 12;

        /// An indirect call or jump may land only on a mark.
        const MARK_BRANCH_TARGETS = 1 << 13;
        /// The processor may check each return against a second stack.
        const SHADOW_STACK = 1 << 14;
        /// A return address that is saved is signed, and checked before it is used.
        const SIGN_RETURNS = 1 << 16;
        /// So is one that stays in its register.
        const SIGN_LEAF_RETURNS = 1 << 17;
        /// The upper halves of wide vector registers are not cleared before calls and returns.
        const NO_VZEROUPPER = 1 << 15;

        /// It is an error to need a floating-point or vector register.
        const GENERAL_REGISTERS_ONLY = 1 << 24;
        /// Callers align the stack only to a word.
        const WORD_ALIGNED_STACK = 1 << 25;
        /// The processor calls it, so it keeps every register.
        const INTERRUPT = 1 << 26;
        /// No other interrupt may come while it runs.
        const INTERRUPTS_MASKED = 1 << 27;
        /// It returns as from a debug exception.
        const DEBUG_RETURN = 1 << 28;
    }
}

impl Rules {
    /// The rules that give the compiler leave to be less exact. All others ask for more care.
    pub const FAST_MATH: Rules = Rules::NO_TRAPPING_MATH
        .union(Rules::FINITE_MATH)
        .union(Rules::NO_SIGNED_ZEROS)
        .union(Rules::ASSOCIATIVE_MATH)
        .union(Rules::RECIPROCAL_MATH);

    /// The rules under which code written for either set is right.
    pub fn stricter(self, other: Rules) -> Rules {
        let care = (self | other) - Rules::FAST_MATH;
        let leave = self & other & Rules::FAST_MATH;
        care | leave
    }
}

/// What a function carries with it, through stored files and link-time optimization too. A front
/// end records here both the command line's rules and hardening, and those of attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionOptions {
    /// `None` leaves it to the command line that compiles the function.
    pub level: Option<OptLevel>,
    /// Likewise.
    pub stack_protector: Option<StackProtector>,
    pub rules: Rules,
    /// The instruction sets that it may use. `None` leaves them to the command line.
    pub extensions: Option<Extensions>,
    /// A bit for each general register that it must leave alone.
    pub fixed_registers: u32,
}
