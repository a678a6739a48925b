//! Runs TRIPS executables.
//!
//! Each block is decoded and checked once. Its instructions then fire by dataflow: one fires when
//! its operands and a matching predicate have arrived. Every run of a block is checked to deliver
//! each output exactly once and to fire one branch. A program reaches only its own memory, and the
//! host's files through the services.
//!
//! The core tells a `Clock` what it does. That is nothing in a plain run, `Timing` for the stats,
//! and `Study` for a trace or a report.

mod cache;
mod calls;
mod clock;
mod decoded;
mod escape;
mod files;
mod fire;
mod host;
mod machine;
mod memory;
mod picture;
mod predictor;
mod profile;
mod report;
mod stats;
mod study;
mod time;
mod timing;
mod trace;

pub use machine::Machine;
pub use picture::picture;
pub use stats::{Counts, Stats};
pub use trace::{TraceFormat, TraceOptions};

use planum_trips_isa::{Executable, Opcode, Register, instruction_offset};

use calls::Calls;
use clock::Clock;
use decoded::Blocks;
use fire::{Core, Fault};
use host::{Host, Outcome};
use memory::Memory;
use study::Study;
use time::Cycle;
use timing::Timing;
use trace::Tracer;

#[derive(Default)]
pub struct Options {
    /// With the program's name first.
    pub arguments: Vec<Vec<u8>>,
    pub max_blocks: Option<u64>,
    pub machine: Machine,
    /// Whether to run the timing model and count what happens.
    pub stats: bool,
    pub report: bool,
    pub trace: Option<TraceOptions>,
}

#[derive(Debug)]
pub struct Run {
    /// The program's exit status, or what stopped it.
    pub result: Result<u8, String>,
    pub stats: Option<Stats>,
    /// A page of HTML.
    pub report: Option<String>,
    /// What kept the trace from being written whole.
    pub trace_error: Option<std::io::Error>,
}

pub fn run(program: &Executable, mut options: Options) -> Run {
    let mut run = Run {
        result: Ok(0),
        stats: None,
        report: None,
        trace_error: None,
    };
    if options.report || options.trace.is_some() {
        let tracer = options
            .trace
            .take()
            .map(|trace| Tracer::new(program, trace));
        let mut study = Study::new(program, &options.machine, tracer, options.report);
        run.result = run_with(program, &options, &mut study);
        let stats = study.timing.stats;
        run.trace_error = study.tracer.and_then(|tracer| tracer.finish().err());
        run.report = study.profile.map(|profile| {
            let arguments = options
                .arguments
                .iter()
                .map(|word| String::from_utf8_lossy(word));
            let command = arguments.collect::<Vec<_>>().join(" ");
            let subject = report::Subject {
                program,
                command,
                machine: &options.machine,
                result: &run.result,
            };
            report::page(&subject, &stats, &profile)
        });
        run.stats = Some(stats);
    } else if options.stats {
        let mut timing = Timing::<Cycle>::new(program, &options.machine);
        run.result = run_with(program, &options, &mut timing);
        run.stats = Some(timing.stats);
    } else {
        run.result = run_with(program, &options, &mut ());
    }
    run
}

fn run_with(program: &Executable, options: &Options, clock: &mut impl Clock) -> Result<u8, String> {
    let mut calls = Calls::default();
    run_blocks(program, options, &mut calls, clock).map_err(|why| why + &calls.describe(program))
}

fn run_blocks(
    program: &Executable,
    options: &Options,
    calls: &mut Calls,
    clock: &mut impl Clock,
) -> Result<u8, String> {
    let mut core = Core::new(Memory::new(program));
    let mut blocks = Blocks::new(program);
    let mut host = Host::new(program);
    host::pass_arguments(&mut core, &options.arguments)?;
    let mut address = u64::from(program.entry);
    let mut previous = None;
    let limit = options.max_blocks.unwrap_or(u64::MAX);
    for count in 0..limit {
        let block = blocks
            .at(address)
            .map_err(|why| describe_jump(program, previous, address, &why))?;
        let exit = core
            .run(block, clock)
            .map_err(|fault| describe_fault(program, address, &fault))?;
        previous = Some((address, exit.number));
        let mut next = exit.address;
        if exit.opcode == Opcode::Scall {
            let caller = core.registers[Register::RETURN_ADDRESS.index()];
            match host.serve(&mut core, count) {
                Ok(Outcome::Exit(status)) => return Ok(status),
                Ok(Outcome::Continue) => next = core.registers[Register::RETURN_ADDRESS.index()],
                Err(why) => {
                    return Err(format!(
                        "{why}, before block {}",
                        program.block_name(caller)
                    ));
                }
            }
        }
        calls.follow(address, exit, core.registers[Register::STACK.index()]);
        address = next;
    }
    Err(format!(
        "stopped after {limit} blocks, in {}",
        describe(program, address, None)
    ))
}

/// A block's name, with the source line of one of its instructions if that is known.
fn describe(program: &Executable, address: u64, instruction: Option<u8>) -> String {
    let name = program.block_name(address);
    match program.place_of(address + instruction.map_or(0, instruction_offset) as u64) {
        Some(place) => format!("block {name}, at {place}"),
        None => format!("block {name}"),
    }
}

fn describe_fault(program: &Executable, address: u64, fault: &Fault) -> String {
    format!(
        "in {}: {}",
        describe(program, address, fault.instruction),
        fault.message
    )
}

/// `branch` is the block and the instruction that led to `address`.
fn describe_jump(
    program: &Executable,
    branch: Option<(u64, u8)>,
    address: u64,
    why: &str,
) -> String {
    let Some((block, number)) = branch else {
        return format!("at address {address:#x}: {why}");
    };
    format!(
        "at address {address:#x}, reached from {}: {why}",
        describe(program, block, Some(number))
    )
}
