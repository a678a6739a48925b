//! Checks a finished block against the rules of the architecture. It knows nothing of the compiler.

use crate::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Form, Guard, IMMEDIATES, Instruction, MAX_EXITS,
    MAX_INSTRUCTIONS, MAX_MEMORY_IDS, Opcode, QUEUE_ENTRIES, Register, Slot, Target,
};

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

/// Checks the block's structure, and then its outputs under the outcomes of its tests.
pub fn verify(block: &Block) -> Result<(), String> {
    let order = firing_order(block)?;
    (0..OUTCOME_ROUNDS).try_for_each(|round| check_outcomes(block, &order, round))
}

/// Checks the block's structure, and lists its instructions so that each follows its producers, and
/// each load follows the stores with lower ids.
pub fn firing_order(block: &Block) -> Result<Vec<u8>, String> {
    let count = block.instructions.len();
    ensure!(
        (1..=MAX_INSTRUCTIONS).contains(&count) && count.is_multiple_of(CHUNK_INSTRUCTIONS),
        "it has {count} instructions"
    );
    check_queues(block)?;
    block.numbered().try_for_each(|(number, instruction)| {
        check_fields(instruction).map_err(|why| format!("N[{number}] {why}"))
    })?;
    check_ids(block)?;
    check_targets(block)?;
    sort(block)
}

fn check_queues(block: &Block) -> Result<(), String> {
    for entry in 0..QUEUE_ENTRIES {
        for register in block.reads[entry]
            .map(|read| read.register)
            .into_iter()
            .chain(block.writes[entry])
        {
            ensure!(
                register.bank() == entry % BANKS,
                "G[{}] is not in the bank of entry {entry}",
                register.0
            );
        }
        if let Some(register) = block.writes[entry] {
            ensure!(
                !block.writes[..entry].contains(&Some(register)),
                "G[{}] is written twice",
                register.0
            );
        }
    }
    Ok(())
}

fn check_fields(instruction: &Instruction) -> Result<(), String> {
    let (opcode, targets) = (instruction.opcode, instruction.targets().count());
    let constants = match opcode.form() {
        Form::Constant if opcode == Opcode::Gens => -0x8000..0x8000,
        Form::Constant => 0..0x1_0000,
        Form::DirectBranch => -1 << 19..1 << 19,
        _ => IMMEDIATES,
    };
    ensure!(
        constants.contains(&instruction.constant.unwrap_or(0).into()),
        "has a constant that does not fit"
    );
    ensure!(targets <= instruction.capacity(), "has too many targets");
    ensure!(
        instruction.guard == Guard::None || opcode.can_be_guarded(),
        "cannot be guarded"
    );
    let is_uniform = || {
        targets == 3
            && instruction
                .targets()
                .all(|target| Some(target.slot) == instruction.targets[0].map(|first| first.slot))
    };
    ensure!(
        opcode != Opcode::Mov3 || is_uniform(),
        "needs three targets of one kind"
    );
    Ok(())
}

fn check_ids(block: &Block) -> Result<(), String> {
    let (mut loads, mut stores, mut exits) = (0u32, 0u32, 0u32);
    for (number, &Instruction { opcode, id, .. }) in block.numbered() {
        if opcode.is_branch() {
            ensure!(
                usize::from(id) < MAX_EXITS && exits >> id & 1 == 0,
                "N[{number}] has exit id {id}, which is taken or too high"
            );
            exits |= 1 << id;
        } else if matches!(opcode.form(), Form::Load | Form::Store) {
            ensure!(
                usize::from(id) < MAX_MEMORY_IDS,
                "N[{number}] has load/store id {id}"
            );
            *(if opcode.form() == Form::Load {
                &mut loads
            } else {
                &mut stores
            }) |= 1 << id;
        }
    }
    ensure!(
        stores == block.store_mask,
        "its store mask is {:#x}, not {stores:#x}",
        block.store_mask
    );
    ensure!(
        loads & stores == 0,
        "a load and a store share id {}",
        (loads & stores).trailing_zeros()
    );
    let calls = block
        .numbered()
        .any(|(_, instruction)| matches!(instruction.opcode, Opcode::Call | Opcode::Callo));
    ensure!(
        !calls
            || block
                .writes
                .contains(&Some(crate::Register::RETURN_ADDRESS)),
        "it calls without writing the return address"
    );
    Ok(())
}

fn read_targets(block: &Block) -> impl Iterator<Item = Target> {
    block
        .reads
        .iter()
        .flatten()
        .flat_map(|read| read.targets)
        .flatten()
}

