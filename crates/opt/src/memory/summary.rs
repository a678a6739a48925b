//! Finds out from a body what its calls may do.

use planum_ir::*;

use super::objects::Escape;
use super::{Location, Object, Objects};
use crate::body::Body;
use crate::unit::summary::*;

/// `None` if callers could learn nothing from it.
pub fn summarize(body: &mut Body) -> Option<Summary> {
    let cfg = body.cfg();
    let takes_pointer = body
        .params(body.entry())
        .iter()
        .any(|&param| body.ty(param) == Type::Ptr);
    let calls_unknown = |inst| match *body.op(inst) {
        Op::Call { callee, .. } => body.summary_of(callee).writes == Classes::ALL,
        _ => false,
    };
    if !takes_pointer && body.all_insts().any(calls_unknown) {
        return None;
    }
    let objects = Objects::new(body);
    let has_cycle = cfg.rpo().iter().any(|&block| cfg.is_header(block));
    let summary = Summary {
        params: [UNUSED; TRACKED_PARAMS],
        always_returns: !has_cycle,
        ..CONST
    };
    let mut builder = Summarizer {
        body,
        objects: &objects,
        summary,
    };
    for inst in body.all_insts() {
        builder.add(inst);
    }
    let mut summary = builder.summary;
    for (index, param) in summary.params.iter_mut().enumerate() {
        let is_pointer = body
            .params(body.entry())
            .get(index)
            .is_some_and(|&param| body.ty(param) == Type::Ptr);
        param.is_captured =
            !is_pointer || objects.escape_of(Object::Param(index as u32)) != Escape::Never;
    }
    Some(summary)
}

struct Summarizer<'s, 'a> {
    body: &'s Body<'a>,
    objects: &'s Objects,
    summary: Summary,
}

impl Summarizer<'_, '_> {
    fn add(&mut self, inst: Value) {
        let body = self.body;
        let objects = self.objects;
        self.summary.always_returns &= !body.may_stop(inst);
        match *body.op(inst) {
            Op::Load { addr, access, .. } if access.is_plain() => {
                self.read(addr, Classes::of(access.tag))
            }
            Op::Store { access, .. } if access.is_plain() => {
                self.write(Location::of(body, objects, inst), Classes::of(access.tag))
            }
            Op::Fill { .. } => self.write(Location::of(body, objects, inst), Classes::ALL),
            Op::Copy { from, .. } => {
                self.read(from, Classes::ALL);
                self.write(Location::of(body, objects, inst), Classes::ALL);
            }
            Op::Call {
                callee, args, sig, ..
            } => self.add_call(
                body.summary_of(callee),
                body.list(args),
                &body.signatures[sig],
            ),
            Op::Intrinsic {
                kind:
                    Intrinsic::Prefetch
                    | Intrinsic::Alloca(_)
                    | Intrinsic::StackSave
                    | Intrinsic::LifetimeStart
                    | Intrinsic::LifetimeEnd,
                ..
            } => {}
            op if op.effect() == Effect::Writes && !op.is_terminator() => {
                self.summary.reads = Classes::ALL;
                self.summary.writes = Classes::ALL;
                body.for_each_operand(inst, |operand| self.add_argument(operand, &CHANGED));
            }
            _ => {}
        }
    }

    fn add_call(&mut self, callee: &Summary, args: &[Value], signature: &Signature) {
        self.summary.reads.add(callee.reads);
        self.summary.writes.add(callee.writes);
        for (index, &arg) in args.iter().enumerate() {
            match signature.passing(index) {
                Passing::Direct | Passing::Chain => self.add_argument(arg, callee.param(index)),
                Passing::Clause => {}
                Passing::ByValue { .. } => self.add_argument(arg, &READ),
                Passing::Result => self.add_argument(arg, &CHANGED),
            }
        }
    }

    fn add_argument(&mut self, arg: Value, usage: &ParamUse) {
        if self.body.ty(arg) != Type::Ptr {
            return;
        }
        self.read(arg, usage.reads);
        if usage.writes != Classes::NONE {
            let whole = (-Location::UNBOUNDED / 2, Location::UNBOUNDED / 2);
            let (start, end) = usage
                .written_range
                .map_or(whole, |(start, end)| (start.into(), end.into()));
            self.write(
                Some(Location::new(
                    self.body,
                    self.objects,
                    arg,
                    start,
                    end - start,
                    AliasTag::ANY,
                )),
                usage.writes,
            );
        }
    }

    fn read(&mut self, addr: Value, classes: Classes) {
        match self.objects.origin(self.body, addr) {
            Object::Slot(_) => {}
            Object::Param(index) | Object::Restricted(index)
                if (index as usize) < TRACKED_PARAMS =>
            {
                self.summary.params[index as usize].reads.add(classes);
            }
            _ => self.summary.reads.add(classes),
        }
    }

    fn write(&mut self, location: Option<Location>, classes: Classes) {
        let Some(location) = location else { return };
        let (index, param) = match location.object {
            Object::Slot(_) => return,
            Object::Param(index) | Object::Restricted(index)
                if let Some(param) = self.summary.params.get_mut(index as usize) =>
            {
                (index, param)
            }
            _ => return self.summary.writes.add(classes),
        };
        let pointer = self.body.params(self.body.entry())[index as usize];
        let mut variables = location.variables();
        let is_fixed = variables
            .next()
            .is_some_and(|base| base == pointer || *self.body.op(base) == Op::Restrict(pointer));
        let range = i32::try_from(location.offset)
            .ok()
            .zip(i32::try_from(location.end()).ok());
        let range = if is_fixed && variables.next().is_none() {
            range
        } else {
            None
        };
        param.written_range = match (range, param.written_range) {
            (range, _) if param.writes == Classes::NONE => range,
            (Some(new), Some(old)) => Some((new.0.min(old.0), new.1.max(old.1))),
            _ => None,
        };
        param.writes.add(classes);
    }
}
