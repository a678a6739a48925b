//! Finds the value that some bytes hold at a version of memory, by walking back through the writes.
//!
//! At a join the question goes to each edge, with the address translated. The answer is then a
//! covering value: a marker that costs no code unless a load takes it. A join that is met again
//! round a loop answers with its own marker, which is how facts survive loops.
//!
//! ```text
//! b0: store 1, [p]       The load asks the join b2, which asks both its edges. From b1 the search
//!     branch b1, b2      passes the store to `q` if that cannot be `p`, and finds 1; from b0 it
//! b1: store 2, [q]       finds 1 at once. Both agree, so the load is 1. If b1 had stored 2 to `p`,
//!     jump b2            b2 would get a parameter, with the arguments 1 and 2.
//! b2: load [p]
//! ```

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address::Anchor;
use super::versions::{Origin, Version, Versions};
use super::{Location, Object, Objects};
use crate::body::Body;
use crate::body::LiveEdges;
use crate::unit::Turn;
use crate::unit::library::Library;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The bytes that start this far into a value.
    Bytes(Value, u32),
    /// One byte, repeated.
    Repeated(Value),
    Zeros,
    /// An index into the search's joins.
    Join(usize),
    Missing(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Nothing earlier is known to have touched the bytes.
    Nothing,
    /// An instruction that may write them.
    Write(Value),
    /// A store that surely writes some of them.
    Partial(Value),
    /// A copy that put them there from a source whose contents are unknown.
    Copy(Version),
    Budget,
}

pub struct Join {
    pub block: Block,
    pub location: Location,
    /// The answer for each live edge, and the location that was asked for there.
    pub inputs: SmallVec<[(Incoming, Source, Location); 2]>,
    /// Set if all edges gave one answer, or one gave none.
    pub outcome: Option<Source>,
    pub param: Option<Value>,
}

/// A value that some bytes held at one point.
#[derive(Clone, Copy)]
pub struct Record {
    pub value: Value,
    pub tag: AliasTag,
    pub is_store: bool,
    offset: i64,
    size: i64,
    version: Version,
    block: Block,
    older: Option<u32>,
}

const LOG_BUCKET_BYTES: u32 = 3;
/// Only the newest records of a bucket are read.
const MAX_RECORDS_READ: usize = 12;

/// The accesses met so far, listed under their anchor and the eight bytes in which they start.
#[derive(Default)]
pub struct Records {
    newest: FxHashMap<(Anchor, i64), u32>,
    all: Vec<Record>,
}

impl Records {
    pub fn add(
        &mut self,
        location: &Location,
        value: Value,
        version: Version,
        block: Block,
        is_store: bool,
    ) {
        let older = self.newest.insert(
            (location.anchor, location.offset >> LOG_BUCKET_BYTES),
            self.all.len() as u32,
        );
        let Location {
            offset, size, tag, ..
        } = *location;
        self.all.push(Record {
            value,
            tag,
            is_store,
            offset,
            size,
            version,
            block,
            older,
        });
    }

    pub fn near(&self, location: &Location) -> impl Iterator<Item = &Record> {
        let newest = self
            .newest
            .get(&(location.anchor, location.offset >> LOG_BUCKET_BYTES));
        let record = |index: u32| &self.all[index as usize];
        std::iter::successors(newest.copied().map(record), move |newer| {
            newer.older.map(record)
        })
        .take(MAX_RECORDS_READ)
    }

    /// The latest record, up to `version`, of all the bytes at a point that dominates the end of
    /// `block`.
    pub fn covering(
        &self,
        body: &Body,
        location: &Location,
        ty: Type,
        version: Version,
        block: Block,
    ) -> Option<&Record> {
        self.near(location).find(|record| {
            record.offset <= location.offset
                && location.end() <= record.offset + record.size
                && record.version <= version
                && body.last_doms().dominates(record.block, block)
                && body.can_reinterpret(body.ty(record.value), ty)
        })
    }
}

pub struct Search<'s, 'a> {
    pub body: &'s Body<'a>,
    pub objects: &'s Objects,
    pub versions: &'s Versions,
    pub records: &'s Records,
    pub edges: &'s LiveEdges,
    pub joins: &'s mut Vec<Join>,
    pub ty: Type,
    pub steps_left: u32,
    /// Whether any copy or fill could be the answer, though no record is near.
    pub has_transfers: bool,
    /// The block at whose start a load may be put on one edge, since it would run anyway.
    pub anticipated_at: Option<Block>,
}

/// How many joins one search may ask.
const MAX_JOINS: usize = 16;

