//! Which scalar instructions can share a vector one, and how their operands then pair up.

use planum_ir::*;

use crate::body::Body;

/// How far operands are compared, to decide whether to swap them.
const LOOK_AHEAD: u32 = 2;

/// What must be equal in instructions that share a vector one. A sum and a difference count as equal.
pub fn shape_of(body: &Body, value: Value) -> Option<(Op, Type, Type)> {
    let nothing = Value::new(0);
    let first = *body.operands(value).first()?;
    let op = match *body.op(value) {
        Op::Load { access, .. } if access.is_plain() => Op::Move(first),
        Op::Unary { op, .. } => Op::Unary { op, arg: nothing },
        Op::Cast { op, .. } => Op::Cast { op, arg: nothing },
        Op::Binary { op, .. } => Op::Binary {
            op: adding(op),
            wrap: Wrap::empty(),
            lhs: nothing,
            rhs: nothing,
        },
        Op::IntCompare { cond, .. } => Op::IntCompare {
            cond,
            lhs: nothing,
            rhs: nothing,
        },
        Op::FloatCompare { cond, signals, .. } => Op::FloatCompare {
            cond,
            signals,
            lhs: nothing,
            rhs: nothing,
        },
        Op::Select { .. } => Op::Select {
            cond: nothing,
            then: nothing,
            otherwise: nothing,
        },
        _ => return None,
    };
    Some((op, body.ty(value), body.ty(first)))
}

/// Whether one vector instruction can do the work of all these.
pub fn are_same_operation(body: &Body, values: &[Value]) -> bool {
    let kind_of = |value| (shape_of(body, value), operator(body, value));
    let first = kind_of(values[0]);
    first.0.is_some() && values.iter().all(|&value| kind_of(value) == first)
}

fn adding(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Sub => BinaryOp::Add,
        BinaryOp::FSub => BinaryOp::FAdd,
        other => other,
    }
}

pub fn operator(body: &Body, value: Value) -> Option<BinaryOp> {
    match *body.op(value) {
        Op::Binary { op, .. } => Some(op),
        _ => None,
    }
}

pub fn offset_of(body: &Body, value: Value) -> Option<i64> {
    match *body.op(value) {
        Op::Load { offset, .. } => Some(offset.into()),
        _ => None,
    }
}

/// How well two values would do in neighbouring lanes. The numbers only rank the cases.
fn likeness(body: &Body, a: Value, b: Value, depth: u32) -> u32 {
    let shape = shape_of(body, a);
    match (offset_of(body, a), offset_of(body, b)) {
        _ if a == b || body.is_constant(a) && body.is_constant(b) => 3,
        _ if shape.is_none() || shape != shape_of(body, b) => 0,
        (Some(first), Some(second)) if second - first == body.size_of(body.ty(a)).into() => 4,
        (Some(_), _) => 2,
        _ if depth == 0 => 1,
        _ => {
            let pairs = body.operands(a).into_iter().zip(body.operands(b));
            1 + pairs
                .map(|(a, b)| likeness(body, a, b, depth - 1))
                .sum::<u32>()
        }
    }
}

/// The bundle for each operand. Where operands may be swapped, each lane follows the one before it.
pub fn operand_columns(body: &Body, values: &[Value]) -> Vec<Vec<Value>> {
    let mut columns: Vec<Vec<Value>> = vec![Vec::new(); body.operands(values[0]).len()];
    for &value in values {
        let mut operands = body.operands(value);
        if operator(body, value).is_some_and(BinaryOp::is_commutative)
            && let (Some(&left), Some(&right)) = (columns[0].last(), columns[1].last())
        {
            // The first lane counts too, so that a pattern which starts again keeps its columns.
            let likeness = |a, b| likeness(body, a, b, LOOK_AHEAD);
            let fit = |a, b| {
                let to_first = likeness(columns[0][0], a) + likeness(columns[1][0], b);
                likeness(left, a) + likeness(right, b) + to_first
            };
            if fit(operands[1], operands[0]) > fit(operands[0], operands[1]) {
                operands.swap(0, 1);
            }
        }
        for (column, operand) in columns.iter_mut().zip(operands) {
            column.push(operand);
        }
    }
    columns
}
