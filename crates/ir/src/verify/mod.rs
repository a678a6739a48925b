//! Checks that IR follows the rules of `docs/ir.md`.
//!
//! It guards input from files as well as the work of passes, so it trusts no index and never
//! panics.

mod body;
mod globals;
mod typing;
mod vector;

use std::fmt;

pub use globals::{Claims, Definitions};
pub use typing::is_settled_by_types;

use crate::{Block, Cfg, DomTree, Function, GlobalId, Module, Value};

/// Returns an error made from a format string unless the condition holds.
macro_rules! require {
    (of $global:ident: $condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(VerifyError::at_global($global, format!($($message)*)));
        }
    }};
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*).into());
        }
    }};
}
use require;

/// The first rule that was found broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub message: String,
    /// The instruction at fault, if it is one.
    pub inst: Option<Value>,
    /// The global at fault, if the rule is not about a body.
    pub global: Option<GlobalId>,
}

impl From<String> for VerifyError {
    #[cold]
    fn from(message: String) -> VerifyError {
        VerifyError {
            message,
            inst: None,
            global: None,
        }
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for VerifyError {}

/// Storage for checking one function after another.
#[derive(Default)]
pub struct Verifier {
    cfg: Cfg,
    doms: DomTree,
    blocks: Vec<body::BlockState>,
    /// For each value that was met in a block, its place there, from 1.
    places: Vec<u32>,
    edge_is_used: Vec<bool>,
    has_indirect_jump: bool,
    /// The block of a definition, and the other block and instruction that use it.
    distant_uses: Vec<(Block, Block, Value)>,
}

impl Verifier {
    /// Checks a body together with the globals that it names.
    pub fn function(&mut self, module: &Module, func: &Function) -> Result<(), VerifyError> {
        let verdict = self
            .body(func)
            .and_then(|()| globals::check_references(module, func));
        verdict.map_err(|error| error.in_function(module, func))
    }

    /// Like `function`, for a caller that can say better where the fault lies.
    pub(crate) fn without_context(
        &mut self,
        module: &Module,
        func: &Function,
    ) -> Result<(), VerifyError> {
        self.check_body(func)?;
        globals::check_references(module, func)
    }

    /// Checks all that can be checked without the module.
    pub fn body(&mut self, func: &Function) -> Result<(), VerifyError> {
        self.check_body(func)
            .map_err(|error| error.with_place(func))
    }

    /// Like `function`, for a reader that can vouch for most of a body. It promises that:
    ///
    /// - every block is laid out once and ends in its one terminator, whose edges are its own and
    ///   lead to blocks;
    /// - the values of a block are numbered in their order, and every index of a value, slot or
    ///   position is valid;
    /// - `doubts` holds each parameter, and each instruction or address of a global that may break
    ///   a rule.
    pub fn doubts(
        &mut self,
        module: &Module,
        func: &Function,
        doubts: &[Value],
    ) -> Result<(), VerifyError> {
        let verdict = self
            .check_doubts(func, doubts)
            .map_err(|error| error.with_place(func));
        let verdict =
            verdict.and_then(|()| globals::check_doubted_references(module, func, doubts));
        verdict.map_err(|error| error.in_function(module, func))
    }
}

impl VerifyError {
    #[cold]
    fn at_inst(inst: Value, message: String) -> VerifyError {
        VerifyError {
            inst: Some(inst),
            ..message.into()
        }
    }

    #[cold]
    fn at_global(global: GlobalId, message: String) -> VerifyError {
        VerifyError {
            global: Some(global),
            ..message.into()
        }
    }

    fn in_function(self, module: &Module, func: &Function) -> VerifyError {
        VerifyError {
            message: format!(
                "in {}: {}",
                globals::describe(module, func.id),
                self.message
            ),
            ..self
        }
    }

    fn with_place(self, func: &Function) -> VerifyError {
        match self.inst.and_then(|inst| describe_place(func, inst)) {
            Some(place) => VerifyError {
                message: format!("{place}: {}", self.message),
                ..self
            },
            None => self,
        }
    }
}

/// Names an instruction as a reader of the text form would find it.
fn describe_place(func: &Function, inst: Value) -> Option<String> {
    let block: Block = func.block_of(inst)?;
    let number = func.layout.iter().position(|&other| other == block)?;
    let index = func
        .insts(block)
        .take(func.value_count())
        .position(|other| other == inst)?;
    Some(format!("instruction {} of b{number}", index + 1))
}

/// Checks the globals alone, as a reader must before it loads any body.
pub fn verify_globals(module: &Module) -> Result<(), VerifyError> {
    globals::check_globals(module)
}

/// Checks a whole module, which must hold a body for each function that says it has one.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    verify_globals(module)?;
    let mut verifier = Verifier::default();
    let mut definitions = Definitions::new(module);
    for func in &module.functions {
        verifier.function(module, func)?;
        definitions.add(module, func)?;
    }
    definitions.finish(module)
}
