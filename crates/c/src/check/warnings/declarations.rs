//! Warnings about declarations and statements.

use planum_base::{Loc, Symbol, Warning};
use rustc_hash::FxHashSet;

use crate::attributes::{AttributeFlags, AttributeValue, Availability};
use crate::check::{Binding, Checker};
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::list::List;
use crate::tree::{Body, CaseRange, Local, LocalFlags};
use crate::types::{Quals, Type, TypeFlags};

impl Checker<'_> {
    /// Reports the use of a name that is deprecated or unavailable.
    #[inline]
    pub fn check_use(&mut self, name: Symbol, availability: Availability, loc: Loc) {
        if availability != Availability::Available {
            self.report_use(name, availability, None, loc);
        }
    }

    #[cold]
    pub(in crate::check) fn report_use(
        &mut self,
        name: Symbol,
        availability: Availability,
        entity: Option<EntityId>,
        loc: Loc,
    ) {
        if availability == Availability::Unavailable {
            error!(self, loc, "'{}' is unavailable", self.name(name));
            return;
        }
        let note = entity.and_then(|entity| {
            self.globals
                .values_of(entity)
                .find_map(|value| match value {
                    AttributeValue::DeprecationNote(note) => {
                        Some(format!(": {}", self.globals.string_text(note)))
                    }
                    _ => None,
                })
        });
        warn!(
            self,
            DeprecatedDeclarations,
            loc,
            "'{}' is deprecated{}",
            self.name(name),
            note.unwrap_or_default()
        );
    }

    #[inline]
    pub(in crate::check) fn check_shadowing(&mut self, name: Symbol, loc: Loc) {
        if !self.context.may_warn(Warning::Shadow) {
            return;
        }
        let what = match self.scopes.lookup(name) {
            Binding::Local(local) if self.tree[local].flags.contains(LocalFlags::PARAMETER) => {
                "a parameter"
            }
            Binding::Local(_) => "a local variable",
            Binding::Entity(entity) if self.globals[entity].is(EntityFlags::FUNCTION) => return,
            Binding::Entity(entity) if self.context.sources.is_system(self.globals[entity].loc) => {
                return;
            }
            Binding::Entity(_) => "a static variable",
            Binding::Typedef { .. } | Binding::Enumerator(_) => "an outer declaration",
            _ => return,
        };
        warn!(self, Shadow, loc, "'{}' shadows {what}", self.name(name));
    }

    pub(in crate::check) fn check_unused_locals(&mut self, body: &Body, params: &[LocalId]) {
        let warnings = [
            Warning::UnusedVariable,
            Warning::UnusedButSetVariable,
            Warning::UnusedParameter,
        ];
        if !warnings
            .into_iter()
            .any(|warning| self.context.may_warn(warning))
        {
            return;
        }
        for index in body.locals.indices() {
            let Local {
                name,
                ty,
                loc,
                flags,
                ..
            } = self.tree.locals[index];
            if name == Symbol::EMPTY
                || flags.intersects(LocalFlags::READ | LocalFlags::MAYBE_UNUSED)
                || self.types.has(ty, TypeFlags::MAYBE_UNUSED)
            {
                continue;
            }
            match (
                flags.contains(LocalFlags::PARAMETER),
                flags.contains(LocalFlags::ASSIGNED),
            ) {
                (false, false) => warn!(
                    self,
                    UnusedVariable,
                    loc,
                    "variable '{}' is not used",
                    self.name(name)
                ),
                (false, true) => {
                    warn!(
                        self,
                        UnusedButSetVariable,
                        loc,
                        "variable '{}' is set but not used",
                        self.name(name)
                    )
                }
                (true, false) if params.contains(&LocalId::from_u32(index as u32)) => {
                    warn!(
                        self,
                        UnusedParameter,
                        loc,
                        "parameter '{}' is not used",
                        self.name(name)
                    );
                }
                (true, _) => {}
            }
        }
    }

    /// Static functions and variables that are never used, or never defined.
    pub(in crate::check) fn check_static_uses(&mut self) {
        let mut aliased: Option<FxHashSet<Symbol>> = None;
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if !entity.is(EntityFlags::INTERNAL)
                || entity.is(EntityFlags::LABEL | EntityFlags::IN_ASSEMBLY)
                || entity.attributes.has(AttributeFlags::WEAKREF)
            {
                continue;
            }
            let name = entity.name;
            let loc = entity.loc;
            let is_function = entity.is(EntityFlags::FUNCTION);
            if is_function && !entity.is(EntityFlags::DEFINED) && entity.global.is_some() {
                tolerate!(
                    self,
                    Unnamed,
                    loc,
                    "'{}' is used but never defined",
                    self.name(name)
                );
                continue;
            }
            let warning = match entity.ty.is(Quals::CONST) {
                _ if is_function => Warning::UnusedFunction,
                true => Warning::UnusedConstVariable,
                false => Warning::UnusedVariable,
            };
            if entity.is(EntityFlags::NAMED | EntityFlags::INLINE)
                || !self.context.warns_at(warning, loc)
                || self.may_go_unused(id)
            {
                continue;
            }
            let targets = || {
                self.globals
                    .entities
                    .keys()
                    .filter_map(|alias| self.globals.alias_target(alias))
                    .collect()
            };
            if !aliased.get_or_insert_with(targets).contains(&entity.symbol) {
                let state = if is_function && !entity.is(EntityFlags::DEFINED) {
                    "declared static but never defined"
                } else {
                    "defined but not used"
                };
                let message = format!("'{}' is {state}", self.name(name));
                self.context.warn(warning, loc, message);
            }
        }
    }

    fn may_go_unused(&self, id: EntityId) -> bool {
        let entity = &self.globals[id];
        let is_in_header = self
            .context
            .sources
            .inclusion(entity.loc)
            .is_some_and(|file| file.included_from() != Loc::NONE);
        entity.attributes.has(AttributeFlags::UNUSED)
            || self.globals.is_kept(id)
            || self.types.has(entity.ty, TypeFlags::MAYBE_UNUSED)
            || entity.ty.is(Quals::VOLATILE)
            || entity.ty.is(Quals::CONST) && (is_in_header || entity.is(EntityFlags::CONSTEXPR))
    }

    /// `promoted` is the type of the sorted cases.
    pub(in crate::check) fn check_enum_switch(
        &mut self,
        ty: Type,
        promoted: Type,
        cases: List<CaseRange>,
        has_default: bool,
        loc: Loc,
    ) {
        let Some(enumerators) = self
            .types
            .tag(ty)
            .map(|tag| tag.enumerators)
            .filter(|list| !list.is_empty())
        else {
            return;
        };
        let mut values = FxHashSet::default();
        for index in enumerators.indices() {
            let value = self.types.wrap(
                promoted,
                self.types.value_of(&self.types.enumerators[index]),
            );
            let cases = cases.of(&self.tree.cases);
            let next = cases.get(cases.partition_point(|case| (case.high.get() as i128) < value));
            let is_handled = next.is_some_and(|case| case.low.get() as i128 <= value);
            if values.insert(value)
                && !is_handled
                && !has_default
                && !self.types.enumerators[index].is_marked_unused
            {
                warn!(
                    self,
                    Switch,
                    loc,
                    "this switch does not handle '{}'",
                    self.name(self.types.enumerators[index].name)
                );
            }
        }
        for index in cases.indices() {
            let CaseRange { low, loc, .. } = self.tree.cases[index];
            if !values.contains(&(low.get() as i128)) {
                warn!(
                    self,
                    Switch,
                    loc,
                    "{} is not a value of '{}'",
                    low.get() as i128,
                    self.spell(ty.unqualified())
                );
            }
        }
    }

    pub(in crate::check) fn has_weak_pragmas(&self) -> bool {
        !self.pragmas.weak.is_empty()
    }
}
