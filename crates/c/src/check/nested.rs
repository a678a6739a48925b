//! Functions inside functions.
//!
//! A nested body is read like any other, and waits in the tree. When the outermost function ends,
//! the expressions of each nested one show what it needs of those around it, and their frames are
//! laid out. All are lowered only after that.

use std::ops::Range;

use cranelift_entity::EntityRef;
use planum_base::{Loc, Symbol};
use planum_ir::{Align, Intrinsic};
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarator::Declarator;
use super::function::FunctionState;
use super::specifiers::{SpecifierFlags, Specifiers, Storage};
use super::{Binding, Checker, Mode};
use crate::attributes::AttributeFlags;
use crate::code_options::CodeOptions;
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::report::Checked;
use crate::tree::{ExprKind, LabelFlags, LabelId, LocalFlags, Nest, NestId};
use crate::types::Type;

const MAX_DEPTH: u8 = 100;

/// Where a declaration starts in the tree.
#[derive(Clone, Copy)]
pub struct Start {
    expr: usize,
    local: usize,
}

/// A nested function, and its part of the tree.
struct Inner {
    entity: EntityId,
    nest: NestId,
    exprs: Range<usize>,
    locals: Range<usize>,
}

/// What is known of the nested functions of this external declaration.
#[derive(Default)]
pub struct Nesting {
    /// That of the function being read, if it has one yet.
    pub current: Option<NestId>,
    pub depth: u8,
    /// Each comes after those inside it.
    finished: Vec<Inner>,
    /// For each function that has been declared, the one that it is in.
    declared: FxHashMap<EntityId, NestId>,
    /// The jumps out of a function, each with the function that it is in.
    escapes: Vec<(NestId, LabelId)>,
    /// The locals that hold sizes and offsets, which the lowering may read unasked.
    pub sizes: Vec<LocalId>,
}

/// What is put aside while a nested function is read.
pub struct Outer {
    start: Start,
    function: Option<FunctionState>,
    labels: FxHashMap<Symbol, LabelId>,
    code: CodeOptions,
    mode: Mode,
    first_step: usize,
}

