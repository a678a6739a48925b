//! From a sequential program to its encoded blocks.

use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_ir::Pos;
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_target::TripsSettings;
use planum_trips_isa::{Ending, Opcode, instruction_offset};

use crate::netlist::Netlist;
use crate::place::place;
use crate::program::{BlockId, Program, Symbol};
use crate::region::Region;
use crate::split::Splitter;

pub struct Laid {
    /// The offset of each hyperblock, by its first basic block.
    pub offsets: Vec<u32>,
    /// What the splitter said.
    pub remarks: Vec<(Pos, String)>,
    /// Each position holds from its offset on.
    pub lines: Vec<(u32, Pos)>,
}

/// Forms a hyperblock at the entry, at each of `addressed`, and wherever one of those exits to.
pub fn encode(
    program: &mut Program,
    addressed: &[BlockId],
    settings: TripsSettings,
    code: &mut FunctionCode,
) -> Laid {
    program.find_liveness();
    let count = program.blocks.len();
    let mut splitter = Splitter {
        program,
        limits: settings,
        remarks: Vec::new(),
    };
    for block in 0..count {
        splitter.cut(BlockId(block));
    }
    let mut encoded = vec![Encoded::default(); splitter.program.blocks.len()];
    let mut is_copied = vec![false; encoded.len()];
    let mut wanted = [addressed, &[BlockId::ENTRY]].concat();
    while let Some(root) = wanted.pop() {
        if !encoded[root.0].bytes.is_empty() {
            continue;
        }
        let (steps, stop) = Region::grow(splitter.program, root, &settings);
        let (region, netlist, broken) = splitter.shrink(steps);
        let program = &*splitter.program;
        wanted.extend(region.exits(program));
        for node in &region.nodes {
            if !std::mem::replace(&mut is_copied[node.block.0], true) {
                wanted.extend_from_slice(program[node.block].end.distant_successors());
            }
        }
        let cut = program[root].cut_for.filter(|_| region.nodes.len() == 1);
        let ending = cut.or(broken).unwrap_or(stop);
        encoded[root.0] = Encoded::of(&netlist, ending, program[root].pos, settings.place_in_order);
    }
    write(&encoded, splitter.remarks, code)
}

/// A hyperblock. It is empty where none starts.
#[derive(Clone, Default)]
struct Encoded {
    bytes: Vec<u8>,
    /// The fields that wait for an address.
    fields: Vec<(usize, RelocKind, Symbol)>,
    lines: Vec<(usize, Pos)>,
}

impl Encoded {
    fn of(netlist: &Netlist, ending: Ending, pos: Pos, in_order: bool) -> Encoded {
        let (mut block, numbers) = place(netlist, in_order);
        block.ending = ending;
        debug_assert_eq!(planum_trips_isa::verify(&block), Ok(()));
        let mut encoded = Encoded::default();
        block.encode(&mut encoded.bytes);
        encoded.lines.push((0, pos));
        for ((unit, number), own) in netlist
            .units
            .iter()
            .zip(numbers)
            .zip(netlist.positions(pos))
        {
            let offset = instruction_offset(number);
            let kind = match unit.instruction.opcode {
                Opcode::Genu => reloc::HIGH,
                Opcode::App => reloc::LOW,
                _ => reloc::BRANCH,
            };
            encoded
                .fields
                .extend(unit.symbol.map(|symbol| (offset, kind, symbol)));
            encoded.lines.push((offset, own));
        }
        encoded.fields.sort_unstable_by_key(|field| field.0);
        encoded.lines.sort_unstable_by_key(|line| line.0);
        encoded.lines.dedup_by_key(|line| line.1);
        encoded
    }
}

fn write(blocks: &[Encoded], remarks: Vec<(Pos, String)>, code: &mut FunctionCode) -> Laid {
    let mut offsets = Vec::with_capacity(blocks.len());
    for block in blocks {
        offsets.push(code.text.len() as u32);
        code.text.extend_from_slice(&block.bytes);
    }
    let mut lines = Vec::new();
    for (block, &start) in blocks.iter().zip(&offsets) {
        for &(at, kind, symbol) in &block.fields {
            let (target, addend) = match symbol {
                Symbol::Linked(target, addend) => (target, addend),
                Symbol::Block(block) => (RelocTarget::Text, offsets[block.0] as i32),
            };
            code.relocs.push(Reloc {
                offset: start + at as u32,
                kind,
                target,
                addend,
            });
        }
        lines.extend(
            block
                .lines
                .iter()
                .map(|&(at, pos)| (start + at as u32, pos)),
        );
    }
    // The function's own position holds for its first header.
    lines.retain(|&(offset, pos)| offset != 0 && pos != Pos::NONE);
    Laid {
        offsets,
        remarks,
        lines,
    }
}
