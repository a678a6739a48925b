//! Writes `crates/planum/hot-functions.txt`: the functions that common commands run.
//!
//! The build script has the linker put them side by side. A stale list only costs time.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::corpus::PROGRAMS;
use crate::{Result, output, packages, release_binary, root, target_folder};

const HEADING: &str = "# Made by `cargo xtask hot-functions`. An empty line ends a group.\n";

/// A source file, and the flags that it needs.
type Unit = (PathBuf, Vec<OsString>);

pub fn main() -> Result<()> {
    packages::install(&["binutils", "valgrind"])?;
    let planum = release_binary()?;
    let namesakes = count_namesakes(&planum)?;
    let hello = [(root().join("examples/hello.c"), Vec::new())];
    let real = real_units()?;
    // Each group holds what its commands run beyond the groups before it.
    let groups: [(&[Unit], &str); 5] = [
        (&hello, "-c"),
        (&hello, "-lm"),
        (&real, "-c"),
        (&hello, "-O2 -g -Wall"),
        (&real[..1], "-c -g -Wall -MD"),
    ];
    let mut listed = BTreeSet::new();
    let mut text = String::from(HEADING);
    for (units, flags) in groups {
        let mut symbols = BTreeSet::new();
        for unit in units {
            symbols.extend(symbols_run(&planum, unit, flags)?);
        }
        for symbol in symbols.difference(&listed) {
            writeln!(text, "{}", pattern(symbol, &namesakes))?;
        }
        text.push('\n');
        listed.extend(symbols);
    }
    fs::write(root().join("crates/planum/hot-functions.txt"), text)?;
    Ok(())
}

/// The first file of each real program.
fn real_units() -> Result<Vec<Unit>> {
    let mut units = Vec::new();
    for program in PROGRAMS {
        units.push((program.sources()?.remove(0), program.flags()?));
    }
    Ok(units)
}

/// The Rust functions that `planum cc` runs for this unit.
fn symbols_run(planum: &Path, (source, own_flags): &Unit, flags: &str) -> Result<Vec<String>> {
    let folder = target_folder().join("hot-functions");
    fs::create_dir_all(&folder)?;
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--demangle=no"]);
    valgrind.arg("--cachegrind-out-file=counts");
    valgrind.arg(planum).arg("cc").arg(source);
    valgrind.args(own_flags);
    valgrind.args(flags.split_whitespace());
    output(valgrind.current_dir(&folder))?;
    let counts = fs::read_to_string(folder.join("counts"))?;
    let names = counts.lines().filter_map(|line| line.strip_prefix("fn="));
    let in_rust = names.filter(|name| name.starts_with("_ZN") || name.starts_with("_R"));
    Ok(in_rust.map(String::from).collect())
}

/// How many of the program's symbols have each stem.
fn count_namesakes(planum: &Path) -> Result<HashMap<String, usize>> {
    let mut counts = HashMap::new();
    for symbol in output(Command::new("nm").arg("-j").arg(planum))?.lines() {
        *counts.entry(stem(symbol).into()).or_default() += 1;
    }
    Ok(counts)
}

/// A symbol without the hash at its end.
fn stem(symbol: &str) -> &str {
    symbol.rsplit_once("17h").map_or(symbol, |(stem, _)| stem)
}

/// The hash changes with the version of Rust, so it is kept only where it tells the instances of a
/// generic function apart.
fn pattern(symbol: &str, namesakes: &HashMap<String, usize>) -> String {
    let stem = stem(symbol);
    if stem != symbol && namesakes.get(stem) == Some(&1) {
        format!("{stem}17h*")
    } else {
        symbol.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_is_shared_keeps_its_hash() {
        let namesakes = HashMap::from([("_ZN3lex".into(), 1), ("_ZN4push".into(), 2)]);
        assert_eq!(pattern("_ZN3lex17h01E", &namesakes), "_ZN3lex17h*");
        assert_eq!(pattern("_ZN4push17h02E", &namesakes), "_ZN4push17h02E");
    }
}
