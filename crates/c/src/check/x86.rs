//! The builtins that only x86-64 has.

use planum_base::Loc;
use planum_ir::{AsmOperand, AsmRole, InlineAsm};

use super::Checker;
use crate::list::List;
use crate::tree::{Asm, ExprId, ExprKind, Operator, Step, StepKind};
use crate::types::Type;

impl Checker<'_> {
    /// An instruction with no operands, across which no access to memory moves.
    pub(super) fn barrier_instruction(&mut self, mnemonic: &str, loc: Loc) -> ExprId {
        let asm = InlineAsm {
            template: mnemonic.into(),
            volatile: true,
            clobbers_memory: true,
            ..InlineAsm::default()
        };
        self.asm_expression(
            Asm {
                asm,
                operands: Vec::new(),
            },
            loc,
        )
    }

    pub(super) fn time_stamp(&mut self, loc: Loc) -> ExprId {
        let output = |register: &str| AsmOperand {
            role: AsmRole::Output { early: false },
            constraint: register.into(),
        };
        let operands = vec![output("a"), output("d")];
        let asm = InlineAsm {
            template: "rdtsc".into(),
            volatile: true,
            operands,
            ..InlineAsm::default()
        };
        let [low, high] = [(); 2].map(|()| {
            let half = self.temporary(Type::ULONG_LONG, loc);
            self.node(ExprKind::Local(half), Type::ULONG_LONG, loc)
        });
        let read = self.asm_expression(
            Asm {
                asm,
                operands: vec![low, high],
            },
            loc,
        );
        let high = self.with_constant(Operator::Shl, high, 32, loc);
        let count = self.arithmetic(Operator::Or, high, low, Type::ULONG_LONG, loc);
        self.sequence(read, count)
    }

    pub(super) fn asm_expression(&mut self, asm: Asm, loc: Loc) -> ExprId {
        let step = Step {
            kind: StepKind::Asm(self.tree.add_asm(asm)),
            loc,
        };
        let steps = List::append(&mut self.tree.steps, &[step]);
        self.node(ExprKind::Statements(steps, None), Type::VOID, loc)
    }
}
