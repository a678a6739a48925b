//! Links the programs so that they start quickly. A small file compiles in about a millisecond, so
//! the way in which the kernel loads planum counts as much as the compiler does.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is_plain_glibc = setting("TARGET").ends_with("-linux-gnu")
        && setting("TARGET") == setting("HOST")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    let folder = PathBuf::from(setting("OUT_DIR"));
    if is_plain_glibc {
        link_statically(&folder)?;
    }
    if setting("PROFILE") == "release" {
        gather_hot_functions(&folder)?;
        // The kernel caches a file in large pieces if it is written whole, and in single pages if it
        // is written through a mapping. Those take 0.4 ms longer to map in each run.
        link_with_if_known("-Wl,--no-mmap-output-file", &folder)?;
    }
    Ok(())
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Loading shared libraries takes as long as compiling a small file.
///
/// `-C target-feature=+crt-static` would do the same, but a package cannot ask for it, and
/// `cargo install --git` reads no `.cargo/config.toml`. So where glibc's archives are installed, the
/// shared libraries that Rust names are shadowed by linker scripts that name the archives.
fn link_statically(folder: &Path) -> io::Result<()> {
    let archives = ["libc.a", "libgcc_eh.a", "libgcc.a", "libm.a"].map(archive);
    let [Some(libc), Some(unwinder), Some(libgcc), Some(libm)] = archives else {
        return Ok(());
    };
    let group = format!("GROUP({libc} {unwinder} {libgcc})\n");
    fs::write(folder.join("libc.so"), &group)?;
    fs::write(folder.join("libgcc_s.so"), &group)?;
    fs::write(folder.join("libm.so"), format!("INPUT({libm})\n"))?;
    for flag in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    // `main.rs` has the replacement.
    println!("cargo::rustc-link-arg-bin=planum=-Wl,--wrap=_dl_get_origin");
    Ok(())
}

/// The path of one of the system's archives, in quotes.
fn archive(name: &str) -> Option<String> {
    let question = format!("-print-file-name={name}");
    let output = Command::new("cc").arg(question).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    path.starts_with('/')
        .then(|| format!("\"{}\"", path.trim_end()))
}

/// A common command runs a small part of the code, and pays for a page fault in every 64 KB that it
/// touches. So those functions go side by side, and so do their jump tables.
fn gather_hot_functions(folder: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let list = fs::read_to_string("hot-functions.txt")?;
    let code = output_section(".text", &[".text.", ".text.hot.", ".text.unlikely."], &list);
    let tables = output_section(".rodata", &[".rodata."], &list);
    let script = folder.join("hot-functions.ld");
    fs::write(&script, hot_glibc_section()? + &code + &tables)?;
    link_with_if_known(&format!("-T{}", script.display()), folder)
}

/// A linker script that does the same for the parts of a static glibc that every run enters.
fn hot_glibc_section() -> io::Result<String> {
    println!("cargo::rerun-if-changed=hot-glibc.txt");
    let list = fs::read_to_string("hot-glibc.txt")?;
    let mut script =
        String::from("SECTIONS { .text.glibc : {\n*crt1.o(.text)\n*crtbegin*.o(.text)\n");
    let lines = list.lines().filter(|line| !line.starts_with('#'));
    for member in lines.flat_map(str::split_whitespace) {
        _ = writeln!(script, "*.a:{member}.o(.text .text.*)");
    }
    Ok(script + "} } INSERT BEFORE .text;\n")
}

/// A linker script that takes the listed functions' sections out of `whole`, group by group.
fn output_section(whole: &str, prefixes: &[&str], list: &str) -> String {
    let mut script = format!("SECTIONS {{ {whole}.hot : {{\n");
    for group in list.split_terminator("\n\n") {
        script += "*(\n";
        for symbol in group.lines().filter(|line| !line.starts_with('#')) {
            for prefix in prefixes {
                _ = writeln!(script, "{prefix}{symbol}");
            }
        }
        script += ")\n";
    }
    script + &format!("}} }} INSERT BEFORE {whole};\n")
}

/// Linkers differ in what they take, so the flag is first tried on an empty program.
fn link_with_if_known(flag: &str, folder: &Path) -> io::Result<()> {
    let source = folder.join("empty.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.args(["--target", &setting("TARGET")]);
    rustc.args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg(format!("-Clink-arg={flag}"));
    rustc.arg(source).arg("--out-dir").arg(folder);
    if rustc.output()?.status.success() {
        println!("cargo::rustc-link-arg-bin=planum={flag}");
    }
    Ok(())
}
