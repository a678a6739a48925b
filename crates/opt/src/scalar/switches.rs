//! Tests of one value in a row become one range test or one `switch`, and a `switch` that only
//! picks constants becomes a table.
//!
//! Two tests are merged only if the second block has one way in and computes nothing but its test.

use planum_ir::*;
use planum_target::Endian;
use smallvec::SmallVec;

use crate::body::Body;
use crate::body::cleanup::cleanup;
use crate::body::fold::Range;
use crate::body::fold::test_range;
use crate::scalar::simplify::edge_for;

/// Merging takes time with the square of this.
const MAX_MERGED_CASES: usize = 32;
/// Fewer cases are as quick as branches.
const LEAST_TABLE_CASES: usize = 4;
/// A table may have this many rows for each case, and this many in all.
const MAX_ROWS_PER_CASE: u64 = 10;
const MAX_ROWS: u64 = 4096;
/// Each value that a switch picks takes a table and a load.
const MAX_COLUMNS: usize = 3;

/// A branch or a switch on one integer, as ranges of signed numbers with their edges.
struct Dispatch {
    value: Value,
    cases: Vec<(i64, i64, EdgeId)>,
    default: EdgeId,
}

fn as_dispatch(
    body: &Body,
    block: Block,
    rest_goes_to: impl Fn(EdgeId) -> bool,
) -> Option<Dispatch> {
    match body.terminator_op(block) {
        Op::Switch {
            value,
            cases,
            edges,
        } if body.cases[cases].len() <= MAX_MERGED_CASES => {
            let cases = body.cases[cases]
                .iter()
                .map(|case| (case.low, case.high, edges.get(case.edge as usize)))
                .collect();
            Some(Dispatch {
                value,
                cases,
                default: edges.get(0),
            })
        }
        Op::Branch {
            cond,
            edges,
            likely: Likely::Unknown,
        } => {
            let (value, passing) = body
                .as_range_test(cond)
                .filter(|&(value, _)| (Type::I8..=body.index_type()).contains(&body.ty(value)))?;
            let (range, taken, default) = match rest_goes_to(edges.get(0)) {
                true => (passing.complement()?, edges.get(1), edges.get(0)),
                false => (passing, edges.get(0), edges.get(1)),
            };
            Some(Dispatch {
                value,
                cases: signed_pieces(range)
                    .into_iter()
                    .map(|(low, high)| (low, high, taken))
                    .collect(),
                default,
            })
        }
        _ => None,
    }
}

fn signed_pieces(range: Range) -> SmallVec<[(i64, i64); 2]> {
    let greatest = (range.mask / 2) as i64;
    let signed = |bits: u64| {
        if bits > greatest as u64 {
            (bits | !range.mask) as i64
        } else {
            bits as i64
        }
    };
    let low = signed(range.start);
    let high = signed(range.start.wrapping_add(range.extent) & range.mask);
    if low <= high {
        [(low, high)].into_iter().collect()
    } else {
        [(!greatest, high), (low, greatest)].into()
    }
}

/// Joins a test with the next, if that tests the same value and one of their outcomes is shared.
pub fn merge_tests(body: &mut Body) -> bool {
    let cfg = body.cfg();
    let is_lone_test = |body: &Body, block: Block| {
        let test = if let Op::Branch { cond, .. } = body.terminator_op(block) {
            Some(cond)
        } else {
            None
        };
        let feeds_test = |inst| {
            test.is_some_and(|test| {
                inst == test || matches!(*body.op(test), Op::IntCompare { lhs, .. } if lhs == inst)
            })
        };
        cfg.preds(block).len() == 1
            && body.params(block).is_empty()
            && body.insts_backward(block).skip(1).all(|inst| {
                feeds_test(inst) && body.op(inst).effect() == Effect::None && !body.may_raise(inst)
            })
    };
    let mut changed = false;
    for &block in cfg.rpo().iter().rev() {
        let Op::Branch { edges, .. } = body.terminator_op(block) else {
            continue;
        };
        for onward in edges.iter() {
            let next = body.edges[onward].target;
            if is_lone_test(body, next) && merge_pair(body, block, onward, next).is_some() {
                changed = true;
                break;
            }
        }
    }
    changed && cleanup(body)
}

