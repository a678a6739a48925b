//! Copies blocks within a function, and afterwards restores SSA form.
//!
//! Each value of a copied block then has several definitions. Its uses outside the block get
//! whichever reaches them, through new parameters where ways meet.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::remove_unreachable;
use crate::body::ssa::SsaBuilder;
use crate::body::track::{self, Duplication};
use crate::unit::shape::{inst_size, lacks_constant};

#[derive(Default)]
pub struct Duplicator {
    /// Each original value with a copy of it.
    copies: Vec<(Value, Value)>,
    latest: FxHashMap<Value, Value>,
}

/// A use of whichever copy of `original` reaches the start of `block`.
struct DistantUse {
    original: Value,
    block: Block,
    stand_in: Value,
}

/// Whether a block may be copied, and its size is no more than `limit`.
pub fn is_copyable(body: &Body, block: Block, limit: u32) -> bool {
    // Some instructions are free, but even those take time to look at.
    let most_insts = 2 * limit + 8;
    let mut size = 0;
    for (count, inst) in (0..).zip(body.insts(block)) {
        let op = *body.op(inst);
        if !op.is_terminator() {
            size += inst_size(body, op);
        }
        // Assembly may define labels, and a `restrict` scope is known by its instruction.
        let is_unique = matches!(
            op,
            Op::Asm { .. } | Op::Restrict(_) | Op::IndirectJump { .. }
        ) && !lacks_constant(body, inst);
        if size > limit || count > most_insts || is_unique {
            return false;
        }
    }
    true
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
        copy
    }

    fn fill_block(&mut self, body: &mut Body, block: Block, copy: Block, taken: Option<EdgeId>) {
        body.edit_block(block, |body, inst| {
            let op = match (*body.op(inst), taken) {
                (op, Some(edge)) if op.is_terminator() => Op::Jump(edge),
                (op, _) => op,
            };
            let op = body.unshare(op);
            let ty = body.ty(inst);
            let pos = body.pos_of(inst);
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
        let duplication = Duplication::begin(body, self.copies.iter().map(|pair| pair.0));
        let mut distant_uses = self.cut_distant_uses(body);
        if distant_uses.is_empty() && duplication.is_none() {
            return;
        }
        distant_uses.sort_by_key(|used| used.original);
        self.copies.sort_by_key(|&(original, _)| original);
        let mut ssa = SsaBuilder::new(body);
        let mut later_uses = &distant_uses[..];
        for copies in self.copies.chunk_by(|a, b| a.0 == b.0) {
            let original = copies[0].0;
            let count = later_uses.partition_point(|used| used.original == original);
            let uses = later_uses.split_off(..count).unwrap_or_default();
            let is_watched = track::is_watched(body, original);
            if uses.is_empty() && !is_watched {
                continue;
            }
            ssa.start_variable(body.ty(original));
            for value in copies.iter().map(|pair| pair.1).chain([original]) {
                ssa.define(body.home_of(value), value);
            }
            for used in uses {
                let value = ssa.value_at_start(body, used.block);
                body.replace(used.stand_in, value);
            }
            if is_watched && let Some(duplication) = &duplication {
                duplication.rename(body, &mut ssa, original);
            }
        }
        body.apply_replacements();
    }

    /// Puts a stand-in for each use of a copied value outside the block that defines it.
    fn cut_distant_uses(&self, body: &mut Body) -> Vec<DistantUse> {
        let mut is_copied = vec![false; body.value_count()];
        for (original, _) in &self.copies {
            is_copied[original.index()] = true;
        }
        let mut distant_uses = Vec::new();
        let mut found = SmallVec::<[Value; 8]>::new();
        body.edit_all(|body, inst| {
            let block = body.home_of(inst);
            body.for_each_use(inst, |value| {
                if is_copied[value.index()]
                    && body.block_of(value) != Some(block)
                    && !found.contains(&value)
                {
                    found.push(value);
                }
            });
            for original in found.drain(..) {
                let ty = body.ty(original);
                let stand_in = body.make(Op::Param, ty, Pos::NONE);
                body.map_uses(inst, |used| if used == original { stand_in } else { used });
                distant_uses.push(DistantUse {
                    original,
                    block,
                    stand_in,
                });
            }
        });
        distant_uses
    }
}
