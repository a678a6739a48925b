//! Instructions of the IR that name a row of the table.
//!
//! Masks live in general registers, and visit the mask registers only for the instruction that
//! uses them. The last one is remembered, since a comparison's user often comes next.

use planum_codegen::{Bank, Fold, Hint, Reg, RegSet, Width};
use planum_ir::{Function, Op, Type, Value};
use planum_x86_isa::table::*;
use planum_x86_isa::{Class, Decorations, Form, Length, Operand, Place, Row, Scheme, Size, Traits};

use super::{Emitter, address, compare, integer, source};
use crate::code::{Mem, NO_SOURCE, Rm, Simd, X86, operand_size};
use crate::own::{Masking, Roles, RowOp, constant_bytes};
use crate::regs::{ALL, xmm};

/// The mask register for masks and results. Those after it are for operands.
const WORKING_MASK: u8 = 1;
/// An operand of this size in memory must be aligned under the legacy scheme.
const ALIGNED_BYTES: u32 = 16;

/// An instruction whose arguments fit its row, in a form that the function may use.
struct Checked<'a> {
    op: RowOp,
    form: Form,
    roles: Roles<'a>,
}

fn bank_of(class: Class) -> Option<Bank> {
    match class {
        Class::General(_) | Class::Sized | Class::AnyWidth | Class::Mask => Some(Bank::Int),
        Class::Vector(_) | Class::FixedVector(_) => Some(Bank::Float),
        _ => None,
    }
}

fn fixed_register(operand: Operand) -> Option<Reg> {
    let (Place::Fixed(number) | Place::HiddenInput(number) | Place::HiddenOutput(number)) =
        operand.place
    else {
        return None;
    };
    Some(if operand.is_vector() {
        xmm(number)
    } else {
        Reg::int(number)
    })
}

fn is_pointer_to(func: &Function, operand: Operand, value: Value) -> bool {
    func.ty(value) == Type::Ptr && matches!(operand.place, Place::RegOrMemory | Place::OnlyMemory)
}

fn holds(operand: Operand, ty: Type) -> bool {
    bank_of(operand.class) == Some(Width::of(ty).bank())
}

fn input_fits(func: &Function, operand: Operand, args: &[Value]) -> Result<(), &'static str> {
    let fits = match (operand.place, args) {
        (Place::Immediate, &[value]) => {
            let is_byte = operand.class == Class::General(Size::Byte);
            if func.as_bits(value).is_none() {
                return Err("needs a constant for its immediate");
            }
            is_byte
        }
        (Place::Gathered, &[base, indices, scale]) => {
            if !matches!(func.as_bits(scale), Some(1 | 2 | 4 | 8)) {
                return Err("needs a scale of 1, 2, 4 or 8");
            }
            func.ty(base) == Type::Ptr && holds(operand, func.ty(indices))
        }
        (Place::InOpcode | Place::Relative, _) => false,
        (_, &[value]) => is_pointer_to(func, operand, value) || holds(operand, func.ty(value)),
        _ => false,
    };
    fits.then_some(())
        .ok_or("has an argument of the wrong type")
}

fn check<'a>(machine: &X86, func: &'a Function, inst: Value) -> Result<Checked<'a>, &'static str> {
    let (op, args) = RowOp::of(func, inst).ok_or("is not an instruction of x86-64")?;
    let ty = func.ty(inst);
    let scheme = op.scheme(machine.settings.extensions);
    let scheme = scheme.ok_or("needs an instruction set that is not enabled")?;
    let roles = op.roles(args, ty != Type::Void);
    let roles = roles.ok_or("has the wrong number of arguments")?;
    let mut sized = None;
    if let Some(result) = roles.result {
        let is_register = !matches!(result.place, Place::OnlyMemory | Place::InOpcode);
        let keeps_bank = roles.old.is_none_or(|old| holds(result, func.ty(old)));
        if !is_register || !holds(result, ty) || !keeps_bank {
            return Err("has a result of the wrong type");
        }
        sized = (result.class == Class::Sized).then_some(ty);
    }
    for &(operand, args) in &roles.inputs {
        input_fits(func, operand, args)?;
        if operand.class == Class::Sized && func.ty(args[0]) != Type::Ptr {
            sized.get_or_insert(func.ty(args[0]));
        }
    }
    let form = Form {
        scheme,
        length: op.length,
        size: sized.map_or(Size::Long, operand_size),
    };
    if !op.row.has_size(form.size) {
        return Err("has no form of this size");
    }
    Ok(Checked { op, form, roles })
}

