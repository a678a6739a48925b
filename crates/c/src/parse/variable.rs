//! Declarations of variables, with static or automatic storage.

use planum_base::{Loc, Symbol};
use planum_cpp::TokenKind as T;
use planum_ir::Align;

use super::declarator::Declarator;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Mode, Parser};
use crate::AutoInit;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::check::Purpose;
use crate::globals::{Definition, EntityFlags, EntityId};
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, GuardKind, Local, LocalFlags, LocalId, StepKind};
use crate::types::{Class, Length, Quals, Type};
use planum_ir::Rank;

impl Parser<'_> {
    /// `inferred` is an initializer that has already been read.
    pub(super) fn variable_declaration(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        inferred: Option<ExprId>,
    ) -> Checked<()> {
        let Declarator { name, loc, ty, .. } = *declarator;
        let (is_local, is_constexpr) = (
            self.function.is_some(),
            specs.has(SpecifierFlags::CONSTEXPR),
        );
        let has_initializer = inferred.is_some() || self.eat(T::Eq);
        let is_automatic = is_local && !matches!(specs.storage, Storage::Static | Storage::Extern);
        let fault = match specs.storage {
            Storage::Register
                if let Some(register) = label
                    && self.is_stack_pointer(register)
                    && !has_initializer =>
            {
                return self.stack_pointer_variable(declarator, register);
            }
            Storage::Register if !is_local && label.is_some() => {
                "is a global register variable, which is supported only for the stack pointer"
            }
            Storage::Auto | Storage::Register if !is_local => {
                "is at file scope, so it cannot be 'auto' or 'register'"
            }
            Storage::Register if specs.has(SpecifierFlags::ALIGNAS) => {
                "is 'register', so it cannot have '_Alignas'"
            }
            Storage::Extern if is_local && has_initializer => {
                "is 'extern' in a block, so it cannot be initialized"
            }
            _ if is_automatic && specs.has(SpecifierFlags::THREAD_LOCAL) => {
                "is thread-local, so it must be static"
            }
            _ if is_constexpr && !has_initializer => "is 'constexpr', so it needs an initializer",
            _ if self.types.class(ty) == Class::Void && specs.storage != Storage::Extern => {
                "is declared void"
            }
            _ if is_automatic && !is_constexpr => {
                return self.automatic_variable(
                    specs,
                    declarator,
                    label,
                    has_initializer,
                    inferred,
                );
            }
            _ if self.types.is_variable_length(ty) => {
                "has static storage, so its size must be constant"
            }
            _ => return self.static_variable(specs, declarator, label, has_initializer, inferred),
        };
        bail!(self, loc, "'{}' {fault}", self.name(name))
    }

    fn is_stack_pointer(&self, register: Symbol) -> bool {
        let name = self.name(register).trim_start_matches(['%', '#']);
        let known = self.target.record().inline_assembly.stack_pointer_names;
        known.contains(&name)
    }

    /// Such a variable has no storage. Each mention of it reads or sets the register.
    fn stack_pointer_variable(&mut self, declarator: &Declarator, register: Symbol) -> Checked<()> {
        let Declarator { name, ty, loc, .. } = *declarator;
        let class = self.types.class(ty);
        let is_word = class.is_integer() || class == Class::Pointer;
        if !is_word || self.types.size(ty) > self.target.pointer_bytes().into() {
            bail!(self, loc, "'{}' does not fit its register", self.name(name));
        }
        let is_repeated = matches!(self.scopes.lookup_here(name),
            Binding::Entity(earlier) if self.globals[earlier].is(EntityFlags::REGISTER));
        if !is_repeated {
            self.check_new_name(name, loc)?;
        }
        let entity = self.globals.add(name, ty, loc, EntityFlags::REGISTER);
        self.globals[entity].symbol = register;
        self.scopes.bind(name, Binding::Entity(entity));
        Ok(())
    }

    fn static_variable(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        has_initializer: bool,
        inferred: Option<ExprId>,
    ) -> Checked<()> {
        let Declarator { name, loc, ty, .. } = *declarator;
        let mut flags = EntityFlags::empty();
        flags.set(
            EntityFlags::THREAD_LOCAL,
            specs.has(SpecifierFlags::THREAD_LOCAL),
        );
        flags.set(EntityFlags::CONSTEXPR, specs.has(SpecifierFlags::CONSTEXPR));
        let is_weakref = declarator.attributes.has(AttributeFlags::WEAKREF);
        flags.set(
            EntityFlags::TENTATIVE,
            specs.storage != Storage::Extern && !has_initializer && !is_weakref,
        );
        let is_private = self.function.is_some() && specs.storage != Storage::Extern;
        let entity = if is_private {
            self.declare_private(specs, declarator, flags)?
        } else {
            self.declare_linked(specs, declarator, flags)?
        };
        if let Some(label) = label {
            self.rename(entity, label, loc);
        }
        if flags.contains(EntityFlags::TENTATIVE) && self.globals[entity].rank == Rank::default() {
            self.globals[entity].rank = self.globals.next_rank();
        }
        if has_initializer {
            if specs.storage == Storage::Extern && !ty.is(Quals::CONST) {
                warn!(
                    self,
                    Unnamed,
                    loc,
                    "'{}' is initialized and declared 'extern'",
                    self.name(name)
                );
            }
            self.mark_defined(entity, loc)?;
            self.define_variable(entity, inferred)?;
        } else if is_private {
            self.require_sized(name, ty, loc)?;
        }
        Ok(())
    }

    /// `__auto_type name = value`
    pub(super) fn inferred_declaration(
        &mut self,
        specs: &Specifiers,
        mut declarator: Declarator,
        label: Option<Symbol>,
    ) -> Checked<()> {
        if declarator.ty != specs.ty || specs.storage == Storage::Typedef || !self.eat(T::Eq) {
            bail!(
                self,
                declarator.loc,
                "an inferred type needs a plain name and an initializer"
            );
        }
        let is_static = self.function.is_none() || specs.storage == Storage::Static;
        let value = self.in_mode(
            Mode {
                in_static_initializer: is_static,
                ..self.mode
            },
            Self::assignment_value,
        )?;
        if self.bit_field(value).is_some() {
            bail!(
                self,
                self.loc(value),
                "a type cannot be inferred from a bit-field"
            );
        }
        declarator.ty = self.ty(value).unqualified().with(specs.ty.quals());
        self.variable_declaration(specs, &declarator, label, Some(value))
    }

    pub(super) fn define_variable(
        &mut self,
        entity: EntityId,
        value: Option<ExprId>,
    ) -> Checked<()> {
        let (ty, data) = self.static_initializer(self.globals[entity].ty, value)?;
        (self.globals[entity].ty, self.globals[entity].definition) =
            (ty, Some(Box::new(Definition::Data(data))));
        Ok(())
    }

    fn declare_private(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        flags: EntityFlags,
    ) -> Checked<EntityId> {
        let Declarator {
            name,
            ty,
            loc,
            attributes,
            ..
        } = *declarator;
        self.check_new_name(name, loc)?;
        self.check_shadowing(name, loc);
        let entity = self.globals.add(
            name,
            ty,
            loc,
            flags | EntityFlags::INTERNAL | EntityFlags::PRIVATE,
        );
        self.globals[entity].attributes = attributes;
        self.globals[entity].attributes.align = self.declared_alignment(specs, declarator);
        self.scopes.bind(name, Binding::Entity(entity));
        if self.options.debug_info {
            self.step(StepKind::DeclareStatic(entity), loc);
        }
        Ok(entity)
    }

    #[inline]
    pub(super) fn require_sized(&mut self, name: Symbol, ty: Type, loc: Loc) -> Checked<()> {
        if !self.types.is_complete(ty) {
            bail!(
                self,
                loc,
                "'{}' has incomplete type '{}'",
                self.name(name),
                self.spell(ty)
            );
        }
        Ok(())
    }

    fn automatic_variable(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        has_initializer: bool,
        inferred: Option<ExprId>,
    ) -> Checked<()> {
        let Declarator {
            name,
            ty,
            loc,
            attributes,
            ..
        } = *declarator;
        self.check_new_name(name, loc)?;
        self.check_shadowing(name, loc);
        if !has_initializer || self.types.length(ty) != Some(Length::Unknown) {
            self.require_sized(name, ty, loc)?;
        }
        let mut flags = LocalFlags::empty();
        flags.set(LocalFlags::REGISTER, specs.storage == Storage::Register);
        flags.set(
            LocalFlags::MAYBE_UNUSED,
            attributes.has(AttributeFlags::UNUSED),
        );
        flags.set(
            LocalFlags::DEPRECATED,
            attributes.has(AttributeFlags::DEPRECATED),
        );
        flags.set(
            LocalFlags::UNAVAILABLE,
            attributes.has(AttributeFlags::UNAVAILABLE),
        );
        flags.set(LocalFlags::WRITTEN, has_initializer);
        let align = self
            .declared_alignment(specs, declarator)
            .unwrap_or(Align::BYTE);
        let register = label
            .filter(|_| specs.storage == Storage::Register)
            .unwrap_or(Symbol::EMPTY);
        let local = self.tree.add_local(Local {
            name,
            ty,
            loc,
            flags,
            align,
            register,
        });
        self.scopes.bind(name, Binding::Local(local));
        if self.options.debug_info {
            self.step(StepKind::Declare(local), loc);
        }
        if self.is_variably_modified(ty) {
            self.variably_modified_variable(local, has_initializer)?;
        } else {
            self.offer_storage(local, loc)?;
        }
        if let Some(value) = inferred {
            let value = self.assignment_conversion(value, ty, Purpose::Initialization)?;
            self.step(StepKind::Set(local, value), loc);
        } else if has_initializer {
            self.local_initializer(local)?;
        } else if register != Symbol::EMPTY {
            self.step(StepKind::ReadRegister(local), loc);
        } else if self.code.auto_init != AutoInit::Uninitialized
            && !attributes.has(AttributeFlags::UNINITIALIZED)
        {
            self.step(StepKind::Scrub(local), loc);
        }
        if attributes.has_values() {
            self.local_attributes(local, declarator)
        } else {
            Ok(())
        }
    }

    fn variably_modified_variable(&mut self, array: LocalId, has_initializer: bool) -> Checked<()> {
        let Local { ty, loc, .. } = self.tree[array];
        if !self.types.is_variable_length(ty) {
            return self.push_guard(GuardKind::VariablyModified, loc).map(drop);
        }
        if has_initializer && !(self.at(T::LBrace) && self.peek().kind == T::RBrace) {
            bail!(self, loc, "a variable-length array cannot be initialized");
        }
        let (size, mark) = (
            self.size_of(ty, loc),
            self.temporary(Type::VOID_POINTER, loc),
        );
        self.step(StepKind::Allocate { array, size, mark }, loc);
        self.push_guard(GuardKind::VariableArray(mark), loc)
            .map(drop)
    }

    fn local_attributes(&mut self, local: LocalId, declarator: &Declarator) -> Checked<()> {
        let Declarator {
            loc, attributes, ..
        } = *declarator;
        let values: Vec<_> = self.globals.attribute_values.of(attributes).collect();
        if values
            .iter()
            .any(|value| matches!(value, AttributeValue::Section(_)))
        {
            bail!(self, loc, "an automatic variable cannot have a section");
        }
        let cleanup = |value| {
            if let AttributeValue::Cleanup(function) = value {
                Some(function)
            } else {
                None
            }
        };
        let Some(function) = values.into_iter().find_map(cleanup) else {
            return Ok(());
        };
        if self.pp.options.language.exceptions {
            bail!(
                self,
                loc,
                "attribute 'cleanup' is not supported with -fexceptions"
            );
        }
        self.tree[local].flags |= LocalFlags::READ;
        let variable = self.node(ExprKind::Local(local), self.tree[local].ty, loc);
        let (callee, address) = (
            self.entity_reference(function, loc),
            self.address_of(variable, loc)?,
        );
        let call = self.call(callee, &mut [address], loc)?;
        self.push_guard(GuardKind::Cleanup(call), loc).map(drop)
    }
}
