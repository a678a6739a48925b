//! Follows the statements: labels, conditions, repetitions and macros. It hands on the rest.

use std::rc::Rc;
use std::vec::IntoIter;

use planum_object::{Object, SectionFlags};
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::dialect::{Dialect, Syntax};
use crate::frames::Frames;
use crate::lines::{DebugOptions, Lines};
use crate::macros::{Arguments, Macro, Parameter, substitute};
use crate::program::Program;
use crate::sections::Sections;
use crate::source::{self, Outcome, Place, Statement};
use crate::symbol_directives::SymbolNotes;
use crate::symbols::Definition;
use crate::{data, layout, output};

/// GNU `as` has the same limit.
const DEEPEST_NESTING: usize = 100;
/// The bytes of text that macros and repetitions may make in all.
const MOST_EXPANDED_BYTES: usize = 1 << 28;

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Holds,
    /// A later branch may still hold.
    Waits,
    Done,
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

/// The name of the directive that a statement is, without its dot.
fn directive_of(statement: &str) -> Option<String> {
    let mut cursor = Cursor::new(statement);
    while label(&mut cursor).is_some() {}
    Some(cursor.word().strip_prefix('.')?.to_ascii_lowercase())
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

    fn is_skipping(&self) -> bool {
        self.conditions
            .last()
            .is_some_and(|&own| own != Condition::Holds)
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

    /// Obeys `.if` and its kin, and gives whether the directive was one.
    fn conditional(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<bool> {
        let state_for = |holds| match holds {
            true => Condition::Holds,
            false => Condition::Waits,
        };
        if let Some(test) = name.strip_prefix("if") {
            let state = match self.is_skipping() {
                true => Condition::Done,
                false => state_for(self.holds(test, cursor)?),
            };
            self.conditions.push(state);
        } else if matches!(name, "else" | "elseif" | "endif") {
            let old = self.conditions.pop();
            let old = old.ok_or_else(|| format!("'.{name}' follows no '.if'"))?;
            let state = match (name, old) {
                ("endif", _) => return Ok(true),
                ("else", Condition::Waits) => Condition::Holds,
                (_, Condition::Waits) => state_for(self.holds("", cursor)?),
                _ => Condition::Done,
            };
            self.conditions.push(state);
        } else {
            return Ok(false);
        }
        if self.is_skipping() {
            cursor.take_rest();
        }
        Ok(true)
    }

    /// `test` is what follows `.if` in the name.
    fn holds(&mut self, test: &str, cursor: &mut Cursor<'_>) -> Outcome<bool> {
        let program = &mut self.program;
        Ok(match test {
            "" | "ne" => program.constant(cursor)? != 0,
            "eq" => program.constant(cursor)? == 0,
            "lt" => program.constant(cursor)? < 0,
            "le" => program.constant(cursor)? <= 0,
            "gt" => program.constant(cursor)? > 0,
            "ge" => program.constant(cursor)? >= 0,
            "b" | "nb" => cursor.take_rest().is_empty() == (test == "b"),
            "def" | "ndef" | "notdef" if !self.is_alone => {
                let found = program.symbols.find(&cursor.name()?);
                let is_defined = |id| program.symbols[id].definition != Definition::None;
                found.is_some_and(is_defined) == (test == "def")
            }
            "c" | "nc" => {
                let both = cursor.take_rest().split_once(',');
                let (first, second) = both.ok_or("'.ifc' needs two texts")?;
                let letters = |text: &str| text.replace(' ', "");
                (letters(first) == letters(second)) == (test == "c")
            }
            "eqs" | "nes" => {
                let first = cursor.string()?;
                cursor.expect(",")?;
                (first == cursor.string()?) == (test == "eqs")
            }
            _ => return Err(format!("unknown directive '.if{test}'")),
        })
    }

    /// Takes the statements up to the directive that closes the one just read.
    fn body(&mut self, openers: &[&str], closer: &str) -> Outcome<Vec<Statement>> {
        let input = self.inputs.last_mut().expect("a statement is being read");
        let mut body = Vec::new();
        let mut depth = 0;
        for mut statement in &mut input.statements {
            match directive_of(&statement.text).as_deref() {
                Some(name) if openers.contains(&name) => depth += 1,
                Some(name) if name == closer && depth > 0 => depth -= 1,
                Some(name) if name == closer => {
                    // Only its labels belong to the body.
                    let labels = statement.text.rfind(':').map_or(0, |colon| colon + 1);
                    statement.text.truncate(labels);
                    body.push(statement);
                    return Ok(body);
                }
                _ => {}
            }
            body.push(statement);
        }
        Err(format!("'.{closer}' is missing"))
    }

    fn arguments<'t>(&self, cursor: &mut Cursor<'t>) -> Arguments<'t> {
        Arguments {
            cursor: Cursor::new(cursor.take_rest()),
            signs: self.syntax.argument_signs,
        }
    }

    fn define_macro(&mut self, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let name = cursor.name()?.to_ascii_lowercase();
        let definition = Macro {
            parameters: self.arguments(cursor).parameters()?,
            body: self.body(&["macro"], "endm")?,
        };
        match self.macros.insert(name.clone(), Rc::new(definition)) {
            Some(_) => Err(format!("the macro '{name}' is already defined")),
            None => Ok(()),
        }
    }

    fn call(&mut self, called: &Macro, mut cursor: Cursor<'_>) -> Outcome<()> {
        let arguments = self.arguments(&mut cursor).bind(&called.parameters)?;
        let mut statements = Vec::new();
        self.expand(&called.body, &arguments, &mut statements)?;
        self.macro_calls += 1;
        for statement in &mut statements {
            statement.place = self.program.place.clone();
        }
        self.push_input(statements, true)
    }

    fn leave_macro(&mut self) -> Outcome<()> {
        let innermost = self.inputs.iter().rposition(|input| input.is_macro);
        let innermost = innermost.ok_or("'.exitm' is outside any macro")?;
        self.conditions.truncate(self.inputs[innermost].conditions);
        self.inputs.truncate(innermost);
        Ok(())
    }

    fn repeat(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let mut statements = Vec::new();
        let body = self.body(&["rept", "irp", "irpc"], "endr")?;
        if name == "rept" {
            let count: usize = self.program.small(cursor)?;
            let size: usize = body.iter().map(cost).sum();
            self.spend(size.saturating_mul(count))?;
            statements.extend(std::iter::repeat_n(&body, count).flatten().cloned());
            return self.push_input(statements, false);
        }
        let parameter = cursor.name()?;
        cursor.eat(",");
        let mut arguments = self.arguments(cursor);
        let mut values = vec![arguments.next()?];
        while !arguments.cursor.is_at_end() {
            values.push(arguments.next()?);
        }
        if name == "irpc" {
            values = values.concat().chars().map(String::from).collect();
        }
        for value in values {
            self.expand(&body, &[Parameter::new(&parameter, value)], &mut statements)?;
        }
        self.push_input(statements, false)
    }

    fn expand(
        &mut self,
        body: &[Statement],
        arguments: &[Parameter],
        into: &mut Vec<Statement>,
    ) -> Outcome<()> {
        for statement in body {
            let start = into.len();
            if statement.text.contains('\\') {
                // An argument may hold several statements.
                let text = substitute(&statement.text, arguments, self.macro_calls);
                let place = statement.place.clone();
                into.extend(source::split(text.as_bytes(), place, self.syntax.comment)?);
            } else {
                into.push(statement.clone());
            }
            self.spend(into[start..].iter().map(cost).sum())?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Outcome<()> {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        match self.expanded_bytes <= MOST_EXPANDED_BYTES {
            true => Ok(()),
            false => Err("macros and repetitions make too much text".into()),
        }
    }
}

fn cost(statement: &Statement) -> usize {
    size_of::<Statement>() + statement.text.len()
}
