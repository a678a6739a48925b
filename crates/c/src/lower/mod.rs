//! From the checked tree to IR.
//!
//! This file decides what is emitted and when. A global is made when live code or data first names it, and the body
//! of an inline function is lowered only then, so nothing of an unused declaration reaches the module.

mod abi;
mod access;
mod asm;
mod atomic;
mod complex;
mod condition;
mod debug;
mod expression;
mod function;
mod initializer;
mod primitive;

use planum_base::{Loc, Symbol};
use planum_cpp::Preprocessor;
use planum_ir::{
    self as ir, Align, Data, DataReloc, FileId, Function, FunctionFlags, FunctionInfo, Global, GlobalId, GlobalKind,
    Linkage, Module, SecondaryMap, Sink, Variable,
};
use planum_target::{OptLevel, Target, TlsModel};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::attributes::{AttributeFlags, AttributeValue};
use crate::globals::{Base, Definition, Entity, EntityFlags, EntityId, Globals, StringId};
use crate::stack::StackLimit;
use crate::tree::{Body, Tree};
use crate::types::{Class, Quals, Type, TypeFlags, Types};

/// The module, and all else that the lowering keeps from one function to the next.
pub struct Output<'a> {
    pub module: Module,
    sink: &'a mut dyn Sink,
    /// Several entities can share a symbol, through `asm` labels and `__builtin_` names.
    by_symbol: FxHashMap<Symbol, GlobalId>,
    /// The entity that defines each global.
    owners: SecondaryMap<GlobalId, Option<EntityId>>,
    /// For each inline definition that must be inlined, its private copy and whether that has been lowered.
    inline_copies: FxHashMap<EntityId, (GlobalId, bool)>,
    work: Vec<Work>,
    /// The variables whose contents are to be emitted at the end.
    variables: Vec<EntityId>,
    files: Vec<Option<FileId>>,
    aggregates: FxHashMap<Type, Option<ir::Aggregate>>,
    #[expect(clippy::vec_box, reason = "they move to and from `work`, whose items must stay small")]
    spare: Vec<Box<Function>>,
    scratch: function::Scratch,
    descriptions: debug::Descriptions,
}

enum Work {
    Lower(EntityId),
    LowerCopy(EntityId),
    Deliver(Box<Function>),
}

impl<'a> Output<'a> {
    pub fn new(target: Target, sink: &'a mut dyn Sink) -> Output<'a> {
        Output {
            module: Module::new(target),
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
        }
    }
}

pub struct Lowering<'p, 'a> {
    pub tree: &'p Tree,
    pub types: &'p Types,
    pub options: &'p Options,
    pub stack_limit: StackLimit,
    pub globals: &'p mut Globals,
    pub pp: &'p mut Preprocessor,
    pub output: &'p mut Output<'a>,
}

/// Bodies.
impl Lowering<'_, '_> {
    /// Delivers a function, after the waiting bodies that it turns out to use.
    pub fn function_and_its_needs(&mut self, id: EntityId, body: Body) {
        self.define_function(id, &body);
        self.run();
    }

