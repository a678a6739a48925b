//! The table of macros, and their definitions.
//!
//! Most macros of a system header are never used. So `#define` only finds the end of the line, and
//! the text becomes tokens at the first use. In the user's own files, whatever could be malformed
//! is checked at once.

use std::num::NonZeroU32;
use std::ops::Range;

use planum_base::{Diagnostic, Interner, Loc, Symbol, Warning};
use rustc_hash::FxHashMap;

use crate::Standard;
use crate::builtin_macros::{BUILTINS, Builtin};
use crate::lexer::Cursor;
use crate::scan::skip_splices;
use crate::token::KEYWORDS;
use crate::{InputKind, MacroStep, Options, Preprocessor, Token, TokenFlags, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct MacroId(NonZeroU32);

/// What a name means before the parser sees it.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub definition: Option<MacroId>,
    pub kind: TokenKind,
}

const UNBOUND: Binding = Binding {
    definition: None,
    kind: TokenKind::Identifier,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Object,
    Function,
    Builtin(Builtin),
}

#[derive(Clone, Copy)]
pub(crate) struct Macro {
    pub name_loc: Loc,
    /// The source text from the end of the name to the end of the line.
    pub text_start: u32,
    pub text_end: u32,
    /// The parameters and then the body lie in [`Macros::tokens`], once parsed.
    first_token: u32,
    body_len: u32,
    pub parameter_count: u16,
    pub form: Form,
    pub is_parsed: bool,
    pub is_variadic: bool,
    /// The body needs more than copying: it has `#`, `##` or `__VA_OPT__`.
    pub has_operators: bool,
    /// It is being expanded, so its name stands for itself.
    pub is_active: bool,
    has_line_comments: bool,
}

impl Macro {
    fn new(name_loc: Loc, text: Range<usize>, form: Form) -> Macro {
        Macro {
            name_loc,
            text_start: text.start as u32,
            text_end: text.end as u32,
            first_token: 0,
            body_len: 0,
            parameter_count: 0,
            form,
            is_parsed: matches!(form, Form::Builtin(_)),
            is_variadic: false,
            has_operators: false,
            is_active: false,
            has_line_comments: true,
        }
    }

    /// At the start of its text.
    pub fn cursor(&self) -> Cursor {
        let mut cursor = Cursor::for_line(self.text_start as usize, self.text_end as usize);
        cursor.file.has_line_comments = self.has_line_comments;
        cursor
    }

    pub fn parameters(&self) -> Range<usize> {
        self.first_token as usize..self.first_token as usize + usize::from(self.parameter_count)
    }

    #[inline]
    pub fn body(&self) -> Range<usize> {
        self.parameters().end..self.parameters().end + self.body_len as usize
    }
}

pub(crate) struct Macros {
    bindings: Vec<Binding>,
    /// Every definition ever made, since `#undef` may come while a macro's arguments are being
    /// read.
    definitions: Vec<Macro>,
    pub tokens: Vec<Token>,
    /// `#pragma push_macro`
    pub saved: FxHashMap<Symbol, Vec<Option<MacroId>>>,
    pub defined: Symbol,
    pub va_args: Symbol,
    va_opt: Symbol,
}

impl std::ops::Index<MacroId> for Macros {
    type Output = Macro;

    #[inline]
    fn index(&self, id: MacroId) -> &Macro {
        &self.definitions[id.0.get() as usize - 1]
    }
}

impl std::ops::IndexMut<MacroId> for Macros {
    #[inline]
    fn index_mut(&mut self, id: MacroId) -> &mut Macro {
        &mut self.definitions[id.0.get() as usize - 1]
    }
}

impl Macros {
    pub fn new(names: &mut Interner, options: &Options) -> Macros {
        let mut macros = Macros {
            bindings: vec![UNBOUND; 4096],
            definitions: Vec::with_capacity(2048),
            tokens: Vec::with_capacity(4096),
            saved: FxHashMap::default(),
            defined: names.intern("defined"),
            va_args: names.intern("__VA_ARGS__"),
            va_opt: names.intern("__VA_OPT__"),
        };
        for &(spelling, kind, since) in KEYWORDS {
            let name = names.intern(spelling);
            if since.holds_in(options.language.dialect) {
                macros.bindings[name.index()].kind = kind;
            }
        }
        if options.input_kind != InputKind::Preprocessed {
            for &(spelling, builtin) in BUILTINS {
                macros.define_builtin(names.intern(spelling), builtin);
            }
        }
        macros
    }

