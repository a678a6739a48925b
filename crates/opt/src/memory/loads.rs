//! Redundant load elimination, after Swift's pass of that name, for the walk in `simplify`.
//!
//! Aggregates have been expanded into their leaves before they come here, and folding reduces a
//! whole that is rebuilt from its own leaves. For each leaf a search gives a source: part of an
//! earlier store or load, a fill, or a marker at a join. Only now does a marker become a block
//! parameter. If one edge has no value and the load was sure to follow, the load moves to that
//! edge. Each search has a fixed budget, so the whole is linear; when that runs out the load stays.

use planum_ir::*;

use super::pieces::Pieces;
use super::search::{Join, Obstacle, Records, Search, Source};
use super::versions::{Origin, Version, Versions};
use super::{Location, Object, Objects};
use crate::body::LiveEdges;
use crate::body::{Body, Verdict};
use crate::unit::library::Library;

const PASS: &str = "load-elim";
/// How many writes one search may look past.
const MAX_STEPS: u32 = 100;
/// A load is put together from at most two halves of two halves, unless they are constants.
const MAX_HALVINGS: u32 = 2;
/// A copy that may overlap is a call of `memmove` if it is larger than this.
const MAX_OVERLAPPING_BYTES: i64 = 64;
/// A longer copy is better made with vectors, whatever is known of its words.
const MAX_SPLIT_WORDS: i64 = 8;

pub struct LoadEliminator {
    objects: Objects,
    versions: Versions,
    records: Records,
    joins: Vec<Join>,
    block: Block,
    current: Version,
    /// The version of an instruction that has just been split, which its pieces share.
    expanded: Version,
    /// Whether all from the start of the block to here is sure to run.
    is_anticipated: bool,
    has_transfers: bool,
    /// Loads that wait for their edges, which cannot be split during the walk.
    insertions: Vec<(Incoming, Location, Access, Value)>,
}

impl LoadEliminator {
    pub fn new(body: &mut Body) -> LoadEliminator {
        let objects = Objects::new(body);
        let cfg = body.cfg();
        let versions = Versions::new(body, &cfg);
        let current = versions.at_start(body.entry());
        LoadEliminator {
            objects,
            versions,
            records: Records::default(),
            joins: Vec::new(),
            block: body.entry(),
            current,
            expanded: current,
            is_anticipated: true,
            has_transfers: false,
            insertions: Vec::new(),
        }
    }

    pub fn start_block(&mut self, block: Block) {
        self.block = block;
        self.current = self.versions.at_start(block);
        self.is_anticipated = true;
        self.expanded = self.current;
    }

    pub fn note_expansion(&mut self, inst: Value) {
        self.expanded = self.versions.made_by(inst).unwrap_or(self.expanded);
    }

    /// Takes note of an instruction with effects, and gives the value that replaces it if it is a
    /// load.
    pub fn visit(&mut self, body: &mut Body, edges: &LiveEdges, inst: Value) -> Option<Value> {
        let made = self.versions.made_by(inst);
        match *body.op(inst) {
            Op::Load { access, .. } if access.is_plain() => {
                return self.load(body, edges, inst, access);
            }
            Op::Store { value, access, .. }
                if access.is_plain()
                    && let Some(made) = made =>
            {
                self.store(body, edges, inst, value, made)
            }
            Op::Copy {
                volatile: false, ..
            } if made.is_some() => self.copy(body, edges, inst),
            Op::Fill { size, .. } => self.has_transfers |= body.as_size(size).is_some(),
            Op::Call { callee, .. } => {
                self.has_transfers |= body.library_routine(callee) == Some(Library::Calloc)
            }
            _ => {}
        }
        self.is_anticipated &= !body.may_stop(inst);
        self.current = made.unwrap_or(self.current.max(self.expanded));
        None
    }

