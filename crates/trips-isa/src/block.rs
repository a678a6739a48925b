//! A block in target form, where each instruction names its consumers.

use std::fmt;

use crate::{BANKS, CHUNK_INSTRUCTIONS, Ending, Form, Opcode, QUEUE_ENTRIES};

/// One of the 128 general registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u8);

impl Register {
    pub const COUNT: usize = 128;
    /// Holds the number of the service at an `scall`.
    pub const SERVICE: Register = Register(0);
    pub const STACK: Register = Register(1);
    pub const RETURN_ADDRESS: Register = Register(2);
    /// The first of eight arguments, and the result.
    pub const ARGUMENT: Register = Register(3);
    pub const CALLEE_SAVED: std::ops::Range<u8> = 12..70;

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    pub fn bank(self) -> usize {
        self.index() % BANKS
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Write = 0,
    Predicate = 1,
    Left = 2,
    Right = 3,
}

impl Slot {
    /// From the low two bits.
    #[inline]
    pub(crate) fn from_bits(bits: u32) -> Slot {
        [Slot::Write, Slot::Predicate, Slot::Left, Slot::Right][bits as usize & 3]
    }
}

/// A slot of the instruction with this number, or the write entry with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub slot: Slot,
    pub number: u8,
}

impl Target {
    /// How many there can be.
    pub const COUNT: usize = 512;

    #[inline]
    pub fn from_index(index: usize) -> Target {
        Target {
            slot: Slot::from_bits(index as u32),
            number: (index >> 2) as u8,
        }
    }

    /// Dense, with the slots of one instruction together.
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.number) << 2 | self.slot as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    None = 0,
    IfFalse = 2,
    IfTrue = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub guard: Guard,
    /// The load/store id, or the exit id.
    pub id: u8,
    /// An immediate, an offset or a constant. An integer operation that has one takes one input
    /// less.
    pub constant: Option<i32>,
    pub targets: [Option<Target>; 3],
}

impl Instruction {
    pub const NOP: Instruction = Instruction::new(Opcode::Nop);

    pub const fn new(opcode: Opcode) -> Instruction {
        Instruction {
            opcode,
            guard: Guard::None,
            id: 0,
            constant: None,
            targets: [None; 3],
        }
    }

    pub fn inputs(&self) -> usize {
        match self.opcode.form() {
            Form::Integer => 2 - usize::from(self.constant.is_some()),
            Form::Float | Form::Store => 2,
            Form::Unary | Form::Load | Form::IndirectBranch | Form::Move3 => 1,
            Form::Constant => usize::from(self.opcode == Opcode::App),
            Form::Nop | Form::Source | Form::DirectBranch => 0,
        }
    }

    /// How many targets its format has room for.
    pub fn capacity(&self) -> usize {
        match self.opcode.form() {
            Form::Move3 => 3,
            Form::Integer => self.inputs(),
            Form::Float | Form::Unary => 2,
            Form::Source | Form::Load | Form::Constant => 1,
            Form::Nop | Form::Store | Form::DirectBranch | Form::IndirectBranch => 0,
        }
    }

    /// The slots that must be filled before it fires.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        [Slot::Left, Slot::Right]
            .into_iter()
            .take(self.inputs())
            .chain((self.guard != Guard::None).then_some(Slot::Predicate))
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> + use<> {
        self.targets.into_iter().flatten()
    }

    /// Its name with the suffixes for an immediate and a guard, as in `addi_t`.
    pub fn mnemonic(&self) -> String {
        let immediate = if self.opcode.form() == Form::Integer && self.constant.is_some() {
            "i"
        } else {
            ""
        };
        let guard = match self.guard {
            Guard::None => "",
            Guard::IfFalse => "_f",
            Guard::IfTrue => "_t",
        };
        format!("{}{immediate}{guard}", self.opcode.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub register: Register,
    pub targets: [Option<Target>; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub reads: [Option<Read>; QUEUE_ENTRIES],
    pub writes: [Option<Register>; QUEUE_ENTRIES],
    /// The load/store ids that belong to stores.
    pub store_mask: u32,
    /// One to four whole chunks, padded with `nop`.
    pub instructions: Vec<Instruction>,
    pub ending: Ending,
}

impl Block {
    /// The instructions that are not padding, with their numbers.
    pub fn numbered(&self) -> impl Iterator<Item = (u8, &Instruction)> + Clone {
        (0..=u8::MAX)
            .zip(&self.instructions)
            .filter(|(_, instruction)| instruction.opcode != Opcode::Nop)
    }
}

/// A place on the chip: the control tile is at (0, 0), register tiles are in row 0, data tiles in
/// column 0, and the execution tiles fill the 4 by 4 grid beside them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub row: u8,
    pub column: u8,
}

impl Tile {
    pub const CONTROL: Tile = Tile { row: 0, column: 0 };

    pub fn of_instruction(number: u8) -> Tile {
        Tile {
            row: 1 + number / CHUNK_INSTRUCTIONS as u8,
            column: 1 + number % 4,
        }
    }

    pub fn of_bank(bank: usize) -> Tile {
        Tile {
            row: 0,
            column: 1 + (bank % BANKS) as u8,
        }
    }

    pub fn of_target(target: Target) -> Tile {
        if target.slot == Slot::Write {
            Tile::of_bank(target.number.into())
        } else {
            Tile::of_instruction(target.number)
        }
    }

    #[inline]
    pub fn hops(self, other: Tile) -> u32 {
        (self.row.abs_diff(other.row) + self.column.abs_diff(other.column)).into()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.slot {
            Slot::Write => write!(f, "W[{}]", self.number),
            Slot::Predicate => write!(f, "N[{},p]", self.number),
            Slot::Left => write!(f, "N[{},0]", self.number),
            Slot::Right => write!(f, "N[{},1]", self.number),
        }
    }
}
