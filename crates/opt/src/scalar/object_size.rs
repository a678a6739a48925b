//! Answers how many bytes are left in the object that a pointer points into, for `_FORTIFY_SOURCE`.
//!
//! A search goes from the pointer back to where its object was made, and adds up the offsets on the
//! way. Where paths meet it takes the greatest answer, or the least. A dynamic question whose
//! answer differs from run to run gets code instead, which carries a size and an offset beside the
//! pointer.

use planum_ir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::remove_unreachable;
use crate::unit::library::Library;

/// How many pointers one question may look at.
const MAX_STEPS: u32 = 200;

/// Where a pointer comes from.
enum Source {
    /// An object of a fixed size, and the offset into it.
    Fixed {
        size: i64,
        offset: i64,
    },
    /// The start of an object whose size is the product of these.
    Allocated(SmallVec<[Value; 2]>),
    /// The start of a member of this size, which lies at `within`.
    Member {
        size: Value,
        within: Value,
    },
    /// The start of a member that reaches to the end of its object.
    OpenMember {
        within: Value,
    },
    Moved {
        base: Value,
        index: Value,
        stride: u32,
    },
    Same(Value),
    OneOf(SmallVec<[Value; 2]>),
    Unknown,
}

fn source(body: &Body, query: SizeQuery, pointer: Value) -> Source {
    let fixed = |size: Option<i64>, offset: i32| match size {
        Some(size) => Source::Fixed {
            size,
            offset: offset.into(),
        },
        None => Source::Unknown,
    };
    match *body.op(pointer) {
        Op::Slot { slot, offset } => fixed(Some(body.slots[slot].size.into()), offset),
        Op::Global { global, offset } => fixed(body.unit.declared_size(global), offset),
        Op::ThreadLocal(global) => fixed(body.unit.declared_size(global), 0),
        Op::Index {
            base,
            index,
            stride,
        } => Source::Moved {
            base,
            index,
            stride,
        },
        Op::Restrict(base) | Op::Move(base) => Source::Same(base),
        Op::Select {
            then, otherwise, ..
        } => Source::OneOf([then, otherwise].into()),
        Op::Intrinsic { kind, args } => match (kind, body.list(args)) {
            (Intrinsic::Alloca(_), size) => Source::Allocated(size.into()),
            (Intrinsic::MemberBound, &[within, size]) if query.contains(SizeQuery::MEMBER) => {
                match body.as_int(size) {
                    Some(-1) => Source::OpenMember { within },
                    _ => Source::Member { size, within },
                }
            }
            (Intrinsic::MemberBound, &[within, _]) => Source::Same(within),
            _ => Source::Unknown,
        },
        Op::Call { callee, args, .. } => {
            result_of_call(body, callee, body.list(args)).unwrap_or(Source::Unknown)
        }
        Op::Param => incoming(body, pointer).map_or(Source::Unknown, |edges| {
            Source::OneOf(edges.map(|(_, arg)| arg).collect())
        }),
        _ => Source::Unknown,
    }
}

/// The edges that give a parameter its value, each with that value.
fn incoming(body: &Body, param: Value) -> Option<impl Iterator<Item = (Incoming, Value)>> {
    let block = body
        .block_of(param)
        .filter(|&block| block != body.entry())?;
    let index = body.param_index(block, param)?;
    let preds = body.last_cfg().preds(block).to_vec();
    Some(
        preds
            .into_iter()
            .map(move |pred| (pred, body.edge_args(pred.edge)[index])),
    )
}

fn result_of_call(body: &Body, callee: Value, args: &[Value]) -> Option<Source> {
    let factors: SmallVec<[Value; 2]> = match body.library_routine(callee) {
        Some(Library::Malloc | Library::Calloc) => args.into(),
        Some(Library::Memcpy | Library::Memmove | Library::Memset | Library::Strcpy) => {
            return args
                .first()
                .copied()
                .filter(|&to| body.ty(to) == Type::Ptr)
                .map(Source::Same);
        }
        _ => {
            let GlobalKind::Function(info) = &body.unit.global(body.as_global(callee)?)?.kind
            else {
                return None;
            };
            let AllocSize { size, count } = info.alloc_size?;
            let argument = |index: u8| args.get(usize::from(index)).copied();
            count
                .into_iter()
                .chain([size])
                .map(argument)
                .collect::<Option<_>>()?
        }
    };
    let are_numbers = !factors.is_empty() && factors.iter().all(|&factor| body.ty(factor).is_int());
    are_numbers.then_some(Source::Allocated(factors))
}

