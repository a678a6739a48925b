//! The predefined macros, as the text of a header. Their names and values follow gcc 12.2.

use planum_target::{
    Endian, LongDouble, OptLevel, Probes, Relocation, Rules, Settings, StackProtector, Target,
};

use crate::{InputKind, Language, MacroFlag, Preprocessor, Standard};

#[derive(Clone, Copy)]
struct IntegerType {
    signed_name: &'static str,
    unsigned_name: &'static str,
    bytes: usize,
    suffix: &'static str,
}

const fn integer(
    signed_name: &'static str,
    unsigned_name: &'static str,
    bytes: usize,
    suffix: &'static str,
) -> IntegerType {
    IntegerType {
        signed_name,
        unsigned_name,
        bytes,
        suffix,
    }
}

const CHAR: IntegerType = integer("signed char", "unsigned char", 1, "");
const SHORT: IntegerType = integer("short int", "short unsigned int", 2, "");
const INT: IntegerType = integer("int", "unsigned int", 4, "");
const LONG_LONG: IntegerType = integer("long long int", "long long unsigned int", 8, "LL");

impl IntegerType {
    fn size(self) -> &'static str {
        ["1", "2", "4", "8"][self.bytes.ilog2() as usize]
    }

    fn width(self) -> &'static str {
        ["8", "16", "32", "64"][self.bytes.ilog2() as usize]
    }

    /// The hexadecimal digits of the largest value, less the first.
    fn ones(self) -> &'static str {
        &"fffffffffffffff"[..2 * self.bytes - 1]
    }

    fn unsigned_suffix(self) -> &'static str {
        if self.bytes < 4 { "" } else { "U" }
    }
}

/// The values of [`FLOAT_COUNTS`], then of [`FLOAT_VALUES`].
struct FloatFormat([&'static str; 7], [&'static str; 4]);

const FLOAT_COUNTS: [&str; 7] = [
    "MANT_DIG",
    "DIG",
    "DECIMAL_DIG",
    "MIN_EXP",
    "MIN_10_EXP",
    "MAX_EXP",
    "MAX_10_EXP",
];
const FLOAT_VALUES: [&str; 4] = ["MAX", "MIN", "EPSILON", "DENORM_MIN"];

const BINARY16: FloatFormat = FloatFormat(
    ["11", "3", "5", "(-13)", "(-4)", "16", "4"],
    [
        "6.55040000000000000000000000000000000e+4",
        "6.10351562500000000000000000000000000e-5",
        "9.76562500000000000000000000000000000e-4",
        "5.96046447753906250000000000000000000e-8",
    ],
);
const BINARY32: FloatFormat = FloatFormat(
    ["24", "6", "9", "(-125)", "(-37)", "128", "38"],
    [
        "3.40282346638528859811704183484516925e+38",
        "1.17549435082228750796873653722224568e-38",
        "1.19209289550781250000000000000000000e-7",
        "1.40129846432481707092372958328991613e-45",
    ],
);
const BINARY64: FloatFormat = FloatFormat(
    ["53", "15", "17", "(-1021)", "(-307)", "1024", "308"],
    [
        "1.79769313486231570814527423731704357e+308",
        "2.22507385850720138309023271733240406e-308",
        "2.22044604925031308084726333618164062e-16",
        "4.94065645841246544176568792868221372e-324",
    ],
);
const X87: FloatFormat = FloatFormat(
    ["64", "18", "21", "(-16381)", "(-4931)", "16384", "4932"],
    [
        "1.18973149535723176502126385303097021e+4932",
        "3.36210314311209350626267781732175260e-4932",
        "1.08420217248550443400745280086994171e-19",
        "3.64519953188247460252840593361941982e-4951",
    ],
);
const BINARY128: FloatFormat = FloatFormat(
    ["113", "33", "36", "(-16381)", "(-4931)", "16384", "4932"],
    [
        "1.18973149535723176508575932662800702e+4932",
        "3.36210314311209350626267781732175260e-4932",
        "1.92592994438723585305597794258492732e-34",
        "6.47517511943802511092443895822764655e-4966",
    ],
);

