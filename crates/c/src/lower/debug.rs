//! Describes types, variables, blocks and labels for a debugger. A type is described only if
//! emitted code or data has it, or an expression names it.

use planum_base::Symbol;
use planum_ir::debug::{
    self, Count, DebugInfo, Encoding, Formula, FunctionType, MaybeType, Meaning, Member, Qualifier,
    ScopeId, SourceLabel, SourceType, SourceVariable, Storage, Subprogram, Term, Tracking, TypeId,
    UnitId, VariableId,
};
use planum_ir::{EntityRef, Op, Pos, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::function::FunctionLowering;
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::tree::{Body, ExprKind, LabelId, Local, LocalFlags, StepKind};
use crate::types::{Class, Detail, Length, Quals, Type, TypeFlags};

/// The types that have been given numbers. They are described at the end, when the incomplete ones
/// are complete.
#[derive(Default)]
pub struct Descriptions {
    info: DebugInfo,
    numbers: FxHashMap<Type, TypeId>,
    numbered: Vec<Type>,
    /// For each array of variable length, the variable that holds that length.
    counts: FxHashMap<Type, VariableId>,
}

/// The blocks of the function being lowered.
#[derive(Default)]
pub struct Blocks {
    /// For each scope, the one around it.
    scopes: PrimaryMap<ScopeId, ScopeId>,
    /// For each block that has been closed, the first scope that is not inside it.
    ends: SecondaryMap<ScopeId, Option<ScopeId>>,
    current: ScopeId,
    /// Each scope holds from its position on.
    changes: Vec<(Pos, ScopeId)>,
    /// A variable's address is known only when all its uses have been seen.
    variables: Vec<(ScopeId, Named)>,
    /// Each with the position that the code had come to.
    labels: Vec<(LabelId, Pos)>,
}

#[derive(Clone, Copy)]
enum Named {
    Local(LocalId),
    Static(EntityId),
}

impl Lowering<'_, '_> {
    fn text(&self, name: Symbol) -> Box<str> {
        self.context.names.name(name).into()
    }

    fn type_number(&mut self, mut ty: Type) -> MaybeType {
        let is_typedef = self.types.typedefs.contains_key(&ty.unqualified());
        if self.types.class(ty) == Class::Array && !is_typedef {
            ty = ty.unqualified();
        } else if !is_typedef {
            ty = self.types.plain(ty).with(ty.quals());
        }
        let Descriptions {
            numbers, numbered, ..
        } = &mut self.output.descriptions;
        (ty != Type::VOID).then(|| {
            *numbers.entry(ty).or_insert_with(|| {
                numbered.push(ty);
                TypeId::new(numbered.len() - 1)
            })
        })
    }

    fn source_type(&mut self, ty: Type) -> SourceType {
        let types = self.types;
        let data = &self.types[ty];
        let named = types.typedefs.get(&ty.unqualified());
        let qualifiers = [
            Qualifier::Const,
            Qualifier::Volatile,
            Qualifier::Restrict,
            Qualifier::Atomic,
        ];
        if let Some((bit, qualifier)) = Quals::all()
            .iter()
            .zip(qualifiers)
            .find(|&(bit, _)| ty.is(bit))
        {
            return SourceType::Qualified(
                qualifier,
                self.type_number(ty.unqualified().with(ty.quals() - bit)),
            );
        }
        if let Some(named) = named {
            return SourceType::Typedef {
                name: self.text(named.name),
                ty: self.type_number(named.ty.unqualified()),
                position: self.position(named.loc),
            };
        }
        match (data.detail, data.class) {
            (Detail::Tag(_), _) => self.tagged_type(ty),
            (Detail::Array(length), _) => {
                let holder = self.output.descriptions.counts.get(&types.plain(ty));
                let count = match (length, holder) {
                    (Length::Fixed(count), _) => Count::Fixed(count),
                    (_, Some(&variable)) => Count::Variable(variable),
                    (_, None) => Count::Unknown,
                };
                SourceType::Array {
                    element: self.type_number(data.base),
                    count,
                    is_vector: false,
                }
            }
            (Detail::Function(prototype), _) => {
                let params = prototype
                    .params
                    .of(&types.params)
                    .iter()
                    .map(|&param| self.type_number(param))
                    .collect();
                SourceType::Function(FunctionType {
                    params,
                    ..self.function_type(ty)
                })
            }
            (_, Class::Pointer) => SourceType::Pointer(self.type_number(data.base)),
            (_, Class::Vector) => SourceType::Array {
                element: self.type_number(data.base),
                count: Count::Fixed(types.lanes(ty)),
                is_vector: true,
            },
            (_, class) => {
                let encoding = match (class, types.is_signed(ty)) {
                    (Class::Bool, _) => Encoding::Boolean,
                    (Class::Complex, _) => Encoding::Complex,
                    _ if class.is_float() => Encoding::Float,
                    (_, true) if class.is_character() => Encoding::SignedCharacter,
                    (_, false) if class.is_character() => Encoding::UnsignedCharacter,
                    (_, true) => Encoding::Signed,
                    (_, false) => Encoding::Unsigned,
                };
                SourceType::Base {
                    name: types.spell(ty, &self.context.names).into(),
                    encoding,
                    size: data.size,
                }
            }
        }
    }

    fn tagged_type(&mut self, ty: Type) -> SourceType {
        let types = self.types;
        let tag = self.types.tag(ty).expect("the caller has seen its tag");
        let name = self.text(tag.name);
        let size = types.size(ty);
        if types.is_enum(ty) {
            let enumerators = tag.enumerators.of(&types.enumerators).iter();
            let enumerators = enumerators
                .map(|each| (self.text(each.name), types.value_of(each)))
                .collect();
            let underlying = self
                .type_number(Type::basic(types.class(ty)))
                .expect("an integer is not void");
            return SourceType::Enum {
                name,
                underlying,
                size,
                enumerators,
            };
        }
        let shown = tag
            .members
            .of(&types.members)
            .iter()
            .filter(|member| member.name != Symbol::EMPTY || member.bits.is_none())
            .filter(|member| member.base.is_none());
        let members = shown.map(|member| Member {
            name: self.text(member.name),
            ty: self.type_number(member.ty),
            offset: member.offset,
            bits: member.bits.map(|bits| (bits.first_bit, bits.width)),
        });
        let is_union = types.class(ty) == Class::Union;
        let members = members.collect();
        SourceType::Record {
            name,
            is_union,
            size: types.is_complete(ty).then_some(size),
            members,
        }
    }

    /// Without its parameters.
    fn function_type(&mut self, ty: Type) -> FunctionType {
        let prototype = self.types.prototype(ty);
        let result = self.type_number(self.types.base(ty));
        FunctionType {
            result,
            params: Vec::new(),
            is_variadic: prototype.variadic,
            has_prototype: prototype.is_declared,
        }
    }

    fn static_variable(&mut self, id: EntityId, scope: ScopeId) -> SourceVariable {
        let entity = &self.globals[id];
        let name = self.text(entity.name);
        let ty = entity.ty;
        let loc = entity.loc;
        let storage = Storage::Static(entity.global.expand());
        SourceVariable {
            name,
            ty: self.type_number(ty),
            position: self.position(loc),
            scope,
            storage,
        }
    }

    fn named_types(&mut self) -> Vec<TypeId> {
        let mut types = self.types.mentioned.clone();
        if self.options.describes_all_types {
            types.extend(self.types.typedefs.keys());
            types.extend(self.types.all().filter(|&ty| self.types.tag(ty).is_some()));
        }
        types.sort_unstable_by_key(|ty| (ty.index(), ty.quals().bits()));
        types.dedup();
        types
            .into_iter()
            .filter_map(|ty| self.type_number(ty.unqualified()))
            .collect()
    }

    pub(super) fn finish_debug_info(&mut self) {
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            let is_variable = entity.is(EntityFlags::EMITTED) && !entity.is(EntityFlags::PRIVATE);
            if is_variable && self.globals.alias_target(id).is_none() {
                let variable = self.static_variable(id, ScopeId::default());
                self.output
                    .descriptions
                    .info
                    .first_unit()
                    .variables
                    .push(variable);
            }
        }
        self.output.descriptions.info.first_unit().named_types = self.named_types();
        while let Some(&ty) = self
            .output
            .descriptions
            .numbered
            .get(self.output.descriptions.info.types.len())
        {
            let described = self.source_type(ty);
            self.output.descriptions.info.types.push(described);
        }
        let debug = self.output.module.debug.get_or_insert_default();
        let functions = std::mem::take(&mut debug.functions);
        **debug = debug::DebugInfo {
            functions,
            ..std::mem::take(&mut self.output.descriptions.info)
        };
    }
}

