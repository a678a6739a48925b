//! All that is particular to AArch64, after Arm's ABI for ELF.

pub mod plt;
mod relocations;

pub use self::relocations::{loader_relocation, plan};

pub const NOP: u32 = 0xd503_201f;

pub const SYSTEM_FOLDERS: [&str; 10] = [
    "/usr/local/lib/aarch64-linux-gnu",
    "/lib/aarch64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/local/lib64",
    "/lib64",
    "/usr/lib64",
    "/usr/local/lib",
    "/lib",
    "/usr/lib",
    "/usr/aarch64-linux-gnu/lib",
];
