//! The line table: from `.file` and `.loc`, or under `-g` from the assembly's own lines.

use std::collections::BTreeMap;

use planum_object::dwarf::line;
use planum_object::{Bytes, SectionId, SectionName};

use crate::cursor::Cursor;

use crate::expression::Expr;
use crate::ids::Spot;
use crate::program::Program;
use crate::sections::Sections;
use crate::source::Outcome;

#[derive(Clone, Debug, Default)]
pub struct DebugOptions {
    /// Whether text that has no `.file` with a number gets a description of its own lines.
    pub describes_source: bool,
    pub directory: Vec<u8>,
    /// Each start of a path, with what takes its place. The last that fits is obeyed.
    pub prefix_map: Vec<(Vec<u8>, Vec<u8>)>,
}

impl DebugOptions {
    fn mapped(&self, path: &[u8]) -> Vec<u8> {
        let mut rules = self.prefix_map.iter().rev();
        let found = rules.find_map(|(old, new)| Some([new, path.strip_prefix(&old[..])?].concat()));
        found.unwrap_or_else(|| path.into())
    }
}

#[derive(Clone, Copy)]
struct Row {
    spot: Spot,
    file: u32,
    line: u32,
    column: u32,
    is_statement: bool,
    /// The opcode of a further mark.
    mark: Option<u8>,
}

#[derive(Default)]
pub struct Lines {
    /// A file 0 makes the table one of version 5.
    files: BTreeMap<u32, Vec<u8>>,
    directory: Vec<u8>,
    rows: BTreeMap<SectionId, Vec<Row>>,
    /// The text has its own `.file` directives.
    is_given: bool,
    is_not_statement: bool,
}

