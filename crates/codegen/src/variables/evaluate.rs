//! Turns a term into steps for a debugger, at one place in the code.
//!
//! The debugger computes in words. A narrower number has anything at all in its upper bits, so it
//! is extended before an operation that would see them.

use std::ops::Range;

use planum_ir::debug::{Formula, Meaning, Moment, Renaming, Term, TermId, Tracking};
use planum_ir::{BinaryOp, Bits, Function, IntCond, Op, Slot, Value};
use planum_target::Endian;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Container, Whereabouts};
use crate::code::{Expression, Operator, SlotLocation, Step};

/// A value that is in no place is computed from its operands, up to this many instructions back.
pub(super) const MAX_DETOURS: u8 = 4;
/// How many terms and values one expression may be made from.
const MAX_VISITS: u32 = 32;
/// A wider register has another number than the one that the machine gives.
const MAX_REGISTER_BITS: u32 = 128;

#[derive(Clone, Copy)]
pub(super) enum Subject {
    /// As it is meant in this moment, so only later ones rename it.
    Term(TermId, Option<Moment>),
    /// With the number of detours that have led to it.
    Value(Value, u8),
}

enum Found {
    In(Container),
    Bits(u128),
    /// These steps push it.
    Computed(Expression),
    /// The parts of a value that no register holds, with the low one first.
    Parts(SmallVec<[Value; 4]>),
}

