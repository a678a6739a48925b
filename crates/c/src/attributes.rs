//! What attributes say about a declaration. Their names are in `parse::attribute_table`.

use planum_base::Symbol;
use planum_ir::{Align, AllocSize, Visibility};
use planum_target::{Probes, TlsModel};

use crate::ids::{EntityId, StringId};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct AttributeFlags: u32 {
        const PACKED = 1 << 0;
        const WEAK = 1 << 1;
        const WEAKREF = 1 << 2;
        const USED = 1 << 3;
        const UNUSED = 1 << 4;
        const TRANSPARENT_UNION = 1 << 5;
        const GNU_INLINE = 1 << 6;
        const ALWAYS_INLINE = 1 << 7;
        const NO_INLINE = 1 << 8;
        const OPAQUE = 1 << 9;
        const RETURNS_TWICE = 1 << 10;
        const NO_RETURN = 1 << 11;
        const CONST = 1 << 12;
        const PURE = 1 << 13;
        const MALLOC = 1 << 14;
        const COLD = 1 << 15;
        const HOT = 1 << 16;
        const DEPRECATED = 1 << 17;
        const UNAVAILABLE = 1 << 18;
        const WARN_UNUSED_RESULT = 1 << 19;
        const MAY_ALIAS = 1 << 20;
        const FALLTHROUGH = 1 << 21;
        const COMMON = 1 << 22;
        const NO_COMMON = 1 << 23;
        const NO_STACK_PROTECTOR = 1 << 24;
        const UNINITIALIZED = 1 << 25;
        /// Like `WARN_UNUSED_RESULT`, but a cast to void silences it.
        const NODISCARD = 1 << 26;
        /// A `mode`, `vector_size` or `ms_abi` is among the values.
        const CHANGES_TYPE = 1 << 27;
        const STACK_PROTECT = 1 << 28;
        const EXTERNALLY_VISIBLE = 1 << 29;
        const NO_REORDER = 1 << 30;
        const RETURNS_NONNULL = 1 << 31;
    }
}

bitflags::bitflags! {
    /// Those for which [`AttributeFlags`] has no room.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RareFlags: u8 {
        const NO_THROW = 1 << 0;
        const RETAIN = 1 << 1;
        const NAKED = 1 << 2;
        const MS_STRUCT = 1 << 3;
        const GCC_STRUCT = 1 << 4;
        /// A resolver is among the values.
        const INDIRECT = 1 << 5;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub flags: AttributeFlags,
    pub rare: RareFlags,
    pub align: Option<Align>,
    /// A bit for each of the first parameters that must not be null.
    pub nonnull: u16,
    /// One more than the index of the newest [`AttributeValue`], or 0.
    values: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatStyle {
    Printf,
    Scanf,
}

/// A machine mode: a size, and what sort of number has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub format: planum_ir::Type,
    pub is_complex: bool,
    pub lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeValue {
    Mode(Mode),
    VectorSize(u64),
    /// `ms_abi`
    Microsoft,
    Section(StringId),
    Alias(Symbol),
    /// From `ifunc`: the function that picks this one's address when the program is loaded.
    Resolver(Symbol),
    Visibility(Visibility),
    TlsModel(TlsModel),
    Constructor(u16),
    Destructor(u16),
    Cleanup(EntityId),
    CallError(StringId),
    CallWarning(StringId),
    DeprecationNote(StringId),
    /// Parameters are numbered from 1; `first` is 0 if the arguments come as a `va_list`.
    Format {
        style: FormatStyle,
        format: u32,
        first: u32,
    },
    /// The function returns a translation of the format in this parameter.
    FormatArg(u32),
    /// The words of one `optimize`, with commas between them.
    Optimize(Symbol),
    /// The words of a `target`, likewise.
    Target(Symbol),
    /// The words of a `target_clones`, likewise.
    Clones(Symbol),
    Rules(planum_target::Rules),
    /// Whether calls of it must reach the whole address space.
    IsFar(bool),
    AllocSize(AllocSize),
    /// A versioned name, such as `open@V2`.
    SymbolVersion(StringId),
    /// From `no_sanitize` and its kin.
    Exempt(Probes),
}

/// The attributes that have arguments, as linked lists. They are rare, so [`Attributes`] stays
/// small.
#[derive(Default)]
pub struct AttributeValues(Vec<(AttributeValue, u32)>);

impl AttributeValues {
    pub fn add(&mut self, attributes: &mut Attributes, value: AttributeValue) {
        self.0.push((value, attributes.values));
        attributes.values = self.0.len() as u32;
    }

    /// The newest first.
    pub fn of(&self, attributes: Attributes) -> impl Iterator<Item = AttributeValue> {
        let entry = |link: u32| self.0.get((link as usize).wrapping_sub(1));
        std::iter::successors(entry(attributes.values), move |&&(_, next)| entry(next))
            .map(|&(value, _)| value)
    }

    #[inline]
    pub fn merge(&mut self, into: &mut Attributes, from: Attributes) {
        into.flags |= from.flags;
        into.rare |= from.rare;
        into.align = into.align.max(from.align);
        into.nonnull |= from.nonnull;
        if into.values == 0 {
            into.values = from.values;
        } else if from.values != 0 {
            self.merge_values(into, from);
        }
    }

    fn merge_values(&mut self, into: &mut Attributes, from: Attributes) {
        let added: Vec<_> = self
            .of(from)
            .filter(|&value| self.of(*into).all(|known| known != value))
            .collect();
        for value in added.into_iter().rev() {
            self.add(into, value);
        }
    }
}

impl Attributes {
    #[inline]
    pub fn has(self, flags: AttributeFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn availability(self) -> Availability {
        if self.has(AttributeFlags::UNAVAILABLE) {
            Availability::Unavailable
        } else if self.has(AttributeFlags::DEPRECATED) {
            Availability::Deprecated
        } else {
            Availability::Available
        }
    }

    #[inline]
    pub fn has_values(self) -> bool {
        self.values != 0
    }
}

/// Whether a name may be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    #[default]
    Available,
    Deprecated,
    Unavailable,
}
