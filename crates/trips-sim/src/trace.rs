//! Writes what the machine does, as text or in the Trace Event format that Perfetto opens.
//!
//! Events come block by block, in the order of the program, so their cycles overlap.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;
use std::rc::Rc;

use planum_trips_isa::{Block, Executable, Form, Register, Target, Tile};
use rustc_hash::FxHashMap;

use crate::clock::{Exit, NULL, POISON};
use crate::decoded::Decoded;
use crate::escape;
use crate::time::{Chain, Cycle};
use crate::timing::Present;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TraceFormat {
    Text,
    /// A cycle is shown as a microsecond.
    Events,
}

pub struct TraceOptions {
    pub out: Box<dyn Write>,
    pub format: TraceFormat,
    pub instructions: bool,
    /// Places among the program's functions. If there are any, only their blocks are shown.
    pub functions: Vec<usize>,
    /// Which blocks are shown, counted from 0 as they run.
    pub blocks: Range<u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Token {
    pub value: u64,
    pub state: u8,
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value as i64 {
            _ if self.state & POISON != 0 => f.write_str("poison"),
            _ if self.state & NULL != 0 => f.write_str("null"),
            small @ -0xffff..=0xffff => write!(f, "{small}"),
            _ => write!(f, "{:#x}", self.value),
        }
    }
}

/// In the Trace Event format, the "processes" that group the tracks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Blocks = 1,
    Flushed = 2,
    Tiles = 3,
}

/// A read, an instruction or a write, whose line waits for the tokens that it sends.
struct Action {
    cycle: Cycle,
    tile: Tile,
    name: String,
    operands: String,
    result: String,
}

struct Known {
    name: String,
    block: Block,
}

/// The block that is being shown.
struct Shown {
    number: u64,
    address: u64,
    fetched: Cycle,
    known: Rc<Known>,
}

