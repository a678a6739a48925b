//! A recursive-descent parser that checks as it goes. Functions are named for the rules of the
//! grammar.

mod asm;
mod attribute;
mod attribute_table;
mod builtin;
mod declaration;
mod declarator;
mod enumeration;
mod expression;
mod function;
mod initializer;
mod jump;
mod linkage;
mod literal;
mod mode;
mod overriding;
mod pedantic;
mod pragma;
mod scope;
mod specifiers;
mod statement;
mod storage;
mod switch;
mod tag;
mod variable;
mod warnings;

pub use attribute_table::{has_attribute, has_c_attribute};
use planum_base::{Diagnostic, Loc, Symbol};
use planum_cpp::{Preprocessor, Standard, Token, TokenKind as T};
use planum_ir::{Module, Sink};
use planum_target::Target;
pub use scope::Binding;

use crate::Options;
use crate::code_options::CodeOptions;
use crate::globals::Globals;
use crate::lower::{Lowering, Output};
use crate::report::{Checked, Reported};
use crate::stack::StackLimit;
use crate::tree::{CaseRange, ExprId, InitItem, LocalId, Step, Tree};
use crate::types::{DeclaredMember, Type, Types};

pub struct Parser<'a> {
    pub pp: &'a mut Preprocessor,
    pub options: &'a Options,
    pub target: Target,
    pub token: Token,
    lookahead: Option<Token>,
    /// Of the token before this one.
    pub previous: Loc,
    pub types: Types,
    pub tree: Tree,
    pub globals: Globals,
    pub scopes: scope::Scopes,
    pub function: Option<function::FunctionState>,
    pub mode: Mode,
    /// Those of the function being read, or else of the latest one.
    pub code: CodeOptions,
    /// Some expression names a variable that is the stack pointer.
    pub has_pinned_registers: bool,
    stacks: Stacks,
    pragmas: pragma::Pragmas,
    /// How many braces are open, for finding the end of a faulty construct.
    open_braces: u32,
    /// The tree now holds a body that must outlast this external declaration.
    keeps_tree: bool,
    /// The index of this external declaration's first local.
    first_local: usize,
    stack_limit: StackLimit,
    pub output: Output<'a>,
    pub va_list: Type,
    /// The latest `sizeof` whose operand was a local pointer.
    pub last_pointer_size: Option<(Loc, LocalId)>,
    /// How often all names have been searched for one to suggest.
    pub searches: std::cell::Cell<u32>,
}

/// What the enclosing constructs mean for an expression.
#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// It must be a constant, so even `const` variables and operations that raise exceptions are
    /// folded.
    pub in_static_initializer: bool,
    /// It must be an integer constant, so `__builtin_constant_p` cannot wait for the optimizer.
    pub needs_constant: bool,
    /// It never runs, so its value draws no warnings.
    pub unevaluated: bool,
    /// Under `__extension__`.
    pub in_extension: bool,
    pub in_prototype: bool,
    /// Under a unary `&`, where a subscript may be one past the end.
    pub in_address: bool,
}

/// Where nested lists are gathered. Each user notes the length, pushes, and takes its part off
/// again.
#[derive(Default)]
struct Stacks {
    steps: Vec<Step>,
    items: Vec<InitItem>,
    cases: Vec<CaseRange>,
    members: Vec<DeclaredMember>,
    derivations: Vec<declarator::Derivation>,
    params: Vec<LocalId>,
    /// The finished parameter lists of this external declaration.
    param_lists: Vec<LocalId>,
    cursors: Vec<initializer::Cursor>,
    /// The assignments that compute the sizes of variable-length arrays, until their declaration
    /// takes them.
    sizes: Vec<ExprId>,
}

/// Where to go on from after an error.
struct Checkpoint {
    scope: scope::Scope,
    open_braces: u32,
    mode: Mode,
}

