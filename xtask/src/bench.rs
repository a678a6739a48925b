//! Times the compilation of real programs, one process for each file, as make would run them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::{ResUse, Wait4};

use crate::corpus::{PROGRAMS, Program};
use crate::{Result, output, packages, release_binary, target_folder};

/// A compiler is timed again until it has had this many rounds, or this long.
const ROUNDS: usize = 9;
const PATIENCE: Duration = Duration::from_secs(3);
/// How often a compiled program is timed.
const RUNS: usize = 5;

pub struct Compiler {
    pub name: &'static str,
    program: PathBuf,
}

impl Compiler {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args((self.name == "planum").then_some("cc"));
        command
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    peak_bytes: u64,
}

pub fn main(arguments: &[String]) -> Result<()> {
    if arguments == ["chart"] {
        return crate::chart::main();
    }
    if arguments == ["kernels"] {
        return kernels();
    }
    let (levels, names): (Vec<&str>, Vec<&str>) = arguments
        .iter()
        .map(String::as_str)
        .partition(|word| word.starts_with("-O"));
    let level = levels.last().copied().unwrap_or("-O0");
    if let Some(unknown) = names
        .iter()
        .find(|&&name| PROGRAMS.iter().all(|program| program.name != name))
    {
        return Err(format!("there is no program '{unknown}'").into());
    }
    packages::install(packages::FOR_BENCHMARKS)?;
    let compilers = compilers(level)?;
    print_heading(
        &format!("Milliseconds of wall time (CPU time, peak MB) at {level}"),
        &compilers,
    );
    for program in PROGRAMS
        .iter()
        .filter(|program| names.is_empty() || names.contains(&program.name))
    {
        let show = |cost: Option<Cost>| {
            cost.map_or(
                "fails".into(),
                |Cost {
                     wall,
                     cpu,
                     peak_bytes,
                 }| {
                    format!(
                        "{:.1} ({:.1}, {})",
                        1e3 * wall.as_secs_f64(),
                        1e3 * cpu.as_secs_f64(),
                        peak_bytes >> 20
                    )
                },
            )
        };
        let cells: Vec<String> = race(&compilers, program, level)?
            .into_iter()
            .map(show)
            .collect();
        println!("| {} | {} |", program.name, cells.join(" | "));
    }
    Ok(())
}

/// Times the loop nests in `xtask/kernels`: planum at `-O2`, the others at `-O3`. All must print
/// the same.
fn kernels() -> Result<()> {
    packages::install(packages::FOR_BENCHMARKS)?;
    let compilers = compilers("-O2")?;
    print_heading("Milliseconds of CPU time", &compilers);
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"))?;
    let mut sources: Vec<PathBuf> = folder
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    let program = target_folder().join("kernel");
    for source in sources {
        let name = source.file_stem().unwrap_or_default().display();
        let mut row = format!("| {name} |");
        let mut expected = None;
        for compiler in &compilers {
            let level = if compiler.name == "planum" {
                "-O2"
            } else {
                "-O3"
            };
            output(
                compiler
                    .command()
                    .args([level, "-o"])
                    .args([&program, &source]),
            )?;
            row += &format!(
                " {:.0} |",
                1e3 * time_program(&program, &[], &mut expected)?.as_secs_f64()
            );
        }
        println!("{row}");
    }
    Ok(())
}

fn print_heading(caption: &str, compilers: &[Compiler]) {
    let titles: Vec<&str> = compilers.iter().map(|compiler| compiler.name).collect();
    println!(
        "{caption}\n\n| | {} |\n|---|{}",
        titles.join(" | "),
        "---:|".repeat(titles.len())
    );
}

pub fn compilers(level: &str) -> Result<Vec<Compiler>> {
    let mut compilers = vec![Compiler {
        name: "planum",
        program: release_binary()?,
    }];
    if level == "-O0" {
        compilers.push(Compiler {
            name: "tcc",
            program: "tcc".into(),
        });
    }
    match ["clang-22", "clang"]
        .into_iter()
        .find(|name| output(Command::new(name).arg("--version")).is_ok())
    {
        Some(name) => compilers.push(Compiler {
            name,
            program: name.into(),
        }),
        None => eprintln!("clang is not installed, and is left out."),
    }
    compilers.push(Compiler {
        name: "gcc",
        program: "gcc".into(),
    });
    Ok(compilers)
}

pub fn wants_another_round(so_far: impl ExactSizeIterator<Item = Duration>) -> bool {
    so_far.len() < ROUNDS && so_far.sum::<Duration>() < PATIENCE
}

/// Each compiler's best round. They take turns, so that noise falls on all alike.
fn race(compilers: &[Compiler], program: &Program, level: &str) -> Result<Vec<Option<Cost>>> {
    let sources = program.sources()?;
    let object = target_folder().join("corpus/out.o");
    let mut rounds: Vec<Vec<Cost>> = vec![Vec::new(); compilers.len()];
    for _ in 0..ROUNDS {
        for (compiler, costs) in compilers.iter().zip(&mut rounds) {
            if wants_another_round(costs.iter().map(|cost| cost.wall)) {
                costs.extend(compile_all(compiler, program, level, &sources, &object));
            }
        }
    }
    Ok(rounds
        .into_iter()
        .map(|costs| costs.into_iter().min_by_key(|cost| cost.wall))
        .collect())
}

fn compile_all(
    compiler: &Compiler,
    program: &Program,
    level: &str,
    sources: &[PathBuf],
    object: &Path,
) -> Option<Cost> {
    sources.iter().try_fold(Cost::default(), |total, source| {
        let mut command = compiler.command();
        command
            .args([level, "-w", "-c"])
            .args(program.flags.split_whitespace());
        _ = std::fs::remove_file(object);
        let cost = measure(
            command
                .arg(source)
                .arg("-o")
                .arg(object)
                .stderr(Stdio::null()),
        )?;
        let peak_bytes = total.peak_bytes.max(cost.peak_bytes);
        Some(Cost {
            wall: total.wall + cost.wall,
            cpu: total.cpu + cost.cpu,
            peak_bytes,
        })
    })
}

/// `None` if the command fails.
pub fn measure(command: &mut Command) -> Option<Cost> {
    let start = Instant::now();
    let ResUse { status, rusage } = command.spawn().ok()?.wait4().ok()?;
    status.success().then(|| Cost {
        wall: start.elapsed(),
        cpu: rusage.utime + rusage.stime,
        peak_bytes: rusage.maxrss,
    })
}

/// Runs a compiled program, which must print what it did under the other compilers, and gives its
/// least CPU time.
pub fn time_program(
    program: &Path,
    arguments: &[&str],
    expected: &mut Option<String>,
) -> Result<Duration> {
    let printed = output(Command::new(program).args(arguments))?;
    if *expected.get_or_insert_with(|| printed.clone()) != printed {
        return Err(format!(
            "{} prints something else with the last compiler",
            program.display()
        )
        .into());
    }
    let runs = (0..RUNS)
        .filter_map(|_| measure(Command::new(program).args(arguments).stdout(Stdio::null())));
    Ok(runs
        .map(|cost| cost.cpu)
        .min()
        .ok_or_else(|| format!("{} failed", program.display()))?)
}
