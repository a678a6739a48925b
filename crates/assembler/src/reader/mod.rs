//! Follows the statements: it defines their labels, and hands each to the part that knows it.

mod conditions;
mod expansion;

use std::rc::Rc;
use std::vec::IntoIter;

use conditions::Condition;
use planum_object::{Object, SectionFlags};
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::dialect::{Dialect, Syntax};
use crate::frames::Frames;
use crate::lines::{DebugOptions, Lines};
use crate::macros::Macro;
use crate::program::Program;
use crate::sections::Sections;
use crate::source::{self, Outcome, Place, Statement};
use crate::symbol_directives::SymbolNotes;

use crate::{data, layout, output};

/// GNU `as` has the same limit.
const DEEPEST_NESTING: usize = 100;

type ReadFile<'a> = dyn Fn(&str) -> Option<Vec<u8>> + 'a;

#[derive(Default)]
pub struct Options<'a> {
    /// Finds a file for `.include` or `.incbin`.
    pub read: Option<&'a ReadFile<'a>>,
    pub debug: DebugOptions,
    /// Marks the object as needing no executable stack.
    pub marks_stack: bool,
}

/// A file, or an expansion.
struct Input {
    statements: IntoIter<Statement>,
    is_macro: bool,
    /// How many conditions were open when it began.
    conditions: usize,
}

pub struct Reader<'a> {
    pub program: Program,
    /// Only what leaves nothing behind but bytes is allowed.
    pub is_alone: bool,
    dialect: &'a mut dyn Dialect,
    syntax: Syntax,
    options: &'a Options<'a>,
    inputs: Vec<Input>,
    conditions: Vec<Condition>,
    /// By their names in small letters.
    macros: FxHashMap<String, Rc<Macro>>,
    macro_calls: u32,
    expanded_bytes: usize,
    sections: Sections,
    notes: SymbolNotes,
    frames: Frames,
    lines: Lines,
}

/// Reads a label, with its colon.
fn label<'t>(cursor: &mut Cursor<'t>) -> Option<std::borrow::Cow<'t, str>> {
    let mut ahead = *cursor;
    let name = match ahead.peek()? {
        b'0'..=b'9' => ahead.word().into(),
        _ => ahead.name().ok()?,
    };
    ahead.eat(":").then(|| {
        *cursor = ahead;
        name
    })
}

impl<'a> Reader<'a> {
    pub fn new(dialect: &'a mut dyn Dialect, options: &'a Options<'a>) -> Reader<'a> {
        Reader {
            program: Program::new(dialect.header().target),
            is_alone: false,
            syntax: dialect.syntax(),
            dialect,
            options,
            inputs: Vec::new(),
            conditions: Vec::new(),
            macros: FxHashMap::default(),
            macro_calls: 0,
            expanded_bytes: 0,
            sections: Sections::default(),
            notes: SymbolNotes::default(),
            frames: Frames::default(),
            lines: Lines::default(),
        }
    }

    pub fn read_file(&mut self, name: &str, text: &[u8]) -> Outcome<()> {
        self.open(name, text)?;
        while let Some(input) = self.inputs.last_mut() {
            match input.statements.next() {
                Some(statement) => {
                    self.program.place = statement.place;
                    self.statement(Cursor::new(&statement.text))?;
                }
                None => _ = self.inputs.pop(),
            }
        }
        match self.conditions.is_empty() {
            true => Ok(()),
            false => Err("an '.if' has no '.endif'".into()),
        }
    }

    pub fn finish(&mut self) -> Outcome<Object<'static>> {
        let program = &mut self.program;
        if self.options.marks_stack {
            self.sections.enter_named(program, ".note.GNU-stack");
        }
        layout::settle(program)?;
        self.frames
            .write(program, &mut self.sections, self.dialect)?;
        self.lines
            .write(program, &mut self.sections, &self.options.debug);
        // The tables needed the addresses of the code, and now need their own.
        layout::settle(program)?;
        output::object(program, self.dialect, &self.notes)
    }

    pub fn finish_alone(&mut self) -> Option<Vec<u8>> {
        let program = &mut self.program;
        if program.symbols.has_names() {
            return None;
        }
        if program.fixups.is_empty() && program.fragments.len() == 1 {
            let only = program.fragments.values_mut().next()?;
            return Some(std::mem::take(&mut only.bytes));
        }
        // Another statement may refer to a numbered label, but then this one is assembled again.
        layout::settle(program).ok()?;
        let mut object = output::object(program, self.dialect, &self.notes).ok()?;
        let text = object.sections.values_mut().next()?;
        let is_complete = text.relocs.is_empty();
        is_complete.then(|| std::mem::take(&mut text.bytes))
    }

