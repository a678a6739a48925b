//! Reads integers and addresses as polynomials.
//!
//! A polynomial equals its value modulo the width of the type. Wherever the exact number matters,
//! as under an extension or in a comparison, its staying in range becomes an assumption to be
//! tested.

use std::cmp::Ordering::Less;

use planum_ir::*;

use super::model::{Place, Reference, Symbol};
use super::poly::{Bounds, Poly, Var, add_distinct};
use super::recognize::Recognizer;
use crate::memory::Location;

/// How many instructions deep a number or an address is taken apart.
const MAX_EXPRESSION_DEPTH: u32 = 10;

impl Recognizer<'_, '_> {
    pub fn is_inside(&self, value: Value) -> bool {
        self.body
            .block_of(value)
            .is_some_and(|block| self.around.loops.contains(self.root, block))
    }

    /// Once a loop has ended its index means nothing, and the next loop at that depth takes the
    /// name.
    pub fn open_counter(&self, value: Value) -> Option<&Place> {
        let counter = self.facts.counters.get(&value)?;
        (!self.has_ended(value)).then_some(counter)
    }

    /// Whether the innermost loop around a value's definition has been lifted to its end.
    pub fn has_ended(&self, value: Value) -> bool {
        self.loop_of(value)
            .is_some_and(|each| self.ended.contains(&each))
    }

    pub fn loop_of(&self, value: Value) -> Option<Loop> {
        self.around.loops.innermost(self.body.block_of(value)?)
    }

    /// Whether a value can be computed before the nest. With `may_test`, a load may rely on a test
    /// for that.
    pub fn is_invariant(&mut self, value: Value, may_test: bool, depth: u32) -> bool {
        if !self.is_inside(value) || self.facts.invariants.contains(&value) {
            return true;
        }
        let may_trap = |divisor| self.body.as_int(divisor).is_none_or(|divisor| divisor <= 0);
        let is_invariant = match *self.body.op(value) {
            _ if depth > MAX_EXPRESSION_DEPTH => false,
            Op::Param | Op::Call { .. } => false,
            Op::Load { addr, .. } => {
                self.is_invariant(addr, false, depth + 1)
                    && self.is_fixed_load(value, addr, may_test)
            }
            Op::Binary { op, rhs, .. } if op.is_division() && may_trap(rhs) => false,
            _ if self.body.may_raise(value) && !self.is_sure_to_run(value) => false,
            _ => self
                .body
                .operands(value)
                .into_iter()
                .all(|operand| self.is_invariant(operand, may_test, depth + 1)),
        };
        if is_invariant {
            self.facts.invariants.insert(value);
        }
        is_invariant
    }

    fn is_sure_to_run(&self, inst: Value) -> bool {
        self.sure_blocks.contains(&self.body.home_of(inst))
    }

