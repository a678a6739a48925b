//! The names of flags that planum accepts with no effect, or refuses with a reason.
//!
//! Build tools believe the exit status, so a flag is accepted only by its full name, and only if
//! ignoring it cannot change what a correct program does.

use planum_target::is_tuning_flag;

/// The warnings that gcc 12 has for C. A final `=` stands for a value.
const GCC_WARNINGS: &str = "\
    NSObject-attribute abi abi= absolute-value address address-of-packed-member aggregate-return \
    aggressive-loop-optimizations aligned-new= all alloc-size-larger-than= alloc-zero alloca \
    alloca-larger-than= analyzer-double-fclose analyzer-double-free \
    analyzer-exposure-through-output-file analyzer-file-leak analyzer-free-of-non-heap \
    analyzer-malloc-leak analyzer-mismatching-deallocation analyzer-null-argument \
    analyzer-null-dereference analyzer-possible-null-argument analyzer-possible-null-dereference \
    analyzer-shift-count-negative analyzer-shift-count-overflow analyzer-stale-setjmp-buffer \
    analyzer-tainted-allocation-size analyzer-tainted-array-index analyzer-tainted-divisor \
    analyzer-tainted-offset analyzer-tainted-size analyzer-too-complex \
    analyzer-unsafe-call-within-signal-handler analyzer-use-after-free \
    analyzer-use-of-pointer-in-stale-stack-frame analyzer-use-of-uninitialized-value \
    analyzer-write-to-const analyzer-write-to-string-literal argument-mismatch arith-conversion \
    array-bounds array-bounds= array-compare array-parameter array-parameter= attribute-alias \
    attribute-alias= attribute-warning attributes attributes= bad-function-cast bidi-chars \
    bidi-chars= bool-compare bool-operation builtin-declaration-mismatch builtin-macro-redefined \
    c++-compat c11-c2x-compat c90-c99-compat c99-c11-compat cannot-profile cast-align cast-align= \
    cast-function-type cast-qual char-subscripts chkp clobbered comment comments conversion \
    coverage-invalid-line-number coverage-mismatch cpp dangling-else dangling-pointer \
    dangling-pointer= date-time declaration-after-statement deprecated deprecated-declarations \
    designated-init disabled-optimization discarded-array-qualifiers discarded-qualifiers \
    div-by-zero double-promotion duplicate-decl-specifier duplicated-branches duplicated-cond \
    empty-body endif-labels enum-compare enum-conversion error error-implicit-function-declaration \
    expansion-to-defined extra fatal-errors float-conversion float-equal format \
    format-contains-nul format-diag format-extra-args format-nonliteral format-overflow \
    format-overflow= format-security format-signedness format-truncation format-truncation= \
    format-y2k format-zero-length format= frame-address frame-larger-than= free-nonheap-object hsa \
    if-not-aligned ignored-attributes ignored-qualifiers implicit implicit-fallthrough \
    implicit-fallthrough= implicit-function-declaration implicit-int import \
    incompatible-pointer-types infinite-recursion init-self inline int-conversion \
    int-in-bool-context int-to-pointer-cast invalid-memory-model invalid-pch jump-misses-init \
    larger-than- larger-than= logical-not-parentheses logical-op long-long lto-type-mismatch main \
    maybe-uninitialized memset-elt-size memset-transposed-args misleading-indentation \
    mismatched-dealloc missing-attributes missing-braces missing-declarations \
    missing-field-initializers missing-format-attribute missing-include-dirs missing-noreturn \
    missing-parameter-type missing-profile missing-prototypes mudflap multichar \
    multistatement-macros narrowing nested-externs nonnull nonnull-compare normalized normalized= \
    null-dereference odr old-style-declaration old-style-definition openacc-parallelism \
    openmp-simd overflow overlength-strings override-init override-init-side-effects packed \
    packed-bitfield-compat packed-not-aligned padded parentheses pedantic pointer-arith \
    pointer-compare pointer-sign pointer-to-int-cast pragmas prio-ctor-dtor psabi redundant-decls \
    restrict return-local-addr return-type scalar-storage-order sequence-point shadow \
    shadow-compatible-local shadow-local shadow= shift-count-negative shift-count-overflow \
    shift-negative-value shift-overflow shift-overflow= sign-compare sign-conversion \
    sizeof-array-argument sizeof-array-div sizeof-pointer-div sizeof-pointer-memaccess \
    stack-protector stack-usage= strict-aliasing strict-aliasing= strict-overflow strict-overflow= \
    strict-prototypes string-compare stringop-overflow stringop-overflow= stringop-overread \
    stringop-truncation suggest-attribute= suggest-final-methods suggest-final-types switch \
    switch-bool switch-default switch-enum switch-outside-range switch-unreachable sync-nand \
    system-headers tautological-compare traditional traditional-conversion trampolines trigraphs \
    trivial-auto-var-init tsan type-limits undef uninitialized unknown-pragmas unreachable-code \
    unsafe-loop-optimizations unsuffixed-float-constants unused unused-but-set-parameter \
    unused-but-set-variable unused-const-variable unused-const-variable= unused-function \
    unused-label unused-local-typedefs unused-macros unused-parameter unused-result unused-value \
    unused-variable use-after-free use-after-free= varargs variadic-macros \
    vector-operation-performance vla vla-larger-than= vla-parameter volatile-register-var \
    write-strings zero-length-bounds";

