//! What the branches above a block have found out, during a walk down the dominator tree.

use planum_ir::*;
use planum_target::Rules;

use crate::body::Body;
use crate::body::fold::{Range, implies};

pub struct Conditions {
    facts: Vec<Fact>,
    /// For each value, the index of the newest fact about it.
    newest: Vec<u32>,
    /// For each pointer, a block in which it has been accessed.
    accessed_in: Vec<Option<Block>>,
    /// The outermost block of the present path in which some value is known to be a constant.
    has_equalities: Option<Block>,
    /// The comparisons of floats that hold on the present path, from the outside in.
    float_facts: Vec<FloatFact>,
}

/// In all blocks that `block` dominates, the operands stand in one of these orders.
struct FloatFact {
    operands: (Value, Value),
    orders: Orders,
    /// The comparison has raised its exception, if the operands are unordered.
    has_signalled: bool,
    block: Block,
}

bitflags::bitflags! {
    /// How one float may stand to another.
    #[derive(Clone, Copy)]
    struct Orders: u8 {
        const LESS = 1;
        const EQUAL = 2;
        const GREATER = 4;
        const UNORDERED = 8;
    }
}

impl Orders {
    fn passing(cond: FloatCond) -> Orders {
        match cond {
            FloatCond::OEq => Orders::EQUAL,
            FloatCond::ONe => Orders::LESS | Orders::GREATER,
            FloatCond::OLt => Orders::LESS,
            FloatCond::OLe => Orders::LESS | Orders::EQUAL,
            FloatCond::OGt => Orders::GREATER,
            FloatCond::OGe => Orders::GREATER | Orders::EQUAL,
            FloatCond::Ordered => !Orders::UNORDERED,
            unordered => !Orders::passing(unordered.inverse()),
        }
    }

    fn swapped(self) -> Orders {
        let ends = Orders::LESS | Orders::GREATER;
        if self.intersects(ends) && !self.contains(ends) {
            self ^ ends
        } else {
            self
        }
    }
}

/// `subject cond other` holds in all blocks that `block` dominates.
#[derive(Clone, Copy)]
struct Fact {
    cond: IntCond,
    other: Value,
    block: Block,
    older: u32,
}

const NONE: u32 = u32::MAX;
/// Only the newest facts about a value are read, which keeps a long chain of tests linear.
const MAX_FACTS_READ: usize = 6;
/// How many levels of `and` and `or` a test is taken apart.
const MAX_TEST_DEPTH: u32 = 2;
/// Finding the case of an edge takes a search.
const MAX_CASES_READ: usize = 64;
/// No page is smaller, so an access this near a null pointer would have faulted.
const NULL_PAGE_BYTES: i32 = 4096;

impl Conditions {
    pub fn new(body: &Body) -> Conditions {
        let count = body.value_count();
        Conditions {
            facts: Vec::new(),
            newest: vec![NONE; count],
            accessed_in: vec![None; count],
            has_equalities: None,
            float_facts: Vec::new(),
        }
    }

    /// Notes what must be true on the only edge into `block`.
    pub fn learn_from_edge(&mut self, body: &mut Body, pred: Incoming, block: Block) {
        match body.terminator_op(pred.from) {
            Op::Branch { cond, edges, .. } => self.learn(
                body,
                block,
                body.resolve(cond),
                pred.edge == edges.get(0),
                MAX_TEST_DEPTH,
            ),
            Op::Switch {
                value,
                cases,
                edges,
            } if body.cases[cases].len() <= MAX_CASES_READ && pred.edge != edges.get(0) => {
                let mut taken = body.cases[cases]
                    .iter()
                    .filter(|case| edges.get(case.edge as usize) == pred.edge);
                if let (Some(&Case { low, high, .. }), None) = (taken.next(), taken.next())
                    && low == high
                {
                    let number = body.int(body.ty(value), low);
                    self.add(body, block, value, IntCond::Eq, number);
                }
            }
            _ => {}
        }
    }

    fn learn(&mut self, body: &mut Body, block: Block, test: Value, holds: bool, depth: u32) {
        match *body.op(test) {
            Op::IntCompare { cond, lhs, rhs } => {
                return self.add(
                    body,
                    block,
                    lhs,
                    if holds { cond } else { cond.inverse() },
                    rhs,
                );
            }
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => {
                self.drop_stale_floats(body, block);
                let orders = Orders::passing(if holds { cond } else { cond.inverse() });
                self.float_facts.push(FloatFact {
                    operands: (lhs, rhs),
                    orders,
                    has_signalled: signals,
                    block,
                });
            }
            Op::Binary { op, lhs, rhs, .. }
                if depth > 0 && op == if holds { BinaryOp::And } else { BinaryOp::Or } =>
            {
                self.learn(body, block, lhs, holds, depth - 1);
                self.learn(body, block, rhs, holds, depth - 1);
            }
            _ => {}
        }
        let outcome = body.boolean(holds);
        self.add(body, block, test, IntCond::Eq, outcome);
    }

