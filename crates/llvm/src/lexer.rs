//! The tokens of LLVM's text. A statement ends with its line.

use std::borrow::Cow;

use crate::{Fault, Name, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, a number or a label.
    Word(&'a [u8]),
    /// These three still hold their escapes.
    String(&'a [u8]),
    Local(&'a [u8]),
    Global(&'a [u8]),
    /// `#0`, or `#dbg_value`.
    Hash(&'a [u8]),
    Metadata,
    Mark(u8),
    Newline,
    End,
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub source: &'a [u8],
    pub token: Token<'a>,
    pub start: usize,
    end: usize,
}

const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = (byte as u8).is_ascii_alphanumeric()
            || matches!(byte as u8, b'-' | b'+' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// Replaces `\\` and `\XX`.
pub fn unescape(text: &[u8]) -> Name<'_> {
    if !text.contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let [first, after @ ..] = rest {
        let byte;
        (byte, rest) = match (first, after) {
            (b'\\', [b'\\', after @ ..]) => (b'\\', after),
            (b'\\', [a, b, after @ ..]) if let Some((a, b)) = digit(a).zip(digit(b)) => {
                ((a << 4 | b) as u8, after)
            }
            _ => (*first, after),
        };
        bytes.push(byte);
    }
    Cow::Owned(bytes)
}

pub fn show(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(200)])
}

pub fn parse<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}

pub fn line_starts(source: &[u8]) -> impl Iterator<Item = usize> {
    let after_newlines = memchr::memchr_iter(b'\n', source).map(|newline| newline + 1);
    std::iter::once(0).chain(after_newlines)
}

impl<'a> Lexer<'a> {
    pub fn at(source: &'a [u8], offset: usize) -> Lexer<'a> {
        let mut lexer = Lexer {
            source,
            token: Token::End,
            start: offset,
            end: offset,
        };
        lexer.advance();
        lexer
    }

    fn word_end(&self, from: usize) -> usize {
        from + self.source[from..]
            .iter()
            .take_while(|&&byte| IS_WORD_BYTE[usize::from(byte)])
            .count()
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.source[from..]).map_or(self.source.len(), |len| from + len)
    }

    /// The word or quotation at `from`, and its end.
    fn name_at(&self, from: usize) -> (&'a [u8], usize) {
        if self.source.get(from) == Some(&b'"')
            && let Some(len) = memchr::memchr(b'"', &self.source[from + 1..])
        {
            return (&self.source[from + 1..][..len], from + len + 2);
        }
        let end = self.word_end(from);
        (&self.source[from..end], end)
    }

    /// Moves on, and returns the token that was current.
    pub fn advance(&mut self) -> Token<'a> {
        let mut at = self.end
            + self.source[self.end..]
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
                .count();
        if self.source.get(at) == Some(&b';') {
            at = self.line_end(at);
        }
        let named = |make: fn(&'a [u8]) -> Token<'a>, from: usize| match self.name_at(from) {
            (_, end) if end == from => (Token::Mark(self.source[at]), at + 1),
            (name, end) => (make(name), end),
        };
        let token;
        (token, self.end) = match self.source.get(at) {
            None => (Token::End, at),
            Some(b'\n') => (Token::Newline, at + 1),
            Some(b'%') => named(Token::Local, at + 1),
            Some(b'@') => named(Token::Global, at + 1),
            Some(b'#') => named(Token::Hash, at + 1),
            Some(b'"') => named(Token::String, at),
            Some(b'!') => (Token::Metadata, self.name_at(at + 1).1),
            Some(_) => named(Token::Word, at),
        };
        self.start = at;
        std::mem::replace(&mut self.token, token)
    }

    /// The text of the current token.
    pub fn spelling(&self) -> &'a [u8] {
        &self.source[self.start..self.end]
    }

    pub fn peek(&self) -> Token<'a> {
        Lexer::at(self.source, self.end).token
    }

    /// Whether the current token is a label's definition.
    pub fn is_at_label(&self) -> bool {
        matches!(self.token, Token::Word(_) | Token::String(_))
            && self.source.get(self.end) == Some(&b':')
    }

    pub fn is_at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    pub fn skip_line(&mut self) {
        if !self.is_at_line_end() {
            self.end = self.line_end(self.end);
            self.advance();
        }
    }

    pub fn skip_newlines(&mut self) {
        while self.token == Token::Newline {
            self.advance();
        }
    }

    #[cold]
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Fault(Box::new((self.start, message.into()))))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        match self.token {
            Token::Newline | Token::End => {
                self.fail(format!("expected {what} before the end of the line"))
            }
            _ => self.fail(format!(
                "expected {what}, found '{}'",
                show(self.spelling())
            )),
        }
    }

    #[inline]
    fn eat_token(&mut self, token: Token<'_>) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word.as_bytes()))
    }

    /// Passes a comma, unless metadata follows it.
    pub fn eat_comma(&mut self) -> bool {
        self.token == Token::Mark(b',') && self.peek() != Token::Metadata && self.eat(b',')
    }

    #[inline]
    pub fn mark(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) {
            Ok(())
        } else {
            self.expected(&format!("'{}'", char::from(mark)))
        }
    }

    pub fn keyword(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) {
            Ok(())
        } else {
            self.expected(&format!("'{word}'"))
        }
    }

    /// Takes the current word if `find` knows it.
    #[inline]
    pub fn eat_known<T>(&mut self, find: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let Token::Word(word) = self.token else {
            return None;
        };
        find(word).inspect(|_| _ = self.advance())
    }

    pub fn known<T>(&mut self, what: &str, find: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T> {
        self.eat_known(find).map_or_else(|| self.expected(what), Ok)
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.known("a number", parse)
    }

    pub fn string(&mut self) -> Result<Name<'a>> {
        let Token::String(text) = self.token else {
            return self.expected("a string");
        };
        self.advance();
        Ok(unescape(text))
    }

    pub fn text(&mut self) -> Result<String> {
        String::from_utf8(self.string()?.into_owned())
            .or_else(|_| self.fail("a string is not UTF-8"))
    }

    pub fn local(&mut self) -> Result<Name<'a>> {
        let Token::Local(name) = self.token else {
            return self.expected("a local name");
        };
        self.advance();
        Ok(unescape(name))
    }

    /// Passes a parenthesized group, if one is here, and returns what it holds.
    pub fn group(&mut self) -> Result<&'a [u8]> {
        if self.token != Token::Mark(b'(') {
            return Ok(&[]);
        }
        let from = self.end;
        let mut depth = 0usize;
        loop {
            let to = self.start;
            match self.token {
                Token::Mark(b'(') => depth += 1,
                Token::Mark(b')') => depth -= 1,
                Token::Newline | Token::End => return self.expected("')'"),
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return Ok(&self.source[from..to]);
            }
        }
    }
}
