//! Gives a function's registers their final numbers, out of all that the machine has.
//!
//! The allocator knows 61 registers and nothing of the grid. This step mends three things:
//!
//! - The first bank lies beside the data tiles and the control tile, so the registers that come
//!   late and are read often go there.
//! - Busy spill slots become registers. So do callee-saved registers of a function that makes no
//!   call, and then need no saving.
//! - Each function starts at another place among the callee-saved registers. A value that a callee
//!   does not save need not wait for its way through memory.

use std::ops::Range;

use planum_trips_isa::{BANKS, Register};

use crate::program::{BlockId, Callee, End, Op, Program};
use crate::regs::{Live, PRESERVED, TEMPORARIES, bit, members};

/// How much the place of a register matters where it is not fresh.
const STALE_SHARE: f32 = 0.1;
/// Coprime with the number of callee-saved registers, so that neighbours start far apart.
const SEED_STRIDE: usize = 23;
/// The registers above the callee-saved ones, which carry no arguments.
const CALLER_SAVED: Range<u8> = Register::CALLEE_SAVED.end..TEMPORARIES.start;
/// A slot must be used this often in a call to be worth saving and restoring a register.
const LEAST_SLOT_USES: f32 = 3.0;

const FAVOURITES_A_BANK: usize = 4;

/// The loads and stores of one spill slot, each by its block and its place there.
pub type SlotAccesses = Vec<(BlockId, usize)>;

pub struct Request<'a> {
    pub slots: Vec<&'a SlotAccesses>,
    pub makes_calls: bool,
    /// Registers that keep their numbers.
    pub pinned: Live,
    /// Any number that differs from function to function.
    pub seed: usize,
}

#[derive(Clone, Copy)]
enum Tenant<'a> {
    Register(Register),
    Slot(&'a SlotAccesses),
}

/// Gives the callee-saved registers that the function then writes.
pub fn rename(program: &mut Program, request: &Request<'_>) -> Live {
    program.find_fresh();
    let (used, weights) = weigh_registers(program);
    let movable = members(used & !request.pinned).filter(|register| {
        CALLER_SAVED.contains(&register.0) || Register::CALLEE_SAVED.contains(&register.0)
    });
    let mut tenants: Vec<_> = movable
        .map(|own| (Tenant::Register(own), weights[own.index()]))
        .collect();
    tenants.extend(busiest_slots(program, request, used));
    tenants.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut pool = Pool::new(request, used);
    let mut numbers: [Register; Register::COUNT] = std::array::from_fn(|own| Register(own as u8));
    let mut slots = Vec::new();
    for (rank, &(tenant, _)) in tenants.iter().enumerate() {
        match tenant {
            Tenant::Register(own) => {
                numbers[own.index()] = pool.take(rank, PRESERVED & bit(own) != 0)
            }
            Tenant::Slot(accesses) => slots.push((accesses, pool.take(rank, true))),
        }
    }
    renumber(program, &numbers);
    for (accesses, register) in slots {
        keep_in_register(program, accesses, register);
    }
    for block in &mut program.blocks {
        block.fresh = 0;
    }
    pool.taken & PRESERVED
}

/// The registers that are named at all, and how much the place of each matters.
fn weigh_registers(program: &Program) -> (Live, [f32; Register::COUNT]) {
    let mut used = 0;
    let mut weights = [0.0; Register::COUNT];
    for block in &program.blocks {
        let mut exposed = block.end.operand().map_or(0, bit);
        for (op, _) in block.ops.iter().rev() {
            exposed = op.live_before(exposed);
            used |= exposed | op.writes();
        }
        used |= exposed;
        for register in members(exposed) {
            let share = if block.fresh & bit(register) != 0 {
                1.0
            } else {
                STALE_SHARE
            };
            weights[register.index()] += share * block.frequency;
        }
    }
    (used, weights)
}

