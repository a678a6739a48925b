/* The part of <math.h> that the host does not compute. None of it sets `errno`. */
typedef union { double value; unsigned long bits; } DoubleBits;
#define SIGN_BIT (1ul << 63)

static unsigned long bits_of(double x) { return (DoubleBits){.value = x}.bits; }
static double from_bits(unsigned long bits) { return (DoubleBits){.bits = bits}.value; }

double fabs(double x) { return from_bits(bits_of(x) & ~SIGN_BIT); }
double copysign(double x, double sign) { return from_bits(bits_of(fabs(x)) | (bits_of(sign) & SIGN_BIT)); }
double fmin(double x, double y) { return x < y || isnan(y) ? x : y; }
double fmax(double x, double y) { return x > y || isnan(y) ? x : y; }
double nearbyint(double x) { return rint(x); }
long lrint(double x) { return rint(x); }
long lround(double x) { return round(x); }
long long llrint(double x) { return rint(x); }
long long llround(double x) { return round(x); }

double modf(double x, double *whole) {
    *whole = trunc(x);
    return copysign(isinf(x) ? 0 : x - *whole, x);
}

double frexp(double x, int *exponent) {
    *exponent = 0;
    if (x == 0 || !isfinite(x)) return x;
    if (!isnormal(x)) x *= 0x1p64, *exponent = -64;
    *exponent += (int)(bits_of(x) >> 52 & 0x7ff) - 1022;
    return from_bits((bits_of(x) & ~(0x7fful << 52)) | 1022ul << 52);
}

double ldexp(double x, int power) {
    int own;
    x = frexp(x, &own);
    /* In two halves, of which the first is exact, so that a tiny result is rounded once. */
    long sum = (long)own + power, total = sum > 2000 ? 2000 : sum < -2000 ? -2000 : sum;
    return x * from_bits((total / 2 + 1023) << 52) * from_bits((total - total / 2 + 1023) << 52);
}

double scalbn(double x, int power) { return ldexp(x, power); }
float ldexpf(float x, int power) { return ldexp(x, power); }
float frexpf(float x, int *exponent) { return frexp(x, exponent); }

#define DEFINE_UNARY(name) \
    float name##f(float x) { return name(x); } \
    long double name##l(long double x) { return name(x); }
#define DEFINE_BINARY(name) \
    float name##f(float x, float y) { return name(x, y); } \
    long double name##l(long double x, long double y) { return name(x, y); }
__EACH_UNARY(DEFINE_UNARY)
__EACH_BINARY(DEFINE_BINARY)

/* What the compiler calls for complex products and quotients. An infinite operand may give a NaN. */
#define DEFINE_COMPLEX(T, mode) \
    _Complex T __mul##mode##3(T a, T b, T c, T d) { return __builtin_complex(a * c - b * d, a * d + b * c); } \
    _Complex T __div##mode##3(T a, T b, T c, T d) { \
        if (fabs(c) < fabs(d)) return __div##mode##3(b, -a, d, -c); \
        T ratio = d / c, scale = c + d * ratio; \
        return __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale); \
    }
DEFINE_COMPLEX(float, sc)
DEFINE_COMPLEX(double, dc)

