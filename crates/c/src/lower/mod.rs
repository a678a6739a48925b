//! From the checked tree to IR.
//!
//! This file decides what is emitted and when. A global is made when live code or data first names
//! it, and the body of an inline function is lowered only then, so nothing of an unused declaration
//! reaches the module.

mod abi;
mod access;
mod alias;
mod asm;
mod atomic;
mod complex;
mod condition;
mod debug;
mod eightbytes;
mod exits;
mod expression;

mod flow_warnings;
mod function;
mod global;
mod half;
mod homogeneous;
mod initializer;
mod microsoft;
mod nested;
mod primitive;
mod record_shape;
mod sanitize;
mod shape;
mod slots;

use planum_base::{Context, Loc, Symbol};
use planum_ir::{
    self as ir, EntityRef, FileId, Function, FunctionFlags, FunctionInfo, Global, GlobalId,
    GlobalKind, Linkage, Module, SecondaryMap, Sink,
};
use planum_target::{Instrumentation, OptLevel, Settings};
use rustc_hash::FxHashMap;

use crate::attributes::AttributeFlags;
use crate::globals::{EntityFlags, Globals};
use crate::ids::EntityId;
use crate::options::Options;
use crate::stack::StackLimit;
use crate::tree::{Body, Tree};
use crate::types::{Type, Types};
use crate::unit::Unit;

/// A header that is read again is found among this many of the latest, or else listed twice.
const MAX_SEARCHED_FILES: usize = 256;

/// The module, and all else that the lowering keeps from one function to the next.
pub struct Output<'a> {
    pub module: Module,
    /// Whether the unit as a whole is optimized. A function may still ask not to be.
    is_optimizing: bool,
    sink: &'a mut dyn Sink,
    /// Several entities can share a symbol, through `asm` labels and `__builtin_` names.
    by_symbol: FxHashMap<Symbol, GlobalId>,
    /// The entity that defines each global.
    owners: SecondaryMap<GlobalId, Option<EntityId>>,
    /// For each inline definition that must be inlined, its private copy and whether that has been
    /// lowered.
    inline_copies: FxHashMap<EntityId, (GlobalId, bool)>,
    work: Vec<Work>,
    /// The variables whose contents are to be emitted at the end.
    variables: Vec<EntityId>,
    files: Vec<Option<FileId>>,
    aggregates: FxHashMap<Type, Option<ir::Aggregate>>,
    #[expect(
        clippy::vec_box,
        reason = "they move to and from `work`, whose items must stay small"
    )]
    spare: Vec<Box<Function>>,
    scratch: function::Scratch,
    descriptions: debug::Descriptions,
    instrumentation: Instrumentation,
    reports: Option<Box<sanitize::Reports>>,
}

enum Work {
    Lower(EntityId),
    LowerCopy(EntityId),
    Deliver(Box<Function>),
}

impl<'a> Output<'a> {
    pub fn new(settings: &Settings, sink: &'a mut dyn Sink) -> Output<'a> {
        Output {
            module: Module::new(settings.target),
            is_optimizing: settings.opt_level != OptLevel::O0,
            sink,
            by_symbol: FxHashMap::default(),
            owners: SecondaryMap::new(),
            inline_copies: FxHashMap::default(),
            work: Vec::new(),
            variables: Vec::new(),
            files: Vec::new(),
            aggregates: FxHashMap::default(),
            spare: Vec::new(),
            scratch: function::Scratch::default(),
            descriptions: debug::Descriptions::default(),
            instrumentation: settings.instrumentation,
            reports: None,
        }
    }
}

pub struct Lowering<'p, 'a> {
    pub tree: &'p Tree,
    pub types: &'p Types,
    pub options: &'p Options,
    pub stack_limit: StackLimit,
    pub globals: &'p mut Globals,
    pub context: &'p mut Context,
    pub output: &'p mut Output<'a>,
}

impl<'p, 'a> Lowering<'p, 'a> {
    pub fn new(
        unit: Unit<'p>,
        options: &'p Options,
        stack_limit: StackLimit,
        output: &'p mut Output<'a>,
    ) -> Self {
        let Unit {
            tree,
            types,
            globals,
            context,
        } = unit;
        Lowering {
            tree,
            types,
            options,
            stack_limit,
            globals,
            context,
            output,
        }
    }
    /// Delivers a function, after the waiting bodies that it turns out to use.
    pub fn function_and_its_needs(&mut self, id: EntityId, body: Body) {
        self.define_function(id, &body);
        self.run();
    }