const EVERY_TARGET: &str = concat!(
    "#define __planum__ 1\n#define __VERSION__ \"12.2.0 (planum ",
    env!("CARGO_PKG_VERSION"),
    ")\"\n",
    "#define __GNUC__ 12
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0
#define __GNUC_EXECUTION_CHARSET_NAME \"UTF-8\"
#define __USER_LABEL_PREFIX__
#define __PRAGMA_REDEFINE_EXTNAME 1
#define __CHAR_BIT__ 8
#define __CHAR16_TYPE__ short unsigned int
#define __CHAR32_TYPE__ unsigned int
#define __WINT_TYPE__ unsigned int
#define __WINT_MAX__ 0xffffffffU
#define __WINT_MIN__ 0U
#define __WINT_WIDTH__ 32
#define __SIG_ATOMIC_MIN__ (-__SIG_ATOMIC_MAX__ - 1)
#define __SIZEOF_WINT_T__ 4
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __FLT_RADIX__ 2
#define __FLT_EVAL_METHOD__ 0
#define __FLT_EVAL_METHOD_TS_18661_3__ 0
#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5
#define __GCC_ATOMIC_TEST_AND_SET_TRUEVAL 1
#define __STDC_EMBED_NOT_FOUND__ 0
#define __STDC_EMBED_FOUND__ 1
#define __STDC_EMBED_EMPTY__ 2
"
);

struct Definitions(String);

impl Definitions {
    /// Defines a macro from the pieces of its name, a space, and the pieces of its body.
    #[inline]
    fn add(&mut self, pieces: &[&str]) {
        self.0 += "#define ";
        self.0.extend(pieces.iter().copied());
        self.0.push('\n');
    }

    /// Defines each of the names, which are parted by spaces, as 1.
    fn flags(&mut self, is_wanted: bool, names: &str) {
        if is_wanted {
            for name in names.split(' ') {
                self.add(&[name, " 1"]);
            }
        }
    }

    fn limits(&mut self, name: &str, ty: IntegerType) {
        self.add(&["__", name, "_MAX__ 0x7", ty.ones(), ty.suffix]);
        self.add(&["__", name, "_WIDTH__ ", ty.width()]);
    }

    fn signed(&mut self, name: &str, ty: IntegerType) {
        self.add(&["__", name, "_TYPE__ ", ty.signed_name]);
        self.limits(name, ty);
    }

    fn unsigned(&mut self, prefix: &str, name: &str, ty: IntegerType) {
        self.add(&["__", prefix, name, "_TYPE__ ", ty.unsigned_name]);
        self.add(&[
            "__",
            prefix,
            name,
            "_MAX__ 0xf",
            ty.ones(),
            ty.unsigned_suffix(),
            ty.suffix,
        ]);
    }

