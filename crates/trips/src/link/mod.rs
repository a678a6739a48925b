//! Links TRIPS objects and archives into an executable.
//!
//! A symbol that nothing defines and that names a service of the host gets a block that calls it.

mod lines;

use std::collections::{BTreeMap, BTreeSet};

use object::elf::{FileHeader64, SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
use object::read::archive::ArchiveFile;
use object::read::elf::{ElfFile64, FileHeader};
use object::{
    BigEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionFlags, SymbolKind,
};
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_target::Architecture;
use planum_trips_isa::{
    Block, CHUNK_BYTES, CHUNK_INSTRUCTIONS, Executable, Field, FunctionSymbol, Instruction, Opcode,
    Register, Service, Slot, Target,
};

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

/// The parts of memory, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Code,
    Constructors,
    Destructors,
    Constants,
    Data,
    Zeros,
}

#[derive(Default)]
pub struct Linker<'a> {
    objects: Vec<(String, Elf<'a>)>,
    definitions: BTreeMap<&'a str, Definition>,
    /// The symbols that some object needs, even if they have since been defined.
    needed: BTreeSet<&'a str>,
}

/// Where everything has gone.
#[derive(Default)]
struct Addresses<'a> {
    sections: BTreeMap<(usize, usize), u64>,
    /// The symbols that the linker itself gives a place.
    provided: BTreeMap<&'a str, u64>,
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
            let member = member
                .and_then(|member| Ok((member.name(), member.data(bytes)?)))
                .map_err(|error| format!("{name} is damaged: {error}"))?;
            let name = format!("{name}({})", String::from_utf8_lossy(member.0));
            members.push((parse(&name, member.1)?, name));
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
                self.needed.extend((!symbol.is_weak()).then_some(text));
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
        let (mut program, mut addresses) = (Executable::default(), Addresses::default());
        for &name in self.needed.iter().filter(|name| !self.defines(name)) {
            if let Some(service) = Service::from_symbol(name) {
                let address = Executable::BASE + program.image.len() as u32;
                addresses.provided.insert(name, address.into());
                program.functions.push(FunctionSymbol {
                    address,
                    name: name.into(),
                });
                service_block(service).encode(&mut program.image);
            }
        }
        self.place(&mut program, &mut addresses)?;
        for (index, (name, elf)) in self.objects.iter().enumerate() {
            self.relocate(index, &mut program, &addresses)
                .map_err(|why| format!("{name}: {why}"))?;
            let address_of = |symbol: &_| own_address(index, symbol, &addresses);
            lines::add(elf, address_of, &mut program)
                .ok_or_else(|| format!("{name} has a damaged table of lines"))?;
            for symbol in elf
                .symbols()
                .filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined())
            {
                let address = own_address(index, &symbol, &addresses).unwrap_or_default() as u32;
                program.functions.push(FunctionSymbol {
                    address,
                    name: symbol.name().unwrap_or_default().into(),
                });
            }
        }
        program.functions.sort_by_key(|function| function.address);
        // One function may end where the next begins.
        program
            .lines
            .sort_by_key(|row| (row.address, row.line != 0));
        program.entry = self
            .address_of(ENTRY, &addresses)
            .ok_or("undefined reference to '_start'")? as u32;
        Ok(program)
    }

    fn place(&self, program: &mut Executable, addresses: &mut Addresses<'a>) -> Result<()> {
        let mut sections = Vec::new();
        for (index, (_, elf)) in self.objects.iter().enumerate() {
            sections.extend(
                elf.sections()
                    .filter_map(|section| Some((segment_of(&section)?, index, section))),
            );
        }
        // A name with a priority sorts before the plain one. An object's sections go by their
        // names, since their order differs when the object has come through assembly text.
        sections.sort_by_key(|((segment, priority), index, section)| {
            let name = section.name().unwrap_or_default();
            (*segment, priority.is_empty(), *priority, *index, name)
        });
        let mut end = u64::from(Executable::BASE) + program.image.len() as u64;
        let mut take = |size: u64, align: u64| {
            let start = end
                .checked_next_multiple_of(align.max(1))
                .unwrap_or(u64::MAX);
            end = start.saturating_add(size);
            if end > (Executable::MEMORY_BYTES - Executable::STACK_BYTES).into() {
                Err("the program does not fit in memory")
            } else {
                Ok(start)
            }
        };
        let mut starts = Vec::new();
        for segment in [
            Segment::Code,
            Segment::Constructors,
            Segment::Destructors,
            Segment::Constants,
            Segment::Data,
            Segment::Zeros,
        ] {
            starts.push(take(0, 8)?);
            for (_, index, section) in sections.iter().filter(|((own, _), ..)| *own == segment) {
                let start = take(section.size(), section.align())?;
                addresses
                    .sections
                    .insert((*index, section.index().0), start);
                if segment != Segment::Zeros {
                    program
                        .image
                        .resize((start - u64::from(Executable::BASE)) as usize, 0);
                    program
                        .image
                        .extend_from_slice(section.data().map_err(|error| {
                            format!("{} is damaged: {error}", self.objects[*index].0)
                        })?);
                }
            }
        }
        for (&name, definition) in &self.definitions {
            if let Strength::Common(size) = definition.strength {
                addresses
                    .provided
                    .insert(name, take(size, size.clamp(1, 64).next_power_of_two())?);
            }
        }
        let start = |segment: Segment| starts[segment as usize];
        let bounds = [
            ("__init_array_start", Segment::Constructors),
            ("__fini_array_start", Segment::Destructors),
            ("__fini_array_end", Segment::Constants),
        ];
        addresses
            .provided
            .extend(bounds.map(|(name, segment)| (name, start(segment))));
        (program.code_end, program.writable_start, program.end) = (
            start(Segment::Constructors) as u32,
            start(Segment::Data) as u32,
            take(0, 16)? as u32,
        );
        Ok(())
    }

    fn address_of(&self, name: &str, addresses: &Addresses<'_>) -> Option<u64> {
        addresses.provided.get(name).copied().or_else(|| {
            let Definition { object, symbol, .. } = *self.definitions.get(name)?;
            own_address(
                object,
                &self.objects[object].1.symbol_by_index(symbol).ok()?,
                addresses,
            )
        })
    }

    fn relocate(
        &self,
        index: usize,
        program: &mut Executable,
        addresses: &Addresses<'_>,
    ) -> Result<()> {
        const DAMAGED: &str = "a relocation is damaged";
        let elf = &self.objects[index].1;
        for section in elf.sections() {
            let Some(&start) = addresses.sections.get(&(index, section.index().0)) else {
                continue;
            };
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(DAMAGED.into());
                };
                let symbol = elf.symbol_by_index(symbol).map_err(|_| DAMAGED)?;
                let name = symbol.name().unwrap_or_default();
                let address = if symbol.is_global() {
                    self.address_of(name, addresses)
                } else {
                    own_address(index, &symbol, addresses)
                };
                let address = address
                    .or(symbol.is_weak().then_some(0))
                    .ok_or_else(|| format!("undefined reference to '{name}'"))?;
                let (place, value) = (
                    start.wrapping_add(offset),
                    address.wrapping_add_signed(relocation.addend()),
                );
                let field = program
                    .image
                    .get_mut(place.wrapping_sub(Executable::BASE.into()) as usize..)
                    .ok_or(DAMAGED)?;
                let kind = RelocKind::from_number(Architecture::Trips, r_type).ok_or(DAMAGED)?;
                patch(kind, field, place, value)
                    .ok_or_else(|| format!("'{name}' is out of reach"))?;
            }
        }
        Ok(())
    }
}

