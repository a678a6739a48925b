//! Compiles one unit.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use planum_host::RealHost;
use planum_session::flags::{self, Flags, Input, Language, Stage};
use planum_session::{FULL_STACK_BYTES, Permit, Product, Resources, Session, Source};
use planum_target::Target;

use crate::error::Error;
use crate::guard;

/// What [`compile`] has made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// What `planum cc` would have written to its output file.
    pub bytes: Vec<u8>,
    /// Whole lines, as the command line would print them.
    pub warnings: String,
}

/// Compiles `text` to an object, for the target that `flags` name. They are those of `planum cc`,
/// and with `-S`, `-E` or `-emit-ir` the output is what that flag asks for. The suffix of `name`
/// gives the language.
///
/// ```
/// let object = planum::compile(["--target=mipsel-linux-gnu"], "one.c", "int one = 1;")?;
/// assert!(object.bytes.starts_with(b"\x7fELF"));
/// # Ok::<(), planum::Error>(())
/// ```
pub fn compile(
    flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    name: impl AsRef<Path>,
    text: impl AsRef<[u8]>,
) -> Result<Output, Error> {
    let mut flags = read_flags(&[], flags)?;
    flags.stage = flags.stage.min(Stage::Object);
    translate(&flags, name.as_ref(), text.as_ref())
}

/// The host's flags come after `defaults`, and so win.
pub(crate) fn read_flags(
    defaults: &[&str],
    given: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Flags, Error> {
    let mut words = vec![OsString::from("-fdiagnostics-color=never")];
    words.extend(defaults.iter().map(OsString::from));
    words.extend(given.into_iter().map(|word| word.as_ref().into()));
    let parse = || flags::parse(words, Target::default(), &RealHost).map_err(Error::new);
    let flags = guard::catching_faults(parse)?;
    let names_source = flags
        .inputs
        .iter()
        .any(|input| matches!(input, Input::Source(..)));
    // The environment may ask for dependencies too, but that is meant for the command line.
    let wants_rule = flags.dependencies.is_wanted && !flags.dependencies.appends;
    let refusal = if names_source {
        "a source file among the flags; give its text to the library"
    } else if flags.output.is_some() || wants_rule && !flags.dependencies.is_only_output {
        "'-o', '-MD' and '-MMD', since it writes no file"
    } else if flags.probe.is_some() || flags.dry_run {
        "flags that only ask a question, such as '--version'"
    } else {
        return Ok(flags);
    };
    Err(Error::new(format!("the library does not take {refusal}")))
}

pub(crate) fn translate(flags: &Flags, path: &Path, text: &[u8]) -> Result<Output, Error> {
    let Some(language) = Language::of_path(path).map_err(Error::new)? else {
        let reason = "the name must end in .c, .i, .s, .S, .ll, .pir or .pbc";
        return Err(Error::new(planum_session::Error::in_file(path, reason)));
    };
    let source = Source {
        path,
        language,
        text: Some(text),
    };
    guard::on_deep_stack(text.len(), || {
        let resources = Resources {
            stack_bytes: FULL_STACK_BYTES,
            hire: |_| Permit::ONE_THREAD,
            may_leak: false,
        };
        let mut session = Session::new(flags, &RealHost, resources);
        let bytes = session.translate(source).and_then(|product| match product {
            Product::Bytes(bytes) => Ok(bytes),
            Product::Nothing => Ok(Vec::new()),
            _ => {
                let reason = format!(
                    "this needs the system's assembler, which the library does not start: {}",
                    session.assembler_failure.take().unwrap_or_default()
                );
                Err(planum_session::Error::in_file(path, reason))
            }
        });
        let warnings = session.messages + &session.timer.report();
        match bytes {
            Ok(bytes) => Ok(Output { bytes, warnings }),
            Err(error) => Err(Error::from_lines(warnings + &error.into_text())),
        }
    })
}
