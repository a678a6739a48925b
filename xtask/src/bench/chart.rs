//! Draws compile time against run time, for each compiler at each level.

use super::compilers::{self, Family};
use super::programs::{WORK, builds, compile_costs};
use super::timing::run_times;
use crate::{Result, root};

/// tcc can compile these, and gcc takes only seconds.
const NAMES: [&str; 4] = ["zlib", "bzip2", "lz4", "lua"];

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 400.0;
const MARGIN: f64 = 64.0;
/// Compile times are drawn from 10 ms on, over this many powers of ten.
const DECADES: i32 = 4;

/// Seconds, summed over the programs.
struct Point {
    family: Family,
    compiler: &'static str,
    level: &'static str,
    compile: f64,
    run: f64,
}

pub fn main() -> Result<()> {
    let mut points = points_at("-O0")?;
    points.extend(points_at("-O2")?);
    println!("| Seconds | To compile | To run |\n|---|---:|---:|");
    for point in &points {
        println!(
            "| {} {} | {:.3} | {:.3} |",
            point.compiler, point.level, point.compile, point.run
        );
    }
    std::fs::write(root().join("docs/chart.svg"), draw(&points))?;
    Ok(())
}

fn points_at(level: &'static str) -> Result<Vec<Point>> {
    let compilers = compilers::all_with(&[level])?;
    let start = |compiler: &compilers::Compiler| Point {
        family: compiler.family,
        compiler: compiler.name,
        level,
        compile: 0.0,
        run: 0.0,
    };
    let mut points: Vec<Point> = compilers.iter().map(start).collect();
    for program in super::chosen(&NAMES)? {
        let costs = compile_costs(&compilers, program)?;
        let times = run_times(&builds(&compilers, program)?, &[WORK])?;
        for ((point, cost), time) in points.iter_mut().zip(costs).zip(times) {
            let cost = cost.ok_or("a compiler failed while it was timed")?;
            point.compile += cost.wall.as_secs_f64();
            point.run += time.as_secs_f64();
        }
    }
    Ok(points)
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
        let colour = if point.family == Family::Planum {
            "#c2410c"
        } else {
            "#475569"
        };
        let x = x(point.compile);
        let y = y(point.run);
        // gcc and clang lie close together, so their labels go to opposite sides.
        let (side, anchor) = if point.family == Family::Clang {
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
