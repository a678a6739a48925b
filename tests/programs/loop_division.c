/* Division by a constant in loops that are vectorized, at the edges of each type. */
#include "check.h"

enum { COUNT = 96 };

#define TRY(T, divisor) \
    do { \
        static T from[COUNT], to[COUNT]; \
        T sign_bit = (T)(1ull << (8 * sizeof(T) - 1)); \
        for (int i = 0; i < COUNT; i++) from[i] = (T)(OPAQUE(i / 2) - 24u + i % 2u * sign_bit); \
        for (int i = 0; i < COUNT; i++) to[i] = from[i] / divisor; \
        for (int i = 0; i < COUNT; i++) CHECK(to[i] == from[i] / OPAQUE(divisor)); \
    } while (0)

#define TRY_TYPES(divisor) TRY(short, divisor); TRY(unsigned short, divisor); TRY(int, divisor); TRY(unsigned, divisor)

int main(void) {
    TRY_TYPES(3);
    TRY_TYPES(7);
    TRY_TYPES(15);
}