    fn search<'s, 'a>(
        &'s mut self,
        body: &'s Body<'a>,
        edges: &'s LiveEdges,
        ty: Type,
        may_insert: bool,
    ) -> Search<'s, 'a> {
        self.joins.clear();
        Search {
            body,
            objects: &self.objects,
            versions: &self.versions,
            records: &self.records,
            edges,
            joins: &mut self.joins,
            ty,
            steps_left: MAX_STEPS,
            has_transfers: self.has_transfers,
            anticipated_at: may_insert.then_some(self.block),
        }
    }

    fn load(
        &mut self,
        body: &mut Body,
        edges: &LiveEdges,
        inst: Value,
        access: Access,
    ) -> Option<Value> {
        let location = Location::of(body, &self.objects, inst)?;
        let ty = body.ty(inst);
        let current = self.current;
        let block = self.block;
        let may_insert =
            self.is_anticipated || location.cannot_fault(body, body.needed_align(inst));
        let found = self
            .search(body, edges, ty, may_insert)
            .find(&location, current, block);
        let value = match found {
            Source::Missing(Obstacle::Partial(_)) => {
                self.assemble(body, edges, &location, ty, MAX_HALVINGS)
            }
            Source::Missing(Obstacle::Copy(copy)) => {
                self.reload_from_source(body, edges, &location, ty, copy)
            }
            Source::Missing(_) => None,
            source => Some(self.materialize(body, source, ty, access)),
        };
        self.explain(body, inst, &location, found, value.is_some());
        self.records
            .add(&location, value.unwrap_or(inst), current, block, false);
        value
    }

    fn explain(
        &self,
        body: &mut Body,
        load: Value,
        location: &Location,
        found: Source,
        is_removed: bool,
    ) {
        let verdict = if is_removed {
            Verdict::Done
        } else {
            Verdict::Missed
        };
        if !body.wants_remark(PASS, verdict) {
            return;
        }
        let was_seen = self.records.near(location).next().is_some();
        let lacks_one = |join: &Join| {
            join.inputs
                .iter()
                .any(|input| matches!(input.1, Source::Missing(_)))
        };
        let message = match found {
            Source::Bytes(..) => "load removed: an earlier store or load has its value".into(),
            Source::Repeated(_) | Source::Zeros => {
                "load removed: its bytes were set to one value".into()
            }
            Source::Join(index) if lacks_one(&self.joins[index]) => {
                "load moved to the one path that lacks its value".into()
            }
            Source::Join(_) => "load removed: every path here has its value".into(),
            Source::Missing(Obstacle::Copy(_)) if is_removed => {
                "load redirected to the source of a copy".into()
            }
            Source::Missing(_) if is_removed => {
                "load removed: it is put together from earlier stores".into()
            }
            Source::Missing(Obstacle::Write(write)) if was_seen => {
                format!("load kept: {} may change it", body.describe(write))
            }
            Source::Missing(Obstacle::Partial(write)) => {
                format!("load kept: {} gives only part of it", body.describe(write))
            }
            Source::Missing(Obstacle::Budget) if was_seen => {
                "load kept: too many writes and joins lie before it".into()
            }
            Source::Missing(_) => return,
        };
        body.remark_on(PASS, verdict, load, |_| message);
    }

    /// Puts a value together from two halves, which may themselves be in halves.
    fn assemble(
        &mut self,
        body: &mut Body,
        edges: &LiveEdges,
        location: &Location,
        ty: Type,
        levels: u32,
    ) -> Option<Value> {
        let half = location.size / 2;
        let word = body.int_like(ty).filter(|&word| word <= Type::I64)?;
        let half_ty = Type::int_of_bytes(half as u32)?;
        let current = self.current;
        let block = self.block;
        let mut whole = body.int(word, 0);
        for offset in [0, half] {
            let part = location.part(offset, half);
            let value = match self
                .search(body, edges, half_ty, false)
                .find(&part, current, block)
            {
                Source::Missing(Obstacle::Partial(_)) => {
                    let inner =
                        self.assemble(body, edges, &part, half_ty, levels.saturating_sub(1))?;
                    Some(inner).filter(|&inner| levels > 1 || body.is_constant(inner))?
                }
                Source::Missing(_) => return None,
                source => self.materialize(body, source, half_ty, Access::default()),
            };
            whole = body.with_bytes(whole, offset as u32, value);
        }
        Some(body.bitcast(whole, ty))
    }

