//! Checks that a block gives each output exactly once, however its tests come out.

use crate::{
    Block, Form, Guard, Instruction, MAX_INSTRUCTIONS, MAX_MEMORY_IDS, Opcode, Register, Slot,
    Target,
};

/// A set of outcomes, with a bit for each.
type Outcomes = u64;
const ALL: Outcomes = Outcomes::MAX;

/// Each round tries 64 outcomes at once, one in each bit of a word. That is every outcome of up to
/// ten tests, and a sample if there are more.
const ROUNDS: u64 = 16;

/// The outcomes in which a slot has a token, in which that is null, and in which its lowest bit is
/// set.
#[derive(Clone, Copy, Default)]
struct Tokens {
    present: Outcomes,
    null: Outcomes,
    odd: Outcomes,
}

/// The value of the `index`th unknown in each outcome of a round.
fn unknown(index: u64, round: u64) -> Outcomes {
    match index {
        0..6 => u64::MAX / ((1 << (1 << index)) + 1),
        6..10 => (round >> (index - 6) & 1).wrapping_neg(),
        _ => (0..3).fold(index << 8 | round, |bits, _| {
            (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        }),
    }
}

/// Whether each instruction's result reaches a predicate slot, perhaps through moves.
fn deciders(block: &Block, order: &[u8]) -> [bool; MAX_INSTRUCTIONS] {
    let mut decides = [false; MAX_INSTRUCTIONS];
    for &number in order.iter().rev() {
        decides[usize::from(number)] = block.instructions[usize::from(number)]
            .targets()
            .any(|target| reaches_predicate(block, &decides, target));
    }
    decides
}

fn reaches_predicate(block: &Block, decides: &[bool], target: Target) -> bool {
    let number = usize::from(target.number);
    target.slot == Slot::Predicate
        || (target.slot == Slot::Left
            && decides[number]
            && matches!(
                block.instructions[number].opcode,
                Opcode::Mov | Opcode::Mov3
            ))
}

/// `order` has each instruction after its producers.
pub(super) fn check(block: &Block, order: &[u8]) -> Result<(), String> {
    let decides = deciders(block, order);
    for round in 0..ROUNDS {
        let mut trial = Trial {
            block,
            decides: &decides,
            round,
            unknowns: 0,
            slots: [Tokens::default(); Target::COUNT],
            branched: 0,
            accessed: [0; MAX_MEMORY_IDS],
        };
        trial.read_registers()?;
        for &number in order {
            trial.fire(number)?;
        }
        trial.check_outputs()?;
    }
    Ok(())
}

/// One round.
struct Trial<'a> {
    block: &'a Block,
    decides: &'a [bool],
    round: u64,
    /// How many unknowns have been given values.
    unknowns: u64,
    slots: [Tokens; Target::COUNT],
    /// Where a branch has fired, and where each load/store id has.
    branched: Outcomes,
    accessed: [Outcomes; MAX_MEMORY_IDS],
}

impl Trial<'_> {
    fn new_unknown(&mut self) -> Outcomes {
        self.unknowns += 1;
        unknown(self.unknowns - 1, self.round)
    }

    fn tokens(&self, slot: Slot, number: u8) -> Tokens {
        self.slots[Target { slot, number }.index()]
    }

    fn read_registers(&mut self) -> Result<(), String> {
        // A register that is read twice gives the same value both times.
        let mut lowest_bits = [None; Register::COUNT];
        for read in self.block.reads.iter().flatten() {
            for &target in read.targets.iter().flatten() {
                let mut tokens = Tokens {
                    present: ALL,
                    ..Tokens::default()
                };
                if reaches_predicate(self.block, self.decides, target) {
                    let lowest_bit = &mut lowest_bits[read.register.index()];
                    tokens.odd = *lowest_bit.get_or_insert_with(|| self.new_unknown());
                }
                self.deliver(target, tokens)?;
            }
        }
        Ok(())
    }

    fn fire(&mut self, number: u8) -> Result<(), String> {
        let instruction = &self.block.instructions[usize::from(number)];
        let result = self.result_of(number, instruction);
        if instruction.opcode.is_branch() {
            ensure!(
                self.branched & result.present == 0,
                "N[{number}] can fire beside another branch"
            );
            ensure!(result.null == 0, "N[{number}] can branch to a null");
            self.branched |= result.present;
        } else if matches!(instruction.opcode.form(), Form::Load | Form::Store) {
            let id = instruction.id;
            let accessed = &mut self.accessed[usize::from(id)];
            ensure!(
                *accessed & result.present == 0,
                "load/store id {id} can fire twice"
            );
            *accessed |= result.present;
        }
        for target in instruction.targets() {
            self.deliver(target, result)?;
        }
        Ok(())
    }

    fn result_of(&mut self, number: u8, instruction: &Instruction) -> Tokens {
        let mut present = ALL;
        let mut null = if instruction.opcode == Opcode::Null {
            ALL
        } else {
            0
        };
        for slot in instruction.slots() {
            present &= self.tokens(slot, number).present;
            null |= self.tokens(slot, number).null;
        }
        let odd = match instruction.opcode {
            Opcode::Mov | Opcode::Mov3 => self.tokens(Slot::Left, number).odd,
            Opcode::Movi | Opcode::Gens | Opcode::Genu => {
                (instruction.constant.unwrap_or(0) as u64 & 1).wrapping_neg()
            }
            _ if self.decides[usize::from(number)] => self.new_unknown(),
            _ => 0,
        };
        Tokens {
            present,
            null: null & present,
            odd,
        }
    }

    fn deliver(&mut self, target: Target, mut tokens: Tokens) -> Result<(), String> {
        if target.slot == Slot::Predicate {
            ensure!(tokens.null == 0, "a null can reach {target}");
            let guard = self.block.instructions[usize::from(target.number)].guard;
            tokens.present &= if guard == Guard::IfTrue {
                tokens.odd
            } else {
                !tokens.odd
            };
        }
        let slot = &mut self.slots[target.index()];
        ensure!(
            slot.present & tokens.present == 0,
            "{target} can get two tokens"
        );
        slot.present |= tokens.present;
        slot.null |= tokens.null;
        slot.odd |= tokens.odd & tokens.present;
        Ok(())
    }

    fn check_outputs(&self) -> Result<(), String> {
        ensure!(self.branched == ALL, "it can end with no branch");
        for (id, &accessed) in self.accessed.iter().enumerate() {
            let is_store = self.block.store_mask >> id & 1 != 0;
            ensure!(!is_store || accessed == ALL, "store id {id} may never fire");
        }
        for (number, write) in (0..).zip(&self.block.writes) {
            let is_fed = self.tokens(Slot::Write, number).present == ALL;
            ensure!(write.is_none() || is_fed, "W[{number}] may get no token");
        }
        Ok(())
    }
}
