//! Every form of every row, with several operands: its text must give the same bytes in GNU `as`
//! as it does here, and those bytes must decode to the same instruction.

use std::process::Command;

use planum_x86_isa::{
    Address, Arg, Base, Cc, Decorations, Form, Instruction, Kind, Length, Memory, Operand, Place,
    Register, Rounding, Row, Scheme, Size, Symbols, Traits, Written, decode, table,
};

/// Which operands an example has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    LowRegisters,
    HighRegisters,
    NearMemory,
    FarMemory,
    Broadcast,
    Rounded,
}

fn register(kind: Kind, at: u8, form: Form, choice: Choice) -> Register {
    let is_low = matches!(choice, Choice::LowRegisters | Choice::NearMemory);
    let first = match kind {
        Kind::Control => 2,
        Kind::Segment => 3,
        Kind::Vector(_) if form.scheme == Scheme::Evex => [26, 17][usize::from(is_low)],
        Kind::General(_) | Kind::Vector(_) if !is_low => 9,
        _ => 3,
    };
    Register::new(kind, first + at)
}

fn memory(row: &Row, operand: Operand, form: Form, choice: Choice) -> Memory {
    let is_gathered = operand.place == Place::Gathered;
    let unit = row.displacement_unit(form, choice == Choice::Broadcast) as i32;
    let address = match choice {
        Choice::FarMemory => Address {
            base: Base::Reg(13),
            index: Some((14, 2)),
            disp: 0x12345,
            is_late: false,
        },
        _ => Address {
            base: Base::Reg(4),
            index: is_gathered.then_some((7, 3)),
            disp: -2 * unit,
            is_late: false,
        },
    };
    Memory {
        address,
        size: Size::Quad,
        vector_index: is_gathered.then(|| operand.class.kind(form).unwrap()),
        segment: None,
    }
}

fn arg(row: &Row, form: Form, at: u8, operand: Operand, choice: Choice) -> Arg {
    let wants_memory = matches!(
        choice,
        Choice::NearMemory | Choice::FarMemory | Choice::Broadcast
    );
    let may_be_memory = operand.place == Place::RegOrMemory
        || operand.is_in_rm() && form.scheme == Scheme::Evex && row.has(Traits::EVEX_MEMORY);
    match (operand.place, operand.class.kind(form)) {
        (Place::Relative, _) => Arg::Distance(50 << (4 * row.immediate_bytes(operand, form) - 4)),
        (Place::Immediate, _) => Arg::Imm(match row.immediate_bytes(operand, form) {
            0 => 1,
            bytes => 0x55 << (8 * bytes - 8),
        }),
        (Place::OnlyMemory | Place::Gathered, _) => Arg::Mem(memory(row, operand, form, choice)),
        _ if wants_memory && may_be_memory => Arg::Mem(memory(row, operand, form, choice)),
        (Place::Fixed(number), kind) => Arg::Reg(Register::new(kind.unwrap(), number)),
        (_, kind) => Arg::Reg(register(kind.unwrap(), at, form, choice)),
    }
}

fn example(row: &'static Row, form: Form, choice: Choice) -> Option<Instruction> {
    let operands = (0..).zip(row.written_operands(form.scheme));
    let args = operands.map(|(at, operand)| arg(row, form, at, operand, choice));
    let mut instruction = Instruction {
        row,
        form,
        cc: row.has(Traits::CC).then_some(Cc::GREATER),
        args: args.collect(),
        decorations: Decorations::default(),
        prefixes: Default::default(),
    };
    let is_evex = form.scheme == Scheme::Evex;
    let is_gathered = row
        .operands()
        .iter()
        .any(|own| own.place == Place::Gathered);
    let decorations = &mut instruction.decorations;
    if is_evex && !row.has(Traits::NO_MASK) {
        decorations.mask = 5;
        decorations.zeroes = choice == Choice::HighRegisters
            && !is_gathered
            && matches!(instruction.args[0], Arg::Reg(reg) if reg.kind != Kind::Mask);
    }
    // A 32-bit integer always fits a double.
    let is_exact = row.mnemonic().ends_with("si2sd") && form.size == Size::Long;
    let may_round = is_evex && (form.length == Length::Z || !row.scales()) && !is_exact;
    match choice {
        Choice::Broadcast if is_evex && row.has(Traits::BROADCAST) => decorations.broadcasts = true,
        Choice::Rounded if may_round && row.has(Traits::ROUND | Traits::SAE) => {
            let rounds = row.has(Traits::ROUND);
            decorations.rounding = Some([Rounding::Current, Rounding::Up][usize::from(rounds)]);
        }
        Choice::Broadcast | Choice::Rounded => return None,
        _ => {}
    }
    // Ports have no 64-bit forms.
    let is_port = matches!(row.mnemonic(), "in" | "out" | "ins" | "outs");
    (!is_port || form.size != Size::Quad).then_some(instruction)
}