impl Checked<'_> {
    fn input_at(&self, place: Place) -> Option<Value> {
        let found = self
            .roles
            .inputs
            .iter()
            .find(|input| input.0.place == place);
        found.map(|(_, args)| args[0])
    }

    fn input_in_rm(&self) -> Option<(Operand, Value)> {
        let found = self.roles.inputs.iter().find(|input| input.0.is_in_rm());
        found.map(|&(operand, args)| (operand, args[0]))
    }

    /// The argument whose register the result takes over.
    fn overwritten(&self) -> Option<Value> {
        match self.roles.result?.place {
            _ if self.roles.old.is_some() => self.roles.old,
            _ if self.form.scheme != Scheme::Legacy => None,
            Place::Vvvv => self.input_in_rm().map(|(_, value)| value),
            _ => self.input_at(Place::Vvvv),
        }
    }

    /// Whether a value can be the `r/m` operand from where it lies in memory.
    fn reads_from_memory(&self, func: &Function, value: Value) -> bool {
        let row = self.op.row;
        let Some((operand, _)) = self.input_in_rm() else {
            return false;
        };
        let bytes = row.memory_bytes(operand, self.form);
        let has_form = match operand.place {
            Place::RegOrMemory | Place::OnlyMemory => operand.class != Class::Mask,
            Place::OnlyReg => self.form.scheme == Scheme::Evex && row.has(Traits::EVEX_MEMORY),
            _ => false,
        };
        let needs_alignment = self.form.scheme == Scheme::Legacy
            && bytes == ALIGNED_BYTES
            && !row.has(Traits::UNALIGNED);
        let is_aligned = match *func.op(value) {
            Op::Load { access, .. } => access.align.bytes() >= ALIGNED_BYTES,
            _ => true,
        };
        // From memory, `insertps` takes the first lane whatever its immediate says.
        let picks_lane = *row == INSERTPS && func.ty(value) != Type::F32;
        has_form
            && bytes <= func.size_of(func.ty(value))
            && (is_aligned || !needs_alignment)
            && self.op.rounding.is_none()
            && !picks_lane
    }

    fn commutes(&self) -> bool {
        self.op.row.has(Traits::COMMUTES)
    }

    /// Puts the two sources in the order that saves a load or a copy.
    fn commute(&mut self, emitter: &mut Emitter, inst: Value) {
        let [(_, first), (_, second)] = &mut self.roles.inputs[..] else {
            return;
        };
        let is_folded = |value| emitter.folded(value).is_some();
        let should_swap = match (is_folded(first[0]), is_folded(second[0])) {
            (true, false) => true,
            (false, false) if self.form.scheme == Scheme::Legacy => {
                integer::in_best_order(emitter, inst, first[0], second[0]).0 != first[0]
            }
            _ => false,
        };
        if should_swap {
            std::mem::swap(first, second);
        }
    }

    fn fixed_registers(&self) -> RegSet {
        if self.form.scheme == Scheme::Vex && !self.op.row.has_modrm() {
            // `vzeroupper` and `vzeroall`
            return ALL & Bank::Float.regs();
        }
        let operands = self.op.row.operands().iter();
        operands.filter_map(|&own| fixed_register(own)).collect()
    }
}

pub fn folds(machine: &X86, func: &Function, operand: Value, user: Value) -> Fold {
    let Ok(checked) = check(machine, func, user) else {
        return Fold::No;
    };
    let Some((in_rm, value)) = checked.input_in_rm() else {
        return Fold::No;
    };
    let may_be_in_rm =
        value == operand || (checked.commutes() && checked.input_at(Place::Vvvv) == Some(operand));
    match *func.op(operand) {
        Op::Index { .. } if value == operand && is_pointer_to(func, in_rm, value) => Fold::Once,
        Op::Load { .. } if may_be_in_rm && func.ty(operand) != Type::Ptr => {
            match checked.reads_from_memory(func, operand) {
                true => Fold::Once,
                false => Fold::No,
            }
        }
        _ => Fold::No,
    }
}

pub fn clobbers(machine: &X86, func: &Function, inst: Value) -> RegSet {
    check(machine, func, inst).map_or(RegSet::EMPTY, |checked| checked.fixed_registers())
}

pub fn hints(machine: &X86, func: &Function, inst: Value, mut report: impl FnMut(Hint)) {
    let Ok(checked) = check(machine, func, inst) else {
        return;
    };
    let in_rm = checked.input_in_rm().map(|(_, value)| value);
    let overwritten = checked.overwritten();
    if let Some(value) = overwritten {
        report(Hint::Replaces(value));
    }
    let is_interchangeable =
        overwritten.is_some() && checked.commutes() && checked.roles.old.is_none();
    if let Some(value) = in_rm
        && (is_interchangeable || is_low_part(func, inst, &checked))
    {
        report(Hint::Replaces(value));
    }
}

