//! What a pass tells the user under `-Rpass` and `-Rpass-missed`.

use planum_ir::*;

use super::Context;
use crate::Remark;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Done,
    Missed,
}

impl Context<'_> {
    pub fn wants_remark(&self, pass: &str, verdict: Verdict) -> bool {
        let options = self.unit.options;
        let names = if verdict == Verdict::Missed {
            &options.missed_remarks
        } else {
            &options.remarks
        };
        names.iter().any(|name| name == pass || name == ".*")
    }

    #[inline]
    pub fn remark(
        &mut self,
        pass: &'static str,
        verdict: Verdict,
        pos: Pos,
        message: impl FnOnce(&Self) -> String,
    ) {
        if self.wants_remark(pass, verdict) {
            let pos = if pos == Pos::NONE { self.pos } else { pos };
            let position = self.positions[pos];
            let remark = Remark {
                pass,
                missed: verdict == Verdict::Missed,
                function: self.id,
                position,
                message: message(self),
            };
            self.report.remarks.push(remark);
        }
    }

    /// A remark at the position of an instruction.
    pub fn remark_on(
        &mut self,
        pass: &'static str,
        verdict: Verdict,
        inst: Value,
        message: impl FnOnce(&Self) -> String,
    ) {
        self.remark(pass, verdict, self.pos_of(inst), message);
    }

    /// Names an instruction for a user, as in "the call of `f` at 12:5".
    pub fn describe(&self, inst: Value) -> String {
        let what = match *self.op(inst) {
            Op::Call { callee, .. } if let Some(id) = self.as_global(callee) => {
                format!("call of `{}`", self.unit.name(id))
            }
            op => op.name().to_string(),
        };
        match self.positions[self.pos_of(inst)] {
            Position { line: 0, .. } => format!("a {what}"),
            Position { line, column, .. } => format!("the {what} at {line}:{column}"),
        }
    }
}
