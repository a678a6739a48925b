//! A function's body: its tables, and the edits that keep them consistent.

pub(crate) mod graph;
pub(crate) mod names;
pub(crate) mod tracking;

use std::hint::select_unpredictable;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, ListPool, PrimaryMap};
use planum_target::{FunctionOptions, Target};

use self::tracking::Tracking;
use crate::{
    Aggregate, AggregateRef, Align, AsmRef, Bits, Block, Case, CasesRef, Edge, EdgeId, EdgeTable,
    Edges, FileId, GlobalId, InlineAsm, LocalNames, Op, Pos, SigRef, Slot, Type, Value, ValueList,
};

#[derive(Clone, Debug)]
pub struct Function {
    /// The global that this body defines.
    pub id: GlobalId,
    pub target: Target,
    pub options: FunctionOptions,
    /// How its own parameters are passed.
    pub sig: SigRef,
    pub result: Type,
    /// The position of the definition.
    pub pos: Pos,
    /// The blocks that are in use, in the order of their code. The first is the entry, which no
    /// edge leads to.
    pub layout: Vec<Block>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: EdgeTable,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub signatures: PrimaryMap<SigRef, Signature>,
    pub cases: PrimaryMap<CasesRef, Vec<Case>>,
    pub asms: PrimaryMap<AsmRef, InlineAsm>,
    pub positions: PrimaryMap<Pos, Position>,
    /// The blocks whose address is taken, each with the label that stands for it.
    pub labels: Vec<(GlobalId, Block)>,
    pub names: LocalNames,
    /// Where its variables are, if a debugger is to know.
    pub tracking: Option<Box<Tracking>>,
    pub lists: ListPool<Value>,
    pub(crate) nodes: PrimaryMap<Value, Node>,
    aggregates: Vec<Aggregate>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub op: Op,
    ty: Type,
    pos: Pos,
    /// None for constants and removed instructions.
    block: PackedOption<Block>,
    previous: PackedOption<Value>,
    next: PackedOption<Value>,
}
const _: () = assert!(size_of::<Node>() == 40);

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    pub params: ValueList,
    pub frequency: Frequency,
    first: PackedOption<Value>,
    last: PackedOption<Value>,
}

/// How often a block is expected to run for each call. Block layout estimates it for the register
/// allocator; it has no meaning and is not stored.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Frequency(pub f32);

impl Default for Frequency {
    fn default() -> Frequency {
        Frequency(1.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u32,
    pub align: Align,
    pub kind: SlotKind,
}

impl SlotData {
    pub fn plain(size: u32, align: Align) -> SlotData {
        SlotData {
            size,
            align,
            kind: SlotKind::Plain,
        }
    }
}

named_enum! {
    /// What the stack protector needs to know of a slot.
    pub enum SlotKind {
        Plain = "plain",
        /// It is or holds an array.
        Array = "array",
        /// It is or holds an array of at least eight characters.
        Buffer = "buffer",
    }
}

/// What the types of the arguments do not say about a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// For a variadic function, how many parameters come before the `...`. A call without a
    /// prototype counts all its arguments here on x86-64, and is not variadic elsewhere.
    pub fixed: Option<u32>,
    /// For the first arguments; any after them are `Direct`.
    pub passing: Vec<Passing>,
    /// The convention of 64-bit Windows. Each argument and the result must fit a word.
    pub is_microsoft: bool,
}

impl Signature {
    #[inline]
    pub fn passing(&self, index: usize) -> Passing {
        self.passing.get(index).copied().unwrap_or(Passing::Direct)
    }

    /// How many of the last arguments are about exceptions.
    #[inline]
    pub fn clause_count(&self) -> usize {
        self.passing
            .iter()
            .rev()
            .take_while(|&&passing| passing == Passing::Clause)
            .count()
    }

