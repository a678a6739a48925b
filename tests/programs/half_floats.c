/* _Float16: conversions, rounding once for each expression, and calls. */
// targets: x86_64 aarch64
#include "check.h"
#include <stdarg.h>

struct pair { _Float16 low, high; };
struct mixed { _Float16 half; int whole; double wide; };

__attribute__((noipa)) static _Float16 pass(_Float16 x) { return x; }
#ifndef __aarch64__
__attribute__((noipa)) static struct pair swap(struct pair p) { return (struct pair){p.high, p.low}; }
#endif
__attribute__((noipa)) static double total(struct mixed m) { return m.half + m.whole + m.wide; }

__attribute__((noipa)) static _Float16 second(int count, ...) {
    va_list list;
    va_start(list, count);
    va_arg(list, _Float16);
    _Float16 result = va_arg(list, _Float16);
    va_end(list);
    return result;
}

static unsigned bits(_Float16 x) { return (union { _Float16 x; unsigned short bits; }){x}.bits; }

static _Float16 table[] = {1, -2.5, 0.1f16, 65504};

int main(void) {
    _Float16 one = pass(1), big = pass(2048), zero = pass(0);
    CHECK(sizeof one == 2 && _Generic(one + one, _Float16: 1, default: 0));
    CHECK(bits(table[0]) == 0x3c00 && bits(table[1]) == 0xc100 && bits(table[2]) == 0x2e66);
    CHECK(table[3] == __FLT16_MAX__ && bits(-zero) == 0x8000 && !-zero && one);
    CHECK(bits(big + one) == bits(big) && big + one + one == 2050 && pass(big + one - big) == 1);
    CHECK((int)pass(-7.75) == -7 && (unsigned char)pass(200) == 200 && (long double)one == 1);
    volatile long huge = 1L << 40;
    volatile short small = -3;
    volatile double near_tie = 2049.0000001;
    CHECK(__builtin_isinf(pass(huge)) && pass(small) == -3 && pass(near_tie) == 2050);
    CHECK(__builtin_isnan(zero / zero) && -one < zero && !(zero / zero >= zero));
    one++, one *= 3, one -= 0.5;
    CHECK(one == 5.5);
#ifdef __aarch64__
    __fp16 stored = big;
    CHECK(_Generic(stored, __fp16: 1, _Float16: 0) && _Generic(stored + one, float: 1, default: 0));
    CHECK(stored + 1 == 2049 && pass(stored) == big && bits((__fp16)one) == bits(one));
#else
    struct pair p = swap((struct pair){1, 2});
    CHECK(p.low == 2 && p.high == 1);
#endif
    CHECK(total((struct mixed){0.5, 2, 4}) == 6.5);
    CHECK(second(2, one, big) == 2048);
    return 0;
}
