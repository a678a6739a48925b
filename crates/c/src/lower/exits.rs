//! Leaving guarded scopes: cleanups, and giving stack back.
//!
//! All jumps to one place share the code for the guards that they leave, as a chain of blocks from
//! the innermost guard outward. So `n` cleanups and `n` returns take code in proportion to `n`.

use planum_ir::{self as ir, Intrinsic, Value};

use super::function::FunctionLowering;
use crate::tree::{GuardId, GuardKind, LabelId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exit {
    Label(LabelId),
    Return,
}

impl FunctionLowering<'_, '_, '_> {
    /// At the end of a block, where control falls out of it.
    pub fn leave_guards(&mut self, from: Option<GuardId>, to: Option<GuardId>) {
        for guard in self.tree.guards_between(from, to) {
            self.leave_guard(guard);
        }
    }

    /// Leaves the guards between `from` and an exit, and gives the result that is to be returned.
    /// Control is dead afterwards if it has joined an earlier jump to the same exit.
    pub fn exit_through(
        &mut self,
        from: Option<GuardId>,
        exit: Exit,
        mut result: Option<Value>,
    ) -> Option<Value> {
        let to = match exit {
            Exit::Label(label) => self.tree[label].guard,
            Exit::Return => None,
        };
        for guard in self.tree.guards_between(from, to) {
            if !self.live {
                break;
            }
            if !self.has_exit_code(guard, exit) {
                continue;
            }
            if let Some(&block) = self.scratch.exits.get(&(guard, exit)) {
                self.goto(block, result.as_slice());
                break;
            }
            let block = self.new_block();
            self.scratch.exits.insert((guard, exit), block);
            self.goto(block, result.as_slice());
            self.enter(block);
            result = result.map(|value| {
                let ty = self.b.ty(value);
                self.b.add_param(block, ty)
            });
            self.leave_guard(guard);
        }
        result
    }

    fn has_exit_code(&self, guard: GuardId, exit: Exit) -> bool {
        match self.tree[guard].kind {
            GuardKind::Cleanup(_) | GuardKind::VariableArray(_) => true,
            GuardKind::Storage(storage) => self.has_markers(storage) && exit != Exit::Return,
            GuardKind::VariablyModified | GuardKind::StatementExpression => false,
        }
    }

    fn leave_guard(&mut self, guard: GuardId) {
        match self.tree[guard].kind {
            GuardKind::Cleanup(call) => self.discard(call),
            GuardKind::VariableArray(mark) => {
                let place = self.local_place(mark);
                let mark = self.load(&place);
                self.b
                    .intrinsic(ir::Type::Void, Intrinsic::StackRestore, &[mark]);
            }
            GuardKind::Storage(storage) => self.mark_storage(storage, Intrinsic::LifetimeEnd),
            GuardKind::VariablyModified | GuardKind::StatementExpression => {}
        }
    }
}
