//! Describes bundles of scalars, one for each lane, as nodes; and decides whether vectors pay.

use std::ops::Range;

use planum_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stretch::{Stretch, common_access};
use crate::body::Body;
use crate::memory::Objects;
use crate::vector::graph::{Arithmetic, Graph, Kind, Node};
use crate::vector::import::lane_for;
use crate::vector::lanes::Emitter;
use crate::vector::likeness::{offset_of, operand_columns, operator, shape_of};
use crate::vector::machine::{Machine, NARROW_BYTES, scalar_cost};
use crate::vector::writer::{Address, Parts, Writer};

/// Beyond this many bundles, scalars are just gathered. It also bounds the depth of the graph.
const MAX_BUNDLES: usize = 256;
/// How many instructions must be saved. Small gains are lost in moves and in waiting for stores.
const MIN_GAIN: u32 = 3;
/// A sum with more terms is vectorized only in part.
const MAX_TERMS: usize = 64;

/// Loads of elements that lie close together.
struct Loads {
    input: Node,
    lane: Lane,
    from: Address,
    /// The element for each lane, counted from the lowest.
    elements: Vec<u32>,
    /// How many elements may be read.
    count: u32,
}

pub struct Bundler<'s> {
    stretch: &'s Stretch,
    pub objects: &'s Objects,
    /// How often each value is used. Values made since have no count.
    uses: &'s mut [u32],
    machine: Machine,
    graph: Graph,
    known: FxHashMap<Vec<Value>, Node>,
    loads: Vec<Loads>,
    /// The scalars that the vector code still needs.
    kept: FxHashSet<Value>,
    bundles_left: usize,
}

/// Describing.
impl<'s> Bundler<'s> {
    pub fn new(
        stretch: &'s Stretch,
        objects: &'s Objects,
        uses: &'s mut [u32],
        machine: Machine,
    ) -> Self {
        Bundler {
            stretch,
            objects,
            uses,
            machine,
            graph: Graph::default(),
            known: FxHashMap::default(),
            loads: Vec::new(),
            kept: FxHashSet::default(),
            bundles_left: MAX_BUNDLES,
        }
    }

    /// `None` if no lane holds such values.
    pub fn bundle(&mut self, body: &mut Body, values: &[Value]) -> Option<Node> {
        if let Some(&known) = self.known.get(values) {
            return Some(known);
        }
        let is_uniform = values.iter().all(|&value| value == values[0]);
        let node = match self.compute(body, values, is_uniform) {
            Some(node) => node,
            None => self.gather(body, values, is_uniform)?,
        };
        self.known.insert(values.to_vec(), node);
        Some(node)
    }

    fn gather(&mut self, body: &Body, values: &[Value], is_uniform: bool) -> Option<Node> {
        self.keep(values);
        if is_uniform {
            return self.graph.uniform(body, values[0]);
        }
        self.graph.scalars(body, values)
    }

    pub fn keep(&mut self, values: &[Value]) {
        self.kept.extend(values);
    }

    fn compute(&mut self, body: &mut Body, values: &[Value], is_uniform: bool) -> Option<Node> {
        let shape = shape_of(body, values[0])?;
        let is_alike = |&value: &Value| {
            self.stretch.place_of(value).is_some() && shape_of(body, value) == Some(shape)
        };
        self.bundles_left = self.bundles_left.checked_sub(1)?;
        if is_uniform || !values.iter().all(is_alike) {
            return None;
        }
        if let Op::Load { addr, .. } = *body.op(values[0]) {
            return self.load(body, values, addr);
        }
        let mut operands = Vec::new();
        for column in operand_columns(body, values) {
            operands.push(self.bundle(body, &column)?);
        }
        if values
            .iter()
            .any(|&value| operator(body, value) != operator(body, values[0]))
        {
            return self.add_or_subtract(body, values, operands[0], operands[1]);
        }
        self.graph.operation(body, values[0], &operands)
    }

