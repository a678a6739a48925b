//! An approximate timing model of the prototype. It times the instructions that fire, as they fire.
//!
//! An instruction is ready when its last operand has arrived, some hops after it was made, and
//! issues in its tile's next free cycle. A block is fetched a fixed time after the one before it,
//! once there is room for it in flight, and after a wrong prediction only when the branch is known.
//! Links never congest, and a load waits only for stores to its own word.

use planum_trips_isa::{BANKS, Executable, Opcode, Register, Slot, Target, Tile};

use crate::cache::{Cache, LINE_BYTES};
use crate::clock::{Clock, Exit};
use crate::decoded::{Decoded, Route, Step};
use crate::machine::Machine;
use crate::predictor::Predictor;
use crate::stats::{Counts, Stats};
use crate::time::{Cause, Cycle, Time};

/// How far apart in time two instructions in flight can be and still contend.
const CALENDAR: usize = 4096;
const REMEMBERED_STORES: usize = 1024;
/// The execution tiles have the other tiles along two sides.
const GRID_SIDE: usize = 5;

/// The cycles in which a unit is taken.
#[derive(Clone)]
struct Calendar(Vec<Cycle>);

impl Calendar {
    #[inline]
    fn book(&mut self, mut cycle: Cycle) -> Cycle {
        while std::mem::replace(&mut self.0[cycle as usize % CALENDAR], cycle) == cycle {
            cycle += 1;
        }
        cycle
    }
}

/// A block that was fetched on a wrong prediction.
#[derive(Clone, Copy)]
pub struct Flush {
    /// Zero if the predictor had no address.
    pub address: u64,
    pub fetched: Cycle,
    pub flushed: Cycle,
}

/// What the model has found of the present block so far.
#[derive(Default)]
pub struct Present<T> {
    pub counts: Counts,
    pub fetched: Cycle,
    pub dispatch: T,
    /// When the latest read or instruction issued, and when its result was made.
    pub issued: Cycle,
    pub made: T,
    pub resolved: T,
    pub last_output: T,
    pub flush: Option<Flush>,
}

pub struct Timing<T> {
    pub stats: Stats,
    pub present: Present<T>,
    pub last_commit: T,
    pub arrivals: Vec<T>,
    machine: Machine,
    predictor: Predictor,
    instructions: Cache,
    data: Cache,
    second_level: Cache,
    /// Of every tile, by row and column.
    calendars: Vec<Calendar>,
    registers: [T; Register::COUNT],
    /// The word and the time of recent stores.
    stores: Vec<(u64, T)>,
    /// Those of the blocks in flight, as a ring.
    commits: Vec<T>,
    oldest: usize,
    next_fetch: T,
    /// Where the latest result was made.
    tile: Tile,
    /// The result comes from a data tile, so the precomputed hops do not hold.
    from_data_tile: bool,
}

impl<T: Time> Timing<T> {
    pub fn new(program: &Executable, machine: &Machine) -> Timing<T> {
        let start = T::default();
        Timing {
            stats: Stats::new(program),
            present: Present::default(),
            last_commit: start,
            arrivals: vec![start; Target::COUNT],
            machine: machine.clone(),
            predictor: Predictor::new(machine),
            instructions: Cache::new(machine.instruction_bytes, machine.instruction_ways),
            data: Cache::new(machine.data_bytes, machine.data_ways),
            second_level: Cache::new(machine.second_bytes, machine.second_ways),
            calendars: vec![Calendar(vec![Cycle::MAX; CALENDAR]); GRID_SIDE * GRID_SIDE],
            registers: [start; Register::COUNT],
            stores: vec![(0, start); REMEMBERED_STORES],
            commits: vec![start; machine.blocks_in_flight as usize],
            oldest: 0,
            next_fetch: start,
            tile: Tile::CONTROL,
            from_data_tile: false,
        }
    }

    /// When an instruction can issue, and the slot of the operand that it waits for last, if any.
    #[inline]
    pub fn readiness(&self, step: &Step) -> (T, Option<Target>) {
        // A row receives four instructions a cycle.
        let mut ready = self
            .present
            .dispatch
            .after(Cycle::from(step.number / 4 % 8), Cause::Fetch);
        let mut last = None;
        for slot in [Slot::Predicate, Slot::Left, Slot::Right] {
            let target = Target {
                slot,
                number: step.number,
            };
            if step.waits_for(slot) && self.arrivals[target.index()].cycle() > ready.cycle() {
                ready = self.arrivals[target.index()];
                last = Some(target);
            }
        }
        (ready, last)
    }

    #[inline]
    fn book(&mut self, tile: Tile, ready: T) -> T {
        self.tile = tile;
        let calendar =
            &mut self.calendars[usize::from(tile.row) * GRID_SIDE + usize::from(tile.column)];
        ready.until(calendar.book(ready.cycle()), Cause::Contention)
    }

    /// When the latest result is this many hops away.
    #[inline]
    fn after_hops(&self, hops: u32) -> T {
        self.present
            .made
            .after(Cycle::from(hops) * self.machine.hop, Cause::Hops)
    }

    fn miss(&mut self, address: u64) -> Cycle {
        if self.second_level.hits(address) {
            return self.machine.second_latency;
        }
        self.machine.second_latency + self.machine.memory_latency
    }

    /// Takes an access to the data tile that holds its line, and gives the time it starts there.
    fn reach_data_tile(&mut self, address: u64) -> T {
        let tile = Tile {
            row: 1 + (address / LINE_BYTES % BANKS as u64) as u8,
            column: 0,
        };
        self.book(tile, self.after_hops(self.tile.hops(tile)))
    }