    #[inline(always)]
    pub fn binding(&self, name: Symbol) -> Binding {
        self.bindings.get(name.index()).copied().unwrap_or(UNBOUND)
    }

    /// Keeps the table ahead of the names, so that the hot loop's bounds check is predictable.
    #[inline(always)]
    pub fn binding_or_grow(&mut self, name: Symbol) -> Binding {
        if name.index() >= self.bindings.len() {
            self.grow(name);
        }
        self.bindings[name.index()]
    }

    #[cold]
    fn grow(&mut self, name: Symbol) {
        self.bindings.resize(2 * name.index(), UNBOUND);
    }

    pub fn bind(&mut self, name: Symbol, definition: Option<MacroId>) {
        self.binding_or_grow(name);
        self.bindings[name.index()].definition = definition;
    }

    fn add(&mut self, definition: Macro) -> MacroId {
        self.definitions.push(definition);
        MacroId(
            NonZeroU32::new(self.definitions.len() as u32).expect("a definition was just added"),
        )
    }

    pub fn define_builtin(&mut self, name: Symbol, builtin: Builtin) {
        let id = self.add(Macro::new(Loc::NONE, 0..0, Form::Builtin(builtin)));
        self.bind(name, Some(id));
    }

    pub fn is_defined(&self, name: Symbol) -> bool {
        self.binding(name)
            .definition
            .is_some_and(|id| self[id].form != Form::Builtin(Builtin::Poisoned))
    }

    /// Marks the macro as active, and returns the token that must follow its expansion.
    #[inline]
    pub fn begin_expansion(&mut self, id: MacroId) -> Token {
        self[id].is_active = true;
        Token {
            data: id.0.get(),
            ..Token::new(TokenKind::EndOfMacro, Loc::NONE)
        }
    }

    #[inline]
    pub fn finish_expansion(&mut self, end_of_macro: Token) {
        self.definitions[end_of_macro.data as usize - 1].is_active = false;
    }

    /// The macros now defined, in the order of their definitions.
    pub fn listing(&self) -> Vec<(Symbol, MacroId)> {
        let named = self.bindings.iter().zip(0..);
        let mut all: Vec<_> = named
            .filter_map(|(binding, n)| Some((Symbol::from_u32(n), binding.definition?)))
            .collect();
        all.retain(|&(_, id)| !matches!(self[id].form, Form::Builtin(_)));
        all.sort_by_key(|(_, id)| id.0);
        all
    }
}

type Parsed<T> = Result<T, (Loc, String)>;

impl Preprocessor {
    /// The name after `#define`, `#undef`, `#ifdef` and their kin.
    #[inline(always)]
    pub(crate) fn macro_name(&mut self, directive: &str) -> Option<Token> {
        let name = self.lex();
        if name.kind != TokenKind::Identifier {
            self.report_bad_name(name, directive);
            return None;
        }
        Some(name)
    }

    #[cold]
    fn report_bad_name(&mut self, name: Token, directive: &str) {
        let message = match name.kind {
            TokenKind::EndOfLine => &format!("no macro name given in #{directive} directive"),
            _ => "macro names must be identifiers",
        };
        self.context.error(name.loc, message);
    }

    /// Reports an attempt to change a name that is special. False if it cannot be changed.
    #[inline(always)]
    fn may_change(&mut self, name: Token, verb: &str) -> bool {
        let is_free = name.symbol() != self.macros.defined
            && self.macros.binding(name.symbol()).definition.is_none();
        is_free || self.may_change_known(name, verb)
    }

