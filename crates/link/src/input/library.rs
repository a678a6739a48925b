//! Shared libraries, whose symbols are found through their own hash tables.

use std::path::PathBuf;

use object::SymbolIndex;
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, Sym, VersionTable};

use crate::elf::{self, Header, LE, RawSymbol, SectionTable, SymbolTable, u32_at};
use crate::failure::{Failure, Result, unsupported};

/// What the output has to do with a library.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It came under `--as-needed`, and nothing has needed it.
    Unneeded,
    Needed,
    /// Only another library needs it.
    Indirect,
}

/// Which of the versions of a symbol will do.
#[derive(Clone, Copy)]
pub enum VersionChoice<'a> {
    Default,
    Named(&'a [u8]),
    Any,
}

/// A symbol that a library takes from elsewhere.
pub struct Reference<'a> {
    pub name: &'a [u8],
    pub is_weak: bool,
    pub has_version: bool,
}

enum HashTable<'a> {
    Gnu(&'a [u8]),
    SystemV(&'a [u8]),
}

pub struct Library<'a> {
    pub path: PathBuf,
    /// The name under which the loader will look for it.
    pub soname: Vec<u8>,
    pub role: Role,
    /// The sonames of the libraries that it needs, and the folders that it gives for them.
    pub needs: Vec<&'a [u8]>,
    pub run_path: &'a [u8],
    bytes: &'a [u8],
    header: &'a Header,
    sections: SectionTable<'a>,
    symbols: SymbolTable<'a>,
    versions: VersionTable<'a, Header>,
    hash_table: HashTable<'a>,
}

impl<'a> Library<'a> {
    /// `default_name` serves if the library has no soname.
    pub fn parse(path: PathBuf, bytes: &'a [u8], default_name: &[u8]) -> Result<Library<'a>> {
        let damaged = |error| Failure::damaged(path.display(), error);
        let header = Header::parse(bytes).map_err(damaged)?;
        let sections = header.sections(LE, bytes).map_err(damaged)?;
        let contents_of = |kind: u32| {
            let section = sections
                .iter()
                .find(|section| section.sh_type(LE) == kind)?;
            section.data(LE, bytes).ok()
        };
        let hash_table = contents_of(elf::SHT_GNU_HASH)
            .map(HashTable::Gnu)
            .or_else(|| contents_of(elf::SHT_HASH).map(HashTable::SystemV));
        let dynamic = sections.dynamic(LE, bytes).map_err(damaged)?;
        let (Some(hash_table), Some((entries, strings))) = (hash_table, dynamic) else {
            return unsupported(format!("{}, which lacks dynamic sections", path.display()));
        };
        let strings = sections.strings(LE, bytes, strings).map_err(damaged)?;
        let mut soname = default_name;
        let mut needs = Vec::new();
        let mut run_path = &[][..];
        for entry in entries {
            let string = || entry.string(LE, strings).map_err(damaged);
            match entry.tag32(LE) {
                Some(elf::DT_NULL) => break,
                Some(elf::DT_SONAME) => soname = string()?,
                Some(elf::DT_NEEDED) => needs.push(string()?),
                Some(elf::DT_RUNPATH | elf::DT_RPATH) => run_path = string()?,
                Some(elf::DT_FLAGS_1) if entry.d_val(LE) & u64::from(elf::DF_1_PIE) != 0 => {
                    return unsupported(format!("the program {} as an input", path.display()));
                }
                _ => {}
            }
        }
        let symbols = sections
            .symbols(LE, bytes, elf::SHT_DYNSYM)
            .map_err(damaged)?;
        let versions = sections.versions(LE, bytes).map_err(damaged)?;
        Ok(Library {
            path,
            soname: soname.into(),
            role: Role::Unneeded,
            needs,
            run_path,
            bytes,
            header,
            sections,
            symbols,
            versions: versions.unwrap_or_default(),
            hash_table,
        })
    }

    /// `index` must have come from this library.
    pub fn symbol(&self, index: u32) -> &'a RawSymbol {
        &self.symbols.symbols()[index as usize]
    }

