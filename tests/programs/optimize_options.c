/* The attribute and the pragma change the rules for single functions. */
// flags: -O2
// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <fenv.h>
#include <limits.h>

#define APART __attribute__((noipa))
#define PUN(name) APART int name(int *i, float *f) { *i = 1; *f = 0; return *i; }

__attribute__((optimize("no-strict-aliasing"))) PUN(by_name)
__attribute__((optimize("-O1"))) PUN(by_level)
__attribute__((optimize("unroll-loops,-fwrapv"))) APART int wraps(int x) { return x + 1 < x; }
__attribute__((optimize("align-functions=64"))) APART void aligned(void) {}

#pragma GCC push_options
#pragma GCC optimize (0)
PUN(by_number)
#pragma GCC pop_options

#pragma GCC push_options
#pragma GCC optimize "rounding-math"
APART double third(void) { return 1.0 / 3; }
#pragma GCC pop_options
APART double folded_third(void) { return 1.0 / 3; }

int main(void) {
    int word;
    CHECK(!by_name(&word, (float *)&word) && !by_level(&word, (float *)&word));
    CHECK(!by_number(&word, (float *)&word));
    CHECK(wraps(INT_MAX));
    CHECK(OPAQUE((unsigned long)aligned) % 64 == 0);
    fesetround(FE_UPWARD);
    CHECK(third() > folded_third());
}
