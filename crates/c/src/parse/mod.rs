//! The grammar, read by recursive descent.
//!
//! Functions are named for its rules, and each shows its rule first. In those, `x?` is optional,
//! `x*` is any number of `x`, and tokens stand in quotes. What a construct means is left to the
//! [`Checker`].

mod asm;
mod attribute;
mod attribute_table;
mod builtin;
mod declaration;
mod declarator;
mod expression;
mod function;
mod initializer;
mod layout_warnings;
mod literal;
mod pedantic;
mod pragma;
mod specifiers;
mod statement;
mod tag;

pub use attribute_table::{has_attribute, has_c_attribute};
use planum_base::{Diagnostic, Loc, Symbol};
use planum_cpp::{Preprocessor, Token, TokenKind as T};
use rustc_hash::FxHashMap;

use crate::check::{self, Checker, Mode};
use crate::report::{Checked, Reported};
use crate::stack::StackLimit;

pub struct Parser<'a> {
    pub check: Checker<'a>,
    token: Token,
    /// Of the token before this one.
    previous: Loc,
    /// The first token of the latest expression statement.
    statement_start: Loc,
    /// The closing brace of the latest struct, union or enum.
    tag_end: Loc,
    /// The `else` of the `if` that has just ended, if it had one.
    last_else: Option<Loc>,
    /// How many braces are open, for finding the end of a faulty construct.
    open_braces: u32,
    stack_limit: StackLimit,
    /// What the names that have been met as attributes stand for.
    attribute_rows: FxHashMap<Symbol, Option<attribute_table::RowId>>,
    /// Room for the bytes of one string literal.
    text: Vec<u8>,
}

/// Where to go on from after an error.
struct Checkpoint {
    meaning: check::Checkpoint,
    open_braces: u32,
}

impl<'a> Parser<'a> {
    /// Reads the first token.
    pub fn new(check: Checker<'a>, stack_limit: StackLimit) -> Parser<'a> {
        let mut parser = Parser {
            check,
            token: Token::EOF,
            previous: Loc::NONE,
            statement_start: Loc::NONE,
            tag_end: Loc::NONE,
            last_else: None,
            open_braces: 0,
            stack_limit,
            attribute_rows: FxHashMap::default(),
            text: Vec::new(),
        };
        parser.advance();
        if parser.at(T::Eof) {
            parser
                .check
                .extension(parser.token.loc, "an empty translation unit");
        }
        parser
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.at(T::Eof) || self.check.context.diagnostics.should_stop()
    }
}

/// Tokens.
impl Parser<'_> {
    #[inline(always)]
    fn pp(&self) -> &Preprocessor {
        self.check.context.preprocessor()
    }

    #[inline(always)]
    fn pp_mut(&mut self) -> &mut Preprocessor {
        self.check.context.preprocessor_mut()
    }

    /// Moves to the next token, and gives the position of the one that it leaves.
    #[inline]
    fn advance(&mut self) -> Loc {
        self.previous = self.token.loc;
        self.token = self.pp_mut().next_token();
        if self.token.kind == T::Pragma {
            self.token = self.obey_pragmas(self.token);
        }
        self.previous
    }

    /// The token after this one.
    fn peek(&mut self) -> Token {
        let token = self.pp_mut().next_token();
        let token = if token.kind == T::Pragma {
            self.obey_pragmas(token)
        } else {
            token
        };
        self.pp_mut().put_back();
        token
    }

    #[inline]
    fn kind(&self) -> T {
        self.token.kind
    }

    #[inline]
    fn at(&self, kind: T) -> bool {
        self.token.kind == kind
    }

    #[inline]
    fn eat(&mut self, kind: T) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    fn expect(&mut self, kind: T) -> Checked<Loc> {
        if self.at(kind) {
            Ok(self.advance())
        } else {
            self.missing(kind)
        }
    }

