//! The one analysis that every function gets: a backward walk over its blocks.
//!
//! It numbers the instructions, finds each value's last use and whether it leaves its block, drops
//! what is unused, lets the machine fold operands into their users, and weighs the stack slots.

use planum_ir::{
    Align, Block, CallFlags, CastOp, Effect, EntityRef, Function, Intrinsic, Op, SigRef, SlotData,
    SlotKind, Type, TypeSet, Value, refill,
};
use planum_target::Rules;

use crate::lowered::Lowered;
use crate::{Fold, FrameAddr, Machine, Reg, Shape, Width};

/// A place in the function's order. Each block takes one, and then each of its instructions.
pub(crate) type Point = u32;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct Flags: u8 {
        const USED = 1 << 0;
        const REUSED = 1 << 1;
        /// Used outside its block.
        const CROSSES = 1 << 2;
        /// Some user needs it in a register.
        const NEEDED = 1 << 3;
        /// Some user can fold it only as its one use.
        const FOLDS_ONCE = 1 << 4;
        /// It emits no code at its own place: it is unused, folded, or a name for another value.
        const SKIPPED = 1 << 5;
        const WALKED = 1 << 6;
        /// Its spill slot is written as soon as it is defined.
        const STORED = 1 << 7;
    }
}

impl Flags {
    /// Whether its users do its work.
    #[inline]
    pub fn is_folded(self) -> bool {
        self.contains(Flags::SKIPPED | Flags::USED) && !self.contains(Flags::NEEDED)
    }