/// The warnings that it has only for other languages.
const FOREIGN_WARNINGS: &str = "\
    abi-tag aliasing align-commons aligned-new ampersand array-temporaries assign-intercept \
    c++0x-compat c++11-compat c++11-extensions c++14-compat c++14-extensions c++17-compat \
    c++17-extensions c++1z-compat c++20-compat c++20-extensions c++23-extensions c++2a-compat \
    c-binding-type cast-result catch-value catch-value= character-truncation class-conversion \
    class-memaccess comma-subscript compare-reals conditionally-supported conversion-extra \
    conversion-null ctad-maybe-unsupported ctor-dtor-privacy delete-incomplete \
    delete-non-virtual-dtor deprecated-copy deprecated-copy-dtor deprecated-enum-enum-conversion \
    deprecated-enum-float-conversion do-subscript effc++ exceptions extra-semi \
    frontend-loop-interchange function-elimination implicit-interface implicit-procedure \
    inaccessible-base inherited-variadic-ctor init-list-lifetime integer-division \
    interference-size intrinsic-shadow intrinsics-std invalid-imported-macros invalid-offsetof \
    line-truncation literal-suffix mismatched-new-delete mismatched-tags missing-requires \
    missing-template-keyword multiple-inheritance namespaces noexcept noexcept-type \
    non-template-friend non-virtual-dtor objc-root-class old-style-cast overloaded-virtual \
    overwrite-recursive pedantic-cast pedantic-param-names pessimizing-move placement-new \
    placement-new= pmf-conversions property-assign-default protocol range-loop-construct \
    real-q-constant realloc-lhs realloc-lhs-all redundant-move redundant-tags register reorder \
    selector shadow-ivar sign-promo sized-deallocation speculative strict-null-sentinel \
    strict-selector-match students subobject-linkage suggest-override surprising synth tabs \
    target-lifetime templates terminate undeclared-selector undefined-do-loop underflow \
    unused-dummy-argument use-without-only useless-cast verbose-unbounded vexing-parse \
    virtual-inheritance virtual-move-assign volatile zero-as-null-pointer-constant zerotrip";

/// What [`is_tuning_flag`] leaves: other tuning, and the look of messages and debug information.
/// Each may also take `no-`.
const IDLE_FEATURES: &str = "\
    canonical-system-headers debug-types-section devirtualize-at-ltrans diagnostics-plain-output \
    diagnostics-show-caret diagnostics-show-line-numbers diagnostics-show-option dwarf2-cfi-asm \
    eliminate-unused-debug-symbols fat-lto-objects merge-all-constants merge-constants \
    pch-preprocess show-column use-linker-plugin verbose-asm \
    openmp-simd whole-program working-directory";

/// Features that are accepted only without `no-`.
const ALWAYS_ON: &str = "\
    asm extended-identifiers";

/// Features that are accepted only with `no-`.
const ALWAYS_OFF: &str = "\
    cf-protection directives-only lax-vector-conversions non-call-exceptions openmp \
    single-precision-constant split-stack stack-check";

/// Accepted with any value.
const IDLE_VALUED_FEATURES: &str = "\
    diagnostics-show-location diagnostics-urls lto-compression-level lto-partition \
    message-length random-seed tabstop track-macro-expansion";

/// Features of C++, which build tools pass to every language.
const FOREIGN_FEATURES: &str = "\
    check-new permissive rtti sized-deallocation threadsafe-statics use-cxa-atexit \
    visibility-inlines-hidden";

/// What follows `-g`.
const IDLE_DEBUG_FLAGS: &str = "\
    column-info no-column-info dwarf32 inline-points no-inline-points no-strict-dwarf \
    no-statement-frontiers no-variable-location-views";

