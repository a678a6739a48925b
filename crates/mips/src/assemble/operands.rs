//! Reads the operands of an instruction.

use planum_assembler::{Cursor, Expr, Outcome, Program};
use planum_object::RelocKind;
use smallvec::SmallVec;

use crate::isa::OPERATORS;
use crate::regs::general_named;

#[derive(Clone, Debug)]
pub struct Value {
    pub expr: Expr,
    pub operator: Option<RelocKind>,
}

#[derive(Clone, Debug)]
pub enum Operand {
    General(u8),
    Float(u8),
    Condition(u8),
    Value(Value),
    /// An offset from a general register.
    Memory(Value, u8),
}

impl Value {
    pub fn plain(expr: Expr) -> Value {
        Value {
            expr,
            operator: None,
        }
    }

    pub fn part(operator: RelocKind, expr: &Expr) -> Value {
        Value {
            expr: expr.clone(),
            operator: Some(operator),
        }
    }

    /// A word is the same number with or without its sign.
    pub fn number(&self) -> Option<i64> {
        if self.operator.is_some() {
            return None;
        }
        let number = self.expr.number()?;
        Some(u32::try_from(number).map_or(number, |word| (word as i32).into()))
    }
}

pub fn number(number: i64) -> Operand {
    Operand::Value(Value::plain(Expr::Number(number)))
}

pub fn register(cursor: &mut Cursor<'_>) -> Option<Operand> {
    let mut ahead = *cursor;
    let name = ahead.word().strip_prefix('$')?;
    let number_after = |start: &str| name.strip_prefix(start)?.parse::<u8>().ok();
    let register = match (general_named(name), number_after("f"), number_after("fcc")) {
        (Some(number), ..) => Operand::General(number),
        (_, Some(number @ ..32), _) => Operand::Float(number),
        (.., Some(number @ ..8)) => Operand::Condition(number),
        _ => return None,
    };
    *cursor = ahead;
    Some(register)
}

pub fn general(cursor: &mut Cursor<'_>) -> Outcome<u8> {
    match register(cursor) {
        Some(Operand::General(number)) => Ok(number),
        _ => Err(cursor.unexpected("a general register")),
    }
}

pub fn read(program: &mut Program, mut cursor: Cursor<'_>) -> Outcome<SmallVec<[Operand; 4]>> {
    let mut operands = SmallVec::new();
    while !cursor.is_at_end() {
        if !operands.is_empty() {
            cursor.expect(",")?;
        }
        operands.push(operand(program, &mut cursor)?);
    }
    Ok(operands)
}

fn operand(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Operand> {
    if let Some(register) = register(cursor) {
        return Ok(register);
    }
    let mut ahead = *cursor;
    let offset = match ahead.eat("(") && register(&mut ahead).is_some() {
        true => Value::plain(Expr::Number(0)),
        false => value(program, cursor)?,
    };
    if !cursor.eat("(") {
        return Ok(Operand::Value(offset));
    }
    let base = general(cursor)?;
    cursor.expect(")")?;
    Ok(Operand::Memory(offset, base))
}

fn value(program: &mut Program, cursor: &mut Cursor<'_>) -> Outcome<Value> {
    let mut operator = None;
    if cursor.eat("%") {
        let name = cursor.word();
        let row = OPERATORS.iter().find(|row| row.0 == name);
        operator = Some(row.ok_or_else(|| format!("unknown operator '%{name}'"))?.1);
    }
    let expr = program.expression(cursor)?;
    Ok(Value { expr, operator })
}