    pub fn name_of(&self, symbol: &RawSymbol) -> &'a [u8] {
        self.symbols.symbol_name(LE, symbol).unwrap_or_default()
    }

    pub fn version_of(&self, index: u32) -> Option<&'a [u8]> {
        let version = self.versions.version_index(LE, SymbolIndex(index as usize));
        Some(self.versions.version(version).ok()??.name())
    }

    fn has_version(&self, index: u32, choice: VersionChoice<'_>) -> bool {
        let version = self.versions.version_index(LE, SymbolIndex(index as usize));
        match choice {
            VersionChoice::Default => !version.is_hidden() && !version.is_local(),
            VersionChoice::Named(name) => self.version_of(index) == Some(name),
            VersionChoice::Any => true,
        }
    }

    /// The index of a symbol that the library defines.
    pub fn find(&self, name: &[u8], choice: VersionChoice<'_>) -> Option<u32> {
        let is_match = |index: u32| {
            let symbol = self.symbols.symbols().get(index as usize);
            symbol.is_some_and(|symbol| is_export(symbol) && self.name_of(symbol) == name)
                && self.has_version(index, choice)
        };
        match self.hash_table {
            HashTable::Gnu(table) => find_by_gnu_hash(table, elf::gnu_hash(name), is_match),
            HashTable::SystemV(table) => find_by_system_v_hash(table, elf::hash(name), is_match),
        }
    }

    pub fn references(&self) -> impl Iterator<Item = Reference<'a>> {
        // A GNU hash table says where the symbols that it holds begin. The others come before.
        let count = match self.hash_table {
            HashTable::Gnu(table) => match gnu_word(table, 1) {
                // GNU ld leaves this field at 1 when there are no exports.
                Some(first_hashed @ 2..) => first_hashed as usize,
                _ => usize::MAX,
            },
            HashTable::SystemV(_) => usize::MAX,
        };
        let symbols = (0..).zip(self.symbols.iter()).take(count).skip(1);
        symbols
            .filter(|(_, symbol)| symbol.is_undefined(LE) && !symbol.is_local())
            .map(|(index, symbol)| Reference {
                name: self.name_of(symbol),
                is_weak: symbol.is_weak(),
                has_version: self.version_of(index).is_some(),
            })
    }

    /// Every symbol that a new link could bind to. This reads the whole table.
    pub fn exports(&self) -> impl Iterator<Item = (u32, &'a RawSymbol)> {
        let symbols = (0..).zip(self.symbols.symbols());
        symbols.filter(|&(index, symbol)| {
            is_export(symbol) && self.has_version(index, VersionChoice::Default)
        })
    }

    /// Every name of the variable at the address of `original`, which is among them.
    pub fn aliases_of(&self, original: &RawSymbol) -> impl Iterator<Item = (u32, &'a RawSymbol)> {
        let symbols = (0..).zip(self.symbols.symbols());
        symbols.filter(move |&(index, symbol)| {
            symbol.st_value == original.st_value
                && symbol.st_shndx == original.st_shndx
                && is_export(symbol)
                && self.has_version(index, VersionChoice::Default)
        })
    }

    /// The alignment of a variable, as far as its address and its section show it.
    pub fn alignment_of(&self, symbol: &RawSymbol) -> u64 {
        let section = self.sections.iter().nth(symbol.st_shndx(LE).into());
        let of_section = section.map_or(1, |section| section.sh_addralign(LE).max(1));
        1 << (of_section | symbol.st_value(LE)).trailing_zeros()
    }

    /// Whether an address cannot be written once the library is loaded.
    pub fn is_read_only(&self, address: u64) -> bool {
        let segments = self.header.program_headers(LE, self.bytes);
        segments.unwrap_or_default().iter().any(|segment| {
            matches!(segment.p_type(LE), elf::PT_LOAD | elf::PT_GNU_RELRO)
                && segment.p_flags(LE) & elf::PF_W == 0
                && address.wrapping_sub(segment.p_vaddr(LE)) < segment.p_memsz(LE)
        })
    }

    /// The symbols whose use draws a warning, each with its text.
    pub fn warnings(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let unloaded = |section: &&elf::RawSection| section.sh_flags(LE) == 0;
        self.sections.iter().filter(unloaded).filter_map(|section| {
            let name = self.sections.section_name(LE, section).ok()?;
            let symbol = name.strip_prefix(b".gnu.warning.")?;
            Some((symbol, section.data(LE, self.bytes).ok()?))
        })
    }
}

fn is_export(symbol: &RawSymbol) -> bool {
    let is_visible = matches!(
        symbol.st_visibility(),
        elf::STV_DEFAULT | elf::STV_PROTECTED
    );
    is_visible && !symbol.is_undefined(LE) && !symbol.is_local()
}

fn gnu_word(table: &[u8], index: usize) -> Option<u32> {
    u32_at(table, 4 * index)
}

/// The table has four words of header, a filter of 64-bit words, the buckets, and the hash of each
/// symbol. The low bit of such a hash marks the last symbol of its bucket.
fn find_by_gnu_hash(table: &[u8], hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
    let bucket_count = gnu_word(table, 0)?;
    let first_hashed = gnu_word(table, 1)?;
    let buckets = 4 + 2 * gnu_word(table, 2)? as usize;
    let hashes = buckets + bucket_count as usize;
    let first = gnu_word(table, buckets + hash.checked_rem(bucket_count)? as usize)?;
    if first == 0 {
        return None;
    }
    for index in first..u32::MAX {
        let other = gnu_word(table, hashes + index.checked_sub(first_hashed)? as usize)?;
        if other | 1 == hash | 1 && is_match(index) {
            return Some(index);
        }
        if other & 1 != 0 {
            break;
        }
    }
    None
}

/// The table has two words of header, the buckets, and for each symbol the next of its bucket.
fn find_by_system_v_hash(table: &[u8], hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
    let word = |index: usize| u32_at(table, 4 * index);
    let bucket_count = word(0)?;
    let first = word(2 + hash.checked_rem(bucket_count)? as usize);
    let next = |&index: &u32| word(2 + bucket_count as usize + index as usize);
    // In a damaged table a chain may be a ring.
    let chain = std::iter::successors(first, next).take(table.len() / 4);
    chain
        .take_while(|&index| index != 0)
        .find(|&index| is_match(index))
}
