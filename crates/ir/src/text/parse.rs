//! Reads a module's globals from text.

use std::collections::{HashMap, HashSet};
use std::fmt;

use planum_target::Target;

use super::lexer::{Lexer, Parsed, Token};
use super::names::{FUNCTION_FLAGS, TLS_MODELS, find_in};
use super::parse_body::parse_body;
use crate::{
    Alias, AllocSize, Assembly, Data, DataReloc, FunctionInfo, Global, GlobalId, GlobalKind,
    Linkage, Module, Rank, SecondaryMap, Value, Variable, Visibility,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for ParseError {}

/// Reads the syntax of a module. Nothing may rely on the result until `verify_module` has passed
/// it.
pub fn parse_module(source: &[u8]) -> Result<Module, ParseError> {
    parse_with_places(source).map(|(module, _)| module)
}

/// The offsets in the text at which things are defined.
#[derive(Default)]
pub(super) struct Places {
    pub globals: SecondaryMap<GlobalId, usize>,
    pub bodies: Vec<BodyPlaces>,
}

#[derive(Default)]
pub(super) struct BodyPlaces {
    pub start: usize,
    pub values: SecondaryMap<Value, usize>,
    pub unchecked_calls: HashSet<Value>,
}

pub(super) fn parse_with_places(source: &[u8]) -> Parsed<(Module, Places)> {
    let mut lexer = Lexer::new(source);
    lexer.skip_blank_lines();
    lexer.keyword("target")?;
    let start = lexer.start;
    let Some(target) = Target::from_triple(&lexer.string()?) else {
        return lexer.error_at(start, "unknown target");
    };
    lexer.line_end()?;
    let mut parser = Parser {
        lexer,
        module: Module::new(target),
        globals: HashMap::new(),
        places: Places::default(),
    };
    parser.collect_names()?;
    while parser.lexer.token != Token::End {
        parser.statement()?;
        parser.lexer.line_end()?;
    }
    Ok((parser.module, parser.places))
}

#[derive(PartialEq, Eq, Hash)]
enum GlobalName {
    Symbol(String),
    Number(u32),
}

pub(super) struct Parser<'a> {
    pub lexer: Lexer<'a>,
    pub module: Module,
    globals: HashMap<GlobalName, GlobalId>,
    places: Places,
}

