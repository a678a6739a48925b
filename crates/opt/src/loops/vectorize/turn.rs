//! One turn of a loop as a graph: what it stores, and what it hands to the next.
//!
//! Both ways of each branch are computed, and selects choose between them. So every cell must be
//! accessed on all paths, and stored on all or none.

use planum_ir::*;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::evolution::{Evolution, Evolver};
use super::obstacle::Obstacle;
use super::streams::{CellId, Streams};
use crate::body::Body;
use crate::vector::{Arithmetic, Graph, Kind, Node, Reduction, lane_for};

/// Where the scalar loop keeps a value between turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Param(Value),
    /// A cell that does not move.
    Cell(CellId),
}

#[derive(Clone, Copy)]
pub enum Recurrence {
    Total(Reduction),
    /// It is just what the turn before computed.
    Previous(Node),
}

/// A value that goes from turn to turn, and is no counter.
#[derive(Clone, Copy)]
pub struct Carried {
    pub home: Home,
    pub ty: Type,
    pub input: Node,
    pub recurrence: Recurrence,
}

pub struct Turn {
    pub graph: Graph,
    pub counters: Vec<(Value, Evolution)>,
    /// Each comes after those that it needs.
    pub carried: Vec<Carried>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stored {
    Never,
    Sometimes,
    Always(Node),
}

/// What all paths to some point have done to each cell.
#[derive(Clone)]
struct Memory {
    stored: Vec<Stored>,
    is_touched: Vec<bool>,
}

struct Describer<'d, 'c, 'a> {
    body: &'d mut Body<'a>,
    evolver: &'d mut Evolver<'c>,
    streams: &'d mut Streams,
    candidate: &'d Candidate,
    graph: Graph,
    nodes: FxHashMap<Value, Node>,
    loaded: FxHashMap<CellId, Node>,
    counters: Vec<(Value, Evolution)>,
    /// The carried values, by their numbers.
    inputs: Vec<(Home, Type, Node)>,
    /// At the end of each block.
    memories: FxHashMap<Block, Memory>,
    /// How many accesses have been seen.
    place: usize,
}

impl Turn {
    pub fn new(
        body: &mut Body,
        evolver: &mut Evolver,
        streams: &mut Streams,
        candidate: &Candidate,
    ) -> Result<Turn, Obstacle> {
        let mut describer = Describer {
            body,
            evolver,
            streams,
            candidate,
            graph: Graph::default(),
            nodes: FxHashMap::default(),
            loaded: FxHashMap::default(),
            counters: Vec::new(),
            inputs: Vec::new(),
            memories: FxHashMap::default(),
            place: 0,
        };
        describer.header_params()?;
        for &block in &candidate.blocks {
            describer.block(block)?;
        }
        describer.finish()
    }
}