    fn run(&mut self) {
        while let Some(work) = self.output.work.pop() {
            match work {
                Work::Lower(id) => {
                    if let Some(&body) = self.globals[id].body().filter(|_| !self.globals[id].is(EntityFlags::LOWERED))
                    {
                        self.define_function(id, &body);
                    }
                }
                Work::LowerCopy(id) => {
                    let (copy, is_lowered) = self.output.inline_copies[&id];
                    if let Some(&body) = self.globals[id].body().filter(|_| !is_lowered) {
                        self.output.inline_copies.insert(id, (copy, true));
                        self.lower(id, copy, &body);
                    }
                }
                Work::Deliver(mut function) => {
                    if !self.pp.context.diagnostics.has_errors() {
                        self.output.sink.function(&mut self.output.module, &mut function);
                    }
                    self.output.spare.push(function);
                }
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
        let mut function =
            self.output.spare.pop().unwrap_or_else(|| Box::new(Function::new(global, self.types.target)));
        function.reset(global);
        let position = self.output.work.len();
        let names_itself = function::lower(self, id, body, &mut function);
        self.output.work.insert(position, Work::Deliver(function));
        names_itself
    }

    /// Offers the optimizer a definition that lives elsewhere. One that calls the real function through an alias
    /// would look like endless recursion, so it is dropped.
    fn offer_inline_definition(&mut self, id: EntityId, global: GlobalId, body: &Body) {
        self.globals[id].flags |= EntityFlags::LOWERED;
        let position = self.output.work.len();
        if self.has_addressed_labels(body) || self.lower(id, global, body) {
            return self.output.work.truncate(position);
        }
        let flags = self.function_flags(id);
        let global = &mut self.output.module.globals[global];
        if let GlobalKind::Function(info) = &mut global.kind {
            (info.has_body, info.flags, global.linkage) = (true, info.flags | flags, Linkage::InlineOnly);
        }
    }

    fn has_addressed_labels(&self, body: &Body) -> bool {
        body.labels.of(&self.tree.labels).iter().any(|label| label.entity.is_some())
    }

    /// What a direct call goes to. An inline definition that must be inlined gets a global of its own, because its
    /// body may call the library's function of the same name, as those of `_FORTIFY_SOURCE` do.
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
            let name = format!("{}.inline", self.pp.context.names.name(self.globals[id].name));
            let flags = self.function_flags(id) - FunctionFlags::LIBRARY;
            let kind = GlobalKind::Function(FunctionInfo { has_body: true, flags, ..FunctionInfo::default() });
            let copy = self.output.module.globals.push(Global::new(Some(name.into()), kind, Linkage::Internal));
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
        let mut aliases = Vec::new();
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if !entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) {
                continue;
            }
            if entity.attributes.has_values() && self.globals.alias_target(id).is_some() {
                aliases.push(id);
            } else if entity.is(EntityFlags::FUNCTION) {
                if entity.body().is_some() && !entity.is(EntityFlags::INTERNAL) && entity.has_external_definition()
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
        if self.options.debug_info {
            self.finish_debug_info();
        }
    }

    /// Data can name bodies that wait, and those can name more data.
    fn drain(&mut self) {
        loop {
            self.run();
            let Some(variable) = self.output.variables.pop() else { return };
            self.emit_variable(variable);
        }
    }

    fn offer_inline_definitions(&mut self) -> bool {
        let mut found = false;
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            if let (Some(global), Some(&body)) = (entity.global.expand(), entity.body())
                && !entity.is(EntityFlags::LOWERED | EntityFlags::INTERNAL)
                && !entity
                    .attributes
                    .has(AttributeFlags::ALWAYS_INLINE | AttributeFlags::NO_INLINE | AttributeFlags::WEAK)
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

    fn finish_global(&mut self, id: EntityId) {
        let global = self.globals[id].global.unwrap();
        if self.output.module.globals[global].linkage != Linkage::InlineOnly {
            self.describe(id, global);
        }
        let global = &mut self.output.module.globals[global];
        if global.linkage == Linkage::Internal && !global.is_defined() {
            global.linkage = Linkage::External;
        }
    }

    fn define_aliases(&mut self, aliases: &[EntityId]) {
        if aliases.is_empty() {
            return;
        }
        let is_definition = |entity: &Entity| {
            entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) && !entity.is(EntityFlags::PRIVATE)
        };
        let defined: FxHashMap<Symbol, EntityId> = self
            .globals
            .entities
            .iter()
            .filter(|(_, entity)| is_definition(entity))
            .map(|(id, entity)| (entity.symbol, id))
            .collect();
        for &alias in aliases {
            let chain =
                std::iter::successors(Some(alias), |&link| defined.get(&self.globals.alias_target(link)?).copied());
            let is_real = |id: &EntityId| {
                let entity = &self.globals[*id];
                let is_only_inline =
                    entity.body().is_some() && !entity.is(EntityFlags::INTERNAL) && !entity.has_external_definition();
                self.globals.alias_target(*id).is_none() && !is_only_inline
            };
            let Some(target) = chain.take(aliases.len() + 1).last().filter(is_real) else {
                let Entity { name, loc, .. } = self.globals[alias];
                error!(
                    self,
                    loc,
                    "'{}' is an alias of a symbol that this file does not define",
                    self.pp.context.names.name(name)
                );
                continue;
            };
            let (global, target) = (self.global(alias), self.global(target));
            self.output.module.globals[global].kind = GlobalKind::Alias(ir::Alias { target, offset: 0 });
        }
    }

    fn emit_variable(&mut self, id: EntityId) {
        let (global, ty) = (self.global(id), self.globals[id].ty);
        let mut data = Data { size: self.types.size(ty), ..Data::default() };
        if let Some(Definition::Data(contents)) = self.globals[id].definition.take().map(|boxed| *boxed) {
            (data.size, data.bytes) = (data.size.max(contents.bytes.len() as u64), contents.bytes);
            data.relocs.reserve_exact(contents.relocs.len());
            for reloc in contents.relocs {
                let target = match reloc.target {
                    Base::Entity(entity) => self.global(entity),
                    Base::String(string) => self.string(string),
                };
                let minus = reloc.minus.map(|label| self.global(label));
                data.relocs.push(DataReloc {
                    offset: reloc.offset,
                    size: reloc.size,
                    target,
                    addend: reloc.addend,
                    minus,
                });
            }
        }
        let is_volatile = ty.is(Quals::VOLATILE | Quals::ATOMIC) || self.types.has(ty, TypeFlags::VOLATILE_MEMBER);
        if let GlobalKind::Variable(variable) = &mut self.output.module.globals[global].kind {
            (variable.data, variable.constant) = (Some(data), ty.is(Quals::CONST) && !is_volatile);
        }
    }

    fn is_optimizing(&self) -> bool {
        self.pp.options.settings.opt_level != OptLevel::O0
    }

    #[cold]
    fn fail(&mut self, loc: Loc, message: String) {
        self.pp.context.error(loc, message);
    }
}

/// Globals.
impl Lowering<'_, '_> {
    #[inline]
    pub fn global(&mut self, id: EntityId) -> GlobalId {
        let entity = &self.globals[id];
        match entity.global.expand() {
            Some(global) if !entity.is(EntityFlags::STALE) => global,
            _ => self.refresh(id),
        }
    }

