//! The C front end: it parses, checks and lowers one translation unit to IR.

mod options;

pub use options::{AutoInit, Options};
use planum_base::Loc;
use planum_cpp::{Features, Preprocessor};
use planum_ir::{Module, Sink};

/// The answers to `__has_builtin` and its kin, for the preprocessor's options.
pub fn features() -> Features {
    Features::default()
}

/// Compiles the unit that `preprocessor` reads, and hands each function's body to `sink`.
///
/// Diagnostics go to the preprocessor's context. If it has errors afterwards, the module is incomplete.
pub fn compile(preprocessor: &mut Preprocessor, _options: &Options, _sink: &mut dyn Sink) -> Module {
    preprocessor.context.error(Loc::NONE, "C is not supported yet");
    Module::new(preprocessor.options.settings.target)
}
