//! The calling convention: all arguments share one row of 8-byte slots, whose first eight travel in
//! registers. A float travels as its bits.

use planum_codegen::{
    Abi, ArgCursor, ArgLayout, ArgumentRow, IrBuilder, Pieces, Place, Reg, RegisterSaves, VarArgs,
};
use planum_ir::{Align, Function, Passing, Signature, Type, Value};

use crate::code::Trips;

const ROW: ArgumentRow = ArgumentRow {
    word_bytes: 8,
    max_align: Align::of(8),
    regs: &[
        Reg::int(3),
        Reg::int(4),
        Reg::int(5),
        Reg::int(6),
        Reg::int(7),
        Reg::int(8),
        Reg::int(9),
        Reg::int(10),
    ],
};

/// A scalar lies in the low bits of its slot, and anything else as it does in memory.
fn scalar_bits(func: &Function, ty: Type) -> Option<Type> {
    Type::int_of_bytes(func.size_of(ty)).filter(|&bits| ty.is_scalar() && bits != Type::I128)
}

impl Abi for Trips {
    const INT_ARGS: &[Reg] = ROW.regs;
    const FLOAT_ARGS: &[Reg] = &[];
    const INT_RESULT: Reg = Reg::int(3);
    const FLOAT_RESULT: Reg = Reg::int(3);
    const HOME_BYTES: u32 = ROW.home_bytes();

    fn is_simple_arg(&self, ty: Type) -> bool {
        ty <= Type::I64 || ty == Type::Ptr
    }

    fn is_simple_result(&self, ty: Type) -> bool {
        self.is_simple_arg(ty)
    }

    fn place_arg(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        _: &Signature,
        ty: Type,
        passing: Passing,
    ) -> ArgLayout {
        let stretch = ROW.take(func, cursor, ty, passing);
        let layout = match scalar_bits(func, ty) {
            Some(bits) if !matches!(passing, Passing::ByValue { .. }) => {
                ArgLayout::whole(bits, ROW.place_at(stretch.start))
            }
            _ => ROW.in_words(stretch, passing),
        };
        cursor.ints += layout
            .pieces
            .iter()
            .filter(|piece| matches!(piece.place, Place::Reg(_)))
            .count() as u8;
        layout
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        scalar_bits(func, ty)
            .map(|bits| ArgLayout::whole(bits, Place::Reg(Self::INT_RESULT)).pieces)
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        ROW.register_saves(named)
    }

    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        ROW.va_start(b, list, var_args);
    }

    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        let slot = ROW.va_arg(b, list, ty, passing);
        let padding = scalar_bits(b, ty).map_or(0, |bits| ROW.word_bytes - b.size_of(bits));
        b.offset(slot, padding.into())
    }
}
