//! Runs the steps of a plan.
//!
//! Several files are translated at once, but messages and outputs come in the order of the command
//! line. An error in one file does not stop the others.

use std::path::PathBuf;

use planum_base::threads::with_queue;
use planum_host::Contents;
use planum_session::flags::{Flags, Language, Stage, named_after};
use planum_session::{Error, Product, Result, Session, Source, Timer, depfile};

use super::plan::{Destination, Step, Translation};
use crate::link::Operand;
use crate::{assemble, system, tools};

/// What a session has left to be shown and written.
struct Translated {
    product: Result<Product>,
    messages: String,
    dependency_rule: Option<Vec<u8>>,
    companions: Vec<(PathBuf, Vec<u8>)>,
    timer: Timer,
}

/// Returns what there is to link.
pub fn run(flags: &Flags, steps: Vec<Step<'_>>, timer: &mut Timer) -> Result<Vec<Operand>> {
    let mut translations = Vec::new();
    for step in &steps {
        if let Step::Translate(translation) = step {
            translations.push(translation);
        }
    }
    let mut objects = translate_all(flags, &translations, timer)?.into_iter();
    let mut operands = Vec::with_capacity(steps.len());
    for step in steps {
        match step {
            Step::PassToLinker(word) => operands.push(Operand::Word(word)),
            Step::Translate(translation) => {
                if let Destination::Linker = translation.destination {
                    let name = named_after(translation.source, "o");
                    let bytes = objects.next().unwrap_or_default();
                    operands.push(Operand::Object { name, bytes });
                }
            }
        }
    }
    Ok(operands)
}

/// Returns the objects that are for the linker.
fn translate_all(
    flags: &Flags,
    translations: &[&Translation<'_>],
    timer: &mut Timer,
) -> Result<Vec<Vec<u8>>> {
    let count = translations.len();
    let is_serial = flags.time_report || flags.dry_run || flags.stage == Stage::Preprocess;
    let permit = system::threads::hire(if is_serial { 1 } else { count });
    let work =
        |(): &mut (), index: usize| translate(flags, translations[index], index + 1 == count);

    let mut objects = Vec::new();
    let mut has_failed = false;
    let mut undelivered = translations.iter();
    let mut deliver_next = |translated: Translated| {
        let translation = undelivered.next().expect("each result has its step");
        if let Err(error) = deliver(flags, translation, translated, &mut objects, timer) {
            system::say(&error.into_text());
            has_failed = true;
        }
    };
    with_queue(
        || (),
        work,
        |mut queue| {
            for index in 0..count {
                queue.submit(index);
            }
            queue.start_helpers(permit.threads - 1);
            for still_waiting in (0..count).rev() {
                queue.work_down_to(still_waiting);
                while let Some(translated) = queue.collect_next() {
                    deliver_next(translated);
                }
            }
            for translated in queue.finish() {
                deliver_next(translated);
            }
        },
    );
    if has_failed {
        return Err(Error::Reported);
    }
    Ok(objects)
}

fn translate(flags: &Flags, translation: &Translation<'_>, is_last: bool) -> Translated {
    system::with_session(flags, is_last, |mut session| {
        let product = if flags.dry_run {
            session.messages += &describe(translation);
            Ok(Product::Nothing)
        } else {
            read_and_translate(flags, &mut session, translation)
        };
        Translated {
            product,
            messages: session.messages,
            dependency_rule: session.dependency_rule,
            companions: session.companions,
            timer: session.timer,
        }
    })
}

fn read_and_translate(
    flags: &Flags,
    session: &mut Session<'_>,
    translation: &Translation<'_>,
) -> Result<Product> {
    // The preprocessor reads into its own buffer, but IR is read where it is mapped.
    let contents = match translation.language {
        Language::Ir(_) => Some(Contents::of(translation.source)?),
        _ if flags.script.as_deref() == Some(translation.source) => {
            // As a comment, the first line keeps the numbers of the others.
            let text = Contents::of(translation.source)?;
            Some(Contents::Read([b"//", &text[..]].concat()))
        }
        _ => None,
    };
    session.translate(Source {
        path: translation.source,
        language: translation.language,
        text: contents.as_deref(),
    })
}

/// The line of `-###`.
fn describe(translation: &Translation<'_>) -> String {
    let output = match &translation.destination {
        Destination::File(path) => path.clone(),
        Destination::Linker => named_after(translation.source, "o"),
    };
    let source = translation.source;
    let arguments = ["cc".into(), source.into(), "-o".into(), output.into()];
    tools::show_command("planum".as_ref(), &arguments)
}

/// Shows a translation's messages, and puts its outputs where they belong.
fn deliver(
    flags: &Flags,
    translation: &Translation<'_>,
    translated: Translated,
    objects: &mut Vec<Vec<u8>>,
    timer: &mut Timer,
) -> Result<()> {
    timer.absorb(translated.timer);
    system::say(&translated.messages);
    let product = translated.product?;
    if let Some(rule) = translated.dependency_rule {
        let path = depfile::path(flags, translation.source);
        if flags.dependencies.appends {
            system::append(&path, &rule)?;
        } else {
            system::write(&path, &rule)?;
        }
    }
    for (path, bytes) in &translated.companions {
        system::write(path, bytes)?;
    }
    if let Some(bytes) = assemble::finish(flags, translation.source, product)? {
        let bytes = super::debug_sections::rework(flags, translation.source, bytes)?;
        match &translation.destination {
            Destination::File(path) => system::write(path, &bytes)?,
            Destination::Linker => objects.push(bytes),
        }
    }
    timer.lap("writing the output");
    Ok(())
}