/// The search for a constant answer.
struct Bound<'b, 'a> {
    body: &'b Body<'a>,
    query: SizeQuery,
    /// If not, only an exact answer will do.
    may_merge: bool,
    /// The merges on the way from the question to here, each with the offset at which it was met.
    open: Vec<(Value, i64)>,
    steps_left: u32,
}

impl<'b, 'a> Bound<'b, 'a> {
    fn find(body: &'b Body<'a>, query: SizeQuery, pointer: Value, may_merge: bool) -> Option<i64> {
        let mut bound = Bound {
            body,
            query,
            may_merge,
            open: Vec::new(),
            steps_left: MAX_STEPS,
        };
        bound.bytes_left(pointer, 0)
    }

    /// The bytes that are left `offset` bytes after `pointer`.
    fn bytes_left(&mut self, pointer: Value, offset: i64) -> Option<i64> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let body = self.body;
        let pointer = body.resolve(pointer);
        let number = |value| body.as_int(body.resolve(value));
        let left_of = |size: i64, offset: i64| {
            if (0..size).contains(&offset) {
                size - offset
            } else {
                0
            }
        };
        if !self.may_merge && *body.op(pointer) == Op::Param {
            return None;
        }
        match source(body, self.query, pointer) {
            Source::Fixed {
                size,
                offset: start,
            } => Some(left_of(size, start.checked_add(offset)?)),
            Source::Allocated(factors) => {
                let multiply = |product: i64, &factor: &Value| {
                    product.checked_mul(number(factor).filter(|&factor| factor >= 0)?)
                };
                Some(left_of(factors.iter().try_fold(1, multiply)?, offset))
            }
            // The pointer has gone back to the struct around the member.
            Source::Member { within, .. } if offset < 0 => {
                self.bytes_left_in_object(within, offset)
            }
            Source::Member { size, within } => {
                let in_member = left_of(number(size)?, offset);
                // The object may be too short to hold the whole member.
                let in_object = self.bytes_left_in_object(within, offset);
                Some(in_member.min(in_object.unwrap_or(i64::MAX)))
            }
            Source::OpenMember { within } => self.bytes_left_in_object(within, offset),
            Source::Moved {
                base,
                index,
                stride,
            } => {
                let bytes = number(index)?.checked_mul(stride.into())?;
                self.bytes_left(base, offset.checked_add(bytes)?)
            }
            Source::Same(base) => self.bytes_left(base, offset),
            Source::OneOf(choices) if self.may_merge => self.merge(pointer, &choices, offset),
            Source::OneOf(_) | Source::Unknown => None,
        }
    }

    /// Members that the pointer was in before no longer bound it, or `container_of` would fail.
    fn bytes_left_in_object(&mut self, pointer: Value, offset: i64) -> Option<i64> {
        let query = self.query;
        let open = std::mem::take(&mut self.open);
        self.query -= SizeQuery::MEMBER;
        let left = self.bytes_left(pointer, offset);
        self.query = query;
        self.open = open;
        left
    }

    fn merge(&mut self, pointer: Value, choices: &[Value], offset: i64) -> Option<i64> {
        let is_minimum = self.query.contains(SizeQuery::MINIMUM);
        let neutral = if is_minimum { i64::MAX } else { 0 };
        if let Some(&(_, earlier)) = self.open.iter().find(|(open, _)| *open == pointer) {
            // Round a loop. A pointer that only goes up has the most room in the first turn.
            let goes_up = (0..offset).contains(&earlier);
            return match is_minimum {
                _ if offset == earlier => Some(neutral),
                true => Some(0),
                false => goes_up.then_some(neutral),
            };
        }
        self.open.push((pointer, offset));
        let mut bound = Some(neutral);
        for &choice in choices {
            if !self.body.is_undef(choice) {
                let pick = if is_minimum { i64::min } else { i64::max };
                bound = bound.and_then(|bound| Some(pick(bound, self.bytes_left(choice, offset)?)));
            }
        }
        self.open.pop();
        bound.filter(|&bound| bound != i64::MAX || !self.open.is_empty())
    }
}