    fn add(&mut self, body: &Body, block: Block, subject: Value, cond: IntCond, other: Value) {
        if body.is_constant(subject) {
            return;
        }
        self.newest.resize(body.value_count(), NONE);
        self.drop_stale(body, block, subject);
        let older = std::mem::replace(&mut self.newest[subject.index()], self.facts.len() as u32);
        self.facts.push(Fact {
            cond,
            other,
            block,
            older,
        });
        if cond == IntCond::Eq
            && !self
                .has_equalities
                .is_some_and(|above| body.last_doms().dominates(above, block))
        {
            self.has_equalities = Some(block);
        }
    }

    /// The walk never comes back under a block that it has left.
    #[inline]
    fn drop_stale(&mut self, body: &Body, block: Block, subject: Value) -> Option<Fact> {
        let newest = self.newest.get_mut(subject.index())?;
        loop {
            let fact = *self.facts.get(*newest as usize)?;
            if body.last_doms().dominates(fact.block, block) {
                return Some(fact);
            }
            *newest = fact.older;
        }
    }

    fn drop_stale_floats(&mut self, body: &Body, block: Block) {
        while let Some(fact) = self.float_facts.last()
            && !body.last_doms().dominates(fact.block, block)
        {
            self.float_facts.pop();
        }
    }

    fn about(&mut self, body: &Body, block: Block, subject: Value) -> impl Iterator<Item = Fact> {
        let newest = self.drop_stale(body, block, subject);
        std::iter::successors(newest, |fact| self.facts.get(fact.older as usize).copied())
            .take(MAX_FACTS_READ)
    }

    /// Puts constants for the operands that are known to equal them, where that lets arithmetic
    /// fold. Elsewhere a value that is in a register anyway is cheaper than a constant.
    #[inline]
    pub fn substitute(&mut self, body: &mut Body, block: Block, inst: Value) {
        let folds = matches!(
            body.op(inst),
            Op::Binary { .. }
                | Op::Cast { .. }
                | Op::Index { .. }
                | Op::Select { .. }
                | Op::Switch { .. }
        );
        if !folds
            || !self
                .has_equalities
                .is_some_and(|above| body.last_doms().dominates(above, block))
        {
            return;
        }
        let mut found = None;
        body.for_each_operand(inst, |value| {
            if let Some(Fact {
                cond: IntCond::Eq,
                other,
                ..
            }) = self.drop_stale(body, block, value)
                && body.as_bits(other).is_some()
                && body.ty(value) != Type::Ptr
            {
                found = Some((value, other));
            }
        });
        if let Some((known, constant)) = found {
            body.map_uses(inst, |value| if value == known { constant } else { value });
        }
    }

    pub fn truth(&mut self, body: &Body, block: Block, test: Value) -> Option<bool> {
        match *body.op(test) {
            Op::IntCompare { cond, lhs, rhs } => self.outcome(body, block, cond, lhs, rhs),
            _ => self.about(body, block, test).find_map(|fact| {
                Some((body.as_bits(fact.other)? != 0) == (fact.cond == IntCond::Eq))
            }),
        }
    }

    /// Notes that a pointer is not null, since it is accessed here.
    #[inline]
    pub fn learn_from_access(
        &mut self,
        body: &Body,
        block: Block,
        addr: Value,
        offset: i32,
        access: Access,
    ) {
        if (0..NULL_PAGE_BYTES).contains(&offset)
            && access.is_plain()
            && !self.was_accessed(body, block, addr)
            && let Some(place) = self.accessed_in.get_mut(addr.index())
        {
            *place = Some(block);
        }
    }

    #[inline]
    fn was_accessed(&self, body: &Body, block: Block, addr: Value) -> bool {
        self.accessed_in
            .get(addr.index())
            .copied()
            .flatten()
            .is_some_and(|above| body.last_doms().dominates(above, block))
    }

    /// Notes that adding one cannot wrap where the value is known to be below some other.
    pub fn strengthen(&mut self, body: &mut Body, block: Block, inst: Value) {
        let Some((counter, 1)) = body.as_binary_imm(inst, BinaryOp::Add) else {
            return;
        };
        let promise = |fact: Fact| match fact.cond {
            IntCond::SLt => Wrap::NO_SIGNED,
            IntCond::ULt => Wrap::NO_UNSIGNED,
            _ => Wrap::empty(),
        };
        let promises: Wrap = self.about(body, block, counter).map(promise).collect();
        if let Op::Binary { wrap, .. } = body.op_mut(inst) {
            *wrap |= promises;
        }
    }

