//! One function: its parameters, its blocks, and the steps that join them.
//!
//! Dead code is never emitted. A block enters the layout only if an emitted jump leads to it, or if
//! the parser has seen that a later one may. Steps that nothing reaches are skipped.

use cranelift_entity::packed_option::PackedOption;
use planum_base::{Loc, Warning};
use planum_ir::{
    self as ir, Align, BinaryOp, Block, Builder, Case, Edge, EntityRef, Function, IntCond,
    Intrinsic, Likely, Op, Pos, Value, ValueList,
};
use planum_target::{Probes, StackProtector};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::exits::Exit;
use super::slots::SharedSlot;
use crate::attributes::AttributeFlags;
use crate::code_options::SignedOverflow;
use crate::ids::{EntityId, LocalId};
use crate::list::List;
use crate::tree::{
    Body, CaseRange, ExprId, GuardId, LabelFlags, LabelId, NestId, Step, StepKind, Tree,
};
use crate::types::{Class, Type, Types};

/// Offsets in a frame are 32 bits wide, with room to spare for the back end.
const MAX_FRAME_BYTES: u64 = (1 << 31) - (1 << 24);

/// Tables that are cleared, not freed, between functions.
#[derive(Default)]
pub struct Scratch {
    /// The address of each local, once it has been named.
    pub addresses: Vec<PackedOption<Value>>,
    pub shared_slots: Vec<SharedSlot>,
    /// The block that leaves a guard, and then those around it, on the way to an exit.
    pub exits: FxHashMap<(GuardId, Exit), Block>,
    /// In the order of their loads.
    pub reads: Vec<super::flow_warnings::Read>,
    label_blocks: Vec<PackedOption<Block>>,
    /// For each block, whether an emitted jump leads to it.
    reached: Vec<bool>,
}

pub struct FunctionLowering<'f, 'p, 'a> {
    pub unit: &'f mut Lowering<'p, 'a>,
    pub tree: &'p Tree,
    pub types: &'p Types,
    pub b: Builder<&'f mut Function>,
    pub scratch: Scratch,
    pub entity: EntityId,
    pub body: &'f Body,
    /// False where control cannot be. The rest of an expression then goes to `limbo`, and is thrown
    /// away.
    pub live: bool,
    limbo: Block,
    /// Where a result that is passed in memory goes.
    pub result_address: Option<Value>,
    /// The block with the one indirect jump, and the blocks that it can lead to.
    dispatch: Option<Block>,
    landings: Vec<(LabelId, Block)>,
    /// What `ExprKind::Current` and `ExprKind::Operand` stand for.
    pub current: Option<Value>,
    pub operand: Option<Value>,
    pub last_aggregate: Option<(Type, ir::Type)>,
    pub frame_bytes: u64,
    pub overflow: SignedOverflow,
    /// Whether the optimizer is told the size of each member whose address is taken.
    pub bounds_members: bool,
    pub has_alias_classes: bool,
    pub is_optimizing: bool,
    pub has_positions: bool,
    /// Whether a sanitizer checks for any undefined behaviour.
    pub has_checks: bool,
    /// The pointer of the element whose address alone is being taken.
    pub only_addressed: Option<ExprId>,
    /// Whether lines are counted, so that code must not have the position of another line.
    pub counts_lines: bool,
    pub names_itself: bool,
    pub blocks: super::debug::Blocks,
    /// The addresses of the frames that nested functions share, as far as this one can reach them.
    pub frames: Vec<(NestId, Value)>,
    /// The innermost cleanup that an exception must run.
    pub protected: Option<GuardId>,
    /// For such a guard, the block that an exception goes to.
    pub landing_pads: Vec<(GuardId, Block)>,
}

