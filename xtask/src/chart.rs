//! Draws compile time against run time, for each compiler at each level.

use std::path::PathBuf;
use std::time::Duration;

use crate::bench::{Compiler, compilers, measure, time_program, wants_another_round};
use crate::corpus::{PROGRAMS, Program};
use crate::{Result, output, packages, root, target_folder};

/// The argument that scales each driver's work.
const WORK: &str = "30";

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 400.0;
const MARGIN: f64 = 64.0;
/// Compile times are drawn from 10 ms on, over this many powers of ten.
const DECADES: i32 = 4;

/// Seconds, summed over the programs.
struct Point {
    compiler: &'static str,
    level: &'static str,
    compile: f64,
    run: f64,
}

pub fn main() -> Result<()> {
    packages::install(packages::FOR_BENCHMARKS)?;
    let programs: Vec<&Program> = PROGRAMS
        .iter()
        .filter(|program| program.driver().exists())
        .collect();
    let mut points = Vec::new();
    let mut expected = vec![None; programs.len()];
    println!("| Seconds | To compile | To run |\n|---|---:|---:|");
    for level in ["-O0", "-O2"] {
        for compiler in compilers(level)? {
            let mut point = Point {
                compiler: compiler.name,
                level,
                compile: 0.0,
                run: 0.0,
            };
            for (program, expected) in programs.iter().zip(&mut expected) {
                let (seconds, binary) = build(&compiler, level, program)?;
                point.run += time_program(&binary, &[WORK], expected)?.as_secs_f64();
                point.compile += seconds;
            }
            println!(
                "| {} {level} | {:.3} | {:.3} |",
                point.compiler, point.compile, point.run
            );
            points.push(point);
        }
    }
    Ok(std::fs::write(
        root().join("docs/chart.svg"),
        draw(&points),
    )?)
}

/// Gives the least wall time of compiling the program's files one after another, and the linked
/// program.
fn build(compiler: &Compiler, level: &str, program: &Program) -> Result<(f64, PathBuf)> {
    let folder = target_folder().join("corpus");
    let sources = program.sources()?;
    let command = || {
        let mut command = compiler.command();
        command
            .args([level, "-w"])
            .args(program.flags.split_whitespace());
        command
    };
    let objects: Vec<PathBuf> = (0..sources.len())
        .map(|index| folder.join(format!("{index}.o")))
        .collect();
    let mut rounds: Vec<Duration> = Vec::new();
    while wants_another_round(rounds.iter().copied()) {
        let compile = |(source, object): (&PathBuf, &PathBuf)| {
            _ = std::fs::remove_file(object);
            let cost = measure(command().arg("-c").arg(source).arg("-o").arg(object));
            Ok(cost
                .ok_or_else(|| format!("{} cannot compile {}", compiler.name, source.display()))?
                .wall)
        };
        rounds.push(
            sources
                .iter()
                .zip(&objects)
                .map(compile)
                .sum::<Result<Duration>>()?,
        );
    }
    let seconds = rounds.into_iter().min().unwrap_or_default().as_secs_f64();
    let binary = folder.join(program.name);
    let headers = sources[0].with_file_name("");
    output(
        command()
            .arg("-I")
            .arg(headers)
            .arg(program.driver())
            .args(objects)
            .args(["-lm", "-o"])
            .arg(&binary),
    )?;
    Ok((seconds, binary))
}

fn draw(points: &[Point]) -> String {
    const TICK: f64 = 0.25;
    let top = (points.iter().map(|point| point.run).fold(0.0, f64::max) / TICK).ceil() * TICK;
    let x = |seconds: f64| {
        MARGIN + (seconds.log10() + 2.0) / f64::from(DECADES) * (WIDTH - 2.0 * MARGIN)
    };
    let y = |seconds: f64| HEIGHT - MARGIN - seconds / top * (HEIGHT - 1.5 * MARGIN);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{text}</text>\n")
    };
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{HEIGHT}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n"
    );
    for seconds in (0..=DECADES).map(|decade| 10f64.powi(decade - 2)) {
        svg += &format!(
            "<path d='M{:.0} {:.0}V{:.0}' stroke='#e5e7eb'/>\n",
            x(seconds),
            y(0.0),
            y(top)
        );
        svg += &text(
            x(seconds),
            y(0.0) + 18.0,
            "middle",
            &format!("{seconds:.2}").replace(".00", ""),
        );
    }
    for seconds in (0..)
        .map(|tick| f64::from(tick) * TICK)
        .take_while(|&seconds| seconds <= top)
    {
        svg += &format!(
            "<path d='M{MARGIN} {:.0}H{}' stroke='#e5e7eb'/>\n",
            y(seconds),
            WIDTH - MARGIN
        );
        svg += &text(
            MARGIN - 8.0,
            y(seconds) + 4.0,
            "end",
            &format!("{seconds:.2}"),
        );
    }
    svg += &text(
        WIDTH / 2.0,
        HEIGHT - 18.0,
        "middle",
        "Seconds to compile zlib, bzip2, LZ4 and Lua",
    );
    svg += &text(8.0, 18.0, "start", "Seconds to run them");
    for point in points {
        let colour = if point.compiler == "planum" {
            "#c2410c"
        } else {
            "#475569"
        };
        let x = x(point.compile);
        let y = y(point.run);
        // gcc and clang lie close together, so their labels go to opposite sides.
        let (side, anchor) = if point.compiler.starts_with("clang") {
            (-10.0, "end")
        } else {
            (10.0, "start")
        };
        let label = text(
            x + side,
            y + 4.0,
            anchor,
            &format!("{} {}", point.compiler, point.level),
        );
        svg += &format!("<g fill='{colour}'><circle cx='{x:.0}' cy='{y:.0}' r='5'/>{label}</g>\n");
    }
    svg + "</svg>\n"
}
