//! Describes types, variables and blocks for a debugger. Only the types that emitted code and data
//! have are described.

use planum_base::Symbol;
use planum_ir::debug::{
    DebugInfo, Encoding, FunctionType, Home, MaybeType, Member, Qualifier, Scope, SourceType,
    SourceVariable, Subprogram, TypeId,
};
use planum_ir::{EntityRef, Op, Pos};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::function::FunctionLowering;
use crate::globals::EntityFlags;
use crate::ids::{EntityId, LocalId};
use crate::tree::{Body, ExprKind, Local, LocalFlags, StepKind};
use crate::types::{Class, Detail, Length, Quals, Type};

/// The types that have been given numbers. They are described at the end, when the incomplete ones
/// are complete.
#[derive(Default)]
pub struct Descriptions {
    info: DebugInfo,
    numbers: FxHashMap<Type, TypeId>,
    numbered: Vec<Type>,
}

/// The blocks of the function being lowered.
#[derive(Default)]
pub struct Blocks {
    scopes: Vec<Scope>,
    /// Indices into `scopes`.
    open: Vec<usize>,
    /// A variable's home is known only when all its uses have been seen.
    variables: Vec<(usize, Named)>,
    /// The parameters that are passed in memory, each with the slot that keeps its address.
    pub indirect: Vec<(LocalId, planum_ir::Value)>,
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
                let count = if let Length::Fixed(count) = length {
                    Some(count)
                } else {
                    None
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
                count: Some(types.lanes(ty)),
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
            .filter(|member| member.name != Symbol::EMPTY || member.bits.is_none());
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

    fn static_variable(&mut self, id: EntityId) -> SourceVariable {
        let entity = &self.globals[id];
        let name = self.text(entity.name);
        let ty = entity.ty;
        let loc = entity.loc;
        let home = entity.global.expand().map_or(Home::Unknown, Home::Global);
        SourceVariable {
            name,
            ty: self.type_number(ty),
            position: self.position(loc),
            is_parameter: false,
            home,
        }
    }

    pub(super) fn finish_debug_info(&mut self) {
        for id in self.globals.entities.keys() {
            let entity = &self.globals[id];
            let is_variable = entity.is(EntityFlags::EMITTED) && !entity.is(EntityFlags::PRIVATE);
            if is_variable && self.globals.alias_target(id).is_none() {
                let variable = self.static_variable(id);
                self.output.descriptions.info.variables.push(variable);
            }
        }
        while let Some(&ty) = self
            .output
            .descriptions
            .numbered
            .get(self.output.descriptions.info.types.len())
        {
            let described = self.source_type(ty);
            self.output.descriptions.info.types.push(described);
        }
        self.output.module.debug =
            Some(Box::new(std::mem::take(&mut self.output.descriptions.info)));
    }
}

impl FunctionLowering<'_, '_, '_> {
    /// Makes the next position a new entry of the table, which the code so far does not have.
    fn next_position(&mut self) -> Pos {
        let position = self.b.positions[self.b.pos];
        self.b.pos = self.b.positions.push(position);
        self.b.pos
    }

    pub fn begin_description(&mut self, body: &Body) {
        self.blocks.scopes.push(Scope {
            positions: Pos::NONE..Pos::NONE,
            variables: Vec::new(),
        });
        self.blocks.open.push(0);
        for &param in body.params.of(&self.tree.args) {
            if let ExprKind::Local(local) = self.tree[param].kind {
                self.blocks.variables.push((0, Named::Local(local)));
            }
        }
    }

    /// These steps count even where no code is reached, as a declaration at the start of a `switch`
    /// is.
    pub fn describe_step(&mut self, step: StepKind) {
        let innermost = *self
            .blocks
            .open
            .last()
            .expect("the function's own scope stays open");
        match step {
            StepKind::OpenScope => {
                let start = self.next_position();
                self.blocks.open.push(self.blocks.scopes.len());
                self.blocks.scopes.push(Scope {
                    positions: start..start,
                    variables: Vec::new(),
                });
            }
            StepKind::CloseScope => {
                self.blocks.scopes[innermost].positions.end = self.next_position();
                self.blocks.open.pop();
            }
            StepKind::Declare(local) => {
                self.blocks.variables.push((innermost, Named::Local(local)))
            }
            StepKind::DeclareStatic(entity) => self
                .blocks
                .variables
                .push((innermost, Named::Static(entity))),
            _ => {}
        }
    }

    pub fn finish_description(&mut self, body: &Body) {
        let mut scopes = std::mem::take(&mut self.blocks.scopes);
        for (scope, named) in std::mem::take(&mut self.blocks.variables) {
            let variable = match named {
                Named::Local(local) => self.local_variable(local),
                Named::Static(entity) => self.unit.static_variable(entity),
            };
            scopes[scope].variables.push(variable);
        }
        scopes.retain(|scope| scope.positions.start == Pos::NONE || !scope.variables.is_empty());
        let name = self.unit.text(self.unit.globals[self.entity].name);
        let ty = self.unit.function_type(body.ty);
        self.unit
            .output
            .descriptions
            .info
            .functions
            .push(Subprogram {
                global: self.b.id,
                name,
                ty,
                scopes,
            });
    }

    fn local_variable(&mut self, local: LocalId) -> SourceVariable {
        let Local {
            name,
            ty,
            loc,
            flags,
            ..
        } = self.tree[local];
        let kept = self
            .blocks
            .indirect
            .iter()
            .find(|&&(param, _)| param == local)
            .map(|&(_, slot)| slot);
        let home = match kept
            .or(self.known_address(local))
            .map(|address| *self.b.op(address))
        {
            Some(Op::Slot { .. }) if self.is_optimizing => Home::Unknown,
            Some(Op::Slot { slot, .. }) if kept.is_some() || self.types.is_variable_length(ty) => {
                Home::Indirect(slot)
            }
            Some(Op::Slot { slot, .. }) => Home::Slot(slot),
            _ => Home::Unknown,
        };
        let is_parameter = flags.contains(LocalFlags::PARAMETER);
        SourceVariable {
            name: self.unit.text(name),
            ty: self.unit.type_number(ty),
            position: self.unit.position(loc),
            is_parameter,
            home,
        }
    }
}