fn check_targets(block: &Block) -> Result<(), String> {
    let slots = block.numbered().flat_map(|(number, instruction)| {
        instruction.slots().map(move |slot| Target { slot, number })
    });
    let writes = (0..)
        .zip(&block.writes)
        .filter(|(_, write)| write.is_some())
        .map(|(number, _)| Target {
            slot: Slot::Write,
            number,
        });
    let wanted: Vec<Target> = slots.chain(writes).collect();
    let (mut exists, mut fed) = ([false; Target::COUNT], [false; Target::COUNT]);
    wanted
        .iter()
        .for_each(|target| exists[target.index()] = true);
    for target in read_targets(block).chain(
        block
            .numbered()
            .flat_map(|(_, instruction)| instruction.targets()),
    ) {
        ensure!(
            exists.get(target.index()) == Some(&true),
            "there is no {target}"
        );
        fed[target.index()] = true;
    }
    wanted
        .iter()
        .find(|target| !fed[target.index()])
        .map_or(Ok(()), |target| Err(format!("nothing feeds {target}")))
}

fn sort(block: &Block) -> Result<Vec<u8>, String> {
    let successors = |instruction: &Instruction| {
        let (is_store, id) = (instruction.opcode.form() == Form::Store, instruction.id);
        let later_loads = block
            .numbered()
            .take_while(move |_| is_store)
            .filter(move |(_, other)| other.opcode.form() == Form::Load && other.id > id);
        instruction
            .targets()
            .filter(|target| target.slot != Slot::Write)
            .map(|target| target.number)
            .chain(later_loads.map(|(number, _)| number))
    };
    let mut waiting = [0u32; MAX_INSTRUCTIONS];
    block
        .numbered()
        .flat_map(|(_, instruction)| successors(instruction))
        .for_each(|number| waiting[usize::from(number)] += 1);
    let mut order: Vec<u8> = block
        .numbered()
        .map(|(number, _)| number)
        .filter(|&number| waiting[usize::from(number)] == 0)
        .collect();
    let mut next = 0;
    while let Some(&number) = order.get(next) {
        next += 1;
        for successor in successors(&block.instructions[usize::from(number)]) {
            waiting[usize::from(successor)] -= 1;
            order.extend((waiting[usize::from(successor)] == 0).then_some(successor));
        }
    }
    waiting
        .iter()
        .position(|&count| count > 0)
        .map_or(Ok(order), |number| {
            Err(format!("N[{number}] waits on a cycle"))
        })
}

/// Each round tries 64 outcomes at once, one in each bit of a word. That is every outcome of up to
/// ten tests, and a sample if there are more.
const OUTCOME_ROUNDS: u64 = 16;

/// The outcomes in which a slot has a token, in which that is null, and in which its lowest bit is
/// set.
#[derive(Clone, Copy, Default)]
struct Tokens {
    present: u64,
    null: u64,
    odd: u64,
}

