//! The instruction sets that an x86-64 processor may have beyond SSE2, under the names that gcc's
//! flags and attributes give them. Those of AArch64 have `arm_` before their names.

macro_rules! extensions {
    ($($constant:ident $bit:literal $name:literal $macro_name:literal [$($base:ident)*];)*) => {
        bitflags::bitflags! {
            /// Stored files hold the bits, so sets are only ever added.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Extensions: u64 {
                $(const $constant = 1 << $bit;)*
            }
        }

        const ROWS: &[Row] = &[$(Row {
            set: Extensions::$constant,
            name: $name,
            macro_name: $macro_name,
            bases: Extensions::empty()$(.union(Extensions::$base))*,
        },)*];
    };
}

struct Row {
    set: Extensions,
    name: &'static str,
    macro_name: &'static str,
    /// The sets that come with it. They stand in earlier rows.
    bases: Extensions,
}

extensions! {
    SSE3 0 "sse3" "__SSE3__" [];
    SSSE3 1 "ssse3" "__SSSE3__" [SSE3];
    SSE4_1 2 "sse4.1" "__SSE4_1__" [SSSE3];
    POPCNT 3 "popcnt" "__POPCNT__" [];
    CRC32 4 "crc32" "__CRC32__" [];
    SSE4_2 5 "sse4.2" "__SSE4_2__" [SSE4_1 POPCNT CRC32];
    XSAVE 6 "xsave" "__XSAVE__" [];
    AVX 7 "avx" "__AVX__" [SSE4_2 XSAVE];
    AVX2 8 "avx2" "__AVX2__" [AVX];
    FMA 9 "fma" "__FMA__" [AVX];
    F16C 10 "f16c" "__F16C__" [AVX];
    BMI 11 "bmi" "__BMI__" [];
    BMI2 12 "bmi2" "__BMI2__" [];
    LZCNT 13 "lzcnt" "__LZCNT__" [];
    ADX 14 "adx" "__ADX__" [];
    MOVBE 15 "movbe" "__MOVBE__" [];
    CX16 16 "cx16" "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16" [];
    AES 17 "aes" "__AES__" [];
    PCLMUL 18 "pclmul" "__PCLMUL__" [];
    SHA 19 "sha" "__SHA__" [];
    RDRAND 20 "rdrnd" "__RDRND__" [];
    RDSEED 21 "rdseed" "__RDSEED__" [];
    AVX512F 22 "avx512f" "__AVX512F__" [AVX2];
    AVX512VL 23 "avx512vl" "__AVX512VL__" [AVX512F];
    AVX512BW 24 "avx512bw" "__AVX512BW__" [AVX512F];
    AVX512DQ 25 "avx512dq" "__AVX512DQ__" [AVX512F];
    AVX512CD 26 "avx512cd" "__AVX512CD__" [AVX512F];
    AVX512VBMI 27 "avx512vbmi" "__AVX512VBMI__" [AVX512BW];
    AVX512VBMI2 28 "avx512vbmi2" "__AVX512VBMI2__" [AVX512F];
    AVX512IFMA 29 "avx512ifma" "__AVX512IFMA__" [AVX512F];
    AVX512VNNI 30 "avx512vnni" "__AVX512VNNI__" [AVX512F];
    AVX512VPOPCNTDQ 31 "avx512vpopcntdq" "__AVX512VPOPCNTDQ__" [AVX512F];
    AVX512BITALG 32 "avx512bitalg" "__AVX512BITALG__" [AVX512F];
    VAES 33 "vaes" "__VAES__" [];
    VPCLMULQDQ 34 "vpclmulqdq" "__VPCLMULQDQ__" [];
    GFNI 35 "gfni" "__GFNI__" [];
    XSAVEOPT 36 "xsaveopt" "__XSAVEOPT__" [XSAVE];
    XSAVEC 37 "xsavec" "__XSAVEC__" [XSAVE];
    XSAVES 38 "xsaves" "__XSAVES__" [XSAVE];
    SAHF 39 "sahf" "__LAHF_SAHF__" [];
    FSGSBASE 40 "fsgsbase" "__FSGSBASE__" [];
    PRFCHW 41 "prfchw" "__PRFCHW__" [];
    CLFLUSHOPT 42 "clflushopt" "__CLFLUSHOPT__" [];
    CLWB 43 "clwb" "__CLWB__" [];
    ABM 44 "abm" "__ABM__" [LZCNT POPCNT];
    AVXVNNI 45 "avxvnni" "__AVXVNNI__" [AVX2];
    ARM_LSE 56 "arm_lse" "__ARM_FEATURE_ATOMICS" [];
    ARM_CRC 57 "arm_crc" "__ARM_FEATURE_CRC32" [];
    ARM_AES 58 "arm_aes" "__ARM_FEATURE_AES" [];
    ARM_SHA2 59 "arm_sha2" "__ARM_FEATURE_SHA2" [];
    ARM_CRYPTO 60 "arm_crypto" "__ARM_FEATURE_CRYPTO" [ARM_AES ARM_SHA2];
}

