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
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.31830988618379067154
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT1_2 (M_SQRT2 / 2)
#define M_SQRT2 1.41421356237309504880
/* No function sets `errno`, and there are no exception flags. */
#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling 0
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#define FP_ILOGBNAN (-__INT_MAX__ - 1)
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
    F(nearbyint) F(erf) F(erfc) F(tgamma) F(lgamma) F(fabs) F(logb)
#define __EACH_BINARY(F) F(pow) F(atan2) F(hypot) F(fmod) F(remainder) F(copysign) F(fmin) F(fmax) F(fdim)
#define __DECLARE_UNARY(name) double name(double); float name##f(float); long double name##l(long double);
#define __DECLARE_BINARY(name) \
    double name(double, double); float name##f(float, float); long double name##l(long double, long double);
__EACH_UNARY(__DECLARE_UNARY)
__EACH_BINARY(__DECLARE_BINARY)
#define __DECLARE_OTHERS(T, s) \
    T nextafter##s(T, T), nexttoward##s(T, long double), fma##s(T, T, T), remquo##s(T, T, int *), nan##s(const char *); \
    T frexp##s(T, int *), ldexp##s(T, int), scalbn##s(T, int), scalbln##s(T, long), modf##s(T, T *); \
    int ilogb##s(T); \
    long lrint##s(T), lround##s(T); \
    long long llrint##s(T), llround##s(T);
__DECLARE_OTHERS(double, )
__DECLARE_OTHERS(float, f)
__DECLARE_OTHERS(long double, l)
#endif