    fn integers(&mut self, target: Target, language: Language) {
        let long = integer(
            "long int",
            "long unsigned int",
            target.pointer_bytes() as usize,
            "L",
        );
        let (word, int64) = if long.bytes == 8 {
            (long, long)
        } else {
            (INT, LONG_LONG)
        };
        self.flags(long.bytes == 8, "_LP64 __LP64__");
        for (name, ty) in [
            ("SCHAR", CHAR),
            ("SHRT", SHORT),
            ("INT", INT),
            ("LONG", long),
            ("LONG_LONG", LONG_LONG),
        ] {
            self.limits(name, ty);
        }
        let wchar = if language.short_wchar { SHORT } else { INT };
        let sizes = [
            ("SHORT", SHORT),
            ("INT", INT),
            ("LONG", long),
            ("LONG_LONG", LONG_LONG),
            ("WCHAR_T", wchar),
        ];
        for (name, ty) in
            sizes
                .into_iter()
                .chain([("POINTER", word), ("SIZE_T", word), ("PTRDIFF_T", word)])
        {
            self.add(&["__SIZEOF_", name, "__ ", ty.size()]);
        }
        for (name, ty) in [
            ("INT8", CHAR),
            ("INT16", SHORT),
            ("INT32", INT),
            ("INT64", int64),
            ("INTMAX", int64),
        ] {
            self.add(&["__", name, "_TYPE__ ", ty.signed_name]);
            self.add(&["__", name, "_MAX__ 0x7", ty.ones(), ty.suffix]);
            self.unsigned("U", name, ty);
            self.add(&[
                "__",
                name,
                "_C(c) c",
                if ty.suffix.is_empty() { "" } else { " ## " },
                ty.suffix,
            ]);
            self.add(&[
                "__U",
                name,
                "_C(c) c",
                if ty.bytes < 4 { "" } else { " ## U" },
                ty.suffix,
            ]);
        }
        let least = [
            ("INT_LEAST8", CHAR),
            ("INT_LEAST16", SHORT),
            ("INT_LEAST32", INT),
            ("INT_LEAST64", int64),
        ];
        let fast = [
            ("INT_FAST8", CHAR),
            ("INT_FAST16", word),
            ("INT_FAST32", word),
            ("INT_FAST64", int64),
        ];
        for (name, ty) in least.into_iter().chain(fast).chain([("INTPTR", word)]) {
            self.signed(name, ty);
            self.unsigned("U", name, ty);
        }
        self.add(&["__INTMAX_WIDTH__ 64"]);
        self.signed("PTRDIFF", word);
        self.signed("SIG_ATOMIC", INT);
        self.unsigned("", "SIZE", word);
        self.add(&["__SIZE_WIDTH__ ", word.width()]);
        if language.short_wchar || target.record().layout.wchar_is_unsigned {
            self.unsigned("", "WCHAR", wchar);
            self.add(&["__WCHAR_WIDTH__ ", wchar.width()]);
            self.add(&["__WCHAR_MIN__ 0", wchar.unsigned_suffix()]);
        } else {
            self.signed("WCHAR", INT);
            self.add(&["__WCHAR_MIN__ (-__WCHAR_MAX__ - 1)"]);
        }
    }

    fn float(&mut self, name: &str, format: &FloatFormat, suffix: &str) {
        for (what, count) in FLOAT_COUNTS.into_iter().zip(format.0) {
            self.add(&["__", name, "_", what, "__ ", count]);
        }
        for (what, value) in FLOAT_VALUES
            .into_iter()
            .zip(format.1)
            .chain([("NORM_MAX", format.1[0])])
        {
            self.add(&["__", name, "_", what, "__ ", value, suffix]);
        }
        for what in [
            "_HAS_DENORM__ 1",
            "_HAS_INFINITY__ 1",
            "_HAS_QUIET_NAN__ 1",
            "_IS_IEC_60559__ 2",
        ] {
            self.add(&["__", name, what]);
        }
    }

    fn floats(&mut self, target: Target) {
        let (long_double, size) = match target.long_double() {
            LongDouble::Double => (&BINARY64, "8"),
            LongDouble::X87 => (&X87, "16"),
            LongDouble::Quad => (&BINARY128, "16"),
        };
        self.float("FLT", &BINARY32, "F");
        self.float("DBL", &BINARY64, "");
        self.float("LDBL", long_double, "L");
        if target.record().layout.half.is_some() {
            self.float("FLT16", &BINARY16, "F16");
        }
        self.float("FLT32", &BINARY32, "F32");
        self.float("FLT64", &BINARY64, "F64");
        self.float("FLT32X", &BINARY64, "F32x");
        if target.has_float128() {
            self.float("FLT64X", long_double, "F64x");
            self.float("FLT128", &BINARY128, "F128");
        }
        self.add(&["__SIZEOF_LONG_DOUBLE__ ", size]);
        self.add(&["__DECIMAL_DIG__ ", long_double.0[2]]);
    }

