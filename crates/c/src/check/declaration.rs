//! What each declarator of a declaration declares, and typedefs. Functions and variables go on to
//! `linkage` and `variable`.

use planum_base::{Loc, Symbol};
use planum_cpp::Standard;
use planum_ir::Align;

use super::declarator::Declarator;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Checker};
use crate::ids::{EntityId, LocalId};
use crate::report::{Checked, Reported};
use crate::tree::{GuardKind, StepKind};
use crate::types::{Class, Type, TypeFlags, Typedef};

/// What is left to do for a name that has just been declared.
pub enum Declared {
    Complete,
    /// Its initializer is to be read.
    Static(EntityId),
    /// It is to be given its first value, if it has one, and then finished.
    Automatic(LocalId),
}

impl Checker<'_> {
    pub fn check_empty_declaration(&mut self, specs: &Specifiers) {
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

    /// Whether it has an old-style list of names.
    #[inline]
    pub fn has_untyped_parameters(&self, declarator: &Declarator) -> bool {
        declarator
            .parameters
            .is_some_and(|list| !list.locals.is_empty())
            && !self.types.prototype(declarator.ty).is_declared
    }

    /// Computes the sizes of variable-length arrays that have been met since there were `base`.
    #[inline]
    pub fn evaluate_sizes(&mut self, base: usize) {
        for index in base..self.stacks.sizes.len() {
            let size = self.stacks.sizes[index];
            if self.function.is_some() {
                self.step(StepKind::Evaluate(size), self.loc(size));
            }
        }
        self.drop_sizes(base);
    }

    /// `label` is from `asm("name")`.
    #[inline]
    pub fn declare(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        has_initializer: bool,
    ) -> Checked<Declared> {
        let Declarator { name, loc, ty, .. } = *declarator;
        let is_typedef = specs.storage == Storage::Typedef;
        let is_function = self.types.class(ty) == Class::Function && !is_typedef;
        if !is_function && specs.has(SpecifierFlags::INLINE | SpecifierFlags::NORETURN) {
            tolerate!(
                self,
                Unnamed,
                loc,
                "'{}' has a function specifier but is not a function",
                self.name(name)
            );
        }
        if !is_function && !is_typedef {
            return self.variable_declaration(specs, declarator, label, has_initializer);
        }
        if has_initializer {
            bail!(
                self,
                loc,
                "'{}' is not a variable, and cannot be initialized",
                self.name(name)
            );
        }
        if is_typedef {
            self.typedef_declaration(specs, declarator)?;
        } else {
            self.function_declaration(specs, declarator, label)?;
        }
        Ok(Declared::Complete)
    }

    fn function_declaration(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
    ) -> Checked<()> {
        if self.has_untyped_parameters(declarator) {
            tolerate!(
                self,
                Unnamed,
                declarator.loc,
                "parameter names without types in a function declaration"
            );
        }
        self.check_strict_prototype(declarator);
        let function = self.declare_function(specs, declarator)?;
        if let Some(label) = label {
            self.rename(function, label, declarator.loc);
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
                let new = self.spell(ty);
                let old = self.spell(old);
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
        let availability = attributes.availability();
        let is_signed = specs.has(SpecifierFlags::SIGNED);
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
