//! Opens a file. Only the header, the symbols and the shared tables are read before they are asked
//! for.

mod body;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use planum_ir::{Definitions, EntityRef, Function, Global, GlobalId, Module, verify_globals};

pub use self::body::BodyDecoder;
use crate::bytes::Input;
use crate::codes::TARGETS;
use crate::globals::{read_data, read_globals};
use crate::shape::Shape;
use crate::shared::Shared;
use crate::{Error, MAGIC, Result, SECTION_NAMES, Section, VERSION, debug};

/// A reader that does not know a section with this id or a higher one skips it.
const FIRST_OPTIONAL_SECTION: u64 = 64;

/// Bodies may copy this many bytes of shared entries for each byte of the file, and this many
/// besides.
const COPIES_PER_BYTE: usize = 256;
const FREE_COPIES: usize = 64 << 20;

/// Bytes, with the checksum that they should have.
#[derive(Clone, Copy)]
struct Sealed<'file> {
    input: Input<'file>,
    checksum: u32,
}

impl<'file> Sealed<'file> {
    fn open(self) -> Result<Input<'file>> {
        let is_intact = crc32fast::hash(self.input.rest()) == self.checksum;
        if is_intact {
            Ok(self.input)
        } else {
            Err(self
                .input
                .error("the file is damaged: a checksum does not match"))
        }
    }
}

pub struct Reader<'file> {
    sections: Vec<Sealed<'file>>,
    debug_section: Option<Sealed<'file>>,
    unknown_sections: Vec<Sealed<'file>>,
    bodies: Vec<(GlobalId, Sealed<'file>)>,
    file_len: usize,
    copies_left: Budget,
    pub(crate) shared: Shared,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) global_count: usize,
    pub(crate) file_count: usize,
    /// If not, the address of any global is sound.
    pub(crate) has_thread_locals: bool,
}

/// All threads write to it, so it has a cache line apart from what they read for each instruction.
#[repr(align(64))]
struct Budget(AtomicUsize);

impl<'file> Reader<'file> {
    /// Returns also the module, as yet without bodies or the contents of its variables.
    pub fn open(file: &'file [u8]) -> Result<(Reader<'file>, Module)> {
        let mut input = Input::new(file, 0);
        if input.take(MAGIC.len()) != Ok(MAGIC) {
            return Err(Error::new(0, "this is not planum bytecode"));
        }
        let version = input.number()?;
        if !(1..=VERSION).contains(&version) {
            return Err(input.error(&format!(
                "the file has version {version}, and this planum reads versions 1 to {VERSION}"
            )));
        }
        let target = input.number()?;
        let directory = input.list(|input| {
            Ok((
                input.number()?,
                input.narrow()?,
                u32::from_le_bytes(input.array()?),
            ))
        })?;
        let header = Input::new(&file[..input.offset()], 0);
        Sealed {
            input: header,
            checksum: u32::from_le_bytes(input.array()?),
        }
        .open()?;
        let mut module = Module::new(
            *TARGETS
                .get(target as usize)
                .ok_or_else(|| input.error("the target is unknown"))?,
        );

        let mut sections = Vec::new();
        let mut debug_section = None;
        let mut unknown_sections = Vec::new();
        for (id, len, checksum) in directory {
            let section = Sealed {
                input: input.part(len)?,
                checksum,
            };
            if id == debug::SECTION_ID {
                debug_section = Some(section);
            } else if id >= FIRST_OPTIONAL_SECTION {
                unknown_sections.push(section);
            } else if id == sections.len() as u64 + 1 && sections.len() < SECTION_NAMES.len() {
                sections.push(section);
            } else {
                return Err(section.input.error(&format!(
                    "the file needs section {id}, which this planum does not know"
                )));
            }
        }
        if sections.len() < SECTION_NAMES.len() {
            return Err(input.error("a section is missing"));
        }
        read_globals(sections[Section::Globals as usize].open()?, &mut module)?;
        let (shared, shapes) = Shared::read(sections[Section::Shared as usize].open()?)?;
        let mut index = sections[Section::Index as usize].open()?;
        let mut last_id = 0;
        let bodies = index.list(|index| {
            let id = GlobalId::new(index.delta_below(&mut last_id, module.globals.len())?);
            let len = index.narrow()?;
            Ok((
                id,
                Sealed {
                    checksum: u32::from_le_bytes(index.array()?),
                    input: input.part(len)?,
                },
            ))
        })?;
        index.finish().and(input.finish())?;
        let reader = Reader {
            sections,
            debug_section,
            unknown_sections,
            bodies,
            file_len: file.len(),
            copies_left: Budget(AtomicUsize::new(FREE_COPIES + COPIES_PER_BYTE * file.len())),
            shared,
            shapes,
            global_count: module.globals.len(),
            file_count: module.files.len(),
            has_thread_locals: module.globals.values().any(Global::is_thread_local),
        };
        Ok((reader, module))
    }

    pub fn file_len(&self) -> usize {
        self.file_len
    }

    /// Gives the variables of the module that came with this reader their contents, and verifies
    /// its globals.
    pub fn read_globals(&self, module: &mut Module) -> Result<()> {
        // Opening a section checks its sum.
        for section in &self.unknown_sections {
            section.open()?;
        }
        read_data(self.sections[Section::Data as usize].open()?, module)?;
        if let Some(section) = self.debug_section {
            module.debug = Some(Box::new(debug::read_source(section.open()?, module)?));
        }
        Ok(verify_globals(module)?)
    }