    fn run(&mut self) {
        while let Some(work) = self.output.work.pop() {
            match work {
                Work::Lower(id) => {
                    let entity = &self.globals[id];
                    if !entity.is(EntityFlags::LOWERED)
                        && let Some(&body) = entity.body()
                    {
                        self.define_function(id, &body);
                    }
                }
                Work::LowerCopy(id) => {
                    let (copy, is_lowered) = self.output.inline_copies[&id];
                    if !is_lowered && let Some(&body) = self.globals[id].body() {
                        self.output.inline_copies.insert(id, (copy, true));
                        self.lower(id, copy, &body);
                    }
                }
                Work::Deliver(mut function) => {
                    if !self.context.diagnostics.has_errors() {
                        self.deliver(&mut function);
                    }
                    self.output.spare.push(function);
                }
            }
        }
    }

    /// The sink may declare symbols, such as hooks, which the rest of the source may define.
    fn deliver(&mut self, function: &mut Function) {
        let Output {
            sink,
            module,
            by_symbol,
            ..
        } = &mut *self.output;
        let known = module.globals.len();
        sink.function(module, function);
        for id in (known..module.globals.len()).map(GlobalId::new) {
            if let Some(name) = &module.globals[id].name {
                by_symbol.insert(self.context.names.intern(name), id);
            }
        }
    }

    fn define_function(&mut self, id: EntityId, body: &Body) {
        self.globals[id].flags |= EntityFlags::LOWERED | EntityFlags::STALE;
        let global = self.global(id);
        self.lower(id, global, body);
    }

    /// Gives whether the body calls its own symbol under another name.
    fn lower(&mut self, id: EntityId, global: GlobalId, body: &Body) -> bool {
        let mut function = self
            .output
            .spare
            .pop()
            .unwrap_or_else(|| Box::new(Function::new(global, self.types.target)));
        function.reset(global);
        function.options = body.options.recorded;
        let position = self.output.work.len();
        let names_itself = function::lower(self, id, body, &mut function);
        self.output.work.insert(position, Work::Deliver(function));
        names_itself
    }

    /// Offers the optimizer a definition that lives elsewhere. One that calls the real function
    /// through an alias would look like endless recursion, so it is dropped.
    fn offer_inline_definition(&mut self, id: EntityId, global: GlobalId, body: &Body) {
        self.globals[id].flags |= EntityFlags::LOWERED;
        let position = self.output.work.len();
        if self.has_addressed_labels(body) || self.lower(id, global, body) {
            return self.output.work.truncate(position);
        }
        let flags = self.function_flags(id);
        let global = &mut self.output.module.globals[global];
        if let GlobalKind::Function(info) = &mut global.kind {
            info.has_body = true;
            info.flags |= flags;
            global.linkage = Linkage::InlineOnly;
        }
    }

    fn has_addressed_labels(&self, body: &Body) -> bool {
        body.labels
            .of(&self.tree.labels)
            .iter()
            .any(|label| label.entity.is_some())
    }

    /// What a direct call goes to. An inline definition that must be inlined gets a global of its
    /// own, because its body may call the library's function of the same name, as those of
    /// `_FORTIFY_SOURCE` do.
    #[inline]
    fn callee(&mut self, id: EntityId) -> GlobalId {
        let entity = &self.globals[id];
        match entity.body() {
            Some(body)
                if entity.attributes.has(AttributeFlags::ALWAYS_INLINE)
                    && !entity.is(EntityFlags::INTERNAL)
                    && !self.has_addressed_labels(body) =>
            {
                self.inline_copy(id)
            }
            _ => self.global(id),
        }
    }

