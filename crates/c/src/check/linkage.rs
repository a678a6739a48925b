//! Functions and variables with linkage: how each declaration joins the earlier ones (C11 6.2.2).

use planum_base::{Loc, Symbol};

use super::declarator::Declarator;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Checker};
use crate::attributes::{AttributeFlags, AttributeValue, RareFlags};
use crate::globals::EntityFlags;
use crate::ids::EntityId;
use crate::report::Checked;
use crate::types::{Class, Length, Type};

impl Checker<'_> {
    pub(super) fn declare_function(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<EntityId> {
        let is_local = self.function.is_some();
        if is_local && specs.storage == Storage::Auto {
            return self.announce_nested(specs, declarator);
        }
        if matches!(
            specs.storage,
            Storage::Auto | Storage::Register | Storage::Typedef
        ) || specs.storage == Storage::Static && is_local
            || specs.has(SpecifierFlags::THREAD_LOCAL | SpecifierFlags::CONSTEXPR)
            || specs.has(SpecifierFlags::ALIGNAS)
        {
            bail!(
                self,
                declarator.loc,
                "invalid specifier for function '{}'",
                self.name(declarator.name)
            );
        }
        let is_inline = specs.has(SpecifierFlags::INLINE);
        let is_extern = specs.storage == Storage::Extern;
        let mut flags = EntityFlags::FUNCTION;
        flags.set(EntityFlags::INLINE, is_inline);
        flags.set(EntityFlags::PLAIN_INLINE, is_inline && !is_extern);
        flags.set(
            EntityFlags::C99_EXTERNAL,
            !is_local && (!is_inline || is_extern),
        );
        self.declare_linked(specs, declarator, flags)
    }

    /// Declares a function or variable that has linkage.
    pub(super) fn declare_linked(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
        mut flags: EntityFlags,
    ) -> Checked<EntityId> {
        let Declarator {
            name,
            ty,
            loc,
            mut attributes,
            ..
        } = *declarator;
        let linked = self.scopes.info(name).linked.expand();
        match self.scopes.lookup_here(name) {
            Binding::None => {}
            Binding::Entity(entity) if Some(entity) == linked => {}
            earlier => return Err(self.redeclared(name, loc, earlier)),
        }
        if self.is_variably_modified(ty) {
            bail!(
                self,
                loc,
                "'{}' has linkage, so its type cannot be variably modified",
                self.name(name)
            );
        }
        flags.set(
            EntityFlags::INTERNAL,
            specs.storage == Storage::Static || specs.has(SpecifierFlags::CONSTEXPR),
        );
        attributes.align = self.declared_alignment(specs, declarator);
        let entity = match linked {
            Some(entity) => self.redeclare(entity, specs, declarator, flags)?,
            None => self.new_linked(name, ty, loc, flags),
        };
        if attributes.has_values() || !self.pragmas.visibility.is_empty() {
            self.apply_linkage_attributes(entity, declarator)?;
        }
        if attributes.has(AttributeFlags::WEAK) && self.globals[entity].is(EntityFlags::INTERNAL) {
            bail!(
                self,
                loc,
                "weak declaration of '{}' must not be static",
                self.name(name)
            );
        }
        if attributes.has(AttributeFlags::WEAKREF)
            && !self.globals[entity].is(EntityFlags::INTERNAL)
        {
            bail!(self, loc, "weakref '{}' must be static", self.name(name));
        }
        let globals = &mut self.globals;
        globals
            .attribute_values
            .merge(&mut globals.entities[entity].attributes, attributes);
        self.scopes.bind(name, Binding::Entity(entity));
        if attributes.rare.contains(RareFlags::INDIRECT) {
            self.define_indirect(entity, loc)?;
        }
        Ok(entity)
    }

    pub(super) fn new_linked(
        &mut self,
        name: Symbol,
        ty: Type,
        loc: Loc,
        flags: EntityFlags,
    ) -> EntityId {
        let entity = self.globals.add(name, ty, loc, flags);
        self.scopes.info_mut(name).linked = entity.into();
        if let Some(&symbol) = self.pragmas.renamed.get(&name) {
            self.globals[entity].symbol = symbol;
        }
        entity
    }

    fn apply_linkage_attributes(
        &mut self,
        entity: EntityId,
        declarator: &Declarator,
    ) -> Checked<()> {
        if self.globals[entity].is(EntityFlags::FUNCTION) {
            self.check_format_attribute(declarator.ty, declarator.attributes, declarator.loc);
        }
        let section = |attributes| {
            self.globals
                .attribute_values
                .of(attributes)
                .find(|value| matches!(value, AttributeValue::Section(_)))
        };
        if let (Some(new), Some(old)) = (
            section(declarator.attributes),
            section(self.globals[entity].attributes),
        ) && new != old
        {
            bail!(
                self,
                declarator.loc,
                "'{}' was declared in another section",
                self.name(declarator.name)
            );
        }
        let values = &mut self.globals.attribute_values;
        let is_alias = values
            .of(declarator.attributes)
            .any(|value| matches!(value, AttributeValue::Alias(_)));
        let attributes = &mut self.globals.entities[entity].attributes;
        if let Some(&visibility) = self.pragmas.visibility.last()
            && !values
                .of(*attributes)
                .any(|value| matches!(value, AttributeValue::Visibility(_)))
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
        let old = self.globals[id].ty;
        let old_flags = self.globals[id].flags;
        let earlier = self.globals[id].loc;
        let changed = old_flags ^ flags;
        let is_function = flags.contains(EntityFlags::FUNCTION);
        let is_guess = old_flags.contains(EntityFlags::IMPLICIT | EntityFlags::LIBRARY);
        let becomes_static =
            flags.contains(EntityFlags::INTERNAL) && changed.contains(EntityFlags::INTERNAL);
        if is_guess && (becomes_static || !is_function)
            || becomes_static && self.has_gnu_inline_body(id)
        {
            return Ok(self.new_linked(name, ty, loc, flags));
        }
        let is_compatible = self.types.compatible(old, ty) && !self.adds_parameters(id, ty);
        let only_returns_void = || self.types.class(self.types.base(ty)) == Class::Void;
        let fault = if changed.contains(EntityFlags::FUNCTION) {
            Some(format!(
                "'{}' is redeclared as a different kind of symbol",
                self.name(name)
            ))
        } else if !(is_compatible
            || is_guess
            || old_flags.contains(EntityFlags::IMPLICIT) && only_returns_void())
        {
            Some(format!(
                "conflicting types for '{}': '{}', but earlier '{}'",
                self.name(name),
                self.spell(ty),
                self.spell(old)
            ))
        } else if becomes_static {
            Some(format!(
                "static declaration of '{}' follows a non-static one",
                self.name(name)
            ))
        } else if changed.contains(EntityFlags::INTERNAL)
            && !is_function
            && specs.storage != Storage::Extern
        {
            Some(format!(
                "non-static declaration of '{}' follows a static one",
                self.name(name)
            ))
        } else if changed.contains(EntityFlags::THREAD_LOCAL) {
            Some(format!(
                "'{}' is thread-local in only one of its declarations",
                self.name(name)
            ))
        } else {
            None
        };
        if let Some(message) = fault {
            return Err(self.fail_with_note(
                loc,
                message,
                earlier,
                "the earlier declaration is here",
            ));
        }
        if !is_compatible && !is_guess {
            warn!(
                self,
                Unnamed,
                loc,
                "conflicting types for '{}', which a call declared implicitly",
                self.name(name)
            );
        }
        let ty = if is_compatible {
            self.types.composite(ty, old)
        } else {
            ty
        };
        let entity = &mut self.globals[id];
        entity.ty = ty;
        entity.flags = (entity.flags - EntityFlags::IMPLICIT) | flags | EntityFlags::STALE;
        if !is_compatible {
            entity.flags -= EntityFlags::LOOKED_UP | EntityFlags::LIBRARY | EntityFlags::FOLDABLE;
        }
        if !entity.is(EntityFlags::DEFINED) {
            entity.loc = loc;
        }
        Ok(id)
    }

    /// The empty parentheses of a definition, unlike those of a declaration, say that there are no
    /// parameters.
    fn adds_parameters(&self, id: EntityId, ty: Type) -> bool {
        let entity = &self.globals[id];
        entity
            .flags
            .contains(EntityFlags::FUNCTION | EntityFlags::DEFINED)
            && self.types.prototype(entity.ty).params.is_empty()
            && !self.types.prototype(ty).params.is_empty()
            && self.globals.alias_target(id).is_none()
            && !self.has_gnu_inline_body(id)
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
        let name = entity.name;
        let earlier = std::mem::replace(&mut entity.loc, loc);
        if entity.is(EntityFlags::DEFINED) {
            let message = format!("redefinition of '{}'", self.name(name));
            return Err(self.fail_with_note(
                loc,
                message,
                earlier,
                "the earlier definition is here",
            ));
        }
        entity.flags |= EntityFlags::DEFINED | EntityFlags::STALE;
        if entity.rank == planum_ir::Rank::default() {
            self.globals[id].rank = self.globals.next_rank();
        }
        Ok(())
    }

    /// What can be settled only when the whole unit has been read.
    pub fn finish_declarations(&mut self) {
        self.keep_resolvers();
        for (name, target, loc) in std::mem::take(&mut self.pragmas.weak) {
            self.weak_pragma(name, target, loc);
        }

        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if !entity.is(EntityFlags::TENTATIVE) {
                continue;
            }
            let name = entity.name;
            let ty = entity.ty;
            let loc = entity.loc;
            if self.types.length(ty) == Some(Length::Unknown) {
                warn!(
                    self,
                    Unnamed,
                    loc,
                    "array '{}' is assumed to have one element",
                    self.name(name)
                );
                self.globals[id].ty = self.types.array_of(self.types.base(ty), Length::Fixed(1));
            } else {
                let _ = self.require_sized(name, ty, loc);
            }
        }
        if !self.context.diagnostics.has_errors() {
            self.check_static_uses();
        }
    }

    fn weak_pragma(&mut self, name: Symbol, target: Option<Symbol>, loc: Loc) {
        let linked = |name| self.scopes.info(name).linked.expand();
        let entity = match (linked(name), target.and_then(linked)) {
            (Some(entity), _) => entity,
            (None, Some(target)) => {
                let kind = self.globals[target].flags
                    & (EntityFlags::FUNCTION | EntityFlags::THREAD_LOCAL);
                self.new_linked(name, self.globals[target].ty, loc, kind)
            }
            (None, None) => return,
        };
        let entity = &mut self.globals.entities[entity];
        entity.attributes.flags |= AttributeFlags::WEAK;
        if let Some(target) = target {
            entity.flags |= EntityFlags::DEFINED;
            self.globals
                .attribute_values
                .add(&mut entity.attributes, AttributeValue::Alias(target));
        }
    }
}
