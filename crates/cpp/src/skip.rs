//! Passes over text without making tokens: false groups, and the bodies of macros that may never be
//! used.

use crate::block::{find, find_far};
use crate::scan::{
    FileRules, comment_end, comment_opening, is_blank, quotation_end, raw_string, splice_start,
};

/// A comment that opens at this offset and never closes.
pub(crate) struct UnterminatedComment(pub usize);

pub(crate) struct LineRest {
    /// The newline that ends the logical line.
    pub end: usize,
    /// Whether `#` or its digraph may be in it.
    pub has_hash: bool,
}

#[inline]
pub(crate) fn rest_of_line(
    text: &[u8],
    mut at: usize,
    file: FileRules,
) -> Result<LineRest, UnterminatedComment> {
    let mut has_hash = false;
    loop {
        at = find_far::<2, _>(text, at, [b'\n', b'/', b'"', b'\'', b'#', b'%']);
        at = match text[at] {
            b'\n' if splice_start(text, at).is_none() => return Ok(LineRest { end: at, has_hash }),
            b'#' | b'%' => {
                has_hash = true;
                at + 1
            }
            _ => step_over(text, at, file)?,
        };
    }
}

/// Passes the comment, quotation or single byte at `at`.
#[inline]
fn step_over(text: &[u8], at: usize, file: FileRules) -> Result<usize, UnterminatedComment> {
    if let Some(second) = comment_opening(text, at, file) {
        return comment_end(text, second, file.end).ok_or(UnterminatedComment(at));
    }
    // A quote between digits is a separator, or text; either way it opens nothing.
    let is_separator =
        text[at] == b'\'' && text[at - 1].is_ascii_digit() && text[at + 1].is_ascii_hexdigit();
    if text[at] == b'"'
        && text[at - 1] == b'R'
        && let Some(end) = raw_string_end(text, at, file)
    {
        return Ok(end);
    }
    if matches!(text[at], b'"' | b'\'') && !is_separator {
        return Ok(quotation_end(text, at).unwrap_or_else(|line_end| line_end));
    }
    Ok(at + 1)
}

#[cold]
fn raw_string_end(text: &[u8], quote: usize, file: FileRules) -> Option<usize> {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let length = text[..quote].iter().rev().take_while(is_in_word).count();
    let is_prefix = matches!(
        &text[quote - length..quote],
        b"R" | b"LR" | b"uR" | b"UR" | b"u8R"
    );
    Some(is_prefix.then(|| raw_string(text, quote, file))??.1)
}

/// The offset just after the `#` of the next directive, or `None` at the end of the file.
pub(crate) fn next_directive(
    text: &[u8],
    mut at: usize,
    file: FileRules,
) -> Result<Option<usize>, UnterminatedComment> {
    // The end of the last comment that had nothing before it on its line.
    let mut leading_comment_end = 0;
    loop {
        at = find_far::<2, _>(text, at, [b'#', b'%', b'/', b'"', b'\'', 0]);
        match text[at] {
            0 if at >= file.end => return Ok(None),
            b'#' if starts_line(text, at, leading_comment_end) => return Ok(Some(at + 1)),
            b'%' if text[at + 1] == b':' && starts_line(text, at, leading_comment_end) => {
                return Ok(Some(at + 2));
            }
            first => {
                let end = step_over(text, at, file)?;
                let is_comment = first == b'/' && end > at + 1;
                if is_comment && text[end] != b'\n' && starts_line(text, at, leading_comment_end) {
                    leading_comment_end = end;
                }
                at = end;
            }
        }
    }
}

#[inline]
fn starts_line(text: &[u8], mut at: usize, leading_comment_end: usize) -> bool {
    while at != leading_comment_end {
        at -= 1;
        if text[at] == b'\n' {
            let Some(backslash) = splice_start(text, at) else {
                return true;
            };
            at = backslash;
        } else if !is_blank(text[at]) {
            return false;
        }
    }
    true
}

/// `target` itself, or the end of the comment that holds it. `at` must lie before it, outside any
/// comment.
pub(crate) fn first_outside_comment(
    text: &[u8],
    mut at: usize,
    target: usize,
    file: FileRules,
) -> usize {
    loop {
        let start = find(text, at, [b'/', b'"', b'\'', b'?']);
        if start >= target {
            return target;
        }
        at = step_over(text, start, file).unwrap_or(file.end);
        if at > target {
            return if text[start] == b'/' { at } else { target };
        }
    }
}
