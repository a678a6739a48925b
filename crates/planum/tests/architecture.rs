//! Holds the crates to what `docs/architecture.md` says of them.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use common::repository;

type Names = BTreeSet<String>;

/// The only crates that may reach the machine which planum runs on.
const OUTER_CRATES: [&str; 4] = ["host", "library", "planum", "trips-sim"];

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap().to_str().unwrap().into()
}

fn crates() -> Vec<PathBuf> {
    children(&repository().join("crates"))
}

/// The Rust code in a file or under a folder, without comments and tests.
fn code_in(path: &Path) -> String {
    if path.is_dir() {
        return children(path).iter().map(|path| code_in(path)).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") || stem(path) == "tests" {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
    let code = lines.filter(|line| !line.trim_start().starts_with("//"));
    code.map(|line| format!("{line}\n")).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    pieces.filter(|word| !word.is_empty())
}

fn quoted_names(cell: &str) -> Names {
    cell.split('`').skip(1).step_by(2).map(Into::into).collect()
}

fn own_dependencies(folder: &Path) -> Names {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let (_, rest) = manifest.split_once("[dependencies]").unwrap_or_default();
    let lines = rest.lines().take_while(|line| !line.starts_with('['));
    let paths = lines.filter_map(|line| line.split_once("path = \"../"));
    paths
        .map(|(_, path)| path.split('"').next().unwrap().into())
        .collect()
}

#[test]
fn each_crate_uses_what_the_table_says() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate"));
    let mut documented = BTreeMap::new();
    for row in rows.skip(2).take_while(|line| line.starts_with('|')) {
        let cells: Vec<&str> = row.split('|').collect();
        for name in quoted_names(cells[1]) {
            documented.insert(name, quoted_names(cells[3]));
        }
    }
    for folder in crates() {
        let name = stem(&folder);
        let actual = Some(own_dependencies(&folder));
        assert_eq!(documented.remove(&name), actual, "the row of '{name}'");
    }
    assert!(documented.is_empty(), "no such crates: {documented:?}");
}

#[test]
fn only_the_outer_crates_reach_the_machine() {
    for folder in crates() {
        let name = stem(&folder);
        if OUTER_CRATES.contains(&name.as_str()) {
            continue;
        }
        let code = code_in(&folder.join("src"));
        for way_out in ["std::fs", "std::process", "env::var", "println!", "libc::"] {
            assert!(!code.contains(way_out), "'{name}' has {way_out}");
        }
    }
}

#[test]
fn only_the_driver_writes_files_and_starts_processes() {
    for name in OUTER_CRATES.into_iter().filter(|&name| name != "planum") {
        let code = code_in(&repository().join("crates").join(name).join("src"));
        let mut ways_out = vec!["Command::new", "libc::fork", "libc::sig"];
        // The simulator writes for the program that it runs.
        if name != "trips-sim" {
            ways_out.extend(["fs::write", "fs::remove", "File::create", "OpenOptions"]);
        }
        for way_out in ways_out {
            assert!(!code.contains(way_out), "'{name}' has {way_out}");
        }
    }
}

/// The first name of each path in `a::b` or in `{a::b, c::{d, e}}`, at the start of `text`.
fn heads_of_paths(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return words(text).take(1).collect();
    }
    let mut heads = Vec::new();
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }
        let rest = text[at + c.len_utf8()..].trim_start();
        if depth == 1 && matches!(c, '{' | ',') && !rest.starts_with('}') {
            heads.extend(words(rest).next());
        }
    }
    heads
}

/// For each top-level module, the others that it names, also through the root's `use`.
fn imports(source: &Path) -> BTreeMap<String, Names> {
    let mut modules = children(source);
    modules.retain(|path| stem(path) != "lib");
    let mut homes: BTreeMap<String, String> = BTreeMap::new();
    for module in &modules {
        homes.insert(stem(module), stem(module));
    }
    let root = code_in(&source.join("lib.rs"));
    for import in root.split("use ").skip(1) {
        let mut names = words(import.split(';').next().unwrap());
        if let Some(home) = names.next().and_then(|first| homes.get(first).cloned()) {
            for name in names {
                homes.entry(name.into()).or_insert(home.clone());
            }
        }
    }
    let mut imports: BTreeMap<String, Names> = BTreeMap::new();
    for module in &modules {
        let code = code_in(module);
        let named = code.split("crate::").skip(1).flat_map(heads_of_paths);
        let used = imports.entry(stem(module)).or_default();
        used.extend(named.filter_map(|name| homes.get(name).cloned()));
        used.remove(&stem(module));
    }
    imports
}

#[test]
fn modules_import_each_other_in_no_circle() {
    for folder in crates() {
        let name = stem(&folder);

        // Modules that import nothing are taken away until only circles, and their users, are left.
        let mut left = imports(&folder.join("src"));
        while let Some((leaf, _)) = left.iter().find(|(_, used)| used.is_empty()) {
            let leaf = leaf.clone();
            left.remove(&leaf);
            for used in left.values_mut() {
                used.remove(&leaf);
            }
        }
        assert!(left.is_empty(), "a circle in '{name}': {left:?}");
    }
}