/// Sets that gcc knows and planum lacks. They can only be turned off.
const LACKING: &str = "\
    3dnow 3dnowa amx-bf16 amx-int8 amx-tile avx5124fmaps avx5124vnniw avx512bf16 avx512er \
    avx512fp16 avx512pf avx512vp2intersect cldemote clzero enqcmd fma4 hle hreset kl lwp \
    movdir64b movdiri mwait mwaitx pconfig pku prefetchwt1 ptwrite rdpid rtm serialize sgx shstk \
    sse4a tbm tsxldtrk uintr waitpkg wbnoinvd widekl xop";

/// What every x86-64 has.
const BASELINE: [&str; 4] = ["mmx", "sse", "sse2", "fxsr"];

/// The names of a processor, the one that it adds to, and what it adds. Sets that planum lacks are
/// left out.
const PROCESSORS: &[(&str, &str, &str)] = &[
    ("x86-64 k8 opteron athlon64 athlon-fx", "", ""),
    ("k8-sse3 opteron-sse3 athlon64-sse3 eden-x2", "", "sse3"),
    ("nocona", "", "sse3 cx16"),
    ("x86-64-v2", "", "sse4.2 cx16 sahf"),
    (
        "x86-64-v3",
        "x86-64-v2",
        "avx2 fma f16c bmi bmi2 lzcnt movbe",
    ),
    (
        "x86-64-v4",
        "x86-64-v3",
        "avx512vl avx512bw avx512dq avx512cd",
    ),
    ("core2", "nocona", "ssse3 sahf"),
    ("nehalem corei7", "x86-64-v2", ""),
    ("westmere", "nehalem", "pclmul"),
    ("sandybridge corei7-avx", "westmere", "avx xsaveopt"),
    ("ivybridge core-avx-i", "sandybridge", "fsgsbase rdrnd f16c"),
    (
        "haswell core-avx2",
        "ivybridge",
        "avx2 fma bmi bmi2 lzcnt movbe",
    ),
    ("broadwell", "haswell", "adx rdseed prfchw"),
    ("skylake", "broadwell", "aes clflushopt xsavec xsaves"),
    (
        "skylake-avx512",
        "skylake",
        "avx512vl avx512bw avx512dq avx512cd clwb",
    ),
    ("cascadelake cooperlake", "skylake-avx512", "avx512vnni"),
    (
        "cannonlake",
        "skylake",
        "avx512vl avx512dq avx512cd avx512vbmi avx512ifma sha",
    ),
    (
        "icelake-client rocketlake",
        "cannonlake",
        "avx512vbmi2 avx512vnni avx512vpopcntdq avx512bitalg vaes vpclmulqdq gfni",
    ),
    ("icelake-server tigerlake", "icelake-client", "clwb"),
    ("sapphirerapids", "icelake-server", "avxvnni"),
    ("knl", "broadwell", "aes avx512cd"),
    ("knm", "knl", "avx512vpopcntdq"),
    ("bonnell atom", "core2", "movbe"),
    ("silvermont slm", "westmere", "movbe rdrnd prfchw"),
    (
        "goldmont goldmont-plus",
        "silvermont",
        "aes sha rdseed xsaveopt xsavec xsaves clflushopt fsgsbase",
    ),
    ("tremont", "goldmont", "clwb gfni"),
    (
        "alderlake",
        "tremont",
        "avx2 fma f16c bmi bmi2 lzcnt adx vaes vpclmulqdq avxvnni",
    ),
    ("nano nano-1000 nano-2000", "", "ssse3"),
    ("nano-3000 nano-x2 nano-x4 eden-x4", "", "sse4.1"),
    ("amdfam10 barcelona", "nocona", "abm sahf prfchw"),
    ("btver1", "amdfam10", "ssse3"),
    ("bdver1", "btver1", "avx aes pclmul"),
    ("btver2", "bdver1", "bmi f16c movbe xsaveopt"),
    ("bdver2", "bdver1", "bmi f16c fma"),
    ("bdver3", "bdver2", "xsaveopt fsgsbase"),
    ("bdver4", "bdver3", "avx2 bmi2 rdrnd movbe"),
    (
        "znver1",
        "bdver4",
        "adx rdseed clflushopt xsavec xsaves sha",
    ),
    ("znver2", "znver1", "clwb"),
    ("znver3", "znver2", "vaes vpclmulqdq"),
];

