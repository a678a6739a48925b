//! Interned names, source positions, diagnostics, and the sharing of work among threads. Nothing
//! here knows C or the IR, or does I/O.

pub mod activity;
mod diagnostics;
mod render;
mod source;
mod symbol;
pub mod threads;
mod warnings;

pub use diagnostics::{Diagnostic, DiagnosticOptions, Diagnostics};
pub use source::{FileId, Inclusion, Loc, Position, SourceMap, Span};
pub use symbol::{Interner, Symbol};
pub use warnings::{Warning, WarningChange, WarningLevels};

/// The tables that every stage of one compilation shares.
pub struct Context {
    pub names: Interner,
    pub sources: SourceMap,
    pub diagnostics: Diagnostics,
}

impl Context {
    pub fn new(options: DiagnosticOptions) -> Context {
        Context {
            names: Interner::new(),
            sources: SourceMap::new(),
            diagnostics: Diagnostics::new(options),
        }
    }

    /// Renders a diagnostic, unless it is a warning that is off at its position or lies in a system
    /// header.
    #[cold]
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(&self.sources, diagnostic);
    }

    #[cold]
    pub fn error(&mut self, loc: Loc, message: impl std::fmt::Display) {
        self.report(Diagnostic::error(loc, message));
    }

    /// Pass `format_args!`: the message is built only if the warning is shown.
    #[inline]
    pub fn warn(&mut self, warning: Warning, loc: Loc, message: impl std::fmt::Display) {
        if self.warns_at(warning, loc) {
            self.report(Diagnostic::warning(warning, loc, message));
        }
    }

    /// Like [`Context::warn`], for a breach of the standard, which `-pedantic-errors` makes an
    /// error.
    #[inline]
    pub fn tolerate(&mut self, warning: Warning, loc: Loc, message: impl std::fmt::Display) {
        if self.warns_at(warning, loc) {
            self.report(Diagnostic::violation(warning, loc, message));
        }
    }

    /// Whether the warning could be shown anywhere so far. One load, so it can guard an analysis.
    #[inline]
    pub fn may_warn(&self, warning: Warning) -> bool {
        self.diagnostics.may_warn(warning)
    }

    /// Whether the warning would be shown at `loc`.
    #[inline]
    pub fn warns_at(&self, warning: Warning, loc: Loc) -> bool {
        self.may_warn(warning) && self.diagnostics.warns_at(&self.sources, warning, loc)
    }
}
