//! From a sequential program to its encoded blocks.

use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_ir::Pos;
use planum_target::TripsSettings;
use planum_trips_isa::{CHUNK_BYTES, Opcode, instruction_offset};

use crate::format::reloc;
use crate::netlist::Netlist;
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
    let mut splitter = Splitter { program, limits: settings, remarks: Vec::new() };
    (0..count).for_each(|block| splitter.cut(BlockId(block)));
    let mut netlists: Vec<Option<Netlist>> = splitter.program.blocks.iter().map(|_| None).collect();
    let mut wanted = [addressed, &[BlockId(0)]].concat();
    while let Some(root) = wanted.pop() {
        if netlists[root.0].is_none() {
            let steps = if settings.no_hyperblocks {
                vec![Region::of(splitter.program, root)]
            } else {
                Region::grow(splitter.program, root, &settings)
            };
            let (region, netlist) = splitter.shrink(steps);
            wanted.extend(region.exits(splitter.program));
            netlists[root.0] = Some(netlist);
        }
    }
    (write(&netlists, settings.place_in_order, code), splitter.remarks)
}

fn write(netlists: &[Option<Netlist>], in_order: bool, code: &mut FunctionCode) -> Vec<u32> {
    let size = |netlist: &Netlist| (CHUNK_BYTES + (4 * netlist.units.len()).next_multiple_of(CHUNK_BYTES)) as u32;
    let offsets: Vec<u32> = netlists
        .iter()
        .scan(0, |end, netlist| Some(std::mem::replace(end, *end + netlist.as_ref().map_or(0, size))))
        .collect();
    for netlist in netlists.iter().flatten() {
        let (block, numbers) = place(netlist, in_order);
        debug_assert_eq!(planum_trips_isa::verify(&block), Ok(()));
        for (unit, number) in netlist.units.iter().zip(numbers) {
            let (target, addend) = match unit.symbol {
                Some(Symbol::Linked(target, addend)) => (target, addend),
                Some(Symbol::Block(block)) => (RelocTarget::Text, offsets[block.0] as i32),
                None => continue,
            };
            let kind = match unit.instruction.opcode {
                Opcode::Genu => reloc::HIGH,
                Opcode::App => reloc::LOW,
                _ => reloc::BRANCH,
            };
            code.relocs.push(Reloc {
                offset: (code.text.len() + instruction_offset(number)) as u32,
                kind,
                target,
                addend,
            });
        }
        block.encode(&mut code.text);
    }
    offsets
}
