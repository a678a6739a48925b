//! Picks the directive, and obeys conditionals, `#line` and the directives that only say something.

use planum_base::{Diagnostic, Loc, Symbol, Warning};

use crate::block::{any_of, block_at, word_len};
use crate::files::IncludeKind;
use crate::lexer::loc_at;
use crate::scan::skip_space;
use crate::skip::{UnterminatedComment, next_directive, rest_of_line};
use crate::{InputKind, Preprocessor, Token, TokenFlags, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Expression,
    Defined,
    NotDefined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Directive {
    Define,
    Undef,
    Include(IncludeKind),
    Embed,
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Line,
    Error,
    Warning,
    Pragma,
    Ident,
    Unknown,
}

impl Directive {
    #[inline(always)]
    fn named(name: &[u8]) -> Directive {
        match name {
            b"define" => Directive::Define,
            b"undef" => Directive::Undef,
            b"include" => Directive::Include(IncludeKind::Plain),
            b"include_next" => Directive::Include(IncludeKind::Next),
            b"import" => Directive::Include(IncludeKind::Import),
            b"embed" => Directive::Embed,
            b"if" => Directive::If(Test::Expression),
            b"ifdef" => Directive::If(Test::Defined),
            b"ifndef" => Directive::If(Test::NotDefined),
            b"elif" => Directive::Elif(Test::Expression),
            b"elifdef" => Directive::Elif(Test::Defined),
            b"elifndef" => Directive::Elif(Test::NotDefined),
            b"else" => Directive::Else,
            b"endif" => Directive::Endif,
            b"line" => Directive::Line,
            b"error" => Directive::Error,
            b"warning" => Directive::Warning,
            b"pragma" => Directive::Pragma,
            b"ident" | b"sccs" => Directive::Ident,
            _ => Directive::Unknown,
        }
    }
}

/// An open `#if`.
pub(crate) struct Conditional {
    pub loc: Loc,
    was_taken: bool,
    has_else: bool,
    /// The macro that guards the file, if this conditional turns out to span it.
    guard: Option<Symbol>,
}

impl Preprocessor {
    /// Obeys the directives from the cursor on, up to a line that does not plainly start with one.
    /// Headers are mostly such runs, and this spares the lexer their newlines and their `#`.
    #[inline(never)]
    pub(crate) fn obey_directives(&mut self) {
        loop {
            let hash = Token {
                flags: std::mem::replace(&mut self.cursor.flags, TokenFlags::empty()),
                len: 1,
                ..Token::new(TokenKind::Hash, loc_at(self.cursor.pos))
            };
            self.cursor.pos += 1;
            if let Some(token) = self.directive_in_line(hash) {
                self.expander.pending.push(token);
            }
            if !self.is_at_newline() {
                return;
            }
            let block = block_at(self.context.sources.text(), self.cursor.pos);
            self.cursor.pos += any_of(block, [b'\n']).trailing_ones() as usize;
            self.cursor.flags = TokenFlags::SPACING;
            if !self.is_at_plain_directive() {
                return;
            }
        }
    }

    /// Whether the cursor is at the start of a directive, and the `#` is surely a token by itself.
    #[inline]
    pub(crate) fn is_at_plain_directive(&self) -> bool {
        let rest = &self.context.sources.text()[self.cursor.pos..];
        self.expander.is_idle()
            && self.cursor.flags.contains(TokenFlags::LINE_START)
            && matches!(rest, [b'#', next, ..] if !matches!(next, b'#' | b'\\'))
    }

    /// Obeys the directive that begins with `hash`, and leaves the cursor at the end of a line.
    /// Returns a token if the directive stands for one.
    #[inline(never)]
    pub(crate) fn directive(&mut self, hash: Token) -> Option<Token> {
        self.directive_in_line(hash)
    }

    #[inline(always)]
    fn directive_in_line(&mut self, hash: Token) -> Option<Token> {
        let after_hash = self.cursor.pos;
        self.cursor.in_directive = true;
        let (directive, loc) = self.directive_name();
        let is_preprocessed = self.options.input_kind == InputKind::Preprocessed;
        let mut token = None;
        match directive {
            _ if self.context.diagnostics.should_stop() => {}
            Directive::Define | Directive::Undef if is_preprocessed => {}
            Directive::Define => self.define(),
            Directive::Undef => self.undefine(),
            Directive::If(test) => self.open_conditional(test, hash.loc, loc),
            Directive::Elif(_) | Directive::Else | Directive::Endif => {
                if !self.continue_conditional(directive, loc) {
                    self.skip_groups();
                }
            }
            Directive::Include(kind) => {
                self.include(kind);
                return None;
            }
            Directive::Embed => {
                self.embed(loc);
                return None;
            }
            Directive::Line => {
                let number = self.next_expanded();
                self.line_directive(number, false);
            }
            Directive::Error | Directive::Warning => self.user_message(directive, loc),
            Directive::Pragma => token = self.pragma_directive(hash.loc),
            Directive::Ident => self.print_directive(hash.loc),
            Directive::Unknown => {
                self.cursor.pos = loc.as_u32() as usize;
                let name = self.lex();
                if self.options.input_kind == InputKind::Assembly && !name.ends_line() {
                    self.cursor.pos = after_hash;
                    self.cursor.in_directive = false;
                    return Some(hash);
                }
                self.unnamed_directive(name);
            }
        }
        self.end_directive();
        token
    }

    #[inline(always)]
    fn directive_name(&mut self) -> (Directive, Loc) {
        let text = self.context.sources.text();
        let start = skip_space(text, self.cursor.pos, self.cursor.file, false);
        // No directive has a name as long as a block.
        let end = start + word_len(block_at(text, start));
        if text[end] != b'\\' {
            self.cursor.pos = end;
            return (Directive::named(&text[start..end]), loc_at(start));
        }
        self.spliced_directive_name()
    }

    #[cold]
    fn spliced_directive_name(&mut self) -> (Directive, Loc) {
        let name = self.lex();
        (Directive::named(self.spelling(name)), name.loc)
    }

    fn unnamed_directive(&mut self, first: Token) {
        match first.kind {
            TokenKind::EndOfLine => {}
            TokenKind::Number => self.line_directive(first, true),
            _ => {
                let name = self.display(first);
                let message = match name.as_str() {
                    "assert" | "unassert" => format!("#{name} is not supported"),
                    "elseif" | "elsif" => {
                        format!("invalid preprocessing directive #{name}; did you mean #elif?")
                    }
                    _ => format!("invalid preprocessing directive #{name}"),
                };
                self.context.error(first.loc, message);
            }
        }
    }

    /// Drops what is left of the line, and returns to the flow of the file.
    #[inline]
    pub(crate) fn end_directive(&mut self) {
        self.skip_rest_of_line();
        self.cursor.in_directive = false;
        self.cursor.flags = TokenFlags::empty();
        self.expander.carried = TokenFlags::empty();
    }

    /// Moves to the newline that ends the directive. Returns whether `#` may have been passed.
    #[inline(always)]
    pub(crate) fn skip_rest_of_line(&mut self) -> bool {
        !self.is_at_newline() && self.skip_to_newline()
    }

    #[inline(always)]
    fn is_at_newline(&self) -> bool {
        self.expander.is_idle() && self.context.sources.text()[self.cursor.pos] == b'\n'
    }

    #[inline(never)]
    fn skip_to_newline(&mut self) -> bool {
        while let Some(token) = self.expander.pending.pop() {
            if token.kind == TokenKind::EndOfMacro {
                self.macros.finish_expansion(token);
            }
        }
        let text = self.context.sources.text();
        if text[self.cursor.pos] == b'\n' || self.cursor.pos >= self.cursor.file.end {
            return false;
        }
        match rest_of_line(text, self.cursor.pos, self.cursor.file) {
            Ok(rest) => {
                self.cursor.pos = rest.end;
                rest.has_hash
            }
            Err(UnterminatedComment(at)) => {
                self.unterminated_comment(at);
                false
            }
        }
    }

    #[inline(always)]
    pub(crate) fn expect_end_of_line(&mut self, directive: &str) {
        if !self.is_at_newline() {
            self.expect_no_token(directive);
        }
    }

    #[inline(never)]
    fn expect_no_token(&mut self, directive: &str) {
        let token = if directive == "include" {
            self.next_expanded()
        } else {
            self.next_raw()
        };
        if !token.ends_line() && self.options.input_kind != InputKind::Assembly {
            let warning = if matches!(directive, "else" | "endif") {
                Warning::EndifLabels
            } else {
                Warning::Unnamed
            };
            self.context.tolerate(
                warning,
                token.loc,
                format_args!("extra tokens at end of #{directive} directive"),
            );
        }
    }

    /// The outcome of a test, and the macro whose absence was all that it asked about.
    fn run_test(&mut self, test: Test) -> (bool, Option<Symbol>) {
        if test == Test::Expression {
            return self.evaluate_condition();
        }
        let directive = if test == Test::Defined {
            "ifdef"
        } else {
            "ifndef"
        };
        let Some(name) = self.macro_name(directive) else {
            return (false, None);
        };
        self.expect_end_of_line(directive);
        let holds = self.macros.is_defined(name.symbol()) == (test == Test::Defined);
        (holds, (test == Test::NotDefined).then_some(name.symbol()))
    }

    fn open_conditional(&mut self, test: Test, hash: Loc, loc: Loc) {
        let (holds, absent_macro) = self.run_test(test);
        let opens_file = self.files.current().first_token == hash;
        let guard = if opens_file { absent_macro } else { None };
        self.conditionals.push(Conditional {
            loc,
            was_taken: holds,
            has_else: false,
            guard,
        });
        if !holds {
            self.skip_groups();
        }
    }

    /// Obeys `#elif`, `#else` or `#endif`. Returns whether the lines after it are live.
    fn continue_conditional(&mut self, directive: Directive, loc: Loc) -> bool {
        let name = match directive {
            Directive::Else => "else",
            Directive::Endif => "endif",
            _ => "elif",
        };
        let popped = (self.conditionals.len() > self.files.current().outer_conditionals)
            .then(|| self.conditionals.pop());
        let Some(mut open) = popped.flatten() else {
            self.context.error(loc, format!("#{name} without #if"));
            return true;
        };
        if directive == Directive::Endif {
            self.expect_end_of_line(name);
            if let Some(guard) = open.guard {
                self.note_guard_if_at_end(guard);
            }
            return true;
        }
        if open.has_else {
            let diagnostic = Diagnostic::error(loc, format!("#{name} after #else"));
            self.context
                .report(diagnostic.note(open.loc, "the conditional began here"));
        }
        let is_live = match directive {
            Directive::Elif(test) => !open.was_taken && self.run_test(test).0,
            _ => {
                self.expect_end_of_line(name);
                open.has_else = true;
                !open.was_taken
            }
        };
        self.conditionals.push(Conditional {
            was_taken: open.was_taken || is_live,
            guard: None,
            ..open
        });
        is_live
    }

    /// Skips to the next live line of the innermost conditional, or to the end of the file.
    fn skip_groups(&mut self) {
        let mut depth = 0usize;
        self.skip_rest_of_line();
        loop {
            match next_directive(
                self.context.sources.text(),
                self.cursor.pos,
                self.cursor.file,
            ) {
                Ok(Some(after_hash)) => self.cursor.pos = after_hash,
                Ok(None) => return self.cursor.pos = self.cursor.file.end,
                Err(UnterminatedComment(at)) => return self.unterminated_comment(at),
            }
            match self.directive_name() {
                (Directive::If(_), _) => depth += 1,
                (Directive::Endif, _) if depth > 0 => depth -= 1,
                (directive @ (Directive::Elif(_) | Directive::Else | Directive::Endif), loc)
                    if depth == 0 =>
                {
                    if self.continue_conditional(directive, loc) {
                        return;
                    }
                    self.skip_rest_of_line();
                }
                _ => {}
            }
        }
    }

    fn user_message(&mut self, directive: Directive, loc: Loc) {
        let mut message = String::from(if directive == Directive::Error {
            "#error"
        } else {
            "#warning"
        });
        loop {
            let token = self.lex();
            if token.ends_line() {
                break;
            }
            if token.flags.contains(TokenFlags::SPACE_BEFORE) {
                message.push(' ');
            }
            message += &String::from_utf8_lossy(self.spelling(token));
        }
        if directive == Directive::Error {
            self.context.error(loc, message);
        } else {
            self.context.warn(Warning::Cpp, loc, message);
        }
    }

    /// `#line NUMBER "FILE"`, or a marker `# NUMBER "FILE" FLAGS` in preprocessed text.
    fn line_directive(&mut self, number: Token, is_marker: bool) {
        let Some(line) = self.line_number(number, is_marker) else {
            return;
        };
        let file = self.next_expanded();
        let mut is_system = self.files.current().is_system;
        let name = if file.ends_line() {
            self.files.current().presumed_name
        } else if file.kind == TokenKind::StringLiteral && self.spelling(file).starts_with(b"\"") {
            let mut name = Vec::new();
            self.decode_string(file, &mut name);
            if is_marker {
                is_system = self
                    .expanded_line()
                    .iter()
                    .any(|&flag| self.spelling(flag) == b"3");
            }
            self.expect_end_of_line("line");
            self.file_id(&name)
        } else {
            return self.context.error(
                file.loc,
                format!("'{}' is not a valid file name", self.display(file)),
            );
        };
        self.skip_rest_of_line();
        self.mark_next_line(line, name, is_system);
    }

    /// As in gcc, a number wraps at 32 bits.
    fn line_number(&mut self, number: Token, is_marker: bool) -> Option<u32> {
        let digits = self.spelling(number);
        if number.kind != TokenKind::Number || !digits.iter().all(u8::is_ascii_digit) {
            self.context.error(
                number.loc,
                format!("'{}' is not a line number", self.display(number)),
            );
            return None;
        }
        let values = || digits.iter().map(|digit| u32::from(digit - b'0'));
        let line = values().fold(0u32, |line, digit| {
            line.wrapping_mul(10).wrapping_add(digit)
        });
        let warning =
            match values().try_fold(0u32, |line, digit| line.checked_mul(10)?.checked_add(digit)) {
                Some(1..=0x7fff_ffff) => return Some(line),
                _ if is_marker => return Some(line),
                Some(_) => Warning::Pedantic,
                None => Warning::Unnamed,
            };
        self.context
            .tolerate(warning, number.loc, "line number out of range");
        Some(line)
    }
}