/// Whether the instruction only takes the low end of a vector, which needs no code.
fn is_low_part(func: &Function, inst: Value, checked: &Checked<'_>) -> bool {
    let is_shorter = |(_, value): (Operand, Value)| {
        func.ty(value) != Type::Ptr && func.size_of(func.ty(inst)) <= checked.form.length.bytes()
    };
    *checked.op.row == MOVUPS
        && checked.op.masking.is_none()
        && checked.input_in_rm().is_some_and(is_shorter)
}

/// The fields of an instruction, as its operands get their registers.
struct Operands {
    simd: Simd,
    reg: Reg,
    vvvv: Reg,
    rm: Rm,
}

impl Operands {
    fn set(&mut self, place: Place, reg: Reg) {
        match place {
            Place::Reg => self.reg = reg,
            Place::Vvvv => self.vvvv = reg,
            Place::RegOrMemory | Place::OnlyReg => self.rm = reg.into(),
            Place::InImmediate => self.simd.immediate = Some(reg.number() << 4),
            _ => {}
        }
    }
}

pub fn instruction(emitter: &mut Emitter, inst: Value) {
    match RowOp::of(emitter.func, inst) {
        Some((op, _)) if op.condition.is_some() => compare::boolean(emitter, inst, inst),
        _ => emit(emitter, inst),
    }
}

/// Emits the instruction, and defines its result unless that is a condition.
pub fn emit(emitter: &mut Emitter, inst: Value) {
    let func = emitter.func;
    let mut checked = match check(emitter.machine, func, inst) {
        Ok(checked) => checked,
        Err(fault) => return refuse(emitter, inst, fault),
    };
    if is_low_part(func, inst, &checked) {
        emitter.def_from(inst, checked.roles.inputs[0].1[0]);
        return;
    }
    if checked.commutes() {
        checked.commute(emitter, inst);
    }
    let row = checked.op.row;
    let mut operands = read_inputs(emitter, &checked);
    if let Some(mask) = checked.roles.mask {
        load_mask(emitter, WORKING_MASK, mask);
        operands.simd.decorations.mask = WORKING_MASK;
    }
    let writes_mask = checked
        .roles
        .result
        .is_some_and(|own| own.class == Class::Mask);
    operands.simd.decorations.zeroes = checked.op.masking == Some(Masking::Zeroed) && !writes_mask;
    let destination = checked.roles.result.map(|result| {
        let to = define(emitter, inst, &checked, result);
        let field = if writes_mask {
            Reg::int(WORKING_MASK)
        } else {
            to
        };
        operands.set(result.place, field);
        if checked.form.scheme == Scheme::Legacy && result.place == Place::Vvvv {
            operands.rm = to.into();
        }
        to
    });
    let Operands {
        simd,
        reg,
        vvvv,
        rm,
    } = operands;
    match checked.form.scheme {
        _ if row.has_modrm() => emitter.machine.simd(simd, reg, vvvv, rm),
        Scheme::Vex => row
            .opcode
            .put_bare_vex(&mut emitter.machine.body, simd.form.length),
        _ => emitter.machine.bare(row),
    }
    if checked.input_at(Place::Gathered).is_some() {
        emitter.machine.known_mask = None;
    }
    if writes_mask && let Some(to) = destination {
        let transfer = mask_transfers(func.ty(inst))[1];
        let working = Reg::int(WORKING_MASK);
        emitter.machine.simd_unary(transfer, Length::X, to, working);
        emitter.machine.known_mask = Some(inst);
    }
}

fn refuse(emitter: &mut Emitter, inst: Value, fault: &str) {
    if let Op::Intrinsic {
        kind: planum_ir::Intrinsic::Machine(op),
        ..
    } = *emitter.func.op(inst)
    {
        emitter.refuse(inst, format!("the instruction '{}' {fault}", op.row));
    }
    if emitter.func.ty(inst) != Type::Void && emitter.folded(inst).is_none() {
        emitter.def(inst);
    }
}

