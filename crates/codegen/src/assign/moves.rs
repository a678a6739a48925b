//! Moves that happen at once: the arguments of a call, or those of an edge.
//!
//! A move may run when no other still reads its destination. Of `a = b, b = c` the first may, and
//! then the second. Of `a = b, b = a` neither may, so `b` is parked in a third place first.

use planum_ir::Value;
use rustc_hash::FxHashMap;

use super::check::Event;
use super::{Emitter, Operand, Selector};
use crate::regs::Width;
use crate::uses::holder_of;

/// Up to this many moves, comparing each with each is quicker than a table of their readers.
const FEW_MOVES: usize = 8;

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

impl Move {
    fn is_within_memory(&self) -> bool {
        matches!(self.to, Operand::Frame(_)) && matches!(self.from, Source::At(Operand::Frame(_)))
    }
}

/// How many waiting moves read each place.
#[derive(Default)]
struct Readers(FxHashMap<Operand, u32>);

impl Readers {
    fn add(&mut self, source: Source) {
        if let Source::At(place) = source {
            *self.0.entry(place).or_default() += 1;
        }
    }

    fn remove(&mut self, source: Source) {
        if let Source::At(place) = source {
            *self.0.entry(place).or_default() -= 1;
        }
    }

    fn any(&self, place: Operand) -> bool {
        self.0.get(&place).is_some_and(|&count| count > 0)
    }
}

/// Whether no move overwrites what a later one reads, as is nearly always so.
#[inline]
fn are_in_order(moves: &[Move]) -> bool {
    let is_harmless = |(at, first): (usize, &Move)| {
        let mut later = moves[at + 1..].iter();
        later.all(|step| step.from != Source::At(first.to))
    };
    moves.iter().enumerate().all(is_harmless)
}

impl<M: Selector> Emitter<'_, M> {
    /// Adds a move of `value`, from where it is now, to those that wait.
    #[inline]
    pub(super) fn plan_move(&mut self, to: Operand, value: Value) {
        let value = holder_of(self.func, value);
        let from = self.location(value).map_or(Source::Made(value), Source::At);
        if from != Source::At(to) {
            let width = self.width(value);
            self.storage.moves.push(Move { to, from, width });
        }
    }

    /// Emits the waiting moves. The record of what each register holds is left as it was.
    #[inline(always)]
    pub(super) fn run_moves(&mut self) {
        if !self.storage.moves.is_empty() {
            self.run_waiting_moves();
        }
    }

    fn run_waiting_moves(&mut self) {
        let mut moves = std::mem::take(&mut self.storage.moves);
        if moves.len() <= FEW_MOVES && are_in_order(&moves) {
            for &step in &moves {
                self.run_move(step);
            }
            moves.clear();
        } else {
            self.untangle(&mut moves);
        }
        self.storage.moves = moves;
    }

    /// Runs all of `moves`, and leaves the list empty.
    fn untangle(&mut self, moves: &mut Vec<Move>) {
        let mut readers = Readers::default();
        for step in moves.iter() {
            readers.add(step.from);
        }
        while !moves.is_empty() {
            let mut blocked = 0;
            for at in 0..moves.len() {
                let step = moves[at];
                if readers.any(step.to) {
                    moves[blocked] = step;
                    blocked += 1;
                } else {
                    self.run_move(step);
                    readers.remove(step.from);
                }
            }
            if blocked == moves.len() {
                self.break_cycle(moves, &mut readers);
            }
            moves.truncate(blocked);
            // A chain that ran against the order of the list now runs with it.
            moves.reverse();
        }
    }

    /// Only cycles are left. Parks one value, so that its cycle becomes a chain.
    fn break_cycle(&mut self, moves: &mut [Move], readers: &mut Readers) {
        let first = moves[0];
        let needs_scratch = moves.iter().any(Move::is_within_memory);
        let parked = if needs_scratch {
            Operand::Frame(self.storage.frame.spill_slot(first.width))
        } else {
            Operand::Reg(M::SCRATCH[first.width.bank() as usize])
        };
        self.run_move(Move {
            to: parked,
            ..first
        });
        moves[0].from = Source::At(parked);
        readers.remove(first.from);
        readers.add(moves[0].from);
    }

    #[inline]
    fn run_move(&mut self, Move { to, from, width }: Move) {
        if let (Operand::Frame(addr), Source::Made(value)) = (to, from)
            && self.machine.store_constant(self.func, addr, value)
        {
            return self.record(Event::Make(value, to));
        }
        let through = match (to, from) {
            (Operand::Reg(reg), _) | (_, Source::At(Operand::Reg(reg))) => reg,
            _ => M::SCRATCH[width.bank() as usize],
        };
        match from {
            Source::At(Operand::Reg(from)) => self.copy(through, from, width),
            Source::At(Operand::Frame(addr)) => self.reload(through, addr, width),
            Source::Made(value) => self.materialize(through, value),
        }
        if let Operand::Frame(addr) = to {
            self.spill(addr, through, width);
        }
    }
}
