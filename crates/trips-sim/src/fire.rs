//! Runs one block: fires its instructions, checks its outputs, and commits them.
//!
//! An instruction that faults only sends on a poisoned token. The fault is taken if poison reaches
//! an output, which is what makes it safe to load or divide before a guard is known.

use planum_trips_isa::{Form, Opcode, Register, Slot, Target};

use crate::clock::{Clock, Exit, NULL, POISON, PRESENT};
use crate::decoded::{Decoded, Routes, Step};
use crate::memory::Memory;

/// What stopped a block.
pub struct Fault {
    /// The number of the instruction at fault, if it is one.
    pub instruction: Option<u8>,
    pub message: String,
}

impl Fault {
    fn at(number: u8, message: impl std::fmt::Display) -> Fault {
        Fault {
            instruction: Some(number),
            message: format!("N[{number}] {message}"),
        }
    }

    fn of_block(message: String) -> Fault {
        Fault {
            instruction: None,
            message,
        }
    }
}

/// A store that waits for its block to commit, as bits of the aligned word around it.
#[derive(Clone, Copy)]
struct Pending {
    id: u8,
    address: u64,
    mask: u64,
    bits: u64,
}

pub struct Core {
    pub registers: [u64; Register::COUNT],
    pub memory: Memory,
    /// A poisoned token's value is the number of the instruction that faulted.
    values: [u64; Target::COUNT],
    states: [u8; Target::COUNT],
    stores: Vec<Pending>,
    /// A slot that got two tokens.
    flooded: Option<u16>,
}

/// Where an access lies in its word: the shift, and the mask before shifting.
#[inline]
fn lane(address: u64, size: u64) -> (u64, u64) {
    (8 * (8 - size - (address & 7)), u64::MAX >> (64 - 8 * size))
}

impl Core {
    pub fn new(memory: Memory) -> Core {
        Core {
            registers: [0; Register::COUNT],
            memory,
            values: [0; Target::COUNT],
            states: [0; Target::COUNT],
            stores: Vec::new(),
            flooded: None,
        }
    }

    #[inline]
    pub fn run(&mut self, block: &Decoded, clock: &mut impl Clock) -> Result<Exit, Fault> {
        self.states.fill(0);
        self.stores.clear();
        clock.fetch(block);
        for (register, routes) in &block.reads {
            clock.read(*register);
            self.send(routes, self.registers[register.index()], PRESENT, clock);
        }
        let mut exit = None;
        let mut stored = 0u32;
        for step in &block.steps {
            let first = usize::from(step.number & 127) * 4;
            let states = u32::from_le_bytes([
                0,
                self.states[first + 1],
                self.states[first + 2],
                self.states[first + 3],
            ]);
            if states & step.needs != step.needs {
                continue;
            }
            clock.issue(step);
            let left = self.values[first + Slot::Left as usize];
            let right = self.values[first + Slot::Right as usize];
            let operand = if step.has_constant {
                step.constant
            } else {
                right
            };
            if states == step.needs
                && let Some(value) = step.opcode.evaluate(left, operand)
            {
                self.send(&step.routes, value, PRESENT, clock);
                continue;
            }
            let flags = states
                .to_le_bytes()
                .into_iter()
                .fold(PRESENT, |flags, state| flags | state);
            match step.form {
                Form::Store => self.store(block, step, flags, &mut stored, clock)?,
                Form::DirectBranch | Form::IndirectBranch if flags != PRESENT => {
                    return Err(self.bad_output(block, step));
                }
                Form::DirectBranch | Form::IndirectBranch => {
                    let address = if step.has_constant {
                        step.constant
                    } else {
                        left
                    };
                    if exit
                        .replace(Exit {
                            opcode: step.opcode,
                            id: step.id,
                            number: step.number,
                            address,
                        })
                        .is_some()
                    {
                        return Err(Fault::at(step.number, "is the second branch to fire"));
                    }
                    clock.branch();
                }
                _ => {
                    let (value, state) = self.unusual(block, step, flags, clock);
                    self.send(&step.routes, value, state, clock);
                }
            }
        }
        self.commit(block, exit, stored, clock)
    }

    #[inline(always)]
    fn send(&mut self, routes: &Routes, value: u64, state: u8, clock: &mut impl Clock) {
        // A poisoned predicate counts as false.
        let truth = if state & POISON == 0 { value & 1 } else { 0 };
        for route in routes
            .get()
            .iter()
            .filter(|route| route.ignores >> truth & 1 == 0)
        {
            let slot = usize::from(route.slot) % Target::COUNT;
            if self.states[slot] != 0 {
                self.flooded = Some(route.slot);
            }
            (self.values[slot], self.states[slot]) = (value, state);
            clock.arrive(*route, value, state);
        }
    }

    /// The token of a load, or of any instruction that meets or makes a null or poison.
    #[inline]
    fn unusual(
        &self,
        block: &Decoded,
        step: &Step,
        flags: u8,
        clock: &mut impl Clock,
    ) -> (u64, u8) {
        let poisoned = (step.number.into(), PRESENT | POISON);
        match step.opcode {
            _ if flags & POISON != 0 => (self.culprit(step).unwrap_or_default(), PRESENT | POISON),
            _ if flags & NULL != 0 => (0, PRESENT | NULL),
            Opcode::Null => (0, PRESENT | NULL),
            Opcode::Mfpc => (block.address, PRESENT),
            _ if step.form == Form::Load => self
                .load(step, clock)
                .map_or(poisoned, |value| (value, PRESENT)),
            _ => poisoned,
        }
    }

    #[inline]
    fn address(&self, step: &Step) -> u64 {
        self.values[Target {
            slot: Slot::Left,
            number: step.number,
        }
        .index()]
        .wrapping_add(step.constant)
    }

