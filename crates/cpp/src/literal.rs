//! The values of numbers, character constants and strings, for `#if` and for the parser.

use planum_base::{Diagnostic, Warning};

use crate::{Preprocessor, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub value: u64,
    /// The value did not fit 64 bits, and was cut.
    pub overflowed: bool,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// How many `l`s the suffix has.
    pub longs: u8,
    pub is_imaginary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSuffix {
    /// No suffix, or `d`.
    Double,
    Float,
    /// `l`, or `w`.
    LongDouble,
    F16,
    F32,
    F32x,
    F64,
    F64x,
    /// `f128`, or `q`.
    F128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floating<'a> {
    /// The well-formed constant without its suffix: `1.5e3`, `.5`, `0x1.8p3`.
    pub text: &'a str,
    pub is_hex: bool,
    pub suffix: FloatSuffix,
    pub is_imaginary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number<'a> {
    Integer(Integer),
    Floating(Floating<'a>),
}

/// Reads the spelling of a [`crate::TokenKind::Number`]. An error is a message for the user.
#[inline]
pub fn parse_number(spelling: &[u8]) -> Result<Number<'_>, String> {
    let is_short_decimal =
        spelling.len() < 19 && (spelling.len() == 1 || spelling.first() != Some(&b'0'));
    if is_short_decimal && spelling.iter().all(u8::is_ascii_digit) {
        let value = spelling
            .iter()
            .fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
        let integer = Integer {
            value,
            overflowed: false,
            is_decimal: true,
            is_unsigned: false,
            longs: 0,
            is_imaginary: false,
        };
        return Ok(Number::Integer(integer));
    }
    parse_unusual_number(spelling)
}

fn parse_unusual_number(spelling: &[u8]) -> Result<Number<'_>, String> {
    let (radix, start) = match spelling {
        [b'0', b'x' | b'X', next, ..] if next.is_ascii_hexdigit() || *next == b'.' => (16, 2),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        _ => (10, 0),
    };
    let end = skip_digits(spelling, start, radix == 16);
    match (spelling.get(end), radix) {
        (Some(b'.' | b'e' | b'E'), 8 | 10) | (Some(b'.' | b'p' | b'P'), 16) => {
            return parse_floating(spelling, end, radix == 16).map(Number::Floating);
        }
        _ => {}
    }
    let mut value = 0u64;
    let mut overflowed = false;
    for &byte in &spelling[start..end] {
        let Some(digit) = char::from(byte).to_digit(radix) else {
            let base = if radix == 8 { "octal" } else { "binary" };
            return Err(format!(
                "invalid digit '{}' in {base} constant",
                char::from(byte)
            ));
        };
        let wide = u128::from(value) * u128::from(radix) + u128::from(digit);
        value = wide as u64;
        overflowed = overflowed || wide >> 64 != 0;
    }
    let mut integer = Integer {
        value,
        overflowed,
        is_decimal: radix == 10,
        is_unsigned: false,
        longs: 0,
        is_imaginary: false,
    };
    let mut suffix = &spelling[end..];
    while !suffix.is_empty() {
        match suffix {
            [b'u' | b'U', rest @ ..] if !integer.is_unsigned => {
                integer.is_unsigned = true;
                suffix = rest;
            }
            [b'l', b'l', rest @ ..] | [b'L', b'L', rest @ ..] if integer.longs == 0 => {
                integer.longs = 2;
                suffix = rest;
            }
            [b'l' | b'L', rest @ ..] if integer.longs == 0 => {
                integer.longs = 1;
                suffix = rest;
            }
            [b'i' | b'I' | b'j' | b'J', rest @ ..] if !integer.is_imaginary => {
                integer.is_imaginary = true;
                suffix = rest;
            }
            _ => {
                return Err(format!(
                    "invalid suffix '{}' on integer constant",
                    spelling[end..].escape_ascii()
                ));
            }
        }
    }
    Ok(Number::Integer(integer))
}

fn skip_digits(text: &[u8], from: usize, is_hex: bool) -> usize {
    from + text[from..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit() || is_hex && byte.is_ascii_hexdigit())
        .count()
}

