//! Making calls and terminators.

use super::{Builder, Subject};
use crate::{
    Block, CallFlags, Case, Edge, EdgeId, Intrinsic, Likely, Op, Routine, SigRef, Type, Value,
};

impl<F: Subject> Builder<F> {
    #[inline]
    pub fn call(
        &mut self,
        result: Type,
        callee: Value,
        args: &[Value],
        sig: SigRef,
        flags: CallFlags,
    ) -> Value {
        let args = self.write().make_list(args);
        self.push(
            Op::Call {
                callee,
                args,
                sig,
                flags,
            },
            result,
        )
    }

    pub fn call_routine(&mut self, result: Type, routine: Routine, args: &[Value]) -> Value {
        let callee = self.intern(Op::Routine(routine), Type::Ptr);
        self.call(result, callee, args, SigRef::PLAIN, CallFlags::empty())
    }

    pub fn intrinsic(&mut self, result: Type, kind: Intrinsic, args: &[Value]) -> Value {
        let args = self.write().make_list(args);
        self.push(Op::Intrinsic { kind, args }, result)
    }

    #[inline]
    pub fn jump(&mut self, target: Block, args: &[Value]) -> EdgeId {
        let edge = self.write().make_edge(target, args);
        self.push(Op::Jump(edge), Type::Void);
        edge
    }

    /// A branch to blocks that have no parameters.
    #[inline]
    pub fn branch(&mut self, cond: Value, then: Block, otherwise: Block, likely: Likely) -> Value {
        let edges = self.write().make_edges([then, otherwise].map(Edge::to));
        self.push(
            Op::Branch {
                cond,
                edges,
                likely,
            },
            Type::Void,
        )
    }

    /// A branch whose two ways each have a block and its arguments.
    pub fn branch_with(
        &mut self,
        cond: Value,
        ways: [(Block, &[Value]); 2],
        likely: Likely,
    ) -> Value {
        let func = self.write();
        let ways = ways.map(|(target, args)| Edge {
            target,
            args: func.make_list(args),
        });
        let edges = func.make_edges(ways);
        self.push(
            Op::Branch {
                cond,
                edges,
                likely,
            },
            Type::Void,
        )
    }

    /// A switch to blocks that have no parameters; the first of `targets` is the default.
    pub fn switch(&mut self, value: Value, cases: Vec<Case>, targets: &[Block]) -> Value {
        let edges = self
            .write()
            .make_edges(targets.iter().copied().map(Edge::to));
        let cases = self.write().cases.push(cases);
        self.push(
            Op::Switch {
                value,
                cases,
                edges,
            },
            Type::Void,
        )
    }

    #[inline]
    pub fn ret(&mut self, value: Option<Value>) -> Value {
        self.push(Op::Return(value), Type::Void)
    }
}
