//! What the users of each value would like of it. These are only wishes: any answer gives right
//! code.
//!
//! An `i32` that is extended where it is made need not be extended where it is used, which pays if
//! the uses are in a loop. Values that flow into one another form a web with one wish, so that a
//! loop's variable starts in the form that the loop keeps it in.

use planum_ir::{BinaryOp, CastOp, Function, Op, SecondaryMap, Type, Value, Wrap};

/// A use must run this many times as often as the definition, for the extension to move there.
const LEAST_GAIN: f32 = 2.0;

/// The frequencies of the hottest uses that want a sign, that want zeros, and that take either.
#[derive(Clone, Copy, Default)]
struct Wish {
    sign: f32,
    zeros: f32,
    either: f32,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The way to the value that stands for its web.
    parent: Option<Value>,
    wish: Wish,
    /// How often it is made.
    frequency: f32,
    /// Something uses it other than as the value of a store that is made byte by byte.
    is_wanted_whole: bool,
}

#[derive(Default)]
pub struct Survey(SecondaryMap<Value, Facts>);

impl Survey {
    pub fn of(func: &Function) -> Survey {
        let mut survey = Survey::default();
        for &block in &func.layout {
            let frequency = func.blocks[block].frequency.0;
            for &param in func.params(block) {
                survey.0[param].frequency = frequency;
            }
            for inst in func.insts(block) {
                survey.0[inst].frequency = frequency;
                survey.note_wishes(func, inst, frequency);
                survey.note_whole_uses(func, inst);
            }
            for edge in func.out_edges(block).iter() {
                for (&arg, &param) in func
                    .edge_args(edge)
                    .iter()
                    .zip(func.params(func.edges[edge].target))
                {
                    survey.unite(func, arg, param);
                }
            }
        }
        for (value, ..) in func.values() {
            let web = survey.web_of(value);
            survey.0[value].wish = survey.0[web].wish;
        }
        survey
    }

    pub fn prefers_zeros(&self, value: Value) -> bool {
        let wish = self.0[value].wish;
        wish.zeros > wish.sign
    }

    /// Whether to extend `value` as soon as it is made.
    pub fn extends_early(&self, value: Value) -> bool {
        let Facts {
            wish, frequency, ..
        } = self.0[value];
        wish.sign.max(wish.zeros).max(wish.either) > LEAST_GAIN * frequency
    }

    pub fn is_wanted_whole(&self, value: Value) -> bool {
        self.0[value].is_wanted_whole
    }

    fn note_whole_uses(&mut self, func: &Function, inst: Value) {
        match *func.op(inst) {
            Op::Store { addr, access, .. } if access.align.bytes() == 1 => {
                self.0[addr].is_wanted_whole = true
            }
            _ => func.for_each_use(inst, |value| self.0[value].is_wanted_whole = true),
        }
    }

    fn note_wishes(&mut self, func: &Function, inst: Value, frequency: f32) {
        use BinaryOp::*;
        let sign = Wish {
            sign: frequency,
            ..Wish::default()
        };
        let zeros = Wish {
            zeros: frequency,
            ..Wish::default()
        };
        let either = Wish {
            either: frequency,
            ..Wish::default()
        };
        let (operands, wish) = match *func.op(inst) {
            Op::Cast {
                op: CastOp::SExt | CastOp::SIntToFloat,
                arg,
            } => ([arg; 2], sign),
            Op::Cast {
                op: CastOp::ZExt,
                arg,
            } => ([arg; 2], zeros),
            Op::Switch { value, .. } => ([value; 2], sign),
            Op::IntCompare { cond, lhs, rhs } if cond.is_signed() => ([lhs, rhs], sign),
            Op::IntCompare { lhs, rhs, .. } => {
                self.unite(func, lhs, rhs);
                ([lhs, rhs], either)
            }
            Op::Binary {
                op: SDiv | SRem,
                lhs,
                rhs,
                ..
            } => ([lhs, rhs], sign),
            Op::Binary {
                op: UDiv | URem,
                lhs,
                rhs,
                ..
            } => ([lhs, rhs], zeros),
            Op::Binary { op: AShr, lhs, .. } => ([lhs; 2], sign),
            Op::Binary { op: LShr, lhs, .. } => ([lhs; 2], zeros),
            Op::Binary { op, wrap, lhs, rhs } => {
                let cannot_overflow = wrap.intersects(Wrap::NO_SIGNED | Wrap::NO_UNSIGNED);
                if matches!(op, And | Or | Xor) || matches!(op, Add | Sub | Mul) && cannot_overflow
                {
                    self.unite(func, inst, lhs);
                    self.unite(func, inst, rhs);
                }
                return;
            }
            Op::Select {
                then, otherwise, ..
            } => {
                self.unite(func, inst, then);
                return self.unite(func, inst, otherwise);
            }
            _ => return,
        };
        for operand in operands
            .into_iter()
            .filter(|&operand| is_word(func, operand))
        {
            self.add_wish(operand, wish);
        }
    }

    fn add_wish(&mut self, value: Value, wish: Wish) {
        let web = self.web_of(value);
        let own = &mut self.0[web].wish;
        own.sign = own.sign.max(wish.sign);
        own.zeros = own.zeros.max(wish.zeros);
        own.either = own.either.max(wish.either);
    }

    fn unite(&mut self, func: &Function, one: Value, other: Value) {
        let webs = [one, other].map(|value| self.web_of(value));
        if is_word(func, one) && is_word(func, other) && webs[0] != webs[1] {
            self.0[webs[0]].parent = Some(webs[1]);
            self.add_wish(webs[1], self.0[webs[0]].wish);
        }
    }

    fn web_of(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.0[value].parent {
            // Halving the way keeps later searches short.
            self.0[value].parent = self.0[parent].parent.or(Some(parent));
            value = self.0[parent].parent.unwrap_or(parent);
        }
        value
    }
}

fn is_word(func: &Function, value: Value) -> bool {
    func.ty(value) == Type::I32 && !func.op(value).is_constant()
}
