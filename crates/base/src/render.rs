//! Writes diagnostics in gcc's layout, which editors and build tools parse.

use std::fmt::Write;

use crate::{Loc, SourceMap, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    Fatal,
    Error,
    Warning,
    Note,
    Remark,
}

impl Severity {
    fn label_and_color(self) -> (&'static str, &'static str) {
        match self {
            Severity::Fatal => ("fatal error", "\x1b[1;31m"),
            Severity::Error => ("error", "\x1b[1;31m"),
            Severity::Warning => ("warning", "\x1b[1;35m"),
            Severity::Note => ("note", "\x1b[1;36m"),
            Severity::Remark => ("remark", "\x1b[1;34m"),
        }
    }
}

/// How much of a long line is shown on each side of the caret.
const CONTEXT_BYTES: usize = 160;
const MAX_MACRO_NOTES: usize = 6;

pub(crate) struct Renderer {
    out: String,
    color: bool,
    /// The `#include` whose chain was last shown; it is not repeated.
    last_includer: Loc,
}

impl Renderer {
    pub fn new(color: bool) -> Renderer {
        Renderer {
            out: String::new(),
            color,
            last_includer: Loc::NONE,
        }
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.out)
    }

    pub fn diagnostic(
        &mut self,
        sources: &SourceMap,
        severity: Severity,
        loc: Loc,
        message: &str,
        spans: &[Span],
    ) {
        self.include_chain(sources, loc);
        self.entry(sources, severity, loc, message, spans);
        let chain: Vec<(Loc, Loc)> =
            std::iter::successors(Some(loc), |&loc| sources.macro_call(loc))
                .filter_map(|loc| Some((loc, sources.macro_call(loc)?)))
                .collect();
        for &(inner, call) in chain.iter().rev().take(MAX_MACRO_NOTES) {
            let rest = sources
                .line_around(sources.spelling_loc(call))
                .map_or(&[][..], |(_, rest)| rest);
            let note = format!(
                "expanded from macro '{}'",
                String::from_utf8_lossy(&rest[..token_len(rest)])
            );
            self.entry(
                sources,
                Severity::Note,
                sources.spelling_loc(inner),
                &note,
                &[],
            );
        }
    }

    fn include_chain(&mut self, sources: &SourceMap, loc: Loc) {
        let Some(mut includer) = sources.inclusion(loc).map(|file| file.included_from()) else {
            return;
        };
        if std::mem::replace(&mut self.last_includer, includer) == includer {
            return;
        }
        let mut lead = "In file included from";
        while let Some(position) = sources.position(includer) {
            includer = sources
                .inclusion(includer)
                .map_or(Loc::NONE, |file| file.included_from());
            let name = String::from_utf8_lossy(sources.file_name(position.file));
            let end = if includer == Loc::NONE { ':' } else { ',' };
            _ = writeln!(self.out, "{lead} {name}:{}{end}", position.line);
            lead = "                 from";
        }
    }

    fn entry(
        &mut self,
        sources: &SourceMap,
        severity: Severity,
        loc: Loc,
        message: &str,
        spans: &[Span],
    ) {
        let (label, color) = severity.label_and_color();
        let (bold, color, plain) = if self.color {
            ("\x1b[1m", color, "\x1b[0m")
        } else {
            ("", "", "")
        };
        let (Some(position), Some((before, after))) =
            (sources.position(loc), sources.line_around(loc))
        else {
            _ = writeln!(
                self.out,
                "{bold}planum:{plain} {color}{label}:{plain} {message}"
            );
            return;
        };
        let name = String::from_utf8_lossy(sources.file_name(position.file));
        let (line, column) = (position.line, position.column);
        _ = writeln!(
            self.out,
            "{bold}{name}:{line}:{column}:{plain} {color}{label}:{plain} {message}"
        );

        let before = &before[before.len().saturating_sub(CONTEXT_BYTES)..];
        let shown = [before, &after[..after.len().min(CONTEXT_BYTES)]].concat();
        let (text, marks) = underline(sources, &shown, sources.file_loc(loc), before.len(), spans);
        _ = writeln!(
            self.out,
            "{line:5} | {text}\n      | {color}{}{plain}",
            marks.trim_end()
        );
    }
}

/// The printable form of `line`, and the marks to go under it. `caret` lies `caret_at` bytes into
/// the line.
fn underline(
    sources: &SourceMap,
    line: &[u8],
    caret: Loc,
    caret_at: usize,
    spans: &[Span],
) -> (String, String) {
    let line_start = caret.as_u32() as usize - caret_at;
    let offset = |loc: Loc| (sources.file_loc(loc).as_u32() as usize).checked_sub(line_start);
    let mut marked = vec![false; line.len()];
    for span in spans.iter().chain([&Span {
        first: caret,
        last: caret,
    }]) {
        if let Some(last) = offset(span.last) {
            let end = line
                .get(last..)
                .map_or(line.len(), |rest| last + token_len(rest));
            marked[offset(span.first).unwrap_or(0).min(end)..end].fill(true);
        }
    }
    let mut text = String::new();
    let mut marks = String::new();
    let mut at = 0;
    for chunk in line.utf8_chunks() {
        let valid = chunk.valid().chars().map(|c| (c, c.len_utf8()));
        for (c, len) in valid.chain(
            chunk
                .invalid()
                .iter()
                .map(|_| (char::REPLACEMENT_CHARACTER, 1)),
        ) {
            let width = if c == '\t' { 8 - marks.len() % 8 } else { 1 };
            text.extend(std::iter::repeat_n(
                if c.is_control() { ' ' } else { c },
                width,
            ));
            let filler = if marked[at] { '~' } else { ' ' };
            marks.push(if (at..at + len).contains(&caret_at) {
                '^'
            } else {
                filler
            });
            marks.extend(std::iter::repeat_n(filler, width - 1));
            at += len;
        }
    }
    if caret_at >= line.len() {
        marks.push('^');
    }
    (text, marks)
}

/// Roughly how long the token at the start of `text` is: a word, a quotation, or a run of operator
/// characters.
fn token_len(text: &[u8]) -> usize {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    match text {
        [] => 0,
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != *quote {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            (at + 1).min(text.len())
        }
        [first, ..] if is_word(first) => text.iter().take_while(|byte| is_word(byte)).count(),
        [b'-', b'>', ..]
        | [
            b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'&' | b'|',
            b'=',
            ..,
        ] => 2,
        [
            first @ (b'+' | b'-' | b'<' | b'>' | b'&' | b'|'),
            second,
            ..,
        ] if first == second => 2,
        _ => 1,
    }
}
