//! The module's globals: their names, linkage, attributes and contents.

use planum_base::{Loc, Symbol};
use planum_ir::{
    self as ir, Align, Data, DataReloc, FunctionFlags, FunctionInfo, Global, GlobalId, GlobalKind,
    Linkage, Variable,
};
use planum_target::{ExtraAlignment, TlsModel};
use rustc_hash::FxHashMap;

use super::{Lowering, Work};
use crate::attributes::{AttributeFlags, AttributeValue, RareFlags};
use crate::globals::{Base, Definition, Entity, EntityFlags};
use crate::ids::{EntityId, StringId};
use crate::types::{Class, Quals, Type, TypeFlags};

fn blank_kind(is_function: bool) -> GlobalKind {
    if is_function {
        GlobalKind::Function(FunctionInfo::default())
    } else {
        GlobalKind::Variable(Variable::default())
    }
}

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
        let global = self.globals[id]
            .global
            .expand()
            .unwrap_or_else(|| self.create_global(id));
        self.describe(id, global);
        let entity = &mut self.globals.entities[id];
        entity.global = global.into();
        // An internal body stays stale until it is lowered, so that each user asks for it to come
        // first.
        if entity.body().is_some()
            && entity.is(EntityFlags::INTERNAL)
            && !entity.is(EntityFlags::LOWERED)
        {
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
        let entity = &self.globals[id];
        let names = &self.context.names;
        let globals = &mut self.output.module.globals;
        if entity.is(EntityFlags::LABEL) {
            return globals.push(Global::new(None, GlobalKind::Label, Linkage::Internal));
        }
        if entity.is(EntityFlags::PRIVATE) && entity.symbol == entity.name {
            let name = (entity.name != Symbol::EMPTY)
                .then(|| format!("{}.{}", names.name(entity.name), globals.len()).into());
            return globals.push(Global::new(
                name,
                GlobalKind::Variable(Variable::default()),
                Linkage::Internal,
            ));
        }
        let is_weakref = entity.attributes.has(AttributeFlags::WEAKREF);
        let symbol = is_weakref
            .then(|| self.globals.alias_target(id))
            .flatten()
            .unwrap_or(entity.symbol);
        self.global_named(
            symbol,
            entity.is(EntityFlags::FUNCTION),
            if is_weakref {
                Linkage::Weak
            } else {
                Linkage::External
            },
        )
    }

    fn global_named(&mut self, symbol: Symbol, is_function: bool, linkage: Linkage) -> GlobalId {
        *self.output.by_symbol.entry(symbol).or_insert_with(|| {
            let name = self.context.names.name(symbol).into();
            self.output.module.globals.push(Global::new(
                Some(name),
                blank_kind(is_function),
                linkage,
            ))
        })
    }

    /// A function of libgcc or libatomic.
    pub(super) fn runtime_function(&mut self, name: &str) -> GlobalId {
        let symbol = self.context.names.intern(name);
        self.global_named(symbol, true, Linkage::External)
    }

    /// Brings a global up to date with what the declarations of one of its entities say.
    fn describe(&mut self, id: EntityId, global_id: GlobalId) {
        let entity = &self.globals[id];
        let is_function = entity.is(EntityFlags::FUNCTION);
        let has = |flags| entity.attributes.has(flags);
        if entity.is(EntityFlags::LABEL) || has(AttributeFlags::WEAKREF) {
            return;
        }
        let defines =
            entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE) && !entity.is_inline_only();
        match self.output.owners[global_id] {
            Some(owner) if owner != id && defines && entity.is(EntityFlags::DEFINED) => {
                let symbol = entity.symbol;
                let loc = entity.loc;
                self.globals[id].flags -= EntityFlags::DEFINED;
                return error!(
                    self,
                    loc,
                    "symbol '{}' is defined twice",
                    self.context.names.name(symbol)
                );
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
        let linkage = self.linkage(id, defines);
        let global = &mut self.output.module.globals[global_id];
        global.linkage = linkage.unwrap_or(global.linkage);
        // On a variable, unlike on a member, `aligned` may also ask for less than the type has.
        global.align = entity.attributes.align.unwrap_or(align);
        let is_public =
            has(AttributeFlags::EXTERNALLY_VISIBLE) && !entity.is(EntityFlags::INTERNAL);
        global.used |= (has(AttributeFlags::USED) || is_public) && defines;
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
                info.has_body =
                    defines && (entity.is(EntityFlags::LOWERED) || entity.body().is_some());
            }
            GlobalKind::Variable(variable) => {
                variable.thread_local = entity
                    .is(EntityFlags::THREAD_LOCAL)
                    .then_some(TlsModel::GlobalDynamic);
                let has_size = self.types.is_complete(entity.ty)
                    && !self.types.ends_in_flexible_array(entity.ty);
                let is_wanted = !defines && has_size && self.globals.are_sizes_wanted;
                variable.declared_size = is_wanted.then(|| self.types.size(entity.ty));
                if defines && variable.data.is_none() {
                    variable.data = Some(Data {
                        size: self.types.size(entity.ty),
                        ..Data::default()
                    });
                }
            }
            GlobalKind::Alias(_) | GlobalKind::Label => {}
        }
        if entity.attributes.has_values() {
            self.describe_attributes(id, global_id, defines);
        }
    }

    /// `None` for a function that only the compiler has declared, which must not undo what the
    /// program has said.
    fn linkage(&self, id: EntityId, defines: bool) -> Option<Linkage> {
        let entity = &self.globals[id];
        let is_common = defines
            && !entity.is(EntityFlags::DEFINED | EntityFlags::THREAD_LOCAL)
            && (self.options.common || entity.attributes.has(AttributeFlags::COMMON))
            && !entity.attributes.has(AttributeFlags::NO_COMMON);
        if entity.is(EntityFlags::INTERNAL) {
            Some(Linkage::Internal)
        } else if entity.attributes.has(AttributeFlags::WEAK) {
            Some(Linkage::Weak)
        } else if is_common {
            Some(Linkage::Common)
        } else {
            (entity.loc != Loc::NONE).then_some(Linkage::External)
        }
    }

    fn describe_attributes(&mut self, id: EntityId, global: GlobalId, defines: bool) {
        let global = &mut self.output.module.globals[global];
        let text = |string| Some(self.globals.string_text(string).into());
        for value in self
            .globals
            .values_of(id)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            match (value, &mut global.kind) {
                (AttributeValue::Section(name), _) if defines => {
                    global.section = text(name);
                    global.linkage = if global.linkage == Linkage::Common {
                        Linkage::External
                    } else {
                        global.linkage
                    };
                }
                (AttributeValue::Visibility(visibility), _)
                    if global.linkage != Linkage::Internal =>
                {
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
                (AttributeValue::IsFar(is_far), GlobalKind::Function(info)) => {
                    info.flags |= if is_far {
                        FunctionFlags::FAR
                    } else {
                        FunctionFlags::NEAR
                    }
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
                (AttributeValue::AllocSize(arguments), GlobalKind::Function(info))
                    if self.globals.are_sizes_wanted =>
                {
                    info.alloc_size = Some(arguments)
                }
                _ => {}
            }
        }
    }

    pub(super) fn function_flags(&self, id: EntityId) -> FunctionFlags {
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
            flags |= if entity.attributes.has(attribute) {
                flag
            } else {
                F::empty()
            };
        }
        if flags.contains(F::NO_INLINE) {
            flags -= F::ALWAYS_INLINE;
        }
        if entity.attributes.has_values() {
            let exempted = self.globals.exemptions(id);
            for (flag, probes) in F::EXEMPTIONS {
                flags.set(flag, exempted.intersects(probes));
            }
        }
        flags.set(F::INLINE_HINT, entity.is(EntityFlags::INLINE));
        flags.set(
            F::LIBRARY,
            entity.is(EntityFlags::LIBRARY) && entity.symbol == entity.name,
        );
        flags
    }

    pub(super) fn finish_global(&mut self, id: EntityId) {
        let global = self.globals[id].global.unwrap();
        if self.output.module.globals[global].linkage != Linkage::InlineOnly {
            self.describe(id, global);
        }
        if self.output.owners[global] == Some(id) && self.has_visible_order(id) {
            self.output.module.globals[global].rank = self.globals[id].rank;
        }
        if self.globals[id].attributes.has_values() {
            self.add_symbol_versions(id, global);
        }
        if self.globals[id].attributes.rare.contains(RareFlags::RETAIN) {
            self.retain(global);
        }
        let entity = &self.globals[id];
        let global = &mut self.output.module.globals[global];
        if global.linkage == Linkage::Internal && !global.is_defined() {
            global.linkage = Linkage::External;
        }
        if entity.is(EntityFlags::IN_ASSEMBLY) {
            // Its text has said all that there is to say.
            global.visibility = ir::Visibility::Default;
        }
        if self.options.stores_zeros
            && entity.is(EntityFlags::DEFINED)
            && !entity.is(EntityFlags::THREAD_LOCAL)
            && let GlobalKind::Variable(Variable {
                constant: false, ..
            }) = global.kind
        {
            global.section.get_or_insert_with(|| ".data".into());
        }
    }

    /// Points to a definition from the section that a linker never drops.
    fn retain(&mut self, target: GlobalId) {
        let module = &mut self.output.module;
        let is_thread_local = matches!(
            module.globals[target].kind,
            GlobalKind::Variable(Variable {
                thread_local: Some(_),
                ..
            })
        );
        if !module.globals[target].is_defined() || is_thread_local {
            return;
        }
        let size = module.target.pointer_bytes();
        let reloc = DataReloc {
            offset: 0,
            size: size as u8,
            target,
            addend: 0,
            minus: None,
        };
        let data = Data {
            size: size.into(),
            bytes: Vec::new(),
            relocs: vec![reloc],
        };
        let kind = GlobalKind::Variable(Variable {
            data: Some(data),
            ..Variable::default()
        });
        module.globals.push(Global {
            section: Some(Global::RETAINED_SECTION.into()),
            align: Align::of(size.into()),
            used: true,
            ..Global::new(None, kind, Linkage::Internal)
        });
    }

    /// Whether a program can tell where a definition lies among the others.
    fn has_visible_order(&self, id: EntityId) -> bool {
        let is_listed = |value| {
            matches!(
                value,
                AttributeValue::Section(_)
                    | AttributeValue::Constructor(_)
                    | AttributeValue::Destructor(_)
            )
        };
        let lies_beside_assembly = !self.is_optimizing() && !self.output.module.assembly.is_empty();
        self.options.keeps_order
            || lies_beside_assembly
            || self.globals[id].attributes.has(AttributeFlags::NO_REORDER)
            || self.globals.values_of(id).any(is_listed)
    }

    fn add_symbol_versions(&mut self, id: EntityId, global: GlobalId) {
        let module = &mut self.output.module;
        for value in self.globals.values_of(id) {
            if let AttributeValue::SymbolVersion(version) = value
                && module.globals[global].is_defined()
            {
                let symbol = self.context.names.name(self.globals[id].symbol);
                let text = format!(".symver {symbol}, {}", self.globals.string_text(version));
                module.assembly.push(ir::Assembly {
                    text,
                    rank: ir::Rank::default(),
                });
                module.globals[global].used = true;
            }
        }
    }

    pub(super) fn define_aliases(&mut self, aliases: &[EntityId]) {
        if aliases.is_empty() {
            return;
        }
        let is_definition = |entity: &Entity| {
            entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE)
                && !entity.is(EntityFlags::PRIVATE)
        };
        let defined: FxHashMap<Symbol, EntityId> = self
            .globals
            .entities
            .iter()
            .filter(|(_, entity)| is_definition(entity))
            .map(|(id, entity)| (entity.symbol, id))
            .collect();
        for &alias in aliases {
            let chain = std::iter::successors(Some(alias), |&link| {
                defined.get(&self.globals.alias_target(link)?).copied()
            });
            let is_real = |&id: &EntityId| {
                self.globals.alias_target(id).is_none() && !self.globals[id].is_inline_only()
            };
            let Some(target) = chain.take(aliases.len() + 1).last().filter(is_real) else {
                let Entity { name, loc, .. } = self.globals[alias];
                error!(
                    self,
                    loc,
                    "'{}' is an alias of a symbol that this file does not define",
                    self.context.names.name(name)
                );
                continue;
            };
            let global = self.global(alias);
            let target = self.global(target);
            self.output.module.globals[global].kind =
                GlobalKind::Alias(ir::Alias { target, offset: 0 });
        }
    }

    pub(super) fn emit_variable(&mut self, id: EntityId) {
        let global = self.global(id);
        let ty = self.globals[id].ty;
        let mut data = Data {
            size: self.types.size(ty),
            ..Data::default()
        };
        if let Some(Definition::Data(contents)) =
            self.globals[id].definition.take().map(|boxed| *boxed)
        {
            data.size = data.size.max(contents.bytes.len() as u64);
            data.bytes = contents.bytes;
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
        let is_volatile = ty.is(Quals::VOLATILE | Quals::ATOMIC)
            || self.types.has(ty, TypeFlags::VOLATILE_MEMBER);
        if let GlobalKind::Variable(variable) = &mut self.output.module.globals[global].kind {
            variable.data = Some(data);
            variable.constant = ty.is(Quals::CONST) && !is_volatile;
        }
    }

    fn variable_align(&self, id: EntityId) -> Align {
        let entity = &self.globals[id];
        let is_ours = entity.is(EntityFlags::DEFINED | EntityFlags::TENTATIVE)
            && !entity.attributes.has_values();
        if is_ours && entity.attributes.align.is_none() {
            self.object_align(entity.ty)
        } else {
            self.types.align(entity.ty)
        }
    }

    /// Aggregates are given more than their types need, as by gcc. The x86-64 ABI promises 16 bytes
    /// for large arrays, and on MIPS programs get away with reading words from arrays of `char`.
    pub(super) fn object_align(&self, ty: Type) -> Align {
        let layout = &self.types.target.record().layout;
        let least = match (layout.extra_alignment, self.types.class(ty)) {
            (ExtraAlignment::LargeArrays(bytes), Class::Array)
                if self.types.size(ty) >= bytes.into() =>
            {
                bytes
            }
            (ExtraAlignment::AggregatesToWord, Class::Array | Class::Struct | Class::Union) => {
                layout.pointer_bytes
            }
            _ => 1,
        };
        self.types.align(ty).max(Align::of(least.into()))
    }

    pub(super) fn string(&mut self, id: StringId) -> GlobalId {
        if let Some(global) = self.globals.strings[id].global.expand() {
            return global;
        }
        let global = self.constant_data(
            self.globals.string_bytes(id).to_vec(),
            self.types.align(self.globals.strings[id].ty),
        );
        self.globals.strings[id].global = global.into();
        // `__func__`, whose characters are `const`, is an object of its own (C11 6.4.2.2).
        if let GlobalKind::Variable(variable) = &mut self.output.module.globals[global].kind {
            variable.mergeable = !self.globals.strings[id].ty.is(Quals::CONST);
        }
        global
    }

    pub(super) fn constant_data(&mut self, bytes: Vec<u8>, align: Align) -> GlobalId {
        let data = Some(Data {
            size: bytes.len() as u64,
            bytes,
            relocs: Vec::new(),
        });
        let kind = GlobalKind::Variable(Variable {
            declared_size: None,
            data,
            constant: true,
            mergeable: true,
            thread_local: None,
        });
        self.output.module.globals.push(Global {
            align,
            ..Global::new(None, kind, Linkage::Internal)
        })
    }
}