/// The value of the `index`th unknown in each outcome of a round.
fn unknown(index: u64, round: u64) -> u64 {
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

fn check_outcomes(block: &Block, order: &[u8], round: u64) -> Result<(), String> {
    let (decides, mut unknowns) = (deciders(block, order), 0..);
    let mut fresh = |decides: bool| {
        if decides {
            unknown(unknowns.next().unwrap_or_default(), round)
        } else {
            0
        }
    };
    let mut slots = [Tokens::default(); Target::COUNT];
    // A register that is read twice gives the same value both times.
    let mut lowest_bits = [None; Register::COUNT];
    for read in block.reads.iter().flatten() {
        for &target in read.targets.iter().flatten() {
            let mut odd = 0;
            if reaches_predicate(block, &decides, target) {
                odd = *lowest_bits[read.register.index()].get_or_insert_with(|| fresh(true));
            }
            deliver(
                block,
                &mut slots,
                target,
                Tokens {
                    present: u64::MAX,
                    null: 0,
                    odd,
                },
            )?;
        }
    }
    let (mut branched, mut accessed) = (0, [0; MAX_MEMORY_IDS]);
    for &number in order {
        let instruction = &block.instructions[usize::from(number)];
        let inputs = || {
            instruction
                .slots()
                .map(|slot| slots[Target { slot, number }.index()])
        };
        let present = inputs().fold(u64::MAX, |all, input| all & input.present);
        let null = inputs().fold(
            if instruction.opcode == Opcode::Null {
                u64::MAX
            } else {
                0
            },
            |any, input| any | input.null,
        ) & present;
        let odd = match instruction.opcode {
            Opcode::Mov | Opcode::Mov3 => {
                slots[Target {
                    slot: Slot::Left,
                    number,
                }
                .index()]
                .odd
            }
            Opcode::Movi | Opcode::Gens | Opcode::Genu => {
                (instruction.constant.unwrap_or(0) as u64 & 1).wrapping_neg()
            }
            _ => fresh(decides[usize::from(number)]),
        };
        if instruction.opcode.is_branch() {
            ensure!(
                branched & present == 0,
                "N[{number}] can fire beside another branch"
            );
            ensure!(null == 0, "N[{number}] can branch to a null");
            branched |= present;
        } else if matches!(instruction.opcode.form(), Form::Load | Form::Store) {
            let accessed = &mut accessed[usize::from(instruction.id)];
            ensure!(
                *accessed & present == 0,
                "load/store id {} can fire twice",
                instruction.id
            );
            *accessed |= present;
        }
        instruction.targets().try_for_each(|target| {
            deliver(block, &mut slots, target, Tokens { present, null, odd })
        })?;
    }
    ensure!(branched == u64::MAX, "it can end with no branch");
    for (id, &accessed) in accessed.iter().enumerate() {
        ensure!(
            block.store_mask >> id & 1 == 0 || accessed == u64::MAX,
            "store id {id} may never fire"
        );
    }
    for (number, _) in (0..)
        .zip(&block.writes)
        .filter(|(_, write)| write.is_some())
    {
        ensure!(
            slots[Target {
                slot: Slot::Write,
                number
            }
            .index()]
            .present
                == u64::MAX,
            "W[{number}] may get no token"
        );
    }
    Ok(())
}

fn deliver(
    block: &Block,
    slots: &mut [Tokens],
    target: Target,
    mut tokens: Tokens,
) -> Result<(), String> {
    if target.slot == Slot::Predicate {
        ensure!(tokens.null == 0, "a null can reach {target}");
        tokens.present &= if block.instructions[usize::from(target.number)].guard == Guard::IfTrue {
            tokens.odd
        } else {
            !tokens.odd
        };
    }
    let slot = &mut slots[target.index()];
    ensure!(
        slot.present & tokens.present == 0,
        "{target} can get two tokens"
    );
    *slot = Tokens {
        present: slot.present | tokens.present,
        null: slot.null | tokens.null,
        odd: slot.odd | tokens.odd & tokens.present,
    };
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Read, Register};

    fn to(slot: Slot, number: u8) -> Option<Target> {
        Some(Target { slot, number })
    }

    /// Writes `g3 + 1` if `g3` is negative, and branches either way.
    fn sample() -> Block {
        let make = |opcode, guard, id, constant, targets| Instruction {
            opcode,
            guard,
            id,
            constant,
            targets,
        };
        let mut block = Block::default();
        block.reads[3] = Some(Read {
            register: Register(3),
            targets: [to(Slot::Left, 0), to(Slot::Left, 2)],
        });
        block.writes[3] = Some(Register(3));
        block.instructions = vec![
            make(
                Opcode::Tlt,
                Guard::None,
                0,
                Some(0),
                [to(Slot::Left, 1), None, None],
            ),
            make(
                Opcode::Mov,
                Guard::None,
                0,
                None,
                [to(Slot::Predicate, 2), to(Slot::Predicate, 3), None],
            ),
            make(
                Opcode::Add,
                Guard::IfTrue,
                0,
                Some(1),
                [to(Slot::Write, 3), None, None],
            ),
            make(
                Opcode::Null,
                Guard::IfFalse,
                0,
                None,
                [to(Slot::Write, 3), None, None],
            ),
            make(Opcode::Bro, Guard::None, 5, Some(-3), [None; 3]),
        ];
        block
            .instructions
            .resize(CHUNK_INSTRUCTIONS, Instruction::NOP);
        block
    }

    fn complaint(damage: impl FnOnce(&mut Block)) -> String {
        let mut block = sample();
        damage(&mut block);
        verify(&block).unwrap_err()
    }

    #[test]
    fn a_sound_block_passes_and_survives_encoding() {
        let mut bytes = Vec::new();
        sample().encode(&mut bytes);
        assert_eq!(verify(&sample()), Ok(()));
        assert_eq!(bytes.len(), 256);
        assert_eq!(Block::decode(&bytes), Ok(sample()));
        assert!(Block::decode(&bytes[128..]).is_err());
    }

    #[test]
    fn each_broken_rule_is_named() {
        assert_eq!(
            complaint(|b| b.instructions[3].guard = Guard::IfTrue),
            "W[3] can get two tokens"
        );
        assert_eq!(
            complaint(|b| b.instructions[3].targets[0] = None),
            "W[3] may get no token"
        );
        assert_eq!(
            complaint(|b| b.instructions[4] = Instruction::NOP),
            "it can end with no branch"
        );
        assert_eq!(
            complaint(|b| b.instructions[2].constant = Some(256)),
            "N[2] has a constant that does not fit"
        );
        assert_eq!(
            complaint(|b| b.instructions[2].targets[1] = to(Slot::Write, 3)),
            "N[2] has too many targets"
        );
        assert_eq!(
            complaint(|b| b.instructions[0].targets[0] = to(Slot::Right, 1)),
            "there is no N[1,1]"
        );
        assert_eq!(
            complaint(|b| b.instructions[2].targets[0] = to(Slot::Left, 0)),
            "N[0] waits on a cycle"
        );
        assert_eq!(
            complaint(|b| b.writes[3] = Some(Register(4))),
            "G[4] is not in the bank of entry 3"
        );
        assert_eq!(
            complaint(|b| b.store_mask = 2),
            "its store mask is 0x2, not 0x0"
        );
    }
}
