//! Reads expressions.

use crate::cursor::{Cursor, is_name_byte};
use crate::expression::{Expr, OPERATORS, Operator};
use crate::program::Program;
use crate::source::Outcome;
use crate::symbols::Definition;

/// Both parentheses and a chain of operators on symbols make a tree deeper.
const DEEPEST: u32 = 200;

/// A number in any of the bases.
pub fn number(word: &str) -> Option<u128> {
    let digits = word.trim_end_matches(['U', 'u', 'L', 'l']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    u128::from_str_radix(digits, radix).ok()
}

impl Program {
    /// It is a number if its value is known by now.
    pub fn expression(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Expr> {
        match self.modified_expression(cursor)? {
            (value, None) => Ok(value),
            (_, Some(modifier)) => Err(format!("'@{modifier}' cannot stand here")),
        }
    }

    /// Also gives the `plt` of `name@PLT`, in small letters.
    pub fn modified_expression(
        &mut self,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<(Expr, Option<String>)> {
        self.modifier = None;
        let value = self.operators(cursor, 0, 0)?;
        let value = match value {
            Expr::Number(_) => value,
            _ => self.constant_value(&value).map_or(value, Expr::Number),
        };
        Ok((value, self.modifier.take()))
    }

    pub fn constant(&mut self, cursor: &mut Cursor<'_>) -> Outcome<i64> {
        let value = self.expression(cursor)?;
        self.constant_value(&value)
    }

    /// A constant that fits some type.
    pub fn small<N: TryFrom<i64>>(&mut self, cursor: &mut Cursor<'_>) -> Outcome<N> {
        let number = self.constant(cursor)?;
        N::try_from(number).map_err(|_| format!("{number} is out of range"))
    }

    /// Reads operands, and the operators between them that bind more tightly than `looser`.
    fn operators(&mut self, cursor: &mut Cursor<'_>, looser: u8, mut depth: u32) -> Outcome<Expr> {
        let mut left = self.operand(cursor, depth)?;
        loop {
            if matches!(cursor.peek(), None | Some(b',' | b'(' | b')')) {
                return Ok(left);
            }
            let rest = cursor.rest();
            let found = OPERATORS.iter().find(|(sign, ..)| rest.starts_with(sign));
            let Some(&(sign, operator, binding)) = found.filter(|row| row.2 > looser) else {
                return Ok(left);
            };
            cursor.eat(sign);
            depth += u32::from(left.number().is_none());
            let right = self.operators(cursor, binding, depth + 1)?;
            left = Expr::binary(operator, left, right);
        }
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>, depth: u32) -> Outcome<Expr> {
        if depth > DEEPEST {
            return Err("an expression is nested too deeply".into());
        }
        match cursor.peek() {
            Some(open @ (b'(' | b'[')) => {
                cursor.take(1);
                let inner = self.operators(cursor, 0, depth + 1)?;
                cursor.expect(if open == b'(' { ")" } else { "]" })?;
                Ok(inner)
            }
            Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                cursor.take(1);
                Ok(signed(sign, self.operand(cursor, depth + 1)?))
            }
            Some(b'\'') => Ok(Expr::Number(cursor.character()?.into())),
            Some(b'0'..=b'9') => self.number_or_label(cursor.word()),
            Some(first) if is_name_byte(first) || first == b'"' => self.named_operand(cursor),
            _ => Err(cursor.unexpected("an expression")),
        }
    }

    fn number_or_label(&mut self, word: &str) -> Outcome<Expr> {
        let label = |end: char| word.strip_suffix(end)?.parse::<u64>().ok();
        if let Some(number) = label('b') {
            return self.symbols.behind(number).map(Expr::Symbol);
        }
        if let Some(number) = label('f') {
            return Ok(Expr::Symbol(self.symbols.ahead(number)));
        }
        match number(word).map(u64::try_from) {
            Some(Ok(number)) => Ok(Expr::Number(number as i64)),
            _ => Err(format!("'{word}' is not a number of up to 64 bits")),
        }
    }

    fn named_operand(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Expr> {
        let name = cursor.name()?;
        if name == "." {
            return Ok(self.here());
        }
        if name == "_GLOBAL_OFFSET_TABLE_" {
            return Err(format!("'{name}' is not supported"));
        }
        if cursor.eat("@") {
            self.modifier = Some(cursor.word().to_ascii_lowercase());
        }
        let symbol = self.symbols.named(&name);
        Ok(match self.symbols[symbol].definition {
            Definition::Equal(Expr::Number(number)) => Expr::Number(number),
            _ => Expr::Symbol(symbol),
        })
    }
}

fn signed(sign: u8, value: Expr) -> Expr {
    let zero = Expr::Number(0);
    match sign {
        b'-' => zero.minus(value),
        b'~' => Expr::binary(Operator::Xor, value, Expr::Number(-1)),
        b'!' => Expr::Number(0).minus(Expr::binary(Operator::Equal, value, zero)),
        _ => value,
    }
}
