//! What the emitter notes for a debugger.
//!
//! A *mark* is a place in the code whose offset the machine reports in the end. For lines alone one
//! goes wherever the position changes. If variables are in values, one goes before each instruction,
//! so that the trace can be laid beside the code.

use planum_ir::debug::{Meaning, Tracking};
use planum_ir::{Block, EntityRef, Op, Pos, SecondaryMap, Value};

use super::check::Event;
use super::{Emitter, Operand, Selector, stays};
use crate::abi::Place;
use crate::code::{DebugCode, PlacedCall, SlotLocation};
use crate::regs::Bank;
use crate::variables::{self, Container, Whereabouts};

#[derive(Default)]
pub(super) struct Marks {
    /// The position that the line table has come to.
    line: Pos,
    /// The block of the instruction that gave that position.
    block: Option<Block>,
    /// For each mark, the position whose variables hold there, which may be none.
    states: Vec<Pos>,
    /// Each call, with the mark that follows it and whether it is a tail call.
    calls: Vec<(Value, usize, bool)>,
}

fn has_values(tracking: &Tracking) -> bool {
    tracking
        .terms
        .values()
        .any(|term| matches!(term.meaning, Meaning::Value(_)))
}

impl<M: Selector> Emitter<'_, M> {
    pub(super) fn start_marks(&mut self) {
        let func = self.func;
        let follows = |tracking| self.plan.is_some() || has_values(tracking);
        self.storage.trace.is_for_debugger = func.tracking.as_deref().is_some_and(follows);
        if func.pos != Pos::NONE {
            self.storage.marks = Marks {
                line: func.pos,
                block: Some(func.entry()),
                states: vec![func.pos],
                calls: Vec::new(),
            };
        }
    }

    fn follows_values(&self) -> bool {
        M::KEEPS_ORDER && self.storage.trace.is_for_debugger
    }

    fn mark(&mut self, state: Pos) {
        self.machine.mark_line(self.storage.marks.line);
        if self.follows_values() {
            self.storage.marks.states.push(state);
            self.record(Event::Mark);
        }
    }

    pub(super) fn mark_instruction(&mut self, inst: Value) {
        let pos = self.func.pos_of(inst);
        let block = self.func.block_of(inst);
        let marks = &mut self.storage.marks;
        let is_new = pos != marks.line && pos != Pos::NONE;
        if pos != Pos::NONE {
            marks.line = pos;
            marks.block = block;
        }
        // The code before a block in the layout says nothing of the way into it.
        let state = if marks.block == block {
            marks.line
        } else {
            Pos::NONE
        };
        if is_new || self.follows_values() {
            self.mark(state);
        }
    }

    /// Marks the present place within an instruction.
    #[inline]
    pub(super) fn mark_for_debugger(&mut self) {
        if self.follows_values()
            && let Some(&state) = self.storage.marks.states.last()
        {
            self.mark(state);
        }
    }

    /// For code that stands apart from the blocks.
    pub(super) fn mark_without_variables(&mut self) {
        if self.follows_values() {
            self.mark(Pos::NONE);
        }
    }

    /// Runs after the code of an instruction, which may be a call or a return.
    pub(super) fn mark_transfer(&mut self, inst: Value) {
        match self.func.op(inst) {
            _ if !self.follows_values() => {}
            Op::Return(_) => self.record(Event::Leave),
            Op::Call { .. } => {
                if self.has_returned {
                    self.record(Event::Leave);
                }
                let marks = &mut self.storage.marks;
                marks
                    .calls
                    .push((inst, marks.states.len(), self.has_returned));
                self.mark_for_debugger();
            }
            _ => {}
        }
    }

    /// Fills in all but the lines, once the machine has finished a function of this size.
    pub(super) fn describe(&self, debug: &mut DebugCode, size: u32) {
        let func = self.func;
        debug.positions = func.positions.clone();
        let Some(tracking) = &func.tracking else {
            return;
        };
        for (pos, site) in tracking.sites.iter() {
            debug.scopes[pos] = site.scope;
        }
        let mut whereabouts = Whereabouts {
            slots: self.slot_locations(),
            rounded_slots: &self.lowered.rounded_slots,
            stays: Default::default(),
            on_entry: Default::default(),
        };
        if !self.follows_values() {
            debug.variables = variables::locate(func, tracking, &whereabouts, &[]);
            return;
        }
        let marks = &self.storage.marks;
        let offsets: Vec<u32> = debug
            .lines
            .iter()
            .map(|&(offset, _)| offset)
            .chain([size])
            .collect();
        debug_assert_eq!(offsets.len(), marks.states.len() + 1);
        self.find_values(tracking, &offsets, &mut whereabouts);
        let runs = variables::runs(&marks.states, &offsets);
        debug.variables = variables::locate(func, tracking, &whereabouts, &runs);
        let calls = marks.calls.iter().filter_map(|&(call, mark, is_tail)| {
            self.describe_call(tracking, &whereabouts, call, offsets[mark], is_tail)
        });
        debug.calls = Some(calls.collect());
    }

    fn find_values(&self, tracking: &Tracking, offsets: &[u32], found: &mut Whereabouts<'_>) {
        let func = self.func;
        let arguments = self
            .storage
            .marks
            .calls
            .iter()
            .flat_map(|&(call, ..)| func.operands(call));
        let is_wanted: SecondaryMap<Value, bool> =
            variables::needed_values(func, tracking, arguments);
        let events = &self.storage.trace.events;
        let arrival = |param| self.place_on_arrival(param);
        let is_safe = |place| match place {
            Operand::Reg(reg) => self.usable.contains(reg),
            Operand::Frame(addr) => addr.area != crate::frame::Area::Outgoing,
        };
        for stay in stays::find(func, events, offsets, &is_wanted, &arrival, &is_safe) {
            let stays = found.stays.entry(stay.value).or_default();
            stays.push((stay.code, self.container(stay.place)));
        }
        for stays in found.stays.values_mut() {
            variables::make_disjoint(stays);
        }
        for event in events
            .iter()
            .take_while(|event| !matches!(event, Event::Mark))
        {
            if let Event::Define(param, Operand::Reg(reg)) = *event
                && reg.bank() == Bank::Int
            {
                found.on_entry.insert(param, M::dwarf_number(reg));
            }
        }
    }

    /// Where the edges into its block leave a parameter.
    fn place_on_arrival(&self, param: Value) -> Option<Operand> {
        let owner = self.plan.map_or(param, |plan| plan.leader(param));
        let slot = self.storage.uses.values[owner.index()]
            .spill
            .map(Operand::Frame);
        let place = self.info(param).home.map(Operand::Reg).or(slot);
        if self.is_used(param) { place } else { None }
    }

    fn container(&self, place: Operand) -> Container {
        match place {
            Operand::Frame(addr) => Container {
                place: self.machine.frame_location(addr),
                is_readable: true,
            },
            Operand::Reg(reg) => Container {
                place: SlotLocation::Register(M::dwarf_number(reg)),
                is_readable: reg.bank() == Bank::Int,
            },
        }
    }

    fn describe_call(
        &self,
        tracking: &Tracking,
        whereabouts: &Whereabouts<'_>,
        call: Value,
        return_offset: u32,
        is_tail: bool,
    ) -> Option<PlacedCall> {
        let func = self.func;
        let Op::Call {
            callee, args, sig, ..
        } = *func.op(call)
        else {
            return None;
        };
        let callee = match *func.op(callee) {
            Op::Global { global, offset: 0 } => Some(global),
            _ => None,
        };
        let in_call = return_offset.checked_sub(1)?;
        let mut arguments = Vec::new();
        self.lowered
            .place_args::<M>(func, sig, func.list(args), |arg, place| {
                if let Place::Reg(reg) = place
                    && reg.bank() == Bank::Int
                    && let Some(steps) =
                        variables::compute(func, tracking, whereabouts, arg, in_call)
                {
                    arguments.push((M::dwarf_number(reg), steps));
                }
            });
        let is_useful = is_tail || callee.is_some() && !arguments.is_empty();
        is_useful.then_some(PlacedCall {
            return_offset,
            callee,
            is_tail,
            arguments,
        })
    }
}
