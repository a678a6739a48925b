//! Draws a block as SVG: its dataflow graph, and beside it the place of each instruction on the
//! grid.

use planum_trips_isa::{
    Block, Executable, Form, Instruction, MAX_INSTRUCTIONS, Opcode, Slot, Target, Tile,
    firing_order,
};

const BOX: (usize, usize) = (104, 22);
const STEP: (usize, usize) = (114, 52);
const TILE: (usize, usize) = (116, 150);
const MARGIN: usize = 24;
const TOP: usize = 72;
const REGISTER_COLOUR: &str = "#dbeafe";

/// The picture of the block with this name, such as `main` or `main$3`.
pub fn picture(program: &Executable, name: &str) -> Result<String, String> {
    let (function, number) = name
        .rsplit_once('$')
        .and_then(|(function, number)| Some((function, number.parse().ok()?)))
        .unwrap_or((name, 0));
    let at = program
        .functions
        .iter()
        .position(|known| known.name == function)
        .ok_or_else(|| format!("there is no function '{function}'"))?;
    let address = crate::blocks_from(program, program.functions[at].address).nth(number);
    let code = address
        .filter(|&address| program.function_at(address) == Some(at))
        .and_then(|address| program.code_at(address));
    let block = Block::decode(code.ok_or_else(|| format!("'{function}' has no block {number}"))?)?;
    let (graph, width, height) = graph(&block, &firing_order(&block)?);
    let (grid_left, rows) = (
        width.max(4 * STEP.0) + 2 * MARGIN,
        block.instructions.len() / 32,
    );
    let (width, height) = (
        grid_left + 4 * TILE.0 + 40 + MARGIN,
        height.max(TOP + 40 + rows * TILE.1) + MARGIN,
    );
    let title = format!(
        "{}: {} instructions",
        name.replace('&', "&amp;").replace('<', "&lt;"),
        block.numbered().count()
    );
    Ok(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='monospace' font-size='12' text-anchor='middle'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <g text-anchor='start'><text x='{MARGIN}' y='28' font-size='16'>{title}</text>\n\
         <text x='{MARGIN}' y='50'>Dataflow; dashed lines are predicates</text><text x='{grid_left}' y='50'>Placement on the grid</text></g>\n\
         {graph}{}</svg>\n",
        grid(&block, grid_left)
    ))
}

fn colour(instruction: &Instruction) -> &'static str {
    match instruction.opcode {
        Opcode::Mov | Opcode::Mov3 | Opcode::Null => "#f3f4f6",
        opcode if opcode.is_branch() => "#fecaca",
        opcode if opcode.is_test() => "#fef08a",
        opcode if matches!(opcode.form(), Form::Load | Form::Store) => "#bbf7d0",
        _ => "#fed7aa",
    }
}

fn labelled(x: usize, y: usize, (width, height): (usize, usize), fill: &str, text: &str) -> String {
    format!(
        "<rect x='{x}' y='{y}' width='{width}' height='{height}' rx='3' fill='{fill}' stroke='#6b7280'/><text x='{}' y='{}'>{text}</text>\n",
        x + width / 2,
        y + height / 2 + 4
    )
}

fn label(number: u8, instruction: &Instruction) -> String {
    let shown = instruction
        .constant
        .filter(|_| !instruction.opcode.is_branch() && instruction.opcode.form() != Form::Constant);
    format!(
        "{number} {}{}",
        instruction.mnemonic(),
        shown
            .map(|constant| format!(" {constant}"))
            .unwrap_or_default()
    )
}

