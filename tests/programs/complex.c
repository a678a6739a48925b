// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <tgmath.h>

static double complex folded = (1 + 2 * I) * (3 - I) / 2;

__attribute__((noinline)) static float complex square(float complex z) { return z * z; }

int main(void) {
    double complex z = OPAQUE(1.0) + 2 * I;
    CHECK(creal(folded) == 2.5 && cimag(folded) == 2.5);
    CHECK(square(z) == -3 + 4 * I && z / z == 1 && ~z == 1 - 2 * I && 2 - z == conj(z));
    __imag__ z += 1;
    z *= 2;
    CHECK(__real__ z == 2 && __imag__ z == 6 && (int)z == 2);
    CHECK(!OPAQUE(0.0 * I) && (_Bool)OPAQUE(1.0 * I));
    CHECK(isinf(creal(CMPLX(INFINITY, NAN) * z)));
    _Complex int whole = OPAQUE(7) + 1i;
    CHECK(whole / (1 + 1i) == 4 - 3i);
    CHECK(HAS_TYPE(float, sqrt(2.f)) && HAS_TYPE(double, sqrt(2)) && HAS_TYPE(double complex, pow(2.f, z)));
    CHECK(fabs(OPAQUE(3.0) + 4 * I) == 5);
}
