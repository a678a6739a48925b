//! Function definitions.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::Standard;
use planum_ir::Align;
use planum_target::{OptLevel, Probes, StackProtector};
use smallvec::SmallVec;

use super::declarator::Declarator;
use super::scope::Scope;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::statement::Targets;
use super::storage::InnerBlock;
use super::{Binding, Checker};
use crate::attributes::{AttributeFlags, AttributeValue, RareFlags};
use crate::code_options::CodeOptions;
use crate::globals::{Definition, EntityFlags};
use crate::ids::{EntityId, LocalId};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{
    Body, ExprId, ExprKind, GuardId, LabelFlags, LabelId, Local, LocalFlags, StepKind,
};
use crate::types::{Class, Prototype, Type, TypeFlags};

pub(super) struct Goto {
    pub to: LabelId,
    pub from: Option<GuardId>,
    pub loc: Loc,
}

/// What the statements of the function being read need to know.
pub struct FunctionState {
    pub entity: EntityId,
    pub result: Type,
    pub is_variadic: bool,
    /// The `const` locals that were given a number, which gcc lets the initializers of static ones
    /// read.
    pub constants: Vec<(LocalId, ExprId)>,
    pub(super) guard: Option<GuardId>,
    pub(super) targets: Targets,
    /// `None` in the function's outermost block.
    pub(super) block: Option<InnerBlock>,
    /// How many named labels have been defined.
    pub(super) named_labels: u32,
    /// The `goto`s, to check when all labels are known.
    pub(super) gotos: Vec<Goto>,
    /// It has a `__builtin_setjmp`.
    pub(super) is_entered_again: bool,
}

/// A definition, from its declarator up to its body.
pub struct Heading {
    declarator: Declarator,
    params: SmallVec<[LocalId; 8]>,
}

/// The declarations between an old-style list of names and the body.
pub struct OldStyleList {
    outer: Scope,
    /// How many array sizes were pending before them.
    sizes: usize,
}

pub struct OpenBody {
    outer: Scope,
    params: List<ExprId>,
    first_label: usize,
    /// How many errors there were before it.
    errors: u32,
}

