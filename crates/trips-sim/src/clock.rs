//! What the core tells of a block as it runs it.

use planum_trips_isa::{Opcode, Register};

use crate::decoded::{Decoded, Route, Step};

/// The state of a slot is a byte of these flags.
pub const PRESENT: u8 = 1;
pub const NULL: u8 = 2;
pub const POISON: u8 = 4;

/// The branch that fired.
#[derive(Clone, Copy)]
pub struct Exit {
    pub opcode: Opcode,
    pub id: u8,
    /// The number of its instruction.
    pub number: u8,
    pub address: u64,
}

/// What happens in a block, in the order it happens. `()` ignores it all.
pub trait Clock {
    fn fetch(&mut self, _block: &Decoded) {}
    fn read(&mut self, _register: Register) {}
    fn issue(&mut self, _step: &Step) {}
    /// The latest read or instruction sends its token.
    fn arrive(&mut self, _route: Route, _value: u64, _state: u8) {}
    fn load(&mut self, _address: u64) {}
    /// A store of a null has no address.
    fn store(&mut self, _address: Option<u64>) {}
    fn branch(&mut self) {}
    fn write(&mut self, _register: Register, _slot: usize, _is_null: bool) {}
    fn commit(&mut self, _block: &Decoded, _exit: Exit, _return_address: u64) {}
}

impl Clock for () {}