/// Puts each node in the layer after its latest producer. Gives the drawing, and its right and
/// bottom edges.
fn graph(block: &Block, order: &[u8]) -> (String, usize, usize) {
    let mut layers = [1; MAX_INSTRUCTIONS];
    for &number in order {
        for target in block.instructions[usize::from(number)]
            .targets()
            .filter(|target| target.slot != Slot::Write)
        {
            layers[usize::from(target.number)] =
                layers[usize::from(target.number)].max(layers[usize::from(number)] + 1);
        }
    }
    let last = order
        .iter()
        .map(|&number| layers[usize::from(number)])
        .max()
        .unwrap_or(0)
        + 1;
    let (mut filled, mut boxes) = (vec![0; last + 1], String::new());
    let mut place = |layer: usize, fill: &str, text: String| {
        let corner = (MARGIN + filled[layer] * STEP.0, TOP + layer * STEP.1);
        filled[layer] += 1;
        boxes += &labelled(corner.0, corner.1, BOX, fill, &text);
        corner
    };
    let (mut sources, mut corners, mut writes) = (
        Vec::new(),
        [(0, 0); MAX_INSTRUCTIONS],
        [(0, 0); MAX_INSTRUCTIONS],
    );
    for read in block.reads.iter().flatten() {
        let corner = place(0, REGISTER_COLOUR, format!("read g{}", read.register.0));
        sources.extend(
            read.targets
                .into_iter()
                .flatten()
                .map(|target| (corner, target)),
        );
    }
    for &number in order {
        let instruction = &block.instructions[usize::from(number)];
        let corner = place(
            layers[usize::from(number)],
            colour(instruction),
            label(number, instruction),
        );
        corners[usize::from(number)] = corner;
        sources.extend(instruction.targets().map(|target| (corner, target)));
    }
    for (entry, register) in block
        .writes
        .iter()
        .enumerate()
        .filter_map(|(entry, write)| Some((entry, (*write)?)))
    {
        writes[entry] = place(last, REGISTER_COLOUR, format!("write g{}", register.0));
    }
    let edge = |&((x, y), Target { slot, number }): &((usize, usize), Target)| {
        let (to_x, to_y) = if slot == Slot::Write {
            &writes
        } else {
            &corners
        }[usize::from(number)];
        let (x, y, to_x) = (
            x + BOX.0 / 2,
            y + BOX.1,
            to_x + BOX.0 * [2, 2, 1, 3][slot as usize] / 4,
        );
        let style = if slot == Slot::Predicate {
            "stroke='#b45309' stroke-dasharray='4 3'"
        } else {
            "stroke='#374151'"
        };
        format!(
            "<path d='M{x} {y} C{x} {} {to_x} {} {to_x} {to_y}' fill='none' {style}/>\n",
            y + 18,
            to_y - 18
        )
    };
    let edges: String = sources.iter().map(edge).collect();
    (
        edges + &boxes,
        MARGIN + filled.iter().max().unwrap_or(&0) * STEP.0,
        TOP + last * STEP.1 + BOX.1,
    )
}

fn grid(block: &Block, left: usize) -> String {
    let corner = |tile: Tile| {
        (
            left + 40 + (usize::from(tile.column) - 1) * TILE.0,
            TOP + 36 + (usize::from(tile.row) - 1) * TILE.1,
        )
    };
    let mut out = labelled(left, TOP, (34, 30), "#fecaca", "G");
    for column in 0..4 {
        out += &labelled(
            left + 40 + column * TILE.0,
            TOP,
            (TILE.0 - 6, 30),
            REGISTER_COLOUR,
            &format!("bank {column}"),
        );
    }
    for row in 1..=(block.instructions.len() / 32) as u8 {
        out += &labelled(
            left,
            corner(Tile { row, column: 1 }).1,
            (34, TILE.1 - 6),
            "#bbf7d0",
            &format!("D{}", row - 1),
        );
        for (x, y) in (1..=4).map(|column| corner(Tile { row, column })) {
            out += &labelled(x, y, (TILE.0 - 6, TILE.1 - 6), "white", "");
        }
    }
    for (number, instruction) in block.numbered() {
        let (x, y) = corner(Tile::of_instruction(number));
        out += &labelled(
            x + 3,
            y + 4 + usize::from(number / 4 % 8) * 17,
            (TILE.0 - 12, 16),
            colour(instruction),
            &label(number, instruction),
        );
    }
    out
}
