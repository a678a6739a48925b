//! Induction variables: 32-bit counters that index memory become as wide as a pointer, and addresses
//! that take a multiplication in each turn become pointers that are stepped.

use planum_ir::*;
use smallvec::SmallVec;

use super::shape::{Counter, add_preheaders, counters, entry_of, is_invariant, step_from};
use crate::body::Body;

/// A loop is walked once for each counter, and once for each loop around it.
const MAX_LOOP_BLOCKS: usize = 64;
/// Each latch gets a copy of each step.
const MAX_LATCHES: usize = 4;
/// Each stepped pointer holds a register. A machine without scaled indices gains more from them.
const MAX_NEW_POINTERS: usize = 6;
const MAX_NEW_POINTERS_IF_UNSCALED: usize = 12;
/// How many instructions deep an address is taken apart.
const MAX_DEPTH: u32 = 8;

pub struct Induction<'l> {
    loops: &'l LoopForest,
    each: Loop,
    pub entry: Incoming,
    pub latches: SmallVec<[Incoming; 2]>,
    pub counters: SmallVec<[Counter; 4]>,
}

pub fn reduce_strength(body: &mut Body) -> bool {
    add_preheaders(body);
    let cfg = body.cfg();
    let loops = body.loops();
    for each in loops
        .iter()
        .filter(|&each| loops.blocks(each).len() <= MAX_LOOP_BLOCKS)
    {
        let Some(induction) = Induction::new(body, &cfg, &loops, each) else {
            continue;
        };
        if !loops.has_children(each) && !body.wants_small_code() {
            induction.step_addresses(body);
        }
        for &counter in induction.counters.iter() {
            if induction.widen(body, counter, CastOp::SExt).is_none() {
                induction.widen(body, counter, CastOp::ZExt);
            }
        }
    }
    body.apply_replacements();
    true
}

/// What lets an extension commute with arithmetic.
fn promise_for(extension: CastOp) -> Wrap {
    if extension == CastOp::SExt {
        Wrap::NO_SIGNED
    } else {
        Wrap::NO_UNSIGNED
    }
}

/// A cast that is not folded, unless it is of a constant: its operand may be about to be replaced.
fn push_cast(body: &mut Body, op: CastOp, arg: Value, ty: Type) -> Value {
    match body.is_constant(arg) {
        true => body.cast(op, arg, ty),
        false => body.push(Op::Cast { op, arg }, ty),
    }
}

/// `start + turn * step`, as far as it is needed to decide whether to compute it.
#[derive(Clone, Copy, Default)]
struct Recurrence {
    varies: bool,
    multiplies: bool,
}