fn parse_floating(spelling: &[u8], whole_end: usize, is_hex: bool) -> Result<Floating<'_>, String> {
    let mut end = whole_end;
    if spelling[end] == b'.' {
        end = skip_digits(spelling, end + 1, is_hex);
    }
    if is_hex && whole_end == 2 && end == 3 {
        return Err("no digits in hexadecimal floating constant".into());
    }
    if spelling.get(end).map(u8::to_ascii_lowercase) == Some(if is_hex { b'p' } else { b'e' }) {
        let digits = end + 1 + usize::from(matches!(spelling.get(end + 1), Some(b'+' | b'-')));
        end = skip_digits(spelling, digits, false);
        if end == digits {
            return Err("exponent has no digits".into());
        }
    } else if is_hex {
        return Err("hexadecimal floating constants require an exponent".into());
    }
    let (letters, is_imaginary) = match &spelling[end..] {
        [b'i' | b'I' | b'j' | b'J', rest @ ..] | [rest @ .., b'i' | b'I' | b'j' | b'J'] => {
            (rest, true)
        }
        letters => (letters, false),
    };
    let suffix = match letters {
        b"" | b"d" | b"D" => FloatSuffix::Double,
        b"f" | b"F" => FloatSuffix::Float,
        b"l" | b"L" | b"w" | b"W" => FloatSuffix::LongDouble,
        b"f16" | b"F16" => FloatSuffix::F16,
        b"f32" | b"F32" => FloatSuffix::F32,
        b"f32x" | b"F32x" => FloatSuffix::F32x,
        b"f64" | b"F64" => FloatSuffix::F64,
        b"f64x" | b"F64x" => FloatSuffix::F64x,
        b"f128" | b"F128" | b"q" | b"Q" => FloatSuffix::F128,
        b"df" | b"DF" | b"dd" | b"DD" | b"dl" | b"DL" => {
            return Err("decimal floating point is not supported".into());
        }
        _ => {
            return Err(format!(
                "invalid suffix '{}' on floating constant",
                spelling[end..].escape_ascii()
            ));
        }
    };
    let text = str::from_utf8(&spelling[..end]).expect("digits are ASCII");
    Ok(Floating {
        text,
        is_hex,
        suffix,
        is_imaginary,
    })
}

/// The prefix of a character constant or string literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    /// `u8`
    Utf8,
    /// `u`
    Utf16,
    /// `U`
    Utf32,
    /// `L`
    Wide,
}

/// A piece of a literal's contents.
enum Element {
    /// Stored as it is, in one code unit.
    Unit(u32),
    /// Stored in the literal's encoding.
    Character(char),
}

impl Preprocessor {
    #[inline]
    pub fn encoding(&self, literal: Token) -> Encoding {
        match self.spelling(literal) {
            [b'u', b'8', ..] => Encoding::Utf8,
            [b'u', ..] => Encoding::Utf16,
            [b'U', ..] => Encoding::Utf32,
            [b'L', ..] => Encoding::Wide,
            _ => Encoding::Plain,
        }
    }

    /// Whether a character constant has an unsigned type.
    pub(crate) fn is_unsigned(&self, encoding: Encoding) -> bool {
        match encoding {
            Encoding::Plain => false,
            Encoding::Wide => {
                self.options
                    .settings
                    .target
                    .record()
                    .layout
                    .wchar_is_unsigned
            }
            Encoding::Utf8 | Encoding::Utf16 | Encoding::Utf32 => true,
        }
    }

    /// The size of one code unit.
    pub fn unit_bytes(&self, encoding: Encoding) -> u32 {
        match encoding {
            Encoding::Plain | Encoding::Utf8 => 1,
            Encoding::Utf16 => 2,
            Encoding::Wide if self.options.language.short_wchar => 2,
            Encoding::Utf32 | Encoding::Wide => 4,
        }
    }

    /// Appends a string literal's bytes, without a terminator. Bad escapes are reported.
    #[inline]
    pub fn decode_string(&mut self, literal: Token, out: &mut Vec<u8>) {
        let contents = quoted_contents(self.spelling(literal));
        if contents.contains(&b'\\') {
            self.decode(literal, 1, |unit| out.push(unit as u8));
        } else {
            out.extend_from_slice(contents);
        }
    }

    /// Appends a string literal's code units, for a joined string whose encoding is `encoding`.
    pub fn decode_wide_string(&mut self, literal: Token, encoding: Encoding, out: &mut Vec<u32>) {
        self.decode(literal, self.unit_bytes(encoding), |unit| out.push(unit));
    }

    /// The value of a character constant, in the range of its type. Faults are reported.
    pub fn char_value(&mut self, literal: Token) -> i64 {
        let encoding = self.encoding(literal);
        let unit_bytes = self.unit_bytes(encoding);
        let mut value = 0u32;
        let mut count = 0;
        self.decode(literal, unit_bytes, |unit| {
            value = if unit_bytes == 1 {
                value << 8 | unit
            } else {
                unit
            };
            count += 1;
        });
        match (count, encoding) {
            (0, _) => self.context.error(literal.loc, "empty character constant"),
            (1, _) => {}
            (2..=4, Encoding::Plain) => {
                self.context.warn(
                    Warning::Multichar,
                    literal.loc,
                    "multi-character character constant",
                );
            }
            _ => self.context.warn(
                Warning::Unnamed,
                literal.loc,
                "character constant too long for its type",
            ),
        }
        match encoding {
            Encoding::Plain if count == 1 && !self.options.language.unsigned_char => {
                i64::from(value as i8)
            }
            Encoding::Wide if self.is_unsigned(encoding) => i64::from(value),
            Encoding::Plain | Encoding::Wide => i64::from(value as i32),
            Encoding::Utf8 | Encoding::Utf16 | Encoding::Utf32 => i64::from(value),
        }
    }

