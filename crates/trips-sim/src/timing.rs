//! An approximate timing model of the prototype. It times the instructions that fire, as they fire.
//!
//! An instruction is ready when its last operand has arrived, a cycle for each hop after it was
//! made, and issues in its tile's next free cycle. A block is fetched eight cycles after the one
//! before it, once the block eight earlier has committed, and after a wrong prediction only when
//! the branch is known. Links never congest, and a load waits only for stores to its own word.

use planum_trips_isa::{BANKS, Executable, Opcode, Register, Slot, Target, Tile};

use crate::cache::{Cache, LINE_BYTES};
use crate::decoded::{Decoded, Route, Step};
use crate::fire::Exit;
use crate::predictor::Predictor;
use crate::stats::{Counts, Stats};

type Cycle = u64;

// From Smith et al., "Compiling for EDGE Architectures", CGO 2006.
const BLOCKS_IN_FLIGHT: usize = 8;
const FETCH_INTERVAL: Cycle = 8;
const PREDICTION: Cycle = 3;
const L1_LATENCY: Cycle = 2;
const L2_LATENCY: Cycle = 12;
const MEMORY_LATENCY: Cycle = 60;
// Unverified: from the start of a fetch to its first instruction in a tile, and from the last
// output to the commit.
const DISPATCH_DELAY: Cycle = 5;
const COMMIT_DELAY: Cycle = 4;
const L2_WAYS: usize = 8;

/// How far apart in time two instructions in flight can be and still contend.
const CALENDAR: usize = 1024;
const REMEMBERED_STORES: usize = 1024;

/// What happens in a block, in the order it happens. `()` ignores it all.
pub trait Clock {
    fn fetch(&mut self, _block: &Decoded) {}
    fn read(&mut self, _register: Register) {}
    fn issue(&mut self, _step: &Step) {}
    /// The latest read or instruction sends its token.
    fn arrive(&mut self, _route: Route) {}
    fn load(&mut self, _step: &Step, _address: u64) {}
    fn store(&mut self, _step: &Step, _address: Option<u64>) {}
    fn branch(&mut self) {}
    fn write(&mut self, _register: Register, _slot: usize, _is_null: bool) {}
    fn commit(&mut self, _block: &Decoded, _exit: Exit, _return_address: u64) {}
}

impl Clock for () {}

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

pub struct Timing {
    stats: Stats,
    /// Those of the present block.
    counts: Counts,
    predictor: Predictor,
    instructions: Cache,
    data: Cache,
    second_level: Cache,
    /// Of every tile, by row and column.
    calendars: Vec<Calendar>,
    registers: [Cycle; Register::COUNT],
    arrivals: [Cycle; Target::COUNT],
    /// The word and the time of recent stores.
    stores: Vec<(u64, Cycle)>,
    commits: [Cycle; BLOCKS_IN_FLIGHT],
    next_fetch: Cycle,
    dispatch: Cycle,
    /// When and where the latest result was made.
    made: Cycle,
    tile: Tile,
    /// The result comes from a data tile, so the precomputed hops do not hold.
    from_data_tile: bool,
    resolved: Cycle,
    last_output: Cycle,
    last_commit: Cycle,
}

impl Timing {
    pub fn new(program: &Executable) -> Timing {
        Timing {
            stats: Stats::new(program),
            counts: Counts::default(),
            predictor: Predictor::new(),
            instructions: Cache::new(64 << 10, 2),
            data: Cache::new(32 << 10, 2),
            second_level: Cache::new(2 << 20, L2_WAYS),
            calendars: vec![Calendar(vec![Cycle::MAX; CALENDAR]); 25],
            registers: [0; Register::COUNT],
            arrivals: [0; Target::COUNT],
            stores: vec![(0, 0); REMEMBERED_STORES],
            commits: [0; BLOCKS_IN_FLIGHT],
            next_fetch: 0,
            dispatch: 0,
            made: 0,
            tile: Tile::CONTROL,
            from_data_tile: false,
            resolved: 0,
            last_output: 0,
            last_commit: 0,
        }
    }

    pub fn into_stats(self) -> Stats {
        self.stats
    }

    #[inline]
    fn book(&mut self, tile: Tile, ready: Cycle) -> Cycle {
        self.tile = tile;
        self.calendars[usize::from(tile.row * 5 + tile.column)].book(ready)
    }

    fn miss(&mut self, address: u64) -> Cycle {
        L2_LATENCY
            + if self.second_level.hits(address) {
                0
            } else {
                MEMORY_LATENCY
            }
    }

    /// Takes an access to the data tile that holds its line, and gives the cycle it starts there.
    fn reach_data_tile(&mut self, address: u64) -> Cycle {
        let tile = Tile {
            row: 1 + (address / LINE_BYTES % BANKS as u64) as u8,
            column: 0,
        };
        self.book(tile, self.made + Cycle::from(self.tile.hops(tile)))
    }
}

