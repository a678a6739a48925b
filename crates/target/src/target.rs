//! The names of the targets, and shorthands for the facts that are asked for most.

use crate::extensions::{ExtensionFault, Extensions};
use crate::record::{Architecture, Endian, LongDouble, Record};
use crate::records;

/// A machine with its operating system and calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    X86_64,
    MipsEl,
    MipsEb,
    Trips,
    Arm64,
}

impl Default for Target {
    /// The host's. On a host that planum has no target for, x86-64.
    fn default() -> Target {
        Target::HOST.unwrap_or(Target::X86_64)
    }
}

impl Target {
    pub const ALL: [Target; 5] = [
        Target::X86_64,
        Target::Arm64,
        Target::MipsEl,
        Target::MipsEb,
        Target::Trips,
    ];

    /// The target whose programs run where planum itself does, if it has that one.
    pub const HOST: Option<Target> = if cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        Some(Target::X86_64)
    } else if cfg!(all(
        target_arch = "aarch64",
        target_endian = "little",
        target_os = "linux"
    )) {
        Some(Target::Arm64)
    } else {
        None
    };

    #[inline]
    pub fn record(self) -> &'static Record {
        match self {
            Target::X86_64 => &records::X86_64,
            Target::MipsEl => &records::MIPS_LITTLE,
            Target::MipsEb => &records::MIPS_BIG,
            Target::Trips => &records::TRIPS,
            Target::Arm64 => &records::ARM64,
        }
    }

    /// Accepts a triple with or without its vendor, such as `x86_64-pc-linux-gnu`.
    pub fn from_triple(triple: &str) -> Option<Target> {
        let mut parts: Vec<&str> = triple.split('-').collect();
        if let [_, "pc" | "unknown", _, _] = parts[..] {
            parts.remove(1);
        }
        let plain = parts.join("-");
        Target::ALL
            .into_iter()
            .find(|target| target.triple() == plain)
    }

    pub fn triple(self) -> &'static str {
        self.record().triple
    }

    pub fn shadow_offset(self) -> Option<u64> {
        self.record().system.as_ref()?.shadow_offset
    }

    pub fn is_host(self) -> bool {
        Target::HOST == Some(self)
    }

    #[inline]
    pub fn architecture(self) -> Architecture {
        self.record().architecture
    }

    #[inline]
    pub fn is_mips(self) -> bool {
        self.architecture() == Architecture::Mips
    }

    #[inline]
    pub fn endian(self) -> Endian {
        self.record().layout.endian
    }

    #[inline]
    pub fn pointer_bytes(self) -> u32 {
        self.record().layout.pointer_bytes
    }

    #[inline]
    pub fn long_double(self) -> LongDouble {
        self.record().layout.long_double
    }

    #[inline]
    pub fn max_align(self) -> u32 {
        self.record().layout.max_align
    }

    #[inline]
    pub fn has_int128(self) -> bool {
        self.record().layout.has_int128
    }

    #[inline]
    pub fn has_float128(self) -> bool {
        self.record().layout.has_float128
    }

    #[inline]
    pub fn has_legacy_nan(self) -> bool {
        self.record().layout.has_legacy_nan
    }

    #[inline]
    pub fn max_atomic_bytes(self) -> u32 {
        self.record().features.max_atomic_bytes
    }

    #[inline]
    pub fn has_fast_unaligned_access(self) -> bool {
        self.record().features.has_fast_unaligned_access
    }

    #[inline]
    pub fn vector_bytes(self) -> Option<u32> {
        self.record().features.vector_bytes
    }

    /// The instruction sets after the words of a `target(...)`, which have commas between them. A
    /// fault comes with its word.
    pub fn choose_sets(
        self,
        sets: Extensions,
        words: &str,
    ) -> Result<Extensions, (&str, ExtensionFault)> {
        match self.architecture() {
            Architecture::X86_64 => sets.with_x86_target(words),
            Architecture::Arm64 => sets.with_arm_target(words),
            Architecture::Mips | Architecture::Trips => Err((words, ExtensionFault::Lacking)),
        }
    }

    /// The bit of a register that code can be made to leave alone.
    pub fn fixable_register(self, name: &str) -> Option<u32> {
        let name = name.trim_start_matches(['%', '#', '$']);
        let mut rows = self.record().inline_assembly.fixable_registers.iter();
        let row = rows.find(|(_, names)| names.split(' ').any(|own| own == name));
        row.map(|&(number, _)| 1 << number)
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.triple())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_parse_with_and_without_a_vendor() {
        for target in Target::ALL {
            assert_eq!(Target::from_triple(target.triple()), Some(target));
        }
        assert_eq!(
            Target::from_triple("x86_64-pc-linux-gnu"),
            Some(Target::X86_64)
        );
        assert_eq!(Target::from_triple("mips64-linux-gnuabi64"), None);
    }
}
