//! Response files, which `@file` names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::error::Result;
use crate::host::Host;

/// gcc's limit, which ends a file that names itself.
const MAX_FILES: usize = 2000;

/// As in gcc, an argument that names no readable file stays as it is.
pub fn expand(words: Vec<OsString>, host: &dyn Host) -> Result<Vec<OsString>> {
    let mut expanded = Vec::with_capacity(words.len());
    let mut unread = words;
    unread.reverse();
    let mut files = 0;
    while let Some(word) = unread.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let Some(text) = path.and_then(|path| host.read(path.as_ref()).ok()) else {
            expanded.push(word);
            continue;
        };
        files += 1;
        if files > MAX_FILES {
            let word = word.display();
            return Err(format!("{word}: too many response files; does one name itself?").into());
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        unread.extend(split(text).into_iter().rev());
    }
    Ok(expanded)
}

/// The text of a response file that holds `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend_from_slice(b"\"\n");
    }
    text
}

fn split(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take().map(OsString::from_vec));
            continue;
        }
        let word = word.get_or_insert_default();
        match (byte, quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (b'"' | b'\'', None) => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_keep_words_whole() {
        assert_eq!(
            super::split(b" a\\ b \"c 'd'\"e\n'' -D\\\"x"),
            ["a b", "c 'd'e", "", "-D\"x"]
        );
    }

    #[test]
    fn joined_words_split_again() {
        let words = ["a b", "", "c\\\"d'\n"].map(std::ffi::OsString::from);
        assert_eq!(super::split(&super::join(&words)), words);
    }
}
