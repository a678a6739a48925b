//! A run of instructions in which only plain stores have an effect, and what may move within it.

use planum_ir::*;
use rustc_hash::FxHashMap;

use super::Chain;
use crate::body::Body;
use crate::memory::{Location, Objects, Touch};
use crate::vector::import::lane_for;

/// Each access that moves is compared with all that it passes, so longer runs are cut.
const MAX_INSTS: usize = 1024;
/// How many accesses a group may pass, times its own size.
const MAX_COMPARISONS: usize = 16384;

pub struct Stretch {
    insts: Vec<Value>,
    places: FxHashMap<Value, usize>,
}

/// The address, offset, value and manner of a store.
pub fn store_of(body: &Body, store: Value) -> (Value, i32, Value, Access) {
    match *body.op(store) {
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => (addr, offset, value, access),
        other => unreachable!("{other:?} is not a store"),
    }
}

/// What holds for one access that does the work of these, and starts where the first does.
pub fn common_access(body: &Body, accesses: &[Value]) -> Access {
    let access_of = |&inst: &Value| match *body.op(inst) {
        Op::Load { access, .. } | Op::Store { access, .. } => access,
        _ => Access::default(),
    };
    let first = access_of(&accesses[0]);
    if accesses.iter().all(|inst| access_of(inst).tag == first.tag) {
        first
    } else {
        Access::aligned(first.align)
    }
}

fn is_plain_store(body: &Body, inst: Value) -> bool {
    matches!(body.op(inst), Op::Store { access, .. } if access.is_plain())
}

fn is_addition(body: &Body, inst: Value) -> bool {
    body.as_binary(inst, BinaryOp::Add).is_some()
        && (Type::I16..=Type::I64).contains(&body.ty(inst))
}

impl Stretch {
    /// Those that have enough stores or additions to be worth a look.
    pub fn all_in(body: &Body, block: Block) -> Vec<Stretch> {
        /// Two stores, or three additions and some work for each of four terms.
        const STORE_WEIGHT: u32 = 2;
        const MIN_WEIGHT: u32 = 4;
        let mut stretches = Vec::new();
        let mut first = body.first(block);
        let mut length = 0;
        let mut weight = 0;
        for inst in body.insts(block) {
            let is_store = is_plain_store(body, inst);
            if length < MAX_INSTS && (is_store || body.op(inst).effect() != Effect::Writes) {
                length += 1;
                weight += u32::from(is_store) * STORE_WEIGHT + u32::from(is_addition(body, inst));
                continue;
            }
            if weight >= MIN_WEIGHT {
                let insts = std::iter::successors(first, |&inst| body.next(inst));
                stretches.push(Stretch::new(insts.take(length).collect()));
            }
            first = body.next(inst);
            length = 0;
            weight = 0;
        }
        stretches
    }

    fn new(insts: Vec<Value>) -> Stretch {
        Stretch {
            places: insts.iter().copied().zip(0..).collect(),
            insts,
        }
    }

    pub fn place_of(&self, value: Value) -> Option<usize> {
        self.places.get(&value).copied()
    }

    pub fn first_of(&self, insts: &[Value]) -> Value {
        let places = insts.iter().copied();
        let first = places.min_by_key(|&inst| self.place_of(inst));
        first.expect("a group is not empty")
    }

    pub fn last_of(&self, insts: &[Value]) -> Value {
        let last = insts
            .iter()
            .copied()
            .max_by_key(|&inst| self.place_of(inst));
        last.expect("a group is not empty")
    }

    /// For each array that is stored to, the chains of at least two stores.
    pub fn chains(&self, body: &Body) -> Vec<Vec<Chain>> {
        let mut stores: Vec<(Value, Type, i32, Value)> = Vec::new();
        for &inst in self
            .insts
            .iter()
            .filter(|&&inst| is_plain_store(body, inst))
        {
            let (addr, offset, value, _) = store_of(body, inst);
            if lane_for(body, body.ty(value)).is_some() {
                stores.push((addr, body.ty(value), offset, inst));
            }
        }
        stores.sort_by_key(|&(addr, ty, offset, _)| (addr, ty, offset));
        let arrays = stores.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
        let chains_of = |array: &[(Value, Type, i32, Value)]| {
            let size = i64::from(body.size_of(array[0].1));
            let runs = array.chunk_by(|a, b| i64::from(a.2) + size == i64::from(b.2));
            let long_runs = runs.filter(|run| run.len() > 1);
            long_runs
                .map(|run| run.iter().map(|store| store.3).collect())
                .collect()
        };
        arrays
            .map(chains_of)
            .filter(|chains: &Vec<Chain>| !chains.is_empty())
            .collect()
    }

