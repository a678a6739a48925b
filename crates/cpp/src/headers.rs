//! The headers that belong to the compiler, not to the C library.

use planum_target::Target;

macro_rules! headers {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../include/", $name))),)*] };
}

/// The portable headers come first.
const HEADERS: &[(&str, &str)] = headers!(
    "stddef.h" "stdarg.h" "limits.h" "stdint.h" "stdbool.h" "float.h" "stdalign.h" "stdnoreturn.h" "stdatomic.h"
    "stdckdint.h" "iso646.h" "unwind.h"
    "cpuid.h" "mm_malloc.h" "xmmintrin.h" "emmintrin.h" "immintrin.h" "x86intrin.h"
);
const PORTABLE_HEADERS: usize = 12;

/// The names and texts of the embedded headers.
pub fn embedded_headers(target: Target) -> &'static [(&'static str, &'static str)] {
    if target == Target::X86_64 { HEADERS } else { &HEADERS[..PORTABLE_HEADERS] }
}
