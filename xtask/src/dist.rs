//! Builds the Debian package.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output, root, run, target_folder};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// planum answers to each of these names, after each of the prefixes.
const COMMANDS: [&str; 3] = ["planum-cc", "planum-gcc-ar", "planum-gcc-ranlib"];
const PREFIXES: [&str; 5] = [
    "",
    "x86_64-linux-gnu-",
    "aarch64-linux-gnu-",
    "mipsel-linux-gnu-",
    "mips-linux-gnu-",
];

const PROGRAM_MODE: u32 = 0o755;
const FILE_MODE: u32 = 0o644;
/// gdb finds loaded code through these, so they outlive the stripping of the library.
const DEBUGGER_SYMBOLS: [&str; 2] = ["__jit_debug_register_code", "__jit_debug_descriptor"];

/// The folder whose contents become the package's.
struct Tree(PathBuf);

impl Tree {
    /// Returns the file's whole path.
    fn place(&self, path: &str, contents: &[u8], mode: u32) -> Result<PathBuf> {
        let path = self.0.join(path);
        let folder = path.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder)?;
        let own_folders = folder
            .ancestors()
            .take_while(|folder| folder.starts_with(&self.0));
        for folder in own_folders {
            fs::set_permissions(folder, fs::Permissions::from_mode(PROGRAM_MODE))?;
        }
        fs::write(&path, contents)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(mode))?;
        Ok(path)
    }

    fn copy(&self, from: &Path, to: &str) -> Result<PathBuf> {
        self.place(to, &fs::read(from)?, FILE_MODE)
    }

    fn add_manual_page(&self, name: &str, section: u8) -> Result<()> {
        let source = root().join(format!("docs/{name}.{section}"));
        let page = self.copy(
            &source,
            &format!("usr/share/man/man{section}/{name}.{section}"),
        )?;
        run(Command::new("gzip").arg("-9n").arg(page))
    }

    fn add_programs(&self, built: &Path) -> Result<()> {
        let binary = self.place(
            "usr/bin/planum",
            &fs::read(built.join("planum"))?,
            PROGRAM_MODE,
        )?;
        run(Command::new("strip").arg(binary))?;
        self.add_manual_page("planum", 1)?;
        let links = PREFIXES.map(|prefix| COMMANDS.map(|command| format!("{prefix}{command}")));
        for name in links.as_flattened() {
            symlink("planum", self.0.join("usr/bin").join(name))?;
            symlink(
                "planum.1.gz",
                self.0.join(format!("usr/share/man/man1/{name}.1.gz")),
            )?;
        }
        Ok(())
    }

    fn add_library(&self, built: &Path) -> Result<()> {
        let shared = self.copy(&built.join("libplanum.so"), "usr/lib/libplanum.so")?;
        let kept = DEBUGGER_SYMBOLS.map(|symbol| format!("--keep-symbol={symbol}"));
        run(Command::new("strip").args(kept).arg(shared))?;
        let archive = self.copy(&built.join("libplanum.a"), "usr/lib/libplanum.a")?;
        run(Command::new("strip").arg("--strip-debug").arg(archive))?;
        self.copy(&root().join("include/planum.h"), "usr/include/planum.h")?;
        let description = fs::read_to_string(root().join("include/planum.pc.in"))?;
        let description = description.replace("@VERSION@", VERSION);
        self.place(
            "usr/lib/pkgconfig/planum.pc",
            description.as_bytes(),
            FILE_MODE,
        )?;
        self.add_manual_page("libplanum", 3)
    }

    fn add_documents(&self) -> Result<()> {
        let copy =
            |path: &str| self.copy(&root().join(path), &format!("usr/share/doc/planum/{path}"));
        let licenses = [
            fs::read(root().join("LICENSE-MIT"))?,
            fs::read(root().join("LICENSE-APACHE"))?,
        ];
        self.place(
            "usr/share/doc/planum/copyright",
            &licenses.join(&b'\n'),
            FILE_MODE,
        )?;
        for path in [
            "README.md",
            "CHANGELOG.md",
            "examples/embed.c",
            "examples/embed.rs",
        ] {
            copy(path)?;
        }
        for page in root().join("docs").read_dir()?.flatten() {
            if let Some("md" | "svg") = page.path().extension().and_then(OsStr::to_str) {
                copy(&format!("docs/{}", page.file_name().display()))?;
            }
        }
        Ok(())
    }
}

pub fn main() -> Result<()> {
    run(cargo().args(["build", "--release"]))?;
    let built = target_folder().join("release");
    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let tree = Tree(target_folder().join("dist/tree"));
    if tree.0.exists() {
        fs::remove_dir_all(&tree.0)?;
    }
    tree.add_programs(&built)?;
    tree.add_library(&built)?;
    tree.add_documents()?;
    let description = control(&architecture, &tree.0)?;
    tree.place("DEBIAN/control", description.as_bytes(), FILE_MODE)?;

    let package = tree
        .0
        .with_file_name(format!("planum_{VERSION}_{architecture}.deb"));
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "--build"])
            .args([&tree.0, &package]),
    )?;
    println!("{}", package.display());
    Ok(())
}

fn control(architecture: &str, tree: &Path) -> Result<String> {
    let usage = output(Command::new("du").arg("-sk").arg(tree))?;
    let kilobytes = usage.split_whitespace().next().unwrap_or("0");
    Ok(format!(
        "Package: planum
Version: {VERSION}
Architecture: {architecture}
Maintainer: The planum contributors
Section: devel
Priority: optional
Installed-Size: {kilobytes}
Depends: binutils, libc6-dev, libgcc-12-dev | libgcc-13-dev | libgcc-14-dev | libgcc-15-dev
Suggests: qemu-user, binutils-mipsel-linux-gnu, libc6-dev-mipsel-cross, libgcc-12-dev-mipsel-cross,
 binutils-aarch64-linux-gnu, libc6-dev-arm64-cross, libgcc-12-dev-arm64-cross
Provides: c-compiler
Description: fast C compiler that takes gcc's command line
 planum compiles C for x86-64, AArch64 and MIPS32. Set CC=planum-cc to build a project with it.
 libplanum compiles C inside a running program.
"
    ))
}