fn read_inputs(emitter: &mut Emitter, checked: &Checked<'_>) -> Operands {
    let Checked { op, form, .. } = *checked;
    let mut operands = Operands {
        simd: Simd {
            row: op.row,
            form,
            decorations: Decorations {
                rounding: op.rounding,
                ..Decorations::default()
            },
            immediate: None,
        },
        reg: Reg::int(op.row.opcode.digit),
        vvvv: NO_SOURCE,
        rm: NO_SOURCE.into(),
    };
    put_in_fixed_registers(emitter, checked);
    let is_gather = checked.input_at(Place::Gathered).is_some();
    let is_overwritten = |place: Place| {
        let result = checked.roles.result.map(|result| result.place);
        form.scheme == Scheme::Legacy && (place == Place::Vvvv || result == Some(Place::Vvvv))
    };
    for (number, &(operand, args)) in (WORKING_MASK + 1..).zip(&checked.roles.inputs) {
        let value = args[0];
        match operand.place {
            Place::Fixed(_) | Place::HiddenInput(_) => {}
            Place::Immediate => {
                operands.simd.immediate = emitter.func.as_bits(value).map(|bits| bits as u8);
            }
            Place::Gathered => operands.rm = gathered(emitter, args).into(),
            place if is_overwritten(place) => {}
            _ if is_pointer_to(emitter.func, operand, value) => {
                operands.rm = address::of(emitter, value, 0).into();
            }
            place if operand.class == Class::Mask => {
                load_mask(emitter, number, value);
                operands.set(place, Reg::int(number));
            }
            Place::OnlyMemory => operands.rm = only_in_memory(emitter, value),
            _ if operand.is_in_rm() && checked.reads_from_memory(emitter.func, value) => {
                operands.rm = source(emitter, value);
            }
            // A gather clears its mask.
            Place::Vvvv if is_gather => {
                operands.vvvv = emitter.temp(Bank::Float);
                emitter.put_in(operands.vvvv, value);
            }
            place => operands.set(place, emitter.reg(value)),
        }
    }
    operands
}

fn put_in_fixed_registers(emitter: &mut Emitter, checked: &Checked<'_>) {
    let fixed = checked.fixed_registers();
    if fixed.is_empty() {
        return;
    }
    let inputs = checked.roles.inputs.iter();
    let mut inputs = inputs.filter_map(|&(own, args)| Some((fixed_register(own)?, args[0])));
    // One that is only read need not be emptied first.
    if fixed.len() == 1
        && let Some((reg, value)) = inputs.next()
    {
        return emitter.reg_in(reg, value);
    }
    emitter.claim(fixed);
    for (reg, value) in inputs {
        emitter.put_in(reg, value);
    }
}

fn gathered(emitter: &mut Emitter, args: &[Value]) -> Mem {
    let base = emitter.reg(args[0]);
    let indices = emitter.reg(args[1]);
    let scale = emitter.func.as_bits(args[2]).unwrap_or(1);
    Mem::indexed(base, indices, scale.ilog2() as u8)
}

fn only_in_memory(emitter: &mut Emitter, value: Value) -> Rm {
    match (emitter.folded(value), constant_bytes(emitter.func, value)) {
        (Some(Op::Load { addr, offset, .. }), _) if emitter.pinned(addr).is_none() => {
            address::of(emitter, addr, offset).into()
        }
        (_, Some(bytes)) => emitter.machine.pooled(&bytes).into(),
        _ => emitter.in_memory(value).into(),
    }
}

/// The register of the result. That of a mask is the general one.
fn define(emitter: &mut Emitter, inst: Value, checked: &Checked<'_>, result: Operand) -> Reg {
    if let Some(reg) = fixed_register(result) {
        return emitter.def_at(inst, reg);
    }
    match checked.overwritten() {
        // A gather's destination must be none of its other registers.
        Some(old) if checked.input_at(Place::Gathered).is_some() => {
            let to = emitter.def_early(inst);
            emitter.put_in(to, old);
            to
        }
        Some(source) => emitter.def_from(inst, source),
        None => emitter.def(inst),
    }
}

/// The moves of a mask from and to a general register.
fn mask_transfers(ty: Type) -> [&'static Row; 2] {
    match operand_size(ty) {
        Size::Byte | Size::Word => [&KMOVW_FROM_GENERAL, &KMOVW_TO_GENERAL],
        Size::Long => [&KMOVD_FROM_GENERAL, &KMOVD_TO_GENERAL],
        Size::Quad => [&KMOVQ_FROM_GENERAL, &KMOVQ_TO_GENERAL],
    }
}

fn load_mask(emitter: &mut Emitter, number: u8, value: Value) {
    let is_working = number == WORKING_MASK;
    if is_working && emitter.machine.known_mask == Some(value) {
        return;
    }
    let from = emitter.reg(value);
    let transfer = mask_transfers(emitter.func.ty(value))[0];
    emitter
        .machine
        .simd_unary(transfer, Length::X, Reg::int(number), from);
    if is_working {
        emitter.machine.known_mask = Some(value);
    }
}
