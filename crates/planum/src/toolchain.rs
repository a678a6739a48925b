//! Where a target's headers, libraries, assembler and linker are, and how the last two are run.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use planum_cpp::SearchDirectory;
use planum_target::{MipsIsa, Relocation, Target};

use crate::flags::{DebugLevel, Flags};
use crate::system::{self, cleanup};
use crate::{Error, Result};

pub fn is_native(target: Target) -> bool {
    cfg!(target_arch = "x86_64") && target == Target::X86_64
}

/// An absolute path, moved under the sysroot.
pub fn under(sysroot: Option<&Path>, path: &Path) -> PathBuf {
    sysroot.map_or(path.into(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
}

/// The folders that an environment variable lists. An empty entry is the current folder.
pub fn paths_in(variable: &str) -> Vec<PathBuf> {
    let Some(list) = std::env::var_os(variable).filter(|list| !list.is_empty()) else { return Vec::new() };
    std::env::split_paths(&list).map(|path| if path.as_os_str().is_empty() { ".".into() } else { path }).collect()
}

pub fn include_directories(target: Target, sysroot: Option<&Path>) -> Vec<SearchDirectory> {
    let triple = target.triple();
    let folders = match target {
        Target::Trips => vec![],
        _ if is_native(target) || sysroot.is_some_and(|root| root != "/") => {
            vec!["/usr/local/include".into(), ["/usr/include/", triple].concat(), "/usr/include".into()]
        }
        _ => vec![["/usr/", triple, "/include"].concat(), ["/usr/include/", triple].concat(), "/usr/include".into()],
    };
    let folders = folders.into_iter().map(|folder| SearchDirectory::System(under(sysroot, folder.as_ref())));
    std::iter::once(SearchDirectory::Embedded).chain(folders).collect()
}

/// The Debian packages that hold a target's tools and libraries.
pub struct Packages {
    pub binutils: String,
    pub libc: String,
    pub libgcc: String,
}

pub fn packages(target: Target) -> Packages {
    let (tools, libraries) = match target {
        _ if is_native(target) => ("", ""),
        Target::MipsEl => ("-mipsel-linux-gnu", "-mipsel-cross"),
        Target::MipsEb => ("-mips-linux-gnu", "-mips-cross"),
        Target::X86_64 | Target::Trips => ("-x86-64-linux-gnu", "-amd64-cross"),
    };
    Packages {
        binutils: format!("binutils{tools}"),
        libc: format!("libc6-dev{libraries}"),
        libgcc: format!("libgcc-12-dev{libraries}"),
    }
}

/// The folder of the newest libgcc for the target, under any distribution's spelling of the triple.
pub fn libgcc_directory(flags: &Flags) -> Option<PathBuf> {
    let machine = flags.target().triple().split('-').next().unwrap_or_default();
    let children = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let newest_under = |sysroot: Option<&Path>| {
        ["/usr/lib/gcc", "/usr/lib/gcc-cross", "/usr/lib64/gcc"]
            .into_iter()
            .flat_map(|base| children(under(sysroot, base.as_ref())))
            .filter(|triple| name(triple).starts_with(&format!("{machine}-")) && name(triple).contains("linux"))
            .flat_map(children)
            .filter(|version| version.join("crtbegin.o").exists())
            .max_by_key(|version| {
                (name(version).split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>(), version.clone())
            })
    };
    flags.sysroot.as_deref().and_then(|root| newest_under(Some(root))).or_else(|| newest_under(None))
}

/// The folders that hold start files and libraries, in the order of search.
pub fn library_directories(flags: &Flags) -> Vec<PathBuf> {
    let (target, triple, sysroot) = (flags.target(), flags.target().triple(), flags.sysroot.as_deref());
    let mut system = vec![format!("/usr/{triple}/lib"), format!("/usr/lib/{triple}"), format!("/lib/{triple}")];
    if target == Target::X86_64 && !under(sysroot, system[1].as_ref()).is_dir() {
        system.extend(["/usr/lib64".into(), "/lib64".into()]);
    }
    if is_native(target) || sysroot.is_some() {
        system.extend(["/usr/lib".into(), "/lib".into()]);
    }
    let mut folders = flags.tool_prefixes.clone();
    folders.extend(paths_in("LIBRARY_PATH"));
    folders.extend(libgcc_directory(flags));
    folders.extend(system.into_iter().map(|folder| under(sysroot, folder.as_ref())));
    folders.retain(|folder| folder.is_dir());
    folders
}

pub fn find_on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let folders = paths_in("PATH").into_iter().chain(["/usr/bin".into()]);
    folders.map(|folder| folder.join(&name)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// One of the binary utilities, for the target.
pub fn find_tool(flags: &Flags, name: &str) -> Option<PathBuf> {
    let prefixed =
        |prefix: &PathBuf| [prefix.join(name), OsString::from_iter([prefix.as_os_str(), name.as_ref()]).into()];
    let is_universal = is_native(flags.target()) || matches!(name, "ld.lld" | "ld.mold");
    let chosen = flags.tool_prefixes.iter().flat_map(prefixed).find(|path| is_executable(path));
    chosen
        .or_else(|| find_on_path(name).filter(|_| is_universal))
        .or_else(|| find_on_path(format!("{}-{name}", flags.target().triple())))
}

/// Runs `as` or a linker. What it says goes straight to the user.
pub fn run_tool(flags: &Flags, name: &str, args: &[OsString], input: Option<&[u8]>) -> Result<()> {
    let program = find_tool(flags, name).ok_or_else(|| {
        let package = match name {
            "ld.lld" | "ld.mold" => name["ld.".len()..].into(),
            _ => packages(flags.target()).binutils,
        };
        format!("cannot find '{name}' for {}; install the package {package}", flags.target())
    })?;
    if flags.verbose {
        system::say(&system::show_command(program.as_os_str(), args));
    }
    if flags.dry_run {
        return Ok(());
    }
    let status =
        system::run(Command::new(&program).args(args), input).map_err(|error| Error::io("run", &program, &error))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(format!("{name} returned {code} exit status").into()),
        None => Err(format!("{name} was ended by a {status}").into()),
    }
}

pub enum AssemblyInput<'a> {
    File(&'a Path),
    /// A `.S` file after preprocessing.
    Preprocessed(&'a [u8]),
    /// planum's own output, which brings its own debug information.
    Generated(&'a [u8]),
}

pub fn assemble(flags: &Flags, input: AssemblyInput<'_>) -> Result<Vec<u8>> {
    let settings = flags.settings();
    let mut words = match settings.target {
        Target::X86_64 => vec!["--64"],
        Target::MipsEl => vec!["-EL", "-mabi=32"],
        Target::MipsEb => vec!["-EB", "-mabi=32"],
        Target::Trips => return Err("there is no assembler for the trips target".into()),
    };
    if settings.target.is_mips() {
        words.push(if settings.mips.isa == MipsIsa::R1 { "-march=mips32" } else { "-march=mips32r2" });
        words.push(if settings.mips.soft_float { "-msoft-float" } else { "-mfpxx" });
        words.extend((!settings.mips.no_abicalls).then_some("-KPIC"));
        words.extend((settings.relocation == Relocation::Static).then_some("-mno-shared"));
        words.extend(settings.mips.large_got.then_some("-xgot"));
    }
    let is_handwritten = !matches!(input, AssemblyInput::Generated(_));
    if is_handwritten && flags.debug.level > DebugLevel::None {
        words.push(if flags.debug.dwarf_version == Some(4) { "--gdwarf-4" } else { "--gdwarf-5" });
    }
    words.extend(flags.diagnostics.no_warnings.then_some("-W"));
    let mut args: Vec<OsString> = words.into_iter().map(OsString::from).collect();
    for directory in &flags.preprocessor.search_directories {
        if let SearchDirectory::User(path) = directory {
            args.extend(["-I".into(), system::as_operand(path)]);
        }
    }
    for (old, new) in flags.debug.prefix_map.iter().filter(|_| is_handwritten) {
        let map = [b"--debug-prefix-map=", &old[..], b"=", new].concat();
        args.push(std::os::unix::ffi::OsStringExt::from_vec(map));
    }
    args.extend_from_slice(&flags.assembler_arguments);
    let object = cleanup::temporary(OsStr::new("assembled.o"))?;
    args.extend(["-o".into(), object.clone().into()]);
    let text = match input {
        AssemblyInput::File(path) => {
            args.extend((!system::is_dash(path)).then(|| system::as_operand(path)));
            None
        }
        AssemblyInput::Preprocessed(text) | AssemblyInput::Generated(text) => Some(text),
    };
    run_tool(flags, "as", &args, text)?;
    // An argument such as `--version` leaves no object, and no error.
    if object.exists() { system::read(&object) } else { Ok(Vec::new()) }
}
