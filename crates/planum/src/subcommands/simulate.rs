//! `planum sim [OPTIONS] PROGRAM [ARGUMENTS]`

use std::ffi::OsStr;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_host::Contents;
use planum_session::{Error, Result};
use planum_trips_isa::Executable;
use planum_trips_sim::{Machine, Options, TraceFormat, TraceOptions};

use super::arguments::{Arguments, Syntax};
use crate::system;

/// The status of a program that the simulator stopped, as of one that aborts.
const FAULT_STATUS: i32 = 134;

pub const SYNTAX: Syntax = Syntax {
    with_value: &[
        "--stats",
        "--report",
        "--machine",
        "--picture",
        "--max-blocks",
        "--trace-function",
        "--trace-blocks",
    ],
    switches: &["--trace-instructions", "--print-machine"],
    with_optional_value: &["--trace"],
    ends_at_file: true,
};

pub fn simulate(words: Vec<OsString>) -> Result<i32> {
    let arguments = SYNTAX.parse(words)?;
    let Some(path) = arguments.files.first() else {
        if arguments.value("--print-machine").is_none() {
            return Err("name the program to run".into());
        }
        system::print(read_machine(&arguments)?.to_toml())?;
        return Ok(0);
    };
    let command: Vec<&OsStr> = arguments
        .files
        .iter()
        .map(|word| word.as_os_str())
        .collect();
    run(&arguments, &Contents::of(path)?, &command, &[path])
}

/// `command` has the program's name and its arguments. No output may be one of `inputs`.
pub fn run(
    arguments: &Arguments,
    image: &[u8],
    command: &[&OsStr],
    inputs: &[&Path],
) -> Result<i32> {
    let program = Executable::from_bytes(image)
        .map_err(|why| format!("cannot run {}: {why}", command[0].display()))?;
    let machine = read_machine(arguments)?;
    if arguments.value("--print-machine").is_some() {
        system::print(machine.to_toml())?;
        return Ok(0);
    }
    if let Some(block) = arguments.value("--picture") {
        system::print(planum_trips_sim::picture(
            &program,
            &block.to_string_lossy(),
        )?)?;
        return Ok(0);
    }
    check_outputs(arguments, inputs)?;
    let max_blocks = arguments
        .value("--max-blocks")
        .map(|count| count.to_string_lossy().parse());
    let options = Options {
        arguments: command.iter().map(|word| word.as_bytes().into()).collect(),
        max_blocks: max_blocks
            .transpose()
            .map_err(|_| "'--max-blocks' needs a number")?,
        machine,
        stats: arguments.value("--stats").is_some(),
        report: arguments.value("--report").is_some(),
        trace: trace_options(arguments, &program)?,
    };
    let run = planum_trips_sim::run(&program, options);
    if let Err(why) = &run.result {
        system::say(&format!("planum sim: error: {why}\n"));
    }
    if let Some((path, stats)) = arguments.value("--stats").zip(run.stats) {
        system::write(path.as_ref(), stats.to_json().as_bytes())?;
    }
    if let Some((path, page)) = arguments.value("--report").zip(run.report) {
        system::write(path.as_ref(), page.as_bytes())?;
    }
    // A reader such as `head` has seen all that it wants.
    if let Some(error) = run.trace_error
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        return Err(format!("cannot write the trace: {error}").into());
    }
    Ok(run.result.map_or(FAULT_STATUS, i32::from))
}

/// Finds a slip before the run, which may be long.
fn check_outputs(arguments: &Arguments, inputs: &[&Path]) -> Result<()> {
    let mut taken = inputs.to_vec();
    taken.extend(arguments.value("--machine").map(Path::new));
    for option in ["--stats", "--report", "--trace"] {
        let Some(output) = arguments.value(option).map(Path::new) else {
            continue;
        };
        for &other in &taken {
            system::check_distinct(other, output)?;
        }
        if taken.contains(&output) && output != "-" {
            return Err(format!("{} is named for two outputs", output.display()).into());
        }
        if output
            .parent()
            .is_some_and(|folder| folder != "" && !folder.is_dir())
        {
            return Err(format!(
                "cannot write {}: its folder does not exist",
                output.display()
            )
            .into());
        }
        taken.push(output);
    }
    Ok(())
}

fn read_machine(arguments: &Arguments) -> Result<Machine> {
    let Some(path) = arguments.value("--machine").map(Path::new) else {
        return Ok(Machine::default());
    };
    let contents = Contents::of(path)?;
    let text = str::from_utf8(&contents)
        .map_err(|_| Error::in_file(path, "a machine file must be UTF-8 text"))?;
    Machine::from_toml(text).map_err(|why| Error::Lines(format!("{}:{why}\n", path.display())))
}

/// Any of the options about a trace asks for one.
fn trace_options(arguments: &Arguments, program: &Executable) -> Result<Option<TraceOptions>> {
    let values = [
        "--trace",
        "--trace-instructions",
        "--trace-function",
        "--trace-blocks",
    ]
    .map(|name| arguments.value(name));
    if values == [None; 4] {
        return Ok(None);
    }
    let [file, instructions, function, blocks] = values;
    let functions = match function {
        Some(name) => program.functions_named(&name.to_string_lossy())?,
        None => Vec::new(),
    };
    let blocks = match blocks {
        Some(text) => parse_range(&text.to_string_lossy())
            .ok_or("'--trace-blocks' needs a range such as 100:200")?,
        None => 0..u64::MAX,
    };
    let path = Path::new(file.unwrap_or_default());
    let out: Box<dyn Write> = match path.as_os_str().as_bytes() {
        b"" => Box::new(io::stderr()),
        b"-" => Box::new(io::stdout()),
        _ => Box::new(BufWriter::new(
            File::create(path).map_err(|error| Error::io("write", path, &error))?,
        )),
    };
    let is_json = path
        .extension()
        .is_some_and(|extension| extension == "json");
    let format = if is_json {
        TraceFormat::Events
    } else {
        TraceFormat::Text
    };
    Ok(Some(TraceOptions {
        out,
        format,
        instructions: instructions.is_some(),
        functions,
        blocks,
    }))
}

/// `FIRST:LAST` with both ends counted, of which either may be left out, or one number.
fn parse_range(text: &str) -> Option<Range<u64>> {
    let (first, last) = text.split_once(':').unwrap_or((text, text));
    let number = |text: &str, absent: u64| {
        if text.is_empty() {
            Some(absent)
        } else {
            text.parse().ok()
        }
    };
    let range = number(first, 0)?..number(last, u64::MAX)?.saturating_add(1);
    (!range.is_empty()).then_some(range)
}
