//! Visiting and rewriting the operands of any instruction.

use crate::{EntityRef, Function, Op, Value};

/// Runs `$one` on each operand field of `$op` and `$list` on its list. One table serves both shared
/// and mutable references.
macro_rules! visit {
    ($op:expr, |$value:ident| $one:expr, |$values:ident| $list:expr) => {{
        let mut one = |$value| $one;
        match $op {
            Op::Undef
            | Op::Const(_)
            | Op::Global { .. }
            | Op::Routine(_)
            | Op::Slot { .. }
            | Op::Param => {}
            Op::ThreadLocal(_)
            | Op::Fence(_)
            | Op::Jump(_)
            | Op::Return(None)
            | Op::Unreachable => {}
            Op::Unary { arg: a, .. }
            | Op::Cast { arg: a, .. }
            | Op::Move(a)
            | Op::Restrict(a)
            | Op::Splat(a)
            | Op::Extract { from: a, .. }
            | Op::Load { addr: a, .. }
            | Op::Branch { cond: a, .. }
            | Op::Switch { value: a, .. }
            | Op::IndirectJump { addr: a, .. }
            | Op::Return(Some(a)) => one(a),
            Op::Binary { lhs: a, rhs: b, .. }
            | Op::IntCompare { lhs: a, rhs: b, .. }
            | Op::FloatCompare { lhs: a, rhs: b, .. }
            | Op::Index {
                base: a, index: b, ..
            }
            | Op::Store {
                addr: a, value: b, ..
            }
            | Op::Atomic {
                addr: a, value: b, ..
            } => {
                one(a);
                one(b);
            }
            Op::Select {
                cond: a,
                then: b,
                otherwise: c,
            }
            | Op::Copy {
                to: a,
                from: b,
                size: c,
                ..
            }
            | Op::Fill {
                to: a,
                byte: b,
                size: c,
                ..
            }
            | Op::CompareSwap {
                addr: a,
                expected: b,
                new: c,
                ..
            } => {
                one(a);
                one(b);
                one(c);
            }
            Op::Call {
                callee,
                args: $values,
                ..
            } => {
                one(callee);
                $list.into_iter().for_each(one);
            }
            Op::Build($values)
            | Op::Asm { args: $values, .. }
            | Op::Intrinsic { args: $values, .. } => $list.into_iter().for_each(one),
        }
    }};
}

impl Function {
    /// Visits the operands of `inst`, but not the arguments on its edges.
    #[inline(always)]
    pub fn for_each_operand(&self, inst: Value, mut visit: impl FnMut(Value)) {
        visit!(self.op(inst), |value| visit(Value::clone(value)), |list| {
            self.list(*list)
        });
    }

    /// Visits every value that `inst` uses: its operands, then the arguments on its edges.
    #[inline(always)]
    pub fn for_each_use(&self, inst: Value, mut visit: impl FnMut(Value)) {
        self.for_each_operand(inst, &mut visit);
        for edge in self.op(inst).edges().iter() {
            for &arg in self.edge_args(edge).iter() {
                visit(arg);
            }
        }
    }

    /// How often each value is used, by its index.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        for inst in self.all_insts() {
            self.for_each_use(inst, |value| counts[value.index()] += 1);
        }
        counts
    }

    /// Replaces every value that `inst` uses, on its edges too, by what `replace` gives for it.
    #[inline]
    pub fn map_uses(&mut self, inst: Value, mut replace: impl FnMut(Value) -> Value) {
        let mut update = |value: &mut Value| *value = replace(*value);
        let op = &mut self.nodes[inst].op;
        let lists = &mut self.lists;
        for edge in op.edges().iter() {
            for arg in self.edges.args_mut(edge).as_mut_slice(lists) {
                update(arg);
            }
        }
        visit!(op, |value| update(value), |list| list.as_mut_slice(lists));
    }
}
