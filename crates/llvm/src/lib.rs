//! Imports LLVM IR text, as clang and rustc write it for x86-64 and MIPS32.
//!
//! A first pass over the lines finds every name at the top level. A second translates as it parses.
//! An LLVM value becomes a list of IR values, its *parts*: one for a scalar or an ordinary vector,
//! one for each field of an aggregate, one for each lane of a vector that the IR lacks, and 64-bit
//! limbs for a very wide integer. An integer of odd width is kept zero-extended in the next wider
//! type. Hints, promises and most metadata are dropped.

mod asm;
mod attributes;
mod body;
mod calls;
mod constants;
mod globals;
mod instructions;
mod intrinsics;
mod lexer;
mod memory;
mod requests;
mod types;
mod wide;

use std::borrow::Cow;

use planum_ir::{GlobalId, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::attributes::Attributes;
use crate::lexer::Lexer;
pub use crate::requests::Needs;
use crate::types::Types;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub struct Imported {
    pub module: Module,
    pub needs: Needs,
}

/// An error, at an offset in the text.
struct Fault(Box<(usize, String)>);

type Result<T> = std::result::Result<T, Fault>;

/// A name without its sigil.
type Name<'a> = Cow<'a, [u8]>;

/// How deeply types and constants may nest.
const MAX_DEPTH: u32 = 200;

struct Importer<'a> {
    lexer: Lexer<'a>,
    types: Types<'a>,
    module: Module,
    needs: Needs,
    /// Whether a definition without `dso_local` may be replaced by one that does something else.
    allows_interposition: bool,
    globals: FxHashMap<Name<'a>, GlobalId>,
    attribute_groups: FxHashMap<&'a [u8], Attributes>,
    returns_twice: FxHashSet<GlobalId>,
    /// The labels that `blockaddress` has asked for, by function.
    labels: FxHashMap<GlobalId, Vec<(Name<'a>, GlobalId)>>,
    /// Tables of 32-bit distances, which have become tables of pointers.
    relative_tables: FxHashSet<GlobalId>,
    /// How many more bytes of data and IR values the text may stand for.
    allowance: u64,
    depth: u32,
}

/// Translates a module. Nothing may rely on the result until it has been verified.
pub fn import(source: &[u8]) -> std::result::Result<Imported, ImportError> {
    Importer::run(source).map_err(|Fault(fault)| {
        let before = &source[..fault.0.min(source.len())];
        let message = fault.1;
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        ImportError {
            line: 1 + memchr::memchr_iter(b'\n', before).count(),
            column: 1 + before.len() - line_start,
            message,
        }
    })
}

impl Importer<'_> {
    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        self.lexer.fail(message)
    }

    fn unsupported<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        self.fail(format!("{what} is not supported"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("nesting is deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        let Some(left) = self.allowance.checked_sub(bytes) else {
            return self.fail("the module is too large");
        };
        self.allowance = left;
        Ok(())
    }
}