    fn layout(&mut self, target: Target) {
        let (order, charset) = if target.endian() == Endian::Little {
            ("LITTLE", "LE")
        } else {
            ("BIG", "BE")
        };
        self.add(&["__BYTE_ORDER__ __ORDER_", order, "_ENDIAN__"]);
        self.add(&["__FLOAT_WORD_ORDER__ __ORDER_", order, "_ENDIAN__"]);
        self.add(&["__GNUC_WIDE_EXECUTION_CHARSET_NAME \"UTF-32", charset, "\""]);
        self.add(&[
            "__BIGGEST_ALIGNMENT__ ",
            if target.max_align() == 16 { "16" } else { "8" },
        ]);
        for name in [
            "BOOL", "CHAR", "CHAR16_T", "CHAR32_T", "WCHAR_T", "SHORT", "INT", "LONG", "POINTER",
        ] {
            self.add(&["__GCC_ATOMIC_", name, "_LOCK_FREE 2"]);
        }
        self.add(&[
            "__GCC_ATOMIC_LLONG_LOCK_FREE ",
            if target.max_atomic_bytes() >= 8 {
                "2"
            } else {
                "1"
            },
        ]);
        for size in &["1", "2", "4", "8"][..=target.max_atomic_bytes().ilog2() as usize] {
            self.add(&["__GCC_HAVE_SYNC_COMPARE_AND_SWAP_", size, " 1"]);
        }
    }

    fn machine(&mut self, settings: &Settings, is_gnu: bool) {
        use planum_target::Environment::{Bare, Glibc};
        let is_elf = settings.target != Target::Trips;
        let is_linux = is_elf && settings.environment != Bare;
        self.flags(is_elf, "__ELF__");
        self.flags(is_linux, "__linux__ __linux __unix__ __unix");
        self.flags(is_linux && settings.environment == Glibc, "__gnu_linux__");
        self.flags(is_linux && is_gnu, "linux unix");
        let iec_559 = match settings.target {
            Target::X86_64 => {
                self.flags(settings.is_i386, "__i386__ __i386");
                self.flags(
                    !settings.is_i386,
                    "__x86_64__ __x86_64 __amd64__ __amd64 __k8 __k8__",
                );
                self.flags(settings.is_kernel, "__code_model_kernel__");
                self.flags(!settings.is_kernel, "__code_model_small__");
                self.flags(true, "__GCC_ASM_FLAG_OUTPUTS__ __FXSR__");
                self.flags(
                    !settings.rules.contains(Rules::GENERAL_REGISTERS_ONLY),
                    "__SSE__ __SSE2__ __SSE_MATH__ __SSE2_MATH__ __MMX__ __MMX_WITH_SSE__",
                );
                for name in settings.extensions.macros() {
                    self.flags(true, name);
                }
                let marks = settings.rules.contains(Rules::MARK_BRANCH_TARGETS);
                match (marks, settings.rules.contains(Rules::SHADOW_STACK)) {
                    (true, true) => self.add(&["__CET__ 3"]),
                    (false, true) => self.add(&["__CET__ 2"]),
                    (true, false) => self.add(&["__CET__ 1"]),
                    (false, false) => {}
                }
                for name in [
                    "__SIZEOF_INT128__ 16",
                    "__SIZEOF_FLOAT128__ 16",
                    "__REGISTER_PREFIX__",
                ] {
                    self.add(&[name]);
                }
                "2"
            }
            Target::MipsEl | Target::MipsEb => {
                self.mips(settings, is_gnu);
                if settings.mips.soft_float { "0" } else { "1" }
            }
            Target::Arm64 => {
                self.arm64(settings);
                "2"
            }
            Target::Trips => {
                self.flags(true, "__trips__");
                self.add(&["__SIZEOF_INT128__ 16"]);
                "0"
            }
        };
        let is_exact = !settings
            .rules
            .intersects(Rules::FAST_MATH - Rules::NO_TRAPPING_MATH);
        let iec_559 = if is_exact { iec_559 } else { "0" };
        self.add(&["__GCC_IEC_559 ", iec_559]);
        self.add(&["__GCC_IEC_559_COMPLEX ", iec_559]);
    }

    /// What the program gives leave for in floating-point arithmetic.
    fn math_rules(&mut self, rules: Rules, no_errno: bool) {
        let is_finite = rules.contains(Rules::FINITE_MATH);
        self.add(&["__FINITE_MATH_ONLY__ ", if is_finite { "1" } else { "0" }]);
        self.flags(no_errno, "__NO_MATH_ERRNO__");
        self.flags(
            no_errno && rules.contains(Rules::FAST_MATH),
            "__FAST_MATH__",
        );
        for (rule, name) in [
            (Rules::ASSOCIATIVE_MATH, "__ASSOCIATIVE_MATH__"),
            (Rules::RECIPROCAL_MATH, "__RECIPROCAL_MATH__"),
            (Rules::NO_SIGNED_ZEROS, "__NO_SIGNED_ZEROS__"),
            (Rules::NO_TRAPPING_MATH, "__NO_TRAPPING_MATH__"),
            (Rules::SIGNALING_NANS, "__SUPPORT_SNAN__"),
        ] {
            self.flags(rules.contains(rule), name);
        }
    }