/// Going through the turn.
impl Describer<'_, '_, '_> {
    fn header_params(&mut self) -> Result<(), Obstacle> {
        for param in self.body.params(self.candidate.header).to_vec() {
            let node = match self.evolver.evolve(self.body, param) {
                Some(evolution) => self.counter(param, evolution)?,
                None => self.carry(Home::Param(param), self.body.ty(param))?,
            };
            self.nodes.insert(param, node);
        }
        Ok(())
    }

    fn counter(&mut self, param: Value, evolution: Evolution) -> Result<Node, Obstacle> {
        let first = self.node(self.candidate.first_value(self.body, param))?;
        let step = evolution.step.emit(self.body);
        let step = self.node(step)?;
        let ramp = self.graph.node(Kind::Ramp(step));
        self.counters.push((param, evolution));
        Ok(self.graph.arithmetic(Arithmetic::Add, ramp, first))
    }

    fn carry(&mut self, home: Home, ty: Type) -> Result<Node, Obstacle> {
        let lane = lane_for(self.body, ty).ok_or(Obstacle::NoInstruction)?;
        let number = self.inputs.len() as u32;
        if number == u32::BITS {
            return Err(Obstacle::TooLarge);
        }
        let input = self
            .graph
            .carried_input(lane, self.body.bits_of(ty), number);
        self.inputs.push((home, ty, input));
        Ok(input)
    }

    fn block(&mut self, block: Block) -> Result<(), Obstacle> {
        let mut memory = self.memory_before(block)?;
        for inst in self.body.insts(block).collect::<Vec<_>>() {
            let Some(&cell) = self.streams.cell_of.get(&inst) else {
                continue;
            };
            self.place += 1;
            memory.is_touched[cell.index()] = true;
            if let Op::Store { value, .. } = *self.body.op(inst) {
                memory.stored[cell.index()] = Stored::Always(self.node(value)?);
                self.streams.cells[cell]
                    .first_store
                    .get_or_insert(self.place);
            } else {
                self.load(inst, cell, memory.stored[cell.index()])?;
            }
        }
        self.memories.insert(block, memory);
        Ok(())
    }

    fn load(&mut self, inst: Value, cell: CellId, stored: Stored) -> Result<(), Obstacle> {
        self.streams.cells[cell].last_load = Some(self.place);
        let node = match stored {
            _ if self.evolver.fixed(self.body, inst).is_some() => return Ok(()),
            Stored::Always(node) => node,
            Stored::Sometimes => return Err(Obstacle::ConditionalAccess(inst)),
            Stored::Never => self.held_before(cell)?,
        };
        self.nodes.insert(inst, node);
        Ok(())
    }

    /// What a cell holds when the turn starts.
    fn held_before(&mut self, cell: CellId) -> Result<Node, Obstacle> {
        if let Some(&node) = self.loaded.get(&cell) {
            return Ok(node);
        }
        let node = match self.streams.step_of(cell) {
            0 => self.carry(Home::Cell(cell), self.streams.cells[cell].ty)?,
            _ => self.streams.load(&mut self.graph, cell),
        };
        self.loaded.insert(cell, node);
        Ok(node)
    }

    fn memory_before(&mut self, block: Block) -> Result<Memory, Obstacle> {
        let cells = self.streams.cells.len();
        let leads_here = |from: &&Block| self.body.successors(**from).any(|next| next == block);
        let earlier = self
            .candidate
            .blocks
            .iter()
            .take_while(|&&other| other != block);
        let preds: Vec<Memory> = earlier
            .filter(leads_here)
            .map(|from| self.memories[from].clone())
            .collect();
        let Some(mut memory) = preds.first().cloned() else {
            return Ok(Memory {
                stored: vec![Stored::Never; cells],
                is_touched: vec![false; cells],
            });
        };
        for (id, cell) in (0..cells).map(|at| (CellId::new(at), at)) {
            memory.is_touched[cell] = preds.iter().all(|pred| pred.is_touched[cell]);
            if preds
                .iter()
                .any(|pred| pred.stored[cell] != memory.stored[cell])
            {
                let is_stored = |pred: &Memory| matches!(pred.stored[cell], Stored::Always(_));
                memory.stored[cell] = match preds.iter().all(is_stored) {
                    true => Stored::Always(self.merge(block, Merged::Cell(id))?),
                    false => Stored::Sometimes,
                };
            }
        }
        Ok(memory)
    }
}

/// What may differ between the ways into a block.
#[derive(Clone, Copy)]
enum Merged {
    Param(Value),
    Cell(CellId),
}

