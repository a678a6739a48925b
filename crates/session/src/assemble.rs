//! Assembles text in this process, or says why the system's assembler must.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_assembler::{DebugOptions, Dialect, Options};
use planum_cpp::SearchDirectory;
use planum_mips::MipsDialect;
use planum_target::{Architecture, Settings};
use planum_x86::X86Dialect;

use crate::flags::{Flags, Language, is_dash};
use crate::session::{Product, Session, Source};

/// What the arguments of `-Wa,` ask for.
#[derive(Default)]
struct Arguments {
    marks_stack: bool,
    describes_source: bool,
    directories: Vec<PathBuf>,
}

impl Arguments {
    /// A fault says which argument only the system's assembler knows.
    fn of(flags: &Flags, settings: &Settings) -> Result<Arguments, String> {
        if flags.uses_system_assembler {
            return Err("-fno-integrated-as is given".into());
        }
        if settings.is_i386 {
            return Err("it is not for 64 bits".into());
        }
        let mut arguments = Arguments::default();
        let mut words = flags.assembler_arguments.iter();
        while let Some(word) = words.next() {
            match &*word.to_string_lossy() {
                "--noexecstack" => arguments.marks_stack = true,
                "-g" | "--gen-debug" => arguments.describes_source = true,
                word if word.trim_start_matches('-').starts_with("gdwarf") => {
                    arguments.describes_source = true;
                }
                "-I" => arguments
                    .directories
                    .extend(words.next().map(PathBuf::from)),
                word if let Some(path) = word.strip_prefix("-I") => {
                    arguments.directories.push(path.into())
                }
                "--fatal-warnings" | "--no-warn" | "-W" | "--64" | "--trap" => {}
                "-msoft-float" if settings.mips.soft_float => {}
                word if word.starts_with("-mno-fix-") => {}
                // An instruction that needs more than the settings allow still goes to the system.
                word if word.starts_with("-march=armv") => {}
                word => return Err(format!("it is given '{word}'")),
            }
        }
        Ok(arguments)
    }
}

fn dialect(settings: &Settings) -> Result<Box<dyn Dialect>, String> {
    match settings.target.architecture() {
        Architecture::X86_64 => Ok(Box::<X86Dialect>::default()),
        Architecture::Arm64 => Ok(Box::new(planum_arm64::Arm64Dialect::new(settings))),
        Architecture::Mips => Ok(Box::new(MipsDialect::new(*settings))),
        Architecture::Trips => Ok(Box::<planum_trips::TripsDialect>::default()),
    }
}

impl Session<'_> {
    /// Whether the flags alone call for it.
    pub(crate) fn needs_system_assembler(&self, settings: &Settings) -> bool {
        !self.flags.assembler_arguments.is_empty() && Arguments::of(self.flags, settings).is_err()
    }

    /// `text` is that of a `.s` file, or what a `.S` file has become.
    pub(crate) fn assemble_source(
        &mut self,
        source: Source<'_>,
        text: Vec<u8>,
    ) -> crate::Result<Product> {
        let can_be_read_again = source.language == Language::Assembly
            && !is_dash(source.path)
            && !source.path.starts_with("/dev");
        Ok(
            match self.assemble(source.path, &text, self.flags.settings(), true)? {
                Some(object) => Product::Bytes(object),
                None if can_be_read_again => Product::SourceToAssemble,
                None => Product::PreprocessedToAssemble(text),
            },
        )
    }

    /// `text` is what the unit at `path` has been compiled to.
    pub(crate) fn assemble_generated(
        &mut self,
        path: &Path,
        text: Vec<u8>,
        settings: &Settings,
    ) -> crate::Result<Product> {
        Ok(match self.assemble(path, &text, settings, false)? {
            Some(object) => Product::Bytes(object),
            None => Product::GeneratedToAssemble(text, *settings),
        })
    }

    fn assemble(
        &mut self,
        path: &Path,
        text: &[u8],
        settings: &Settings,
        is_source: bool,
    ) -> crate::Result<Option<Vec<u8>>> {
        planum_base::activity::set_pass("assembling");
        let reason = match self.try_to_assemble(path, text, settings, is_source) {
            Ok(object) => return Ok(Some(object)),
            // There is no other assembler to ask.
            Err(reason) if settings.target.record().system.is_none() => return Err(reason.into()),
            Err(reason) => reason,
        };
        if self.flags.verbose {
            let path = path.display();
            self.messages +=
                &format!("planum: '{path}' goes to the system's assembler: {reason}\n");
        }
        self.assembler_failure = Some(reason);
        Ok(None)
    }

    fn try_to_assemble(
        &self,
        path: &Path,
        text: &[u8],
        settings: &Settings,
        is_source: bool,
    ) -> Result<Vec<u8>, String> {
        let arguments = Arguments::of(self.flags, settings)?;
        let read = |name: &str| self.included(&arguments, name);
        let mut options = Options {
            read: Some(&read),
            marks_stack: arguments.marks_stack,
            debug: DebugOptions::default(),
        };
        let mut name = format!("the assembly of {}", path.display());
        if is_source {
            name = path.display().to_string();
            options.debug = DebugOptions {
                describes_source: arguments.describes_source || self.flags.debug.is_wanted(),
                directory: self.host.current_directory().as_os_str().as_bytes().into(),
                prefix_map: self.flags.debug.prefix_map.clone(),
            };
        }
        let object = planum_assembler::assemble(&mut *dialect(settings)?, &name, text, &options);
        let object = object.map_err(|failure| failure.to_string())?;
        object.write_elf().map_err(|error| error.to_string())
    }

    /// The file of an `.include`, from the current folder or one of `-I`.
    fn included(&self, arguments: &Arguments, name: &str) -> Option<Vec<u8>> {
        let mut directories = vec![Path::new("")];
        for directory in &self.flags.preprocessor.search_directories {
            if let SearchDirectory::User(path) = directory {
                directories.push(path);
            }
        }
        directories.extend(arguments.directories.iter().map(PathBuf::as_path));
        let mut paths = directories.iter().map(|directory| directory.join(name));
        paths.find_map(|path| self.host.read(&path).ok())
    }
}
