//! Addresses: as memory operands, and as values.

use planum_codegen::{Bank, Reach, Reg, RelocTarget, SymbolFacts};
use planum_ir::{Function, GlobalId, Op, Routine, Value};
use planum_target::{Relocation, TlsModel};

use super::{E, source};
use crate::encode::{Alu, Base, LEA, MOV_LOAD, Mem, Opcode, Size};
use crate::format::reloc;
use crate::machine::X86;
use crate::regs::{RAX, RDI};

/// Greater offsets from a symbol might leave the 2 GiB that a relocation reaches.
const NEAR: std::ops::Range<i64> = -(1 << 24)..1 << 24;

/// Whether code can name the symbol without the GOT. An executable gets a copy of a library's data.
pub fn is_direct(machine: &X86, facts: SymbolFacts) -> bool {
    facts.reach != Reach::Anywhere
        || match machine.settings.relocation {
            Relocation::Static => true,
            Relocation::Pie => !facts.is_function && !facts.is_weak,
            Relocation::Pic => false,
        }
}

pub fn is_same(func: &Function, a: Value, b: Value) -> bool {
    a == b
        || (func.op(a) == func.op(b) && matches!(func.op(a), Op::Index { .. } | Op::Global { .. }))
}

/// The memory at `addr + disp`.
#[inline]
pub fn of(e: &mut E, addr: Value, disp: i32) -> Mem {
    if e.func.op(addr).is_constant() || matches!(e.folded(addr), Some(Op::Index { .. })) {
        computed(e, addr, disp)
    } else {
        Mem::at(e.reg(addr), disp)
    }
}

/// Like `of`, for a constant or for an `Index` that is to be done here.
#[inline]
pub fn computed(e: &mut E, addr: Value, disp: i32) -> Mem {
    match *e.func.op(addr) {
        Op::Slot { slot, offset } => e.slot_address(slot, offset.wrapping_add(disp)).into(),
        Op::Index {
            base,
            index,
            stride,
        } => indexed(e, base, index, stride, disp),
        Op::Global { global, offset } if let Some(disp) = near_direct(e, global, offset, disp) => {
            Mem::symbol(RelocTarget::Global(global), reloc::PC32, disp)
        }
        _ => Mem::at(e.reg(addr), disp),
    }
}

fn near_direct(e: &E, global: GlobalId, offset: i32, disp: i32) -> Option<i32> {
    let sum = i64::from(offset) + i64::from(disp);
    (NEAR.contains(&sum) && is_direct(e.m, e.symbols[global])).then_some(sum as i32)
}

fn indexed(e: &mut E, base: Value, index: Value, stride: u32, disp: i32) -> Mem {
    let constant = e
        .func
        .as_int(index)
        .map(|index| index.wrapping_mul(stride.into()).wrapping_add(disp.into()));
    if let Some(disp) = constant.and_then(|sum| i32::try_from(sum).ok()) {
        return of(e, base, disp);
    }
    let index = Some(scaled(e, index, stride));
    if let Op::Global { global, offset } = *e.func.op(base) {
        return match near_direct(e, global, offset, disp)
            .filter(|_| e.m.settings.relocation == Relocation::Static)
        {
            Some(disp) => Mem {
                base: Base::Absolute(RelocTarget::Global(global)),
                index,
                disp,
            },
            None => Mem {
                index,
                ..Mem::at(e.reg(base), disp)
            },
        };
    }
    let mem = of(e, base, disp);
    if mem.index.is_none() && !matches!(mem.base, Base::Symbol(..)) {
        return Mem { index, ..mem };
    }
    let sum = e.temp(Bank::Int);
    e.m.op(LEA.at(Size::Quad), sum, mem);
    Mem {
        index,
        ..Mem::at(sum, 0)
    }
}

/// A register and a scale whose product is `index * stride`.
fn scaled(e: &mut E, index: Value, stride: u32) -> (Reg, u8) {
    let log2_scale = stride.trailing_zeros().min(3) as u8;
    let factor = stride >> log2_scale;
    if factor == 1 {
        return (e.reg(index), log2_scale);
    }
    if matches!(factor, 2 | 3 | 5 | 9) {
        let (index, product) = (e.reg(index), e.temp(Bank::Int));
        e.m.op(
            LEA.at(Size::Quad),
            product,
            Mem::indexed(index, index, (factor - 1).ilog2() as u8),
        );
        return (product, log2_scale);
    }
    let (index, product) = (source(e, index), e.temp(Bank::Int));
    e.m.op_imm(
        Opcode::plain(0x69).at(Size::Quad),
        product,
        index,
        factor as i32,
        4,
    );
    (product, log2_scale)
}

pub fn index(e: &mut E, inst: Value) {
    let mem = computed(e, inst, 0);
    let to = e.def(inst);
    e.m.op(LEA.at(Size::Quad), to, mem);
}

/// Puts the address of a global or routine in `reg`, without touching the flags.
pub fn symbol(e: &mut E, reg: Reg, value: Value) {
    let (target, offset, facts) = match *e.func.op(value) {
        Op::Global { global, offset } => (RelocTarget::Global(global), offset, e.symbols[global]),
        Op::Routine(routine) => (
            RelocTarget::Routine(routine),
            0,
            SymbolFacts {
                is_function: true,
                ..Default::default()
            },
        ),
        _ => unreachable!("the value is the address of a symbol"),
    };
    let near = if NEAR.contains(&offset.into()) && is_direct(e.m, facts) {
        offset
    } else {
        0
    };
    if !is_direct(e.m, facts) {
        e.m.op(
            MOV_LOAD.at(Size::Quad),
            reg,
            Mem::symbol(target, reloc::REX_GOTPCRELX, 0),
        );
    } else if e.m.settings.relocation == Relocation::Static && near == 0 {
        e.m.short(Opcode::plain(0xb8), reg);
        e.m.field(reloc::ABSOLUTE32, target, 0);
    } else {
        e.m.op(
            LEA.at(Size::Quad),
            reg,
            Mem::symbol(target, reloc::PC32, near),
        );
    }
    if near != offset {
        e.m.op(LEA.at(Size::Quad), reg, Mem::at(reg, offset));
    }
}

/// The sequences of the TLS ABI, byte for byte, since the linker rewrites them.
pub fn thread_local(e: &mut E, inst: Value, global: GlobalId) {
    let (target, model) = (RelocTarget::Global(global), e.symbols[global].tls_model);
    if model < TlsModel::InitialExec {
        e.save_across_call();
        e.m.bytes(&[0x66]);
        e.m.op(
            LEA.at(Size::Quad),
            RDI,
            Mem::symbol(target, reloc::TLSGD, 0),
        );
        e.m.bytes(&[0x66, 0x66, 0x48, 0xe8]);
        e.m.field(reloc::PLT32, RelocTarget::Routine(Routine::TlsGetAddr), -4);
        e.def_at(inst, RAX);
        return;
    }
    let to = e.def(inst);
    e.m.load_from_thread(to, 0);
    if model == TlsModel::InitialExec {
        e.m.alu(
            Alu::Add,
            Size::Quad,
            to,
            Mem::symbol(target, reloc::GOTTPOFF, 0),
        );
    } else {
        // A large displacement gets the 32-bit form, and is then replaced by the field.
        e.m.op(LEA.at(Size::Quad), to, Mem::at(to, i32::MAX));
        e.m.body.truncate(e.m.body.len() - 4);
        e.m.field(reloc::TPOFF32, target, 0);
    }
}
