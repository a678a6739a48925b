//! Scalar replacement: turns stack slots into SSA values.
//!
//! A slot qualifies if its address is only ever accessed at constant offsets. Copies and fills are
//! first cut at the edges of the scalar accesses, which carries a struct's shape from slot to slot.
//! Accesses that overlap then form one variable, so a union becomes an integer and its members
//! become shifts and bit casts. The bytes between accesses are copied as integers.

use planum_ir::debug::Moment;
use planum_ir::*;
use planum_target::Rules;
use smallvec::SmallVec;

use super::pieces::Pieces;
use super::pieces::expand_aggregate_access;
use super::pieces::split_transfer;
use super::setjmp::slots_seen_again;
use crate::body::Body;
use crate::body::cleanup::remove_unreachable;
use crate::body::ssa::SsaBuilder;
use crate::body::track::{Fate, Promotion};

/// A slot with a copy that would fall into more pieces than this stays in memory.
const MAX_PIECES: usize = 24;
const MAX_PIECES_IF_SMALL: usize = 8;

/// Many variables that meet where many edges do would take arguments in proportion to the product.
/// Past this many for each value of the function, the other variables stay in memory.
const MAX_ARGUMENTS_PER_VALUE: usize = 2;
const ALWAYS_ALLOWED_ARGUMENTS: usize = 5000;

#[derive(Clone, Default)]
struct Candidate {
    is_refused: bool,
    is_read: bool,
    /// Nothing reads it, so its copies and fills were simply dropped.
    has_lost_writes: bool,
    accesses: SmallVec<[Part; 4]>,
    /// The copies and fills that touch it.
    transfers: SmallVec<[Value; 2]>,
    /// What starts and ends its lifetime.
    markers: Vec<Value>,
}

impl Candidate {
    fn is_unused(&self) -> bool {
        self.accesses.is_empty() && self.transfers.is_empty() && self.markers.is_empty()
    }
}

/// A range of a slot, and the type that it is accessed as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    start: u32,
    end: u32,
    ty: Type,
}

pub fn promote_slots(body: &mut Body) -> bool {
    // An `always_inline` body may depend on its arguments being seen as constants.
    let keeps_variables = body.follows(Rules::KEEP_VARIABLES)
        && !body
            .unit
            .flags(body.id)
            .contains(FunctionFlags::ALWAYS_INLINE);
    if body.slots.is_empty() || keeps_variables {
        return false;
    }
    remove_unreachable(body);
    let mut candidates = find_candidates(body);
    if body.calls_setjmp {
        for (candidate, is_seen_again) in candidates.iter_mut().zip(slots_seen_again(body)) {
            candidate.is_refused |= is_seen_again;
        }
    }
    if candidates
        .iter()
        .all(|slot| slot.is_refused || slot.is_unused())
    {
        body.apply_replacements();
        return false;
    }
    split_transfers(body, &mut candidates);
    let changed = rewrite(body, &mut candidates);
    body.apply_replacements();
    changed
}

/// The slot and the range in it that lie at a constant address.
fn range_in_slot(body: &Body, addr: Value, offset: i32, size: i64) -> Option<(Slot, u32, u32)> {
    let Op::Slot { slot, offset: more } = *body.op(addr) else {
        return None;
    };
    let start = i64::from(offset) + i64::from(more);
    (start >= 0 && start + size <= body.slots[slot].size.into()).then_some((
        slot,
        start as u32,
        (start + size) as u32,
    ))
}

/// The part of a slot that a plain load or store touches.
#[inline]
fn scalar_access(body: &Body, inst: Value) -> Option<(Slot, Part)> {
    let (addr, offset, access, ty) = match *body.op(inst) {
        Op::Load {
            addr,
            offset,
            access,
        } => (addr, offset, access, body.ty(inst)),
        Op::Store {
            addr,
            offset,
            access,
            value,
        } => (addr, offset, access, body.ty(value)),
        _ => return None,
    };
    let (slot, start, end) = range_in_slot(body, addr, offset, body.size_of(ty).into())?;
    (access.is_plain() && !matches!(ty, Type::Aggregate(_)))
        .then_some((slot, Part { start, end, ty }))
}

fn note_access(body: &Body, candidates: &mut [Candidate], inst: Value) -> bool {
    let Some((slot, part)) = scalar_access(body, inst) else {
        return false;
    };
    let candidate = &mut candidates[slot.index()];
    candidate.is_read |= matches!(body.op(inst), Op::Load { .. });
    if candidate.accesses.last() != Some(&part) {
        candidate.accesses.push(part);
    }
    true
}

