//! A block's branches and writes.
//!
//! A register that has different values at different exits must wait for the tests that pick the
//! exit, and so must every later block that reads it. That would undo branch prediction: a loop's
//! counter would wait for the loads of its turn. So the register gets the value of the likeliest
//! exit at once, and the other exits make a *detour*: their value goes to a spare register, and
//! they lead to a new block that copies it back and goes on as their target does.

use planum_ir::Pos;
use planum_target::TripsSettings;
use planum_trips_isa::{Opcode, Register};
use smallvec::SmallVec;

use super::{Builder, Edges, Exit};
use crate::graph::{Kind, NodeId, Operation, Write};
use crate::program::{BlockId, Detour, Symbol};
use crate::regs::{Live, TEMPORARIES, bit, members};

/// The share of a write's delay that the program is expected to feel. It grows by the next two if
/// the block also reads the register, and if the block repeats.
const WRITE_WEIGHT: f32 = 0.3;
const READ_BONUS: f32 = 0.5;
const LOOP_BONUS: f32 = 2.0;
/// A register that the block does not read is less likely to be wanted at once.
const UNREAD_STALL_SHARE: f32 = 0.5;
/// In cycles.
const LEAST_DETOUR_GAIN: u32 = 2;
/// How many times an exit counts if it goes round a loop.
const LOOP_IMPORTANCE: f32 = 4.0;

/// Exits, grouped by something that they share.
type Groups<K> = SmallVec<[(K, Edges); 8]>;

fn add_to_group<K: PartialEq>(groups: &mut Groups<K>, key: K, edges: Edges) {
    match groups.iter_mut().find(|(known, _)| *known == key) {
        Some((_, all)) => *all |= edges,
        None => groups.push((key, edges)),
    }
}

impl Exit {
    /// Where it leads, if it is a jump within the function.
    fn target(&self) -> Option<BlockId> {
        match (self.branch.opcode, self.branch.symbol) {
            (Opcode::Bro, Some(Symbol::Block(target))) => Some(target),
            _ => None,
        }
    }
}

impl Builder<'_> {
    pub(super) fn outputs(&mut self) {
        self.branches();
        self.graph.pos = Pos::NONE;
        let mut spares = 0;
        for exit in &self.exits {
            spares |= exit
                .parked
                .iter()
                .map(|&(spare, _)| bit(spare))
                .sum::<Live>();
        }
        for register in members(self.changed_and_live() | spares) {
            self.write(register);
        }
    }

    fn changed_and_live(&self) -> Live {
        self.exits.iter().fold(0, |all, exit| {
            all | exit.live & self.outputs[exit.node].changed
        })
    }

    /// The new value that a register must have at each exit where it matters, if it has a new one.
    fn values_at_exits(&self, register: Register) -> Groups<Option<NodeId>> {
        let mut groups = Groups::new();
        for exit in &self.exits {
            let values = &self.outputs[exit.node];
            if let Some(&(_, value)) = exit.parked.iter().find(|(spare, _)| *spare == register) {
                add_to_group(&mut groups, Some(value), exit.edge);
            } else if exit.live & bit(register) != 0 {
                let is_changed = values.changed & bit(register) != 0;
                add_to_group(
                    &mut groups,
                    is_changed.then_some(values.nodes[register.index()]),
                    exit.edge,
                );
            }
        }
        groups
    }

    fn branches(&mut self) {
        let mut groups = Groups::new();
        for exit in &self.exits {
            add_to_group(&mut groups, exit.branch, exit.edge);
        }
        for (branch, exits) in groups {
            let first_node = exits.trailing_zeros() as usize / 2;
            self.graph.pos = self.program[self.region.nodes[first_node].block].end_pos;
            self.graph.probability = self.probability_of(exits);
            let guard = self.guard_on(self.edges_to_exits(exits));
            let branch = self.graph.intern(Operation { guard, ..branch });
            self.graph.effects.push(branch);
        }
    }

    /// Gives a register's write one token on every path: its new value, or a null.
    fn write(&mut self, register: Register) {
        let mut groups = self.values_at_exits(register);
        let wanted = groups.iter().fold(0, |all, group| all | group.1);
        let indifferent = self.below[0].exits & !wanted;
        if indifferent != 0 {
            let mut values = groups.iter().filter_map(|group| group.0);
            let harmless = values.find(|&value| self.graph[value].is_safe);
            add_to_group(&mut groups, harmless, indifferent);
        }
        if let Some((value, exits)) = self.main_group(&groups) {
            let mut stall = self.wait_for_tests(register, value, exits) as f32;
            if self.reads[register.index()].is_none() {
                stall *= UNREAD_STALL_SHARE;
            }
            self.graph.stall = self.graph.stall.max(stall);
        }
        let mut producers = SmallVec::new();
        for (value, exits) in groups {
            self.graph.probability = self.probability_of(exits);
            producers.extend(self.send_on(self.edges_to_exits(exits), value));
        }
        let any = self.graph.add(Kind::Any(producers), true);
        let mut weight = WRITE_WEIGHT * self.probability_of(wanted);
        if self.reads[register.index()].is_some() {
            weight *= 1.0 + READ_BONUS + LOOP_BONUS * self.repeats;
        }
        self.graph.writes.push((Write { register, weight }, any));
    }
}

