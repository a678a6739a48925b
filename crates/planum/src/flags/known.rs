//! The names of flags that planum accepts with no effect, or refuses with a reason.
//!
//! Build tools believe the exit status, so a flag is accepted only by its full name, and only if
//! ignoring it cannot change what a correct program does.

/// The warnings that gcc 12 has for C. A final `=` stands for a value.
const GCC_WARNINGS: &str = "\
    NSObject-attribute abi abi= absolute-value address address-of-packed-member aggregate-return \
    aggressive-loop-optimizations aligned-new= all alloc-size-larger-than= alloc-zero alloca alloca-larger-than= \
    analyzer-double-fclose analyzer-double-free analyzer-exposure-through-output-file analyzer-file-leak \
    analyzer-free-of-non-heap analyzer-malloc-leak analyzer-mismatching-deallocation analyzer-null-argument \
    analyzer-null-dereference analyzer-possible-null-argument analyzer-possible-null-dereference \
    analyzer-shift-count-negative analyzer-shift-count-overflow analyzer-stale-setjmp-buffer \
    analyzer-tainted-allocation-size analyzer-tainted-array-index analyzer-tainted-divisor analyzer-tainted-offset \
    analyzer-tainted-size analyzer-too-complex analyzer-unsafe-call-within-signal-handler analyzer-use-after-free \
    analyzer-use-of-pointer-in-stale-stack-frame analyzer-use-of-uninitialized-value analyzer-write-to-const \
    analyzer-write-to-string-literal argument-mismatch arith-conversion array-bounds array-bounds= array-compare \
    array-parameter array-parameter= attribute-alias attribute-alias= attribute-warning attributes attributes= \
    bad-function-cast bidi-chars bidi-chars= bool-compare bool-operation builtin-declaration-mismatch \
    builtin-macro-redefined c++-compat c11-c2x-compat c90-c99-compat c99-c11-compat cannot-profile cast-align \
    cast-align= cast-function-type cast-qual char-subscripts chkp clobbered comment comments conversion \
    coverage-invalid-line-number coverage-mismatch cpp dangling-else dangling-pointer dangling-pointer= date-time \
    declaration-after-statement deprecated deprecated-declarations designated-init disabled-optimization \
    discarded-array-qualifiers discarded-qualifiers div-by-zero double-promotion duplicate-decl-specifier \
    duplicated-branches duplicated-cond empty-body endif-labels enum-compare enum-conversion error \
    error-implicit-function-declaration expansion-to-defined extra fatal-errors float-conversion float-equal format \
    format-contains-nul format-diag format-extra-args format-nonliteral format-overflow format-overflow= \
    format-security format-signedness format-truncation format-truncation= format-y2k format-zero-length format= \
    frame-address frame-larger-than= free-nonheap-object hsa if-not-aligned ignored-attributes ignored-qualifiers \
    implicit implicit-fallthrough implicit-fallthrough= implicit-function-declaration implicit-int import \
    incompatible-pointer-types infinite-recursion init-self inline int-conversion int-in-bool-context \
    int-to-pointer-cast invalid-memory-model invalid-pch jump-misses-init larger-than- larger-than= \
    logical-not-parentheses logical-op long-long lto-type-mismatch main maybe-uninitialized memset-elt-size \
    memset-transposed-args misleading-indentation mismatched-dealloc missing-attributes missing-braces \
    missing-declarations missing-field-initializers missing-format-attribute missing-include-dirs missing-noreturn \
    missing-parameter-type missing-profile missing-prototypes mudflap multichar multistatement-macros narrowing \
    nested-externs nonnull nonnull-compare normalized normalized= null-dereference odr old-style-declaration \
    old-style-definition openacc-parallelism openmp-simd overflow overlength-strings override-init \
    override-init-side-effects packed packed-bitfield-compat packed-not-aligned padded parentheses pedantic \
    pointer-arith pointer-compare pointer-sign pointer-to-int-cast pragmas prio-ctor-dtor psabi redundant-decls \
    restrict return-local-addr return-type scalar-storage-order sequence-point shadow shadow-compatible-local \
    shadow-local shadow= shift-count-negative shift-count-overflow shift-negative-value shift-overflow \
    shift-overflow= sign-compare sign-conversion sizeof-array-argument sizeof-array-div sizeof-pointer-div \
    sizeof-pointer-memaccess stack-protector stack-usage= strict-aliasing strict-aliasing= strict-overflow \
    strict-overflow= strict-prototypes string-compare stringop-overflow stringop-overflow= stringop-overread \
    stringop-truncation suggest-attribute= suggest-final-methods suggest-final-types switch switch-bool \
    switch-default switch-enum switch-outside-range switch-unreachable sync-nand system-headers tautological-compare \
    traditional traditional-conversion trampolines trigraphs trivial-auto-var-init tsan type-limits undef \
    uninitialized unknown-pragmas unreachable-code unsafe-loop-optimizations unsuffixed-float-constants unused \
    unused-but-set-parameter unused-but-set-variable unused-const-variable unused-const-variable= unused-function \
    unused-label unused-local-typedefs unused-macros unused-parameter unused-result unused-value unused-variable \
    use-after-free use-after-free= varargs variadic-macros vector-operation-performance vla vla-larger-than= \
    vla-parameter volatile-register-var write-strings zero-length-bounds";

