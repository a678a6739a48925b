//! The top level of a module.

use planum_ir::{
    Alias, Data, DataReloc, FunctionFlags, FunctionInfo, Global, GlobalId, GlobalKind, Linkage,
    Module, Rank, Variable,
};
use planum_target::Target;

use crate::attributes::Attributes;
use crate::constants::Constant;
use crate::lexer::{Lexer, Token, line_starts, show, unescape};
use crate::types::{Composite, Ty, Types};
use crate::{Imported, Importer, Name, Result, body};

/// Data and values may take this much memory, and this much more for each byte of text.
const BASE_ALLOWANCE: u64 = 1 << 30;
const ALLOWANCE_PER_BYTE: u64 = 256;

/// The lines that start at the margin, outside bodies and metadata.
fn statements(source: &[u8]) -> impl Iterator<Item = Lexer<'_>> {
    let mut in_body = false;
    line_starts(source).filter_map(move |start| {
        if in_body {
            in_body = source.get(start) != Some(&b'}');
            return None;
        }
        let lexer = Lexer::at(source, start);
        if lexer.token == Token::Word(b"define") {
            let line = &source[start
                ..memchr::memchr(b'\n', &source[start..]).map_or(source.len(), |len| start + len)];
            in_body = !line.trim_ascii_end().ends_with(b"}");
        }
        (!matches!(lexer.token, Token::Newline | Token::End | Token::Metadata)).then_some(lexer)
    })
}

fn target_of(source: &[u8]) -> Result<Target> {
    for mut lexer in statements(source) {
        if lexer.eat_word("target") && lexer.eat_word("triple") && lexer.eat(b'=') {
            let start = lexer;
            let triple = lexer.text()?;
            return Target::from_triple(&triple).map_or_else(
                || start.fail(format!("the target '{triple}' is not supported")),
                Ok,
            );
        }
    }
    Ok(Target::default())
}

