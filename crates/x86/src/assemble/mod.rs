//! The x86-64's part in assembling: AT&T syntax, for 64-bit code.

mod operands;

use planum_assembler::{
    Branch, Cursor, Dialect, Expr, Field, FrameFacts, Outcome, Program, Syntax,
};
use planum_object::reloc::x86 as reloc;
use planum_object::{Header, Object, Referent, RelocKind};
use planum_target::Target;
use planum_x86_isa::table::{INT, INT3, J, J_SHORT, JMP, JMP_SHORT};
use planum_x86_isa::{
    Arg, Base, Instruction, Kind, Layout, Row, Scheme, Size, is_mnemonic, prefix,
};
use smallvec::SmallVec;

use self::operands::{Late, Operands};
use crate::padding::add_nops;

#[derive(Default)]
pub struct X86Dialect {
    /// The bytes of the instruction in hand.
    code: Vec<u8>,
}

pub fn header() -> Header {
    Header {
        target: Target::X86_64,
        machine: 62,
        flags: 0,
        explicit_addends: true,
        padding: 0x90,
    }
}

impl Dialect for X86Dialect {
    fn syntax(&self) -> Syntax {
        Syntax {
            comment: "#",
            word_bytes: 2,
            aligns_by_powers: false,
            argument_signs: "*%-([{}",
            private_prefix: ".L",
        }
    }

    fn header(&self) -> Header {
        header()
    }

    fn frame_facts(&self) -> FrameFacts {
        FrameFacts {
            return_column: RETURN_COLUMN,
            stack_pointer: 7,
            pushed_bytes: 8,
        }
    }

    fn dwarf_register(&self, cursor: &mut Cursor<'_>) -> Option<u64> {
        const FIRST_EIGHT: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
        const FIRST_VECTOR: u8 = 17;
        cursor.eat("%");
        if cursor.eat("rip") {
            return Some(RETURN_COLUMN);
        }
        let register = operands::register(cursor).ok()?;
        let number = register.number;
        Some(u64::from(match register.kind {
            Kind::General(Size::Quad) => *FIRST_EIGHT.get(usize::from(number)).unwrap_or(&number),
            Kind::Vector(_) if number < 16 => FIRST_VECTOR + number,
            _ => return None,
        }))
    }

    fn instruction(&mut self, program: &mut Program, mut cursor: Cursor<'_>) -> Outcome<()> {
        let mut prefixes = SmallVec::new();
        let mut scheme = None;
        let mnemonic = loop {
            if cursor.eat("{vex}") {
                scheme = Some(Scheme::Vex);
            } else if cursor.eat("{evex}") {
                scheme = Some(Scheme::Evex);
            }
            let word = cursor.take_while(|byte| byte.is_ascii_alphanumeric());
            let word = word.to_ascii_lowercase();
            match prefix::named(&word) {
                None => break word,
                Some(byte) => prefixes.push(byte),
            }
            if cursor.is_at_end() {
                program.put(&prefixes);
                return Ok(());
            }
        };
        let read = Operands::read(program, &mnemonic, cursor);
        let found = read.and_then(|mut operands| {
            operands.written.scheme = scheme;
            let instruction = operands.written.find(&mnemonic);
            let unfit = || format!("'{mnemonic}' has no form with these operands");
            Ok((instruction.ok_or_else(unfit)?, operands))
        });
        let (mut instruction, operands) = found.map_err(|fault| match is_mnemonic(&mnemonic) {
            true => fault,
            false => format!("unknown instruction '{mnemonic}'"),
        })?;
        instruction.prefixes = prefixes;
        self.put(program, instruction, operands)
    }

    fn directive(&mut self, _: &mut Program, name: &str, _: &mut Cursor<'_>) -> Outcome<bool> {
        Ok(matches!(name, "code64" | "att_syntax"))
    }

    fn data_reloc(&self, bytes: usize, modifier: Option<&str>) -> Option<RelocKind> {
        Some(match (bytes, modifier) {
            (1, None) => reloc::ABSOLUTE8,
            (2, None) => reloc::ABSOLUTE16,
            (4, None) => reloc::ABSOLUTE32,
            (8, None) => reloc::ABSOLUTE64,
            (4, Some("dtpoff")) => reloc::DTPOFF32,
            (8, Some("dtpoff")) => reloc::DTPOFF64,
            (4, Some("tpoff")) => reloc::TPOFF32,
            (8, Some("tpoff")) => reloc::TPOFF64,
            (4, Some("gotpcrel")) => reloc::GOTPCREL,
            (8, Some("gotoff")) => reloc::GOTOFF64,
            _ => return None,
        })
    }

    fn relative_twin(&self, kind: RelocKind) -> Option<RelocKind> {
        Some(match kind {
            reloc::ABSOLUTE8 | reloc::PC8 => reloc::PC8,
            reloc::ABSOLUTE16 | reloc::PC16 => reloc::PC16,
            reloc::ABSOLUTE32 | reloc::ABSOLUTE32S | reloc::PC32 => reloc::PC32,
            reloc::ABSOLUTE64 | reloc::PC64 => reloc::PC64,
            reloc::PLT32 => kind,
            _ => return None,
        })
    }

    fn needs_symbol(&self, kind: RelocKind) -> bool {
        self.relative_twin(kind).is_none()
    }

