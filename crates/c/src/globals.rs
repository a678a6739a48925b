//! Functions, static variables and string literals, as the front end knows them.
//!
//! Headers declare thousands that a unit never uses, so each becomes a global of the IR only when
//! it is defined or when live code names it.

use std::hash::BuildHasher;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;
use planum_base::{Loc, Symbol};
use planum_ir::{GlobalId, MachineFunction, Rank};
use planum_target::Probes;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::attributes::{AttributeFlags, AttributeValue, AttributeValues, Attributes};
use crate::ids::{EntityId, MachineFunctionId, StringId};
use crate::list::List;
use crate::tree::Body;
use crate::types::{Length, Type, Types};

/// A function, a variable with static storage, or a label whose address is taken.
pub struct Entity {
    pub name: Symbol,
    /// Its name in the object file, which an `asm` label can change.
    pub symbol: Symbol,
    pub ty: Type,
    /// Of its definition, or else of its latest declaration.
    pub loc: Loc,
    pub flags: EntityFlags,
    pub attributes: Attributes,
    pub global: PackedOption<GlobalId>,
    /// Where its definition lies among those of the unit.
    pub rank: Rank,
    pub definition: Option<Box<Definition>>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EntityFlags: u32 {
        const FUNCTION = 1 << 0;
        const LABEL = 1 << 1;
        const INTERNAL = 1 << 2;
        /// It has no linkage: a static local or a compound literal.
        const PRIVATE = 1 << 3;
        const THREAD_LOCAL = 1 << 4;
        /// It has a body, an initializer or an alias.
        const DEFINED = 1 << 5;
        const TENTATIVE = 1 << 6;
        /// An expression names it.
        const NAMED = 1 << 7;
        /// Some declaration says `inline`.
        const INLINE = 1 << 8;
        /// Some declaration at file scope lacks `inline` or has `extern`, so in C99 the definition
        /// is external.
        const C99_EXTERNAL = 1 << 9;
        /// Its definition says `extern inline`, and no declaration says `inline` alone.
        const EXTERN_INLINE = 1 << 10;
        /// Some declaration says `inline` without `extern`.
        const PLAIN_INLINE = 1 << 11;
        /// Only a call has declared it.
        const IMPLICIT = 1 << 12;
        /// The library's table has been searched for it.
        const LOOKED_UP = 1 << 13;
        /// It is the C library's function of its name.
        const LIBRARY = 1 << 14;
        /// Calls to it may be folded.
        const FOLDABLE = 1 << 15;
        /// Its body has been lowered, or is about to be.
        const LOWERED = 1 << 16;
        /// Its global has the facts of an earlier declaration.
        const STALE = 1 << 17;
        const CONSTEXPR = 1 << 18;
        /// Its contents are in the module, or on their way there.
        const EMITTED = 1 << 19;
        /// It is no object, but the register that its symbol names.
        const REGISTER = 1 << 20;
        /// It is a function inside another.
        const NESTED = 1 << 21;
        /// Text for the assembler defines it, so to the IR it is only declared.
        const IN_ASSEMBLY = 1 << 22;
    }
}

pub enum Definition {
    Data(StaticData),
    /// Present only while the body waits in the tree.
    Body(Body),
}

/// The contents of a variable, in the target's byte order.
#[derive(Clone, Default)]
pub struct StaticData {
    /// Zeros follow, up to the variable's size. A flexible array member can reach past its type's
    /// size.
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
}

/// What a constant address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Entity(EntityId),
    String(StringId),
}

#[derive(Clone, Copy, Debug)]
pub struct Reloc {
    pub offset: u64,
    pub size: u8,
    pub target: Base,
    pub addend: i64,
    /// A label whose address is subtracted.
    pub minus: Option<EntityId>,
}

pub struct StringLiteral {
    /// In the target's byte order, with the terminator.
    pub bytes: List<u8>,
    pub ty: Type,
    pub global: PackedOption<GlobalId>,
}

#[derive(Default)]
pub struct Globals {
    pub entities: PrimaryMap<EntityId, Entity>,
    pub strings: PrimaryMap<StringId, StringLiteral>,
    /// The bytes of all strings, and at the end those of the one being read.
    pub text: Vec<u8>,
    strings_by_hash: FxHashMap<u64, StringId>,
    pub attribute_values: AttributeValues,
    /// Those that the program has named, with their names.
    pub machine_functions: PrimaryMap<MachineFunctionId, (Symbol, Box<dyn MachineFunction>)>,
    /// Each `asm` outside a function.
    pub assembly: Vec<planum_ir::Assembly>,
    latest_rank: Rank,
    /// Something has asked for the size of an object, so declarations must tell what they know.
    pub are_sizes_wanted: bool,
    /// Something has asked for the size of a member, so pointers to members must keep their bounds.
    pub are_member_sizes_wanted: bool,
}

