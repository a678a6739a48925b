//! The shifts with an immediate count, whose intrinsics also take a variable. Only after the passes
//! is it known whether the count is a constant.

use planum_codegen::IrBuilder;
use planum_ir::{Function, Lane, MachineOp, Type, Value, ValueList};
use planum_x86_isa::table::*;
use planum_x86_isa::{Length, Row};
use smallvec::SmallVec;

use super::vector_of;
use crate::own::RowOp;

/// Each row with its twin, which takes the count from a vector.
const TWINS: [(&Row, &Row); 9] = [
    (&PSLLW_IMM, &PSLLW),
    (&PSLLD_IMM, &PSLLD),
    (&PSLLQ_IMM, &PSLLQ),
    (&PSRLW_IMM, &PSRLW),
    (&PSRLD_IMM, &PSRLD),
    (&PSRLQ_IMM, &PSRLQ),
    (&PSRAW_IMM, &PSRAW),
    (&PSRAD_IMM, &PSRAD),
    (&VPSRAQ_IMM, &VPSRAQ),
];

/// The twin, and the place of the count among the arguments, if that is no byte.
fn twin_for(func: &Function, op: RowOp, args: &[Value]) -> Option<(&'static Row, usize)> {
    let position = 1 + usize::from(op.reads_destination());
    let count = *args.get(position)?;
    let is_byte = func.as_bits(count).is_some_and(|bits| bits <= 0xff);
    if func.ty(count) != Type::I32 || is_byte {
        return None;
    }
    let &(_, twin) = TWINS.iter().find(|&&(row, _)| row == op.row)?;
    Some((twin, position))
}

pub fn has_variable_count(func: &Function, inst: Value) -> bool {
    RowOp::of(func, inst).is_some_and(|(op, args)| twin_for(func, op, args).is_some())
}

pub fn move_count_to_vector(
    builder: &mut IrBuilder<'_>,
    op: MachineOp,
    args: ValueList,
    ty: Type,
) -> Option<Value> {
    let op = RowOp::unpack(op)?;
    let mut args: SmallVec<[Value; 4]> = builder.list(args).into();
    let (row, position) = twin_for(builder, op, &args)?;
    let counts = Type::Vector(vector_of(Lane::I64, Length::X.bytes()));
    args[position] = RowOp::new(&MOVD, Length::X).emit(builder, counts, &[args[position]]);
    Some(RowOp { row, ..op }.emit(builder, ty, &args))
}
