//! Checks a finished block against the rules of the architecture. It knows nothing of the compiler.

use crate::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Form, Guard, IMMEDIATES, Instruction, MAX_EXITS,
    MAX_INSTRUCTIONS, MAX_MEMORY_IDS, Opcode, QUEUE_ENTRIES, Slot, Target,
};

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

mod outcomes;

/// Checks the block's structure, and then its outputs under the outcomes of its tests.
pub fn verify(block: &Block) -> Result<(), String> {
    let order = firing_order(block)?;
    outcomes::check(block, &order)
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
    for (number, instruction) in block.numbered() {
        check_fields(instruction).map_err(|why| format!("N[{number}] {why}"))?;
    }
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
    let opcode = instruction.opcode;
    let targets = instruction.targets().count();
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
    for target in &wanted {
        exists[target.index()] = true;
    }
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
    for target in wanted {
        ensure!(fed[target.index()], "nothing feeds {target}");
    }
    Ok(())
}

fn sort(block: &Block) -> Result<Vec<u8>, String> {
    let successors = |instruction: &Instruction| {
        let is_store = instruction.opcode.form() == Form::Store;
        let id = instruction.id;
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
    for (_, instruction) in block.numbered() {
        for successor in successors(instruction) {
            waiting[usize::from(successor)] += 1;
        }
    }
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
            if waiting[usize::from(successor)] == 0 {
                order.push(successor);
            }
        }
    }
    match waiting.iter().position(|&count| count > 0) {
        Some(number) => Err(format!("N[{number}] waits on a cycle")),
        None => Ok(order),
    }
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
