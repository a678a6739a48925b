//! Builds the Debian package.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use crate::{Result, output, release_binary, root, run, target_folder};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// planum answers to each of these names, after each of the prefixes.
const COMMANDS: [&str; 3] = ["planum-cc", "planum-gcc-ar", "planum-gcc-ranlib"];
const PREFIXES: [&str; 4] = [
    "",
    "x86_64-linux-gnu-",
    "mipsel-linux-gnu-",
    "mips-linux-gnu-",
];

pub fn main() -> Result<()> {
    let binary = release_binary()?;
    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let tree = target_folder().join("dist/tree");
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    let place = |path: &str, contents: &[u8], mode: u32| -> Result<()> {
        let path = tree.join(path);
        let folder = path.parent().unwrap_or(&tree);
        fs::create_dir_all(folder)?;
        for folder in folder
            .ancestors()
            .take_while(|folder| folder.starts_with(&tree))
        {
            fs::set_permissions(folder, fs::Permissions::from_mode(0o755))?;
        }
        fs::write(&path, contents)?;
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
    };
    let read = |path: &str| fs::read(root().join(path));

    place("usr/bin/planum", &fs::read(binary)?, 0o755)?;
    run(Command::new("strip").arg(tree.join("usr/bin/planum")))?;
    place(
        "usr/share/man/man1/planum.1",
        &read("docs/planum.1")?,
        0o644,
    )?;
    run(Command::new("gzip")
        .arg("-9n")
        .arg(tree.join("usr/share/man/man1/planum.1")))?;
    let links = PREFIXES.map(|prefix| COMMANDS.map(|command| format!("{prefix}{command}")));
    for name in links.as_flattened() {
        symlink("planum", tree.join("usr/bin").join(name))?;
        symlink(
            "planum.1.gz",
            tree.join(format!("usr/share/man/man1/{name}.1.gz")),
        )?;
    }
    place(
        "usr/share/doc/planum/copyright",
        &[read("LICENSE-MIT")?, read("LICENSE-APACHE")?].join(&b'\n'),
        0o644,
    )?;
    place("usr/share/doc/planum/README.md", &read("README.md")?, 0o644)?;
    for page in root().join("docs").read_dir()?.flatten().filter(|page| {
        matches!(
            page.path().extension().and_then(OsStr::to_str),
            Some("md" | "svg")
        )
    }) {
        place(
            &format!("usr/share/doc/planum/docs/{}", page.file_name().display()),
            &fs::read(page.path())?,
            0o644,
        )?;
    }
    place(
        "DEBIAN/control",
        control(&architecture, &tree)?.as_bytes(),
        0o644,
    )?;

    let package = tree.with_file_name(format!("planum_{VERSION}_{architecture}.deb"));
    output(
        Command::new("dpkg-deb")
            .args(["--root-owner-group", "--build"])
            .args([&tree, &package]),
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
Suggests: qemu-user, binutils-mipsel-linux-gnu, libc6-dev-mipsel-cross, libgcc-12-dev-mipsel-cross
Provides: c-compiler
Description: fast C compiler that takes gcc's command line
 planum compiles C for x86-64 and MIPS32. Set CC=planum-cc to build a project with it.
"
    ))
}