fn find_candidates(body: &mut Body) -> Vec<Candidate> {
    let mut candidates = vec![Candidate::default(); body.slots.len()];
    let refuse = |body: &Body, candidates: &mut [Candidate], value: Value| {
        if let Op::Slot { slot, .. } = *body.op(value) {
            candidates[slot.index()].is_refused = true;
        }
    };
    for index in 0..body.layout.len() {
        let mut next = body.first(body.layout[index]);
        while let Some(inst) = next {
            body.resolve_uses(inst);
            let previous = body.previous(inst);
            if expand_aggregate_access(body, inst) {
                next = previous.map_or(body.first(body.layout[index]), |previous| {
                    body.next(previous)
                });
                continue;
            }
            next = body.next(inst);
            let (to, from, size) = match *body.op(inst) {
                Op::Load { .. } if note_access(body, &mut candidates, inst) => continue,
                Op::Store { value, .. } if note_access(body, &mut candidates, inst) => {
                    refuse(body, &mut candidates, value);
                    continue;
                }
                Op::Copy {
                    to,
                    from,
                    size,
                    volatile: false,
                    ..
                } => (to, Some(from), size),
                Op::Fill {
                    to,
                    size,
                    volatile: false,
                    ..
                } => (to, None, size),
                _ if let Some(slot) = body.marked_slot(inst) => {
                    candidates[slot.index()].markers.push(inst);
                    continue;
                }
                _ => {
                    body.for_each_use(inst, |value| refuse(body, &mut candidates, value));
                    continue;
                }
            };
            for addr in from.into_iter().chain([to]) {
                match body
                    .as_size(size)
                    .and_then(|size| range_in_slot(body, addr, 0, size))
                {
                    Some((slot, ..)) => {
                        candidates[slot.index()].transfers.push(inst);
                        candidates[slot.index()].is_read |= Some(addr) == from;
                    }
                    None => refuse(body, &mut candidates, addr),
                }
            }
        }
    }
    candidates
}

/// Merges overlapping accesses into variables, or says that some cannot be one value.
fn merge_accesses(body: &Body, accesses: &mut SmallVec<[Part; 4]>) -> Option<SmallVec<[Part; 4]>> {
    accesses.sort_unstable();
    accesses.dedup();
    let mut parts = SmallVec::<[Part; 4]>::new();
    let mut rest = &accesses[..];
    while let [first, ..] = *rest {
        let mut end = first.end;
        let mut count = 1;
        while let Some(next) = rest.get(count).filter(|next| next.start < end) {
            end = end.max(next.end);
            count += 1;
        }
        let (group, after) = rest.split_at(count);
        let ty = variable_type(group, end)?;
        if !group.iter().all(|part| body.can_reinterpret(ty, part.ty)) {
            return None;
        }
        parts.push(Part {
            start: first.start,
            end,
            ty,
        });
        rest = after;
    }
    Some(parts)
}

/// The type of the one variable behind sorted accesses that overlap, up to `end`.
fn variable_type(group: &[Part], end: u32) -> Option<Type> {
    let start = group[0].start;
    let are_whole = group
        .iter()
        .all(|part| part.start == start && part.end == end);
    let mixes_pointer_and_float =
        matches!(group, [.., other, last] if other.ty.is_float() && last.ty == Type::Ptr);
    // An integer is only a way to move a pointer, a float or a vector, and those sort after it.
    if are_whole && !mixes_pointer_and_float {
        return group.last().map(|part| part.ty);
    }
    Type::int_of_bytes(end - start)
        .filter(|&ty| ty != Type::I128 || group.iter().any(|part| part.ty == ty))
}

/// Replaces the copies and fills of each candidate by loads and stores. Slots whose shape is known
/// go first.
fn split_transfers(body: &mut Body, candidates: &mut [Candidate]) {
    let mut work: Vec<usize> = (0..candidates.len())
        .filter(|&slot| !candidates[slot].transfers.is_empty())
        .collect();
    work.sort_by_key(|&slot| candidates[slot].accesses.len());
    let mut reached = std::collections::VecDeque::new();
    while let Some(slot) = work
        .pop_if(|&mut slot| !candidates[slot].accesses.is_empty())
        .or_else(|| reached.pop_front())
        .or_else(|| work.pop())
    {
        let mut transfers = std::mem::take(&mut candidates[slot].transfers);
        transfers.retain(|&mut inst| body.block_of(inst).is_some());
        transfers.dedup();
        if candidates[slot].is_refused || transfers.is_empty() {
            continue;
        }
        let Some(plans) = plan_transfers(body, Slot::new(slot), &mut candidates[slot], &transfers)
        else {
            candidates[slot].is_refused = true;
            continue;
        };
        for (inst, pieces) in transfers.into_iter().zip(plans) {
            for access in split_transfer(body, inst, &pieces) {
                if note_access(body, candidates, access) {
                    reached.extend(scalar_access(body, access).map(|(other, _)| other.index()));
                }
            }
        }
    }
}