/// As many as there are callee-saved registers left.
fn busiest_slots<'a>(
    program: &Program,
    request: &Request<'a>,
    used: Live,
) -> Vec<(Tenant<'a>, f32)> {
    let least = if request.makes_calls {
        LEAST_SLOT_USES * program[BlockId::ENTRY].frequency
    } else {
        0.0
    };
    let mut slots = Vec::new();
    for &accesses in &request.slots {
        let uses: f32 = accesses
            .iter()
            .map(|&(block, _)| program[block].frequency)
            .sum();
        if uses >= least {
            slots.push((Tenant::Slot(accesses), STALE_SHARE * uses));
        }
    }
    slots.sort_by(|a, b| b.1.total_cmp(&a.1));
    let callee_saved = Register::CALLEE_SAVED.map(Register);
    slots.truncate(
        callee_saved
            .filter(|&register| (used | request.pinned) & bit(register) == 0)
            .count(),
    );
    slots
}

struct Pool {
    /// The free ones of each kind, in the order in which they are given out.
    callee_saved: Vec<Register>,
    caller_saved: Vec<Register>,
    /// How many caller-saved ones are not needed by values that already have one.
    spare: usize,
    taken: Live,
}

impl Pool {
    fn new(request: &Request<'_>, used: Live) -> Pool {
        let is_free = |register: &Register| request.pinned & bit(*register) == 0;
        let mut callee_saved: Vec<Register> = Register::CALLEE_SAVED
            .map(Register)
            .filter(is_free)
            .collect();
        let start = request.seed * SEED_STRIDE % callee_saved.len();
        callee_saved.rotate_left(start);
        let caller_saved: Vec<Register> = CALLER_SAVED.map(Register).collect();
        let unused = caller_saved
            .iter()
            .filter(|&&register| used & bit(register) == 0);
        let spare = if request.makes_calls {
            0
        } else {
            unused.count()
        };
        Pool {
            callee_saved,
            caller_saved,
            spare,
            taken: 0,
        }
    }

    /// A register for the tenant with this rank in urgency.
    fn take(&mut self, rank: usize, outlives_calls: bool) -> Register {
        let free = if !outlives_calls {
            &mut self.caller_saved
        } else if self.spare > 0 {
            self.spare -= 1;
            &mut self.caller_saved
        } else {
            &mut self.callee_saved
        };
        let wanted = bank_for(rank);
        let nearest = (0..free.len()).min_by_key(|&at| free[at].bank().abs_diff(wanted));
        let register = free.remove(nearest.expect("there are no more tenants than registers"));
        self.taken |= bit(register);
        register
    }
}

/// A bank serves one read a cycle and eight a block, so only a few can have the best.
fn bank_for(rank: usize) -> usize {
    match rank / FAVOURITES_A_BANK {
        0 => 0,
        1 => 1,
        2 | 3 => 2 + rank % 2,
        _ => rank % BANKS,
    }
}

fn renumber(program: &mut Program, numbers: &[Register; Register::COUNT]) {
    let mend = |register: &mut Register| *register = numbers[register.index()];
    for block in &mut program.blocks {
        for (op, _) in &mut block.ops {
            op.for_each_register(mend);
        }
        match &mut block.end {
            End::Branch { cond: register, .. }
            | End::Indirect {
                address: register, ..
            }
            | End::Call {
                callee: Callee::At(register),
                ..
            } => mend(register),
            _ => {}
        }
    }
}

/// The steps that made each address are then dead, and no block's graph keeps them.
fn keep_in_register(program: &mut Program, accesses: &SlotAccesses, register: Register) {
    for &(block, at) in accesses {
        let (op, _) = &mut program.blocks[block.0].ops[at];
        *op = match *op {
            Op::Load { to, .. } => Op::Copy { to, from: register },
            Op::Store { value, .. } => Op::Copy {
                to: register,
                from: value,
            },
            _ => unreachable!("a slot is only loaded and stored"),
        };
    }
}
