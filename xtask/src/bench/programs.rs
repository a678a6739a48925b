//! Times how real programs compile, with one process for each file as under make, and how they run.

use std::path::PathBuf;

use super::compilers::{self, Compiler, Family};
use super::table::Table;
use super::timing::{self, Cost, measure, milliseconds, race};
use crate::corpus::Program;
use crate::{Result, output, target_folder};

/// The argument that scales each driver's work.
pub const WORK: &str = "30";

pub fn compile_times(flags: &[&str], programs: &[&Program]) -> Result<()> {
    let compilers = compilers::all_with(flags)?;
    let caption = format!(
        "Milliseconds of wall time (CPU time, peak MB); ratios are to {}",
        compilers[1].name
    );
    let mut table = Table::start(&caption, &compilers);
    for program in programs {
        let costs = compile_costs(&compilers, program)?;
        let cells: Vec<String> = costs.iter().map(|&cost| describe(cost)).collect();
        let both = costs[0].zip(costs[1]);
        let ratio = both.map(|(own, peer)| own.wall.div_duration_f64(peer.wall));
        table.row(program.name, &cells, ratio);
    }
    table.finish();
    Ok(())
}

fn describe(cost: Option<Cost>) -> String {
    let Some(cost) = cost else {
        return "fails".into();
    };
    let wall = milliseconds(cost.wall);
    let cpu = milliseconds(cost.cpu);
    format!("{wall:.1} ({cpu:.1}, {})", cost.peak_bytes >> 20)
}

pub fn compile_costs(compilers: &[Compiler], program: &Program) -> Result<Vec<Option<Cost>>> {
    let sources = program.sources()?;
    let flags = program.flags()?;
    let object = target_folder().join("corpus/out.o");
    Ok(race(compilers, |compiler| {
        let mut total = Cost::default();
        for source in &sources {
            _ = std::fs::remove_file(&object);
            let mut command = compiler.command();
            command.args(&flags);
            command.args(["-w", "-c", "-o"]).args([&object, source]);
            total = total.then(measure(&mut command)?);
        }
        Some(total)
    }))
}

pub fn run_times(flags: &[&str], programs: &[&Program]) -> Result<()> {
    let mut compilers = compilers::all_with(flags)?;
    compilers.retain(|compiler| compiler.family != Family::Tcc);
    let mut table = Table::start("Milliseconds of CPU time", &compilers);
    for program in programs {
        let builds = builds(&compilers, program)?;
        table.row_of_times(program.name, &timing::run_times(&builds, &[WORK])?);
    }
    table.finish();
    Ok(())
}

/// Builds the program and its driver with each compiler.
pub fn builds(compilers: &[Compiler], program: &Program) -> Result<Vec<PathBuf>> {
    let mut binaries = Vec::new();
    for compiler in compilers {
        let name = format!("corpus/{}-{}", program.name, compiler.name);
        let binary = target_folder().join(name);
        output(program.build(&mut compiler.command(), &binary)?)?;
        binaries.push(binary);
    }
    Ok(binaries)
}
