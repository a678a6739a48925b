//! Runs the system's assembler.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Stdio;

use planum_cpp::SearchDirectory;
use planum_target::{MipsIsa, Relocation, Settings};

use crate::flags::Flags;
use crate::system::{self, cleanup};
use crate::toolchain::{platform, run_tool};
use crate::{Error, Result};

pub enum AssemblyInput<'a> {
    File(&'a Path),
    /// A `.S` file after preprocessing.
    Preprocessed(&'a [u8]),
    /// planum's own output, which brings its own debug information.
    Generated(&'a [u8]),
}

/// The bytes of the object.
pub fn assemble(flags: &Flags, input: AssemblyInput<'_>) -> Result<Vec<u8>> {
    let mut args: Vec<OsString> = machine_arguments(flags.settings())?
        .into_iter()
        .map(OsString::from)
        .collect();
    if !matches!(input, AssemblyInput::Generated(_)) {
        args.extend(
            flags
                .debug
                .is_wanted()
                .then(|| format!("--gdwarf-{}", flags.settings().dwarf_version as u8).into()),
        );
        let map = |(old, new): &(Vec<u8>, Vec<u8>)| {
            [b"--debug-prefix-map=", &old[..], b"=", new].concat()
        };
        args.extend(
            flags
                .debug
                .prefix_map
                .iter()
                .map(map)
                .map(OsString::from_vec),
        );
    }
    args.extend(flags.diagnostics.no_warnings.then(|| "-W".into()));
    for directory in &flags.preprocessor.search_directories {
        if let SearchDirectory::User(path) = directory {
            args.extend(["-I".into(), system::as_operand(path)]);
        }
    }
    args.extend_from_slice(&flags.assembler_arguments);
    let object = cleanup::temporary("assembled.o".as_ref())?;
    args.extend(["-o".into(), object.clone().into()]);
    let standard_input = match input {
        AssemblyInput::File(path) => {
            args.extend((!system::is_dash(path)).then(|| system::as_operand(path)));
            Stdio::inherit()
        }
        AssemblyInput::Preprocessed(text) | AssemblyInput::Generated(text) => {
            nameless_file(text)?.into()
        }
    };
    run_tool(flags, "as", &args, standard_input)?;
    // An argument such as `--version` leaves no object, and no error.
    if object.exists() {
        system::read(&object)
    } else {
        Ok(Vec::new())
    }
}

fn machine_arguments(settings: &Settings) -> Result<Vec<&'static str>> {
    let mut words = platform(settings.target)?.assembler_arguments.to_vec();
    if settings.target.is_mips() {
        words.push(if settings.mips.isa == MipsIsa::R1 {
            "-march=mips32"
        } else {
            "-march=mips32r2"
        });
        words.push(if settings.mips.soft_float {
            "-msoft-float"
        } else {
            "-mfpxx"
        });
        words.extend((!settings.mips.no_abicalls).then_some("-KPIC"));
        words.extend((settings.relocation == Relocation::Static).then_some("-mno-shared"));
        words.extend(settings.mips.large_got.then_some("-xgot"));
    }
    Ok(words)
}

/// Text to be read as standard input, so that no temporary name gets into a message or an object.
fn nameless_file(text: &[u8]) -> Result<File> {
    let path = cleanup::temporary("text.s".as_ref())?;
    system::write(&path, text)?;
    File::open(&path).map_err(|error| Error::io("read", &path, &error))
}
