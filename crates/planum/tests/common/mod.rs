//! Runs planum in a scratch folder.

#![allow(dead_code)]

pub mod random;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

pub const PLANUM: &str = env!("CARGO_BIN_EXE_planum");
pub const LINUX_TARGETS: [&str; 4] = [
    "x86_64-linux-gnu",
    "mipsel-linux-gnu",
    "mips-linux-gnu",
    "aarch64-linux-gnu",
];

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The words that go before a program for a Linux target, to run it here.
pub fn emulator(target: &str) -> String {
    match target.split('-').next().unwrap() {
        "x86_64" => String::new(),
        machine => format!("qemu-{machine} -L /usr/{target}"),
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command
            .stdin(Stdio::null())
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    /// The output of a command that must succeed without a word.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status == Some(0) && self.err.is_empty(), "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn refused(self, message: &str) {
        assert!(
            self.status == Some(1) && self.err.contains(message),
            "expected '{message}' in {self:?}"
        );
    }
}

pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Scratch {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "{}-{}",
            std::process::id(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        let scratch = Scratch(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        std::fs::create_dir_all(scratch.0.join("tmp")).unwrap();
        files
            .iter()
            .for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.0.join(name).parent().unwrap()).unwrap();
        std::fs::write(self.0.join(name), contents).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// A shell command, in which `planum` and `planum-cc` are those under test and `$ROOT` is the
    /// repository. It must leave no temporary file.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Outcome {
        let path = format!(
            "{}:{}",
            Path::new(PLANUM).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .current_dir(&self.0)
            .env("PATH", path)
            .env("TMPDIR", self.0.join("tmp"));
        let outcome = Outcome::of(
            command
                .env("ROOT", repository())
                .env_remove("MAKEFLAGS")
                .env_remove("CARGO_MAKEFLAGS"),
        );
        assert_eq!(
            self.0.join("tmp").read_dir().unwrap().count(),
            0,
            "'{script}' left temporary files: {outcome:?}"
        );
        outcome
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            _ = std::fs::remove_dir_all(&self.0);
        }
    }
}

/// Flags for the levels of x86-64 that the selector tells apart, as far as this processor has them.
pub fn instruction_sets() -> Vec<&'static str> {
    let processor = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let levels = [
        ("", "-march=x86-64"),
        ("ssse3", "-mssse3"),
        ("sse4_2", "-march=x86-64-v2"),
        ("avx", "-mavx"),
        ("avx2", "-march=x86-64-v3"),
        ("avx512f", "-mavx512f"),
        ("avx512vl", "-march=native"),
    ];
    let present = levels.iter().filter(|(name, _)| processor.contains(name));
    present.map(|&(_, flag)| flag).collect()
}
