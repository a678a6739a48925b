//! A loop's accesses, sorted by the arrays that they walk.
//!
//! In `out[i] = in[2 * i] + in[2 * i + 1]` there are two streams. That of `in` has two cells, which
//! are loaded together as one window, and then taken apart.

use cranelift_entity::{PrimaryMap, entity_impl};
use planum_ir::*;
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::count::Count;
use super::evolution::{Atom, Evolution, Evolver, Sum};
use super::obstacle::Obstacle;
use crate::body::Body;
use crate::memory::{Location, Objects};
use crate::vector::{Graph, Node, Sign, lane_for};

/// Each cell has a bit in a set, and every two are tested for overlap.
const MAX_CELLS: usize = u64::BITS as usize;
/// With these, every offset in a vector loop fits an instruction.
const MAX_OFFSET: i64 = 1 << 30;
const MAX_STEP: i64 = 1 << 22;
/// Beyond this many fields in a struct, elements are quicker to move one by one.
pub const MAX_MEMBERS: i64 = 8;
/// The same, for each field that is used.
const MAX_MEMBERS_PER_CELL: i64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StreamId(u32);
entity_impl!(StreamId, "stream");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CellId(u32);
entity_impl!(CellId, "cell");

/// Addresses that keep constant distances from one another.
pub struct Stream {
    base: Value,
    terms: Sum,
    /// Where offsets count from in the first turn.
    pub start: Value,
    pub step: i64,
}

/// The bytes that some accesses of one turn have in common.
pub struct Cell {
    pub stream: StreamId,
    pub offset: i64,
    pub ty: Type,
    pub lane: Lane,
    pub access: Access,
    pub location: Location,
    /// The first of the accesses.
    pub inst: Value,
    /// The places in the turn of its first store, and of the last load that comes before any.
    pub first_store: Option<usize>,
    pub last_load: Option<usize>,
}

impl Cell {
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.lane.bytes())
    }
}

/// Bytes of a stream that are moved as equal fields, one after the other.
pub struct Window {
    pub stream: StreamId,
    pub offset: i64,
    pub access: Access,
    pub lane: Lane,
    /// A node for each field. If there is one and it is smaller than the step, each element is
    /// moved alone.
    pub fields: Vec<Node>,
}

#[derive(Default)]
pub struct Streams {
    pub streams: PrimaryMap<StreamId, Stream>,
    pub cells: PrimaryMap<CellId, Cell>,
    pub cell_of: FxHashMap<Value, CellId>,
    /// The strides that the vector loop takes to be one.
    pub ones: Vec<Atom>,
    /// The pairs of cells, in different streams, that may be the same bytes in some turns.
    pub suspects: Vec<(CellId, CellId)>,
    pub loads: Vec<Window>,
    pub stores: Vec<Window>,
    /// A window has unused bytes at its far end, which exist only if another turn follows.
    pub reads_ahead: bool,
}

fn address_of(body: &Body, inst: Value) -> Option<(Value, i32, Type, Access)> {
    match *body.op(inst) {
        Op::Load {
            addr,
            offset,
            access,
        } => Some((addr, offset, body.ty(inst), access)),
        Op::Store {
            addr,
            offset,
            value,
            access,
        } => Some((addr, offset, body.ty(value), access)),
        _ => None,
    }
}

/// Finding the cells.
impl Streams {
    /// Computes the streams' starts at the cursor.
    pub fn new(
        body: &mut Body,
        objects: &Objects,
        evolver: &mut Evolver,
        candidate: &Candidate,
        count: &Count,
    ) -> Result<Streams, Obstacle> {
        let mut streams = Streams::default();
        for inst in candidate.insts(body) {
            let Some((addr, ..)) = address_of(body, inst) else {
                continue;
            };
            let evolution = evolver.evolve(body, addr).ok_or(Obstacle::Address(inst))?;
            let cell = streams.add(body, objects, inst, evolution, count);
            streams
                .cell_of
                .insert(inst, cell.ok_or(Obstacle::Address(inst))?);
            if streams.cells.len() > MAX_CELLS {
                return Err(Obstacle::TooLarge);
            }
        }
        for (a, first) in &streams.cells {
            for (b, second) in streams.cells.iter().take(a.index()) {
                if first.stream != second.stream
                    && first.location.tag.meets(second.location.tag)
                    && objects.may_be_same(body, first.location.object, second.location.object)
                {
                    streams.suspects.push((a, b));
                }
            }
        }
        Ok(streams)
    }

