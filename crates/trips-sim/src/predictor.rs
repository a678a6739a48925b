//! Predicts the next block: a tournament of local and global history picks the exit, and a target
//! buffer or the return stack gives its address.

use planum_trips_isa::{CHUNK_BYTES, Opcode};

use crate::clock::Exit;
use crate::machine::{Machine, PredictorKind};

/// Of a saturating counter: from here on it prefers the global guess, and it goes no higher than
/// the second.
const PREFERS_GLOBAL: u8 = 4;
const MOST_PREFERENCE: u8 = 7;
/// Keeps the exits of one block apart from those of its neighbours.
const TARGET_STRIDE: usize = 257;

/// An exit id that changes only after two misses in a row.
#[derive(Clone, Copy, Default)]
struct Guess {
    exit: u8,
    confident: bool,
}

impl Guess {
    /// Learns the exit, and gives what it had guessed.
    fn train(&mut self, exit: u8) -> u8 {
        let guessed = self.exit;
        if !self.confident {
            self.exit = exit;
        }
        self.confident = guessed == exit;
        guessed
    }
}

/// Its length is a power of two, and an index wraps round.
struct Table<T>(Vec<T>);

impl<T: Copy> Table<T> {
    fn new(entries: u64, start: T) -> Table<T> {
        Table(vec![start; entries as usize])
    }

    fn at(&mut self, index: usize) -> &mut T {
        let mask = self.0.len() - 1;
        &mut self.0[index & mask]
    }
}

pub struct Predictor {
    kind: PredictorKind,
    histories: Table<u16>,
    history: usize,
    local: Table<Guess>,
    global: Table<Guess>,
    choices: Table<u8>,
    targets: Table<u64>,
    returns: Table<u64>,
    depth: usize,
}

impl Predictor {
    pub fn new(machine: &Machine) -> Predictor {
        Predictor {
            kind: machine.predictor_kind,
            histories: Table::new(machine.histories, 0),
            history: 0,
            local: Table::new(machine.local_entries, Guess::default()),
            global: Table::new(machine.global_entries, Guess::default()),
            choices: Table::new(machine.global_entries, PREFERS_GLOBAL),
            targets: Table::new(machine.targets, 0),
            returns: Table::new(machine.return_depth, 0),
            depth: 0,
        }
    }

    /// Learns where the block at `address` went. The error is the address predicted in its place.
    pub fn check(&mut self, address: u64, exit: Exit, return_address: u64) -> Result<(), u64> {
        let block = address as usize / CHUNK_BYTES;
        let guessed = self.guess_exit(block, exit.id);
        let entry = |id: u8| block + TARGET_STRIDE * usize::from(id);
        let mut target = *self.targets.at(entry(guessed));
        if exit.opcode == Opcode::Ret {
            self.depth = self.depth.wrapping_sub(1);
            if guessed == exit.id {
                target = *self.returns.at(self.depth);
            }
        } else {
            *self.targets.at(entry(exit.id)) = exit.address;
        }
        match exit.opcode {
            Opcode::Call | Opcode::Callo => {
                *self.returns.at(self.depth) = return_address;
                self.depth = self.depth.wrapping_add(1);
            }
            // The host returns for the block that called it, after the pipeline has drained.
            Opcode::Scall => {
                self.depth = self.depth.wrapping_sub(1);
                return Err(0);
            }
            _ => {}
        }
        let is_right = guessed == exit.id && target == exit.address;
        if is_right || self.kind == PredictorKind::Perfect {
            Ok(())
        } else {
            Err(target)
        }
    }

    /// Learns which exit a block took, and gives the one that was guessed.
    fn guess_exit(&mut self, block: usize, exit: u8) -> u8 {
        let own = self.histories.at(block);
        let shared = self.history ^ block;
        let local = self.local.at(usize::from(*own) ^ block).train(exit);
        let global = self.global.at(shared).train(exit);
        let choice = self.choices.at(shared);
        let takes_global = match self.kind {
            PredictorKind::Local => false,
            PredictorKind::Global => true,
            PredictorKind::Tournament | PredictorKind::Perfect => *choice >= PREFERS_GLOBAL,
        };
        let raised = *choice + u8::from(global == exit);
        *choice = raised
            .saturating_sub(u8::from(local == exit))
            .min(MOST_PREFERENCE);
        *own = *own << 2 ^ u16::from(exit);
        self.history = self.history << 2 ^ usize::from(exit);
        if takes_global { global } else { local }
    }
}
