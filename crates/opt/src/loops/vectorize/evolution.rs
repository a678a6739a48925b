//! Integers and addresses as `start + turn * step`.
//!
//! All is computed as wide as a pointer, so a narrower value is known only in its own bits. Where
//! the program extends one, either its operations promise not to wrap, or that becomes an assumption.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::candidate::Candidate;
use crate::body::Body;
use crate::memory::{Location, Objects};
use crate::vector::{Sign, lane_for};

/// How many instructions deep a value is taken apart. The work can double with each.
const MAX_DEPTH: u32 = 9;

/// A value from before the loop, extended to the width of a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom(Value, Sign);

/// A constant, plus multiples of atoms in their order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub terms: SmallVec<[(Atom, i64); 2]>,
    pub constant: i64,
}

impl Sum {
    pub fn number(constant: i64) -> Sum {
        Sum {
            terms: SmallVec::new(),
            constant,
        }
    }

    pub fn of(atom: Atom) -> Sum {
        Sum {
            terms: SmallVec::from_slice(&[(atom, 1)]),
            constant: 0,
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`
    pub fn plus(mut self, other: &Sum, factor: i64) -> Sum {
        let add = |total: i64, more: i64| total.wrapping_add(more.wrapping_mul(factor));
        self.constant = add(self.constant, other.constant);
        for &(atom, more) in &other.terms {
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(at) => self.terms[at].1 = add(self.terms[at].1, more),
                Err(at) => self.terms.insert(at, (atom, add(0, more))),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// Its value where these atoms are one, if it has no others.
    pub fn with_ones(&self, ones: &[Atom]) -> Option<i64> {
        let add = |total: i64, (atom, factor): &(Atom, i64)| {
            ones.contains(atom).then(|| total.wrapping_add(*factor))
        };
        self.terms.iter().try_fold(self.constant, add)
    }

    /// Computes it at the cursor.
    pub fn emit(&self, body: &mut Body) -> Value {
        let mut total = body.size(0);
        for &(Atom(value, sign), factor) in &self.terms {
            let wide = body.resize(sign.extension(), value, body.index_type());
            let term = body.binary_imm(BinaryOp::Mul, wide, factor);
            total = body.binary(BinaryOp::Add, total, term);
        }
        body.binary_imm(BinaryOp::Add, total, self.constant)
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Evolution {
    /// What `start` is added to, if the value is a pointer.
    pub base: Option<Value>,
    pub start: Sum,
    pub step: Sum,
    /// It may differ from the extended value in the bits that the value's type lacks.
    is_loose: bool,
}

impl Evolution {
    fn fixed(start: Sum) -> Evolution {
        Evolution {
            start,
            ..Evolution::default()
        }
    }

    fn plus(self, other: &Evolution, factor: i64) -> Evolution {
        Evolution {
            base: self.base,
            start: self.start.plus(&other.start, factor),
            step: self.step.plus(&other.step, factor),
            is_loose: self.is_loose || other.is_loose,
        }
    }

    fn loose_if(mut self, is_loose: bool) -> Evolution {
        self.is_loose |= is_loose;
        self
    }

    /// Its value in a turn, as the type that it came from, computed at the cursor.
    pub fn emit_at(&self, body: &mut Body, turn: Value, ty: Type) -> Value {
        let start = self.start.emit(body);
        let step = self.step.emit(body);
        let distance = body.binary(BinaryOp::Mul, turn, step);
        let sum = body.binary(BinaryOp::Add, start, distance);
        match self.base {
            Some(base) => body.index(base, sum, 1),
            None => body.resize(CastOp::SExt, sum, ty),
        }
    }
}

/// That an evolution stays within what a narrow type holds.
#[derive(PartialEq, Eq)]
pub struct Assumption {
    pub evolution: Evolution,
    pub bits: u32,
    pub sign: Sign,
}

pub struct Evolver<'c> {
    candidate: &'c Candidate,
    /// The instructions that give the same in every turn, each with its copy before the loop.
    fixed: FxHashMap<Value, Value>,
    products: FxHashMap<(Sum, Sum), Atom>,
    known: FxHashMap<(Value, Sign), Option<Evolution>>,
    pub assumptions: Vec<Assumption>,
}

/// What does not change.
impl<'c> Evolver<'c> {
    /// Copies the loop's fixed instructions to the cursor. Loads are among them: the tests for
    /// overlap will see to it that no store changes what they read.
    pub fn new(body: &mut Body, objects: &Objects, candidate: &'c Candidate) -> Evolver<'c> {
        let mut evolver = Evolver {
            candidate,
            fixed: FxHashMap::default(),
            products: FxHashMap::default(),
            known: FxHashMap::default(),
            assumptions: Vec::new(),
        };
        let insts = candidate.insts(body);
        for (place, &inst) in insts.iter().enumerate() {
            let mut is_fixed = true;
            body.for_each_operand(inst, |value| {
                is_fixed &= evolver.fixed(body, value).is_some()
            });
            if is_fixed && evolver.can_run_early(body, objects, &insts, place) {
                let op = *body.op(inst);
                let op = body.unshare(op);
                let copy = body.push(op, body.ty(inst));
                body.map_uses(copy, |value| *evolver.fixed.get(&value).unwrap_or(&value));
                evolver.fixed.insert(inst, copy);
            }
        }
        evolver
    }

    fn can_run_early(&self, body: &Body, objects: &Objects, insts: &[Value], place: usize) -> bool {
        let inst = insts[place];
        let Op::Load { addr, offset, .. } = *body.op(inst) else {
            return body.op(inst).effect() == Effect::None && !body.may_raise(inst);
        };
        let is_store = |&other: &Value| matches!(body.op(other), Op::Store { .. });
        let stores_here = |&other: &Value| match *body.op(other) {
            Op::Store {
                addr: own_addr,
                offset: own_offset,
                ..
            } => own_addr == addr && own_offset == offset,
            _ => false,
        };
        // An address that was loaded may only have become valid by an earlier store.
        let is_doubtful = self.candidate.defines(body, addr) && insts[..place].iter().any(is_store);
        let cannot_fault = self.candidate.sure_blocks.contains(&body.home_of(inst))
            || Location::of(body, objects, inst)
                .is_some_and(|location| location.cannot_fault(body, body.needed_align(inst)));
        cannot_fault && !is_doubtful && !insts.iter().any(stores_here)
    }

    /// The value as it is before the loop, if it is the same in every turn.
    pub fn fixed(&self, body: &Body, value: Value) -> Option<Value> {
        if self.candidate.defines(body, value) {
            self.fixed.get(&value).copied()
        } else {
            Some(value)
        }
    }
}

/// What changes evenly.
impl Evolver<'_> {
    /// Of an integer or a pointer, in its own bits.
    pub fn evolve(&mut self, body: &mut Body, value: Value) -> Option<Evolution> {
        self.evolve_as(body, value, Sign::Signed, MAX_DEPTH)
    }

    fn evolve_as(
        &mut self,
        body: &mut Body,
        value: Value,
        sign: Sign,
        depth: u32,
    ) -> Option<Evolution> {
        let ty = body.ty(value);
        lane_for(body, ty).filter(|lane| !lane.is_float() && ty != Type::I1)?;
        let sign = if body.size_of(ty) < body.target.pointer_bytes() {
            sign
        } else {
            Sign::Signed
        };
        if let Some(known) = self.known.get(&(value, sign)) {
            return known.clone();
        }
        let parts = depth
            .checked_sub(1)
            .and_then(|depth| self.take_apart(body, value, sign, depth));
        let evolution = match self.fixed(body, value) {
            Some(fixed) if parts.as_ref().is_none_or(|parts| parts.is_loose) => {
                Some(leaf(body, fixed, sign))
            }
            _ => parts,
        };
        self.known.insert((value, sign), evolution.clone());
        evolution
    }

    fn take_apart(
        &mut self,
        body: &mut Body,
        value: Value,
        sign: Sign,
        depth: u32,
    ) -> Option<Evolution> {
        match *body.op(value) {
            Op::Param if body.block_of(value) == Some(self.candidate.header) => {
                let next = self.candidate.next_value(body, value);
                let step = self.increment(body, value, next, sign, depth)?;
                let first = self.candidate.first_value(body, value);
                let first = self.evolve_as(body, first, sign, depth)?;
                Some(Evolution {
                    step: step.start,
                    is_loose: step.is_loose,
                    ..first
                })
            }
            Op::Binary { op, lhs, rhs, .. } => {
                let left = self.evolve_as(body, lhs, sign, depth)?;
                let (right, is_loose) = self.right_operand(body, value, rhs, sign, depth)?;
                let result = match op {
                    BinaryOp::Add => left.plus(&right, 1),
                    BinaryOp::Sub => left.plus(&right, -1),
                    BinaryOp::Mul => self.multiply(body, &left, &right)?,
                    BinaryOp::Shl => {
                        Evolution::default().plus(&left, 1 << body.as_shift(value, op)?.1)
                    }
                    _ => return None,
                };
                Some(result.loose_if(is_loose))
            }
            Op::Index {
                base,
                index,
                stride,
            } => {
                let base = self.evolve_as(body, base, sign, depth)?;
                let index = self.evolve_as(body, index, sign, depth)?;
                Some(base.plus(&index, stride.into()))
            }
            Op::Cast { op, arg } => self.cast(body, value, (op, arg), sign, depth),
            _ => None,
        }
    }

    /// The right operand of an operation, and whether the operation may wrap.
    fn right_operand(
        &mut self,
        body: &mut Body,
        inst: Value,
        rhs: Value,
        sign: Sign,
        depth: u32,
    ) -> Option<(Evolution, bool)> {
        let is_narrow = body.size_of(body.ty(inst)) < body.target.pointer_bytes();
        let promise = sign.pick(Wrap::NO_SIGNED, Wrap::NO_UNSIGNED);
        let may_wrap = is_narrow && !body.wrap_of(inst).contains(promise);
        match body.as_int(rhs) {
            // An unsigned `i + 0xffffffff` is meant as `i - 1`.
            Some(number) => {
                let is_misread = number < 0 && sign == Sign::Unsigned;
                Some((
                    Evolution::fixed(Sum::number(number)),
                    may_wrap || is_misread,
                ))
            }
            None => Some((self.evolve_as(body, rhs, sign, depth)?, may_wrap)),
        }
    }

    /// The fixed amount by which `value` is more than `param`, as the start of an evolution.
    fn increment(
        &mut self,
        body: &mut Body,
        param: Value,
        value: Value,
        sign: Sign,
        depth: u32,
    ) -> Option<Evolution> {
        let (rest, amount, factor) = match *body.op(value) {
            _ if value == param => return Some(Evolution::default()),
            Op::Index {
                base,
                index,
                stride,
            } => (base, index, stride.into()),
            _ if let Some((a, b)) = body.as_binary(value, BinaryOp::Sub) => (a, b, -1),
            _ => match body.as_binary(value, BinaryOp::Add)? {
                (a, b) if b == param => (b, a, 1),
                (a, b) => (a, b, 1),
            },
        };
        self.fixed(body, amount)?;
        let (amount, may_wrap) = self.right_operand(body, value, amount, sign, depth)?;
        let rest = self.increment(body, param, rest, sign, depth.checked_sub(1)?)?;
        Some(rest.plus(&amount, factor).loose_if(may_wrap))
    }

    fn cast(
        &mut self,
        body: &mut Body,
        value: Value,
        (op, arg): (CastOp, Value),
        outer_sign: Sign,
        depth: u32,
    ) -> Option<Evolution> {
        let sign = match op {
            CastOp::SExt => Sign::Signed,
            CastOp::ZExt => Sign::Unsigned,
            CastOp::Trunc => {
                return Some(self.evolve_as(body, arg, outer_sign, depth)?.loose_if(true));
            }
            _ => return None,
        };
        let mut evolution = self.evolve_as(body, arg, sign, depth)?;
        if std::mem::take(&mut evolution.is_loose) {
            let assumption = Assumption {
                evolution: evolution.clone(),
                bits: body.bits_of(body.ty(arg)),
                sign,
            };
            if !self.assumptions.contains(&assumption) {
                self.assumptions.push(assumption);
            }
        }
        let is_narrow = body.size_of(body.ty(value)) < body.target.pointer_bytes();
        Some(evolution.loose_if(is_narrow && sign == Sign::Signed && outer_sign == Sign::Unsigned))
    }

    fn multiply(&mut self, body: &mut Body, a: &Evolution, b: &Evolution) -> Option<Evolution> {
        let (changing, factor) = match (a.step.as_number(), b.step.as_number()) {
            (_, Some(0)) => (a, b),
            (Some(0), _) => (b, a),
            _ => return None,
        };
        Some(Evolution {
            base: None,
            start: self.product(body, &changing.start, &factor.start),
            step: self.product(body, &changing.step, &factor.start),
            is_loose: a.is_loose || b.is_loose,
        })
    }

    /// Constants are multiplied out, so that `(i + 1) * n` and `i * n` share their product.
    fn product(&mut self, body: &mut Body, a: &Sum, b: &Sum) -> Sum {
        let [a_terms, b_terms] = [a, b].map(|sum| Sum {
            terms: sum.terms.clone(),
            constant: 0,
        });
        let linear = Sum::default()
            .plus(a, b.constant)
            .plus(&b_terms, a.constant);
        if a.terms.is_empty() || b.terms.is_empty() {
            return linear;
        }
        let atom = self
            .products
            .entry((a_terms, b_terms))
            .or_insert_with_key(|(a, b)| {
                let left = a.emit(body);
                let right = b.emit(body);
                Atom(body.binary(BinaryOp::Mul, left, right), Sign::Signed)
            });
        linear.plus(&Sum::of(*atom), 1)
    }
}

fn leaf(body: &mut Body, value: Value, sign: Sign) -> Evolution {
    let (base, offset) = match *body.op(value) {
        Op::Const(_) | Op::Undef if body.ty(value) != Type::Ptr => {
            let bits = body.as_bits(value).unwrap_or(0) as i64;
            let number = sign.pick(body.as_int(value).unwrap_or(0), bits);
            return Evolution::fixed(Sum::number(number));
        }
        _ if body.ty(value) != Type::Ptr => return Evolution::fixed(Sum::of(Atom(value, sign))),
        _ => body.split_address(value, 0),
    };
    Evolution {
        base: Some(base),
        ..Evolution::fixed(Sum::number(offset.into()))
    }
}