    fn refresh(&mut self, id: EntityId) -> GlobalId {
        let global = self.globals[id].global.expand().unwrap_or_else(|| self.create_global(id));
        self.describe(id, global);
        let entity = &mut self.globals.entities[id];
        entity.global = global.into();
        // An internal body stays stale until it is lowered, so that each user asks for it to come first.
        if entity.body().is_some() && entity.is(EntityFlags::INTERNAL) && !entity.is(EntityFlags::LOWERED) {
            entity.flags |= EntityFlags::STALE;
            self.output.work.push(Work::Lower(id));
            return global;
        }
        entity.flags -= EntityFlags::STALE;
        if entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE)
            && !entity.is(EntityFlags::FUNCTION | EntityFlags::EMITTED)
        {
            entity.flags |= EntityFlags::EMITTED;
            if self.globals.alias_target(id).is_none() {
                self.output.variables.push(id);
            }
        }
        global
    }

    fn create_global(&mut self, id: EntityId) -> GlobalId {
        let (entity, names, globals) = (&self.globals[id], &self.pp.context.names, &mut self.output.module.globals);
        if entity.is(EntityFlags::LABEL) {
            return globals.push(Global::new(None, GlobalKind::Label, Linkage::Internal));
        }
        if entity.is(EntityFlags::PRIVATE) && entity.symbol == entity.name {
            let name =
                (entity.name != Symbol::EMPTY).then(|| format!("{}.{}", names.name(entity.name), globals.len()).into());
            return globals.push(Global::new(name, GlobalKind::Variable(Variable::default()), Linkage::Internal));
        }
        let is_weakref = entity.attributes.has(AttributeFlags::WEAKREF);
        let symbol = is_weakref.then(|| self.globals.alias_target(id)).flatten().unwrap_or(entity.symbol);
        self.global_named(
            symbol,
            entity.is(EntityFlags::FUNCTION),
            if is_weakref { Linkage::Weak } else { Linkage::External },
        )
    }

    fn global_named(&mut self, symbol: Symbol, is_function: bool, linkage: Linkage) -> GlobalId {
        *self.output.by_symbol.entry(symbol).or_insert_with(|| {
            let name = self.pp.context.names.name(symbol).into();
            self.output.module.globals.push(Global::new(Some(name), blank_kind(is_function), linkage))
        })
    }

    /// A function of libgcc or libatomic.
    fn runtime_function(&mut self, name: &str) -> GlobalId {
        let symbol = self.pp.context.names.intern(name);
        self.global_named(symbol, true, Linkage::External)
    }

