//! Turns that do the same to each member of a struct, or that were unrolled by hand.
//!
//! ```text
//! to[i].x = from[i].x * a;  to[i].y = from[i].y * b;  to[i].z = from[i].z * c;
//! ```
//!
//! The members need not be taken apart. Four such turns are three vectors as they lie in memory,
//! whose factors are `a b c a`, `b c a b` and `c a b c`.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use planum_ir::*;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::evolution::Evolver;
use super::streams::{CellId, MAX_MEMBERS, Streams};
use crate::body::Body;
use crate::vector::{Address, Emitter, Node, Parts, are_same_operation, operand_columns};

/// Operands that can be swapped may pair up in more ways than a turn has instructions.
const MAX_STEPS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
struct StepId(u32);
entity_impl!(StepId);

/// One thing that is done for each member.
enum Step {
    /// The cell is that of the first member.
    Load(CellId),
    /// A value for each member, which no turn changes.
    Fixed(Vec<Value>),
    /// The instruction is that of the first member.
    Operation(Value, Vec<StepId>),
}

pub struct Members {
    count: u32,
    /// Each comes after its operands.
    steps: PrimaryMap<StepId, Step>,
    stores: Vec<(CellId, StepId)>,
}

struct Matcher<'m, 'c, 'a> {
    body: &'m Body<'a>,
    evolver: &'m Evolver<'c>,
    streams: &'m Streams,
    steps: PrimaryMap<StepId, Step>,
    known: FxHashMap<Vec<Value>, StepId>,
}

impl Members {
    /// For a turn that carries nothing to the next.
    pub fn find(
        body: &Body,
        evolver: &Evolver,
        streams: &Streams,
        candidate: &Candidate,
    ) -> Option<Members> {
        if candidate.blocks.len() != 1 {
            return None;
        }
        let stored = stored_values(body, streams, candidate);
        let first = stored.first()?.0;
        let count = streams.step_of(first) / i64::from(streams.cells[first].lane.bytes());
        if !(2..=MAX_MEMBERS).contains(&count) || stored.len() as i64 % count != 0 {
            return None;
        }
        let mut matcher = Matcher {
            body,
            evolver,
            streams,
            steps: PrimaryMap::new(),
            known: FxHashMap::default(),
        };
        let mut stores = Vec::new();
        for group in stored.chunks(count as usize) {
            let (cells, values): (Vec<CellId>, Vec<Value>) = group.iter().copied().unzip();
            stores.push((matcher.first_of_struct(&cells)?, matcher.step(values)?));
        }
        Some(Members {
            count: count as u32,
            steps: matcher.steps,
            stores,
        })
    }
}

/// What each store of a turn writes, in the order of memory.
fn stored_values(body: &Body, streams: &Streams, candidate: &Candidate) -> Vec<(CellId, Value)> {
    let of_store = |inst| match *body.op(inst) {
        Op::Store { value, .. } => Some((streams.cell_of[&inst], value)),
        _ => None,
    };
    let insts = candidate.insts(body).into_iter();
    let mut stored: Vec<_> = insts.filter_map(of_store).collect();
    stored.sort_by_key(|&(id, _)| (streams.cells[id].stream.index(), streams.cells[id].offset));
    stored
}

