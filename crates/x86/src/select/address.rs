//! Addresses: as memory operands, and as values.

use planum_codegen::{Bank, Reach, Reg, RelocTarget, SymbolFacts};
use planum_ir::{Function, GlobalId, Op, Routine, Value};
use planum_object::reloc::x86 as reloc;
use planum_target::{Relocation, TlsModel};
use planum_x86_isa::table::{CALL, CALL_THROUGH, IMUL_IMM, LEA, MOV, MOV_LONG};
use planum_x86_isa::{Size, prefix};

use super::{Emitter, source};
use crate::code::{Alu, Base, Mem, Shift, X86};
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
#[inline(always)]
pub fn of(emitter: &mut Emitter, addr: Value, disp: i32) -> Mem {
    if emitter.func.op(addr).is_constant() || matches!(emitter.folded(addr), Some(Op::Index { .. }))
    {
        computed(emitter, addr, disp)
    } else {
        Mem::at(emitter.reg(addr), disp)
    }
}

/// Like `of`, for a constant or for an `Index` that is to be done here.
#[inline]
pub fn computed(emitter: &mut Emitter, addr: Value, disp: i32) -> Mem {
    match *emitter.func.op(addr) {
        Op::Slot { slot, offset } => emitter.slot_address(slot, offset.wrapping_add(disp)).into(),
        Op::Index {
            base,
            index,
            stride,
        } => indexed(emitter, base, index, stride, disp),
        Op::Global { global, offset }
            if let Some(disp) = near_direct(emitter, global, offset, disp) =>
        {
            Mem::symbol(RelocTarget::Global(global), reloc::PC32, disp)
        }
        _ => Mem::at(emitter.reg(addr), disp),
    }
}

pub fn is_near_and_direct(emitter: &Emitter, global: GlobalId, offset: i32) -> bool {
    near_direct(emitter, global, offset, 0).is_some()
}

fn near_direct(emitter: &Emitter, global: GlobalId, offset: i32, disp: i32) -> Option<i32> {
    let sum = i64::from(offset) + i64::from(disp);
    (NEAR.contains(&sum) && is_direct(emitter.machine, emitter.symbols[global]))
        .then_some(sum as i32)
}

fn indexed(emitter: &mut Emitter, base: Value, index: Value, stride: u32, disp: i32) -> Mem {
    let constant = emitter
        .func
        .as_int(index)
        .map(|index| index.wrapping_mul(stride.into()).wrapping_add(disp.into()));
    if let Some(disp) = constant.and_then(|sum| i32::try_from(sum).ok()) {
        return of(emitter, base, disp);
    }
    let index = Some(scaled(emitter, index, stride));
    if let Op::Global { global, offset } = *emitter.func.op(base) {
        let is_static = emitter.machine.settings.relocation == Relocation::Static;
        return match near_direct(emitter, global, offset, disp) {
            Some(disp) if is_static => Mem {
                base: Base::Absolute(RelocTarget::Global(global)),
                index,
                disp,
            },
            _ => Mem {
                index,
                ..Mem::at(emitter.reg(base), disp)
            },
        };
    }
    let mem = of(emitter, base, disp);
    if mem.index.is_none() && !matches!(mem.base, Base::Symbol(..)) {
        return Mem { index, ..mem };
    }
    let sum = emitter.temp(Bank::Int);
    emitter.machine.op(LEA.at(Size::Quad), sum, mem);
    Mem {
        index,
        ..Mem::at(sum, 0)
    }
}

/// A register and a scale whose product is `index * stride`.
fn scaled(emitter: &mut Emitter, index: Value, stride: u32) -> (Reg, u8) {
    let log2_scale = stride.trailing_zeros().min(3) as u8;
    let factor = stride >> log2_scale;
    if factor == 1 {
        return (emitter.reg(index), log2_scale);
    }
    if matches!(factor, 2 | 3 | 5 | 9) {
        let index = emitter.reg(index);
        let product = emitter.temp(Bank::Int);
        emitter.machine.op(
            LEA.at(Size::Quad),
            product,
            Mem::indexed(index, index, (factor - 1).ilog2() as u8),
        );
        return (product, log2_scale);
    }
    if matches!(factor, 4 | 8) {
        let index = Some((emitter.reg(index), factor.ilog2() as u8));
        let product = emitter.temp(Bank::Int);
        let scaled = Mem {
            base: Base::None,
            index,
            disp: 0,
        };
        emitter.machine.op(LEA.at(Size::Quad), product, scaled);
        return (product, log2_scale);
    }
    if factor.is_power_of_two() {
        let product = emitter.temp(Bank::Int);
        emitter.put_in(product, index);
        let opcode = Shift::Left.by_immediate().at(Size::Quad);
        emitter
            .machine
            .unary_imm(opcode, product, factor.ilog2() as i32, 1);
        return (product, log2_scale);
    }
    let index = source(emitter, index);
    let product = emitter.temp(Bank::Int);
    emitter
        .machine
        .op_imm(IMUL_IMM.at(Size::Quad), product, index, factor as i32, 4);
    (product, log2_scale)
}

