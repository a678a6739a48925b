//! A function while passes work on it: its analyses, its constants, and its pending replacements.
//!
//! There are no use lists. A pass records that one value replaces another, and a later sweep over
//! the uses, which most passes make anyway, puts that into effect.

pub mod copy;
pub mod duplicate;
mod emit;
mod remarks;
pub mod ssa;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use planum_ir::*;
use planum_target::{FunctionOptions, OptLevel, Rules, Settings};
pub use remarks::Verdict;
use rustc_hash::FxHashMap;

use crate::Report;
use crate::module::unit::{Rank, Unit};

pub struct Body<'a> {
    pub func: Function,
    pub unit: &'a Unit<'a>,
    /// The unit's settings, as they hold for this function.
    pub settings: Settings,
    /// Which other functions' results this one may see.
    pub rank: Rank,
    pub cursor: Cursor,
    pub report: Report,
    /// Variables made by passes. They have the indices that follow the module's own.
    pub new_globals: Vec<Global>,
    /// Pure instructions that may stand for equal ones which they dominate.
    pub numbers: FxHashMap<(Op, Type), Value>,
    /// How many folds are in progress, each having asked for the next.
    pub fold_depth: u32,
    constants: FxHashMap<(Op, Type), Value>,
    replacements: Vec<Option<Value>>,
    cfg: Cached<Cfg>,
    doms: Cached<DomTree>,
    loops: Cached<LoopForest>,
}

/// Where new instructions go.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub block: Block,
    pub before: Option<Value>,
    pub pos: Pos,
    /// Whether a walk down the dominator tree stands here, so that `numbers` applies.
    pub is_numbered: bool,
}

/// An analysis is shared, so that a pass can hold it while it edits the function.
#[derive(Default)]
struct Cached<T> {
    table: Rc<T>,
    is_current: bool,
}

impl<T: Default> Cached<T> {
    fn get(&mut self, compute: impl FnOnce(&mut T)) -> Rc<T> {
        if !std::mem::replace(&mut self.is_current, true) {
            if Rc::strong_count(&self.table) > 1 {
                self.table = Rc::default();
            }
            compute(Rc::get_mut(&mut self.table).expect("nothing else holds it"));
        }
        self.table.clone()
    }
}

impl Deref for Body<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        &self.func
    }
}

impl DerefMut for Body<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Function {
        &mut self.func
    }
}

