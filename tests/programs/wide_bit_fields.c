/* As in gcc, arithmetic on a bit-field that is wider than int wraps at the field's width. */
#include "check.h"

struct fields { unsigned long long a : 40, b : 40, c : 33, whole : 64; long long s : 41, t : 40; };

int main(void) {
    volatile struct fields f = {0xffffffffffULL, 4, 0x100000000ULL, 4, -1, -1};
    CHECK(f.b - f.a == 5);
    CHECK(f.a + 1 == 0 && f.a + 1u == 0 && f.a + 1LL == 0x10000000000);
    CHECK(f.c * f.c == 0 && f.c * f.b == 0x400000000ULL);
    CHECK(f.b << 38 == 0 && (f.a << 8 | f.a >> 32) == 0xffffffffffULL);
    CHECK(-f.b == 0xfffffffffcULL && ~f.a == 0);
    CHECK(f.whole - f.a == 4 - 0xffffffffffULL);
    CHECK(f.a == -1 && f.a != -1LL && f.b / -1 == 0);
    CHECK(f.s < f.b && !(f.t < f.b));
    CHECK((OPAQUE(0) ? f.a : -1) == 0xffffffffffULL);
    CHECK(f.a + 1.0 == 1099511627776.0);
    CHECK((unsigned long long)f.a + 1 == 0x10000000000);
    CHECK((f.b -= 5) + 1 == 0);
    f.a /= -2;
    CHECK(f.a == 1);
    CHECK(sizeof(f.a + 0) == 8);
    switch (f.b + 3) {
    case 2: return 0;
    default: return 1;
    }
}