impl Parser<'_> {
    /// Gives every global its index ahead of time, so that a reference may precede a declaration.
    fn collect_names(&mut self) -> Parsed<()> {
        let beginning = self.lexer.clone();
        while self.lexer.token != Token::End {
            let is_body = self.lexer.token == Token::Word("define");
            let is_declaration = matches!(
                self.lexer.token,
                Token::Word("function" | "variable" | "alias" | "label")
            );
            if (is_body || is_declaration) && self.lexer.peek() == Token::Mark(b'@') {
                self.lexer.advance();
                let start = self.lexer.start;
                let name = self.global_name()?;
                if !self.globals.contains_key(&name) {
                    // This stands only for a body that has no declaration.
                    let kind = GlobalKind::Function(FunctionInfo {
                        has_body: true,
                        ..FunctionInfo::default()
                    });
                    let symbol = if let GlobalName::Symbol(symbol) = &name {
                        Some(symbol.as_str().into())
                    } else {
                        None
                    };
                    let global = Global::new(symbol, kind, Linkage::External);
                    let id = self.module.globals.push(global);
                    self.globals.insert(name, id);
                    self.places.globals[id] = start;
                } else if is_declaration {
                    return self
                        .lexer
                        .error_at(start, "this global is already declared");
                }
            }
            self.lexer.skip_line();
        }
        self.lexer = beginning;
        Ok(())
    }

    fn global_name(&mut self) -> Parsed<GlobalName> {
        self.lexer.mark(b'@')?;
        match self.lexer.token {
            Token::Word(word) if word.as_bytes()[0].is_ascii_digit() => {
                self.lexer.number().map(GlobalName::Number)
            }
            Token::Word(_) => self
                .lexer
                .known("a name", |word| Some(GlobalName::Symbol(word.into()))),
            _ => self.lexer.string().map(GlobalName::Symbol),
        }
    }

    pub fn global(&mut self) -> Parsed<GlobalId> {
        let start = self.lexer.start;
        let name = self.global_name()?;
        self.globals.get(&name).map_or_else(
            || self.lexer.error_at(start, "this global is not declared"),
            |&id| Ok(id),
        )
    }

    fn statement(&mut self) -> Parsed<()> {
        let start = self.lexer.start;
        match self.lexer.known("a declaration", Some)? {
            "file" => {
                if self.lexer.number::<usize>()? != self.module.files.len() {
                    return self
                        .lexer
                        .error_at(start, "files must be numbered in order, from 0");
                }
                self.module.files.push(self.lexer.bytes()?);
            }
            "assembly" => {
                let text = self.lexer.string()?;
                let rank = rank(&mut self.lexer)?;
                self.module.assembly.push(Assembly { text, rank });
            }
            "define" => {
                let (body, places) = parse_body(self)?;
                self.places.bodies.push(places);
                self.module.functions.push(body);
            }
            kind @ ("function" | "variable" | "alias" | "label") => self.declaration(kind)?,
            _ => return self.lexer.error_at(start, "expected a declaration"),
        }
        Ok(())
    }

    fn declaration(&mut self, kind: &str) -> Parsed<()> {
        let id = self.global()?;
        let lexer = &mut self.lexer;
        let global = &mut self.module.globals[id];
        global.linkage = lexer.known("a linkage", Linkage::from_name)?;
        if lexer.eat_word("visibility") {
            global.visibility = lexer.known("a visibility", Visibility::from_name)?;
        }
        global.align = lexer.align()?;
        global.section = keyed_string(lexer, "section")?;
        global.used = lexer.eat_word("used");
        global.rank = rank(lexer)?;
        self.module.globals[id].kind = match kind {
            "function" => GlobalKind::Function(function_info(&mut self.lexer)?),
            "variable" => GlobalKind::Variable(self.variable()?),
            "alias" => {
                self.lexer.keyword("of")?;
                GlobalKind::Alias(Alias {
                    target: self.global()?,
                    offset: self.lexer.offset()?,
                })
            }
            _ => GlobalKind::Label,
        };
        Ok(())
    }

    fn variable(&mut self) -> Parsed<Variable> {
        let lexer = &mut self.lexer;
        let constant = lexer.eat_word("constant");
        let mergeable = lexer.eat_word("mergeable");
        let mut variable = Variable {
            data: None,
            declared_size: None,
            constant,
            mergeable,
            thread_local: None,
        };
        if lexer.eat_word("thread_local") {
            variable.thread_local =
                Some(lexer.known("a thread-local model", |word| find_in(TLS_MODELS, word))?);
        }
        variable.declared_size = keyed_number(lexer, "declared_size")?;
        if lexer.eat_word("size") {
            let size = lexer.number()?;
            let bytes = if lexer.eat_word("bytes") {
                lexer.bytes()?
            } else {
                Vec::new()
            };
            let mut relocs = Vec::new();
            while self.lexer.token == Token::LineEnd && self.lexer.peek() == Token::Word("reloc") {
                self.lexer.advance();
                relocs.push(self.reloc()?);
            }
            variable.data = Some(Data {
                size,
                bytes,
                relocs,
            });
        }
        Ok(variable)
    }

    fn reloc(&mut self) -> Parsed<DataReloc> {
        self.lexer.keyword("reloc")?;
        let offset = self.lexer.number()?;
        self.lexer.mark(b',')?;
        let size = self.lexer.number()?;
        self.lexer.mark(b',')?;
        let target = self.global()?;
        let addend = self.lexer.offset()?;
        let minus = if self.lexer.eat_word("minus") {
            Some(self.global()?)
        } else {
            None
        };
        Ok(DataReloc {
            offset,
            size,
            target,
            addend,
            minus,
        })
    }
}

fn keyed_string(lexer: &mut Lexer, key: &str) -> Parsed<Option<Box<str>>> {
    lexer
        .eat_word(key)
        .then(|| lexer.string().map(Box::from))
        .transpose()
}

/// `[KEY NUMBER]`
fn keyed_number<T: TryFrom<i128>>(lexer: &mut Lexer, key: &str) -> Parsed<Option<T>> {
    lexer.eat_word(key).then(|| lexer.number()).transpose()
}

/// `[rank NUMBER]`
fn rank(lexer: &mut Lexer) -> Parsed<Rank> {
    Ok(keyed_number(lexer, "rank")?.map(Rank).unwrap_or_default())
}

/// `[alloc_size NUMBER [, NUMBER]]`
fn alloc_size(lexer: &mut Lexer) -> Parsed<Option<AllocSize>> {
    let Some(size) = keyed_number(lexer, "alloc_size")? else {
        return Ok(None);
    };
    let count = lexer.eat_mark(b',').then(|| lexer.number()).transpose()?;
    Ok(Some(AllocSize { size, count }))
}

fn function_info(lexer: &mut Lexer) -> Parsed<FunctionInfo> {
    Ok(FunctionInfo {
        has_body: lexer.eat_word("defined"),
        flags: std::iter::from_fn(|| lexer.eat_known(|word| find_in(FUNCTION_FLAGS, word)))
            .collect(),
        constructor: keyed_number(lexer, "constructor")?,
        destructor: keyed_number(lexer, "destructor")?,
        call_error: keyed_string(lexer, "call_error")?,
        call_warning: keyed_string(lexer, "call_warning")?,
        alloc_size: alloc_size(lexer)?,
    })
}
