//! Decodes one body. Every index is checked here; whether the result is sound IR is for the
//! verifier to say.
//!
//! The verifier is shown only the *doubts*. The format cannot spell a broken block, and a shape
//! fixes the types of an instruction and its operands. So once one instance of a shape has passed,
//! another needs no check, provided that its operands are *ordinary* (of the shape's types, and
//! constant or defined earlier in its block) and that its edges are plain.

use planum_ir::{
    AliasPath, Align, AsmRef, Bits, Block, Case, CasesRef, Edge, Edges, EntityRef, FileId,
    Function, GlobalId, Op, Pos, Position, SigRef, Slot, SlotData, SlotKind, Type, Value,
    ValueList, Verifier, is_settled_by_types,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Reader, Statistics};
use crate::Result;
use crate::bytes::{Input, unzigzag};
use crate::codes::{PRELOADED_TYPES, SIMPLE_SLOTS, SLOT_KINDS};
use crate::shape::{Form, MODES, Mode, Shape};
use crate::shared::{Constant, TypeEntry};

const VOID_PLANE: u16 = 0;

#[derive(Clone, Default)]
struct Plane {
    values: Vec<Value>,
    /// The function's name for the type; void until the body first needs it.
    ty: Type,
}

/// Storage for decoding one body after another, of one file.
#[derive(Default)]
pub struct BodyDecoder {
    planes: Vec<Plane>,
    compaction: Vec<Value>,
    /// For each block, where its parameters' planes start in `param_planes`, and the arguments of
    /// the latest edge.
    blocks: Vec<(usize, ValueList)>,
    param_planes: Vec<u16>,
    /// A stand-in for a value that is yet to be defined, with that value's plane and place.
    forwards: Vec<(Value, u16, usize)>,
    signatures: FxHashMap<SigRef, SigRef>,
    asms: FxHashMap<usize, AsmRef>,
    operands: Vec<Value>,
    has_intrinsics: bool,
    /// What the verifier must see of the latest body.
    pub(crate) doubts: Vec<Value>,
    /// For each shape of the table, whether an ordinary instance has been among the doubts. It must
    /// be cleared when a body is refused.
    pub(crate) is_proven: Vec<bool>,
    pub(crate) verifier: Verifier,
    /// If set, the bytes of each body are added to it.
    pub(crate) statistics: Option<Statistics>,
}

struct Decoding<'a, 'file> {
    reader: &'a Reader<'file>,
    state: &'a mut BodyDecoder,
    /// Taken out of `state`, since each instruction needs them.
    planes: &'a mut [Plane],
    is_proven: &'a mut [bool],
    last_slot: usize,
    last_variable: usize,
    func: &'a mut Function,
    input: Input<'file>,
    /// The least index of a value that is ordinary in this block.
    block_start: usize,
    /// Whether this instruction has an operand that is not ordinary, or an edge that is not plain.
    is_doubtful: bool,
}

impl BodyDecoder {
    /// Whether the latest body has any.
    pub fn has_intrinsics(&self) -> bool {
        self.has_intrinsics
    }

    /// Decodes into `func`, which has been reset.
    pub(crate) fn decode<'file>(
        &mut self,
        reader: &Reader<'file>,
        input: Input<'file>,
        func: &mut Function,
    ) -> Result<()> {
        self.planes
            .resize(reader.shared.types.len(), Plane::default());
        for (number, plane) in self.planes.iter_mut().enumerate() {
            plane.values.clear();
            plane.ty = PRELOADED_TYPES.get(number).copied().unwrap_or_default();
        }
        self.compaction.clear();
        self.blocks.clear();
        self.param_planes.clear();
        self.forwards.clear();
        self.signatures.clear();
        self.asms.clear();
        self.has_intrinsics = false;
        self.doubts.clear();
        self.is_proven.resize(reader.shapes.len(), false);
        let mut planes = std::mem::take(&mut self.planes);
        let mut is_proven = std::mem::take(&mut self.is_proven);
        let decoding = Decoding {
            reader,
            state: self,
            planes: &mut planes,
            is_proven: &mut is_proven,
            last_slot: 0,
            last_variable: 0,
            func,
            input,
            block_start: 0,
            is_doubtful: false,
        };
        let verdict = decoding.body();
        self.planes = planes;
        self.is_proven = is_proven;
        verdict
    }
}

