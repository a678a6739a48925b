//! The statements that are no single instruction as they stand, such as `li` and `blt`.

use planum_assembler::{Expr, Field, Outcome, Program};
use planum_object::reloc::mips as reloc;

use super::MipsDialect;
use super::encode::{encode, rows_named};
use super::operands::Operand::{General, Memory};
use super::operands::{Operand, Value, number};

const ZERO: Operand = General(0);
const T9: u8 = 25;
const GP: u8 = 28;

/// Each instruction on registers, with the one that takes an immediate in place of the last.
const WITH_IMMEDIATE: [(&str, &str); 7] = [
    ("add", "addi"),
    ("addu", "addiu"),
    ("and", "andi"),
    ("or", "ori"),
    ("xor", "xori"),
    ("slt", "slti"),
    ("sltu", "sltiu"),
];

pub struct Expansion<'a> {
    pub dialect: &'a mut MipsDialect,
    pub program: &'a mut Program,
}

fn part(operator: planum_object::RelocKind, address: &Expr) -> Operand {
    Operand::Value(Value::part(operator, address))
}

impl Expansion<'_> {
    pub fn statement(&mut self, name: &str, operands: &[Operand]) -> Outcome<()> {
        match (name, operands) {
            ("jal", [Operand::Value(callee)]) if self.dialect.is_pic => self.call(&callee.expr),
            ("j", [Operand::Value(_)]) if self.dialect.is_pic => self.one("b", operands),
            ("jal", [General(_), ..]) if !self.dialect.is_pic => self.one("jalr", operands),
            _ if let Some(encoded) = encode(name, operands) => {
                self.dialect.put(self.program, encoded)
            }
            _ => self.expand(name, operands),
        }
    }

    pub fn one(&mut self, name: &str, operands: &[Operand]) -> Outcome<()> {
        let unfit = || match rows_named(name).next() {
            Some(_) => format!("'{name}' has no form with these operands"),
            None => format!("unknown instruction '{name}'"),
        };
        let encoded = encode(name, operands).ok_or_else(unfit)?;
        self.dialect.put(self.program, encoded)
    }

    fn temporary(&self) -> Outcome<u8> {
        let at = self.dialect.mode.temporary;
        at.ok_or_else(|| "the statement needs $at, after '.set noat'".into())
    }

    fn expand(&mut self, name: &str, operands: &[Operand]) -> Outcome<()> {
        let has_operands =
            |notation: &str| rows_named(name).any(|(row, _)| row.operands.ends_with(notation));
        let is_arithmetic = ["d,s,t", "d,t,h", "d,t,s", "t,s,i", "t,s,u"]
            .into_iter()
            .any(has_operands)
            && !name.starts_with("mov");
        match (name, operands) {
            ("j", [General(_)]) => self.one("jr", operands),
            ("not" | "neg" | "negu", [only]) => self.one(name, &[only.clone(), only.clone()]),
            ("li", &[General(to), Operand::Value(ref value)]) => self.load_number(to, value),
            ("la", &[General(to), Operand::Value(ref address)]) => {
                self.load_address(to, address, 0)
            }
            ("la", &[General(to), Memory(ref offset, base)]) => self.load_address(to, offset, base),
            (_, [first, Operand::Value(address)]) if has_operands(",i(s)") => {
                self.access(name, first, address, 0)
            }
            (_, [first, Memory(offset, base)]) if has_operands(",i(s)") => {
                self.access(name, first, offset, *base)
            }
            (_, &[General(left), ref right, ref target]) if name.starts_with('b') => {
                self.branch(name, left, right, target)
            }
            (_, [to, last]) if is_arithmetic => {
                self.statement(name, &[to.clone(), to.clone(), last.clone()])
            }
            ("sll" | "srl" | "sra" | "rotr", [_, _, General(_)]) => {
                self.one(&format!("{name}v"), operands)
            }
            (_, [to, from, Operand::Value(value)]) if has_operands("d,s,t") => {
                self.with_immediate(name, to, from, value)
            }
            // An immediate without a sign is taken for one with the same bits.
            ("addi" | "addiu" | "slti" | "sltiu", [to, from, Operand::Value(value)])
                if let Some(bits @ 0x8000..0x1_0000) = value.number() =>
            {
                self.one(name, &[to.clone(), from.clone(), number(bits - 0x1_0000)])
            }
            _ => self.one(name, operands),
        }
    }

    fn load_number(&mut self, to: u8, value: &Value) -> Outcome<()> {
        let word = value.number().and_then(|number| i32::try_from(number).ok());
        let word = word.ok_or("expected a constant of 32 bits")?;
        let (high, low) = (i64::from(word as u32 >> 16), i64::from(word as u16));
        match word {
            -0x8000..0x8000 => self.one("addiu", &[General(to), ZERO, number(word.into())]),
            0x8000..0x1_0000 => self.one("ori", &[General(to), ZERO, number(low)]),
            _ if low == 0 => self.one("lui", &[General(to), number(high)]),
            _ => {
                self.one("lui", &[General(to), number(high)])?;
                self.one("ori", &[General(to), General(to), number(low)])
            }
        }
    }

    /// A register that holds an operand.
    fn in_register(&mut self, operand: &Operand) -> Outcome<Operand> {
        match operand {
            Operand::Value(value) if value.number() == Some(0) => Ok(ZERO),
            Operand::Value(value) => {
                let temporary = self.temporary()?;
                self.load_number(temporary, value)?;
                Ok(General(temporary))
            }
            _ => Ok(operand.clone()),
        }
    }

    fn with_immediate(
        &mut self,
        name: &str,
        to: &Operand,
        from: &Operand,
        value: &Value,
    ) -> Outcome<()> {
        let last = Operand::Value(value.clone());
        let twin = WITH_IMMEDIATE.iter().find(|row| row.0 == name);
        let short = match (name, value.number()) {
            ("sub", Some(own)) => Some(("addi", number(own.wrapping_neg()))),
            ("subu", Some(own)) => Some(("addiu", number(own.wrapping_neg()))),
            _ => twin.map(|&(_, twin)| (twin, last.clone())),
        };
        if let Some((twin, immediate)) = short
            && let Some(encoded) = encode(twin, &[to.clone(), from.clone(), immediate])
        {
            return self.dialect.put(self.program, encoded);
        }
        let last = self.in_register(&last)?;
        self.one(name, &[to.clone(), from.clone(), last])
    }

    /// `beq` with a constant, and `blt` and its kin.
    fn branch(&mut self, name: &str, left: u8, right: &Operand, target: &Operand) -> Outcome<()> {
        let stem = name.strip_suffix('u').unwrap_or(name);
        let (swaps, test) = match stem {
            "blt" => (false, "bnez"),
            "bge" => (false, "beqz"),
            "bgt" => (true, "bnez"),
            "ble" => (true, "beqz"),
            _ => {
                let right = self.in_register(right)?;
                return self.one(name, &[General(left), right, target.clone()]);
            }
        };
        let is_zero = match right {
            Operand::Value(value) => value.number() == Some(0),
            _ => matches!(right, General(0)),
        };
        if is_zero && stem == name {
            return self.one(&format!("{name}z"), &[General(left), target.clone()]);
        }
        let less = if stem == name { "slt" } else { "sltu" };
        let outcome = General(self.temporary()?);
        let compared = match swaps {
            true => [outcome.clone(), self.in_register(right)?, General(left)],
            false => [outcome.clone(), General(left), right.clone()],
        };
        self.statement(less, &compared)?;
        self.one(test, &[outcome, target.clone()])
    }

    /// Puts most of an address in a register, and gives the offset that is left.
    fn upper_part(&mut self, to: u8, address: &Value) -> Outcome<Value> {
        let expr = &address.expr;
        if address.operator.is_some() {
            return Err("an operator cannot stand here".into());
        }
        if !self.dialect.is_pic || address.number().is_some() {
            self.one("lui", &[General(to), part(reloc::HI16, expr)])?;
            return Ok(Value::part(reloc::LO16, expr));
        }
        let (symbol, offset) = self
            .program
            .symbol_and_offset(expr)
            .ok_or("expected an address")?;
        if self.program.is_known_as_local(symbol) {
            self.one(
                "lw",
                &[General(to), Memory(Value::part(reloc::GOT16, expr), GP)],
            )?;
            return Ok(Value::part(reloc::LO16, expr));
        }
        self.dialect.take_as_global(symbol)?;
        let entry = Value::part(reloc::GOT16, &Expr::Symbol(symbol));
        self.one("lw", &[General(to), Memory(entry, GP)])?;
        Ok(Value::plain(Expr::Number(offset)))
    }

    fn add_base(&mut self, to: u8, from: u8, base: u8) -> Outcome<()> {
        match base {
            0 => Ok(()),
            _ => self.one("addu", &[General(to), General(from), General(base)]),
        }
    }

    fn load_address(&mut self, to: u8, address: &Value, base: u8) -> Outcome<()> {
        let whole = Operand::Value(address.clone());
        if address.number().is_some() && base == 0 {
            return self.load_number(to, address);
        }
        if address.number().is_some() || address.operator.is_some() {
            return self.statement("addu", &[General(to), General(base), whole]);
        }
        let sum = if to == base { self.temporary()? } else { to };
        match (&address.expr, self.dialect.is_pic && sum == T9 && base == 0) {
            (&Expr::Symbol(symbol), true) if !self.program.is_known_as_local(symbol) => {
                self.dialect.take_as_global(symbol)?;
                let entry = Value::part(reloc::CALL16, &address.expr);
                return self.one("lw", &[General(T9), Memory(entry, GP)]);
            }
            _ => {}
        }
        let rest = self.upper_part(sum, address)?;
        if rest.number() != Some(0) {
            self.one("addiu", &[General(sum), General(sum), Operand::Value(rest)])?;
        }
        self.add_base(to, sum, base)
    }

    /// A load or a store whose address does not fit the instruction.
    fn access(&mut self, name: &str, first: &Operand, address: &Value, base: u8) -> Outcome<()> {
        if let Some(encoded) = encode(name, &[first.clone(), Memory(address.clone(), base)]) {
            return self.dialect.put(self.program, encoded);
        }
        let replaces_all = matches!(name, "lb" | "lbu" | "lh" | "lhu" | "lw" | "ll");
        let upper = match *first {
            General(to) if replaces_all && to != base && to != 0 => to,
            _ => self.temporary()?,
        };
        let rest = self.upper_part(upper, address)?;
        self.add_base(upper, upper, base)?;
        self.one(name, &[first.clone(), Memory(rest, upper)])
    }

    /// `jal` in position-independent code.
    fn call(&mut self, callee: &Expr) -> Outcome<()> {
        self.load_address(T9, &Value::plain(callee.clone()), 0)?;
        if let Expr::Symbol(_) = callee {
            self.program
                .fix(0, Field::Kept(reloc::JALR), callee.clone());
        }
        self.one("jalr", &[General(T9)])?;
        let Some(offset) = self.dialect.saved_gp else {
            return Ok(());
        };
        if !self.dialect.mode.reorders {
            self.one("nop", &[])?;
        }
        let slot = Memory(Value::plain(Expr::Number(offset)), self.dialect.frame_base);
        self.statement("lw", &[General(GP), slot])
    }

    /// `.cpload`
    pub fn find_got(&mut self, own_address: u8) -> Outcome<()> {
        let distance = Expr::Symbol(self.program.symbol("_gp_disp"));
        self.one("lui", &[General(GP), part(reloc::HI16, &distance)])?;
        self.one(
            "addiu",
            &[General(GP), General(GP), part(reloc::LO16, &distance)],
        )?;
        self.add_base(GP, GP, own_address)
    }

    /// `.cprestore`
    pub fn save_gp(&mut self, offset: i64) -> Outcome<()> {
        const SP: u8 = 29;
        self.dialect.saved_gp = Some(offset);
        self.statement(
            "sw",
            &[General(GP), Memory(Value::plain(Expr::Number(offset)), SP)],
        )
    }
}
