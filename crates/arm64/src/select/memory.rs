//! Addresses, loads and stores.

use planum_codegen::{Bank, Reach, Reg, RelocTarget, Width};
use planum_ir::{Access, Align, Op, Ordering, Value};
use planum_target::Relocation;

use super::integer::{self, absorbed};
use super::{Emitter, Output, constant, patterns, size_of};
use crate::code::{Address, Symbol, Transfer};
use crate::isa::*;
use crate::regs::{IP1, ZR};

/// The address that a constant stands for, unless it is a number.
#[inline]
pub fn fixed_address(emitter: &mut Emitter, addr: Value, more: i32) -> Option<Address> {
    let is_movable = emitter.machine.settings.relocation != Relocation::Static;
    Some(match *emitter.func.op(addr) {
        Op::Slot { slot, offset } => {
            Address::Frame(emitter.slot_address(slot, offset.checked_add(more)?))
        }
        Op::Global { global, offset } => {
            let facts = emitter.symbols[global];
            Address::Symbol(Symbol {
                target: RelocTarget::Global(global),
                offset: offset.checked_add(more)?,
                // No page near the code can give the null of a weak symbol.
                is_in_got: facts.reach == Reach::Anywhere && (is_movable || facts.is_weak),
                align: facts.align,
            })
        }
        Op::Routine(routine) => Address::Symbol(Symbol {
            target: RelocTarget::Routine(routine),
            offset: more,
            is_in_got: is_movable,
            align: Align::BYTE,
        }),
        _ => return None,
    })
}

/// The bytes that an `Index` adds, if they are a constant that an offset can hold.
#[inline]
pub fn constant_step(func: &planum_ir::Function, index: Value, stride: u32) -> Option<i32> {
    constant(func, index)?
        .checked_mul(stride.into())?
        .try_into()
        .ok()
}

/// For an access of this size.
#[inline]
pub fn address(emitter: &mut Emitter, addr: Value, offset: i32, size: Size) -> Address {
    match fixed_address(emitter, addr, offset) {
        Some(Address::Symbol(symbol)) if !Symbol::NEAR.contains(&symbol.offset) => {}
        Some(address) => return address,
        None => {}
    }
    if let Some(Op::Index {
        base,
        index,
        stride,
    }) = emitter.folded(addr)
    {
        if let Some(total) =
            constant_step(emitter.func, index, stride).and_then(|step| step.checked_add(offset))
        {
            return address(emitter, base, total, size);
        }
        if offset == 0 && (stride == 1 || stride == size.bytes()) {
            let narrow = absorbed(emitter, index, patterns::extended)
                .filter(|own| own.1.from == Size::Single);
            let (index, extension) = narrow.unwrap_or((index, Extension::NONE));
            let base = emitter.reg(base);
            return Address::Indexed {
                base,
                index: emitter.reg(index),
                extension,
                is_scaled: stride != 1,
            };
        }
    }
    Address::Based(emitter.reg(addr), offset)
}

pub fn index(emitter: &mut Emitter, output: Output, inst: Value) {
    let Op::Index {
        base,
        index,
        stride,
    } = *emitter.func.op(inst)
    else {
        unreachable!("the instruction is an index")
    };
    if let Some(step) = constant_step(emitter.func, index, stride) {
        let address = fixed_address(emitter, base, step)
            .unwrap_or_else(|| Address::Based(emitter.reg(base), step));
        let to = output.take(emitter);
        return emitter.machine.access(Transfer::Address, to, address);
    }
    let base = emitter.reg(base);
    if stride.is_power_of_two() {
        let (rows, index) = match absorbed(emitter, index, patterns::negated) {
            Some(count) => ([&SUB, &SUB_EXTENDED], count),
            None => ([&ADD, &ADD_EXTENDED], index),
        };
        let right = integer::addend(emitter, index, stride.trailing_zeros());
        let to = output.take(emitter);
        return emitter
            .machine
            .emit(right.word(rows, Size::Double).dn(to, base));
    }
    let (row, index) = match absorbed(emitter, index, patterns::extended) {
        Some((
            narrow,
            Extension {
                from: Size::Single,
                is_signed,
            },
        )) => (if is_signed { &SMADDL } else { &UMADDL }, narrow),
        _ => (&MADD, index),
    };
    let index = emitter.reg(index);
    let to = output.take(emitter);
    emitter.machine.load_imm(IP1, stride.into(), Size::Single);
    emitter
        .machine
        .emit(row.at(Size::Double).dnm(to, index, IP1).a(base));
}

/// Reads what `load` does. `widening` says whether to extend it by its sign, and to what size.
#[inline]
pub fn load(emitter: &mut Emitter, output: Output, load: Value, widening: Option<(bool, Size)>) {
    let Op::Load {
        addr,
        offset,
        access,
    } = *emitter.func.op(load)
    else {
        unreachable!("the instruction is a load")
    };
    let ty = emitter.func.ty(load);
    let size = size_of(emitter.func, ty);
    if access.ordering.acquires() {
        let from = exact_address(emitter, addr, offset);
        let to = output.take(emitter);
        return load_acquire(emitter, to, from, size);
    }
    if let (Some((is_signed, whole)), Some(_)) = (widening, emitter.pinned(addr)) {
        let from = emitter.reg(load);
        let to = output.take(emitter);
        let extension = Extension {
            from: size,
            is_signed,
        };
        return emitter
            .machine
            .emit(integer::extension_word(to, from, extension, whole));
    }
    let from = address(emitter, addr, offset, size);
    let to = output.take(emitter);
    let transfer = match widening {
        Some((true, Size::Double)) => Transfer::of(&LDRS_DOUBLE, size, access.is_plain()),
        Some((true, _)) => Transfer::of(&LDRS_SINGLE, size, access.is_plain()),
        _ => Transfer::load(to.bank(), size, access.is_plain()),
    };
    emitter.machine.access(transfer, to, from);
}

/// A register with the very address, for an instruction that has no offset.
fn exact_address(emitter: &mut Emitter, addr: Value, offset: i32) -> Reg {
    let base = emitter.reg(addr);
    if offset == 0 {
        return base;
    }
    let exact = emitter.temp(Bank::Int);
    emitter
        .machine
        .add_constant(exact, base, offset.into(), Size::Double);
    exact
}

fn load_acquire(emitter: &mut Emitter, to: Reg, from: Reg, size: Size) {
    let general = if to.bank() == Bank::Int { to } else { IP1 };
    emitter.machine.emit_fixed(LDAR.at(size).dn(general, from));
    if general != to {
        emitter.machine.move_across(to, general, size);
    }
}

#[inline]
pub fn store(emitter: &mut Emitter, value: Value, addr: Value, offset: i32, access: Access) {
    let ty = emitter.func.ty(value);
    let size = size_of(emitter.func, ty);
    let is_zero = emitter.func.as_bits(value) == Some(0) && Width::of(ty) != Width::Quad;
    let mut from = if is_zero { ZR } else { emitter.reg(value) };
    if access.ordering <= Ordering::Relaxed {
        let to = address(emitter, addr, offset, size);
        return emitter.machine.access(
            Transfer::store(from.bank(), size, access.is_plain()),
            from,
            to,
        );
    }
    let to = exact_address(emitter, addr, offset);
    if from.bank() == Bank::Float {
        emitter.machine.move_across(IP1, from, size);
        from = IP1;
    }
    emitter.machine.emit_fixed(STLR.at(size).dn(from, to));
}
