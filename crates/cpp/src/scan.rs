//! The quick scanner: pure functions over the source text that know the common forms of tokens.
//!
//! Line splices, stray bytes, the end of a file and the like come back as [`TokenKind::Unusual`],
//! for the full lexer.

use planum_base::{Interner, Loc};

use crate::block::{BLOCK, any_of, block_at, find, find_far, word_len};
use crate::{Token, TokenFlags, TokenKind};

/// What scanning needs to know of the file, beside its text.
#[derive(Clone, Copy)]
pub(crate) struct FileRules {
    /// The offset of the first zero after the file.
    pub end: usize,
    /// False in the user's own files under strict C89, where `//` is two operators.
    pub has_line_comments: bool,
}

/// What a token that starts with a given byte is.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct ByteInfo {
    class: Class,
    punctuator: TokenKind,
    /// The roles that, in the next byte, call for a closer look.
    extended_by: u8,
    role: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Punctuator,
    Digit,
    Blank,
    Quote,
    Other,
}

const EQUALS: u8 = 1;
const OPERATOR: u8 = 2;
const STAR: u8 = 4;
const DOT_OR_DIGIT: u8 = 8;
const BACKSLASH: u8 = 16;
/// A byte after which a word may go on, or turn out to be the prefix of a literal.
const ODD_WORD_END: u8 = 32;
const IN_NUMBER: u8 = 64;
/// Tested as a bit, so that the commonest case gets a plain branch rather than a place in a jump
/// table.
const LETTER: u8 = 128;

static BYTES: [ByteInfo; 256] = {
    let mut table = [byte_info(0); 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = byte_info(byte as u8);
        byte += 1;
    }
    table
};

const fn byte_info(byte: u8) -> ByteInfo {
    use TokenKind::*;
    let (punctuator, extended_by) = match byte {
        b'(' => (LParen, 0),
        b')' => (RParen, 0),
        b'[' => (LBracket, 0),
        b']' => (RBracket, 0),
        b'{' => (LBrace, 0),
        b'}' => (RBrace, 0),
        b';' => (Semicolon, 0),
        b',' => (Comma, 0),
        b'?' => (Question, 0),
        b'~' => (Tilde, 0),
        b':' => (Colon, OPERATOR | BACKSLASH),
        b'.' => (Dot, DOT_OR_DIGIT | BACKSLASH),
        b'+' => (Plus, EQUALS | OPERATOR | BACKSLASH),
        b'-' => (Minus, EQUALS | OPERATOR | BACKSLASH),
        b'*' => (Star, EQUALS | BACKSLASH),
        b'/' => (Slash, EQUALS | OPERATOR | STAR | BACKSLASH),
        b'%' => (Percent, EQUALS | OPERATOR | BACKSLASH),
        b'&' => (Amp, EQUALS | OPERATOR | BACKSLASH),
        b'|' => (Pipe, EQUALS | OPERATOR | BACKSLASH),
        b'^' => (Caret, EQUALS | BACKSLASH),
        b'!' => (Bang, EQUALS | BACKSLASH),
        b'<' => (Less, EQUALS | OPERATOR | BACKSLASH),
        b'>' => (Greater, EQUALS | OPERATOR | BACKSLASH),
        b'=' => (Eq, EQUALS | BACKSLASH),
        _ => (Unusual, 0),
    };
    let class = match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => Class::Letter,
        b'0'..=b'9' => Class::Digit,
        b' ' | b'\t' | 0x0b | 0x0c => Class::Blank,
        b'"' | b'\'' => Class::Quote,
        _ if matches!(punctuator, Unusual) => Class::Other,
        _ => Class::Punctuator,
    };
    let role = match byte {
        b'=' => EQUALS,
        b'+' | b'-' | b'/' | b'%' | b'&' | b'|' | b'<' | b'>' | b':' => OPERATOR,
        b'*' => STAR,
        b'.' | b'0'..=b'9' => DOT_OR_DIGIT | IN_NUMBER,
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => IN_NUMBER | LETTER,
        b'\\' => BACKSLASH | ODD_WORD_END,
        b'$' | b'"' | b'\'' | 0x80.. => ODD_WORD_END,
        _ => 0,
    };
    ByteInfo {
        class,
        punctuator,
        extended_by,
        role,
    }
}

