//! The full lexer, which finishes what the quick scanner finds unusual.

use planum_base::{Diagnostic, Loc, Warning};

use crate::block::{ENDING, block_at};
use crate::literal::leading_char;
use crate::scan::{
    self, FileRules, comment_end, comment_opening, quotation_end, skip_splices, splice_end,
};
use crate::{InputKind, Preprocessor, Standard, Token, TokenFlags, TokenKind};

/// The reader's place in the source text.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub pos: usize,
    pub file: FileRules,
    /// What the space that has been passed says of the next token.
    pub flags: TokenFlags,
    /// A newline is [`TokenKind::EndOfLine`], and is not passed.
    pub in_directive: bool,
}

impl Cursor {
    /// For text that is read apart from any file's flow, up to the newline at `newline`.
    pub fn for_line(pos: usize, newline: usize) -> Cursor {
        let file = FileRules {
            end: newline + 1,
            has_line_comments: true,
        };
        Cursor {
            pos,
            file,
            flags: TokenFlags::empty(),
            in_directive: true,
        }
    }
}

#[inline]
pub(crate) fn loc_at(offset: usize) -> Loc {
    Loc::from_u32(offset as u32)
}

impl Preprocessor {
    /// The next token of the current file, with no regard to directives or macros.
    #[inline(never)]
    pub(crate) fn lex(&mut self) -> Token {
        let token = self.scan_in_line();
        if token.kind != TokenKind::Unusual {
            return token;
        }
        self.lex_from_unusual(token)
    }

    #[inline(always)]
    fn scan_in_line(&mut self) -> Token {
        let flags = std::mem::replace(&mut self.cursor.flags, TokenFlags::empty());
        scan::scan::<false>(
            self.context.sources.text(),
            &mut self.context.names,
            &mut self.cursor.pos,
            flags,
            &self.cursor.file,
        )
    }

    /// Goes on from what the quick scanner has left, until there is a token.
    #[inline(never)]
    fn lex_from_unusual(&mut self, mut token: Token) -> Token {
        while token.kind == TokenKind::Unusual {
            let text = self.context.sources.text();
            match text[self.cursor.pos] {
                b'\n' if self.cursor.in_directive => {
                    token.kind = TokenKind::EndOfLine;
                    return token;
                }
                b'\n' => {
                    self.cursor.pos += 1;
                    self.cursor.flags = TokenFlags::SPACING;
                }
                b'#' if !matches!(text[self.cursor.pos + 1], b'#' | b'\\') => {
                    self.cursor.pos += 1;
                    return Token {
                        kind: TokenKind::Hash,
                        len: 1,
                        ..token
                    };
                }
                b'\\' if text[self.cursor.pos + 1] == b'\n' => {
                    self.cursor.pos += 2;
                    self.cursor.flags = token.flags;
                }
                _ => match self.lex_unusual(token) {
                    Some(token) => return token,
                    None => self.cursor.flags |= token.flags,
                },
            }
            token = self.scan_in_line();
        }
        token
    }

