//! Bounds on what a source file may ask for. Each is far above what generated code needs.

pub const INCLUDE_DEPTH: usize = 200;

/// Macro calls inside the arguments of macro calls.
pub const ARGUMENT_DEPTH: u32 = 2048;

/// Tokens copied and bytes pasted on behalf of one macro call in the source.
pub const EXPANSION_WORK: usize = 1 << 25;

/// Parentheses and unary operators in `#if`.
pub const CONDITION_DEPTH: u32 = 1024;

/// The text of a translation unit, with a header counted each time that it is read.
pub const TEXT_BYTES: usize = 1 << 30;

/// How often a translation unit may read a header.
pub const INCLUSIONS: usize = 1 << 20;

pub const EMBED_BYTES: usize = 1 << 25;

pub const PARAMETERS: u16 = 4095;
