//! The values of expressions, as far as they are known.

use planum_object::SectionId;

use crate::expression::{Expr, Operator};
use crate::ids::{Spot, SymbolId};
use crate::program::Program;
use crate::source::Outcome;
use crate::symbols::Definition;

/// This many operators and symbols are looked at for one value, which also ends a circle.
const MOST_STEPS: u32 = 1000;

/// `plus - minus + number`
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: i64,
}

impl Value {
    pub fn constant(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.number)
    }

    fn negated(self) -> Value {
        Value {
            plus: self.minus,
            minus: self.plus,
            number: self.number.wrapping_neg(),
        }
    }
}

struct Evaluation<'a> {
    program: &'a Program,
    steps: u32,
}

impl Program {
    pub(crate) fn value(&self, expr: &Expr) -> Outcome<Value> {
        self.evaluation().value(expr)
    }

    pub(crate) fn constant_value(&self, expr: &Expr) -> Outcome<i64> {
        let known = self.value(expr)?.constant();
        known.ok_or_else(|| "a value must be a constant here".into())
    }

    /// The one symbol that an address counts from, and its offset.
    pub fn symbol_and_offset(&self, expr: &Expr) -> Option<(SymbolId, i64)> {
        let value = self.value(expr).ok()?;
        let is_address = value.minus.is_none();
        is_address.then_some((value.plus?, value.number))
    }

    /// The section of a symbol and its offset there, once there is a layout.
    pub(crate) fn home_of(&self, symbol: SymbolId) -> Option<(SectionId, i64)> {
        let (spot, offset) = self.evaluation().spot_of(symbol)?;
        let address = offset.wrapping_add_unsigned(self.address_of(spot));
        Some((self.section_of(spot), address))
    }

    fn evaluation(&self) -> Evaluation<'_> {
        Evaluation {
            program: self,
            steps: 0,
        }
    }
}

impl Evaluation<'_> {
    fn value(&mut self, expr: &Expr) -> Outcome<Value> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err("a symbol is defined by itself, or by too many others".into());
        }
        match *expr {
            Expr::Number(number) => Ok(Value {
                number,
                ..Value::default()
            }),
            Expr::Symbol(symbol) => self.symbol(symbol),
            Expr::Binary(operator, ref operands) => {
                let left = self.value(&operands.0)?;
                let right = self.value(&operands.1)?;
                self.combine(operator, left, right)
            }
        }
    }

    /// A global name for an address stays itself, since the linker may give it another.
    fn symbol(&mut self, id: SymbolId) -> Outcome<Value> {
        let symbol = &self.program.symbols[id];
        if let Definition::Equal(expr) = &symbol.definition {
            let value = self.value(expr)?;
            let is_address = value.plus.is_some() && value.minus.is_none();
            let is_own = symbol.is_global() || symbol.kind != planum_object::SymbolKind::None;
            if !(is_address && is_own) {
                return Ok(value);
            }
        }
        Ok(Value {
            plus: Some(id),
            ..Value::default()
        })
    }

    fn combine(&mut self, operator: Operator, left: Value, right: Value) -> Outcome<Value> {
        use Operator::*;
        let number = match (operator, left.constant(), right.constant()) {
            (_, Some(left), Some(right)) => operator.apply(left, right)?,
            (Add, ..) => return self.sum(left, right),
            (Subtract, ..) => return self.sum(left, right.negated()),
            (Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, ..)
                if let Some(difference) = self.sum(left, right.negated())?.constant() =>
            {
                operator.apply(difference, 0)?
            }
            _ => return Err("an address can only be added to, or subtracted".into()),
        };
        self.value(&Expr::Number(number))
    }

    fn sum(&mut self, left: Value, right: Value) -> Outcome<Value> {
        let mut added = [left.plus, right.plus];
        let mut taken = [left.minus, right.minus];
        let mut number = left.number.wrapping_add(right.number);
        for plus in &mut added {
            for minus in &mut taken {
                if let (Some(to), Some(from)) = (*plus, *minus)
                    && let Some(distance) = self.distance(from, to)
                {
                    number = number.wrapping_add(distance);
                    (*plus, *minus) = (None, None);
                }
            }
        }
        if matches!(added, [Some(_), Some(_)]) || matches!(taken, [Some(_), Some(_)]) {
            return Err("a value has too many addresses".into());
        }
        Ok(Value {
            plus: added[0].or(added[1]),
            minus: taken[0].or(taken[1]),
            number,
        })
    }

    fn distance(&mut self, from: SymbolId, to: SymbolId) -> Option<i64> {
        if from == to {
            return Some(0);
        }
        let program = self.program;
        let (from, from_offset) = self.spot_of(from)?;
        let (to, to_offset) = self.spot_of(to)?;
        let is_known = match program.is_laid_out {
            true => program.section_of(from) == program.section_of(to),
            false => from.fragment == to.fragment,
        };
        let between = program
            .address_of(to)
            .wrapping_sub(program.address_of(from));
        is_known.then(|| (between as i64).wrapping_add(to_offset.wrapping_sub(from_offset)))
    }

    fn spot_of(&mut self, mut symbol: SymbolId) -> Option<(Spot, i64)> {
        let mut offset = 0i64;
        loop {
            match &self.program.symbols[symbol].definition {
                Definition::Label(spot) => return Some((*spot, offset)),
                Definition::Equal(expr) => {
                    let value = self.value(expr).ok().filter(|own| own.minus.is_none())?;
                    offset = offset.wrapping_add(value.number);
                    symbol = value.plus?;
                }
                Definition::None | Definition::Common { .. } => return None,
            }
        }
    }
}
