//! Obeys the pragmas that belong to the preprocessor, and hands the rest to the parser or to the
//! output of `-E`.

use planum_base::{Diagnostic, Loc, Warning, WarningChange};

use crate::builtin_macros::Builtin;
use crate::lexer::loc_at;
use crate::literal::quoted_contents;
use crate::{Preprocessor, Token, TokenFlags, TokenKind};

impl Preprocessor {
    pub(crate) fn pragma_directive(&mut self, loc: Loc) -> Option<Token> {
        let tokens = self.lex_line();
        self.pragma(tokens, Token::new(TokenKind::Pragma, loc))
    }

    /// `_Pragma ( string-literal )`
    pub(crate) fn pragma_operator(&mut self, name: Token) -> Option<Token> {
        self.expander.depth += 1;
        let operand = if self.next_expanded().kind == TokenKind::LParen {
            self.parenthesized(name)
        } else {
            None
        };
        self.expander.depth -= 1;
        let Some(
            &[
                string @ Token {
                    kind: TokenKind::StringLiteral,
                    ..
                },
            ],
        ) = operand.as_deref()
        else {
            self.context
                .error(name.loc, "_Pragma takes a parenthesized string literal");
            return None;
        };
        let mut text = Vec::new();
        let mut bytes = quoted_contents(self.spelling(string))
            .iter()
            .copied()
            .peekable();
        while let Some(byte) = bytes.next() {
            text.push(
                bytes
                    .next_if(|next| byte == b'\\' && matches!(next, b'\\' | b'"'))
                    .unwrap_or(byte),
            );
        }
        let line = self.add_line(&text);
        let mut tokens = self.with_cursor(line, Self::lex_line);
        for token in &mut tokens {
            token.loc = name.loc;
        }
        self.pragma(
            tokens,
            Token {
                kind: TokenKind::Pragma,
                flags: name.flags | TokenFlags::FROM_MACRO,
                ..name
            },
        )
    }

    /// Returns `place`, filled in, if the pragma must be passed on.
    fn pragma(&mut self, tokens: Vec<Token>, place: Token) -> Option<Token> {
        let word = |index: usize| {
            tokens
                .get(index)
                .map_or(String::new(), |&token| self.display(token))
        };
        let is_printing = self.printer.is_some();
        let (first, second) = (word(0), word(1));
        if first == "GCC" {
            self.follow_target(&second, &tokens);
        }
        let is_passed_on = match (first.as_str(), second.as_str()) {
            ("once", _) => {
                self.mark_current_once();
                false
            }
            (verb @ ("push_macro" | "pop_macro"), _) => {
                self.save_or_restore_macro(&tokens, verb == "push_macro");
                false
            }
            ("GCC", "poison") => {
                self.poison(&tokens[2..]);
                false
            }
            ("GCC", "system_header") => {
                self.become_system_header(place.loc);
                false
            }
            ("GCC", verb @ ("warning" | "error")) => {
                match self.joined_strings(&tokens[2..]) {
                    Some(text) if verb == "warning" => {
                        self.context.warn(Warning::Unnamed, tokens[2].loc, text)
                    }
                    Some(text) => self.context.error(tokens[2].loc, text),
                    None => self.context.error(
                        tokens[1].loc,
                        format!("invalid '#pragma GCC {verb}' directive"),
                    ),
                }
                false
            }
            ("GCC", "diagnostic") => {
                self.diagnostic_pragma(&tokens);
                is_printing
            }
            _ if is_printing => true,
            ("message", _) => {
                self.message_pragma(&tokens);
                false
            }
            ("pack" | "weak" | "redefine_extname" | "scalar_storage_order" | "STDC", _)
            | (
                "GCC",
                "visibility" | "target" | "optimize" | "push_options" | "pop_options"
                | "reset_options",
            ) => true,
            ("", _) | ("GCC", "unroll" | "ivdep" | "dependency" | "pch_preprocess") => false,
            (first, second) => {
                self.context.warn(
                    Warning::UnknownPragmas,
                    tokens[0].loc,
                    format!("ignoring '#pragma {first} {second}'"),
                );
                false
            }
        };
        is_passed_on.then(|| {
            self.pragmas.push(tokens);
            Token {
                data: self.pragmas.len() as u32 - 1,
                ..place
            }
        })
    }