impl Search<'_, '_> {
    /// What `location` holds at `version`. The answer is available at the end of `block`.
    pub fn find(&mut self, location: &Location, mut version: Version, block: Block) -> Source {
        let record = self
            .records
            .covering(self.body, location, self.ty, version, block)
            .copied();
        // A store that may hit the same aligned bytes does no harm if it stores what they hold
        // anyway.
        let mut same_value: Option<(Value, Value)> = None;
        let found = loop {
            if let Some(record) = record.filter(|record| record.version >= version) {
                break Source::Bytes(
                    self.body.resolve(record.value),
                    (location.offset - record.offset) as u32,
                );
            }
            let Some(steps_left) = self.steps_left.checked_sub(1) else {
                break Source::Missing(Obstacle::Budget);
            };
            self.steps_left = steps_left;
            let (inst, previous) = match self.versions.origin(version) {
                Origin::Write { inst, previous } => (inst, previous),
                Origin::Join(join) if same_value.is_none() => {
                    break self.join(location, join, record.is_some());
                }
                _ => break Source::Missing(Obstacle::Nothing),
            };
            let may_write = match self.versions.run(version) {
                Some(run) if !self.objects.may_overlap(self.body, &run.all, location) => {
                    version = run.before;
                    continue;
                }
                Some(run) => {
                    self.objects.may_overlap(self.body, &run.own, location)
                        && !self.is_constant(location)
                }
                // A slot whose lifetime has ended may as well hold what it did.
                None if self.body.marked_slot(inst).is_some() => false,
                None => {
                    self.objects.may_write(self.body, inst, location)
                        || location.object == Object::Fresh(inst)
                }
            };
            if may_write {
                match (
                    self.written_by(inst, version, location, block),
                    self.harmless_value(inst, location, record),
                ) {
                    (Source::Missing(_), Some(value)) => same_value = Some((value, inst)),
                    (source, _) => break source,
                }
            }
            version = previous;
        };
        match same_value {
            Some((value, store)) if found != Source::Bytes(value, 0) => {
                Source::Missing(Obstacle::Write(store))
            }
            _ => found,
        }
    }

    fn is_constant(&self, location: &Location) -> bool {
        matches!(location.object, Object::Global(global) if self.body.unit.is_read_only(global))
    }

    /// The value of a store that either misses the recorded bytes or writes them all unchanged.
    fn harmless_value(
        &self,
        inst: Value,
        location: &Location,
        record: Option<Record>,
    ) -> Option<Value> {
        let Op::Store { value, access, .. } = *self.body.op(inst) else {
            return None;
        };
        let value = self.body.resolve(value);
        let is_same = record.is_some_and(|record| {
            self.body.resolve(record.value) == value && record.size == location.size
        });
        // Two accesses of one class are to whole objects of one type, which cannot overlap in part.
        let is_whole = access.tag.class == location.tag.class
            && access.tag.class != AliasClass::Any
            && self.body.ty(value) == self.ty;
        (is_same
            && is_whole
            && access.is_plain()
            && i64::from(access.align.bytes()) >= location.size)
            .then_some(value)
    }

    /// What an instruction that may write the bytes leaves in them.
    fn written_by(
        &mut self,
        inst: Value,
        version: Version,
        location: &Location,
        block: Block,
    ) -> Source {
        let body = self.body;
        let written = self
            .versions
            .run(version)
            .map(|run| run.own)
            .or_else(|| Location::of(body, self.objects, inst));
        let inside = written.and_then(|written| written.offset_of(location));
        let is_bytes = body.int_like(self.ty).is_some();
        match (*body.op(inst), inside) {
            (Op::Store { value, access, .. }, Some(offset))
                if access.is_plain() && body.can_reinterpret(body.ty(value), self.ty) =>
            {
                Source::Bytes(body.resolve(value), offset as u32)
            }
            (Op::Store { access, .. }, None)
                if access.is_plain()
                    && written.is_some_and(|written| written.anchor == location.anchor) =>
            {
                Source::Missing(Obstacle::Partial(inst))
            }
            (
                Op::Fill {
                    byte,
                    volatile: false,
                    ..
                },
                Some(_),
            ) if is_bytes => Source::Repeated(body.resolve(byte)),
            (
                Op::Copy {
                    from,
                    volatile: false,
                    ..
                },
                Some(offset),
            ) if let Origin::Write { previous, .. } = self.versions.origin(version) => {
                let source = Location::new(
                    body,
                    self.objects,
                    from,
                    offset,
                    location.size,
                    AliasTag::ANY,
                );
                let anticipated_at = self.anticipated_at.take();
                let found = self.find(&source, previous, block);
                self.anticipated_at = anticipated_at;
                if matches!(found, Source::Missing(_)) {
                    Source::Missing(Obstacle::Copy(version))
                } else {
                    found
                }
            }
            (Op::Call { callee, .. }, _)
                if body.library_routine(callee) == Some(Library::Calloc)
                    && is_bytes
                    && location.variables().next() == Some(inst) =>
            {
                Source::Zeros
            }
            _ => Source::Missing(Obstacle::Write(inst)),
        }
    }

