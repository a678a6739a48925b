//! Blocks in the form that is quick to run, decoded when they are first reached.

use planum_trips_isa::{
    Block, CHUNK_BYTES, Executable, Form, Guard, Opcode, Register, Slot, Target, Tile,
    firing_order, instruction_offset,
};

/// A target, with what the simulator needs of it.
#[derive(Clone, Copy, Default)]
pub struct Route {
    /// From `Target::index`.
    pub slot: u16,
    pub hops: u8,
    /// For a predicate slot, bit 0 or 1 is set for the token value that it ignores.
    pub ignores: u8,
}

#[derive(Clone, Copy, Default)]
pub struct Routes {
    list: [Route; 3],
    count: u8,
}

impl Routes {
    fn new(block: &Block, from: Tile, targets: impl Iterator<Item = Target>) -> Routes {
        let mut routes = Routes::default();
        for (route, target) in routes.list.iter_mut().zip(targets) {
            let guard = if target.slot == Slot::Predicate {
                block.instructions[usize::from(target.number)].guard
            } else {
                Guard::None
            };
            let ignores = u8::from(guard == Guard::IfTrue) | u8::from(guard == Guard::IfFalse) << 1;
            *route = Route {
                slot: target.index() as u16,
                hops: from.hops(Tile::of_target(target)) as u8,
                ignores,
            };
            routes.count += 1;
        }
        routes
    }

    #[inline]
    pub fn get(&self) -> &[Route] {
        &self.list[..usize::from(self.count).min(3)]
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    /// An immediate or offset; for a direct branch, its address.
    pub constant: u64,
    /// The slots it waits for, as a mask over its four state bytes.
    pub needs: u32,
    pub routes: Routes,
    pub opcode: Opcode,
    pub form: Form,
    pub has_constant: bool,
    /// It only fans a value out.
    pub is_move: bool,
    pub number: u8,
    pub id: u8,
}

impl Step {
    #[inline]
    pub fn waits_for(&self, slot: Slot) -> bool {
        self.needs >> (8 * slot as u32) & 1 != 0
    }
}

pub struct Decoded {
    pub address: u64,
    pub size: u64,
    pub reads: Vec<(Register, Routes)>,
    /// Each with its entry.
    pub writes: Vec<(Register, u8)>,
    pub store_mask: u32,
    /// Producers come before their consumers, so one pass fires all that can fire.
    pub steps: Vec<Step>,
    /// Its place among the program's functions.
    pub function: usize,
}

pub struct Blocks<'a> {
    program: &'a Executable,
    by_chunk: Vec<Option<Box<Decoded>>>,
}

impl<'a> Blocks<'a> {
    pub fn new(program: &'a Executable) -> Blocks<'a> {
        Blocks {
            program,
            by_chunk: (0..program.code_end as usize / CHUNK_BYTES)
                .map(|_| None)
                .collect(),
        }
    }

    #[inline]
    pub fn at(&mut self, address: u64) -> Result<&Decoded, String> {
        const NO_BLOCK: &str = "no block starts here";
        if !address.is_multiple_of(CHUNK_BYTES as u64) {
            return Err(NO_BLOCK.into());
        }
        let entry = self.by_chunk.get_mut(address as usize / CHUNK_BYTES);
        match entry.ok_or(NO_BLOCK)? {
            Some(decoded) => Ok(decoded),
            entry => Ok(entry.insert(Box::new(decode(self.program, address)?))),
        }
    }
}

#[cold]
fn decode(program: &Executable, address: u64) -> Result<Decoded, String> {
    let block = Block::decode(program.code_at(address).ok_or("no block starts here")?)?;
    let order = firing_order(&block).map_err(|why| format!("the block is malformed: {why}"))?;
    let step = |number: u8| {
        let instruction = block.instructions[usize::from(number)];
        let form = instruction.opcode.form();
        let mut constant = instruction.constant.unwrap_or(0) as u64;
        if form == Form::DirectBranch {
            let chunk = (address + instruction_offset(number) as u64) / CHUNK_BYTES as u64;
            constant = chunk
                .wrapping_add(constant)
                .wrapping_mul(CHUNK_BYTES as u64);
        }
        Step {
            constant,
            needs: instruction
                .slots()
                .fold(0, |needs, slot| needs | 1 << (8 * slot as u32)),
            routes: Routes::new(&block, Tile::of_instruction(number), instruction.targets()),
            opcode: instruction.opcode,
            form,
            has_constant: instruction.constant.is_some(),
            is_move: matches!(instruction.opcode, Opcode::Mov | Opcode::Mov3)
                && instruction.guard == Guard::None,
            number,
            id: instruction.id,
        }
    };
    let read = |read: &planum_trips_isa::Read| {
        (
            read.register,
            Routes::new(
                &block,
                Tile::of_bank(read.register.bank()),
                read.targets.into_iter().flatten(),
            ),
        )
    };
    Ok(Decoded {
        address,
        size: block.size() as u64,
        reads: block.reads.iter().flatten().map(read).collect(),
        writes: (0..)
            .zip(block.writes)
            .filter_map(|(entry, write)| Some((write?, entry)))
            .collect(),
        store_mask: block.store_mask,
        steps: order.into_iter().map(step).collect(),
        function: program.function_at(address).unwrap_or(0),
    })
}
