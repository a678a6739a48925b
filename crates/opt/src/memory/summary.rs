//! What a call may do, as its callers need to know.

use planum_ir::*;

use super::alias::touches_memory;
use super::objects::Escape;
use super::{Location, Object, Objects};
use crate::body::Body;
use crate::module::library::Library;

/// A set of alias classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes(u16);

impl Classes {
    pub const NONE: Classes = Classes(0);
    pub const ALL: Classes = Classes(u16::MAX);

    #[inline]
    pub const fn of(class: AliasClass) -> Classes {
        if matches!(class, AliasClass::Any) {
            Classes::ALL
        } else {
            Classes(1 << class as u16)
        }
    }

    #[inline]
    pub fn meets(self, class: AliasClass) -> bool {
        self.0 & Classes::of(class).0 != 0
    }

    fn add(&mut self, other: Classes) {
        self.0 |= other.0;
    }
}

/// What a function does with the object that one of its parameters points into.
#[derive(Clone, Copy, Debug)]
pub struct ParamUse {
    pub reads: Classes,
    pub writes: Classes,
    /// The bytes from the pointer that all writes lie in, if that is known.
    pub written_range: Option<(i32, i32)>,
    /// It keeps or returns the pointer.
    pub is_captured: bool,
}

const UNUSED: ParamUse = ParamUse {
    reads: Classes::NONE,
    writes: Classes::NONE,
    written_range: None,
    is_captured: false,
};
const READ: ParamUse = ParamUse {
    reads: Classes::ALL,
    ..UNUSED
};
const CHANGED: ParamUse = ParamUse {
    writes: Classes::ALL,
    ..READ
};
/// The object escapes, so the effects on shared memory cover it.
const CAPTURED: ParamUse = ParamUse {
    is_captured: true,
    ..UNUSED
};
const TRACKED_PARAMS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The classes that it touches in globals and in memory that has escaped.
    pub reads: Classes,
    pub writes: Classes,
    params: [ParamUse; TRACKED_PARAMS],
    /// It comes back, and has no effect but on memory.
    pub always_returns: bool,
}

const UNKNOWN: Summary = Summary {
    reads: Classes::ALL,
    writes: Classes::ALL,
    params: [CAPTURED; TRACKED_PARAMS],
    always_returns: false,
};
const PURE: Summary = Summary {
    writes: Classes::NONE,
    always_returns: true,
    ..UNKNOWN
};
const CONST: Summary = Summary {
    reads: Classes::NONE,
    ..PURE
};
const READS_ARGUMENTS: Summary = Summary {
    params: [READ; TRACKED_PARAMS],
    ..CONST
};
const SETS_ERRNO: Summary = Summary {
    writes: Classes::of(AliasClass::Int32),
    ..CONST
};
const FREES: Summary = Summary {
    params: [CHANGED; TRACKED_PARAMS],
    ..CONST
};

impl Summary {
    #[inline]
    pub fn param(&self, index: usize) -> &ParamUse {
        self.params.get(index).unwrap_or(&CAPTURED)
    }

    pub fn touches_nothing(&self) -> bool {
        self.writes_nothing()
            && self.reads == Classes::NONE
            && self.params.iter().all(|param| param.reads == Classes::NONE)
    }

    pub fn writes_nothing(&self) -> bool {
        self.writes == Classes::NONE
            && self
                .params
                .iter()
                .all(|param| param.writes == Classes::NONE)
    }
}

