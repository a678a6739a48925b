//! The tokens of the text form. Line ends separate statements, and `;` starts a comment.

use super::names::ESCAPES;
use super::parse::ParseError;
use crate::Align;
use crate::function::names::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A name or a number without its sign.
    Word(&'a str),
    /// The bytes between the quotes, with their escapes.
    Text(&'a [u8]),
    Mark(u8),
    LineEnd,
    End,
}

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    source: &'a [u8],
    pub token: Token<'a>,
    /// Where `token` starts and ends.
    pub start: usize,
    end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Lexer<'a> {
        let without_mark = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
        let mut lexer = Lexer {
            source,
            token: Token::End,
            start: 0,
            end: source.len() - without_mark.len(),
        };
        lexer.advance();
        lexer
    }

    pub fn advance(&mut self) {
        let source = self.source;
        let skip = |from: usize, test: fn(u8) -> bool| {
            from + source[from..].iter().take_while(|&&b| test(b)).count()
        };
        let mut start = skip(self.end, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
        if source.get(start) == Some(&b';') {
            start = skip(start, |byte| byte != b'\n');
        }
        self.start = start;
        (self.token, self.end) = match source.get(start) {
            None => (Token::End, start),
            Some(b'\n') => (Token::LineEnd, start + 1),
            Some(b'"') => match closing_quote(source, start + 1) {
                Some(end) => (Token::Text(&source[start + 1..end]), end + 1),
                None => (Token::Mark(b'"'), start + 1),
            },
            Some(&byte) if is_name_byte(byte) => {
                let end = skip(start, is_name_byte);
                (
                    Token::Word(str::from_utf8(&source[start..end]).unwrap_or_default()),
                    end,
                )
            }
            Some(&byte) => (Token::Mark(byte), start + 1),
        };
    }

    pub fn peek(&self) -> Token<'a> {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    /// Moves to the start of the next line.
    pub fn skip_line(&mut self) {
        let rest = &self.source[self.start..];
        self.end = self.start
            + rest
                .iter()
                .position(|&byte| byte == b'\n')
                .map_or(rest.len(), |at| at + 1);
        self.advance();
    }

    #[cold]
    pub fn error_at<T>(&self, offset: usize, message: impl Into<String>) -> Parsed<T> {
        let before = &self.source[..offset];
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        let column = before
            .iter()
            .rev()
            .take_while(|&&byte| byte != b'\n')
            .count()
            + 1;
        Err(ParseError {
            line,
            column,
            message: message.into(),
        })
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.error_at(self.start, format!("expected {what}"))
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_mark(&mut self, mark: u8) -> bool {
        self.eat(Token::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat(Token::Word(word))
    }

    pub fn mark(&mut self, mark: u8) -> Parsed<()> {
        if self.eat_mark(mark) {
            Ok(())
        } else {
            self.expected(&format!("`{}`", char::from(mark)))
        }
    }

    pub fn keyword(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) {
            Ok(())
        } else {
            self.expected(&format!("`{word}`"))
        }
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat(Token::LineEnd) {}
    }

    pub fn line_end(&mut self) -> Parsed<()> {
        if !matches!(self.token, Token::LineEnd | Token::End) {
            return self.expected("the end of the line");
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Takes the next word if `find` knows it.
    pub fn eat_known<T>(&mut self, find: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let Token::Word(word) = self.token else {
            return None;
        };
        find(word).inspect(|_| self.advance())
    }

    pub fn known<T>(&mut self, what: &str, find: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.eat_known(find).map_or_else(|| self.expected(what), Ok)
    }

    /// A number's sign and magnitude.
    pub fn signed(&mut self) -> Parsed<(bool, u128)> {
        let is_negative = !self.eat_mark(b'+') && self.eat_mark(b'-');
        let magnitude = self.known("a number", |word| match word.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16).ok(),
            None => word.parse().ok(),
        })?;
        Ok((is_negative, magnitude))
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let start = self.start;
        let (is_negative, magnitude) = self.signed()?;
        let number = i128::try_from(magnitude)
            .ok()
            .map(|number| if is_negative { -number } else { number });
        number
            .and_then(|n| T::try_from(n).ok())
            .map_or_else(|| self.error_at(start, "the number is out of range"), Ok)
    }

    /// Takes a word with any signs in it, such as `-1.5e-3`, unless it is in hex.
    pub fn eat_decimal(&mut self) -> Option<&'a str> {
        let rest = &self.source[self.start..];
        let is_part = |byte: &&u8| is_name_byte(**byte) || matches!(byte, b'+' | b'-');
        let text = str::from_utf8(&rest[..rest.iter().take_while(is_part).count()]).ok()?;
        if text.is_empty() || text.contains("0x") {
            return None;
        }
        self.end = self.start + text.len();
        self.advance();
        Some(text)
    }

    /// A number with a sign, or else zero.
    pub fn offset<T: TryFrom<i128> + Default>(&mut self) -> Parsed<T> {
        if matches!(self.token, Token::Mark(b'+' | b'-')) {
            self.number()
        } else {
            Ok(T::default())
        }
    }

    /// `align N`, or else the least alignment.
    pub fn align(&mut self) -> Parsed<Align> {
        if !self.eat_word("align") {
            return Ok(Align::BYTE);
        }
        let start = self.start;
        let bytes: u64 = self.number()?;
        if u64::from(Align::of(bytes).bytes()) != bytes {
            return self.error_at(start, "an alignment must be a power of two up to 2^28");
        }
        Ok(Align::of(bytes))
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        let Token::Text(mut text) = self.token else {
            return self.expected("a string");
        };
        let mut bytes = Vec::with_capacity(text.len());
        while let [first, rest @ ..] = text {
            text = rest;
            if *first != b'\\' {
                bytes.push(*first);
                continue;
            }
            if let Some((_, byte)) = ESCAPES.iter().find(|row| rest.first() == Some(&row.0)) {
                bytes.push(*byte);
                text = &rest[1..];
                continue;
            }
            let digit = |index| {
                rest.get(index)
                    .and_then(|&byte| char::from(byte).to_digit(16))
            };
            let (Some(high), Some(low)) = (digit(0), digit(1)) else {
                return self.expected(r#"two hex digits, or one of `n r t " \`, after `\`"#);
            };
            bytes.push((high * 16 + low) as u8);
            text = &rest[2..];
        }
        self.advance();
        Ok(bytes)
    }

    pub fn string(&mut self) -> Parsed<String> {
        let start = self.start;
        String::from_utf8(self.bytes()?)
            .or_else(|_| self.error_at(start, "this string must be UTF-8"))
    }
}

/// The end of the string whose text starts at `at`, if it ends on its line.
fn closing_quote(source: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match source.get(at..)? {
            [] | [b'\n', ..] => return None,
            [b'"', ..] => return Some(at),
            [b'\\', b'"' | b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}
