//! Draws a block as SVG: its dataflow graph, and beside it the place of each instruction on the
//! grid.

use std::collections::BTreeMap;

use planum_trips_isa::{
    BANKS, Block, CHUNK_INSTRUCTIONS, Executable, Form, Instruction, Opcode, Slot, Target, Tile,
    firing_order,
};

use crate::escape::markup;
use crate::profile::{Path, Sender};

/// Across and down: a place, or a size.
type Pair = (usize, usize);

const BOX: Pair = (104, 22);
const STEP: Pair = (114, 52);
const TILE: Pair = (116, 150);
/// A layer with more nodes than this goes on in the next row.
const MOST_ACROSS: usize = 9;
const MARGIN: usize = 24;
const TOP: usize = 72;
/// The tiles along the top and the left of the grid, and the gap between any two tiles.
const EDGE_TILE: Pair = (34, 30);
const GAP: usize = 6;
/// An instruction in its tile.
const SLOT: Pair = (TILE.0 - 2 * GAP, 16);
/// How far an edge runs straight down from a node, or into one, before it bends.
const BEND: usize = 18;
const REGISTER_COLOUR: &str = "#dbeafe";
const MEMORY_COLOUR: &str = "#bbf7d0";
const BRANCH_COLOUR: &str = "#fecaca";
const PLAIN_STROKE: &str = "stroke='#6b7280'";
const CRITICAL_STROKE: &str = "stroke='#dc2626' stroke-width='3'";

/// The picture of the block with this name, such as `main` or `main$3`.
pub fn picture(program: &Executable, name: &str) -> Result<String, String> {
    let (function, number) = name
        .rsplit_once('$')
        .and_then(|(function, number)| Some((function, number.parse().ok()?)))
        .unwrap_or((name, 0));
    let found = program
        .blocks_of(program.functions_named(function)?[0])
        .nth(number);
    let (_, block) = found.ok_or_else(|| format!("'{function}' has no block {number}"))?;
    draw(name, &block, &Path::new())
}

pub fn draw(name: &str, block: &Block, critical: &Path) -> Result<String, String> {
    let mut drawing = Drawing {
        block,
        critical,
        shapes: String::new(),
    };
    let (right, bottom) = drawing.graph(&firing_order(block)?);
    let grid_left = right.max(4 * STEP.0) + 2 * MARGIN;
    let rows = block.instructions.len() / CHUNK_INSTRUCTIONS;
    drawing.grid(grid_left, rows);
    let width = grid_left + BANKS * TILE.0 + EDGE_TILE.0 + GAP + MARGIN;
    let height = bottom.max(TOP + 40 + rows * TILE.1) + MARGIN;
    let title = format!(
        "{}: {} instructions",
        markup(name),
        block.numbered().count()
    );
    let red = if critical.is_empty() {
        ""
    } else {
        ", and red is critical"
    };
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='monospace' font-size='12' text-anchor='middle'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <g text-anchor='start'><text x='{MARGIN}' y='28' font-size='16'>{title}</text>\n\
         <text x='{MARGIN}' y='50'>Dataflow; dashed lines are predicates{red}</text><text x='{grid_left}' y='50'>Placement on the grid</text></g>\n\
         {}</svg>\n",
        drawing.shapes
    ))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Sender(Sender),
    Write(u8),
}

impl Node {
    fn of_target(target: Target) -> Node {
        match target.slot {
            Slot::Write => Node::Write(target.number),
            _ => Node::Sender(Sender::Instruction(target.number)),
        }
    }
}

struct Drawing<'a> {
    block: &'a Block,
    critical: &'a Path,
    shapes: String,
}