impl Decoding<'_, '_> {
    fn body(mut self) -> Result<()> {
        let mut mark = self.input.offset();
        self.prologue()?;
        self.tally("(frames and block parameters)", &mut mark);
        let mut inline_shape = Shape::default();
        for number in 0..self.func.layout.len() {
            self.block(Block::new(number), &mut inline_shape, &mut mark)?;
        }
        self.patch_forwards()?;
        if self.input.rest().first() == Some(&0) {
            self.names()?;
            self.tally("(names)", &mut mark);
        }
        if !self.input.rest().is_empty() {
            self.positions()?;
            self.tally("(positions)", &mut mark);
        }
        if !self.input.rest().is_empty() {
            let tracking =
                crate::debug::read_tracking(&mut self.input, self.func, self.reader.global_count)?;
            self.func.tracking = Some(Box::new(tracking));
            self.tally("(variables)", &mut mark);
        }
        self.input.finish()
    }

    #[inline(always)]
    fn block(&mut self, block: Block, inline_shape: &mut Shape, mark: &mut usize) -> Result<()> {
        let shapes = &self.reader.shapes[..];
        let is_tallied = self.state.statistics.is_some();
        if !self.func.blocks[block].params.is_empty() {
            self.enter_params(block);
        }
        // Nothing but its parameters comes before the entry block.
        self.block_start = if block.index() == 0 {
            0
        } else {
            self.func.value_count()
        };
        loop {
            let code = self.input.number()?.wrapping_sub(1) as usize;
            let shape = match shapes.get(code) {
                Some(shape) => shape,
                None => self.inline_shape(code, inline_shape)?,
            };
            let inst = self.inst(shape, block)?;
            if self.is_doubtful || self.is_proven.get(code) != Some(&true) {
                self.doubt(inst, code);
            }
            if is_tallied {
                self.tally(shape.op.name(), mark);
            }
            if shape.op.is_terminator() {
                return Ok(());
            }
        }
    }

    fn enter_params(&mut self, block: Block) {
        let planes = &self.state.param_planes[self.state.blocks[block.index()].0..];
        for (&param, &plane) in self.func.params(block).iter().zip(planes) {
            self.planes[usize::from(plane)].values.push(param);
        }
    }

