//! One vector loop.

use planum_ir::*;

use super::Plan;
use super::members::{Members, Span};
use super::streams::{Streams, Window};
use super::turn::{Carried, Recurrence};
use crate::body::Body;
use crate::vector::{
    Address, Arithmetic, Carry, Emitter, Node, Partial, Parts, Reduction, Sign, Writer,
};

#[derive(Clone, Copy)]
pub struct Shape {
    pub lanes: u32,
    /// How many times the vector code is repeated in the loop.
    pub copies: u32,
}

impl Shape {
    pub fn turns(self) -> i64 {
        (self.lanes * self.copies).into()
    }
}

/// How far the loop has got.
#[derive(Clone)]
pub struct Progress {
    /// How many turns are done.
    pub turns: Value,
    /// The scalar for each carried value.
    pub carried: Vec<Value>,
}

/// A vector loop whose instructions lie in no block yet.
struct Draft<'p, 'b, 'a> {
    emitter: Emitter<'p, 'b, 'a>,
    streams: &'p Streams,
    carried: &'p [Carried],
    members: Option<&'p Members>,
    /// The first lane stands for the latest turn, so that loops which count down reverse nothing.
    is_backward: bool,
    /// The number of the first turn that the present vectors stand for.
    index: Value,
    /// Where each stream is in that turn.
    pointers: Vec<Value>,
    /// What must be computed, in this order.
    roots: Vec<Value>,
    carries: Vec<Carry>,
    /// For each carried value that is a previous one: its parameter, which all copies share.
    previous: Vec<Option<Carry>>,
    /// What each carried value is after the last copy so far: the parts of a total, or the last
    /// vector of a previous value.
    results: Vec<Vec<Partial>>,
}

impl Plan<'_> {
    /// What one copy costs. `hoists` says whether fixed work is free.
    pub(super) fn price(&mut self, body: &mut Body, lanes: u32, hoists: bool) -> Option<u32> {
        let start = Progress {
            turns: body.size(0),
            carried: self
                .turn
                .carried
                .iter()
                .map(|carried| body.undef(carried.ty))
                .collect(),
        };
        let draft = self.draft(body, Shape { lanes, copies: 1 }, &start, hoists)?;
        let out = &draft.emitter.out;
        out.cost(&out.schedule(&draft.roots))
    }

    /// Makes a loop that runs until `end` turns are done, and leaves the cursor after it.
    pub(super) fn add_stage(
        &mut self,
        body: &mut Body,
        shape: Shape,
        start: &Progress,
        end: Value,
    ) -> Progress {
        let draft = self.draft(body, shape, start, true);
        draft
            .expect("the shape has a price")
            .place(shape, start, end)
    }

    fn draft<'p, 'b, 'a>(
        &'p mut self,
        body: &'b mut Body<'a>,
        shape: Shape,
        start: &Progress,
        hoists: bool,
    ) -> Option<Draft<'p, 'b, 'a>> {
        let is_previous = |carried: &Carried| matches!(carried.recurrence, Recurrence::Previous(_));
        let is_backward = self.streams.streams.values().all(|stream| stream.step <= 0)
            && !self.turn.carried.iter().any(is_previous);
        let mut out = Writer::new(body, self.machine, shape.lanes, hoists);
        let index = out.make(Op::Param, out.body.index_type());
        let streams = self.streams.streams.values();
        let pointers = streams.map(|stream| out.step_pointer(stream.start, index, stream.step));
        let mut draft = Draft {
            pointers: pointers.collect(),
            emitter: Emitter::new(&mut self.turn.graph, out),
            streams: &self.streams,
            carried: &self.turn.carried,
            members: self.members.as_ref(),
            is_backward,
            index,
            roots: Vec::new(),
            carries: Vec::new(),
            previous: vec![None; self.turn.carried.len()],
            results: vec![Vec::new(); self.turn.carried.len()],
        };
        for copy in 0..shape.copies {
            draft.add_copy((copy * shape.lanes).into(), start)?;
        }
        draft.carry_ramps(shape, start)?;
        draft.carries.extend(draft.previous.iter().flatten());
        Some(draft)
    }
}