fn examples() -> Vec<Instruction> {
    use Choice::*;
    let mut all = Vec::new();
    for row in table::all() {
        for form in row.forms() {
            for choice in [
                LowRegisters,
                HighRegisters,
                NearMemory,
                FarMemory,
                Broadcast,
                Rounded,
            ] {
                all.extend(example(row, form, choice));
            }
        }
    }
    all.dedup();
    all
}

fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    let mut bytes = Vec::new();
    instruction.encode(&mut bytes);
    bytes
}

/// What the table makes of an instruction's text, which may be a shorter encoding than its own.
fn read_back(instruction: &Instruction, text: &str) -> Option<Instruction> {
    let row = instruction.row;
    let after_vex = text.strip_prefix("{vex} ");
    let written = Written {
        args: instruction.args.clone(),
        decorations: instruction.decorations,
        broadcast_count: row.displacement_unit(instruction.form, false) / row.element_bytes(),
        is_indirect: row.has(Traits::INDIRECT),
        scheme: after_vex.map(|_| Scheme::Vex),
    };
    // The length of a branch is chosen apart from the table.
    match row.operands().first().map(|operand| operand.place) {
        Some(Place::Relative) => Some(instruction.clone()),
        _ => written.find(after_vex.unwrap_or(text).split(' ').next()?),
    }
}

/// Each line is padded to 16 bytes.
fn assembled_by_gnu(lines: &[String]) -> Vec<u8> {
    let stem = format!("{}/rows", env!("CARGO_TARGET_TMPDIR"));
    let [source, object, image] = ["s", "o", "bin"].map(|end| format!("{stem}.{end}"));
    let padded = lines.iter().map(|line| format!("{line}; .balign 16, 0\n"));
    std::fs::write(&source, padded.collect::<String>()).unwrap();
    let commands: [(&str, &[&str]); 2] = [
        ("x86_64-linux-gnu-as", &["-W", &source, "-o", &object]),
        (
            "x86_64-linux-gnu-objcopy",
            &["-O", "binary", "-j", ".text", &object, &image],
        ),
    ];
    for (program, args) in commands {
        assert!(Command::new(program).args(args).status().unwrap().success());
    }
    std::fs::read(image).unwrap()
}

#[test]
fn every_row_has_the_bytes_that_gnu_as_gives() {
    let examples = examples();
    let text = |instruction: &Instruction| instruction.text(Symbols::default());
    let lines: Vec<String> = examples.iter().map(text).collect();
    let image = assembled_by_gnu(&lines);
    let mut faults = Vec::new();
    for ((example, line), expected) in examples.iter().zip(&lines).zip(image.chunks(16)) {
        let mut bytes = read_back(example, line).map_or(Vec::new(), |found| bytes_of(&found));
        bytes.resize(16, 0);
        if bytes != expected {
            faults.push(format!("{line}: {bytes:02x?}, not {expected:02x?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_row_decodes_to_the_same_bytes() {
    let mut faults = Vec::new();
    for example in examples().iter().filter(|own| !own.row.has(Traits::WAIT)) {
        let bytes = bytes_of(example);
        let again = decode(&bytes).map(|decoded| (decoded.len, bytes_of(&decoded.instruction)));
        if again != Some((bytes.len(), bytes)) {
            faults.push(example.text(Symbols::default()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
