//! Reads the words, signs and strings of one statement.

use std::borrow::Cow;

use crate::source::{Outcome, string_length};

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    /// It never begins with a space.
    rest: &'a str,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor {
            rest: text.trim_ascii_start(),
        }
    }

    pub fn rest(self) -> &'a str {
        self.rest
    }

    pub fn is_at_end(self) -> bool {
        self.rest.is_empty()
    }

    pub fn peek(self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub fn take(&mut self, count: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest.trim_ascii_start();
        taken
    }

    pub fn take_rest(&mut self) -> &'a str {
        self.take(self.rest.len())
    }

    /// `accepts` must treat all bytes outside ASCII alike.
    pub fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(|&byte| accepts(byte)).count())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.rest.starts_with(text);
        if is_there {
            self.take(text.len());
        }
        is_there
    }

    pub fn unexpected(self, wanted: &str) -> String {
        match self.rest {
            "" => format!("expected {wanted} at the end of the statement"),
            rest => format!("expected {wanted} before '{rest}'"),
        }
    }

    pub fn expect(&mut self, text: &str) -> Outcome<()> {
        match self.eat(text) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("'{text}'"))),
        }
    }

    pub fn expect_end(self) -> Outcome<()> {
        match self.is_at_end() {
            true => Ok(()),
            false => Err(self.unexpected("the end of the statement")),
        }
    }

    /// The letters, digits and signs that a name can have. There may be none.
    pub fn word(&mut self) -> &'a str {
        self.take_while(is_name_byte)
    }

    /// A symbol's, which may be in quotes.
    pub fn name(&mut self) -> Outcome<Cow<'a, str>> {
        match self.peek() {
            Some(b'"') => self.text().map(Cow::from),
            Some(first) if is_name_byte(first) && !first.is_ascii_digit() => Ok(self.word().into()),
            _ => Err(self.unexpected("a name")),
        }
    }

    pub fn text(&mut self) -> Outcome<String> {
        String::from_utf8(self.string()?).or(Err("a name is not UTF-8".into()))
    }

    pub fn string(&mut self) -> Outcome<Vec<u8>> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a string"));
        }
        let quoted = self.take(string_length(self.rest.as_bytes())?).as_bytes();
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some(&byte) = rest.split_off_first() {
            bytes.push(if byte == b'\\' {
                escaped(&mut rest)
            } else {
                byte
            });
        }
        Ok(bytes)
    }

    /// What follows a single quote, which need not be closed.
    pub(crate) fn character(&mut self) -> Outcome<u8> {
        let (value, length) = match self.rest.as_bytes() {
            [_, b'\\', letter @ ..0x80, ..] => (escaped(&mut &[*letter][..]), 3),
            [_, byte @ ..0x80, ..] => (*byte, 2),
            _ => return Err(self.unexpected("a character")),
        };
        let is_closed = self.rest[length..].starts_with('\'');
        self.take(length + usize::from(is_closed));
        Ok(value)
    }
}

/// Reads what follows a backslash.
fn escaped(rest: &mut &[u8]) -> u8 {
    let number = |rest: &mut &[u8], radix: u32, most_digits: usize| {
        let mut value = 0u8;
        for _ in 0..most_digits {
            let Some(digit) = rest
                .first()
                .and_then(|&byte| char::from(byte).to_digit(radix))
            else {
                break;
            };
            value = value.wrapping_mul(radix as u8).wrapping_add(digit as u8);
            *rest = &rest[1..];
        }
        value
    };
    if let [b'0'..=b'7', ..] = rest {
        return number(rest, 8, 3);
    }
    match rest.split_off_first().copied().unwrap_or(b'\\') {
        b'x' | b'X' => number(rest, 16, usize::MAX),
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        other => other,
    }
}
