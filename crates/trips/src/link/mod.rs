//! Links TRIPS objects and archives into an executable.
//!
//! A symbol that nothing defines and that names a service of the host gets a block that calls it.

mod lines;
mod place;
mod relocate;

use std::collections::{BTreeMap, BTreeSet};

use object::elf::FileHeader64;
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, FileHeader};
use object::{BigEndian, Object, ObjectSymbol, SymbolKind};
use planum_trips_isa::{Executable, FunctionSymbol};
pub use relocate::patch;

use crate::header::{MACHINE, VERSION};

pub type Elf<'a> = ElfFile64<'a, BigEndian>;
type Result<T> = std::result::Result<T, String>;

const ENTRY: &str = "_start";

/// Which definition wins, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    Common(u64),
    Strong,
}

#[derive(Clone, Copy)]
struct Definition {
    strength: Strength,
    object: usize,
    symbol: object::SymbolIndex,
}

#[derive(Default)]
pub struct Linker<'a> {
    objects: Vec<(String, Elf<'a>)>,
    definitions: BTreeMap<&'a str, Definition>,
    /// The symbols that some object needs, even if they have since been defined.
    needed: BTreeSet<&'a str>,
}

pub fn parse<'a>(name: &str, bytes: &'a [u8]) -> Result<Elf<'a>> {
    let header = FileHeader64::<BigEndian>::parse(bytes)
        .ok()
        .filter(|header| header.e_machine(BigEndian) == MACHINE);
    match header.map(|header| header.e_flags(BigEndian)) {
        None => Err(format!("{name} is not an object for trips")),
        Some(1..=VERSION) => {
            Elf::parse(bytes).map_err(|error| format!("{name} is damaged: {error}"))
        }
        Some(version) => Err(format!(
            "{name} has format version {version}, and this planum reads up to version {VERSION}"
        )),
    }
}

impl<'a> Linker<'a> {
    /// Adds an object, or those members of an archive that define what is needed so far.
    pub fn add(&mut self, name: &str, bytes: &'a [u8]) -> Result<()> {
        let Ok(archive) = ArchiveFile::parse(bytes) else {
            return self.add_object(name.into(), parse(name, bytes)?);
        };
        let mut members = Vec::new();
        for member in archive.members() {
            let damaged = |error| format!("{name} is damaged: {error}");
            let member = member.map_err(damaged)?;
            let contents = member.data(bytes).map_err(damaged)?;
            let name = format!("{name}({})", String::from_utf8_lossy(member.name()));
            members.push((parse(&name, contents)?, name));
        }
        let helps = |linker: &Linker, elf: &Elf| {
            elf.symbols().any(|symbol| {
                symbol.is_global()
                    && !symbol.is_undefined()
                    && symbol.name().is_ok_and(|name| linker.lacks(name))
            })
        };
        while let Some(at) = members.iter().position(|(elf, _)| helps(self, elf)) {
            let (elf, name) = members.remove(at);
            self.add_object(name, elf)?;
        }
        Ok(())
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.definitions.contains_key(symbol)
    }

    /// Whether the program needs this symbol and has no definition of it yet.
    pub fn lacks(&self, symbol: &str) -> bool {
        ([ENTRY, "main"].contains(&symbol) || self.needed.contains(symbol)) && !self.defines(symbol)
    }

    fn add_object(&mut self, name: String, elf: Elf<'a>) -> Result<()> {
        for symbol in elf.symbols().filter(|symbol| symbol.is_global()) {
            let text = symbol
                .name()
                .map_err(|error| format!("{name} is damaged: {error}"))?;
            if symbol.is_undefined() {
                if !symbol.is_weak() {
                    self.needed.insert(text);
                }
                continue;
            }
            let strength = if symbol.is_common() {
                Strength::Common(symbol.size())
            } else if symbol.is_weak() {
                Strength::Weak
            } else {
                Strength::Strong
            };
            let definition = Definition {
                strength,
                object: self.objects.len(),
                symbol: symbol.index(),
            };
            match self.definitions.get(text) {
                Some(other)
                    if other.strength == Strength::Strong && strength == Strength::Strong =>
                {
                    return Err(format!(
                        "multiple definition of '{text}', in {} and {name}",
                        self.objects
                            .get(other.object)
                            .map_or(&name, |other| &other.0)
                    ));
                }
                Some(other) if other.strength >= strength => {}
                _ => _ = self.definitions.insert(text, definition),
            }
        }
        self.objects.push((name, elf));
        Ok(())
    }

    pub fn finish(&self) -> Result<Executable> {
        let mut program = Executable::default();
        let addresses = self.place(&mut program)?;
        for (index, (name, elf)) in self.objects.iter().enumerate() {
            self.relocate(index, &mut program, &addresses)
                .map_err(|why| format!("{name}: {why}"))?;
            let address_of = |symbol: &_| addresses.in_object(index, symbol);
            lines::add(elf, address_of, &mut program)
                .ok_or_else(|| format!("{name} has a damaged table of lines"))?;
            for symbol in elf.symbols() {
                if symbol.kind() == SymbolKind::Text && !symbol.is_undefined() {
                    program.functions.push(FunctionSymbol {
                        address: addresses.in_object(index, &symbol).unwrap_or_default() as u32,
                        name: symbol.name().unwrap_or_default().into(),
                    });
                }
            }
        }
        program.functions.sort_by_key(|function| function.address);
        // One function may end where the next begins.
        program
            .lines
            .sort_by_key(|row| (row.address, row.line != 0));
        let entry = self.address_of(ENTRY, &addresses);
        program.entry = entry.ok_or("undefined reference to '_start'")? as u32;
        Ok(program)
    }
}
