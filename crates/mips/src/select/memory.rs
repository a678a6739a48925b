//! Addresses, loads and stores. An access that may be misaligned is made of parts that cannot be.

use planum_codegen::{Bank, Reach, Reg, RelocTarget, Width};
use planum_ir::{Access, Op, Ordering, Type, Value};
use planum_target::Endian;

use super::{Emitter, constant, reg};
use crate::code::{Address, Symbol, transfers};
use crate::isa::*;
use crate::regs::{AT, ZERO};

/// Farther offsets from a symbol in the GOT are added in a register of their own.
const NEAR: std::ops::Range<i32> = -0x1_0000..0x1_0000;

#[inline]
pub fn address(emitter: &mut Emitter, addr: Value, offset: i32) -> Address {
    if !emitter.func.op(addr).is_constant()
        && !matches!(emitter.folded(addr), Some(Op::Index { .. }))
    {
        return Address::Based(emitter.reg(addr), offset);
    }
    match computed(emitter, addr, offset) {
        far @ Address::Symbol(symbol) if !NEAR.contains(&symbol.offset) => {
            let temp = emitter.temp(Bank::Int);
            emitter.machine.access(ADDIU, temp, far);
            Address::Based(temp, 0)
        }
        near => near,
    }
}

/// The address that a constant or a folded `Index` stands for.
#[inline]
pub fn computed(emitter: &mut Emitter, addr: Value, disp: i32) -> Address {
    match *emitter.func.op(addr) {
        Op::Slot { slot, offset } => {
            Address::Frame(emitter.slot_address(slot, offset.wrapping_add(disp)))
        }
        Op::Global { global, offset }
            if emitter.symbols[global].is_small && !emitter.machine.settings.mips.no_gp_offsets =>
        {
            let offset = offset.wrapping_add(disp);
            match u32::try_from(offset) {
                Ok(inside) if inside < emitter.machine.settings.mips.small_data_bytes => {
                    Address::Small(global, offset)
                }
                _ => Address::Symbol(Symbol::local(RelocTarget::Global(global), offset)),
            }
        }
        Op::Const(bits) => {
            let address = (bits.low() as i32).wrapping_add(disp);
            let low = i32::from(address as i16);
            if address == low {
                return Address::Based(ZERO, low);
            }
            let high = emitter.temp(Bank::Int);
            emitter.machine.load_imm(high, address.wrapping_sub(low));
            Address::Based(high, low)
        }
        Op::Global { global, offset } => Address::Symbol(Symbol {
            target: RelocTarget::Global(global),
            reach: emitter.symbols[global].reach,
            offset: offset.wrapping_add(disp),
        }),
        Op::Routine(routine) => Address::Symbol(Symbol {
            target: RelocTarget::Routine(routine),
            reach: Reach::Anywhere,
            offset: disp,
        }),
        Op::Index {
            base,
            index,
            stride,
        } if let Some(index) = constant(emitter.func, index) => address(
            emitter,
            base,
            index.wrapping_mul(stride as i32).wrapping_add(disp),
        ),
        _ => Address::Based(reg(emitter, addr), disp),
    }
}

pub fn index(emitter: &mut Emitter, inst: Value, base: Value, index: Value, stride: u32) {
    if constant(emitter.func, index).is_some() {
        let address = computed(emitter, inst, 0);
        let to = emitter.def(inst);
        return emitter.machine.access(ADDIU, to, address);
    }
    let base = reg(emitter, base);
    let index = emitter.reg(index);
    let to = emitter.def(inst);
    let scaled = super::integer::scale(emitter, AT, index, stride);
    emitter.machine.emit(ADDU.regs(to, base, scaled));
}

/// The offsets of the most and the least significant byte of an object.
fn ends(emitter: &Emitter, size: i32) -> (i32, i32) {
    if emitter.func.target.endian() == Endian::Big {
        (0, size - 1)
    } else {
        (size - 1, 0)
    }
}

fn is_misaligned(emitter: &Emitter, ty: Type, access: Access) -> bool {
    access.align.bytes() < emitter.func.size_of(ty)
}

/// Defines `inst` as what `load` reads, extended as `signed` says.
#[inline]
pub fn load(emitter: &mut Emitter, inst: Value, load: Value, signed: bool) {
    let Op::Load {
        addr,
        offset,
        access,
    } = *emitter.func.op(load)
    else {
        unreachable!("the instruction is a load")
    };
    let ty = emitter.func.ty(load);
    let from = address(emitter, addr, offset);
    let to = if is_misaligned(emitter, ty, access) {
        emitter.def_early(inst)
    } else {
        emitter.def(inst)
    };
    barrier(emitter, access.ordering == Ordering::Sequential);
    read(emitter, to, ty, from, access, signed);
    barrier(emitter, access.ordering.acquires());
}

#[inline]
pub fn barrier(emitter: &mut Emitter, wanted: bool) {
    if wanted {
        emitter.machine.fence();
    }
}

#[inline]
pub fn read(emitter: &mut Emitter, to: Reg, ty: Type, from: Address, access: Access, signed: bool) {
    let byte = if signed { LB } else { LBU };
    if !is_misaligned(emitter, ty, access) {
        let opcode = match ty {
            Type::I8 => byte,
            Type::I16 if signed => LH,
            Type::I16 => LHU,
            _ => transfers(Width::of(ty)).0,
        };
        return emitter.machine.access(opcode, to, from);
    }
    let (base, offset) = emitter.machine.near(from);
    let (high, low) = ends(emitter, emitter.func.size_of(ty) as i32);
    let words = if ty == Type::I16 {
        &[
            byte.imm(to, base, offset + high),
            LBU.imm(AT, base, offset + low),
            SLL.shift(to, to, 8),
            OR.regs(to, to, AT),
        ][..]
    } else {
        &[
            LWL.imm(to, base, offset + high),
            LWR.imm(to, base, offset + low),
        ]
    };
    for &word in words.iter() {
        emitter.machine.emit(word);
    }
}

#[inline]
pub fn store(emitter: &mut Emitter, value: Value, addr: Value, offset: i32, access: Access) {
    let ty = emitter.func.ty(value);
    let to = address(emitter, addr, offset);
    let is_zero = emitter.func.as_bits(value) == Some(0) && ty != Type::F64;
    let from = if is_zero { ZERO } else { emitter.reg(value) };
    if is_misaligned(emitter, ty, access) {
        return store_misaligned(emitter, from, ty, to);
    }
    let opcode = match ty {
        Type::I8 => SB,
        Type::I16 => SH,
        _ => transfers(if is_zero { Width::Word } else { Width::of(ty) }).1,
    };
    barrier(emitter, access.ordering.releases());
    emitter.machine.access(opcode, from, to);
    barrier(emitter, access.ordering == Ordering::Sequential);
}

fn store_misaligned(emitter: &mut Emitter, from: Reg, ty: Type, to: Address) {
    let upper = (ty == Type::I16).then(|| emitter.temp(Bank::Int));
    let (base, offset) = emitter.machine.near(to);
    let (high, low) = ends(emitter, emitter.func.size_of(ty) as i32);
    let words = match upper {
        Some(upper) => &[
            SRL.shift(upper, from, 8),
            SB.imm(upper, base, offset + high),
            SB.imm(from, base, offset + low),
        ][..],
        None => &[
            SWL.imm(from, base, offset + high),
            SWR.imm(from, base, offset + low),
        ],
    };
    for &word in words.iter() {
        emitter.machine.emit(word);
    }
}