    /// Adds `count` such arguments after the `others`.
    pub fn add_clauses(&mut self, others: usize, count: usize) {
        self.passing.resize(others, Passing::Direct);
        self.passing.resize(others + count, Passing::Clause);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As the calling convention says for the type, which may be an aggregate.
    Direct,
    /// A pointer to an object that the call copies; the callee gets a pointer to its copy.
    ByValue { size: u32, align: Align },
    /// The hidden first argument that points to room for the result. The function returns void,
    /// and the back end hands the pointer back where the convention wants that.
    Result,
    /// The static chain of a nested function. It has a register of its own, where a trampoline can
    /// put it.
    Chain,
    /// Such arguments come last, and are not passed. They are constants that say which exceptions
    /// make the call come back, for `Intrinsic::Unwound` to tell: first the personality routine,
    /// and then each [`Clause`].
    Clause,
}

/// What a call does about exceptions. As an argument, a type is its address and any other clause a
/// small number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// Those of this type, or all.
    Catch(Option<GlobalId>),
    /// All that something further out catches, to pass them on afterwards.
    Cleanup,
    /// All but those of the types that this many of the next clauses name.
    Filter(u32),
}

impl Clause {
    pub fn of(func: &Function, arg: Value) -> Option<Clause> {
        Some(match *func.op(arg) {
            Op::Global { global, offset: 0 } => Clause::Catch(Some(global)),
            Op::Const(bits) => match bits.low() {
                0 => Clause::Catch(None),
                1 => Clause::Cleanup,
                number => Clause::Filter((number - 2).try_into().ok()?),
            },
            _ => return None,
        })
    }