impl<'a> Parser<'a> {
    pub fn new(
        pp: &'a mut Preprocessor,
        options: &'a Options,
        sink: &'a mut dyn Sink,
    ) -> Parser<'a> {
        let target = pp.options.settings.target;
        let code = CodeOptions::new(options, &pp.options.settings);
        Parser {
            types: Types::new(target, &pp.options.language),
            code,
            has_pinned_registers: false,
            pp,
            options,
            target,
            token: Token::EOF,
            lookahead: None,
            previous: Loc::NONE,
            tree: Tree::default(),
            globals: Globals::default(),
            scopes: scope::Scopes::default(),
            function: None,
            mode: Mode::default(),
            stacks: Stacks::default(),
            pragmas: pragma::Pragmas::new(code),
            open_braces: 0,
            keeps_tree: false,
            first_local: 0,
            stack_limit: StackLimit::new(options.stack_bytes),
            output: Output::new(target, sink),
            va_list: Type::VOID_POINTER,
            last_pointer_size: None,
            searches: Default::default(),
        }
    }

    pub fn translation_unit(mut self) -> Module {
        self.declare_builtin_types();
        self.advance();
        if self.at(T::Eof) {
            self.extension(self.token.loc, "an empty translation unit");
        }
        while self.token.kind != T::Eof && !self.pp.context.diagnostics.should_stop() {
            let (mark, checkpoint) = (self.tree.mark(), self.checkpoint());
            self.first_local = mark.locals;
            if self.external_declaration().is_err() {
                self.function = None;
                self.stacks = Stacks::default();
                self.recover(checkpoint);
                self.eat(T::RBrace);
            }
            self.stacks.param_lists.clear();
            if !std::mem::take(&mut self.keeps_tree) {
                self.tree.cut_back(&mark);
            }
        }
        self.finish_declarations();
        if let Some(lowering) = self.lowering() {
            lowering.finish_unit();
        }
        self.output.module
    }

    /// `None` once there has been an error.
    fn lowering(&mut self) -> Option<Lowering<'_, 'a>> {
        (!self.pp.context.diagnostics.has_errors()).then_some(Lowering {
            tree: &self.tree,
            types: &self.types,
            options: self.options,
            stack_limit: self.stack_limit,
            globals: &mut self.globals,
            pp: self.pp,
            output: &mut self.output,
        })
    }
}

