//! Builds the linker's command line, as gcc would.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::Result;
use crate::flags::{Flags, LinkKind};
use crate::system::{self, cleanup};
use crate::toolchain::{library_directories, missing_start_file, platform, run_tool};

/// Links `inputs`, which are operands and arguments for the linker, in order.
pub fn link(flags: &Flags, inputs: &[OsString], output: &Path) -> Result<()> {
    let arguments = arguments(flags, inputs, output)?;
    let is_replaced = !flags.dry_run
        && output
            .symlink_metadata()
            .map_or(true, |existing| existing.is_file());
    if is_replaced {
        cleanup::doom(output);
    }
    run_tool(flags, &linker_name(flags), &arguments, Stdio::inherit())?;
    cleanup::reprieve(output);
    Ok(())
}

pub fn linker_name(flags: &Flags) -> String {
    flags
        .link
        .flavor
        .as_ref()
        .map_or("ld".into(), |flavor| format!("ld.{flavor}"))
}

pub fn arguments(flags: &Flags, inputs: &[OsString], output: &Path) -> Result<Vec<OsString>> {
    let link = &flags.link;
    let directories = library_directories(flags);
    let (before, after) = start_files(flags);
    let find = |name: &str| start_file(flags, &directories, name);
    let joined =
        |flag: &str, path: &Path| OsString::from_iter([OsStr::new(flag), path.as_os_str()]);

    let mut arguments: Vec<OsString> = mode_arguments(flags)?
        .into_iter()
        .map(OsString::from)
        .collect();
    arguments.extend(
        flags
            .sysroot
            .as_ref()
            .map(|root| joined("--sysroot=", root)),
    );
    arguments.extend(["-o".into(), system::as_operand(output)]);
    for name in before {
        arguments.push(find(name)?);
    }
    arguments.extend(
        link.library_directories
            .iter()
            .chain(&directories)
            .map(|folder| joined("-L", folder)),
    );
    arguments.extend_from_slice(&link.arguments);
    arguments.extend_from_slice(inputs);
    arguments.extend(libraries(flags).into_iter().map(OsString::from));
    for name in after {
        arguments.push(find(name)?);
    }
    Ok(arguments)
}

fn mode_arguments(flags: &Flags) -> Result<Vec<&'static str>> {
    let link = &flags.link;
    let platform = platform(flags.target())?;
    let (mut words, loader) = (platform.linker_arguments.to_vec(), platform.loader);
    if link.kind != LinkKind::Relocatable {
        words.extend(["--build-id", "--as-needed"]);
        words.extend(
            (!link.is_static || link.kind == LinkKind::StaticPie).then_some("--eh-frame-hdr"),
        );
    }
    words.extend(link.is_static.then_some("-static"));
    words.extend_from_slice(&match link.kind {
        LinkKind::Pie => vec!["-pie", "-dynamic-linker", loader],
        LinkKind::Fixed if link.is_static => vec![],
        LinkKind::Fixed => vec!["-dynamic-linker", loader],
        LinkKind::StaticPie => vec!["-pie", "--no-dynamic-linker", "-z", "text"],
        LinkKind::Shared => vec!["-shared"],
        LinkKind::Relocatable => vec!["-r"],
    });
    Ok(words)
}

/// The files that go before the user's, and after the libraries.
fn start_files(flags: &Flags) -> (&'static [&'static str], &'static [&'static str]) {
    const MOVABLE_END: &[&str] = &["crtendS.o", "crtn.o"];
    const FIXED_END: &[&str] = &["crtend.o", "crtn.o"];
    match flags.link.kind {
        _ if flags.link.no_start_files => (&[], &[]),
        LinkKind::Pie => (&["Scrt1.o", "crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::StaticPie => (&["rcrt1.o", "crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::Shared => (&["crti.o", "crtbeginS.o"], MOVABLE_END),
        LinkKind::Fixed if flags.link.is_static => {
            (&["crt1.o", "crti.o", "crtbeginT.o"], FIXED_END)
        }
        LinkKind::Fixed => (&["crt1.o", "crti.o", "crtbegin.o"], FIXED_END),
        LinkKind::Relocatable => (&[], &[]),
    }
}

fn start_file(flags: &Flags, directories: &[PathBuf], name: &str) -> Result<OsString> {
    let found = directories
        .iter()
        .map(|folder| folder.join(name))
        .find(|path| path.exists());
    found
        .map(|path| system::as_operand(&path))
        .ok_or_else(|| missing_start_file(flags.target(), name))
}

fn libraries(flags: &Flags) -> Vec<&'static str> {
    let link = &flags.link;
    if link.no_default_libraries || link.kind == LinkKind::Relocatable {
        return Vec::new();
    }
    let libc: Vec<_> = link
        .pthread
        .then_some("-lpthread")
        .into_iter()
        .chain((!link.no_libc).then_some("-lc"))
        .collect();
    let libgcc: &[&str] = if link.is_static || link.static_libgcc {
        &["-lgcc", "-lgcc_eh"]
    } else {
        &[
            "-lgcc",
            "--push-state",
            "--as-needed",
            "-lgcc_s",
            "--pop-state",
        ]
    };
    if link.is_static {
        [&["--start-group"], libgcc, &libc, &["--end-group"]].concat()
    } else {
        [libgcc, &libc, libgcc].concat()
    }
}
