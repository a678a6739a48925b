//! The headers that belong to the compiler, not to the C library.

use planum_target::Target;

/// The headers of every target, and then those in `$folder` that one adds.
macro_rules! headers {
    ($folder:literal: $($name:literal)*) => {
        headers!(
            "stddef.h" "stdarg.h" "limits.h" "stdint.h" "stdbool.h" "float.h" "stdalign.h"
            "stdnoreturn.h" "stdatomic.h" "stdckdint.h" "iso646.h" "unwind.h"
            "sanitizer/common_interface_defs.h" "sanitizer/asan_interface.h"
            "sanitizer/lsan_interface.h" "sanitizer/tsan_interface.h"; $folder: $($name)*
        )
    };
    ($($portable:literal)*; $folder:literal: $($name:literal)*) => {
        &[
            $(($portable, include_str!(concat!("../include/", $portable))),)*
            $(($name, include_str!(concat!("../include/", $folder, $name))),)*
        ]
    };
}

/// The names and texts of the embedded headers.
pub fn embedded_headers(target: Target) -> &'static [(&'static str, &'static str)] {
    match target {
        Target::X86_64 => {
            headers!("x86/":
                "ammintrin.h" "cet.h" "cpuid.h" "emmintrin.h" "immintrin.h" "mm_malloc.h" "mmintrin.h" "nmmintrin.h"
                "pmmintrin.h" "popcntintrin.h" "quadmath.h" "smmintrin.h" "tmmintrin.h" "wmmintrin.h"
                "x86gprintrin.h" "x86intrin.h" "xmmintrin.h"
            )
        }
        Target::Arm64 => headers!("arm64/": "arm_acle.h" "arm_neon.h"),
        Target::MipsEl | Target::MipsEb | Target::Trips => headers!("":),
    }
}
