//! Macro expansion (C11 6.10.3).
//!
//! Tokens that await rescanning lie on one stack, the next on top. Under each expansion lies a
//! marker, and its macro stays active until that marker is popped. A name met while its macro is
//! active is marked for good; so every chain of expansions is finite. Arguments lie on a second
//! stack. Nothing is allocated for an expansion.

use std::ops::Range;

use planum_base::{Diagnostic, Loc, Symbol};

use crate::macros::{Form, Macro, MacroId};
use crate::scan::{scan, skip_space};
use crate::{Preprocessor, Token, TokenFlags, TokenKind, limits};

#[derive(Clone)]
pub(crate) struct Argument {
    pub written: Range<usize>,
    /// `None` until it is needed. An argument that names no macro is its own expansion.
    pub expanded: Option<Range<usize>>,
    /// The space that macros which expanded to nothing have left at either end of the expansion.
    pub leading: TokenFlags,
    pub trailing: TokenFlags,
}

impl Argument {
    fn new(written: Range<usize>, expanded: Option<Range<usize>>) -> Argument {
        Argument {
            written,
            expanded,
            leading: TokenFlags::empty(),
            trailing: TokenFlags::empty(),
        }
    }
}

pub(crate) struct Expander {
    /// [`TokenKind::EndOfLine`] on this stack fences off an argument; only its owner removes it.
    pub pending: Vec<Token>,
    pub argument_tokens: Vec<Token>,
    pub arguments: Vec<Argument>,
    /// The spacing of macro calls that expanded to nothing, which passes to the next token.
    pub carried: TokenFlags,
    /// How many arguments are being expanded.
    pub depth: u32,
    /// The name that began the outermost expansion.
    pub outermost: Loc,
    pub work: usize,
    pub spelling: Vec<u8>,
    pub counter: u32,
}

impl Default for Expander {
    fn default() -> Expander {
        Expander {
            pending: Vec::with_capacity(512),
            argument_tokens: Vec::with_capacity(512),
            arguments: Vec::with_capacity(64),
            carried: TokenFlags::empty(),
            depth: 0,
            outermost: Loc::NONE,
            work: 0,
            spelling: Vec::new(),
            counter: 0,
        }
    }
}

impl Expander {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// The next pending token, which must exist.
    #[inline(always)]
    pub fn pop(&mut self) -> Token {
        let last = self.pending.len() - 1;
        let token = self.pending[last];
        self.pending.truncate(last);
        token
    }
}

/// Maps the positions of a macro's body to those of one expansion.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    first: u32,
    body: u32,
    /// 0 where the source map is full, and every token takes the position of the call.
    mask: u32,
}

impl Placement {
    #[inline]
    pub fn place(self, token: Token) -> Token {
        Token {
            loc: Loc::from_u32(
                self.first + (token.loc.as_u32().wrapping_sub(self.body) & self.mask),
            ),
            ..token
        }
    }
}

pub(crate) struct Call {
    pub definition: Macro,
    pub placement: Placement,
    pub first_argument: usize,
    /// No variable arguments were given, so `, ## __VA_ARGS__` loses its comma.
    pub drops_comma: bool,
}

impl Call {
    pub fn is_variable_arguments(&self, token: Token) -> bool {
        token.kind == TokenKind::Parameter
            && self.definition.is_variadic
            && token.data + 1 == u32::from(self.definition.parameter_count)
    }
}

impl Preprocessor {
    /// The next token, with directives obeyed and macros expanded.
    #[inline(never)]
    pub(crate) fn next_expanded(&mut self) -> Token {
        loop {
            let token = self.next_unexpanded();
            let token = self.expand_if_macro(token);
            if token.kind != TokenKind::Placemarker {
                return token;
            }
        }
    }

    /// [`Preprocessor::next_unexpanded`], for callers that are not worth a copy of it.
    #[inline(never)]
    pub(crate) fn next_raw(&mut self) -> Token {
        self.next_unexpanded()
    }

