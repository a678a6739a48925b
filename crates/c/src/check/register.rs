//! Variables that stand for the stack pointer, or for a register that the whole program sets aside.
//!
//! Each mention of one is a new local that is pinned to the register. The lowering fills it from
//! there, and an assignment to it is followed by an empty `asm` that wants the new value there.

use planum_base::Loc;
use planum_ir::{AsmRole, InlineAsm};

use super::Checker;
use crate::ids::EntityId;
use crate::tree::{Asm, ExprId, ExprKind, LocalFlags, operand_in_register};

impl Checker<'_> {
    #[cold]
    pub(super) fn pinned_register(&mut self, variable: EntityId, loc: Loc) -> ExprId {
        let ty = self.globals[variable].ty;
        let local = self.temporary(ty, loc);
        self.tree[local].name = self.globals[variable].name;
        self.tree[local].register = self.globals[variable].symbol;
        self.tree[local].flags |= LocalFlags::PINNED | LocalFlags::REGISTER;
        self.has_pinned_registers = true;
        self.node(ExprKind::Local(local), ty, loc)
    }

    /// `assignment`, and if its target is pinned then the move to the register.
    #[inline]
    pub(super) fn with_register_set(&mut self, target: ExprId, assignment: ExprId) -> ExprId {
        if self.has_pinned_registers {
            self.set_register(target, assignment)
        } else {
            assignment
        }
    }

    #[cold]
    fn set_register(&mut self, target: ExprId, assignment: ExprId) -> ExprId {
        let ExprKind::Local(local) = self.tree[target].kind else {
            return assignment;
        };
        if !self.tree[local].flags.contains(LocalFlags::PINNED) {
            return assignment;
        }
        let operand = operand_in_register(AsmRole::Input, self.name(self.tree[local].register));
        let asm = InlineAsm {
            operands: vec![operand],
            volatile: true,
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        let set = self.asm_expression(
            Asm {
                asm,
                operands: vec![target],
            },
            self.loc(assignment),
        );
        self.with_value(assignment, |checker, value| checker.sequence(set, value))
    }
}