/// Whether code can follow the pointer back to its object on every path.
fn is_measurable(body: &Body, query: SizeQuery, pointer: Value) -> bool {
    let mut seen = vec![pointer];
    let mut next = 0;
    while let Some(&pointer) = seen.get(next) {
        next += 1;
        let bases = match source(body, query, pointer) {
            _ if seen.len() > MAX_STEPS as usize => return false,
            Source::Unknown => return false,
            Source::Fixed { .. } | Source::Allocated(_) | Source::Member { .. } => continue,
            Source::OpenMember { within } => {
                if is_measurable(body, query - SizeQuery::MEMBER, within) {
                    continue;
                }
                return false;
            }
            Source::Moved { base, .. } | Source::Same(base) => SmallVec::from_slice(&[base]),
            Source::OneOf(choices) => choices,
        };
        for base in bases {
            if !seen.contains(&base) {
                seen.push(base);
            }
        }
    }
    true
}

/// The size of a pointer's object and its offset in that, at run time.
#[derive(Clone, Copy)]
struct Extent {
    size: Value,
    offset: Value,
}

/// Makes the code for dynamic questions of one kind.
struct Tracker {
    query: SizeQuery,
    extents: FxHashMap<Value, Extent>,
}

impl Tracker {
    fn new(query: SizeQuery) -> Tracker {
        Tracker {
            query,
            extents: FxHashMap::default(),
        }
    }

    /// The pointer must be measurable. Each piece of code goes just before the pointer that it
    /// describes.
    fn extent(&mut self, body: &mut Body, pointer: Value) -> Extent {
        if let Some(&known) = self.extents.get(&pointer) {
            return known;
        }
        let zero = body.size(0);
        let extent = match source(body, self.query, pointer) {
            Source::Fixed { size, offset } => Extent {
                size: body.size(size),
                offset: body.size(offset),
            },
            Source::Allocated(factors) => {
                body.move_before(pointer);
                let mut size = body.size(1);
                for factor in factors {
                    let factor = body.resize(CastOp::ZExt, factor, body.index_type());
                    size = body.binary(BinaryOp::Mul, size, factor);
                }
                Extent { size, offset: zero }
            }
            Source::Member { size, .. } => Extent { size, offset: zero },
            Source::OpenMember { within } => Tracker::new(SizeQuery::empty()).extent(body, within),
            Source::Moved {
                base,
                index,
                stride,
            } => {
                let Extent { size, offset } = self.extent(body, base);
                body.move_before(pointer);
                let bytes = body.binary_imm(BinaryOp::Mul, index, stride.into());
                Extent {
                    size,
                    offset: body.binary(BinaryOp::Add, offset, bytes),
                }
            }
            Source::Same(base) => self.extent(body, base),
            Source::OneOf(_) => self.merged_extent(body, pointer),
            Source::Unknown => unreachable!("the pointer is measurable"),
        };
        self.extents.insert(pointer, extent);
        extent
    }

    fn merged_extent(&mut self, body: &mut Body, pointer: Value) -> Extent {
        if let Op::Select {
            cond,
            then,
            otherwise,
        } = *body.op(pointer)
        {
            let then = self.extent(body, then);
            let otherwise = self.extent(body, otherwise);
            body.move_before(pointer);
            return Extent {
                size: body.select(cond, then.size, otherwise.size),
                offset: body.select(cond, then.offset, otherwise.offset),
            };
        }
        let edges: Vec<_> = incoming(body, pointer).into_iter().flatten().collect();
        let block = body.block_of(pointer).expect("a parameter has a block");
        let first = body.params(block).len();
        let ty = body.index_type();
        let extent = Extent {
            size: body.add_param(block, ty),
            offset: body.add_param(block, ty),
        };
        // Both come before the edges are asked: a loop leads back here, and another pointer of this
        // block may get parameters meanwhile.
        self.extents.insert(pointer, extent);
        for &(pred, _) in &edges {
            body.push_arg(pred.edge, extent.size);
            body.push_arg(pred.edge, extent.offset);
        }
        for (pred, arg) in edges {
            let given = self.extent(body, arg);
            body.set_arg(pred.edge, first, given.size);
            body.set_arg(pred.edge, first + 1, given.offset);
        }
        extent
    }

