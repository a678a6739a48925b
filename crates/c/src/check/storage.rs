//! Finds the locals whose stack other blocks may use too.
//!
//! The large locals of an inner block share one guard, which runs from the first of them to the
//! block's end. So the lowering learns where they come into use, and every way out of their scope.

use planum_base::Loc;

use super::Checker;
use crate::ids::LocalId;
use crate::report::Checked;
use crate::tree::{GuardId, GuardKind, StepKind, Storage, StorageId};

/// Smaller variables keep their own stack. Most end up in registers, and gcc draws the line here.
const MIN_SHARED_BYTES: u64 = 32;

#[derive(Clone, Copy)]
pub struct InnerBlock {
    /// How many named labels the function had when the block began.
    pub named_labels: u32,
    pub storage: Option<StorageId>,
}

impl Checker<'_> {
    /// Runs at a local's declaration, before its initializer.
    #[inline]
    pub(super) fn offer_storage(&mut self, local: LocalId, loc: Loc) -> Checked<()> {
        let ty = self.tree[local].ty;
        // An array that its initializer is to complete may turn out large.
        if self.types.size(ty) >= MIN_SHARED_BYTES
            || !self.types.is_complete(ty)
            || self.code.probes.contains(planum_target::Probes::ADDRESS)
        {
            self.share_storage(local, loc)?;
        }
        Ok(())
    }

    fn share_storage(&mut self, local: LocalId, loc: Loc) -> Checked<()> {
        let Some(block) = self.state().block else {
            return Ok(());
        };
        if let Some(storage) = block.storage {
            self.tree[storage].locals.push(local);
            return Ok(());
        }
        // A jump back to a label earlier in the block would leave the guard, but not the variable's
        // lifetime (C11 6.2.4p6).
        if block.named_labels != self.state().named_labels || !self.code.reuses_stack {
            return Ok(());
        }
        let storage = self.tree.add_storage(Storage {
            locals: vec![local],
            is_bypassed: false,
        });
        self.state().block = Some(InnerBlock {
            storage: Some(storage),
            ..block
        });
        let guard = self.push_guard(GuardKind::Storage(storage), loc)?;
        self.step(StepKind::Reserve(guard), loc);
        Ok(())
    }

    /// Notes the declarations that a jump between these guards passes.
    pub(super) fn note_bypassed_storage(&mut self, from: Option<GuardId>, to: Option<GuardId>) {
        let entered: Vec<_> = self.tree.guards_between(to, from).collect();
        for guard in entered {
            if let GuardKind::Storage(storage) = self.tree[guard].kind {
                self.tree[storage].is_bypassed = true;
            }
        }
    }
}
