//! Where a target's headers, libraries, assembler and linker are, and how the last two are run.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use planum_cpp::SearchDirectory;
use planum_target::Target;

use crate::flags::Flags;
use crate::system::{self, cleanup};
use crate::{Error, Result};

/// What the system's tools must be told about a target.
pub struct Platform {
    pub assembler_arguments: &'static [&'static str],
    pub linker_arguments: &'static [&'static str],
    pub loader: &'static str,
    debian_architecture: &'static str,
}

/// An error for a target that the system's tools do not know.
pub fn platform(target: Target) -> Result<Platform> {
    Ok(match target {
        Target::X86_64 => Platform {
            assembler_arguments: &["--64"],
            linker_arguments: &["-m", "elf_x86_64", "--hash-style=gnu"],
            loader: "/lib64/ld-linux-x86-64.so.2",
            debian_architecture: "amd64",
        },
        Target::MipsEl => Platform {
            assembler_arguments: &["-EL", "-mabi=32"],
            linker_arguments: &["-EL", "-m", "elf32ltsmip"],
            loader: "/lib/ld.so.1",
            debian_architecture: "mipsel",
        },
        Target::MipsEb => Platform {
            assembler_arguments: &["-EB", "-mabi=32"],
            linker_arguments: &["-EB", "-m", "elf32btsmip"],
            loader: "/lib/ld.so.1",
            debian_architecture: "mips",
        },
        Target::Trips => return Err("there is no assembler for the trips target".into()),
    })
}

/// The first word of the triple, by which gcc's folders and qemu's programs are named.
pub fn machine_name(target: Target) -> &'static str {
    target.triple().split('-').next().unwrap_or_default()
}

pub fn is_native(target: Target) -> bool {
    cfg!(target_arch = "x86_64") && target == Target::X86_64
}

/// An absolute path, moved under the sysroot.
pub fn under(sysroot: Option<&Path>, path: &Path) -> PathBuf {
    sysroot.map_or(path.into(), |root| {
        root.join(path.strip_prefix("/").unwrap_or(path))
    })
}

/// The folders that an environment variable lists. An empty entry is the current folder.
pub fn paths_in(variable: &str) -> Vec<PathBuf> {
    let Some(list) = std::env::var_os(variable).filter(|list| !list.is_empty()) else {
        return Vec::new();
    };
    std::env::split_paths(&list)
        .map(|path| {
            if path.as_os_str().is_empty() {
                ".".into()
            } else {
                path
            }
        })
        .collect()
}

pub fn include_directories(target: Target, sysroot: Option<&Path>) -> Vec<SearchDirectory> {
    let triple = target.triple();
    let folders = match target {
        Target::Trips => vec![],
        _ if is_native(target) || sysroot.is_some_and(|root| root != "/") => {
            vec![
                "/usr/local/include".into(),
                ["/usr/include/", triple].concat(),
                "/usr/include".into(),
            ]
        }
        _ => vec![
            ["/usr/", triple, "/include"].concat(),
            ["/usr/include/", triple].concat(),
            "/usr/include".into(),
        ],
    };
    let folders = folders
        .into_iter()
        .map(|folder| SearchDirectory::System(under(sysroot, folder.as_ref())));
    std::iter::once(SearchDirectory::Embedded)
        .chain(folders)
        .collect()
}

/// Says that a start file is missing, and which Debian package holds it.
pub fn missing_start_file(target: Target, name: &str) -> Error {
    let package = if name.starts_with("crtbegin") || name.starts_with("crtend") {
        "libgcc-12-dev"
    } else {
        "libc6-dev"
    };
    match platform(target) {
        Ok(platform) if !is_native(target) => missing(
            target,
            name,
            &format!("{package}-{}-cross", platform.debian_architecture),
        ),
        _ => missing(target, name, package),
    }
}

fn missing_tool(target: Target, name: &str) -> Error {
    let package = match name {
        "ld.lld" | "ld.mold" => name["ld.".len()..].into(),
        _ if is_native(target) => "binutils".into(),
        _ => format!("binutils-{}", target.triple().replace('_', "-")),
    };
    missing(target, &format!("'{name}'"), &package)
}

