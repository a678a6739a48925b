//! AArch64's part in assembling. Literal pools, and the instructions that only a kernel or a later
//! processor has, are left to GNU `as`.

use planum_assembler::{Cursor, Dialect, Field, FrameFacts, Outcome, Program, Syntax};
use planum_object::reloc::arm64 as reloc;
use planum_object::{Header, Object, RelocKind};
use planum_target::{Extensions, Settings};

use crate::format::{HEADER, mark_code};
use crate::isa::operand::{Expressions, Reference, general_named};
use crate::isa::{NOP, forms, relocations};

pub struct Arm64Dialect {
    sets: Extensions,
}

impl Arm64Dialect {
    pub fn new(settings: &Settings) -> Arm64Dialect {
        Arm64Dialect {
            sets: settings.extensions,
        }
    }

    fn choose_sets(&mut self, choice: &str) -> Outcome<()> {
        let sets = self.sets.with_arm_choice(choice);
        self.sets = sets.map_err(|_| format!("unknown instruction set '{choice}'"))?;
        Ok(())
    }
}

impl Expressions for Program {
    fn constant(&mut self, text: &str) -> Option<i64> {
        if general_named(text).is_some() {
            return None;
        }
        let mut cursor = Cursor::new(text);
        let value = Program::constant(self, &mut cursor).ok()?;
        cursor.is_at_end().then_some(value)
    }
}

fn refer(program: &mut Program, Reference { kind, expression }: Reference<'_>) -> Outcome<()> {
    let mut cursor = Cursor::new(expression);
    let value = program.expression(&mut cursor)?;
    cursor.expect_end()?;
    if value.number().is_some() {
        return Err("a number stands where an address is wanted".into());
    }
    let field = if relocations::is_distance(kind) {
        Field::Reloc(kind)
    } else {
        Field::Kept(kind)
    };
    program.fix(0, field, value);
    Ok(())
}

impl Dialect for Arm64Dialect {
    fn syntax(&self) -> Syntax {
        Syntax {
            comment: "//",
            word_bytes: 4,
            aligns_by_powers: true,
            argument_signs: "#[{",
            private_prefix: ".L",
        }
    }

    fn header(&self) -> Header {
        HEADER
    }

    fn frame_facts(&self) -> FrameFacts {
        FrameFacts {
            return_column: 30,
            stack_pointer: 31,
            pushed_bytes: 0,
        }
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u64> {
        let mut ahead = *cursor;
        let name = ahead.word();
        let number = match general_named(name) {
            Some((number, ..)) => number.into(),
            None => 64 + name.strip_prefix(['d', 'q', 'v'])?.parse::<u64>().ok()?,
        };
        *cursor = ahead;
        Some(number)
    }

    fn instruction(&mut self, program: &mut Program, mut cursor: Cursor<'_>) -> Outcome<()> {
        let mnemonic = cursor.word().to_ascii_lowercase();
        let pieces = forms::split(cursor.rest());
        let candidates = forms::named(&mnemonic);
        if candidates.is_empty() {
            return Err(format!("unknown instruction '{mnemonic}'"));
        }
        let found = candidates
            .iter()
            .find_map(|form| Some((form, form.parse(&pieces, program)?)));
        let (form, (word, reference)) =
            found.ok_or_else(|| format!("'{mnemonic}' has no form with these operands"))?;
        if !self.sets.contains(form.row.needs) {
            return Err(format!(
                "'{mnemonic}' needs an instruction set that is not enabled"
            ));
        }
        program.align_instruction(4);
        if let Some(reference) = reference {
            refer(program, reference)?;
        }
        program.put_number(word.0.into(), 4);
        Ok(())
    }

    fn directive(
        &mut self,
        program: &mut Program,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<bool> {
        match name {
            "arch" => self.choose_sets(&format!("arch={}", cursor.take_rest()))?,
            "cpu" => self.choose_sets(&format!("cpu={}", cursor.take_rest()))?,
            "arch_extension" => self.choose_sets(&format!("+{}", cursor.take_rest()))?,
            "tlsdesccall" => refer(
                program,
                Reference {
                    kind: reloc::TLSDESC_CALL,
                    expression: cursor.take_rest(),
                },
            )?,
            "inst" | "xword" | "dword" => loop {
                let bytes = if name == "inst" { 4 } else { 8 };
                if name == "inst" {
                    program.align_instruction(4);
                }
                let value = program.expression(cursor)?;
                program.fix(0, Field::Plain(bytes), value);
                program.put_number(0, bytes);
                if !cursor.eat(",") {
                    break;
                }
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn data_reloc(&self, bytes: usize, modifier: Option<&str>) -> Option<RelocKind> {
        match (bytes, modifier) {
            (2, None) => Some(reloc::ABSOLUTE16),
            (4, None) => Some(reloc::ABSOLUTE32),
            (8, None) => Some(reloc::ABSOLUTE64),
            _ => None,
        }
    }

    fn relative_twin(&self, kind: RelocKind) -> Option<RelocKind> {
        match kind {
            reloc::ABSOLUTE16 | reloc::PREL16 => Some(reloc::PREL16),
            reloc::ABSOLUTE32 | reloc::PREL32 => Some(reloc::PREL32),
            reloc::ABSOLUTE64 | reloc::PREL64 => Some(reloc::PREL64),
            _ => relocations::is_distance(kind).then_some(kind),
        }
    }

    fn needs_symbol(&self, kind: RelocKind) -> bool {
        kind.is_for_thread_local() || matches!(kind, reloc::ADR_GOT_PAGE | reloc::GOT_LO12)
    }

    fn fill(&self, kind: RelocKind, field: &mut [u8], value: i64) -> Outcome<()> {
        if relocations::is_distance(kind) {
            return relocations::fill(kind, field, value)
                .ok_or("an instruction does not reach its target".into());
        }
        let bytes = kind.field_bytes();
        if !matches!(value >> (8 * bytes - 1), 0 | -1) {
            return Err(format!("{value} does not fit its {bytes} bytes"));
        }
        field[..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        Ok(())
    }

    fn pad_code(&self, code: &mut Vec<u8>, count: usize) {
        code.resize(code.len() + count % 4, 0);
        code.extend(NOP.word().0.to_le_bytes().repeat(count / 4));
    }

    fn finish(&self, _: &Program, object: &mut Object<'static>) -> Outcome<()> {
        mark_code(object);
        Ok(())
    }
}