    /// Reads the original rather than a copy in the frame, which may then be dead.
    fn reload_from_source(
        &mut self,
        body: &mut Body,
        edges: &LiveEdges,
        location: &Location,
        ty: Type,
        copy: Version,
    ) -> Option<Value> {
        let Origin::Write { inst, previous } = self.versions.origin(copy) else {
            return None;
        };
        let (Op::Copy { from, align, .. }, Object::Slot(_)) = (*body.op(inst), location.object)
        else {
            return None;
        };
        let offset = Location::of(body, &self.objects, inst)?.offset_of(location)?;
        let source = Location::new(
            body,
            &self.objects,
            from,
            offset,
            location.size,
            AliasTag::ANY,
        );
        let current = self.current;
        let is_unchanged = !self.objects.is_shared(location.object)
            && self
                .search(body, edges, ty, false)
                .is_unchanged(&source, previous, current);
        is_unchanged.then(|| {
            body.load_at(
                ty,
                body.resolve(from),
                offset,
                Access::aligned(align.at(offset)),
            )
        })
    }

    /// Makes the code for a source at the cursor.
    fn materialize(&mut self, body: &mut Body, source: Source, ty: Type, access: Access) -> Value {
        let index = match source {
            Source::Bytes(value, offset) => return body.bytes_of(value, offset, ty),
            Source::Repeated(byte) => return body.repeat_byte(byte, ty),
            Source::Zeros => {
                let zero = body.int(Type::I8, 0);
                return body.repeat_byte(zero, ty);
            }
            Source::Join(index) => index,
            Source::Missing(_) => unreachable!("a missing value is loaded on its edge"),
        };
        let join = &mut self.joins[index];
        if let Some(source) = join.outcome {
            return self.materialize(body, source, ty, access);
        }
        if let Some(param) = join.param {
            return param;
        }
        // The parameter is recorded before the edges are asked, which ends the recursion round a
        // loop.
        let block = join.block;
        let param = body.add_param(join.block, ty);
        join.param = Some(param);
        let inputs = std::mem::take(&mut join.inputs);
        let cursor = body.cursor();
        let pos = body.pos;
        let position = body.params(block).len() - 1;
        let undef = body.undef(ty);
        for pred in body.last_cfg().preds(block).iter() {
            body.push_arg(pred.edge, undef);
        }
        for &(pred, source, location) in &inputs {
            let arg = if let Source::Missing(_) = source {
                let load = body.make(Op::Param, ty, pos);
                self.insertions.push((pred, location, access, load));
                load
            } else {
                body.move_before_terminator(pred.from);
                self.materialize(body, source, ty, access)
            };
            body.set_arg(pred.edge, position, arg);
        }
        self.joins[index].inputs = inputs;
        body.return_to(cursor);
        param
    }

    fn store(
        &mut self,
        body: &mut Body,
        edges: &LiveEdges,
        inst: Value,
        value: Value,
        made: Version,
    ) {
        let Some(location) = Location::of(body, &self.objects, inst) else {
            return;
        };
        let ty = body.ty(value);
        let current = self.current;
        let block = self.block;
        // The same bits under another type are news, and a store of any type may have come between.
        let held = self.records.covering(body, &location, ty, current, block);
        if held.is_some_and(|held| body.resolve(held.value) == value && held.tag == location.tag)
            && body.block_of(inst).is_some()
        {
            let untyped = Location {
                tag: AliasTag::ANY,
                ..location
            };
            if self
                .search(body, edges, ty, false)
                .find(&untyped, current, block)
                == Source::Bytes(value, 0)
            {
                body.remark_on(PASS, Verdict::Done, inst, |_| {
                    "store removed: memory already holds its value".into()
                });
                body.remove(inst);
            }
        }
        if let Origin::Write { previous, .. } = self.versions.origin(made) {
            self.versions.add_store(made, previous, location);
        }
        self.records.add(&location, value, made, block, true);
    }