    /// Reads and verifies the rest of that module. Each body goes to `take` in storage that the
    /// next one reuses, so that it stays in the cache.
    pub fn read_all(
        &self,
        module: &mut Module,
        mut take: impl FnMut(&mut Module, &mut Function),
    ) -> Result<()> {
        self.read_globals(module)?;
        let mut decoder = BodyDecoder::default();
        let mut definitions = Definitions::new(module);
        let mut body = Function::new(GlobalId::new(0), module.target);
        for index in 0..self.bodies.len() {
            self.read_body(module, index, &mut decoder, &mut body)?;
            definitions.add(module, &body)?;
            take(module, &mut body);
        }
        Ok(definitions.finish(module)?)
    }

    /// The functions that have bodies, in the order of those.
    pub fn bodies(&self) -> impl ExactSizeIterator<Item = GlobalId> {
        self.bodies.iter().map(|&(id, _)| id)
    }

    /// Decodes and verifies one body of the module that came with this reader, reusing the storage
    /// of `func`.
    pub fn read_body(
        &self,
        module: &Module,
        index: usize,
        decoder: &mut BodyDecoder,
        func: &mut Function,
    ) -> Result<()> {
        let verdict = self
            .decode(index, decoder, func)
            .and_then(|()| Ok(decoder.verifier.doubts(module, func, &decoder.doubts)?));
        match verdict {
            Ok(()) => debug_assert_eq!(
                decoder.verifier.function(module, func),
                Ok(()),
                "a doubt was missed"
            ),
            Err(_) => decoder.is_proven.clear(),
        }
        verdict
    }

    fn decode(&self, index: usize, decoder: &mut BodyDecoder, func: &mut Function) -> Result<()> {
        let (id, body) = self.bodies[index];
        func.reset(id);
        decoder.decode(self, body.open()?, func)
    }

    /// Counts a copy of a shared entry, so that time and memory stay in proportion to the file.
    pub(crate) fn spend(&self, at: Input<'_>, bytes: usize) -> Result<()> {
        let left = self
            .copies_left
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(bytes)
            });
        left.map(drop)
            .map_err(|_| at.error("the bodies copy too much from the shared tables"))
    }

    pub fn statistics(&self, module: &Module) -> Result<Statistics> {
        let mut parts: Vec<_> = SECTION_NAMES
            .into_iter()
            .zip(self.sections.iter().map(|part| part.input.rest().len()))
            .collect();
        parts.extend(
            self.debug_section
                .map(|part| ("debug information", part.input.rest().len())),
        );
        parts.push((
            "bodies",
            self.bodies
                .iter()
                .map(|(_, body)| body.input.rest().len())
                .sum(),
        ));
        parts.insert(
            0,
            (
                "header",
                self.file_len - parts.iter().map(|&(_, len)| len).sum::<usize>(),
            ),
        );
        let mut decoder = BodyDecoder::default();
        decoder.statistics = Some(Statistics {
            parts,
            in_bodies: BTreeMap::new(),
        });
        let mut func = Function::new(GlobalId::new(0), module.target);
        for index in 0..self.bodies.len() {
            self.decode(index, &mut decoder, &mut func)?;
        }
        Ok(decoder.statistics.expect("they were set above"))
    }
}

/// Reads and verifies a whole module.
pub fn read_module(file: &[u8]) -> Result<Module> {
    let (reader, mut module) = Reader::open(file)?;
    reader.read_all(&mut module, |module, body| {
        module
            .functions
            .push(std::mem::replace(body, Function::new(body.id, body.target)));
    })?;
    Ok(module)
}

/// Where a file's bytes go.
pub struct Statistics {
    parts: Vec<(&'static str, usize)>,
    /// Counts and bytes, by opcode.
    in_bodies: BTreeMap<&'static str, (usize, usize)>,
}

impl Statistics {
    #[cold]
    pub(crate) fn add_to_bodies(&mut self, name: &'static str, bytes: usize) {
        let totals = self.in_bodies.entry(name).or_default();
        *totals = (totals.0 + 1, totals.1 + bytes);
    }
}

impl std::fmt::Display for Statistics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let total: usize = self.parts.iter().map(|&(_, bytes)| bytes).sum();
        writeln!(f, "{:<32}{:>10}{:>8}", "part", "bytes", "share")?;
        for &(name, bytes) in self.parts.iter().chain([&("total", total)]) {
            writeln!(
                f,
                "{name:<32}{bytes:>10}{:>7.1}%",
                100.0 * bytes as f64 / total as f64
            )?;
        }
        writeln!(
            f,
            "\n{:<32}{:>10}{:>10}{:>8}",
            "in bodies", "bytes", "count", "each"
        )?;
        let mut rows: Vec<_> = self.in_bodies.iter().collect();
        rows.sort_by_key(|&(_, &(_, bytes))| std::cmp::Reverse(bytes));
        for (name, &(count, bytes)) in rows {
            let mean = bytes as f64 / count as f64;
            writeln!(f, "{name:<32}{bytes:>10}{count:>10}{mean:>8.2}")?;
        }
        Ok(())
    }
}
