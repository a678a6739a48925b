//! A function while passes work on it, and the edits that many passes share.
//!
//! A [`Body`] is the IR's builder at work on a [`Context`]. So each pure instruction that a pass
//! makes goes through the rules in `fold`, and equal constants are one value.
//!
//! There are no use lists. A pass records that one value replaces another, and a later sweep over
//! the uses, which most passes make anyway, puts that into effect.

pub mod cleanup;
pub mod copy;
pub mod duplicate;
mod effects;
mod floats;
pub mod fold;
pub mod frequency;
mod live_edges;
mod remarks;
mod replacements;
pub mod ssa;
pub mod track;

use std::borrow::{Borrow, BorrowMut};
use std::collections::hash_map::Entry;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

pub use effects::touches_memory;
pub use live_edges::LiveEdges;
use planum_ir::*;
use planum_target::{FunctionOptions, OptLevel, Rules, Settings};
pub use remarks::Verdict;
use rustc_hash::FxHashMap;

use crate::Report;
use crate::unit::{Turn, Unit};

pub type Body<'a> = Builder<Context<'a>>;

/// A function with what is known about it and its module.
pub struct Context<'a> {
    pub function: Function,
    pub unit: &'a Unit<'a>,
    /// The unit's settings, as they hold for this function.
    pub settings: Settings,
    /// Whether it has a call that may return twice. Each stage finds that out as it starts.
    pub calls_setjmp: bool,
    /// Which other functions' results this one may see.
    pub turn: Turn,
    pub report: Report,
    /// Variables made by passes. They have the indices that follow the module's own.
    pub new_globals: Vec<Global>,
    /// The instruction at which a walk down the dominator tree stands. What is made just before it
    /// may be one of `numbers`.
    numbered_at: Option<Value>,
    /// Pure instructions that may stand for equal ones which they dominate.
    numbers: FxHashMap<(Op, Type), Value>,
    /// How many folds are in progress, each having asked for the next.
    fold_depth: u32,
    constants: FxHashMap<(Op, Type), Value>,
    replacements: Vec<Option<Value>>,
    analyses: Analyses,
}

impl Subject for Context<'_> {
    fn compute(body: &mut Builder<Self>, op: Op, ty: Type) -> Value {
        if let Some(value) = fold::fold(body, op, ty) {
            return value;
        }
        let inst = body.push(op, ty);
        if body.before.is_some()
            && body.before == body.numbered_at
            && let Some(earlier) = body.number(inst)
        {
            body.remove(inst);
            return earlier;
        }
        inst
    }

    #[inline]
    fn intern(&mut self, op: Op, ty: Type) -> Value {
        let make = || self.function.make(op, ty, Pos::NONE);
        *self.constants.entry((op, ty)).or_insert_with(make)
    }
}

impl Deref for Context<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.function
    }
}

impl DerefMut for Context<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Function {
        &mut self.function
    }
}

impl Borrow<Function> for Context<'_> {
    #[inline]
    fn borrow(&self) -> &Function {
        &self.function
    }
}

impl BorrowMut<Function> for Context<'_> {
    #[inline]
    fn borrow_mut(&mut self) -> &mut Function {
        &mut self.function
    }
}

/// A body that has no function yet.
pub fn new_body<'a>(unit: &'a Unit<'a>) -> Body<'a> {
    let context = Context {
        function: Function::new(GlobalId::new(0), unit.module.target),
        unit,
        settings: *unit.settings,
        calls_setjmp: false,
        turn: Turn::FIRST,
        report: Report::default(),
        new_globals: Vec::new(),
        numbered_at: None,
        numbers: FxHashMap::default(),
        fold_depth: 0,
        constants: FxHashMap::default(),
        replacements: Vec::new(),
        analyses: Analyses::default(),
    };
    Builder::at_end(context, Block::new(0))
}

/// Going from one function to the next.
impl Context<'_> {
    /// Starts on another function, and gives back the last one.
    pub fn exchange(&mut self, func: Function) -> Function {
        planum_base::activity::set_function(self.unit.name(func.id));
        self.settings = self.unit.settings.for_function(&func.options);
        clear_table(&mut self.constants);
        self.replacements.clear();
        self.analyses.forget();
        std::mem::replace(&mut self.function, func)
    }

    /// Gives up the function, and keeps an empty one with the same name and options.
    pub fn take(&mut self) -> Function {
        let mut empty = Function::new(self.id, self.target);
        empty.options = self.options;
        self.exchange(empty)
    }

    /// Starts on a function whose equal constants are already one value.
    pub fn resume(&mut self, func: Function) {
        self.exchange(func);
        for (value, &op, ty) in self.function.values() {
            if op.is_constant() {
                self.constants.insert((op, ty), value);
            }
        }
    }
}

/// Empties a table without paying for the size that a huge function once gave it.
fn clear_table<K, V>(table: &mut FxHashMap<K, V>) {
    /// Clearing this many buckets costs less than an allocation.
    const SMALL_CAPACITY: usize = 1024;
    const MAX_SPARSENESS: usize = 8;
    if table.capacity() > SMALL_CAPACITY.max(MAX_SPARSENESS * table.len()) {
        *table = FxHashMap::default();
    }
    table.clear();
}

