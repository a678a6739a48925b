//! Translation phase 1: byte order marks, line endings and trigraphs.

use planum_base::Warning;

use crate::Preprocessor;
use crate::lexer::loc_at;
use crate::scan::FileRules;

fn trigraph(text: &[u8]) -> Option<u8> {
    let [b'?', b'?', last, ..] = text else {
        return None;
    };
    b"=(/)'<!>-"
        .iter()
        .position(|known| known == last)
        .map(|index| b"#[\\]^{|}~"[index])
}

/// Translation phase 1, for the text from `start` on: drops a byte order mark, makes every line end
/// in `\n`, and replaces trigraphs. Few files need any of it.
pub(crate) fn normalize(text: &mut Vec<u8>, start: usize, has_trigraphs: bool) {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let file = &text[start..];
    let mut from = start
        + if file.starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else {
            0
        };
    let is_clean = memchr::memchr(b'\r', file).is_none()
        && !(has_trigraphs
            && memchr::memchr_iter(b'?', file).any(|at| trigraph(&file[at..]).is_some()));
    if is_clean && from == start {
        return;
    }
    let mut to = start;
    while from < text.len() {
        let (byte, len) = match text[from..] {
            [b'\r', b'\n', ..] => (b'\n', 2),
            [b'\r', ..] => (b'\n', 1),
            _ if has_trigraphs && let Some(byte) = trigraph(&text[from..]) => (byte, 3),
            _ => (text[from], 1),
        };
        text[to] = byte;
        from += len;
        to += 1;
    }
    text.truncate(to);
}

impl Preprocessor {
    /// Warns of the trigraphs that are left alone. Those in comments do not matter.
    pub(crate) fn warn_of_trigraphs(&mut self, start: usize, file: FileRules) {
        let text = self.context.sources.text();
        let mut code_end = start;
        let mut found = Vec::new();
        for at in memchr::memchr_iter(b'?', &text[start..file.end]).map(|at| start + at) {
            if trigraph(&text[at..]).is_some() && at >= code_end {
                code_end = crate::skip::first_outside_comment(text, code_end, at, file);
                found.extend((code_end == at).then(|| (at, char::from(text[at + 2]))));
            }
        }
        for (at, last) in found {
            self.context.warn(
                Warning::Trigraphs,
                loc_at(at),
                format!("trigraph ??{last} ignored; -trigraphs enables it"),
            );
        }
    }
}
