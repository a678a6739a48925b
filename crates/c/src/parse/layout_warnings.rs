//! Warnings that go by comments and indentation.

use planum_base::Loc;
use planum_cpp::{Token, TokenKind as T};

use super::Parser;

impl Parser<'_> {
    /// Whether a comment such as `/* fall through */` lies between two tokens. In doubt, it does.
    pub(super) fn has_fallthrough_comment(&self, before: Loc, label: Loc) -> bool {
        let sources = &self.check.context.sources;
        if label.is_in_macro() {
            return true;
        }
        let Some(text) = sources.text_between(sources.file_loc(before), label) else {
            return true;
        };
        let has = |word: &[u8]| {
            text.windows(word.len())
                .any(|window| window.eq_ignore_ascii_case(word))
        };
        has(b"fall") && has(b"thr")
    }

    /// Runs after the body of an `if`, `else` or loop that has no braces. `first` is the body's
    /// first token.
    pub(super) fn check_unbraced_body(&mut self, keyword: T, start: Loc, first: Token) {
        if first.kind == T::Semicolon {
            if keyword == T::Else || keyword == T::If && !self.at(T::Else) {
                warn!(
                    self.check,
                    EmptyBody,
                    first.loc,
                    "this '{}' has an empty body; use braces if that is meant",
                    keyword.text()
                );
            }
            return;
        }
        let next = self.token;
        if keyword != T::Do && self.continues_macro(start) {
            warn!(
                self.check,
                MultistatementMacros,
                self.previous,
                "this macro has more statements than the '{}' guards",
                keyword.text()
            );
        }
        let may_mislead = !matches!(
            next.kind,
            T::RBrace | T::LBrace | T::Else | T::Semicolon | T::Case | T::Default | T::Eof
        ) && !matches!(keyword, T::Do | T::Switch)
            && ![first, next]
                .iter()
                .any(|token| token.flags.contains(planum_cpp::TokenFlags::FROM_MACRO))
            && ![start, first.loc, next.loc]
                .iter()
                .any(|loc| loc.is_in_macro());
        if may_mislead && self.is_indented_as_body(start, first.loc, next.loc) == Some(true) {
            warn!(
                self.check,
                MisleadingIndentation,
                next.loc,
                "this is indented as if the '{}' above guarded it",
                keyword.text()
            );
        }
    }

    /// Whether the macro that ended a body goes on with another statement, though the `guard` of
    /// that body stands outside it.
    fn continues_macro(&mut self, guard: Loc) -> bool {
        if !self.previous.is_in_macro()
            || guard.is_in_macro()
            || matches!(self.kind(), T::Semicolon | T::RBrace | T::Else)
        {
            return false;
        }
        // The next token may be an argument, which keeps its own position.
        let following = [self.token.loc, self.peek().loc];
        let sources = &self.check.context.sources;
        let call = sources.macro_call(self.previous);
        sources
            .text_between(guard, sources.file_loc(self.previous))
            .is_some()
            && following
                .iter()
                .any(|&loc| loc.is_in_macro() && sources.macro_call(loc) == call)
    }

    fn is_indented_as_body(&self, guard: Loc, body: Loc, next: Loc) -> Option<bool> {
        let sources = &self.check.context.sources;
        let [guard_line, body_line, next_line] = [
            sources.line_around(guard)?.0,
            sources.line_around(body)?.0,
            sources.line_around(next)?.0,
        ];
        let guard_indent = &guard_line[..guard_line.len() - guard_line.trim_ascii_start().len()];
        let lines_up = body_line == next_line
            && body_line.trim_ascii().is_empty()
            && body_line.len() > guard_indent.len()
            && body_line.starts_with(guard_indent);
        // A comment that stands further left, such as a disabled `if`, sets the two statements
        // apart.
        let is_set_apart =
            |line: &[u8]| !line.trim_ascii().is_empty() && !line.starts_with(body_line);
        let mut later_lines = sources
            .text_between(body, next)?
            .split(|&byte| byte == b'\n')
            .skip(1);
        Some(
            lines_up
                && !later_lines.any(is_set_apart)
                && !sources.text_between(guard, next)?.contains(&b'#'),
        )
    }
}
