//! Where the variables of one function are. Values and positions have the numbers that the slot
//! calculator gives them.

use std::ops::Range;

use planum_ir::debug::*;
use planum_ir::slots::FunctionSlots;
use planum_ir::{Bits, EntityRef, Function, GlobalId, Pos, Slot, Value};

use super::flag;
use crate::Result;
use crate::bytes::{Input, Put};
use crate::codes::{BINARY_OPS, INT_CONDS, code};

/// Nothing in a register is wider.
const MAX_BITS: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Kind {
    Unknown,
    Value,
    Bits,
    Global,
    Slot,
    Same,
    ZeroExtend,
    SignExtend,
    Binary,
    Compare,
    Index,
    Select,
    Field,
}

const KINDS: &[Kind] = {
    use Kind::*;
    &[
        Unknown, Value, Bits, Global, Slot, Same, ZeroExtend, SignExtend, Binary, Compare, Index,
        Select, Field,
    ]
};

fn put_range<K: EntityRef>(out: &mut Vec<u8>, range: &Range<K>) {
    out.index(range.start.index());
    out.index(range.end.index() - range.start.index());
}

/// One that ends no later than `limit`.
fn range<K: EntityRef>(input: &mut Input<'_>, limit: usize) -> Result<Range<K>> {
    let start = input.below(limit)?;
    let length = input.below(limit - start + 1)?;
    Ok(K::new(start)..K::new(start + length))
}

pub fn write_tracking(
    out: &mut Vec<u8>,
    func: &Function,
    original: &Tracking,
    order: &FunctionSlots,
) {
    let map = Renumbering {
        value: &|value| order.values.get(value).map(Value::from_u32),
        slot: &Some,
        pos: &|pos| {
            order
                .positions
                .get(pos)
                .map(|number| Pos::from_u32(number + 1))
        },
        call: Pos::NONE,
    };
    let mut table = Tracking::default();
    table.carry(func, original, &map);
    out.index(table.earlier.len());
    for earlier in table.earlier.values() {
        out.optional(earlier.map(Moment::index));
    }
    for number in 1..=order.positions.order().len() {
        let Site { scope, moment } = table.sites[Pos::new(number)];
        out.index(scope.index());
        out.optional(moment.map(Moment::index));
    }
    out.index(table.terms.len());
    for term in table.terms.values() {
        write_term(out, term);
    }
    out.index(table.locals.len());
    for local in table.locals.values() {
        out.index(local.variable.index());
        out.index(local.call.index());
        put_range(out, &local.scopes);
        out.number(local.size.into());
        out.push(local.is_indirect.into());
        out.optional(local.address.map(TermId::index));
    }
    out.index(table.bindings.len());
    for binding in &table.bindings {
        put_range(out, &binding.moments);
        out.index(binding.local.index());
        out.number(binding.bytes.start.into());
        out.index(binding.bytes.len());
        out.index(binding.term.index());
    }
    out.index(table.renamings.len());
    for renaming in &table.renamings {
        put_range(out, &renaming.moments);
        out.index(renaming.old.index());
        out.index(renaming.new.index());
    }
}

fn write_term(out: &mut Vec<u8>, term: &Term) {
    out.number(term.bits.into());
    let formula = match term.meaning {
        Meaning::Unknown => return out.push(Kind::Unknown as u8),
        Meaning::Value(value) => {
            out.push(Kind::Value as u8);
            return out.index(value.index());
        }
        Meaning::Formula(formula) => formula,
    };
    let (kind, numbers): (_, &[u64]) = match formula {
        Formula::Bits(bits) => (Kind::Bits, &[bits.low(), (bits.get() >> 64) as u64]),
        Formula::Global(global, offset) => (
            Kind::Global,
            &[global.as_u32().into(), (offset as u32).into()],
        ),
        Formula::Slot(slot, offset) => {
            (Kind::Slot, &[slot.as_u32().into(), (offset as u32).into()])
        }
        Formula::Same(_) => (Kind::Same, &[]),
        Formula::ZeroExtend(_) => (Kind::ZeroExtend, &[]),
        Formula::SignExtend(_) => (Kind::SignExtend, &[]),
        Formula::Binary(op, ..) => (Kind::Binary, &[code(BINARY_OPS, op) as u64]),
        Formula::Compare(cond, ..) => (Kind::Compare, &[code(INT_CONDS, cond) as u64]),
        Formula::Index(.., stride) => (Kind::Index, &[stride.into()]),
        Formula::Select(..) => (Kind::Select, &[]),
        Formula::Field(_, index) => (Kind::Field, &[index.into()]),
    };
    out.push(kind as u8);
    for &number in numbers {
        out.number(number);
    }
    formula.map(|operand| out.index(operand.index()));
}

