//! Builds the linker's command line, as gcc would.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use planum_host::library_directories;
use planum_session::Result;
use planum_session::flags::{Flags, LinkFlags, LinkKind};
use planum_target::{Environment, Probes, System, Target};

use crate::{system, tools};

/// The arguments that go before the user's operands, and those that go after.
pub struct Frame {
    pub before: Vec<OsString>,
    pub after: Vec<OsString>,
}

impl Frame {
    pub fn new(flags: &Flags, output: &Path) -> Result<Frame> {
        let link = &flags.link;
        let target = flags.target();
        let system = tools::system_of(target)?;
        let directories = library_directories(flags);
        let (first_files, last_files) = start_files(link);

        let mut before = mode_arguments(flags, system);
        if let Some(root) = &flags.sysroot {
            before.push(joined("--sysroot=", root));
        }
        before.extend(["-o".into(), system::as_operand(output)]);
        let is_profiled = flags.settings().instrumentation.has(Probes::CALL_GRAPH);
        for &name in first_files {
            let name = match name {
                "Scrt1.o" | "crt1.o" if is_profiled => "gcrt1.o",
                "rcrt1.o" if is_profiled => "grcrt1.o",
                _ => name,
            };
            before.push(find_start_file(target, &directories, name)?);
        }
        for folder in link.library_directories.iter().chain(&directories) {
            before.push(joined("-L", folder));
        }
        before.extend_from_slice(&link.arguments);

        let mut after = Vec::new();
        super::probes::add_libraries(flags, &directories, &mut before, &mut after)?;
        after.extend(words(libraries(flags)));
        for name in last_files {
            after.push(find_start_file(target, &directories, name)?);
        }
        Ok(Frame { before, after })
    }

    /// The whole command line.
    pub fn around(&self, operands: &[OsString]) -> Vec<OsString> {
        [&self.before, operands, &self.after].concat()
    }
}

fn words(list: Vec<&str>) -> Vec<OsString> {
    list.into_iter().map(OsString::from).collect()
}

fn joined(flag: &str, path: &Path) -> OsString {
    OsString::from_iter([OsStr::new(flag), path.as_os_str()])
}

fn loader(flags: &Flags, system: &System) -> String {
    let float = if flags.settings().mips.soft_float {
        "-sf"
    } else {
        ""
    };
    match flags.environment() {
        Environment::Musl => format!("/lib/ld-musl-{}{float}.so.1", system.machine),
        Environment::Glibc | Environment::Bare => system.loader.into(),
    }
}

fn mode_arguments(flags: &Flags, system: &System) -> Vec<OsString> {
    let link = &flags.link;
    let loader = loader(flags, system);
    let mut words = system.linker_arguments.to_vec();
    if flags.environment() == Environment::Bare {
        // Only the byte order is the same to a linker for Linux and to one for no system.
        words.retain(|word| word.starts_with("-E"));
    } else if link.kind != LinkKind::Relocatable {
        words.extend(["--build-id", "--as-needed"]);
        // A static program at a fixed address registers its frames when it starts.
        if !link.is_static || link.kind == LinkKind::StaticPie {
            words.push("--eh-frame-hdr");
        }
    }
    if link.is_static {
        words.push("-static");
    }
    match link.kind {
        LinkKind::Pie => words.extend(["-pie", "-dynamic-linker", &loader]),
        LinkKind::Fixed if link.is_static => {}
        LinkKind::Fixed => words.extend(["-dynamic-linker", &loader]),
        LinkKind::StaticPie => words.extend(["-pie", "--no-dynamic-linker", "-z", "text"]),
        LinkKind::Shared => words.push("-shared"),
        LinkKind::Relocatable => words.push("-r"),
    }
    self::words(words)
}

/// The files that go before the user's, and after the libraries.
fn start_files(link: &LinkFlags) -> (&'static [&'static str], &'static [&'static str]) {
    const MOVABLE_END: &[&str] = &["crtendS.o", "crtn.o"];
    const FIXED_END: &[&str] = &["crtend.o", "crtn.o"];
    match link.kind {
        _ if link.no_start_files => (&[], &[]),
        LinkKind::Pie => (&["Scrt1.o", "crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::StaticPie => (&["rcrt1.o", "crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::Shared => (&["crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::Fixed if link.is_static => (&["crt1.o", "crti.o", "crtbeginT.o"], FIXED_END),
        LinkKind::Fixed => (&["crt1.o", "crti.o", "crtbegin.o"], FIXED_END),
        LinkKind::Relocatable => (&[], &[]),
    }
}

fn find_start_file(target: Target, directories: &[PathBuf], name: &str) -> Result<OsString> {
    let mut paths = directories.iter().map(|folder| folder.join(name));
    if let Some(path) = paths.find(|path| path.exists()) {
        return Ok(system::as_operand(&path));
    }
    let is_gccs = name.starts_with("crtbegin") || name.starts_with("crtend");
    let mut package = String::from(if is_gccs {
        "libgcc-12-dev"
    } else {
        "libc6-dev"
    });
    if !target.is_host() {
        package += &format!("-{}-cross", tools::system_of(target)?.debian_architecture);
    }
    Err(tools::missing(target, name, &package))
}

fn libraries(flags: &Flags) -> Vec<&'static str> {
    const STATIC_LIBGCC: &[&str] = &["-lgcc", "-lgcc_eh"];
    const SHARED_LIBGCC: &[&str] = &[
        "-lgcc",
        "--push-state",
        "--as-needed",
        "-lgcc_s",
        "--pop-state",
    ];
    let link = &flags.link;
    if link.no_default_libraries || link.kind == LinkKind::Relocatable {
        return Vec::new();
    }
    let mut libc = Vec::new();
    if link.pthread {
        libc.push("-lpthread");
    }
    if !link.no_libc {
        libc.push("-lc");
    }
    if link.no_libgcc {
        return libc;
    }
    // libgcc and the C library each call the other.
    if flags.environment() == Environment::Bare {
        [&["--start-group", "-lgcc"][..], &libc, &["--end-group"]].concat()
    } else if link.is_static {
        [&["--start-group"], STATIC_LIBGCC, &libc, &["--end-group"]].concat()
    } else if link.static_libgcc || flags.environment() == Environment::Musl {
        [STATIC_LIBGCC, &libc, STATIC_LIBGCC].concat()
    } else {
        [SHARED_LIBGCC, &libc, SHARED_LIBGCC].concat()
    }
}
