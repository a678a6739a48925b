//! A function as a sequential program on real registers, in basic blocks.

use std::collections::{BTreeSet, VecDeque};

use planum_codegen::RelocTarget;
use planum_ir::Pos;
use planum_trips_isa::{Ending, Opcode, Register};
use smallvec::{SmallVec, smallvec};

use crate::regs::{Live, PRESERVED, bit};

/// How often a block must run, beside its successor, for its writes to be fresh there.
const LEAST_FRESH_SHARE: f32 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Linked(RelocTarget, i32),
    /// The hyperblock that starts with this basic block.
    Block(BlockId),
    /// The same for a detour that has no block yet, by its place among those of its netlist.
    Detour(usize),
}

/// A way into a block for an exit that has left some values in spare registers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Detour {
    pub target: BlockId,
    /// Each register, and the spare one that holds its value.
    pub copies: Vec<(Register, Register)>,
}

/// The ways in which an operation on 32-bit numbers is promised not to overflow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promise {
    pub signed: bool,
    pub unsigned: bool,
}

impl Promise {
    pub fn holds_for(self, is_signed: bool) -> bool {
        if is_signed {
            self.signed
        } else {
            self.unsigned
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadKind {
    Plain,
    Volatile,
    /// It gives a register back the value that it had when the function was entered.
    Restore,
}

/// Copies and constants cost nothing as such: they become names in a block's dataflow.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Copy {
        to: Register,
        from: Register,
    },
    Constant {
        to: Register,
        value: i64,
    },
    Address {
        to: Register,
        symbol: Symbol,
    },
    /// `right` is absent for an operation on one value.
    Compute {
        opcode: Opcode,
        to: Register,
        left: Register,
        right: Option<Register>,
        promise: Promise,
    },
    Select {
        to: Register,
        cond: Register,
        then: Register,
        otherwise: Register,
    },
    Load {
        opcode: Opcode,
        to: Register,
        address: Register,
        kind: LoadKind,
    },
    Store {
        opcode: Opcode,
        address: Register,
        value: Register,
    },
}

impl Op {
    pub fn writes(&self) -> Live {
        match *self {
            Op::Copy { to, .. }
            | Op::Constant { to, .. }
            | Op::Address { to, .. }
            | Op::Compute { to, .. }
            | Op::Select { to, .. }
            | Op::Load { to, .. } => bit(to),
            Op::Store { .. } => 0,
        }
    }

    pub fn for_each_register(&mut self, visit: impl FnMut(&mut Register)) {
        let registers: SmallVec<[&mut Register; 4]> = match self {
            Op::Copy { to, from } => smallvec![to, from],
            Op::Constant { to, .. } | Op::Address { to, .. } => smallvec![to],
            Op::Compute {
                to, left, right, ..
            } => [to, left].into_iter().chain(right).collect(),
            Op::Select {
                to,
                cond,
                then,
                otherwise,
            } => smallvec![to, cond, then, otherwise],
            Op::Load { to, address, .. } => smallvec![to, address],
            Op::Store { address, value, .. } => smallvec![address, value],
        };
        registers.into_iter().for_each(visit);
    }

    /// What is live before it, given what is live after it.
    pub fn live_before(&self, after: Live) -> Live {
        let reads = match *self {
            Op::Copy { from, .. } => bit(from),
            Op::Constant { .. } | Op::Address { .. } => 0,
            Op::Compute { left, right, .. } => bit(left) | right.map_or(0, bit),
            Op::Select {
                cond,
                then,
                otherwise,
                ..
            } => bit(cond) | bit(then) | bit(otherwise),
            Op::Load { address, .. } => bit(address),
            Op::Store { address, value, .. } => bit(address) | bit(value),
        };
        after & !self.writes() | reads
    }

    /// A rough count of its instructions, less fan-out.
    pub fn weight(&self) -> usize {
        match self {
            Op::Copy { .. } | Op::Constant { .. } => 0,
            Op::Compute { .. } | Op::Load { .. } | Op::Store { .. } => 1,
            Op::Address { .. } | Op::Select { .. } => 2,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Named(RelocTarget),
    At(Register),
}

#[derive(Clone, Debug)]
pub enum End {
    Jump(BlockId),
    /// To the first if the lowest bit of `cond` is set.
    Branch {
        cond: Register,
        to: [BlockId; 2],
    },
    /// `live` is what its targets need, kept here since it may be copied into many hyperblocks.
    Indirect {
        address: Register,
        to: Vec<BlockId>,
        live: Live,
    },
    /// With no `next` it is a tail call.
    Call {
        callee: Callee,
        arguments: Live,
        next: Option<BlockId>,
    },
    Return {
        result: Live,
    },
    Abort,
}

impl End {
    /// The register that picks where it goes, other than the return address.
    pub fn operand(&self) -> Option<Register> {
        match *self {
            End::Branch { cond: register, .. }
            | End::Indirect {
                address: register, ..
            }
            | End::Call {
                callee: Callee::At(register),
                ..
            } => Some(register),
            _ => None,
        }
    }

    /// The successors that a hyperblock can take in.
    pub fn direct_successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            End::Jump(to) => smallvec![to],
            End::Branch { to, .. } => to.into(),
            _ => SmallVec::new(),
        }
    }

    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        let mut all = self.direct_successors();
        all.extend_from_slice(self.distant_successors());
        all
    }

