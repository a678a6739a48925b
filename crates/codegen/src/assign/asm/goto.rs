//! `asm goto`, which in the IR gives the number of its way out to a switch.
//!
//! Where nothing comes between the two, the statement takes the switch's place, and its labels are
//! those of the edges. Otherwise each label sets that number, and goes on behind the statement.

use planum_ir::{EdgeId, Function, IntCond, Op, Value};

use super::AsmDialect;
use crate::assign::{Emitter, Selector};
use crate::code::{AsmPiece, AsmText, FunctionCode, RelocTarget};
use crate::machine::Label;
use crate::uses::Flags;

pub struct PendingGoto {
    /// Its labels hold the numbers of the ways out.
    text: AsmText,
    /// For each way out. The first is to fall through.
    edges: Vec<EdgeId>,
}

fn holds(cond: IntCond, left: i64, right: i64) -> bool {
    use IntCond::*;
    let (unsigned_left, unsigned_right) = (left as u32, right as u32);
    match cond {
        Eq => left == right,
        Ne => left != right,
        SLt => left < right,
        SLe => left <= right,
        SGt => left > right,
        SGe => left >= right,
        ULt => unsigned_left < unsigned_right,
        ULe => unsigned_left <= unsigned_right,
        UGt => unsigned_left > unsigned_right,
        UGe => unsigned_left >= unsigned_right,
    }
}

/// The edge that a terminator takes if `asm` gives `number`, if that alone decides.
fn edge_for(func: &Function, terminator: Value, asm: Value, number: i64) -> Option<EdgeId> {
    match *func.op(terminator) {
        Op::Switch {
            value,
            cases,
            edges,
        } if value == asm => {
            let mut cases = func.cases[cases].iter();
            let case = cases.find(|case| (case.low..=case.high).contains(&number));
            edges.iter().nth(case.map_or(0, |case| case.edge as usize))
        }
        Op::Branch { cond, edges, .. } => match *func.op(cond) {
            Op::IntCompare { cond, lhs, rhs } if lhs == asm => edges
                .iter()
                .nth(usize::from(!holds(cond, number, func.as_int(rhs)?))),
            _ => None,
        },
        _ => None,
    }
}

impl<M: AsmDialect> Emitter<'_, M> {
    /// The edge for each way out, if the statement can take the place of its block's terminator.
    pub(super) fn edges_of_goto(&self, inst: Value, label_count: usize) -> Option<Vec<EdgeId>> {
        let func = self.func;
        if label_count == 0 || self.info(inst).flags.contains(Flags::CROSSES) {
            return None;
        }
        let mut later = std::iter::successors(func.next(inst), |&inst| func.next(inst));
        let next = later.find(|&inst| !self.info(inst).flags.contains(Flags::SKIPPED))?;
        let mut edges = func.op(next).edges().iter();
        if edges.any(|edge| func.edge_args(edge).contains(&inst)) {
            return None;
        }
        let numbers = 0..=label_count as i64;
        numbers
            .map(|number| edge_for(func, next, inst, number))
            .collect()
    }

    /// No code may come between this and the terminator.
    pub(super) fn defer_goto(&mut self, text: AsmText, edges: Vec<EdgeId>) {
        self.pending_goto = Some(PendingGoto { text, edges });
    }
}

impl<M: Selector> Emitter<'_, M> {
    pub(in crate::assign) fn leave_by_assembly(&mut self, goto: PendingGoto) {
        let PendingGoto { mut text, edges } = goto;
        let mut labels: Vec<(EdgeId, Label)> = Vec::new();
        for &edge in &edges[1..] {
            let known = labels.iter().find(|known| known.0 == edge).copied();
            labels.push(known.unwrap_or_else(|| (edge, self.edge_label(edge))));
        }
        for piece in &mut text.pieces {
            if let AsmPiece::Label(label) = piece {
                *label = labels[label.index() - 1].1;
            }
        }
        self.machine.insert_assembly(text);
        self.jump(edges[0]);
    }

    pub(in crate::assign) fn settle_assembly_labels(&self, code: &mut FunctionCode) {
        let statements = code.assembly.iter_mut();
        for piece in statements.flat_map(|statement| &mut statement.text.pieces) {
            if let AsmPiece::Label(label) = *piece {
                let offset = self.machine.label_offset(label);
                *piece = AsmPiece::Symbol(RelocTarget::Text, offset as i32);
            }
        }
    }
}