    /// The tokens up to the end of the line, unexpanded.
    pub(crate) fn lex_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.lex())
            .take_while(|token| !token.ends_line())
            .collect()
    }

    /// Reads from another place, and comes back.
    #[inline]
    pub(crate) fn with_cursor<R>(
        &mut self,
        cursor: Cursor,
        read: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let saved = std::mem::replace(&mut self.cursor, cursor);
        let result = read(self);
        self.cursor = saved;
        result
    }

    /// Reads what lies at the cursor. `None` if that made no token.
    #[inline(never)]
    fn lex_unusual(&mut self, mut token: Token) -> Option<Token> {
        let text = self.context.sources.text();
        let start = self.cursor.pos;
        if let Some(second) = comment_opening(text, start, self.cursor.file) {
            return self.lex_comment(token, second);
        }
        if text[start] == b'/' && text[skip_splices(text, start + 1)] == b'/' {
            return self.lex_double_slash(token);
        }
        if let Some(end) = splice_end(text, start) {
            if end > start + 2 {
                self.context.warn(
                    Warning::Unnamed,
                    token.loc,
                    "backslash and newline separated by space",
                );
            }
            self.cursor.pos = end;
            return None;
        }
        let block = block_at(text, start);
        match block {
            [0, ..] if start >= self.cursor.file.end => {
                token.kind = if self.cursor.in_directive {
                    TokenKind::EndOfLine
                } else {
                    TokenKind::Eof
                };
                Some(token)
            }
            [0, ..] => {
                self.cursor.pos += text[start..self.cursor.file.end]
                    .iter()
                    .take_while(|&&byte| byte == 0)
                    .count();
                self.cursor.flags = TokenFlags::SPACE_BEFORE;
                self.context
                    .warn(Warning::Unnamed, token.loc, "null character ignored");
                None
            }
            [b'"' | b'\'', ..] => Some(self.lex_quotation(token, start)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => Some(self.lex_number(token)),
            _ if self.word_char(start).is_some() => Some(self.lex_word(token)),
            _ => self.lex_punctuator(token),
        }
    }

    fn lex_comment(&mut self, token: Token, second: usize) -> Option<Token> {
        let start = self.cursor.pos;
        let Some(end) = comment_end(self.context.sources.text(), second, self.cursor.file.end)
        else {
            self.unterminated_comment(start);
            return None;
        };
        self.cursor.pos = end;
        self.cursor.flags = TokenFlags::SPACE_BEFORE;
        if !self.keeps_comments || self.cursor.in_directive {
            return None;
        }
        self.cursor.flags = token.flags & TokenFlags::LINE_START;
        Some(self.spelled(token, TokenKind::Comment, start, end - start))
    }

    /// `//` in strict C89. Where that cannot be valid it is reported, and is a comment for the rest
    /// of the file.
    fn lex_double_slash(&mut self, token: Token) -> Option<Token> {
        let text = self.context.sources.text();
        let third = skip_splices(text, skip_splices(text, self.cursor.pos + 1) + 1);
        if self.cursor.in_directive || text[third] == b'*' {
            self.cursor.pos += 1;
            return Some(Token {
                kind: TokenKind::Slash,
                len: 1,
                ..token
            });
        }
        self.context.error(
            token.loc,
            "'//' comments are not allowed in ISO C90; use -std=gnu89 or later",
        );
        self.cursor.file.has_line_comments = true;
        None
    }

    #[cold]
    pub(crate) fn unterminated_comment(&mut self, start: usize) {
        self.context
            .report(Diagnostic::fatal(loc_at(start), "unterminated comment"));
        self.cursor.pos = self.cursor.file.end - 1;
    }

    fn lex_punctuator(&mut self, mut token: Token) -> Option<Token> {
        let text = self.context.sources.text();
        let start = self.cursor.pos;
        let mut joined = *block_at(text, start);
        let mut ends = [start + 1, start + 2, start + 3, start + 4];
        if joined[1..4].contains(&b'\\') {
            for index in 1..ends.len() {
                let at = skip_splices(text, ends[index - 1]);
                joined[index] = text[at];
                ends[index] = at + 1;
            }
        }
        match (scan::punctuator(&joined), joined) {
            (Some((kind, len, is_digraph)), _) => {
                token.kind = kind;
                token.len = len as u16;
                token.flags.set(TokenFlags::DIGRAPH, is_digraph);
                self.cursor.pos = ends[len - 1];
            }
            (None, [b'.', b'0'..=b'9', ..]) => return Some(self.lex_number(token)),
            (None, [b'.', ..]) => {
                token.kind = TokenKind::Dot;
                token.len = 1;
                self.cursor.pos = start + 1;
            }
            (None, _) => {
                let len = leading_char(&text[start..]).map_or(1, char::len_utf8);
                self.cursor.pos += len;
                token = self.spelled(token, TokenKind::Stray, start, len);
            }
        }
        Some(token)
    }

    /// The character at `at` and its end, if it can be part of a name.
    fn word_char(&self, at: usize) -> Option<(char, usize)> {
        let text = self.context.sources.text();
        let (c, len) = match text[at..] {
            [b'$', ..] if self.options.allows_dollars() => {
                return Some(('$', at + 1));
            }
            [byte, ..] if byte.is_ascii_alphanumeric() || byte == b'_' => {
                return Some((byte.into(), at + 1));
            }
            [b'\\', letter @ (b'u' | b'U'), ..] => {
                let len = if letter == b'u' { 6 } else { 10 };
                let digit =
                    |value: u32, &byte: &u8| Some(value << 4 | char::from(byte).to_digit(16)?);
                (
                    char::from_u32(text[at + 2..at + len].iter().try_fold(0, digit)?)?,
                    len,
                )
            }
            _ => leading_char(&text[at..]).map(|c| (c, c.len_utf8()))?,
        };
        is_extended_name_char(c).then_some((c, at + len))
    }

    fn lex_word(&mut self, mut token: Token) -> Token {
        let mut word = String::new();
        while let Some((c, end)) =
            self.word_char(skip_splices(self.context.sources.text(), self.cursor.pos))
        {
            word.push(c);
            self.cursor.pos = end;
        }
        let text = self.context.sources.text();
        let next = skip_splices(text, self.cursor.pos);
        let dialect = self.options.language.dialect;
        let has_unicode =
            dialect.standard >= Standard::C11 || dialect.gnu && dialect.standard >= Standard::C99;
        let is_prefix = match (word.as_str(), text[next]) {
            ("L", b'"' | b'\'') => true,
            ("u" | "U", b'"' | b'\'') | ("u8", b'"') => has_unicode,
            ("u8", b'\'') => dialect.standard >= Standard::C23,
            _ => false,
        };
        let has_raw_strings =
            has_unicode && dialect.gnu && self.options.input_kind != InputKind::Assembly;
        if has_raw_strings
            && text[next] == b'"'
            && matches!(word.as_str(), "R" | "LR" | "uR" | "UR" | "u8R")
        {
            return self.lex_raw_string(token, &word[..word.len() - 1], next);
        } else if is_prefix && quotation_end(text, next).is_ok() {
            return self.lex_quotation(token, next);
        }
        token.kind = TokenKind::Identifier;
        token.data = self.context.names.intern(&word).as_u32();
        token
    }

    /// Gives the ordinary literal that means the same.
    #[cold]
    fn lex_raw_string(&mut self, token: Token, prefix: &str, quote: usize) -> Token {
        let text = self.context.sources.text();
        let Some((contents, end)) = scan::raw_string(text, quote, self.cursor.file) else {
            let message = "this raw string has a faulty delimiter, or no end";
            self.context.report(Diagnostic::fatal(token.loc, message));
            return self.lex_quotation(token, quote);
        };
        let mut spelling = [prefix.as_bytes(), b"\""].concat();
        for &byte in &text[contents] {
            match byte {
                b'\n' => spelling.extend(b"\\n"),
                0 => spelling.extend(b"\\000"),
                b'"' | b'\\' => spelling.extend([b'\\', byte]),
                _ => spelling.push(byte),
            }
        }
        spelling.push(b'"');
        self.cursor.pos = end;
        self.make_token(token, TokenKind::StringLiteral, &spelling)
    }

    fn lex_number(&mut self, token: Token) -> Token {
        let text = self.context.sources.text();
        let start = self.cursor.pos;
        let has_separators = self.options.language.dialect.standard >= Standard::C23;
        let mut end = start + 1;
        loop {
            let at = skip_splices(text, end);
            let is_separator =
                has_separators && text[at] == b'\'' && text[at + 1].is_ascii_alphanumeric();
            end = match self.word_char(at) {
                Some((_, next)) => next,
                None if is_separator
                    || text[at] == b'.'
                    // After a separator an `e` is a digit, and no sign belongs to it.
                    || scan::is_exponent_sign(text[end - 1], text[at])
                        && !text[start..end - 1].ends_with(b"'") =>
                {
                    at + 1
                }
                None => break,
            };
        }
        self.cursor.pos = end;
        self.spelled_without_splices(token, TokenKind::Number, start, end)
    }

    /// Reads the literal that starts at `token`, and whose opening quote is at `quote`.
    fn lex_quotation(&mut self, token: Token, quote: usize) -> Token {
        let text = self.context.sources.text();
        let start = token.loc.as_u32() as usize;
        let (kind, end) = match quotation_end(text, quote) {
            Ok(end) => (scan::quoted_kind(text[quote]), end),
            Err(_) if self.options.input_kind == InputKind::Assembly => {
                (TokenKind::Stray, quote + 1)
            }
            Err(line_end) => (TokenKind::Stray, line_end),
        };
        self.cursor.pos = end;
        self.spelled_without_splices(token, kind, start, end)
    }

    /// Gives `token` the text from `start` to `end`, or a clean copy of it. Digit separators go
    /// too.
    fn spelled_without_splices(
        &mut self,
        token: Token,
        kind: TokenKind,
        start: usize,
        end: usize,
    ) -> Token {
        let text = self.context.sources.text();
        let is_separator = |byte: u8| kind == TokenKind::Number && byte == b'\'';
        if !text[start..end]
            .iter()
            .any(|&byte| byte == b'\n' || is_separator(byte))
        {
            return self.spelled(token, kind, start, end - start);
        }
        let mut clean = Vec::new();
        let mut at = start;
        while at < end {
            clean.extend(Some(text[at]).filter(|&byte| !is_separator(byte)));
            at = skip_splices(text, at + 1);
        }
        self.make_token(token, kind, &clean)
    }

    fn spelled(&mut self, token: Token, kind: TokenKind, start: usize, len: usize) -> Token {
        let short_len = u16::try_from(len).unwrap_or(u16::MAX);
        if short_len == u16::MAX {
            self.long_spellings.insert(start as u32, len);
        }
        Token {
            kind,
            len: short_len,
            data: start as u32,
            ..token
        }
    }

    /// A literal with a spelling that no file holds, at the position of `place`.
    pub(crate) fn make_token(&mut self, place: Token, kind: TokenKind, spelling: &[u8]) -> Token {
        let spelling = if self.has_room_for(spelling.len(), place.loc) {
            spelling
        } else {
            b"\"\""
        };
        let text = self.context.sources.text_mut();
        let start = text.len();
        text.extend_from_slice(spelling);
        self.spelled(place, kind, start, spelling.len())
    }

    /// Appends `line` to the source text, and returns a cursor for it.
    pub(crate) fn add_line(&mut self, line: &[u8]) -> Cursor {
        let line = if self.has_room_for(line.len(), Loc::NONE) {
            line
        } else {
            &[]
        };
        let text = self.context.sources.text_mut();
        let start = text.len();
        text.extend_from_slice(line);
        text.extend_from_slice(ENDING);
        Cursor::for_line(start, start + line.len() + 1)
    }

    /// The text of any token, with line splices removed.
    #[inline]
    pub fn spelling(&self, token: Token) -> &[u8] {
        use TokenKind::*;
        match token.kind {
            Number | CharLiteral | StringLiteral | Stray | Comment => {
                let len = if token.len == u16::MAX {
                    self.long_spellings[&token.data]
                } else {
                    token.len.into()
                };
                &self.context.sources.text()[token.data as usize..][..len]
            }
            kind if kind.is_name() => self.context.names.name(token.symbol()).as_bytes(),
            kind if !token.flags.contains(TokenFlags::DIGRAPH) => kind.text().as_bytes(),
            LBracket => b"<:",
            RBracket => b":>",
            LBrace => b"<%",
            RBrace => b"%>",
            Hash => b"%:",
            _ => b"%:%:",
        }
    }

    /// A token's spelling, for messages.
    pub fn display(&self, token: Token) -> String {
        const LONGEST: usize = 200;
        let spelling = self.spelling(token);
        String::from_utf8_lossy(&spelling[..spelling.len().min(LONGEST)]).into_owned()
    }

    #[cold]
    pub(crate) fn report_stray(&mut self, token: Token) {
        let message = match self.spelling(token) {
            [quote @ (b'"' | b'\''), ..] => {
                format!("missing terminating {} character", char::from(*quote))
            }
            [byte] if byte.is_ascii_graphic() => {
                format!("stray '{}' in program", char::from(*byte))
            }
            bytes => {
                let octal: String = bytes.iter().map(|byte| format!("\\{byte:o}")).collect();
                let name = leading_char(bytes)
                    .map_or(String::new(), |c| format!(" (U+{:04X})", u32::from(c)));
                format!("stray '{octal}'{name} in program")
            }
        };
        self.context.error(token.loc, message);
    }
}

/// C11 annex D.1.
fn is_extended_name_char(c: char) -> bool {
    let code = u32::from(c);
    matches!(code,
        0xa8 | 0xaa | 0xad | 0xaf | 0xb2..=0xb5 | 0xb7..=0xba | 0xbc..=0xbe | 0xc0..=0xd6
        | 0xd8..=0xf6 | 0xf8..=0x167f | 0x1681..=0x180d | 0x180f..=0x1fff | 0x200b..=0x200d
        | 0x202a..=0x202e | 0x203f..=0x2040 | 0x2054 | 0x2060..=0x218f | 0x2460..=0x24ff
        | 0x2776..=0x2793 | 0x2c00..=0x2dff | 0x2e80..=0x2fff | 0x3004..=0x3007 | 0x3021..=0x302f
        | 0x3031..=0xd7ff | 0xf900..=0xfd3d | 0xfd40..=0xfdcf | 0xfdf0..=0xfe44 | 0xfe47..=0xfffd)
        || (0x1_0000..0xf_0000).contains(&code) && code & 0xffff <= 0xfffd
}