/// The warnings that it has only for other languages.
const FOREIGN_WARNINGS: &str = "\
    abi-tag aliasing align-commons aligned-new ampersand array-temporaries assign-intercept c++0x-compat \
    c++11-compat c++11-extensions c++14-compat c++14-extensions c++17-compat c++17-extensions c++1z-compat \
    c++20-compat c++20-extensions c++23-extensions c++2a-compat c-binding-type cast-result catch-value catch-value= \
    character-truncation class-conversion class-memaccess comma-subscript compare-reals conditionally-supported \
    conversion-extra conversion-null ctad-maybe-unsupported ctor-dtor-privacy delete-incomplete \
    delete-non-virtual-dtor deprecated-copy deprecated-copy-dtor deprecated-enum-enum-conversion \
    deprecated-enum-float-conversion do-subscript effc++ exceptions extra-semi frontend-loop-interchange \
    function-elimination implicit-interface implicit-procedure inaccessible-base inherited-variadic-ctor \
    init-list-lifetime integer-division interference-size intrinsic-shadow intrinsics-std invalid-imported-macros \
    invalid-offsetof line-truncation literal-suffix mismatched-new-delete mismatched-tags missing-requires \
    missing-template-keyword multiple-inheritance namespaces noexcept noexcept-type non-template-friend \
    non-virtual-dtor objc-root-class old-style-cast overloaded-virtual overwrite-recursive pedantic-cast \
    pedantic-param-names pessimizing-move placement-new placement-new= pmf-conversions property-assign-default \
    protocol range-loop-construct real-q-constant realloc-lhs realloc-lhs-all redundant-move redundant-tags register \
    reorder selector shadow-ivar sign-promo sized-deallocation speculative strict-null-sentinel \
    strict-selector-match students subobject-linkage suggest-override surprising synth tabs target-lifetime \
    templates terminate undeclared-selector undefined-do-loop underflow unused-dummy-argument use-without-only \
    useless-cast verbose-unbounded vexing-parse virtual-inheritance virtual-move-assign volatile \
    zero-as-null-pointer-constant zerotrip";