    /// Brings a global up to date with what the declarations of one of its entities say.
    fn describe(&mut self, id: EntityId, global_id: GlobalId) {
        let entity = &self.globals[id];
        let (is_function, has) = (entity.is(EntityFlags::FUNCTION), |flags| entity.attributes.has(flags));
        if entity.is(EntityFlags::LABEL) || has(AttributeFlags::WEAKREF) {
            return;
        }
        let is_inline_only =
            entity.body().is_some() && !entity.is(EntityFlags::INTERNAL) && !entity.has_external_definition();
        let defines = entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) && !is_inline_only;
        match self.output.owners[global_id] {
            Some(owner) if owner != id && defines && entity.is(EntityFlags::DEFINED) => {
                let (symbol, loc) = (entity.symbol, entity.loc);
                self.globals[id].flags -= EntityFlags::DEFINED;
                return error!(self, loc, "symbol '{}' is defined twice", self.pp.context.names.name(symbol));
            }
            Some(owner) if owner != id => return,
            _ if defines => self.output.owners[global_id] = Some(id),
            _ => {}
        }
        let (flags, align) = if is_function {
            (self.function_flags(id), Align::BYTE)
        } else {
            (FunctionFlags::empty(), self.variable_align(id))
        };
        let is_common = !entity.is(EntityFlags::DEFINED | EntityFlags::THREAD_LOCAL)
            && (self.options.common || has(AttributeFlags::COMMON))
            && !has(AttributeFlags::NO_COMMON);
        let global = &mut self.output.module.globals[global_id];
        global.linkage = match global.linkage {
            _ if entity.is(EntityFlags::INTERNAL) => Linkage::Internal,
            _ if has(AttributeFlags::WEAK) => Linkage::Weak,
            _ if is_common && defines => Linkage::Common,
            kept if entity.loc == Loc::NONE => kept,
            _ => Linkage::External,
        };
        global.align = align.max(entity.attributes.align.unwrap_or(Align::BYTE));
        global.used |= has(AttributeFlags::USED) && defines;
        if defines && !entity.is(EntityFlags::INTERNAL) {
            global.visibility = self.options.visibility;
        }
        if defines
            && matches!(global.kind, GlobalKind::Function(_)) != is_function
            && !matches!(global.kind, GlobalKind::Alias(_))
        {
            global.kind = blank_kind(is_function);
        }
        match &mut global.kind {
            GlobalKind::Function(info) => {
                info.flags = if defines {
                    flags - FunctionFlags::LIBRARY
                } else {
                    info.flags | (flags - FunctionFlags::ALWAYS_INLINE)
                };
                info.has_body = defines && (entity.is(EntityFlags::LOWERED) || entity.body().is_some());
            }
            GlobalKind::Variable(variable) => {
                variable.thread_local = entity.is(EntityFlags::THREAD_LOCAL).then_some(TlsModel::GlobalDynamic);
                if defines && variable.data.is_none() {
                    variable.data = Some(Data { size: self.types.size(entity.ty), ..Data::default() });
                }
            }
            GlobalKind::Alias(_) | GlobalKind::Label => {}
        }
        if entity.attributes.has_values() {
            self.describe_attributes(id, global_id, defines);
        }
    }

    fn describe_attributes(&mut self, id: EntityId, global: GlobalId, defines: bool) {
        let global = &mut self.output.module.globals[global];
        let text = |string| Some(self.globals.string_text(string).into());
        for value in self.globals.values_of(id).collect::<Vec<_>>().into_iter().rev() {
            match (value, &mut global.kind) {
                (AttributeValue::Section(name), _) if defines => {
                    global.section = text(name);
                    global.linkage = if global.linkage == Linkage::Common { Linkage::External } else { global.linkage };
                }
                (AttributeValue::Visibility(visibility), _) if global.linkage != Linkage::Internal => {
                    global.visibility = visibility
                }
                (AttributeValue::TlsModel(model), GlobalKind::Variable(variable)) => {
                    variable.thread_local = variable.thread_local.map(|_| model)
                }
                (AttributeValue::Constructor(priority), GlobalKind::Function(info)) if defines => {
                    info.constructor = Some(priority)
                }
                (AttributeValue::Destructor(priority), GlobalKind::Function(info)) if defines => {
                    info.destructor = Some(priority)
                }
                (AttributeValue::CallError(message), GlobalKind::Function(info))
                    if self.globals[id].symbol == self.globals[id].name =>
                {
                    info.call_error = text(message)
                }
                (AttributeValue::CallWarning(message), GlobalKind::Function(info))
                    if self.globals[id].symbol == self.globals[id].name =>
                {
                    info.call_warning = text(message)
                }
                _ => {}
            }
        }
    }