impl Lines {
    /// Gives whether the directive was one of these.
    pub fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        match name {
            "file" if cursor.peek() != Some(b'"') => self.file(program, cursor)?,
            "loc" => self.location(program, cursor)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// `number ["directory"] "path"`
    fn file(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
        const MOST_FILES: u32 = 1 << 20;
        if !std::mem::replace(&mut self.is_given, true) {
            self.files.clear();
            self.rows.clear();
        }
        let number = program.small(cursor)?;
        if number > MOST_FILES {
            return Err(format!("{number} is out of range"));
        }
        let mut path = cursor.string()?;
        if !cursor.is_at_end() {
            let directory = std::mem::replace(&mut path, cursor.string()?);
            if number == 0 {
                self.directory = directory;
            } else if !path.starts_with(b"/") {
                path = [directory, path].join(&b'/');
            }
        }
        self.files.insert(number, path);
        Ok(())
    }

    /// `file line [column] [option]*`
    fn location(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let mut row = Row {
            spot: program.spot(),
            file: program.small(cursor)?,
            line: program.small(cursor)?,
            column: 0,
            is_statement: true,
            mark: None,
        };
        if !self.is_given || !self.files.contains_key(&row.file) {
            return Err(format!("there is no file {}", row.file));
        }
        if cursor.peek().is_some_and(|next| next.is_ascii_digit()) {
            row.column = program.small(cursor)?;
        }
        while !cursor.is_at_end() {
            match cursor.word() {
                "is_stmt" => self.is_not_statement = program.constant(cursor)? == 0,
                "discriminator" => _ = program.constant(cursor)?,
                "prologue_end" => row.mark = Some(line::END_PROLOGUE),
                "epilogue_begin" => row.mark = Some(line::BEGIN_EPILOGUE),
                other => return Err(format!("unknown option '{other}' of '.loc'")),
            }
        }
        row.is_statement = !self.is_not_statement;
        self.rows.entry(program.part.0).or_default().push(row);
        Ok(())
    }

    /// Notes the line of the instruction that comes next.
    pub fn note_instruction(&mut self, program: &Program) {
        if self.is_given {
            return;
        }
        let path = program.place.file.as_bytes();
        let known = self.files.iter().find(|(_, own)| **own == path);
        let file = known.map_or(self.files.len() as u32 + 1, |(&number, _)| number);
        self.files.entry(file).or_insert_with(|| path.into());
        self.rows.entry(program.part.0).or_default().push(Row {
            spot: program.spot(),
            file,
            line: program.place.line,
            column: 0,
            is_statement: true,
            mark: None,
        });
    }

    /// The code must have been laid out.
    pub fn write(&mut self, program: &mut Program, sections: &mut Sections, debug: &DebugOptions) {
        if self.files.is_empty() {
            return;
        }
        for path in self.files.values_mut() {
            *path = debug.mapped(path);
        }
        for rows in self.rows.values_mut() {
            rows.sort_by_key(|row| program.address_of(row.spot));
        }
        let names = self
            .files
            .contains_key(&0)
            .then(|| self.names(program, sections));
        sections.enter_named(program, ".debug_line");
        let table = program.here();
        sized(program, |program| {
            self.put_header(program, names);
            for (&section, rows) in &self.rows {
                put_sequence(program, section, rows);
            }
        });
        if !self.is_given {
            self.describe_unit(program, sections, table, &debug.mapped(&debug.directory));
        }
    }

    /// From the first, whose number is given. The numbers that were left out have no name.
    fn paths(&self, first: u32) -> impl Iterator<Item = &[u8]> {
        let last = self.files.keys().next_back().copied().unwrap_or(0);
        let path = |number| self.files.get(&number).filter(|path| !path.is_empty());
        (first..=last).map(move |number| path(number).map_or(&b"<unknown>"[..], |path| path))
    }

    /// Adds the directory and the paths to the strings of version 5, and gives their addresses.
    fn names(&self, program: &mut Program, sections: &mut Sections) -> Vec<Expr> {
        sections.enter(program, SectionName::strings(".debug_line_str"));
        let mut addresses = Vec::new();
        for name in std::iter::once(&self.directory[..]).chain(self.paths(0)) {
            addresses.push(program.here());
            put_string(program, name);
        }
        addresses
    }

    fn put_header(&self, program: &mut Program, names: Option<Vec<Expr>>) {
        const PATH_AS_OFFSET: [u8; 2] = [1, 0x1f];
        const DIRECTORY_AS_NUMBER: [u8; 2] = [2, 0x0f];
        let version = if names.is_some() { 5 } else { 3 };
        program.put_number(version.into(), 2);
        if names.is_some() {
            // The sizes of an address and a segment.
            program.put(&[program.target.pointer_bytes() as u8, 0]);
        }
        sized(program, |program| {
            program.put(&line::parameters(version));
            let Some((directory, paths)) = names.as_deref().and_then(<[Expr]>::split_first) else {
                // Each list ends with a zero. A file has a folder, a time and a size.
                program.put(&[0]);
                for path in self.paths(1) {
                    put_string(program, path);
                    program.put(&[0, 0, 0]);
                }
                return program.put(&[0]);
            };
            program.put(&[&[1][..], &PATH_AS_OFFSET, &[1]].concat());
            program.put_value(directory.clone(), 4);
            program.put(&[&[2][..], &PATH_AS_OFFSET, &DIRECTORY_AS_NUMBER].concat());
            program.put_unsigned(paths.len() as u64);
            for path in paths {
                program.put_value(path.clone(), 4);
                program.put(&[0]);
            }
        });
    }

    /// Adds a unit of DWARF 3 that has only a name, its code and its lines.
    fn describe_unit(
        &self,
        program: &mut Program,
        sections: &mut Sections,
        table: Expr,
        directory: &[u8],
    ) {
        const ASSEMBLER: u64 = 0x8001;
        // A unit with no children, and then its attributes with their forms: its lines, ranges, base
        // address, name, directory and language.
        const ABBREVIATION: [u8; 18] = [
            1, 0x11, 0, 0x10, 6, 0x55, 6, 0x11, 1, 0x03, 8, 0x1b, 8, 0x13, 5, 0, 0, 0,
        ];
        let word = program.target.pointer_bytes() as usize;
        sections.enter_named(program, ".debug_abbrev");
        let abbreviations = program.here();
        program.put(&ABBREVIATION);
        sections.enter_named(program, ".debug_ranges");
        let ranges = program.here();
        for (&section, rows) in &self.rows {
            let start = program.label_at(rows[0].spot);
            let size = section_size(program, section) - program.address_of(rows[0].spot);
            program.put_value(start.clone(), word);
            program.put_value(start.plus(size as i64), word);
        }
        program.put(&[0; 16][..2 * word]);
        sections.enter_named(program, ".debug_info");
        sized(program, |program| {
            program.put_number(3, 2);
            program.put_value(abbreviations, 4);
            program.put(&[word as u8, 1]);
            program.put_value(table, 4);
            program.put_value(ranges, 4);
            program.put_number(0, word);
            put_string(program, self.paths(1).next().unwrap_or_default());
            put_string(program, directory);
            program.put_number(ASSEMBLER, 2);
        });
    }
}

fn put_string(program: &mut Program, text: &[u8]) {
    program.put(text);
    program.put(&[0]);
}

/// Writes something behind its length in four bytes.
fn sized(program: &mut Program, contents: impl FnOnce(&mut Program)) {
    let field = program.spot();
    program.put_number(0, 4);
    contents(program);
    let length = program.spot().offset - field.offset - 4;
    let bytes = &mut program.fragments[field.fragment].bytes[field.offset as usize..][..4];
    planum_object::Bytes::store(bytes, length.into(), program.target.endian());
}

fn section_size(program: &Program, section: SectionId) -> u64 {
    let last = program.sections[section].fragments().last();
    last.map_or(0, |last| program.fragments[last].tail_address())
}

fn put_sequence(program: &mut Program, section: SectionId, rows: &[Row]) {
    let word = program.target.pointer_bytes();
    let mut last = Row {
        file: 1,
        line: 1,
        column: 0,
        is_statement: true,
        ..rows[0]
    };
    let start = program.label_at(last.spot);
    program.put(&line::start_of_sequence(word));
    program.put_value(start, word as usize);
    let mut out = Bytes::new(program.target);
    for &row in rows {
        if row.file != last.file {
            out.data.push(line::SET_FILE);
            out.unsigned(row.file.into());
        }
        if row.column != last.column {
            out.data.push(line::SET_COLUMN);
            out.unsigned(row.column.into());
        }
        if row.is_statement != last.is_statement {
            out.data.push(line::NEGATE_STATEMENT);
        }
        out.data.extend(row.mark);
        let bytes = program.address_of(row.spot) - program.address_of(last.spot);
        line::add_row(&mut out, bytes, i64::from(row.line) - i64::from(last.line));
        last = row;
    }
    let rest = section_size(program, section) - program.address_of(last.spot);
    line::end_sequence(&mut out, rest);
    program.put(&out.data);
}
