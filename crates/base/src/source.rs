//! Source text and positions in it.
//!
//! All text of a compilation lies in one buffer, and a position in a file is its offset there. A
//! file that is included twice is stored twice, so a position also tells its chain of includes.
//! Each macro expansion takes a range from the upper half of the 32 bits, which maps back to the
//! macro's body and to the place of the call. Macro arguments keep their own positions. Lines and
//! columns are worked out only when asked for.

use std::sync::OnceLock;

/// A position in a file or in a macro expansion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc(u32);

const FIRST_MACRO_LOC: u32 = 1 << 31;

impl Loc {
    pub const NONE: Loc = Loc(0);

    #[inline]
    pub const fn from_u32(bits: u32) -> Loc {
        Loc(bits)
    }

    #[inline]
    pub const fn as_u32(self) -> u32 {
        self.0
    }

    /// Whether the token here was written in the body of a macro.
    #[inline]
    pub fn is_in_macro(self) -> bool {
        self.0 >= FIRST_MACRO_LOC
    }
}

/// The source from the start of one token to the end of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Loc,
    pub last: Loc,
}

/// A file name, as an `#include` or a `#line` gave it. Numbers are dense; one name may have
/// several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

impl FileId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place as the user knows it, with `#line` applied. Lines and columns start at 1; columns count
/// bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

/// One reading of one file.
pub struct Inclusion {
    start: u32,
    end: u32,
    name: FileId,
    is_system: bool,
    included_from: Loc,
    line_marks: Vec<LineMark>,
    /// How many newlines come before each block of the text.
    lines_before: OnceLock<Vec<u32>>,
}

impl Inclusion {
    pub fn start(&self) -> Loc {
        Loc(self.start)
    }

    /// The `#include` that read this file, or [`Loc::NONE`].
    pub fn included_from(&self) -> Loc {
        self.included_from
    }

    fn mark_at(&self, offset: u32) -> Option<&LineMark> {
        self.line_marks[..self.line_marks.partition_point(|mark| mark.start <= offset)].last()
    }
}

/// Counting lines by blocks takes a tenth of the time that finding each line does.
const LINE_BLOCK: usize = 128;

/// For at most one block, so that the count fits the bytes of a vector register.
#[inline]
fn count_newlines(text: &[u8]) -> u32 {
    text.iter()
        .fold(0u8, |count, &byte| {
            count.wrapping_add(u8::from(byte == b'\n'))
        })
        .into()
}

/// How many newlines come before each block, and before what is left after the last whole one.
fn count_lines_by_block(text: &[u8]) -> Vec<u32> {
    let (blocks, _) = text.as_chunks::<LINE_BLOCK>();
    let mut counts = Vec::with_capacity(blocks.len() + 1);
    let mut total = 0;
    for block in blocks {
        counts.push(total);
        total += count_newlines(block);
    }
    counts.push(total);
    counts
}

/// What a `#line` says of the text from `start` on.
struct LineMark {
    start: u32,
    line: u32,
    name: FileId,
    is_system: bool,
}

struct Expansion {
    first: u32,
    body: u32,
    call: Loc,
}

pub struct SourceMap {
    text: Vec<u8>,
    file_names: Vec<Box<[u8]>>,
    inclusions: Vec<Inclusion>,
    expansions: Vec<Expansion>,
    next_macro_loc: u32,
}

impl Default for SourceMap {
    fn default() -> SourceMap {
        SourceMap::new()
    }
}

impl SourceMap {
    /// Past this many expansions, tokens take the position of the macro's call, which bounds the
    /// table's size.
    const MAX_EXPANSIONS: usize = 1 << 22;

    pub fn new() -> SourceMap {
        // This holds the common system headers, and shares its huge page with the rest of the heap.
        let mut text = Vec::with_capacity(512 << 10);
        text.push(b'\n');
        SourceMap {
            text,
            file_names: Vec::new(),
            inclusions: Vec::new(),
            expansions: Vec::new(),
            next_macro_loc: FIRST_MACRO_LOC,
        }
    }

    #[inline(always)]
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// For appending a file before [`SourceMap::add_inclusion`], or spellings that belong to no
    /// file.
    #[inline]
    pub fn text_mut(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }

    pub fn add_file_name(&mut self, name: &[u8]) -> FileId {
        self.file_names.push(name.into());
        FileId(self.file_names.len() as u32 - 1)
    }

    pub fn file_name(&self, file: FileId) -> &[u8] {
        &self.file_names[file.index()]
    }

    /// Declares that `text`, which lies after every earlier inclusion, is a file.
    pub fn add_inclusion(
        &mut self,
        text: std::ops::Range<u32>,
        name: FileId,
        included_from: Loc,
        is_system: bool,
    ) {
        self.inclusions.push(Inclusion {
            start: text.start,
            end: text.end,
            name,
            is_system,
            included_from,
            line_marks: Vec::new(),
            lines_before: OnceLock::new(),
        });
    }

    /// Gives the line that begins at `start` a new number, name and standing. Marks come in the
    /// file's order.
    pub fn add_line_mark(&mut self, start: Loc, line: u32, name: FileId, is_system: bool) {
        if let Some(index) = self.inclusion_index(start) {
            self.inclusions[index].line_marks.push(LineMark {
                start: start.0,
                line,
                name,
                is_system,
            });
        }
    }

