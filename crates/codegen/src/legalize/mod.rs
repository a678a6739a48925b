//! Rewrites a function until its machine can select every instruction, so no selector needs a
//! fallback.
//!
//! A value that no register holds (a wide integer, a soft float, an odd vector, an aggregate) is
//! replaced by a `Build` of its parts that lies in no block; users take the parts from there. A
//! rewrite may emit instructions that are illegal in their turn, and the walk goes back over them,
//! so each rule only has to make a step. Blocks are walked in reverse postorder, so operands are
//! always done first. No rule adds a branch. A function that needs nothing costs one scan.

mod asm;
mod bytes;
mod calls;
mod exceptions;
mod floats;
mod integers;
mod lanes;
mod memory;
mod parts;
mod structure;
mod vectors;
mod wide;

use planum_ir::{Block, Builder, CastOp, Function, Intrinsic, Op, SecondaryMap, Type, Value};
use planum_ir::{Cfg, EntityRef, TypeSet, refill};

use crate::lowered::Lowered;
use crate::{IrBuilder, Machine, Refusal};

#[derive(Clone, Copy, Default)]
enum Fate {
    #[default]
    Open,
    /// Made here in a form that only back ends know.
    Final,
    Replaced(Value),
}

#[derive(Default)]
pub(crate) struct Scratch {
    fates: SecondaryMap<Value, Fate>,
    is_intact: Vec<bool>,
    cfg: Cfg,
    /// The blocks in which the scan found something illegal.
    blocks: Vec<Block>,
}

struct Legalizer<'a, M> {
    builder: IrBuilder<'a>,
    machine: &'a M,
    lowered: &'a mut Lowered,
    fates: &'a mut SecondaryMap<Value, Fate>,
    /// For each value that was there at the start, whether its type is legal and its fate is open.
    is_intact: &'a mut [bool],
    own: calls::OwnSignature,
    refusal: Option<Refusal>,
}

pub(crate) fn legalize<M: Machine>(
    machine: &M,
    func: &mut Function,
    lowered: &mut Lowered,
    scratch: &mut Scratch,
) -> Result<(), Refusal> {
    lowered.clear();
    structure::prepare(machine, func, lowered);
    let extent = scan(machine, func, &mut scratch.blocks);
    if extent == Extent::Nothing {
        return Ok(());
    }
    if extent == Extent::Everything {
        scratch.cfg.compute_order(func);
        structure::drop_unreachable_blocks(func, &scratch.cfg);
    }
    scratch.fates.clear();
    refill(&mut scratch.is_intact, func.value_count(), true);
    if extent == Extent::Everything {
        let words = words_of(machine);
        for value in func.values_where(|_, ty| !words.contains(ty)) {
            scratch.is_intact[value.index()] = machine.is_legal(func.ty(value));
        }
    }
    let entry = func.entry();
    let builder = Builder::at_end(func, entry);
    let mut legalizer = Legalizer {
        builder,
        machine,
        lowered,
        fates: &mut scratch.fates,
        is_intact: &mut scratch.is_intact,
        own: Default::default(),
        refusal: None,
    };
    if extent == Extent::Everything {
        legalizer.lower_params();
        for &block in scratch.cfg.rpo()[1..].iter() {
            legalizer.split_params(block);
        }
        for &block in scratch.cfg.rpo().iter() {
            legalizer.block(block);
        }
    } else {
        for &block in scratch.blocks.iter() {
            legalizer.block(block);
        }
    }
    if let Some(tracking) = &mut legalizer.builder.tracking {
        for (old, &fate) in legalizer.fates.iter() {
            if let Fate::Replaced(new) = fate {
                tracking.note_replacement(old, new);
            }
        }
    }
    legalizer.refusal.map_or(Ok(()), Err)
}

/// How much of a function must be walked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Nothing,
    /// What is illegal has no result, so no other block can depend on it.
    ListedBlocks,
    Everything,
}

fn scan<M: Machine>(machine: &M, func: &Function, blocks: &mut Vec<Block>) -> Extent {
    if !calls::has_simple_signature(machine, func) {
        return Extent::Everything;
    }
    blocks.clear();
    let words = words_of(machine);
    for value in func.values_where(|op, ty| !is_surely_legal::<M>(op, ty, words)) {
        let ty = func.ty(value);
        if machine.is_legal(ty) && is_selectable(machine, func, value, func.op(value)) {
            continue;
        }
        if ty != Type::Void {
            return Extent::Everything;
        }
        blocks.extend(func.block_of(value));
    }
    blocks.sort_unstable();
    blocks.dedup();
    if blocks.is_empty() {
        Extent::Nothing
    } else {
        Extent::ListedBlocks
    }
}