    fn decode(&mut self, literal: Token, unit_bytes: u32, mut emit: impl FnMut(u32)) {
        let mut faults = Vec::new();
        let mut rest = quoted_contents(self.spelling(literal));
        let max_unit = u32::MAX >> (32 - 8 * unit_bytes);
        while let [first, after @ ..] = rest {
            let element;
            (element, rest) = match first {
                b'\\' => escape(after, max_unit, literal, &mut faults),
                0x80.. if unit_bytes > 1 => match leading_char(rest) {
                    Some(c) => (Element::Character(c), &rest[c.len_utf8()..]),
                    None => {
                        faults.push(Diagnostic::error(
                            literal.loc,
                            "invalid UTF-8 in a wide literal",
                        ));
                        break;
                    }
                },
                _ => (Element::Unit(u32::from(*first)), after),
            };
            match (element, unit_bytes) {
                (Element::Unit(unit), _) => emit(unit),
                (Element::Character(c), 1) => {
                    for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                        emit(byte.into());
                    }
                }
                (Element::Character(c), 2) => {
                    for &unit in c.encode_utf16(&mut [0; 2]).iter() {
                        emit(unit.into());
                    }
                }
                (Element::Character(c), _) => emit(c.into()),
            }
        }
        for fault in faults {
            self.context.report(fault);
        }
    }
}

/// The character that `text` starts with, if that is valid UTF-8.
pub(crate) fn leading_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)]
        .utf8_chunks()
        .next()?
        .valid()
        .chars()
        .next()
}

/// A literal without its prefix and quotes.
#[inline]
pub(crate) fn quoted_contents(spelling: &[u8]) -> &[u8] {
    let open = spelling
        .iter()
        .position(|&byte| byte == b'"' || byte == b'\'')
        .unwrap_or(0);
    spelling
        .get(open + 1..spelling.len() - 1)
        .unwrap_or_default()
}

/// Reads the escape sequence whose backslash came just before `text`.
fn escape<'a>(
    text: &'a [u8],
    max_unit: u32,
    literal: Token,
    faults: &mut Vec<Diagnostic>,
) -> (Element, &'a [u8]) {
    let Some((&letter, rest)) = text.split_first() else {
        return (Element::Unit(u32::from(b'\\')), text);
    };
    let digits = |text: &[u8], radix: u32, most: usize| {
        let digits = text
            .iter()
            .take(most)
            .map_while(|&byte| char::from(byte).to_digit(radix));
        digits.fold((0u64, 0), |(value, count), digit| {
            let too_large = if value >> 32 == 0 { 0 } else { 1 << 32 };
            (
                ((value & 0xffff_ffff) * u64::from(radix) + u64::from(digit)) | too_large,
                count + 1,
            )
        })
    };
    let (value, rest) = match letter {
        b'0'..=b'7' => {
            let (value, count) = digits(text, 8, 3);
            (value, &text[count..])
        }
        b'x' => {
            let (value, count) = digits(rest, 16, usize::MAX);
            if count == 0 {
                faults.push(Diagnostic::error(
                    literal.loc,
                    "\\x used with no following hex digits",
                ));
            }
            (value, &rest[count..])
        }
        b'u' | b'U' => {
            let wanted = if letter == b'u' { 4 } else { 8 };
            let (value, count) = digits(rest, 16, wanted);
            let allowed =
                |c: &char| count == wanted && (*c >= '\u{a0}' || matches!(c, '$' | '@' | '`'));
            let c = char::from_u32(value as u32)
                .filter(allowed)
                .unwrap_or_else(|| {
                    let name = text[..=count].escape_ascii();
                    faults.push(Diagnostic::error(
                        literal.loc,
                        format!("\\{name} is not a valid universal character"),
                    ));
                    '?'
                });
            return (Element::Character(c), &rest[count..]);
        }
        b'a' => (7, rest),
        b'b' => (8, rest),
        b't' => (9, rest),
        b'n' => (10, rest),
        b'v' => (11, rest),
        b'f' => (12, rest),
        b'r' => (13, rest),
        b'e' | b'E' => (27, rest),
        b'\\' | b'\'' | b'"' | b'?' | b'(' | b'[' | b'{' | b'%' => (letter.into(), rest),
        _ => {
            let message = format!("unknown escape sequence '\\{}'", letter.escape_ascii());
            faults.push(Diagnostic::violation(
                Warning::Unnamed,
                literal.loc,
                message,
            ));
            (letter.into(), rest)
        }
    };
    if value > u64::from(max_unit) {
        faults.push(Diagnostic::violation(
            Warning::Unnamed,
            literal.loc,
            "escape sequence out of range",
        ));
    }
    (Element::Unit(value as u32 & max_unit), rest)
}
