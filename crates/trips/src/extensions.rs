//! Removes the extensions of registers that are already extended.
//!
//! The bits above a narrow value are unspecified, so the selector extends it before each use that
//! needs them. Within a block the dataflow graph drops such steps itself. This finds what holds
//! from block to block, and round loops: an index that starts extended and grows without
//! overflowing stays extended.
//!
//! It starts from the hope that all facts hold. Each visit can only take facts away, and a block
//! has a few hundred at most, so the time is linear.

use std::collections::BTreeSet;

use planum_trips_isa::Register;

use crate::program::{BasicBlock, BlockId, End, Op, Program};
use crate::range::{Range, kept_bits};
use crate::regs::{Live, PRESERVED, bit, members};

/// The widths and signs that are followed between blocks, the narrowest first.
const FORMS: [(u32, bool); 5] = [
    (8, false),
    (16, false),
    (31, false),
    (32, false),
    (32, true),
];

/// For each of `FORMS`, the registers that have it.
type Facts = [Live; FORMS.len()];

const NO_FACTS: Facts = [0; FORMS.len()];

/// The registers at a point within a block.
struct State {
    on_entry: Facts,
    changed: Live,
    ranges: [Range; Register::COUNT],
}

/// `addressed` are the blocks that may be reached from anywhere.
pub fn remove_needless(program: &mut Program, addressed: &[BlockId]) {
    let mut state = State {
        on_entry: NO_FACTS,
        changed: 0,
        ranges: [Range::ANY; Register::COUNT],
    };
    let facts = solve(program, addressed, &mut state);
    for (block, facts) in program.blocks.iter_mut().zip(facts) {
        state.enter(facts.unwrap_or(NO_FACTS));
        for (op, _) in &mut block.ops {
            if let Op::Compute {
                opcode, to, left, ..
            } = *op
                && let Some((bits, is_signed)) = kept_bits(opcode)
                && state.range_of(left).is_extended(bits, is_signed)
            {
                *op = Op::Copy { to, from: left };
            }
            state.step(*op);
        }
    }
}

/// The facts on entry to each block that is reached.
fn solve(program: &Program, addressed: &[BlockId], state: &mut State) -> Vec<Option<Facts>> {
    let mut facts = vec![None; program.blocks.len()];
    let mut unvisited: BTreeSet<BlockId> =
        addressed.iter().copied().chain([BlockId::ENTRY]).collect();
    for start in &unvisited {
        facts[start.0] = Some(NO_FACTS);
    }
    while let Some(id) = unvisited.pop_first() {
        let block = &program[id];
        state.enter(facts[id.0].unwrap_or(NO_FACTS));
        let on_exit = state.run(block);
        for next in block.end.successors() {
            let old = facts[next.0].unwrap_or([Live::MAX; FORMS.len()]);
            let new = Some(std::array::from_fn(|form| old[form] & on_exit[form]));
            if std::mem::replace(&mut facts[next.0], new) != new {
                unvisited.insert(next);
            }
        }
    }
    facts
}

impl State {
    fn enter(&mut self, facts: Facts) {
        self.on_entry = facts;
        self.changed = 0;
    }

    fn range_of(&self, register: Register) -> Range {
        if self.changed & bit(register) != 0 {
            return self.ranges[register.index()];
        }
        let mut forms = FORMS.into_iter().zip(self.on_entry);
        let form = forms.find(|&(_, registers)| registers & bit(register) != 0);
        form.map_or(Range::ANY, |((bits, is_signed), _)| {
            Range::extended(bits, is_signed)
        })
    }

    fn step(&mut self, op: Op) {
        let (to, range) = match op {
            Op::Copy { to, from } => (to, self.range_of(from)),
            Op::Constant { to, value } => (to, Range::of_constant(value)),
            Op::Address { to, .. } => (to, Range::ANY),
            Op::Select {
                to,
                then,
                otherwise,
                ..
            } => (to, self.range_of(then).union(self.range_of(otherwise))),
            Op::Load { opcode, to, .. } => (to, Range::of_result(opcode, Range::ANY, Range::ANY)),
            Op::Store { .. } => return,
            Op::Compute {
                opcode,
                to,
                left,
                right,
                promise,
            } => {
                let left = self.range_of(left);
                let right = right.map_or(Range::ANY, |right| self.range_of(right));
                let mut range = Range::of_result(opcode, left, right);
                for is_signed in [false, true] {
                    let is_word = |range: Range| range.is_extended(32, is_signed);
                    if promise.holds_for(is_signed) && is_word(left) && is_word(right) {
                        range = range.within_word(is_signed);
                    }
                }
                (to, range)
            }
        };
        self.ranges[to.index()] = range;
        self.changed |= bit(to);
    }

    /// The facts once control has left the block.
    fn run(&mut self, block: &BasicBlock) -> Facts {
        for &(op, _) in &block.ops {
            self.step(op);
        }
        let kept = if matches!(block.end, End::Call { .. }) {
            PRESERVED
        } else {
            Live::MAX
        };
        std::array::from_fn(|form| {
            let (bits, is_signed) = FORMS[form];
            let has_form =
                |register: &Register| self.ranges[register.index()].is_extended(bits, is_signed);
            let made: Live = members(self.changed).filter(has_form).map(bit).sum();
            (self.on_entry[form] & !self.changed | made) & kept
        })
    }
}
