//! What the TRIPS back end and the simulator share: the instruction set with its binary encoding,
//! the rules that a block must obey, the services of the host, and the executable file.
//!
//! The encoding is planum's own, and `docs/trips.md` describes it.

mod block;
mod encoding;
mod ending;
mod executable;
mod opcode;
mod service;
mod verify;

pub use block::{Block, Guard, Instruction, Read, Register, Slot, Target, Tile};
pub use encoding::{CHUNK_BYTES, Field, instruction_offset};
pub use ending::Ending;
pub use executable::{Executable, FunctionSymbol, LineRow, SourceFile};
pub use opcode::{Form, Opcode};
pub use service::{MATH_FUNCTIONS, Service};
pub use verify::{firing_order, verify};

pub const MAX_INSTRUCTIONS: usize = 128;
pub const CHUNK_INSTRUCTIONS: usize = 32;
/// Of reads, and of writes. Entry `q` belongs to bank `q % BANKS`.
pub const QUEUE_ENTRIES: usize = 32;
pub const BANKS: usize = 4;
pub const MAX_MEMORY_IDS: usize = 32;
pub const MAX_EXITS: usize = 8;
/// What the immediate of an I, L or S instruction can hold.
pub const IMMEDIATES: std::ops::Range<i64> = -256..256;
