//! Times small programs that are each one loop or one nest: planum at `-O2`, its peers at `-O3`.

use std::path::PathBuf;

use super::compilers::{self, Compiler};
use super::table::Table;
use super::timing::run_times;
use crate::{Result, output, root, target_folder};

/// The nests in `xtask/kernels`. clang reorders loops only when it is asked to.
pub fn nests(flags: &[&str]) -> Result<()> {
    let mut peers = vec![compilers::gcc()];
    if let Some(clang) = compilers::clang() {
        let mut polly = clang.clone().with(&["-mllvm", "-polly"]);
        polly.name = "clang with Polly";
        peers.extend([clang.with(&["-floop-interchange"]), polly]);
    }
    compare("kernels", peers, flags)
}

/// The loops in `xtask/vectors`.
pub fn vectors(flags: &[&str]) -> Result<()> {
    let mut peers = vec![compilers::gcc()];
    peers.extend(compilers::clang());
    compare("vectors", peers, flags)
}

fn compare(folder: &str, peers: Vec<Compiler>, flags: &[&str]) -> Result<()> {
    let mut compilers = vec![compilers::planum()?.with(&["-O2"])];
    // Fused products would change the results, which must be the same.
    let peer_flags = ["-O3", "-ffp-contract=off"];
    compilers.extend(peers.into_iter().map(|peer| peer.with(&peer_flags)));
    let mut table = Table::start("Milliseconds of CPU time", &compilers);
    for source in sources(folder)? {
        let mut builds = Vec::new();
        for compiler in &compilers {
            let binary = target_folder().join(format!("loop by {}", compiler.name));
            let mut command = compiler.command();
            output(command.args(flags).arg("-o").args([&binary, &source]))?;
            builds.push(binary);
        }
        let name = source.file_stem().unwrap_or_default().to_string_lossy();
        table.row_of_times(&format!("`{name}`"), &run_times(&builds, &[])?);
    }
    table.finish();
    Ok(())
}

fn sources(folder: &str) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for entry in root().join("xtask").join(folder).read_dir()? {
        sources.push(entry?.path());
    }
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    Ok(sources)
}
