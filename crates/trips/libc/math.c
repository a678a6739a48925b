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
double fdim(double x, double y) { return x <= y ? 0 : x - y; }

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

double scalbln(double x, long power) {
    int own;
    x = frexp(x, &own);
    /* In two halves, of which the first is exact, so that a tiny result is rounded once. */
    long total = power > 2000 - own ? 2000 : power < -2000 - own ? -2000 : own + power;
    return x * from_bits((total / 2 + 1023) << 52) * from_bits((total - total / 2 + 1023) << 52);
}

int ilogb(double x) {
    int exponent;
    frexp(x, &exponent);
    return x == 0 ? FP_ILOGB0 : isnan(x) ? FP_ILOGBNAN : isinf(x) ? INT_MAX : exponent - 1;
}

double logb(double x) { return x == 0 ? -INFINITY : isfinite(x) ? ilogb(x) : fabs(x); }

/* The quotient's lowest three bits are those of a division that is first reduced by eight divisors. */
double remquo(double x, double y, int *quotient) {
    double size = fabs(y), reduced = isfinite(8 * size) ? fmod(fabs(x), 8 * size) : fabs(x);
    double count = round(reduced / size - remainder(reduced, size) / size);
    *quotient = isnan(count) ? 0 : !signbit(x) == !signbit(y) ? count : -count;
    return remainder(x, y);
}

/* The product is exact. Making an inexact sum odd keeps the rounding to `float` from being a second one. */
float fmaf(float x, float y, float z) {
    double product = (double)x * y, sum = product + z, part = sum - product;
    double lost = (product - (sum - part)) + (z - part);
    return isfinite(sum) && lost != 0 && !(bits_of(sum) & 1) ? nextafter(sum, lost * INFINITY) : sum;
}

float nexttowardf(float x, long double y) {
    if (x == y || isunordered(x, y)) return x == y ? y : x + y;
    if (x == 0) return copysign(0x1p-149, y);
    union { float value; unsigned bits; } next = {x};
    next.bits += (x < y) == (x > 0) ? 1 : -1;
    return next.value;
}

double nexttoward(double x, long double y) { return nextafter(x, y); }
long double nexttowardl(long double x, long double y) { return nextafter(x, y); }
long double fmal(long double x, long double y, long double z) { return fma(x, y, z); }

#define DEFINE_FOR_EACH_TYPE(T, s) \
    T ldexp##s(T x, int power) { return scalbln(x, power); } \
    T scalbn##s(T x, int power) { return scalbln(x, power); } \
    T nan##s(const char *payload) { return NAN; } \
    long lrint##s(T x) { return rint(x); } \
    long lround##s(T x) { return round(x); } \
    long long llrint##s(T x) { return rint(x); } \
    long long llround##s(T x) { return round(x); }
DEFINE_FOR_EACH_TYPE(double, )

#define DEFINE_THROUGH_DOUBLE(T, s) \
    DEFINE_FOR_EACH_TYPE(T, s) \
    T scalbln##s(T x, long power) { return scalbln(x, power); } \
    T frexp##s(T x, int *exponent) { return frexp(x, exponent); } \
    T modf##s(T x, T *whole) { return *whole = trunc(x), modf(x, &(double){0}); } \
    T remquo##s(T x, T y, int *quotient) { return remquo(x, y, quotient); } \
    T nextafter##s(T x, T y) { return nexttoward##s(x, y); } \
    int ilogb##s(T x) { return ilogb(x); }
DEFINE_THROUGH_DOUBLE(float, f)
DEFINE_THROUGH_DOUBLE(long double, l)

#define DEFINE_UNARY(name) \
    float name##f(float x) { return name(x); } \
    long double name##l(long double x) { return name(x); }
#define DEFINE_BINARY(name) \
    float name##f(float x, float y) { return name(x, y); } \
    long double name##l(long double x, long double y) { return name(x, y); }
__EACH_UNARY(DEFINE_UNARY)
__EACH_BINARY(DEFINE_BINARY)

/* What the compiler calls for complex products and quotients. An infinite operand may give a NaN. */
_Complex float __mulsc3(float a, float b, float c, float d) { return __builtin_complex(a * c - b * d, a * d + b * c); }
_Complex double __muldc3(double a, double b, double c, double d) { return __builtin_complex(a * c - b * d, a * d + b * c); }

/* `a * b + c * d`, as a number near 1 and a power of two, so that nothing overflows. */
static double scaled_products(double a, double b, double c, double d, int *power) {
    int powers[4];
    double first = frexp(a, &powers[0]) * frexp(b, &powers[1]), second = frexp(c, &powers[2]) * frexp(d, &powers[3]);
    int first_power = powers[0] + powers[1], second_power = powers[2] + powers[3];
    *power = second == 0 || (first != 0 && first_power > second_power) ? first_power : second_power;
    return ldexp(first, first_power - *power) + ldexp(second, second_power - *power);
}

static bool is_extreme(double x) { return x != 0 && (fabs(x) < 0x1p-250 || fabs(x) > 0x1p250); }

_Complex double __divdc3(double a, double b, double c, double d) {
    if (isfinite(c) && isfinite(d) && (is_extreme(a) || is_extreme(b) || is_extreme(c) || is_extreme(d))) {
        int below, across, up;
        double size = scaled_products(c, c, d, d, &below);
        double real = scaled_products(a, c, b, d, &across) / size, imaginary = scaled_products(b, c, -a, d, &up) / size;
        return __builtin_complex(ldexp(real, across - below), ldexp(imaginary, up - below));
    }
    if (fabs(c) < fabs(d)) return __divdc3(b, -a, d, -c);
    double ratio = d / c, scale = c + d * ratio;
    return __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale);
}

_Complex float __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