pub(super) struct Evaluator<'a> {
    func: &'a Function,
    tracking: &'a Tracking,
    whereabouts: &'a Whereabouts<'a>,
    renamings: &'a FxHashMap<TermId, Vec<&'a Renaming>>,
    /// The moments of the present position, from the earliest on.
    lineage: SmallVec<[Moment; 8]>,
    /// It starts at the present offset, and ends where an answer so far may change.
    code: Range<u32>,
    visits_left: u32,
    word_bits: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        func: &'a Function,
        tracking: &'a Tracking,
        whereabouts: &'a Whereabouts<'a>,
        renamings: &'a FxHashMap<TermId, Vec<&'a Renaming>>,
    ) -> Self {
        Evaluator {
            func,
            tracking,
            whereabouts,
            renamings,
            lineage: SmallVec::new(),
            code: 0..0,
            visits_left: 0,
            word_bits: 8 * func.target.pointer_bytes(),
        }
    }

    pub fn set_moment(&mut self, moment: Option<Moment>) {
        self.lineage = self.tracking.lineage(moment).collect();
        self.lineage.reverse();
    }

    pub fn go_to(&mut self, code: Range<u32>) {
        self.code = code;
        self.visits_left = MAX_VISITS;
    }

    pub fn holds_until(&self) -> u32 {
        self.code.end
    }

    /// Describes a piece of a variable, of this many bytes, that has the subject's value.
    pub fn piece(&mut self, subject: Subject, bytes: u32) -> Option<Expression> {
        let (found, bits) = self.find(subject)?;
        let mut steps = match found {
            Found::In(Container {
                place: SlotLocation::Register(_),
                ..
            }) if bits > MAX_REGISTER_BITS => return None,
            Found::In(Container { place, .. }) => {
                smallvec![Step::Place(self.low_bytes(place, bytes))]
            }
            Found::Bits(value) if bytes <= 16 => {
                smallvec![Step::Implicit(Bits::new(value), bytes as u8)]
            }
            Found::Bits(_) => return None,
            Found::Computed(mut steps) => {
                steps.push(Step::Operator(Operator::StackValue));
                steps
            }
            Found::Parts(parts) => return self.pieces(parts, bytes),
        };
        steps.push(Step::Piece(bytes));
        Some(steps)
    }

    fn pieces(&mut self, mut parts: SmallVec<[Value; 4]>, bytes: u32) -> Option<Expression> {
        if self.func.target.endian() == Endian::Big {
            parts.reverse();
        }
        let size = bytes / parts.len() as u32;
        let mut steps = Expression::new();
        for part in parts {
            steps.extend(self.piece(Subject::Value(part, 1), size)?);
        }
        Some(steps)
    }

    /// A narrow value is spilled as a whole word.
    fn low_bytes(&self, place: SlotLocation, bytes: u32) -> SlotLocation {
        let skipped = match self.func.target.endian() {
            Endian::Little => 0,
            Endian::Big => (self.word_bits / 8).saturating_sub(bytes) as i32,
        };
        match place {
            SlotLocation::Frame(offset) => SlotLocation::Frame(offset + skipped),
            SlotLocation::Based(reg, offset) => SlotLocation::Based(reg, offset + skipped),
            SlotLocation::Register(_) => place,
        }
    }

    /// Describes the object at an address, or the one that a pointer at that address points to.
    pub fn object_at(&mut self, address: Subject, is_indirect: bool) -> Option<Expression> {
        if let Subject::Term(term, _) = address
            && let Meaning::Formula(Formula::Slot(slot, 0)) = self.tracking.terms[term].meaning
            && let Some(&Some(SlotLocation::Register(reg))) = self.whereabouts.slots.get(slot)
        {
            let place = if is_indirect {
                SlotLocation::Based(reg, 0)
            } else {
                SlotLocation::Register(reg)
            };
            return Some(smallvec![Step::Place(place)]);
        }
        let mut steps = self.number(address)?;
        steps.extend(is_indirect.then_some(Step::Operator(Operator::Deref)));
        Some(steps)
    }

    /// The steps that push the subject.
    pub fn number(&mut self, subject: Subject) -> Option<Expression> {
        self.sized_number(subject).map(|(steps, _)| steps)
    }

    fn sized_number(&mut self, subject: Subject) -> Option<(Expression, u32)> {
        let (found, bits) = self.find(subject)?;
        let steps = match found {
            _ if !(1..=self.word_bits).contains(&bits) => return None,
            Found::In(Container {
                is_readable: false, ..
            }) => return None,
            Found::In(Container {
                place: SlotLocation::Register(reg),
                ..
            }) => {
                smallvec![Step::Place(SlotLocation::Based(reg, 0))]
            }
            Found::In(Container { place, .. }) => {
                smallvec![Step::Place(place), Step::Operator(Operator::Deref)]
            }
            Found::Bits(value) => smallvec![Step::Number(sign_extended(value as i64, bits))],
            Found::Computed(steps) => steps,
            Found::Parts(parts) => self.number(Subject::Value(*parts.first()?, 1))?,
        };
        Some((steps, bits))
    }

    /// The same, with the upper bits set as its sign says, or cleared.
    fn extended(&mut self, subject: Subject, is_signed: bool) -> Option<Expression> {
        let (mut steps, bits) = self.sized_number(subject)?;
        let unused = Step::Number((self.word_bits - bits).into());
        let mask = (u64::MAX >> (64 - bits)) as i64;
        match steps[..] {
            _ if bits == self.word_bits => {}
            [Step::Number(value)] if is_signed => {
                steps[0] = Step::Number(sign_extended(value, bits))
            }
            [Step::Number(value)] => steps[0] = Step::Number(value & mask),
            _ if is_signed => {
                steps.extend([
                    unused,
                    Step::Operator(Operator::Shl),
                    unused,
                    Step::Operator(Operator::Shra),
                ]);
            }
            _ => steps.extend([Step::Number(mask), Step::Operator(Operator::And)]),
        }
        Some(steps)
    }

    /// Gives also its width.
    fn find(&mut self, subject: Subject) -> Option<(Found, u32)> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let (term, moment) = match subject {
            Subject::Term(term, moment) => self.renamed(term, moment),
            Subject::Value(value, detours) => return self.find_value(value, detours),
        };
        let Term { bits, meaning } = self.tracking.terms[term];
        match meaning {
            Meaning::Unknown => None,
            // A pass may have narrowed the instruction where it stands.
            Meaning::Value(value) => self.find_value(value, 0).filter(|found| found.1 == bits),
            Meaning::Formula(formula) => {
                let formula = formula.map(|operand| Subject::Term(operand, moment));
                Some((self.apply(formula, bits)?, bits))
            }
        }
    }

    fn renamed(&self, mut term: TermId, mut since: Option<Moment>) -> (TermId, Option<Moment>) {
        for &moment in &self.lineage {
            let Some(list) = self.renamings.get(&term) else {
                break;
            };
            let index = list.partition_point(|renaming| renaming.moments.end <= moment);
            if Some(moment) > since
                && let Some(renaming) = list.get(index)
                && renaming.moments.contains(&moment)
            {
                term = renaming.new;
                since = Some(moment);
            }
        }
        (term, since)
    }

    fn find_value(&mut self, value: Value, detours: u8) -> Option<(Found, u32)> {
        let func = self.func;
        let value = self.tracking.resolve(value);
        let found = if let Some(container) = self.container_of(value) {
            Found::In(container)
        } else if let Some(&reg) = self.whereabouts.on_entry.get(&value) {
            Found::Computed(smallvec![Step::OnEntry(reg)])
        } else if let Op::Build(parts) = *func.op(value) {
            Found::Parts(SmallVec::from_slice(func.list(parts)))
        } else if detours < MAX_DETOURS || func.op(value).is_constant() {
            let formula =
                Formula::of(func, value)?.map(|operand| Subject::Value(operand, detours + 1));
            self.apply(formula, Term::bits_of(func, value))?
        } else {
            return None;
        };
        Some((found, Term::bits_of(func, value)))
    }

    fn container_of(&mut self, value: Value) -> Option<Container> {
        let stays = self.whereabouts.stays.get(&value)?;
        let now = self.code.start;
        let (code, container) = stays.get(stays.partition_point(|(code, _)| code.end <= now))?;
        let has_begun = code.start <= now;
        self.code.end = self
            .code
            .end
            .min(if has_begun { code.end } else { code.start });
        has_begun.then_some(*container)
    }

    fn apply(&mut self, formula: Formula<Subject>, bits: u32) -> Option<Found> {
        let steps = match formula {
            Formula::Bits(value) => return Some(Found::Bits(value.get())),
            Formula::Same(operand) => return self.low_bits(operand, bits),
            Formula::Field(aggregate, index) => {
                let (Found::Parts(fields), _) = self.find(aggregate)? else {
                    return None;
                };
                return Some(self.find_value(*fields.get(index as usize)?, 1)?.0);
            }
            _ if bits > self.word_bits => return None,
            Formula::Global(global, offset) => plus(smallvec![Step::Address(global)], offset),
            Formula::Slot(slot, offset) => plus(self.address_of(slot)?, offset),
            Formula::ZeroExtend(operand) => self.extended(operand, false)?,
            Formula::SignExtend(operand) => self.extended(operand, true)?,
            Formula::Binary(op, left, right) => self.binary(op, [left, right], bits)?,
            Formula::Compare(cond, left, right) => self.compare(cond, [left, right])?,
            Formula::Index(base, index, stride) => {
                let mut steps = self.number(base)?;
                steps.extend(self.number(index)?);
                if stride != 1 {
                    steps.extend([Step::Number(stride.into()), Step::Operator(Operator::Mul)]);
                }
                steps.push(Step::Operator(Operator::Plus));
                steps
            }
            Formula::Select(cond, then, otherwise) => {
                let mut steps = self.extended(cond, false)?;
                steps.extend(self.number(then)?);
                steps.extend(self.number(otherwise)?);
                steps.push(Step::Select);
                steps
            }
        };
        Some(Found::Computed(steps))
    }

    fn low_bits(&mut self, operand: Subject, bits: u32) -> Option<Found> {
        match self.find(operand)? {
            (found, width) if width == bits => Some(found),
            (Found::Parts(parts), _) => self.low_bits(Subject::Value(*parts.first()?, 1), bits),
            (found, width) => (width > bits).then_some(found),
        }
    }

    fn address_of(&self, slot: Slot) -> Option<Expression> {
        let place = (*self.whereabouts.slots.get(slot)?)?;
        if let SlotLocation::Register(_) = place {
            return None;
        }
        let mut steps = smallvec![Step::Place(place)];
        if let Some(&(_, align)) = self
            .whereabouts
            .rounded_slots
            .iter()
            .find(|pair| pair.0 == slot)
        {
            let bytes = align.bytes() as i32;
            steps = plus(steps, bytes - 1);
            steps.extend([Step::Number((-bytes).into()), Step::Operator(Operator::And)]);
        }
        Some(steps)
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        [left, right]: [Subject; 2],
        bits: u32,
    ) -> Option<Expression> {
        let (operator, extension) = match op {
            BinaryOp::Add => (Operator::Plus, None),
            BinaryOp::Sub => (Operator::Minus, None),
            BinaryOp::Mul => (Operator::Mul, None),
            BinaryOp::And => (Operator::And, None),
            BinaryOp::Or => (Operator::Or, None),
            BinaryOp::Xor => (Operator::Xor, None),
            BinaryOp::Shl => (Operator::Shl, Some(false)),
            BinaryOp::LShr => (Operator::Shr, Some(false)),
            BinaryOp::AShr => (Operator::Shra, Some(true)),
            BinaryOp::SDiv => (Operator::Div, Some(true)),
            BinaryOp::UDiv if bits < self.word_bits => (Operator::Div, Some(false)),
            BinaryOp::URem => (Operator::Mod, Some(false)),
            BinaryOp::SRem => {
                // a - a / b * b
                let mut steps = self.number(left)?;
                steps.extend(self.binary(BinaryOp::SDiv, [left, right], bits)?);
                steps.extend(self.number(right)?);
                steps.extend([Operator::Mul, Operator::Minus].map(Step::Operator));
                return Some(steps);
            }
            _ => return None,
        };
        let mut steps = Expression::new();
        for operand in [left, right] {
            steps.extend(match extension {
                Some(is_signed) => self.extended(operand, is_signed)?,
                None => self.number(operand)?,
            });
        }
        steps.push(Step::Operator(operator));
        Some(steps)
    }

    fn compare(&mut self, cond: IntCond, operands: [Subject; 2]) -> Option<Expression> {
        let mut steps = Expression::new();
        for operand in operands {
            steps.extend(self.extended(operand, cond.is_signed())?);
            // The debugger compares with signs.
            if !cond.is_signed() && !cond.is_equality() {
                let top_bit = -1 << (self.word_bits - 1);
                steps.extend([Step::Number(top_bit), Step::Operator(Operator::Xor)]);
            }
        }
        steps.push(Step::Operator(match cond {
            IntCond::Eq => Operator::Eq,
            IntCond::Ne => Operator::Ne,
            IntCond::SLt | IntCond::ULt => Operator::Lt,
            IntCond::SLe | IntCond::ULe => Operator::Le,
            IntCond::SGt | IntCond::UGt => Operator::Gt,
            IntCond::SGe | IntCond::UGe => Operator::Ge,
        }));
        Some(steps)
    }
}

fn sign_extended(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

fn plus(mut steps: Expression, offset: i32) -> Expression {
    if offset != 0 {
        steps.extend([Step::Number(offset.into()), Step::Operator(Operator::Plus)]);
    }
    steps
}