    fn inline_copy(&mut self, id: EntityId) -> GlobalId {
        if !self.output.inline_copies.contains_key(&id) {
            let name = format!("{}.inline", self.context.names.name(self.globals[id].name));
            let flags = self.function_flags(id) - FunctionFlags::LIBRARY;
            let kind = GlobalKind::Function(FunctionInfo {
                has_body: true,
                flags,
                ..FunctionInfo::default()
            });
            let copy = self.output.module.globals.push(Global::new(
                Some(name.into()),
                kind,
                Linkage::Internal,
            ));
            self.output.inline_copies.insert(id, (copy, false));
        }
        let (copy, is_lowered) = self.output.inline_copies[&id];
        if !is_lowered {
            self.output.work.push(Work::LowerCopy(id));
        }
        copy
    }

    pub fn finish_unit(mut self) {
        let is_optimizing = self.is_optimizing();
        self.output
            .module
            .assembly
            .append(&mut self.globals.assembly);
        let mut aliases = Vec::new();
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if !entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) {
                continue;
            }
            if entity.attributes.has_values() && self.globals.alias_target(id).is_some() {
                aliases.push(id);
            } else if entity.is(EntityFlags::FUNCTION) {
                if entity.body().is_some()
                    && !entity.is(EntityFlags::INTERNAL)
                    && entity.has_external_definition()
                    || self.globals.is_kept(id) && entity.is(EntityFlags::INTERNAL)
                {
                    self.output.work.push(Work::Lower(id));
                }
            } else if !entity.is(EntityFlags::INTERNAL)
                || !(is_optimizing || entity.is(EntityFlags::PRIVATE))
                || self.globals.is_kept(id)
            {
                self.global(id);
            }
        }
        self.define_aliases(&aliases);
        self.drain();
        while is_optimizing && self.offer_inline_definitions() {
            self.drain();
        }
        for id in self.globals.entities.keys() {
            if self.globals[id].global.is_some() {
                self.finish_global(id);
            }
        }
        self.finish_reports();
        if self.options.debug_info {
            self.finish_debug_info();
        }
    }

    /// Data can name bodies that wait, and those can name more data.
    fn drain(&mut self) {
        loop {
            self.run();
            let Some(variable) = self.output.variables.pop() else {
                return;
            };
            self.emit_variable(variable);
        }
    }

    fn offer_inline_definitions(&mut self) -> bool {
        let mut found = false;
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if let (Some(global), Some(&body)) = (entity.global.expand(), entity.body())
                && !entity.is(EntityFlags::LOWERED | EntityFlags::INTERNAL)
                && !entity.attributes.has(
                    AttributeFlags::ALWAYS_INLINE
                        | AttributeFlags::NO_INLINE
                        | AttributeFlags::WEAK,
                )
                && self.output.owners[global].is_none()
            {
                self.output.owners[global] = Some(id);
                self.offer_inline_definition(id, global, &body);
                self.run();
                found = true;
            }
        }
        found
    }

    fn is_optimizing(&self) -> bool {
        self.output.is_optimizing
    }

    #[cold]
    fn fail(&mut self, loc: Loc, message: String) {
        self.context.error(loc, message);
    }

    fn position(&mut self, loc: Loc) -> Option<ir::Position> {
        let sources = &self.context.sources;
        let planum_base::Position { file, line, column } = sources.position(loc)?;
        let Output { files, module, .. } = &mut *self.output;
        files.resize(files.len().max(file.index() + 1), None);
        let file = *files[file.index()].get_or_insert_with(|| {
            let path = sources.file_name(file);
            let known = module
                .files
                .iter()
                .rev()
                .take(MAX_SEARCHED_FILES)
                .find(|(_, known)| **known == path)
                .map(|(id, _)| id);
            known.unwrap_or_else(|| module.files.push(path.to_vec()))
        });
        Some(ir::Position {
            file,
            line: line.max(1),
            column,
            inlined: None,
        })
    }
}