    fn arm64(&mut self, settings: &Settings) {
        let follows = |rule| settings.rules.contains(rule);
        for line in settings.target.record().macros.machine {
            self.add(&[line]);
        }
        if !follows(Rules::GENERAL_REGISTERS_ONLY) {
            self.flags(
                true,
                "__ARM_NEON __ARM_FEATURE_FMA __ARM_FEATURE_NUMERIC_MAXMIN",
            );
            self.flags(true, "__ARM_FP16_FORMAT_IEEE __ARM_FP16_ARGS");
            self.add(&["__ARM_FP 14"]);
        }
        for name in settings.extensions.macros() {
            self.flags(true, name);
        }
        self.flags(
            follows(Rules::MARK_BRANCH_TARGETS),
            "__ARM_FEATURE_BTI_DEFAULT",
        );
        if follows(Rules::SIGN_RETURNS) {
            self.add(&[
                "__ARM_FEATURE_PAC_DEFAULT ",
                if follows(Rules::SIGN_LEAF_RETURNS) {
                    "5"
                } else {
                    "1"
                },
            ]);
        }
    }

    fn mips(&mut self, settings: &Settings, is_gnu: bool) {
        let mips = settings.mips;
        let order = if settings.target == Target::MipsEl {
            "MIPSEL"
        } else {
            "MIPSEB"
        };
        for name in [order, "R3000"] {
            self.add(&["_", name, " 1"]);
            self.add(&["__", name, " 1"]);
            self.add(&["__", name, "__ 1"]);
            self.flags(is_gnu, name);
        }
        self.flags(
            true,
            "__mips__ _mips _ABIO32 __mips_no_lxc1_sxc1 __mips_no_madd4",
        );
        self.flags(is_gnu, "mips");
        self.flags(!mips.no_abicalls, "__mips_abicalls");
        self.flags(
            true,
            if mips.soft_float {
                "__mips_soft_float"
            } else {
                "__mips_hard_float"
            },
        );
        let name = mips.isa.name();
        for kind in ["_MIPS_ARCH", "_MIPS_TUNE"] {
            self.add(&[kind, " \"", name, "\""]);
            self.add(&[kind, "_", &name.to_ascii_uppercase(), " 1"]);
        }
        let (level, revision) = mips.isa.level_and_revision();
        self.add(&["__mips ", &level.to_string()]);
        self.add(&["_MIPS_ISA _MIPS_ISA_MIPS", &level.to_string()]);
        if revision > 0 {
            self.add(&["__mips_isa_rev ", &revision.to_string()]);
        }
        let has_pairs = mips.soft_float || mips.has_paired_floats;
        self.add(&["__mips_fpr ", if has_pairs { "32" } else { "0" }]);
        self.add(&["_MIPS_SPFPSET ", if mips.soft_float { "32" } else { "16" }]);
        for name in ["_MIPS_SZINT", "_MIPS_SZLONG", "_MIPS_SZPTR"] {
            self.add(&[name, " 32"]);
        }
        for line in [
            "_MIPS_SIM _ABIO32",
            "__GCC_HAVE_BUILTIN_MIPS_CACHE 1",
            "_MIPS_FPSET 16",
            "__REGISTER_PREFIX__ $",
        ] {
            self.add(&[line]);
        }
    }