/// Tuning, leave to be less exact, and the look of messages. Each may also take `no-`.
const IDLE_FEATURES: &str = "\
    aggressive-loop-optimizations align-functions align-jumps align-labels align-loops allow-store-data-races \
    associative-math branch-count-reg caller-saves canonical-system-headers code-hoisting combine-stack-adjustments \
    conserve-stack crossjumping cse-follow-jumps cx-limited-range dce debug-types-section defer-pop delayed-branch \
    devirtualize devirtualize-at-ltrans diagnostics-plain-output diagnostics-show-caret \
    diagnostics-show-line-numbers diagnostics-show-option dse dwarf2-cfi-asm early-inlining \
    eliminate-unused-debug-symbols eliminate-unused-debug-types expensive-optimizations fat-lto-objects \
    finite-math-only forward-propagate gcse gcse-after-reload gcse-las gcse-sm graphite-identity \
    guess-branch-probability ident if-conversion if-conversion2 inline-functions inline-functions-called-once \
    inline-small-functions ipa-cp ipa-cp-clone ipa-icf ipa-pta ipa-ra ipa-sra isolate-erroneous-paths-dereference \
    ivopts loop-block loop-nest-optimize loop-unroll-and-jam merge-all-constants merge-constants modulo-sched \
    move-loop-invariants optimize-strlen partial-inlining pch-preprocess peel-loops peephole peephole2 plt \
    predictive-commoning prefetch-loop-arrays reciprocal-math record-gcc-switches rename-registers reorder-blocks \
    reorder-blocks-and-partition reorder-functions schedule-insns schedule-insns2 show-column shrink-wrap \
    signed-zeros split-loops split-paths strength-reduce strict-volatile-bitfields thread-jumps tracer trapping-math \
    tree-ccp tree-ch tree-copy-prop tree-dce tree-dominator-opts tree-dse tree-fre tree-loop-distribute-patterns \
    tree-loop-distribution tree-loop-im tree-loop-optimize tree-partial-pre tree-pre tree-sink tree-slp-vectorize \
    tree-sra tree-switch-conversion tree-tail-merge tree-ter tree-vrp unit-at-a-time unroll-all-loops \
    unsafe-math-optimizations unswitch-loops use-linker-plugin var-tracking var-tracking-assignments verbose-asm web \
    working-directory";

/// Features that are accepted only without `no-`.
const ALWAYS_ON: &str = "\
    asm dollars-in-identifiers extended-identifiers jump-tables toplevel-reorder zero-initialized-in-bss";

/// Features that are accepted only with `no-`.
const ALWAYS_OFF: &str = "\
    cf-protection directives-only instrument-functions lax-vector-conversions non-call-exceptions openmp openmp-simd \
    profile-arcs signaling-nans single-precision-constant split-stack stack-check test-coverage trapv";

/// Accepted with any value.
const IDLE_VALUED_FEATURES: &str = "\
    align-functions align-jumps align-labels align-loops diagnostics-show-location diagnostics-urls inline-limit \
    lto-compression-level lto-partition message-length no-sanitize no-sanitize-recover random-seed tabstop \
    track-macro-expansion vect-cost-model";

/// Features of C++, which build tools pass to every language.
const FOREIGN_FEATURES: &str = "\
    check-new permissive rtti sized-deallocation threadsafe-statics use-cxa-atexit visibility-inlines-hidden";

/// What follows `-g`.
const IDLE_DEBUG_FLAGS: &str = "\
    column-info no-column-info dwarf32 no-split-dwarf no-strict-dwarf record-gcc-switches no-record-gcc-switches z=none";

/// What planum does anyway, and tuning.
const IDLE_X86_FLAGS: &str = "\
    -m64 -m80387 -mabi=sysv -maccumulate-outgoing-args -march=athlon64 -march=k8 -march=opteron -march=x86-64 \
    -masm=att -mcmodel=small -mfpmath=sse -mfxsr -mhard-float -mieee-fp -mlong-double-80 -mmmx -mno-ms-bitfields \
    -mno-omit-leaf-frame-pointer -mno-red-zone -mno-vzeroupper -momit-leaf-frame-pointer -mred-zone -msse -msse2 \
    -mtls-dialect=gnu";

/// Refused after `-m`, and accepted after `-mno-`.
const X86_EXTENSIONS: &str = "\
    3dnow abm adx aes avx avx2 avx512bitalg avx512bw avx512cd avx512dq avx512f avx512ifma avx512vbmi avx512vbmi2 \
    avx512vl avx512vnni avx512vpopcntdq bmi bmi2 crc32 cx16 f16c fma fma4 gfni lzcnt movbe pclmul popcnt rdrnd \
    rdseed rtm sha sse3 sse4 sse4.1 sse4.2 sse4a ssse3 vaes vpclmulqdq xop xsave";

/// What planum does anyway, and tuning.
const IDLE_MIPS_FLAGS: &str = "\
    -G0 -mabi=32 -mdivide-traps -mdouble-float -mexplicit-relocs -mfpxx -mgp32 -mllsc -mnan=legacy \
    -mno-branch-likely -mno-dsp -mno-dspr2 -mno-gpopt -mno-interlink-mips16 -mno-long-calls -mno-lxc1-sxc1 \
    -mno-madd4 -mno-micromips -mno-mips16 -mno-msa -mno-odd-spreg -mno-plt -mno-shared -mplt -mshared";

