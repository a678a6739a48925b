//! Moves that happen at once: the arguments of a call, or those of an edge.

use planum_ir::Value;
use rustc_hash::FxHashMap;

use super::{Emitter, Operand};
use crate::uses::holder_of;
use crate::{FrameAddr, Machine, Reg, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    At(Operand),
    /// A constant, or a load from a slot.
    Made(Value),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub to: Operand,
    pub from: Source,
    pub width: Width,
}

/// How many waiting moves read each place.
struct Readers {
    regs: [u32; Reg::COUNT],
    frame: FxHashMap<FrameAddr, u32>,
}

impl Readers {
    #[inline]
    fn of(&mut self, place: Operand) -> &mut u32 {
        match place {
            Operand::Reg(reg) => &mut self.regs[reg.index()],
            Operand::Frame(addr) => self.frame.entry(addr).or_default(),
        }
    }
}

impl<M: Machine> Emitter<'_, M> {
    /// Adds a move of `value`, from where it is now, to those that wait.
    #[inline]
    pub(super) fn plan_move(&mut self, to: Operand, value: Value) {
        let value = holder_of(self.func, value);
        let from = self.location(value).map_or(Source::Made(value), Source::At);
        if from != Source::At(to) {
            self.s.moves.push(Move {
                to,
                from,
                width: self.width(value),
            });
        }
    }

    /// Emits the waiting moves. The record of what each register holds is left as it was.
    #[inline]
    pub(super) fn run_moves(&mut self) {
        let mut moves = std::mem::take(&mut self.s.moves);
        // Nearly always no move overwrites what a later one reads.
        let in_order = moves.len() <= 8
            && moves.iter().enumerate().all(|(at, first)| {
                moves[at + 1..]
                    .iter()
                    .all(|later| later.from != Source::At(first.to))
            });
        if in_order {
            moves.iter().for_each(|&step| self.run_move(step));
        } else {
            self.untangle(&mut moves);
        }
        moves.clear();
        self.s.moves = moves;
    }

    fn untangle(&mut self, moves: &mut Vec<Move>) {
        let mut readers = Readers {
            regs: [0; Reg::COUNT],
            frame: FxHashMap::default(),
        };
        for step in moves.iter() {
            if let Source::At(from) = step.from {
                *readers.of(from) += 1;
            }
        }
        while !moves.is_empty() {
            let waiting = moves.len();
            moves.retain(|&step| {
                if *readers.of(step.to) > 0 {
                    return true;
                }
                self.run_move(step);
                if let Source::At(from) = step.from {
                    *readers.of(from) -= 1;
                }
                false
            });
            if moves.len() == waiting {
                self.break_cycle(moves, &mut readers);
            }
            // A chain that ran against the order of the list now runs with it.
            moves.reverse();
        }
    }

    /// Only cycles are left. Parks one value, so that its cycle becomes a chain.
    fn break_cycle(&mut self, moves: &mut [Move], readers: &mut Readers) {
        let Move { from, width, .. } = moves[0];
        let needs_scratch = moves.iter().any(|step| {
            matches!(
                (step.to, step.from),
                (Operand::Frame(_), Source::At(Operand::Frame(_)))
            )
        });
        let parked = match needs_scratch {
            true => Operand::Frame(self.s.frame.spill_slot(width)),
            false => Operand::Reg(M::SCRATCH[width.bank() as usize]),
        };
        self.run_move(Move {
            to: parked,
            from,
            width,
        });
        if let Source::At(from) = from {
            *readers.of(from) -= 1;
        }
        *readers.of(parked) += 1;
        moves[0].from = Source::At(parked);
    }

    #[inline]
    fn run_move(&mut self, Move { to, from, width }: Move) {
        let reg = match (to, from) {
            (Operand::Reg(reg), _) | (_, Source::At(Operand::Reg(reg))) => reg,
            (Operand::Frame(addr), Source::Made(value))
                if self.m.store_constant(self.func, addr, value) =>
            {
                return;
            }
            _ => M::SCRATCH[width.bank() as usize],
        };
        match from {
            Source::At(Operand::Reg(from)) => self.copy(reg, from, width),
            Source::At(Operand::Frame(addr)) => self.m.reload(reg, addr, width),
            Source::Made(value) => M::materialize(self, reg, value),
        }
        if let Operand::Frame(addr) = to {
            self.m.spill(addr, reg, width);
        }
    }
}