/// Clears most values without a branch, and without a look at their operands.
#[inline(always)]
fn is_surely_legal<M: Machine>(op: &Op, ty: Type, words: TypeSet) -> bool {
    let is_always_selected = match op {
        Op::Const(_) | Op::Slot { .. } | Op::Global { .. } | Op::Param => true,
        Op::Jump(_) | Op::Branch { .. } | Op::Return(_) => true,
        Op::Load { .. } | Op::Index { .. } => true,
        Op::Store { .. } => M::SELECTS_EVERY_STORE,
        _ => false,
    };
    is_always_selected & words.contains(ty)
}

/// Void, pointers and the integers that need no splitting.
#[inline(always)]
fn words_of(machine: &impl Machine) -> TypeSet {
    let narrow = [
        Type::Void,
        Type::I1,
        Type::I8,
        Type::I16,
        Type::I32,
        Type::Ptr,
    ];
    TypeSet::of(&narrow).with(Type::I64, machine.is_legal(Type::I64))
}

/// Whether an instruction whose types are all legal can stay.
#[inline(always)]
fn is_selectable<M: Machine>(machine: &M, func: &Function, inst: Value, op: &Op) -> bool {
    match *op {
        Op::Const(_)
        | Op::Slot { .. }
        | Op::Global { .. }
        | Op::Param
        | Op::Jump(_)
        | Op::Branch { .. }
        | Op::Return(_) => true,
        Op::Call { args, sig, .. } => {
            calls::is_simple(machine, func, sig, func.list(args), func.ty(inst))
        }
        Op::Copy { .. } | Op::Fill { .. } | Op::Asm { .. } => false,
        Op::Intrinsic {
            kind: Intrinsic::Machine(_),
            ..
        } => machine.selects(func, inst),
        Op::Intrinsic { kind, .. } => !matches!(
            kind,
            Intrinsic::VaStart
                | Intrinsic::VaArg
                | Intrinsic::VaArgByValue(_)
                | Intrinsic::Unwound
                | Intrinsic::TakeException
                | Intrinsic::ExceptionSelector
                | Intrinsic::SelectorOf
                | Intrinsic::Trampoline
                | Intrinsic::Vector(_)
        ),
        Op::Switch { value, .. } => func.ty(value) >= Type::I32,
        _ => machine.selects(func, inst),
    }
}

