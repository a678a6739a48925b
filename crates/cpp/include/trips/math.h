#ifndef __PLANUM_MATH_H
#define __PLANUM_MATH_H
typedef float float_t;
typedef double double_t;
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf_sign(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)

#define __EACH_UNARY(F) \
    F(sqrt) F(cbrt) F(exp) F(exp2) F(expm1) F(log) F(log2) F(log10) F(log1p) F(sin) F(cos) F(tan) F(asin) F(acos) \
    F(atan) F(sinh) F(cosh) F(tanh) F(asinh) F(acosh) F(atanh) F(floor) F(ceil) F(trunc) F(round) F(rint) \
    F(nearbyint) F(erf) F(erfc) F(tgamma) F(lgamma) F(fabs)
#define __EACH_BINARY(F) F(pow) F(atan2) F(hypot) F(fmod) F(remainder) F(copysign) F(fmin) F(fmax)
#define __DECLARE_UNARY(name) double name(double); float name##f(float); long double name##l(long double);
#define __DECLARE_BINARY(name) \
    double name(double, double); float name##f(float, float); long double name##l(long double, long double);
__EACH_UNARY(__DECLARE_UNARY)
__EACH_BINARY(__DECLARE_BINARY)
double nextafter(double, double), frexp(double, int *), ldexp(double, int), scalbn(double, int), modf(double, double *);
float frexpf(float, int *), ldexpf(float, int);
long lrint(double), lround(double);
long long llrint(double), llround(double);
#endif
