//! All that is particular to x86-64, after its System V ABI.

pub mod plt;
mod relocations;
mod rewrite;

pub use self::relocations::{loader_relocation, plan};
pub use self::rewrite::Rewrite;
use crate::elf;
use crate::formula::Merging;

pub const SYSTEM_FOLDERS: [&str; 9] = [
    "/usr/local/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/local/lib64",
    "/lib64",
    "/usr/lib64",
    "/usr/local/lib",
    "/lib",
    "/usr/lib",
];

/// The ABI gives each way of merging a range of types.
pub fn merging_of(property: u32) -> Option<Merging> {
    match property {
        0xc000_0002..=0xc000_7fff => Some(Merging::All),
        0xc000_8000..=0xc000_ffff => Some(Merging::Any),
        0xc001_0000..=0xc001_7fff => Some(Merging::AnyIfAllSay),
        _ => None,
    }
}

pub fn marks_branch_targets(property: u32, value: u32) -> bool {
    property == elf::GNU_PROPERTY_X86_FEATURE_1_AND
        && value & elf::GNU_PROPERTY_X86_FEATURE_1_IBT != 0
}