impl<'a> Body<'a> {
    #[inline]
    pub fn summary_of(&self, callee: Value) -> &'a Summary {
        let Some(id) = self.as_global(callee) else {
            return &UNKNOWN;
        };
        let flags = self.unit.flags(id);
        match self.unit.facts[id].library {
            Some(Library::Malloc | Library::Calloc) => &SETS_ERRNO,
            Some(Library::Mathematics(_)) if !flags.contains(FunctionFlags::CONST) => &SETS_ERRNO,
            Some(Library::Free) => &FREES,
            Some(Library::Strlen | Library::Strcmp | Library::Memcmp | Library::Measures) => {
                &READS_ARGUMENTS
            }
            Some(Library::Searches) => &PURE,
            _ if flags.contains(FunctionFlags::NO_RETURN) => &UNKNOWN,
            _ if flags.contains(FunctionFlags::CONST) => &CONST,
            _ if flags.contains(FunctionFlags::PURE) => &PURE,
            _ => self
                .unit
                .finished(id, self.rank)
                .and_then(|callee| callee.summary.as_ref())
                .unwrap_or(&UNKNOWN),
        }
    }

    pub fn allocates(&self, callee: Value) -> bool {
        matches!(
            self.library_routine(callee),
            Some(Library::Malloc | Library::Calloc)
        ) || self
            .as_global(callee)
            .is_some_and(|id| self.unit.flags(id).contains(FunctionFlags::MALLOC))
    }

    /// Whether an instruction may change memory, or order other threads' changes.
    #[inline]
    pub fn writes_memory(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Store { .. } => true,
            Op::Load { access, .. } => access.ordering > Ordering::Relaxed,
            Op::Call { callee, sig, .. } => {
                !self.summary_of(callee).writes_nothing()
                    || self.signatures[sig].passing(0) == Passing::Result
                    || self.allocates(callee)
            }
            Op::Intrinsic {
                kind: Intrinsic::Prefetch | Intrinsic::LifetimeStart,
                ..
            } => false,
            op => op.effect() == Effect::Writes && !op.is_terminator(),
        }
    }

    /// Whether the next instruction might not run, or the world might see that this one did.
    #[inline]
    pub fn may_stop(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Call { callee, .. } => !self.summary_of(callee).always_returns,
            Op::Load { access, .. } | Op::Store { access, .. } => !access.is_plain(),
            Op::Copy { volatile, .. } | Op::Fill { volatile, .. } => volatile,
            Op::Asm { asm, .. } => self.asms[asm].volatile,
            Op::Atomic { .. }
            | Op::CompareSwap { .. }
            | Op::Fence(_)
            | Op::Intrinsic {
                kind: Intrinsic::Trap,
                ..
            } => true,
            _ => false,
        }
    }

    /// Whether an instruction is needed even if its result is not.
    #[inline]
    pub fn must_run(&self, inst: Value) -> bool {
        match *self.op(inst) {
            Op::Call { callee, .. }
                if matches!(
                    self.library_routine(callee),
                    Some(Library::Malloc | Library::Calloc)
                ) =>
            {
                false
            }
            Op::Call { flags, .. } => {
                self.may_stop(inst)
                    || self.writes_memory(inst)
                    || flags.contains(CallFlags::RETURNS_TWICE)
            }
            Op::Asm { asm, .. } => {
                self.asms[asm].volatile
                    || touches_memory(&self.asms[asm])
                    || self.ty(inst) == Type::Void
            }
            Op::Intrinsic {
                kind: Intrinsic::StackSave,
                ..
            } => false,
            op => op.effect() == Effect::Writes,
        }
    }
}

/// `None` if callers could learn nothing from it.
pub fn summarize(body: &mut Body) -> Option<Summary> {
    let cfg = body.cfg();
    let takes_pointer = body
        .params(body.entry())
        .iter()
        .any(|&param| body.ty(param) == Type::Ptr);
    let calls_unknown = |inst| matches!(*body.op(inst), Op::Call { callee, .. } if body.summary_of(callee).writes == Classes::ALL);
    if !takes_pointer && body.all_insts().any(calls_unknown) {
        return None;
    }
    let objects = Objects::new(body);
    let has_cycle = cfg.rpo().iter().any(|&block| {
        body.successors(block)
            .any(|to| cfg.rpo_number(to) <= cfg.rpo_number(block))
    });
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
    body.all_insts().for_each(|inst| builder.add(inst));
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
        let (body, objects) = (self.body, self.objects);
        self.summary.always_returns &= !body.may_stop(inst);
        match *body.op(inst) {
            Op::Load { addr, access, .. } if access.is_plain() => {
                self.read(addr, Classes::of(access.class))
            }
            Op::Store { access, .. } if access.is_plain() => {
                self.write(Location::of(body, objects, inst), Classes::of(access.class))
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
                (self.summary.reads, self.summary.writes) = (Classes::ALL, Classes::ALL);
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
                Passing::Direct => self.add_argument(arg, callee.param(index)),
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
                    AliasClass::Any,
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
        param.written_range = match (
            range.filter(|_| is_fixed && variables.next().is_none()),
            param.written_range,
        ) {
            (range, _) if param.writes == Classes::NONE => range,
            (Some(new), Some(old)) => Some((new.0.min(old.0), new.1.max(old.1))),
            _ => None,
        };
        param.writes.add(classes);
    }
}