impl Drawing<'_> {
    /// Gives its right and bottom edges.
    fn graph(&mut self, order: &[u8]) -> Pair {
        let mut edges: Vec<(Sender, Target)> = Vec::new();
        for read in self.block.reads.iter().flatten() {
            edges.extend(
                read.targets
                    .into_iter()
                    .flatten()
                    .map(|to| (Sender::Read(read.register), to)),
            );
        }
        for &number in order {
            let targets = self.block.instructions[usize::from(number)].targets();
            edges.extend(targets.map(|to| (Sender::Instruction(number), to)));
        }
        let corners = corners(&edges, order);
        for &(sender, target) in &edges {
            let is_critical = self.critical.contains(&(sender, Some(target)));
            self.edge(
                corners[&Node::Sender(sender)],
                corners[&Node::of_target(target)],
                target.slot,
                is_critical,
            );
        }
        for (&node, &corner) in &corners {
            self.node(node, corner, BOX);
        }
        let right = corners.values().map(|corner| corner.0 + STEP.0).max();
        let bottom = corners.values().map(|corner| corner.1 + BOX.1).max();
        (right.unwrap_or(0), bottom.unwrap_or(0))
    }

    fn edge(&mut self, from: Pair, to: Pair, slot: Slot, is_critical: bool) {
        let quarters = match slot {
            Slot::Left => 1,
            Slot::Write | Slot::Predicate => 2,
            Slot::Right => 3,
        };
        let (x, y) = (from.0 + BOX.0 / 2, from.1 + BOX.1);
        let (to_x, to_y) = (to.0 + BOX.0 * quarters / 4, to.1);
        let stroke = match slot {
            _ if is_critical => CRITICAL_STROKE,
            Slot::Predicate => "stroke='#b45309'",
            _ => PLAIN_STROKE,
        };
        let dashes = if slot == Slot::Predicate {
            " stroke-dasharray='4 3'"
        } else {
            ""
        };
        let (below, above) = (y + BEND, to_y - BEND);
        self.shapes += &format!(
            "<path d='M{x} {y} C{x} {below} {to_x} {above} {to_x} {to_y}' fill='none' {stroke}{dashes}/>\n"
        );
    }

    fn node(&mut self, node: Node, corner: Pair, size: Pair) {
        let (fill, text) = match node {
            Node::Sender(Sender::Read(register)) => {
                (REGISTER_COLOUR, format!("read G[{}]", register.0))
            }
            Node::Sender(Sender::Instruction(number)) => {
                let instruction = &self.block.instructions[usize::from(number)];
                (colour(instruction), label(number, instruction))
            }
            Node::Write(entry) => {
                let register =
                    self.block.writes[usize::from(entry)].map_or(0, |register| register.0);
                (REGISTER_COLOUR, format!("write G[{register}]"))
            }
        };
        let is_critical = self.critical.iter().any(|&(sender, target)| {
            node == Node::Sender(sender) || Some(node) == target.map(Node::of_target)
        });
        let stroke = if is_critical {
            CRITICAL_STROKE
        } else {
            PLAIN_STROKE
        };
        self.rectangle(corner, size, fill, stroke, &text);
    }

    fn rectangle(
        &mut self,
        (x, y): Pair,
        (width, height): Pair,
        fill: &str,
        stroke: &str,
        text: &str,
    ) {
        let (middle, baseline) = (x + width / 2, y + height / 2 + 4);
        self.shapes += &format!(
            "<rect x='{x}' y='{y}' width='{width}' height='{height}' rx='3' fill='{fill}' {stroke}/><text x='{middle}' y='{baseline}'>{text}</text>\n"
        );
    }

    fn grid(&mut self, left: usize, rows: usize) {
        let x_of = |column: usize| left + EDGE_TILE.0 + GAP + column * TILE.0;
        let y_of = |row: usize| TOP + EDGE_TILE.1 + GAP + row * TILE.1;
        self.rectangle((left, TOP), EDGE_TILE, BRANCH_COLOUR, PLAIN_STROKE, "G");
        for bank in 0..BANKS {
            self.rectangle(
                (x_of(bank), TOP),
                (TILE.0 - GAP, EDGE_TILE.1),
                REGISTER_COLOUR,
                PLAIN_STROKE,
                &format!("bank {bank}"),
            );
        }
        for row in 0..rows {
            self.rectangle(
                (left, y_of(row)),
                (EDGE_TILE.0, TILE.1 - GAP),
                MEMORY_COLOUR,
                PLAIN_STROKE,
                &format!("D{row}"),
            );
            for column in 0..BANKS {
                self.rectangle(
                    (x_of(column), y_of(row)),
                    (TILE.0 - GAP, TILE.1 - GAP),
                    "white",
                    PLAIN_STROKE,
                    "",
                );
            }
        }
        for (number, _) in self.block.numbered() {
            let tile = Tile::of_instruction(number);
            let slot = usize::from(number) % CHUNK_INSTRUCTIONS / BANKS;
            let x = x_of(usize::from(tile.column) - 1) + GAP / 2;
            let y = y_of(usize::from(tile.row) - 1) + 4 + slot * (SLOT.1 + 1);
            self.node(Node::Sender(Sender::Instruction(number)), (x, y), SLOT);
        }
    }
}

/// Puts each node in the first row with room that is below its producers. `edges` are in the order
/// of their senders.
fn corners(edges: &[(Sender, Target)], order: &[u8]) -> BTreeMap<Node, Pair> {
    let reads = edges
        .iter()
        .map(|edge| edge.0)
        .filter(|sender| matches!(sender, Sender::Read(_)));
    let senders = reads.chain(order.iter().map(|&number| Sender::Instruction(number)));
    let writes = edges
        .iter()
        .filter(|edge| edge.1.slot == Slot::Write)
        .map(|edge| Node::of_target(edge.1));
    let mut places: BTreeMap<Node, Pair> = BTreeMap::new();
    let mut filled: BTreeMap<usize, usize> = BTreeMap::new();
    for node in senders.map(Node::Sender).chain(writes) {
        if places.contains_key(&node) {
            continue;
        }
        let inputs = edges.iter().filter(|edge| Node::of_target(edge.1) == node);
        let mut row = inputs
            .map(|edge| places[&Node::Sender(edge.0)].1 + 1)
            .max()
            .unwrap_or(0);
        while filled.get(&row) == Some(&MOST_ACROSS) {
            row += 1;
        }
        let count = filled.entry(row).or_default();
        places.insert(node, (*count, row));
        *count += 1;
    }
    let to_corner = |(node, (column, row))| (node, (MARGIN + column * STEP.0, TOP + row * STEP.1));
    places.into_iter().map(to_corner).collect()
}

fn colour(instruction: &Instruction) -> &'static str {
    match instruction.opcode {
        Opcode::Mov | Opcode::Mov3 | Opcode::Null => "#f3f4f6",
        opcode if opcode.is_branch() => BRANCH_COLOUR,
        opcode if opcode.is_test() => "#fef08a",
        opcode if matches!(opcode.form(), Form::Load | Form::Store) => MEMORY_COLOUR,
        _ => "#fed7aa",
    }
}

fn label(number: u8, instruction: &Instruction) -> String {
    let is_address = instruction.opcode.is_branch() || instruction.opcode.form() == Form::Constant;
    match instruction.constant {
        Some(constant) if !is_address => format!("{number} {} {constant}", instruction.mnemonic()),
        _ => format!("{number} {}", instruction.mnemonic()),
    }
}
