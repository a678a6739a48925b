//! Reads the operands of an instruction.

use planum_assembler::{Cursor, Expr, Outcome, Program};
use planum_x86_isa::{Address, Arg, Base, Kind, Memory, Register, Rounding, Size, Written};

/// A value that is not known yet.
pub struct Late {
    pub value: Expr,
    pub modifier: Option<String>,
}

#[derive(Default)]
pub struct Operands {
    pub written: Written,
    pub displacement: Option<Late>,
    /// Or the target of a branch.
    pub immediate: Option<Late>,
}

/// Reads what follows a `%`.
pub fn register(cursor: &mut Cursor<'_>) -> Outcome<Register> {
    let mut name = cursor.word().to_ascii_lowercase();
    if name == "st" && cursor.eat("(") {
        name = format!("st({})", cursor.word());
        cursor.expect(")")?;
    }
    Register::named(&name).ok_or_else(|| format!("unknown register '%{name}'"))
}

fn takes_target(mnemonic: &str) -> bool {
    ["j", "call", "loop", "xbegin"]
        .iter()
        .any(|start| mnemonic.starts_with(start))
}

impl Operands {
    pub fn read(
        program: &mut Program,
        mnemonic: &str,
        mut cursor: Cursor<'_>,
    ) -> Outcome<Operands> {
        let mut operands = Operands::default();
        operands.written.is_indirect = cursor.eat("*");
        if takes_target(mnemonic) && !operands.written.is_indirect {
            let (value, modifier) = program.modified_expression(&mut cursor)?;
            operands.immediate = Some(Late { value, modifier });
            operands.written.args.push(Arg::Distance(0));
        } else if !cursor.is_at_end() {
            operands.operand(program, &mut cursor)?;
            while cursor.eat(",") {
                operands.operand(program, &mut cursor)?;
            }
        }
        cursor.expect_end()?;
        operands.written.args.reverse();
        Ok(operands)
    }

    fn operand(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<()> {
        if cursor.peek() != Some(b'{') {
            let arg = self.plain_operand(program, cursor)?;
            self.written.args.push(arg);
        }
        while cursor.eat("{") {
            self.decoration(cursor.take_while(|byte| byte != b'}').trim_end())?;
            cursor.expect("}")?;
        }
        Ok(())
    }

    fn plain_operand(&mut self, program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Arg> {
        if cursor.eat("$") {
            return Ok(match program.modified_expression(cursor)? {
                (Expr::Number(number), None) => Arg::Imm(number),
                (value, modifier) => {
                    self.immediate = Some(Late { value, modifier });
                    Arg::LateImm
                }
            });
        }
        let mut segment = None;
        if cursor.eat("%") {
            let register = register(cursor)?;
            if register.kind != Kind::Segment || !cursor.eat(":") {
                return Ok(Arg::Reg(register));
            }
            segment = Some(register.number);
        }
        self.memory(program, segment, cursor).map(Arg::Mem)
    }

    fn decoration(&mut self, text: &str) -> Outcome<()> {
        let decorations = &mut self.written.decorations;
        let number_after = |start: &str| text.strip_prefix(start)?.parse::<u8>().ok();
        if let Some(mask @ 1..8) = number_after("%k") {
            decorations.mask = mask;
        } else if let Some(count) = number_after("1to") {
            decorations.broadcasts = true;
            self.written.broadcast_count = count.into();
        } else if text == "z" {
            decorations.zeroes = true;
        } else {
            let rounding = Rounding::ALL.into_iter().find(|own| own.name() == text);
            decorations.rounding = Some(rounding.ok_or_else(|| format!("unknown '{{{text}}}'"))?);
        }
        Ok(())
    }

    /// `[displacement] ['(' [base] [',' index [',' scale]] ')']`
    fn memory(
        &mut self,
        program: &mut Program,
        segment: Option<u8>,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<Memory> {
        let mut ahead = *cursor;
        let starts_with_base = ahead.eat("(") && matches!(ahead.peek(), Some(b'%' | b','));
        let (value, modifier) = match starts_with_base {
            true => (Expr::Number(0), None),
            false => program.modified_expression(cursor)?,
        };
        let mut memory = Memory {
            address: Address {
                base: Base::None,
                index: None,
                disp: 0,
                is_late: false,
            },
            size: Size::Quad,
            vector_index: None,
            segment,
        };
        if cursor.eat("(") {
            base_and_index(program, &mut memory, cursor)?;
            cursor.expect(")")?;
        }
        match (value.number(), modifier) {
            (Some(number), None) => {
                let wraps = memory.size == Size::Long && u32::try_from(number).is_ok();
                if i32::try_from(number).is_err() && !wraps {
                    return Err(format!("the displacement {number} is out of range"));
                }
                memory.address.disp = number as i32;
            }
            (_, modifier) => {
                memory.address.is_late = true;
                self.displacement = Some(Late { value, modifier });
            }
        }
        Ok(memory)
    }
}

fn base_and_index(
    program: &mut Program,
    memory: &mut Memory,
    cursor: &mut Cursor<'_>,
) -> Outcome<()> {
    const STACK_POINTER: u8 = 4;
    let unfit = |register: Register| format!("'%{register}' cannot stand there in an address");
    if cursor.eat("%rip") {
        memory.address.base = Base::Rip;
        return Ok(());
    }
    if cursor.eat("%") {
        let base = register(cursor)?;
        let Kind::General(size @ (Size::Long | Size::Quad)) = base.kind else {
            return Err(unfit(base));
        };
        memory.address.base = Base::Reg(base.number);
        memory.size = size;
    }
    if !cursor.eat(",") {
        return Ok(());
    }
    cursor.expect("%")?;
    let index = register(cursor)?;
    let has_no_base = memory.address.base == Base::None;
    match index.kind {
        Kind::Vector(_) => memory.vector_index = Some(index.kind),
        Kind::General(size @ (Size::Long | Size::Quad))
            if index.number != STACK_POINTER && (has_no_base || size == memory.size) =>
        {
            memory.size = size;
        }
        _ => return Err(unfit(index)),
    }
    let scale = match cursor.eat(",") && cursor.peek() != Some(b')') {
        true => program.constant(cursor)?,
        false => 1,
    };
    if !matches!(scale, 1 | 2 | 4 | 8) {
        return Err(format!("the scale {scale} is not 1, 2, 4 or 8"));
    }
    memory.address.index = Some((index.number, scale.ilog2() as u8));
    Ok(())
}