    fn open(&mut self, name: &str, text: &[u8]) -> Outcome<()> {
        let start = Place {
            file: name.into(),
            line: 1,
        };
        self.program.place = start.clone();
        let statements = source::split(text, start, self.syntax.comment)?;
        self.push_input(statements, false)
    }

    fn push_input(&mut self, statements: Vec<Statement>, is_macro: bool) -> Outcome<()> {
        if self.inputs.len() > DEEPEST_NESTING {
            return Err("macros or files are nested too deeply".into());
        }
        self.inputs.push(Input {
            statements: statements.into_iter(),
            is_macro,
            conditions: self.conditions.len(),
        });
        Ok(())
    }

    fn statement(&mut self, mut cursor: Cursor<'_>) -> Outcome<()> {
        while let Some(name) = label(&mut cursor) {
            if !self.is_skipping() {
                self.define_label(&name)?;
            }
        }
        let whole = cursor;
        let first = cursor.word();
        let small = match first.starts_with('.') || !self.macros.is_empty() {
            true => first.to_ascii_lowercase(),
            false => String::new(),
        };
        let directive = small.strip_prefix('.');
        if let Some(name) = directive
            && self.conditional(name, &mut cursor)?
        {
            return cursor.expect_end();
        }
        if self.is_skipping() || whole.is_at_end() {
            return Ok(());
        }
        if !first.is_empty() && cursor.eat("=") {
            self.notes.assign(&mut self.program, first, &mut cursor)?;
        } else if let Some(found) = self.macros.get(&small).cloned() {
            return self.call(&found, cursor);
        } else if let Some(name) = directive {
            self.directive(name, &mut cursor)?;
        } else {
            return self.instruction(whole);
        }
        cursor.expect_end()
    }

    fn define_label(&mut self, name: &str) -> Outcome<()> {
        let symbols = &mut self.program.symbols;
        let symbol = match name.parse() {
            Ok(number) => symbols.next_numbered(number),
            Err(_) => symbols.named(name),
        };
        self.program.define_label(symbol)
    }

    fn instruction(&mut self, statement: Cursor<'_>) -> Outcome<()> {
        let program = &mut self.program;
        let flags = program.sections[program.part.0].name.flags;
        if self.options.debug.describes_source && flags.contains(SectionFlags::EXECUTE) {
            self.lines.note_instruction(program);
        }
        self.dialect.instruction(program, statement)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<()> {
        if self.is_alone && !matches!(name, "byte" | "rept" | "irp") {
            return Err("the directive reaches beyond its statement".into());
        }
        let program = &mut self.program;
        let is_obeyed = self.dialect.directive(program, name, cursor)?
            || data::directive(program, self.dialect, name, cursor)?
            || self.frames.directive(program, self.dialect, name, cursor)?
            || self.lines.directive(program, name, cursor)?
            || self.sections.directive(program, name, cursor)?
            || self
                .notes
                .directive(program, &mut self.sections, name, cursor)?;
        match is_obeyed {
            true => Ok(()),
            false => self.own_directive(name, cursor),
        }
    }

    fn own_directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<()> {
        match name {
            "macro" => self.define_macro(cursor)?,
            "purgem" => _ = self.macros.remove(&cursor.word().to_ascii_lowercase()),
            "exitm" => self.leave_macro()?,
            "rept" | "irp" | "irpc" => self.repeat(name, cursor)?,
            "include" => {
                let path = cursor.text()?;
                self.open(&path, &self.contents(&path)?)?;
            }
            "incbin" => {
                let bytes = self.contents(&cursor.text()?)?;
                data::part_of_file(&mut self.program, &bytes, cursor)?;
            }
            "error" => return Err(cursor.text()?),
            "end" => self.inputs.clear(),
            "extern" | "list" | "nolist" | "noaltmacro" | "title" | "sbttl" | "psize" | "eject" => {
                cursor.take_rest();
            }
            _ => return Err(format!("unknown directive '.{name}'")),
        }
        Ok(())
    }

    fn contents(&self, path: &str) -> Outcome<Vec<u8>> {
        let found = self.options.read.and_then(|read| read(path));
        found.ok_or_else(|| format!("cannot read '{path}'"))
    }
}
