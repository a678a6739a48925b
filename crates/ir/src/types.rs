//! The types of values.

use smallvec::SmallVec;

use crate::{AggregateRef, Align};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    #[default]
    Void,
    /// The result of a comparison. It never lives in memory and never crosses a call.
    I1,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    /// The x87's extended format. It takes 16 bytes, of which loads and stores touch 10.
    F80,
    F128,
    Ptr,
    Vector(VectorType),
    Aggregate(AggregateRef),
}
const _: () = assert!(size_of::<Type>() == 4);

/// A set of scalar types, which is tested without a branch.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypeSet(u16);

impl TypeSet {
    #[inline]
    pub fn of(types: &[Type]) -> TypeSet {
        types.iter().fold(TypeSet(0), |set, &ty| set.with(ty, true))
    }

    #[inline]
    pub fn with(self, ty: Type, is_member: bool) -> TypeSet {
        TypeSet(self.0 | u16::from(is_member) << ty.ordinal())
    }

    #[inline]
    pub fn contains(self, ty: Type) -> bool {
        u32::from(self.0) >> ty.ordinal() & 1 != 0
    }
}

impl Type {
    /// The integer type of 1, 2, 4, 8 or 16 bytes.
    #[inline]
    pub fn int_of_bytes(bytes: u32) -> Option<Type> {
        match bytes {
            1 => Some(Type::I8),
            2 => Some(Type::I16),
            4 => Some(Type::I32),
            8 => Some(Type::I64),
            16 => Some(Type::I128),
            _ => None,
        }
    }

    #[inline]
    pub fn is_int(self) -> bool {
        matches!(
            self,
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128
        )
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64 | Type::F80 | Type::F128)
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        !matches!(self, Type::Void | Type::Vector(_) | Type::Aggregate(_))
    }

    /// The bytes that an integer or a float takes in memory, or else 0.
    #[inline]
    pub(crate) fn number_bytes(self) -> u32 {
        // A `match` that gave the sizes would become an indirect jump in most callers.
        static BYTES: [u8; 14] = [0, 1, 1, 2, 4, 8, 16, 4, 8, 16, 16, 0, 0, 0];
        BYTES[self.ordinal()].into()
    }

    /// Its place in the list of variants, which is only a load of its tag.
    #[inline]
    fn ordinal(self) -> usize {
        match self {
            Type::Void => 0,
            Type::I1 => 1,
            Type::I8 => 2,
            Type::I16 => 3,
            Type::I32 => 4,
            Type::I64 => 5,
            Type::I128 => 6,
            Type::F32 => 7,
            Type::F64 => 8,
            Type::F80 => 9,
            Type::F128 => 10,
            Type::Ptr => 11,
            Type::Vector(_) => 12,
            Type::Aggregate(_) => 13,
        }
    }

    /// The type of each lane of a vector; any other type is its own lane.
    #[inline]
    pub fn lane(self) -> Type {
        match self {
            Type::Vector(vector) => vector.lane.ty(),
            other => other,
        }
    }
}

/// What a vector can be made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
}

impl Lane {
    pub fn of(ty: Type) -> Option<Lane> {
        [
            Lane::I8,
            Lane::I16,
            Lane::I32,
            Lane::I64,
            Lane::I128,
            Lane::F32,
            Lane::F64,
        ]
        .into_iter()
        .find(|l| l.ty() == ty)
    }

    #[inline]
    pub fn ty(self) -> Type {
        match self {
            Lane::I8 => Type::I8,
            Lane::I16 => Type::I16,
            Lane::I32 => Type::I32,
            Lane::I64 => Type::I64,
            Lane::I128 => Type::I128,
            Lane::F32 => Type::F32,
            Lane::F64 => Type::F64,
        }
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        match self {
            Lane::I8 => 1,
            Lane::I16 => 2,
            Lane::I32 | Lane::F32 => 4,
            Lane::I64 | Lane::F64 => 8,
            Lane::I128 => 16,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    /// The integer lane of the same width.
    #[inline]
    pub fn as_integer(self) -> Lane {
        match self {
            Lane::F32 => Lane::I32,
            Lane::F64 => Lane::I64,
            integer => integer,
        }
    }
}

/// A power-of-two number of lanes. Lane 0 has the lowest address in both byte orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VectorType {
    pub lane: Lane,
    log2_lanes: u8,
}

impl VectorType {
    pub const MAX_LANES: u32 = 4096;

    pub fn new(lane: Lane, lanes: u32) -> Option<VectorType> {
        (lanes.is_power_of_two() && lanes <= Self::MAX_LANES).then(|| VectorType {
            lane,
            log2_lanes: lanes.trailing_zeros() as u8,
        })
    }

    #[inline]
    pub fn lanes(self) -> u32 {
        1 << self.log2_lanes
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.lane.bytes() << self.log2_lanes
    }

    /// The integer vector of the same shape, which a comparison of these vectors gives.
    pub fn mask(self) -> VectorType {
        let lane = self.lane.as_integer();
        VectorType { lane, ..self }
    }
}

/// A small struct, union or complex number held as a value.
///
/// It is flat: the fields are scalars or vectors, in order of offset, and do not overlap. Bytes in
/// no field are padding, which loads and stores do not move.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub kind: AggregateKind,
    pub size: u32,
    pub align: Align,
    pub fields: SmallVec<[Field; 4]>,
}

named_enum! {
    /// Calling conventions tell complex numbers from structs of the same shape.
    pub enum AggregateKind {
        Struct = "struct",
        Complex = "complex",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub offset: u32,
    pub ty: Type,
}