/// What is being gathered of one function.
struct Description {
    variables: PrimaryMap<VariableId, SourceVariable>,
    tracking: Tracking,
}

impl FunctionLowering<'_, '_, '_> {
    /// Makes the next position a new entry of the table, which the code so far does not have.
    fn enter_scope(&mut self, scope: ScopeId) {
        let position = self.b.positions[self.b.pos];
        let pos = self.b.positions.push(position);
        if self.b.pos != Pos::NONE {
            self.b.pos = pos;
        }
        self.blocks.current = scope;
        self.blocks.changes.push((pos, scope));
    }

    pub fn begin_description(&mut self, body: &Body) {
        let own = self.blocks.scopes.push(ScopeId::default());
        for &param in body.params.of(&self.tree.args) {
            if let ExprKind::Local(local) = self.tree[param].kind {
                self.blocks.variables.push((own, Named::Local(local)));
            }
        }
    }

    /// These steps count even where no code is reached, as a declaration at the start of a `switch`
    /// is.
    pub fn describe_step(&mut self, step: StepKind) {
        let blocks = &mut self.blocks;
        let innermost = blocks.current;
        match step {
            StepKind::OpenScope => {
                let inner = blocks.scopes.push(innermost);
                self.enter_scope(inner);
            }
            StepKind::CloseScope => {
                blocks.ends[innermost] = Some(blocks.scopes.next_key());
                let outer = blocks.scopes[innermost];
                self.enter_scope(outer);
            }
            StepKind::Declare(local) => blocks.variables.push((innermost, Named::Local(local))),
            StepKind::DeclareStatic(entity) => {
                blocks.variables.push((innermost, Named::Static(entity)))
            }
            _ => {}
        }
    }

    pub fn describe_label(&mut self, label: LabelId) {
        if self.unit.options.debug_info && self.tree[label].name != Symbol::EMPTY {
            self.blocks.labels.push((label, self.b.pos));
        }
    }

    pub fn finish_description(&mut self, body: &Body) {
        let mut description = Description {
            variables: PrimaryMap::new(),
            tracking: Tracking::default(),
        };
        let named = std::mem::take(&mut self.blocks.variables);
        for &(scope, named) in &named {
            match named {
                Named::Local(local) => _ = self.add_local(&mut description, local, scope),
                Named::Static(entity) => {
                    _ = description
                        .variables
                        .push(self.unit.static_variable(entity, scope))
                }
            }
        }
        for (_, named) in named {
            if let Named::Local(local) = named {
                self.add_counts(&mut description, self.tree[local].ty);
            }
        }
        let Description {
            variables,
            mut tracking,
        } = description;
        let mut changes = self.blocks.changes.iter().peekable();
        let mut scope = ScopeId::default();
        for pos in self.b.positions.keys() {
            scope = changes
                .next_if(|change| change.0 == pos)
                .map_or(scope, |change| change.1);
            tracking.sites[pos].scope = scope;
        }
        self.b.tracking = Some(Box::new(tracking));
        let subprogram = Subprogram {
            global: self.b.id,
            unit: UnitId::default(),
            name: self.unit.text(self.unit.globals[self.entity].name),
            ty: self.unit.function_type(body.ty),
            scopes: std::mem::take(&mut self.blocks.scopes),
            variables,
            labels: self.labels(),
        };
        // The address sanitizer reads it as soon as the body is handed on.
        let debug = self.unit.output.module.debug.get_or_insert_default();
        debug.functions.push(subprogram);
    }

    fn labels(&mut self) -> Vec<SourceLabel> {
        if self.blocks.labels.is_empty() {
            return Vec::new();
        }
        let func = &*self.b;
        let mut with_code: Vec<Pos> = func.all_insts().map(|inst| func.pos_of(inst)).collect();
        with_code.sort_unstable();
        let mut labels = Vec::new();
        for &(label, before) in &self.blocks.labels {
            let label = &self.tree[label];
            let next = with_code.get(with_code.partition_point(|&pos| pos <= before));
            if let Some(position) = self.unit.position(label.loc) {
                let code_line = next.map_or(position.line, |&pos| func.positions[pos].line);
                labels.push(SourceLabel {
                    name: self.unit.text(label.name),
                    position,
                    code_line,
                });
            }
        }
        labels
    }

    /// Adds the variables that hold the lengths of the arrays in a type.
    fn add_counts(&mut self, description: &mut Description, mut ty: Type) {
        while self.types.has(ty, TypeFlags::VARIABLY_MODIFIED) {
            if let Some(Length::Variable { count, .. }) = self.types.length(ty)
                && self.known_address(count).is_some()
            {
                let variable = self.add_local(description, count, ScopeId::default());
                self.unit
                    .output
                    .descriptions
                    .counts
                    .insert(self.types.plain(ty), variable);
            }
            ty = self.types[ty].base;
        }
    }

    fn add_local(
        &mut self,
        description: &mut Description,
        local: LocalId,
        scope: ScopeId,
    ) -> VariableId {
        let Local {
            name,
            ty,
            loc,
            flags,
            ..
        } = self.tree[local];
        let is_parameter = flags.contains(LocalFlags::PARAMETER);
        let variable = description.variables.push(SourceVariable {
            name: self.unit.text(name),
            ty: self.unit.type_number(ty),
            position: self.unit.position(loc),
            scope,
            storage: if is_parameter {
                Storage::Parameter
            } else {
                Storage::Automatic
            },
        });
        let Some(address) = self.known_address(local) else {
            return variable;
        };
        let tracking = &mut description.tracking;
        let bits = Term::bits_of(&self.b, address);
        let address = match *self.b.op(address) {
            Op::Slot { slot, offset } => tracking.terms.push(Term {
                bits,
                meaning: Meaning::Formula(Formula::Slot(slot, offset)),
            }),
            _ => tracking.term_for(address, bits),
        };
        tracking.locals.push(debug::Local {
            variable,
            call: Pos::NONE,
            scopes: scope..self.blocks.ends[scope].unwrap_or(self.blocks.scopes.next_key()),
            size: self.types.size(ty).try_into().unwrap_or(u32::MAX),
            is_indirect: self.types.is_variable_length(ty),
            address: Some(address),
        });
        variable
    }
}