    /// The last additions of sums that seem to have this many terms.
    pub fn long_sums(&self, body: &Body, least_terms: usize) -> Vec<Value> {
        let mut terms = vec![1usize; self.insts.len()];
        let mut is_last = vec![true; self.insts.len()];
        for (place, &inst) in self.insts.iter().enumerate() {
            if body.block_of(inst).is_none() || !is_addition(body, inst) {
                continue;
            }
            terms[place] = 0;
            body.for_each_operand(inst, |operand| {
                let inner = self.place_of(operand);
                terms[place] = terms[place].saturating_add(inner.map_or(1, |inner| terms[inner]));
                if let Some(inner) = inner {
                    is_last[inner] = false;
                }
            });
        }
        let places =
            (0..self.insts.len()).filter(|&place| is_last[place] && terms[place] >= least_terms);
        places.map(|place| self.insts[place]).collect()
    }

    /// Whether a group of loads, or of stores, can all be made where `last` is.
    pub fn can_wait_for(
        &self,
        body: &Body,
        objects: &Objects,
        group: &[Value],
        last: Value,
    ) -> bool {
        // Vector code that was made since lies among them too.
        let passed = std::iter::successors(Some(self.first_of(group)), |&inst| body.next(inst));
        let mut waiting: Vec<Location> = Vec::new();
        let mut comparisons = 0;
        let are_stores = is_plain_store(body, last);
        for inst in passed.take_while(|&inst| inst != last).chain([last]) {
            let is_member = group.contains(&inst);
            if body.op(inst).effect() != Effect::None && (are_stores || !is_member) {
                comparisons += waiting.len();
                let touches = |location, touch| objects.may_touch(body, inst, location, touch);
                let conflicts = |location| {
                    touches(location, Touch::Write) || are_stores && touches(location, Touch::Read)
                };
                if comparisons > MAX_COMPARISONS || waiting.iter().any(conflicts) {
                    return false;
                }
            }
            if is_member {
                waiting.extend(Location::of(body, objects, inst));
            }
        }
        true
    }

    /// Whether a group of loads can all be made where `first` is.
    pub fn can_come_early(
        &self,
        body: &Body,
        objects: &Objects,
        loads: &[Value],
        first: Value,
    ) -> bool {
        let passed = std::iter::successors(Some(self.last_of(loads)), |&inst| body.previous(inst));
        let mut moving: Vec<Location> = Vec::new();
        let mut comparisons = 0;
        for inst in passed.take_while(|&inst| inst != first) {
            if loads.contains(&inst) {
                moving.extend(Location::of(body, objects, inst));
            } else if body.op(inst).effect() == Effect::Writes {
                comparisons += moving.len();
                let conflicts = |location| objects.may_write(body, inst, location);
                if comparisons > MAX_COMPARISONS || moving.iter().any(conflicts) {
                    return false;
                }
            }
        }
        true
    }

    /// The bytes from the lowest to the highest that the stretch loads through `addr`.
    pub fn loaded_range(&self, body: &Body, addr: Value) -> std::ops::Range<i64> {
        let mut start = i64::MAX;
        let mut end = i64::MIN;
        for &inst in &self.insts {
            if let Op::Load {
                addr: from,
                offset,
                access,
            } = *body.op(inst)
                && from == addr
                && access.is_plain()
            {
                start = start.min(offset.into());
                end = end.max(i64::from(offset) + i64::from(body.size_of(body.ty(inst))));
            }
        }
        start..end
    }

    /// Whether an earlier store of the stretch is to the same array. A load that spans it and more
    /// would have to wait until the store is finished.
    pub fn has_stored_to(
        &self,
        body: &Body,
        addr: Value,
        offsets: std::ops::Range<i64>,
        before: Value,
    ) -> bool {
        let earlier = self.insts.iter().take_while(|&&inst| inst != before);
        earlier
            .filter(|&&inst| body.block_of(inst).is_some())
            .any(|&inst| {
                matches!(*body.op(inst), Op::Store { addr: to, offset, .. }
                if to == addr && offsets.contains(&offset.into()))
            })
    }
}
