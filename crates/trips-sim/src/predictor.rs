//! Predicts the next block: a tournament of local and global history picks the exit, and a target
//! buffer or the return stack gives its address. The table sizes are recalled, and unverified.

use planum_trips_isa::{CHUNK_BYTES, Opcode};

use crate::fire::Exit;

const HISTORIES: usize = 512;
const LOCAL_ENTRIES: usize = 1024;
const GLOBAL_ENTRIES: usize = 4096;
const TARGETS: usize = 2048;
const RETURN_DEPTH: usize = 128;

/// An exit id that changes only after two misses in a row.
#[derive(Clone, Copy, Default)]
struct Guess {
    exit: u8,
    confident: bool,
}

impl Guess {
    /// Learns the exit, and says whether it had it right.
    fn train(&mut self, exit: u8) -> bool {
        let right = self.exit == exit;
        *self = Guess {
            exit: if self.confident { self.exit } else { exit },
            confident: right,
        };
        right
    }
}

pub struct Predictor {
    histories: Vec<u16>,
    history: usize,
    local: Vec<Guess>,
    global: Vec<Guess>,
    /// Saturating counters; 4 and above prefer the global guess.
    choices: Vec<u8>,
    targets: Vec<u64>,
    returns: [u64; RETURN_DEPTH],
    depth: usize,
}

impl Predictor {
    pub fn new() -> Predictor {
        Predictor {
            histories: vec![0; HISTORIES],
            history: 0,
            local: vec![Guess::default(); LOCAL_ENTRIES],
            global: vec![Guess::default(); GLOBAL_ENTRIES],
            choices: vec![4; GLOBAL_ENTRIES],
            targets: vec![0; TARGETS],
            returns: [0; RETURN_DEPTH],
            depth: 0,
        }
    }

    /// Learns where the block at `address` went, and says whether that was predicted.
    pub fn predicts(&mut self, address: u64, exit: Exit, return_address: u64) -> bool {
        let block = address as usize / CHUNK_BYTES;
        let (own, shared) = (
            &mut self.histories[block % HISTORIES],
            (self.history ^ block) % GLOBAL_ENTRIES,
        );
        let local = self.local[(usize::from(*own) ^ block) % LOCAL_ENTRIES].train(exit.id);
        let (global, choice) = (
            self.global[shared].train(exit.id),
            &mut self.choices[shared],
        );
        let has_exit = if *choice >= 4 { global } else { local };
        *choice = (*choice + u8::from(global))
            .saturating_sub(local.into())
            .min(7);
        *own = *own << 2 ^ u16::from(exit.id);
        self.history = self.history << 2 ^ usize::from(exit.id);

        let target = if exit.opcode == Opcode::Ret {
            self.depth = self.depth.wrapping_sub(1);
            self.returns[self.depth % RETURN_DEPTH]
        } else {
            std::mem::replace(
                &mut self.targets[(block + 257 * usize::from(exit.id)) % TARGETS],
                exit.address,
            )
        };
        match exit.opcode {
            Opcode::Call | Opcode::Callo => {
                self.returns[self.depth % RETURN_DEPTH] = return_address;
                self.depth = self.depth.wrapping_add(1);
            }
            // The host returns for the block that called it, after the pipeline has drained.
            Opcode::Scall => self.depth = self.depth.wrapping_sub(1),
            _ => {}
        }
        has_exit && target == exit.address && exit.opcode != Opcode::Scall
    }
}