    #[inline(always)]
    pub(crate) fn next_unexpanded(&mut self) -> Token {
        let mut token = loop {
            match self.expander.pending.last() {
                Some(fence) if fence.kind == TokenKind::EndOfLine => return *fence,
                Some(_) => match self.expander.pop() {
                    marker if marker.kind == TokenKind::EndOfMacro => {
                        self.macros.finish_expansion(marker);
                        self.expander.carried |= marker.flags;
                    }
                    token => break token,
                },
                None => {
                    let token = self.lex();
                    if token.kind != TokenKind::Hash
                        || !token.flags.contains(TokenFlags::LINE_START)
                    {
                        break token;
                    }
                    if let Some(token) = self.directive(token) {
                        self.expander.pending.push(token);
                    }
                }
            }
        };
        token.flags |= std::mem::replace(&mut self.expander.carried, TokenFlags::empty());
        token
    }

    /// Returns the token to pass on, or [`Token::NOTHING`] if an expansion has taken its place.
    #[inline(always)]
    pub(crate) fn expand_if_macro(&mut self, token: Token) -> Token {
        if token.kind != TokenKind::Identifier || token.flags.contains(TokenFlags::NO_EXPAND) {
            return token;
        }
        match self.macros.binding(token.symbol()).definition {
            Some(id) => self.expand(token, id),
            None => token,
        }
    }

    /// Like [`Preprocessor::expand_if_macro`], for the name of the macro `id`.
    #[inline(always)]
    pub(crate) fn expand(&mut self, mut name: Token, id: MacroId) -> Token {
        let Macro {
            form,
            is_active,
            is_parsed,
            ..
        } = self.macros[id];
        if is_active || self.context.diagnostics.should_stop() {
            name.flags |= TokenFlags::NO_EXPAND;
            return name;
        }
        if !name.flags.contains(TokenFlags::FROM_MACRO) && self.expander.depth == 0 {
            self.expander.outermost = name.loc;
            self.expander.work = 0;
        }
        match form {
            Form::Builtin(builtin) => {
                return self.expand_builtin(name, builtin).unwrap_or(Token::NOTHING);
            }
            Form::Function if !self.take_open_paren() => return name,
            Form::Function | Form::Object => {}
        }
        if !is_parsed {
            self.parse_macro(id);
        }
        let definition = self.macros[id];
        if form == Form::Function || definition.has_operators {
            self.expand_call(name.symbol(), name.loc, name.flags, id);
            return Token::NOTHING;
        }
        if definition.body().is_empty() {
            self.expander.carried |= name.flags & TokenFlags::SPACING;
            return Token::NOTHING;
        }
        let placement = self.placement(&definition, name.loc);
        let first = placement
            .place(self.macros.tokens[definition.body().start])
            .with_spacing_of(name.flags);
        if definition.body().len() == 1 && first.kind != TokenKind::Identifier {
            return first;
        }
        self.expander.pending.push(self.macros.begin_expansion(id));
        let rest = &self.macros.tokens[definition.body()][1..];
        self.expander
            .pending
            .extend(rest.iter().rev().map(|&token| placement.place(token)));
        self.expander.pending.push(first);
        self.spend(definition.body().len());
        Token::NOTHING
    }

    #[inline]
    fn placement(&mut self, definition: &Macro, call: Loc) -> Placement {
        let body = definition.text_start;
        match self
            .context
            .sources
            .add_expansion(body, definition.text_end - body, call)
        {
            Some(first) => Placement {
                first: first.as_u32(),
                body,
                mask: u32::MAX,
            },
            None => Placement {
                first: self.expander.outermost.as_u32(),
                body,
                mask: 0,
            },
        }
    }

    /// Counts work against the outermost call. False once there has been too much.
    #[inline]
    pub(crate) fn spend(&mut self, work: usize) -> bool {
        self.expander.work += work;
        let is_allowed = self.expander.work <= limits::EXPANSION_WORK;
        if !is_allowed {
            self.exceed(
                "tokens from one macro call",
                limits::EXPANSION_WORK,
                self.expander.outermost,
            );
        }
        is_allowed
    }

    #[cold]
    pub(crate) fn exceed(&mut self, what: &str, limit: usize, loc: Loc) {
        if !self.context.diagnostics.should_stop() {
            self.context.report(Diagnostic::fatal(
                loc,
                format!("the limit of {limit} {what} is exceeded"),
            ));
        }
    }

