//! The builtins that reach into a machine's registers, by assembly from its target's record.

use planum_ir::{AsmOperand, AsmRole, InlineAsm, Intrinsic};

use super::Checker;
use super::builtin_table::BuiltinCall;
use crate::report::Checked;
use crate::tree::{Asm, ExprId, ExprKind};
use crate::types::Type;

fn in_any_register(role: AsmRole) -> Vec<AsmOperand> {
    let constraint = "r".into();
    vec![AsmOperand { role, constraint }]
}

impl Checker<'_> {
    pub(super) fn thread_pointer(&mut self, call: BuiltinCall<'_>) -> Checked<ExprId> {
        let Some(template) = self.target.record().inline_assembly.reads_thread_pointer else {
            bail!(
                self,
                call.loc,
                "'{}' is not supported",
                self.name(call.name)
            );
        };
        let asm = InlineAsm {
            template: template.into(),
            operands: in_any_register(AsmRole::Output { early: false }),
            ..InlineAsm::default()
        };
        let local = self.temporary(Type::VOID_POINTER, call.loc);
        let pointer = self.node(ExprKind::Local(local), Type::VOID_POINTER, call.loc);
        let operands = vec![pointer];
        let read = self.asm_expression(Asm { asm, operands }, call.loc);
        let value = self.first_of(&[pointer]);
        Ok(self.sequence(read, value))
    }

    /// `__builtin_unwind_init` makes the function save all that its callers keep in registers, so
    /// that a garbage collector finds it on the stack.
    pub(super) fn save_all_registers(&mut self, call: BuiltinCall<'_>) -> Checked<ExprId> {
        let Some(names) = self.target.record().inline_assembly.preserved_registers else {
            bail!(
                self,
                call.loc,
                "'{}' is not supported",
                self.name(call.name)
            );
        };
        let asm = InlineAsm {
            operands: in_any_register(AsmRole::Input),
            clobbers: names.split(' ').map(String::from).collect(),
            clobbers_memory: true,
            volatile: true,
            ..InlineAsm::default()
        };
        // The frame pointer cannot be clobbered, but it is saved once it is in use.
        let frame = self.intrinsic(Intrinsic::FrameAddress, &[], Type::VOID_POINTER, call.loc);
        let operands = vec![frame];
        Ok(self.asm_expression(Asm { asm, operands }, call.loc))
    }
}