#[inline(always)]
fn info(byte: u8) -> ByteInfo {
    BYTES[usize::from(byte)]
}

#[inline(always)]
pub(crate) fn is_blank(byte: u8) -> bool {
    info(byte).class == Class::Blank
}

#[inline(always)]
fn is_odd_word_end(byte: u8) -> bool {
    info(byte).role & ODD_WORD_END != 0
}

/// Scans the token at or after `pos`, and moves past it. An unusual token is not consumed, but the
/// space before it is. Newlines and comments are unusual unless `ACROSS_LINES`.
#[inline(always)]
pub(crate) fn scan<const ACROSS_LINES: bool>(
    text: &[u8],
    names: &mut Interner,
    pos: &mut usize,
    mut flags: TokenFlags,
    file: &FileRules,
) -> Token {
    let mut at = *pos;
    // A single space is too unpredictable to branch on.
    let is_space = text[at] == b' ';
    at += usize::from(is_space);
    flags |= TokenFlags::from_bits_retain(u8::from(is_space) * TokenFlags::SPACE_BEFORE.bits());
    let (kind, len, data) = loop {
        let block = block_at(text, at);
        let first = info(block[0]);
        if first.role & LETTER != 0 {
            let len = word_len(block);
            if let Some(&next) = block.get(len) {
                if is_odd_word_end(next) {
                    break (TokenKind::Unusual, 0, 0);
                }
                break (
                    TokenKind::Identifier,
                    len,
                    names.intern_short(block, len).as_u32(),
                );
            }
            let end = word_end(text, at + BLOCK);
            if is_odd_word_end(text[end]) {
                break (TokenKind::Unusual, 0, 0);
            }
            break (
                TokenKind::Identifier,
                end - at,
                names.intern_long(&text[at..end]).as_u32(),
            );
        }
        if first.punctuator != TokenKind::Unusual {
            if first.extended_by & info(block[1]).role == 0 {
                break (first.punctuator, 1, 0);
            }
            if ACROSS_LINES
                && let [b'/', b'*' | b'/', ..] = block
                && let Some(end) = plain_comment_end(text, at, file)
            {
                at = end;
                flags |= TokenFlags::SPACE_BEFORE;
                continue;
            }
            match punctuator(block) {
                Some((kind, len, false)) if block[len & 7] != b'\\' => break (kind, len, 0),
                _ => break (TokenKind::Unusual, 0, 0),
            }
        }
        if ACROSS_LINES && block[0] == b'\n' {
            flags |= TokenFlags::SPACING;
            at += any_of(block, [b' ', b'\t', b'\n']).trailing_ones() as usize;
            continue;
        }
        let (kind, end) = match first.class {
            Class::Blank => {
                flags |= TokenFlags::SPACE_BEFORE;
                at += (any_of(block, [b' ', b'\t']) | 1).trailing_ones() as usize;
                continue;
            }
            Class::Digit => (TokenKind::Number, plain_number_end(text, at)),
            Class::Quote => (quoted_kind(block[0]), plain_quotation_end(text, at)),
            _ => (TokenKind::Unusual, None),
        };
        match end {
            Some(end) if end - at < usize::from(u16::MAX) => break (kind, end - at, at as u32),
            _ => break (TokenKind::Unusual, 0, 0),
        }
    };
    *pos = at + len;
    Token {
        kind,
        flags,
        len: len as u16,
        data,
        loc: Loc::from_u32(at as u32),
    }
}

pub(crate) fn quoted_kind(quote: u8) -> TokenKind {
    if quote == b'"' {
        TokenKind::StringLiteral
    } else {
        TokenKind::CharLiteral
    }
}

/// The end of the run of letters, digits and underscores at `at`.
#[inline]
fn word_end(text: &[u8], mut at: usize) -> usize {
    loop {
        let len = word_len(block_at(text, at));
        at += len;
        if len < BLOCK {
            return at;
        }
    }
}

#[inline(always)]
fn plain_number_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 1;
        let byte = text[at];
        let role = info(byte).role;
        if role & IN_NUMBER == 0 && !is_exponent_sign(text[at - 1], byte) {
            return (role & ODD_WORD_END == 0).then_some(at);
        }
    }
}

