//! Which object each pointer points into, and which objects escape.
//!
//! An address that goes anywhere this analysis does not follow makes its object escape. So a
//! pointer of unknown origin, and an unknown call, can reach only objects that have escaped.

use planum_ir::*;

use crate::body::Body;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Unknown,
    Slot(Slot),
    Global(GlobalId),
    /// What this call or `alloca` gave, at any of its executions.
    Fresh(Value),
    /// Whatever the function's parameter with this index points into.
    Param(u32),
    /// The same, for a `restrict` parameter.
    Restricted(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    #[default]
    Never,
    /// Only as the function's result, so nothing else reaches it while the function runs.
    Returned,
    Anywhere,
}

pub struct Objects {
    /// For each `Index`, the first pointer down its chain of bases that is no `Index`.
    roots: Vec<Option<Value>>,
    /// For each pointer that is not an `Index` or a constant. `None` for a parameter with no known
    /// argument yet.
    origins: Vec<Option<Object>>,
    slots: Vec<Escape>,
    fresh: Vec<Escape>,
    params: Vec<Escape>,
    /// A pass has merged the address of some private global with others.
    leaks_private: bool,
}

impl Objects {
    pub fn new(body: &mut Body) -> Objects {
        let cfg = body.cfg();
        let count = body.value_count();
        // Any call may come back to `setjmp`, and the code after that may touch anything.
        let at_first = if body.calls_setjmp {
            Escape::Anywhere
        } else {
            Escape::Never
        };
        let mut objects = Objects {
            roots: vec![None; count],
            origins: vec![Some(Object::Unknown); count],
            slots: vec![at_first; body.slots.len()],
            fresh: vec![at_first; count],
            params: vec![at_first; body.params(body.entry()).len()],
            leaks_private: false,
        };
        let merged = objects.find_origins(body, &cfg);
        objects.merge_origins(body, &cfg, &merged);
        for inst in cfg.rpo().iter().flat_map(|&block| body.insts(block)) {
            objects.note_escapes(body, inst);
        }
        objects
    }

    /// Gives the pointer parameters of the inner blocks, each with its block and index.
    fn find_origins(&mut self, body: &Body, cfg: &Cfg) -> Vec<(Block, usize)> {
        let mut merged = Vec::new();
        for &block in cfg.rpo() {
            for (index, &param) in body
                .params(block)
                .iter()
                .enumerate()
                .filter(|&(_, &p)| body.ty(p) == Type::Ptr)
            {
                self.origins[param.index()] =
                    (block == body.entry()).then_some(Object::Param(index as u32));
                if block != body.entry() {
                    merged.push((block, index));
                }
            }
            for inst in body.insts(block).filter(|&inst| body.ty(inst) == Type::Ptr) {
                match *body.op(inst) {
                    Op::Restrict(param)
                        if block == body.entry()
                            && let Some(index) = body.param_index(block, param) =>
                    {
                        self.origins[inst.index()] = Some(Object::Restricted(index as u32));
                    }
                    Op::Index { base, .. } | Op::Restrict(base) => {
                        self.roots[inst.index()] = self.roots[base.index()].or(Some(base));
                    }
                    Op::Call { callee, .. } if body.allocates(callee) => {
                        self.origins[inst.index()] = Some(Object::Fresh(inst))
                    }
                    Op::Intrinsic {
                        kind: Intrinsic::Alloca(_),
                        ..
                    } => self.origins[inst.index()] = Some(Object::Fresh(inst)),
                    _ => {}
                }
            }
        }
        merged
    }

