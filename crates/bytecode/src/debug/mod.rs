//! Debug information: the description of the source, which has a section of its own, and the table
//! at the end of each body that says where its variables are.

mod source;
mod tracking;

pub use source::{read_source, write_source};
pub use tracking::{read_tracking, write_tracking};

use crate::Result;
use crate::bytes::Input;

/// A reader that does not know this section skips it.
pub const SECTION_ID: u64 = 64;

fn flag(input: &mut Input<'_>) -> Result<bool> {
    input.one_of(&[false, true])
}
