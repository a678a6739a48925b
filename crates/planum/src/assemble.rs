//! Runs the system's assembler on what a session cannot finish alone.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Stdio;

use planum_cpp::SearchDirectory;
use planum_host::Contents;
use planum_session::flags::{Flags, is_dash};
use planum_session::{Error, Product, Result};
use planum_target::{Architecture, Relocation, Settings};

use crate::system::{self, cleanup};
use crate::tools;

/// The bytes of the output that `source` has become, if there is one.
pub fn finish(flags: &Flags, source: &Path, product: Product) -> Result<Option<Vec<u8>>> {
    let object = match product {
        Product::Nothing => return Ok(None),
        Product::Bytes(bytes) => return Ok(Some(bytes)),
        Product::SourceToAssemble => {
            let mut arguments = debug_arguments(flags);
            if !is_dash(source) {
                arguments.push(system::as_operand(source));
            }
            assemble(flags, arguments, Stdio::inherit())
        }
        Product::PreprocessedToAssemble(text) => {
            assemble(flags, debug_arguments(flags), nameless_file(&text)?)
        }
        Product::GeneratedToAssemble(text, settings) => {
            // A module of IR may have brought its own target.
            let mut flags = flags.clone();
            *flags.settings_mut() = settings;
            assemble(&flags, Vec::new(), nameless_file(&text)?)
        }
    };
    object.map(Some)
}

fn assemble(flags: &Flags, mut own_arguments: Vec<OsString>, input: Stdio) -> Result<Vec<u8>> {
    let machine = machine_arguments(flags.settings())?;
    let mut arguments: Vec<OsString> = machine.into_iter().map(OsString::from).collect();
    if flags.diagnostics.no_warnings {
        arguments.push("-W".into());
    }
    for directory in &flags.preprocessor.search_directories {
        if let SearchDirectory::User(path) = directory {
            arguments.extend(["-I".into(), system::as_operand(path)]);
        }
    }
    arguments.append(&mut own_arguments);
    arguments.extend_from_slice(&flags.assembler_arguments);
    let object = cleanup::temporary("assembled.o")?;
    arguments.extend(["-o".into(), object.clone().into()]);
    tools::run(flags, "as", &arguments, input)?;
    // An argument such as `--version` leaves no object, and no error.
    if !object.exists() {
        return Ok(Vec::new());
    }
    Ok(Contents::of(&object)?.to_vec())
}

/// Has the assembler describe the lines of its own input.
fn debug_arguments(flags: &Flags) -> Vec<OsString> {
    let mut arguments = Vec::new();
    if flags.debug.is_wanted() {
        arguments.push(format!("--gdwarf-{}", flags.settings().dwarf_version as u8).into());
    }
    for (old, new) in &flags.debug.prefix_map {
        let argument = [b"--debug-prefix-map=", &old[..], b"=", new].concat();
        arguments.push(OsString::from_vec(argument));
    }
    arguments
}

fn machine_arguments(settings: &Settings) -> Result<Vec<&'static str>> {
    let system = tools::system_of(settings.target)?;
    if settings.is_i386 {
        return Ok(vec!["--32"]);
    }
    let mut words = system.assembler_arguments.to_vec();
    match settings.target.architecture() {
        Architecture::Mips => add_mips_arguments(settings, &mut words),
        Architecture::X86_64 | Architecture::Arm64 | Architecture::Trips => {}
    }
    Ok(words)
}

fn add_mips_arguments(settings: &Settings, words: &mut Vec<&'static str>) {
    let mips = settings.mips;
    words.extend(["-march", mips.isa.name()]);
    words.push(if mips.soft_float {
        "-msoft-float"
    } else if mips.has_paired_floats {
        "-mfp32"
    } else {
        "-mfpxx"
    });
    if !mips.no_abicalls {
        words.push("-KPIC");
    }
    if settings.relocation == Relocation::Static {
        words.push("-mno-shared");
    }
    if mips.large_got {
        words.push("-xgot");
    }
}

/// Text to be read as standard input, so that no temporary name gets into a message or an object.
fn nameless_file(text: &[u8]) -> Result<Stdio> {
    let path = cleanup::temporary("text.s")?;
    system::write(&path, text)?;
    let file = File::open(&path).map_err(|error| Error::io("read", &path, &error))?;
    Ok(file.into())
}