    fn may_change_known(&mut self, name: Token, verb: &str) -> bool {
        if name.symbol() == self.macros.defined {
            self.context
                .error(name.loc, "'defined' cannot be used as a macro name");
            return false;
        }
        match self
            .macros
            .binding(name.symbol())
            .definition
            .map(|id| self.macros[id].form)
        {
            Some(Form::Builtin(Builtin::Poisoned)) => {
                self.report_poisoned(name);
                return false;
            }
            Some(Form::Builtin(_)) => {
                let message = format!("{verb} the built-in macro '{}'", self.display(name));
                self.context
                    .warn(Warning::BuiltinMacroRedefined, name.loc, message);
            }
            _ => {}
        }
        true
    }

    pub(crate) fn undefine(&mut self) {
        if let Some(name) = self
            .macro_name("undef")
            .filter(|&name| self.may_change(name, "undefining"))
        {
            self.macros.bind(name.symbol(), None);
            self.print_undefine(name);
            self.log(|this| Some(MacroStep::Undefine(name.loc, this.spelling(name).to_vec())));
            self.expect_end_of_line("undef");
        }
    }

    pub(crate) fn define(&mut self) {
        let Some(name) = self
            .macro_name("define")
            .filter(|&name| self.may_change(name, "redefining"))
        else {
            return;
        };
        let text = self.context.sources.text();
        let start = self.cursor.pos;
        let form = if text[skip_splices(text, start)] == b'(' {
            Form::Function
        } else {
            Form::Object
        };
        let has_hash = self.skip_rest_of_line();
        let has_line_comments = self.cursor.file.has_line_comments;
        let id = self.macros.add(Macro {
            has_line_comments,
            ..Macro::new(name.loc, start..self.cursor.pos, form)
        });
        if !self.files.current().is_system && !self.check_definition(id, has_hash) {
            return;
        }
        if let Some(old) = self.macros.binding(name.symbol()).definition {
            self.check_redefinition(name, old, id);
        }
        self.macros.bind(name.symbol(), Some(id));
        self.print_define(name, id);
        self.log(|this| {
            let mut text = Vec::new();
            this.write_definition(name.symbol(), id, &mut text);
            Some(MacroStep::Define(name.loc, text))
        });
    }

    #[inline(never)]
    fn check_redefinition(&mut self, name: Token, old: MacroId, new: MacroId) {
        let text = |id: MacroId| {
            &self.context.sources.text()
                [self.macros[id].text_start as usize..self.macros[id].text_end as usize]
        };
        let is_builtin = matches!(self.macros[old].form, Form::Builtin(_));
        if is_builtin
            || text(old) == text(new)
            || !self.context.warns_at(Warning::Unnamed, name.loc)
        {
            return;
        }
        for id in [old, new] {
            if !self.macros[id].is_parsed {
                self.parse_macro(id);
            }
        }
        let old = self.macros[old];
        let new = self.macros[new];
        let tokens = |definition: Macro| {
            &self.macros.tokens[definition.parameters().start..definition.body().end]
        };
        let is_same = (old.form, old.parameter_count, old.is_variadic)
            == (new.form, new.parameter_count, new.is_variadic)
            && old.body_len == new.body_len
            && tokens(old).iter().zip(tokens(new)).all(|(&a, &b)| {
                let is_same_text =
                    a.data == b.data || !self.has_index(a) && self.spelling(a) == self.spelling(b);
                a.kind == b.kind
                    && (a.flags ^ b.flags)
                        .difference(TokenFlags::FROM_SYSTEM_MACRO)
                        .is_empty()
                    && is_same_text
            });
        if !is_same {
            let diagnostic = Diagnostic::violation(
                Warning::Unnamed,
                name.loc,
                format!("'{}' redefined", self.display(name)),
            );
            self.context.report(diagnostic.note(
                old.name_loc,
                "this is the location of the previous definition",
            ));
        }
    }

    fn has_index(&self, token: Token) -> bool {
        (TokenKind::Parameter..=TokenKind::StringizedOptional).contains(&token.kind)
    }

    /// Runs `parse` over the macro's text, and reports its error.
    fn read_definition(
        &mut self,
        id: MacroId,
        parse: fn(&mut Self, &mut Macro) -> Parsed<()>,
    ) -> Option<Macro> {
        let mut definition = self.macros[id];
        definition.first_token = self.macros.tokens.len() as u32;
        let result = self.with_cursor(definition.cursor(), |this| parse(this, &mut definition));
        result
            .map(|()| definition)
            .map_err(|(loc, message)| self.context.error(loc, message))
            .ok()
    }