    fn function_flags(&self, id: EntityId) -> FunctionFlags {
        use {AttributeFlags as A, FunctionFlags as F};
        const MEANINGS: [(A, F); 10] = [
            (A::ALWAYS_INLINE, F::ALWAYS_INLINE),
            (A::NO_INLINE, F::NO_INLINE),
            (A::OPAQUE, F::OPAQUE.union(F::NO_INLINE)),
            (A::NO_RETURN, F::NO_RETURN),
            (A::CONST, F::CONST),
            (A::PURE, F::PURE),
            (A::MALLOC, F::MALLOC),
            (A::COLD, F::COLD),
            (A::HOT, F::HOT),
            (A::NO_STACK_PROTECTOR, F::NO_STACK_PROTECTOR),
        ];
        let entity = &self.globals[id];
        let mut flags = F::empty();
        for (attribute, flag) in MEANINGS {
            flags |= if entity.attributes.has(attribute) { flag } else { F::empty() };
        }
        if flags.contains(F::NO_INLINE) {
            flags -= F::ALWAYS_INLINE;
        }
        flags.set(F::INLINE_HINT, entity.is(EntityFlags::INLINE));
        flags.set(F::LIBRARY, entity.is(EntityFlags::LIBRARY) && entity.symbol == entity.name);
        flags
    }

    fn variable_align(&self, id: EntityId) -> Align {
        let entity = &self.globals[id];
        let is_ours = entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) && !entity.attributes.has_values();
        if is_ours && entity.attributes.align.is_none() {
            self.object_align(entity.ty)
        } else {
            self.types.align(entity.ty)
        }
    }

    /// Aggregates are given more than their types need, as by gcc. The x86-64 ABI promises 16 bytes for large
    /// arrays, and on MIPS programs get away with reading words from arrays of `char`.
    fn object_align(&self, ty: Type) -> Align {
        let least = match (self.types.target, self.types.class(ty)) {
            (Target::X86_64, Class::Array) if self.types.size(ty) >= 16 => 16,
            (Target::X86_64, _) => 1,
            (target, Class::Array | Class::Struct | Class::Union) => target.pointer_bytes(),
            _ => 1,
        };
        self.types.align(ty).max(Align::of(least.into()))
    }

    fn string(&mut self, id: StringId) -> GlobalId {
        if let Some(global) = self.globals.strings[id].global.expand() {
            return global;
        }
        let global =
            self.constant_data(self.globals.string_bytes(id).to_vec(), self.types.align(self.globals.strings[id].ty));
        self.globals.strings[id].global = global.into();
        global
    }

    fn constant_data(&mut self, bytes: Vec<u8>, align: Align) -> GlobalId {
        let data = Some(Data { size: bytes.len() as u64, bytes, relocs: Vec::new() });
        let kind = GlobalKind::Variable(Variable { data, constant: true, mergeable: true, thread_local: None });
        self.output.module.globals.push(Global { align, ..Global::new(None, kind, Linkage::Internal) })
    }

    fn position(&mut self, loc: Loc) -> Option<ir::Position> {
        let sources = &self.pp.context.sources;
        let planum_base::Position { file, line, column } = sources.position(loc)?;
        let Output { files, module, .. } = &mut *self.output;
        files.resize(files.len().max(file.index() + 1), None);
        let file = *files[file.index()].get_or_insert_with(|| {
            let path = sources.file_name(file);
            let known = module.files.iter().rev().take(256).find(|(_, known)| **known == path).map(|(id, _)| id);
            known.unwrap_or_else(|| module.files.push(path.to_vec()))
        });
        Some(ir::Position { file, line: line.max(1), column, inlined: None })
    }
}

fn blank_kind(is_function: bool) -> GlobalKind {
    if is_function { GlobalKind::Function(FunctionInfo::default()) } else { GlobalKind::Variable(Variable::default()) }
}