impl<'l> Induction<'l> {
    /// `None` unless the loop has a preheader and a counter.
    pub fn new(body: &Body, cfg: &Cfg, loops: &'l LoopForest, each: Loop) -> Option<Induction<'l>> {
        let entry = entry_of(body, cfg, loops, each)?;
        let preds = cfg.preds(loops.header(each));
        let latches: SmallVec<_> = preds
            .iter()
            .copied()
            .filter(|&pred| pred != entry)
            .collect();
        let counters = if latches.len() <= MAX_LATCHES {
            counters(body, loops.header(each), entry, preds)
        } else {
            SmallVec::new()
        };
        (!counters.is_empty()).then_some(Induction {
            loops,
            each,
            entry,
            latches,
            counters,
        })
    }

    fn insts(&self, body: &Body) -> Vec<Value> {
        self.loops
            .blocks(self.each)
            .iter()
            .flat_map(|&block| body.insts(block))
            .collect()
    }

    fn is_invariant(&self, body: &Body, value: Value) -> bool {
        is_invariant(body, self.loops, self.each, value)
    }

    /// Adds a parameter that starts at `start`. `advance` computes its next value at the end of
    /// each latch.
    fn add_variable(
        &self,
        body: &mut Body,
        start: Value,
        advance: impl Fn(&mut Body, Value) -> Value,
    ) -> Value {
        let ty = body.ty(start);
        let param = body.add_param(self.loops.header(self.each), ty);
        body.push_arg(self.entry.edge, start);
        for latch in &self.latches {
            body.move_before_terminator(latch.from);
            let next = advance(body, param);
            body.push_arg(latch.edge, next);
        }
        param
    }

    /// Replaces a counter by a wide one, if the loop extends it and that commutes with its steps.
    fn widen(&self, body: &mut Body, counter: Counter, extension: CastOp) -> Option<()> {
        let narrow = counter.param;
        let promise = promise_for(extension);
        if body.ty(narrow) != Type::I32
            || body.index_type() != Type::I64
            || !counter.wrap.contains(promise)
        {
            return None;
        }
        let insts = self.insts(body);
        let offset_of = |body: &Body, value: Value| match step_from(body, narrow, value) {
            Some((step, wrap)) => wrap.contains(promise).then_some(step),
            None => (value == narrow).then_some(0),
        };
        let extended_offset = |body: &Body, inst: Value| {
            let arg = body.as_cast(inst, extension)?;
            (body.ty(inst) == Type::I64).then(|| offset_of(body, arg))?
        };
        insts.iter().find_map(|&inst| extended_offset(body, inst))?;
        body.move_before_terminator(self.entry.from);
        let start = body.cast(extension, body.resolve(counter.start), Type::I64);
        let plus = |body: &mut Body, wide: Value, step: i64| {
            body.binary_imm_with(BinaryOp::Add, Wrap::NO_SIGNED, wide, step)
        };
        let wide = self.add_variable(body, start, |body, wide| plus(body, wide, counter.step));
        let mut replaced = SmallVec::<[(Value, Value); 8]>::new();
        for &inst in &insts {
            body.move_before(inst);
            if let Some(step) = extended_offset(body, inst) {
                replaced.push((inst, plus(body, wide, step)));
            } else if let Some(step) = offset_of(body, inst) {
                let sum = plus(body, wide, step);
                replaced.push((inst, push_cast(body, CastOp::Trunc, sum, Type::I32)));
            } else if let Op::IntCompare { cond, lhs, rhs } = *body.op(inst)
                && self.is_invariant(body, rhs)
                && !(cond.is_signed() && extension == CastOp::ZExt)
                && let Some(step) = offset_of(body, lhs)
            {
                let lhs = plus(body, wide, step);
                body.move_before_terminator(self.entry.from);
                let rhs = push_cast(body, extension, rhs, Type::I64);
                *body.op_mut(inst) = Op::IntCompare { cond, lhs, rhs };
            }
        }
        body.move_to_start(self.loops.header(self.each));
        replaced.push((narrow, push_cast(body, CastOp::Trunc, wide, Type::I32)));
        for (old, new) in replaced {
            body.replace(old, new);
        }
        Some(())
    }

    /// Whether a value changes by one amount in each turn. Under an extension nothing may wrap.
    fn recurrence(
        &self,
        body: &Body,
        value: Value,
        extension: Option<CastOp>,
        depth: u32,
    ) -> Option<Recurrence> {
        if self.is_invariant(body, value) {
            return Some(Recurrence::default());
        }
        let of = |operand| self.recurrence(body, operand, extension, depth.checked_sub(1)?);
        let is_safe =
            |wrap: Wrap| extension.is_none_or(|extension| wrap.contains(promise_for(extension)));
        let sum = |a: Recurrence, b: Recurrence| Recurrence {
            varies: a.varies || b.varies,
            multiplies: a.multiplies || b.multiplies,
        };
        match *body.op(value) {
            Op::Param => self
                .counters
                .iter()
                .find(|c| c.param == value && is_safe(c.wrap))
                .map(|_| Recurrence {
                    varies: true,
                    multiplies: false,
                }),
            Op::Binary {
                op: BinaryOp::Add | BinaryOp::Sub,
                wrap,
                lhs,
                rhs,
            } if is_safe(wrap) => Some(sum(of(lhs)?, of(rhs)?)),
            Op::Binary {
                op: op @ (BinaryOp::Mul | BinaryOp::Shl),
                wrap,
                lhs,
                rhs,
            } if is_safe(wrap) => {
                let is_linear = if op == BinaryOp::Mul {
                    self.is_invariant(body, lhs) || self.is_invariant(body, rhs)
                } else {
                    body.as_shift(value, op).is_some()
                };
                is_linear.then_some(Recurrence {
                    multiplies: true,
                    ..sum(of(lhs)?, of(rhs)?)
                })
            }
            Op::Cast {
                op: op @ (CastOp::SExt | CastOp::ZExt),
                arg,
            } if body.ty(arg) == Type::I32 && body.index_type() == Type::I64 => {
                // `a[i + j]` would need an addition and an extension in each turn.
                let inner = self.recurrence(body, arg, Some(op), depth.checked_sub(1)?)?;
                Some(Recurrence {
                    multiplies: inner.multiplies || *body.op(arg) != Op::Param,
                    ..inner
                })
            }
            Op::Index {
                base,
                index,
                stride,
            } => {
                let index = of(index)?;
                let is_in_address_mode = body.target.record().features.has_scaled_index
                    && matches!(stride, 1 | 2 | 4 | 8);
                Some(sum(
                    of(base)?,
                    Recurrence {
                        multiplies: index.multiplies || index.varies && !is_in_address_mode,
                        ..index
                    },
                ))
            }
            _ => None,
        }
    }

    /// A recurrence's first value and its step, at the cursor, with all integers as wide as a
    /// pointer.
    pub fn expand(&self, body: &mut Body, addr: Value) -> (Value, Value) {
        self.expand_under(body, addr, CastOp::SExt)
    }

    fn expand_under(&self, body: &mut Body, value: Value, extension: CastOp) -> (Value, Value) {
        let widen = |body: &mut Body, value| {
            if body.ty(value) == Type::Ptr {
                value
            } else {
                body.cast(extension, value, body.index_type())
            }
        };
        if self.is_invariant(body, value) {
            return (widen(body, value), body.size(0));
        }
        match *body.op(value) {
            Op::Binary { op, lhs, rhs, .. } => {
                let (a, a_step) = self.expand_under(body, lhs, extension);
                let (b, b_step) = self.expand_under(body, rhs, extension);
                let step = match op {
                    BinaryOp::Mul if self.is_invariant(body, lhs) => body.binary(op, b_step, a),
                    BinaryOp::Mul | BinaryOp::Shl => body.binary(op, a_step, b),
                    _ => body.binary(op, a_step, b_step),
                };
                (body.binary(op, a, b), step)
            }
            Op::Cast { op, arg } => self.expand_under(body, arg, op),
            Op::Index {
                base,
                index,
                stride,
            } => {
                let (base, base_step) = self.expand(body, base);
                let (index, index_step) = self.expand(body, index);
                let step = body.binary_imm(BinaryOp::Mul, index_step, stride.into());
                (
                    body.index(base, index, stride),
                    body.binary(BinaryOp::Add, base_step, step),
                )
            }
            _ => {
                let counter = self
                    .counters
                    .iter()
                    .find(|counter| counter.param == value)
                    .expect("it is a recurrence");
                (widen(body, counter.start), body.size(counter.step))
            }
        }
    }

    fn step_addresses(&self, body: &mut Body) {
        let mut addresses = SmallVec::<[Value; 8]>::new();
        for inst in self.insts(body) {
            if let Op::Load { addr, .. } | Op::Store { addr, .. } = *body.op(inst)
                && !addresses.contains(&addr)
                && self
                    .recurrence(body, addr, None, MAX_DEPTH)
                    .is_some_and(|recurrence| recurrence.varies && recurrence.multiplies)
            {
                addresses.push(addr);
            }
        }
        let registers = if body.target.record().features.has_scaled_index {
            MAX_NEW_POINTERS
        } else {
            MAX_NEW_POINTERS_IF_UNSCALED
        };
        for addr in addresses.into_iter().take(registers) {
            body.move_before_terminator(self.entry.from);
            let (start, step) = self.expand(body, addr);
            let pointer =
                self.add_variable(body, start, |body, pointer| body.index(pointer, step, 1));
            body.replace(addr, pointer);
        }
    }
}
