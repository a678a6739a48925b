//! Copies blocks within a function, and afterwards restores SSA form.
//!
//! Each value of a copied block then has several definitions. Its uses outside the block get
//! whichever reaches them, through new parameters where ways meet.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::ssa::SsaBuilder;
use crate::scalar::cleanup::remove_unreachable;

#[derive(Default)]
pub struct Duplicator {
    /// Each original value with a copy of it.
    copies: Vec<(Value, Value)>,
    latest: FxHashMap<Value, Value>,
}

/// The size of a block, if it may be copied and is no larger than `limit`.
pub fn copyable_size(body: &Body, block: Block, limit: u32) -> Option<u32> {
    let mut size = 0;
    for (count, inst) in (0..).zip(body.insts(block)) {
        let op = *body.op(inst);
        size += if op.is_terminator() {
            0
        } else {
            crate::calls::shape::inst_size(body, op)
        };
        // Assembly may define labels, and a `restrict` scope is known by its instruction.
        if size > limit
            || count > 2 * limit + 8
            || matches!(
                op,
                Op::Asm { .. } | Op::Restrict(_) | Op::IndirectJump { .. }
            )
        {
            return None;
        }
    }
    Some(size)
}

impl Duplicator {
    /// Copies a block. If `taken` is given, the copy ends in a jump along that edge.
    pub fn block(&mut self, body: &mut Body, block: Block, taken: Option<EdgeId>) -> Block {
        self.latest.clear();
        let copy = self.start_block(body, block);
        self.fill_block(body, block, copy, taken);
        copy
    }

    fn record(&mut self, original: Value, copy: Value) {
        self.copies.push((original, copy));
        self.latest.insert(original, copy);
    }

    fn start_block(&mut self, body: &mut Body, block: Block) -> Block {
        let copy = body.new_block();
        for index in 0..body.params(block).len() {
            let param = body.params(block)[index];
            let ty = body.ty(param);
            self.record(param, body.add_param(copy, ty));
        }
        body.cfg_changed();
        copy
    }

    fn fill_block(&mut self, body: &mut Body, block: Block, copy: Block, taken: Option<EdgeId>) {
        body.edit_block(block, |body, inst| {
            let op = match (*body.op(inst), taken) {
                (op, Some(edge)) if op.is_terminator() => Op::Jump(edge),
                (op, _) => op,
            };
            let (op, ty, pos) = (body.unshare(op), body.ty(inst), body.pos_of(inst));
            let new = body.append(copy, op, ty, pos);
            body.map_uses(new, |value| {
                self.latest.get(&value).copied().unwrap_or(value)
            });
            if ty != Type::Void {
                self.record(inst, new);
            }
        });
    }

    /// Call it once the edges to the copies are in place. No replacement may be pending.
    pub fn restore_ssa(mut self, body: &mut Body) {
        remove_unreachable(body);
        let mut is_copied = vec![false; body.value_count()];
        self.copies
            .iter()
            .for_each(|(original, _)| is_copied[original.index()] = true);
        // Each use outside the defining block gets a stand-in for the value at the start of its own
        // block.
        let mut wanted: Vec<(Value, Block, Value)> = Vec::new();
        let mut found = SmallVec::<[Value; 8]>::new();
        body.edit_all(|body, inst| {
            let block = body.block_of(inst);
            body.for_each_use(inst, |value| {
                if is_copied[value.index()]
                    && body.block_of(value) != block
                    && !found.contains(&value)
                {
                    found.push(value);
                }
            });
            for value in found.drain(..) {
                let ty = body.ty(value);
                let stand_in = body.make(Op::Param, ty, Pos::NONE);
                body.map_uses(inst, |used| if used == value { stand_in } else { used });
                wanted.extend(block.map(|block| (value, block, stand_in)));
            }
        });
        if wanted.is_empty() {
            return;
        }
        wanted.sort_by_key(|&(value, ..)| value);
        self.copies.sort_by_key(|&(original, _)| original);
        let mut ssa = SsaBuilder::new(body);
        for uses in wanted.chunk_by(|a, b| a.0 == b.0) {
            let original = uses[0].0;
            ssa.start_variable(body.ty(original));
            let copies =
                self.copies[self.copies.partition_point(|pair| pair.0 < original)..].iter();
            for value in copies
                .take_while(|pair| pair.0 == original)
                .map(|pair| pair.1)
                .chain([original])
            {
                ssa.define(
                    body.block_of(value).expect("no instruction was removed"),
                    value,
                );
            }
            for &(_, block, stand_in) in uses {
                let value = ssa.value_at_start(body, block);
                body.replace(stand_in, value);
            }
        }
        body.apply_replacements();
    }
}

impl Body<'_> {
    /// The same operation with lists and edges of its own.
    pub fn unshare(&mut self, mut op: Op) -> Op {
        match &mut op {
            Op::Build(args)
            | Op::Intrinsic { args, .. }
            | Op::Call { args, .. }
            | Op::Asm { args, .. } => {
                *args = args.deep_clone(&mut self.func.lists);
            }
            Op::Jump(edge) => {
                let copy = self.copy_of_edge(*edge);
                *edge = self.edges.push(copy);
            }
            Op::Branch { edges, .. }
            | Op::Switch { edges, .. }
            | Op::IndirectJump { edges, .. } => {
                let copies: SmallVec<[Edge; 2]> =
                    edges.iter().map(|edge| self.copy_of_edge(edge)).collect();
                *edges = self.make_edges(copies);
            }
            _ => {}
        }
        if let Op::Switch { cases, .. } = &mut op {
            let copy = self.cases[*cases].clone();
            *cases = self.cases.push(copy);
        }
        op
    }
}
