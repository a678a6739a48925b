//! Where a target's start files and libraries are.

use std::path::{Path, PathBuf};

use planum_session::Host;
use planum_session::flags::{Flags, under};
use planum_target::{Environment, Target};

use crate::real::RealHost;

/// Each holds `TRIPLE/VERSION/`, on one distribution or another.
const GCC_FOLDERS: [&str; 3] = ["/usr/lib/gcc", "/usr/lib/gcc-cross", "/usr/lib64/gcc"];

/// The folder of the newest libgcc for the target. A sysroot need not have one, and that for glibc
/// also serves elsewhere.
pub fn libgcc_directory(flags: &Flags) -> Option<PathBuf> {
    let target = flags.target();
    target.record().system.as_ref()?;
    let in_sysroot = |root| newest_libgcc(flags.environment(), target, Some(root));
    let found = flags.sysroot.as_deref().and_then(in_sysroot);
    found
        .or_else(|| newest_libgcc(flags.environment(), target, None))
        .or_else(|| newest_libgcc(Environment::Glibc, target, None))
}

fn newest_libgcc(
    environment: Environment,
    target: Target,
    sysroot: Option<&Path>,
) -> Option<PathBuf> {
    let mut bases = GCC_FOLDERS.iter().map(|base| under(sysroot, base.as_ref()));
    bases.find_map(|base| newest_libgcc_under(&base, environment, target))
}

fn newest_libgcc_under(base: &Path, environment: Environment, target: Target) -> Option<PathBuf> {
    let mut candidates: Vec<(Vec<u32>, PathBuf)> = Vec::new();
    for (triple, folder) in children(base) {
        if !environment.has_triple(target, &triple) {
            continue;
        }
        for (version, folder) in children(&folder) {
            let numbers = version.split('.').map_while(|part| part.parse().ok());
            candidates.push((numbers.collect(), folder));
        }
    }
    candidates.sort();
    let mut newest_first = candidates.into_iter().rev().map(|(_, folder)| folder);
    newest_first.find(|folder| folder.join("crtbegin.o").exists())
}

/// The name and the path of each entry of a folder.
fn children(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
}

/// The folders that hold start files and libraries, in the order of search.
pub fn library_directories(flags: &Flags) -> Vec<PathBuf> {
    let target = flags.target();
    let Some(system) = &target.record().system else {
        return Vec::new();
    };
    let rooted = |folder: &str| under(flags.sysroot.as_deref(), folder.as_ref());
    let mut folders = flags.tool_prefixes.clone();
    // The variable names the host's libraries, which a cross link must not take.
    if flags.is_native() {
        folders.extend(RealHost.paths_in("LIBRARY_PATH"));
    }
    folders.extend(libgcc_directory(flags));
    folders.push(rooted(&format!("/usr/{}/lib", flags.triple())));
    let triple = flags.environment().triple(target);
    let multiarch = rooted(&format!("/usr/lib/{triple}"));
    let has_multiarch = multiarch.is_dir();
    folders.push(multiarch);
    folders.push(rooted(&format!("/lib/{triple}")));
    if !has_multiarch {
        folders.extend(system.plain_library_folders.iter().copied().map(rooted));
    }
    if flags.is_native() || flags.sysroot.is_some() {
        folders.extend(["/usr/lib", "/lib"].map(rooted));
    }
    folders.retain(|folder| folder.is_dir());
    folders
}
