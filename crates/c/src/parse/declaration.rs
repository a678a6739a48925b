//! Declarations.

use planum_base::Symbol;
use planum_cpp::{Standard, TokenKind as T};

use super::Parser;
use super::function::Finished;
use crate::check::{Declarator, Declared, Mode, Naming, SpecifierFlags, Specifiers};
use crate::report::{Checked, Reported};
use crate::tree::ExprId;

impl Parser<'_> {
    /// Reads one, or after an error skips it. Gives a function that is to be lowered now.
    pub fn external_declaration(&mut self) -> Finished {
        let checkpoint = self.checkpoint();
        self.file_scope_item().unwrap_or_else(|Reported| {
            self.check.abandon_external_declaration();
            self.recover(checkpoint);
            self.eat(T::RBrace);
            None
        })
    }

    /// `'__extension__'* (declaration | function-definition | file-scope-asm | ';')`
    fn file_scope_item(&mut self) -> Checked<Finished> {
        match self.token.kind {
            T::Semicolon => {
                let loc = self.advance();
                self.check.extension(loc, "an extra ';' outside a function");
            }
            T::Asm => self.file_scope_asm()?,
            T::Extension => return self.extended(Self::file_scope_item),
            _ => self.declaration()?,
        }
        Ok(self.check.take_finished_function())
    }

    /// `specifiers declarators | static-assertion`
    pub(super) fn declaration(&mut self) -> Checked<()> {
        if self.at(T::StaticAssert) {
            return self.static_assertion();
        }
        let sizes = self.check.pending_sizes();
        let mut specs = Specifiers::default();
        self.read_specifiers(&mut specs)?;
        self.declarators(&specs, sizes)
    }

    /// `(init-declarator (',' init-declarator)*)? ';' | declarator function-definition`
    ///
    /// `sizes` is the number of pending array sizes from before the specifiers.
    pub(super) fn declarators(&mut self, specs: &Specifiers, sizes: usize) -> Checked<()> {
        if self.eat(T::Semicolon) {
            self.check.evaluate_sizes(sizes);
            self.check.check_empty_declaration(specs);
            return Ok(());
        }
        let mut is_first = true;
        let start = self.check.declaration_start();
        loop {
            let mut declarator = Declarator::unnamed(specs, self.token.loc);
            self.read_declarator(&mut declarator, Naming::Ordinary)?;
            if specs.has(SpecifierFlags::IMPLICIT_INT) {
                self.check
                    .warn_implicit_int(declarator.name, declarator.loc);
            }
            if is_first && self.starts_function_body(&declarator) {
                self.check.evaluate_outer_sizes(sizes);
                return self.function_definition(specs, &declarator, start);
            }
            let label = if self.at(T::Asm) {
                Some(self.asm_label(&mut declarator)?)
            } else {
                None
            };
            self.check.evaluate_sizes(sizes);
            if let Err(Reported) = self.init_declarator(specs, &mut declarator, label) {
                self.check.declare_faulty(declarator.name);
                return Err(Reported);
            }
            if !self.eat(T::Comma) {
                return self.semicolon();
            }
            if specs.has(SpecifierFlags::INFERRED) {
                bail!(
                    self.check,
                    self.previous,
                    "a declaration whose type is inferred can have only one declarator"
                );
            }
            is_first = false;
        }
    }

    #[inline]
    fn starts_function_body(&self, declarator: &Declarator) -> bool {
        if declarator.parameters.is_none() || self.at(T::Semicolon) {
            return false;
        }
        self.at(T::LBrace)
            || self.check.has_untyped_parameters(declarator) && self.starts_declaration(self.token)
    }

    /// `('=' initializer)?`, after a declarator.
    fn init_declarator(
        &mut self,
        specs: &Specifiers,
        declarator: &mut Declarator,
        label: Option<Symbol>,
    ) -> Checked<()> {
        let has_initializer = self.eat(T::Eq);
        let mut inferred = None;
        if specs.has(SpecifierFlags::INFERRED) {
            inferred = Some(self.inferring_value(specs, declarator, has_initializer)?);
        }
        match self
            .check
            .declare(specs, declarator, label, has_initializer)?
        {
            Declared::Complete => Ok(()),
            Declared::Static(entity) => self.static_initializer(entity, inferred),
            Declared::Automatic(local) => {
                match inferred {
                    Some(value) => self.check.set_first_value(local, value)?,
                    None if has_initializer => self.local_initializer(local)?,
                    None => self.check.leave_uninitialized(local, declarator),
                }
                self.check.finish_automatic(local, declarator)
            }
        }
    }

    /// The value after `__auto_type name =`, which gives the declarator its type.
    fn inferring_value(
        &mut self,
        specs: &Specifiers,
        declarator: &mut Declarator,
        has_initializer: bool,
    ) -> Checked<ExprId> {
        let in_static_initializer =
            self.check
                .begin_inference(specs, declarator, has_initializer)?;
        let mode = Mode {
            in_static_initializer,
            ..self.check.mode
        };
        let value = self.in_mode(mode, Self::assignment_value)?;
        declarator.ty = self.check.inferred_type(specs, value)?;
        Ok(value)
    }

    /// `'_Static_assert' '(' constant (',' string)? ')' ';'`
    pub(super) fn static_assertion(&mut self) -> Checked<()> {
        self.check_keyword();
        let loc = self.advance();
        self.expect(T::LParen)?;
        let holds = self.integer_constant()? != 0;
        let message = if self.eat(T::Comma) {
            Some(self.string_literal()?)
        } else {
            None
        };
        self.expect(T::RParen)?;
        if message.is_none() {
            self.check
                .needs_standard(Standard::C23, loc, "a static assertion without a message");
        }
        if !holds {
            let reason = message.map(|message| format!(": {}", self.check.text_of(message)));
            error!(
                self.check,
                loc,
                "static assertion failed{}",
                reason.unwrap_or_default()
            );
        }
        self.semicolon()
    }
}
