//! The grammar of declarations, and typedefs. Functions and variables go on to `linkage` and
//! `variable`.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::Align;

use super::declarator::{Declarator, Naming};
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Mode, Parser};
use crate::report::{Checked, Reported};
use crate::tree::{GuardKind, StepKind};
use crate::types::{Class, Type, TypeFlags, Typedef};

impl Parser<'_> {
    pub(super) fn external_declaration(&mut self) -> Checked<()> {
        match self.token.kind {
            T::Semicolon => {
                let loc = self.advance();
                self.extension(loc, "an extra ';' outside a function");
                Ok(())
            }
            T::Asm => self.file_scope_asm(),
            T::Extension => {
                while self.eat(T::Extension) {}
                self.in_mode(
                    Mode {
                        in_extension: true,
                        ..self.mode
                    },
                    Self::external_declaration,
                )
            }
            _ => self.declaration(),
        }
    }

    pub(super) fn declaration(&mut self) -> Checked<()> {
        if self.at(T::StaticAssert) {
            return self.static_assertion();
        }
        let sizes = self.pending_sizes();
        let specs = self.specifiers()?;
        self.declaration_after(&specs, sizes)
    }

    pub(super) fn declaration_after(&mut self, specs: &Specifiers, sizes: usize) -> Checked<()> {
        if self.eat(T::Semicolon) {
            self.evaluate_sizes(sizes);
            self.check_empty_declaration(specs);
            return Ok(());
        }
        let mut is_first = true;
        loop {
            let mut declarator = self.declarator(specs, Naming::Required)?;
            if specs.has(SpecifierFlags::IMPLICIT_INT) {
                self.warn_implicit_int(declarator.name, declarator.loc);
            }
            if is_first && self.starts_function_body(&declarator) {
                return self.function_definition(specs, &declarator);
            }
            let label = if self.at(T::Asm) {
                Some(self.asm_label(&mut declarator)?)
            } else {
                None
            };
            self.evaluate_sizes(sizes);
            if let Err(Reported) = self.init_declarator(specs, declarator, label) {
                if matches!(self.scopes.lookup_here(declarator.name), Binding::None) {
                    self.scopes.bind(declarator.name, Binding::Faulty);
                }
                return Err(Reported);
            }
            if !self.eat(T::Comma) {
                return self.expect(T::Semicolon).map(drop);
            }
            if specs.has(SpecifierFlags::INFERRED) {
                bail!(
                    self,
                    self.previous,
                    "a declaration whose type is inferred can have only one declarator"
                );
            }
            is_first = false;
        }
    }

    fn check_empty_declaration(&mut self, specs: &Specifiers) {
        let is_attribute =
            specs.has(SpecifierFlags::IMPLICIT_INT) && specs.storage == Storage::None;
        if specs.has(SpecifierFlags::INLINE | SpecifierFlags::NORETURN) {
            error!(
                self,
                specs.loc, "this declaration has a function specifier, but declares no function"
            );
        } else if matches!(specs.storage, Storage::Auto | Storage::Register)
            && self.function.is_none()
        {
            error!(
                self,
                specs.loc, "a declaration at file scope cannot be 'auto' or 'register'"
            );
        } else if !specs.has(SpecifierFlags::TAG) && !is_attribute {
            tolerate!(
                self,
                Unnamed,
                specs.loc,
                "declaration does not declare anything"
            );
        }
    }

    #[inline]
    fn starts_function_body(&self, declarator: &Declarator) -> bool {
        let Some(parameters) = declarator.parameters else {
            return false;
        };
        let is_old_style =
            || !parameters.locals.is_empty() && !self.types.prototype(declarator.ty).is_declared;
        self.at(T::LBrace)
            || !self.at(T::Semicolon) && is_old_style() && self.starts_declaration(self.token)
    }

    #[inline]
    fn evaluate_sizes(&mut self, base: usize) {
        for index in base..self.stacks.sizes.len() {
            let size = self.stacks.sizes[index];
            if self.function.is_some() {
                self.step(StepKind::Evaluate(size), self.loc(size));
            }
        }
        self.drop_sizes(base);
    }

    fn asm_label(&mut self, declarator: &mut Declarator) -> Checked<Symbol> {
        let loc = self.advance();
        self.expect(T::LParen)?;
        let text = self.string_text()?;
        self.expect(T::RParen)?;
        self.attributes(&mut declarator.attributes)?;
        self.symbol_named(&text, loc)
    }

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
            self.needs_standard(Standard::C23, loc, "a static assertion without a message");
        }
        match message {
            _ if holds => {}
            Some(message) => {
                _ = error!(
                    self,
                    loc,
                    "static assertion failed: {}",
                    self.globals.string_text(message)
                )
            }
            None => _ = error!(self, loc, "static assertion failed"),
        }
        self.expect(T::Semicolon).map(drop)
    }

    fn init_declarator(
        &mut self,
        specs: &Specifiers,
        declarator: Declarator,
        label: Option<Symbol>,
    ) -> Checked<()> {
        let Declarator { name, loc, ty, .. } = declarator;
        if specs.has(SpecifierFlags::INFERRED) {
            return self.inferred_declaration(specs, declarator, label);
        }
        let is_function =
            self.types.class(ty) == Class::Function && specs.storage != Storage::Typedef;
        if !is_function && specs.has(SpecifierFlags::INLINE | SpecifierFlags::NORETURN) {
            tolerate!(
                self,
                Unnamed,
                loc,
                "'{}' has a function specifier but is not a function",
                self.name(name)
            );
        }
        if (is_function || specs.storage == Storage::Typedef) && self.at(T::Eq) {
            bail!(
                self,
                self.token.loc,
                "'{}' is not a variable, and cannot be initialized",
                self.name(name)
            );
        }
        if specs.storage == Storage::Typedef {
            return self.typedef_declaration(specs, &declarator);
        }
        if !is_function {
            return self.variable_declaration(specs, &declarator, label, None);
        }
        if declarator
            .parameters
            .is_some_and(|list| !list.locals.is_empty())
            && !self.types.prototype(ty).is_declared
        {
            tolerate!(
                self,
                Unnamed,
                loc,
                "parameter names without types in a function declaration"
            );
        }
        self.check_strict_prototype(&declarator);
        let function = self.declare_function(specs, &declarator)?;
        if let Some(label) = label {
            self.rename(function, label, loc);
        }
        Ok(())
    }

    /// Refuses a name that this scope has already declared.
    #[inline]
    pub(super) fn check_new_name(&mut self, name: Symbol, loc: Loc) -> Checked<()> {
        match self.scopes.lookup_here(name) {
            Binding::None => Ok(()),
            earlier => Err(self.redeclared(name, loc, earlier)),
        }
    }

    #[cold]
    pub(super) fn redeclared(&mut self, name: Symbol, loc: Loc, earlier: Binding) -> Reported {
        let earlier = match earlier {
            Binding::Local(local) => self.tree[local].loc,
            Binding::Entity(entity) => self.globals[entity].loc,
            _ => Loc::NONE,
        };
        let message = format!("redeclaration of '{}'", self.name(name));
        self.fail_with_note(loc, message, earlier, "the earlier declaration is here")
    }

    fn typedef_declaration(&mut self, specs: &Specifiers, declarator: &Declarator) -> Checked<()> {
        let Declarator {
            name,
            loc,
            attributes,
            ..
        } = *declarator;
        if specs.has(SpecifierFlags::ALIGNAS)
            || specs.has(SpecifierFlags::THREAD_LOCAL | SpecifierFlags::CONSTEXPR)
        {
            bail!(
                self,
                specs.loc,
                "this specifier is not allowed on a typedef"
            );
        }
        let mut ty = self.attributed_type(declarator.ty, attributes, None);
        match self.scopes.lookup_here(name) {
            Binding::Typedef { ty: old, .. } if self.is_same_type(old, ty) => {
                self.needs_standard(Standard::C11, loc, "a repeated typedef");
                if self.types.has(old, TypeFlags::USER_ALIGNED)
                    && self.types.align(old) > self.types.align(ty)
                {
                    ty = old;
                }
            }
            Binding::Typedef { ty: old, .. } => {
                let (new, old) = (self.spell(ty), self.spell(old));
                bail!(
                    self,
                    loc,
                    "conflicting types for '{}': '{new}', but earlier '{old}'",
                    self.name(name)
                );
            }
            _ => self.check_new_name(name, loc)?,
        }
        if let Some(tag) = self
            .types
            .tag_mut(ty)
            .filter(|tag| tag.alias == Symbol::EMPTY)
        {
            tag.alias = name;
        }
        if self.is_variably_modified(ty) {
            self.push_guard(GuardKind::VariablyModified, loc)?;
        } else if self.options.debug_info {
            let named = Typedef { name, ty, loc };
            ty = self.types.variant(ty, TypeFlags::empty(), None);
            self.types.typedefs.insert(ty.unqualified(), named);
        }
        let (availability, is_signed) =
            (attributes.availability(), specs.has(SpecifierFlags::SIGNED));
        self.scopes.bind(
            name,
            Binding::Typedef {
                ty,
                availability,
                is_signed,
            },
        );
        Ok(())
    }

    fn is_same_type(&self, a: Type, b: Type) -> bool {
        let types = &self.types;
        types.compatible(a, b)
            && types.is_enum(a) == types.is_enum(b)
            && types.length(a) == types.length(b)
            && !self.is_variably_modified(a)
    }

    #[inline]
    pub(super) fn declared_alignment(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Option<Align> {
        if specs
            .alignas
            .is_some_and(|align| align < self.types.align(declarator.ty))
        {
            error!(
                self,
                declarator.loc,
                "'_Alignas' cannot reduce the alignment of '{}'",
                self.spell(declarator.ty)
            );
        }
        specs.alignas.max(declarator.attributes.align)
    }
}
