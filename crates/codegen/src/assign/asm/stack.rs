//! Operands of inline assembly on a stack of registers, such as the x87 has.
//!
//! The stack is empty between instructions. The inputs are pushed just before the statement. It
//! pops those that are tied to an output or named as clobbered, and pushes its outputs; whatever it
//! leaves is popped after it.

use planum_ir::{AsmRole, Value};

use super::{AsmDialect, AsmPlace, Request};
use crate::assign::Emitter;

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
        self.choose_depths(requests);
        let inputs = from_the_top(requests, |request| !request.is_output())?;
        let outputs = from_the_top(requests, Request::is_output)?;
        let mut after: Vec<_> = outputs.iter().map(|output| Some(output.value)).collect();
        for (depth, input) in (0..).zip(&inputs) {
            let names_it = |name: &String| (self.depth_named)(name) == Some(depth);
            let is_tied = matches!(input.part.role, AsmRole::Tied(_));
            if !is_tied && !clobbers.iter().any(names_it) {
                after.push(None);
            }
        }
        let before = inputs.iter().map(|input| input.value).collect();
        Ok(StackUse { before, after })
    }

    fn choose_depths(&self, requests: &mut [Request<'_>]) {
        let wants = |request: &Request<'_>, letter: char| {
            request.place.is_none()
                && request.allowed.is_empty()
                && request.ty.is_float()
                && request.constraint.contains(letter)
        };
        let [top, second, any] = self.letters;
        for (depth, letter) in [(0, top), (1, second)] {
            for request in requests.iter_mut().filter(|request| wants(request, letter)) {
                request.place = Some(AsmPlace::Stacked(depth));
            }
        }
        for at in 0..requests.len() {
            if let Some(output) = requests[at].tied_to(requests) {
                requests[at].place = requests[output].place;
            }
        }
        let inputs = requests.iter().filter(|request| !request.is_output());
        let mut depth = inputs.filter_map(depth_of).count() as u8;
        for request in requests {
            if request.part.role == AsmRole::Input && wants(request, any) {
                request.place = Some(AsmPlace::Stacked(depth));
                depth += 1;
            }
        }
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

fn depth_of(request: &Request<'_>) -> Option<u8> {
    match request.place? {
        AsmPlace::Stacked(depth) => Some(depth),
        _ => None,
    }
}

/// Those of the chosen operands that are on the stack.
fn from_the_top<'a>(
    requests: &[Request<'a>],
    is_chosen: impl Fn(&Request<'a>) -> bool,
) -> Result<Vec<Request<'a>>, String> {
    let mut found = requests.to_vec();
    found.retain(|request| is_chosen(request) && depth_of(request).is_some());
    found.sort_by_key(depth_of);
    let has_no_gap = found.iter().filter_map(depth_of).eq(0..found.len() as u8);
    if found.len() > DEEPEST || !has_no_gap {
        let message = "the operands of 'asm' must lie together at the top of the register stack";
        return Err(message.into());
    }
    Ok(found)
}
