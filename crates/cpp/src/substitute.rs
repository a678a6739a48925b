//! Puts a call's arguments into a macro's body, and applies `#`, `##` and `__VA_OPT__` (C11
//! 6.10.3.1 to 6.10.3.3).

use std::ops::Range;

use crate::expand::{Argument, Call, Expander};
use crate::{InputKind, Preprocessor, Token, TokenFlags, TokenKind, limits};

impl Preprocessor {
    /// Pushes a body that has no operators, last token first.
    pub(crate) fn substitute_plainly(&mut self, call: &Call) {
        let Expander {
            pending,
            arguments,
            argument_tokens,
            work,
            ..
        } = &mut self.expander;
        let start = pending.len();
        for &token in self.macros.tokens[call.definition.body()].iter().rev() {
            if token.kind != TokenKind::Parameter {
                pending.push(call.placement.place(token));
                continue;
            }
            let argument = &arguments[call.first_argument + token.data as usize];
            if *work + (pending.len() - start) > limits::EXPANSION_WORK {
                break;
            }
            // What follows the argument is already there, if only as the end of the macro.
            let next = pending.len() - 1;
            let range = argument.expanded.clone().unwrap_or_default();
            pending[next].flags |= argument.trailing;
            pending.extend(argument_tokens[range.clone()].iter().rev());
            let first = &mut pending[next + range.len()];
            *first = first.with_spacing_of(
                token.flags
                    | if range.is_empty() {
                        first.flags
                    } else {
                        argument.leading
                    },
            );
        }
        let work = pending.len() - start;
        self.spend(work);
    }

    /// Pushes part of a body, first token first. Each item leaves at least a placemarker.
    #[inline(never)]
    pub(crate) fn substitute(&mut self, call: &Call, mut body: Range<usize>) {
        let mut follows_paste = false;
        while let Some(at) = body.next() {
            let token = call.placement.place(self.macros.tokens[at]);
            let precedes_paste = token.flags.contains(TokenFlags::PASTE_NEXT);
            let place = Token {
                flags: token.flags.difference(TokenFlags::PASTE_NEXT),
                ..token
            };
            let start = self.expander.pending.len();
            match token.kind {
                TokenKind::Parameter => {
                    self.push_argument(call, token.data as usize, follows_paste || precedes_paste)
                }
                TokenKind::StringizedParameter => {
                    self.push_argument(call, token.data as usize, true);
                    self.stringize(start, place);
                }
                TokenKind::Optional | TokenKind::StringizedOptional => {
                    let inner = body.start..body.start + token.data as usize;
                    body.start = inner.end;
                    let last =
                        call.first_argument + usize::from(call.definition.parameter_count) - 1;
                    if self.expander.arguments[last]
                        .expanded
                        .as_ref()
                        .is_some_and(|tokens| !tokens.is_empty())
                    {
                        self.substitute(call, inner);
                    }
                    if token.kind == TokenKind::StringizedOptional {
                        self.drop_placemarkers(start);
                        self.stringize(start, place);
                    }
                }
                // In `x ## , ## __VA_ARGS__` the comma goes before anything is pasted to it.
                TokenKind::Comma
                    if precedes_paste
                        && call.drops_comma
                        && call.is_variable_arguments(self.macros.tokens[at + 1]) => {}
                _ => self.expander.pending.push(place),
            }
            let follows_comma = follows_paste
                && call.is_variable_arguments(token)
                && self.expander.pending[start - 1].kind == TokenKind::Comma;
            match self.expander.pending.get_mut(start) {
                Some(_) if follows_comma => {}
                Some(first) => *first = first.with_spacing_of(token.flags),
                None => self.expander.pending.push(Token {
                    kind: TokenKind::Placemarker,
                    ..place
                }),
            }
            if !self.spend(self.expander.pending.len() - start) {
                return;
            }
            if follows_comma {
                if call.drops_comma {
                    self.expander.pending.remove(start - 1);
                }
            } else if follows_paste {
                self.paste_at(start);
            }
            follows_paste = precedes_paste;
        }
    }

