//! From a sequential program to its encoded blocks.

use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_ir::Pos;
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_target::TripsSettings;
use planum_trips_isa::{Opcode, instruction_offset};

use crate::netlist::{Netlist, Unit};
use crate::place::place;
use crate::program::{BlockId, Program, Symbol};
use crate::region::Region;
use crate::split::Splitter;

/// Forms a hyperblock at the entry, at each of `addressed`, and wherever one of those exits to.
/// Gives the offset of each, by its first basic block, and the splitter's remarks.
pub fn encode(
    program: &mut Program,
    addressed: &[BlockId],
    settings: TripsSettings,
    code: &mut FunctionCode,
) -> (Vec<u32>, Vec<(Pos, String)>) {
    program.find_liveness();
    let count = program.blocks.len();
    let mut splitter = Splitter {
        program,
        limits: settings,
        remarks: Vec::new(),
    };
    (0..count).for_each(|block| splitter.cut(BlockId(block)));
    let mut encoded: Vec<Encoded> = splitter
        .program
        .blocks
        .iter()
        .map(|_| Encoded::default())
        .collect();
    let (mut wanted, mut is_copied) = (
        [addressed, &[BlockId::ENTRY]].concat(),
        vec![false; encoded.len()],
    );
    while let Some(root) = wanted.pop() {
        if !encoded[root.0].bytes.is_empty() {
            continue;
        }
        let steps = if settings.no_hyperblocks {
            vec![Region::of(splitter.program, root)]
        } else {
            Region::grow(splitter.program, root, &settings)
        };
        let (region, netlist) = splitter.shrink(steps);
        wanted.extend(region.exits(splitter.program));
        for node in region
            .nodes
            .iter()
            .filter(|node| !std::mem::replace(&mut is_copied[node.block.0], true))
        {
            wanted.extend_from_slice(splitter.program[node.block].end.distant_successors());
        }
        encoded[root.0] = Encoded::of(&netlist, settings.place_in_order);
    }
    (write(&encoded, code), splitter.remarks)
}

/// A hyperblock, and the fields in it that wait for an address. It is empty where none starts.
#[derive(Default)]
struct Encoded {
    bytes: Vec<u8>,
    fields: Vec<(usize, RelocKind, Symbol)>,
}

impl Encoded {
    fn of(netlist: &Netlist, in_order: bool) -> Encoded {
        let (block, numbers) = place(netlist, in_order);
        debug_assert_eq!(planum_trips_isa::verify(&block), Ok(()));
        let field = |(unit, number): (&Unit, u8)| {
            let kind = match unit.instruction.opcode {
                Opcode::Genu => reloc::HIGH,
                Opcode::App => reloc::LOW,
                _ => reloc::BRANCH,
            };
            Some((instruction_offset(number), kind, unit.symbol?))
        };
        let mut bytes = Vec::with_capacity(block.size());
        block.encode(&mut bytes);
        Encoded {
            bytes,
            fields: netlist
                .units
                .iter()
                .zip(numbers)
                .filter_map(field)
                .collect(),
        }
    }
}

fn write(blocks: &[Encoded], code: &mut FunctionCode) -> Vec<u32> {
    let offsets: Vec<u32> = blocks
        .iter()
        .scan(0, |end, block| {
            Some(std::mem::replace(end, *end + block.bytes.len() as u32))
        })
        .collect();
    for block in blocks {
        for &(at, kind, symbol) in &block.fields {
            let (target, addend) = match symbol {
                Symbol::Linked(target, addend) => (target, addend),
                Symbol::Block(block) => (RelocTarget::Text, offsets[block.0] as i32),
            };
            code.relocs.push(Reloc {
                offset: (code.text.len() + at) as u32,
                kind,
                target,
                addend,
            });
        }
        code.text.extend_from_slice(&block.bytes);
    }
    offsets
}
