//! Cuts text into statements, without their comments.

use std::rc::Rc;

/// A fault is a sentence without its place, which the reader adds.
pub type Outcome<T> = Result<T, String>;

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub file: Rc<str>,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub text: String,
    pub place: Place,
}

struct Splitter<'a> {
    rest: &'a [u8],
    comment: &'static str,
    /// That of the next byte.
    place: Place,
    /// Where the text goes on after a stretch that came from a statement of C.
    outer: Place,
    own_line: u32,
    text: Vec<u8>,
    statements: Vec<Statement>,
}

/// `comment` starts one anywhere in a line. A `#` always does at the start of a line.
pub fn split(text: &[u8], place: Place, comment: &'static str) -> Outcome<Vec<Statement>> {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let mut splitter = Splitter {
        rest: text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text),
        comment,
        outer: place.clone(),
        own_line: place.line,
        place,
        text: Vec::new(),
        statements: Vec::new(),
    };
    while !splitter.rest.is_empty() {
        splitter.step()?;
    }
    splitter.end_statement()?;
    Ok(splitter.statements)
}

impl<'a> Splitter<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn copy(&mut self, count: usize) {
        let taken = self.take(count);
        self.text.extend_from_slice(taken);
    }

    fn take_line(&mut self) -> &'a [u8] {
        self.take(memchr::memchr(b'\n', self.rest).unwrap_or(usize::MAX))
    }

    fn count_lines(&mut self, count: u32) {
        self.place.line = self.place.line.wrapping_add(count);
        self.own_line = self.own_line.wrapping_add(count);
    }

    fn step(&mut self) -> Outcome<()> {
        let is_first = self.text.is_empty();
        match self.rest {
            [b'\n', ..] => {
                self.take(1);
                self.end_statement()?;
                self.count_lines(1);
            }
            [b';', ..] if self.comment != ";" => {
                self.take(1);
                self.end_statement()?;
            }
            [b' ' | b'\t' | b'\r' | b'\x0c', ..] => {
                self.take(1);
                if !is_first && self.text.last() != Some(&b' ') {
                    self.text.push(b' ');
                }
            }
            [b'/', b'*', inside @ ..] => {
                let length = memchr::memmem::find(inside, b"*/").ok_or("a comment has no end")?;
                let comment = self.take(length + 4);
                self.count_lines(memchr::memchr_iter(b'\n', comment).count() as u32);
            }
            [b'#', ..] if is_first => {
                let line = self.take_line();
                self.obey_line_marker(line);
            }
            [b'/', b'/', ..] if is_first => _ = self.take_line(),
            rest if rest.starts_with(self.comment.as_bytes()) => _ = self.take_line(),
            [b'"', ..] => self.copy(string_length(self.rest)?),
            [b'\'', b'\\', _, b'\'', ..] => self.copy(4),
            [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => self.copy(3),
            [b'\'', ..] => self.copy(2),
            rest => {
                let is_plain =
                    |byte: &&u8| byte.is_ascii_alphanumeric() || b"%$,()._".contains(byte);
                self.copy(1 + rest[1..].iter().take_while(is_plain).count());
            }
        }
        Ok(())
    }

    fn end_statement(&mut self) -> Outcome<()> {
        let text = str::from_utf8(self.text.trim_ascii_end()).or(Err("the text is not UTF-8"))?;
        if !text.is_empty() {
            self.statements.push(Statement {
                text: text.into(),
                place: self.place.clone(),
            });
        }
        self.text.clear();
        Ok(())
    }

    /// `# 12 "file"` speaks of the next line, and `# 0 ""` goes back to the file itself.
    fn obey_line_marker(&mut self, line: &[u8]) {
        let Some((number, rest)) = str::from_utf8(&line[1..])
            .ok()
            .and_then(|text| text.trim_start().split_once(" \""))
        else {
            return;
        };
        let (Ok(number), Some((file, _))) = (number.parse::<u32>(), rest.rsplit_once('"')) else {
            return;
        };
        if file.is_empty() {
            self.place.file = self.outer.file.clone();
            self.place.line = self.own_line;
            return;
        }
        if *self.place.file != *file {
            self.place.file = file.into();
        }
        self.place.line = number.wrapping_sub(1);
    }
}

/// That of the string that `text` begins with, with its quotes.
pub fn string_length(text: &[u8]) -> Outcome<usize> {
    let mut at = 1;
    loop {
        match text.get(at) {
            None | Some(b'\n') => return Err("a string has no end".into()),
            Some(b'"') => return Ok(at + 1),
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}
