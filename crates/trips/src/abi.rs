//! The calling convention: all arguments share one row of 8-byte slots, whose first eight travel in
//! registers. A float travels as its bits.

use planum_codegen::{Abi, ArgCursor, ArgLayout, IrBuilder, Piece, Pieces, Place, Reg, RegisterSaves, VarArgs};
use planum_ir::{Access, Align, Function, Passing, Signature, Type, Value};

use crate::machine::Trips;

const WORD: Access = Access::aligned(Align::of(8));

fn slot_bytes(func: &Function, ty: Type, passing: Passing) -> u32 {
    if let Passing::ByValue { size, .. } = passing { size } else { func.size_of(ty) }.next_multiple_of(8)
}

fn piece(start: u32, offset: u32, ty: Type) -> Piece {
    let place =
        Trips::INT_ARGS.get((start + offset) as usize / 8).map_or(Place::Stack(start + offset), |&reg| Place::Reg(reg));
    Piece { offset, ty, place }
}

/// A scalar lies in the low bits of its slot, and anything else as it does in memory.
fn scalar_bits(func: &Function, ty: Type) -> Option<Type> {
    Type::int_of_bytes(func.size_of(ty)).filter(|&bits| ty.is_scalar() && bits != Type::I128)
}

impl Abi for Trips {
    const INT_ARGS: &[Reg] =
        &[Reg::int(3), Reg::int(4), Reg::int(5), Reg::int(6), Reg::int(7), Reg::int(8), Reg::int(9), Reg::int(10)];
    const FLOAT_ARGS: &[Reg] = &[];
    const INT_RESULT: Reg = Reg::int(3);
    const FLOAT_RESULT: Reg = Reg::int(3);
    const HOME_BYTES: u32 = 64;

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
        let (start, size, by_value) =
            (cursor.stack, slot_bytes(func, ty, passing), matches!(passing, Passing::ByValue { .. }));
        cursor.stack = start.saturating_add(size);
        let in_pieces = if by_value { size.min(Self::HOME_BYTES.saturating_sub(start)) } else { size };
        let pieces =
            (0..in_pieces).step_by(8).map(|offset| piece(start, offset, scalar_bits(func, ty).unwrap_or(Type::I64)));
        let pieces: Pieces = pieces.collect();
        cursor.ints += pieces.iter().filter(|piece| matches!(piece.place, Place::Reg(_))).count() as u8;
        ArgLayout { pieces, memory: by_value.then_some(start) }
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        scalar_bits(func, ty).map(|bits| [piece(0, 0, bits)][..].into())
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        RegisterSaves {
            pieces: (named.stack..Self::HOME_BYTES).step_by(8).map(|offset| piece(0, offset, Type::I64)).collect(),
            area: None,
        }
    }

    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        let next = b.offset(var_args.incoming, var_args.cursor.stack.into());
        b.store(next, list, 0, WORD);
    }

    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        let (size, argument) = (slot_bytes(b, ty, passing), b.load(Type::Ptr, list, 0, WORD));
        let after = b.offset(argument, size.into());
        b.store(after, list, 0, WORD);
        let padding = scalar_bits(b, ty).map_or(0, |bits| 8 - b.size_of(bits));
        b.offset(argument, padding.into())
    }
}
