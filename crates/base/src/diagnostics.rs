//! Decides which diagnostics are shown and how grave they are, and keeps their text for the driver.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::render::{Renderer, Severity};
use crate::warnings::WARNING_COUNT;
use crate::{Loc, SourceMap, Span, Warning, WarningChange, WarningLevels};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Fatal,
    Error,
    Warning(Warning),
    Violation(Warning),
    Note,
    Remark,
}

#[must_use = "a diagnostic does nothing until it is reported"]
pub struct Diagnostic {
    kind: Kind,
    loc: Loc,
    message: String,
    spans: Vec<Span>,
    notes: Vec<(Loc, String)>,
}

impl Diagnostic {
    #[cold]
    fn new(kind: Kind, loc: Loc, message: &dyn Display) -> Diagnostic {
        Diagnostic {
            kind,
            loc,
            message: message.to_string(),
            spans: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn error(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Error, loc, &message)
    }

    /// An error after which nothing more is reported, and reading should stop.
    pub fn fatal(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Fatal, loc, &message)
    }

    pub fn warning(warning: Warning, loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Warning(warning), loc, &message)
    }

    /// A breach of the standard that is tolerated: a warning, but an error under
    /// `-pedantic-errors`.
    pub fn violation(warning: Warning, loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Violation(warning), loc, &message)
    }

    /// A note that stands alone.
    pub fn message(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Note, loc, &message)
    }

    /// What a pass did, or did not do.
    pub fn remark(loc: Loc, message: impl Display) -> Diagnostic {
        Diagnostic::new(Kind::Remark, loc, &message)
    }

    /// Underlines from the start of the token at `first` to the end of the token at `last`.
    pub fn range(mut self, first: Loc, last: Loc) -> Diagnostic {
        self.spans.push(Span { first, last });
        self
    }

    pub fn note(mut self, loc: Loc, message: impl Display) -> Diagnostic {
        self.notes.push((loc, message.to_string()));
        self
    }
}

#[derive(Clone)]
pub struct DiagnosticOptions {
    pub levels: WarningLevels,
    /// `-w`
    pub no_warnings: bool,
    /// `-Werror`
    pub warnings_are_errors: bool,
    pub pedantic_errors: bool,
    /// `-Wsystem-headers`
    pub warn_in_system_headers: bool,
    /// Compilation stops after this many errors; 0 is no limit.
    pub max_errors: u32,
    pub color: bool,
}

impl Default for DiagnosticOptions {
    fn default() -> DiagnosticOptions {
        DiagnosticOptions {
            levels: WarningLevels::default(),
            no_warnings: false,
            warnings_are_errors: false,
            pedantic_errors: false,
            warn_in_system_headers: false,
            max_errors: 100,
            color: false,
        }
    }
}

/// Warnings past this number are counted but not shown, so that hostile input cannot fill memory
/// with them.
const MAX_SHOWN_WARNINGS: u32 = 20_000;

pub struct Diagnostics {
    options: DiagnosticOptions,
    ever_enabled: [bool; WARNING_COUNT],
    /// Every state that pragmas have made. The first is the command line's.
    states: Vec<WarningLevels>,
    current_state: usize,
    pushed_states: Vec<usize>,
    /// The state in force from each offset on, to the end of its file. Warnings may come long after
    /// their place.
    state_changes: BTreeMap<u32, usize>,
    errors: u32,
    warnings: u32,
    stopped: bool,
    renderer: Renderer,
}

impl Diagnostics {
    pub fn new(options: DiagnosticOptions) -> Diagnostics {
        Diagnostics {
            ever_enabled: options
                .levels
                .enabled()
                .map(|enabled| enabled && !options.no_warnings),
            states: vec![options.levels.clone()],
            current_state: 0,
            pushed_states: Vec::new(),
            state_changes: BTreeMap::new(),
            errors: 0,
            warnings: 0,
            stopped: false,
            renderer: Renderer::new(options.color),
            options,
        }
    }

    #[inline]
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    #[inline]
    pub fn error_count(&self) -> u32 {
        self.errors
    }

    /// Whether a fatal error, or one error too many, has ended the compilation.
    #[inline]
    pub fn should_stop(&self) -> bool {
        self.stopped
    }

    /// The text rendered since the last call.
    pub fn take_output(&mut self) -> String {
        self.renderer.take()
    }

    #[inline]
    pub(crate) fn may_warn(&self, warning: Warning) -> bool {
        self.ever_enabled[warning as usize]
    }

