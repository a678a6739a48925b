//! What a program runs on, as the end of a triple says it.

use crate::{Architecture, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    Glibc,
    Musl,
    /// No operating system.
    Bare,
}

impl Default for Environment {
    /// That for which planum itself was built.
    fn default() -> Environment {
        match cfg!(target_env = "musl") {
            true => Environment::Musl,
            false => Environment::Glibc,
        }
    }
}

impl Environment {
    /// Reads a triple with any vendor or none, such as `mips-openwrt-linux-musl` or `mipsel-elf`.
    pub fn with_target(triple: &str) -> Option<(Environment, Target)> {
        if let Some(target) = Target::from_triple(triple) {
            return Some((Environment::Glibc, target));
        }
        let parts: Vec<&str> = triple.split('-').collect();
        let target = Target::from_triple(&format!("{}-linux-gnu", parts.first()?))?;
        let environment = match parts[1..] {
            [_, "linux", "gnu"] | [_, "linux"] => Environment::Glibc,
            [_, "linux", "musl"] | ["linux", "musl"] => Environment::Musl,
            [_, "elf"] | ["elf"]
                if matches!(
                    target.architecture(),
                    Architecture::Mips | Architecture::Arm64
                ) =>
            {
                Environment::Bare
            }
            _ => return None,
        };
        Some((environment, target))
    }

    /// Whether a folder of gcc's with this name is for this environment and that machine.
    pub fn has_triple(self, target: Target, triple: &str) -> bool {
        Environment::with_target(triple) == Some((self, target))
    }

    /// The triple without a vendor, as Debian's folders have it.
    pub fn triple(self, target: Target) -> String {
        let ending = match self {
            Environment::Glibc => "-linux-gnu",
            Environment::Musl => "-linux-musl",
            Environment::Bare => "-elf",
        };
        target.triple().replace("-linux-gnu", ending)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ending_names_the_environment_whatever_the_vendor() {
        for (triple, expected) in [
            ("mips-openwrt-linux-musl", Some(Environment::Musl)),
            ("x86_64-redhat-linux", Some(Environment::Glibc)),
            ("mipsel-none-elf", Some(Environment::Bare)),
            ("x86_64-linux-gnux32", None),
            ("x86_64-elf", None),
            ("mips64-linux-musl", None),
        ] {
            assert_eq!(
                Environment::with_target(triple).map(|found| found.0),
                expected
            );
        }
    }
}
