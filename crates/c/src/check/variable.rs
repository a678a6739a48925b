//! Declarations of variables, with static or automatic storage.

use planum_base::{Loc, Symbol, Warning};
use planum_ir::{Align, Rank};

use super::declarator::Declarator;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Checker, Declared, Purpose};
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::options::AutoInit;
use crate::report::Checked;
use crate::tree::{ExprId, ExprKind, GuardKind, Local, LocalFlags, StepKind};
use crate::types::{Class, Length, Quals, Type};

impl Checker<'_> {
    pub(super) fn variable_declaration(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        has_initializer: bool,
    ) -> Checked<Declared> {
        let Declarator { name, loc, ty, .. } = *declarator;
        let is_local = self.function.is_some();
        let is_constexpr = specs.has(SpecifierFlags::CONSTEXPR);

        let is_automatic = is_local && !matches!(specs.storage, Storage::Static | Storage::Extern);
        let fault = match specs.storage {
            Storage::Register
                if let Some(register) = label
                    && self.is_stack_pointer(register)
                    && !has_initializer =>
            {
                self.variable_in_register(declarator, register)?;
                return Ok(Declared::Complete);
            }
            Storage::Register if !is_local && label.is_some() && has_initializer => {
                "is a global register variable, so it cannot be initialized"
            }
            Storage::Register
                if let (Some(register), false) = (label, is_local)
                    && let Some(bit) = self.target.fixable_register(self.name(register)) =>
            {
                self.fixed_registers |= bit;
                self.variable_in_register(declarator, register)?;
                return Ok(Declared::Complete);
            }
            Storage::Register if !is_local && label.is_some() => {
                "is a global register variable, in a register that the compiler cannot spare"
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
                let local = self.automatic_variable(specs, declarator, label, has_initializer)?;
                return Ok(Declared::Automatic(local));
            }
            _ if self.types.is_variable_length(ty) => {
                "has static storage, so its size must be constant"
            }
            _ => return self.static_variable(specs, declarator, label, has_initializer),
        };
        bail!(self, loc, "'{}' {fault}", self.name(name))
    }

    fn is_stack_pointer(&self, register: Symbol) -> bool {
        let name = self.name(register).trim_start_matches(['%', '#']);
        let known = self.target.record().inline_assembly.stack_pointer_names;
        known.contains(&name)
    }

    /// Such a variable has no storage. Each mention of it reads or sets the register.
    fn variable_in_register(&mut self, declarator: &Declarator, register: Symbol) -> Checked<()> {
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
    ) -> Checked<Declared> {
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
            return Ok(Declared::Static(entity));
        }
        if is_private {
            self.require_sized(name, ty, loc)?;
        }
        Ok(Declared::Complete)
    }

    /// Checks the start of `__auto_type name = value`, and gives whether the variable is static.
    pub fn begin_inference(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        has_initializer: bool,
    ) -> Checked<bool> {
        if declarator.ty != specs.ty || specs.storage == Storage::Typedef || !has_initializer {
            bail!(
                self,
                declarator.loc,
                "an inferred type needs a plain name and an initializer"
            );
        }
        Ok(self.function.is_none() || specs.storage == Storage::Static)
    }

    pub fn inferred_type(&mut self, specs: &Specifiers, value: ExprId) -> Checked<Type> {
        if self.bit_field(value).is_some() {
            bail!(
                self,
                self.loc(value),
                "a type cannot be inferred from a bit-field"
            );
        }
        Ok(self.ty(value).unqualified().with(specs.ty.quals()))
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
    ) -> Checked<LocalId> {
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
        let register = match label {
            Some(label) if specs.storage == Storage::Register => label,
            _ => Symbol::EMPTY,
        };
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
            self.variably_modified_variable(local)?;
        } else {
            self.offer_storage(local, loc)?;
        }
        Ok(local)
    }

    /// For an initializer that is an expression.
    #[inline]
    pub fn set_first_value(&mut self, local: LocalId, value: ExprId) -> Checked<()> {
        let Local { ty, loc, .. } = self.tree[local];
        let value = self.assignment_conversion(value, ty, Purpose::Initialization)?;
        if ty.quals() == Quals::CONST && self.tree.is_number(value) {
            self.state().constants.push((local, value));
        }
        self.check_sequence(value);
        self.step(StepKind::Set(local, value), loc);
        Ok(())
    }

    #[inline]
    pub fn leave_uninitialized(&mut self, local: LocalId, declarator: &Declarator) {
        if self.tree[local].register != Symbol::EMPTY {
            self.step(StepKind::ReadRegister(local), declarator.loc);
        } else if self.code.auto_init != AutoInit::Uninitialized
            && !declarator.attributes.has(AttributeFlags::UNINITIALIZED)
        {
            self.step(StepKind::Scrub(local), declarator.loc);
        } else if self.context.may_warn(Warning::Uninitialized)
            || self.context.may_warn(Warning::MaybeUninitialized)
        {
            let class = self.types.class(declarator.ty);
            if (class.is_real() || class == Class::Pointer)
                && !declarator.ty.is(Quals::VOLATILE | Quals::ATOMIC)
            {
                self.tree[local].flags |= LocalFlags::UNSET | LocalFlags::WATCHED;
            }
        }
    }

    /// Runs after the initializer, from where on a cleanup is due.
    #[inline]
    pub fn finish_automatic(&mut self, local: LocalId, declarator: &Declarator) -> Checked<()> {
        if declarator.attributes.has_values() {
            self.local_attributes(local, declarator)?;
        }
        Ok(())
    }

    fn variably_modified_variable(&mut self, array: LocalId) -> Checked<()> {
        let Local { ty, loc, .. } = self.tree[array];
        if !self.types.is_variable_length(ty) {
            return self.push_guard(GuardKind::VariablyModified, loc).map(drop);
        }

        let size = self.size_of(ty, loc);
        let mark = self.temporary(Type::VOID_POINTER, loc);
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
        self.tree[local].flags |= LocalFlags::READ;
        let variable = self.node(ExprKind::Local(local), self.tree[local].ty, loc);
        let callee = self.entity_reference(function, loc);
        let address = self.address_of(variable, loc)?;
        let call = self.call(callee, &mut [address], loc)?;
        let guard = self.push_guard(GuardKind::Cleanup(call), loc)?;
        // Without a system there is no unwinder.
        if self.context.options().language.exceptions && self.target.record().system.is_some() {
            self.step(StepKind::Protect(guard), loc);
        }
        Ok(())
    }
}