/// Values.
impl Describer<'_, '_, '_> {
    fn node(&mut self, value: Value) -> Result<Node, Obstacle> {
        if let Some(&known) = self.nodes.get(&value) {
            return Ok(known);
        }
        let node = match self.evolver.fixed(self.body, value) {
            Some(fixed) => self.graph.uniform(self.body, fixed),
            None if *self.body.op(value) == Op::Param => {
                lane_for(self.body, self.body.ty(value)).ok_or(Obstacle::NoInstruction)?;
                Some(self.merge(self.body.home_of(value), Merged::Param(value))?)
            }
            None => self.operation(value)?,
        };
        let node = node.ok_or(Obstacle::Operation(value))?;
        self.nodes.insert(value, node);
        Ok(node)
    }

    fn operation(&mut self, inst: Value) -> Result<Option<Node>, Obstacle> {
        let operands = self.body.operands(inst).into_iter();
        let mut operands = operands
            .map(|operand| self.node(operand))
            .collect::<Result<Vec<Node>, _>>()?;
        let block = self.body.home_of(inst);
        let is_sure = self.candidate.sure_blocks.contains(&block);
        if self.body.may_raise(inst) && !is_sure && !self.signals_again(inst) {
            let runs = self.reaches(block)?;
            self.disarm(inst, runs, &mut operands);
        }
        Ok(self.graph.operation(self.body, inst, &operands))
    }

    /// Whether a comparison can signal only for a NaN that one in every turn signals for too, as
    /// the second test of a clamp does.
    fn signals_again(&self, inst: Value) -> bool {
        let compared_by = |inst| match *self.body.op(inst) {
            Op::FloatCompare {
                signals: true,
                lhs,
                rhs,
                ..
            } => Some([lhs, rhs]),
            _ => None,
        };
        let is_covered = |value: Value| {
            let sure_blocks = self.candidate.sure_blocks.iter();
            let sure_insts = sure_blocks.flat_map(|&block| self.body.insts(block));
            let mut always_compared = sure_insts.filter_map(compared_by).flatten();
            self.body.as_float(value).is_some() || always_compared.any(|other| other == value)
        };
        compared_by(inst).is_some_and(|operands| operands.into_iter().all(is_covered))
    }

    /// Gives harmless operands to the lanes in which the scalar loop would not have run `inst`.
    fn disarm(&mut self, inst: Value, runs: Node, operands: &mut [Node]) {
        let divides = self.body.as_binary(inst, BinaryOp::FDiv).is_some();
        for (number, operand) in operands.iter_mut().enumerate() {
            let harmless = match self.graph[*operand].float {
                Some(lane) if divides && number == 1 => self.graph.float(self.body, lane, 1.0),
                Some(lane) => self.graph.float(self.body, lane, 0.0),
                None => self.graph.constant(0),
            };
            *operand = self.graph.select(runs, *operand, harmless);
        }
    }

    /// A mask of the lanes whose turn comes to a block.
    fn reaches(&mut self, target: Block) -> Result<Node, Obstacle> {
        let never = self.graph.constant(0);
        let always = self.graph.constant(-1);
        let outcome = self.follow_paths(target, 1, Some(never), |_, _| Ok(always))?;
        Ok(outcome.unwrap_or(never))
    }

    fn merge(&mut self, join: Block, merged: Merged) -> Result<Node, Obstacle> {
        let ty = match merged {
            Merged::Param(param) => self.body.ty(param),
            Merged::Cell(cell) => self.streams.cells[cell].ty,
        };
        let arriving = |this: &mut Self, way: Incoming| match merged {
            Merged::Param(param) => this.node(this.body.value_on_edge(way.edge, param)),
            Merged::Cell(cell) => match this.memories[&way.from].stored[cell.index()] {
                Stored::Always(node) => Ok(node),
                _ => Err(Obstacle::ConditionalAccess(this.streams.cells[cell].inst)),
            },
        };
        let outcome = self.follow_paths(join, self.body.bits_of(ty), None, arriving)?;
        Ok(outcome.expect("every block of a loop is reached from its header"))
    }

    /// Selects, by the branches on the way from the header, among what the edges into `target`
    /// bring. Paths that miss the target bring `missed`, or else do not matter.
    fn follow_paths(
        &mut self,
        target: Block,
        bits: u32,
        missed: Option<Node>,
        mut arriving: impl FnMut(&mut Self, Incoming) -> Result<Node, Obstacle>,
    ) -> Result<Option<Node>, Obstacle> {
        let blocks = &self.candidate.blocks;
        let before = blocks.iter().take_while(|&&block| block != target).count();
        let mut outcomes: FxHashMap<Block, Option<Node>> = FxHashMap::default();
        for &from in blocks[..before].iter().rev() {
            let mut ways = Vec::new();
            for edge in self.body.out_edges(from).iter() {
                ways.push(match self.body.edges[edge].target {
                    next if next == target => Some(arriving(self, Incoming { from, edge })?),
                    next => outcomes.get(&next).copied().unwrap_or(missed),
                });
            }
            let outcome = match (self.body.terminator_op(from), &ways[..]) {
                (Op::Branch { cond, .. }, &[Some(then), Some(otherwise)]) if then != otherwise => {
                    let cond = self.node(cond)?;
                    let mask = self.graph.as_mask(cond);
                    Some(match missed {
                        Some(_) => self.graph.select(mask, then, otherwise),
                        None => self.graph.choose(mask, then, otherwise, bits),
                    })
                }
                _ => ways.into_iter().flatten().next(),
            };
            outcomes.insert(from, outcome);
        }
        Ok(outcomes[&self.candidate.header])
    }
}