/// The statements that wait for the second pass.
#[derive(Default)]
struct Agenda<'a> {
    variables: Vec<(GlobalId, Lexer<'a>)>,
    functions: Vec<(GlobalId, Lexer<'a>)>,
    /// `@llvm.used` and its kin.
    lists: Vec<(&'a [u8], Lexer<'a>)>,
}

impl<'a> Importer<'a> {
    pub(crate) fn run(source: &'a [u8]) -> Result<Imported> {
        let target = target_of(source)?;
        let mut importer = Importer {
            lexer: Lexer::at(source, 0),
            types: Types::new(target),
            module: Module::new(target),
            needs: Default::default(),
            allows_interposition: false,
            globals: Default::default(),
            attribute_groups: Default::default(),
            returns_twice: Default::default(),
            labels: Default::default(),
            relative_tables: Default::default(),
            allowance: BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * source.len() as u64,
            depth: 0,
        };
        importer.module_flags()?;
        let mut agenda = Agenda::default();
        for statement in statements(source) {
            importer.lexer = statement;
            importer.survey(&mut agenda)?;
        }
        importer.translate(agenda)?;
        Ok(Imported {
            module: importer.module,
            needs: importer.needs,
        })
    }

    fn survey(&mut self, agenda: &mut Agenda<'a>) -> Result<()> {
        let start = self.lexer;
        match self.lexer.advance() {
            Token::Word(
                b"source_filename" | b"target" | b"uselistorder" | b"uselistorder_bb" | [b'$', ..],
            ) => {}
            Token::Word(b"module") => {
                self.lexer.keyword("asm")?;
                let text = self.lexer.text()?;
                self.module.assembly.push(planum_ir::Assembly {
                    text,
                    rank: Rank::default(),
                });
            }
            Token::Word(b"attributes") => {
                let Token::Hash(number) = self.lexer.advance() else {
                    return start.expected("an attribute group");
                };
                self.lexer.mark(b'=').and_then(|()| self.lexer.mark(b'{'))?;
                let group = self.attributes()?;
                self.lexer.mark(b'}')?;
                self.attribute_groups.insert(number, group);
            }
            Token::Local(name) => {
                self.lexer
                    .mark(b'=')
                    .and_then(|()| self.lexer.keyword("type"))?;
                self.types.declare(unescape(name), self.lexer.start);
            }
            Token::Global(name) => {
                self.lexer.mark(b'=')?;
                if name.starts_with(b"llvm.") {
                    agenda.lists.push((name, self.lexer));
                } else {
                    agenda
                        .variables
                        .push((self.declare(unescape(name))?, self.lexer));
                }
            }
            Token::Word(b"define" | b"declare") => loop {
                match self.lexer.advance() {
                    Token::Global(name)
                        if name.starts_with(b"llvm.") && start.token == Token::Word(b"declare") =>
                    {
                        break;
                    }
                    Token::Global(name) => {
                        break agenda
                            .functions
                            .push((self.declare(unescape(name))?, start));
                    }
                    Token::Newline | Token::End => return start.fail("a function has no name"),
                    _ => {}
                }
            },
            Token::Mark(b'^') => {}
            _ => return start.expected("a definition"),
        }
        Ok(())
    }

    fn declare(&mut self, name: Name<'a>) -> Result<GlobalId> {
        // A leading 1 asks that the name be used just as it is, which on these targets it always
        // is.
        let Ok(symbol) = str::from_utf8(name.strip_prefix(b"\x01").unwrap_or(&name)) else {
            return self.fail("a name is not UTF-8");
        };
        let kind = GlobalKind::Function(FunctionInfo::default());
        let id =
            self.module
                .globals
                .push(Global::new(Some(symbol.into()), kind, Linkage::External));
        match self.globals.insert(name.clone(), id) {
            Some(_) => self.fail(format!("@{} is defined twice", show(&name))),
            None => Ok(id),
        }
    }

    /// The function of the C library or libgcc with this name.
    pub(crate) fn library_function(&mut self, name: &str) -> Result<GlobalId> {
        self.globals
            .get(name.as_bytes())
            .copied()
            .map_or_else(|| self.declare(name.as_bytes().to_vec().into()), Ok)
    }

    fn translate(&mut self, agenda: Agenda<'a>) -> Result<()> {
        for (id, lexer) in agenda.variables {
            self.lexer = lexer;
            self.variable(id)?;
        }
        let mut definitions = Vec::new();
        for (id, lexer) in agenda.functions {
            self.lexer = lexer;
            definitions.extend(self.function(id)?.map(|header| (id, header, self.lexer)));
        }
        for (id, header, lexer) in definitions {
            self.lexer = lexer;
            let func = body::translate(self, id, header)?;
            self.module.functions.push(func);
        }
        for (name, lexer) in agenda.lists {
            self.lexer = lexer;
            self.special_list(name)?;
        }
        Ok(())
    }

    fn apply(&mut self, id: GlobalId, attributes: Attributes, kind: GlobalKind) {
        let global = &mut self.module.globals[id];
        global.kind = kind;
        global.linkage = attributes.linkage.unwrap_or(Linkage::External);
        global.visibility = attributes.visibility.unwrap_or(global.visibility);
        global.align = attributes.align.unwrap_or(global.align);
        global.used |= attributes.is_set_outside;
        global.section = attributes.section.map(Into::into);
        let is_numbered = global
            .name
            .as_ref()
            .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_digit()));
        if attributes.is_private || is_numbered && global.linkage == Linkage::Internal {
            global.name = None;
        }
    }

    fn variable(&mut self, id: GlobalId) -> Result<()> {
        let mut attributes = self.attributes()?;
        if self.lexer.eat_word("alias") {
            return self.alias(id, attributes);
        }
        let constant = self.lexer.eat_word("constant");
        if !constant {
            self.lexer.keyword("global")?;
        }
        let ty = self.ty()?;
        let mut align = self.types.align(ty);
        let mut data = None;
        if !attributes.is_declaration {
            let value = self.constant(ty)?;
            let contents = data.insert(Data {
                size: self.types.size(ty),
                ..Data::default()
            });
            self.place(contents, 0, ty, &value)?;
            if self.widen_relative_table(id, contents) {
                align = self.types.align(Ty::Ptr);
            }
        }
        while self.lexer.eat_comma() {
            self.add_attributes(&mut attributes)?;
        }
        if attributes.align.is_none() || self.relative_tables.contains(&id) {
            attributes.align = Some(align);
        }
        let is_text = self
            .types
            .layout(ty)
            .is_some_and(|layout| matches!(layout.shape, Composite::Array(Ty::Int(8), _)));
        let mergeable = constant
            && is_text
            && attributes.is_private
            && attributes.has_unnamed_address
            && attributes.section.is_none();
        let variable = Variable {
            declared_size: None,
            data,
            constant,
            mergeable,
            thread_local: attributes.thread_local,
        };
        self.apply(id, attributes, GlobalKind::Variable(variable));
        self.end_statement()
    }

    pub(crate) fn end_statement(&mut self) -> Result<()> {
        if self.lexer.token == Token::Mark(b',') && self.lexer.peek() == Token::Metadata {
            self.lexer.skip_line();
        }
        if self.lexer.is_at_line_end() || self.lexer.token == Token::Mark(b'}') {
            Ok(())
        } else {
            self.lexer.expected("the end of the line")
        }
    }

    /// The IR has no distances between globals, so the tables of `llvm.load.relative` hold pointers
    /// instead.
    fn widen_relative_table(&mut self, id: GlobalId, data: &mut Data) -> bool {
        let is_entry = |reloc: &DataReloc| reloc.minus == Some(id) && reloc.size == 4;
        let is_table = data.size == 4 * data.relocs.len() as u64
            && data.size > 0
            && data.relocs.iter().all(is_entry);
        if is_table {
            let pointer = self.module.target.pointer_bytes();
            data.size = data.size / 4 * u64::from(pointer);
            for reloc in &mut data.relocs {
                *reloc = DataReloc {
                    offset: reloc.offset / 4 * u64::from(pointer),
                    size: pointer as u8,
                    minus: None,
                    ..*reloc
                };
            }
            self.relative_tables.insert(id);
        }
        is_table
    }

    fn alias(&mut self, id: GlobalId, attributes: Attributes) -> Result<()> {
        self.ty()?;
        self.lexer.group()?;
        self.lexer.mark(b',')?;
        self.lexer.eat_word("ptr");
        let Constant::Address {
            global: target,
            offset,
            minus: None,
        } = self.constant(Ty::Ptr)?
        else {
            return self.fail("an alias must name a global");
        };
        self.apply(id, attributes, GlobalKind::Alias(Alias { target, offset }));
        self.end_statement()
    }

    /// Reads a function up to its body, and returns what the body needs if there is one.
    fn function(&mut self, id: GlobalId) -> Result<Option<body::Header<'a>>> {
        let start = self.lexer;
        let has_body = self.lexer.advance() == Token::Word(b"define");
        while self.lexer.token == Token::Metadata {
            self.lexer.advance();
        }
        let mut attributes = self.attributes()?;
        attributes.align = None;
        let mut header = body::Header {
            is_result_signed: attributes.is_signed,
            ..body::Header::default()
        };
        if has_body {
            header.result = Some(self.value_type()?);
            self.global()?;
            self.parameters(&mut header)?;
        } else {
            while !matches!(self.lexer.advance(), Token::Global(_) | Token::End) {}
            self.lexer.group()?;
        }
        self.add_attributes(&mut attributes)?;
        if self.lexer.eat_word("personality")
            && let (_, Constant::Address { global, .. }) = self.typed_constant()?
        {
            header.personality = Some(global);
        }
        while self.lexer.token == Token::Metadata {
            self.lexer.advance();
        }
        if attributes.returns_twice {
            self.returns_twice.insert(id);
        }
        if !attributes.will_return {
            attributes.flags -= FunctionFlags::CONST | FunctionFlags::PURE;
        }
        if attributes.has_own_convention && attributes.linkage != Some(Linkage::Internal) {
            return start.fail("'fastcc' and 'coldcc' are not supported between modules");
        }
        if has_body {
            attributes.flags |= self.interposition_flags(&attributes);
        }
        header.options = attributes.options;
        let info = FunctionInfo {
            has_body,
            flags: attributes.flags,
            ..FunctionInfo::default()
        };
        self.apply(id, attributes, GlobalKind::Function(info));
        if !has_body {
            self.end_statement()?;
            return Ok(None);
        }
        self.lexer.mark(b'{')?;
        Ok(Some(header))
    }

    fn parameters(&mut self, header: &mut body::Header<'a>) -> Result<()> {
        self.lexer.mark(b'(')?;
        let parameters = self.list(b')', |this| {
            if this.lexer.eat_word("...") {
                return Ok(None);
            }
            let ty = this.value_type()?;
            let attributes = this.attributes()?;
            let name = if matches!(this.lexer.token, Token::Local(_)) {
                Some(this.lexer.local()?)
            } else {
                None
            };
            Ok(Some(body::Parameter {
                ty,
                attributes,
                name,
            }))
        })?;
        header.is_variadic = parameters.iter().any(Option::is_none);
        header.parameters = parameters.into_iter().flatten().collect();
        Ok(())
    }

    fn special_list(&mut self, name: &[u8]) -> Result<()> {
        if matches!(
            name,
            b"llvm.global.annotations" | b"llvm.embedded.module" | b"llvm.cmdline"
        ) {
            return Ok(());
        }
        self.lexer
            .keyword("appending")
            .and_then(|()| self.lexer.keyword("global"))?;
        let Constant::Elements(entries) = self.typed_constant()?.1 else {
            return Ok(());
        };
        for (position, entry) in (1..).zip(entries) {
            match (name, entry) {
                (b"llvm.used" | b"llvm.compiler.used", Constant::Address { global, .. }) => {
                    self.module.globals[global].used = true
                }
                (b"llvm.global_ctors" | b"llvm.global_dtors", Constant::Elements(ref fields))
                    if let [ref priority, Constant::Address { global, .. }, ..] = fields[..]
                        && let GlobalKind::Function(info) =
                            &mut self.module.globals[global].kind =>
                {
                    let place = if name == b"llvm.global_ctors" {
                        &mut info.constructor
                    } else {
                        &mut info.destructor
                    };
                    *place = priority.bits().map(|priority| priority.min(65_535) as u16);
                    self.module.globals[global].rank = Rank(position);
                }
                _ => return self.unsupported(format_args!("this entry of @{}", show(name))),
            }
        }
        Ok(())
    }
}
