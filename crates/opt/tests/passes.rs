//! Runs the files in `passes/`. Each is IR text in two parts:
//!
//! ```text
//! ; passes: rotate,hoist
//! ; level: Os                  (O2 if this line is missing)
//! THE INPUT
//! ; expected:
//! THE FUNCTIONS THAT THE PASSES CHANGE, AS THEY LEAVE THEM
//! ```
//!
//! A function whose name starts with `keep` is one that the passes must leave alone. `BLESS=1`
//! rewrites the second parts; read the difference before you commit it.

use std::fs;
use std::path::{Path, PathBuf};

use planum_ir::{Module, parse_module, print_function, verify_module};
use planum_opt::{Options, pass_names, run_passes};
use planum_target::{OptLevel, Settings};

const DIVIDER: &str = "; expected:\n";

/// These follow the passes, so that new numbers, empty blocks and dead code do not count.
const TIDYING: [&str; 2] = ["cleanup", "compact"];
/// The passes whose work the tidying would hide.
const NOT_TIDIED: [&str; 4] = ["cleanup", "compact", "layout", "preset"];

struct Case {
    path: PathBuf,
    input: String,
    expected: String,
}

impl Case {
    fn read(path: PathBuf) -> Case {
        let text = fs::read_to_string(&path).unwrap();
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        Case {
            input: input.into(),
            expected: expected.into(),
            path,
        }
    }

    fn header(&self, key: &str) -> Option<&str> {
        let start = format!("; {key}: ");
        self.input
            .lines()
            .find_map(|line| line.strip_prefix(&start))
    }

    fn passes(&self) -> Vec<&str> {
        self.header("passes")
            .expect("a line names the passes")
            .split(',')
            .collect()
    }

    fn parse(&self) -> Module {
        let mut module = parse_module(self.input.as_bytes())
            .unwrap_or_else(|error| panic!("{}: {error:?}", self.path.display()));
        verify_module(&module).unwrap();
        // Plain numbers show best what a pass has added and removed.
        for func in &mut module.functions {
            func.names.clear();
        }
        module
    }

    fn after(&self, passes: &[&str]) -> Module {
        let mut module = self.parse();
        let settings = Settings {
            target: module.target,
            opt_level: match self.header("level") {
                None => OptLevel::O2,
                Some("Os") => OptLevel::Os,
                Some(other) => panic!("there is no level {other}"),
            },
            ..Settings::default()
        };
        let options = Options {
            verify: true,
            ..Options::default()
        };
        run_passes(&mut module, &settings, &options, passes).unwrap();
        verify_module(&module).unwrap();
        module
    }

    /// The text of the functions that change.
    fn changes(&self) -> String {
        let passes = self.passes();
        let (before, after) = if passes.iter().any(|pass| NOT_TIDIED.contains(pass)) {
            (self.parse(), self.after(&passes))
        } else {
            (
                self.after(&TIDYING),
                self.after(&[&passes[..], &TIDYING].concat()),
            )
        };
        let mut changes = String::new();
        for (old, new) in before.functions.iter().zip(&after.functions) {
            let text = print_function(&after, new);
            if text != print_function(&before, old) {
                assert!(
                    !text.contains("define @keep"),
                    "{}: this was to stay as it is:\n{text}",
                    self.path.display()
                );
                changes += &text;
            }
        }
        changes
    }
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths.map(Case::read).collect()
}

#[test]
fn passes_give_the_expected_text() {
    let mut failures = Vec::new();
    for case in cases() {
        let changes = case.changes();
        if std::env::var_os("BLESS").is_some() {
            fs::write(&case.path, format!("{}{DIVIDER}{changes}", case.input)).unwrap();
        } else if changes != case.expected {
            failures.push(format!("{} now gives:\n{changes}", case.path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_pass_has_work_to_do_and_work_to_leave() {
    let cases = cases();
    for pass in pass_names() {
        let own: Vec<&Case> = cases
            .iter()
            .filter(|case| case.passes().last() == Some(&pass))
            .collect();
        assert!(
            own.iter().any(|case| !case.expected.is_empty()),
            "no file shows `{pass}` at work"
        );
        assert!(
            own.iter().any(|case| case.input.contains("define @keep")),
            "no file shows what `{pass}` must leave"
        );
    }
}