    /// Reports what could be wrong with a new macro. False if it is malformed.
    #[inline(never)]
    fn check_definition(&mut self, id: MacroId, has_hash: bool) -> bool {
        let Macro {
            form,
            name_loc,
            text_start,
            ..
        } = self.macros[id];
        if form == Form::Function {
            if !self.check_parameters(id) {
                return false;
            }
        } else if let byte @ b'!'.. = self.context.sources.text()[text_start as usize]
            && !matches!(byte, b'/' | b'\\')
            && self.options.input_kind == InputKind::C
            && self.options.language.dialect.standard >= Standard::C99
        {
            self.context.tolerate(
                Warning::Unnamed,
                name_loc,
                "missing whitespace after the macro's name",
            );
        }
        !has_hash || self.parse_macro(id)
    }

    fn check_parameters(&mut self, id: MacroId) -> bool {
        let mark = self.macros.tokens.len();
        let definition = self.read_definition(id, Self::parse_parameters);
        if definition.is_some_and(|definition| definition.is_variadic)
            && let Some(&last) = self.macros.tokens.last()
            && self.context.may_warn(Warning::Pedantic)
        {
            if last.symbol() != self.macros.va_args {
                self.context.tolerate(
                    Warning::VariadicMacros,
                    last.loc,
                    "ISO C does not allow a name before '...'",
                );
            } else if self.options.language.dialect.standard < Standard::C99 {
                let message = "ISO C does not allow variadic macros before C99";
                self.context
                    .tolerate(Warning::VariadicMacros, last.loc, message);
            }
        }
        self.macros.tokens.truncate(mark);
        definition.is_some()
    }

    /// Turns the macro's text into tokens. A malformed macro is reported, and left empty.
    #[inline(never)]
    pub(crate) fn parse_macro(&mut self, id: MacroId) -> bool {
        let parsed = self.read_definition(id, |this, definition| {
            if definition.form == Form::Function {
                this.parse_parameters(definition)?;
            }
            this.parse_body(definition, None)?;
            let is_marked = this.printer.is_some() && this.is_in_system_header(definition.name_loc);
            let body = &mut this.macros.tokens[definition.parameters().end..];
            definition.body_len = body.len() as u32;
            if is_marked {
                for token in body.iter_mut() {
                    token.flags |= TokenFlags::FROM_SYSTEM_MACRO;
                }
            }
            if let Some(first) = body.first_mut() {
                first.flags.remove(TokenFlags::SPACING);
            }
            Ok(())
        });
        self.macros[id] = Macro {
            is_parsed: true,
            ..parsed.unwrap_or(self.macros[id])
        };
        parsed.is_some()
    }

    fn parse_parameters(&mut self, definition: &mut Macro) -> Parsed<()> {
        self.lex();
        loop {
            let token = self.lex();
            let name = match token.kind {
                TokenKind::RParen if definition.parameter_count == 0 => return Ok(()),
                TokenKind::Identifier => token.symbol(),
                TokenKind::Ellipsis => self.macros.va_args,
                _ => {
                    return Err((
                        token.loc,
                        format!("expected a parameter name, found '{}'", self.display(token)),
                    ));
                }
            };
            if self.parameter_index(definition, name).is_some() {
                return Err((
                    token.loc,
                    format!("duplicate macro parameter '{}'", self.display(token)),
                ));
            }
            if definition.parameter_count == crate::limits::PARAMETERS {
                return Err((
                    token.loc,
                    format!(
                        "a macro may have at most {} parameters",
                        crate::limits::PARAMETERS
                    ),
                ));
            }
            self.macros.tokens.push(Token {
                data: name.as_u32(),
                ..Token::new(TokenKind::Identifier, token.loc)
            });
            definition.parameter_count += 1;
            let mut next = if token.kind == TokenKind::Ellipsis {
                token
            } else {
                self.lex()
            };
            if next.kind == TokenKind::Ellipsis {
                definition.is_variadic = true;
                next = self.lex();
            }
            match next.kind {
                TokenKind::RParen => return Ok(()),
                TokenKind::Comma if !definition.is_variadic => {}
                _ if definition.is_variadic => {
                    return Err((next.loc, "expected ')' after '...'".into()));
                }
                _ => {
                    return Err((
                        next.loc,
                        format!("expected ',' or ')', found '{}'", self.display(next)),
                    ));
                }
            }
        }
    }