/// Gives whether the body names its own symbol through another declaration.
pub fn lower(
    unit: &mut Lowering<'_, '_>,
    entity: EntityId,
    body: &Body,
    function: &mut Function,
) -> bool {
    let mut scratch = std::mem::take(&mut unit.output.scratch);
    scratch.addresses.clear();
    scratch.addresses.resize(body.locals.len(), None.into());
    scratch.label_blocks.clear();
    scratch.label_blocks.resize(body.labels.len(), None.into());
    scratch.shared_slots.clear();
    scratch.exits.clear();
    scratch.reached.clear();
    scratch.reached.extend([true, false]);
    let entry = function.make_block();
    let limbo = function.make_block();
    function.layout.push(entry);
    let is_optimizing = body.options.is_optimizing();
    let mut lowering = FunctionLowering {
        tree: unit.tree,
        types: unit.types,
        b: Builder::at_end(function, entry),
        scratch,
        entity,
        body,
        live: true,
        limbo,
        result_address: None,
        dispatch: None,
        landings: Vec::new(),
        current: None,
        operand: None,
        last_aggregate: None,
        frame_bytes: 0,
        overflow: body.options.overflow,
        bounds_members: is_optimizing && unit.globals.are_member_sizes_wanted,
        has_alias_classes: body.options.has_strict_aliasing(),
        is_optimizing,
        has_positions: unit.options.positions,
        has_checks: body.options.probes.intersects(Probes::ANY_UNDEFINED),
        only_addressed: None,
        counts_lines: body.options.probes.contains(Probes::ARC_COUNTS),
        names_itself: false,
        blocks: Default::default(),
        frames: Vec::new(),
        protected: None,
        landing_pads: Vec::new(),
        unit,
    };
    lowering.at(body.loc);
    lowering.b.func.pos = lowering.b.pos;
    lowering.receive_parameters(body);
    if lowering.unit.options.debug_info {
        lowering.begin_description(body);
    }
    lowering.await_escapes();
    lowering.steps(body.steps);
    lowering.finish();
    if !lowering.scratch.reads.is_empty() {
        lowering.check_paths();
    }
    if lowering.unit.options.debug_info {
        lowering.finish_description(body);
    }
    lowering.unit.output.scratch = lowering.scratch;
    lowering.names_itself
}

/// Blocks.
impl FunctionLowering<'_, '_, '_> {
    #[inline]
    pub fn new_block(&mut self) -> Block {
        self.scratch.reached.push(false);
        self.b.make_block()
    }

    #[inline]
    pub fn is_reached(&self, block: Block) -> bool {
        self.scratch.reached[block.index()]
    }

    /// Notes that the block being built has just been ended.
    #[inline]
    pub fn end_block(&mut self) {
        self.live = false;
        self.b.block = self.limbo;
    }

    #[inline]
    pub fn goto(&mut self, target: Block, args: &[Value]) {
        if self.live {
            self.b.jump(target, args);
            self.scratch.reached[target.index()] = true;
            self.end_block();
        }
    }

    #[inline]
    pub fn branch_on(&mut self, condition: Value, then: Block, otherwise: Block, likely: Likely) {
        if self.live {
            self.b.branch(condition, then, otherwise, likely);
            self.scratch.reached[then.index()] = true;
            self.scratch.reached[otherwise.index()] = true;
            self.end_block();
        }
    }

    /// Goes on in `block` if anything leads there, and gives whether it does. The previous block
    /// has been ended.
    #[inline]
    pub fn enter(&mut self, block: Block) -> bool {
        self.live = self.is_reached(block);
        if self.live {
            self.b.start_block(block);
        }
        self.live
    }

    pub fn unreachable(&mut self) {
        if self.live {
            self.b.push(Op::Unreachable, ir::Type::Void);
            self.end_block();
        }
    }

    #[inline]
    pub fn label_block(&mut self, label: LabelId) -> Block {
        let index = label.index() - self.body.labels.indices().start;
        if self.scratch.label_blocks[index].is_none() {
            self.scratch.label_blocks[index] = self.new_block().into();
        }
        self.scratch.label_blocks[index].unwrap()
    }

    /// Gives the next instructions this position, if positions are wanted.
    #[inline]
    pub fn at(&mut self, loc: Loc) {
        if self.has_positions {
            self.set_position(loc);
        }
    }

    fn set_position(&mut self, loc: Loc) {
        if let Some(position) = self
            .unit
            .position(loc)
            .filter(|&position| self.b.positions[self.b.pos] != position)
        {
            self.b.pos = self.b.positions.push(position);
        }
    }

    /// For an instruction that the back end may have to report on.
    pub fn with_position<R>(&mut self, loc: Loc, emit: impl FnOnce(&mut Self) -> R) -> R {
        self.set_position(loc);
        let result = emit(self);
        if !self.has_positions {
            self.b.pos = Pos::NONE;
        }
        result
    }
}

