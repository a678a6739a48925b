/* Division by a constant uses no divide instruction at any level, and must agree with one. */
#include "check.h"

#define TRY(T, divisor) \
    for (int i = 0; i < 96; i++) { \
        T sign_bit = (T)(1ull << (8 * sizeof(T) - 1)); \
        T centres[] = {0, sign_bit, (T)(divisor), (T)(12345ull * (T)(divisor))}; \
        T x = (T)((unsigned long long)centres[i % 4] + (unsigned long long)(i / 4 - 12)); \
        CHECK(x / (T)(divisor) == x / OPAQUE((T)(divisor))); \
        CHECK(x % (T)(divisor) == x % OPAQUE((T)(divisor))); \
    }

#define TRY_TYPES(divisor) \
    TRY(int, divisor) TRY(unsigned, divisor) TRY(long long, divisor) TRY(unsigned long long, divisor)

static void powers_of_two(void) {
    TRY_TYPES(2) TRY_TYPES(-2) TRY_TYPES(4096) TRY_TYPES(0x80000000u)
    TRY(long long, 1ull << 63) TRY(unsigned long long, 1ull << 63)
}

static void others(void) {
    TRY_TYPES(3) TRY_TYPES(7) TRY_TYPES(-7) TRY_TYPES(10) TRY_TYPES(0x7fffffff) TRY_TYPES(0x100000007)
}

static void differences_of_pointers(void) {
    static struct { char bytes[24]; } items[9];
    CHECK(OPAQUE(&items[8]) - OPAQUE(&items[1]) == 7);
    CHECK(OPAQUE(&items[1]) - OPAQUE(&items[8]) == -7);
}

int main(void) {
    powers_of_two();
    others();
    differences_of_pointers();
}