pub struct Tracer<'a> {
    program: &'a Executable,
    options: TraceOptions,
    outcome: io::Result<()>,
    known: FxHashMap<u64, Rc<Known>>,
    shown: Option<Shown>,
    action: Option<Action>,
    /// For each track of blocks, the cycle from which it is free.
    lanes: Vec<Cycle>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Executable, options: TraceOptions) -> Tracer<'a> {
        let mut tracer = Tracer {
            program,
            options,
            outcome: Ok(()),
            known: FxHashMap::default(),
            shown: None,
            action: None,
            lanes: Vec::new(),
        };
        if tracer.options.format == TraceFormat::Events {
            tracer.start_events();
        }
        tracer
    }

    pub fn shows_instructions(&self) -> bool {
        self.options.instructions && self.shown.is_some()
    }

    pub fn fetch(&mut self, number: u64, block: &Decoded, present: &Present<Chain>) {
        let functions = &self.options.functions;
        let is_in_function = functions.is_empty() || functions.contains(&block.function);
        if !is_in_function || !self.options.blocks.contains(&number) || self.outcome.is_err() {
            return;
        }
        let known = self.known(block.address);
        if self.options.format == TraceFormat::Text {
            let miss = if present.counts.instruction_misses > 0 {
                ", which misses the cache"
            } else {
                ""
            };
            let name = known.name.escape_debug();
            self.put(format_args!(
                "{:>9} fetch  #{number} {name}{miss}\n",
                present.fetched
            ));
        }
        self.shown = Some(Shown {
            number,
            address: block.address,
            fetched: present.fetched,
            known,
        });
    }

    pub fn read(&mut self, cycle: Cycle, register: Register) {
        self.begin(
            cycle,
            Tile::of_bank(register.bank()),
            format!("read G[{}]", register.0),
            String::new(),
        );
    }

    pub fn issue(&mut self, cycle: Cycle, number: u8, operands: impl Iterator<Item = Token>) {
        let Some(shown) = &self.shown else { return };
        let instruction = shown.known.block.instructions[usize::from(number)];
        let mut name = format!("N[{number}] {}", instruction.mnemonic());
        if let Some(constant) = instruction.constant
            && instruction.opcode.form() != Form::DirectBranch
        {
            name += &format!(" {constant}");
        }
        let operands: Vec<String> = operands.map(|token| token.to_string()).collect();
        self.begin(
            cycle,
            Tile::of_instruction(number),
            name,
            operands.join(", "),
        );
    }

    pub fn send(&mut self, token: Token, target: Target) {
        let Some(action) = &mut self.action else {
            return;
        };
        if action.result.is_empty() {
            action.result = format!("{token} to");
        }
        action.result += &format!(" {target}");
    }

    pub fn write(&mut self, cycle: Cycle, register: Register, token: Token) {
        self.begin(
            cycle,
            Tile::of_bank(register.bank()),
            format!("write G[{}]", register.0),
            token.to_string(),
        );
    }

    pub fn commit(&mut self, cycle: Cycle, exit: Exit, present: &Present<Chain>) {
        self.end_action();
        let Some(shown) = self.shown.take() else {
            return;
        };
        let counts = present.counts;
        let mut summary = format!(
            "{} of {} fired, exit {}",
            counts.executed, counts.fetched, exit.id
        );
        if counts.mispredictions > 0 {
            summary += ", mispredicted";
        }
        self.end_block(&shown, "commit", cycle, &summary);
        let Some(flush) = present.flush else { return };
        let name = match flush.address {
            0 => "(no address)".into(),
            address => self.known(address).name.clone(),
        };
        let detail = format!(
            "fetched in cycle {}, after #{}",
            flush.fetched, shown.number
        );
        match self.options.format {
            TraceFormat::Text => {
                self.put(format_args!(
                    "{:>9} flush  {}, {detail}\n",
                    flush.flushed,
                    name.escape_debug()
                ));
            }
            TraceFormat::Events => {
                let cycles = flush.fetched..flush.flushed;
                self.span(Group::Flushed, 0, &name, cycles, &[("flush", &detail)]);
            }
        }
    }

    /// Ends the file, with as much as there is of a block that faulted.
    pub fn finish(mut self) -> io::Result<()> {
        self.end_action();
        if let Some(shown) = self.shown.take() {
            self.end_block(&shown, "fault", shown.fetched + 1, "it did not commit");
        }
        if self.options.format == TraceFormat::Events {
            self.put(format_args!("\n]}}\n"));
        }
        self.outcome?;
        self.options.out.flush()
    }

    fn known(&mut self, address: u64) -> Rc<Known> {
        let program = self.program;
        let known = self.known.entry(address).or_insert_with(|| {
            let block = Block::decode(program.code_at(address).unwrap_or_default());
            Rc::new(Known {
                name: program.block_name(address),
                block: block.unwrap_or_default(),
            })
        });
        Rc::clone(known)
    }

    fn put(&mut self, text: fmt::Arguments<'_>) {
        if self.outcome.is_ok() {
            // In one piece, since the program may be writing to the same file.
            self.outcome = self.options.out.write_all(text.to_string().as_bytes());
        }
    }

    fn begin(&mut self, cycle: Cycle, tile: Tile, name: String, operands: String) {
        self.end_action();
        self.action = Some(Action {
            cycle,
            tile,
            name,
            operands,
            result: String::new(),
        });
    }

    fn end_action(&mut self) {
        let Some(Action {
            cycle,
            tile,
            name,
            operands,
            result,
        }) = self.action.take()
        else {
            return;
        };
        match self.options.format {
            TraceFormat::Text => {
                let line = format!(
                    "{cycle:>9}   {:<5} {name:<22} {operands:<24} {result}",
                    tile_name(tile)
                );
                self.put(format_args!("{}\n", line.trim_end()));
            }
            TraceFormat::Events => {
                let block = self
                    .shown
                    .as_ref()
                    .map(|shown| format!("#{} {}", shown.number, shown.known.name));
                let block = block.unwrap_or_default();
                let details = [
                    ("block", &*block),
                    ("operands", &operands),
                    ("sends", &result),
                ];
                // A bank takes any number of writes in a cycle.
                let length = Cycle::from(!name.starts_with("write"));
                self.span(
                    Group::Tiles,
                    track_of(tile),
                    &name,
                    cycle..cycle + length,
                    &details,
                );
            }
        }
    }

    fn end_block(&mut self, shown: &Shown, event: &str, cycle: Cycle, summary: &str) {
        let Shown {
            number,
            fetched,
            known,
            ..
        } = shown;
        if self.options.format == TraceFormat::Text {
            let name = known.name.escape_debug();
            return self.put(format_args!(
                "{cycle:>9} {event:<6} #{number} {name}: {summary}\n"
            ));
        }
        let free = self.lanes.iter().position(|free_from| free_from <= fetched);
        let lane = free.unwrap_or(self.lanes.len());
        if free.is_none() {
            self.lanes.push(0);
            self.name_track(Group::Blocks, lane, &format!("in flight {lane}"));
        }
        self.lanes[lane] = cycle;
        let place = self.program.place_of(shown.address).unwrap_or_default();
        let details = [
            ("number", &*number.to_string()),
            (event, summary),
            ("source", &place),
        ];
        self.span(Group::Blocks, lane, &known.name, *fetched..cycle, &details);
    }
}