fn plan_transfers(
    body: &Body,
    slot: Slot,
    candidate: &mut Candidate,
    transfers: &[Value],
) -> Option<Vec<Pieces>> {
    if !candidate.is_read {
        candidate.has_lost_writes = true;
        return Some(vec![Pieces::new(); transfers.len()]);
    }
    let parts = merge_accesses(body, &mut candidate.accesses)?;
    let range = |addr, size| {
        range_in_slot(body, addr, 0, body.as_size(size)?).filter(|range| range.0 == slot)
    };
    let is_copied_out = transfers.iter().any(|&inst| match *body.op(inst) {
        Op::Copy { from, size, .. } => range(from, size).is_some(),
        _ => false,
    });
    let cutter = Cutter {
        parts: &parts,
        is_copied_out,
        may_use_vectors: parts.is_empty() && transfers.len() <= 2,
    };
    let plan = |&inst: &Value| {
        let (_, start, end) = match *body.op(inst) {
            Op::Copy { to, from, size, .. } => range(to, size).or(range(from, size))?,
            Op::Fill { to, size, .. } => range(to, size)?,
            _ => return None,
        };
        cutter.pieces(body, inst, start, end)
    };
    transfers.iter().map(plan).collect()
}

/// How the transfers of one slot are cut.
struct Cutter<'p> {
    parts: &'p [Part],
    /// If not, the bytes between the parts are never read, and are left out.
    is_copied_out: bool,
    may_use_vectors: bool,
}

impl Cutter<'_> {
    fn pieces(&self, body: &Body, transfer: Value, start: u32, end: u32) -> Option<Pieces> {
        let mut pieces = Pieces::new();
        let mut at = start;
        let mut rest = &self.parts[self.parts.partition_point(|part| part.end <= start)..];
        while at < end && pieces.len() <= MAX_PIECES {
            let next = rest.first().copied().unwrap_or(Part {
                start: end,
                end,
                ty: Type::Void,
            });
            let limit = if at < next.start {
                next.start
            } else {
                next.end
            }
            .min(end);
            if at < next.start && !self.is_copied_out {
                at = limit;
                continue;
            }
            let is_whole = at == next.start && next.end <= end;
            let ty = if is_whole {
                body.int_like(next.ty).map(|_| next.ty)
            } else {
                self.filler(body, transfer, at, limit)
            }?;
            pieces.push((at - start, ty));
            at += body.size_of(ty);
            if at >= next.end && !rest.is_empty() {
                rest = &rest[1..];
            }
        }
        let limit = if body.wants_small_code() {
            MAX_PIECES_IF_SMALL
        } else {
            MAX_PIECES
        };
        (pieces.len() <= limit).then_some(pieces)
    }

    /// The widest aligned type that moves bytes from `at` on, without passing `limit`.
    fn filler(&self, body: &Body, transfer: Value, at: u32, limit: u32) -> Option<Type> {
        let widest = (1 << (limit - at).ilog2()).min(Align::of(at.into()).bytes());
        let has_vectors = self.may_use_vectors && body.target.vector_bytes().is_some();
        if widest >= 16 && has_vectors && matches!(body.op(transfer), Op::Copy { .. }) {
            return VectorType::new(Lane::I64, 2).map(Type::Vector);
        }
        Type::int_of_bytes(widest.min(body.target.pointer_bytes()))
    }
}

struct Variable {
    slot: Slot,
    part: Part,
    /// The block of the last access, and what the variable holds after it.
    current: Option<(Block, Value)>,
    /// What it holds at the end of each block that writes it.
    definitions: SmallVec<[(Block, Value); 2]>,
    /// Stand-ins for what it holds at the start of each block that reads it first.
    wanted: SmallVec<[(Block, Value); 2]>,
    /// If a debugger is to show it, what it holds after each store.
    stores: Vec<(Moment, Value)>,
}