fn merge_pair(body: &mut Body, block: Block, onward: EdgeId, next: Block) -> Option<()> {
    let first = as_dispatch(body, block, |edge| edge == onward)?;
    let shared = first.cases[0].2;
    let second = as_dispatch(body, next, |edge| !body.same_destination(edge, shared))
        .filter(|second| second.value == first.value)?;
    let leads_there = |edge| body.same_destination(edge, shared);
    if !second.cases.iter().any(|case| leads_there(case.2)) && !leads_there(second.default) {
        return None;
    }
    let (cases, targets) = merged_cases(body, &first, &second);
    let terminator = body.terminator(block);
    body.move_code_before(next, terminator);
    let edges: Vec<Edge> = targets
        .iter()
        .map(|&edge| body.copy_of_edge(edge))
        .collect();
    *body.op_mut(terminator) = Op::Switch {
        value: first.value,
        cases: body.cases.push(cases),
        edges: body.make_edges(edges),
    };
    Some(())
}

/// The cases of one test after another, and the edges that they name by index.
fn merged_cases(body: &Body, first: &Dispatch, second: &Dispatch) -> (Vec<Case>, Vec<EdgeId>) {
    // Every range of the result starts where one of the old ones starts or has just ended.
    let greatest = (body.mask_of(body.ty(first.value)) / 2) as i64;
    let bounds = first
        .cases
        .iter()
        .chain(&second.cases)
        .flat_map(|&(low, high, _)| [low, if high < greatest { high + 1 } else { low }]);
    let mut starts: Vec<i64> = bounds.chain([!greatest]).collect();
    starts.sort_unstable();
    starts.dedup();
    let mut targets: Vec<EdgeId> = Vec::new();
    let mut cases: Vec<Case> = Vec::new();
    for (index, &low) in starts.iter().enumerate() {
        let high = starts.get(index + 1).map_or(greatest, |next| next - 1);
        let edge = first
            .cases
            .iter()
            .chain(&second.cases)
            .find(|case| (case.0..=case.1).contains(&low))
            .map_or(second.default, |case| case.2);
        let known = targets
            .iter()
            .position(|&known| body.same_destination(known, edge));
        if known.is_none() {
            targets.push(edge);
        }
        match (cases.last_mut(), known.unwrap_or(targets.len() - 1) as u32) {
            (Some(last), edge) if last.edge == edge => last.high = high,
            (_, edge) => cases.push(Case { low, high, edge }),
        }
    }
    // The edge of the least numbers is the default.
    cases.retain(|case| case.edge != 0);
    (cases, targets)
}

/// The search for a proof that a parameter is not some number.
struct Exclusion<'b, 'a> {
    body: &'b Body<'a>,
    cfg: &'b Cfg,
    doms: &'b DomTree,
    number: i64,
    /// The parameters whose arguments are being looked at. Round a loop they may be taken on trust.
    assumed: SmallVec<[Value; 4]>,
}

impl Exclusion<'_, '_> {
    const MAX_PARAMS: usize = 4;
    const MAX_WAYS_IN: usize = 16;
    const MAX_DOMINATORS: usize = 32;

    fn holds_in(&mut self, block: Block, value: Value) -> bool {
        if let Some(constant) = self.body.as_int(value) {
            return constant != self.number;
        }
        let above = std::iter::successors(Some(block), |&block| self.doms.idom(block));
        let is_behind_test = |block: Block| {
            let comes_back = |way: &&Incoming| self.doms.dominates(block, way.from);
            let mut entries = self.cfg.preds(block).iter().filter(|way| !comes_back(way));
            matches!((entries.next(), entries.next()), (Some(&way), None) if self.tests(way, value))
        };
        above.take(Self::MAX_DOMINATORS).any(is_behind_test) || self.never_arrives(value)
    }

    /// Whether an edge is taken only if `value` differs from the number.
    fn tests(&self, way: Incoming, value: Value) -> bool {
        let Op::Branch { cond, edges, .. } = self.body.terminator_op(way.from) else {
            return false;
        };
        let Op::IntCompare { cond, lhs, rhs } = *self.body.op(cond) else {
            return false;
        };
        let known = if way.edge == edges.get(0) {
            cond
        } else {
            cond.inverse()
        };
        known == IntCond::Ne && lhs == value && self.body.as_int(rhs) == Some(self.number)
    }