/// Why a name was not obeyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtensionFault {
    Unknown,
    /// gcc knows it, and planum does not have it.
    Lacking,
}

impl Extensions {
    /// The one set of this name, without those that come with it.
    pub fn named(name: &str) -> Option<Extensions> {
        ROWS.iter().find(|row| row.name == name).map(|row| row.set)
    }

    /// Adds the sets that come with these.
    pub fn with_bases(mut self) -> Extensions {
        for row in ROWS.iter().rev() {
            if self.contains(row.set) {
                self |= row.bases;
            }
        }
        self
    }

    /// Adds the sets that cannot be had without these.
    pub(crate) fn with_dependents(mut self) -> Extensions {
        // gcc turns these on with SSE4.2, but lets them be turned off alone.
        let separable = Extensions::POPCNT | Extensions::CRC32;
        for row in ROWS {
            if self.intersects(row.bases - separable) {
                self |= row.set;
            }
        }
        self
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.rows().map(|row| row.name)
    }

    /// The macros that announce them.
    pub fn macros(self) -> impl Iterator<Item = &'static str> {
        self.rows().map(|row| row.macro_name)
    }

    fn rows(self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter().filter(move |row| self.contains(row.set))
    }

    pub(crate) fn with_x86_target(self, words: &str) -> Result<Extensions, (&str, ExtensionFault)> {
        let mut choices = ExtensionChoices::starting_with(self);
        for word in words.split(',').map(str::trim) {
            let is_tuning = word.starts_with("tune=") || word.starts_with("prefer-vector-width=");
            match word {
                // The x87 may keep more precision than SSE does, but need not.
                "" | "default" | "fpmath=sse" | "fpmath=387" => {}
                "no-80387" => return Err((word, ExtensionFault::Lacking)),
                _ if Extensions::forbids_vector_registers(word) => {
                    choices.obey("no-sse3").map_err(|fault| (word, fault))?;
                }
                _ if is_tuning => {}
                _ => choices.obey(word).map_err(|fault| (word, fault))?,
            }
        }
        Ok(choices.sets())
    }

    /// Whether a flag without its `-m`, or a word of `target(...)`, leaves only general registers.
    pub fn forbids_vector_registers(word: &str) -> bool {
        matches!(word, "no-sse" | "no-sse2" | "general-regs-only")
    }

    /// What `-march=` gives for a name.
    pub fn of_processor(name: &str) -> Option<Extensions> {
        if name == "native" {
            return Some(Extensions::of_this_processor());
        }
        let is_it = |names: &str| names.split(' ').any(|known| known == name);
        let &(_, ancestor, added) = PROCESSORS.iter().find(|(names, ..)| is_it(names))?;
        let added: Extensions = added.split(' ').filter_map(Extensions::named).collect();
        Some(Extensions::of_processor(ancestor).unwrap_or_default() | added.with_bases())
    }

    #[cfg(target_arch = "x86_64")]
    fn of_this_processor() -> Extensions {
        macro_rules! detected {
            ($($name:tt $($set:ident)*),*) => {{
                let mut sets = Extensions::empty();
                $(if std::arch::is_x86_feature_detected!($name) {
                    $(sets |= Extensions::$set;)*
                })*
                sets
            }};
        }
        detected!(
            "sse3" SSE3, "ssse3" SSSE3, "sse4.1" SSE4_1, "sse4.2" SSE4_2 CRC32 SAHF,
            "popcnt" POPCNT, "xsave" XSAVE, "avx" AVX, "avx2" AVX2, "fma" FMA, "f16c" F16C,
            "bmi1" BMI, "bmi2" BMI2, "lzcnt" LZCNT, "abm" ABM, "adx" ADX, "movbe" MOVBE,
            "cmpxchg16b" CX16, "aes" AES, "pclmulqdq" PCLMUL, "sha" SHA, "rdrand" RDRAND,
            "rdseed" RDSEED, "avx512f" AVX512F, "avx512vl" AVX512VL, "avx512bw" AVX512BW,
            "avx512dq" AVX512DQ, "avx512cd" AVX512CD, "avx512vbmi" AVX512VBMI,
            "avx512vbmi2" AVX512VBMI2, "avx512ifma" AVX512IFMA, "avx512vnni" AVX512VNNI,
            "avx512vpopcntdq" AVX512VPOPCNTDQ, "avx512bitalg" AVX512BITALG, "vaes" VAES,
            "vpclmulqdq" VPCLMULQDQ, "gfni" GFNI, "xsaveopt" XSAVEOPT, "xsavec" XSAVEC,
            "xsaves" XSAVES, "avxvnni" AVXVNNI
        )
    }

    /// Under an emulator only the baseline is sure.
    #[cfg(not(target_arch = "x86_64"))]
    fn of_this_processor() -> Extensions {
        Extensions::empty()
    }
}

