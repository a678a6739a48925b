//! The run-time libraries of sanitizers and of `--coverage`, which come with gcc.

use std::ffi::OsString;
use std::path::PathBuf;

use planum_session::Result;
use planum_session::flags::{Flags, LinkKind};
use planum_target::Probes;

use crate::{system, tools};

struct Library {
    probes: Probes,
    name: &'static str,
    /// The Debian package with the shared library.
    package: &'static str,
    /// It replaces functions of the C library, so it must come first and start early.
    goes_first: bool,
}

const LIBRARIES: [Library; 4] = [
    Library {
        probes: Probes::ADDRESS,
        name: "asan",
        package: "libasan8",
        goes_first: true,
    },
    Library {
        probes: Probes::THREAD,
        name: "tsan",
        package: "libtsan2",
        goes_first: true,
    },
    Library {
        probes: Probes::LEAK,
        name: "lsan",
        package: "liblsan0",
        goes_first: true,
    },
    Library {
        probes: Probes::ANY_UNDEFINED,
        name: "ubsan",
        package: "libubsan1",
        goes_first: false,
    },
];

/// Adds to the arguments before the user's operands, and to those just after them.
pub fn add_libraries(
    flags: &Flags,
    directories: &[PathBuf],
    before: &mut Vec<OsString>,
    after: &mut Vec<OsString>,
) -> Result<()> {
    let link = &flags.link;
    let wanted = flags.settings().instrumentation;
    let mut probes = wanted.probes - wanted.trapping;
    if link.no_default_libraries || link.kind == LinkKind::Relocatable {
        return Ok(());
    }
    if probes.contains(Probes::ADDRESS) {
        probes -= Probes::LEAK;
    }
    let find = |file: &str, package: &str| {
        let path = directories
            .iter()
            .map(|folder| folder.join(file))
            .find(|path| path.exists());
        path.map(|path| system::as_operand(&path))
            .ok_or_else(|| tools::missing(flags.target(), file, package))
    };
    for library in LIBRARIES
        .iter()
        .filter(|library| probes.intersects(library.probes))
    {
        let name = library.name;
        let is_static = link.is_static || flags.probes.static_libraries.intersects(library.probes);
        if is_static && !link.kind.is_program() {
            continue;
        }
        let file = if is_static {
            find(&format!("lib{name}.a"), "libgcc-12-dev")?
        } else {
            find(
                &format!("lib{name}.so"),
                &format!("{} libgcc-12-dev", library.package),
            )?
        };
        if library.goes_first {
            if link.kind.is_program() {
                before.push(find(&format!("lib{name}_preinit.o"), "libgcc-12-dev")?);
            }
            let mode = if is_static {
                "--whole-archive"
            } else {
                "--no-as-needed"
            };
            before.extend([
                "--push-state".into(),
                mode.into(),
                file,
                "--pop-state".into(),
            ]);
        } else {
            after.push(file);
        }
        if is_static {
            after.extend(["-lrt", "-ldl", "-lpthread", "-lm"].map(OsString::from));
        }
    }
    if probes.contains(Probes::ARC_COUNTS) {
        after.push(find("libgcov.a", "libgcc-12-dev")?);
    }
    Ok(())
}