    /// The constant that stands for it.
    pub fn to_op(self) -> Op {
        Op::Const(Bits::new(match self {
            Clause::Catch(Some(global)) => return Op::Global { global, offset: 0 },
            Clause::Catch(None) => 0,
            Clause::Cleanup => 1,
            Clause::Filter(count) => 2 + u128::from(count),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: FileId,
    /// From 1; 0 only in `Pos::NONE`.
    pub line: u32,
    pub column: u32,
    /// For inlined code, the function it came from and the position of the call.
    pub inlined: Option<(GlobalId, Pos)>,
}

impl Function {
    /// A function with no blocks that returns nothing.
    pub fn new(id: GlobalId, target: Target) -> Function {
        let mut signatures = PrimaryMap::new();
        signatures.push(Signature::default());
        let mut positions = PrimaryMap::new();
        positions.push(Self::no_position());
        Function {
            id,
            target,
            options: FunctionOptions::default(),
            sig: SigRef::PLAIN,
            result: Type::Void,
            pos: Pos::NONE,
            layout: Vec::new(),
            blocks: PrimaryMap::new(),
            edges: EdgeTable::default(),
            slots: PrimaryMap::new(),
            signatures,
            cases: PrimaryMap::new(),
            asms: PrimaryMap::new(),
            positions,
            labels: Vec::new(),
            names: LocalNames::default(),
            tracking: None,
            lists: ListPool::new(),
            nodes: PrimaryMap::new(),
            aggregates: Vec::new(),
        }
    }

    /// Makes this a new function, keeping its storage.
    pub fn reset(&mut self, id: GlobalId) {
        self.id = id;
        self.options = FunctionOptions::default();
        self.sig = SigRef::PLAIN;
        self.result = Type::Void;
        self.pos = Pos::NONE;
        self.layout.clear();
        self.blocks.clear();
        self.edges.clear();
        self.slots.clear();
        self.signatures.clear();
        self.signatures.push(Signature::default());
        self.cases.clear();
        self.asms.clear();
        self.positions.clear();
        self.positions.push(Self::no_position());
        self.labels.clear();
        self.names.clear();
        self.tracking = None;
        self.lists.clear();
        self.nodes.clear();
        self.aggregates.clear();
    }

    fn no_position() -> Position {
        Position {
            file: FileId::new(0),
            line: 0,
            column: 0,
            inlined: None,
        }
    }
}

/// Types.
impl Function {
    /// The integer type that is as wide as a pointer.
    #[inline]
    pub fn index_type(&self) -> Type {
        if self.target.pointer_bytes() == 8 {
            Type::I64
        } else {
            Type::I32
        }
    }

    /// The bytes that a value takes in memory.
    #[inline]
    pub fn size_of(&self, ty: Type) -> u32 {
        if matches!(ty, Type::Vector(_) | Type::Aggregate(_)) {
            return self.size_of_compound(ty);
        }
        let pointer_bytes = self.target.pointer_bytes();
        select_unpredictable(ty == Type::Ptr, pointer_bytes, ty.number_bytes())
    }

    #[cold]
    fn size_of_compound(&self, ty: Type) -> u32 {
        match ty {
            Type::Vector(vector) => vector.bytes(),
            Type::Aggregate(aggregate) => self.aggregate(aggregate).size,
            _ => unreachable!("a scalar has no parts"),
        }
    }

    /// The natural alignment of a type.
    #[inline(always)]
    pub fn align_of(&self, ty: Type) -> Align {
        match ty {
            Type::Aggregate(aggregate) => self.aggregate(aggregate).align,
            _ => Align::of(self.size_of(ty).clamp(1, self.target.max_align()).into()),
        }
    }

    /// The width of a scalar.
    #[inline]
    pub fn bits_of(&self, ty: Type) -> u32 {
        match ty {
            Type::I1 => 1,
            Type::F80 => 80,
            _ => self.size_of(ty) * 8,
        }
    }

    #[inline]
    pub fn aggregate(&self, aggregate: AggregateRef) -> &Aggregate {
        &self.aggregates[aggregate.index()]
    }

    pub fn aggregates(&self) -> &[Aggregate] {
        &self.aggregates
    }

    /// The one type of this shape; `None` if the function has 65,536 others.
    pub fn intern_aggregate(&mut self, aggregate: &Aggregate) -> Option<Type> {
        let known = self.aggregates.iter().position(|known| known == aggregate);
        let index = u16::try_from(known.unwrap_or(self.aggregates.len())).ok()?;
        if known.is_none() {
            self.aggregates.push(aggregate.clone());
        }
        Some(Type::Aggregate(AggregateRef(index)))
    }

    pub fn intern_signature(&mut self, signature: Signature) -> SigRef {
        let known = self
            .signatures
            .iter()
            .find(|(_, known)| **known == signature)
            .map(|(sig, _)| sig);
        known.unwrap_or_else(|| self.signatures.push(signature))
    }
}

/// Values.
impl Function {
    /// One more than the greatest index of a value, for sizing side tables.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.nodes.len()
    }

    /// Makes room for this many more values.
    pub fn reserve_values(&mut self, count: usize) {
        self.nodes.reserve_exact(count);
    }

    /// Every value ever made, removed ones too, with its definition and type.
    #[inline]
    pub fn values(&self) -> impl Iterator<Item = (Value, &Op, Type)> {
        self.nodes
            .iter()
            .map(|(value, node)| (value, &node.op, node.ty))
    }

    /// Those of [`Self::values`] that pass a cheap test. It tests a run of them at a time, so that
    /// the processor need not guess each answer.
    #[inline]
    pub fn values_where(&self, test: impl Fn(&Op, Type) -> bool) -> impl Iterator<Item = Value> {
        const RUN: usize = u64::BITS as usize;
        let mut runs = self.nodes.values().as_slice().chunks(RUN).enumerate();
        let mut start = 0;
        let mut passed = 0u64;
        std::iter::from_fn(move || {
            while passed == 0 {
                let (number, run) = runs.next()?;
                start = number * RUN;
                for node in run.iter().rev() {
                    passed = 2 * passed + u64::from(test(&node.op, node.ty));
                }
            }
            let value = Value::new(start + passed.trailing_zeros() as usize);
            passed &= passed - 1;
            Some(value)
        })
    }

    #[inline]
    pub fn op(&self, value: Value) -> &Op {
        &self.nodes[value].op
    }

    #[inline]
    pub fn op_mut(&mut self, value: Value) -> &mut Op {
        let op = &mut self.nodes[value].op;
        if op.is_terminator() {
            self.edges.revise();
        }
        op
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    #[inline]
    pub fn set_ty(&mut self, value: Value, ty: Type) {
        self.nodes[value].ty = ty;
    }

    #[inline]
    pub fn pos_of(&self, value: Value) -> Pos {
        self.nodes[value].pos
    }

    #[inline]
    pub fn set_pos(&mut self, value: Value, pos: Pos) {
        self.nodes[value].pos = pos;
    }

    /// Makes a constant, or an instruction that is in no block yet.
    #[inline]
    pub fn make(&mut self, op: Op, ty: Type, pos: Pos) -> Value {
        self.nodes.push(Node {
            op,
            ty,
            pos,
            block: None.into(),
            previous: None.into(),
            next: None.into(),
        })
    }

    /// A scalar constant from the low bits of `bits`.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & (u128::MAX >> (128 - self.bits_of(ty)));
        self.make(Op::Const(Bits::new(bits)), ty, Pos::NONE)
    }

    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, value as u128)
    }

    /// The bits of a scalar constant, zero-extended.
    #[inline]
    pub fn as_bits(&self, value: Value) -> Option<u128> {
        match self.op(value) {
            Op::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// A scalar constant of at most 64 bits, sign-extended; a true `i1` is -1.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        let node = &self.nodes[value];
        let Op::Const(bits) = node.op else {
            return None;
        };
        let unused = 64u32.checked_sub(self.bits_of(node.ty))?;
        Some((bits.low() << unused) as i64 >> unused)
    }

    #[inline]
    pub fn list(&self, list: ValueList) -> &[Value] {
        list.as_slice(&self.lists)
    }

    #[inline]
    pub fn make_list(&mut self, values: &[Value]) -> ValueList {
        ValueList::from_slice(values, &mut self.lists)
    }
}

/// Blocks and edges.
impl Function {
    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// Makes a block that is not yet in the layout.
    #[inline]
    pub fn make_block(&mut self) -> Block {
        self.edges.revise();
        self.blocks.push(BlockData::default())
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.list(self.blocks[block].params)
    }

    #[inline]
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.make(Op::Param, ty, Pos::NONE);
        self.attach_param(block, param);
        param
    }

    /// Makes a value that is in no block the last parameter of `block`.
    #[inline]
    pub fn attach_param(&mut self, block: Block, param: Value) {
        self.nodes[param].op = Op::Param;
        self.nodes[param].block = block.into();
        self.blocks[block].params.push(param, &mut self.lists);
    }

    /// Takes a parameter out of its block, without touching the block's list or any edge.
    #[inline]
    pub fn detach_param(&mut self, param: Value) {
        self.nodes[param].block = None.into();
    }

    /// The block of an instruction or parameter; `None` for a constant or a removed instruction.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.nodes[value].block.expand()
    }

