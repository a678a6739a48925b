//! What front ends and back ends must agree on about a machine: its name, its data layout, and the
//! settings that shape its code. Nothing here knows about instructions.

mod function;
mod settings;

pub use function::{FunctionOptions, Rules};
pub use settings::{
    DwarfVersion, MipsIsa, MipsSettings, OptLevel, Relocation, Settings, StackProtector, TlsModel,
    TripsSettings,
};

/// A machine with its operating system and calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    #[default]
    X86_64,
    MipsEl,
    MipsEb,
    Trips,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

/// The representation of `long double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LongDouble {
    /// The same as `double`.
    Double,
    /// The x87's 80 bits, padded to 16 bytes.
    X87,
}

impl Target {
    pub const ALL: [Target; 4] = [
        Target::X86_64,
        Target::MipsEl,
        Target::MipsEb,
        Target::Trips,
    ];

    /// Accepts a triple with or without its vendor, such as `x86_64-pc-linux-gnu`.
    pub fn from_triple(triple: &str) -> Option<Target> {
        let parts: Vec<&str> = triple.split('-').collect();
        match parts[..] {
            ["trips"] => Some(Target::Trips),
            [machine, "linux", "gnu"] | [machine, "pc" | "unknown", "linux", "gnu"] => {
                match machine {
                    "x86_64" => Some(Target::X86_64),
                    "mipsel" => Some(Target::MipsEl),
                    "mips" => Some(Target::MipsEb),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn triple(self) -> &'static str {
        match self {
            Target::X86_64 => "x86_64-linux-gnu",
            Target::MipsEl => "mipsel-linux-gnu",
            Target::MipsEb => "mips-linux-gnu",
            Target::Trips => "trips",
        }
    }

    #[inline]
    pub fn is_mips(self) -> bool {
        matches!(self, Target::MipsEl | Target::MipsEb)
    }

    #[inline]
    pub fn endian(self) -> Endian {
        match self {
            Target::X86_64 | Target::MipsEl => Endian::Little,
            Target::MipsEb | Target::Trips => Endian::Big,
        }
    }

    /// The size and alignment of a pointer, of `long` and of a general register.
    #[inline]
    pub fn pointer_bytes(self) -> u32 {
        if self.is_mips() { 4 } else { 8 }
    }

    pub fn long_double(self) -> LongDouble {
        if self == Target::X86_64 {
            LongDouble::X87
        } else {
            LongDouble::Double
        }
    }

    /// The alignment of `max_align_t`, and of the stack at a call.
    #[inline]
    pub fn max_align(self) -> u32 {
        if self == Target::X86_64 { 16 } else { 8 }
    }

    /// Whether `__int128` and `_Float128` exist.
    pub fn has_128_bit_types(self) -> bool {
        self == Target::X86_64
    }

    /// The widest atomic access that needs no lock.
    pub fn max_atomic_bytes(self) -> u32 {
        self.pointer_bytes()
    }

    /// Whether a misaligned load or store costs about what an aligned one does.
    pub fn has_fast_unaligned_access(self) -> bool {
        self == Target::X86_64
    }

    /// Whether a set top fraction bit marks a NaN as signalling, the reverse of IEEE 754-2008.
    pub fn has_legacy_nan(self) -> bool {
        self.is_mips()
    }

    /// The size of the vectors that registers hold, if they hold any.
    pub fn vector_bytes(self) -> Option<u32> {
        (self == Target::X86_64).then_some(16)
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