/// The Trace Event format.
impl Tracer<'_> {
    fn start_events(&mut self) {
        let mut before = "{\"traceEvents\":[";
        for (group, name) in [
            (Group::Blocks, "Blocks"),
            (Group::Flushed, "Flushed"),
            (Group::Tiles, "Tiles"),
        ] {
            let group = group as u8;
            self.put(format_args!(
                "{before}\n{{\"ph\":\"M\",\"pid\":{group},\"name\":\"process_name\",\"args\":{{\"name\":\"{name}\"}}}}"
            ));
            before = ",";
        }
        self.name_track(Group::Flushed, 0, "wrong path");
        for row in 0..=4 {
            for column in 1..=4 {
                let tile = Tile { row, column };
                self.name_track(Group::Tiles, track_of(tile), &tile_name(tile));
            }
        }
    }

    fn name_track(&mut self, group: Group, track: usize, name: &str) {
        let ids = ids(group, track);
        self.put(format_args!(
            ",\n{{\"ph\":\"M\",{ids},\"name\":\"thread_name\",\"args\":{{\"name\":\"{name}\"}}}}"
        ));
    }

    fn span(
        &mut self,
        group: Group,
        track: usize,
        name: &str,
        cycles: Range<Cycle>,
        details: &[(&str, &str)],
    ) {
        let field = |(key, value): &(&str, &str)| format!("\"{key}\":{}", escape::json(value));
        let details: Vec<String> = details.iter().map(field).collect();
        self.put(format_args!(
            ",\n{{\"ph\":\"{}\",{},\"ts\":{},\"dur\":{},\"name\":{},\"args\":{{{}}}}}",
            if cycles.is_empty() { "i" } else { "X" },
            ids(group, track),
            cycles.start,
            cycles.end - cycles.start,
            escape::json(name),
            details.join(",")
        ));
    }
}

/// Viewers take threads with one number for the same, even in different processes.
fn ids(group: Group, track: usize) -> String {
    const TRACKS_PER_GROUP: usize = 10_000;
    format!(
        "\"pid\":{},\"tid\":{}",
        group as u8,
        group as usize * TRACKS_PER_GROUP + track
    )
}

fn track_of(tile: Tile) -> usize {
    usize::from(tile.row * 4 + tile.column)
}

/// `R2` is a register bank, and `E1,3` the execution tile in row 1 and column 3, counted from 0.
fn tile_name(tile: Tile) -> String {
    match tile.row {
        0 => format!("R{}", tile.column - 1),
        row => format!("E{},{}", row - 1, tile.column - 1),
    }
}