    fn join(&mut self, location: &Location, block: Block, has_record: bool) -> Source {
        if let Some(index) = self.joins.iter().position(|join| join.block == block) {
            let join = &self.joins[index];
            let is_same = join.location == *location;
            return if is_same {
                join.outcome.unwrap_or(Source::Join(index))
            } else {
                Source::Missing(Obstacle::Nothing)
            };
        }
        let doms = self.body.last_doms();
        let mut is_translated = false;
        let mut is_nameable = true;
        for value in location.variables() {
            match self.body.block_of(value) {
                Some(home) if home == block => {
                    is_translated = true;
                    is_nameable &= *self.body.op(value) == Op::Param;
                }
                Some(home) => is_nameable &= doms.dominates(home, block),
                None => is_nameable &= self.body.is_constant(value),
            }
        }
        let is_header = self
            .edges
            .preds(block)
            .any(|pred| self.edges.is_retreating(pred, block));
        // A value that is carried round a loop too early would hide the accesses from the loop
        // passes.
        let may_carry = self.body.turn == Turn::LAST;
        let is_promising = has_record
            || !self.joins.is_empty()
            || is_translated
            || self.has_transfers
            || is_header && may_carry
            || self.records.near(location).next().is_some();
        if !is_nameable || !is_promising || !self.edges.is_entered_from_before(block) {
            return Source::Missing(Obstacle::Nothing);
        }
        if self.joins.len() >= MAX_JOINS {
            return Source::Missing(Obstacle::Budget);
        }
        let index = self.joins.len();
        self.joins.push(Join {
            block,
            location: *location,
            inputs: SmallVec::new(),
            outcome: None,
            param: None,
        });
        let mut outcome = match self.ask_edges(
            index,
            is_translated,
            index == 0 && (may_carry || !is_header),
        ) {
            Err(obstacle) => Some(Source::Missing(obstacle)),
            Ok(()) => self
                .sole_input(index)
                .or((is_header && !may_carry).then_some(Source::Missing(Obstacle::Nothing))),
        };
        // A copy on one edge says nothing of the others.
        if let Some(Source::Missing(Obstacle::Copy(copy))) = outcome
            && let Origin::Write { inst, .. } = self.versions.origin(copy)
        {
            outcome = Some(Source::Missing(Obstacle::Write(inst)));
        }
        if matches!(outcome, Some(Source::Missing(_))) {
            // What was found since may have rested on this join's marker.
            self.joins.truncate(index + 1);
        }
        self.joins[index].outcome = outcome;
        outcome.unwrap_or(Source::Join(index))
    }

    fn ask_edges(
        &mut self,
        index: usize,
        is_translated: bool,
        is_outermost: bool,
    ) -> Result<(), Obstacle> {
        let Join {
            block, location, ..
        } = self.joins[index];
        let body = self.body;
        let edges = self.edges;
        // A load on an edge is no smaller than the one that it replaces, and may need a jump.
        let mut may_insert =
            is_outermost && !body.wants_small_code() && self.anticipated_at == Some(block);
        for pred in edges.preds(block) {
            let there = if is_translated {
                location.translate(body, self.objects, pred.edge)
            } else {
                Some(location)
            };
            if body.is_dispatch(pred.from) {
                return Err(Obstacle::Nothing);
            }
            let there = there.ok_or(Obstacle::Nothing)?;
            let source = self.find(&there, self.versions.at_end(pred.from), pred.from);
            if let Source::Missing(obstacle) = source {
                if !may_insert || edges.is_retreating(pred, block) {
                    return Err(obstacle);
                }
                // Only one edge gets a load.
                may_insert = false;
            }
            self.joins[index].inputs.push((pred, source, there));
        }
        Ok(())
    }

    /// The answer of all edges, if they agree or only hand the join's own marker back.
    fn sole_input(&self, index: usize) -> Option<Source> {
        let inputs = &self.joins[index].inputs;
        let mut sources = inputs
            .iter()
            .map(|input| input.1)
            .filter(|&source| source != Source::Join(index));
        let first = sources.next().unwrap_or(Source::Missing(Obstacle::Nothing));
        let is_hoisted = matches!(first, Source::Missing(_)) && inputs.len() > 1;
        (!is_hoisted && sources.all(|source| source == first)).then_some(first)
    }

    /// Whether nothing on the straight way from one version to a later one may write the bytes.
    pub fn is_unchanged(
        &mut self,
        location: &Location,
        since: Version,
        mut version: Version,
    ) -> bool {
        while version > since && self.steps_left > 0 {
            match self.versions.origin(version) {
                Origin::Write { inst, previous }
                    if !self.objects.may_write(self.body, inst, location) =>
                {
                    version = previous
                }
                _ => return false,
            }
            self.steps_left -= 1;
        }
        version <= since
    }

    /// The nearest write that may touch the bytes, unless a join comes first.
    pub fn nearest_write(
        &mut self,
        location: &Location,
        mut version: Version,
    ) -> Option<(Value, Version)> {
        while let Origin::Write { inst, previous } = self.versions.origin(version) {
            if self.objects.may_write(self.body, inst, location) {
                return Some((inst, previous));
            }
            version = previous;
            self.steps_left = self.steps_left.checked_sub(1)?;
        }
        None
    }
}