/// What planum lacks, and the flags that ask for it. A final `=` stands for any value.
const REFUSED: &[(&str, &str)] = &[
    (
        "sanitizers",
        "-fsanitize= -fsanitize-coverage= -fsanitize-recover= -fanalyzer",
    ),
    (
        "coverage or profiling",
        "--coverage -coverage -fprofile-arcs -ftest-coverage -fprofile-generate -fprofile-generate= -fprofile-use \
        -fprofile-use= -pg -p -finstrument-functions -fpatchable-function-entry=",
    ),
    ("OpenMP", "-fopenmp -fopenmp-simd -fopenacc"),
    (
        "other ABIs or layouts",
        "-m32 -mx32 -m16 -mms-bitfields -mlong-double-64 -mlong-double-128 -mfp32 -mfp64 -mips16 -mabi=ms \
        -mabi=n32 -mabi=64 -mabi=o64 -mabi=eabi -mnan=2008 -mfpmath=387 -mmicromips",
    ),
    (
        "other code models",
        "-mcmodel=kernel -mcmodel=medium -mcmodel=large",
    ),
    (
        "code without SSE2",
        "-mno-sse -mno-sse2 -mgeneral-regs-only -mno-80387",
    ),
    (
        "control-flow protection",
        "-fcf-protection -fcf-protection=full -fcf-protection=branch -fcf-protection=return",
    ),
    (
        "such form of debug information",
        "-gsplit-dwarf -gstrict-dwarf -gdwarf64 -gz -gz=zlib -gz=zlib-gnu -gstabs",
    ),
    ("trapping arithmetic", "-ftrapv"),
    (
        "traditional preprocessor",
        "-traditional -traditional-cpp -I-",
    ),
    (
        "intermediate files to keep; use -E or -S",
        "-save-temps -save-temps=",
    ),
    ("LLVM output; -emit-ir writes its own IR", "-emit-llvm"),
];

fn is_in(list: &str, name: &str) -> bool {
    let stem = name.find('=').map(|equals| &name[..=equals]);
    list.split(' ')
        .any(|known| known == name || Some(known) == stem)
}

pub fn refusal(flag: &str) -> Option<&'static str> {
    if let Some(("-finput-charset" | "-fexec-charset", charset)) = flag.split_once('=') {
        return (!is_utf8(charset)).then_some("character set but UTF-8");
    }
    // The flags that fill most command lines skip the search.
    let is_common = matches!(
        flag.as_bytes(),
        [b'-', b'D' | b'O' | b'W' | b'l' | b'o', ..] | [b'-', b'I', _, _, ..]
    );
    REFUSED
        .iter()
        .find(|(_, flags)| !is_common && is_in(flags, flag))
        .map(|&(lack, _)| lack)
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
    is_in(IDLE_FEATURES, name) || is_in(if on { ALWAYS_ON } else { ALWAYS_OFF }, name)
}

pub fn is_idle_valued_feature(name: &str, value: &str) -> bool {
    match (name, value) {
        ("input-charset" | "exec-charset", _) => is_utf8(value),
        ("fp-contract", "off" | "on" | "fast") | ("excess-precision", "standard" | "fast") => true,
        ("cf-protection", "none") | ("diagnostics-format", "text") | ("stack-check", "no") => true,
        _ => is_in(IDLE_VALUED_FEATURES, name),
    }
}

pub fn is_idle_debug_flag(name: &str) -> bool {
    is_in(IDLE_DEBUG_FLAGS, name)
}

pub fn is_x86_extension(name: &str) -> bool {
    is_in(X86_EXTENSIONS, name)
}

pub fn is_idle_x86_flag(flag: &str) -> bool {
    is_in(IDLE_X86_FLAGS, flag)
        || flag.starts_with("-mtune=")
        || flag.strip_prefix("-mno-").is_some_and(is_x86_extension)
}

pub fn is_idle_mips_flag(flag: &str) -> bool {
    is_in(IDLE_MIPS_FLAGS, flag) || flag.starts_with("-mtune=")
}