    /// Consumes the next token if it is `(`.
    #[inline]
    pub(crate) fn take_open_paren(&mut self) -> bool {
        while let Some(&token) = self.expander.pending.last() {
            match token.kind {
                TokenKind::EndOfMacro => self.macros.finish_expansion(token),
                TokenKind::LParen => {}
                _ => return false,
            }
            self.expander.pending.pop();
            if token.kind == TokenKind::LParen {
                return true;
            }
        }
        let text = self.context.sources.text();
        let at = skip_space(
            text,
            self.cursor.pos,
            self.cursor.file,
            !self.cursor.in_directive,
        );
        if text[at] == b'(' {
            self.cursor.pos = at + 1;
            self.cursor.flags = TokenFlags::empty();
        }
        text[at] == b'('
    }

    #[inline(never)]
    fn expand_call(&mut self, name: Symbol, loc: Loc, flags: TokenFlags, id: MacroId) {
        let name = Token {
            flags,
            data: name.as_u32(),
            ..Token::new(TokenKind::Identifier, loc)
        };
        let definition = self.macros[id];
        let first_argument = self.expander.arguments.len();
        let first_token = self.expander.argument_tokens.len();
        let drops_comma = match definition.form {
            Form::Function => self.read_arguments(name, &definition),
            _ => Some(false),
        };
        if let Some(drops_comma) = drops_comma {
            let placement = self.placement(&definition, name.loc);
            let call = Call {
                definition,
                placement,
                first_argument,
                drops_comma,
            };
            self.expand_arguments(&call);
            self.expander.pending.push(self.macros.begin_expansion(id));
            if definition.has_operators {
                let start = self.expander.pending.len();
                self.substitute(&call, definition.body());
                self.drop_placemarkers(start);
                self.expander.pending[start..].reverse();
            } else {
                self.substitute_plainly(&call);
            }
            self.expander.carried = TokenFlags::empty();
            match self.expander.pending.last_mut() {
                Some(first) if first.kind != TokenKind::EndOfMacro => {
                    *first = first.with_spacing_of(name.flags | first.flags)
                }
                _ => self.expander.carried = name.flags & TokenFlags::SPACING,
            }
        }
        self.expander.arguments.truncate(first_argument);
        self.expander.argument_tokens.truncate(first_token);
    }

    /// [`Preprocessor::next_unexpanded`], with the quick scanner in line.
    #[inline(always)]
    pub(crate) fn next_outside_comments(&mut self) -> Token {
        if self.expander.is_idle() && !self.cursor.in_directive {
            let flags = std::mem::replace(&mut self.cursor.flags, TokenFlags::empty());
            let mut token = scan::<true>(
                self.context.sources.text(),
                &mut self.context.names,
                &mut self.cursor.pos,
                flags,
                &self.cursor.file,
            );
            if token.kind != TokenKind::Unusual {
                token.flags |= std::mem::replace(&mut self.expander.carried, TokenFlags::empty());
                return token;
            }
            self.cursor.flags = token.flags;
        }
        self.next_unexpanded()
    }

    /// Reads up to the closing parenthesis. Returns [`Call::drops_comma`], or `None` after an
    /// error.
    fn read_arguments(&mut self, name: Token, definition: &Macro) -> Option<bool> {
        let wanted = usize::from(definition.parameter_count);
        let first_token = self.expander.argument_tokens.len();
        let mut start = first_token;
        let mut given = 0;
        let mut depth = 0u32;
        let mut names_macro = false;
        loop {
            let mut token = self.next_outside_comments();
            match token.kind {
                TokenKind::Identifier => {
                    if let Some(id) = self.macros.binding(token.symbol()).definition {
                        names_macro = true;
                        if self.macros[id].is_active {
                            token.flags |= TokenFlags::NO_EXPAND;
                        }
                    }
                }
                TokenKind::LParen => depth += 1,
                TokenKind::RParen if depth > 0 => depth -= 1,
                TokenKind::Comma if depth > 0 || definition.is_variadic && given + 1 == wanted => {}
                TokenKind::Comma | TokenKind::RParen => {
                    let written = start..self.expander.argument_tokens.len();
                    start = written.end;
                    given += 1;
                    let expanded = (!std::mem::take(&mut names_macro)).then(|| written.clone());
                    self.expander
                        .arguments
                        .push(Argument::new(written, expanded));
                    if token.kind == TokenKind::RParen {
                        break;
                    }
                    continue;
                }
                TokenKind::Comment => continue,
                TokenKind::EndOfLine | TokenKind::Eof => {
                    let message = format!(
                        "unterminated argument list invoking macro '{}'",
                        self.display(name)
                    );
                    self.context.error(name.loc, message);
                    return None;
                }
                _ => {}
            }
            token.flags = token.flags.difference(TokenFlags::LINE_START) | TokenFlags::FROM_MACRO;
            self.expander.argument_tokens.push(token);
        }
        let is_empty = start == first_token && given == 1;
        if !self.spend(start - first_token + 1) {
            None
        } else if given == wanted || wanted == 0 && is_empty {
            Some(is_empty && self.options.language.dialect.gnu)
        } else if definition.is_variadic && given + 1 == wanted {
            self.expander
                .arguments
                .push(Argument::new(0..0, Some(0..0)));
            Some(true)
        } else {
            let least = if definition.is_variadic {
                "at least "
            } else {
                ""
            };
            let wanted = wanted - usize::from(definition.is_variadic);
            let noun = if wanted == 1 { "argument" } else { "arguments" };
            let message = format!(
                "macro '{}' takes {least}{wanted} {noun}, but is given {given}",
                self.display(name)
            );
            self.context.report(
                Diagnostic::error(name.loc, message)
                    .note(definition.name_loc, "it is defined here"),
            );
            None
        }
    }