impl<M: Machine> Legalizer<'_, M> {
    fn resolve(&self, value: Value) -> Value {
        resolve(self.fates, value)
    }

    fn set_fate(&mut self, value: Value, fate: Fate) {
        self.fates[value] = fate;
        if let Some(is_intact) = self.is_intact.get_mut(value.index()) {
            *is_intact = false;
        }
    }

    /// Whether its type is legal and its fate is open.
    #[inline(never)]
    fn is_new_value_open(&self, value: Value) -> bool {
        self.machine.is_legal(self.builder.ty(value)) && matches!(self.fates[value], Fate::Open)
    }

    fn refuse(&mut self, message: &str) {
        self.refusal
            .get_or_insert_with(|| Refusal::at(&self.builder, self.builder.pos, message));
    }

    fn block(&mut self, block: Block) {
        let mut next = self.builder.first(block);
        while let Some(inst) = self.first_touched(&self.builder, self.is_intact, next) {
            self.builder
                .map_uses(inst, |value| resolve(self.fates, value));
            if self.can_stay(inst) {
                self.flatten_edges(inst);
                next = self.builder.next(inst);
                continue;
            }
            let previous = self.builder.previous(inst);
            self.builder.block = block;
            self.builder.before = Some(inst);
            self.builder.pos = self.builder.pos_of(inst);
            if let Some(result) = self.rewrite(inst) {
                self.set_fate(inst, Fate::Replaced(result));
            }
            self.builder.remove(inst);
            next = previous.map_or(self.builder.first(block), |previous| {
                self.builder.next(previous)
            });
        }
    }

    /// Its tables are parameters, so that rustc sees that nothing changes them.
    #[inline(never)]
    fn first_touched(
        &self,
        func: &Function,
        is_intact: &[bool],
        from: Option<Value>,
    ) -> Option<Value> {
        let mut insts = std::iter::successors(from, |&inst| func.next(inst));
        insts.find(|&inst| !self.is_untouched(func, is_intact, inst))
    }

    /// Whether it is legal and so is all that it uses, as is true of most instructions.
    #[inline(always)]
    fn is_untouched(&self, func: &Function, is_intact: &[bool], inst: Value) -> bool {
        let is_open = |value: Value| match is_intact.get(value.index()) {
            Some(&is_intact) => is_intact,
            None => self.is_new_value_open(value),
        };
        let has_open_args = |edge| func.edge_args(edge).iter().all(|&arg| is_open(arg));
        let are_uses_open = match *func.op(inst) {
            Op::Load { addr, .. } => {
                let is_selected = || {
                    words_of(self.machine).contains(func.ty(inst))
                        || self.machine.selects(func, inst)
                };
                return is_open(inst) && is_open(addr) && is_selected();
            }
            Op::Store { addr, value, .. } => {
                return is_open(inst)
                    && is_open(addr)
                    && is_open(value)
                    && (M::SELECTS_EVERY_STORE || self.machine.selects(func, inst));
            }
            Op::Jump(edge) => return has_open_args(edge),
            Op::IntCompare { lhs, rhs, .. } | Op::Binary { lhs, rhs, .. } => {
                return is_open(inst)
                    && is_open(lhs)
                    && is_open(rhs)
                    && self.machine.selects(func, inst);
            }
            Op::Branch { cond, edges, .. } => {
                return is_open(cond) && edges.iter().all(has_open_args);
            }
            Op::Return(_) => false,
            Op::Cast { arg, .. } => {
                return is_open(inst) && is_open(arg) && self.machine.selects(func, inst);
            }
            Op::Index { base, index, .. } => {
                return is_open(inst) && is_open(base) && is_open(index);
            }
            _ => {
                let mut all = true;
                func.for_each_use(inst, |value| all &= is_open(value));
                all
            }
        };
        are_uses_open && is_open(inst) && is_selectable(self.machine, func, inst, func.op(inst))
    }

    fn has_legal_types(&self, inst: Value) -> bool {
        let mut legal = self.machine.is_legal(self.builder.ty(inst));
        self.builder.for_each_operand(inst, |operand| {
            legal &= self.machine.is_legal(self.builder.ty(operand))
        });
        legal
    }

    fn can_stay(&self, inst: Value) -> bool {
        if matches!(self.fates[inst], Fate::Final) {
            return true;
        }
        let op = self.builder.op(inst);
        self.has_legal_types(inst)
            && is_selectable(self.machine, &self.builder, inst, op)
            && (!matches!(op, Op::Return(_)) || self.own.returns_simply())
    }

    /// Emits what takes the place of `inst`, and gives the value that stands for it.
    fn rewrite(&mut self, inst: Value) -> Option<Value> {
        let op = *self.builder.op(inst);
        let ty = self.builder.ty(inst);
        if self.has_legal_types(inst)
            && let Some(value) = self.machine.expand(&mut self.builder, op, ty)
        {
            return Some(value);
        }
        match op {
            Op::Store {
                addr,
                offset,
                value,
                access,
            } => self.store(value, addr, offset, access),
            Op::Copy { .. } => self.copy(op),
            Op::Fill { .. } => self.fill(op),
            Op::Return(value) => self.lower_return(value),
            Op::Switch {
                value,
                cases,
                edges,
            } => self.switch(value, cases, edges),
            Op::Call { .. } => return self.lower_call(op, ty),
            Op::Asm { asm, args } => return self.lower_asm(asm, args, ty),
            Op::Intrinsic {
                kind: Intrinsic::Vector(_),
                ..
            } => return Some(self.compute(op, ty)),
            Op::Intrinsic { kind, args } => return self.intrinsic(kind, args, ty),
            _ => return Some(self.compute(op, ty)),
        }
        None
    }

    fn compute(&mut self, op: Op, ty: Type) -> Value {
        match op {
            Op::Move(value) => value,
            Op::Load {
                addr,
                offset,
                access,
            } => self.load(ty, addr, offset, access),
            Op::Build(_) | Op::Splat(_) if let Type::Vector(vector) = ty => {
                self.build_vector(op, vector)
            }
            Op::Build(fields) => {
                let fields = self.builder.list(fields).to_vec();
                self.join(ty, &fields)
            }
            Op::Extract { from, index } if matches!(self.builder.ty(from), Type::Vector(_)) => {
                self.lane(from, index)
            }
            Op::Extract { from, index } => self.parts(from)[index as usize],
            Op::Select {
                cond,
                then,
                otherwise,
            } => self.select(cond, then, otherwise, ty),
            Op::Cast {
                op: CastOp::Bitcast,
                arg,
            } => self.bitcast(arg, ty),
            _ if let Type::Vector(vector) = ty => self.compute_vector(op, vector),
            Op::Unary { op, arg } if ty.is_float() => self.float_unary(op, arg),
            Op::Binary { op, lhs, rhs, .. } if ty.is_float() => self.float_binary(op, lhs, rhs),
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => self.float_compare(cond, signals, lhs, rhs),
            Op::Cast { op, arg } if ty.is_float() || self.builder.ty(arg).is_float() => {
                self.convert(op, arg, ty)
            }
            Op::Unary { op, arg } => self.int_unary(op, arg),
            Op::Binary { op, lhs, rhs, .. } => self.int_binary(op, lhs, rhs),
            Op::IntCompare { cond, lhs, rhs } => self.int_compare(cond, lhs, rhs),
            Op::Cast { op, arg } => self.wide_cast(op, arg, ty),
            _ => {
                self.refuse("an atomic operation is wider than a register");
                self.builder.undef(ty)
            }
        }
    }
}

fn resolve(fates: &SecondaryMap<Value, Fate>, mut value: Value) -> Value {
    while let Fate::Replaced(replacement) = fates[value] {
        value = replacement;
    }
    value
}
