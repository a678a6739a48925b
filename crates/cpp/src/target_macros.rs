//! Keeps macros such as `__AVX2__` in step with `#pragma GCC target`. The parser reports its faults.

use planum_target::Extensions;

use crate::{Preprocessor, Token, TokenKind};

#[derive(Default)]
pub(crate) struct TargetPragmas {
    /// `None` while the command line's hold.
    current: Option<Extensions>,
    pushed: Vec<Extensions>,
}

impl Preprocessor {
    /// `verb` is the word after `GCC`.
    pub(crate) fn follow_target(&mut self, verb: &str, tokens: &[Token]) {
        let first = self.options.settings.extensions;
        let old = self.target_pragmas.current.unwrap_or(first);
        let new = match verb {
            "push_options" => return self.target_pragmas.pushed.push(old),
            "pop_options" => self.target_pragmas.pushed.pop().unwrap_or(old),
            "reset_options" => first,
            "target" => self.with_targets(old, tokens),
            _ => return,
        };
        self.target_pragmas.current = Some(new);
        for name in (old - new).macros() {
            let name = self.context.names.intern(name);
            self.macros.bind(name, None);
        }
        for name in (new - old).macros() {
            let line = self.add_line(format!("{name} 1").as_bytes());
            // The output of `-E` keeps the pragma, and has no need of the definition.
            let printer = self.printer.take();
            self.with_cursor(line, Self::define);
            self.printer = printer;
        }
    }

    fn with_targets(&self, mut sets: Extensions, tokens: &[Token]) -> Extensions {
        for &token in tokens {
            if token.kind == TokenKind::StringLiteral {
                let words = self.display(token);
                let target = self.options.settings.target;
                sets = target
                    .choose_sets(sets, words.trim_matches('"'))
                    .unwrap_or(sets);
            }
        }
        sets
    }
}