    /// Whether `value` is a parameter of a block, and no way into that brings the number.
    fn never_arrives(&mut self, value: Value) -> bool {
        let (body, cfg) = (self.body, self.cfg);
        if self.assumed.contains(&value) {
            return true;
        }
        let Some(block) = body.block_of(value).filter(|&block| block != body.entry()) else {
            return false;
        };
        let Some(index) = body.param_index(block, value) else {
            return false;
        };
        if self.assumed.len() == Self::MAX_PARAMS || cfg.preds(block).len() > Self::MAX_WAYS_IN {
            return false;
        }
        self.assumed.push(value);
        cfg.preds(block).iter().all(|&way| {
            let arg = body.edge_args(way.edge)[index];
            self.tests(way, arg) || self.holds_in(way.from, arg)
        })
    }
}

/// Sends the numbers that cannot come to the default, such as the final state of a machine that runs until it is done.
fn drop_impossible_cases(body: &mut Body) -> bool {
    let is_switch = |&block: &Block| matches!(body.terminator_op(block), Op::Switch { .. });
    if !body.layout.iter().any(is_switch) {
        return false;
    }
    let mut impossible = Vec::new();
    let cfg = body.cfg();
    let doms = body.doms();
    for &block in cfg.rpo() {
        let Op::Switch {
            value,
            cases,
            edges,
        } = body.terminator_op(block)
        else {
            continue;
        };
        let cases = &body.cases[cases];
        if *body.op(value) != Op::Param || cases.len() > MAX_MERGED_CASES {
            continue;
        }
        for case in cases
            .iter()
            .filter(|case| case.low == case.high && case.edge != 0)
        {
            let is_alone = cases.iter().filter(|other| other.edge == case.edge).count() == 1;
            let mut exclusion = Exclusion {
                body,
                cfg: &cfg,
                doms: &doms,
                number: case.low,
                assumed: SmallVec::new(),
            };
            if is_alone && exclusion.holds_in(block, value) {
                impossible.push((edges.get(case.edge as usize), edges.get(0)));
            }
        }
    }
    for &(edge, default) in &impossible {
        let args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(default));
        let target = body.edges[default].target;
        body.redirect(edge, target, &args);
    }
    !impossible.is_empty()
}

/// Replaces each `switch` that is better as a branch, as arithmetic or as a load from a table.
pub fn simplify_switches(body: &mut Body) -> bool {
    let mut changed = drop_impossible_cases(body);
    if changed {
        cleanup(body);
    }
    for index in 0..body.layout.len() {
        let block = body.layout[index];
        if let Op::Switch {
            value,
            cases,
            edges,
        } = body.terminator_op(block)
        {
            let cases = merge_cases(body, cases, edges);
            changed |= make_branch(body, block, value, &cases, edges)
                .or_else(|| make_table(body, block, value, &cases, edges))
                .is_some();
        }
    }
    changed && cleanup(body)
}

/// Lets cases with one destination share an edge, which shows the back end its ranges and bit
/// tests.
fn merge_cases(body: &mut Body, id: CasesRef, edges: Edges) -> Vec<Case> {
    let mut first_to = rustc_hash::FxHashMap::default();
    let mut merged: Vec<Case> = Vec::new();
    first_to.insert(
        (
            body.edges[edges.get(0)].target,
            body.edge_args(edges.get(0)),
        ),
        0,
    );
    for case in &body.cases[id] {
        let old = edges.get(case.edge as usize);
        match (
            merged.last_mut(),
            *first_to
                .entry((body.edges[old].target, body.edge_args(old)))
                .or_insert(case.edge),
        ) {
            (_, 0) => {}
            (Some(last), edge) if last.edge == edge && last.high + 1 == case.low => {
                last.high = case.high
            }
            (_, edge) => merged.push(Case { edge, ..*case }),
        }
    }
    body.cases[id].clone_from(&merged);
    merged
}

fn make_branch(
    body: &mut Body,
    block: Block,
    value: Value,
    cases: &[Case],
    edges: Edges,
) -> Option<()> {
    let &[Case { low, high, edge }] = cases else {
        return None;
    };
    body.move_before_terminator(block);
    let mask = body.mask_of(body.ty(value));
    let cond = match high == (mask / 2) as i64 {
        true => body.compare_imm(IntCond::SGe, value, low),
        false => test_range(
            body,
            value,
            Range {
                start: low as u64 & mask,
                extent: high.abs_diff(low),
                mask,
            },
        ),
    };
    let ways = [edges.get(edge as usize), edges.get(0)].map(|edge| body.edges[edge]);
    let edges = body.make_edges(ways);
    body.set_terminator(
        block,
        Op::Branch {
            cond,
            edges,
            likely: Likely::Unknown,
        },
    );
    Some(())
}