impl Matcher<'_, '_, '_> {
    /// The first of the cells, if they follow one another and fill the step of their stream.
    fn first_of_struct(&self, cells: &[CellId]) -> Option<CellId> {
        let first = &self.streams.cells[cells[0]];
        let bytes = i64::from(first.lane.bytes());
        let is_member = |(number, &id): (i64, &CellId)| {
            let cell = &self.streams.cells[id];
            (cell.stream, cell.ty) == (first.stream, first.ty)
                && cell.offset == first.offset + number * bytes
        };
        let fills_step = self.streams.step_of(cells[0]) == cells.len() as i64 * bytes;
        (fills_step && (0..).zip(cells).all(is_member)).then_some(cells[0])
    }

    /// The step that gives these values, one for each member.
    fn step(&mut self, values: Vec<Value>) -> Option<StepId> {
        if let Some(&known) = self.known.get(&values) {
            return Some(known);
        }
        if self.steps.len() >= MAX_STEPS {
            return None;
        }
        let fixed = |&value: &Value| self.evolver.fixed(self.body, value);
        let step = match values.iter().map(fixed).collect() {
            Some(fixed) => Step::Fixed(fixed),
            None if !are_same_operation(self.body, &values) => return None,
            None if matches!(self.body.op(values[0]), Op::Load { .. }) => self.load(&values)?,
            None => self.operation(&values)?,
        };
        let id = self.steps.push(step);
        self.known.insert(values, id);
        Some(id)
    }

    /// A vector turn loads before it stores, so no load may follow a store to its cell.
    fn load(&self, loads: &[Value]) -> Option<Step> {
        let cell_of = |load| self.streams.cell_of.get(load).copied();
        let cells: Vec<CellId> = loads.iter().map(cell_of).collect::<Option<_>>()?;
        let is_reloaded = |&id: &CellId| {
            let cell = &self.streams.cells[id];
            cell.first_store.is_some() && cell.last_load > cell.first_store
        };
        if cells.iter().any(is_reloaded) {
            return None;
        }
        self.first_of_struct(&cells).map(Step::Load)
    }

    fn operation(&mut self, values: &[Value]) -> Option<Step> {
        let columns = operand_columns(self.body, values).into_iter();
        let operands = columns.map(|column| self.step(column));
        Some(Step::Operation(values[0], operands.collect::<Option<_>>()?))
    }
}

/// Where the vectors of some turns lie.
pub struct Span<'s> {
    pub streams: &'s Streams,
    /// Where each stream is, `first_turn` turns before them.
    pub pointers: &'s [Value],
    pub first_turn: i64,
}

impl Span<'_> {
    fn address(&self, first_member: CellId, element: u32) -> Address {
        let cell = &self.streams.cells[first_member];
        let start = cell.offset + self.first_turn * self.streams.step_of(first_member);
        Address {
            base: self.pointers[cell.stream.index()],
            offset: start + i64::from(element * cell.lane.bytes()),
            access: Access::aligned(Align::BYTE),
            pinned_before: None,
        }
    }
}

impl Members {
    /// What must be computed for as many turns as there are lanes, in order: the stored vectors, and
    /// only then the stores.
    pub fn emit(&self, emitter: &mut Emitter, span: &Span) -> Option<Parts> {
        let lanes = emitter.out.lanes;
        let mut roots = Parts::new();
        let mut stores = Parts::new();
        for element in (0..self.count).map(|run| run * lanes) {
            let nodes = self.describe(emitter, span, element)?;
            for &(cell, step) in &self.stores {
                let lane = span.streams.cells[cell].lane;
                let parts = emitter.lanes(nodes[step]?, lane)?;
                let to = span.address(cell, element);
                stores.extend(emitter.out.store_parts(&parts, lanes * lane.bytes(), to));
                roots.extend(parts);
            }
        }
        roots.extend(stores);
        Some(roots)
    }

    /// A node for each step, whose first lane has this element.
    fn describe(
        &self,
        emitter: &mut Emitter,
        span: &Span,
        element: u32,
    ) -> Option<SecondaryMap<StepId, Option<Node>>> {
        let mut nodes = SecondaryMap::<StepId, Option<Node>>::new();
        for (id, step) in &self.steps {
            nodes[id] = match step {
                &Step::Load(cell) => {
                    let input = emitter.graph.input(span.streams.cells[cell].lane);
                    emitter.supply_from_memory(input, span.address(cell, element));
                    Some(input)
                }
                Step::Fixed(values) => repeat_in_lanes(emitter, values, element),
                Step::Operation(inst, operands) => {
                    let operands = operands.iter().map(|&operand| nodes[operand]);
                    let operands: Vec<Node> = operands.collect::<Option<_>>()?;
                    emitter.graph.operation(emitter.out.body, *inst, &operands)
                }
            };
        }
        Some(nodes)
    }
}

fn repeat_in_lanes(emitter: &mut Emitter, values: &[Value], element: u32) -> Option<Node> {
    if values.iter().all(|&value| value == values[0]) {
        return emitter.graph.uniform(emitter.out.body, values[0]);
    }
    let repeated = values.iter().copied().cycle().skip(element as usize);
    let lanes: Vec<Value> = repeated.take(emitter.out.lanes as usize).collect();
    emitter.graph.scalars(emitter.out.body, &lanes)
}
