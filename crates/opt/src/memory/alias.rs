//! Whether an instruction may touch a location.

use planum_ir::*;

use super::address::Base;
use super::{Location, Object, Objects};
use crate::body::Body;
use crate::body::touches_memory;
use crate::unit::summary::Classes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
}

impl Objects {
    /// Types are asked last, so that a proven overlap wins.
    #[inline]
    pub fn may_overlap(&self, body: &Body, a: &Location, b: &Location) -> bool {
        if a.anchor == b.anchor {
            return a.offset < b.end() && b.offset < a.end();
        }
        a.tag.meets(b.tag)
            && self.may_be_same(body, a.object, b.object)
            && !are_different_members(a, b)
    }

    pub fn may_write(&self, body: &Body, inst: Value, location: &Location) -> bool {
        let is_constant =
            matches!(location.object, Object::Global(global) if body.unit.is_read_only(global));
        !is_constant && self.may_touch(body, inst, location, Touch::Write)
    }

    pub fn may_touch(&self, body: &Body, inst: Value, location: &Location, touch: Touch) -> bool {
        let overlaps = |other: Option<Location>| {
            other.is_some_and(|other| self.may_overlap(body, &other, location))
        };
        let own = || Location::of(body, self, inst);
        // Another thread, or assembly, can reach whatever was not made here and kept here.
        let is_exposed =
            || self.is_shared(location.object) || matches!(location.object, Object::Restricted(_));
        match *body.op(inst) {
            Op::Load { access, .. } | Op::Store { access, .. }
                if access.ordering > Ordering::Relaxed && is_exposed() =>
            {
                true
            }
            Op::Load { .. } => touch == Touch::Read && overlaps(own()),
            Op::Copy { from, size, .. } if touch == Touch::Read => {
                overlaps(Some(Location::bytes(body, self, from, size)))
            }
            Op::Store { .. } | Op::Copy { .. } | Op::Fill { .. } => {
                touch == Touch::Write && overlaps(own())
            }
            Op::Call {
                callee, args, sig, ..
            } => self.call_may_touch(body, callee, args, sig, location, touch),
            Op::Intrinsic {
                kind: Intrinsic::Alloca(_),
                ..
            } => location.object == Object::Fresh(inst),
            Op::Intrinsic {
                kind: Intrinsic::StackRestore,
                ..
            } => is_exposed() || matches!(location.object, Object::Fresh(_)),
            Op::Intrinsic {
                kind: Intrinsic::Prefetch | Intrinsic::StackSave | Intrinsic::LifetimeStart,
                ..
            } => false,
            _ if let Some(slot) = body.marked_slot(inst) => {
                touch == Touch::Write && self.may_be_same(body, Object::Slot(slot), location.object)
            }
            Op::Asm { asm, .. } => touches_memory(&body.asms[asm]) && is_exposed(),
            op => op.effect() == Effect::Writes && !op.is_terminator() && is_exposed(),
        }
    }

    fn call_may_touch(
        &self,
        body: &Body,
        callee: Value,
        args: ValueList,
        sig: SigRef,
        location: &Location,
        touch: Touch,
    ) -> bool {
        let summary = body.summary_of(body.resolve(callee));
        let elsewhere = if touch == Touch::Read {
            summary.reads
        } else {
            summary.writes
        };
        if elsewhere.meets(location.tag) && self.is_shared(location.object) {
            return true;
        }
        let pointers = body
            .list(args)
            .iter()
            .enumerate()
            .filter(|&(_, &arg)| body.ty(arg) == Type::Ptr);
        pointers.into_iter().any(|(index, &arg)| {
            let param = summary.param(index);
            let (classes, range) = match (body.signatures[sig].passing(index), touch) {
                (Passing::ByValue { size, .. }, Touch::Read) => {
                    (Classes::ALL, Some((0, size as i32)))
                }
                (Passing::ByValue { .. }, Touch::Write) => (Classes::NONE, None),
                (Passing::Result, Touch::Write) => (Classes::ALL, None),
                (_, Touch::Read) => (param.reads, None),
                (_, Touch::Write) => (param.writes, param.written_range),
            };
            // A callee that is handed this very object often sees it as another struct that starts
            // alike.
            let origin = self.origin(body, arg);
            let is_same_object = origin == location.object && origin != Object::Unknown
                || location.anchor.base == Base::Value(body.resolve(arg));
            let tag = if is_same_object {
                AliasTag::of(location.tag.class)
            } else {
                location.tag
            };
            classes.meets(tag)
                && match range {
                    Some((start, end)) => {
                        let touched = Location::new(
                            body,
                            self,
                            arg,
                            start.into(),
                            i64::from(end) - i64::from(start),
                            AliasTag::ANY,
                        );
                        self.may_overlap(body, &touched, location)
                    }
                    None => self.may_be_same(body, origin, location.object),
                }
        })
    }
}

/// As `p[i].x` and `p[j].y` are: whatever the indices, they fall on different bytes of an element.
fn are_different_members(a: &Location, b: &Location) -> bool {
    if a.anchor.base != b.anchor.base {
        return false;
    }
    let terms = a.anchor.terms.iter().chain(&b.anchor.terms).flatten();
    // An index may have been scaled with wrapping arithmetic, which keeps only powers of two.
    let common = terms.fold(0, |common, term| common | term.scale);
    let period = 1i64 << common.trailing_zeros().min(30);
    let gap = (b.offset - a.offset).rem_euclid(period);
    a.size <= gap && b.size <= period - gap
}