    fn fill(&self, kind: RelocKind, field: &mut [u8], value: i64) -> Outcome<()> {
        let bytes = kind.field_bytes();
        let above_sign = value >> (8 * bytes - 1);
        let is_signed = kind == reloc::ABSOLUTE32S || self.relative_twin(kind) == Some(kind);
        if !matches!((above_sign, is_signed), (0 | -1, _) | (1, false)) {
            return Err(format!("{value} does not fit its {bytes} bytes"));
        }
        field[..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
        Ok(())
    }

    fn pad_code(&self, code: &mut Vec<u8>, count: usize) {
        add_nops(code, count as u32);
    }

    fn finish(&self, _: &Program, object: &mut Object<'static>) -> Outcome<()> {
        let sections = object.sections.values_mut();
        for own in sections.flat_map(|section| &mut section.relocs) {
            if own.kind == reloc::PLT32 && matches!(own.referent, Referent::Section(_)) {
                own.kind = reloc::PC32;
            }
        }
        Ok(())
    }
}

const RETURN_COLUMN: u64 = 16;

impl X86Dialect {
    fn put(
        &mut self,
        program: &mut Program,
        mut instruction: Instruction,
        operands: Operands,
    ) -> Outcome<()> {
        if *instruction.row == INT && instruction.args[..] == [Arg::Imm(3)] {
            instruction.row = &INT3;
            instruction.args.clear();
        }
        let is_jump = matches!(instruction.row.mnemonic(), "j" | "jmp");
        let is_branch = matches!(instruction.args[..], [Arg::Distance(_)]);
        if let (true, Some(target)) = (is_jump && is_branch, &operands.immediate) {
            return self.put_jump(program, instruction, target);
        }
        self.code.clear();
        let layout = instruction.encode(&mut self.code);
        if let Some(late) = operands.displacement {
            self.fix_displacement(program, &instruction, layout, late)?;
        }
        if let (Some(late), Some(field)) = (operands.immediate, layout.immediate) {
            let is_extended = instruction.form.size == Size::Quad;
            let (kind, value) = match (field.bytes, late.modifier.as_deref()) {
                (1, None) if is_branch => (Some(reloc::PC8), late.value.plus(-1)),
                (4, _) if is_branch => (branch_reloc(&late), late.value.plus(-4)),
                (4, None) if is_extended => (Some(reloc::ABSOLUTE32S), late.value),
                (bytes, modifier) => (self.data_reloc(bytes, modifier), late.value),
            };
            self.fix(program, field.offset, kind, value)?;
        }
        program.put(&self.code);
        Ok(())
    }

    fn fix(
        &self,
        program: &mut Program,
        offset: usize,
        kind: Option<RelocKind>,
        value: Expr,
    ) -> Outcome<()> {
        let field = match kind.ok_or("no relocation fits this operand")? {
            kind if self.needs_symbol(kind) => Field::Kept(kind),
            kind => Field::Reloc(kind),
        };
        program.fix(offset, field, value);
        Ok(())
    }

    fn fix_displacement(
        &self,
        program: &mut Program,
        instruction: &Instruction,
        layout: Layout,
        late: Late,
    ) -> Outcome<()> {
        let (Some(field), Some(memory)) = (layout.displacement, instruction.memory()) else {
            unreachable!("a late displacement belongs to an operand in memory, and has four bytes")
        };
        let modifier = late.modifier.as_deref();
        if memory.address.base != Base::Rip {
            let kind = match modifier {
                None if memory.size == Size::Quad => Some(reloc::ABSOLUTE32S),
                Some("gotpcrel") => None,
                _ => self.data_reloc(field.bytes, modifier),
            };
            return self.fix(program, field.offset, kind, late.value);
        }
        let kind = match modifier {
            _ if program.symbol_and_offset(&late.value).is_none() => None,
            None => Some(reloc::PC32),
            Some("gotpcrel") => Some(self.got_reloc(instruction, &late.value)),
            Some("gottpoff") => Some(reloc::GOTTPOFF),
            Some("tlsgd") => Some(reloc::TLSGD),
            Some("tlsld") => Some(reloc::TLSLD),
            Some("plt") => Some(reloc::PLT32),
            Some(_) => None,
        };
        let to_end = (self.code.len() - field.offset) as i64;
        self.fix(program, field.offset, kind, late.value.plus(-to_end))
    }

    /// The kind tells the linker whether it knows how to do without the table.
    fn got_reloc(&self, instruction: &Instruction, value: &Expr) -> RelocKind {
        let is_plain = matches!(value, Expr::Symbol(_));
        let has_rex = self.code[0] >> 4 == prefix::REX_W >> 4;
        match instruction.row.name() {
            "call_through" | "jmp_through" if is_plain && !has_rex => reloc::GOTPCRELX,
            "mov" if is_plain && has_rex => reloc::REX_GOTPCRELX,
            _ => reloc::GOTPCREL,
        }
    }

    fn put_jump(&mut self, program: &mut Program, jump: Instruction, target: &Late) -> Outcome<()> {
        let mut opcode = |row: &'static Row| {
            let form = row.forms().last().expect("a row has a form");
            let (args, prefixes) = (jump.args.clone(), jump.prefixes.clone());
            self.code.clear();
            let layout = Instruction {
                row,
                form,
                args,
                prefixes,
                ..jump
            }
            .encode(&mut self.code);
            let distance = layout.immediate.expect("a jump has a distance");
            SmallVec::from_slice(&self.code[..distance.offset])
        };
        let (short, long) = match jump.cc {
            Some(_) => (opcode(&J_SHORT), opcode(&J)),
            None => (opcode(&JMP_SHORT), opcode(&JMP)),
        };
        program.put_branch(Branch {
            short,
            long,
            target: target.value.clone(),
            reloc: branch_reloc(target).ok_or("no relocation fits this operand")?,
            binds_globals: target.modifier.is_none(),
        });
        Ok(())
    }
}

fn branch_reloc(target: &Late) -> Option<RelocKind> {
    match (&target.value, target.modifier.as_deref()) {
        (Expr::Symbol(_), None) | (_, Some("plt")) => Some(reloc::PLT32),
        (_, None) => Some(reloc::PC32),
        (_, Some(_)) => None,
    }
}