impl Checker<'_> {
    #[inline]
    pub fn declaration_start(&self) -> Start {
        Start {
            expr: self.tree.exprs.len(),
            local: self.tree.locals.len(),
        }
    }

    #[inline]
    pub fn is_in_function(&self) -> bool {
        self.function.is_some()
    }

    /// The function around a nested one computes the sizes in the type of its result.
    #[inline]
    pub fn evaluate_outer_sizes(&mut self, base: usize) {
        if self.function.is_some() {
            self.evaluate_sizes(base);
        }
    }

    fn own_nest(&mut self) -> NestId {
        *self
            .nesting
            .current
            .get_or_insert_with(|| self.tree.add_nest(Nest::default()))
    }

    /// `auto` declares one before its definition.
    pub(super) fn declare_nested(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<EntityId> {
        let Declarator {
            name,
            ty,
            loc,
            attributes,
            ..
        } = *declarator;
        if !matches!(specs.storage, Storage::None | Storage::Auto) {
            bail!(
                self,
                loc,
                "invalid storage class for the nested function '{}'",
                self.name(name)
            );
        }
        let entity = match self.scopes.lookup_here(name) {
            Binding::Entity(known) if self.globals[known].is(EntityFlags::NESTED) => {
                if !self.types.compatible(self.globals[known].ty, ty) {
                    bail!(self, loc, "conflicting types for '{}'", self.name(name));
                }
                self.globals[known].ty = ty;
                known
            }
            Binding::None => {
                let flags = EntityFlags::FUNCTION | EntityFlags::INTERNAL | EntityFlags::PRIVATE;
                self.globals.add(
                    name,
                    ty,
                    loc,
                    flags | EntityFlags::NESTED | EntityFlags::LOOKED_UP,
                )
            }
            earlier => return Err(self.redeclared(name, loc, earlier)),
        };
        let globals = &mut self.globals;
        let declared = &mut globals.entities[entity];
        if specs.has(SpecifierFlags::INLINE) {
            declared.flags |= EntityFlags::INLINE;
        }
        globals
            .attribute_values
            .merge(&mut declared.attributes, attributes);
        // What it reads through its chain is no argument in the program's eyes.
        declared.attributes.flags -= AttributeFlags::CONST;
        self.scopes.bind(name, Binding::Entity(entity));
        Ok(entity)
    }

    /// For a declaration with `auto` and no body.
    pub(super) fn announce_nested(
        &mut self,
        specs: &Specifiers,
        declarator: &Declarator,
    ) -> Checked<EntityId> {
        let entity = self.declare_nested(specs, declarator)?;
        let nest = self.own_nest();
        self.nesting.declared.insert(entity, nest);
        Ok(entity)
    }

    pub fn enter_nested(&mut self, start: Start, loc: Loc) -> Checked<Outer> {
        self.extension(loc, "nested functions");
        if self.nesting.depth == MAX_DEPTH {
            bail!(self, loc, "functions are nested more than {MAX_DEPTH} deep");
        }
        let outer = Some(self.own_nest());
        self.nesting.depth += 1;
        let nest = Nest {
            outer,
            depth: self.nesting.depth,
            ..Nest::default()
        };
        self.nesting.current = Some(self.tree.add_nest(nest));
        let is_visible =
            |&(_, &label): &(_, &LabelId)| self.tree[label].flags.contains(LabelFlags::LOCAL);
        let visible = self
            .scopes
            .labels
            .iter()
            .filter(is_visible)
            .map(|(&name, &label)| (name, label))
            .collect();
        Ok(Outer {
            start,
            function: self.function.take(),
            labels: std::mem::replace(&mut self.scopes.labels, visible),
            code: self.code,
            mode: std::mem::take(&mut self.mode),
            first_step: std::mem::replace(&mut self.first_step, self.stacks.steps.len()),
        })
    }

    /// `entity` is `None` after an error.
    pub fn leave_nested(&mut self, outer: Outer, entity: Option<EntityId>) {
        let nest = self.own_nest();
        self.nesting.current = self.tree[nest].outer;
        self.nesting.depth -= 1;
        if let Some(entity) = entity {
            let exprs = outer.start.expr..self.tree.exprs.len();
            let locals = outer.start.local..self.tree.locals.len();
            self.nesting.finished.push(Inner {
                entity,
                nest,
                exprs,
                locals,
            });
            let around = self.own_nest();
            self.nesting.declared.insert(entity, around);
        }
        self.stacks.steps.truncate(self.first_step);
        self.first_step = outer.first_step;
        self.function = outer.function;
        self.scopes.labels = outer.labels;
        self.code = outer.code;
        self.mode = outer.mode;
    }

    /// For a `goto` to a label of an outer function.
    pub(super) fn note_escape(&mut self, label: LabelId) {
        let from = self.own_nest();
        self.nesting.escapes.push((from, label));
        self.tree[label].flags |= LabelFlags::ENTERED_LATER;
        let owner = self.nest_at_depth(from, self.tree[label].depth);
        if !self.tree[owner].escapes.contains(&label) {
            self.tree[owner].escapes.push(label);
        }
    }

    fn nest_at_depth(&self, inner: NestId, depth: u8) -> NestId {
        let mut around = std::iter::successors(Some(inner), |&nest| self.tree[nest].outer);
        around
            .find(|&nest| self.tree[nest].depth <= depth)
            .expect("the outermost has no depth")
    }

    /// Runs at the end of the outermost function, whose nest is `root`.
    #[cold]
    pub(super) fn settle_nested(&mut self, root: NestId) {
        let nesting = std::mem::take(&mut self.nesting);
        let mut declared: Vec<EntityId> = nesting.declared.keys().copied().collect();
        declared.sort_unstable_by_key(|entity| entity.index());
        for entity in declared {
            if !self.globals[entity].is(EntityFlags::DEFINED) {
                let name = self.name(self.globals[entity].name);
                error!(
                    self,
                    self.globals[entity].loc, "the nested function '{name}' is never defined"
                );
                return;
            }
        }
        let mut owners = FxHashMap::default();
        for inner in nesting.finished.iter().rev() {
            owners.extend(inner.locals.clone().map(|local| (local, inner.nest)));
        }
        let owner_of = |local: LocalId| owners.get(&local.index()).copied().unwrap_or(root);
        let mut offsets = FxHashMap::default();
        for inner in &nesting.finished {
            let around = nesting.declared[&inner.entity];
            self.reserve_in_frame(around, 0, Align::BYTE);
            for local in self.outer_locals(inner, &nesting.sizes) {
                let owner = owner_of(local);
                // Sizes of earlier functions are in the list too.
                if self.nest_at_depth(around, self.tree[owner].depth) == owner {
                    let offset = *offsets
                        .entry(local)
                        .or_insert_with(|| self.capture(owner, local));
                    self.tree[inner.nest].borrowed.push((local, owner, offset));
                    self.tree[inner.nest].has_chain = true;
                }
            }
        }
        self.prepare_escapes(&nesting);
        self.spread_chains(&nesting);
        self.add_trampolines(&nesting);
    }

    fn outer_locals(&self, inner: &Inner, sizes: &[LocalId]) -> Vec<LocalId> {
        let exprs = &self.tree.exprs[inner.exprs.clone()];
        let named = exprs.iter().filter_map(|expr| match expr.kind {
            ExprKind::Local(local) => Some(local),
            _ => None,
        });
        let mut locals: Vec<LocalId> = named.collect();
        if exprs.iter().any(|expr| self.is_variably_modified(expr.ty))
            || self.types.is_variable_length(self.result_of(inner.entity))
        {
            locals.extend(sizes);
        }
        locals.retain(|local| local.index() < inner.locals.start);
        locals.sort_unstable_by_key(|local| local.index());
        locals.dedup();
        locals
    }

    fn result_of(&self, function: EntityId) -> Type {
        self.types.base(self.globals[function].ty)
    }

    /// Gives the offset. One past the range makes the frame too large, which the lowering reports.
    fn reserve_in_frame(&mut self, nest: NestId, size: u64, align: Align) -> u32 {
        let word = self.target.pointer_bytes().into();
        let (end, most) = self.tree[nest].frame.get_or_insert((word, Align::of(word)));
        let offset = align.round_up(*end);
        *end = offset.saturating_add(size).min(u32::MAX.into());
        *most = align.max(*most);
        offset.min(i32::MAX as u64) as u32
    }

    fn capture(&mut self, owner: NestId, id: LocalId) -> u32 {
        let local = &mut self.tree[id];
        local.flags |= LocalFlags::CAPTURED | LocalFlags::ADDRESSED | LocalFlags::WRITTEN;
        let (ty, align) = (local.ty, local.align);
        let ty = if self.types.is_variable_length(ty) {
            Type::VOID_POINTER
        } else {
            ty
        };
        let offset =
            self.reserve_in_frame(owner, self.types.size(ty), self.types.align(ty).max(align));
        self.tree[owner].captured.push((id, offset));
        offset
    }

    fn prepare_escapes(&mut self, nesting: &Nesting) {
        for &(from, label) in &nesting.escapes {
            self.tree[from].has_chain = true;
            let owner = self.nest_at_depth(from, self.tree[label].depth);
            if self.tree[owner].context == 0 {
                self.tree[owner].context =
                    self.reserve_in_frame(owner, Nest::CONTEXT_BYTES.into(), Nest::CONTEXT_ALIGN);
            }
        }
    }

    /// A function also needs a chain if a jump passes through it, or if it names one that does.
    fn spread_chains(&mut self, nesting: &Nesting) {
        let mut users = FxHashMap::<EntityId, Vec<&Inner>>::default();
        let by_nest: FxHashMap<NestId, &Inner> = nesting
            .finished
            .iter()
            .map(|inner| (inner.nest, inner))
            .collect();
        for inner in &nesting.finished {
            for expr in &self.tree.exprs[inner.exprs.clone()] {
                if let ExprKind::Global(entity) = expr.kind
                    && nesting.declared.get(&entity).is_some_and(|&around| {
                        self.tree[around].depth < self.tree[inner.nest].depth
                    })
                {
                    users.entry(entity).or_default().push(inner);
                }
            }
        }
        for &(from, label) in &nesting.escapes {
            let passed = std::iter::successors(Some(from), |&nest| self.tree[nest].outer);
            let passed: Vec<_> = passed
                .take_while(|&nest| self.tree[nest].depth > self.tree[label].depth)
                .collect();
            for nest in passed {
                self.tree[nest].has_chain = true;
            }
        }
        let mut work: Vec<&Inner> = by_nest
            .values()
            .copied()
            .filter(|inner| self.tree[inner.nest].has_chain)
            .collect();
        while let Some(inner) = work.pop() {
            for &user in users.get(&inner.entity).into_iter().flatten() {
                if !std::mem::replace(&mut self.tree[user.nest].has_chain, true) {
                    work.push(user);
                }
            }
        }
    }

    fn add_trampolines(&mut self, nesting: &Nesting) {
        let mut addressed = FxHashSet::default();
        for expr in &self.tree.exprs[self.first_expr..] {
            if let ExprKind::Address(place) = expr.kind
                && let ExprKind::Global(entity) = self.tree[place].kind
            {
                addressed.insert(entity);
            }
        }
        for inner in &nesting.finished {
            if self.tree[inner.nest].has_chain && addressed.contains(&inner.entity) {
                let around = nesting.declared[&inner.entity];
                let word = Align::of(self.target.pointer_bytes().into());
                let offset =
                    self.reserve_in_frame(around, Intrinsic::TRAMPOLINE_BYTES.into(), word);
                self.tree[around].trampolines.push((inner.entity, offset));
                let name = self.name(self.globals[inner.entity].name);
                let message = format!(
                    "taking the address of '{name}' needs a trampoline, and so an executable stack"
                );
                warn!(
                    self,
                    Trampolines, self.globals[inner.entity].loc, "{message}"
                );
            }
        }
    }
}