/// What planum does anyway, and tuning.
const IDLE_X86_FLAGS: &str = "\
    -m80387 -mno-80387 -mfp-ret-in-387 -mno-fp-ret-in-387 -mskip-rax-setup -mno-skip-rax-setup \
    -mabi=sysv -maccumulate-outgoing-args -masm=att -mavx256-split-unaligned-load \
    -mavx256-split-unaligned-store -mfpmath=sse -mhard-float -mieee-fp \
    -mlong-double-80 -mno-avx256-split-unaligned-load -mno-avx256-split-unaligned-store \
    -mno-omit-leaf-frame-pointer -mno-red-zone -momit-leaf-frame-pointer \
    -mprefer-avx128 -mprefer-vector-width=128 -mprefer-vector-width=256 -mprefer-vector-width=512 \
    -mprefer-vector-width=none -mred-zone -msse2avx -mtls-dialect=gnu \
    -mtls-dialect=gnu2 -malign-data=abi -malign-data=compat -malign-stringops -mno-align-stringops \
    -mincoming-stack-boundary=4 -minline-all-stringops -mno-inline-all-stringops \
    -minline-stringops-dynamically -mstringop-strategy=libcall -mtls-direct-seg-refs";

/// What planum does anyway, and tuning.
const IDLE_MIPS_FLAGS: &str = "\
    -mabi=32 -mbranch-likely -mdivide-breaks -mdivide-traps -mdouble-float -mdsp -mdspr2 \
    -membedded-data -meva -mexplicit-relocs -mextern-sdata -mgp32 -minterlink-compressed \
    -minterlink-mips16 -mllsc -mlocal-sdata -mmcu -mmemcpy -mmt -mnan=legacy -mno-branch-likely \
    -mno-dsp -mno-dspr2 -mno-extern-sdata -mno-interlink-mips16 -mno-lxc1-sxc1 -mno-madd4 \
    -mno-memcpy -mno-micromips -mno-mips16 -mno-msa -mno-mt -mno-odd-spreg -mno-plt -mno-shared \
    -mno-synci -mrelax-pic-calls -mno-relax-pic-calls \
    -modd-spreg -mplt -mshared -msynci -mvirt";

/// The values of `-mtune=`.
const X86_PROCESSORS: &str = "\
    alderlake amdfam10 athlon-fx athlon64 athlon64-sse3 atom barcelona bdver1 bdver2 bdver3 bdver4 \
    bonnell broadwell btver1 btver2 cannonlake cascadelake cooperlake core-avx-i core-avx2 core2 \
    corei7 corei7-avx eden-x2 eden-x4 generic goldmont goldmont-plus haswell icelake-client \
    icelake-server intel ivybridge k8 k8-sse3 knl knm nano nano-1000 nano-2000 nano-3000 nano-x2 \
    nano-x4 native nehalem nocona opteron opteron-sse3 rocketlake sandybridge sapphirerapids \
    silvermont skylake skylake-avx512 slm tigerlake tremont westmere x86-64 znver1 znver2 znver3";

/// Likewise. A name that starts with a digit may have `r` or `vr` before it.
const MIPS_PROCESSORS: &str = "\
    10000 1004kc 1004kf 1004kf1_1 1004kf2_1 10k 12000 12k 14000 14k 16000 16k 2000 20kc 24kc 24kec \
    24kef 24kef1_1 24kef2_1 24kefx 24kex 24kf 24kf1_1 24kf2_1 24kfx 24kx 2k 3000 34kc 34kf 34kf1_1 \
    34kf2_1 34kfx 34kn 34kx 3900 3k 4000 4100 4111 4120 4130 4300 4400 4600 4650 4700 4k 4kc 4kec \
    4kem 4kep 4km 4kp 4ksc 4ksd 5000 5400 5500 5900 5k 5kc 5kf 6000 6k 7000 74kc 74kf 74kf1_1 \
    74kf2_1 74kf3_2 74kfx 74kx 7k 8000 8k 9000 9k from-abi gs264e gs464 gs464e i6400 i6500 \
    interaptiv loongson2e loongson2f loongson3a m14k m14kc m14ke m14kec m4k m5100 m5101 mips1 \
    mips2 mips3 mips32 mips32r2 mips32r3 mips32r5 mips32r6 mips4 mips64 mips64r2 mips64r3 mips64r5 \
    mips64r6 native octeon octeon+ octeon2 octeon3 orion p5600 p6600 rm7000 rm7k rm9000 rm9k sb1 \
    sb1a sr71000 sr71k xlp xlr";

