//! The warnings that follow paths: reads of variables that have no value, and uses after `free`.
//!
//! They look at a body as it was lowered, where each local still has its slot, so they do not
//! depend on the level. A false warning fails a `-Werror` build, and tests that are related in ways
//! too deep to see here rule out many paths. So a path counts only if nothing could rule it out.

use planum_base::Loc;
use planum_ir::{
    Analyses, Block, Cfg, EntityRef, Function, GlobalKind, IntCond, Linkage, Module, Op,
    SecondaryMap, Slot, Value,
};
use smallvec::SmallVec;

use super::function::FunctionLowering;
use crate::ids::LocalId;
use crate::tree::{ExprKind, LocalFlags};

/// How many blocks may be visited for each block of the function, which keeps the work linear.
const STEPS_PER_BLOCK: usize = 32;
/// How far back from a read a branch is looked for, in blocks.
const MAX_JOINS: usize = 16;
/// A comparison with a constant up to this size goes both ways, whatever the operand's type.
const SMALL_CONSTANT: u64 = 100;

/// The load of a local that the checker has asked to be watched.
#[derive(Clone, Copy)]
pub struct Read {
    pub load: Value,
    pub local: LocalId,
    pub loc: Loc,
}

struct Paths<'a> {
    func: &'a Function,
    module: &'a Module,
    cfg: std::rc::Rc<Cfg>,
    /// The slots of the parameters that callers out of sight may give any value.
    inputs: Vec<Slot>,
    steps_left: usize,
}

/// The slot that is accessed by its name at this address.
fn slot_at(func: &Function, address: Value) -> Option<Slot> {
    if let Op::Slot { slot, .. } = *func.op(address) {
        Some(slot)
    } else {
        None
    }
}

fn loaded_slot(func: &Function, mut value: Value) -> Option<Slot> {
    while let Op::Cast { arg, .. } = *func.op(value) {
        value = arg;
    }
    if let Op::Load { addr, .. } = *func.op(value) {
        slot_at(func, addr)
    } else {
        None
    }
}

fn written_slot(func: &Function, inst: Value) -> Option<Slot> {
    match *func.op(inst) {
        Op::Store { addr, .. } | Op::Fill { to: addr, .. } => slot_at(func, addr),
        _ => None,
    }
}

impl FunctionLowering<'_, '_, '_> {
    #[cold]
    pub fn watch_read(&mut self, load: Value, local: LocalId, loc: Loc) {
        if self.live && !self.tree[local].flags.contains(LocalFlags::ADDRESSED) {
            self.scratch.reads.push(Read { load, local, loc });
        }
    }

    #[inline(never)]
    pub fn check_paths(&mut self) {
        let mut reads = std::mem::take(&mut self.scratch.reads);
        reads.retain(|read| matches!(self.b.op(read.load), Op::Load { .. }));
        let mut paths = Paths {
            func: &self.b,
            module: &self.unit.output.module,
            cfg: Analyses::default().cfg(&self.b),
            inputs: self.input_slots(),
            steps_left: STEPS_PER_BLOCK * self.b.layout.len(),
        };
        let has_flag = |read: &Read, flag| self.tree[read.local].flags.contains(flag);
        let without_value: Vec<Read> = reads
            .iter()
            .copied()
            .filter(|read| has_flag(read, LocalFlags::UNSET))
            .collect();
        let unset = paths.unset_reads(&without_value);
        let stale: Vec<Read> = reads
            .iter()
            .filter_map(|read| paths.use_after_free(read, &reads))
            .collect();

        let unit = &mut *self.unit;
        for Read { load, local, loc } in unset {
            let name = unit.context.names.name(self.tree[local].name).to_owned();
            if self.b.home_of(load) == self.b.entry() {
                warn!(unit, Uninitialized, loc, "'{name}' is used uninitialized");
            } else {
                warn!(
                    unit,
                    MaybeUninitialized, loc, "'{name}' may be used uninitialized"
                );
            }
        }
        for Read { local, loc, .. } in stale {
            let name = unit.context.names.name(self.tree[local].name).to_owned();
            warn!(
                unit,
                UseAfterFree, loc, "pointer '{name}' is used after 'free'"
            );
        }
        reads.clear();
        self.scratch.reads = reads;
    }

    fn input_slots(&self) -> Vec<Slot> {
        if self.unit.output.module.globals[self.b.id].linkage == Linkage::Internal {
            return Vec::new();
        }
        let slot_of = |&param| match self.tree[param] {
            crate::tree::Expr {
                kind: ExprKind::Local(local),
                ..
            } if !self.tree[local].flags.contains(LocalFlags::ADDRESSED) => {
                slot_at(&self.b, self.known_address(local)?)
            }
            _ => None,
        };
        self.body
            .params
            .of(&self.tree.args)
            .iter()
            .filter_map(slot_of)
            .collect()
    }
}

