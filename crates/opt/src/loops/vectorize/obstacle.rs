//! Why a loop stays scalar, and what its author could do about it.

use planum_ir::Value;

use super::PASS;
use crate::body::{Body, Context, Verdict};

#[derive(Clone, Copy)]
pub enum Obstacle {
    SeveralExits,
    TooLarge,
    Uncounted,
    NothingToGain,
    Cold,
    /// A call, a `switch`, a volatile access or the like.
    Effect(Value),
    Operation(Value),
    Address(Value),
    ConditionalAccess(Value),
    /// A store, and an access that reaches its bytes too soon.
    Dependence(Value, Value),
    /// The instruction that gives the next value.
    Carried(Value),
    TooManyTests,
    TooFewTurns,
    NoInstruction,
    Unprofitable,
}

impl Obstacle {
    pub fn report(self, body: &mut Body, test: Value) {
        body.remark_on(PASS, Verdict::Missed, test, |body| {
            format!("loop not vectorized: {}", self.explain(body))
        });
    }

    fn explain(self, body: &Context) -> String {
        let name = |inst| body.describe(inst);
        match self {
            Obstacle::SeveralExits => {
                "it has more than one way out; find where it ends in a loop of its own".into()
            }
            Obstacle::TooLarge => "its body is too large; split it into several loops".into(),
            Obstacle::Uncounted => {
                "its number of turns is not known when it starts; count to a fixed limit".into()
            }
            Obstacle::NothingToGain => "it has no array to compute and no total to keep".into(),
            Obstacle::Cold => "it lies on a path that is seldom taken".into(),
            Obstacle::Effect(inst) => {
                format!(
                    "{} must run turn by turn; inline it or move it out",
                    name(inst)
                )
            }
            Obstacle::Operation(inst) => format!("{} has no vector form", name(inst)),
            Obstacle::Address(inst) => format!(
                "{} does not step through memory by a constant; copy its data to an array first",
                name(inst)
            ),
            Obstacle::ConditionalAccess(inst) => format!(
                "{} does not run in every turn; access the element on all paths",
                name(inst)
            ),
            Obstacle::Dependence(store, other) => {
                format!(
                    "{} reaches bytes that {} has just written",
                    name(other),
                    name(store)
                )
            }
            Obstacle::Carried(next) if body.ty(next).is_float() => format!(
                "{} feeds the next turn; `-ffast-math` lets floating-point totals be regrouped",
                name(next)
            ),
            Obstacle::Carried(next) => {
                format!(
                    "{} feeds the next turn, and is not just a total",
                    name(next)
                )
            }
            Obstacle::TooManyTests => {
                "too many of its arrays may overlap; declare the pointers `restrict`".into()
            }
            Obstacle::TooFewTurns => "it makes too few turns".into(),
            Obstacle::NoInstruction => {
                "the instruction set lacks an operation; try narrower types or `-march=`".into()
            }
            Obstacle::Unprofitable => {
                "vectors would take about as many instructions; try adjacent elements of one width"
                    .into()
            }
        }
    }
}