/// A processor, and the sets that were turned on or off by name. Those win wherever they stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExtensionChoices {
    processor: Extensions,
    added: Extensions,
    removed: Extensions,
}

impl ExtensionChoices {
    /// The choices that `target(...)` starts from. Its `arch=` replaces them all.
    pub fn starting_with(sets: Extensions) -> ExtensionChoices {
        ExtensionChoices {
            processor: sets,
            ..ExtensionChoices::default()
        }
    }

    pub fn sets(self) -> Extensions {
        (self.processor | self.added) - self.removed
    }

    /// Obeys a flag without its `-m`, or a word of `target(...)`: `avx2`, `no-bmi` or `arch=k8`.
    pub fn obey(&mut self, word: &str) -> Result<(), ExtensionFault> {
        if let Some(processor) = word.strip_prefix("arch=") {
            self.processor = Extensions::of_processor(processor).ok_or(ExtensionFault::Unknown)?;
            return Ok(());
        }
        let (name, is_on) = match word {
            "sse4" => ("sse4.2", true),
            "no-sse4" => ("sse4.1", false),
            _ => word
                .strip_prefix("no-")
                .map_or((word, true), |name| (name, false)),
        };
        let is_lacking = || LACKING.split(' ').any(|known| known == name);
        // AArch64's extensions share the table, and have no `-m` flags.
        let set = if name.starts_with("arm_") {
            None
        } else {
            Extensions::named(name)
        };
        match (set, is_on) {
            (Some(set), true) => {
                self.added |= set.with_bases();
                self.removed -= set.with_bases();
            }
            (Some(set), false) => self.removed |= set.with_dependents(),
            (None, true) if BASELINE.contains(&name) => {}
            (None, false) if matches!(name, "mmx" | "fxsr") || is_lacking() => {}
            (None, true) if is_lacking() => return Err(ExtensionFault::Lacking),
            (None, _) => return Err(ExtensionFault::Unknown),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(words: &str) -> Extensions {
        let mut choices = ExtensionChoices::default();
        for word in words.split(' ') {
            choices.obey(word).unwrap();
        }
        choices.sets()
    }

    #[test]
    fn a_set_brings_its_bases_and_takes_its_dependents() {
        assert!(after("avx2").contains(Extensions::SSSE3 | Extensions::POPCNT));
        assert_eq!(after("fma no-ssse3"), after("sse3 popcnt crc32 xsave"));
    }

    #[test]
    fn names_win_over_the_processor() {
        assert_eq!(after("no-bmi arch=haswell"), after("arch=haswell no-bmi"));
        assert!(!after("no-bmi arch=haswell").contains(Extensions::BMI));
    }

    #[test]
    fn processors_name_only_known_sets_and_ancestors() {
        for (_, ancestor, added) in PROCESSORS {
            assert!(ancestor.is_empty() || Extensions::of_processor(ancestor).is_some());
            let mut names = added.split_whitespace();
            assert!(
                names.all(|name| Extensions::named(name).is_some()),
                "{added}"
            );
        }
    }
}
