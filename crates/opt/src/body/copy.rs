//! Copies code from one function into another, with all that it names in the function's tables.

use planum_ir::debug::{Renumbering, Tracking};
use planum_ir::*;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::remove_unreachable;

pub struct Copier<'s> {
    source: &'s Function,
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    slots: Vec<Option<Slot>>,
    positions: Vec<Option<Pos>>,
    /// The position of the call, if the copy is inlined.
    call: Option<Pos>,
}

/// Renumbers the function in the order of its code and leaves out all that is unused, which keeps
/// the tables of later passes small and their walks in order.
pub fn compact(body: &mut Body) -> bool {
    remove_unreachable(body);
    let old = body.take();
    let mut copier = Copier::new(&old, None);
    body.blocks.reserve(old.layout.len());
    // Constants and parameters come to about a quarter of the instructions.
    let insts = old.all_insts().count();
    body.reserve_values(insts + insts / 4 + 8);
    body.sig = copier.signature(body, old.sig);
    body.result = copier.ty(body, old.result);
    body.function.pos = copier.pos(body, old.pos);
    for &block in &old.layout {
        copier.add_block(body, block);
    }
    for &block in &old.layout {
        for inst in old.insts(block) {
            copier.add_inst(body, inst, copier.block(block));
        }
    }
    for &(label, block) in &old.labels {
        body.labels.push((label, copier.block(block)));
    }
    copier.carry_variables(body);
    true
}

impl<'s> Copier<'s> {
    pub fn new(source: &'s Function, call: Option<Pos>) -> Copier<'s> {
        Copier {
            source,
            values: vec![None; source.value_count()],
            blocks: vec![None; source.blocks.len()],
            slots: vec![None; source.slots.len()],
            positions: vec![None; source.positions.len()],
            call,
        }
    }

    /// Tells the debugger's table of the copy, once all its code is there.
    pub fn carry_variables(&self, body: &mut Body) {
        let untracked = Tracking::default();
        let from = match (&self.source.tracking, self.call) {
            (_, Some(_)) if body.tracking.is_none() => return,
            (Some(tracking), _) => tracking,
            // The caller's variables are still to be seen from inside the copy.
            (None, Some(_)) => &untracked,
            (None, None) => return,
        };
        let map = Renumbering {
            value: &|value| self.values[value.index()],
            slot: &|slot| self.slots[slot.index()],
            pos: &|pos| self.positions.get(pos.index()).copied().flatten(),
            call: self.call.unwrap_or(Pos::NONE),
        };
        body.tracking
            .get_or_insert_default()
            .carry(self.source, from, &map);
    }

    /// Makes the copy of a block and of its parameters, at the end of the layout.
    pub fn add_block(&mut self, body: &mut Body, block: Block) {
        let copy = body.new_block();
        self.blocks[block.index()] = Some(copy);
        body.blocks[copy].frequency = self.source.blocks[block].frequency;
        for &param in self.source.params(block) {
            let ty = self.ty(body, self.source.ty(param));
            self.values[param.index()] = Some(body.add_param(copy, ty));
        }
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks[block.index()].expect("blocks are copied before their code")
    }

    pub fn set_block(&mut self, block: Block, copy: Block) {
        self.blocks[block.index()] = Some(copy);
    }

    pub fn set_value(&mut self, value: Value, copy: Value) {
        self.values[value.index()] = Some(copy);
    }

    #[inline]
    pub fn value(&mut self, body: &mut Body, value: Value) -> Value {
        self.values[value.index()].unwrap_or_else(|| self.constant(body, value))
    }

    fn constant(&mut self, body: &mut Body, value: Value) -> Value {
        let mut op = *self.source.op(value);
        debug_assert!(op.is_constant(), "{value} is used before its definition");
        if let Op::Slot { slot, .. } = &mut op {
            *slot = *self.slots[slot.index()]
                .get_or_insert_with(|| body.slots.push(self.source.slots[*slot]));
        }
        let ty = self.ty(body, self.source.ty(value));
        *self.values[value.index()].insert(body.intern(op, ty))
    }

    #[inline]
    fn ty(&self, body: &mut Body, ty: Type) -> Type {
        let Type::Aggregate(id) = ty else { return ty };
        body.intern_aggregate(self.source.aggregate(id))
            .expect("inlining leaves room for aggregates")
    }

    fn signature(&self, body: &mut Body, sig: SigRef) -> SigRef {
        if sig == SigRef::PLAIN {
            sig
        } else {
            body.intern_signature(self.source.signatures[sig].clone())
        }
    }

    #[inline]
    pub fn pos(&mut self, body: &mut Body, pos: Pos) -> Pos {
        match self.positions[pos.index()] {
            Some(copy) => copy,
            None if pos == Pos::NONE => self.call.unwrap_or(Pos::NONE),
            None => self.add_positions(body, pos),
        }
    }

    /// Copies a position, after those of the calls that it was inlined through.
    fn add_positions(&mut self, body: &mut Body, pos: Pos) -> Pos {
        let caller = |&pos: &Pos| self.source.positions[pos].inlined.map(|(_, call)| call);
        let is_new = |pos: &Pos| *pos != Pos::NONE && self.positions[pos.index()].is_none();
        let chain: SmallVec<[Pos; 4]> = std::iter::successors(Some(pos), caller)
            .take_while(is_new)
            .collect();
        for &pos in chain.iter().rev() {
            let position = self.source.positions[pos];
            let inlined = match position.inlined {
                Some((from, call)) => Some((from, self.pos(body, call))),
                None => self.call.map(|call| (self.source.id, call)),
            };
            self.positions[pos.index()] = Some(body.positions.push(Position {
                inlined,
                ..position
            }));
        }
        self.pos(body, pos)
    }

    fn list(&self, body: &mut Body, list: ValueList) -> ValueList {
        body.make_list(self.source.list(list))
    }

    /// Appends the copy of an instruction to a block.
    pub fn add_inst(&mut self, body: &mut Body, inst: Value, block: Block) {
        let source = self.source;
        source.for_each_use(inst, |value| _ = self.value(body, value));
        let mut op = *source.op(inst);
        let edge = |body: &mut Body, edge: EdgeId| Edge {
            target: self.block(source.edges[edge].target),
            args: self.list(body, source.edges[edge].args),
        };
        match &mut op {
            Op::Build(args) | Op::Intrinsic { args, .. } => *args = self.list(body, *args),
            Op::Call {
                args, sig, flags, ..
            } => {
                *args = self.list(body, *args);
                *sig = self.signature(body, *sig);
                if self.call.is_some() {
                    flags.remove(CallFlags::TAIL);
                }
            }
            Op::Asm { asm, args } => {
                *asm = body.asms.push(source.asms[*asm].clone());
                *args = self.list(body, *args);
            }
            Op::Jump(only) => {
                let copy = edge(body, *only);
                *only = body.edges.push(copy);
            }
            Op::Branch { edges, .. }
            | Op::Switch { edges, .. }
            | Op::IndirectJump { edges, .. } => {
                let copies: SmallVec<[Edge; 2]> = edges.iter().map(|id| edge(body, id)).collect();
                *edges = body.make_edges(copies);
            }
            _ => {}
        }
        if let Op::Switch { cases, .. } = &mut op {
            *cases = body.cases.push(source.cases[*cases].clone());
        }
        let ty = self.ty(body, source.ty(inst));
        let pos = self.pos(body, source.pos_of(inst));
        let copy = body.append(block, op, ty, pos);
        body.map_uses(copy, |value| self.values[value.index()].unwrap_or(value));
        self.values[inst.index()] = Some(copy);
    }
}
