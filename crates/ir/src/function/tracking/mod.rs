//! Where the variables of a function are.
//!
//! Nothing here hangs on an instruction or a block, so a pass may move, merge and drop those
//! freely. Instead each *position* has a moment, and each moment has the whole state of the
//! variables: wherever an instruction ends up, the debugger shows the state that goes with its line.
//! A value that is not at hand there is shown as optimized out, never as something else.
//!
//! ```text
//! x = a + 1;     v1 = add a, 1    moment 0
//! f(x);          call f(v1)       moment 1     x is v1 in the moments 1..2
//! x = 7; g();    call g()         moment 2     x is 7 in the moments 2..3
//! ```
//!
//! A pass that turns slots into values, or copies code, gives the instructions new moments. Each of
//! those keeps all that holds in the `earlier` one that it replaces.

mod carry;

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

pub use self::carry::Renumbering;
use crate::{BinaryOp, Bits, CastOp, Function, GlobalId, IntCond, Op, Pos, Slot, Type, Value};

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}
pub(crate) use indices;

indices! {
    /// A function's own scope is the first. Its blocks follow in the order in which they open.
    ScopeId "scope",
    /// A variable in the source of one function.
    VariableId "variable",
    /// One copy of such a variable. Each inlined call has its own.
    LocalId "local",
    TermId "term",
    /// A stretch of code in which no variable changes.
    Moment "moment",
}

#[derive(Clone, Debug, Default)]
pub struct Tracking {
    pub sites: SecondaryMap<Pos, Site>,
    pub locals: PrimaryMap<LocalId, Local>,
    /// For each moment, the one that it refines, which has a lower index.
    pub earlier: PrimaryMap<Moment, PackedOption<Moment>>,
    pub terms: PrimaryMap<TermId, Term>,
    pub bindings: Vec<Binding>,
    pub renamings: Vec<Renaming>,
    /// The values that have been replaced since the function was last renumbered.
    successors: SecondaryMap<Value, PackedOption<Value>>,
    term_of_value: FxHashMap<Value, TermId>,
}

/// What is known at a position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// In the function that the position belongs to, which may be an inlined one.
    pub scope: ScopeId,
    pub moment: PackedOption<Moment>,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub variable: VariableId,
    /// The position of the inlined call that it belongs to, or else `Pos::NONE`.
    pub call: Pos,
    /// Its scope, and those inside that.
    pub scopes: Range<ScopeId>,
    pub size: u32,
    /// What is followed is only a pointer to the variable, as with an array of variable length.
    pub is_indirect: bool,
    /// Where it is, for as long as it stays in memory. After that it has bindings.
    pub address: Option<TermId>,
}

/// In these moments, these bytes of a local have the value of a term.
#[derive(Clone, Debug)]
pub struct Binding {
    pub moments: Range<Moment>,
    pub local: LocalId,
    pub bytes: Range<u32>,
    pub term: TermId,
}

/// In these moments, what earlier ones call `old` is `new`, since its code has been copied.
#[derive(Clone, Debug)]
pub struct Renaming {
    pub moments: Range<Moment>,
    pub old: TermId,
    pub new: TermId,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Its width, or 0 for an aggregate.
    pub bits: u32,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Unknown,
    Value(Value),
    /// The value is gone, but a debugger can compute it.
    Formula(Formula<TermId>),
}

/// An operation on integers and pointers that a debugger can carry out.
#[derive(Clone, Copy, Debug)]
pub enum Formula<T> {
    Bits(Bits),
    Global(GlobalId, i32),
    Slot(Slot, i32),
    /// The operand's bits, or the low ones of them.
    Same(T),
    ZeroExtend(T),
    SignExtend(T),
    Binary(BinaryOp, T, T),
    Compare(IntCond, T, T),
    /// A base, an index and a stride.
    Index(T, T, u32),
    Select(T, T, T),
    /// A field of an aggregate.
    Field(T, u32),
}

