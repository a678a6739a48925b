//! Reads blocks. The shared assembler does the rest: sections, symbols, data and macros.
//!
//! Room for each instruction is set aside as it is read, so that a label or a `.loc` before it
//! means that instruction. The bytes are written at `.bend`, once the block has been verified.

use planum_assembler::{Cursor, Dialect, Expr, Field, FrameFacts, Mark, Outcome, Program, Syntax};
use planum_object::reloc::trips as reloc;
use planum_object::{Header, Object, RelocKind};
use planum_trips_isa::{
    Block, CHUNK_BYTES, CHUNK_INSTRUCTIONS, Ending, Form, Guard, Instruction, MAX_INSTRUCTIONS,
    Opcode, QUEUE_ENTRIES, Read, Register, Slot, Target, instruction_offset,
};

use crate::header::HEADER;
use crate::link::patch;

#[derive(Default)]
pub struct TripsDialect {
    open: Option<OpenBlock>,
}

/// What has been read since `.bbegin`.
struct OpenBlock {
    name: String,
    start: Mark,
    block: Block,
    /// The numbers that have been given, as bits.
    numbered: u128,
    /// The ids for the next access and the next branch that name none.
    next_access: u8,
    next_exit: u8,
    fields: Vec<(u8, RelocKind, Expr)>,
}

impl Dialect for TripsDialect {
    fn syntax(&self) -> Syntax {
        Syntax {
            comment: ";",
            word_bytes: 4,
            aligns_by_powers: false,
            argument_signs: "%-(",
            private_prefix: ".L",
        }
    }

    fn header(&self) -> Header {
        HEADER
    }