    /// A cheaper operation that gives the same here, since an operand has been tested for its sign.
    pub fn without_sign(
        &mut self,
        body: &mut Body,
        block: Block,
        op: Op,
        ty: Type,
    ) -> Option<Value> {
        let (subject, unsigned) = match op {
            // The loop passes know counters by their extensions.
            Op::Cast {
                op: CastOp::SExt,
                arg,
            } if !may_count(body, arg) => (
                arg,
                Op::Cast {
                    op: CastOp::ZExt,
                    arg,
                },
            ),
            Op::Binary { op, wrap, lhs, rhs } if op.is_division() && body.is_nonnegative(rhs) => {
                let op = match op {
                    BinaryOp::SDiv => BinaryOp::UDiv,
                    BinaryOp::SRem => BinaryOp::URem,
                    _ => return None,
                };
                (lhs, Op::Binary { op, wrap, lhs, rhs })
            }
            _ => return None,
        };
        if !(Type::I8..=Type::I64).contains(&body.ty(subject)) {
            return None;
        }
        let zero = body.int(body.ty(subject), 0);
        let is_nonnegative = self.outcome(body, block, IntCond::SGe, subject, zero)?;
        is_nonnegative.then(|| body.emit(unsigned, ty))
    }

    /// The constant that a comparison must give here.
    pub fn decide(&mut self, body: &mut Body, block: Block, op: Op) -> Option<Value> {
        let holds = match op {
            Op::IntCompare { cond, lhs, rhs } => self.outcome(body, block, cond, lhs, rhs),
            Op::FloatCompare {
                cond,
                signals,
                lhs,
                rhs,
            } => {
                let raises = signals && !body.follows(Rules::NO_TRAPPING_MATH);
                self.float_outcome(body, block, cond, raises, lhs, rhs)
            }
            _ => None,
        };
        holds.map(|holds| body.boolean(holds))
    }

    fn float_outcome(
        &mut self,
        body: &Body,
        block: Block,
        cond: FloatCond,
        mut raises: bool,
        lhs: Value,
        rhs: Value,
    ) -> Option<bool> {
        self.drop_stale_floats(body, block);
        let mut possible = Orders::all();
        for fact in self.float_facts.iter().rev().take(MAX_FACTS_READ) {
            if fact.operands == (lhs, rhs) {
                possible &= fact.orders;
            } else if fact.operands == (rhs, lhs) {
                possible &= fact.orders.swapped();
            } else {
                continue;
            }
            raises &= !fact.has_signalled || body.watches_floats();
        }
        if raises && possible.contains(Orders::UNORDERED) {
            return None;
        }
        let passing = Orders::passing(cond);
        if passing.contains(possible) {
            Some(true)
        } else {
            (!passing.intersects(possible)).then_some(false)
        }
    }

    fn outcome(
        &mut self,
        body: &Body,
        block: Block,
        cond: IntCond,
        lhs: Value,
        rhs: Value,
    ) -> Option<bool> {
        if cond.is_equality()
            && body.as_bits(rhs) == Some(0)
            && self.was_accessed(body, block, lhs)
            && !body.follows(Rules::KEEP_NULL_CHECKS)
        {
            return Some(cond == IntCond::Ne);
        }
        let forward = self
            .about(body, block, lhs)
            .find_map(|fact| follows(body, (fact.cond, fact.other), (cond, rhs)));
        forward.or_else(|| {
            self.about(body, block, rhs)
                .find_map(|fact| follows(body, (fact.cond, fact.other), (cond.swapped(), lhs)))
        })
    }
}

/// Whether a value may be a loop's counter, or lie at some distance from one.
fn may_count(body: &Body, value: Value) -> bool {
    let is_loaded = |value: Value| {
        let narrow = body.as_cast(value, CastOp::ZExt).unwrap_or(value);
        matches!(body.op(narrow), Op::Load { .. } | Op::Call { .. })
    };
    let rest = body
        .as_binary_imm(value, BinaryOp::Add)
        .map_or(value, |(rest, _)| rest);
    !is_loaded(rest)
}

/// What a comparison of some value gives, if another comparison of the same value is known to hold.
pub fn follows(body: &Body, known: (IntCond, Value), wanted: (IntCond, Value)) -> Option<bool> {
    let mask = body.mask_of(body.ty(known.1));
    match (body.as_int(known.1), body.as_int(wanted.1)) {
        (Some(a), Some(b)) => {
            Range::satisfying(known.0, a as u64 & mask, mask)?.decides(wanted.0, b as u64 & mask)
        }
        _ if known.1 == wanted.1 => implies(known.0, wanted.0),
        _ => None,
    }
}