    /// Reads the shape that follows the code 0, which has wrapped around.
    #[inline(always)]
    fn inline_shape<'s>(&mut self, code: usize, shape: &'s mut Shape) -> Result<&'s Shape> {
        self.input.check_below(code.wrapping_add(1) as u64, 1)?;
        let mut input = self.input;
        shape.read(
            &mut input,
            self.reader.shared.types.len(),
            self.reader.shared.signatures.len(),
        )?;
        self.input = input;
        Ok(shape)
    }

    #[inline(always)]
    fn doubt(&mut self, inst: Value, code: usize) {
        self.state.doubts.push(inst);
        if !std::mem::take(&mut self.is_doubtful)
            && let Some(is_proven) = self.is_proven.get_mut(code)
        {
            *is_proven = is_settled_by_types(self.func.op(inst));
        }
    }

    fn tally(&mut self, name: &'static str, mark: &mut usize) {
        if let Some(statistics) = &mut self.state.statistics {
            statistics.add_to_bodies(
                name,
                self.input.offset() - std::mem::replace(mark, self.input.offset()),
            );
        }
    }

    #[inline(always)]
    fn ty(&mut self, plane: u16) -> Result<Type> {
        match self.planes[usize::from(plane)].ty {
            Type::Void if plane != VOID_PLANE => self.import_type(plane),
            ty => Ok(ty),
        }
    }

    #[cold]
    fn import_type(&mut self, plane: u16) -> Result<Type> {
        let ty = match &self.reader.shared.types[usize::from(plane)] {
            TypeEntry::Plain(ty) => *ty,
            TypeEntry::Aggregate(aggregate) => {
                self.reader.spend(
                    self.input,
                    8 * (aggregate.fields.len() + self.func.aggregates().len()),
                )?;
                self.func
                    .intern_aggregate(aggregate)
                    .expect("a module has fewer types than a function can")
            }
        };
        self.planes[usize::from(plane)].ty = ty;
        Ok(ty)
    }

    fn read_type(&mut self) -> Result<(u16, Type)> {
        let plane = self.input.below(self.planes.len())? as u16;
        Ok((plane, self.ty(plane)?))
    }

    /// The function's number for one of the module's signatures.
    #[inline(always)]
    fn signature(&mut self, shared: SigRef) -> Result<SigRef> {
        if shared == SigRef::PLAIN {
            Ok(shared)
        } else {
            self.import_signature(shared)
        }
    }

    fn import_signature(&mut self, shared: SigRef) -> Result<SigRef> {
        let signature = &self.reader.shared.signatures[shared.index()];
        // The verifier walks a signature at each use.
        self.reader.spend(self.input, 8 * signature.passing.len())?;
        Ok(*self
            .state
            .signatures
            .entry(shared)
            .or_insert_with(|| self.func.signatures.push(signature.clone())))
    }

    fn asm(&mut self) -> Result<AsmRef> {
        let number = self.input.below(self.reader.shared.asms.len())?;
        let asm = &self.reader.shared.asms[number];
        let texts = asm
            .operands
            .iter()
            .map(|operand| &operand.constraint)
            .chain(&asm.clobbers)
            .chain([&asm.template]);
        self.reader.spend(
            self.input,
            texts.map(|text| text.len() + size_of::<String>()).sum(),
        )?;
        Ok(*self
            .state
            .asms
            .entry(number)
            .or_insert_with(|| self.func.asms.push(asm.clone())))
    }

    #[inline(always)]
    fn global(&mut self) -> Result<GlobalId> {
        self.input
            .below(self.reader.global_count)
            .map(GlobalId::new)
    }

    fn prologue(&mut self) -> Result<()> {
        self.func.result = self.read_type()?.1;
        let shared = &self.reader.shared;
        let signatures = shared.signatures.len();
        let both = self.input.below(signatures * shared.options.len())?;
        self.func.options = shared.options[both / signatures];
        self.func.sig = self.signature(SigRef::new(both % signatures))?;
        for _ in 0..self.input.count()? {
            let code = self
                .input
                .below(SIMPLE_SLOTS + (usize::from(Align::MAX.log2()) + 1) * SLOT_KINDS.len())?;
            let slot = self.func.slots.push(match code.checked_sub(SIMPLE_SLOTS) {
                None => SlotData {
                    size: 1 << code,
                    align: Align::of(1 << code),
                    kind: SlotKind::Plain,
                },
                Some(code) => {
                    let align = Align::of(1 << (code / SLOT_KINDS.len()));
                    let kind = SLOT_KINDS[code % SLOT_KINDS.len()];
                    SlotData {
                        size: self.input.narrow()?,
                        align,
                        kind,
                    }
                }
            });
            let address = Op::Slot { slot, offset: 0 };
            let address = self.func.make(address, Type::Ptr, Pos::NONE);
            debug_assert_eq!(address.index(), slot.index());
        }
        let blocks = self.input.count()?;
        for _ in 0..blocks {
            let block = self.func.make_block();
            self.func.layout.push(block);
        }
        self.state.blocks.resize(blocks, (0, ValueList::new()));
        let mut next = 0;
        for _ in 0..self.input.count()? {
            let number = next + self.input.below(blocks - next)?;
            next = number + 1;
            self.state.blocks[number].0 = self.state.param_planes.len();
            for _ in 0..self.input.count()? {
                let (plane, ty) = self.read_type()?;
                self.state.param_planes.push(plane);
                self.state
                    .doubts
                    .push(self.func.add_param(Block::new(number), ty));
            }
        }
        for _ in 0..self.input.count()? {
            let label = (self.global()?, Block::new(self.input.below(blocks)?));
            self.func.labels.push(label);
        }
        Ok(())
    }

    #[inline(always)]
    fn back(&mut self, plane: u16, distance: u64) -> Result<Value> {
        let values = &self.planes[usize::from(plane)].values;
        let place = (values.len() as u64).wrapping_sub(distance).wrapping_sub(1);
        let Some(&value) = values.get(place as usize) else {
            return Err(self
                .input
                .error("an operand lies before the start of its plane"));
        };
        self.is_doubtful |= value.index() < self.block_start;
        Ok(value)
    }

    #[inline(always)]
    fn constant(&mut self, plane: u16, bits: u128) -> Result<Value> {
        match PRELOADED_TYPES.get(usize::from(plane)) {
            Some(&ty) if plane != VOID_PLANE => Ok(self.func.constant(ty, bits)),
            _ => Err(self.input.error("a constant is not a scalar")),
        }
    }

    /// The common modes are tested first; a jump table would be predicted worse.
    #[inline(always)]
    fn operand(&mut self, form: Form) -> Result<Value> {
        if form.mode as u8 <= Mode::ThirdLast as u8 {
            self.back(form.ty, form.mode as u64)
        } else if form.mode == Mode::Slot {
            let slot = self
                .input
                .delta_below(&mut self.last_slot, self.func.slots.len())?;
            // The addresses of the slots are the function's first values.
            Ok(Value::new(slot))
        } else {
            self.rarer_operand(form)
        }
    }

    #[inline(never)]
    fn rarer_operand(&mut self, Form { ty: plane, mode }: Form) -> Result<Value> {
        let (op, ty) = match mode {
            Mode::Last | Mode::SecondLast | Mode::ThirdLast | Mode::Slot => {
                return self.operand(Form { ty: plane, mode });
            }
            Mode::Back => {
                return self
                    .input
                    .number()
                    .and_then(|distance| self.back(plane, distance));
            }
            Mode::Null => return self.constant(plane, 0),
            Mode::One => return self.constant(plane, 1),
            Mode::Integer => {
                return self
                    .input
                    .signed()
                    .and_then(|value| self.constant(plane, value as u128));
            }
            Mode::Compacted => {
                let value = self.input.one_of(&self.state.compaction)?;
                self.is_doubtful |= !matches!(self.func.op(value), Op::Global { .. });
                return Ok(value);
            }
            Mode::Undef | Mode::Forward => (Op::Undef, self.ty(plane)?),
            Mode::InSlot => {
                let slot = Slot::new(
                    self.input
                        .delta_below(&mut self.last_slot, self.func.slots.len())?,
                );
                (
                    Op::Slot {
                        slot,
                        offset: self.input.signed32()?,
                    },
                    Type::Ptr,
                )
            }
            Mode::InGlobal => (
                Op::Global {
                    global: self.global()?,
                    offset: self.input.signed32()?,
                },
                Type::Ptr,
            ),
            Mode::Function => (
                Op::Global {
                    global: self.global()?,
                    offset: 0,
                },
                Type::Ptr,
            ),
            Mode::Variable => {
                let number = self
                    .input
                    .delta_below(&mut self.last_variable, self.reader.global_count)?;
                (
                    Op::Global {
                        global: GlobalId::new(number),
                        offset: 0,
                    },
                    Type::Ptr,
                )
            }
            Mode::Pooled => match self.input.one_of(&self.reader.shared.constants)? {
                Constant::Bits(bits) => (Op::Const(Bits::new(bits)), self.ty(plane)?),
                Constant::Routine(routine) => (Op::Routine(routine), Type::Ptr),
            },
        };
        let value = self.func.make(op, ty, Pos::NONE);
        if matches!(op, Op::Global { .. }) && self.reader.has_thread_locals {
            self.state.doubts.push(value);
        }
        self.is_doubtful |= matches!(mode, Mode::Pooled | Mode::Forward);
        match mode {
            Mode::Function | Mode::Variable | Mode::Pooled => self.state.compaction.push(value),
            Mode::Forward => {
                let place = self.planes[usize::from(plane)]
                    .values
                    .len()
                    .saturating_add(self.input.narrow()?);
                self.state.forwards.push((value, plane, place));
            }
            _ => {}
        }
        Ok(value)
    }

    fn list(&mut self, forms: &[Form]) -> Result<ValueList> {
        self.state.operands.clear();
        for &form in forms {
            let value = self.operand(form)?;
            self.state.operands.push(value);
        }
        Ok(self.func.make_list(&self.state.operands))
    }

    #[inline(always)]
    fn offset(&mut self, is_present: i32) -> Result<i32> {
        if is_present == 0 {
            Ok(0)
        } else {
            self.input.narrow::<u32>().map(|offset| offset as i32)
        }
    }

    /// Reads the marks that the shape says are present.
    fn marks(&mut self, path: &mut AliasPath) -> Result<()> {
        for mark in [&mut path.member, &mut path.outer, &mut path.pointee] {
            if mark.is_known() {
                mark.0 = self.input.byte()?;
            }
        }
        Ok(())
    }

    /// Each common opcode appends its own instruction, whose fields then stay in registers.
    #[inline(always)]
    fn inst(&mut self, shape: &Shape, block: Block) -> Result<Value> {
        let [first, second] = shape.first_forms;
        match shape.op {
            Op::Load { offset, access, .. } if access.tag.path == AliasPath::UNKNOWN => {
                let load = Op::Load {
                    addr: self.operand(first)?,
                    offset: self.offset(offset)?,
                    access,
                };
                self.append(block, load, shape.ty)
            }
            Op::Store { offset, access, .. } if access.tag.path == AliasPath::UNKNOWN => {
                let store = Op::Store {
                    addr: self.operand(first)?,
                    value: self.operand(second)?,
                    offset: self.offset(offset)?,
                    access,
                };
                Ok(self.func.append(block, store, Type::Void, Pos::NONE))
            }
            Op::Cast { op, .. } => {
                let arg = self.operand(first)?;
                self.append(block, Op::Cast { op, arg }, shape.ty)
            }
            Op::IntCompare { cond, .. } => {
                let lhs = self.operand(first)?;
                let rhs = self.operand(second)?;
                self.append(block, Op::IntCompare { cond, lhs, rhs }, shape.ty)
            }
            Op::Binary { op, wrap, .. } => {
                let lhs = self.operand(first)?;
                let rhs = self.operand(second)?;
                self.append(block, Op::Binary { op, wrap, lhs, rhs }, shape.ty)
            }
            Op::Index { stride, .. } => {
                let base = self.operand(first)?;
                let index = self.operand(second)?;
                self.append(
                    block,
                    Op::Index {
                        base,
                        index,
                        stride,
                    },
                    shape.ty,
                )
            }
            Op::Call { sig, flags, .. } => {
                let callee = self.rarer_operand(first)?;
                let args = self.list(&shape.forms[1..])?;
                let sig = self.signature(sig)?;
                self.append(
                    block,
                    Op::Call {
                        callee,
                        args,
                        sig,
                        flags,
                    },
                    shape.ty,
                )
            }
            Op::Jump(_) => {
                let target = self.edge(block, shape.next_edges != 0)?;
                let edge = self.func.edges.push(target);
                Ok(self
                    .func
                    .append(block, Op::Jump(edge), Type::Void, Pos::NONE))
            }
            Op::Branch { likely, .. } => {
                let cond = self.operand(first)?;
                let targets = [
                    self.edge(block, shape.next_edges & 1 != 0)?,
                    self.edge(block, shape.next_edges & 2 != 0)?,
                ];
                let edges = self.func.make_edges(targets);
                let branch = Op::Branch {
                    cond,
                    edges,
                    likely,
                };
                Ok(self.func.append(block, branch, Type::Void, Pos::NONE))
            }
            _ => self.rarer_inst(shape, block),
        }
    }

    #[inline(never)]
    fn rarer_inst(&mut self, shape: &Shape, block: Block) -> Result<Value> {
        let mut op = shape.op;
        let forms = &shape.forms[..];
        match &mut op {
            Op::Load {
                addr,
                offset,
                access,
            } => {
                *addr = self.operand(forms[0])?;
                *offset = self.offset(*offset)?;
                self.marks(&mut access.tag.path)?;
            }
            Op::Store {
                addr,
                value,
                offset,
                access,
            } => {
                (*addr, *value) = (self.operand(forms[0])?, self.operand(forms[1])?);
                *offset = self.offset(*offset)?;
                self.marks(&mut access.tag.path)?;
                return Ok(self.func.append(block, op, Type::Void, Pos::NONE));
            }
            Op::Unary { arg: a, .. }
            | Op::Move(a)
            | Op::Restrict(a)
            | Op::Splat(a)
            | Op::Extract { from: a, .. }
            | Op::Return(Some(a)) => *a = self.operand(forms[0])?,
            Op::FloatCompare { lhs: a, rhs: b, .. }
            | Op::Atomic {
                addr: a, value: b, ..
            } => (*a, *b) = (self.operand(forms[0])?, self.operand(forms[1])?),
            Op::Select {
                cond: a,
                then: b,
                otherwise: c,
            }
            | Op::Copy {
                to: a,
                from: b,
                size: c,
                ..
            }
            | Op::Fill {
                to: a,
                byte: b,
                size: c,
                ..
            }
            | Op::CompareSwap {
                addr: a,
                expected: b,
                new: c,
                ..
            } => {
                (*a, *b, *c) = (
                    self.rarer_operand(forms[0])?,
                    self.rarer_operand(forms[1])?,
                    self.rarer_operand(forms[2])?,
                );
            }
            Op::Build(args) => *args = self.list(forms)?,
            Op::Intrinsic { args, .. } => {
                *args = self.list(forms)?;
                self.state.has_intrinsics = true;
            }
            Op::Asm { asm, args } => (*args, *asm) = (self.list(forms)?, self.asm()?),
            Op::ThreadLocal(global) => *global = self.global()?,
            Op::Switch {
                value,
                cases,
                edges,
            } => {
                *value = self.rarer_operand(forms[0])?;
                let count = self.input.count()?;
                *cases = self.cases(count)?;
                *edges = self.edges(block, count)?;
            }
            Op::IndirectJump { addr, edges } => {
                *addr = self.rarer_operand(forms[0])?;
                *edges = self
                    .input
                    .count()
                    .and_then(|count| self.edges(block, count))?;
            }
            Op::Fence(_) | Op::Return(None) | Op::Unreachable => {}
            Op::Cast { .. }
            | Op::IntCompare { .. }
            | Op::Binary { .. }
            | Op::Index { .. }
            | Op::Call { .. }
            | Op::Jump(_)
            | Op::Branch { .. } => unreachable!("the opcode is a common one"),
            Op::Undef
            | Op::Const(_)
            | Op::Global { .. }
            | Op::Routine(_)
            | Op::Slot { .. }
            | Op::Param => {
                unreachable!("no shape has such an opcode")
            }
        }
        self.append(block, op, shape.ty)
    }

    #[inline(always)]
    fn append(&mut self, block: Block, op: Op, plane: u16) -> Result<Value> {
        let ty = self.ty(plane)?;
        let inst = self.func.append(block, op, ty, Pos::NONE);
        // The void plane takes what has no result, which spares a branch. The verifier refuses its
        // use.
        self.planes[usize::from(plane)].values.push(inst);
        Ok(inst)
    }

    fn cases(&mut self, edges: usize) -> Result<CasesRef> {
        let mut high = 0i64;
        let mut edge = 0u64;
        let cases = self.input.list(|input| {
            let low = high.wrapping_add(input.signed()?);
            let step = input.number()?;
            edge = edge.wrapping_add_signed(unzigzag(step >> 1));
            high = low.wrapping_add_unsigned(if step & 1 != 0 { input.number()? } else { 0 });
            Ok(Case {
                low,
                high,
                edge: input.check_below(edge, edges)? as u32,
            })
        })?;
        Ok(self.func.cases.push(cases))
    }

    fn edges(&mut self, block: Block, count: usize) -> Result<Edges> {
        let edges = (0..count)
            .map(|_| self.edge(block, false))
            .collect::<Result<Vec<Edge>>>()?;
        Ok(self.func.make_edges(edges))
    }

    #[inline(always)]
    fn edge(&mut self, block: Block, is_next: bool) -> Result<Edge> {
        let step = if is_next { 1 } else { self.input.signed()? };
        let target = Block::new(self.input.check_below(
            (block.index() as u64).wrapping_add_signed(step),
            self.state.blocks.len(),
        )?);
        let args = if self.func.blocks[target].params.is_empty() {
            ValueList::new()
        } else {
            self.edge_args(target)?
        };
        self.is_doubtful |= !args.is_empty() || target.index() == 0 || !self.func.labels.is_empty();
        Ok(Edge { target, args })
    }

    #[inline(never)]
    fn edge_args(&mut self, target: Block) -> Result<ValueList> {
        let (first_plane, previous) = self.state.blocks[target.index()];
        self.state.operands.clear();
        for index in 0..self.func.params(target).len() {
            let plane = self.state.param_planes[first_plane + index];
            let value = match self.input.number()? {
                0 => self
                    .func
                    .list(previous)
                    .get(index)
                    .copied()
                    .ok_or_else(|| self.input.error("no edge came before"))?,
                code if code & 1 == 1 => self.back(plane, code >> 1)?,
                code if code & 2 == 2 => self.constant(plane, unzigzag(code >> 2) as u128)?,
                code => self.rarer_operand(Form {
                    ty: plane,
                    mode: MODES[self.input.check_below(code / 4 - 1, MODES.len())?],
                })?,
            };
            self.state.operands.push(value);
        }
        let args = self.func.make_list(&self.state.operands);
        self.state.blocks[target.index()].1 = args;
        Ok(args)
    }

    fn for_each_inst(
        &mut self,
        mut visit: impl FnMut(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        for number in 0..self.func.layout.len() {
            let mut next = self.func.first(Block::new(number));
            while let Some(inst) = next {
                visit(self, inst)?;
                next = self.func.next(inst);
            }
        }
        Ok(())
    }

    fn patch_forwards(&mut self) -> Result<()> {
        if self.state.forwards.is_empty() {
            return Ok(());
        }
        let mut real: Vec<Value> = (0..self.func.value_count()).map(Value::new).collect();
        for &(stand_in, plane, place) in &self.state.forwards {
            let value = self.planes[usize::from(plane)].values.get(place);
            real[stand_in.index()] =
                *value.ok_or_else(|| self.input.error("an operand is never defined"))?;
        }
        self.for_each_inst(|this, inst| {
            this.func.map_uses(inst, |value| real[value.index()]);
            Ok(())
        })
    }

    #[cold]
    fn names(&mut self) -> Result<()> {
        self.input.byte()?;
        let mut taken = FxHashSet::default();
        for local in self.func.locals() {
            let name = self.input.text()?;
            if name.is_empty() {
                continue;
            }
            let is_new = taken.insert((std::mem::discriminant(&local), name));
            if !is_new || !local.can_be_named(name) {
                return Err(self.input.error("a name is malformed, or is given twice"));
            }
            self.func.names.set(local, name);
        }
        Ok(())
    }

    fn positions(&mut self) -> Result<()> {
        let mut position = Position {
            file: FileId::new(0),
            line: 0,
            column: 0,
            inlined: None,
        };
        for _ in 0..self.input.count()? {
            let step = self.input.number()?;
            let line = u32::try_from(i64::from(position.line) + unzigzag(step >> 1));
            position.line = line.map_err(|_| self.input.error("a line is out of range"))?;
            position.column = self.input.narrow()?;
            if step & 1 != 0 {
                position.file = FileId::new(self.input.below(self.reader.file_count)?);
                position.inlined = match self.input.optional_below(self.reader.global_count)? {
                    Some(function) => Some((
                        GlobalId::new(function),
                        Pos::new(self.input.below(self.func.positions.len())?),
                    )),
                    None => None,
                };
            }
            self.func.positions.push(position);
        }
        let mut last = 0;
        let count = self.func.positions.len();
        self.func.pos = Pos::new(self.input.delta_below(&mut last, count)?);
        self.for_each_inst(|this, inst| {
            this.func
                .set_pos(inst, Pos::new(this.input.delta_below(&mut last, count)?));
            Ok(())
        })
    }
}