    fn is_fixed_load(&mut self, load: Value, addr: Value, may_test: bool) -> bool {
        let objects = self.around.objects;
        let Some(location) = Location::of(self.body, objects, load) else {
            return false;
        };
        let may_fault = !self.is_sure_to_run(load)
            && !location.cannot_fault(self.body, self.body.needed_align(load));
        // A pointer that a store might yet replace must not be followed early.
        let follows_doubtful = !self.facts.doubtful_loads.is_empty() && self.is_inside(addr);
        if may_fault || follows_doubtful {
            return false;
        }
        if !self
            .stores
            .iter()
            .any(|&store| objects.may_write(self.body, store, &location))
        {
            return true;
        }
        if may_test && let Some(reference) = self.reference(load, &[]) {
            self.facts.doubtful_loads.push(reference);
            return true;
        }
        false
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Option<Poly> {
        let known = self.facts.symbols.iter().position(|known| *known == symbol);
        let number = u8::try_from(known.unwrap_or(self.facts.symbols.len())).ok()?;
        if known.is_none() {
            self.facts.symbols.push(symbol);
        }
        Some(Poly::var(Var::Symbol(number)))
    }

    pub fn place(&mut self, value: Value) -> Option<Place> {
        match self.body.ty(value) {
            Type::Ptr => self.pointer(value, 0),
            Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(Place {
                base: None,
                offset: self.integer(value, 0)?,
            }),
            _ => None,
        }
    }

    fn pointer(&mut self, value: Value, depth: u32) -> Option<Place> {
        let (base, offset) = match *self.body.op(value) {
            _ if let Some(counter) = self.open_counter(value) => return Some(counter.clone()),
            Op::Global { global, offset } => (self.body.global_address(global, 0), offset),
            Op::Slot { slot, offset } => (self.body.slot_address(slot, 0), offset),
            Op::Index {
                base,
                index,
                stride,
            } if depth < MAX_EXPRESSION_DEPTH => {
                let place = self.pointer(base, depth + 1)?;
                let index = self.integer(index, 0)?;
                return Some(Place {
                    base: place.base,
                    offset: &place.offset + &(&index * i64::from(stride)),
                });
            }
            _ => (self.is_invariant(value, true, 0).then_some(value)?, 0),
        };
        Some(Place {
            base: Some(base),
            offset: Poly::constant(offset.into()),
        })
    }

    /// What cannot be taken apart becomes a symbol, if it is fixed.
    fn integer(&mut self, value: Value, depth: u32) -> Option<Poly> {
        let pending = self.pending.len();
        if depth < MAX_EXPRESSION_DEPTH
            && let Some(poly) = self.decompose(value, depth + 1)
            && poly.is_linear()
        {
            return Some(poly);
        }
        self.pending.truncate(pending);
        let is_symbol = self.body.ty(value) <= Type::I64 && self.is_invariant(value, true, 0);
        if is_symbol {
            self.symbol(Symbol::Value(value))
        } else {
            None
        }
    }

    fn decompose(&mut self, value: Value, depth: u32) -> Option<Poly> {
        let body = &*self.body;
        match *body.op(value) {
            Op::Const(_) if body.ty(value) != Type::I1 => body.as_int(value).map(Poly::constant),
            Op::Param => self
                .open_counter(value)
                .map(|counter| counter.offset.clone()),
            // Outside the nest a difference is kept whole: it may be small where its operands are
            // not.
            Op::Binary {
                op: BinaryOp::Sub,
                lhs,
                ..
            } if !self.is_inside(value) && !body.is_constant(lhs) => None,
            Op::Binary {
                op: op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul),
                lhs,
                rhs,
                ..
            } => {
                let a = self.integer(lhs, depth)?;
                let b = self.integer(rhs, depth)?;
                Some(match op {
                    BinaryOp::Add => &a + &b,
                    BinaryOp::Sub => &a - &b,
                    _ => &a * &b,
                })
            }
            _ if let Some((x, count @ ..32)) = body.as_shift(value, BinaryOp::Shl) => {
                Some(&self.integer(x, depth)? * (1 << count))
            }
            _ if let Some((x, -1)) = body.as_binary_imm(value, BinaryOp::Xor) => {
                Some(&-&self.integer(x, depth)? + -1)
            }
            Op::Cast {
                op: CastOp::Trunc,
                arg,
            } if self.is_inside(value) => self.integer(arg, depth),
            Op::Cast {
                op: op @ (CastOp::SExt | CastOp::ZExt),
                arg,
            } if body.ty(arg) != Type::I1 => {
                let poly = self.integer(arg, depth)?;
                self.assume_fits(&poly, self.body.ty(arg), op == CastOp::SExt);
                Some(poly)
            }
            _ => None,
        }
    }

    /// Assumes that a number lies in the range of a type. Nothing that passes the tests comes near
    /// 64 bits, so a wide type has only the lower limit of an unsigned number.
    pub fn assume_fits(&mut self, poly: &Poly, ty: Type, is_signed: bool) {
        let bits = self.body.bits_of(ty) - u32::from(is_signed);
        let is_narrow = bits <= u32::BITS;
        if is_narrow {
            let greatest = (1 << bits) - 1;
            self.pending.push(&-poly + greatest);
        }
        if !is_signed {
            self.pending.push(poly.clone());
        } else if is_narrow {
            self.pending.push(poly + (1 << bits));
        }
    }

    /// Makes the pending assumptions hold for all values of the indices.
    pub fn commit(&mut self, scope: &[Bounds]) {
        for poly in std::mem::take(&mut self.pending) {
            add_distinct(&mut self.facts.assumptions, poly.least(scope), Less);
        }
    }

    pub fn reference(&mut self, inst: Value, scope: &[Bounds]) -> Option<Reference> {
        let (Op::Load { addr, offset, .. } | Op::Store { addr, offset, .. }) = *self.body.op(inst)
        else {
            return None;
        };
        let location = Location::of(self.body, self.around.objects, inst)?;
        let outer = std::mem::take(&mut self.pending);
        let place = self.place(addr).map(|place| Place {
            offset: &place.offset + i64::from(offset),
            ..place
        });
        let place = place.filter(|place| place.offset.is_linear());
        if place.is_some() {
            self.commit(scope);
        }
        self.pending = outer;
        let is_write = matches!(self.body.op(inst), Op::Store { .. });
        Some(Reference {
            inst,
            is_write,
            size: location.size,
            object: location.object,
            place,
            is_conditional: false,
            imported_from: None,
        })
    }
}
