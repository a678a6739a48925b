//! The Debian packages that the tasks need.

use std::process::Command;

use crate::{Result, output, run};

pub const FOR_TESTS: &[&str] = &[
    "gcc",
    "make",
    "gdb",
    "distcc",
    "qemu-user",
    "qemu-system-mips",
    "musl-dev",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "gcc-mipsel-linux-gnu",
    "gcc-mips-linux-gnu",
    "libc6-dev-mipsel-cross",
    "libc6-dev-mips-cross",
];

pub const FOR_BENCHMARKS: &[&str] = &["gcc", "make", "tcc"];

/// Installs those that are missing. On another distribution it only names them.
pub fn install(packages: &[&str]) -> Result<()> {
    if output(Command::new("apt-get").arg("--version")).is_err() {
        eprintln!(
            "There is no apt-get here. The equivalents of these are needed: {}",
            packages.join(" ")
        );
        return Ok(());
    }
    let is_installed = |package: &str| {
        output(Command::new("dpkg-query").args(["-W", "-f=${db:Status-Status}", package]))
            .is_ok_and(|status| status == "installed")
    };
    let missing: Vec<&str> = packages
        .iter()
        .copied()
        .filter(|package| !is_installed(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    let is_root = output(Command::new("id").arg("-u"))? == "0";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    run(apt().arg("update"))?;
    run(apt()
        .args(["install", "-y", "--no-install-recommends"])
        .args(missing))
}
