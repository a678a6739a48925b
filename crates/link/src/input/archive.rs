//! Archives, of which only the index and the wanted members are read.

use std::path::PathBuf;

use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};
use rustc_hash::FxHashMap;

use crate::elf::text;
use crate::failure::{Failure, Result};
use crate::files::{OpenFiles, as_path};

pub struct Archive<'a> {
    pub path: PathBuf,
    pub bytes: &'a [u8],
    file: ArchiveFile<'a>,
}

pub struct Member<'a> {
    /// `ARCHIVE(MEMBER)`
    pub name: String,
    pub bytes: &'a [u8],
}

/// Which member defines which symbol.
#[derive(Default)]
pub struct Index<'a> {
    entries: Vec<Entry>,
    first_entry: FxHashMap<&'a [u8], u32>,
}

struct Entry {
    member: ArchiveOffset,
    /// The next entry for the same name.
    next: Option<u32>,
}

impl Index<'_> {
    /// The places in the index that have this name.
    pub fn places_of(&self, name: &[u8]) -> impl Iterator<Item = u32> {
        let first = self.first_entry.get(name).copied();
        std::iter::successors(first, |&place| self.entries[place as usize].next)
    }

    pub fn member_at(&self, place: u32) -> ArchiveOffset {
        self.entries[place as usize].member
    }
}

impl<'a> Archive<'a> {
    pub fn is_archive(bytes: &[u8]) -> bool {
        bytes.starts_with(&object::archive::MAGIC)
            || bytes.starts_with(&object::archive::THIN_MAGIC)
    }

    pub fn parse(path: PathBuf, bytes: &'a [u8]) -> Result<Archive<'a>> {
        match ArchiveFile::parse(bytes) {
            Ok(file) => Ok(Archive { path, bytes, file }),
            Err(error) => Err(Failure::damaged(path.display(), error)),
        }
    }

    fn damaged(&self, error: object::Error) -> Failure {
        Failure::damaged(self.path.display(), error)
    }

    pub fn index(&self) -> Result<Index<'a>> {
        let Some(symbols) = self.file.symbols().map_err(|error| self.damaged(error))? else {
            if self.file.members().next().is_none() {
                return Ok(Index::default());
            }
            let path = self.path.display();
            return Err(Failure::error(format!(
                "{path} has no index; run ranlib on it"
            )));
        };
        let mut index = Index::default();
        let (count, _) = symbols.size_hint();
        index.first_entry.reserve(count);
        for (place, symbol) in (0..).zip(symbols) {
            let symbol = symbol.map_err(|error| self.damaged(error))?;
            let name = without_default_version(symbol.name());
            index.entries.push(Entry {
                member: symbol.offset(),
                next: index.first_entry.insert(name, place),
            });
        }
        Ok(index)
    }

    pub fn member(&self, offset: ArchiveOffset, files: &OpenFiles<'a>) -> Result<Member<'a>> {
        let member = self.file.member(offset);
        self.open(member.map_err(|error| self.damaged(error))?, files)
    }

    pub fn all_members(&self, files: &OpenFiles<'a>) -> Result<Vec<Member<'a>>> {
        let mut members = Vec::new();
        for member in self.file.members() {
            members.push(self.open(member.map_err(|error| self.damaged(error))?, files)?);
        }
        Ok(members)
    }

    fn open(&self, member: ArchiveMember<'a>, files: &OpenFiles<'a>) -> Result<Member<'a>> {
        let name = format!("{}({})", self.path.display(), text(member.name()));
        let bytes = if member.is_thin() {
            // A thin archive holds only the paths of its members, from its own folder.
            let folder = self.path.parent().unwrap_or(&self.path);
            let opened = files.open(&folder.join(as_path(member.name())));
            opened.map_err(|error| Failure::error(format!("cannot read {name}: {error}")))?
        } else {
            member
                .data(self.bytes)
                .map_err(|error| self.damaged(error))?
        };
        Ok(Member { name, bytes })
    }
}

/// `NAME@@VERSION` is what a plain `NAME` means.
fn without_default_version(name: &[u8]) -> &[u8] {
    match memchr::memchr(b'@', name) {
        Some(at) if name[at..].starts_with(b"@@") => &name[..at],
        _ => name,
    }
}