    fn recover(&mut self, predicted: u64, exit: Exit, commit: T) {
        self.present.counts.mispredictions = 1;
        let resolved = self.present.resolved.cycle();
        let mut restart = commit;
        // Nothing is fetched after a call of the host.
        if exit.opcode != Opcode::Scall {
            restart = self
                .present
                .resolved
                .after(self.machine.prediction, Cause::Mispredictions);
            let fetched = self.next_fetch.later(self.commits[self.oldest]).cycle();
            if fetched < resolved {
                self.present.flush = Some(Flush {
                    address: predicted,
                    fetched,
                    flushed: resolved,
                });
            }
        }
        self.next_fetch = self.next_fetch.later(restart);
    }
}

impl<T: Time> Clock for Timing<T> {
    fn fetch(&mut self, block: &Decoded) {
        // The chunks are fetched side by side, so the slowest line decides.
        let mut stall = 0;
        let mut has_missed = false;
        for line in (block.address..block.address + block.size).step_by(LINE_BYTES as usize) {
            if !self.instructions.hits(line) {
                stall = stall.max(self.miss(line));
                has_missed = true;
            }
        }
        let wanted = self.next_fetch.later(self.commits[self.oldest]);
        let start = wanted.after(stall, Cause::InstructionMisses);
        self.next_fetch = start.after(self.machine.fetch_interval, Cause::Fetch);
        let is_refill = self.present.counts.mispredictions > 0;
        let cause = if is_refill {
            Cause::Mispredictions
        } else {
            Cause::Fetch
        };
        let dispatch = start.after(self.machine.dispatch_delay, cause);
        self.present = Present {
            counts: Counts {
                blocks: 1,
                fetched: block.steps.len() as u64,
                instruction_misses: has_missed.into(),
                ..Counts::default()
            },
            fetched: wanted.cycle(),
            dispatch,
            last_output: dispatch,
            ..Present::default()
        };
    }

    #[inline]
    fn read(&mut self, register: Register) {
        let ready = self
            .present
            .dispatch
            .later(self.registers[register.index()]);
        let issued = self.book(Tile::of_bank(register.bank()), ready);
        self.present.issued = issued.cycle();
        self.present.made = issued.after(1, Cause::Execution);
        self.from_data_tile = false;
    }

    #[inline]
    fn issue(&mut self, step: &Step) {
        let (ready, _) = self.readiness(step);
        let issued = self.book(Tile::of_instruction(step.number), ready);
        let cause = if step.is_move {
            Cause::Moves
        } else {
            Cause::Execution
        };
        self.present.issued = issued.cycle();
        self.present.made = issued.after(self.machine.latency(step.opcode), cause);
        self.from_data_tile = false;
        let counts = &mut self.present.counts;
        counts.executed += 1;
        counts.moves += u64::from(step.is_move);
        counts.nulls += u64::from(step.opcode == Opcode::Null);
    }

    #[inline]
    fn arrive(&mut self, route: Route, _: u64, _: u8) {
        let mut hops = route.hops.into();
        if self.from_data_tile {
            hops = self
                .tile
                .hops(Tile::of_target(Target::from_index(route.slot.into())));
        }
        self.arrivals[usize::from(route.slot)] = self.after_hops(hops);
    }

    fn load(&mut self, address: u64) {
        let mut start = self.reach_data_tile(address);
        let (word, stored) = self.stores[address as usize / 8 % REMEMBERED_STORES];
        if word == address / 8 {
            start = start.later(stored);
        }
        let mut latency = self.machine.data_latency;
        if !self.data.hits(address) {
            latency += self.miss(address);
            self.present.counts.data_misses += 1;
        }
        self.present.made = start.after(latency, Cause::Memory);
        self.from_data_tile = true;
    }

    fn store(&mut self, address: Option<u64>) {
        let in_own_row = u64::from(self.tile.row - 1) * LINE_BYTES;
        let done = self
            .reach_data_tile(address.unwrap_or(in_own_row))
            .after(1, Cause::Memory);
        self.present.last_output = self.present.last_output.later(done);
        if let Some(address) = address {
            self.stores[address as usize / 8 % REMEMBERED_STORES] = (address / 8, done);
            if !self.data.hits(address) {
                self.miss(address);
            }
        }
    }

    fn branch(&mut self) {
        self.present.resolved = self.after_hops(self.tile.hops(Tile::CONTROL));
    }

    #[inline]
    fn write(&mut self, register: Register, slot: usize, is_null: bool) {
        let arrival = self.arrivals[slot];
        let ready = &mut self.registers[register.index()];
        // A later read must wait even for a null, to learn that the older value stands.
        *ready = if is_null {
            arrival.later(*ready)
        } else {
            arrival
        };
        self.present.last_output = self.present.last_output.later(arrival);
    }

    fn commit(&mut self, block: &Decoded, exit: Exit, return_address: u64) {
        let complete = self.present.last_output.later(self.present.resolved);
        let in_turn = self.last_commit.after(1, Cause::Commit);
        let commit = complete
            .after(self.machine.commit_delay, Cause::Commit)
            .later(in_turn);
        self.commits[self.oldest] = commit;
        self.oldest = (self.oldest + 1) % self.commits.len();
        if let Err(predicted) = self.predictor.check(block.address, exit, return_address) {
            self.recover(predicted, exit, commit);
        }
        self.present.counts.cycles = commit.cycle() - self.last_commit.cycle();
        self.last_commit = commit;
        self.stats.add(block.function, self.present.counts);
    }
}