/// `func` is complete but for this. Its module has this many globals.
pub fn read_tracking(input: &mut Input<'_>, func: &Function, globals: usize) -> Result<Tracking> {
    const ANY: usize = u32::MAX as usize - 1;
    let mut order = FunctionSlots::default();
    order.compute(func);
    let mut table = Tracking::default();
    let moments = input.count()?;
    for index in 0..moments {
        table
            .earlier
            .push(input.optional_below(index)?.map(Moment::new).into());
    }
    for pos in func.positions.keys().skip(1) {
        let scope = ScopeId::new(input.below(ANY)?);
        let moment = input.optional_below(moments)?.map(Moment::new).into();
        table.sites[pos] = Site { scope, moment };
    }
    let terms = input.count()?;
    for index in 0..terms {
        let bits = input.below(MAX_BITS)? as u32;
        let meaning = read_meaning(input, func, order.values.order(), globals, index)?;
        table.terms.push(Term { bits, meaning });
    }
    let term = |input: &mut Input<'_>| input.below(terms).map(TermId::new);
    table.locals = input
        .list(|input| {
            Ok(Local {
                variable: VariableId::new(input.below(ANY)?),
                call: Pos::new(input.below(func.positions.len())?),
                scopes: range(input, ANY)?,
                size: input.narrow()?,
                is_indirect: flag(input)?,
                address: input.optional_below(terms)?.map(TermId::new),
            })
        })?
        .into();
    table.bindings = input.list(|input| {
        let moments = range(input, moments)?;
        let local = LocalId::new(input.below(table.locals.len())?);
        let start = input.below(i32::MAX as usize)? as u32;
        let bytes = start..start + input.below(MAX_BITS / 8)? as u32;
        Ok(Binding {
            moments,
            local,
            bytes,
            term: term(input)?,
        })
    })?;
    table.renamings = input.list(|input| {
        Ok(Renaming {
            moments: range(input, moments)?,
            old: term(input)?,
            new: term(input)?,
        })
    })?;
    Ok(table)
}

/// Operands are among the `earlier` terms.
fn read_meaning(
    input: &mut Input<'_>,
    func: &Function,
    values: &[Value],
    globals: usize,
    earlier: usize,
) -> Result<Meaning> {
    let offset = |input: &mut Input<'_>| input.narrow::<u32>().map(|bits| bits as i32);
    let operand = |input: &mut Input<'_>| input.below(earlier).map(TermId::new);
    Ok(Meaning::Formula(match input.one_of(KINDS)? {
        Kind::Unknown => return Ok(Meaning::Unknown),
        Kind::Value => return input.one_of(values).map(Meaning::Value),
        Kind::Bits => Formula::Bits(Bits::new(
            u128::from(input.number()?) | u128::from(input.number()?) << 64,
        )),
        Kind::Global => Formula::Global(GlobalId::new(input.below(globals)?), offset(input)?),
        Kind::Slot => Formula::Slot(Slot::new(input.below(func.slots.len())?), offset(input)?),
        Kind::Same => Formula::Same(operand(input)?),
        Kind::ZeroExtend => Formula::ZeroExtend(operand(input)?),
        Kind::SignExtend => Formula::SignExtend(operand(input)?),
        Kind::Binary => {
            Formula::Binary(input.one_of(BINARY_OPS)?, operand(input)?, operand(input)?)
        }
        Kind::Compare => {
            Formula::Compare(input.one_of(INT_CONDS)?, operand(input)?, operand(input)?)
        }
        Kind::Index => {
            let stride = input.narrow()?;
            Formula::Index(operand(input)?, operand(input)?, stride)
        }
        Kind::Select => Formula::Select(operand(input)?, operand(input)?, operand(input)?),
        Kind::Field => {
            let index = input.narrow()?;
            Formula::Field(operand(input)?, index)
        }
    }))
}
