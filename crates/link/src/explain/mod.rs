//! Messages about symbols. Their wording has that of GNU ld's in it, which build tools look for.

mod advice;
mod lines;

use rustc_hash::FxHashMap;

use crate::elf::{self, text};
use crate::failure::Failure;
use crate::sections::{ObjectId, SectionId};
use crate::state::State;
use crate::symbols::{Definition, Symbol, SymbolId};

/// Finding a line or advice takes a search, so only this many symbols get either.
const MOST_EXPLAINED: usize = 20;

/// A place where a relocation names a symbol.
#[derive(Clone, Copy)]
pub struct Use {
    pub symbol: SymbolId,
    pub section: SectionId,
    pub offset: u64,
}

/// The symbol for a section has that section's name.
pub fn name_of<'a>(state: &State<'_, 'a>, id: SymbolId) -> &'a [u8] {
    let symbol = &state.symbols[id];
    match symbol.definition {
        Definition::Section(section) if symbol.name.is_empty() => state.sections[section].name,
        _ => symbol.name,
    }
}

/// `FILE:LINE` if the object has debug information, or else its name.
fn place_of(state: &State<'_, '_>, section: SectionId, offset: u64) -> String {
    let object = &state.objects[state.sections[section].object];
    lines::find(state, section, offset).unwrap_or_else(|| object.name.clone())
}

/// Words that name the function or the variable that holds a use, if one does.
fn surroundings(state: &State<'_, '_>, place: Use) -> String {
    let object = &state.objects[state.sections[place.section].object];
    let mut symbols = object.symbols.iter().map(|&id| &state.symbols[id]);
    let holder = symbols.find(|symbol| {
        symbol.definition == Definition::Section(place.section)
            && place.offset.wrapping_sub(symbol.value) < symbol.size
    });
    match holder {
        Some(symbol) if symbol.is_function() => format!(" in function `{}'", text(symbol.name)),
        Some(symbol) if !symbol.name.is_empty() => format!(" in `{}'", text(symbol.name)),
        _ => String::new(),
    }
}

/// Reports each symbol once, at its first use.
pub fn undefined(state: &State<'_, '_>, uses: &[Use]) -> Failure {
    let mut counts: FxHashMap<SymbolId, usize> = FxHashMap::default();
    let mut firsts = Vec::new();
    for &place in uses {
        let count = counts.entry(place.symbol).or_default();
        if *count == 0 {
            firsts.push(place);
        }
        *count += 1;
    }
    let mut message = state.warnings.clone();
    for (number, place) in firsts.into_iter().enumerate() {
        let name = state.symbols[place.symbol].name;
        let what = format!("error: undefined reference to `{}'", text(name));
        if number >= MOST_EXPLAINED {
            let object = &state.objects[state.sections[place.section].object].name;
            message += &format!("{object}: {what}\n");
            continue;
        }
        let at = place_of(state, place.section, place.offset);
        message += &format!("{at}: {what}{}", surroundings(state, place));
        message += &match counts[&place.symbol] {
            1 => "\n".into(),
            count => format!(", the first of {count}\n"),
        };
        if let Some(advice) = advice::for_undefined(state, place.symbol) {
            message += &format!("{at}: note: {advice}\n");
        }
    }
    Failure::Errors(message)
}

/// Each duplicate is a symbol, with the object and the definition that came later.
pub fn duplicates(
    state: &State<'_, '_>,
    duplicates: &[(SymbolId, ObjectId, Symbol<'_>)],
) -> Failure {
    let mut message = String::new();
    for (number, (id, object, later)) in duplicates.iter().enumerate() {
        let describe = |symbol: &Symbol<'_>, object: Option<ObjectId>| {
            let object = object.map_or("planum", |object| &state.objects[object].name);
            let line = match symbol.definition {
                Definition::Section(section) if number < MOST_EXPLAINED => {
                    lines::find_definition(state, section, symbol)
                }
                _ => None,
            };
            match line {
                Some(line) => (line, format!(", in {object}")),
                None => (object.to_owned(), String::new()),
            }
        };
        let (at, within) = describe(later, Some(*object));
        message += &format!(
            "{at}: error: multiple definition of `{}'{within}\n",
            text(later.name)
        );
        let first = &state.symbols[*id];
        let (at, within) = describe(first, state.owner_of(*id));
        message += &format!("{at}: note: first defined here{within}\n");
        if number == 0 && first.kind == elf::STT_OBJECT && is_in_zeros(state, first) {
            let advice = "a variable in a header needs 'extern', or else the flag -fcommon";
            message += &format!("{at}: note: {advice}\n");
        }
    }
    Failure::Errors(message)
}

fn is_in_zeros(state: &State<'_, '_>, symbol: &Symbol<'_>) -> bool {
    match symbol.definition {
        Definition::Section(id) => state.sections[id].kind == elf::SHT_NOBITS,
        _ => false,
    }
}

/// The line for a use of a symbol that its library warns of, such as `gets`.
pub fn warning(state: &State<'_, '_>, place: Use) -> String {
    let (_, words) = state.symbol_warnings[state.symbols[place.symbol].name];
    let at = place_of(state, place.section, place.offset);
    format!("{at}: warning: {}\n", text(words).trim_end_matches('\0'))
}