    fn add(
        &mut self,
        body: &mut Body,
        objects: &Objects,
        inst: Value,
        evolution: Evolution,
        count: &Count,
    ) -> Option<CellId> {
        let (_, offset, ty, access) = address_of(body, inst)?;
        let lane = lane_for(body, ty)?;
        let offset = evolution.start.constant.checked_add(offset.into())?;
        let step = self.constant_step(&evolution.step, lane, count)?;
        if offset.unsigned_abs() > MAX_OFFSET as u64 || step.unsigned_abs() > MAX_STEP as u64 {
            return None;
        }
        let varies = evolution.step.as_number().is_none();
        let stream = self.stream(body, evolution.base?, evolution.start, step);
        let location = Location::of(body, objects, inst)?;
        let is_same = |cell: &Cell| (cell.stream, cell.offset, cell.ty) == (stream, offset, ty);
        if let Some((id, cell)) = self.cells.iter_mut().find(|(_, cell)| is_same(cell)) {
            cell.access.align = cell.access.align.min(access.align);
            if cell.access.tag != access.tag {
                cell.access.tag = AliasTag::ANY;
                cell.location.tag = AliasTag::ANY;
            }
            return Some(id);
        }
        // Rows whose elements are named one by one are not a single element apart.
        if varies && self.cells.values().any(|cell| cell.stream == stream) {
            return None;
        }
        Some(self.cells.push(Cell {
            stream,
            offset,
            ty,
            lane,
            access,
            location,
            inst,
            first_store: None,
            last_load: None,
        }))
    }

    /// A stride that is not known is often one, as in the BLAS. It is not if it also ends the loop.
    fn constant_step(&mut self, step: &Sum, lane: Lane, count: &Count) -> Option<i64> {
        if let [(atom, factor)] = step.terms[..]
            && step.constant == 0
            && factor.unsigned_abs() == u64::from(lane.bytes())
            && count.gap.terms.iter().all(|term| term.0 != atom)
            && !self.ones.contains(&atom)
        {
            self.ones.push(atom);
        }
        step.with_ones(&self.ones)
    }

    fn stream(&mut self, body: &mut Body, base: Value, mut terms: Sum, step: i64) -> StreamId {
        terms.constant = 0;
        let is_same =
            |stream: &Stream| (stream.base, &stream.terms, stream.step) == (base, &terms, step);
        if let Some((id, _)) = self.streams.iter().find(|(_, stream)| is_same(stream)) {
            return id;
        }
        let bytes = terms.emit(body);
        self.streams.push(Stream {
            start: body.index(base, bytes, 1),
            base,
            terms,
            step,
        })
    }

    pub fn step_of(&self, cell: CellId) -> i64 {
        self.streams[self.cells[cell].stream].step
    }
}

/// Putting cells into windows.
impl Streams {
    /// A node for what a moving cell holds before the turn writes it.
    pub fn load(&mut self, graph: &mut Graph, id: CellId) -> Node {
        let cell = &self.cells[id];
        let step = self.step_of(id).abs();
        let Some((offset, word)) = self.window_around(id) else {
            let input = graph.input(cell.lane);
            self.loads.push(self.window_of_one(id, input));
            return input;
        };
        let is_ours = |window: &Window| {
            (window.stream, window.offset, window.lane) == (cell.stream, offset, word)
        };
        let word_bytes = i64::from(word.bytes());
        let at = self.loads.iter().position(is_ours).unwrap_or_else(|| {
            self.loads.push(Window {
                stream: cell.stream,
                offset,
                access: Access::aligned(Align::BYTE),
                lane: word,
                fields: (0..step / word_bytes).map(|_| graph.input(word)).collect(),
            });
            self.loads.len() - 1
        });
        let field = self.loads[at].fields[((cell.offset - offset) / word_bytes) as usize];
        // Every machine with a vector unit has its low bytes first.
        let bits_below = 8 * ((cell.offset - offset) % word_bytes) as u32;
        let node = match bits_below {
            0 => field,
            _ => {
                let whole = graph.wrap(field, word.bits(), Sign::Unsigned);
                graph.shift_right(whole, bits_below)
            }
        };
        let far_end = if self.step_of(id) > 0 {
            offset + step - 1
        } else {
            offset
        };
        let holds_far_end = |other: &Cell| (other.offset..other.end()).contains(&far_end);
        let is_touched = self.neighbours(id).any(holds_far_end);
        self.reads_ahead |= !is_touched;
        node
    }