/// What planum lacks, and the flags that ask for it. A final `=` stands for any value.
const REFUSED: &[(&str, &str)] = &[
    ("static analyzer", "-fanalyzer"),
    (
        "optimization by profile",
        "-fprofile-generate -fprofile-generate= -fprofile-use -fprofile-use=",
    ),
    ("room for patches", "-fpatchable-function-entry="),
    ("OpenMP", "-fopenmp -fopenacc"),
    (
        "other ABIs or layouts",
        "-mx32 -mlong-double-64 -mlong-double-128 -mfp64 \
        -mips16 -mabi=ms -mabi=n32 -mabi=64 -mabi=o64 -mabi=eabi -mnan=2008 -mfpmath=387 \
        -mmicromips",
    ),
    ("other code models", "-mcmodel=medium -mcmodel=large"),
    (
        "such form of debug information",
        "-gstrict-dwarf -gdwarf64 -gstabs",
    ),
    (
        "traditional preprocessor",
        "-traditional -traditional-cpp -I-",
    ),
    ("LLVM output; -emit-ir writes its own IR", "-emit-llvm"),
];

/// Whether a list holds `name`, or holds its start up to an `=`.
fn is_in(list: &str, name: &str) -> bool {
    let has_word = |word: &str| {
        list.match_indices(word).any(|(start, _)| {
            let is_gap = |byte: Option<u8>| byte.is_none_or(|byte| byte.is_ascii_whitespace());
            is_gap(list[..start].bytes().next_back())
                && is_gap(list[start + word.len()..].bytes().next())
        })
    };
    if name.is_empty() || name.contains(char::is_whitespace) {
        return false;
    }
    has_word(name) || name.find('=').is_some_and(|at| has_word(&name[..=at]))
}

/// What planum lacks, if `flag` asks for such a thing.
pub fn refusal(flag: &str) -> Option<&'static str> {
    if let Some(("-finput-charset" | "-fexec-charset", charset)) = flag.split_once('=') {
        return (!is_utf8(charset)).then_some("character set but UTF-8");
    }
    // The flags that fill most command lines skip the search.
    if let [b'-', b'D' | b'O' | b'W' | b'l' | b'o', ..] | [b'-', b'I', _, _, ..] = flag.as_bytes() {
        return None;
    }
    let (lack, _) = REFUSED.iter().find(|(_, flags)| is_in(flags, flag))?;
    Some(lack)
}

fn is_utf8(charset: &str) -> bool {
    charset.eq_ignore_ascii_case("utf-8") || charset.eq_ignore_ascii_case("utf8")
}

pub fn is_gcc_warning(name: &str) -> bool {
    is_in(GCC_WARNINGS, name)
}

pub fn is_foreign_warning(name: &str) -> bool {
    is_in(FOREIGN_WARNINGS, name)
}

pub fn is_foreign_feature(name: &str) -> bool {
    is_in(FOREIGN_FEATURES, name)
}

pub fn is_idle_feature(name: &str, on: bool) -> bool {
    is_tuning_flag(name)
        || is_in(IDLE_FEATURES, name)
        || is_in(if on { ALWAYS_ON } else { ALWAYS_OFF }, name)
}

pub fn is_idle_valued_feature(name: &str, value: &str) -> bool {
    match (name, value) {
        ("input-charset" | "exec-charset", _) => is_utf8(value),
        ("fp-contract", "off" | "on" | "fast") | ("excess-precision", "standard" | "fast") => true,
        ("diagnostics-format", "text") | ("stack-check", "no") => true,
        ("fp-contract" | "excess-precision", _) => false,
        _ => is_in(IDLE_VALUED_FEATURES, name) || is_tuning_flag(&format!("{name}={value}")),
    }
}

pub fn is_idle_debug_flag(name: &str) -> bool {
    is_in(IDLE_DEBUG_FLAGS, name)
}

pub fn is_idle_x86_flag(flag: &str) -> bool {
    if let Some(processor) = flag.strip_prefix("-mtune=") {
        return is_in(X86_PROCESSORS, processor);
    }
    is_in(IDLE_X86_FLAGS, flag)
}

pub fn is_idle_mips_flag(flag: &str) -> bool {
    let Some(processor) = flag.strip_prefix("-mtune=") else {
        return is_in(IDLE_MIPS_FLAGS, flag);
    };
    let mut spellings = ["", "r", "vr"].into_iter();
    spellings.any(|prefix| {
        let name = processor.strip_prefix(prefix);
        name.is_some_and(|name| is_in(MIPS_PROCESSORS, name))
    })
}

/// Whether gcc 12 has such a `--param`. Those that planum does not read only tune gcc's passes, or
/// features that planum refuses.
pub fn is_gcc_parameter(name: &str) -> bool {
    is_in(include_str!("parameters.txt"), name)
}
