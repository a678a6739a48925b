//! Dead store elimination.
//!
//! From each store it follows every path forward, for a limited number of steps, until the bytes
//! are overwritten, their object's life ends, or something may read them. A back edge counts as a
//! read, since names change their meaning there.

use planum_ir::*;

use super::address::Base;
use super::alias::Touch;
use super::objects::Escape;
use super::{Location, Object, Objects};
use crate::body::{Body, Verdict};
use crate::unit::library::Library;

/// How many instructions after a store are looked at. A store to a local is far more often dead.
const MAX_STEPS: u32 = 32;
const MAX_LOCAL_STEPS: u32 = 100;
/// A wider switch is not followed.
const MAX_EDGES: usize = 8;
/// A fill is cut in steps of this many bytes, so that it stays in whole vectors.
const TRIM_BYTES: i64 = 16;

pub fn remove_dead_stores(body: &mut Body) -> bool {
    let is_store = |op: &Op| matches!(op, Op::Store { .. } | Op::Copy { .. } | Op::Fill { .. });
    if !body.all_insts().any(|inst| is_store(body.op(inst))) {
        return false;
    }
    let objects = Objects::new(body);
    let cfg = body.cfg();
    let mut paths = Vec::new();
    let mut changed = false;
    body.edit_all(|body, inst| {
        if !is_store(body.op(inst)) || body.may_stop(inst) {
            return;
        }
        let Some(location) = Location::of(body, &objects, inst) else {
            return;
        };
        let store = Store {
            location,
            granule: (location.size as u64)
                .div_ceil(64)
                .max(1)
                .next_power_of_two() as i64,
        };
        let live = store.live_granules(body, &objects, &cfg, inst, &mut paths);
        if live == 0 {
            body.remark_on("load-elim", Verdict::Done, inst, |_| {
                "store removed: nothing reads it".into()
            });
            body.remove(inst);
            changed = true;
        } else if live != store.granules(location.offset, location.end()) {
            store.trim_fill(body, inst, live);
        }
    });
    changed
}

/// Its bytes are tracked in at most 64 granules, one bit each.
struct Store {
    location: Location,
    granule: i64,
}

impl Store {
    /// The granules that lie wholly in a range.
    fn granules(&self, start: i64, end: i64) -> u64 {
        let Location { offset, size, .. } = self.location;
        let round_up = |bytes: i64| (bytes + self.granule - 1) / self.granule;
        let first = round_up((start - offset).clamp(0, size));
        let last = if end - offset >= size {
            round_up(size)
        } else {
            (end - offset).max(0) / self.granule
        };
        ((1u128 << last) - 1) as u64 & !(((1u128 << first) - 1) as u64)
    }

    fn live_granules(
        &self,
        body: &Body,
        objects: &Objects,
        cfg: &Cfg,
        store: Value,
        paths: &mut Vec<(Value, u64)>,
    ) -> u64 {
        let location = &self.location;
        let is_local = matches!(location.object, Object::Slot(_) | Object::Fresh(_));
        let outlives = !matches!(location.object, Object::Slot(_))
            && (!is_local || objects.escape_of(location.object) != Escape::Never);
        let all = self.granules(location.offset, location.end());
        let mut live = 0;
        let mut steps_left = if is_local { MAX_LOCAL_STEPS } else { MAX_STEPS };
        paths.clear();
        paths.extend(body.next(store).map(|next| (next, all)));
        while let Some((inst, mut needed)) = paths.pop() {
            if steps_left == 0 || live == all {
                return all;
            }
            steps_left -= 1;
            let op = body.op(inst);
            if op.effect() != Effect::None && !op.is_terminator() {
                if ends_life(body, inst, location) {
                    continue;
                }
                if outlives && body.may_stop(inst)
                    || objects.may_touch(body, inst, location, Touch::Read)
                {
                    live |= needed;
                    continue;
                }
                let written = if matches!(op, Op::Load { .. }) {
                    None
                } else {
                    Location::of(body, objects, inst)
                };
                let is_known = |written: &Location| {
                    written.size != Location::UNBOUNDED && !moves_only_fields(body, op)
                };
                if let Some(written) =
                    written.filter(|written| written.anchor == location.anchor && is_known(written))
                {
                    needed &= !self.granules(written.offset, written.end());
                }
            }
            match (body.next(inst), body.block_of(inst)) {
                _ if needed == 0 => {}
                (Some(next), _) => paths.push((next, needed)),
                _ if outlives && matches!(op, Op::Return(_) | Op::Unreachable) => live |= needed,
                (None, Some(block)) if op.edges().len() <= MAX_EDGES => {
                    for next in body.successors(block) {
                        match body.first(next) {
                            Some(first) if !cfg.is_retreating(block, next) => {
                                paths.push((first, needed))
                            }
                            _ => live |= needed,
                        }
                    }
                }
                _ => live |= needed,
            }
        }
        live
    }

    /// Cuts the dead ends off a fill.
    fn trim_fill(&self, body: &mut Body, inst: Value, live: u64) {
        let Op::Fill {
            to,
            byte,
            align,
            volatile,
            ..
        } = *body.op(inst)
        else {
            return;
        };
        let start = (i64::from(live.trailing_zeros()) * self.granule) & -TRIM_BYTES;
        let end = ((i64::from(64 - live.leading_zeros()) * self.granule + TRIM_BYTES - 1)
            & -TRIM_BYTES)
            .min(self.location.size);
        if self.location.size != Location::UNBOUNDED {
            body.move_before(inst);
            let to = body.offset(to, start);
            let size = body.size(end - start);
            *body.op_mut(inst) = Op::Fill {
                to,
                byte,
                size,
                align: align.at(start),
                volatile,
            };
        }
    }
}

fn ends_life(body: &Body, inst: Value, location: &Location) -> bool {
    match *body.op(inst) {
        Op::Call { callee, args, .. } => {
            body.library_routine(callee) == Some(Library::Free)
                && matches!(*body.list(args), [pointer] if location.anchor.base == Base::Value(pointer))
        }
        Op::Intrinsic {
            kind: Intrinsic::LifetimeEnd,
            ..
        } => body.marked_slot(inst).map(Object::Slot) == Some(location.object),
        _ => false,
    }
}

fn moves_only_fields(body: &Body, op: &Op) -> bool {
    matches!(*op, Op::Store { value, .. } if matches!(body.ty(value), Type::Aggregate(_)))
}