impl<'a> Body<'a> {
    pub fn new(unit: &'a Unit<'a>) -> Body<'a> {
        Body {
            func: Function::new(GlobalId::new(0), unit.module.target),
            unit,
            settings: *unit.settings,
            rank: Rank::FIRST,
            cursor: Cursor {
                block: Block::new(0),
                before: None,
                pos: Pos::NONE,
                is_numbered: false,
            },
            report: Report::default(),
            new_globals: Vec::new(),
            numbers: FxHashMap::default(),
            fold_depth: 0,
            constants: FxHashMap::default(),
            replacements: Vec::new(),
            cfg: Cached::default(),
            doms: Cached::default(),
            loops: Cached::default(),
        }
    }

    /// Starts on another function, and gives back the last one.
    pub fn exchange(&mut self, func: Function) -> Function {
        planum_base::activity::set_function(self.unit.name(func.id));
        self.settings = self.unit.settings.for_function(&func.options);
        clear_table(&mut self.constants);
        self.replacements.clear();
        self.cfg_changed();
        std::mem::replace(&mut self.func, func)
    }

    /// Gives up the function.
    pub fn take(&mut self) -> Function {
        let mut empty = Function::new(self.id, self.target);
        empty.options = self.options;
        self.exchange(empty)
    }

    /// Starts on a function whose equal constants are already one value.
    pub fn resume(&mut self, func: Function) {
        self.exchange(func);
        let constants = self.func.values().filter(|(_, op, _)| op.is_constant());
        self.constants
            .extend(constants.map(|(value, &op, ty)| ((op, ty), value)));
    }

    /// Takes on the care that the code of an inlined function needs.
    pub fn adopt_options(&mut self, inlined: &FunctionOptions) {
        let theirs = self.unit.settings.for_function(inlined).stack_protector;
        let options = &mut self.func.options;
        options.rules = options.rules.stricter(inlined.rules);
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

    /// Whether an instruction may raise a floating-point exception that the program could notice.
    /// It must then run only where the source runs it. Signalling NaNs are not counted.
    #[inline]
    pub fn may_raise(&self, inst: Value) -> bool {
        let raises = match *self.op(inst) {
            Op::Binary { op, .. } => op.is_float(),
            Op::Unary { op, .. } => op == UnaryOp::FSqrt,
            Op::FloatCompare { signals, .. } => signals,
            Op::Cast { op, arg } => {
                self.may_be_inexact(op, self.ty(arg).lane(), self.ty(inst).lane())
            }
            _ => false,
        };
        raises && (!self.follows(Rules::NO_TRAPPING_MATH) || self.follows(Rules::ROUNDING_MATH))
    }

    fn may_be_inexact(&self, cast: CastOp, from: Type, to: Type) -> bool {
        match cast {
            CastOp::FloatToSInt | CastOp::FloatToUInt => true,
            CastOp::FloatConvert => to < from,
            // A float holds every integer of half its own size.
            CastOp::SIntToFloat | CastOp::UIntToFloat => self.size_of(from) >= self.size_of(to),
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Bitcast => false,
        }
    }

    /// Whether the exception flags or the rounding mode may change between two equal operations.
    pub fn watches_floats(&self) -> bool {
        self.unit.uses_float_environment || self.follows(Rules::ROUNDING_MATH)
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

    pub fn wants_small_code(&self) -> bool {
        self.settings.opt_level == OptLevel::Os
            || self.unit.flags(self.id).contains(FunctionFlags::COLD)
    }

    pub fn cfg(&mut self) -> Rc<Cfg> {
        self.cfg.get(|cfg| cfg.compute(&self.func))
    }

    pub fn doms(&mut self) -> Rc<DomTree> {
        let cfg = self.cfg();
        self.doms.get(|doms| doms.compute(&self.func, &cfg))
    }

    pub fn loops(&mut self) -> Rc<LoopForest> {
        let (cfg, doms) = (self.cfg(), self.doms());
        self.loops
            .get(|loops| loops.compute(&self.func, &cfg, &doms))
    }

    /// The graph, as it was last computed.
    pub fn last_cfg(&self) -> Rc<Cfg> {
        self.cfg.table.clone()
    }

    /// The dominators, as they were last computed.
    pub fn last_doms(&self) -> &DomTree {
        &self.doms.table
    }

    pub fn cfg_changed(&mut self) {
        (
            self.cfg.is_current,
            self.doms.is_current,
            self.loops.is_current,
        ) = (false, false, false);
    }

    /// Every instruction, in the order of the layout.
    pub fn all_insts(&self) -> impl Iterator<Item = Value> {
        self.layout.iter().flat_map(|&block| self.insts(block))
    }

    /// Visits the instructions of a block. `visit` may remove the one that it is given, or add
    /// before it.
    #[inline]
    pub fn edit_block(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Value)) {
        let mut next = self.first(block);
        while let Some(inst) = next {
            next = self.next(inst);
            visit(self, inst);
        }
    }

    #[inline]
    pub fn edit_all(&mut self, mut visit: impl FnMut(&mut Self, Value)) {
        for index in 0..self.layout.len() {
            self.edit_block(self.layout[index], &mut visit);
        }
    }

    /// How often each value is used, by its index.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        self.all_insts()
            .for_each(|inst| self.for_each_use(inst, |value| counts[value.index()] += 1));
        counts
    }
}

/// Empties a table without paying for the size that a huge function once gave it.
pub fn clear_table<K, V>(table: &mut FxHashMap<K, V>) {
    if table.capacity() > 1024 && table.capacity() > 8 * table.len() {
        *table = FxHashMap::default();
    }
    table.clear();
}

/// Replacements.
impl Body<'_> {
    /// Has `new` replace `old` at the next sweep.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        debug_assert!(self.resolve(new) != old && self.ty(old) == self.ty(new));
        if old.index() >= self.replacements.len() {
            self.replacements.resize(self.func.value_count(), None);
        }
        self.replacements[old.index()] = Some(self.resolve(new));
    }

    /// Replaces an instruction and takes it out of its block.
    #[inline]
    pub fn replace_inst(&mut self, old: Value, new: Value) {
        self.replace(old, new);
        self.remove(old);
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(new)) = self.replacements.get(value.index()) {
            value = new;
        }
        value
    }

    #[inline]
    pub fn resolve_uses(&mut self, inst: Value) {
        if self.replacements.is_empty() {
            return;
        }
        let replacements = &mut self.replacements;
        self.func.map_uses(inst, |mut value| {
            while let Some(&Some(new)) = replacements.get(value.index()) {
                // Halving the path keeps long chains cheap.
                if let Some(&further @ Some(_)) = replacements.get(new.index()) {
                    replacements[value.index()] = further;
                }
                value = new;
            }
            value
        });
    }

    pub fn apply_replacements(&mut self) {
        if !self.replacements.is_empty() {
            self.edit_all(Self::resolve_uses);
            self.forget_replacements();
        }
    }

    /// For a pass that has resolved every use itself.
    pub fn forget_replacements(&mut self) {
        self.replacements.clear();
    }
}

