//! How flags, attributes and directives choose the instruction sets of AArch64.

use crate::extensions::{ExtensionFault, Extensions};

/// Sets that gcc knows and planum lacks. They can only be turned off.
const LACKING: &str = "\
    bf16 dotprod f32mm f64mm flagm fp16 fp16fml i8mm ls64 memtag mops pauth predres profile rcpc \
    rdma rng sb sha3 sm4 ssbs sve sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 tme";

/// The names of architectures and processors, with what planum has of their sets.
const ARCHITECTURES: [(&str, &str); 2] = [
    ("armv8-a native", ""),
    (
        "armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv9-a",
        "+crc+lse",
    ),
];
const PROCESSORS: [(&str, &str); 5] = [
    ("generic xgene1 native", ""),
    (
        "cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73",
        "+crc",
    ),
    ("thunderx octeontx emag falkor exynos-m1", "+crc+crypto"),
    (
        "cortex-a55 cortex-a65 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a510 cortex-a710 \
         cortex-x1 cortex-x2 neoverse-e1 neoverse-n1 neoverse-n2 neoverse-v1 neoverse-512tvb a64fx",
        "+crc+lse",
    ),
    (
        "thunderx2t99 octeontx2 tsv110 ampere1 carmel saphira",
        "+crc+lse+crypto",
    ),
];

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

impl Extensions {
    /// These after a choice such as `arch=armv8.1-a+crypto`, `cpu=cortex-a72` or `+crc+nolse`.
    pub fn with_arm_choice(self, choice: &str) -> Result<Extensions, ExtensionFault> {
        let mut words = choice.split('+');
        let base = |table: &[(&str, &str)], name| {
            let row = table.iter().find(|row| lists(row.0, name));
            Extensions::empty().with_arm_choice(row.ok_or(ExtensionFault::Unknown)?.1)
        };
        let start = match words.next().unwrap_or_default() {
            "" => self,
            word if word.starts_with("tune=") => self,
            word if let Some(name) = word.strip_prefix("arch=") => base(&ARCHITECTURES, name)?,
            word if let Some(name) = word.strip_prefix("cpu=") => base(&PROCESSORS, name)?,
            _ => return Err(ExtensionFault::Unknown),
        };
        words.try_fold(start, Extensions::with_arm_set)
    }

    fn with_arm_set(self, word: &str) -> Result<Extensions, ExtensionFault> {
        let (name, is_on) = word
            .strip_prefix("no")
            .map_or((word, true), |name| (name, false));
        match (Extensions::named(&format!("arm_{name}")), is_on) {
            (Some(set), true) => Ok(self | set.with_bases()),
            (Some(set), false) => Ok(self - set.with_bases().with_dependents()),
            _ if word == "nothing" => Ok(Extensions::empty()),
            (None, true) if matches!(name, "fp" | "simd") => Ok(self),
            (None, false) if lists(LACKING, name) => Ok(self),
            _ if lists(LACKING, name) || matches!(name, "fp" | "simd") => {
                Err(ExtensionFault::Lacking)
            }
            _ => Err(ExtensionFault::Unknown),
        }
    }

    pub(crate) fn with_arm_target(self, words: &str) -> Result<Extensions, (&str, ExtensionFault)> {
        let mut choices = words.split(',').map(str::trim);
        choices.try_fold(self, |sets, word| match word {
            "general-regs-only" | "outline-atomics" | "no-outline-atomics" => Ok(sets),
            _ => sets.with_arm_choice(word).map_err(|fault| (word, fault)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(choice: &str) -> Result<Extensions, ExtensionFault> {
        Extensions::ARM_AES.with_arm_choice(choice)
    }

    #[test]
    fn an_architecture_replaces_the_sets_and_a_plus_changes_them() {
        assert_eq!(after("arch=armv8.1-a+nocrc"), Ok(Extensions::ARM_LSE));
        assert_eq!(after("+crypto+nosha2"), Ok(Extensions::ARM_AES));
        assert_eq!(after("+nocrypto+nosve"), Ok(Extensions::empty()));
        assert_eq!(after("arch=armv8.2-a+sve"), Err(ExtensionFault::Lacking));
        assert_eq!(after("arch=armv7-a"), Err(ExtensionFault::Unknown));
    }
}
