//! Warnings about code that is valid, but probably wrong.
//!
//! A false warning fails a `-Werror` build, so each check keeps to the cases in which gcc is sure
//! to warn too. Those that follow paths are in the lowering.

mod buffers;
mod conditions;
mod declarations;
mod expressions;
mod format;
mod sequence;
mod types;

use planum_base::{Loc, Warning};
use rustc_hash::FxHashMap;

use super::Checker;
use crate::ids::LocalId;
use crate::tree::{PendingWarning, StepKind};
use crate::types::Type;

/// What warnings need to know of expressions that the tree holds only as numbers.
#[derive(Default)]
pub struct Clues {
    /// The latest `sizeof` whose operand was a local pointer.
    pub pointer_size: Option<(Loc, LocalId)>,
    /// The latest two `sizeof`s, the older first, with the types that they measured.
    pub sizes: [(Loc, Type); 2],
    /// The enum of each constant that this external declaration names.
    pub enums: FxHashMap<Loc, Type>,
    /// How many assignments and updates there have been since the last full expression.
    pub writes: u32,
}

impl Checker<'_> {
    /// Leaves a warning to the lowering, which drops it if control cannot get here.
    fn warn_if_reached(&mut self, warning: Warning, loc: Loc, message: String) {
        if self.function.is_some() && !self.mode.unevaluated {
            let id = self.tree.add_warning(PendingWarning { warning, message });
            self.step(StepKind::Warn(id), loc);
        }
    }
}