    fn neighbours(&self, id: CellId) -> impl Iterator<Item = &Cell> {
        let stream = self.cells[id].stream;
        self.cells
            .values()
            .filter(move |cell| cell.stream == stream)
    }

    /// The offset and the fields of the window to load a cell by, unless it is best loaded alone.
    /// Narrow cells are parts of wider fields, since shifts are quicker than shuffles of them.
    fn window_around(&self, id: CellId) -> Option<(i64, Lane)> {
        let cell = &self.cells[id];
        let step = self.step_of(id).abs();
        let divides_step = |word: &Lane| step % i64::from(word.bytes()) == 0;
        let words = [
            cell.lane.max(Lane::I32),
            cell.lane.max(Lane::I16),
            cell.lane,
        ];
        let word = words.into_iter().find(divides_step)?;
        let word_bytes = i64::from(word.bytes());
        // The first window of a stream starts at a byte that the first turn accesses.
        let origin = match self.step_of(id) {
            0.. => self.neighbours(id).map(|cell| cell.offset).min()?,
            _ => self.neighbours(id).map(Cell::end).max()?,
        };
        let within = (cell.offset - origin).rem_euclid(step);
        let lies_in_one_field = within % word_bytes + i64::from(cell.lane.bytes()) <= word_bytes;
        let most_members =
            MAX_MEMBERS.min(MAX_MEMBERS_PER_CELL * self.neighbours(id).count() as i64);
        let is_worthwhile = step > cell.lane.bytes().into() && step / word_bytes <= most_members;
        (lies_in_one_field && is_worthwhile).then_some((cell.offset - within, word))
    }

    fn window_of_one(&self, id: CellId, node: Node) -> Window {
        let cell = &self.cells[id];
        Window {
            stream: cell.stream,
            offset: cell.offset,
            access: Access {
                align: cell.access.align.at(self.step_of(id)),
                ..cell.access
            },
            lane: cell.lane,
            fields: vec![node],
        }
    }

    /// Makes the windows for moving cells that get these values.
    pub fn store(&mut self, mut stored: Vec<(CellId, Node)>) {
        stored.sort_by_key(|&(id, _)| (self.cells[id].stream.index(), self.cells[id].offset));
        let mut rest = &stored[..];
        while let Some(&(id, node)) = rest.first() {
            let mut window = self.window_of_one(id, node);
            let bytes = i64::from(window.lane.bytes());
            let members = (self.step_of(id).abs() / bytes).max(1);
            let is_field = |(number, &(other, _)): (i64, &(CellId, Node))| {
                let other = &self.cells[other];
                (other.stream, other.lane) == (window.stream, window.lane)
                    && other.offset == window.offset + number * bytes
            };
            if (2..=MAX_MEMBERS).contains(&members)
                && members * bytes == self.step_of(id).abs()
                && let Some(fields) = rest.get(..members as usize)
                && (0..).zip(fields).all(is_field)
            {
                window.fields = fields.iter().map(|field| field.1).collect();
                window.access = Access::aligned(Align::BYTE);
            }
            rest = &rest[window.fields.len()..];
            self.stores.push(window);
        }
    }

    /// Whether a window's fields fill the whole step of its stream.
    pub fn is_dense(&self, window: &Window) -> bool {
        let bytes = window.fields.len() as u64 * u64::from(window.lane.bytes());
        bytes == self.streams[window.stream].step.unsigned_abs()
    }
}