/// The end of the turn.
impl Describer<'_, '_, '_> {
    fn finish(mut self) -> Result<Turn, Obstacle> {
        let memory = self.memories[&self.candidate.latch.from].clone();
        let mut stored = Vec::new();
        for cell in self.streams.cells.keys() {
            let inst = self.streams.cells[cell].inst;
            let is_safe =
                memory.is_touched[cell.index()] || self.evolver.fixed(self.body, inst).is_some();
            match memory.stored[cell.index()] {
                Stored::Never if is_safe => {}
                Stored::Always(_) if self.streams.step_of(cell) == 0 => {
                    _ = self.held_before(cell)?
                }
                Stored::Always(node) => stored.push((cell, node)),
                _ => return Err(Obstacle::ConditionalAccess(inst)),
            }
        }
        let carried = self.recurrences(&memory, &stored)?;
        self.streams.store(stored);
        Ok(Turn {
            graph: self.graph,
            counters: self.counters,
            carried,
        })
    }

    /// Lanes hold only parts of a total, so nothing but the total's own update may read it.
    fn recurrences(
        &mut self,
        memory: &Memory,
        stored: &[(CellId, Node)],
    ) -> Result<Vec<Carried>, Obstacle> {
        let mut waiting = Vec::new();
        for (home, ty, input) in self.inputs.clone() {
            let (next, blamed) = self.next_of(home, memory)?;
            let recurrence = match self.graph[next].carried & self.graph[input].carried {
                0 => Some(Recurrence::Previous(next)),
                _ => Reduction::find(&mut self.graph, self.body, input, next, ty)
                    .map(Recurrence::Total),
            };
            let carried = Carried {
                home,
                ty,
                input,
                recurrence: recurrence.ok_or(Obstacle::Carried(blamed))?,
            };
            waiting.push((carried, blamed));
        }
        let mut ordered = Vec::new();
        let mut readable = 0;
        let needs = |carried: &Carried| match carried.recurrence {
            Recurrence::Total(reduction) => self.graph[reduction.term].carried,
            Recurrence::Previous(next) => self.graph[next].carried,
        };
        while let Some(at) = waiting
            .iter()
            .position(|(carried, _)| needs(carried) & !readable == 0)
        {
            let (carried, blamed) = waiting.remove(at);
            let own = self.graph[carried.input].carried;
            match carried.recurrence {
                Recurrence::Previous(_) => readable |= own,
                _ if stored
                    .iter()
                    .any(|&(_, node)| self.graph[node].carried & own != 0) =>
                {
                    return Err(Obstacle::Carried(blamed));
                }
                Recurrence::Total(_) => {}
            }
            ordered.push(carried);
        }
        match waiting.first() {
            Some(&(_, blamed)) => Err(Obstacle::Carried(blamed)),
            None => Ok(ordered),
        }
    }

    /// What the next turn starts with, and the instruction to name in a remark about it.
    fn next_of(&mut self, home: Home, memory: &Memory) -> Result<(Node, Value), Obstacle> {
        match home {
            Home::Param(param) => {
                let next = self.candidate.next_value(self.body, param);
                Ok((self.node(next)?, next))
            }
            Home::Cell(cell) => {
                let inst = self.streams.cells[cell].inst;
                match memory.stored[cell.index()] {
                    Stored::Always(next) => Ok((next, inst)),
                    _ => Err(Obstacle::ConditionalAccess(inst)),
                }
            }
        }
    }
}