    #[inline]
    fn semicolon(&mut self) -> Checked<()> {
        self.expect(T::Semicolon).map(drop)
    }

    /// A forgotten `;` at the end of a line is reported there, and parsing goes on as if it had
    /// been written.
    #[cold]
    fn missing(&mut self, kind: T) -> Checked<Loc> {
        let sources = &self.check.context.sources;
        let line = |loc| {
            sources
                .position(loc)
                .map(|position| (position.file, position.line))
        };
        if kind == T::Semicolon
            && (line(self.previous) != line(self.token.loc) || self.at(T::RBrace))
        {
            error!(
                self.check,
                self.previous,
                "expected ';' after this, before {}",
                self.describe_token()
            );
            return Ok(self.previous);
        }
        Err(self.expected(&format!("'{}'", kind.text())))
    }

    fn identifier(&mut self) -> Checked<(Symbol, Loc)> {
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

    /// The end of a block, whose start is named if the file ends first.
    #[inline]
    fn close_block(&mut self, start: Loc) -> Checked<Loc> {
        if self.at(T::Eof) {
            let diagnostic =
                Diagnostic::fatal(self.previous, "expected '}' before the end of the file");
            self.check
                .context
                .report(diagnostic.note(start, "this '{' is still open"));
            return Err(Reported);
        }
        self.close_brace()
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
    fn expected(&mut self, what: &str) -> Reported {
        let loc = if self.at(T::Eof) {
            self.previous
        } else {
            self.token.loc
        };
        error!(
            self.check,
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
                String::from_utf8_lossy(self.pp().spelling(self.token))
            ),
        }
    }

    /// Every recursive rule calls this.
    #[inline]
    fn check_nesting(&mut self) -> Checked<()> {
        if self.stack_limit.is_reached() {
            Err(self.too_deep())
        } else {
            Ok(())
        }
    }

    #[cold]
    fn too_deep(&mut self) -> Reported {
        self.check.context.report(Diagnostic::fatal(
            self.token.loc,
            "this is nested too deeply",
        ));
        Reported
    }

    /// Runs `rule` in another mode.
    #[inline]
    fn in_mode<R>(&mut self, mode: Mode, rule: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.check.mode, mode);
        let result = rule(self);
        self.check.mode = outer;
        result
    }

    #[inline]
    fn unevaluated<R>(&mut self, rule: impl FnOnce(&mut Self) -> R) -> R {
        self.in_mode(self.check.mode.for_query(), rule)
    }

    /// `'__extension__'* rule`, where there is at least one.
    fn extended<R>(&mut self, rule: impl FnOnce(&mut Self) -> R) -> R {
        while self.eat(T::Extension) {}
        self.in_mode(self.check.mode.extended(), rule)
    }

    #[inline]
    fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            meaning: self.check.checkpoint(),
            open_braces: self.open_braces,
        }
    }

    /// Skips to the end of the statement or declaration that began at the checkpoint, or to the
    /// enclosing `}`.
    #[cold]
    fn recover(&mut self, checkpoint: Checkpoint) {
        self.check.return_to(checkpoint.meaning);
        let mut depth = self.open_braces.saturating_sub(checkpoint.open_braces);
        self.open_braces = checkpoint.open_braces;
        if self.check.context.diagnostics.should_stop() {
            self.token = Token::EOF;
        }
        loop {
            match (self.token.kind, depth) {
                (T::Eof, _) | (T::RBrace, 0) => return,
                (T::Semicolon, 0) => break,
                (T::LBrace, _) => depth += 1,
                (T::RBrace, 1) if !self.does_construct_go_on() => break,
                (T::RBrace, _) => depth -= 1,
                _ => {}
            }
            self.advance();
        }
        self.advance();
    }

    /// Whether more of the same statement or declaration follows this `}`.
    fn does_construct_go_on(&mut self) -> bool {
        matches!(
            self.peek().kind,
            T::Semicolon | T::RParen | T::Comma | T::Else
        )
    }
}