fn make_table(
    body: &mut Body,
    block: Block,
    value: Value,
    cases: &[Case],
    edges: Edges,
) -> Option<()> {
    let low = cases.first()?.low;
    let high = cases.last()?.high;
    let span = high.abs_diff(low);
    if cases.len() < LEAST_TABLE_CASES
        || span >= MAX_ROWS.min(MAX_ROWS_PER_CASE * cases.len() as u64)
    {
        return None;
    }
    let count = span as i64 + 1;
    let entries: Vec<EdgeId> = (0..count)
        .map(|offset| edges.get(edge_for(cases, low + offset)))
        .collect();
    let join = body.edges[entries[0]].target;
    let model = body.edge_args(entries[0]).to_vec();
    if entries.iter().any(|&edge| body.edges[edge].target != join) {
        return None;
    }
    let column = |index: usize| entries.iter().map(move |&edge| (edge, index));
    let is_fixed = |index: &usize| {
        column(*index).all(|(edge, index)| body.edge_args(edge)[index] == model[index])
    };
    let varying = (0..model.len()).filter(|index| !is_fixed(index));
    let numbers = |index| {
        Some((
            index,
            column(index)
                .map(|(edge, index)| body.as_int(body.edge_args(edge)[index]))
                .collect::<Option<Vec<_>>>()?,
        ))
    };
    let columns: Vec<(usize, Vec<i64>)> = varying.map(numbers).collect::<Option<_>>()?;
    if columns.len() > MAX_COLUMNS
        || columns
            .iter()
            .any(|(index, _)| !(Type::I8..=Type::I64).contains(&body.ty(model[*index])))
    {
        return None;
    }
    body.move_before_terminator(block);
    let offset = body.binary_imm(BinaryOp::Sub, value, low);
    let cond = body.compare_imm(IntCond::ULe, offset, count - 1);
    let lookup = body.new_block();
    body.move_into(lookup);
    let row = body.resize(CastOp::ZExt, offset, body.index_type());
    let mut args = model;
    for (index, numbers) in columns {
        args[index] = load_from_table(body, row, &numbers, body.ty(args[index]));
    }
    body.jump(join, &args);
    let ways = [Edge::to(lookup), body.edges[edges.get(0)]];
    let edges = body.make_edges(ways);
    body.set_terminator(
        block,
        Op::Branch {
            cond,
            edges,
            likely: Likely::Unknown,
        },
    );
    Some(())
}

fn load_from_table(body: &mut Body, row: Value, numbers: &[i64], ty: Type) -> Value {
    let fits = |bytes: &u32| {
        numbers
            .iter()
            .all(|number| number >> (8 * bytes - 1) == number >> 63)
    };
    let width = [1, 2, 4].into_iter().find(fits).unwrap_or(8);
    let encode = |number: &i64| match body.target.endian() {
        Endian::Little => number.to_le_bytes()[..width as usize].to_vec(),
        Endian::Big => number.to_be_bytes()[8 - width as usize..].to_vec(),
    };
    let bytes: Vec<u8> = numbers.iter().flat_map(encode).collect();
    let data = Some(Data {
        size: bytes.len() as u64,
        bytes,
        relocs: Vec::new(),
    });
    let kind = GlobalKind::Variable(Variable {
        data,
        constant: true,
        ..Variable::default()
    });
    let global = GlobalId::new(body.unit.module.globals.len() + body.new_globals.len());
    let align = Align::of(width.into());
    body.new_globals.push(Global {
        align,
        ..Global::new(None, kind, Linkage::Internal)
    });
    let table = body.intern(Op::Global { global, offset: 0 }, Type::Ptr);
    let entry = body.index(table, row, width);
    let number = body.load_at(
        Type::int_of_bytes(width).unwrap_or(ty),
        entry,
        0,
        Access::aligned(align),
    );
    body.cast(CastOp::SExt, number, ty)
}
