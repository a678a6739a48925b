//! Any row of the table, for the IR's instruction that names it.

use planum_codegen::{Bank, Hint, Reg, Width};
use planum_ir::{Function, Intrinsic, MachineOp, Op, Type, Value};

use super::{Emitter, constant, register_size, size_of};
use crate::isa::operand::{Class, Operand, Register};
use crate::isa::{Size, Word};
use crate::own::RowOp;

pub fn hints(func: &Function, inst: Value, mut report: impl FnMut(Hint)) {
    if let Op::Intrinsic {
        kind: Intrinsic::Machine(op),
        args,
    } = *func.op(inst)
        && let Some(RowOp { row, shape }) = RowOp::unpack(op)
        && let Some(Operand::Register(first)) = row.operands(shape).first()
        && let Some(&old) = func.list(args).first()
        && first.is_updated
        && Width::of(func.ty(old)) == Width::of(func.ty(inst))
    {
        report(Hint::Replaces(old));
    }
}

pub fn instruction(emitter: &mut Emitter, inst: Value, op: MachineOp, args: &[Value]) {
    let known = RowOp::unpack(op);
    if known.is_some_and(|own| !emitter.machine.settings.extensions.contains(own.row.needs)) {
        emitter.refuse(
            inst,
            format!("the instruction set for '{}' is not enabled", op.row),
        );
    }
    if known
        .and_then(|own| emit(emitter, inst, own, args))
        .is_none()
    {
        emitter.refuse(
            inst,
            format!("the operands do not fit the instruction '{}'", op.row),
        );
        if emitter.func.ty(inst) != Type::Void {
            emitter.def(inst);
        }
    }
}

fn bank_of(register: Register) -> Bank {
    if register.is_general() {
        Bank::Int
    } else {
        Bank::Float
    }
}

/// The size at which a scalar crosses between the banks.
fn crossing_size(func: &Function, value: Value) -> Size {
    size_of(func, func.ty(value)).clamp(Size::Single, Size::Double)
}

/// A register of this bank that holds the value.
fn in_bank(emitter: &mut Emitter, value: Value, bank: Bank) -> Reg {
    let reg = emitter.reg(value);
    if reg.bank() == bank {
        return reg;
    }
    let moved = emitter.temp(bank);
    emitter
        .machine
        .move_across(moved, reg, crossing_size(emitter.func, value));
    moved
}

/// The bits of a register's operand other than its number. A lane takes the next argument.
fn other_bits(
    func: &Function,
    register: Register,
    value: Value,
    args: &mut &[Value],
) -> Option<u32> {
    match register.class {
        Class::Either { sets_width: true } => {
            Some(u32::from(register_size(func.ty(value)) == Size::Double) << 31)
        }
        Class::Lane(..) if register.last_number() == 31 => {
            register.lane_bits(constant(func, *args.split_off_first()?)?)
        }
        Class::General { .. } | Class::Simd(..) | Class::List(1, ..) => Some(0),
        _ => None,
    }
}

/// `None` if the arguments do not fit.
fn emit(
    emitter: &mut Emitter,
    inst: Value,
    RowOp { row, shape }: RowOp,
    mut args: &[Value],
) -> Option<()> {
    let func = emitter.func;
    let operands = row.operands(shape);
    let (&Operand::Register(result), inputs) =
        operands.split_first().filter(|_| row.only_computes())?
    else {
        return None;
    };
    let old = if result.is_updated {
        Some(*args.split_off_first()?)
    } else {
        None
    };
    let mut word = row
        .shaped(shape)
        .with(other_bits(func, result, inst, &mut args)?, 0);
    for &operand in inputs {
        let bits = match operand {
            Operand::Register(register) => {
                let value = *args.split_off_first()?;
                let reg = in_bank(emitter, value, bank_of(register));
                register.number_bits(reg.number().into())
                    | other_bits(func, register, value, &mut args)?
            }
            Operand::FloatZero
            | Operand::Number {
                number: crate::isa::operand::Number::Exactly(_),
                ..
            } => 0,
            Operand::Number { number, .. } => {
                number.encode(constant(func, *args.split_off_first()?)?, shape.size, word)?
            }
            _ => operand.default_bits(shape.size)?,
        };
        word = word.with(bits, 0);
    }
    if !args.is_empty() || func.ty(inst) == Type::Void {
        return None;
    }
    define(emitter, inst, word, bank_of(result), old);
    Some(())
}

/// Emits an instruction that lacks only its result, which is in this bank.
fn define(emitter: &mut Emitter, inst: Value, word: Word, bank: Bank, old: Option<Value>) {
    let func = emitter.func;
    let is_there = |value: Value| Width::of(func.ty(value)).bank() == bank;
    if is_there(inst) && old.is_none_or(is_there) {
        let to = match old {
            Some(old) => emitter.def_from(inst, old),
            None => emitter.def(inst),
        };
        return emitter.machine.emit(word.d(to));
    }
    let temp = emitter.temp(bank);
    match old {
        Some(old) if is_there(old) => emitter.put_in(temp, old),
        Some(old) => {
            let from = emitter.reg(old);
            emitter
                .machine
                .move_across(temp, from, crossing_size(func, old));
        }
        None => {}
    }
    let to = emitter.def(inst);
    emitter.machine.emit(word.d(temp));
    match to.bank() == bank {
        true => planum_codegen::Machine::copy(emitter.machine, to, temp, Width::of(func.ty(inst))),
        false => emitter
            .machine
            .move_across(to, temp, crossing_size(func, inst)),
    }
}
