//! Inline assembly.

/// One `asm` statement, in GCC's notation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// Refers to operands by number, as in `%0` or `%w1`, and writes `%` as `%%`.
    pub template: String,
    /// In the order of their numbers. A `+r` operand is an output and a further input tied to it.
    pub operands: Vec<AsmOperand>,
    /// The names of registers. The flags are always taken to be clobbered.
    pub clobbers: Vec<String>,
    pub clobbers_memory: bool,
    pub volatile: bool,
}

impl InlineAsm {
    /// The constraint of the last output of an `asm goto`, which is followed by the number of its
    /// labels. That output is 0 if control falls through, or `N` if it goes to `%lN`. So passes see
    /// only a value, and a switch on it.
    pub const GOTO: &str = "@goto";

    pub fn label_count(&self) -> usize {
        let mut operands = self.operands.iter();
        let count = operands.find_map(|operand| operand.constraint.strip_prefix(InlineAsm::GOTO));
        count
            .and_then(|count| count.parse::<u8>().ok())
            .unwrap_or(0)
            .into()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AsmOperand {
    pub role: AsmRole,
    /// The constraint's letters without `=`, `+`, `&` and `%`, or a register's name in braces.
    pub constraint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AsmRole {
    /// A register that is written; if `early`, before all inputs have been read.
    Output { early: bool },
    /// A value in a register, or an immediate if it is a constant and the constraint allows.
    Input,
    /// An input in the register of the output with this operand number.
    Tied(u8),
    /// An object in memory, whose address is the argument.
    Memory { written: bool },
}