/// Steps.
impl FunctionLowering<'_, '_, '_> {
    pub fn steps(&mut self, steps: List<Step>) {
        for step in steps.of(&self.tree.steps) {
            match step.kind {
                StepKind::Label(label) => self.label(label),
                StepKind::Reserve(guard) => self.reserve_storage(guard),
                StepKind::Protect(guard) => self.protected = Some(guard),
                StepKind::Leave { from, to } => self.end_scope(from, to, step.loc),
                StepKind::OpenScope
                | StepKind::CloseScope
                | StepKind::Declare(_)
                | StepKind::DeclareStatic(_) => self.describe_step(step.kind),
                _ if self.live => self.step(step),
                _ => {}
            }
        }
    }

    #[inline]
    fn step(&mut self, step: &Step) {
        self.at(step.loc);
        match step.kind {
            StepKind::Evaluate(expr) => self.discard(expr),
            StepKind::Set(local, value) => self.set_local(local, value),
            StepKind::Initialize(local, items) => self.initialize(local, items),
            StepKind::Scrub(local) => self.scrub(local),
            StepKind::Allocate { array, size, mark } => self.allocate_array(array, size, mark),
            StepKind::Jump {
                to,
                from,
                is_written,
            } => {
                if self.counts_lines && !is_written {
                    self.b.pos = Pos::NONE;
                }
                if from.is_some() {
                    self.exit_through(from, Exit::Label(to), None);
                }
                let target = self.label_block(to);
                self.goto(target, &[]);
            }
            StepKind::JumpIf {
                condition,
                when,
                to,
            } => self.jump_if(condition, when, to),
            StepKind::ComputedJump(address) => self.computed_jump(address),
            StepKind::Switch {
                value,
                cases,
                default,
            } => self.switch(value, cases, default),
            StepKind::Return { value, from } => self.return_step(value, from),
            StepKind::Escape(label) => self.escape(label),
            StepKind::Asm(asm) => self.asm(asm, step.loc),
            StepKind::Warn(id) => {
                let pending = &self.tree[id];
                self.unit
                    .context
                    .warn(pending.warning, step.loc, &pending.message);
            }
            StepKind::ReadRegister(local) => self.start_register_variable(local),
            StepKind::Label(_)
            | StepKind::Reserve(_)
            | StepKind::Protect(_)
            | StepKind::Leave { .. }
            | StepKind::OpenScope
            | StepKind::CloseScope
            | StepKind::Declare(_)
            | StepKind::DeclareStatic(_) => {}
        }
    }

    /// A label that nothing jumps to starts no block.
    fn label(&mut self, id: LabelId) {
        let label = &self.tree[id];
        if label.flags.contains(LabelFlags::WARN_FALLTHROUGH) && self.live {
            warn!(
                self.unit,
                ImplicitFallthrough,
                label.loc,
                "control may fall through to this case from the one before"
            );
        }
        if self.has_positions {
            self.describe_label(id);
        }
        if self.counts_lines {
            return self.counted_label(id);
        }
        self.join_at(id);
    }

    /// The line of a label that is written counts whatever passes it.
    #[cold]
    fn counted_label(&mut self, id: LabelId) {
        let label = &self.tree[id];
        self.b.pos = Pos::NONE;
        self.join_at(id);
        if self.live
            && (label.name != planum_base::Symbol::EMPTY || label.flags.contains(LabelFlags::CASE))
        {
            self.at(label.loc);
            let next = self.new_block();
            self.goto(next, &[]);
            self.enter(next);
        }
    }

    #[inline]
    fn join_at(&mut self, id: LabelId) {
        let label = &self.tree[id];
        let is_forced = label.flags.contains(LabelFlags::ENTERED_LATER)
            || label.flags.contains(LabelFlags::LOOP) && self.live
            || label.entity.is_some();
        let known =
            self.scratch.label_blocks[id.index() - self.body.labels.indices().start].expand();
        if !is_forced && !known.is_some_and(|block| self.is_reached(block)) {
            return;
        }
        let block = self.label_block(id);
        self.goto(block, &[]);
        if label.entity.is_some() {
            self.start_landing(id);
            self.goto(block, &[]);
        }
        self.scratch.reached[block.index()] = true;
        self.enter(block);
    }

    fn start_landing(&mut self, label: LabelId) {
        let landing = self.new_block();
        self.landings.push((label, landing));
        self.b.start_block(landing);
        self.live = true;
    }

    #[inline]
    fn jump_if(&mut self, condition: ExprId, when: bool, to: LabelId) {
        let target = self.label_block(to);
        if let Some(value) = self.tree.int_value(condition) {
            if (value != 0) == when {
                self.goto(target, &[]);
            }
            return;
        }
        let next = self.new_block();
        let (then, otherwise) = if when { (target, next) } else { (next, target) };
        self.branch(condition, then, otherwise, Likely::Unknown);
        self.enter(next);
    }

    fn allocate_array(&mut self, array: LocalId, size: ExprId, mark: LocalId) {
        let size = self.value(size);
        let local = &self.tree[array];
        let extent = self.b.intrinsic(ir::Type::Ptr, Intrinsic::StackSave, &[]);
        let place = self.local_place(mark);
        self.store(&place, extent);
        let align = self
            .types
            .align(local.ty)
            .max(local.align)
            .max(Align::of(self.types.target.max_align().into()));
        let memory = self
            .b
            .intrinsic(ir::Type::Ptr, Intrinsic::Alloca(align), &[size]);
        let address = self.local_address(array);
        let place = self.place_at(address, Type::VOID_POINTER);
        self.store(&place, memory);
        self.await_escapes();
    }

    fn computed_jump(&mut self, address: ExprId) {
        let address = self.value(address);
        let dispatch = self.dispatch.unwrap_or_else(|| {
            let block = self.new_block();
            self.b.add_param(block, ir::Type::Ptr);
            block
        });
        self.dispatch = Some(dispatch);
        self.goto(dispatch, &[address]);
    }

    fn switch(&mut self, value: ExprId, cases: List<CaseRange>, default: LabelId) {
        let cases = cases.of(&self.tree.cases);
        let ty = self.tree[value].ty;
        if let Some(known) = self.tree.int_value(value) {
            let holds = |case: &&CaseRange| {
                (known as u128).wrapping_sub(case.low.get())
                    <= case.high.get().wrapping_sub(case.low.get())
            };
            let target =
                self.label_block(cases.iter().find(holds).map_or(default, |case| case.label));
            return self.goto(target, &[]);
        }
        let value = self.value(value);
        let default = self.label_block(default);
        if self.types.size(ty) > 8 || cases.is_empty() || !self.live {
            return self.compare_with_each(value, cases, default);
        }
        let mut table = Vec::with_capacity(cases.len());
        let mut targets = vec![default];
        let mut edges = rustc_hash::FxHashMap::default();
        edges.insert(default, 0);
        let unused = 64 - self.types.bits(ty);
        for case in cases {
            let block = self.label_block(case.label);
            let edge = *edges.entry(block).or_insert_with(|| {
                targets.push(block);
                targets.len() as u32 - 1
            });
            let [low, high] =
                [case.low, case.high].map(|end| (end.low() << unused) as i64 >> unused);
            if low <= high {
                table.push(Case { low, high, edge });
            } else {
                // The IR orders cases as signed numbers, which splits an unsigned range around the
                // middle.
                table.extend([
                    Case {
                        low,
                        high: i64::MAX >> unused,
                        edge,
                    },
                    Case {
                        low: i64::MIN >> unused,
                        high,
                        edge,
                    },
                ]);
            }
        }
        table.sort_by_key(|case| case.low);
        for block in &targets {
            self.scratch.reached[block.index()] = true;
        }
        self.b.switch(value, table, &targets);
        self.end_block();
    }

    fn compare_with_each(&mut self, value: Value, cases: &[CaseRange], default: Block) {
        let ty = self.b.ty(value);
        for case in cases {
            let low = self.b.constant(ty, case.low.get());
            let span = self
                .b
                .constant(ty, case.high.get().wrapping_sub(case.low.get()));
            let distance = self.b.binary(BinaryOp::Sub, value, low);
            let matches = self.b.compare(IntCond::ULe, distance, span);
            let target = self.label_block(case.label);
            let next = self.new_block();
            self.branch_on(matches, target, next, Likely::Unknown);
            self.enter(next);
        }
        self.goto(default, &[]);
    }

    fn finish(&mut self) {
        self.at(self.body.end);
        if self.live {
            self.fall_off_end();
        }
        self.finish_landing_pads();
        self.finish_labels();
        if !self.is_optimizing && self.body.options.stack_protector() != StackProtector::Off {
            self.place_unused_arrays();
        }
        while let Some(inst) = self.b.first(self.limbo) {
            self.b.remove(inst);
        }
        if self.frame_bytes > MAX_FRAME_BYTES {
            error!(
                self.unit,
                self.body.loc, "the local variables of this function need more than 2 GB"
            );
        }
    }

    fn fall_off_end(&mut self) {
        let entity = &self.unit.globals[self.entity];
        let result = self.types.base(self.body.ty);
        let is_main = self.unit.context.names.name(entity.name) == "main"
            && self.types.class(result) == Class::Int;
        if is_main {
            let zero = self.b.int(ir::Type::I32, 0);
            self.b.ret(Some(zero));
            return self.end_block();
        }
        let never_returns = entity.attributes.has(AttributeFlags::NO_RETURN);
        if never_returns && self.checks(planum_target::Probes::UNREACHABLE) {
            return self.report_unreachable(self.body.end);
        }
        if self.types.class(result) != Class::Void
            && self.unit.context.may_warn(Warning::ReturnType)
            && !never_returns
        {
            warn!(
                self.unit,
                ReturnType,
                self.body.end,
                "control reaches the end of a function that returns a value"
            );
        }
        self.return_step(None, None);
    }

    fn finish_labels(&mut self) {
        let depth = self.body.nest.map_or(0, |nest| self.tree[nest].depth);
        let addressed = || {
            self.body
                .labels
                .indices()
                .map(LabelId::new)
                .filter(|&label| {
                    self.tree[label].entity.is_some() && self.tree[label].depth == depth
                })
        };
        if addressed().count() > self.landings.len() {
            // These lie in statement expressions that were dropped as dead.
            let missing: Vec<_> = addressed()
                .filter(|&label| self.landings.iter().all(|&(placed, _)| placed != label))
                .collect();
            for label in missing {
                self.start_landing(label);
                self.unreachable();
            }
        }
        for index in 0..self.landings.len() {
            let (label, block) = self.landings[index];
            let global = self.unit.global(
                self.tree[label]
                    .entity
                    .expect("only addressed labels have landings"),
            );
            self.b.labels.push((global, block));
        }
        if let Some(dispatch) = self.dispatch.filter(|&dispatch| self.enter(dispatch)) {
            if self.landings.is_empty() {
                return self.unreachable();
            }
            let edges = self
                .b
                .make_edges(self.landings.iter().map(|&(_, target)| Edge {
                    target,
                    args: ValueList::new(),
                }));
            let addr = self.b.params(dispatch)[0];
            self.b
                .push(Op::IndirectJump { addr, edges }, ir::Type::Void);
        }
    }

    pub fn result_type(&self) -> Type {
        self.types.base(self.body.ty)
    }

    /// Reports a tree that is too deep to walk, and makes the rest of the function dead.
    #[cold]
    pub fn too_deep(&mut self, expr: ExprId) {
        let message = "this expression is nested too deeply";
        self.unit
            .context
            .report(planum_base::Diagnostic::fatal(self.tree[expr].loc, message));
        self.unreachable();
    }
}