#[inline(always)]
pub(crate) fn is_exponent_sign(previous: u8, byte: u8) -> bool {
    matches!(byte, b'+' | b'-') && matches!(previous, b'e' | b'E' | b'p' | b'P')
}

/// The end of the quotation that opens at `at`, if it closes on its line and holds no splice.
#[inline]
fn plain_quotation_end(text: &[u8], mut at: usize) -> Option<usize> {
    let quote = text[at];
    loop {
        at = find(text, at + 1, [quote, b'\\', b'\n']);
        match text[at] {
            b'\\' if text[at + 1] > b' ' && !(text[at + 1] == b'\\' && text[at + 2] <= b' ') => {
                at += 1
            }
            byte => return (byte == quote).then_some(at + 1),
        }
    }
}

/// The punctuator at the start of `block`, its length, and whether it is a digraph.
/// `None` for a comment or a number.
#[inline(always)]
pub(crate) fn punctuator(block: &[u8; BLOCK]) -> Option<(TokenKind, usize, bool)> {
    use TokenKind::*;
    if let [b'-', b'>', ..] = block {
        return Some((Arrow, 2, false));
    }
    let (kind, len) = match block {
        [b'=', b'=', ..] => (EqEq, 2),
        [b'!', b'=', ..] => (BangEq, 2),
        [b'+', b'+', ..] => (PlusPlus, 2),
        [b'+', b'=', ..] => (PlusEq, 2),
        [b'-', b'-', ..] => (MinusMinus, 2),
        [b'-', b'=', ..] => (MinusEq, 2),
        [b'*', b'=', ..] => (StarEq, 2),
        [b'/', b'=', ..] => (SlashEq, 2),
        [b'%', b'=', ..] => (PercentEq, 2),
        [b'&', b'&', ..] => (AmpAmp, 2),
        [b'&', b'=', ..] => (AmpEq, 2),
        [b'|', b'|', ..] => (PipePipe, 2),
        [b'|', b'=', ..] => (PipeEq, 2),
        [b'^', b'=', ..] => (CaretEq, 2),
        [b'<', b'<', b'=', ..] => (ShlEq, 3),
        [b'<', b'<', ..] => (Shl, 2),
        [b'<', b'=', ..] => (LessEq, 2),
        [b'>', b'>', b'=', ..] => (ShrEq, 3),
        [b'>', b'>', ..] => (Shr, 2),
        [b'>', b'=', ..] => (GreaterEq, 2),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'#', b'#', ..] => (HashHash, 2),
        [b'#', ..] => (Hash, 1),
        [b'<', b':', ..] => return Some((LBracket, 2, true)),
        [b':', b'>', ..] => return Some((RBracket, 2, true)),
        [b'<', b'%', ..] => return Some((LBrace, 2, true)),
        [b'%', b'>', ..] => return Some((RBrace, 2, true)),
        [b'%', b':', b'%', b':', ..] => return Some((HashHash, 4, true)),
        [b'%', b':', ..] => return Some((Hash, 2, true)),
        [b'/', b'*' | b'/', ..] | [b'.', b'0'..=b'9', ..] | [b'.', b'.', b'\\', ..] => return None,
        [first, ..] if info(*first).class == Class::Punctuator => (info(*first).punctuator, 1),
        _ => return None,
    };
    Some((kind, len, false))
}

/// The end of the line splice at `at`, if one is there. As in gcc, blanks may follow the backslash.
#[inline]
pub(crate) fn splice_end(text: &[u8], at: usize) -> Option<usize> {
    if text[at] != b'\\' {
        return None;
    }
    let newline = at
        + 1
        + text[at + 1..]
            .iter()
            .take_while(|&&byte| is_blank(byte))
            .count();
    (text[newline] == b'\n').then_some(newline + 1)
}

#[inline]
pub(crate) fn skip_splices(text: &[u8], mut at: usize) -> usize {
    while let Some(end) = splice_end(text, at) {
        at = end;
    }
    at
}

/// The backslash that splices away the newline at `newline`, if there is one.
#[inline]
pub(crate) fn splice_start(text: &[u8], newline: usize) -> Option<usize> {
    text[..newline]
        .iter()
        .rposition(|&byte| !is_blank(byte))
        .filter(|&at| text[at] == b'\\')
}

