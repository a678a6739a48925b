//! The O32 calling convention: arguments are laid out like a struct of words, whose first four
//! travel in registers.

use planum_codegen::{Abi, ArgCursor, ArgLayout, IrBuilder, Piece, Pieces, Place, Reg, RegisterSaves, VarArgs};
use planum_ir::{Access, AggregateKind, Align, Function, Passing, Signature, Type, Value};

use crate::machine::Mips;
use crate::regs::*;

const WORD: Access = Access::aligned(Align::of(4));

/// The size of an argument in whole words, and the alignment of its first one.
fn shape(func: &Function, ty: Type, passing: Passing) -> (u32, Align) {
    let (size, align) = match passing {
        Passing::ByValue { size, align } => (size, align),
        _ => (func.size_of(ty), func.align_of(ty)),
    };
    (size.next_multiple_of(4), align.clamp(Align::of(4), Align::of(8)))
}

fn place_of(offset: u32) -> Place {
    Mips::INT_ARGS.get(offset as usize / 4).map_or(Place::Stack(offset), |&reg| Place::Reg(reg))
}

impl Abi for Mips {
    const INT_ARGS: &[Reg] = &[r(4), r(5), r(6), r(7)];
    const FLOAT_ARGS: &[Reg] = &[f(12), f(14)];
    const INT_RESULT: Reg = V0;
    const FLOAT_RESULT: Reg = f(0);
    const HOME_BYTES: u32 = 16;

    #[inline]
    fn is_simple_arg(&self, ty: Type) -> bool {
        ty <= Type::I32 || ty == Type::Ptr
    }

    #[inline]
    fn is_simple_result(&self, ty: Type) -> bool {
        planum_codegen::Legality::is_legal(self, ty)
    }

    /// The cursor's `ints` says whether anything but a leading float has been placed.
    fn place_arg(
        &self,
        func: &Function,
        cursor: &mut ArgCursor,
        sig: &Signature,
        ty: Type,
        passing: Passing,
    ) -> ArgLayout {
        let (size, align) = shape(func, ty, passing);
        let start = align.round_up(cursor.stack.into()) as u32;
        cursor.stack = start.saturating_add(size);
        let whole = |place: Place| ArgLayout { pieces: [Piece { offset: 0, ty, place }][..].into(), memory: None };
        let is_float = ty.is_float() && self.is_simple_result(ty);
        if let Some(&reg) = Self::FLOAT_ARGS
            .get(usize::from(cursor.floats))
            .filter(|_| is_float && cursor.ints == 0 && sig.fixed.is_none())
        {
            cursor.floats += 1;
            return whole(Place::Reg(reg));
        }
        cursor.ints = 1;
        let by_value = matches!(passing, Passing::ByValue { .. });
        if (self.is_simple_arg(ty) && !by_value) || (is_float && start >= Self::HOME_BYTES) {
            return whole(place_of(start));
        }
        let in_pieces = if by_value { size.min(Self::HOME_BYTES.saturating_sub(start)) } else { size };
        let pieces =
            (0..in_pieces).step_by(4).map(|offset| Piece { offset, ty: Type::I32, place: place_of(start + offset) });
        ArgLayout { pieces: pieces.collect(), memory: by_value.then_some(start) }
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        let piece = |offset: u32, ty: Type, reg: Reg| Piece { offset, ty, place: Place::Reg(reg) };
        let size = func.size_of(ty);
        match ty {
            _ if self.is_simple_result(ty) => {
                return Some([piece(0, ty, if ty.is_float() { f(0) } else { V0 })][..].into());
            }
            Type::Aggregate(aggregate) => match func.aggregate(aggregate) {
                shape if shape.kind == AggregateKind::Struct => return None,
                shape
                    if shape.fields.len() == 2
                        && shape.fields.iter().all(|field| field.ty.is_float() && self.is_simple_result(field.ty)) =>
                {
                    return Some(
                        shape
                            .fields
                            .iter()
                            .zip([f(0), f(2)])
                            .map(|(field, reg)| piece(field.offset, field.ty, reg))
                            .collect(),
                    );
                }
                _ => {}
            },
            Type::Vector(_) if ty.lane().is_float() => return None,
            _ => {}
        }
        // What is smaller than a word lies in the low bits, in the order of memory.
        let part = Type::int_of_bytes(size.min(4))?;
        (size <= 16)
            .then(|| (0..size).step_by(4).zip(2..).map(|(offset, number)| piece(offset, part, r(number))).collect())
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        let save = |offset: u32| Piece { offset, ty: Type::I32, place: place_of(offset) };
        RegisterSaves { pieces: (named.stack..Self::HOME_BYTES).step_by(4).map(save).collect(), area: None }
    }

    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        let next = b.offset(var_args.incoming, var_args.cursor.stack.into());
        b.store(next, list, 0, WORD);
    }

    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        let (size, align) = shape(b, ty, passing);
        let next = b.load(Type::Ptr, list, 0, WORD);
        let argument = if align.bytes() > 4 { b.align_pointer(next, align) } else { next };
        let after = b.offset(argument, size.into());
        b.store(after, list, 0, WORD);
        argument
    }
}