    /// The block of what is known to lie in one.
    #[inline]
    pub fn home_of(&self, value: Value) -> Block {
        self.block_of(value).expect("the value is in a block")
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.expand()
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.expand()
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.last(block)
            .expect("a finished block ends in a terminator")
    }

    #[inline]
    pub fn next(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].next.expand()
    }

    #[inline]
    pub fn previous(&self, inst: Value) -> Option<Value> {
        self.nodes[inst].previous.expand()
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    #[inline]
    pub fn insts_backward(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.last(block), |&inst| self.previous(inst))
    }

    #[inline]
    pub fn out_edges(&self, block: Block) -> Edges {
        self.op(self.terminator(block)).edges()
    }

    /// The target of each edge out of `block`, so one block may come several times.
    #[inline]
    pub fn successors(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.out_edges(block)
            .iter()
            .map(|edge| self.edges[edge].target)
    }

    #[inline]
    pub fn edge_args(&self, edge: EdgeId) -> &[Value] {
        self.list(self.edges[edge].args)
    }

    #[inline]
    pub fn make_edge(&mut self, target: Block, args: &[Value]) -> EdgeId {
        let args = self.make_list(args);
        self.edges.push(Edge { target, args })
    }

    /// Makes the edges of one terminator.
    #[inline]
    pub fn make_edges(&mut self, edges: impl IntoIterator<Item = Edge>) -> Edges {
        let start = self.edges.len() as u32;
        for edge in edges {
            self.edges.push(edge);
        }
        Edges {
            start,
            count: self.edges.len() as u32 - start,
        }
    }

    /// Makes an instruction at the end of `block`.
    #[inline]
    pub fn append(&mut self, block: Block, op: Op, ty: Type, pos: Pos) -> Value {
        let data = &mut self.blocks[block];
        let previous = data.last;
        let inst = self.nodes.push(Node {
            op,
            ty,
            pos,
            block: block.into(),
            previous,
            next: None.into(),
        });
        data.last = inst.into();
        match previous.expand() {
            Some(previous) => self.nodes[previous].next = inst.into(),
            None => data.first = inst.into(),
        }
        inst
    }

    /// Puts an instruction that is in no block into `block`, before another or else at the end.
    #[inline]
    pub fn insert(&mut self, inst: Value, block: Block, before: Option<Value>) {
        let previous = match before {
            Some(before) => std::mem::replace(&mut self.nodes[before].previous, inst.into()),
            None => std::mem::replace(&mut self.blocks[block].last, inst.into()),
        };
        match previous.expand() {
            Some(previous) => self.nodes[previous].next = inst.into(),
            None => self.blocks[block].first = inst.into(),
        }
        let node = &mut self.nodes[inst];
        node.block = block.into();
        node.previous = previous;
        node.next = before.into();
    }

    /// Takes an instruction out of its block. It can be inserted again elsewhere.
    #[inline]
    pub fn remove(&mut self, inst: Value) {
        let Node {
            op, previous, next, ..
        } = self.nodes[inst];
        if op.is_terminator() {
            self.edges.revise();
        }
        let block = self.nodes[inst]
            .block
            .take()
            .expect("a removed instruction was in a block");
        match previous.expand() {
            Some(previous) => self.nodes[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next.expand() {
            Some(next) => self.nodes[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }
}
