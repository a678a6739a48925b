// Which comparisons signal on a quiet NaN, and that exact conversions raise nothing.
// targets: x86_64 aarch64 mipsel mips
#include <fenv.h>
#include <math.h>

#include "check.h"

#define SEPARATE __attribute__((noipa))

// The exceptions that evaluating an expression raises, if it has the wanted value.
#define RAISED(expression, wanted) \
    (feclearexcept(FE_ALL_EXCEPT), holds = (expression) == (wanted), \
     holds ? fetestexcept(FE_ALL_EXCEPT) : -1)

static volatile int holds;

#define COMPARISONS(T, name) \
    SEPARATE static T name##_least(T a, T b) { return a < b ? a : b; } \
    SEPARATE static T name##_quiet_least(T a, T b) { return isless(a, b) ? a : b; } \
    static void name(void) { \
        static volatile T nan = NAN, one = 1, two = 2; \
        CHECK(RAISED(nan < one, 0) == FE_INVALID); \
        CHECK(RAISED(one >= nan, 0) == FE_INVALID); \
        CHECK(RAISED(!(one > nan), 1) == FE_INVALID); \
        CHECK(RAISED(nan == one, 0) == 0); \
        CHECK(RAISED(nan != one, 1) == 0); \
        CHECK(RAISED(isless(nan, one), 0) == 0); \
        CHECK(RAISED(!isgreaterequal(one, nan), 1) == 0); \
        CHECK(RAISED(islessgreater(one, nan), 0) == 0); \
        CHECK(RAISED(isunordered(one, nan), 1) == 0); \
        CHECK(RAISED(islessequal(one, two), 1) == 0); \
        CHECK(RAISED(isgreater(one, two), 0) == 0); \
        CHECK(RAISED(name##_least(nan, one), 1) == FE_INVALID); \
        CHECK(RAISED(name##_quiet_least(nan, one), 1) == 0); \
    }

#define CONVERSIONS(T, U, name) \
    static void name(void) { \
        static volatile U small = 3, large = (U)3 << (8 * sizeof(U) - 2); \
        static volatile T as_small, as_large; \
        CHECK(RAISED(as_small = small, 3) == 0); \
        CHECK(RAISED((as_large = large) > 0, 1) == 0); \
        CHECK(RAISED((U)as_small, small) == 0); \
        CHECK(RAISED((U)as_large, large) == 0); \
    }

COMPARISONS(float, singles)
COMPARISONS(double, doubles)
COMPARISONS(long double, long_doubles)
CONVERSIONS(float, unsigned long, single_and_word)
CONVERSIONS(double, unsigned long, double_and_word)
CONVERSIONS(long double, unsigned long, long_double_and_word)
CONVERSIONS(float, unsigned, single_and_int)
#ifdef __SIZEOF_FLOAT128__
COMPARISONS(_Float128, quads)
#endif

typedef float floats __attribute__((vector_size(16)));
static volatile floats some_nan = {1, NAN, 3, 4}, numbers = {2, 2, 2, 2};

int main(void) {
    singles();
    doubles();
    long_doubles();
    single_and_word();
    double_and_word();
    long_double_and_word();
    single_and_int();
#ifdef __SIZEOF_FLOAT128__
    quads();
#endif
    CHECK(RAISED((some_nan < numbers)[1], 0) == FE_INVALID);
    CHECK(RAISED((some_nan != numbers)[1], -1) == 0);
    return 0;
}
