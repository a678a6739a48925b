/* Calls of <math.h> on constants are constants, and are correctly rounded. */
#include "check.h"
#include <math.h>

static const double pi = 4 * atan(1.0);
static const float root_two = sqrtf(2);

#define FOLDS_TO(value, call) do { static const double folded = call; CHECK(folded == value); } while (0)

int main(void) {
    CHECK(pi == 0x1.921fb54442d18p+1);
    CHECK(root_two == 0x1.6a09e6p+0f);
    FOLDS_TO(0x1.921fb54442d18p+1, acos(-1));
    FOLDS_TO(-0x1.2d97c7f3321d2p+1, atan2(-1, -1));
    FOLDS_TO(0x1.5bf0a8b145769p+1, exp(1));
    FOLDS_TO(0x1.26bb1bbb55516p+1, log(10));
    FOLDS_TO(0x1.1a62633145c07p-53, sin(0x1.921fb54442d18p+1));
    FOLDS_TO(0x1.14a280fb5068cp-1, cos(1));
    FOLDS_TO(0x1.85efab514f394p-1, tanh(1));
    FOLDS_TO(3, log10(1000));
    FOLDS_TO(-3, cbrt(-27));
    FOLDS_TO(5, hypot(3, 4));
    FOLDS_TO(-0.125, pow(-2, -3));
    FOLDS_TO(1e23, pow(10, 23));
    FOLDS_TO(1, sqrt(0x1.0000000000001p0));
    FOLDS_TO(-3, round(-2.5));
    FOLDS_TO(24, ldexp(fmod(7, 4), 3));

    /* These set errno or raise an exception, so they wait for run time. */
    CHECK(!__builtin_constant_p(log(0)) && !__builtin_constant_p(asin(2)));
    CHECK(!__builtin_constant_p(exp(710)) && !__builtin_constant_p(expf(-100)));
    return 0;
}
