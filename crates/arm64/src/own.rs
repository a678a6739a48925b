//! Rows of the table as instructions of the IR.
//!
//! The result is the row's first operand. The arguments are its other operands in their order, after
//! the old contents of the first if the row reads those. A lane is a vector and a constant. Only the
//! size and the bank of a type matter, and a scalar is moved to the bank that its operand is in.

use std::sync::LazyLock;

use planum_codegen::{IrBuilder, uncast};
use planum_ir::{Effect, Intrinsic, MachineOp, RowName, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::{Length, Row, Shape, Size, all_rows};

static BY_NAME: LazyLock<FxHashMap<RowName, &'static Row>> =
    LazyLock::new(|| all_rows().map(|row| (name_of(row), row)).collect());

fn name_of(row: &Row) -> RowName {
    RowName::new(&row.name.to_ascii_lowercase()).expect("the names of rows are short and plain")
}

/// From its name in small letters.
pub fn row_named(name: &str) -> Option<&'static Row> {
    BY_NAME.get(&RowName::new(name)?).copied()
}

#[derive(Clone, Copy, Debug)]
pub struct RowOp {
    pub row: &'static Row,
    pub shape: Shape,
}

impl RowOp {
    /// The variant has three bits of size, two of length and one of sign, from the lowest up. Stored
    /// files hold it.
    pub fn packed(self, effect: Effect) -> MachineOp {
        let Shape {
            size,
            length,
            is_unsigned,
        } = self.shape;
        let variant = size as u16 | (length as u16) << 3 | u16::from(is_unsigned) << 5;
        MachineOp::new(name_of(self.row), variant, effect)
    }

    pub fn unpack(op: MachineOp) -> Option<RowOp> {
        let variant = usize::from(op.variant());
        let shape = Shape {
            size: *Size::ALL.get(variant & 7)?,
            length: *[Length::Scalar, Length::Short, Length::Full].get(variant >> 3 & 3)?,
            is_unsigned: variant >> 5 & 1 != 0,
        };
        let row = *BY_NAME.get(&op.row)?;
        row.has(shape).then_some(RowOp { row, shape })
    }

    pub fn emit(self, builder: &mut IrBuilder<'_>, ty: Type, args: &[Value]) -> Value {
        let args: SmallVec<[Value; 6]> = args.iter().map(|&arg| uncast(builder, arg)).collect();
        builder.intrinsic(ty, Intrinsic::Machine(self.packed(Effect::None)), &args)
    }
}
