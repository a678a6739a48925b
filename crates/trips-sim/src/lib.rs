//! Runs TRIPS executables.
//!
//! Each block is decoded and checked once. Its instructions then fire by dataflow: one fires when
//! its operands and a matching predicate have arrived. Every run of a block is checked to deliver
//! each output exactly once and to fire one branch. A program reaches only its own memory, and the
//! host's files through the services.

mod cache;
mod decoded;
mod fire;
mod host;
mod memory;
mod picture;
mod predictor;
mod stats;
mod timing;

pub use picture::picture;
pub use stats::{Counts, Stats};

use planum_trips_isa::{Block, Executable, Opcode, Register};

use decoded::Blocks;
use fire::Core;
use host::{Host, Outcome};
use memory::Memory;
use timing::{Clock, Timing};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// With the program's name first.
    pub arguments: Vec<Vec<u8>>,
    pub max_blocks: Option<u64>,
    /// Whether to run the timing model and count what happens.
    pub stats: bool,
}

#[derive(Debug)]
pub struct Run {
    /// The program's exit status, or what stopped it.
    pub result: Result<u8, String>,
    pub stats: Option<Stats>,
}

pub fn run(program: &Executable, options: &Options) -> Run {
    if options.stats {
        let mut timing = Timing::new(program);
        let result = run_with(program, options, &mut timing);
        Run {
            result,
            stats: Some(timing.into_stats()),
        }
    } else {
        Run {
            result: run_with(program, options, &mut ()),
            stats: None,
        }
    }
}

fn run_with(program: &Executable, options: &Options, clock: &mut impl Clock) -> Result<u8, String> {
    let (mut core, mut blocks, mut host) = (
        Core::new(Memory::new(program)),
        Blocks::new(program),
        Host::new(program),
    );
    host::pass_arguments(&mut core, &options.arguments)?;
    let (mut address, mut previous) = (u64::from(program.entry), None);
    for count in 0..options.max_blocks.unwrap_or(u64::MAX) {
        let block = blocks.at(address).map_err(|why| {
            let source = previous
                .map(|from| format!(", reached from {}", describe(program, from)))
                .unwrap_or_default();
            format!("at address {address:#x}{source}: {why}")
        })?;
        let fault = |why: String| format!("in {}: {why}", describe(program, address));
        let exit = core.run(block, clock).map_err(fault)?;
        previous = Some(address);
        if exit.opcode == Opcode::Scall {
            let caller = core.registers[Register::RETURN_ADDRESS.index()];
            let outcome = host
                .serve(&mut core, count)
                .map_err(|why| format!("{why}, before {}", describe(program, caller)))?;
            if let Outcome::Exit(status) = outcome {
                return Ok(status);
            }
        }
        address = if exit.opcode == Opcode::Scall {
            core.registers[Register::RETURN_ADDRESS.index()]
        } else {
            exit.address
        };
    }
    Err(format!(
        "stopped after {} blocks, in {}",
        options.max_blocks.unwrap_or_default(),
        describe(program, address)
    ))
}

/// The addresses of a function's blocks, from its first on.
fn blocks_from(program: &Executable, start: u32) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(u64::from(start)), |&address| {
        Some(address + Block::decode(program.code_at(address)?).ok()?.size() as u64)
    })
}

/// A block's name: its function's, with `$N` added for each block after the first.
fn describe(program: &Executable, address: u64) -> String {
    let Some(function) = program
        .function_at(address)
        .map(|at| &program.functions[at])
    else {
        return format!("{address:#x}");
    };
    match blocks_from(program, function.address)
        .take_while(|&start| start < address)
        .count()
    {
        0 => format!("block {}", function.name),
        number => format!("block {}${number}", function.name),
    }
}
