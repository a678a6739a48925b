//! Blocks as big-endian words: a header chunk, then one to four chunks of instructions.

use crate::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Ending, Form, Guard, Instruction, Opcode, QUEUE_ENTRIES,
    Read, Register, Slot, Target,
};

pub const CHUNK_BYTES: usize = 128;
/// Kept in the header's spare bits, so that a jump into the middle of a block is caught. The number
/// of the block's ending is XORed into it.
const HEADER_MARK: u64 = 0x2b1d_7a95;
/// In the extended opcode, marks an integer operation's immediate form.
const IMMEDIATE_FORM: u32 = 1;
/// In a target of kind 0, tells a write from no target.
const IS_WRITE: u32 = 0x20;

/// Where an instruction lies in its block.
pub fn instruction_offset(number: u8) -> usize {
    CHUNK_BYTES + 4 * usize::from(number)
}

/// The fields that a linker fills in.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Constant,
    /// In chunks, from the one that holds the branch.
    BranchOffset,
}

impl Field {
    /// `None` if the value does not fit.
    pub fn insert(self, word: u32, value: i64) -> Option<u32> {
        match self {
            Field::Constant => {
                Some(word & !(0xffff << 9) | u32::from(u16::try_from(value).ok()?) << 9)
            }
            Field::BranchOffset => (-1 << 19..1 << 19)
                .contains(&value)
                .then_some(word & !0xf_ffff | value as u32 & 0xf_ffff),
        }
    }
}

fn encode_target(target: Option<Target>) -> u32 {
    target.map_or(0, |Target { slot, number }| {
        (slot as u32) << 7 | u32::from(number) | if slot == Slot::Write { IS_WRITE } else { 0 }
    })
}

fn decode_target(bits: u32) -> Option<Target> {
    match Slot::from_bits(bits >> 7) {
        Slot::Write => (bits & IS_WRITE != 0).then_some(Target {
            slot: Slot::Write,
            number: bits as u8 & 31,
        }),
        slot => Some(Target {
            slot,
            number: bits as u8 & 127,
        }),
    }
}

fn signed(bits: u32, width: u32) -> i32 {
    (bits << (32 - width)) as i32 >> (32 - width)
}

impl Instruction {
    fn encode(&self) -> u32 {
        let constant = self.constant.unwrap_or(0) as u32;
        let id = u32::from(self.id);
        let [first, second, _] = self.targets.map(encode_target);
        let guard = (self.guard as u32) << 23;
        let rest = match self.opcode.form() {
            Form::Nop => 0,
            Form::Integer if self.constant.is_some() => {
                guard | IMMEDIATE_FORM << 18 | (constant & 511) << 9 | first
            }
            Form::Integer | Form::Float | Form::Unary => guard | second << 9 | first,
            Form::Source | Form::Load | Form::Store => {
                guard | id << 18 | (constant & 511) << 9 | first
            }
            Form::DirectBranch | Form::IndirectBranch => guard | id << 20 | constant & 0xf_ffff,
            Form::Constant => (constant & 0xffff) << 9 | first,
            Form::Move3 => self.targets().zip([0, 7, 14]).fold(0, |all, (to, at)| {
                all | (to.slot as u32) << 23 | u32::from(to.number) << at
            }),
        };
        (self.opcode as u32) << 25 | rest
    }