    fn bytes_left(&mut self, body: &mut Body, question: Value, pointer: Value) -> Value {
        let Extent { size, offset } = self.extent(body, pointer);
        body.move_before(question);
        let is_inside = body.compare(IntCond::ULe, offset, size);
        let left = body.binary(BinaryOp::Sub, size, offset);
        let zero = body.size(0);
        body.select(is_inside, left, zero)
    }
}

/// The answer that no further optimization can change, if there is one yet.
pub fn exact_size(body: &Body, query: SizeQuery, pointer: Value) -> Option<i64> {
    // Only `bound_members` is sure that the marks of members are still there.
    if query.contains(SizeQuery::MEMBER) {
        return None;
    }
    Bound::find(body, query, pointer, false)
}

fn has_intrinsic(body: &Body, is_wanted: impl Fn(Intrinsic) -> bool) -> bool {
    body.values().any(|(value, op, _)| {
        matches!(*op, Op::Intrinsic { kind, .. } if is_wanted(kind))
            && body.block_of(value).is_some()
    })
}

/// Replaces each question for which `is_due` holds by its answer, if it has one.
fn answer_questions(body: &mut Body, is_due: impl Fn(SizeQuery) -> bool) {
    remove_unreachable(body);
    let mut trackers = [SizeQuery::empty(), SizeQuery::MEMBER].map(Tracker::new);
    let insts: Vec<Value> = body.all_insts().collect();
    let mut answers = Vec::new();
    for inst in insts {
        let Op::Intrinsic {
            kind: Intrinsic::ObjectSize(query),
            args,
        } = *body.op(inst)
        else {
            continue;
        };
        let pointer = body.list(args)[0];
        if !is_due(query) {
            continue;
        }
        let is_dynamic = query.contains(SizeQuery::DYNAMIC) && is_measurable(body, query, pointer);
        if let Some(bytes) = Bound::find(body, query, pointer, !is_dynamic) {
            answers.push((inst, body.size(bytes)));
        } else if is_dynamic {
            let tracker = &mut trackers[usize::from(query.contains(SizeQuery::MEMBER))];
            answers.push((inst, tracker.bytes_left(body, inst, pointer)));
        }
    }
    for (question, answer) in answers {
        body.replace_inst(question, answer);
    }
    body.apply_replacements();
}

/// Answers the questions about members, and removes the marks of members. It runs once the
/// function's own calls have been inlined. A question about a parameter stays for the callers.
pub fn bound_members(body: &mut Body) -> bool {
    let is_of_members = |kind| match kind {
        Intrinsic::ObjectSize(query) => query.contains(SizeQuery::MEMBER),
        other => other == Intrinsic::MemberBound,
    };
    if !has_intrinsic(body, is_of_members) {
        return false;
    }
    answer_questions(body, |query| query.contains(SizeQuery::MEMBER));
    body.edit_all(|body, inst| {
        if let Op::Intrinsic {
            kind: Intrinsic::MemberBound,
            args,
        } = *body.op(inst)
        {
            let pointer = body.list(args)[0];
            body.replace_inst(inst, pointer);
        }
    });
    body.apply_replacements();
    true
}

/// Answers what can be answered without the marks of members. A whole object is an upper bound of
/// its member, but no lower one.
pub fn bound_objects(body: &mut Body) {
    if has_intrinsic(body, |kind| matches!(kind, Intrinsic::ObjectSize(_))) {
        answer_questions(body, |query| {
            !query.contains(SizeQuery::MEMBER | SizeQuery::MINIMUM)
        });
    }
}