    /// The successors that must start hyperblocks.
    pub fn distant_successors(&self) -> &[BlockId] {
        match self {
            End::Indirect { to, .. } => to,
            End::Call { next, .. } => next.as_slice(),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub ops: Vec<(Op, Pos)>,
    pub end: End,
    pub end_pos: Pos,
    /// The limit for which it was cut from the rest of its basic block, if it was.
    pub cut_for: Option<Ending>,
    pub frequency: f32,
    pub live_in: Live,
    /// The registers that may have been written shortly before it, and so may come late.
    pub fresh: Live,
    pub pos: Pos,
}

#[derive(Default)]
pub struct Program {
    pub blocks: Vec<BasicBlock>,
}

impl std::ops::Index<BlockId> for Program {
    type Output = BasicBlock;

    fn index(&self, id: BlockId) -> &BasicBlock {
        &self.blocks[id.0]
    }
}

impl Program {
    /// The registers that must hold their values once control has left through `end`.
    pub fn live_after(&self, end: &End) -> Live {
        let at = |blocks: &[BlockId]| {
            blocks
                .iter()
                .fold(0, |live, &block| live | self[block].live_in)
        };
        match *end {
            End::Jump(_) | End::Branch { .. } => at(&end.direct_successors()),
            End::Indirect { live, .. } => live,
            End::Call {
                arguments, next, ..
            } => {
                arguments
                    | bit(Register::STACK)
                    | bit(Register::RETURN_ADDRESS)
                    | PRESERVED & next.map_or(Live::MAX, |next| self[next].live_in)
            }
            End::Return { result } => result | PRESERVED,
            End::Abort => bit(Register::SERVICE),
        }
    }

    pub fn live_before(&self, end: &End) -> Live {
        let (sets, reads) = match *end {
            End::Call { next: Some(_), .. } => (bit(Register::RETURN_ADDRESS), 0),
            End::Return { .. } => (0, bit(Register::RETURN_ADDRESS)),
            End::Abort => (bit(Register::SERVICE), 0),
            _ => (0, 0),
        };
        self.live_after(end) & !sets | reads | end.operand().map_or(0, bit)
    }

    /// The sets only grow and have 128 members, so each block is visited a bounded number of times.
    pub fn find_liveness(&mut self) {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (at, block) in self.blocks.iter().enumerate() {
            for to in block.end.successors() {
                predecessors[to.0].push(at);
            }
        }
        let mut queue: VecDeque<_> = (0..self.blocks.len()).rev().collect();
        let mut queued = vec![true; self.blocks.len()];
        while let Some(at) = queue.pop_front() {
            queued[at] = false;
            let needed = self.blocks[at]
                .end
                .distant_successors()
                .iter()
                .fold(0, |live, &to| live | self[to].live_in);
            if let End::Indirect { live, .. } = &mut self.blocks[at].end {
                *live = needed;
            }
            let block = &self.blocks[at];
            let live = block
                .ops
                .iter()
                .rfold(self.live_before(&block.end), |live, (op, _)| {
                    op.live_before(live)
                });
            if std::mem::replace(&mut self.blocks[at].live_in, live) != live {
                for &before in &predecessors[at] {
                    if !queued[before] {
                        queued[before] = true;
                        queue.push_back(before);
                    }
                }
            }
        }
    }

    /// What a much rarer block writes, such as the one before a loop, is not fresh.
    pub fn find_fresh(&mut self) {
        let mut unvisited: BTreeSet<usize> = (0..self.blocks.len()).collect();
        self.blocks[BlockId::ENTRY.0].fresh = !PRESERVED;
        while let Some(at) = unvisited.pop_first() {
            let block = &self.blocks[at];
            let mut fresh = block
                .ops
                .iter()
                .fold(block.fresh, |all, (op, _)| all | op.writes());
            if matches!(block.end, End::Call { .. }) {
                fresh = !PRESERVED;
            }
            let frequency = block.frequency;
            for next in block.end.successors() {
                let next_block = &mut self.blocks[next.0];
                if frequency >= LEAST_FRESH_SHARE * next_block.frequency
                    && fresh & !next_block.fresh != 0
                {
                    next_block.fresh |= fresh;
                    unvisited.insert(next.0);
                }
            }
        }
    }

    pub fn add_detour(&mut self, detour: &Detour) -> BlockId {
        let target = &self[detour.target];
        let ops: Vec<_> = detour
            .copies
            .iter()
            .map(|&(to, from)| (Op::Copy { to, from }, target.pos))
            .collect();
        let before = |after: Live| ops.iter().fold(after, |live, (op, _)| op.live_before(live));
        self.blocks.push(BasicBlock {
            end: End::Jump(detour.target),
            cut_for: None,
            live_in: before(target.live_in),
            fresh: before(target.fresh),
            ops,
            ..*target
        });
        BlockId(self.blocks.len() - 1)
    }

    /// Gives each computed `goto` its targets, and routes edges past blocks that only jump.
    pub fn tidy(&mut self, addressed: &[BlockId]) {
        const MOST_SKIPPED: usize = 4;
        let onward = |block: &BasicBlock| match block.end {
            End::Jump(to) if block.ops.is_empty() => Some(to),
            _ => None,
        };
        let onward: Vec<Option<BlockId>> = self.blocks.iter().map(onward).collect();
        let skip = |to: &mut BlockId| {
            for _ in 0..MOST_SKIPPED {
                *to = onward[to.0].unwrap_or(*to);
            }
        };
        for block in &mut self.blocks {
            match &mut block.end {
                End::Jump(to) | End::Call { next: Some(to), .. } => skip(to),
                End::Branch { to, .. } => to.iter_mut().for_each(skip),
                End::Indirect { to, .. } if to.is_empty() => to.extend_from_slice(addressed),
                _ => {}
            }
        }
    }
}