impl std::ops::Index<EntityId> for Globals {
    type Output = Entity;

    #[inline]
    fn index(&self, entity: EntityId) -> &Entity {
        &self.entities[entity]
    }
}

impl std::ops::IndexMut<EntityId> for Globals {
    #[inline]
    fn index_mut(&mut self, entity: EntityId) -> &mut Entity {
        &mut self.entities[entity]
    }
}

impl Entity {
    #[inline]
    pub fn is(&self, flags: EntityFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Whether the body of a function with external linkage is the program's one definition of it,
    /// rather than a copy for inlining (C11 6.7.4p7, and gcc's older rule).
    pub fn has_external_definition(&self) -> bool {
        if self.attributes.has(AttributeFlags::GNU_INLINE) {
            !self.is(EntityFlags::EXTERN_INLINE) || self.is(EntityFlags::PLAIN_INLINE)
        } else {
            self.is(EntityFlags::C99_EXTERNAL)
        }
    }

    /// Whether its body is only a copy for inlining, of a function that is defined elsewhere.
    pub fn is_inline_only(&self) -> bool {
        self.body().is_some() && !self.is(EntityFlags::INTERNAL) && !self.has_external_definition()
    }

    pub fn data(&self) -> Option<&StaticData> {
        if let Some(Definition::Data(data)) = self.definition.as_deref() {
            Some(data)
        } else {
            None
        }
    }

    #[inline]
    pub fn body(&self) -> Option<&Body> {
        if let Some(Definition::Body(body)) = self.definition.as_deref() {
            Some(body)
        } else {
            None
        }
    }
}

impl Globals {
    #[inline]
    pub fn add(&mut self, name: Symbol, ty: Type, loc: Loc, flags: EntityFlags) -> EntityId {
        let attributes = Attributes::default();
        let global = None.into();
        self.entities.push(Entity {
            name,
            symbol: name,
            ty,
            loc,
            flags,
            attributes,
            global,
            rank: Rank::default(),
            definition: None,
        })
    }

    pub fn next_rank(&mut self) -> Rank {
        self.latest_rank.0 += 1;
        self.latest_rank
    }

    /// Makes a literal of the text from `start` on, which ends in its terminator. Equal literals
    /// are one.
    pub fn finish_string(&mut self, start: usize, element: Type, types: &mut Types) -> StringId {
        let bytes = List::since(&self.text, start);
        let hash = FxBuildHasher.hash_one((bytes.of(&self.text), element));
        if let Some(&known) = self.strings_by_hash.get(&hash)
            && self.strings[known].bytes.of(&self.text) == bytes.of(&self.text)
            && types.base(self.strings[known].ty) == element
        {
            self.text.truncate(start);
            return known;
        }
        let ty = types.array_of(
            element,
            Length::Fixed(bytes.len() as u64 / types.size(element)),
        );
        let string = self.strings.push(StringLiteral {
            bytes,
            ty,
            global: None.into(),
        });
        self.strings_by_hash.insert(hash, string);
        string
    }

    /// With the terminator.
    pub fn string_bytes(&self, string: StringId) -> &[u8] {
        self.strings[string].bytes.of(&self.text)
    }

    /// A narrow literal without its terminator, for names and messages.
    pub fn string_text(&self, string: StringId) -> std::borrow::Cow<'_, str> {
        let bytes = self.string_bytes(string);
        String::from_utf8_lossy(&bytes[..bytes.len() - 1])
    }

    /// Whether it must be emitted even if nothing names it.
    pub fn is_kept(&self, entity: EntityId) -> bool {
        let runs_unasked = |value| {
            matches!(
                value,
                AttributeValue::Constructor(_) | AttributeValue::Destructor(_)
            )
        };
        self[entity].attributes.has(AttributeFlags::USED)
            || self.values_of(entity).any(runs_unasked)
    }

    /// The probes that attributes keep out of a function.
    pub fn exemptions(&self, entity: EntityId) -> Probes {
        let exempted = |value| match value {
            AttributeValue::Exempt(probes) => probes,
            _ => Probes::empty(),
        };
        self.values_of(entity).map(exempted).collect()
    }

    pub fn alias_target(&self, entity: EntityId) -> Option<Symbol> {
        self.values_of(entity).find_map(|value| {
            if let AttributeValue::Alias(name) = value {
                Some(name)
            } else {
                None
            }
        })
    }

    pub fn values_of(&self, entity: EntityId) -> impl Iterator<Item = AttributeValue> {
        self.attribute_values.of(self[entity].attributes)
    }
}
