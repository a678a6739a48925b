/* The functions and constants of libquadmath. Link with -lquadmath. */
#ifndef QUADMATH_H
#define QUADMATH_H
#include <stdlib.h>

typedef _Complex float __attribute__((__mode__(__TC__))) __complex128;

#define FLT128_MAX __FLT128_MAX__
#define FLT128_MIN __FLT128_MIN__
#define FLT128_EPSILON __FLT128_EPSILON__
#define FLT128_DENORM_MIN __FLT128_DENORM_MIN__
#define FLT128_MANT_DIG __FLT128_MANT_DIG__
#define FLT128_DIG __FLT128_DIG__
#define FLT128_MIN_EXP __FLT128_MIN_EXP__
#define FLT128_MAX_EXP __FLT128_MAX_EXP__
#define FLT128_MIN_10_EXP __FLT128_MIN_10_EXP__
#define FLT128_MAX_10_EXP __FLT128_MAX_10_EXP__
#define HUGE_VALQ __builtin_huge_valq()

#define M_Eq 2.71828182845904523536028747135266249776Q
#define M_LOG2Eq 1.44269504088896340735992468100189213743Q
#define M_LOG10Eq 0.43429448190325182765112891891660508229Q
#define M_LN2q 0.69314718055994530941723212145817656808Q
#define M_LN10q 2.30258509299404568401799145468436420760Q
#define M_PIq 3.14159265358979323846264338327950288420Q
#define M_PI_2q 1.57079632679489661923132169163975144210Q
#define M_PI_4q 0.78539816339744830961566084581987572105Q
#define M_1_PIq 0.31830988618379067153776752674502872407Q
#define M_2_PIq 0.63661977236758134307553505349005744814Q
#define M_2_SQRTPIq 1.12837916709551257389615890312154517169Q
#define M_SQRT2q 1.41421356237309504880168872420969807857Q
#define M_SQRT1_2q 0.70710678118654752440084436210484903928Q

__float128 acosq(__float128);
__float128 acoshq(__float128);
__float128 asinq(__float128);
__float128 asinhq(__float128);
__float128 atanq(__float128);
__float128 atanhq(__float128);
__float128 cbrtq(__float128);
__float128 ceilq(__float128);
__float128 cosq(__float128);
__float128 coshq(__float128);
__float128 erfq(__float128);
__float128 erfcq(__float128);
__float128 expq(__float128);
__float128 exp2q(__float128);
__float128 expm1q(__float128);
__float128 fabsq(__float128);
__float128 floorq(__float128);
__float128 j0q(__float128);
__float128 j1q(__float128);
__float128 lgammaq(__float128);
__float128 logq(__float128);
__float128 log10q(__float128);
__float128 log1pq(__float128);
__float128 log2q(__float128);
__float128 logbq(__float128);
__float128 nearbyintq(__float128);
__float128 rintq(__float128);
__float128 roundq(__float128);
__float128 sinq(__float128);
__float128 sinhq(__float128);
__float128 sqrtq(__float128);
__float128 tanq(__float128);
__float128 tanhq(__float128);
__float128 tgammaq(__float128);
__float128 truncq(__float128);
__float128 y0q(__float128);
__float128 y1q(__float128);

__float128 atan2q(__float128, __float128);
__float128 copysignq(__float128, __float128);
__float128 fdimq(__float128, __float128);
__float128 fmaxq(__float128, __float128);
__float128 fminq(__float128, __float128);
__float128 fmodq(__float128, __float128);
__float128 hypotq(__float128, __float128);
__float128 nextafterq(__float128, __float128);
__float128 powq(__float128, __float128);
__float128 remainderq(__float128, __float128);

int finiteq(__float128);
int ilogbq(__float128);
int isinfq(__float128);
int isnanq(__float128);
int issignalingq(__float128);
int signbitq(__float128);

__complex128 cacosq(__complex128);
__complex128 cacoshq(__complex128);
__complex128 casinq(__complex128);
__complex128 casinhq(__complex128);
__complex128 catanq(__complex128);
__complex128 catanhq(__complex128);
__complex128 ccosq(__complex128);
__complex128 ccoshq(__complex128);
__complex128 cexpq(__complex128);
__complex128 clogq(__complex128);
__complex128 clog10q(__complex128);
__complex128 conjq(__complex128);
__complex128 cprojq(__complex128);
__complex128 csinq(__complex128);
__complex128 csinhq(__complex128);
__complex128 csqrtq(__complex128);
__complex128 ctanq(__complex128);
__complex128 ctanhq(__complex128);

__float128 cabsq(__complex128);
__float128 cargq(__complex128);
__float128 cimagq(__complex128);
__float128 crealq(__complex128);

__float128 fmaq(__float128, __float128, __float128);
__float128 frexpq(__float128, int *);
__float128 jnq(int, __float128);
__float128 ynq(int, __float128);
__float128 ldexpq(__float128, int);
__float128 scalbnq(__float128, int);
__float128 scalblnq(__float128, long);
long lrintq(__float128);
long lroundq(__float128);
long long llrintq(__float128);
long long llroundq(__float128);
__float128 modfq(__float128, __float128 *);
__float128 nanq(const char *);
__float128 remquoq(__float128, __float128, int *);
void sincosq(__float128, __float128 *, __float128 *);
__complex128 cexpiq(__float128);
__complex128 cpowq(__complex128, __complex128);

__float128 strtoflt128(const char *, char **);
int quadmath_snprintf(char *, size_t, const char *, ...);
#endif
