//! The words of linker scripts and version scripts.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a [u8]),
    /// The text between double quotes.
    Quoted(&'a [u8]),
    Mark(u8),
}

/// `marks` are the characters that stand alone. `None` if a comment or a quotation does not end.
pub fn split<'a>(mut text: &'a [u8], marks: &[u8]) -> Option<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_ascii_start();
        let length = match text {
            [] => return Some(tokens),
            [b'/', b'*', rest @ ..] => {
                "/**/".len() + rest.windows(2).position(|end| end == b"*/")?
            }
            [b'#', ..] => memchr::memchr(b'\n', text).unwrap_or(text.len()),
            [b'"', rest @ ..] => {
                let quoted = &rest[..memchr::memchr(b'"', rest)?];
                tokens.push(Token::Quoted(quoted));
                quoted.len() + 2
            }
            [mark, ..] if marks.contains(mark) => {
                tokens.push(Token::Mark(*mark));
                1
            }
            _ => {
                let ends_word = |byte: &u8| byte.is_ascii_whitespace() || marks.contains(byte);
                let length = text.iter().position(ends_word).unwrap_or(text.len());
                tokens.push(Token::Word(&text[..length]));
                length
            }
        };
        text = &text[length..];
    }
}
