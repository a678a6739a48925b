/* What the compiler calls to divide and to convert 128-bit integers. */
typedef __int128 Wide;
typedef unsigned __int128 Natural;

static int width_of(Natural x) { return x >> 64 ? 128 - __builtin_clzl(x >> 64) : x ? 64 - __builtin_clzl(x) : 0; }
static Natural magnitude(Wide x) { return x < 0 ? -(Natural)x : (Natural)x; }

Natural __udivti3(Natural rest, Natural divisor) {
    /* This also makes a division by zero fault. */
    if (!((rest | divisor) >> 64) || !divisor) return (unsigned long)rest / (unsigned long)divisor;
    Natural quotient = 0;
    for (int shift = width_of(rest) - width_of(divisor); shift >= 0; shift--) {
        bool fits = rest >> shift >= divisor;
        if (fits) rest -= divisor << shift;
        quotient = 2 * quotient + fits;
    }
    return quotient;
}

Wide __divti3(Wide a, Wide b) {
    Natural quotient = __udivti3(magnitude(a), magnitude(b));
    return (a < 0) != (b < 0) ? -quotient : quotient;
}

Natural __umodti3(Natural a, Natural b) { return a - __udivti3(a, b) * b; }
Wide __modti3(Wide a, Wide b) { return a - (Natural)__divti3(a, b) * b; }

/* The top 63 bits, with the lowest set if any below them is, so that they round as the whole would. */
static long leading_bits(Natural x, int *shift) {
    *shift = width_of(x) > 63 ? width_of(x) - 63 : 0;
    return x >> *shift | (x >> *shift << *shift != x);
}

double __floatuntidf(Natural x) {
    int shift;
    double leading = leading_bits(x, &shift);
    return ldexp(leading, shift);
}

float __floatuntisf(Natural x) {
    int shift;
    float leading = leading_bits(x, &shift);
    return ldexp(leading, shift);
}

double __floattidf(Wide x) { return x < 0 ? -__floatuntidf(magnitude(x)) : __floatuntidf(x); }
float __floattisf(Wide x) { return x < 0 ? -__floatuntisf(magnitude(x)) : __floatuntisf(x); }

Natural __fixunsdfti(double x) {
    unsigned long high = x * 0x1p-64;
    return (Natural)high << 64 | (unsigned long)(x - high * 0x1p64);
}

Wide __fixdfti(double x) { return x < 0 ? -__fixunsdfti(-x) : __fixunsdfti(x); }
Natural __fixunssfti(float x) { return __fixunsdfti(x); }
Wide __fixsfti(float x) { return __fixdfti(x); }