    /// Expands, in the order of the body, each argument that is used other than with `#` or `##`.
    fn expand_arguments(&mut self, call: &Call) {
        if self.expander.arguments[call.first_argument..]
            .iter()
            .all(|argument| argument.expanded.is_some())
        {
            return;
        }
        let mut follows_paste = false;
        for at in call.definition.body() {
            let token = self.macros.tokens[at];
            let precedes_paste = token.flags.contains(TokenFlags::PASTE_NEXT);
            match token.kind {
                TokenKind::Parameter if !follows_paste && !precedes_paste => {
                    self.expand_argument(call.first_argument + token.data as usize);
                }
                TokenKind::Optional | TokenKind::StringizedOptional => {
                    self.expand_argument(
                        call.first_argument + usize::from(call.definition.parameter_count) - 1,
                    );
                    follows_paste = false;
                    continue;
                }
                _ => {}
            }
            follows_paste = precedes_paste;
        }
    }

    #[inline(never)]
    fn expand_argument(&mut self, index: usize) {
        let Argument {
            written,
            expanded: None,
            ..
        } = self.expander.arguments[index].clone()
        else {
            return;
        };
        if self.expander.depth == limits::ARGUMENT_DEPTH {
            return self.exceed(
                "nested macro calls",
                limits::ARGUMENT_DEPTH as usize,
                self.expander.outermost,
            );
        }
        let expander = &mut self.expander;
        expander
            .pending
            .push(Token::new(TokenKind::EndOfLine, expander.outermost));
        expander
            .pending
            .extend(expander.argument_tokens[written].iter().rev());
        if let Some(first) = expander.pending.last_mut() {
            first.flags.remove(TokenFlags::SPACING);
        }
        expander.depth += 1;
        let start = expander.argument_tokens.len();
        loop {
            let token = self.next_unexpanded();
            match self.expand_if_macro(token) {
                Token {
                    kind: TokenKind::EndOfLine,
                    ..
                } => break,
                Token {
                    kind: TokenKind::Placemarker,
                    ..
                } => {}
                token => self.expander.argument_tokens.push(token),
            }
        }
        let expander = &mut self.expander;
        expander.depth -= 1;
        expander.pending.pop();
        let argument = &mut expander.arguments[index];
        argument.expanded = Some(start..expander.argument_tokens.len());
        argument.leading = expander
            .argument_tokens
            .get(start)
            .map_or(TokenFlags::empty(), |first| first.flags);
        argument.trailing = std::mem::replace(&mut expander.carried, TokenFlags::empty());
    }

    /// The rest of the directive's line, with macros expanded.
    pub(crate) fn expanded_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.next_expanded())
            .take_while(|token| !token.ends_line())
            .collect()
    }

    /// Expands tokens that are not in the flow of the file.
    pub(crate) fn expand_tokens(&mut self, tokens: &[Token]) -> Vec<Token> {
        self.expander
            .pending
            .push(Token::new(TokenKind::EndOfLine, Loc::NONE));
        self.expander.pending.extend(tokens.iter().rev());
        self.expander.depth += 1;
        let expanded = self.expanded_line();
        self.expander.depth -= 1;
        self.expander.pending.pop();
        expanded
    }
}
