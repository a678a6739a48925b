// targets: x86_64
#include "check.h"

static __int128 big = (__int128)1 << 100;
static long double third = 1.0L / 3;
static _Float128 precise = 1 + 0x1p-100f128;

int main(void) {
    CHECK(big / OPAQUE(1LL << 60) == 1LL << 40 && (double)big == 0x1p100);
    switch (big) {
    case 0: CHECK(0);
    case (__int128)1 << 100: break;
    default: CHECK(0);
    }
    CHECK(third == OPAQUE(1.0L) / 3 && third != 1.0 / 3 && precise > 1 && (long double)precise == 1);
    CHECK(HAS_TYPE(_Float32, 1.0f32) && !HAS_TYPE(float, 1.0f32));

    unsigned low, high;
    register unsigned long factor __asm__("r10") = 6;
    __asm__("mull %k[by]" : "=a"(low), "=d"(high) : "0"(0x80000001u), [by] "r"(factor) : "cc");
    __asm__("incl %0; incl %1" : "+r"(low), "+m"(high));
    _Bool carried;
    long is_nonzero;
    unsigned wrapped = OPAQUE(-1);
    __asm__("addl $2, %0" : "+r"(wrapped), "=@ccc"(carried), "=@ccnz"(is_nonzero));
    CHECK(wrapped == 1 && carried && is_nonzero == 1);
    __asm__("xorl %%eax, %%eax; xorl %%edx, %%edx" : : : "0", "1");
    CHECK(low == 7 && high == 4);
}