    #[inline]
    fn load(&self, step: &Step, clock: &mut impl Clock) -> Option<u64> {
        let address = self.address(step);
        let size = step.opcode.access_bytes();
        if !self.memory.allows(address, size, false) {
            return None;
        }
        clock.load(address);
        let earlier = self
            .stores
            .iter()
            .filter(|store| store.address == address & !7 && store.id < step.id);
        let word = earlier.fold(self.memory.word(address), |word, store| {
            word & !store.mask | store.bits
        });
        let (shift, mask) = lane(address, size);
        let value = word >> shift & mask;
        Some(match step.opcode {
            Opcode::Lbs => value as i8 as u64,
            Opcode::Lhs => value as i16 as u64,
            Opcode::Lws => value as i32 as u64,
            _ => value,
        })
    }

    #[inline]
    fn store(
        &mut self,
        block: &Decoded,
        step: &Step,
        flags: u8,
        stored: &mut u32,
        clock: &mut impl Clock,
    ) -> Result<(), Fault> {
        if *stored >> step.id & 1 != 0 {
            let message = format!("is the second store with id {} to fire", step.id);
            return Err(Fault::at(step.number, message));
        }
        *stored |= 1 << step.id;
        let address = self.address(step);
        let size = step.opcode.access_bytes();
        if flags == PRESENT | NULL {
            clock.store(None);
            return Ok(());
        }
        if flags != PRESENT || !self.memory.allows(address, size, true) {
            return Err(self.bad_output(block, step));
        }
        clock.store(Some(address));
        let ((shift, mask), value) = (
            lane(address, size),
            self.values[Target {
                slot: Slot::Right,
                number: step.number,
            }
            .index()],
        );
        let at = self
            .stores
            .iter()
            .rposition(|store| store.id < step.id)
            .map_or(0, |before| before + 1);
        self.stores.insert(
            at,
            Pending {
                id: step.id,
                address: address & !7,
                mask: mask << shift,
                bits: (value & mask) << shift,
            },
        );
        Ok(())
    }

    #[inline]
    fn commit(
        &mut self,
        block: &Decoded,
        exit: Option<Exit>,
        stored: u32,
        clock: &mut impl Clock,
    ) -> Result<Exit, Fault> {
        let state = |entry: u8| {
            self.states[Target {
                slot: Slot::Write,
                number: entry,
            }
            .index()]
        };
        let is_whole = self.flooded.is_none()
            && stored == block.store_mask
            && block
                .writes
                .iter()
                .all(|&(_, entry)| state(entry) & !NULL == PRESENT);
        let exit = match exit {
            Some(exit) if is_whole => exit,
            _ => return Err(self.incomplete(block, exit, stored)),
        };
        for &(register, entry) in &block.writes {
            let slot = Target {
                slot: Slot::Write,
                number: entry,
            }
            .index();
            let is_null = self.states[slot] & NULL != 0;
            if !is_null {
                self.registers[register.index()] = self.values[slot];
            }
            clock.write(register, slot, is_null);
        }
        for store in &self.stores {
            self.memory.set_word(
                store.address,
                self.memory.word(store.address) & !store.mask | store.bits,
            );
        }
        clock.commit(
            block,
            exit,
            self.registers[Register::RETURN_ADDRESS.index()],
        );
        Ok(exit)
    }

    /// The number of the instruction whose poison has reached `step`.
    fn culprit(&self, step: &Step) -> Option<u64> {
        let slots = [Slot::Predicate, Slot::Left, Slot::Right].map(|slot| {
            Target {
                slot,
                number: step.number,
            }
            .index()
        });
        slots
            .into_iter()
            .find(|&slot| self.states[slot] & POISON != 0)
            .map(|slot| self.values[slot])
    }

    #[cold]
    fn bad_output(&self, block: &Decoded, step: &Step) -> Fault {
        self.fault(block, self.culprit(step).unwrap_or(step.number.into()))
    }

    #[cold]
    fn fault(&self, block: &Decoded, number: u64) -> Fault {
        let Some(step) = block
            .steps
            .iter()
            .find(|step| u64::from(step.number) == number)
        else {
            return Fault::of_block("a fault".into());
        };
        let address = self.address(step);
        let why = match step.form {
            Form::Load | Form::Store if address & (step.opcode.access_bytes() - 1) != 0 => {
                format!("{address:#x} is misaligned")
            }
            Form::Load => format!("{address:#x} cannot be read"),
            Form::Store => format!("{address:#x} cannot be written"),
            Form::Integer => "division by zero".into(),
            _ => "it was given a null".into(),
        };
        Fault::at(step.number, format_args!("{}: {why}", step.opcode.name()))
    }

    #[cold]
    fn incomplete(&self, block: &Decoded, exit: Option<Exit>, stored: u32) -> Fault {
        if let Some(slot) = self.flooded {
            return Fault::of_block(format!(
                "{} got two tokens",
                Target::from_index(slot.into())
            ));
        }
        let mut missing = Vec::new();
        for &(register, number) in &block.writes {
            let slot = Target {
                slot: Slot::Write,
                number,
            }
            .index();
            if self.states[slot] & POISON != 0 {
                return self.fault(block, self.values[slot]);
            }
            missing.extend(
                (self.states[slot] == 0).then(|| format!("W[{number}] (G[{}])", register.0)),
            );
        }
        missing.extend(
            (0..32)
                .filter(|id| (block.store_mask & !stored) >> id & 1 != 0)
                .map(|id| format!("store id {id}")),
        );
        missing.extend(exit.is_none().then(|| "a branch".into()));
        Fault::of_block(format!("it stalled, waiting for {}", missing.join(", ")))
    }
}