    pub(crate) fn warns_at(&self, sources: &SourceMap, warning: Warning, loc: Loc) -> bool {
        let shown_in_system_headers =
            self.options.warn_in_system_headers || warning == Warning::Cpp;
        self.may_warn(warning)
            && self.levels_at(sources, loc).is_enabled(warning)
            && (shown_in_system_headers || !sources.is_system(loc))
    }

    fn levels_at(&self, sources: &SourceMap, loc: Loc) -> &WarningLevels {
        if self.state_changes.is_empty() {
            return &self.states[0];
        }
        let Some(file) = sources.inclusion(loc) else {
            return &self.states[self.current_state];
        };
        let change = self
            .state_changes
            .range(file.start().as_u32()..=sources.file_loc(loc).as_u32())
            .next_back();
        &self.states[change.map_or(0, |(_, &state)| state)]
    }

    pub(crate) fn report(&mut self, sources: &SourceMap, diagnostic: Diagnostic) {
        if self.stopped {
            return;
        }
        let Diagnostic {
            kind,
            loc,
            mut message,
            spans,
            notes,
        } = diagnostic;
        let severity = match kind {
            Kind::Fatal => Severity::Fatal,
            Kind::Error => Severity::Error,
            Kind::Note => Severity::Note,
            Kind::Remark => Severity::Remark,
            Kind::Warning(warning) | Kind::Violation(warning) => {
                if !self.warns_at(sources, warning, loc) {
                    return;
                }
                let is_error = self
                    .levels_at(sources, loc)
                    .is_error(warning)
                    .unwrap_or(self.options.warnings_are_errors);
                match (warning.name(), is_error) {
                    ("", false) => {}
                    ("", true) => message += " [-Werror]",
                    (name, false) => message += &format!(" [-W{name}]"),
                    (name, true) => message += &format!(" [-Werror={name}]"),
                }
                let is_violation = kind == Kind::Violation(warning) || warning == Warning::Pedantic;
                if is_error || is_violation && self.options.pedantic_errors {
                    Severity::Error
                } else {
                    Severity::Warning
                }
            }
        };
        if severity == Severity::Warning {
            self.warnings += 1;
            if self.warnings == MAX_SHOWN_WARNINGS {
                self.renderer.diagnostic(
                    sources,
                    Severity::Note,
                    Loc::NONE,
                    "further warnings are not shown",
                    &[],
                );
            }
            if self.warnings >= MAX_SHOWN_WARNINGS {
                return;
            }
        }
        self.renderer
            .diagnostic(sources, severity, loc, &message, &spans);
        for (loc, note) in &notes {
            self.renderer
                .diagnostic(sources, Severity::Note, *loc, note, &[]);
        }
        if matches!(severity, Severity::Error | Severity::Fatal) {
            self.errors += 1;
            self.stopped = severity == Severity::Fatal || self.errors == self.options.max_errors;
            if self.stopped && severity == Severity::Error {
                let message = format!("stopping at the limit of -fmax-errors={}", self.errors);
                self.renderer
                    .diagnostic(sources, Severity::Note, Loc::NONE, &message, &[]);
            }
        }
    }

    /// `#pragma GCC diagnostic push`
    pub fn push_levels(&mut self) {
        self.pushed_states.push(self.current_state);
    }

    /// `#pragma GCC diagnostic pop`, at a position in a file.
    pub fn pop_levels(&mut self, at: Loc) {
        self.current_state = self.pushed_states.pop().unwrap_or(0);
        self.resume_at(at);
    }

    /// Changes a warning from a position in a file on.
    pub fn change_levels(&mut self, at: Loc, flag: &str, changes: &[WarningChange]) {
        let mut levels = self.states[self.current_state].clone();
        if self.options.no_warnings || !changes.iter().all(|&change| levels.change(flag, change)) {
            return;
        }
        for (ever, now) in self.ever_enabled.iter_mut().zip(levels.enabled()) {
            *ever |= now;
        }
        self.current_state = self.states.len();
        self.states.push(levels);
        self.resume_at(at);
    }

    /// Notes that reading goes on at `at`, on entering a file or returning to one.
    #[inline]
    pub fn resume_at(&mut self, at: Loc) {
        if self.states.len() > 1 {
            self.state_changes.insert(at.as_u32(), self.current_state);
        }
    }
}

impl DiagnosticOptions {
    /// Whether the command line leaves a warning on.
    pub fn shows(&self, warning: Warning) -> bool {
        !self.no_warnings && self.levels.is_enabled(warning)
    }
}
