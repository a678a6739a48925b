//! Link-time optimization: finds out which objects a link takes, and which of their symbols are
//! wanted outside them.

mod trial;

use std::path::Path;

use object::{Object, ObjectSymbol};
use planum_link::Linker;
use planum_session::flags::Flags;
use planum_session::lto::{Merged, Merger, Names};
use planum_session::{Result, Timer};
pub use trial::optimize_by_trial;

use crate::{assemble, system};

/// The objects that hold bytecode, and one object for them all.
type Optimized<'a> = (Vec<&'a [u8]>, Vec<u8>);

/// Asks planum's own linker. `None` if the link is to use the objects as they are.
pub fn optimize<'a>(
    flags: &Flags,
    linker: &'a Linker<'a>,
    timer: &mut Timer,
) -> Result<Option<Optimized<'a>>> {
    // `--wrap` works on references between objects, which merging would hide.
    if !flags.lto || !linker.options().wrapped.is_empty() {
        return Ok(None);
    }
    // If this fails, so will the link, which says why.
    let Ok(survey) = linker.survey() else {
        return Ok(None);
    };
    timer.lap("linking");
    let mut wanted = Names::default();
    for name in &survey.wanted {
        wanted.add(name);
    }
    let mut merger = Merger::new(flags);
    let mut replaced = Vec::new();
    for (name, bytes) in survey.objects {
        if merger.take(&name, bytes) {
            replaced.push(bytes);
        } else if let Ok(file) = object::File::parse(bytes) {
            add_global_symbols(&file, &mut wanted);
        }
    }
    let Some(merged) = merger.finish(wanted)? else {
        return Ok(None);
    };
    timer.lap("merging modules");
    Ok(Some((replaced, compile(merged, timer)?)))
}

fn add_global_symbols(file: &object::File<'_>, names: &mut Names) {
    for symbol in file.symbols().filter(ObjectSymbol::is_global) {
        names.add(symbol.name_bytes().unwrap_or_default());
    }
}

/// The object of a merged module.
fn compile(merged: Merged, timer: &mut Timer) -> Result<Vec<u8>> {
    let name = Path::new("<merged>");
    let product = system::with_session(&merged.flags, true, |mut session| {
        let product = session.compile_module(name, merged.module);
        system::say(&session.messages);
        timer.absorb(session.timer);
        product
    })?;
    Ok(assemble::finish(&merged.flags, name, product)?.unwrap_or_default())
}
