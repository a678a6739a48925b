//! Addresses, loads and stores. An access that may be misaligned is made of parts that cannot be.

use planum_codegen::{Bank, Reach, Reg, RelocTarget, Width};
use planum_ir::{Access, Op, Ordering, Type, Value};
use planum_target::Endian;

use super::{E, constant, reg};
use crate::address::{Address, Symbol};
use crate::isa::*;
use crate::machine::transfers;
use crate::regs::{AT, ZERO};

/// Farther offsets from a symbol in the GOT are added in a register of their own.
const NEAR: std::ops::Range<i32> = -0x1_0000..0x1_0000;

#[inline]
pub fn address(e: &mut E, addr: Value, offset: i32) -> Address {
    if !e.func.op(addr).is_constant() && !matches!(e.folded(addr), Some(Op::Index { .. })) {
        return Address::Based(e.reg(addr), offset);
    }
    match computed(e, addr, offset) {
        far @ Address::Symbol(symbol) if !NEAR.contains(&symbol.offset) => {
            let temp = e.temp(Bank::Int);
            e.m.access(ADDIU, temp, far);
            Address::Based(temp, 0)
        }
        near => near,
    }
}

/// The address that a constant or a folded `Index` stands for.
#[inline]
pub fn computed(e: &mut E, addr: Value, disp: i32) -> Address {
    match *e.func.op(addr) {
        Op::Slot { slot, offset } => {
            Address::Frame(e.slot_address(slot, offset.wrapping_add(disp)))
        }
        Op::Global { global, offset } => Address::Symbol(Symbol {
            target: RelocTarget::Global(global),
            reach: e.symbols[global].reach,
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
        } if let Some(index) = constant(e.func, index) => address(
            e,
            base,
            index.wrapping_mul(stride as i32).wrapping_add(disp),
        ),
        _ => Address::Based(reg(e, addr), disp),
    }
}

pub fn index(e: &mut E, inst: Value, base: Value, index: Value, stride: u32) {
    if constant(e.func, index).is_some() {
        let (address, to) = (computed(e, inst, 0), e.def(inst));
        return e.m.access(ADDIU, to, address);
    }
    let (base, index) = (reg(e, base), e.reg(index));
    let to = e.def(inst);
    let scaled = super::integer::scale(e, AT, index, stride);
    e.m.emit(ADDU.regs(to, base, scaled));
}

/// The offsets of the most and the least significant byte of an object.
fn ends(e: &E, size: i32) -> (i32, i32) {
    if e.func.target.endian() == Endian::Big {
        (0, size - 1)
    } else {
        (size - 1, 0)
    }
}

fn is_misaligned(e: &E, ty: Type, access: Access) -> bool {
    access.align.bytes() < e.func.size_of(ty)
}

/// Defines `inst` as what `load` reads, extended as `signed` says.
#[inline]
pub fn load(e: &mut E, inst: Value, load: Value, signed: bool) {
    let Op::Load {
        addr,
        offset,
        access,
    } = *e.func.op(load)
    else {
        unreachable!("the instruction is a load")
    };
    let (ty, from) = (e.func.ty(load), address(e, addr, offset));
    let to = if is_misaligned(e, ty, access) {
        e.def_early(inst)
    } else {
        e.def(inst)
    };
    barrier(e, access.ordering == Ordering::Sequential);
    read(e, to, ty, from, access, signed);
    barrier(e, access.ordering.acquires());
}

#[inline]
pub fn barrier(e: &mut E, wanted: bool) {
    if wanted {
        e.m.emit(SYNC.bare());
    }
}

#[inline]
pub fn read(e: &mut E, to: Reg, ty: Type, from: Address, access: Access, signed: bool) {
    let byte = if signed { LB } else { LBU };
    if !is_misaligned(e, ty, access) {
        let opcode = match ty {
            Type::I8 => byte,
            Type::I16 if signed => LH,
            Type::I16 => LHU,
            _ => transfers(Width::of(ty)).0,
        };
        return e.m.access(opcode, to, from);
    }
    let ((base, offset), (high, low)) = (e.m.near(from), ends(e, e.func.size_of(ty) as i32));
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
    words.iter().for_each(|&word| e.m.emit(word));
}

#[inline]
pub fn store(e: &mut E, value: Value, addr: Value, offset: i32, access: Access) {
    let (ty, to) = (e.func.ty(value), address(e, addr, offset));
    let is_zero = e.func.as_bits(value) == Some(0) && ty != Type::F64;
    let from = if is_zero { ZERO } else { e.reg(value) };
    if is_misaligned(e, ty, access) {
        return store_misaligned(e, from, ty, to);
    }
    let opcode = match ty {
        Type::I8 => SB,
        Type::I16 => SH,
        _ => transfers(if is_zero { Width::Word } else { Width::of(ty) }).1,
    };
    barrier(e, access.ordering.releases());
    e.m.access(opcode, from, to);
    barrier(e, access.ordering == Ordering::Sequential);
}

fn store_misaligned(e: &mut E, from: Reg, ty: Type, to: Address) {
    let upper = (ty == Type::I16).then(|| e.temp(Bank::Int));
    let ((base, offset), (high, low)) = (e.m.near(to), ends(e, e.func.size_of(ty) as i32));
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
    words.iter().for_each(|&word| e.m.emit(word));
}
