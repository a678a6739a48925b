//! Takes from archives the members that are wanted.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Repeatable, Resolver, elf_type};
use crate::elf;
use crate::failure::{Result, unsupported};
use crate::input::archive::{Archive, Index, Member};
use crate::input::object::ObjectFile;
use crate::options::Mode;
use crate::symbols::{Definition, SymbolId};

/// An archive, and how far the search of it has got.
pub(super) struct Search<'a> {
    archive: Archive<'a>,
    /// Read when something is first wanted.
    index: Option<Index<'a>>,
    /// How many of [`Resolver::wanted`] have been looked up.
    looked_up: usize,
    /// The members that have been taken, by their addresses.
    taken: FxHashSet<*const u8>,
}

impl<'a> Resolver<'_, '_, 'a> {
    pub(super) fn read_archive(
        &mut self,
        path: PathBuf,
        bytes: &'a [u8],
        mode: Mode,
    ) -> Result<()> {
        let is_same = |search: &Search<'_>| std::ptr::eq(search.archive.bytes, bytes);
        let search = match self.searches.iter().position(is_same) {
            Some(known) => known,
            None => {
                self.state.archives.push((path.clone(), bytes));
                self.searches.push(Search {
                    archive: Archive::parse(path, bytes)?,
                    index: None,
                    looked_up: 0,
                    taken: FxHashSet::default(),
                });
                self.searches.len() - 1
            }
        };
        if mode.whole_archive {
            for member in self.searches[search]
                .archive
                .all_members(self.state.files)?
            {
                self.take_member(search, member)?;
            }
            return Ok(());
        }
        self.add_to_group(Repeatable::Archive(search));
        self.search_archive(search)
    }

    /// GNU ld goes through the index again and again, until it finds nothing more. This takes the
    /// same members in the same order, but visits only the entries for wanted symbols.
    pub(super) fn search_archive(&mut self, search: usize) -> Result<()> {
        let mut candidates = BTreeSet::new();
        let mut next_place = 0;
        loop {
            self.look_up_new_names(search, &mut candidates)?;
            let ahead = candidates.range((next_place, 0)..).next();
            let Some(&(place, number)) = ahead.or(candidates.first()) else {
                return Ok(());
            };
            candidates.remove(&(place, number));
            next_place = place + 1;
            self.consider_member(search, place, self.wanted[number])?;
        }
    }

    /// Each candidate is a place in the index, and the place of its symbol among the wanted ones.
    fn look_up_new_names(
        &mut self,
        search: usize,
        candidates: &mut BTreeSet<(u32, usize)>,
    ) -> Result<()> {
        let search = &mut self.searches[search];
        for number in search.looked_up..self.wanted.len() {
            let symbol = &self.state.symbols[self.wanted[number]];
            if !symbol.is_wanted() && !matches!(symbol.definition, Definition::Common(_)) {
                continue;
            }
            let index = match &mut search.index {
                Some(index) => index,
                unread => unread.insert(search.archive.index()?),
            };
            candidates.extend(index.places_of(symbol.name).map(|place| (place, number)));
        }
        search.looked_up = self.wanted.len();
        Ok(())
    }

    fn consider_member(&mut self, search: usize, place: u32, id: SymbolId) -> Result<()> {
        let symbol = &self.state.symbols[id];
        let is_common = matches!(symbol.definition, Definition::Common(_));
        let Search { archive, index, .. } = &self.searches[search];
        let Some(index) = index else { return Ok(()) };
        if !symbol.is_wanted() && !is_common {
            return Ok(());
        }
        let member = archive.member(index.member_at(place), self.state.files)?;
        // A common symbol takes only a member that has a value for it.
        if is_common {
            let file = ObjectFile::parse(member.name.clone(), member.bytes)?;
            if !file.defines_variable(symbol.name) {
                return Ok(());
            }
        }
        self.take_member(search, member)
    }

    fn take_member(&mut self, search: usize, member: Member<'a>) -> Result<()> {
        if !self.searches[search].taken.insert(member.bytes.as_ptr()) {
            return Ok(());
        }
        if elf_type(self.state.options.machine, &member.name, member.bytes)? != Some(elf::ET_REL) {
            return unsupported(format!("{}, which is no object", member.name));
        }
        let is_excluded = self.is_excluded(&self.searches[search].archive.path);
        self.add_object(member.name, member.bytes, is_excluded)
    }

    fn is_excluded(&self, archive: &Path) -> bool {
        let file_name = archive.file_name().unwrap_or_default().as_bytes();
        let mut names = self.state.options.excluded_archives.iter();
        names.any(|&name| {
            name == b"ALL" || name == file_name || Some(name) == file_name.strip_suffix(b".a")
        })
    }
}