    /// Negates the right operand in the lanes that subtract.
    fn add_or_subtract(
        &mut self,
        body: &mut Body,
        values: &[Value],
        a: Node,
        b: Node,
    ) -> Option<Node> {
        let lane = lane_for(body, body.ty(values[0]))?;
        let flipped_bits: i64 = if lane.is_float() {
            -1 << (lane.bits() - 1)
        } else {
            -1
        };
        let flip = |&value: &Value| {
            let subtracts = matches!(operator(body, value), Some(BinaryOp::Sub | BinaryOp::FSub));
            body.int(lane.as_integer().ty(), i64::from(subtracts) * flipped_bits)
        };
        let flips: Vec<Value> = values.iter().map(flip).collect();
        let graph = &mut self.graph;
        let flips = graph.scalars(body, &flips)?;
        if !lane.is_float() {
            let flipped = graph.arithmetic(Arithmetic::Xor, b, flips);
            let negated = graph.arithmetic(Arithmetic::Sub, flipped, flips);
            return Some(graph.arithmetic(Arithmetic::Add, a, negated));
        }
        let bits = graph.node(Kind::Bitcast(lane.as_integer(), b));
        let flipped = graph.arithmetic(Arithmetic::Xor, bits, flips);
        let negated = graph.node(Kind::Bitcast(lane, flipped));
        Some(graph.node(Kind::FloatBinary(BinaryOp::FAdd, a, negated)))
    }

    /// All bytes between the lowest and the highest element are there to be read.
    fn load(&mut self, body: &Body, loads: &[Value], addr: Value) -> Option<Node> {
        let lane = lane_for(body, body.ty(loads[0]))?;
        let size = i64::from(lane.bytes());
        let mut by_offset = loads.to_vec();
        by_offset.sort_by_key(|&load| offset_of(body, load));
        let lowest = offset_of(body, by_offset[0])?;
        let highest = offset_of(body, by_offset[loads.len() - 1])?;
        let is_on_grid =
            |&load: &Value| offset_of(body, load).is_some_and(|at| (at - lowest) % size == 0);
        if !loads.iter().all(is_on_grid) || highest - lowest >= 2 * size * loads.len() as i64 {
            return None;
        }
        let window = self.window(body, addr, lowest..highest + size, size, loads.len());
        let element = |&load: &Value| Some(((offset_of(body, load)? - window.start) / size) as u32);
        let elements: Vec<u32> = loads.iter().map(element).collect::<Option<_>>()?;
        let pin = self.place_for(body, loads)?;
        if self.stretch.has_stored_to(body, addr, window.clone(), pin) {
            return None;
        }
        let mut access = common_access(body, &by_offset);
        access.align = access.align.at(lowest - window.start);
        let input = self.graph.input(lane);
        let from = Address {
            base: addr,
            offset: window.start,
            access,
            pinned_before: Some(pin),
        };
        self.loads.push(Loads {
            input,
            lane,
            from,
            elements,
            count: ((window.end - window.start) / size) as u32,
        });
        Some(input)
    }

    /// The load of the group at whose place all can be made.
    fn place_for(&self, body: &Body, loads: &[Value]) -> Option<Value> {
        let last = self.stretch.last_of(loads);
        if self.stretch.can_wait_for(body, self.objects, loads, last) {
            return Some(last);
        }
        let first = self.stretch.first_of(loads);
        let can_come = self
            .stretch
            .can_come_early(body, self.objects, loads, first);
        can_come.then_some(first)
    }

    /// The bytes to read for those that are `wanted`. If the stretch loads others on both sides of a
    /// whole vector around them, one load and one shuffle will do.
    fn window(
        &self,
        body: &Body,
        addr: Value,
        wanted: Range<i64>,
        lane_bytes: i64,
        lanes: usize,
    ) -> Range<i64> {
        let bytes = (lane_bytes * lanes as i64).min(self.machine.bytes.into());
        if wanted.end - wanted.start >= bytes {
            return wanted;
        }
        let readable = self.stretch.loaded_range(body, addr);
        let start = wanted.start - (wanted.start - readable.start) % bytes;
        let fits = (wanted.end..=readable.end).contains(&(start + bytes));
        match fits && (wanted.start - start) % lane_bytes == 0 {
            true => start..start + bytes,
            false => wanted,
        }
    }

    /// The additions that make up a sum, and its terms.
    pub fn flatten_sum(&self, body: &Body, sum: Value) -> (Vec<Value>, Vec<Value>) {
        let mut additions = Vec::new();
        let mut terms = Vec::new();
        let mut work = vec![sum];
        while let Some(value) = work.pop() {
            let is_inner = self.stretch.place_of(value).is_some() && self.uses[value.index()] == 1;
            match body.as_binary(value, BinaryOp::Add) {
                Some((a, b)) if (value == sum || is_inner) && additions.len() < MAX_TERMS => {
                    additions.push(value);
                    work.extend([a, b]);
                }
                _ => terms.push(value),
            }
        }
        (additions, terms)
    }

