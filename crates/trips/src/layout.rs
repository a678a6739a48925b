//! From a sequential program to its encoded blocks.

use planum_codegen::{FunctionCode, Reloc, RelocTarget};
use planum_ir::Pos;
use planum_object::RelocKind;
use planum_object::reloc::trips as reloc;
use planum_target::TripsSettings;
use planum_trips_isa::{Ending, Opcode, instruction_offset};
use rustc_hash::FxHashMap;

use crate::netlist::Netlist;
use crate::place::{Effort, place};
use crate::program::{BlockId, Detour, Program, Symbol};
use crate::region::Region;
use crate::split::Splitter;

/// A block is hot if it runs this often in a call.
const LEAST_HOT_RUNS: f32 = 0.15;
/// The rounds of annealing for a block that runs at least so often in a call. Annealing is most of
/// the compile time.
const ROUNDS: [(f32, u32); 4] = [(4.0, 40), (1.5, 15), (0.4, 10), (0.1, 3)];
/// The rounds that all the basic blocks of one function may ask for. Beyond that each gets fewer.
const MOST_ROUNDS: f32 = 60_000.0;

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
    optimizes: bool,
    code: &mut FunctionCode,
) -> Laid {
    program.find_liveness();
    program.find_fresh();
    let count = program.blocks.len();
    let mut splitter = Splitter {
        program,
        limits: settings,
        is_hot: false,
        remarks: Vec::new(),
    };
    for block in 0..count {
        splitter.cut(BlockId(block));
    }
    let own_count = splitter.program.blocks.len();
    let mut encoded = vec![Encoded::default(); own_count];
    let share = if optimizes {
        share_of_rounds(splitter.program)
    } else {
        0.0
    };
    let mut is_copied = vec![false; own_count];
    let mut detours: FxHashMap<Detour, BlockId> = FxHashMap::default();
    let mut wanted = [addressed, &[BlockId::ENTRY]].concat();
    while let Some(root) = wanted.pop() {
        if !encoded[root.0].bytes.is_empty() {
            continue;
        }
        // A detour makes none of its own, so there are at most a few for each basic block.
        splitter.is_hot =
            root.0 < own_count && runs_a_call(splitter.program, root) >= LEAST_HOT_RUNS;
        let (steps, stop) = Region::grow(splitter.program, root, &settings);
        let (region, mut netlist, broken) = splitter.shrink(steps);
        let program = &mut *splitter.program;
        for symbol in netlist
            .units
            .iter_mut()
            .filter_map(|unit| unit.symbol.as_mut())
        {
            if let Symbol::Detour(index) = *symbol {
                let detour = &netlist.detours[index];
                *symbol = Symbol::Block(
                    *detours
                        .entry(detour.clone())
                        .or_insert_with(|| program.add_detour(detour)),
                );
            }
            if let Symbol::Block(target) = *symbol {
                wanted.push(target);
            }
        }
        encoded.resize(program.blocks.len(), Encoded::default());
        for node in region.nodes.iter().filter(|node| node.block.0 < own_count) {
            if !std::mem::replace(&mut is_copied[node.block.0], true) {
                wanted.extend_from_slice(program[node.block].end.distant_successors());
            }
        }
        let cut = match region.nodes.len() {
            1 => program[root].cut_for,
            _ => None,
        };
        let ending = cut.or(broken).unwrap_or(stop);
        let effort = effort(program, root, &settings, share);
        encoded[root.0] = Encoded::of(&netlist, ending, program[root].pos, effort);
    }
    write(&encoded, splitter.remarks, code)
}

fn runs_a_call(program: &Program, block: BlockId) -> f32 {
    program[block].frequency / program[BlockId::ENTRY].frequency
}

fn wanted_rounds(program: &Program, block: BlockId) -> f32 {
    let runs = runs_a_call(program, block);
    let row = ROUNDS.into_iter().find(|&(least, _)| runs >= least);
    row.map_or(0.0, |(_, rounds)| rounds as f32)
}

fn share_of_rounds(program: &Program) -> f32 {
    let blocks = (0..program.blocks.len()).map(BlockId);
    let wanted: f32 = blocks.map(|block| wanted_rounds(program, block)).sum();
    MOST_ROUNDS / wanted.max(MOST_ROUNDS)
}

fn effort(program: &Program, root: BlockId, settings: &TripsSettings, share: f32) -> Effort {
    if settings.place_in_order {
        return Effort::InOrder;
    }
    Effort::Rounds((share * wanted_rounds(program, root)) as u32)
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
    fn of(netlist: &Netlist, ending: Ending, pos: Pos, effort: Effort) -> Encoded {
        let (mut block, numbers) = place(netlist, effort);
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
                Symbol::Detour(_) => unreachable!("each detour has been given a block"),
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
