//! Guesses at why a symbol is undefined.

use std::path::PathBuf;

use crate::elf::{self, text};
use crate::input::archive::Archive;
use crate::input::library::{Library, Role, VersionChoice};
use crate::input::script;
use crate::options::{Input, Mode, Source};
use crate::search;
use crate::state::State;
use crate::symbols::SymbolId;

/// The libraries that are searched for a missing name. To open all on the machine would slow down
/// every `configure` probe that fails.
const USUAL_LIBRARIES: [&str; 14] = [
    "m", "atomic", "quadmath", "resolv", "crypt", "z", "bz2", "lzma", "ncurses", "readline", "ssl",
    "crypto", "sqlite3", "stdc++",
];

/// A name may differ from a near one in one letter out of this many, and in two at most.
const LETTERS_PER_SLIP: usize = 4;
const MOST_SLIPS: usize = 2;

pub fn for_undefined(state: &State<'_, '_>, id: SymbolId) -> Option<String> {
    let name = state.symbols[id].name;
    misplaced_library(state, name)
        .or_else(|| static_namesake(state, name))
        .or_else(|| missing_library(state, name))
        .or_else(|| near_name(state, name))
}

fn misplaced_library(state: &State<'_, '_>, name: &[u8]) -> Option<String> {
    let too_early = "defines it, but must come after the files that use it";
    for library in state.libraries.values() {
        if library.find(name, VersionChoice::Default).is_some() {
            let path = library.path.display();
            return Some(match library.role {
                Role::Unneeded => format!("{path} {too_early}"),
                Role::Indirect => format!("{path} defines it; add that library to the link"),
                Role::Needed => format!("{path} defines it, but it is declared as hidden"),
            });
        }
    }
    let mut archives = state.archives.iter();
    let (path, _) = archives.find(|(path, bytes)| defines(path.clone(), bytes, name))?;
    Some(format!("{} {too_early}", path.display()))
}

fn static_namesake(state: &State<'_, '_>, name: &[u8]) -> Option<String> {
    let mut symbols = state.symbols.all.iter();
    let (id, _) =
        symbols.find(|(_, other)| other.binding == elf::STB_LOCAL && other.name == name)?;
    let object = &state.objects[state.owner_of(id)?].name;
    Some(format!("{object} defines it, but as 'static'"))
}

fn missing_library(state: &State<'_, '_>, name: &[u8]) -> Option<String> {
    let has_name = |library: &&str| {
        let Some((path, bytes)) = search::find_library(state, library.as_bytes(), false) else {
            return false;
        };
        if defines(path.clone(), bytes, name) {
            return true;
        }
        let inputs = script::parse(bytes, Mode::default()).unwrap_or_default();
        inputs.into_iter().any(|input| {
            let Input::File(Source::Path(named), _) = input else {
                return false;
            };
            let found = search::find_for_script(state, &path, named);
            found.is_some_and(|(path, bytes)| defines(path, bytes, name))
        })
    };
    let library = USUAL_LIBRARIES.into_iter().find(has_name)?;
    Some(format!(
        "lib{library} defines it; add '-l{library}' after the files that use it"
    ))
}

/// Whether a file is an archive or a shared library that defines `name`.
fn defines(path: PathBuf, bytes: &[u8], name: &[u8]) -> bool {
    if Archive::is_archive(bytes) {
        let index = Archive::parse(path, bytes).and_then(|archive| archive.index());
        return index.is_ok_and(|index| index.places_of(name).next().is_some());
    }
    let library = Library::parse(path, bytes, b"");
    library.is_ok_and(|library| library.find(name, VersionChoice::Default).is_some())
}

fn near_name(state: &State<'_, '_>, name: &[u8]) -> Option<String> {
    let globals = state.symbols.globals.iter().map(|&id| &state.symbols[id]);
    let own = globals
        .filter(|symbol| symbol.is_own())
        .map(|symbol| symbol.name);
    let of_libraries = state
        .needed_libraries()
        .flat_map(|(_, library)| library.exports().map(|(_, symbol)| library.name_of(symbol)));
    let most_slips = (name.len() / LETTERS_PER_SLIP).min(MOST_SLIPS);
    let wanted = text(name).to_lowercase();
    let slips_to = |other: &[u8]| strsim::osa_distance(&wanted, &text(other).to_lowercase());
    let (slips, nearest) = own
        .chain(of_libraries)
        .filter(|other| other.len().abs_diff(name.len()) <= most_slips)
        .map(|other| (slips_to(other), other))
        .min_by_key(|&(slips, _)| slips)?;
    (slips <= most_slips).then(|| format!("did you mean `{}'?", text(nearest)))
}