/// Constants. These hide the function's own methods, so that equal constants are one value.
impl Body<'_> {
    #[inline]
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        *self
            .constants
            .entry((op, ty))
            .or_insert_with(|| self.func.make(op, ty, Pos::NONE))
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.intern(
            Op::Const(Bits::new(bits & (u128::MAX >> (128 - self.bits_of(ty))))),
            ty,
        )
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, value as u128)
    }

    pub fn size(&mut self, value: i64) -> Value {
        self.int(self.index_type(), value)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::I1, value.into())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty)
    }

    pub fn new_slot(&mut self, size: u32, align: Align) -> Value {
        let slot = self.slots.push(SlotData {
            size,
            align,
            kind: SlotKind::Plain,
        });
        self.intern(Op::Slot { slot, offset: 0 }, Type::Ptr)
    }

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

    /// A constant number of bytes that is small enough for any arithmetic on offsets.
    #[inline]
    pub fn as_size(&self, value: Value) -> Option<i64> {
        self.as_int(value)
            .filter(|size| (0..1 << 31).contains(size))
    }
}

/// Blocks and edges. The caller says when the graph has changed.
impl Body<'_> {
    pub fn new_block(&mut self) -> Block {
        let block = self.make_block();
        self.layout.push(block);
        block
    }

    pub fn push_arg(&mut self, edge: EdgeId, arg: Value) {
        self.func.edges[edge].args.push(arg, &mut self.func.lists);
    }

    pub fn set_arg(&mut self, edge: EdgeId, index: usize, arg: Value) {
        self.func.edges[edge]
            .args
            .as_mut_slice(&mut self.func.lists)[index] = arg;
    }

    pub fn redirect(&mut self, edge: EdgeId, target: Block, args: &[Value]) {
        self.edges[edge] = Edge {
            target,
            args: self.make_list(args),
        };
    }

    /// An edge like another, with a list of its own.
    pub fn copy_of_edge(&mut self, edge: EdgeId) -> Edge {
        let Edge { target, args } = self.edges[edge];
        Edge {
            target,
            args: args.deep_clone(&mut self.func.lists),
        }
    }

    pub fn same_destination(&self, a: EdgeId, b: EdgeId) -> bool {
        self.edges[a].target == self.edges[b].target && self.edge_args(a) == self.edge_args(b)
    }

    pub fn terminator_op(&self, block: Block) -> Op {
        *self.op(self.terminator(block))
    }

    pub fn set_terminator(&mut self, block: Block, op: Op) {
        let terminator = self.terminator(block);
        *self.op_mut(terminator) = op;
    }

    /// Whether a block holds only its terminator.
    pub fn is_bare(&self, block: Block) -> bool {
        self.first(block) == self.last(block)
    }

    /// The back end copies this block into its predecessors, so nothing may be added to it or its
    /// edges.
    pub fn is_dispatch(&self, block: Block) -> bool {
        matches!(self.terminator_op(block), Op::IndirectJump { .. })
    }

    /// The index of a parameter of `block`.
    pub fn param_index(&self, block: Block, value: Value) -> Option<usize> {
        let is_param = matches!(self.op(value), Op::Param) && self.block_of(value) == Some(block);
        if is_param {
            self.params(block).iter().position(|&param| param == value)
        } else {
            None
        }
    }

    /// A block whose end runs exactly when the edge is taken: its source, or else a new one.
    pub fn block_on_edge(&mut self, Incoming { from, edge }: Incoming) -> Incoming {
        if matches!(self.terminator_op(from), Op::Jump(_)) {
            return Incoming { from, edge };
        }
        let (middle, old) = (self.new_block(), self.edges[edge]);
        let onward = self.edges.push(old);
        let pos = self.pos_of(self.terminator(from));
        self.append(middle, Op::Jump(onward), Type::Void, pos);
        self.redirect(edge, middle, &[]);
        self.cfg_changed();
        Incoming {
            from: middle,
            edge: onward,
        }
    }

    /// Moves an instruction to just before another.
    pub fn move_inst_before(&mut self, inst: Value, before: Value) {
        let block = self
            .block_of(before)
            .expect("the instruction is in a block");
        self.remove(inst);
        self.insert(inst, block, Some(before));
    }

    /// Moves all of a block but its terminator to just before an instruction in another.
    pub fn move_code_before(&mut self, from: Block, before: Value) {
        while let Some(inst) = self.first(from).filter(|_| !self.is_bare(from)) {
            self.move_inst_before(inst, before);
        }
    }

    /// Moves the instructions from `first` to the end of its block to the end of another.
    pub fn move_tail(&mut self, first: Option<Value>, to: Block) {
        let mut next = first;
        while let Some(inst) = next {
            next = self.next(inst);
            self.remove(inst);
            self.insert(inst, to, None);
        }
    }
}
