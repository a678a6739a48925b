//! Declarations: what each declarator means in its scope, and how it joins earlier ones.

use planum_base::{Loc, Symbol};
use planum_cpp::{Standard, TokenKind as T};
use planum_ir::Align;

use super::declarator::{Declarator, Naming};
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Mode, Parser};
use crate::AutoInit;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::check::Purpose;
use crate::globals::{Definition, EntityFlags, EntityId};
use crate::report::{Checked, Reported};
use crate::tree::{ExprId, ExprKind, GuardKind, Local, LocalFlags, LocalId, StepKind};
use crate::types::{Class, Length, Type, TypeFlags, Typedef};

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
                self.in_mode(Mode { in_extension: true, ..self.mode }, Self::external_declaration)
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
            let is_attribute = specs.has(SpecifierFlags::IMPLICIT_INT) && specs.storage == Storage::None;
            if !specs.has(SpecifierFlags::TAG) && !is_attribute {
                tolerate!(self, Unnamed, specs.loc, "declaration does not declare anything");
            }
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
            let label = if self.at(T::Asm) { Some(self.asm_label(&mut declarator)?) } else { None };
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
                bail!(self, self.previous, "a declaration whose type is inferred can have only one declarator");
            }
            is_first = false;
        }
    }

    #[inline]
    fn starts_function_body(&self, declarator: &Declarator) -> bool {
        let Some(parameters) = declarator.parameters else { return false };
        let is_old_style = || !parameters.locals.is_empty() && !self.types.prototype(declarator.ty).is_declared;
        self.at(T::LBrace) || !self.at(T::Semicolon) && is_old_style() && self.starts_declaration(self.token)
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
        let string = self.narrow_string()?;
        self.expect(T::RParen)?;
        self.attributes(&mut declarator.attributes)?;
        let text = self.globals.string_text(string).into_owned();
        self.symbol_named(&text, loc)
    }

    pub(super) fn static_assertion(&mut self) -> Checked<()> {
        let loc = self.advance();
        self.expect(T::LParen)?;
        let holds = self.integer_constant()? != 0;
        let message = if self.eat(T::Comma) { Some(self.string_literal()?) } else { None };
        self.expect(T::RParen)?;
        match message {
            _ if holds => {}
            Some(message) => _ = error!(self, loc, "static assertion failed: {}", self.globals.string_text(message)),
            None => _ = error!(self, loc, "static assertion failed"),
        }
        self.expect(T::Semicolon).map(drop)
    }

    fn init_declarator(&mut self, specs: &Specifiers, declarator: Declarator, label: Option<Symbol>) -> Checked<()> {
        let Declarator { name, loc, ty, .. } = declarator;
        if specs.has(SpecifierFlags::INFERRED) {
            return self.inferred_declaration(specs, declarator, label);
        }
        let is_function = self.types.class(ty) == Class::Function && specs.storage != Storage::Typedef;
        if !is_function && specs.has(SpecifierFlags::INLINE | SpecifierFlags::NORETURN) {
            tolerate!(self, Unnamed, loc, "'{}' has a function specifier but is not a function", self.name(name));
        }
        if (is_function || specs.storage == Storage::Typedef) && self.at(T::Eq) {
            bail!(self, self.token.loc, "'{}' is not a variable, and cannot be initialized", self.name(name));
        }
        if specs.storage == Storage::Typedef {
            return self.typedef_declaration(specs, &declarator);
        }
        if !is_function {
            return self.variable_declaration(specs, &declarator, label, None);
        }
        if declarator.parameters.is_some_and(|list| !list.locals.is_empty()) && !self.types.prototype(ty).is_declared {
            tolerate!(self, Unnamed, loc, "parameter names without types in a function declaration");
        }
        self.check_strict_prototype(&declarator);
        let function = self.declare_function(specs, &declarator)?;
        if let Some(label) = label {
            self.rename(function, label, loc);
        }
        Ok(())
    }

    /// `__auto_type name = value`
    fn inferred_declaration(
        &mut self,
        specs: &Specifiers,
        mut declarator: Declarator,
        label: Option<Symbol>,
    ) -> Checked<()> {
        if declarator.ty != specs.ty || specs.storage == Storage::Typedef || !self.eat(T::Eq) {
            bail!(self, declarator.loc, "an inferred type needs a plain name and an initializer");
        }
        let is_static = self.function.is_none() || specs.storage == Storage::Static;
        let value = self.in_mode(Mode { in_static_initializer: is_static, ..self.mode }, Self::assignment_value)?;
        if self.bit_field(value).is_some() {
            bail!(self, self.loc(value), "a type cannot be inferred from a bit-field");
        }
        declarator.ty = self.ty(value).unqualified().with(specs.ty.quals());
        self.variable_declaration(specs, &declarator, label, Some(value))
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
    fn redeclared(&mut self, name: Symbol, loc: Loc, earlier: Binding) -> Reported {
        let earlier = match earlier {
            Binding::Local(local) => self.tree[local].loc,
            Binding::Entity(entity) => self.globals[entity].loc,
            _ => Loc::NONE,
        };
        let message = format!("redeclaration of '{}'", self.name(name));
        self.fail_with_note(loc, message, earlier, "the earlier declaration is here")
    }

    fn typedef_declaration(&mut self, specs: &Specifiers, declarator: &Declarator) -> Checked<()> {
        let Declarator { name, loc, attributes, .. } = *declarator;
        if specs.alignas.is_some() || specs.has(SpecifierFlags::THREAD_LOCAL | SpecifierFlags::CONSTEXPR) {
            bail!(self, specs.loc, "this specifier is not allowed on a typedef");
        }
        let mut ty = self.attributed_type(declarator.ty, attributes, None);
        match self.scopes.lookup_here(name) {
            Binding::Typedef { ty: old, .. } if self.is_same_type(old, ty) => {
                self.needs_standard(Standard::C11, loc, "a repeated typedef");
            }
            Binding::Typedef { ty: old, .. } => {
                let (new, old) = (self.spell(ty), self.spell(old));
                bail!(self, loc, "conflicting types for '{}': '{new}', but earlier '{old}'", self.name(name));
            }
            _ => self.check_new_name(name, loc)?,
        }
        if let Some(tag) = self.types.tag_mut(ty).filter(|tag| tag.alias == Symbol::EMPTY) {
            tag.alias = name;
        }
        if self.is_variably_modified(ty) {
            self.push_guard(GuardKind::VariablyModified, loc)?;
        } else if self.options.debug_info {
            let named = Typedef { name, ty, loc };
            ty = self.types.variant(ty, TypeFlags::empty(), None);
            self.types.typedefs.insert(ty.unqualified(), named);
        }
        let (is_deprecated, is_signed) =
            (attributes.has(AttributeFlags::DEPRECATED), specs.has(SpecifierFlags::SIGNED));
        self.scopes.bind(name, Binding::Typedef { ty, is_deprecated, is_signed });
        Ok(())
    }

    fn is_same_type(&self, a: Type, b: Type) -> bool {
        let types = &self.types;
        types.compatible(a, b)
            && types.is_enum(a) == types.is_enum(b)
            && types.length(a) == types.length(b)
            && !self.is_variably_modified(a)
    }

    pub(super) fn declare_function(&mut self, specs: &Specifiers, declarator: &Declarator) -> Checked<EntityId> {
        let is_local = self.function.is_some();
        if matches!(specs.storage, Storage::Auto | Storage::Register | Storage::Typedef)
            || specs.storage == Storage::Static && is_local
            || specs.has(SpecifierFlags::THREAD_LOCAL | SpecifierFlags::CONSTEXPR)
            || specs.alignas.is_some()
        {
            bail!(self, declarator.loc, "invalid specifier for function '{}'", self.name(declarator.name));
        }
        let (is_inline, is_extern) = (specs.has(SpecifierFlags::INLINE), specs.storage == Storage::Extern);
        let mut flags = EntityFlags::FUNCTION;
        flags.set(EntityFlags::INLINE, is_inline);
        flags.set(EntityFlags::PLAIN_INLINE, is_inline && !is_extern);
        flags.set(EntityFlags::C99_EXTERNAL, !is_local && (!is_inline || is_extern));
        self.declare_linked(specs, declarator, flags)
    }

    /// Declares a function or variable that has linkage.
    fn declare_linked(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        mut flags: EntityFlags,
    ) -> Checked<EntityId> {
        let Declarator { name, ty, loc, mut attributes, .. } = *declarator;
        let linked = self.scopes.info(name).linked.expand();
        match self.scopes.lookup_here(name) {
            Binding::None => {}
            Binding::Entity(entity) if Some(entity) == linked => {}
            earlier => return Err(self.redeclared(name, loc, earlier)),
        }
        if self.is_variably_modified(ty) {
            bail!(self, loc, "'{}' has linkage, so its type cannot be variably modified", self.name(name));
        }
        flags.set(EntityFlags::INTERNAL, specs.storage == Storage::Static || specs.has(SpecifierFlags::CONSTEXPR));
        attributes.align = self.declared_alignment(specs, declarator);
        let entity = match linked {
            Some(entity) => self.redeclare(entity, specs, declarator, flags)?,
            None => self.new_linked(name, ty, loc, flags),
        };
        if attributes.has_values() || !self.pragmas.visibility.is_empty() {
            self.apply_linkage_attributes(entity, declarator)?;
        }
        if attributes.has(AttributeFlags::WEAK) && self.globals[entity].is(EntityFlags::INTERNAL) {
            bail!(self, loc, "weak declaration of '{}' must not be static", self.name(name));
        }
        if attributes.has(AttributeFlags::WEAKREF) && !self.globals[entity].is(EntityFlags::INTERNAL) {
            bail!(self, loc, "weakref '{}' must be static", self.name(name));
        }
        let globals = &mut self.globals;
        globals.attribute_values.merge(&mut globals.entities[entity].attributes, attributes);
        self.scopes.bind(name, Binding::Entity(entity));
        Ok(entity)
    }

    pub fn new_linked(&mut self, name: Symbol, ty: Type, loc: Loc, flags: EntityFlags) -> EntityId {
        let entity = self.globals.add(name, ty, loc, flags);
        self.scopes.info_mut(name).linked = entity.into();
        if let Some(&symbol) = self.pragmas.renamed.get(&name) {
            self.globals[entity].symbol = symbol;
        }
        entity
    }

    fn apply_linkage_attributes(&mut self, entity: EntityId, declarator: &Declarator) -> Checked<()> {
        let section = |attributes| {
            self.globals.attribute_values.of(attributes).find(|value| matches!(value, AttributeValue::Section(_)))
        };
        if let (Some(new), Some(old)) = (section(declarator.attributes), section(self.globals[entity].attributes))
            && new != old
        {
            bail!(self, declarator.loc, "'{}' was declared in another section", self.name(declarator.name));
        }
        let values = &mut self.globals.attribute_values;
        let is_alias = values.of(declarator.attributes).any(|value| matches!(value, AttributeValue::Alias(_)));
        let attributes = &mut self.globals.entities[entity].attributes;
        if let Some(&visibility) = self.pragmas.visibility.last()
            && !values.of(*attributes).any(|value| matches!(value, AttributeValue::Visibility(_)))
        {
            values.add(attributes, AttributeValue::Visibility(visibility));
        }
        if is_alias && !declarator.attributes.has(AttributeFlags::WEAKREF) {
            self.drop_gnu_inline_body(entity);
            self.mark_defined(entity, declarator.loc)?;
        }
        Ok(())
    }

    fn redeclare(
        &mut self,
        id: EntityId,
        specs: &Specifiers,
        declarator: &Declarator,
        flags: EntityFlags,
    ) -> Checked<EntityId> {
        let Declarator { name, ty, loc, .. } = *declarator;
        let (old, old_flags, earlier) = (self.globals[id].ty, self.globals[id].flags, self.globals[id].loc);
        let (changed, is_function) = (old_flags ^ flags, flags.contains(EntityFlags::FUNCTION));
        let is_guess = old_flags.contains(EntityFlags::IMPLICIT | EntityFlags::LIBRARY);
        let becomes_static = flags.contains(EntityFlags::INTERNAL) && changed.contains(EntityFlags::INTERNAL);
        if is_guess && (becomes_static || !is_function) || becomes_static && self.has_gnu_inline_body(id) {
            return Ok(self.new_linked(name, ty, loc, flags));
        }
        let is_compatible = self.types.compatible(old, ty);
        let only_returns_void = || self.types.class(self.types.base(ty)) == Class::Void;
        let fault = if changed.contains(EntityFlags::FUNCTION) {
            Some(format!("'{}' is redeclared as a different kind of symbol", self.name(name)))
        } else if !(is_compatible || is_guess || old_flags.contains(EntityFlags::IMPLICIT) && only_returns_void()) {
            Some(format!(
                "conflicting types for '{}': '{}', but earlier '{}'",
                self.name(name),
                self.spell(ty),
                self.spell(old)
            ))
        } else if becomes_static {
            Some(format!("static declaration of '{}' follows a non-static one", self.name(name)))
        } else if changed.contains(EntityFlags::INTERNAL) && !is_function && specs.storage != Storage::Extern {
            Some(format!("non-static declaration of '{}' follows a static one", self.name(name)))
        } else if changed.contains(EntityFlags::THREAD_LOCAL) {
            Some(format!("'{}' is thread-local in only one of its declarations", self.name(name)))
        } else {
            None
        };
        if let Some(message) = fault {
            return Err(self.fail_with_note(loc, message, earlier, "the earlier declaration is here"));
        }
        if !is_compatible && !is_guess {
            warn!(self, Unnamed, loc, "conflicting types for '{}', which a call declared implicitly", self.name(name));
        }
        let ty = if is_compatible { self.types.composite(ty, old) } else { ty };
        let entity = &mut self.globals[id];
        (entity.ty, entity.flags) = (ty, (entity.flags - EntityFlags::IMPLICIT) | flags | EntityFlags::STALE);
        if !is_compatible {
            entity.flags -= EntityFlags::LOOKED_UP | EntityFlags::LIBRARY | EntityFlags::FOLDABLE;
        }
        if !entity.is(EntityFlags::DEFINED) {
            entity.loc = loc;
        }
        Ok(id)
    }

    pub(super) fn rename(&mut self, id: EntityId, symbol: Symbol, loc: Loc) {
        let entity = &mut self.globals[id];
        if entity.symbol == symbol {
        } else if entity.symbol != entity.name || entity.global.is_some() {
            warn!(
                self,
                Pragmas,
                loc,
                "'{}' already has a symbol, so this one is ignored",
                self.name(self.globals[id].name)
            );
        } else {
            entity.symbol = symbol;
        }
    }

    pub(super) fn mark_defined(&mut self, id: EntityId, loc: Loc) -> Checked<()> {
        let entity = &mut self.globals[id];
        let (name, earlier) = (entity.name, std::mem::replace(&mut entity.loc, loc));
        if entity.is(EntityFlags::DEFINED) {
            let message = format!("redefinition of '{}'", self.name(name));
            return Err(self.fail_with_note(loc, message, earlier, "the earlier definition is here"));
        }
        entity.flags |= EntityFlags::DEFINED | EntityFlags::STALE;
        Ok(())
    }

    #[inline]
    pub(super) fn declared_alignment(&mut self, specs: &Specifiers, declarator: &Declarator) -> Option<Align> {
        if specs.alignas.is_some_and(|align| align < self.types.align(declarator.ty)) {
            error!(self, declarator.loc, "'_Alignas' cannot reduce the alignment of '{}'", self.spell(declarator.ty));
        }
        specs.alignas.max(declarator.attributes.align)
    }

    /// `inferred` is an initializer that has already been read.
    fn variable_declaration(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        label: Option<Symbol>,
        inferred: Option<ExprId>,
    ) -> Checked<()> {
        let Declarator { name, loc, ty, .. } = *declarator;
        let (is_local, is_constexpr) = (self.function.is_some(), specs.has(SpecifierFlags::CONSTEXPR));
        let has_initializer = inferred.is_some() || self.eat(T::Eq);
        let is_automatic = is_local && !matches!(specs.storage, Storage::Static | Storage::Extern);
        let fault = match specs.storage {
            Storage::Register if !is_local && label.is_some() => {
                "is a global register variable, which is not supported"
            }
            Storage::Auto | Storage::Register if !is_local => "is at file scope, so it cannot be 'auto' or 'register'",
            Storage::Register if specs.alignas.is_some() => "is 'register', so it cannot have '_Alignas'",
            Storage::Extern if is_local && has_initializer => "is 'extern' in a block, so it cannot be initialized",
            _ if is_automatic && specs.has(SpecifierFlags::THREAD_LOCAL) => "is thread-local, so it must be static",
            _ if is_constexpr && !has_initializer => "is 'constexpr', so it needs an initializer",
            _ if self.types.class(ty) == Class::Void && specs.storage != Storage::Extern => "is declared void",
            _ if is_automatic && !is_constexpr => {
                return self.automatic_variable(specs, declarator, label, has_initializer, inferred);
            }
            _ if self.types.is_variable_length(ty) => "has static storage, so its size must be constant",
            _ => "",
        };
        if !fault.is_empty() {
            bail!(self, loc, "'{}' {fault}", self.name(name));
        }
        let mut flags = EntityFlags::empty();
        flags.set(EntityFlags::THREAD_LOCAL, specs.has(SpecifierFlags::THREAD_LOCAL));
        flags.set(EntityFlags::CONSTEXPR, is_constexpr);
        let is_weakref = declarator.attributes.has(AttributeFlags::WEAKREF);
        flags.set(EntityFlags::TENTATIVE, specs.storage != Storage::Extern && !has_initializer && !is_weakref);
        let is_private = is_local && specs.storage != Storage::Extern;
        let entity = if is_private {
            self.declare_private(specs, declarator, flags)?
        } else {
            self.declare_linked(specs, declarator, flags)?
        };
        if let Some(label) = label {
            self.rename(entity, label, loc);
        }
        if has_initializer {
            if specs.storage == Storage::Extern && !ty.is(crate::types::Quals::CONST) {
                warn!(self, Unnamed, loc, "'{}' is initialized and declared 'extern'", self.name(name));
            }
            self.mark_defined(entity, loc)?;
            self.define_variable(entity, inferred)?;
        } else if is_private {
            self.require_sized(name, ty, loc)?;
        }
        Ok(())
    }

    pub(super) fn define_variable(&mut self, entity: EntityId, value: Option<ExprId>) -> Checked<()> {
        let (ty, data) = self.static_initializer(self.globals[entity].ty, value)?;
        (self.globals[entity].ty, self.globals[entity].definition) = (ty, Some(Box::new(Definition::Data(data))));
        Ok(())
    }

    fn declare_private(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        flags: EntityFlags,
    ) -> Checked<EntityId> {
        let Declarator { name, ty, loc, attributes, .. } = *declarator;
        self.check_new_name(name, loc)?;
        self.check_shadowing(name, loc);
        let entity = self.globals.add(name, ty, loc, flags | EntityFlags::INTERNAL | EntityFlags::PRIVATE);
        self.globals[entity].attributes = attributes;
        self.globals[entity].attributes.align = self.declared_alignment(specs, declarator);
        self.scopes.bind(name, Binding::Entity(entity));
        if self.options.debug_info {
            self.step(StepKind::DeclareStatic(entity), loc);
        }
        Ok(entity)
    }

    #[inline]
    fn require_sized(&mut self, name: Symbol, ty: Type, loc: Loc) -> Checked<()> {
        if !self.types.is_complete(ty) {
            bail!(self, loc, "'{}' has incomplete type '{}'", self.name(name), self.spell(ty));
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
        let Declarator { name, ty, loc, attributes, .. } = *declarator;
        self.check_new_name(name, loc)?;
        self.check_shadowing(name, loc);
        if !has_initializer || self.types.length(ty) != Some(Length::Unknown) {
            self.require_sized(name, ty, loc)?;
        }
        let mut flags = LocalFlags::empty();
        flags.set(LocalFlags::REGISTER, specs.storage == Storage::Register);
        flags.set(LocalFlags::MAYBE_UNUSED, attributes.has(AttributeFlags::UNUSED));
        flags.set(LocalFlags::DEPRECATED, attributes.has(AttributeFlags::DEPRECATED));
        flags.set(LocalFlags::WRITTEN, has_initializer || label.is_some());
        let align = self.declared_alignment(specs, declarator).unwrap_or(Align::BYTE);
        let register = label.filter(|_| specs.storage == Storage::Register).unwrap_or(Symbol::EMPTY);
        let local = self.tree.add_local(Local { name, ty, loc, flags, align, register });
        self.scopes.bind(name, Binding::Local(local));
        if self.options.debug_info {
            self.step(StepKind::Declare(local), loc);
        }
        if self.is_variably_modified(ty) {
            self.variably_modified_variable(local, has_initializer)?;
        }
        if let Some(value) = inferred {
            let value = self.assignment_conversion(value, ty, Purpose::Initialization)?;
            self.step(StepKind::Set(local, value), loc);
        } else if has_initializer {
            self.local_initializer(local)?;
        } else if self.options.auto_init != AutoInit::Uninitialized && !attributes.has(AttributeFlags::UNINITIALIZED) {
            self.step(StepKind::Scrub(local), loc);
        }
        if attributes.has_values() { self.local_attributes(local, declarator) } else { Ok(()) }
    }

    fn variably_modified_variable(&mut self, array: LocalId, has_initializer: bool) -> Checked<()> {
        let Local { ty, loc, .. } = self.tree[array];
        if !self.types.is_variable_length(ty) {
            return self.push_guard(GuardKind::VariablyModified, loc);
        }
        if has_initializer && !(self.at(T::LBrace) && self.peek().kind == T::RBrace) {
            bail!(self, loc, "a variable-length array cannot be initialized");
        }
        let (size, mark) = (self.size_of(ty, loc), self.temporary(Type::VOID_POINTER, loc));
        self.step(StepKind::Allocate { array, size, mark }, loc);
        self.push_guard(GuardKind::VariableArray(mark), loc)
    }

    fn local_attributes(&mut self, local: LocalId, declarator: &Declarator) -> Checked<()> {
        let Declarator { loc, attributes, .. } = *declarator;
        let values: Vec<_> = self.globals.attribute_values.of(attributes).collect();
        if values.iter().any(|value| matches!(value, AttributeValue::Section(_))) {
            bail!(self, loc, "an automatic variable cannot have a section");
        }
        let cleanup = |value| if let AttributeValue::Cleanup(function) = value { Some(function) } else { None };
        let Some(function) = values.into_iter().find_map(cleanup) else { return Ok(()) };
        if self.pp.options.language.exceptions {
            bail!(self, loc, "attribute 'cleanup' is not supported with -fexceptions");
        }
        self.tree[local].flags |= LocalFlags::READ;
        let variable = self.node(ExprKind::Local(local), self.tree[local].ty, loc);
        let (callee, address) = (self.entity_reference(function, loc), self.address_of(variable, loc)?);
        let call = self.call(callee, &mut [address], loc)?;
        self.push_guard(GuardKind::Cleanup(call), loc)
    }

    /// What can be settled only when the whole unit has been read.
    pub(super) fn finish_declarations(&mut self) {
        for (name, target, loc) in std::mem::take(&mut self.pragmas.weak) {
            self.weak_pragma(name, target, loc);
        }

        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if !entity.is(EntityFlags::TENTATIVE) {
                continue;
            }
            let (name, ty, loc) = (entity.name, entity.ty, entity.loc);
            if self.types.length(ty) == Some(Length::Unknown) {
                warn!(self, Unnamed, loc, "array '{}' is assumed to have one element", self.name(name));
                self.globals[id].ty = self.types.array_of(self.types.base(ty), Length::Fixed(1));
            } else {
                let _ = self.require_sized(name, ty, loc);
            }
        }
        if !self.pp.context.diagnostics.has_errors() {
            self.check_static_uses();
        }
    }

    fn weak_pragma(&mut self, name: Symbol, target: Option<Symbol>, loc: Loc) {
        let linked = |name| self.scopes.info(name).linked.expand();
        let entity = match (linked(name), target.and_then(linked)) {
            (Some(entity), _) => entity,
            (None, Some(target)) => {
                let kind = self.globals[target].flags & (EntityFlags::FUNCTION | EntityFlags::THREAD_LOCAL);
                self.new_linked(name, self.globals[target].ty, loc, kind)
            }
            (None, None) => return,
        };
        let entity = &mut self.globals.entities[entity];
        entity.attributes.flags |= AttributeFlags::WEAK;
        if let Some(target) = target {
            entity.flags |= EntityFlags::DEFINED;
            self.globals.attribute_values.add(&mut entity.attributes, AttributeValue::Alias(target));
        }
    }
}
