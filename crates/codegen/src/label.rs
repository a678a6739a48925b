//! Places in the code of a function, before they have offsets.

use planum_ir::{Block, EntityRef};

/// A place in the code. The first labels are those of the blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(crate) u32);

impl Label {
    #[inline]
    pub(crate) fn of(block: Block) -> Label {
        Label(block.index() as u32)
    }

    /// For a machine that keeps labels as numbers, or adds its own once the body is written.
    #[inline]
    pub fn numbered(number: u32) -> Label {
        Label(number)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Where a branch to this label ends up, given the target of the jump that stands at a label,
    /// if one does.
    #[inline]
    pub fn past_jumps(self, jump_at: impl Fn(Label) -> Option<Label>) -> Label {
        // The limit also ends a loop of jumps.
        const MOST_JUMPS: usize = 4;
        let mut label = self;
        for _ in 0..MOST_JUMPS {
            let Some(onward) = jump_at(label) else { break };
            label = onward;
        }
        label
    }
}
