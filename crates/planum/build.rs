//! Links the programs statically where glibc's archives are installed.
//!
//! Loading shared libraries takes as long as compiling a small file.
//! `-C target-feature=+crt-static` would do the same, but a package cannot ask for it, and
//! `cargo install --git` reads no `.cargo/config.toml`. So the shared libraries that Rust names are
//! shadowed by linker scripts that name the archives.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn archive(name: &str) -> Option<String> {
    let output = Command::new("cc")
        .arg(format!("-print-file-name={name}"))
        .output()
        .ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    path.starts_with('/')
        .then(|| format!("\"{}\"", path.trim_end()))
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let is_plain_glibc = setting("TARGET").ends_with("-linux-gnu")
        && setting("TARGET") == setting("HOST")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let archives = ["libc.a", "libgcc_eh.a", "libgcc.a", "libm.a"].map(archive);
    let ([Some(libc), Some(unwinder), Some(libgcc), Some(libm)], true) = (archives, is_plain_glibc)
    else {
        return Ok(());
    };
    let folder = PathBuf::from(setting("OUT_DIR"));
    for name in ["libc.so", "libgcc_s.so"] {
        fs::write(
            folder.join(name),
            format!("GROUP({libc} {unwinder} {libgcc})\n"),
        )?;
    }
    fs::write(folder.join("libm.so"), format!("INPUT({libm})\n"))?;
    for flag in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    Ok(())
}