fn own_address<'a>(
    object: usize,
    symbol: &impl ObjectSymbol<'a>,
    addresses: &Addresses<'_>,
) -> Option<u64> {
    Some(
        addresses
            .sections
            .get(&(object, symbol.section_index()?.0))?
            .wrapping_add(symbol.address()),
    )
}

/// The segment of a section that is loaded, with the priority in its name if it has one.
fn segment_of<'a>(section: &impl ObjectSection<'a>) -> Option<(Segment, &'a str)> {
    let (SectionFlags::Elf { sh_flags }, name) = (section.flags(), section.name().ok()?) else {
        return None;
    };
    let has = |flag: u32| sh_flags & u64::from(flag) != 0;
    Some(match () {
        _ if !has(SHF_ALLOC) => return None,
        _ if has(SHF_EXECINSTR) => (Segment::Code, ""),
        _ if let Some(priority) = name.strip_prefix(".init_array") => {
            (Segment::Constructors, priority)
        }
        _ if let Some(priority) = name.strip_prefix(".fini_array") => {
            (Segment::Destructors, priority)
        }
        _ if section.file_range().is_none() => (Segment::Zeros, ""),
        _ if has(SHF_WRITE) => (Segment::Data, ""),
        _ => (Segment::Constants, ""),
    })
}

pub fn patch(kind: RelocKind, field: &mut [u8], place: u64, value: u64) -> Option<()> {
    if kind == reloc::ABSOLUTE64 {
        *field.first_chunk_mut()? = value.to_be_bytes();
        return Some(());
    }
    let (field, address) = (field.first_chunk_mut()?, u32::try_from(value).ok()?);
    let (word, chunk) = (u32::from_be_bytes(*field), |address: u64| {
        (address / CHUNK_BYTES as u64) as i64
    });
    let word = match kind {
        reloc::ABSOLUTE32 => address,
        reloc::RELATIVE32 => address.wrapping_sub(place as u32),
        reloc::HIGH => Field::Constant.insert(word, (address >> 16).into())?,
        reloc::LOW => Field::Constant.insert(word, (address & 0xffff).into())?,
        reloc::BRANCH => Field::BranchOffset.insert(word, chunk(value) - chunk(place))?,
        _ => return None,
    };
    *field = word.to_be_bytes();
    Some(())
}

fn service_block(service: Service) -> Block {
    let mut block = Block {
        instructions: vec![Instruction::NOP; CHUNK_INSTRUCTIONS],
        ..Block::default()
    };
    block.writes[0] = Some(Register::SERVICE);
    let targets = [
        Some(Target {
            slot: Slot::Write,
            number: 0,
        }),
        None,
        None,
    ];
    block.instructions[0] = Instruction {
        constant: Some(service.number() as i32),
        targets,
        ..Instruction::new(Opcode::Movi)
    };
    block.instructions[1] = Instruction::new(Opcode::Scall);
    block
}