    fn push_argument(&mut self, call: &Call, parameter: usize, as_written: bool) {
        let Argument {
            written, expanded, ..
        } = self.expander.arguments[call.first_argument + parameter].clone();
        let range = match expanded {
            Some(expanded) if !as_written => expanded,
            _ => written,
        };
        self.expander
            .pending
            .extend_from_slice(&self.expander.argument_tokens[range]);
    }

    pub(crate) fn drop_placemarkers(&mut self, start: usize) {
        let pending = &mut self.expander.pending;
        let mut kept = start;
        let mut spacing = TokenFlags::empty();
        for at in start..pending.len() {
            let mut token = pending[at];
            token.flags |= spacing;
            spacing = token.flags & TokenFlags::SPACING;
            if token.kind != TokenKind::Placemarker {
                pending[kept] = token;
                kept += 1;
                spacing = TokenFlags::empty();
            }
        }
        pending.truncate(kept);
    }

    /// Replaces the pending tokens from `start` on with a string of their spellings.
    fn stringize(&mut self, start: usize, place: Token) {
        let mut text = std::mem::take(&mut self.expander.spelling);
        text.clear();
        text.push(b'"');
        for &token in &self.expander.pending[start..] {
            if text.len() > limits::EXPANSION_WORK {
                break;
            }
            if text.len() > 1 && token.flags.intersects(TokenFlags::SPACING) {
                text.push(b' ');
            }
            for &byte in self.spelling(token) {
                let is_quoted = matches!(
                    token.kind,
                    TokenKind::StringLiteral | TokenKind::CharLiteral
                );
                if byte == b'"' || is_quoted && byte == b'\\' {
                    text.push(b'\\');
                }
                text.push(byte);
            }
        }
        if text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            text.pop();
        }
        text.push(b'"');
        self.spend(text.len());
        let place = Token {
            flags: place.flags.difference(TokenFlags::DIGRAPH),
            ..place
        };
        let string = self.make_token(place, TokenKind::StringLiteral, &text);
        self.expander.pending.truncate(start);
        self.expander.pending.push(string);
        self.expander.spelling = text;
    }

    /// Joins the pending token at `at` to the one before it.
    fn paste_at(&mut self, at: usize) {
        let left = self.expander.pending[at - 1];
        let right = self.expander.pending[at];
        let joined = match (left.kind, right.kind) {
            (TokenKind::Placemarker, _) => Some(right),
            (_, TokenKind::Placemarker) => Some(left),
            _ => self.paste(left, right),
        };
        if let Some(joined) = joined {
            self.expander.pending[at - 1] = joined.with_spacing_of(left.flags);
            self.expander.pending.remove(at);
        } else if self.options.input_kind == InputKind::Assembly {
            self.expander.pending[at].flags.remove(TokenFlags::SPACING);
        } else {
            let a = self.display(left);
            let b = self.display(right);
            self.context.error(
                left.loc,
                format!("pasting '{a}' and '{b}' does not give a valid preprocessing token"),
            );
        }
    }

    fn paste(&mut self, left: Token, right: Token) -> Option<Token> {
        let mut text = std::mem::take(&mut self.expander.spelling);
        text.clear();
        text.extend_from_slice(self.spelling(left));
        text.extend_from_slice(self.spelling(right));
        self.spend(text.len());
        let mut token = None;
        if !text.starts_with(b"/*") {
            let line = self.add_line(&text);
            let (first, end) = self.with_cursor(line, |this| (this.lex(), this.cursor.pos));
            token = (end == line.pos + text.len()
                && !first.ends_line()
                && first.kind != TokenKind::Stray)
                .then_some(first);
            if token.is_some_and(|token| token.kind == TokenKind::Identifier) {
                self.context.sources.text_mut().truncate(line.pos);
            }
        }
        self.expander.spelling = text;
        token.map(|token| Token {
            flags: token.flags | TokenFlags::FROM_MACRO,
            loc: left.loc,
            ..token
        })
    }
}