/// Tokens.
impl Parser<'_> {
    /// Moves to the next token, and gives the position of the one that it leaves.
    #[inline]
    pub fn advance(&mut self) -> Loc {
        self.previous = self.token.loc;
        self.token = match self.lookahead {
            None => self.pp.next_token(),
            Some(token) => {
                self.lookahead = None;
                token
            }
        };
        if self.token.kind == T::Pragma {
            self.token = self.obey_pragmas(self.token);
        }
        self.previous
    }

    /// The token after this one.
    pub fn peek(&mut self) -> Token {
        if let Some(token) = self.lookahead {
            return token;
        }
        let token = self.pp.next_token();
        let token = if token.kind == T::Pragma {
            self.obey_pragmas(token)
        } else {
            token
        };
        *self.lookahead.insert(token)
    }

    #[inline]
    pub fn kind(&self) -> T {
        self.token.kind
    }

    #[inline]
    pub fn at(&self, kind: T) -> bool {
        self.token.kind == kind
    }

    #[inline]
    pub fn eat(&mut self, kind: T) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, kind: T) -> Checked<Loc> {
        if self.at(kind) {
            Ok(self.advance())
        } else {
            self.missing(kind)
        }
    }

    /// A forgotten `;` at the end of a line is reported there, and parsing goes on as if it had
    /// been written.
    #[cold]
    fn missing(&mut self, kind: T) -> Checked<Loc> {
        let sources = &self.pp.context.sources;
        let line = |loc| {
            sources
                .position(loc)
                .map(|position| (position.file, position.line))
        };
        if kind == T::Semicolon
            && (line(self.previous) != line(self.token.loc) || self.at(T::RBrace))
        {
            error!(
                self,
                self.previous,
                "expected ';' after this, before {}",
                self.describe_token()
            );
            return Ok(self.previous);
        }
        Err(self.expected(&format!("'{}'", kind.text())))
    }

    pub fn identifier(&mut self) -> Checked<(Symbol, Loc)> {
        if !self.at(T::Identifier) {
            return Err(self.expected("an identifier"));
        }
        Ok((self.token.symbol(), self.advance()))
    }

    #[inline]
    fn open_brace(&mut self) -> Checked<Loc> {
        let loc = self.expect(T::LBrace)?;
        self.open_braces += 1;
        Ok(loc)
    }

    #[inline]
    fn close_brace(&mut self) -> Checked<Loc> {
        let loc = self.expect(T::RBrace)?;
        self.open_braces -= 1;
        Ok(loc)
    }

    /// Passes over tokens up to and including the `)` that matches one already read.
    fn skip_arguments(&mut self) -> Checked<()> {
        let mut depth = 1u32;
        while depth > 0 {
            match self.token.kind {
                T::LParen => depth += 1,
                T::RParen => depth -= 1,
                T::Eof | T::Semicolon => return Err(self.expected("')'")),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }
}

/// Diagnostics.
impl Parser<'_> {
    #[cold]
    pub fn fail(&mut self, loc: Loc, message: String) -> Reported {
        self.pp.context.error(loc, message);
        Reported
    }

    #[cold]
    pub fn fail_with_note(
        &mut self,
        loc: Loc,
        message: String,
        earlier: Loc,
        note: &str,
    ) -> Reported {
        let diagnostic = Diagnostic::error(loc, message);
        self.pp.context.report(if earlier == Loc::NONE {
            diagnostic
        } else {
            diagnostic.note(earlier, note)
        });
        Reported
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> Reported {
        let loc = if self.at(T::Eof) {
            self.previous
        } else {
            self.token.loc
        };
        error!(
            self,
            loc,
            "expected {what} before {}",
            self.describe_token()
        )
    }

    fn describe_token(&self) -> String {
        match self.token.kind {
            T::Eof | T::StringLiteral | T::CharLiteral => self.token.kind.text().into(),
            _ => format!(
                "'{}'",
                String::from_utf8_lossy(self.pp.spelling(self.token))
            ),
        }
    }

    #[inline]
    pub fn standard(&self) -> Standard {
        self.pp.options.language.dialect.standard
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.pp.context.names.name(symbol)
    }

    pub fn spell(&self, ty: Type) -> String {
        self.types.spell(ty, &self.pp.context.names)
    }

    /// Every recursive rule calls this.
    #[inline]
    pub fn check_nesting(&mut self) -> Checked<()> {
        if self.stack_limit.is_reached() {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    #[cold]
    fn too_deep(&mut self) -> Reported {
        self.pp.context.report(Diagnostic::fatal(
            self.token.loc,
            "this is nested too deeply",
        ));
        Reported
    }

    /// Runs `rule` in another mode.
    #[inline]
    pub fn in_mode<R>(&mut self, mode: Mode, rule: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = rule(self);
        self.mode = outer;
        result
    }

    #[inline]
    pub fn unevaluated<R>(&mut self, rule: impl FnOnce(&mut Self) -> R) -> R {
        self.in_mode(
            Mode {
                unevaluated: true,
                in_static_initializer: false,
                ..self.mode
            },
            rule,
        )
    }

    #[inline]
    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            scope: self.scopes.current(),
            open_braces: self.open_braces,
            mode: self.mode,
        }
    }

    /// Skips to the end of the statement or declaration that began at the checkpoint, or to the
    /// enclosing `}`.
    #[cold]
    fn recover(&mut self, checkpoint: Checkpoint) {
        self.scopes.return_to(checkpoint.scope);
        self.mode = checkpoint.mode;
        let mut depth = self.open_braces.saturating_sub(checkpoint.open_braces);
        self.open_braces = checkpoint.open_braces;
        if self.pp.context.diagnostics.should_stop() {
            (self.token, self.lookahead) = (Token::EOF, None);
        }
        loop {
            match (self.token.kind, depth) {
                (T::Eof, _) | (T::RBrace, 0) => return,
                (T::Semicolon, 0) => break,
                (T::LBrace, _) => depth += 1,
                (T::RBrace, 1)
                    if !matches!(
                        self.peek().kind,
                        T::Semicolon | T::RParen | T::Comma | T::Else
                    ) =>
                {
                    break;
                }
                (T::RBrace, _) => depth -= 1,
                _ => {}
            }
            self.advance();
        }
        self.advance();
    }
}