fn rewrite(body: &mut Body, candidates: &mut [Candidate]) -> bool {
    let mut variables = Vec::with_capacity(candidates.len());
    let mut of_slot = Vec::with_capacity(candidates.len());
    let mut fates = Vec::with_capacity(candidates.len());
    for (slot, candidate) in candidates.iter_mut().enumerate() {
        let start = variables.len();
        let parts = if candidate.is_refused {
            None
        } else {
            merge_accesses(body, &mut candidate.accesses)
        };
        fates.push(match parts {
            None => Fate::Stays,
            Some(_) if candidate.has_lost_writes => Fate::Lost,
            Some(_) => Fate::Promoted,
        });
        if parts.is_some() {
            for &marker in &candidate.markers {
                body.remove(marker);
            }
        }
        let new = |part| Variable {
            slot: Slot::new(slot),
            part,
            current: None,
            definitions: SmallVec::new(),
            wanted: SmallVec::new(),
            stores: Vec::new(),
        };
        variables.extend(parts.into_iter().flatten().map(new));
        of_slot.push(start..variables.len());
    }
    let promotion = Promotion::begin(body, |slot| fates[slot.index()], stored_slot);
    body.edit_all(|body, inst| {
        let Some((slot, part)) = scalar_access(body, inst) else {
            return;
        };
        let variables = &mut variables[of_slot[slot.index()].clone()];
        let index = variables.partition_point(|variable| variable.part.end <= part.start);
        if let Some(variable) = variables.get_mut(index) {
            rewrite_access(body, inst, part, variable);
            if let Some(moment) = promotion
                .as_ref()
                .and_then(|promotion| promotion.moment_of(inst))
                && let Some((_, value)) = variable.current
            {
                variable.stores.push((moment, value));
            }
        }
    });
    connect_blocks(body, &variables, promotion.as_ref());
    true
}

fn stored_slot(body: &Body, inst: Value) -> Option<Slot> {
    let (slot, _) = scalar_access(body, inst)?;
    matches!(body.op(inst), Op::Store { .. }).then_some(slot)
}

/// Gives each block that reads a variable first the value that reaches it.
fn connect_blocks(body: &mut Body, variables: &[Variable], promotion: Option<&Promotion>) {
    let allowed = ALWAYS_ALLOWED_ARGUMENTS + MAX_ARGUMENTS_PER_VALUE * body.value_count();
    let edges = body
        .layout
        .iter()
        .flat_map(|&block| body.out_edges(block).iter());
    let present: usize = edges.map(|edge| body.edge_args(edge).len()).sum();
    let mut ssa = None;
    for variable in variables {
        if variable.wanted.is_empty() && variable.stores.is_empty() {
            continue;
        }
        let ssa = ssa.get_or_insert_with(|| SsaBuilder::new(body));
        ssa.start_variable(variable.part.ty);
        for &(block, value) in variable.definitions.iter() {
            ssa.define(block, value);
        }
        if present + ssa.arguments <= allowed {
            for &(block, stand_in) in &variable.wanted {
                let value = ssa.value_at_start(body, block);
                body.replace(stand_in, value);
            }
        } else if !variable.wanted.is_empty() {
            connect_through_memory(body, variable);
        }
        if !variable.stores.is_empty()
            && let Some(promotion) = promotion
        {
            let bytes = variable.part.start..variable.part.end;
            promotion.bind(body, ssa, (variable.slot, bytes), &variable.stores);
        }
    }
}

fn connect_through_memory(body: &mut Body, variable: &Variable) {
    let Part { start, ty, .. } = variable.part;
    let base = body.slot_address(variable.slot, 0);
    let access = Access::aligned(body.slots[variable.slot].align.at(start.into()));
    for &(block, value) in &variable.definitions {
        body.move_before_terminator(block);
        body.store_at(value, base, start.into(), access);
    }
    for &(block, stand_in) in &variable.wanted {
        body.move_before(body.first(block).expect("a block has a terminator"));
        let value = body.load_at(ty, base, start.into(), access);
        body.replace(stand_in, value);
    }
}

fn rewrite_access(body: &mut Body, inst: Value, part: Part, variable: &mut Variable) {
    body.move_before(inst);
    let block = body.block;
    let whole = variable.part;
    let mut current = |body: &mut Body| match variable.current {
        Some((home, value)) if home == block => value,
        _ => {
            let stand_in = body.make(Op::Param, whole.ty, Pos::NONE);
            variable.wanted.push((block, stand_in));
            variable.current = Some((block, stand_in));
            stand_in
        }
    };
    if let Op::Store { value, .. } = *body.op(inst) {
        let value = if part.end - part.start == whole.end - whole.start {
            body.bitcast(body.resolve(value), whole.ty)
        } else {
            let old = current(body);
            body.with_bytes(old, part.start - whole.start, body.resolve(value))
        };
        variable.current = Some((block, value));
        if variable
            .definitions
            .last()
            .is_some_and(|last| last.0 == block)
        {
            variable.definitions.pop();
        }
        variable.definitions.push((block, value));
        body.remove(inst);
    } else {
        let value = current(body);
        let value = body.bytes_of(value, part.start - whole.start, part.ty);
        body.replace_inst(inst, value);
    }
}
