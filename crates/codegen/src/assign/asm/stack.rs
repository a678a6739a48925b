//! Operands of inline assembly on a stack of registers, such as the x87 has.
//!
//! The stack is empty between instructions. The inputs are pushed just before the statement. It
//! pops those that are tied to an output or named as clobbered, and pushes its outputs; whatever it
//! leaves is popped after it.

use planum_ir::{AsmRole, Value};

use super::{AsmDialect, AsmPlace, Request};
use crate::Emitter;

const DEEPEST: usize = 8;

/// How a machine names and reaches its register stack.
pub struct AsmStack<M> {
    /// The constraint letters for the top of the stack, for the place below that, and for any
    /// place.
    pub letters: [char; 3],
    /// The depth that a register's name stands for.
    pub depth_named: fn(&str) -> Option<u8>,
    pub push: fn(&mut Emitter<'_, M>, Value),
    /// Pops into a value, or else into nothing.
    pub pop: fn(&mut Emitter<'_, M>, Option<Value>),
}

/// What is on the stack before a statement and after it, from the top down.
#[derive(Default)]
pub(super) struct StackUse {
    before: Vec<Value>,
    after: Vec<Option<Value>>,
}

impl<M: AsmDialect> AsmStack<M> {
    /// Gives a place to each operand that can go nowhere but on the stack.
    pub(super) fn place(
        &self,
        requests: &mut [Request<'_>],
        clobbers: &[String],
    ) -> Result<StackUse, String> {
        let wants = |request: &Request<'_>, letter: char| {
            request.place.is_none()
                && request.allowed.is_empty()
                && request.ty.is_float()
                && request.operand.constraint.contains(letter)
        };
        let [top, second, any] = self.letters;
        for (depth, letter) in [(0, top), (1, second)] {
            for request in requests.iter_mut().filter(|request| wants(request, letter)) {
                request.place = Some(AsmPlace::Stacked(depth));
            }
        }
        for at in 0..requests.len() {
            if let AsmRole::Tied(output) = requests[at].operand.role {
                requests[at].place = requests[usize::from(output)].place;
            }
        }
        let fixed = stacked(requests, Side::Inputs).count() as u8;
        let free = requests
            .iter_mut()
            .filter(|request| request.operand.role == AsmRole::Input && wants(request, any));
        for (depth, request) in (fixed..).zip(free) {
            request.place = Some(AsmPlace::Stacked(depth));
        }

        let inputs = from_the_top(requests, Side::Inputs)?;
        let outputs = from_the_top(requests, Side::Outputs)?;
        let is_popped = |depth: usize, input: &Request<'_>| {
            matches!(input.operand.role, AsmRole::Tied(_))
                || clobbers
                    .iter()
                    .any(|name| (self.depth_named)(name) == Some(depth as u8))
        };
        let left = inputs
            .iter()
            .enumerate()
            .filter(|&(depth, input)| !is_popped(depth, input))
            .map(|_| None);
        Ok(StackUse {
            before: inputs.iter().filter_map(|input| input.value).collect(),
            after: outputs
                .iter()
                .map(|output| output.value)
                .chain(left)
                .collect(),
        })
    }

    pub(super) fn fill(&self, emitter: &mut Emitter<'_, M>, contents: &StackUse) {
        for &value in contents.before.iter().rev() {
            (self.push)(emitter, value);
        }
    }

    pub(super) fn empty(&self, emitter: &mut Emitter<'_, M>, contents: &StackUse) {
        for &value in &contents.after {
            let value = value.filter(|&value| emitter.is_used(value));
            (self.pop)(emitter, value);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Inputs,
    Outputs,
}

fn stacked<'r, 'a>(
    requests: &'r [Request<'a>],
    side: Side,
) -> impl Iterator<Item = (u8, &'r Request<'a>)> {
    let on_side = move |request: &&Request<'_>| request.is_output() == (side == Side::Outputs);
    requests
        .iter()
        .filter(on_side)
        .filter_map(|request| match request.place {
            Some(AsmPlace::Stacked(depth)) => Some((depth, request)),
            _ => None,
        })
}

fn from_the_top<'r, 'a>(
    requests: &'r [Request<'a>],
    side: Side,
) -> Result<Vec<&'r Request<'a>>, String> {
    let mut found: Vec<_> = stacked(requests, side).collect();
    found.sort_by_key(|&(depth, _)| depth);
    if found.len() > DEEPEST
        || !found
            .iter()
            .map(|&(depth, _)| usize::from(depth))
            .eq(0..found.len())
    {
        return Err(
            "the operands of 'asm' must lie together at the top of the register stack".into(),
        );
    }
    Ok(found.into_iter().map(|(_, request)| request).collect())
}