/// Detours.
impl Builder<'_> {
    /// Changes the exits that make one, so that each names its own by its place in the list.
    pub(super) fn plan_detours(&mut self, limits: &TripsSettings) -> Vec<Detour> {
        let live = self.exits.iter().fold(0, |all, exit| all | exit.live);
        let spares = TEMPORARIES
            .map(Register)
            .filter(|&spare| live & bit(spare) == 0);
        // With no more than this, the block that copies them back is legal.
        let mut spares = spares.take(limits.per_bank.into());
        let mut detours: Vec<Detour> = Vec::new();
        for register in members(self.changed_and_live()) {
            if let Some(side_exits) = self.exits_to_divert(register)
                && let Some(spare) = spares.next()
            {
                self.park(register, spare, side_exits, &mut detours);
            }
        }
        for exit in &mut self.exits {
            if let Some(index) = detours
                .iter()
                .position(|detour| Some(detour.target) == exit.target())
            {
                exit.branch.symbol = Some(Symbol::Detour(index));
            }
        }
        detours
    }

    /// The exits at which a register must not be wanted, so that it can be written at once.
    fn exits_to_divert(&self, register: Register) -> Option<Edges> {
        let groups = self.values_at_exits(register);
        let wanted = groups.iter().fold(0, |all, group| all | group.1);
        let (value, main_exits) = self.main_group(&groups)?;
        let side_exits = wanted & !main_exits;
        if side_exits == 0 || value.is_some_and(|value| !self.graph[value].is_safe) {
            return None;
        }
        // Two exits to one place need not be told apart by the predictor, and should stay one.
        let among = |edges: Edges| self.exits.iter().filter(move |exit| exit.edge & edges != 0);
        let is_apart = |side: &Exit| {
            side.target().is_some() && among(main_exits).all(|main| main.target() != side.target())
        };
        let gains = self.wait_for_tests(register, value, main_exits) >= LEAST_DETOUR_GAIN;
        (gains && among(side_exits).all(is_apart)).then_some(side_exits)
    }

    /// An exit that goes round a loop counts for more, since the loop would wait in every turn.
    fn importance_of(&self, exits: Edges) -> f32 {
        let chosen = self.exits.iter().filter(|exit| exit.edge & exits != 0);
        let importance = |exit: &Exit| {
            let repeats = self
                .region
                .nodes
                .iter()
                .any(|node| Some(node.block) == exit.target());
            self.probability_of(exit.edge) * if repeats { LOOP_IMPORTANCE } else { 1.0 }
        };
        chosen.map(importance).sum()
    }

    fn main_group(&self, groups: &Groups<Option<NodeId>>) -> Option<(Option<NodeId>, Edges)> {
        let importance = |group: &(_, Edges)| self.importance_of(group.1);
        groups
            .iter()
            .copied()
            .max_by(|a, b| importance(a).total_cmp(&importance(b)))
    }

    /// About how long a register's value at these exits waits until it is known that one is taken.
    fn wait_for_tests(&self, register: Register, value: Option<NodeId>, exits: Edges) -> u32 {
        let edges = self.edges_to_exits(exits);
        let deciding = (0..self.tests.len()).filter(|&at| edges >> (2 * at) & 3 != 0);
        let known = deciding
            .filter_map(|at| Some(self.graph[self.tests[at]?].depth))
            .max();
        let made = value
            .or(self.reads[register.index()])
            .map_or(0, |value| self.graph[value].depth);
        known.unwrap_or(0).saturating_sub(made)
    }

    fn park(
        &mut self,
        register: Register,
        spare: Register,
        side_exits: Edges,
        detours: &mut Vec<Detour>,
    ) {
        for index in 0..self.exits.len() {
            let exit = &self.exits[index];
            let target = match exit.target() {
                Some(target) if exit.edge & side_exits != 0 => target,
                _ => continue,
            };
            let value = self.value(exit.node, register);
            self.exits[index].parked.push((spare, value));
            self.exits[index].live &= !bit(register);
            match detours.iter_mut().find(|detour| detour.target == target) {
                Some(detour) if detour.copies.contains(&(register, spare)) => {}
                Some(detour) => detour.copies.push((register, spare)),
                None => detours.push(Detour {
                    target,
                    copies: vec![(register, spare)],
                }),
            }
        }
    }
}