impl Clock for Timing {
    fn fetch(&mut self, block: &Decoded) {
        let oldest = self.commits[self.stats.total.blocks as usize % BLOCKS_IN_FLIGHT];
        // The chunks are fetched side by side, so the slowest line decides.
        let mut stall = 0;
        for line in (block.address..block.address + block.size).step_by(LINE_BYTES as usize) {
            if !self.instructions.hits(line) {
                stall = stall.max(self.miss(line));
            }
        }
        let start = self.next_fetch.max(oldest) + stall;
        (self.next_fetch, self.dispatch, self.last_output) = (
            start + FETCH_INTERVAL,
            start + DISPATCH_DELAY,
            start + DISPATCH_DELAY,
        );
        self.counts = Counts {
            blocks: 1,
            fetched: block.steps.len() as u64,
            instruction_misses: (stall > 0).into(),
            ..Counts::default()
        };
    }

    #[inline]
    fn read(&mut self, register: Register) {
        self.made = 1 + self.book(
            Tile::of_bank(register.bank()),
            self.dispatch.max(self.registers[register.index()]),
        );
        self.from_data_tile = false;
    }

    #[inline]
    fn issue(&mut self, step: &Step) {
        let waits = [Slot::Predicate, Slot::Left, Slot::Right]
            .into_iter()
            .filter(|&slot| step.needs >> (8 * slot as u32) & 1 != 0);
        // A row receives four instructions a cycle.
        let dispatched = self.dispatch + Cycle::from(step.number / 4 % 8);
        let ready = waits.fold(dispatched, |ready, slot| {
            ready.max(
                self.arrivals[Target {
                    slot,
                    number: step.number,
                }
                .index()],
            )
        });
        self.made = self.book(Tile::of_instruction(step.number), ready)
            + Cycle::from(step.opcode.latency());
        self.from_data_tile = false;
        self.counts.executed += 1;
        self.counts.moves += u64::from(
            step.opcode == Opcode::Mov3 || (step.opcode == Opcode::Mov && step.needs >> 8 & 1 == 0),
        );
        self.counts.nulls += u64::from(step.opcode == Opcode::Null);
    }

    #[inline]
    fn arrive(&mut self, route: Route) {
        let hops = if self.from_data_tile {
            self.tile
                .hops(Tile::of_target(Target::from_index(route.slot.into())))
        } else {
            route.hops.into()
        };
        self.arrivals[usize::from(route.slot) % Target::COUNT] = self.made + Cycle::from(hops);
    }

    fn load(&mut self, _: &Step, address: u64) {
        let (word, stored) = self.stores[address as usize / 8 % REMEMBERED_STORES];
        self.made = self
            .reach_data_tile(address)
            .max(if word == address / 8 { stored } else { 0 })
            + L1_LATENCY;
        if !self.data.hits(address) {
            self.made += self.miss(address);
            self.counts.data_misses += 1;
        }
        self.from_data_tile = true;
    }

    fn store(&mut self, _: &Step, address: Option<u64>) {
        let done =
            self.reach_data_tile(address.unwrap_or(u64::from(self.tile.row - 1) * LINE_BYTES)) + 1;
        self.last_output = self.last_output.max(done);
        if let Some(address) = address {
            self.stores[address as usize / 8 % REMEMBERED_STORES] = (address / 8, done);
            if !self.data.hits(address) {
                self.miss(address);
            }
        }
    }

    fn branch(&mut self) {
        self.resolved = self.made + Cycle::from(self.tile.hops(Tile::CONTROL));
    }

    #[inline]
    fn write(&mut self, register: Register, slot: usize, is_null: bool) {
        // A later read must wait even for a null, to learn that the older value stands.
        let ready = &mut self.registers[register.index()];
        *ready = self.arrivals[slot].max(if is_null { *ready } else { 0 });
        self.last_output = self.last_output.max(self.arrivals[slot]);
    }

    fn commit(&mut self, block: &Decoded, exit: Exit, return_address: u64) {
        let commit = (self.last_output.max(self.resolved) + COMMIT_DELAY).max(self.last_commit + 1);
        self.commits[self.stats.total.blocks as usize % BLOCKS_IN_FLIGHT] = commit;
        if !self.predictor.predicts(block.address, exit, return_address) {
            self.next_fetch = self.next_fetch.max(if exit.opcode == Opcode::Scall {
                commit
            } else {
                self.resolved + PREDICTION
            });
            self.counts.mispredictions = 1;
        }
        self.counts.cycles = commit - std::mem::replace(&mut self.last_commit, commit);
        self.stats.add(block.function, self.counts);
    }
}
