//! Moments in the timing model, with or without an account of how they came about.

pub type Cycle = u64;

/// What cycles are spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Fetch,
    InstructionMisses,
    Mispredictions,
    Execution,
    Moves,
    Hops,
    Contention,
    Memory,
    Commit,
}

impl Cause {
    /// Each with its name and its meaning, in the order of their numbers.
    pub const ALL: [(&str, &str); 9] = [
        (
            "Fetch",
            "Waiting for a block's turn to be fetched, and for its instructions to reach their tiles",
        ),
        (
            "Instruction misses",
            "Waiting for a block that is not in the instruction cache",
        ),
        (
            "Mispredictions",
            "From a mispredicted branch until the right block reaches its tiles",
        ),
        ("Execution", "Arithmetic, tests and register reads"),
        ("Fan-out moves", "Copying an operand for its consumers"),
        ("Operand hops", "Operands on their way between tiles"),
        ("Contention", "Waiting for a tile or a bank that is busy"),
        ("Memory", "In the data caches and beyond"),
        (
            "Commit",
            "From a block's last output until it frees its place",
        ),
    ];
}

pub trait Time: Copy + Default {
    fn cycle(&self) -> Cycle;

    fn after(self, cycles: Cycle, cause: Cause) -> Self;

    #[inline]
    fn later(self, other: Self) -> Self {
        if other.cycle() > self.cycle() {
            other
        } else {
            self
        }
    }

    /// This moment, or `cycle` if that is later.
    #[inline]
    fn until(self, cycle: Cycle, cause: Cause) -> Self {
        self.after(cycle.saturating_sub(self.cycle()), cause)
    }
}

impl Time for Cycle {
    #[inline]
    fn cycle(&self) -> Cycle {
        *self
    }

    #[inline]
    fn after(self, cycles: Cycle, _: Cause) -> Cycle {
        self + cycles
    }
}

/// A moment, with the cycles of the chain of last arrivals that led to it from the program's start.
/// That of the last commit is the critical path of the whole run.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    cycle: Cycle,
    pub spent: [Cycle; Cause::ALL.len()],
}

impl Time for Chain {
    #[inline]
    fn cycle(&self) -> Cycle {
        self.cycle
    }

    #[inline]
    fn after(mut self, cycles: Cycle, cause: Cause) -> Chain {
        self.cycle += cycles;
        self.spent[cause as usize] += cycles;
        self
    }
}