    /// A parameter points into an object if all its arguments do, as a pointer that walks an array
    /// does.
    fn merge_origins(&mut self, body: &Body, cfg: &Cfg, merged: &[(Block, usize)]) {
        /// Each level of nested loops takes a round. Past this, nothing is known.
        const MAX_ROUNDS: usize = 6;
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for &(block, index) in merged {
                let param = body.params(block)[index].index();
                let mut origin = self.origins[param];
                for pred in cfg.preds(block) {
                    origin = match (
                        origin,
                        self.origin_so_far(body, body.edge_args(pred.edge)[index]),
                    ) {
                        (Some(Object::Unknown), _) => break,
                        (Some(a), Some(b)) if a != b => Some(Object::Unknown),
                        (a, b) => a.or(b),
                    };
                }
                changed |= std::mem::replace(&mut self.origins[param], origin) != origin;
            }
            if !changed {
                return;
            }
        }
        for &(block, index) in merged.iter() {
            self.origins[body.params(block)[index].index()] = Some(Object::Unknown);
        }
    }

    #[inline]
    fn origin_so_far(&self, body: &Body, mut pointer: Value) -> Option<Object> {
        loop {
            pointer = body.resolve(pointer);
            pointer = match (self.roots.get(pointer.index()), *body.op(pointer)) {
                (Some(&Some(root)), _) | (_, Op::Index { base: root, .. }) => root,
                (_, Op::Slot { slot, .. }) => return Some(Object::Slot(slot)),
                (_, Op::Global { global, .. }) if body.unit.is_variable(global) => {
                    return Some(Object::Global(global));
                }
                (_, Op::Undef) => return None,
                _ => {
                    return self
                        .origins
                        .get(pointer.index())
                        .copied()
                        .unwrap_or(Some(Object::Unknown));
                }
            };
        }
    }

    #[inline]
    pub fn origin(&self, body: &Body, pointer: Value) -> Object {
        self.origin_so_far(body, pointer).unwrap_or(Object::Unknown)
    }

    fn note_escapes(&mut self, body: &Body, inst: Value) {
        let op = *body.op(inst);
        match op {
            Op::Load { .. }
            | Op::Index { .. }
            | Op::Restrict(_)
            | Op::IntCompare { .. }
            | Op::Binary { .. } => {}
            Op::Copy { .. } | Op::Fill { .. } => {}
            Op::Intrinsic {
                kind:
                    Intrinsic::Prefetch
                    | Intrinsic::ObjectSize { .. }
                    | Intrinsic::IsConstant
                    | Intrinsic::LifetimeStart
                    | Intrinsic::LifetimeEnd,
                ..
            } => {}
            Op::Store { value, .. } => self.escape(body, value, Escape::Anywhere),
            Op::Return(Some(value)) => self.escape(body, value, Escape::Returned),
            Op::Call {
                callee, args, sig, ..
            } => {
                let summary = body.summary_of(callee);
                for (index, &arg) in body.list(args).iter().enumerate() {
                    if summary.param(index).is_captured
                        && !matches!(body.signatures[sig].passing(index), Passing::ByValue { .. })
                    {
                        self.escape(body, arg, Escape::Anywhere);
                    }
                }
            }
            _ => body.for_each_operand(inst, |value| self.escape(body, value, Escape::Anywhere)),
        }
        for edge in op.edges().iter() {
            for (&arg, param) in body
                .edge_args(edge)
                .iter()
                .zip(body.params(body.edges[edge].target))
            {
                if self.origins[param.index()] == Some(Object::Unknown) {
                    self.escape(body, arg, Escape::Anywhere);
                }
            }
        }
    }

    #[inline]
    fn escape(&mut self, body: &Body, value: Value, how: Escape) {
        if body.ty(value) != Type::Ptr {
            return;
        }
        let known = match self.origin(body, value) {
            Object::Slot(slot) => &mut self.slots[slot.index()],
            Object::Fresh(inst) => &mut self.fresh[inst.index()],
            Object::Param(index) | Object::Restricted(index) => &mut self.params[index as usize],
            Object::Global(global) => {
                self.leaks_private |= body.unit.facts[global].is_private;
                return;
            }
            Object::Unknown => return,
        };
        *known = how.max(*known);
    }

    /// How far the function itself lets the address go.
    #[inline]
    pub fn escape_of(&self, object: Object) -> Escape {
        match object {
            Object::Slot(slot) => self
                .slots
                .get(slot.index())
                .copied()
                .unwrap_or(Escape::Anywhere),
            Object::Fresh(inst) => self.fresh[inst.index()],
            Object::Param(index) | Object::Restricted(index) => self.params[index as usize],
            Object::Global(_) | Object::Unknown => Escape::Anywhere,
        }
    }

    /// Whether a function that is not given its address could reach the object.
    #[inline]
    pub fn is_shared(&self, object: Object) -> bool {
        matches!(object, Object::Param(_)) || self.escape_of(object) == Escape::Anywhere
    }

    #[inline]
    pub fn may_be_same(&self, body: &Body, a: Object, b: Object) -> bool {
        use Object::*;
        match (a, b) {
            _ if a == b => true,
            (Unknown | Param(_), Global(global)) | (Global(global), Unknown | Param(_)) => {
                self.leaks_private || !body.unit.facts[global].is_private
            }
            (Unknown, other) | (other, Unknown) => self.is_shared(other),
            (Param(_), Param(_)) => true,
            (Param(a), Restricted(b)) | (Restricted(a), Param(b)) => a == b,
            _ => false,
        }
    }
}
