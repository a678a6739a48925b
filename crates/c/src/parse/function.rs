//! Function definitions.

use planum_base::{Loc, Symbol, Warning};
use planum_cpp::{Standard, TokenKind as T};
use smallvec::SmallVec;

use super::declarator::{Declarator, Naming};
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::statement::Targets;
use super::storage::InnerBlock;
use super::{Binding, Parser};
use crate::attributes::AttributeFlags;
use crate::attributes::AttributeValue;
use crate::code_options::CodeOptions;
use crate::globals::{Definition, EntityFlags, EntityId};
use crate::list::List;
use crate::report::Checked;
use crate::tree::{
    Body, ExprId, ExprKind, GuardId, LabelFlags, LabelId, Local, LocalFlags, LocalId, StepKind,
};
use crate::types::{Class, Prototype, Type, TypeFlags};
use planum_ir::Align;
use planum_target::StackProtector;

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
    /// The first token of the latest expression statement.
    pub(super) statement_start: Loc,
}

impl Parser<'_> {
    pub(super) fn function_definition(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<()> {
        let mut declarator = *declarator;
        let parameters = declarator
            .parameters
            .expect("a definition has a parameter list");
        if self.function.is_some() {
            bail!(self, declarator.loc, "nested functions are not supported");
        }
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
        if !self.types.prototype(declarator.ty).is_declared {
            declarator.ty = self.old_style_parameters(&declarator, &params)?;
        }
        if specs.has(SpecifierFlags::IMPLICIT_INT) && self.was_declared_void(declarator.name) {
            declarator.ty = self
                .types
                .function_returning(Type::VOID, self.types.prototype(declarator.ty));
        }
        let entity = self.define_function(specs, &declarator)?;
        let body = self.function_body(entity, &declarator, &params)?;
        self.finish_function(entity, body);
        Ok(())
    }

    fn function_body(
        &mut self,
        entity: EntityId,
        declarator: &Declarator,
        params: &[LocalId],
    ) -> Checked<Body> {
        let (first_local, first_label) = (self.first_local, self.tree.labels.len());
        let outer = self.scopes.enter();
        self.scopes.restore_prototype();
        let passed = self.bind_parameters(params, declarator.ty)?;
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
            statement_start: Loc::NONE,
        });
        self.scopes.labels.clear();
        let errors = self.pp.context.diagnostics.error_count();
        self.open_brace()?;
        self.block_items();
        self.leave_guards(None, self.token.loc);
        self.scopes.leave(outer);
        let state = self.function.take().expect("the body has just been read");
        let body = Body {
            ty: declarator.ty,
            options: self.code,
            params: passed,
            steps: List::pop_from(&mut self.tree.steps, &mut self.stacks.steps, 0),
            locals: List::since(&self.tree.locals, first_local),
            labels: List::since(&self.tree.labels, first_label),
            loc: declarator.loc,
            end: self.token.loc,
        };
        if errors == self.pp.context.diagnostics.error_count() {
            self.check_labels(&body, &state);
            self.check_unused_locals(&body, params);
        }
        self.close_brace()?;
        Ok(body)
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
        let earlier = self.scopes.info(name).linked.expand();
        let had_prototype = earlier.is_some_and(|entity| self.has_prototype(entity));
        if !had_prototype {
            self.check_strict_prototype(declarator);
            let is_public = specs.storage != Storage::Static && !specs.has(SpecifierFlags::INLINE);
            if is_public
                && self.pp.context.may_warn(Warning::MissingPrototypes)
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
        let id = self.declare_function(specs, declarator)?;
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
        if self.pp.options.language.gnu89_inline {
            entity.attributes.flags |= AttributeFlags::GNU_INLINE;
        }
        self.code = self.options_of(id);
        let attributes = &mut self.globals[id].attributes;
        if !self.code.may_be_inlined && !attributes.has(AttributeFlags::ALWAYS_INLINE) {
            attributes.flags |= AttributeFlags::NO_INLINE;
        }
        if self.code.align > Align::BYTE {
            attributes.align = attributes.align.max(Some(self.code.align));
        }
        Ok(id)
    }

    fn options_of(&self, function: EntityId) -> CodeOptions {
        let mut options = self.pragmas.code;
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

    /// Reads the declarations between an identifier list and the body, and gives the function's
    /// type.
    fn old_style_parameters(&mut self, function: &Declarator, params: &[LocalId]) -> Checked<Type> {
        let outer = self.scopes.enter();
        for &param in params {
            self.scopes
                .bind(self.tree[param].name, Binding::Local(param));
        }
        let sizes = self.pending_sizes();
        while !self.at(T::LBrace) {
            self.in_mode(
                super::Mode {
                    in_prototype: true,
                    ..self.mode
                },
                Self::old_style_declaration,
            )?;
        }
        for size in self.stacks.sizes.split_off(sizes) {
            self.step(StepKind::Evaluate(size), function.loc);
        }
        self.scopes.save_prototype(outer);
        self.scopes.leave(outer);
        let mut promoted = SmallVec::<[Type; 8]>::new();
        for &param in params {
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
        let result = self.types.base(function.ty);
        // As in gcc, an earlier prototype may name the parameters' own types instead of the
        // promoted ones.
        if let Some(earlier) = self
            .scopes
            .info(function.name)
            .linked
            .expand()
            .filter(|&id| self.has_prototype(id))
        {
            let prototype = self.types.prototype(self.globals[earlier].ty);
            let declared = prototype.params.of(&self.types.params);
            let matches = |(index, &ty): (usize, &Type)| {
                let own = self.tree[params[index]].ty;
                self.types.compatible_unqualified(ty, own)
                    || self.types.compatible(ty, promoted[index])
            };
            if declared.len() != params.len() || !declared.iter().enumerate().all(matches) {
                let message = format!(
                    "the parameters of '{}' do not match its prototype",
                    self.name(function.name)
                );
                return Err(self.fail_with_note(
                    function.loc,
                    message,
                    self.globals[earlier].loc,
                    "the prototype is here",
                ));
            }
            return Ok(self.types.function_returning(result, prototype));
        }
        let params = List::append(&mut self.types.params, &promoted);
        Ok(self.types.function_returning(
            result,
            Prototype {
                params,
                variadic: false,
                is_declared: false,
            },
        ))
    }

    fn old_style_declaration(&mut self) -> Checked<()> {
        if !self.starts_declaration(self.token) {
            return Err(self.expected("a declaration or '{'"));
        }
        let specs = self.specifiers()?;
        while !self.at(T::Semicolon) {
            let declarator = self.declarator(&specs, Naming::Parameter)?;
            let (ty, flags) = self.parameter_type(&specs, &declarator)?;
            match self.scopes.lookup_here(declarator.name) {
                Binding::Local(param) if self.tree[param].flags.contains(LocalFlags::UNTYPED) => {
                    let param = &mut self.tree[param];
                    (param.ty, param.flags) = (ty, (param.flags - LocalFlags::UNTYPED) | flags);
                }
                Binding::None => bail!(
                    self,
                    declarator.loc,
                    "there is no parameter '{}'",
                    self.name(declarator.name)
                ),
                _ => self.check_new_name(declarator.name, declarator.loc)?,
            }
            if !self.eat(T::Comma) {
                break;
            }
        }
        self.expect(T::Semicolon).map(drop)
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

    /// Lowers the body now, or keeps it until it is known whether and how it is needed.
    fn finish_function(&mut self, id: EntityId, body: Body) {
        let entity = &self.globals[id];
        let is_always_inline = entity.attributes.has(AttributeFlags::ALWAYS_INLINE);
        let is_needed = if entity.is(EntityFlags::INTERNAL) {
            !(entity.is(EntityFlags::INLINE) || is_always_inline)
                || entity.global.is_some()
                || self.globals.is_kept(id)
        } else {
            entity.has_external_definition()
        };
        if !is_needed {
            self.globals[id].definition = Some(Box::new(Definition::Body(body)));
            self.keeps_tree = true;
        } else if let Some(mut lowering) = self.lowering() {
            lowering.function_and_its_needs(id, body);
        }
    }
}