/// The work of the loop.
impl Draft<'_, '_, '_> {
    fn add_copy(&mut self, first_turn: i64, start: &Progress) -> Option<()> {
        if let Some(members) = self.members {
            let span = Span {
                streams: self.streams,
                pointers: &self.pointers,
                first_turn,
            };
            self.roots.extend(members.emit(&mut self.emitter, &span)?);
            return Some(());
        }
        let turns = self.turns_of_lanes(first_turn);
        let body = &mut *self.emitter.out.body;
        let leads: Vec<Value> = turns.iter().map(|&turn| body.size(turn)).collect();
        let lead = self.emitter.graph.scalars(body, &leads)?;
        self.emitter.start_turns(lead);
        for window in &self.streams.loads {
            self.load(window, first_turn)?;
        }
        for (number, carried) in self.carried.iter().enumerate() {
            match carried.recurrence {
                Recurrence::Total(reduction) => self.add_to_total(number, reduction)?,
                Recurrence::Previous(next) => self.shift_in(number, next, start.carried[number])?,
            }
        }
        let mut stores = Parts::new();
        for window in &self.streams.stores {
            stores.extend(self.store(window, first_turn)?);
        }
        self.roots.extend(stores);
        Some(())
    }

    fn turns_of_lanes(&self, first_turn: i64) -> Vec<i64> {
        let turns = first_turn..first_turn + i64::from(self.emitter.out.lanes);
        if self.is_backward {
            turns.rev().collect()
        } else {
            turns.collect()
        }
    }

    fn address(&self, window: &Window, turn: i64) -> Address {
        Address {
            base: self.pointers[window.stream.index()],
            offset: window.offset + turn * self.streams.streams[window.stream].step,
            access: window.access,
            pinned_before: None,
        }
    }

    /// The lowest address of a dense window in these turns, and whether the lanes must be reversed.
    fn span(&self, window: &Window, first_turn: i64) -> (Address, bool) {
        let descends = self.streams.streams[window.stream].step < 0;
        let later_turns = i64::from(self.emitter.out.lanes) - 1;
        let lowest_turn = first_turn + i64::from(descends) * later_turns;
        (
            self.address(window, lowest_turn),
            descends != self.is_backward,
        )
    }

    fn load(&mut self, window: &Window, first_turn: i64) -> Option<()> {
        if !self.streams.is_dense(window) {
            let turns = self.turns_of_lanes(first_turn).into_iter();
            let addresses: Vec<Address> = turns.map(|turn| self.address(window, turn)).collect();
            let out = &mut self.emitter.out;
            let load = |&from: &Address| out.load(window.lane.ty(), from, 0);
            let scalars: Vec<Value> = addresses.iter().map(load).collect();
            let parts = out.build(window.lane, &scalars);
            self.emitter.supply(window.fields[0], parts);
            return Some(());
        }
        let (from, is_reversed) = self.span(window, first_turn);
        let fields = match window.fields[..] {
            [only] if !is_reversed => {
                self.emitter.supply_from_memory(only, from);
                return Some(());
            }
            [_] => vec![self.emitter.out.load_parts(window.lane, from)],
            _ => self
                .emitter
                .out
                .load_members(window.lane, window.fields.len() as u32, from)?,
        };
        for (&input, parts) in window.fields.iter().zip(fields) {
            let parts = self.in_order(parts, is_reversed);
            self.emitter.supply(input, parts);
        }
        Some(())
    }

    fn in_order(&mut self, parts: Parts, is_reversed: bool) -> Parts {
        if is_reversed {
            self.emitter.out.reverse(&parts)
        } else {
            parts
        }
    }

    /// The stored vectors become roots at once, so that all loads come before any of the stores.
    fn store(&mut self, window: &Window, first_turn: i64) -> Option<Parts> {
        if !self.streams.is_dense(window) {
            return self.scatter(window, first_turn);
        }
        let (to, is_reversed) = self.span(window, first_turn);
        let mut fields = Vec::new();
        for &node in &window.fields {
            let parts = self.emitter.lanes(node, window.lane)?;
            fields.push(self.in_order(parts, is_reversed));
        }
        let out = &mut self.emitter.out;
        let vectors = match &fields[..] {
            [only] => only.clone(),
            _ => out.interleave(&fields)?,
        };
        self.roots.extend_from_slice(&vectors);
        let bytes = out.lanes * window.lane.bytes() * fields.len() as u32;
        Some(out.store_parts(&vectors, bytes, to))
    }

    fn scatter(&mut self, window: &Window, first_turn: i64) -> Option<Parts> {
        let parts = self.emitter.lanes(window.fields[0], window.lane)?;
        self.roots.extend_from_slice(&parts);
        let per_part = self.emitter.out.lanes_per_part(window.lane);
        let mut stores = Parts::new();
        for (lane, turn) in (0..).zip(self.turns_of_lanes(first_turn)) {
            let to = self.address(window, turn);
            let out = &mut self.emitter.out;
            let scalar = out.extract(parts[(lane / per_part) as usize], lane % per_part);
            stores.push(out.store(scalar, to, 0));
        }
        Some(stores)
    }

    /// Each copy has totals of its own, so that none waits for another.
    fn add_to_total(&mut self, number: usize, reduction: Reduction) -> Option<()> {
        for partial in reduction.partials(&mut self.emitter)? {
            let first = reduction.identity(&mut self.emitter, partial)?;
            let out = &mut self.emitter.out;
            let param = out.make(Op::Param, out.body.ty(first));
            let next = reduction.combine(out, param, partial);
            self.roots.push(next);
            self.carries.push(Carry { param, first, next });
            let total = Partial {
                vector: next,
                ..partial
            };
            reduction.merge(out, total, &mut self.results[number]);
        }
        Some(())
    }

    /// Supplies a value of the turn before: the lanes of `next`, moved up by one.
    fn shift_in(&mut self, number: usize, next: Node, scalar: Value) -> Option<()> {
        let Carried { input, ty, .. } = self.carried[number];
        let lane = self.emitter.own_lane(input);
        let next = match ty {
            Type::I1 => self.emitter.graph.as_mask(next),
            _ => next,
        };
        let parts = self.emitter.lanes(next, lane)?;
        let out = &mut self.emitter.out;
        let shape = out.part_type(lane);
        let last = Partial {
            vector: parts[parts.len() - 1],
            lanes: out.lanes_per_part(lane),
            sign: Sign::Signed,
        };
        let carry = self.previous[number].get_or_insert_with(|| {
            let param = out.make(Op::Param, Type::Vector(shape));
            Carry {
                param,
                first: out.splat(shape, scalar),
                next: param,
            }
        });
        let mut before = std::mem::replace(&mut carry.next, last.vector);
        let mut shifted = Parts::new();
        for part in parts {
            let later = shape.lanes()..2 * shape.lanes() - 1;
            shifted.push(out.shuffle(before, part, [last.lanes - 1].into_iter().chain(later)));
            before = part;
        }
        self.emitter.supply(input, shifted);
        self.roots.push(last.vector);
        self.results[number] = vec![last];
        Some(())
    }

    fn carry_ramps(&mut self, shape: Shape, start: &Progress) -> Option<()> {
        let emitter = &mut self.emitter;
        let turns_done = emitter.graph.uniform(emitter.out.body, start.turns)?;
        for (step, param) in std::mem::take(&mut emitter.ramps) {
            let lane = emitter.out.shape(param).lane;
            let first = emitter.graph.arithmetic(Arithmetic::Mul, step, turns_done);
            let first = emitter.lanes(first, lane)?[0];
            let stride = emitter
                .graph
                .arithmetic_imm(Arithmetic::Mul, step, shape.turns().into());
            let stride = emitter.lanes(stride, lane)?[0];
            let next = emitter.out.binary(BinaryOp::Add, param, stride);
            self.roots.push(next);
            self.carries.push(Carry { param, first, next });
        }
        Some(())
    }
}