    fn frame_facts(&self) -> FrameFacts {
        FrameFacts {
            return_column: Register::RETURN_ADDRESS.0.into(),
            stack_pointer: Register::STACK.0.into(),
            pushed_bytes: 0,
        }
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u64> {
        register(cursor).ok().map(|register| register.0.into())
    }

    fn instruction(&mut self, program: &mut Program, mut cursor: Cursor<'_>) -> Outcome<()> {
        let open = self
            .open
            .as_mut()
            .ok_or("an instruction must stand between '.bbegin' and '.bend'")?;
        match cursor.peek() {
            Some(b'N') => open.instruction(program, &mut cursor)?,
            Some(b'R') => open.read(&mut cursor)?,
            Some(b'W') => open.write(&mut cursor)?,
            _ => return Err(cursor.unexpected("'N[', 'R[' or 'W['")),
        }
        cursor.expect_end()
    }

    fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        match (name, &mut self.open) {
            ("bbegin", None) => self.open = Some(OpenBlock::begin(program, &cursor.name()?)?),
            ("bbegin", Some(open)) => return Err(format!("block {} has no '.bend'", open.name)),
            ("bend" | "bended_by", None) => return Err(format!("'.{name}' has no '.bbegin'")),
            ("bended_by", Some(open)) => {
                let word = cursor.word();
                let ending = Ending::ALL.iter().find(|ending| ending.name() == word);
                open.block.ending =
                    *ending.ok_or(format!("'{word}' is no reason for a block to end"))?;
            }
            ("bend", Some(open)) => {
                open.end(program)?;
                self.open = None;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn data_reloc(&self, bytes: usize, modifier: Option<&str>) -> Option<RelocKind> {
        match (bytes, modifier) {
            // With one thread, a thread-local variable is a plain one.
            (4, None | Some("dtpoff")) => Some(reloc::ABSOLUTE32),
            (8, None) => Some(reloc::ABSOLUTE64),
            _ => None,
        }
    }

    fn relative_twin(&self, kind: RelocKind) -> Option<RelocKind> {
        matches!(kind, reloc::ABSOLUTE32 | reloc::RELATIVE32).then_some(reloc::RELATIVE32)
    }

    fn needs_symbol(&self, _: RelocKind) -> bool {
        false
    }

    fn fill(&self, kind: RelocKind, field: &mut [u8], value: i64) -> Outcome<()> {
        let value = if kind == reloc::RELATIVE32 {
            (value as u32).into()
        } else {
            value as u64
        };
        patch(kind, field, 0, value).ok_or(format!("{value} does not fit its field"))
    }

    fn pad_code(&self, code: &mut Vec<u8>, count: usize) {
        code.resize(code.len() + count, 0);
    }

    fn finish(&self, _: &Program, _: &mut Object<'static>) -> Outcome<()> {
        match &self.open {
            Some(open) => Err(format!("block {} has no '.bend'", open.name)),
            None => Ok(()),
        }
    }
}

impl OpenBlock {
    fn begin(program: &mut Program, name: &str) -> Outcome<OpenBlock> {
        program.align_with_labels(CHUNK_BYTES as u32);
        let symbol = program.symbol(name);
        program.define_unless_here(symbol)?;
        if !name.contains('$') && !name.starts_with(".L") {
            program.mark_function(symbol);
        }
        let start = program.mark();
        program.put(&[0; CHUNK_BYTES]);
        Ok(OpenBlock {
            name: name.into(),
            start,
            block: Block::default(),
            numbered: 0,
            next_access: 0,
            next_exit: 0,
            fields: Vec::new(),
        })
    }

    fn read(&mut self, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let entry = indexed(cursor, "R", QUEUE_ENTRIES)?;
        cursor.expect("read")?;
        let read = Read {
            register: register(cursor)?,
            targets: targets(cursor)?,
        };
        match self.block.reads[usize::from(entry)].replace(read) {
            Some(_) => Err(format!("R[{entry}] is given twice")),
            None => Ok(()),
        }
    }

    fn write(&mut self, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let entry = indexed(cursor, "W", QUEUE_ENTRIES)?;
        cursor.expect("write")?;
        match self.block.writes[usize::from(entry)].replace(register(cursor)?) {
            Some(_) => Err(format!("W[{entry}] is given twice")),
            None => Ok(()),
        }
    }

    fn instruction(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
        let number = indexed(cursor, "N", MAX_INSTRUCTIONS)?;
        if self.numbered >> number & 1 != 0 {
            return Err(format!("N[{number}] is given twice"));
        }
        self.numbered |= 1 << number;
        let word = cursor.word();
        let mut instruction = from_mnemonic(word).ok_or(format!("unknown instruction '{word}'"))?;
        instruction.id = self.id(instruction.opcode, cursor)?;
        if instruction.constant.is_some() && instruction.opcode != Opcode::Scall {
            instruction.constant =
                Some(self.constant(program, number, instruction.opcode, cursor)?);
        }
        instruction.targets = targets(cursor)?;
        if instruction.opcode.form() == Form::Store {
            self.block.store_mask |= 1 << instruction.id;
        }
        self.extend_to(program, usize::from(number) + 1)?;
        self.block.instructions[usize::from(number)] = instruction;
        Ok(())
    }

    fn id(&mut self, opcode: Opcode, cursor: &mut Cursor<'_>) -> Outcome<u8> {
        let (next, limit) = match opcode.form() {
            Form::Load | Form::Store => (&mut self.next_access, planum_trips_isa::MAX_MEMORY_IDS),
            Form::DirectBranch | Form::IndirectBranch => {
                (&mut self.next_exit, planum_trips_isa::MAX_EXITS)
            }
            _ => return Ok(0),
        };
        let id = if cursor.rest().starts_with("I[") {
            indexed(cursor, "I", limit)?
        } else {
            *next
        };
        if usize::from(id) == limit {
            return Err(format!(
                "a block has only {limit} ids for instructions such as '{}'",
                opcode.name()
            ));
        }
        *next = id + 1;
        Ok(id)
    }

    /// A field that the linker is to fill gives 0.
    fn constant(
        &mut self,
        program: &mut Program,
        number: u8,
        opcode: Opcode,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<i32> {
        const PARTS: [&str; 4] = ["%bottom", "%lo", "%mid", "%hi"];
        if cursor.is_at_end()
            || ["N[", "W["]
                .iter()
                .any(|start| cursor.rest().starts_with(start))
        {
            let may_omit = matches!(opcode.form(), Form::Load | Form::Store);
            return if may_omit {
                Ok(0)
            } else {
                Err(cursor.unexpected("a constant or a name"))
            };
        }
        let part = PARTS.iter().position(|part| cursor.eat(part));
        let value = program.expression(cursor)?;
        let kind = match (value.number(), part) {
            (Some(whole), Some(part)) if opcode == Opcode::Gens => {
                return Ok(((whole >> (16 * part)) as i16).into());
            }
            (Some(whole), Some(part)) => return Ok(((whole >> (16 * part)) as u16).into()),
            (Some(whole), None) => {
                return whole
                    .try_into()
                    .or(Err(format!("N[{number}] has a constant that does not fit")));
            }
            (None, None) if opcode.form() == Form::DirectBranch => reloc::BRANCH,
            // Addresses have 32 bits.
            (None, Some(2 | 3)) if opcode.form() == Form::Constant => return Ok(0),
            (None, Some(1)) if opcode.form() == Form::Constant => reloc::HIGH,
            (None, Some(0)) if matches!(opcode, Opcode::Genu | Opcode::App) => reloc::LOW,
            _ => {
                return Err(
                    "an address is made by 'genu %lo(NAME)' and 'app %bottom(NAME)'".into(),
                );
            }
        };
        self.fields.push((number, kind, value));
        Ok(0)
    }

    /// Makes room for this many instructions.
    fn extend_to(&mut self, program: &mut Program, count: usize) -> Outcome<()> {
        let size = self.block.size();
        if program.bytes_since(self.start).map(|bytes| bytes.len()) != Some(size) {
            return Err(format!(
                "block {} holds something other than instructions",
                self.name
            ));
        }
        if count > self.block.instructions.len() {
            self.block.instructions.resize(count, Instruction::NOP);
            program.put(&vec![0; self.block.size() - size]);
        }
        Ok(())
    }

    fn end(&mut self, program: &mut Program) -> Outcome<()> {
        let count = self.block.instructions.len().max(1);
        self.extend_to(program, count.next_multiple_of(CHUNK_INSTRUCTIONS))?;
        planum_trips_isa::verify(&self.block)
            .map_err(|why| format!("in block {}: {why}", self.name))?;
        let mut bytes = Vec::new();
        self.block.encode(&mut bytes);
        program
            .bytes_since(self.start)
            .expect("the room was just made")
            .copy_from_slice(&bytes);
        for (number, kind, value) in self.fields.drain(..) {
            program.fix_after(
                self.start,
                instruction_offset(number),
                Field::Kept(kind),
                value,
            );
        }
        Ok(())
    }
}

/// An instruction that takes a constant is given one of 0.
fn from_mnemonic(mnemonic: &str) -> Option<Instruction> {
    let (name, guard) = match mnemonic.rsplit_once('_') {
        Some((name, "t")) => (name, Guard::IfTrue),
        Some((name, "f")) => (name, Guard::IfFalse),
        _ => (mnemonic, Guard::None),
    };
    let (opcode, has_constant) = match Opcode::from_name(name) {
        Some(opcode) => {
            let always = matches!(
                opcode.form(),
                Form::Load | Form::Store | Form::DirectBranch | Form::Constant
            );
            (opcode, always || opcode == Opcode::Movi)
        }
        None => (
            Opcode::from_name(name.strip_suffix('i')?)
                .filter(|opcode| opcode.form() == Form::Integer)?,
            true,
        ),
    };
    Some(Instruction {
        guard,
        constant: has_constant.then_some(0),
        ..Instruction::new(opcode)
    })
}

/// `LETTER[` and a number below `limit`.
fn open_index(cursor: &mut Cursor<'_>, letter: &str, limit: usize) -> Outcome<u8> {
    cursor.expect(&format!("{letter}["))?;
    let digits = cursor.take_while(|byte| byte.is_ascii_digit());
    let number = digits
        .parse()
        .ok()
        .filter(|&number: &u8| usize::from(number) < limit);
    number.ok_or(format!(
        "{letter}[{digits}] needs a number from 0 to {}",
        limit - 1
    ))
}

fn indexed(cursor: &mut Cursor<'_>, letter: &str, limit: usize) -> Outcome<u8> {
    let number = open_index(cursor, letter, limit)?;
    cursor.expect("]")?;
    Ok(number)
}

fn register(cursor: &mut Cursor<'_>) -> Outcome<Register> {
    indexed(cursor, "G", Register::COUNT).map(Register)
}

fn targets<const MOST: usize>(cursor: &mut Cursor<'_>) -> Outcome<[Option<Target>; MOST]> {
    let mut targets = [None; MOST];
    for place in &mut targets {
        if !cursor.is_at_end() {
            *place = Some(target(cursor)?);
        }
    }
    if !cursor.is_at_end() {
        return Err(format!(
            "there are too many targets, from '{}' on",
            cursor.rest()
        ));
    }
    Ok(targets)
}

fn target(cursor: &mut Cursor<'_>) -> Outcome<Target> {
    if cursor.peek() == Some(b'W') {
        return Ok(Target {
            slot: Slot::Write,
            number: indexed(cursor, "W", QUEUE_ENTRIES)?,
        });
    }
    let number = open_index(cursor, "N", MAX_INSTRUCTIONS)?;
    let mut slot = Slot::Left;
    if cursor.eat(",") {
        slot = match cursor.word() {
            "0" => Slot::Left,
            "1" => Slot::Right,
            "p" => Slot::Predicate,
            other => {
                return Err(format!(
                    "an instruction has the slots 0, 1 and p, but no '{other}'"
                ));
            }
        };
    }
    cursor.expect("]")?;
    Ok(Target { slot, number })
}
