//! Leaving guarded scopes: cleanups, and giving stack back.
//!
//! All jumps to one place share the code for the guards that they leave, as a chain of blocks from
//! the innermost guard outward. So `n` cleanups and `n` returns take code in proportion to `n`.

use planum_base::Loc;
use planum_ir::{self as ir, CallFlags, Clause, Intrinsic, Likely, SigRef, Signature, Value};
use smallvec::SmallVec;

use super::function::FunctionLowering;
use crate::tree::{GuardId, GuardKind, LabelId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exit {
    Label(LabelId),
    Return,
    /// On the way out with an exception.
    Unwind,
}

impl FunctionLowering<'_, '_, '_> {
    /// At the end of a block, whether or not control falls out of it.
    pub fn end_scope(&mut self, from: Option<GuardId>, to: Option<GuardId>, loc: Loc) {
        if self.live {
            self.at(loc);
            for guard in self.tree.guards_between(from, to) {
                self.leave_guard(guard);
            }
        }
        if self.protected.is_some() {
            self.protected = self.cleanup_around(to);
        }
    }

    fn cleanup_around(&self, guard: Option<GuardId>) -> Option<GuardId> {
        let mut around = std::iter::successors(guard, |&guard| self.tree[guard].parent);
        around.find(|&guard| matches!(self.tree[guard].kind, GuardKind::Cleanup(_)))
    }

    /// Makes an exception come back to a call.
    #[cold]
    pub fn add_cleanup_clause(
        &mut self,
        args: &mut SmallVec<[Value; 8]>,
        signature: &mut Signature,
    ) {
        let personality = self.unit.runtime_function("__gcc_personality_v0");
        let clauses = [Clause::Catch(Some(personality)), Clause::Cleanup];
        signature.add_clauses(args.len(), clauses.len());
        args.extend(clauses.map(|clause| self.b.intern(clause.to_op(), ir::Type::Ptr)));
    }

    /// Runs after such a call, which lies within the cleanup of `guard`.
    #[cold]
    pub fn leave_if_unwound(&mut self, guard: GuardId) {
        if self
            .landing_pads
            .last()
            .is_none_or(|&(latest, _)| latest != guard)
        {
            let pad = self.new_block();
            self.landing_pads.push((guard, pad));
        }
        let (_, pad) = self.landing_pads[self.landing_pads.len() - 1];
        let has_unwound = self.b.intrinsic(ir::Type::I1, Intrinsic::Unwound, &[]);
        let next = self.new_block();
        self.branch_on(has_unwound, pad, next, Likely::Otherwise);
        self.enter(next);
    }

    pub fn finish_landing_pads(&mut self) {
        self.protected = None;
        for (guard, pad) in std::mem::take(&mut self.landing_pads) {
            if !self.enter(pad) {
                continue;
            }
            let exception = self
                .b
                .intrinsic(ir::Type::Ptr, Intrinsic::TakeException, &[]);
            let exception = self.exit_through(Some(guard), Exit::Unwind, Some(exception));
            if self.live {
                let resume = self.unit.runtime_function("_Unwind_Resume");
                let resume = self.b.global_address(resume, 0);
                self.b.call(
                    ir::Type::Void,
                    resume,
                    exception.as_slice(),
                    SigRef::PLAIN,
                    CallFlags::empty(),
                );
                self.unreachable();
            }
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
            Exit::Return | Exit::Unwind => None,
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
            GuardKind::Cleanup(_) => true,
            _ if exit == Exit::Unwind => false,
            GuardKind::VariableArray(_) => true,
            GuardKind::Storage(storage) => self.has_markers(storage) && exit != Exit::Return,
            GuardKind::VariablyModified | GuardKind::StatementExpression => false,
        }
    }

    fn leave_guard(&mut self, guard: GuardId) {
        match self.tree[guard].kind {
            GuardKind::Cleanup(call) => {
                // If it throws, only those around it are still to run.
                let protected = self.protected;
                self.protected =
                    protected.and_then(|_| self.cleanup_around(self.tree[guard].parent));
                self.discard(call);
                self.protected = protected;
            }
            GuardKind::VariableArray(mark) => {
                let place = self.local_place(mark);
                let mark = self.load(&place);
                self.b
                    .intrinsic(ir::Type::Void, Intrinsic::StackRestore, &[mark]);
                self.await_escapes();
            }
            GuardKind::Storage(storage) => self.mark_storage(storage, Intrinsic::LifetimeEnd),
            GuardKind::VariablyModified | GuardKind::StatementExpression => {}
        }
    }
}
