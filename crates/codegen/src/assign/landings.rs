//! Calls that an exception comes back to.
//!
//! The unwinder restores what a return would, so the stub that it lands in need know nothing of
//! which value is where.

use planum_ir::{Op, Value};

use super::{Emitter, Selector};
use crate::handlers::{Handlers, Site};
use crate::machine::{Entry, Label};
use crate::regs::Width;

#[derive(Clone, Copy)]
pub(super) struct Landing {
    start: Label,
    end: Label,
    stub: Label,
    action: Option<usize>,
}

impl<M: Selector> Emitter<'_, M> {
    /// Emits a call, in a function that has exceptions.
    #[cold]
    pub(super) fn call_with_landing(&mut self, call: Value) {
        let Op::Call { sig, .. } = *self.func.op(call) else {
            unreachable!("the instruction is a call")
        };
        let Some(action) = self.lowered.placements[sig]
            .as_ref()
            .and_then(|placement| placement.landing)
        else {
            return M::select(self, call);
        };
        let [start, end, stub] = [(); 3].map(|()| self.new_label());
        self.machine.bind(start, Entry::Plain);
        M::select(self, call);
        self.machine.bind(end, Entry::Plain);
        self.storage.landings.push(Landing {
            start,
            end,
            stub,
            action,
        });
    }

    pub(super) fn emit_landings(&mut self) {
        let (Some((slot, _)), Some(regs)) = (&self.lowered.exceptions, M::EXCEPTION) else {
            return;
        };
        let word = self.func.target.pointer_bytes() as i32;
        let places = [0, word].map(|offset| self.slot_address(*slot, offset));
        for index in 0..self.storage.landings.len() {
            let Landing { end, stub, .. } = self.storage.landings[index];
            self.machine.bind(stub, Entry::Indirect);
            self.mark_without_variables();
            for (place, reg) in places.into_iter().zip(regs) {
                self.machine.spill(place, reg, Width::Word);
            }
            self.machine.jump(end);
        }
    }

    /// Once the machine has finished the function.
    pub(super) fn handlers(&self) -> Option<Box<Handlers>> {
        if self.storage.landings.is_empty() {
            return None;
        }
        let (_, handlers) = self.lowered.exceptions.as_ref()?;
        let mut handlers = handlers.clone();
        let offset = |label| self.machine.label_offset(label);
        for &Landing {
            start,
            end,
            stub,
            action,
        } in &self.storage.landings
        {
            handlers.sites.push(Site {
                code: offset(start)..offset(end),
                landing: offset(stub),
                action,
            });
        }
        Some(handlers)
    }
}
