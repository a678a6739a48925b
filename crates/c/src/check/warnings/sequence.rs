//! Variables that one expression changes and also uses, in an order that C leaves open (C11 6.5p2).

use planum_base::{Symbol, Warning};
use smallvec::SmallVec;

use crate::check::Checker;
use crate::ids::{EntityId, LocalId};
use crate::tree::{ExprId, ExprKind};

/// Deeper parts of an expression are not looked at, and further variables are not remembered.
const MAX_DEPTH: u32 = 32;
const MAX_VARIABLES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variable {
    Local(LocalId),
    Global(EntityId),
}

type Variables = SmallVec<[Variable; 4]>;

#[derive(Default)]
struct Effects {
    read: Variables,
    written: Variables,
    /// The writes that no sequence point has followed, so that they may outlast the expression.
    pending: Variables,
    /// A variable whose value is undefined.
    clash: Option<Variable>,
}

impl Effects {
    fn add(&mut self, other: Effects) {
        self.clash = self.clash.or(other.clash);
        let pairs = [
            (&mut self.read, other.read),
            (&mut self.written, other.written),
            (&mut self.pending, other.pending),
        ];
        for (own, more) in pairs {
            own.extend(
                more.into_iter()
                    .take(MAX_VARIABLES.saturating_sub(own.len())),
            );
        }
    }

    /// The effects of two operands that may run in either order.
    fn beside(mut self, other: Effects) -> Effects {
        let upset = |writer: &Effects, user: &Effects| {
            let is_used = |variable: &Variable| {
                user.read.contains(variable) || user.written.contains(variable)
            };
            writer.written.iter().copied().find(is_used)
        };
        self.clash = self.clash.or(upset(&self, &other)).or(upset(&other, &self));
        self.add(other);
        self
    }

    /// The effects of two operands with a sequence point between them.
    fn then(mut self, other: Effects) -> Effects {
        self.pending.clear();
        self.add(other);
        self
    }
}

impl Checker<'_> {
    /// Runs for each full expression, and does nothing unless a write is nested in it.
    #[inline]
    pub(in crate::check) fn check_sequence(&mut self, expr: ExprId) {
        if self.context.may_warn(Warning::SequencePoint) {
            let is_write = matches!(
                self.tree[expr].kind,
                ExprKind::Assign(..) | ExprKind::Update { .. }
            );
            if std::mem::take(&mut self.clues.writes) > u32::from(is_write) {
                self.report_clash(expr);
            }
        }
    }

    #[inline(never)]
    fn report_clash(&mut self, expr: ExprId) {
        let name = match self.effects(expr, MAX_DEPTH).clash {
            Some(Variable::Local(local)) => self.tree[local].name,
            Some(Variable::Global(entity)) => self.globals[entity].name,
            None => return,
        };
        warn!(
            self,
            SequencePoint,
            self.loc(expr),
            "'{}' is changed and used with no sequence point between",
            self.name(name)
        );
    }

    fn variable(&self, expr: ExprId) -> Option<Variable> {
        match self.tree[expr].kind {
            ExprKind::Local(local) if self.tree[local].name != Symbol::EMPTY => {
                Some(Variable::Local(local))
            }
            ExprKind::Global(entity) => Some(Variable::Global(entity)),
            _ => None,
        }
    }

    fn effects(&self, expr: ExprId, depth: u32) -> Effects {
        use ExprKind::*;
        let Some(depth) = depth.checked_sub(1) else {
            return Effects::default();
        };
        let of = |operand| self.effects(operand, depth);
        match self.tree[expr].kind {
            Local(_) | Global(_) => Effects {
                read: self.variable(expr).into_iter().collect(),
                ..Effects::default()
            },
            Address(place) if self.variable(self.tree.whole_object(place)).is_some() => {
                Effects::default()
            }
            Address(a)
            | Deref(a)
            | Member(a, _)
            | Convert(a)
            | Negate(a)
            | Complement(a)
            | Not(a) => of(a),
            Binary(_, a, b)
            | Compare(_, a, b)
            | Offset {
                pointer: a,
                index: b,
                ..
            } => of(a).beside(of(b)),
            And(a, b) | Or(a, b) | Comma(a, b) => of(a).then(of(b)),
            Conditional(a, b, c) => of(a).then(of(b)).then(of(c)),
            Call(callee, args) => {
                let args = args.of(&self.tree.args).iter();
                args.fold(of(callee), |all, &arg| all.beside(of(arg)))
                    .then(Effects::default())
            }
            Assign(target, value)
            | Update {
                target,
                operand: value,
                ..
            } => {
                let mut effects = of(value);
                let Some(variable) = self.variable(target) else {
                    return effects.beside(of(target));
                };
                if effects.pending.contains(&variable) {
                    effects.clash = Some(variable);
                }
                effects.written.push(variable);
                effects.pending.push(variable);
                effects
            }
            _ => Effects::default(),
        }
    }
}