    fn code_flags(&mut self, settings: &Settings) {
        self.flags(
            true,
            if settings.opt_level == OptLevel::O0 {
                "__NO_INLINE__"
            } else {
                "__OPTIMIZE__"
            },
        );
        self.flags(settings.opt_level == OptLevel::Os, "__OPTIMIZE_SIZE__");
        let pic = match settings.target {
            Target::X86_64 | Target::Arm64 => {
                (settings.relocation != Relocation::Static).then_some("2")
            }
            Target::MipsEl | Target::MipsEb => (!settings.mips.no_abicalls).then_some("1"),
            Target::Trips => None,
        };
        if let Some(level) = pic {
            self.add(&["__PIC__ ", level]);
            self.add(&["__pic__ ", level]);
            if settings.relocation == Relocation::Pie {
                self.add(&["__PIE__ 2"]);
                self.add(&["__pie__ 2"]);
            }
        }
        match settings.stack_protector {
            StackProtector::Off => {}
            StackProtector::Buffers => self.add(&["__SSP__ 1"]),
            StackProtector::All => self.add(&["__SSP_ALL__ 2"]),
            StackProtector::Strong => self.add(&["__SSP_STRONG__ 3"]),
        }
    }

    fn standard(&mut self, language: Language, is_assembly: bool) {
        let dialect = language.dialect;
        self.add(&["__STDC__ 1"]);
        self.add(&[
            "__STDC_HOSTED__ ",
            if language.freestanding { "0" } else { "1" },
        ]);
        self.flags(is_assembly, "__ASSEMBLER__");
        let version = match dialect.standard {
            _ if is_assembly => return,
            Standard::C89 => return,
            Standard::C94 => "199409L",
            Standard::C99 => "199901L",
            Standard::C11 => "201112L",
            Standard::C17 => "201710L",
            Standard::C23 => "202000L",
        };
        self.add(&["__STDC_VERSION__ ", version]);
        self.flags(
            dialect.gnu || dialect.standard >= Standard::C11,
            "__STDC_UTF_16__ __STDC_UTF_32__",
        );
    }
}

impl Preprocessor {
    pub(crate) fn predefined_macros(&self) -> String {
        let settings = &self.options.settings;
        let language = self.options.language;
        let is_assembly = self.options.input_kind == InputKind::Assembly;
        let mut text = Definitions(String::with_capacity(16 << 10));
        text.standard(language, is_assembly);
        if self.options.no_predefined_macros {
            return text.0;
        }
        text.0 += EVERY_TARGET;
        text.integers(settings.target, language);
        text.floats(settings.target);
        text.layout(settings.target);
        text.machine(settings, language.dialect.gnu);
        text.code_flags(settings);
        text.math_rules(settings.rules, language.no_math_errno);
        if settings.target.is_mips() {
            let name = if is_assembly {
                "LANGUAGE_ASSEMBLY"
            } else {
                "LANGUAGE_C"
            };
            text.flags(true, &format!("_{name} __{name} __{name}__"));
            text.flags(language.dialect.gnu, name);
        }
        text.flags(!language.dialect.gnu, "__STRICT_ANSI__");
        text.flags(
            true,
            if language.gnu89_inline {
                "__GNUC_GNU_INLINE__"
            } else {
                "__GNUC_STDC_INLINE__"
            },
        );
        text.flags(language.unsigned_char, "__CHAR_UNSIGNED__");
        text.flags(language.exceptions, "__EXCEPTIONS");
        let instrumentation = settings.instrumentation;
        text.flags(instrumentation.has(Probes::ADDRESS), "__SANITIZE_ADDRESS__");
        text.flags(instrumentation.has(Probes::THREAD), "__SANITIZE_THREAD__");
        text.0
    }

    /// `-D` and `-U` as directives.
    pub(crate) fn macro_flag_directives(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for flag in &self.options.macro_flags {
            let (MacroFlag::Define(words) | MacroFlag::Undefine(words)) = flag;
            let words = words
                .split(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default();
            let pieces: [&[u8]; 4] = match (flag, words.iter().position(|&byte| byte == b'=')) {
                (MacroFlag::Undefine(_), _) => [b"#undef ", words, b"", b""],
                (MacroFlag::Define(_), Some(at)) => {
                    [b"#define ", &words[..at], b" ", &words[at + 1..]]
                }
                (MacroFlag::Define(_), None) => [b"#define ", words, b" ", b"1"],
            };
            text.extend(pieces.concat());
            // The comment keeps a final backslash from splicing the next flag on.
            text.extend_from_slice(if words.trim_ascii_end().ends_with(b"\\") {
                b"/**/\n"
            } else {
                b"\n"
            });
        }
        text
    }
}
