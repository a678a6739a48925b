//! Times the compilation of real programs, one process for each file, as make would run them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::corpus::{PROGRAMS, Program};
use crate::{Result, output, packages, release_binary, target_folder};

/// A compiler is timed again until it has had this many rounds, or this long.
const ROUNDS: usize = 9;
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Compiler {
    pub name: &'static str,
    pub command: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: Duration,
    pub cpu: Duration,
    peak_kilobytes: i64,
}

pub fn main(arguments: &[String]) -> Result<()> {
    if arguments == ["chart"] {
        return crate::chart::main();
    }
    if arguments == ["kernels"] {
        return kernels();
    }
    let (levels, names): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|word| word.starts_with("-O"));
    let level = levels.last().copied().unwrap_or("-O0");
    if let Some(unknown) = names.iter().find(|&&name| PROGRAMS.iter().all(|program| program.name != name)) {
        return Err(format!("there is no program '{unknown}'").into());
    }
    packages::install(packages::FOR_BENCHMARKS)?;
    let compilers = compilers(level)?;
    let titles: Vec<&str> = compilers.iter().map(|compiler| compiler.name).collect();
    println!("Milliseconds of wall time (CPU time, peak MB) at {level}\n\n| | {} |", titles.join(" | "));
    println!("|---|{}", "---:|".repeat(titles.len()));
    for program in PROGRAMS.iter().filter(|program| names.is_empty() || names.contains(&program.name)) {
        let show = |cost: Option<Cost>| {
            cost.map_or("fails".into(), |Cost { wall, cpu, peak_kilobytes }| {
                format!("{:.1} ({:.1}, {})", 1e3 * wall.as_secs_f64(), 1e3 * cpu.as_secs_f64(), peak_kilobytes >> 10)
            })
        };
        let cells: Vec<String> = race(&compilers, program, level)?.into_iter().map(show).collect();
        println!("| {} | {} |", program.name, cells.join(" | "));
    }
    Ok(())
}

/// Times the loop nests in `xtask/kernels`: planum at `-O2`, the others at `-O3`. All must print the same.
fn kernels() -> Result<()> {
    packages::install(packages::FOR_BENCHMARKS)?;
    let compilers = compilers("-O2")?;
    let titles: Vec<&str> = compilers.iter().map(|compiler| compiler.name).collect();
    println!("Milliseconds of CPU time\n\n| | {} |\n|---|{}", titles.join(" | "), "---:|".repeat(titles.len()));
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"))?;
    let mut sources: Vec<PathBuf> = folder.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    let program = target_folder().join("kernel");
    for source in sources {
        let name = source.file_stem().unwrap_or_default().display();
        let (mut row, mut expected) = (format!("| {name} |"), None);
        for compiler in &compilers {
            let level = if compiler.name == "planum" { "-O2" } else { "-O3" };
            output(
                Command::new(&compiler.command[0])
                    .args(&compiler.command[1..])
                    .args([level, "-o"])
                    .args([&program, &source]),
            )?;
            let printed = output(&mut Command::new(&program))?;
            if *expected.get_or_insert(printed.clone()) != printed {
                return Err(format!("{name} prints something else with {}", compiler.name).into());
            }
            let best =
                (0..3).filter_map(|_| measure(Command::new(&program).stdout(Stdio::null()))).map(|cost| cost.cpu).min();
            row += &format!(" {:.0} |", 1e3 * best.ok_or("a kernel failed")?.as_secs_f64());
        }
        println!("{row}");
    }
    Ok(())
}

pub fn compilers(level: &str) -> Result<Vec<Compiler>> {
    let mut compilers = vec![Compiler { name: "planum", command: vec![release_binary()?, "cc".into()] }];
    if level == "-O0" {
        compilers.push(Compiler { name: "tcc", command: vec!["tcc".into()] });
    }
    match ["clang-22", "clang"].into_iter().find(|name| output(Command::new(name).arg("--version")).is_ok()) {
        Some(name) => compilers.push(Compiler { name, command: vec![name.into()] }),
        None => eprintln!("clang is not installed, and is left out."),
    }
    compilers.push(Compiler { name: "gcc", command: vec!["gcc".into()] });
    Ok(compilers)
}

/// Each compiler's best round. They take turns, so that noise falls on all alike.
fn race(compilers: &[Compiler], program: &Program, level: &str) -> Result<Vec<Option<Cost>>> {
    let sources = program.sources()?;
    let object = target_folder().join("corpus/out.o");
    let mut rounds: Vec<Vec<Cost>> = vec![Vec::new(); compilers.len()];
    for _ in 0..ROUNDS {
        for (compiler, costs) in compilers.iter().zip(&mut rounds) {
            if costs.iter().map(|cost| cost.wall).sum::<Duration>() < PATIENCE {
                costs.extend(compile_all(compiler, program, level, &sources, &object));
            }
        }
    }
    Ok(rounds.into_iter().map(|costs| costs.into_iter().min_by_key(|cost| cost.wall)).collect())
}

fn compile_all(
    compiler: &Compiler,
    program: &Program,
    level: &str,
    sources: &[PathBuf],
    object: &Path,
) -> Option<Cost> {
    sources.iter().try_fold(Cost::default(), |total, source| {
        let mut command = Command::new(&compiler.command[0]);
        command.args(&compiler.command[1..]).args([level, "-w", "-c"]).args(program.flags.split_whitespace());
        _ = std::fs::remove_file(object);
        let cost = measure(command.arg(source).arg("-o").arg(object).stderr(Stdio::null()))?;
        let peak_kilobytes = total.peak_kilobytes.max(cost.peak_kilobytes);
        Some(Cost { wall: total.wall + cost.wall, cpu: total.cpu + cost.cpu, peak_kilobytes })
    })
}

/// `None` if the command fails.
#[allow(unsafe_code)]
pub fn measure(command: &mut Command) -> Option<Cost> {
    let start = Instant::now();
    let child = command.spawn().ok()?.id();
    let mut status = -1;
    // SAFETY: a zeroed `rusage` is valid, and both pointers live through the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, 1000 * time.tv_usec as u32);
    let cpu = duration(usage.ru_utime) + duration(usage.ru_stime);
    (status == 0).then(|| Cost { wall: start.elapsed(), cpu, peak_kilobytes: usage.ru_maxrss })
}
