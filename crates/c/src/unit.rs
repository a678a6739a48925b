//! What the checker hands to the lowering.

use planum_base::Context;

use crate::globals::Globals;
use crate::tree::Tree;
use crate::types::Types;

/// The tables of a translation unit in which no error has been found so far.
pub struct Unit<'a> {
    pub tree: &'a Tree,
    pub types: &'a Types,
    /// The lowering notes here what it has emitted.
    pub globals: &'a mut Globals,
    pub context: &'a mut Context,
}