    /// Makes a copy of a copy read the original, and a copy of a fill a fill.
    fn copy(&mut self, body: &mut Body, edges: &LiveEdges, inst: Value) {
        let Op::Copy {
            to,
            from,
            size,
            align,
            ..
        } = *body.op(inst)
        else {
            return;
        };
        let source = Location::bytes(body, &self.objects, from, size);
        let current = self.current;
        self.has_transfers |= source.size != Location::UNBOUNDED;
        let Some((first, before)) = self
            .search(body, edges, Type::I8, false)
            .nearest_write(&source, current)
        else {
            return;
        };
        let Some(offset) =
            Location::of(body, &self.objects, first).and_then(|written| written.offset_of(&source))
        else {
            return;
        };
        match *body.op(first) {
            Op::Fill {
                byte,
                volatile: false,
                ..
            } => {
                *body.op_mut(inst) = Op::Fill {
                    to,
                    byte,
                    size,
                    align,
                    volatile: false,
                }
            }
            Op::Copy {
                from,
                align: first_align,
                volatile: false,
                ..
            } if matches!(source.object, Object::Slot(_)) => {
                let original = Location::new(
                    body,
                    &self.objects,
                    from,
                    offset,
                    source.size,
                    AliasTag::ANY,
                );
                let may_overlap = self.objects.may_overlap(
                    body,
                    &original,
                    &Location::bytes(body, &self.objects, to, size),
                );
                if self
                    .search(body, edges, Type::I8, false)
                    .is_unchanged(&original, before, current)
                    && !(may_overlap && source.size > MAX_OVERLAPPING_BYTES)
                {
                    let kind = if may_overlap {
                        CopyKind::Overlapping
                    } else {
                        CopyKind::Disjoint
                    };
                    let from = body.offset(from, offset);
                    let align = align.min(first_align.at(offset));
                    *body.op_mut(inst) = Op::Copy {
                        to,
                        from,
                        size,
                        align,
                        kind,
                        volatile: false,
                    };
                }
            }
            _ => {}
        }
    }

    /// The words of a small copy, if at least half were just stored, so that only the rest need be
    /// loaded.
    pub fn known_pieces(&mut self, body: &Body, inst: Value) -> Option<Pieces> {
        let Op::Copy {
            from, size, align, ..
        } = *body.op(inst)
        else {
            return None;
        };
        let source = Location::bytes(body, &self.objects, from, size);
        let word = body.target.pointer_bytes().min(align.bytes());
        let count = source.size / i64::from(word);
        if count > MAX_SPLIT_WORDS || source.size % i64::from(word) != 0 || word < 4 {
            return None;
        }
        let pieces: Pieces = (0..count as u32)
            .filter_map(|index| Some((index * word, Type::int_of_bytes(word)?)))
            .collect();
        let is_known = |&&(offset, ty): &&(u32, Type)| {
            let record = self.records.covering(
                body,
                &source.part(offset.into(), word.into()),
                ty,
                self.current,
                self.block,
            );
            record.is_some_and(|record| record.is_store)
        };
        (2 * pieces.iter().filter(is_known).count() >= pieces.len()).then_some(pieces)
    }

    /// Puts the waiting loads on their edges.
    pub fn finish(mut self, body: &mut Body) {
        self.insertions.sort_by_key(|insertion| insertion.0.edge);
        for group in self.insertions.chunk_by(|a, b| a.0 == b.0) {
            let pred = group[0].0;
            if !body
                .out_edges(pred.from)
                .iter()
                .any(|edge| edge == pred.edge)
            {
                continue;
            }
            let block = body.block_on_edge(pred).from;
            for &(_, location, access, stand_in) in group {
                body.move_before_terminator(block);
                body.pos = body.pos_of(stand_in);
                let addr = location.emit_anchor(body);
                let load = body.load_at(body.ty(stand_in), addr, location.offset, access);
                body.replace(stand_in, load);
            }
        }
    }
}