/// Reads without a value.
impl Paths<'_> {
    /// The first such read of each variable.
    fn unset_reads(&mut self, reads: &[Read]) -> Vec<Read> {
        let mut found: Vec<Read> = Vec::new();
        for read in self.doubtful_reads(reads) {
            let Some(slot) = loaded_slot(self.func, read.load) else {
                continue;
            };
            let is_new = found.iter().all(|known| known.local != read.local);
            if is_new
                && (self.is_first_unset(slot, read.load)
                    || self.follows_free_choice(slot, read.load))
            {
                found.push(read);
            }
        }
        found
    }

    /// The reads that some path reaches without a store, of as many variables as a mask has bits.
    fn doubtful_reads(&self, reads: &[Read]) -> Vec<Read> {
        let func = self.func;
        let mut bits = SecondaryMap::<Slot, u64>::new();
        let mut free_bits = 0..u64::BITS;
        for slot in reads.iter().filter_map(|read| loaded_slot(func, read.load)) {
            if bits[slot] == 0
                && let Some(bit) = free_bits.next()
            {
                bits[slot] = 1 << bit;
            }
        }
        // A loop cannot undo a store, so its back edge tells nothing and one round is enough.
        let mut unset_at_end = SecondaryMap::<Block, u64>::new();
        let mut doubtful = Vec::new();
        for &block in self.cfg.rpo() {
            let from_start = if block == func.entry() { u64::MAX } else { 0 };
            let mut unset = self
                .cfg
                .preds(block)
                .iter()
                .fold(from_start, |all, pred| all | unset_at_end[pred.from]);
            for inst in func.insts(block) {
                match *func.op(inst) {
                    Op::Call { flags, .. }
                        if flags.contains(planum_ir::CallFlags::RETURNS_TWICE) =>
                    {
                        return Vec::new();
                    }
                    Op::Load { addr, .. }
                        if slot_at(func, addr).is_some_and(|slot| unset & bits[slot] != 0) =>
                    {
                        let index = reads.binary_search_by_key(&inst, |read| read.load);
                        doubtful.extend(index.map(|index| reads[index]));
                    }
                    _ if let Some(slot) = written_slot(func, inst) => unset &= !bits[slot],
                    _ => {}
                }
            }
            unset_at_end[block] = unset;
        }
        doubtful
    }

    /// Whether no store comes before the first time that `inst` runs, on any path.
    fn is_first_unset(&mut self, slot: Slot, inst: Value) -> bool {
        let func = self.func;
        let writes = |inst: Value| written_slot(func, inst) == Some(slot);
        if std::iter::successors(func.previous(inst), |&inst| func.previous(inst)).any(writes) {
            return false;
        }
        let mut seen = rustc_hash::FxHashSet::from_iter([func.home_of(inst)]);
        let mut work = vec![func.home_of(inst)];
        while let Some(block) = work.pop() {
            for pred in self.cfg.preds(block) {
                if !seen.insert(pred.from) {
                    continue;
                }
                if self.steps_left == 0 || func.insts(pred.from).any(writes) {
                    return false;
                }
                self.steps_left -= 1;
                work.push(pred.from);
            }
        }
        true
    }

    /// Whether one way of a branch that can go either way leads straight to `load`, with no store.
    fn follows_free_choice(&mut self, slot: Slot, load: Value) -> bool {
        let func = self.func;
        let interferes =
            |inst: Value| written_slot(func, inst) == Some(slot) || self.may_not_return(inst);
        if std::iter::successors(Some(load), |&inst| func.previous(inst)).any(interferes) {
            return false;
        }
        let mut branches = SmallVec::<[Value; 4]>::new();
        let mut work = vec![func.home_of(load)];
        for _ in 0..MAX_JOINS {
            let Some(block) = work.pop() else { break };
            for pred in self.cfg.preds(block) {
                match func.terminator_op(pred.from) {
                    Op::Jump(_) if func.insts(pred.from).any(interferes) => {}
                    Op::Jump(_) => work.push(pred.from),
                    _ => branches.push(func.terminator(pred.from)),
                }
            }
        }
        // The searches below read the whole function.
        branches.into_iter().any(|branch| {
            self.is_first_unset(slot, branch)
                && self.take_steps(func.layout.len())
                && self.is_free_choice(branch)
                && self.has_computed_value(slot)
                && self.is_observed(load)
        })
    }

    fn take_steps(&mut self, count: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(count);
        self.steps_left > 0
    }

    /// A function whose body is in sight may be one that ends the program.
    fn may_not_return(&self, inst: Value) -> bool {
        matches!(self.func.op(inst), Op::Call { .. }) && !self.calls_foreign_function(inst)
    }

    fn calls_foreign_function(&self, inst: Value) -> bool {
        let Op::Call { callee, .. } = *self.func.op(inst) else {
            return false;
        };
        let Op::Global { global, .. } = *self.func.op(callee) else {
            return false;
        };
        let global = &self.module.globals[global];
        global.linkage == Linkage::External && !global.is_defined()
    }

    /// The operands of a branch's or a switch's test, and whether it only asks about equality.
    fn test_of(&self, branch: Value) -> Option<([Value; 2], bool)> {
        match *self.func.op(branch) {
            Op::Switch { value, .. } => Some(([value, value], true)),
            Op::Branch { cond, .. } => match *self.func.op(cond) {
                Op::IntCompare { cond, lhs, rhs } => Some(([lhs, rhs], cond.is_equality())),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a branch tests something from outside that no other test could be related to.
    fn is_free_choice(&self, branch: Value) -> bool {
        let Some(([left, right], is_equality)) = self.test_of(branch) else {
            return false;
        };
        let is_switch = left == right;
        if !is_switch
            && self
                .func
                .as_int(right)
                .is_some_and(|limit| !self.is_open_limit(branch, limit))
        {
            return false;
        }
        [left, right]
            .into_iter()
            .any(|operand| match loaded_slot(self.func, operand) {
                Some(slot) => {
                    self.inputs.contains(&slot) && self.is_tested_only_by(slot, branch, is_equality)
                }
                None => self.calls_foreign_function(operand) && !self.is_pure_call(operand),
            })
    }

    fn is_open_limit(&self, branch: Value, limit: i64) -> bool {
        let Op::Branch { cond, .. } = *self.func.op(branch) else {
            return true;
        };
        let is_settled = matches!(
            self.func.op(cond),
            Op::IntCompare {
                cond: IntCond::ULt | IntCond::UGe,
                ..
            }
        );
        limit.unsigned_abs() <= SMALL_CONSTANT && (limit > 0 || !is_settled)
    }

    /// Two calls of such a function may be known to agree.
    fn is_pure_call(&self, call: Value) -> bool {
        use planum_ir::FunctionFlags as F;
        let Op::Call { callee, .. } = *self.func.op(call) else {
            return false;
        };
        let Op::Global { global, .. } = *self.func.op(callee) else {
            return false;
        };
        let kind = &self.module.globals[global].kind;
        match kind {
            GlobalKind::Function(info) => info.flags.intersects(F::CONST | F::PURE | F::LIBRARY),
            _ => false,
        }
    }

    /// Whether a parameter keeps its value, and decides no other branch. Comparisons with distinct
    /// constants do not count, as they leave other values over.
    fn is_tested_only_by(&self, slot: Slot, branch: Value, is_equality: bool) -> bool {
        let func = self.func;
        let stores = func
            .all_insts()
            .filter(|&inst| written_slot(func, inst) == Some(slot))
            .count();
        let is_wide = func.slots[slot].size >= 4;
        let mut constants = SmallVec::<[i64; 4]>::new();
        let mut other_tests = 0;
        for end in func.layout.iter().map(|&block| func.terminator(block)) {
            let mut is_tested = false;
            func.for_each_operand(end, |value| {
                is_tested |= self.depends_on(value, slot, MAX_JOINS)
            });
            if !is_tested || matches!(func.op(end), Op::Return(_)) {
                continue;
            }
            match self.test_of(end) {
                Some(([left, right], true))
                    if is_equality
                        && is_wide
                        && loaded_slot(func, left) == Some(slot)
                        && let Some(constant) = func.as_int(right)
                        && !constants.contains(&constant) =>
                {
                    constants.push(constant);
                }
                _ if end == branch && constants.is_empty() => other_tests += 1,
                _ => return false,
            }
        }
        stores == 1 && (other_tests == 0 || constants.is_empty())
    }

    fn depends_on(&self, value: Value, slot: Slot, depth: usize) -> bool {
        match *self.func.op(value) {
            Op::Load { addr, .. } => slot_at(self.func, addr) == Some(slot),
            Op::Call { .. } => false,
            _ if depth == 0 => true,
            _ => self
                .func
                .operands(value)
                .iter()
                .any(|&operand| self.depends_on(operand, slot, depth / 2)),
        }
    }

    /// Where a variable only ever gets one constant or copy, gcc takes it to have that always.
    fn has_computed_value(&self, slot: Slot) -> bool {
        let func = self.func;
        let mut constant = None;
        func.all_insts().any(|inst| match *func.op(inst) {
            Op::Store { addr, value, .. } if slot_at(func, addr) == Some(slot) => {
                if func.op(value).is_constant() {
                    *constant.get_or_insert(func.op(value)) != func.op(value)
                } else {
                    loaded_slot(func, value).is_none()
                }
            }
            _ => false,
        })
    }

    /// Whether what is computed from a value in its block leaves the function.
    fn is_observed(&self, value: Value) -> bool {
        let func = self.func;
        let mut derived = SmallVec::<[Value; 8]>::from_slice(&[value]);
        for inst in
            std::iter::successors(func.next(value), |&inst| func.next(inst)).take(4 * MAX_JOINS)
        {
            if !derived
                .iter()
                .any(|&operand| func.has_operand(inst, operand))
            {
                continue;
            }
            match func.op(inst) {
                Op::Return(_) => return self.module.globals[func.id].linkage != Linkage::Internal,
                Op::Call { .. } => return self.calls_foreign_function(inst),
                Op::Store { .. } => return written_slot(func, inst).is_none(),
                _ => derived.push(inst),
            }
        }
        false
    }
}

/// Uses after `free`.
impl Paths<'_> {
    /// The argument of a call of `free`.
    fn freed_by(&self, inst: Value) -> Option<Value> {
        let Op::Call { callee, args, .. } = *self.func.op(inst) else {
            return None;
        };
        let Op::Global { global, .. } = *self.func.op(callee) else {
            return None;
        };
        let is_free = self.module.globals[global].name.as_deref() == Some("free")
            && self.calls_foreign_function(inst);
        if is_free {
            self.func.list(args).first().copied()
        } else {
            None
        }
    }

    /// If `read` is the argument of `free`: the first use of the same pointer that is sure to
    /// follow, which reads or writes through it, or frees it again.
    fn use_after_free(&mut self, read: &Read, reads: &[Read]) -> Option<Read> {
        let func = self.func;
        let call = func.next(read.load)?;
        if self.freed_by(call) != Some(read.load) {
            return None;
        }
        let slot = loaded_slot(func, read.load)?;
        let mut inst = call;
        while self.take_steps(1) {
            inst = match *func.op(inst) {
                Op::Jump(edge) if self.cfg.preds(func.edges[edge].target).len() == 1 => {
                    func.first(func.edges[edge].target)?
                }
                _ => func.next(inst)?,
            };
            let mut pointer = match *func.op(inst) {
                _ if written_slot(func, inst) == Some(slot) => return None,
                Op::Load { addr, .. } | Op::Store { addr, .. } => addr,
                _ if let Some(argument) = self.freed_by(inst) => argument,
                _ => continue,
            };
            while let Op::Index { base, .. } = *func.op(pointer) {
                pointer = base;
            }
            if pointer.index() > call.index() && loaded_slot(func, pointer) == Some(slot) {
                let index = reads
                    .binary_search_by_key(&pointer, |read| read.load)
                    .ok()?;
                return Some(reads[index]);
            }
        }
        None
    }
}