impl<T> Formula<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Formula<U> {
        use Formula::*;
        match self {
            Bits(bits) => Bits(bits),
            Global(global, offset) => Global(global, offset),
            Slot(slot, offset) => Slot(slot, offset),
            Same(a) => Same(convert(a)),
            ZeroExtend(a) => ZeroExtend(convert(a)),
            SignExtend(a) => SignExtend(convert(a)),
            Binary(op, a, b) => Binary(op, convert(a), convert(b)),
            Compare(cond, a, b) => Compare(cond, convert(a), convert(b)),
            Index(a, b, stride) => Index(convert(a), convert(b), stride),
            Select(a, b, c) => Select(convert(a), convert(b), convert(c)),
            Field(a, index) => Field(convert(a), index),
        }
    }
}

impl Formula<Value> {
    /// How a value follows from its operands, also if its instruction has been removed.
    pub fn of(func: &Function, value: Value) -> Option<Formula<Value>> {
        let is_vector = |value| matches!(func.ty(value), Type::Vector(_));
        Some(match *func.op(value) {
            Op::Cast {
                op: CastOp::Bitcast,
                arg,
            }
            | Op::Move(arg)
            | Op::Restrict(arg) => Formula::Same(arg),
            _ if is_vector(value) => return None,
            Op::Const(bits) => Formula::Bits(bits),
            Op::Global { global, offset } => Formula::Global(global, offset),
            Op::Slot { slot, offset } => Formula::Slot(slot, offset),
            Op::Cast {
                op: CastOp::Trunc,
                arg,
            } => Formula::Same(arg),
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            } => Formula::ZeroExtend(arg),
            Op::Cast {
                op: CastOp::SExt,
                arg,
            } => Formula::SignExtend(arg),
            Op::Binary { op, lhs, rhs, .. } if !op.is_float() => Formula::Binary(op, lhs, rhs),
            Op::IntCompare { cond, lhs, rhs } => Formula::Compare(cond, lhs, rhs),
            Op::Index {
                base,
                index,
                stride,
            } => Formula::Index(base, index, stride),
            Op::Select {
                cond,
                then,
                otherwise,
            } => Formula::Select(cond, then, otherwise),
            Op::Extract { from, index } if !is_vector(from) => Formula::Field(from, index),
            _ => return None,
        })
    }
}

impl Term {
    pub const UNKNOWN: Term = Term {
        bits: 0,
        meaning: Meaning::Unknown,
    };

    /// The `bits` of a term for this value.
    pub fn bits_of(func: &Function, value: Value) -> u32 {
        match func.ty(value) {
            Type::Aggregate(_) => 0,
            ty => func.bits_of(ty),
        }
    }
}

impl Tracking {
    #[cold]
    pub fn note_replacement(&mut self, old: Value, new: Value) {
        if self.resolve(new) != old {
            self.successors[old] = new.into();
        }
    }

    /// The value that has taken the place of this one, if any has.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.successors[value].expand() {
            value = next;
        }
        value
    }

    /// The one term that stands for a value.
    pub fn term_for(&mut self, value: Value, bits: u32) -> TermId {
        let meaning = Meaning::Value(value);
        let make = || self.terms.push(Term { bits, meaning });
        *self.term_of_value.entry(value).or_insert_with(make)
    }

    /// That term, if anything has asked for it.
    pub fn known_term(&self, value: Value) -> Option<TermId> {
        self.term_of_value.get(&value).copied()
    }

    /// The slot that a local is, if it is one.
    pub fn slot_of(&self, local: LocalId) -> Option<Slot> {
        match self.terms[self.locals[local].address?].meaning {
            Meaning::Formula(Formula::Slot(slot, 0)) => Some(slot),
            _ => None,
        }
    }

    /// A moment, and those that it refines.
    pub fn lineage(&self, moment: Option<Moment>) -> impl Iterator<Item = Moment> {
        std::iter::successors(moment, |&moment| self.earlier[moment].expand())
    }

    /// Gives the terms for addresses in slots the formulas that `moved` has for them, if any.
    pub fn move_slots(&mut self, moved: impl Fn(Slot, i32) -> Option<Formula<TermId>>) {
        for term in self.terms.values_mut() {
            if let Meaning::Formula(Formula::Slot(slot, offset)) = term.meaning
                && let Some(formula) = moved(slot, offset)
            {
                term.meaning = Meaning::Formula(formula);
            }
        }
    }
}
