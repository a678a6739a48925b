//! The O32 calling convention: arguments are laid out like a struct of words, whose first four
//! travel in registers.

use planum_codegen::{
    Abi, ArgCursor, ArgLayout, ArgumentRow, IrBuilder, Piece, Pieces, Place, Reg, RegisterSaves,
    VarArgs,
};
use planum_ir::{AggregateKind, Align, Function, Passing, Signature, Type, Value};

use crate::code::Mips;
use crate::regs::*;

const ROW: ArgumentRow = ArgumentRow {
    word_bytes: 4,
    max_align: Align::of(8),
    regs: &[r(4), r(5), r(6), r(7)],
};

impl Abi for Mips {
    const INT_ARGS: &[Reg] = ROW.regs;
    const FLOAT_ARGS: &[Reg] = &[f(12), f(14)];
    const INT_RESULT: Reg = V0;
    const FLOAT_RESULT: Reg = f(0);
    const HOME_BYTES: u32 = ROW.home_bytes();
    const CHAIN: Option<Reg> = Some(r(15));
    const EXCEPTION: Option<[Reg; 2]> = Some([r(4), r(5)]);

    fn write_trampoline(
        &self,
        b: &mut IrBuilder<'_>,
        room: Value,
        function: Value,
        chain: Value,
    ) -> bool {
        const CODE: [u32; 7] = [
            0x03e0_0825, // move $at, $ra
            0x0411_0001, // bal 1f
            0x0000_0000, // nop
            0x8ff9_0010, // 1: lw $t9, function
            0x8fef_0014, // lw $t7, chain
            0x0320_0008, // jr $t9
            0x0020_f825, // move $ra, $at
        ];
        const BOTH_CACHES: i64 = 3;
        let code = CODE.map(|word| b.constant(Type::I32, word.into()));
        for (word, offset) in code
            .into_iter()
            .chain([function, chain])
            .zip((0..).step_by(4))
        {
            b.store(
                word,
                room,
                offset,
                planum_ir::Access::aligned(planum_ir::Align::of(4)),
            );
        }
        let size = b.size(size_of_val(&CODE) as i64);
        let caches = b.int(Type::I32, BOTH_CACHES);
        b.call_routine(
            Type::Void,
            planum_ir::Routine::FlushCache,
            &[room, size, caches],
        );
        true
    }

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
        let stretch = ROW.take(func, cursor, ty, passing);
        let is_float = ty.is_float() && self.is_simple_result(ty);
        let is_leading = is_float && cursor.ints == 0 && sig.fixed.is_none();
        if is_leading && let Some(&reg) = Self::FLOAT_ARGS.get(usize::from(cursor.floats)) {
            cursor.floats += 1;
            return ArgLayout::whole(ty, Place::Reg(reg));
        }
        cursor.ints = 1;
        let is_word = self.is_simple_arg(ty) && !matches!(passing, Passing::ByValue { .. });
        if is_word || (is_float && stretch.start >= Self::HOME_BYTES) {
            return ArgLayout::whole(ty, ROW.place_at(stretch.start));
        }
        ROW.in_words(stretch, passing)
    }

    fn place_result(&self, func: &Function, ty: Type) -> Option<Pieces> {
        let piece = |offset: u32, ty: Type, reg: Reg| Piece {
            offset,
            ty,
            place: Place::Reg(reg),
        };
        let size = func.size_of(ty);
        match ty {
            _ if self.is_simple_result(ty) => {
                return Some([piece(0, ty, if ty.is_float() { f(0) } else { V0 })][..].into());
            }
            Type::Aggregate(aggregate) => match func.aggregate(aggregate) {
                shape if shape.kind == AggregateKind::Struct => return None,
                shape
                    if shape.fields.len() == 2
                        && shape.fields.iter().all(|field| {
                            field.ty.is_float() && self.is_simple_result(field.ty)
                        }) =>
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
        (size <= 16).then(|| {
            (0..size)
                .step_by(4)
                .zip(2..)
                .map(|(offset, number)| piece(offset, part, r(number)))
                .collect()
        })
    }

    fn register_saves(&self, named: ArgCursor) -> RegisterSaves {
        ROW.register_saves(named)
    }

    fn va_start(&self, b: &mut IrBuilder<'_>, list: Value, var_args: VarArgs) {
        ROW.va_start(b, list, var_args);
    }

    fn va_arg(&self, b: &mut IrBuilder<'_>, list: Value, ty: Type, passing: Passing) -> Value {
        ROW.va_arg(b, list, ty, passing)
    }
}