impl Checker<'_> {
    pub fn begin_definition(&mut self, declarator: &Declarator) -> Checked<Heading> {
        let parameters = declarator
            .parameters
            .expect("a definition has a parameter list");
        if parameters.has_unspecified_length {
            bail!(
                self,
                declarator.loc,
                "'[*]' is not allowed in a function's definition"
            );
        }
        let params: SmallVec<[LocalId; 8]> = parameters.locals.of(&self.stacks.param_lists).into();
        for index in parameters.sizes.indices() {
            self.step(StepKind::Evaluate(self.tree.args[index]), declarator.loc);
        }
        Ok(Heading {
            declarator: *declarator,
            params,
        })
    }

    pub fn open_body(&mut self, specs: &Specifiers, heading: &mut Heading) -> Checked<OpenBody> {
        let declarator = &mut heading.declarator;
        if specs.has(SpecifierFlags::IMPLICIT_INT) && self.was_declared_void(declarator.name) {
            let prototype = self.types.prototype(declarator.ty);
            declarator.ty = self.types.function_returning(Type::VOID, prototype);
        }
        let entity = self.define_function(specs, declarator)?;
        let outer = self.scopes.enter();
        self.scopes.restore_prototype();
        let params = self.bind_parameters(&heading.params, declarator.ty)?;
        self.function = Some(FunctionState {
            entity,
            result: self.types.base(declarator.ty),
            is_variadic: self.types.prototype(declarator.ty).variadic,
            constants: Vec::new(),
            guard: None,
            targets: Targets::default(),
            block: None,
            named_labels: 0,
            gotos: Vec::new(),
            is_entered_again: false,
        });
        if self.nesting.depth == 0 {
            self.scopes.labels.clear();
        }
        Ok(OpenBody {
            outer,
            params,
            first_label: self.tree.labels.len(),
            errors: self.context.diagnostics.error_count(),
        })
    }

    /// `end` is the closing brace.
    pub fn close_body(&mut self, open: OpenBody, heading: &Heading, end: Loc) -> (EntityId, Body) {
        self.leave_guards(None, end);
        self.scopes.leave(open.outer);
        let state = self.function.take().expect("the body has just been read");
        let nest = self.nesting.current;
        // Where a jump from a callee lands, all variables have their latest values.
        if state.is_entered_again || nest.is_some_and(|nest| !self.tree[nest].escapes.is_empty()) {
            self.code.recorded.level = Some(OptLevel::O0);
        }
        let body = Body {
            nest,
            ty: heading.declarator.ty,
            options: self.code,
            params: open.params,
            steps: List::pop_from(
                &mut self.tree.steps,
                &mut self.stacks.steps,
                self.first_step,
            ),
            locals: List::since(&self.tree.locals, self.first_local),
            labels: List::since(&self.tree.labels, open.first_label),
            loc: heading.declarator.loc,
            end,
        };
        if open.errors == self.context.diagnostics.error_count() {
            self.check_labels(&body, &state);
            if self.nesting.depth == 0 {
                self.check_unused_locals(&body, &heading.params);
            }
        }
        if let Some(root) = nest
            && self.nesting.depth == 0
        {
            self.settle_nested(root);
        }
        (state.entity, body)
    }

    fn define_function(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<EntityId> {
        let Declarator { name, ty, loc, .. } = *declarator;
        let result = self.types.base(ty);
        if !self.types.is_complete(result) && self.types.class(result) != Class::Void {
            bail!(
                self,
                loc,
                "'{}' returns the incomplete type '{}'",
                self.name(name),
                self.spell(result)
            );
        }
        let is_nested = self.nesting.depth > 0;
        let earlier = self.scopes.info(name).linked.expand();
        let had_prototype = is_nested || earlier.is_some_and(|entity| self.has_prototype(entity));
        if !had_prototype {
            self.check_strict_prototype(declarator);
            let is_public = specs.storage != Storage::Static && !specs.has(SpecifierFlags::INLINE);
            if is_public
                && self.context.may_warn(Warning::MissingPrototypes)
                && self.name(name) != "main"
            {
                warn!(
                    self,
                    MissingPrototypes,
                    loc,
                    "no previous prototype for '{}'",
                    self.name(name)
                );
            }
        }
        let id = if is_nested {
            self.declare_nested(specs, declarator)?
        } else {
            self.declare_function(specs, declarator)?
        };
        let is_extern_inline =
            specs.storage == Storage::Extern && specs.has(SpecifierFlags::INLINE);
        if !is_extern_inline {
            self.drop_gnu_inline_body(id);
        }
        self.mark_defined(id, loc)?;
        let entity = &mut self.globals[id];
        entity
            .flags
            .set(EntityFlags::EXTERN_INLINE, is_extern_inline);
        if self.context.options().language.gnu89_inline {
            entity.attributes.flags |= AttributeFlags::GNU_INLINE;
        }
        self.code = self.options_of(id);
        self.exempt_from_probes(id, specs, loc);
        let attributes = &mut self.globals[id].attributes;
        if self.options.keeps_inline_functions
            && specs.has(SpecifierFlags::INLINE)
            && specs.storage == Storage::Static
            && !attributes.has(AttributeFlags::ALWAYS_INLINE)
        {
            attributes.flags |= AttributeFlags::USED;
        }
        if !self.code.may_be_inlined && !attributes.has(AttributeFlags::ALWAYS_INLINE) {
            attributes.flags |= AttributeFlags::NO_INLINE;
        }
        if self.code.align > Align::BYTE {
            attributes.align = attributes.align.max(Some(self.code.align));
        }
        Ok(id)
    }

    /// Takes from the function's probes those that its attributes or the flags exempt it from.
    #[inline]
    fn exempt_from_probes(&mut self, id: EntityId, specs: &Specifiers, loc: Loc) {
        if self.code.probes.is_empty() {
            return;
        }
        let sources = &self.context.sources;
        let name = self.name(self.globals[id].name);
        let path = sources
            .position(loc)
            .map(|position| sources.file_name(position.file));
        let path = String::from_utf8_lossy(path.unwrap_or_default());
        let mut exempted = Probes::empty();
        let has_part = |text: &str, parts: &[String]| parts.iter().any(|part| text.contains(part));
        if has_part(name, &self.options.unhooked_functions)
            || has_part(&path, &self.options.unhooked_files)
        {
            exempted |= Probes::FUNCTION_HOOKS;
        }
        // These are no lines of the program, and those of the compiler's headers are in no file.
        if specs.has(SpecifierFlags::INLINE) && sources.is_system(loc) {
            exempted |= Probes::ARC_COUNTS;
        }
        let entity = &mut self.globals.entities[id];
        self.globals
            .attribute_values
            .add(&mut entity.attributes, AttributeValue::Exempt(exempted));
        let exempted = self.globals.exemptions(id) & self.code.probes;
        self.code.probes -= exempted;
        // Inlined code gets the probes that are added to its caller after optimizing.
        if exempted.intersects(Probes::ADDRESS | Probes::THREAD | Probes::TRACES) {
            self.code.may_be_inlined = false;
        }
    }

    fn options_of(&self, function: EntityId) -> CodeOptions {
        let mut options = self.pragmas.code;
        options.recorded.fixed_registers |= self.fixed_registers;
        let attributes = self.globals[function].attributes;
        if attributes.has_values() {
            let newest_first: Vec<_> = self.globals.values_of(function).collect();
            for value in newest_first.into_iter().rev() {
                if let AttributeValue::Optimize(words) = value {
                    for word in self.name(words).split(',') {
                        // Any fault was reported where the attribute stands.
                        _ = options.obey(word);
                    }
                }
                if let AttributeValue::Rules(rules) = value {
                    options.recorded.rules |= rules;
                }
                if let AttributeValue::Target(words) = value {
                    _ = options.obey_target(self.target, self.name(words));
                }
            }
        }
        if attributes.has(AttributeFlags::STACK_PROTECT)
            && options.stack_protector() != StackProtector::Off
        {
            options.recorded.stack_protector = Some(StackProtector::All);
        }
        options
    }

    /// Old programs declare `void f();` and then define `f` with no type, which gcc allows.
    fn was_declared_void(&self, name: Symbol) -> bool {
        let earlier = self
            .scopes
            .info(name)
            .linked
            .map(|entity| &self.globals[entity]);
        earlier.is_some_and(|entity| {
            entity.is(EntityFlags::FUNCTION)
                && self.types.class(self.types.base(entity.ty)) == Class::Void
        })
    }

    fn has_prototype(&self, entity: EntityId) -> bool {
        let entity = &self.globals[entity];
        entity.is(EntityFlags::FUNCTION)
            && !entity.is(EntityFlags::IMPLICIT)
            && self.types.prototype(entity.ty).is_declared
    }

    /// Whether its body is one that gcc's old rules allow another to replace.
    pub(super) fn has_gnu_inline_body(&self, entity: EntityId) -> bool {
        let entity = &self.globals[entity];
        entity.is(EntityFlags::EXTERN_INLINE) && entity.attributes.has(AttributeFlags::GNU_INLINE)
    }

    pub(super) fn drop_gnu_inline_body(&mut self, entity: EntityId) {
        if self.has_gnu_inline_body(entity) {
            self.globals[entity].flags -= EntityFlags::DEFINED | EntityFlags::EXTERN_INLINE;
            self.globals[entity].definition = None;
        }
    }

    /// `None` if the definition has a prototype.
    pub fn open_old_style_list(&mut self, heading: &Heading) -> Option<OldStyleList> {
        if self.types.prototype(heading.declarator.ty).is_declared {
            return None;
        }
        let outer = self.scopes.enter();
        for &param in &heading.params {
            self.scopes
                .bind(self.tree[param].name, Binding::Local(param));
        }
        Some(OldStyleList {
            outer,
            sizes: self.pending_sizes(),
        })
    }

    /// For a declarator in an old-style list.
    pub fn give_parameter_type(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<()> {
        let Declarator { name, loc, .. } = *declarator;
        let (ty, flags) = self.parameter_type(specs, declarator)?;
        match self.scopes.lookup_here(name) {
            Binding::Local(param) if self.tree[param].flags.contains(LocalFlags::UNTYPED) => {
                let param = &mut self.tree[param];
                param.ty = ty;
                param.flags = (param.flags - LocalFlags::UNTYPED) | flags;
                Ok(())
            }
            Binding::None => bail!(self, loc, "there is no parameter '{}'", self.name(name)),
            _ => self.check_new_name(name, loc),
        }
    }

    /// Gives the function the type that its parameters' declarations make.
    pub fn close_old_style_list(
        &mut self,
        list: OldStyleList,
        heading: &mut Heading,
    ) -> Checked<()> {
        for size in self.stacks.sizes.split_off(list.sizes) {
            self.step(StepKind::Evaluate(size), heading.declarator.loc);
        }
        self.scopes.save_prototype(list.outer);
        self.scopes.leave(list.outer);
        let mut promoted = SmallVec::<[Type; 8]>::new();
        for &param in &heading.params {
            let Local {
                name,
                ty,
                loc,
                flags,
                ..
            } = self.tree[param];
            if flags.contains(LocalFlags::UNTYPED) {
                self.warn_implicit_int(name, loc);
            }
            promoted.push(self.types.argument_type(ty));
        }
        let prototype = match self.scopes.info(heading.declarator.name).linked.expand() {
            Some(earlier) if self.nesting.depth == 0 && self.has_prototype(earlier) => {
                self.matching_prototype(earlier, heading, &promoted)?
            }
            _ => Prototype {
                params: List::append(&mut self.types.params, &promoted),
                variadic: false,
                is_declared: false,
                is_microsoft: self.types.prototype(heading.declarator.ty).is_microsoft,
            },
        };
        let result = self.types.base(heading.declarator.ty);
        heading.declarator.ty = self.types.function_returning(result, prototype);
        Ok(())
    }

    /// As in gcc, an earlier prototype may name the parameters' own types or the promoted ones.
    fn matching_prototype(
        &mut self,
        earlier: EntityId,
        heading: &Heading,
        promoted: &[Type],
    ) -> Checked<Prototype> {
        let prototype = self.types.prototype(self.globals[earlier].ty);
        let declared = prototype.params.of(&self.types.params);
        let matches = |(index, &ty): (usize, &Type)| {
            let own = self.tree[heading.params[index]].ty;
            self.types.compatible_unqualified(ty, own) || self.types.compatible(ty, promoted[index])
        };
        if declared.len() == promoted.len() && declared.iter().enumerate().all(matches) {
            return Ok(prototype);
        }
        let Declarator { name, loc, .. } = heading.declarator;
        let message = format!(
            "the parameters of '{}' do not match its prototype",
            self.name(name)
        );
        Err(self.fail_with_note(
            loc,
            message,
            self.globals[earlier].loc,
            "the prototype is here",
        ))
    }

    fn bind_parameters(&mut self, params: &[LocalId], function: Type) -> Checked<List<ExprId>> {
        let first = self.tree.args.len();
        for (&param, index) in params
            .iter()
            .zip(self.types.prototype(function).params.indices())
        {
            let Local { name, ty, loc, .. } = self.tree[param];
            if !self.types.is_complete(ty) {
                bail!(
                    self,
                    loc,
                    "parameter '{}' has incomplete type '{}'",
                    self.name(name),
                    self.spell(ty)
                );
            }
            if name == Symbol::EMPTY {
                self.needs_standard(Standard::C23, loc, "an unnamed parameter in a definition");
            } else {
                self.check_shadowing(name, loc);
                self.scopes.bind(name, Binding::Local(param));
            }
            let declared = self.types.params[index];
            let transparent = self
                .types
                .has(declared, TypeFlags::TRANSPARENT)
                .then(|| self.transparent_member(declared));
            let passed = self.node(
                ExprKind::Local(param),
                transparent.flatten().unwrap_or(declared),
                loc,
            );
            self.tree.args.push(passed);
        }
        Ok(List::since(&self.tree.args, first))
    }

    fn check_labels(&mut self, body: &Body, state: &FunctionState) {
        if state.named_labels == 0 && state.gotos.is_empty() && self.scopes.labels.is_empty() {
            return;
        }
        for index in body.labels.indices() {
            let label = self.tree.labels[index];
            if label.depth != self.nesting.depth {
                continue;
            }
            if label.entity.is_some() {
                self.note_bypassed_storage(None, label.guard);
            }
            match (
                label.flags.contains(LabelFlags::DEFINED),
                label.flags.contains(LabelFlags::USED),
            ) {
                _ if label.name == Symbol::EMPTY => {}
                (false, true) => {
                    error!(
                        self,
                        label.loc,
                        "label '{}' is used but not defined",
                        self.name(label.name)
                    );
                }
                (_, false) => warn!(
                    self,
                    UnusedLabel,
                    label.loc,
                    "label '{}' is not used",
                    self.name(label.name)
                ),
                (true, true) => {}
            }
        }
        for &Goto { to, from, loc } in &state.gotos {
            _ = self.check_jump(from, self.tree[to].guard, loc);
        }
    }

    /// Offers the body to be lowered now, or keeps it until it is known whether it is needed.
    pub fn finish_function(&mut self, (id, body): (EntityId, Body)) {
        let entity = &self.globals[id];
        if entity.attributes.rare.contains(RareFlags::NAKED) {
            return self.define_naked(id, &body);
        }
        if entity.attributes.has_values()
            && let Some(targets) = self.clone_targets(id)
        {
            return self.define_clones(id, &body, &targets);
        }
        let is_always_inline = entity.attributes.has(AttributeFlags::ALWAYS_INLINE);
        let is_needed = if entity.is(EntityFlags::NESTED) {
            false
        } else if entity.is(EntityFlags::INTERNAL) {
            !(entity.is(EntityFlags::INLINE) || is_always_inline)
                || entity.global.is_some()
                || self.globals.is_kept(id)
        } else {
            entity.has_external_definition()
        };
        if !is_needed {
            self.globals[id].definition = Some(Box::new(Definition::Body(body)));
            self.keeps_tree = true;
        } else {
            self.finished = Some((id, body));
        }
    }

    #[inline]
    pub fn take_finished_function(&mut self) -> Option<(EntityId, Body)> {
        self.finished.take()
    }
}