/// The blocks of the loop.
impl Draft<'_, '_, '_> {
    fn place(mut self, shape: Shape, start: &Progress, end: Value) -> Progress {
        let out = &mut self.emitter.out;
        let preheader = out.body.block;
        let header = out.body.new_block();
        let after = out.body.new_block();
        let mut firsts = vec![start.turns];
        firsts.extend(self.carries.iter().map(|carry| carry.first));
        out.place(&out.schedule(&firsts), None);
        out.body.move_into(header);
        out.body.attach_param(header, self.index);
        for carry in &self.carries {
            out.body.attach_param(header, carry.param);
        }
        out.place(&out.schedule(&self.roots), Some(preheader));
        let body = &mut *out.body;
        let mut nexts = vec![body.binary_imm(BinaryOp::Add, self.index, shape.turns())];
        nexts.extend(self.carries.iter().map(|carry| carry.next));
        let all_turns = body.as_int(end).zip(body.as_int(start.turns));
        if all_turns.is_some_and(|(end, start)| end - start == shape.turns()) {
            body.jump(after, &[]);
        } else {
            let goes_on = body.compare(IntCond::Ne, nexts[0], end);
            body.branch_with(goes_on, [(header, &nexts), (after, &[])], Likely::Unknown);
        }
        body.move_into(preheader);
        body.jump(header, &firsts);
        body.move_into(after);
        let carried = (0..self.carried.len()).map(|number| self.scalar_after(number, start));
        Progress {
            turns: end,
            carried: carried.collect(),
        }
    }

    fn scalar_after(&mut self, number: usize, start: &Progress) -> Value {
        let Carried { ty, recurrence, .. } = self.carried[number];
        let mut scalar = start.carried[number];
        for &partial in &self.results[number] {
            let out = &mut self.emitter.out;
            let lane = match recurrence {
                Recurrence::Total(reduction) => reduction.fold(out, partial),
                Recurrence::Previous(_) => out.extract(partial.vector, partial.lanes - 1),
            };
            out.place(&out.schedule(&[lane]), None);
            scalar = match recurrence {
                Recurrence::Total(reduction) => {
                    reduction.apply(self.emitter.graph, out.body, scalar, lane, partial.sign)
                }
                Recurrence::Previous(_) if ty == Type::I1 => out.body.cast(CastOp::Trunc, lane, ty),
                Recurrence::Previous(_) => out.body.bitcast(lane, ty),
            };
        }
        scalar
    }
}