    fn decode(word: u32) -> Option<Instruction> {
        let mut instruction = Instruction::new(Opcode::from_number(word >> 25)?);
        let Instruction {
            opcode,
            guard,
            id,
            constant,
            targets,
        } = &mut instruction;
        if opcode.can_be_guarded() {
            *guard = [
                Some(Guard::None),
                None,
                Some(Guard::IfFalse),
                Some(Guard::IfTrue),
            ][word as usize >> 23 & 3]?;
        }
        let first = decode_target(word);
        let immediate = Some(signed(word >> 9, 9));
        match opcode.form() {
            Form::Nop => {}
            Form::Integer if word >> 18 & IMMEDIATE_FORM != 0 => {
                *constant = immediate;
                targets[0] = first;
            }
            Form::Integer | Form::Float | Form::Unary => {
                targets[0] = first;
                targets[1] = decode_target(word >> 9);
            }
            Form::Source => {
                if *opcode == Opcode::Movi {
                    *constant = immediate;
                }
                targets[0] = first;
            }
            Form::Load | Form::Store => {
                *id = (word >> 18) as u8 & 31;
                *constant = immediate;
                targets[0] = first;
            }
            Form::DirectBranch => {
                *id = (word >> 20) as u8 & 7;
                *constant = Some(signed(word, 20));
            }
            Form::IndirectBranch => *id = (word >> 20) as u8 & 7,
            Form::Constant if *opcode == Opcode::Gens => {
                *constant = Some(signed(word >> 9, 16));
                targets[0] = first;
            }
            Form::Constant => {
                *constant = Some((word >> 9) as i32 & 0xffff);
                targets[0] = first;
            }
            Form::Move3 => {
                *targets = [0, 7, 14].map(|at| {
                    Some(Target {
                        slot: Slot::from_bits(word >> 23),
                        number: (word >> at) as u8 & 127,
                    })
                })
            }
        }
        Some(instruction)
    }
}

/// A queue entry's register: a valid bit and five bits, since the entry gives the bank.
fn encode_register(register: Option<Register>) -> u32 {
    register.map_or(0, |register| 0x20 | (register.index() / BANKS) as u32)
}

fn decode_register(bits: u32, entry: usize) -> Option<Register> {
    (bits & 0x20 != 0).then_some(Register(
        ((bits as usize & 31) * BANKS + entry % BANKS) as u8,
    ))
}

impl Block {
    pub fn size(&self) -> usize {
        CHUNK_BYTES + 4 * self.instructions.len()
    }

    /// Header word `q` holds two spare bits, write entry `q` and read entry `q`. Together the spare
    /// bits hold the mark, the number of chunks and the store mask.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let spare = (HEADER_MARK ^ self.ending as u64) << 34
            | ((self.instructions.len() / CHUNK_INSTRUCTIONS - 1) as u64) << 32
            | u64::from(self.store_mask);
        let header = (0..QUEUE_ENTRIES).map(|entry| {
            let [first, second] =
                self.reads[entry].map_or([0; 2], |read| read.targets.map(encode_target));
            let registers = encode_register(self.writes[entry]) << 6
                | encode_register(self.reads[entry].map(|read| read.register));
            ((spare >> (2 * entry)) as u32) << 30 | registers << 18 | second << 9 | first
        });
        out.extend(
            header
                .chain(self.instructions.iter().map(Instruction::encode))
                .flat_map(u32::to_be_bytes),
        );
    }

    /// The block at the start of `bytes`.
    pub fn decode(bytes: &[u8]) -> Result<Block, String> {
        let (words, _) = bytes.as_chunks::<4>();
        let mut block = Block::default();
        let mut spare = 0;
        let header = words
            .get(..QUEUE_ENTRIES)
            .ok_or("the code ends within a block's header")?;
        for (entry, word) in header.iter().copied().map(u32::from_be_bytes).enumerate() {
            spare |= u64::from(word >> 30) << (2 * entry);
            block.writes[entry] = decode_register(word >> 24, entry);
            block.reads[entry] = decode_register(word >> 18, entry).map(|register| Read {
                register,
                targets: [word, word >> 9].map(decode_target),
            });
        }
        let ending = Ending::ALL.get((spare >> 34 ^ HEADER_MARK) as usize);
        block.ending = *ending.ok_or("no block starts here")?;
        block.store_mask = spare as u32;
        let count = (1 + (spare >> 32 & 3) as usize) * CHUNK_INSTRUCTIONS;
        for (number, &word) in words[QUEUE_ENTRIES..]
            .get(..count)
            .ok_or("the code ends within a block")?
            .iter()
            .enumerate()
        {
            block.instructions.push(
                Instruction::decode(u32::from_be_bytes(word))
                    .ok_or_else(|| format!("N[{number}] is no instruction"))?,
            );
        }
        Ok(block)
    }
}