/// The end of the comment that opens at `at`, unless a zero byte comes first.
#[inline(never)]
fn plain_comment_end(text: &[u8], at: usize, file: &FileRules) -> Option<usize> {
    if file.has_line_comments || text[at + 1] == b'*' {
        comment_end(text, at + 1, 0)
    } else {
        None
    }
}

/// The end of the comment whose second byte is at `second`. A line comment ends before its newline.
/// `None` if the file, which ends at `file_end`, has no end for it.
#[inline]
pub(crate) fn comment_end(text: &[u8], second: usize, file_end: usize) -> Option<usize> {
    let mut at = second;
    if text[second] == b'/' {
        loop {
            at = find_far::<4, _>(text, at + 1, [b'\n']);
            if splice_start(text, at).is_none() {
                return Some(at);
            }
        }
    }
    loop {
        at = find_far::<4, _>(text, at + 1, [b'/', 0]);
        if text[at] == 0 {
            if at >= file_end {
                return None;
            }
            continue;
        }
        let mut before = at - 1;
        while text[before] == b'\n'
            && let Some(backslash) = splice_start(text, before)
        {
            before = backslash - 1;
        }
        if text[before] == b'*' && before > second {
            return Some(at + 1);
        }
    }
}

/// If a comment opens at `at`, the offset of its second byte.
#[inline]
pub(crate) fn comment_opening(text: &[u8], at: usize, file: FileRules) -> Option<usize> {
    if text[at] != b'/' {
        return None;
    }
    Some(skip_splices(text, at + 1))
        .filter(|&second| text[second] == b'*' || text[second] == b'/' && file.has_line_comments)
}

/// The end of the quotation that opens at `at`; or, as an error, the end of the line on which it
/// fails to close.
pub(crate) fn quotation_end(text: &[u8], mut at: usize) -> Result<usize, usize> {
    let quote = text[at];
    loop {
        at = find(text, at + 1, [quote, b'\\', b'\n']);
        match (text[at], splice_end(text, at)) {
            (b'\n', _) => return Err(at),
            (_, Some(end)) => at = end - 1,
            (b'\\', None) => {
                at = skip_splices(text, at + 1);
                if text[at] == b'\n' {
                    return Err(at);
                }
            }
            _ => return Ok(at + 1),
        }
    }
}

/// The contents and the end of the raw string whose opening quote is at `quote`, if it is well formed.
pub(crate) fn raw_string(
    text: &[u8],
    quote: usize,
    file: FileRules,
) -> Option<(std::ops::Range<usize>, usize)> {
    const LONGEST_DELIMITER: usize = 16;
    let rest = &text[quote + 1..file.end];
    let is_allowed = |byte: &&u8| byte.is_ascii_graphic() && !b"()\\$@`".contains(byte);
    let length = rest
        .iter()
        .take(LONGEST_DELIMITER)
        .take_while(is_allowed)
        .count();
    let (delimiter, rest) = rest.split_at(length);
    let closing = [b")", delimiter, b"\""].concat();
    let start = quote + length + 2;
    let end = start + memchr::memmem::find(rest.strip_prefix(b"(")?, &closing)?;
    Some((start..end, end + closing.len()))
}

/// The first offset from `at` on that is not a space or a tab, or else the end of a block of them.
/// It does not branch on their number.
#[inline(always)]
fn skip_indent(text: &[u8], at: usize) -> usize {
    at + any_of(block_at(text, at), [b' ', b'\t']).trailing_ones() as usize
}

/// The first offset from `at` on that is not blank, a splice or in a comment.
#[inline(always)]
pub(crate) fn skip_space(text: &[u8], at: usize, file: FileRules, across_lines: bool) -> usize {
    let at = skip_indent(text, at);
    if matches!(text[at], 0..=b' ' | b'/' | b'\\') {
        return skip_any_space(text, at, file, across_lines);
    }
    at
}

#[inline(never)]
fn skip_any_space(text: &[u8], mut at: usize, file: FileRules, across_lines: bool) -> usize {
    loop {
        let next = match text[at] {
            b'\n' => across_lines.then_some(at + 1),
            b'\\' => splice_end(text, at),
            b'/' => comment_opening(text, at, file)
                .and_then(|second| comment_end(text, second, file.end)),
            byte => is_blank(byte).then_some(at + 1),
        };
        match next {
            Some(next) => at = next,
            None => return at,
        }
    }
}