fn missing(target: Target, what: &str, package: &str) -> Error {
    format!("cannot find {what} for {target}; install the package {package}").into()
}

/// The folder of the newest libgcc for the target, under any distribution's spelling of the triple.
pub fn libgcc_directory(flags: &Flags) -> Option<PathBuf> {
    let machine = machine_name(flags.target());
    let children = |folder: PathBuf| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    };
    let name = |path: &Path| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let newest_under = |sysroot: Option<&Path>| {
        ["/usr/lib/gcc", "/usr/lib/gcc-cross", "/usr/lib64/gcc"]
            .into_iter()
            .flat_map(|base| children(under(sysroot, base.as_ref())))
            .filter(|triple| {
                name(triple).starts_with(&format!("{machine}-")) && name(triple).contains("linux")
            })
            .flat_map(children)
            .filter(|version| version.join("crtbegin.o").exists())
            .max_by_key(|version| {
                (
                    name(version)
                        .split('.')
                        .map_while(|part| part.parse().ok())
                        .collect::<Vec<u32>>(),
                    version.clone(),
                )
            })
    };
    flags
        .sysroot
        .as_deref()
        .and_then(|root| newest_under(Some(root)))
        .or_else(|| newest_under(None))
}

/// The folders that hold start files and libraries, in the order of search.
pub fn library_directories(flags: &Flags) -> Vec<PathBuf> {
    let (target, triple, sysroot) = (
        flags.target(),
        flags.target().triple(),
        flags.sysroot.as_deref(),
    );
    let mut system = vec![
        format!("/usr/{triple}/lib"),
        format!("/usr/lib/{triple}"),
        format!("/lib/{triple}"),
    ];
    if target == Target::X86_64 && !under(sysroot, system[1].as_ref()).is_dir() {
        system.extend(["/usr/lib64".into(), "/lib64".into()]);
    }
    if is_native(target) || sysroot.is_some() {
        system.extend(["/usr/lib".into(), "/lib".into()]);
    }
    let mut folders = flags.tool_prefixes.clone();
    folders.extend(paths_in("LIBRARY_PATH"));
    folders.extend(libgcc_directory(flags));
    folders.extend(
        system
            .into_iter()
            .map(|folder| under(sysroot, folder.as_ref())),
    );
    folders.retain(|folder| folder.is_dir());
    folders
}

pub fn find_on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = paths_in("PATH").into_iter().chain(["/usr/bin".into()]);
    folders
        .map(|folder| folder.join(&name))
        .find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// One of the binary utilities, for the target.
pub fn find_tool(flags: &Flags, name: &str) -> Option<PathBuf> {
    let prefixed = |prefix: &PathBuf| {
        [
            prefix.join(name),
            OsString::from_iter([prefix.as_os_str(), name.as_ref()]).into(),
        ]
    };
    let is_universal = is_native(flags.target()) || matches!(name, "ld.lld" | "ld.mold");
    let chosen = flags
        .tool_prefixes
        .iter()
        .flat_map(prefixed)
        .find(|path| is_executable(path));
    chosen
        .or_else(|| find_on_path(name).filter(|_| is_universal))
        .or_else(|| find_on_path(format!("{}-{name}", flags.target().triple())))
}

/// Runs `as` or a linker. What it says goes straight to the user.
pub fn run_tool(flags: &Flags, name: &str, args: &[OsString], input: Stdio) -> Result<()> {
    let program = find_tool(flags, name).ok_or_else(|| missing_tool(flags.target(), name))?;
    if flags.verbose {
        system::say(&system::show_command(program.as_os_str(), args));
    }
    if flags.dry_run {
        return Ok(());
    }
    let status = cleanup::run(Command::new(&program).args(args).stdin(input))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(format!("{name} returned {code} exit status").into()),
        None => Err(format!("{name} was ended by a {status}").into()),
    }
}
