//! Gives each section, common symbol and service its address, and copies the contents there.

use std::collections::BTreeMap;

use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags, SectionIndex};
use planum_trips_isa::{
    Block, CHUNK_INSTRUCTIONS, Executable, FunctionSymbol, Instruction, Opcode, Register, Service,
    Slot, Target,
};

use super::{Definition, Linker, Result, Strength};

const SEGMENT_ALIGN: u64 = 8;
/// That of `malloc`, whose memory follows the program.
const HEAP_ALIGN: u64 = 16;
/// A common symbol is aligned as it is long, up to this.
const MOST_COMMON_ALIGN: u64 = 64;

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

const SEGMENTS: [Segment; 6] = [
    Segment::Code,
    Segment::Constructors,
    Segment::Destructors,
    Segment::Constants,
    Segment::Data,
    Segment::Zeros,
];

/// The symbols by which the C library finds its tables, each at the start of a segment.
const BOUNDS: [(&str, Segment); 3] = [
    ("__init_array_start", Segment::Constructors),
    ("__fini_array_start", Segment::Destructors),
    ("__fini_array_end", Segment::Constants),
];

/// Where everything has gone.
#[derive(Default)]
pub struct Addresses<'a> {
    /// By the numbers of the object and of its section.
    sections: BTreeMap<(usize, usize), u64>,
    /// The symbols that the linker itself gives a place.
    provided: BTreeMap<&'a str, u64>,
    /// The first address that is free.
    end: u64,
}

impl Addresses<'_> {
    /// `None` if the section is not loaded.
    pub fn of_section(&self, object: usize, section: SectionIndex) -> Option<u64> {
        self.sections.get(&(object, section.0)).copied()
    }

    /// Where an object's own definition of a symbol lies, even if another has won.
    pub fn in_object<'s>(&self, object: usize, symbol: &impl ObjectSymbol<'s>) -> Option<u64> {
        let start = self.of_section(object, symbol.section_index()?)?;
        Some(start.wrapping_add(symbol.address()))
    }

    fn reserve(&mut self, size: u64, align: u64) -> Result<u64> {
        let start = self.end.checked_next_multiple_of(align.max(1));
        let start = start.unwrap_or(u64::MAX);
        self.end = start.saturating_add(size);
        if self.end > (Executable::MEMORY_BYTES - Executable::STACK_BYTES).into() {
            return Err("the program does not fit in memory".into());
        }
        Ok(start)
    }
}

impl<'a> Linker<'a> {
    pub(super) fn place(&self, program: &mut Executable) -> Result<Addresses<'a>> {
        let mut addresses = Addresses::default();
        self.place_services(program, &mut addresses);
        let starts = self.place_sections(program, &mut addresses)?;
        for (&name, definition) in &self.definitions {
            if let Strength::Common(size) = definition.strength {
                let align = size.clamp(1, MOST_COMMON_ALIGN).next_power_of_two();
                let address = addresses.reserve(size, align)?;
                addresses.provided.insert(name, address);
            }
        }
        for (name, segment) in BOUNDS {
            addresses.provided.insert(name, starts[segment as usize]);
        }
        program.code_end = starts[Segment::Constructors as usize] as u32;
        program.writable_start = starts[Segment::Data as usize] as u32;
        program.end = addresses.reserve(0, HEAP_ALIGN)? as u32;
        Ok(addresses)
    }

    fn place_services(&self, program: &mut Executable, addresses: &mut Addresses<'a>) {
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
        addresses.end = u64::from(Executable::BASE) + program.image.len() as u64;
    }

    /// Gives the start of each segment.
    fn place_sections(
        &self,
        program: &mut Executable,
        addresses: &mut Addresses<'a>,
    ) -> Result<Vec<u64>> {
        let mut sections = Vec::new();
        for (index, (_, elf)) in self.objects.iter().enumerate() {
            for section in elf.sections() {
                if let Some((segment, priority)) = segment_of(&section) {
                    sections.push((segment, priority, index, section));
                }
            }
        }
        // A name with a priority sorts before the plain one. An object's sections go by their
        // names, since their order differs when the object has come through assembly text.
        sections.sort_by_key(|(segment, priority, index, section)| {
            let name = section.name().unwrap_or_default();
            (*segment, priority.is_empty(), *priority, *index, name)
        });
        let mut starts = Vec::new();
        for segment in SEGMENTS {
            starts.push(addresses.reserve(0, SEGMENT_ALIGN)?);
            for (_, _, index, section) in sections.iter().filter(|(own, ..)| *own == segment) {
                let start = addresses.reserve(section.size(), section.align())?;
                addresses
                    .sections
                    .insert((*index, section.index().0), start);
                if segment != Segment::Zeros {
                    let (name, _) = &self.objects[*index];
                    let damaged = |error| format!("{name} is damaged: {error}");
                    let contents = section.data().map_err(damaged)?;
                    let offset = start - u64::from(Executable::BASE);
                    program.image.resize(offset as usize, 0);
                    program.image.extend_from_slice(contents);
                }
            }
        }
        Ok(starts)
    }

    /// Of a global symbol.
    pub(super) fn address_of(&self, name: &str, addresses: &Addresses<'_>) -> Option<u64> {
        if let Some(&address) = addresses.provided.get(name) {
            return Some(address);
        }
        let Definition { object, symbol, .. } = *self.definitions.get(name)?;
        let (_, elf) = &self.objects[object];
        addresses.in_object(object, &elf.symbol_by_index(symbol).ok()?)
    }
}

/// The segment of a section that is loaded, with the priority in its name if it has one.
fn segment_of<'a>(section: &impl ObjectSection<'a>) -> Option<(Segment, &'a str)> {
    let SectionFlags::Elf { sh_flags } = section.flags() else {
        return None;
    };
    let has = |flag: u32| sh_flags & u64::from(flag) != 0;
    if !has(SHF_ALLOC) {
        return None;
    }
    let name = section.name().ok()?;
    Some(if has(SHF_EXECINSTR) {
        (Segment::Code, "")
    } else if let Some(priority) = name.strip_prefix(".init_array") {
        (Segment::Constructors, priority)
    } else if let Some(priority) = name.strip_prefix(".fini_array") {
        (Segment::Destructors, priority)
    } else if section.file_range().is_none() {
        (Segment::Zeros, "")
    } else if has(SHF_WRITE) {
        (Segment::Data, "")
    } else {
        (Segment::Constants, "")
    })
}

/// A block that writes the number of a service to its register, and calls the host.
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