    /// Takes positions for one expansion of the `len` bytes of macro body at `body`, and returns
    /// the first.
    #[inline]
    pub fn add_expansion(&mut self, body: u32, len: u32, call: Loc) -> Option<Loc> {
        let first = self.next_macro_loc;
        if self.expansions.len() >= Self::MAX_EXPANSIONS {
            return None;
        }
        self.next_macro_loc = first.checked_add(len)?;
        self.expansions.push(Expansion { first, body, call });
        Some(Loc(first))
    }

    fn expansion(&self, loc: Loc) -> Option<&Expansion> {
        if !loc.is_in_macro() {
            return None;
        }
        self.expansions[..self
            .expansions
            .partition_point(|expansion| expansion.first <= loc.0)]
            .last()
    }

    /// The name of the macro whose body holds `loc`, where it was called.
    pub fn macro_call(&self, loc: Loc) -> Option<Loc> {
        self.expansion(loc).map(|expansion| expansion.call)
    }

    /// The place in a file that led to `loc`: itself, or the outermost macro call.
    #[inline]
    pub fn file_loc(&self, mut loc: Loc) -> Loc {
        while let Some(call) = self.macro_call(loc) {
            loc = call;
        }
        loc
    }

    /// The place in a file where the token at `loc` was written.
    pub fn spelling_loc(&self, loc: Loc) -> Loc {
        self.expansion(loc).map_or(loc, |expansion| {
            Loc(expansion.body + (loc.0 - expansion.first))
        })
    }

    fn inclusion_index(&self, loc: Loc) -> Option<usize> {
        let index = self
            .inclusions
            .partition_point(|inclusion| inclusion.start <= loc.0)
            .checked_sub(1)?;
        (loc.0 <= self.inclusions[index].end).then_some(index)
    }

    pub fn inclusion(&self, loc: Loc) -> Option<&Inclusion> {
        self.inclusion_index(self.file_loc(loc))
            .map(|index| &self.inclusions[index])
    }

    /// Whether `loc` is in a system header, or in the body of a macro that one defines.
    pub fn is_system(&self, loc: Loc) -> bool {
        self.is_in_system_file(loc) || self.is_in_system_file(self.spelling_loc(loc))
    }

    /// Whether `loc`, or the macro call that led to it, is in a system header.
    pub fn is_in_system_file(&self, loc: Loc) -> bool {
        let loc = self.file_loc(loc);
        self.inclusion(loc).is_some_and(|file| {
            file.mark_at(loc.0)
                .map_or(file.is_system, |mark| mark.is_system)
        })
    }

    /// The file, line and column of [`SourceMap::file_loc`].
    pub fn position(&self, loc: Loc) -> Option<Position> {
        let loc = self.file_loc(loc);
        let file = self.inclusion(loc)?;
        let text = &self.text[file.start as usize..file.end as usize];
        let lines_before = file.lines_before.get_or_init(|| count_lines_by_block(text));
        let line_of = |offset: u32| {
            let at = (offset - file.start) as usize;
            1 + lines_before[at / LINE_BLOCK] + count_newlines(&text[at - at % LINE_BLOCK..at])
        };
        let (line, at) = (line_of(loc.0), (loc.0 - file.start) as usize);
        let is_newline = |&byte: &u8| byte == b'\n';
        let near = at.saturating_sub(LINE_BLOCK);
        let newline = text[near..at]
            .iter()
            .rposition(is_newline)
            .map(|found| near + found)
            .or_else(|| {
                let block = lines_before.partition_point(|&count| count < line - 1);
                text[..(block * LINE_BLOCK).min(at)]
                    .iter()
                    .rposition(is_newline)
            });
        let column = (at - newline.map_or(0, |newline| newline + 1)) as u32 + 1;
        Some(match file.mark_at(loc.0) {
            Some(mark) => Position {
                file: mark.name,
                line: mark.line.wrapping_add(line - line_of(mark.start)),
                column,
            },
            None => Position {
                file: file.name,
                line,
                column,
            },
        })
    }

    /// The text from the end of the previous line up to [`SourceMap::file_loc`], and from there to
    /// the line's end.
    pub fn line_around(&self, loc: Loc) -> Option<(&[u8], &[u8])> {
        let loc = self.file_loc(loc);
        let file = self.inclusion(loc)?;
        let before = &self.text[file.start as usize..loc.0 as usize];
        let after = &self.text[loc.0 as usize..file.end as usize];
        let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        Some((
            &before[start..],
            &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())],
        ))
    }

    /// The text between two positions, comments included, if they are in order in one file.
    pub fn text_between(&self, from: Loc, to: Loc) -> Option<&[u8]> {
        let (from, to) = (self.file_loc(from), self.file_loc(to));
        if self.inclusion_index(from)? != self.inclusion_index(to)? {
            return None;
        }
        self.text.get(from.0 as usize..to.0 as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_has_its_line_and_column() {
        let text: String = [0, 3, 700, 0, 127, 128, 129, 1]
            .map(|len| "x".repeat(len) + "\n")
            .concat()
            .repeat(3);
        let mut sources = SourceMap::new();
        let name = sources.add_file_name(b"f");
        sources.text_mut().extend(text.bytes());
        sources.add_inclusion(1..1 + text.len() as u32, name, Loc::NONE, false);
        let (mut line, mut column) = (1, 1);
        for (offset, byte) in (1..).zip(text.bytes()) {
            assert_eq!(
                sources.position(Loc(offset)),
                Some(Position {
                    file: name,
                    line,
                    column
                })
            );
            (line, column) = if byte == b'\n' {
                (line + 1, 1)
            } else {
                (line, column + 1)
            };
        }
    }
}