    /// The text of one or more string literals, which may be in parentheses.
    fn joined_strings(&mut self, tokens: &[Token]) -> Option<String> {
        let strings = match tokens {
            [open, inner @ .., close]
                if (open.kind, close.kind) == (TokenKind::LParen, TokenKind::RParen) =>
            {
                inner
            }
            _ => tokens,
        };
        if strings.is_empty()
            || strings
                .iter()
                .any(|token| token.kind != TokenKind::StringLiteral)
        {
            return None;
        }
        let mut text = Vec::new();
        for &string in strings {
            self.decode_string(string, &mut text);
        }
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    fn message_pragma(&mut self, tokens: &[Token]) {
        let expanded = self.expand_tokens(&tokens[1..]);
        match self.joined_strings(&expanded) {
            Some(text) => self.context.report(Diagnostic::message(
                tokens[0].loc,
                format!("'#pragma message: {text}'"),
            )),
            None => self.context.warn(
                Warning::Pragmas,
                tokens[0].loc,
                "expected a string after '#pragma message'",
            ),
        }
    }

    fn save_or_restore_macro(&mut self, tokens: &[Token], is_push: bool) {
        let Some(name) = self.joined_strings(&tokens[1..]) else {
            return self.context.error(
                tokens[0].loc,
                "expected the name of a macro, as a string in parentheses",
            );
        };
        let name = self.context.names.intern(&name);
        let current = self.macros.binding(name).definition;
        let saved = self.macros.saved.entry(name).or_default();
        if is_push {
            saved.push(current);
        } else if let Some(definition) = saved.pop() {
            self.macros.bind(name, definition);
        }
    }

    fn poison(&mut self, names: &[Token]) {
        for &name in names {
            if name.kind != TokenKind::Identifier {
                return self
                    .context
                    .error(name.loc, "invalid '#pragma GCC poison' directive");
            }
            if self.macros.is_defined(name.symbol()) {
                self.context.warn(
                    Warning::Unnamed,
                    name.loc,
                    format!("poisoning existing macro '{}'", self.display(name)),
                );
            }
            self.macros.define_builtin(name.symbol(), Builtin::Poisoned);
        }
    }

    fn become_system_header(&mut self, loc: Loc) {
        if self.files.depth() == 0 {
            self.context.warn(
                Warning::Unnamed,
                loc,
                "#pragma system_header ignored outside include file",
            );
        } else if let Some(next_line) = self.context.sources.position(loc_at(self.cursor.pos + 1)) {
            self.mark_next_line(next_line.line, next_line.file, true);
        }
    }

    /// Within a macro, a change covers the whole outermost call and `pop` takes effect after it.
    /// Positions within one expansion have no order, and this way no silenced warning is shown.
    fn diagnostic_pragma(&mut self, tokens: &[Token]) {
        let verb = tokens
            .get(2)
            .map_or(String::new(), |&token| self.display(token));
        let here = loc_at(self.cursor.pos);
        let changes: &[WarningChange] = match verb.as_str() {
            "push" => return self.context.diagnostics.push_levels(),
            "pop" => return self.context.diagnostics.pop_levels(here),
            "ignored" => &[WarningChange::Disable],
            "warning" => &[WarningChange::Enable, WarningChange::NoError],
            "error" => &[WarningChange::Error],
            "ignored_attributes" => return,
            _ => {
                let message = "expected 'error', 'warning', 'ignored', 'push' or 'pop' \
                               after '#pragma GCC diagnostic'";
                return self.context.warn(Warning::Pragmas, tokens[1].loc, message);
            }
        };
        let option = self.joined_strings(&tokens[3..]);
        let Some(flag) = option
            .as_deref()
            .and_then(|option| option.strip_prefix("-W"))
        else {
            return self.context.warn(
                Warning::Pragmas,
                tokens[2].loc,
                "expected a warning option, such as \"-Wall\"",
            );
        };
        let from = if self.cursor.in_directive {
            here
        } else {
            self.expander.outermost
        };
        self.context.diagnostics.change_levels(from, flag, changes);
        self.context.diagnostics.resume_at(here);
    }
}
