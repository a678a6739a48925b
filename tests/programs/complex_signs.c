/* A real operand has no imaginary part to change a zero's sign, and integers divide as in gcc. */
#include "check.h"

#define SIGNS(z) (2 * !!__builtin_signbit(__real__(z)) + !!__builtin_signbit(__imag__(z)))

int main(void) {
    CHECK(SIGNS(0.0 - 0.0i) == 1 && SIGNS(OPAQUE(0.0) - OPAQUE(0.0i)) == 1);
    CHECK(SIGNS(-(0.0 - 0.0i)) == 2 && SIGNS(-0.0 + 0.0i) == 0);
    CHECK(SIGNS(__builtin_complex(1.0, -0.0) + 1.0) == 1 && SIGNS(2.0 * __builtin_complex(1.0, -0.0)) == 1);
    CHECK(1.0 - 2.0i == __builtin_complex(1.0, -2.0));

    CHECK((7 + 9i) / (3 + 2i) == 2 + 3i && OPAQUE(7 + 9i) / OPAQUE(3 + 2i) == 2 + 3i);
    CHECK((50 + 9i) / (2 - 5i) == OPAQUE(50 + 9i) / OPAQUE(2 - 5i));
    CHECK((50 + 9i) / (2 - 5i) == -1 + 10i);
}
