//! Expressions, as they are kept until their symbols are known.

use std::rc::Rc;

use crate::ids::SymbolId;
use crate::source::Outcome;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Number(i64),
    Symbol(SymbolId),
    Binary(Operator, Rc<(Expr, Expr)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    OrNot,
    And,
    Xor,
    Add,
    Subtract,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Both,
    Either,
}

/// With how tightly each binds, which is not as in C. A sign stands before those that begin it.
pub const OPERATORS: [(&str, Operator, u8); 20] = {
    use Operator::*;
    [
        ("+", Add, 4),
        ("-", Subtract, 4),
        ("*", Multiply, 6),
        ("/", Divide, 6),
        ("%", Remainder, 6),
        ("<<", ShiftLeft, 6),
        (">>", ShiftRight, 6),
        ("==", Equal, 3),
        ("!=", NotEqual, 3),
        ("<>", NotEqual, 3),
        ("<=", LessOrEqual, 3),
        (">=", GreaterOrEqual, 3),
        ("<", Less, 3),
        (">", Greater, 3),
        ("&&", Both, 2),
        ("||", Either, 1),
        ("|", Or, 5),
        ("!", OrNot, 5),
        ("&", And, 5),
        ("^", Xor, 5),
    ]
};

impl Operator {
    pub fn apply(self, left: i64, right: i64) -> Outcome<i64> {
        use Operator::*;
        let all_ones_if = |holds: bool| -i64::from(holds);
        Ok(match self {
            Divide | Remainder if right == 0 => return Err("division by zero".into()),
            ShiftLeft | ShiftRight if !(0..64).contains(&right) => {
                return Err(format!("a shift by {right} is out of range"));
            }
            Multiply => left.wrapping_mul(right),
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left << right,
            ShiftRight => (left as u64 >> right) as i64,
            Or => left | right,
            OrNot => left | !right,
            And => left & right,
            Xor => left ^ right,
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Equal => all_ones_if(left == right),
            NotEqual => all_ones_if(left != right),
            Less => all_ones_if(left < right),
            LessOrEqual => all_ones_if(left <= right),
            Greater => all_ones_if(left > right),
            GreaterOrEqual => all_ones_if(left >= right),
            Both => (left != 0 && right != 0).into(),
            Either => (left != 0 || right != 0).into(),
        })
    }
}

impl Expr {
    pub fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
        if let (Expr::Number(left), Expr::Number(right)) = (&left, &right)
            && let Ok(number) = operator.apply(*left, *right)
        {
            return Expr::Number(number);
        }
        Expr::Binary(operator, Rc::new((left, right)))
    }

    pub fn plus(self, addend: i64) -> Expr {
        match addend {
            0 => self,
            _ => Expr::binary(Operator::Add, self, Expr::Number(addend)),
        }
    }

    pub fn minus(self, other: Expr) -> Expr {
        Expr::binary(Operator::Subtract, self, other)
    }

    pub fn number(&self) -> Option<i64> {
        match *self {
            Expr::Number(number) => Some(number),
            _ => None,
        }
    }
}