    /// The largest set of terms that are alike, in the order of the code; and the others.
    pub fn most_alike(&self, body: &Body, mut terms: Vec<Value>) -> (Vec<Value>, Vec<Value>) {
        terms.sort_by_key(|&term| self.stretch.place_of(term));
        let shapes: Vec<_> = terms.iter().map(|&term| shape_of(body, term)).collect();
        let count = |shape: &&(Op, Type, Type)| {
            shapes
                .iter()
                .flatten()
                .filter(|other| other == shape)
                .count()
        };
        let commonest = shapes.iter().flatten().max_by_key(count).copied();
        terms
            .into_iter()
            .partition(|&term| commonest.is_some() && shape_of(body, term) == commonest)
    }
}

/// Deciding.
impl Bundler<'_> {
    /// If what `make` makes is cheaper than the `replaced` instructions and all that only they
    /// need, puts it at the cursor and gives its roots.
    pub fn replace(
        mut self,
        body: &mut Body,
        lanes: u32,
        replaced: &[Value],
        make: impl FnOnce(&mut Emitter) -> Option<Parts>,
    ) -> Option<Parts> {
        let (saved, uses_left) = self.savings(body, replaced);
        if saved <= MIN_GAIN {
            return None;
        }
        let out = Writer::new(body, self.machine, lanes, false);
        let mut emitter = Emitter::new(&mut self.graph, out);
        for loads in &self.loads {
            supply(&mut emitter, loads)?;
        }
        let roots = make(&mut emitter)?;
        let schedule = emitter.out.schedule(&roots);
        let cost = emitter.out.cost(&schedule)?;
        // The costs are rough, so a fifth must be saved.
        if cost + MIN_GAIN > saved || 5 * cost > 4 * saved {
            return None;
        }
        emitter.out.place(&schedule, None);
        for (value, count) in uses_left {
            self.uses[value.index()] = count;
        }
        Some(roots)
    }

    /// The cost of what would go, and the new counts of uses.
    fn savings(&self, body: &Body, replaced: &[Value]) -> (u32, FxHashMap<Value, u32>) {
        let mut uses_left: FxHashMap<Value, u32> = FxHashMap::default();
        let counted = |value: &&Value| self.stretch.place_of(**value).is_some();
        for &value in self.kept.iter().filter(counted) {
            uses_left.insert(value, self.uses[value.index()] + 1);
        }
        let mut dead = replaced.to_vec();
        let mut saved = 0;
        while let Some(inst) = dead.pop() {
            saved += scalar_cost(body, inst);
            for &operand in body.operands(inst).iter().filter(counted) {
                let left = uses_left
                    .entry(operand)
                    .or_insert(self.uses[operand.index()]);
                if *left == 1 && !replaced.contains(&operand) {
                    dead.push(operand);
                }
                *left = left.saturating_sub(1);
            }
        }
        (saved, uses_left)
    }
}

/// Loads the elements as one or two vectors for each part, and picks the lanes from those.
fn supply(emitter: &mut Emitter, loads: &Loads) -> Option<()> {
    let Loads {
        input,
        lane,
        from,
        ref elements,
        count,
    } = *loads;
    if elements.iter().copied().eq(0..elements.len() as u32) {
        emitter.supply_from_memory(input, from);
        return Some(());
    }
    let out = &mut emitter.out;
    let shape = out.part_type(lane);
    let loaded = shape.lanes().min(1 << count.ilog2());
    let held = loaded.max(NARROW_BYTES / lane.bytes());
    let mut parts = Parts::new();
    for elements in elements.chunks(shape.lanes() as usize) {
        let low = (*elements.iter().min()?).min(count - loaded);
        let high = (elements.iter().max()? + 1).saturating_sub(loaded).max(low);
        let pick = |&element: &u32| match element - low {
            place if place < loaded => Some(place),
            _ => Some(held + element.checked_sub(high)?),
        };
        let mut picks: Vec<u32> = elements.iter().map(pick).collect::<Option<_>>()?;
        picks.extend(elements.len() as u32..shape.lanes());
        let first = out.load_lanes(lane, loaded, from, (low * lane.bytes()).into());
        let second = match high == low {
            true => first,
            false => out.load_lanes(lane, loaded, from, (high * lane.bytes()).into()),
        };
        parts.push(out.shuffle(first, second, picks));
    }
    emitter.supply(input, parts);
    Some(())
}
