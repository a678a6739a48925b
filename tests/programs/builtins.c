#include "check.h"
#include <limits.h>

/* Both the folded and the computed result must be right. */
#define BOTH(function, argument, result) CHECK(function(argument) == (result) && function(OPAQUE(argument)) == (result))

#define FORCED static inline __attribute__((always_inline))
FORCED int count_unnamed(int first, ...) { return __builtin_va_arg_pack_len(); }
FORCED int with_two_more(int first, ...) { return count_unnamed(first, 7, 8, __builtin_va_arg_pack()); }

int main(void) {
    CHECK(with_two_more(0) == 2 && with_two_more(0, 1, 2, 3) == 5);
    CHECK(__builtin_LINE() == __LINE__);
    BOTH(__builtin_clz, 1u, 31);
    BOTH(__builtin_ctzll, 1ULL << 40, 40);
    BOTH(__builtin_popcount, 0xf0f0u, 8);
    BOTH(__builtin_parity, 7u, 1);
    BOTH(__builtin_ffs, 0, 0);
    BOTH(__builtin_clrsb, -2, 30);
    BOTH(__builtin_bswap16, 0x1234, 0x3412);
    BOTH(__builtin_bswap64, 0x0102030405060708ULL, 0x0807060504030201ULL);
    BOTH(__builtin_abs, -3, 3);
    BOTH(__builtin_isnan, __builtin_nan(""), 1);
    BOTH(__builtin_isinf_sign, -__builtin_inf(), -1);
    BOTH(__builtin_isnormal, 1e-310, 0);
    BOTH(!!__builtin_signbit, -0.0L, 1);
    CHECK(__builtin_copysignf(OPAQUE(2.f), -0.f) == -2);
    CHECK(__builtin_fpclassify(0, 1, 2, 3, 4, OPAQUE(1e-40f)) == 3);

    int narrow;
    unsigned long long wide;
    CHECK(__builtin_add_overflow(OPAQUE(INT_MAX), 1, &narrow) && narrow == INT_MIN);
    CHECK(!__builtin_add_overflow(OPAQUE(-1), 5u, &narrow) && narrow == 4);
    CHECK(__builtin_sub_overflow(OPAQUE(1ULL), 2, &wide) && wide == ULLONG_MAX);
    CHECK(!__builtin_mul_overflow(OPAQUE(LLONG_MIN), -1, &wide) && wide == 1ULL << 63);
    CHECK(__builtin_mul_overflow(OPAQUE(-1), 1ULL, &wide) && !__builtin_mul_overflow(OPAQUE(-1), 0ULL, &wide));
    enum { OVERFLOWS = __builtin_mul_overflow_p(16, 16, (unsigned char)0) };
    CHECK(OVERFLOWS);

    struct { char head[4], rest[12]; } object;
    CHECK(__builtin_object_size(object.head + 1, 0) == 15 && __builtin_object_size(object.head + 1, 1) == 3);
    CHECK(__builtin_constant_p(1 + 2) && !__builtin_constant_p(OPAQUE(1)));
    CHECK(__builtin_types_compatible_p(const int[], int[3]) && !__builtin_types_compatible_p(char, signed char));
    CHECK(sizeof __builtin_choose_expr(0, 1.0, (char)1) == 1);
    static char sized[__builtin_strlen("four")];
    CHECK(sizeof sized == 4 && sizeof __func__ == 5);
}