pub fn index(emitter: &mut Emitter, inst: Value) {
    let mut mem = computed(emitter, inst, 0);
    let settings = &emitter.machine.settings;
    if let Base::Symbol(target, _) = mem.base
        && settings.is_kernel
        && settings.relocation == Relocation::Static
    {
        mem.base = Base::Absolute(target);
    }
    let to = emitter.def(inst);
    emitter.machine.op(LEA.at(Size::Quad), to, mem);
}

/// Puts the address of a global or routine in `reg`, without touching the flags.
pub fn symbol(emitter: &mut Emitter, reg: Reg, value: Value) {
    let (target, offset, facts) = match *emitter.func.op(value) {
        Op::Global { global, offset } => {
            (RelocTarget::Global(global), offset, emitter.symbols[global])
        }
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
    let near = if NEAR.contains(&offset.into()) && is_direct(emitter.machine, facts) {
        offset
    } else {
        0
    };
    let is_fixed = emitter.machine.settings.relocation == Relocation::Static;
    if !is_direct(emitter.machine, facts) {
        emitter.machine.op(
            MOV.at(Size::Quad),
            reg,
            Mem::symbol(target, reloc::REX_GOTPCRELX, 0),
        );
    } else if is_fixed && emitter.machine.settings.is_kernel {
        // Early in its start Linux runs at another address, and relies on getting the linked one.
        emitter.machine.load_high_address(reg, target, near);
    } else if is_fixed && near == 0 {
        emitter.machine.short(MOV_LONG.opcode, reg);
        emitter.machine.field(reloc::ABSOLUTE32, target, 0);
    } else {
        emitter.machine.op(
            LEA.at(Size::Quad),
            reg,
            Mem::symbol(target, reloc::PC32, near),
        );
    }
    if near != offset {
        emitter
            .machine
            .op(LEA.at(Size::Quad), reg, Mem::at(reg, offset));
    }
}

/// The sequences of the TLS ABI, byte for byte, since the linker rewrites them.
pub fn thread_local(emitter: &mut Emitter, inst: Value, global: GlobalId) {
    let target = RelocTarget::Global(global);
    let model = emitter.symbols[global].tls_model;
    if model < TlsModel::InitialExec {
        emitter.save_across_call();
        emitter.machine.prefix(prefix::OPERAND_SIZE);
        emitter.machine.op(
            LEA.at(Size::Quad),
            RDI,
            Mem::symbol(target, reloc::TLSGD, 0),
        );
        let finder = RelocTarget::Routine(Routine::TlsGetAddr);
        let machine = &mut *emitter.machine;
        machine.known_mask = None;
        machine.makes_calls = true;
        machine.prefix(prefix::OPERAND_SIZE);
        if machine.settings.no_plt {
            machine.prefix(prefix::REX_W);
            machine.unary(
                CALL_THROUGH.opcode,
                Mem::symbol(finder, reloc::GOTPCRELX, 0),
            );
        } else {
            machine.prefix(prefix::OPERAND_SIZE);
            machine.prefix(prefix::REX_W);
            machine.bare(&CALL);
            machine.field(reloc::PLT32, finder, -4);
        }
        emitter.def_at(inst, RAX);
        return;
    }
    let to = emitter.def(inst);
    emitter.machine.load_from_thread(to, 0);
    if model == TlsModel::InitialExec {
        emitter.machine.alu(
            Alu::Add,
            Size::Quad,
            to,
            Mem::symbol(target, reloc::GOTTPOFF, 0),
        );
    } else {
        let variable = Mem {
            base: Base::ThreadLocal(target, to),
            index: None,
            disp: 0,
        };
        emitter.machine.op(LEA.at(Size::Quad), to, variable);
    }
}