    /// Whether it is computed once, and then kept in a register or a slot.
    #[inline]
    pub fn is_computed(self) -> bool {
        let has_code = (self & (Flags::USED | Flags::SKIPPED)).bits() == Flags::USED.bits();
        self.contains(Flags::NEEDED) || has_code
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ValueInfo {
    /// Meaningful only if the value stays in its block.
    pub last_use: Point,
    pub flags: Flags,
    /// The register that holds it now.
    pub reg: Option<Reg>,
    /// The register that holds it wherever paths join.
    pub home: Option<Reg>,
    pub spill: Option<FrameAddr>,
}
const _: () = assert!(size_of::<ValueInfo>() == 16);

impl ValueInfo {
    #[inline]
    pub fn is_stored_at_definition(&self) -> bool {
        let lives_in_slot = self.flags.contains(Flags::CROSSES) && self.home.is_none();
        self.flags.contains(Flags::STORED) || lives_in_slot
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BlockInfo {
    pub start: Point,
    pub predecessors: u32,
    /// How many edges come from this block or a later one.
    pub back_edges: u32,
    /// The sum of the frequencies of the blocks that those come from.
    pub back_frequency: f32,
    pub labelled: bool,
}

impl BlockInfo {
    /// Whether, under a plan, the block starts with the registers as its one predecessor left them.
    pub fn inherits(&self, func: &Function, block: Block) -> bool {
        self.predecessors == 1
            && self.back_edges == 0
            && !self.labelled
            && func.params(block).is_empty()
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SlotInfo {
    /// Its uses, with those in loops counting for more.
    pub weight: u32,
    /// It is used otherwise than by loading or storing it whole.
    pub needs_memory: bool,
    /// The types that cover it exactly, and that a register could hold in its place.
    whole_types: TypeSet,
}

impl SlotInfo {
    #[inline]
    fn new<M: Machine>(data: SlotData, pointer_bytes: u32) -> SlotInfo {
        let size = if data.kind == SlotKind::Plain {
            data.size
        } else {
            0
        };
        let whole_types = TypeSet::default()
            .with(Type::I8, M::PINS_NARROW_VARIABLES && size == 1)
            .with(Type::I16, M::PINS_NARROW_VARIABLES && size == 2)
            .with(Type::I32, size == 4)
            .with(Type::I64, size == 8)
            .with(Type::Ptr, size == pointer_bytes);
        SlotInfo {
            whole_types,
            ..SlotInfo::default()
        }
    }
}

#[derive(Default)]
pub(crate) struct Uses {
    pub values: Vec<ValueInfo>,
    pub blocks: Vec<BlockInfo>,
    pub slots: Vec<SlotInfo>,
    pub shape: Shape,
    /// The point after the last instruction.
    pub end: Point,
}

/// The value whose register holds `value`: a truncation or a change of name needs no code.
#[inline(always)]
pub(crate) fn holder_of(func: &Function, value: Value) -> Value {
    let may_rename = matches!(
        func.op(value),
        Op::Cast {
            op: CastOp::Trunc | CastOp::Bitcast,
            ..
        } | Op::Restrict(_)
    );
    if may_rename {
        first_name_of(func, value)
    } else {
        value
    }
}

#[inline(never)]
fn first_name_of(func: &Function, mut value: Value) -> Value {
    while let Some(source) = renamed(func, value) {
        value = source;
    }
    value
}

#[inline]
fn renamed(func: &Function, value: Value) -> Option<Value> {
    match *func.op(value) {
        Op::Cast {
            op: CastOp::Trunc,
            arg,
        } if func.ty(value) > Type::I1 && func.ty(value).is_int() => Some(arg),
        Op::Cast {
            op: CastOp::Bitcast,
            arg,
        } if Width::of(func.ty(arg)) == Width::of(func.ty(value)) => Some(arg),
        Op::Restrict(arg) => Some(arg),
        _ => None,
    }
}

impl Uses {
    pub fn compute<M: Machine>(&mut self, machine: &M, func: &Function, lowered: &Lowered) {
        self.walk(machine, func, lowered);
        if machine.settings().rules.contains(Rules::WORD_ALIGNED_STACK) {
            self.note_aligned_slots(func, func.target.pointer_bytes());
        } else if lowered.has_aligned_slots {
            self.note_aligned_slots(func, func.target.max_align());
        }
        if machine.settings().rules.contains(Rules::REALIGN_STACK) {
            let stack = Align::of(func.target.max_align().into());
            self.shape.realign = self.shape.realign.max(Some(stack));
        }
    }

    fn note_aligned_slots(&mut self, func: &Function, stack_align: u32) {
        for (data, info) in func.slots.values().zip(&self.slots) {
            if info.needs_memory && data.size > 0 && data.align.bytes() > stack_align {
                self.shape.realign = self.shape.realign.max(Some(data.align));
            }
        }
    }

    #[inline]
    fn walk<M: Machine>(&mut self, machine: &M, func: &Function, lowered: &Lowered) {
        self.reset::<M>(func);
        if Walk::new(self, machine, func, lowered).run(func) {
            return;
        }
        // Some use is laid out before its definition, so mark what crosses blocks beforehand.
        self.reset::<M>(func);
        for &block in &func.layout {
            for inst in func.insts(block) {
                func.for_each_use(inst, |operand| {
                    let operand = holder_of(func, operand);
                    if func.block_of(operand).is_some_and(|home| home != block) {
                        self.values[operand.index()].flags |=
                            Flags::USED | Flags::CROSSES | Flags::NEEDED;
                    }
                });
            }
        }
        Walk::new(self, machine, func, lowered).run(func);
    }

    fn reset<M: Machine>(&mut self, func: &Function) {
        refill(&mut self.values, func.value_count(), ValueInfo::default());
        refill(&mut self.blocks, func.blocks.len(), BlockInfo::default());
        self.slots.clear();
        let pointer_bytes = func.target.pointer_bytes();
        let describe = |&data| SlotInfo::new::<M>(data, pointer_bytes);
        self.slots.extend(func.slots.values().map(describe));
        self.shape = Shape::default();
        self.end = (func.value_count() + func.layout.len() + 1) as Point;
        for &(_, block) in func.labels.iter() {
            self.blocks[block.index()].labelled = true;
        }
    }
}

/// The methods take the function as a parameter, which lets rustc see that nothing changes it.
struct Walk<'a, M> {
    values: &'a mut [ValueInfo],
    blocks: &'a mut [BlockInfo],
    slots: &'a mut [SlotInfo],
    shape: &'a mut Shape,
    machine: &'a M,
    lowered: &'a Lowered,
    block: Block,
    point: Point,
    /// The nearest later instruction that may write memory.
    next_write: Point,
    /// The nearest later call or `asm`, which may test the floating-point exceptions.
    next_call: Point,
    /// How many backward edges jump over this place.
    loop_depth: u32,
    /// What an access in this block adds to the weight of its slot.
    access_weight: u32,
    /// Whether every use so far came after its definition.
    ordered: bool,
}

impl<'a, M: Machine> Walk<'a, M> {
    fn new(uses: &'a mut Uses, machine: &'a M, func: &Function, lowered: &'a Lowered) -> Self {
        let point = uses.end;
        Walk {
            values: &mut uses.values,
            blocks: &mut uses.blocks,
            slots: &mut uses.slots,
            shape: &mut uses.shape,
            machine,
            lowered,
            block: func.entry(),
            point,
            next_write: point,
            next_call: point,
            loop_depth: 0,
            access_weight: 1,
            ordered: true,
        }
    }

    #[inline(never)]
    fn run(mut self, func: &Function) -> bool {
        for &block in func.layout.iter().rev() {
            self.block = block;
            self.edges(func);
            self.access_weight = 1 << (2 * self.loop_depth.min(5));
            for inst in func.insts_backward(block) {
                self.point -= 1;
                self.instruction(func, inst);
            }
            self.point -= 1;
            let info = &mut self.blocks[block.index()];
            info.start = self.point;
            self.loop_depth -= info.back_edges;
        }
        self.ordered
    }

    fn edges(&mut self, func: &Function) {
        for edge in func.out_edges(self.block).iter() {
            let target = &mut self.blocks[func.edges[edge].target.index()];
            target.predecessors += 1;
            if target.start == 0 {
                target.back_edges += 1;
                target.back_frequency += func.blocks[self.block].frequency.0;
                self.loop_depth += 1;
            }
            for &arg in func.edge_args(edge).iter() {
                self.rarer_operand(func, arg, None, self.point - 1);
            }
        }
    }

    /// The instructions that make up most of unoptimized code take the shortest way.
    #[inline(always)]
    fn instruction(&mut self, func: &Function, inst: Value) {
        match *func.op(inst) {
            Op::Load {
                addr,
                offset,
                access,
            } if access.is_plain() => {
                if let Some(at) = self.place(inst, Effect::Reads) {
                    self.access(func, inst, addr, offset, func.ty(inst), at);
                }
            }
            Op::Store {
                addr,
                offset,
                value,
                access,
            } if access.is_plain() => {
                self.next_write = self.point;
                self.access(func, inst, addr, offset, func.ty(value), self.point);
                self.operand(func, value, Some(inst), self.point);
            }
            Op::Jump(_) => self.next_write = self.point,
            Op::Branch { cond, .. } => {
                self.next_write = self.point;
                self.operand(func, cond, Some(inst), self.point);
            }
            Op::IntCompare { lhs, rhs, .. } => self.pure_pair(func, inst, [lhs, rhs]),
            Op::Index { base, index, .. } => self.pure_pair(func, inst, [base, index]),
            Op::Binary { op, lhs, rhs, .. } if !op.is_division() => {
                self.pure_pair(func, inst, [lhs, rhs]);
            }
            Op::Call {
                callee,
                args,
                sig,
                flags,
            } => {
                self.place(inst, Effect::Writes);
                self.note_arguments(func, func.list(args), sig, flags);
                self.rarer_operand(func, callee, Some(inst), self.point);
                for &arg in func.list(args) {
                    self.operand(func, arg, Some(inst), self.point);
                }
            }
            Op::Cast { arg, .. } => {
                if let Some(at) = self.place(inst, Effect::None) {
                    self.operand(func, arg, Some(inst), at);
                }
            }
            _ => self.other_instruction(func, inst),
        }
    }

    #[inline(always)]
    fn pure_pair(&mut self, func: &Function, inst: Value, [first, second]: [Value; 2]) {
        if let Some(at) = self.place(inst, Effect::None) {
            self.operand(func, first, Some(inst), at);
            self.operand(func, second, Some(inst), at);
        }
    }

    #[inline(never)]
    fn other_instruction(&mut self, func: &Function, inst: Value) {
        let op = func.op(inst);
        if matches!(op, Op::FloatCompare { signals: true, .. }) {
            self.keep_before_calls(inst);
        }
        let Some(at) = self.place(inst, op.effect()) else {
            return;
        };
        match *op {
            // The call or `asm` before it defines it.
            Op::Extract { from, .. } if matches!(func.ty(from), Type::Aggregate(_)) => {
                return self.values[inst.index()].flags |= Flags::SKIPPED;
            }
            Op::ThreadLocal(_) => self.note_call(M::HOME_BYTES),
            Op::Asm { .. } => {
                self.shape.has_asm = true;
                self.next_call = self.point;
            }
            Op::Intrinsic { kind, .. } => self.note_intrinsic(kind),
            _ => {}
        }
        func.for_each_operand(inst, |operand| {
            self.rarer_operand(func, operand, Some(inst), at)
        });
    }

    /// Keeps `operand` from being copied to each arm of a `match`.
    #[inline(never)]
    fn rarer_operand(&mut self, func: &Function, used: Value, user: Option<Value>, at: Point) {
        self.operand(func, used, user, at);
    }

    /// Stops an instruction from being folded into a user that comes after a call.
    fn keep_before_calls(&mut self, inst: Value) {
        let info = &mut self.values[inst.index()];
        if info.last_use > self.next_call {
            info.flags |= Flags::NEEDED;
        }
    }

    /// The point at which an instruction reads its operands: its own, or that of the user that
    /// folds it. `None` if it is dropped.
    #[inline(always)]
    fn place(&mut self, inst: Value, effect: Effect) -> Option<Point> {
        let info = &mut self.values[inst.index()];
        info.flags |= Flags::WALKED;
        if effect == Effect::Writes {
            self.next_write = self.point;
        } else if !info.flags.contains(Flags::USED) {
            info.flags |= Flags::SKIPPED;
            return None;
        } else if !info.flags.contains(Flags::NEEDED)
            && !info.flags.contains(Flags::FOLDS_ONCE | Flags::REUSED)
            && (effect == Effect::None || info.last_use <= self.next_write)
        {
            info.flags |= Flags::SKIPPED;
            return Some(info.last_use);
        }
        Some(self.point)
    }

    /// An access to a whole slot adds to its weight, and is no use of its address.
    #[inline(always)]
    fn access(
        &mut self,
        func: &Function,
        inst: Value,
        addr: Value,
        offset: i32,
        ty: Type,
        at: Point,
    ) {
        if let Op::Slot { slot, offset: 0 } = *func.op(addr)
            && offset == 0
            && let info = &mut self.slots[slot.index()]
            && info.whole_types.contains(ty)
        {
            info.weight = info.weight.saturating_add(self.access_weight);
        } else {
            self.operand(func, addr, Some(inst), at);
        }
    }

    #[inline(always)]
    fn operand(&mut self, func: &Function, used: Value, user: Option<Value>, at: Point) {
        let operand = holder_of(func, used);
        let Some(block) = func.block_of(operand) else {
            if let Op::Slot { slot, .. } = *func.op(operand) {
                self.slots[slot.index()].needs_memory = true;
            }
            return;
        };
        let info = &mut self.values[operand.index()];
        let before = info.flags;
        info.last_use = info.last_use.max(at);
        info.flags |= if before.contains(Flags::USED) {
            Flags::REUSED
        } else {
            Flags::USED
        };
        if block != self.block {
            self.ordered &= before.contains(Flags::CROSSES) || !before.contains(Flags::WALKED);
            info.flags |= Flags::CROSSES | Flags::NEEDED;
            return;
        }
        let fold = match (user, func.op(operand)) {
            (None, _) | (_, Op::Param) => Fold::No,
            _ if operand != used && Width::of(func.ty(operand)) != Width::Word => Fold::No,
            // Any user can read a slot for itself.
            (Some(_), &Op::Load { addr, access, .. })
                if matches!(func.op(addr), Op::Slot { .. })
                    && access.align >= func.align_of(func.ty(operand))
                    && func.ty(operand) != Type::F80 =>
            {
                Fold::Once
            }
            _ if operand != used => Fold::No,
            (Some(_), Op::Build(_)) if matches!(func.ty(operand), Type::Aggregate(_)) => {
                Fold::Always
            }
            (Some(user), _) => self.machine.folds(func, operand, user),
        };
        info.flags |= match fold {
            Fold::No => Flags::NEEDED,
            Fold::Once => Flags::FOLDS_ONCE,
            Fold::Always => Flags::empty(),
        };
    }

    #[inline]
    fn note_arguments(&mut self, func: &Function, args: &[Value], sig: SigRef, flags: CallFlags) {
        self.shape.returns_twice |= flags.contains(CallFlags::RETURNS_TWICE);
        if sig == SigRef::PLAIN && args.len() <= M::INT_ARGS.len() {
            return self.note_call(M::HOME_BYTES);
        }
        let cursor = self.lowered.place_args::<M>(func, sig, args, |_, _| {});
        self.note_call(cursor.stack);
        let shape = &mut *self.shape;
        shape.realign = shape.realign.max(cursor.realign);
    }

    fn note_intrinsic(&mut self, kind: Intrinsic) {
        let shape = &mut *self.shape;
        match kind {
            Intrinsic::FrameAddress => shape.takes_frame_address = true,
            Intrinsic::ReturnAddress => shape.takes_return_address = true,
            Intrinsic::Alloca(_) | Intrinsic::StackRestore => shape.dynamic_stack = true,
            Intrinsic::Machine(_) => shape.has_machine_ops = true,
            _ => {}
        }
    }

    fn note_call(&mut self, stack: u32) {
        self.next_call = self.point;
        let shape = &mut *self.shape;
        shape.calls = true;
        shape.outgoing = shape.outgoing.max(stack).max(M::HOME_BYTES);
    }
}
