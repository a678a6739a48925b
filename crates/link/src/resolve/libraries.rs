//! Binds names to shared libraries.

use std::path::PathBuf;

use cranelift_entity::EntityRef;
use object::read::elf::Sym;

use super::{Repeatable, Resolver, elf_type};
use crate::elf::{self, LE, text};
use crate::failure::{Result, unsupported};
use crate::input::library::{Library, Role, VersionChoice};
use crate::options::Mode;
use crate::search;
use crate::sections::LibraryId;
use crate::symbols::{Definition, Import, Marks, Symbol, SymbolId};

/// The library's definition of a symbol, if the symbol may be bound to one.
fn definition_in(library: &Library<'_>, symbol: &Symbol<'_>) -> Option<u32> {
    if !symbol.is_undefined() || symbol.visibility != elf::STV_DEFAULT {
        return None;
    }
    match symbol.split_name() {
        (name, Some(version)) => library.find(name, VersionChoice::Named(version)),
        (name, None) => library.find(name, VersionChoice::Default),
    }
}

impl<'a> Resolver<'_, '_, 'a> {
    pub(super) fn read_library(
        &mut self,
        path: PathBuf,
        bytes: &'a [u8],
        spelling: &[u8],
        mode: Mode,
    ) -> Result<()> {
        let libraries = &mut self.state.libraries;
        let id = match libraries.iter().find(|(_, known)| known.path == path) {
            Some((id, _)) => id,
            None => {
                let library = Library::parse(path, bytes, spelling)?;
                let namesake = libraries.iter().find(|(_, known)| {
                    known.soname == library.soname && known.role == Role::Needed
                });
                if namesake.is_some() {
                    return Ok(());
                }
                libraries.push(library)
            }
        };
        if mode.as_needed {
            self.add_to_group(Repeatable::Library(id));
            self.offer_library(id);
        } else if libraries[id].role != Role::Needed {
            self.need_library(id);
        }
        Ok(())
    }

    /// Keeps a library if it defines something that is wanted now.
    pub(super) fn offer_library(&mut self, id: LibraryId) {
        let state = &*self.state;
        let library = &state.libraries[id];
        if library.role == Role::Needed {
            return;
        }
        self.undefined
            .retain(|&id| state.symbols[id].is_undefined());
        // A library that lists this one among its own needs will bring it along.
        let is_listed = state
            .needed_libraries()
            .any(|(_, other)| other.needs.contains(&&library.soname[..]));
        let mut reasons = Marks::REQUIRED;
        reasons.set(Marks::REQUIRED_BY_LIBRARY, !is_listed);
        let mut undefined = self.undefined.iter().map(|&id| &state.symbols[id]);
        if undefined.any(|symbol| symbol.has(reasons) && definition_in(library, symbol).is_some()) {
            self.need_library(id);
        }
    }

    fn need_library(&mut self, id: LibraryId) {
        let state = &mut *self.state;
        state.libraries[id].role = Role::Needed;
        state.needed.push(id);
        for (symbol, text) in state.libraries[id].warnings() {
            state.symbol_warnings.entry(symbol).or_insert((None, text));
        }
        for index in 0..self.undefined.len() {
            self.bind(self.undefined[index], id);
        }
        let references: Vec<_> = self.state.libraries[id].references().collect();
        for reference in references {
            let mut marks = Marks::REFERENCED_BY_LIBRARY;
            if !reference.is_weak && !reference.has_version {
                marks |= Marks::REQUIRED_BY_LIBRARY;
            }
            let symbol = self.state.symbols.intern(reference.name);
            self.refer(symbol, marks);
        }
    }

    /// Gives an undefined symbol the first definition among the libraries that are needed so far.
    pub(super) fn bind_to_any_library(&mut self, symbol: SymbolId) {
        for index in 0..self.state.needed.len() {
            self.bind(symbol, self.state.needed[index]);
        }
    }

    fn bind(&mut self, id: SymbolId, library: LibraryId) {
        let symbol = &mut self.state.symbols[id];
        let Some(index) = definition_in(&self.state.libraries[library], symbol) else {
            return;
        };
        let definition = self.state.libraries[library].symbol(index);
        symbol.definition = Definition::Elsewhere;
        symbol.import = Some(Import { library, index });
        symbol.size = definition.st_size(LE);
        symbol.kind = match definition.st_type() {
            elf::STT_GNU_IFUNC => elf::STT_FUNC,
            kind => kind,
        };
    }

    /// Reads the libraries that other libraries need, since a program must export what they use.
    pub(super) fn read_indirect_libraries(&mut self) -> Result<()> {
        let mut unread = self.state.needed.clone();
        while let Some(user) = unread.pop() {
            for soname in self.state.libraries[user].needs.clone() {
                let id = self.find_dependency(user, soname)?;
                let library = &mut self.state.libraries[id];
                if library.role != Role::Unneeded {
                    continue;
                }
                library.role = Role::Indirect;
                unread.push(id);
                for reference in library.references() {
                    if let Some(symbol) = self.state.symbols.find(reference.name) {
                        self.state.symbols[symbol].marks |= Marks::REFERENCED_BY_LIBRARY;
                    }
                }
            }
        }
        Ok(())
    }

    fn find_dependency(&mut self, user: LibraryId, soname: &[u8]) -> Result<LibraryId> {
        let libraries = &self.state.libraries;
        if let Some(index) = libraries.values().rposition(|known| known.soname == soname) {
            return Ok(LibraryId::new(index));
        }
        let user = &libraries[user];
        let found = search::find_dependency(self.state, user, soname);
        let name = text(soname);
        match found {
            Some((path, bytes))
                if elf_type(self.state.options.machine, &name, bytes)? == Some(elf::ET_DYN) =>
            {
                let mut library = Library::parse(path, bytes, soname)?;
                library.soname = soname.into();
                Ok(self.state.libraries.push(library))
            }
            _ => unsupported(format!("{name}, which {} needs", user.path.display())),
        }
    }

    /// A reference that nothing meets would stop the program when it runs. The system's linker
    /// has the last word on those.
    pub(super) fn check_references_of_libraries(&self) -> Result<()> {
        let state = &*self.state;
        for library in state.loaded_libraries() {
            for reference in library.references().filter(|reference| !reference.is_weak) {
                let known = state
                    .symbols
                    .find(reference.name)
                    .map(|id| &state.symbols[id]);
                let is_met = known
                    .is_some_and(|symbol| !symbol.is_undefined() && !symbol.is_hidden())
                    || state
                        .loaded_libraries()
                        .any(|other| other.find(reference.name, VersionChoice::Any).is_some());
                if !is_met {
                    let name = text(reference.name);
                    let library = library.path.display();
                    return unsupported(format!(
                        "'{name}', which {library} uses and nothing defines"
                    ));
                }
            }
        }
        Ok(())
    }
}