    #[inline]
    fn parameter_index(&self, definition: &Macro, name: Symbol) -> Option<usize> {
        self.macros.tokens[definition.parameters()]
            .iter()
            .position(|parameter| parameter.symbol() == name)
    }

    /// Appends the tokens up to the end of the line, or of the `__VA_OPT__` at `optional`.
    fn parse_body(&mut self, definition: &mut Macro, optional: Option<Loc>) -> Parsed<()> {
        // The last token at this level, which `##` marks.
        let mut previous: Option<usize> = None;
        let mut depth = 0u32;
        let mut token = self.lex();
        let dangling_paste = |loc| {
            Err((
                loc,
                "'##' cannot appear at either end of a macro expansion".into(),
            ))
        };
        loop {
            match (token.kind, optional) {
                (TokenKind::EndOfLine, None) => break,
                (TokenKind::EndOfLine, Some(loc)) => {
                    return Err((loc, "unterminated __VA_OPT__".into()));
                }
                (TokenKind::RParen, Some(_)) if depth == 0 => break,
                (TokenKind::RParen, Some(_)) => depth -= 1,
                (TokenKind::LParen, _) => depth += 1,
                (TokenKind::HashHash, _) => {
                    let Some(previous) = previous else {
                        return dangling_paste(token.loc);
                    };
                    self.macros.tokens[previous].flags |= TokenFlags::PASTE_NEXT;
                    definition.has_operators = true;
                    token = self.lex();
                    continue;
                }
                _ => {}
            }
            previous = Some(self.macros.tokens.len());
            token = self.parse_body_item(definition, token, optional.is_some())?;
        }
        if previous.is_some_and(|last| {
            self.macros.tokens[last]
                .flags
                .contains(TokenFlags::PASTE_NEXT)
        }) {
            return dangling_paste(token.loc);
        }
        Ok(())
    }

    /// Appends the token, parameter or operator that starts with `first`, and returns the token
    /// after it.
    #[inline]
    fn parse_body_item(
        &mut self,
        definition: &mut Macro,
        mut first: Token,
        in_optional: bool,
    ) -> Parsed<Token> {
        first.flags |= TokenFlags::FROM_MACRO;
        let is_stringized = first.kind == TokenKind::Hash && definition.form == Form::Function;
        let operand = if is_stringized { self.lex() } else { first };
        if operand.kind == TokenKind::Identifier
            && let Some(index) = self.parameter_index(definition, operand.symbol())
        {
            first.kind = if is_stringized {
                TokenKind::StringizedParameter
            } else {
                TokenKind::Parameter
            };
            first.data = index as u32;
            definition.has_operators |= is_stringized;
        } else if definition.is_variadic && operand.is_name(self.macros.va_opt) {
            if in_optional || self.lex().kind != TokenKind::LParen {
                return Err((
                    operand.loc,
                    "__VA_OPT__ must be followed by '(', and may not nest".into(),
                ));
            }
            first.kind = if is_stringized {
                TokenKind::StringizedOptional
            } else {
                TokenKind::Optional
            };
            definition.has_operators = true;
            let at = self.macros.tokens.len();
            self.macros.tokens.push(first);
            self.parse_body(definition, Some(operand.loc))?;
            self.macros.tokens[at].data = (self.macros.tokens.len() - at - 1) as u32;
            return Ok(self.lex());
        } else if is_stringized {
            if self.options.input_kind != InputKind::Assembly {
                return Err((first.loc, "'#' is not followed by a macro parameter".into()));
            }
            self.macros.tokens.push(first);
            return Ok(operand);
        }
        self.macros.tokens.push(first);
        Ok(self.lex())
    }
}
