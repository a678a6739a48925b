//! Expands `@file` arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::Result;

const MAX_FILES: usize = 2000;

/// As in gcc, an argument that names no readable file stays as it is.
pub fn expand(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut at, mut files) = (0, 0);
    while at < words.len() {
        let path = words[at]
            .as_bytes()
            .strip_prefix(b"@")
            .map(OsStr::from_bytes);
        let Some(text) = path.and_then(|path| crate::system::read(path.as_ref()).ok()) else {
            at += 1;
            continue;
        };
        files += 1;
        if files > MAX_FILES {
            return Err(format!(
                "{}: too many response files; does one name itself?",
                words[at].display()
            )
            .into());
        }
        words.splice(at..=at, split(&text));
    }
    Ok(words)
}

fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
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
}