/// Options.
impl Context<'_> {
    /// Takes on the care that the code of an inlined function needs.
    pub fn adopt_options(&mut self, inlined: &FunctionOptions) {
        let theirs = self.unit.settings.for_function(inlined).stack_protector;
        let options = &mut self.function.options;
        // The rest of the caller may well need the other registers.
        let rules = inlined.rules - Rules::GENERAL_REGISTERS_ONLY;
        options.rules = options.rules.stricter(rules);
        if theirs as u8 > self.settings.stack_protector as u8 {
            options.stack_protector = Some(theirs);
        }
        self.settings = self.unit.settings.for_function(options);
    }

    #[inline]
    pub fn follows(&self, rule: Rules) -> bool {
        self.settings.rules.intersects(rule)
    }

    /// Whether its own options turn the optimizer off. An `always_inline` body is optimized all the
    /// same, since its meaning may depend on that.
    pub fn is_unoptimized(&self) -> bool {
        self.settings.opt_level == OptLevel::O0
            && !self
                .unit
                .flags(self.id)
                .contains(FunctionFlags::ALWAYS_INLINE)
    }

    pub fn wants_small_code(&self) -> bool {
        self.settings.opt_level == OptLevel::Os
            || self.unit.flags(self.id).contains(FunctionFlags::COLD)
    }
}

/// Analyses.
impl Context<'_> {
    pub fn cfg(&mut self) -> Rc<Cfg> {
        self.analyses.cfg(&self.function)
    }

    pub fn doms(&mut self) -> Rc<DomTree> {
        self.analyses.doms(&self.function)
    }

    pub fn loops(&mut self) -> Rc<LoopForest> {
        self.analyses.loops(&self.function)
    }

    pub fn last_cfg(&self) -> Rc<Cfg> {
        self.analyses.last_cfg()
    }

    #[inline]
    pub fn last_doms(&self) -> &DomTree {
        self.analyses.last_doms()
    }
}

/// Value numbering, during a walk down the dominator tree.
impl Context<'_> {
    pub fn number_before(&mut self, inst: Value) {
        self.numbered_at = Some(inst);
    }

    pub fn stop_numbering(&mut self) {
        self.numbered_at = None;
        clear_table(&mut self.numbers);
    }

    /// An earlier instruction that equals a pure one, which is remembered if there is none.
    pub fn number(&mut self, inst: Value) -> Option<Value> {
        if self.numbered_at.is_none() || self.watches_floats() && self.may_raise(inst) {
            return None;
        }
        let mut key = *self.op(inst);
        let mut promised = Wrap::all();
        if let Op::Binary { wrap, op, lhs, rhs } = &mut key {
            promised = std::mem::take(wrap);
            if op.is_commutative() && lhs > rhs {
                std::mem::swap(lhs, rhs);
            }
        }
        let func = &mut self.function;
        let mut known = match self.numbers.entry((key, func.ty(inst))) {
            Entry::Occupied(known) => known,
            Entry::Vacant(place) => {
                place.insert(inst);
                return None;
            }
        };
        let earlier = *known.get();
        // It was numbered as it was made, and the walk has now come to it.
        if earlier == inst {
            return None;
        }
        let doms = self.analyses.last_doms();
        if !func
            .block_of(earlier)
            .is_some_and(|home| doms.dominates(home, func.home_of(inst)))
        {
            known.insert(inst);
            return None;
        }
        // It now stands for both, so it promises only what both did.
        if let Op::Binary { wrap, .. } = func.op_mut(earlier) {
            *wrap &= promised;
        }
        Some(earlier)
    }
}

/// What kind of thing a value is.
impl Context<'_> {
    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self.op(value).is_constant()
    }

    #[inline]
    pub fn is_undef(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Undef)
    }

    /// The global whose own address this is.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        if let Op::Global { global, offset: 0 } = *self.op(value) {
            Some(global)
        } else {
            None
        }
    }

    /// The flags of the function that an instruction calls by name, if it does.
    #[inline]
    pub fn callee_flags(&self, inst: Value) -> FunctionFlags {
        match *self.op(inst) {
            Op::Call { callee, .. } if let Some(id) = self.as_global(callee) => self.unit.flags(id),
            _ => FunctionFlags::empty(),
        }
    }

    /// Whether a call's function is declared, or has been found, never to return.
    pub fn never_returns(&self, call: Value) -> bool {
        let Op::Call { callee, .. } = *self.op(call) else {
            return false;
        };
        self.as_global(callee).is_some_and(|id| {
            let finished = self.unit.finished(id, self.turn);
            self.unit.flags(id).contains(FunctionFlags::NO_RETURN)
                || finished.is_some_and(|finished| finished.never_returns)
        })
    }

    /// A constant number of bytes that is small enough for any arithmetic on offsets.
    #[inline]
    pub fn as_size(&self, value: Value) -> Option<i64> {
        self.as_int(value)
            .filter(|size| (0..1 << 31).contains(size))
    }

    /// The slot whose lifetime an instruction starts or ends.
    #[inline]
    pub fn marked_slot(&self, inst: Value) -> Option<Slot> {
        let Op::Intrinsic {
            kind: Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd,
            args,
        } = *self.op(inst)
        else {
            return None;
        };
        match *self.op(self.list(args)[0]) {
            Op::Slot { slot, .. } => Some(slot),
            _ => None,
        }
    }
}
