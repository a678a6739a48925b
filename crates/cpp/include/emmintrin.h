/* SSE2 intrinsics, less those on `__m64`, which <mmintrin.h> has. */
#ifndef _EMMINTRIN_H_INCLUDED
#define _EMMINTRIN_H_INCLUDED
#include <xmmintrin.h>

typedef double __m128d __attribute__((__vector_size__(16), __may_alias__));
typedef double __m128d_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
typedef long long __m128i __attribute__((__vector_size__(16), __may_alias__));
typedef long long __m128i_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
typedef double __v2df __attribute__((__vector_size__(16)));
typedef unsigned long long __v2du __attribute__((__vector_size__(16)));
typedef unsigned __v4su __attribute__((__vector_size__(16)));
typedef short __v8hi __attribute__((__vector_size__(16)));
typedef unsigned short __v8hu __attribute__((__vector_size__(16)));
typedef char __v16qi __attribute__((__vector_size__(16)));
typedef signed char __v16qs __attribute__((__vector_size__(16)));
typedef unsigned char __v16qu __attribute__((__vector_size__(16)));
typedef double __planum_double_u __attribute__((__may_alias__, __aligned__(1)));
typedef int __planum_int_u __attribute__((__may_alias__, __aligned__(1)));
typedef short __planum_short_u __attribute__((__may_alias__, __aligned__(1)));

#define _MM_SHUFFLE2(b, a) ((b) << 1 | (a))
#define __PLANUM_CONVERT(type, name, from, instruction) \
    __PLANUM_INTRINSIC type name(from __a) { type __r; __asm__(#instruction " %1, %0" : "=x"(__r) : "x"(__a)); return __r; }
#define __PLANUM_IMMEDIATE(text, a, immediate) __extension__({ \
    __m128i __moved; \
    __asm__(text : "=x"(__moved) : "i"((immediate) & 255), "0"((__m128i)(a))); \
    __moved; })

/* Arithmetic. */
__PLANUM_OPERATOR(__m128d, _mm_add_pd, __m128d, __a + __b)
__PLANUM_OPERATOR(__m128d, _mm_sub_pd, __m128d, __a - __b)
__PLANUM_OPERATOR(__m128d, _mm_mul_pd, __m128d, __a * __b)
__PLANUM_OPERATOR(__m128d, _mm_div_pd, __m128d, __a / __b)
__PLANUM_OPERATOR(__m128d, _mm_and_pd, __v2di, __a & __b)
__PLANUM_OPERATOR(__m128d, _mm_andnot_pd, __v2di, ~__a & __b)
__PLANUM_OPERATOR(__m128d, _mm_or_pd, __v2di, __a | __b)
__PLANUM_OPERATOR(__m128d, _mm_xor_pd, __v2di, __a ^ __b)
__PLANUM_BINARY(__m128d, _mm_add_sd, addsd)
__PLANUM_BINARY(__m128d, _mm_sub_sd, subsd)
__PLANUM_BINARY(__m128d, _mm_mul_sd, mulsd)
__PLANUM_BINARY(__m128d, _mm_div_sd, divsd)
__PLANUM_BINARY(__m128d, _mm_min_sd, minsd)
__PLANUM_BINARY(__m128d, _mm_max_sd, maxsd)
__PLANUM_BINARY(__m128d, _mm_min_pd, minpd)
__PLANUM_BINARY(__m128d, _mm_max_pd, maxpd)
__PLANUM_BINARY(__m128d, _mm_unpackhi_pd, unpckhpd)
__PLANUM_BINARY(__m128d, _mm_unpacklo_pd, unpcklpd)
__PLANUM_BINARY(__m128d, _mm_move_sd, movsd)
__PLANUM_UNARY(__m128d, _mm_sqrt_pd, sqrtpd)
__PLANUM_BINARY(__m128d, _mm_sqrt_sd, sqrtsd)
#define _mm_shuffle_pd(a, b, order) __PLANUM_SHUFFLE(__m128d, shufpd, a, b, order)

/* Comparisons. */
__PLANUM_BINARY(__m128d, _mm_cmpeq_pd, cmpeqpd)
__PLANUM_BINARY(__m128d, _mm_cmplt_pd, cmpltpd)
__PLANUM_BINARY(__m128d, _mm_cmple_pd, cmplepd)
__PLANUM_BINARY(__m128d, _mm_cmpneq_pd, cmpneqpd)
__PLANUM_BINARY(__m128d, _mm_cmpnlt_pd, cmpnltpd)
__PLANUM_BINARY(__m128d, _mm_cmpnle_pd, cmpnlepd)
__PLANUM_BINARY(__m128d, _mm_cmpord_pd, cmpordpd)
__PLANUM_BINARY(__m128d, _mm_cmpunord_pd, cmpunordpd)
__PLANUM_BINARY(__m128d, _mm_cmpeq_sd, cmpeqsd)
__PLANUM_BINARY(__m128d, _mm_cmplt_sd, cmpltsd)
__PLANUM_BINARY(__m128d, _mm_cmple_sd, cmplesd)
__PLANUM_BINARY(__m128d, _mm_cmpneq_sd, cmpneqsd)
__PLANUM_BINARY(__m128d, _mm_cmpnlt_sd, cmpnltsd)
__PLANUM_BINARY(__m128d, _mm_cmpnle_sd, cmpnlesd)
__PLANUM_BINARY(__m128d, _mm_cmpord_sd, cmpordsd)
__PLANUM_BINARY(__m128d, _mm_cmpunord_sd, cmpunordsd)
__PLANUM_INTRINSIC __m128d _mm_cmpgt_pd(__m128d __a, __m128d __b) { return _mm_cmplt_pd(__b, __a); }
__PLANUM_INTRINSIC __m128d _mm_cmpgt_sd(__m128d __a, __m128d __b) { return _mm_move_sd(__a, _mm_cmplt_sd(__b, __a)); }
__PLANUM_INTRINSIC __m128d _mm_cmpge_pd(__m128d __a, __m128d __b) { return _mm_cmple_pd(__b, __a); }
__PLANUM_INTRINSIC __m128d _mm_cmpge_sd(__m128d __a, __m128d __b) { return _mm_move_sd(__a, _mm_cmple_sd(__b, __a)); }
__PLANUM_INTRINSIC __m128d _mm_cmpngt_pd(__m128d __a, __m128d __b) { return _mm_cmpnlt_pd(__b, __a); }
__PLANUM_INTRINSIC __m128d _mm_cmpngt_sd(__m128d __a, __m128d __b) { return _mm_move_sd(__a, _mm_cmpnlt_sd(__b, __a)); }
__PLANUM_INTRINSIC __m128d _mm_cmpnge_pd(__m128d __a, __m128d __b) { return _mm_cmpnle_pd(__b, __a); }
__PLANUM_INTRINSIC __m128d _mm_cmpnge_sd(__m128d __a, __m128d __b) { return _mm_move_sd(__a, _mm_cmpnle_sd(__b, __a)); }
__PLANUM_INTRINSIC int _mm_comieq_sd(__m128d __a, __m128d __b) { return __a[0] == __b[0]; }
__PLANUM_INTRINSIC int _mm_comilt_sd(__m128d __a, __m128d __b) { return __a[0] < __b[0]; }
__PLANUM_INTRINSIC int _mm_comile_sd(__m128d __a, __m128d __b) { return __a[0] <= __b[0]; }
__PLANUM_INTRINSIC int _mm_comigt_sd(__m128d __a, __m128d __b) { return __a[0] > __b[0]; }
__PLANUM_INTRINSIC int _mm_comige_sd(__m128d __a, __m128d __b) { return __a[0] >= __b[0]; }
__PLANUM_INTRINSIC int _mm_comineq_sd(__m128d __a, __m128d __b) { return __a[0] != __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomieq_sd(__m128d __a, __m128d __b) { return __a[0] == __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomilt_sd(__m128d __a, __m128d __b) { return __a[0] < __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomile_sd(__m128d __a, __m128d __b) { return __a[0] <= __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomigt_sd(__m128d __a, __m128d __b) { return __a[0] > __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomige_sd(__m128d __a, __m128d __b) { return __a[0] >= __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomineq_sd(__m128d __a, __m128d __b) { return __a[0] != __b[0]; }

/* Making and moving vectors. */
__PLANUM_INTRINSIC __m128d _mm_setzero_pd(void) { return (__m128d){0, 0}; }
__PLANUM_INTRINSIC __m128d _mm_undefined_pd(void) { return _mm_setzero_pd(); }
__PLANUM_INTRINSIC __m128d _mm_set_pd(double __a, double __b) { return (__m128d){__b, __a}; }
__PLANUM_INTRINSIC __m128d _mm_setr_pd(double __a, double __b) { return (__m128d){__a, __b}; }
__PLANUM_INTRINSIC __m128d _mm_set_sd(double __a) { return (__m128d){__a, 0}; }
__PLANUM_INTRINSIC __m128d _mm_set1_pd(double __a) { return (__m128d){__a, __a}; }
__PLANUM_INTRINSIC __m128d _mm_set_pd1(double __a) { return (__m128d){__a, __a}; }
__PLANUM_INTRINSIC __m128d _mm_load_pd(const double *__p) { return *(const __m128d *)__p; }
__PLANUM_INTRINSIC __m128d _mm_loadu_pd(const double *__p) { return *(const __m128d_u *)__p; }
__PLANUM_INTRINSIC __m128d _mm_load_sd(const double *__p) { return _mm_set_sd(*(const __planum_double_u *)__p); }
__PLANUM_INTRINSIC __m128d _mm_load1_pd(const double *__p) { return _mm_set1_pd(*(const __planum_double_u *)__p); }
__PLANUM_INTRINSIC __m128d _mm_load_pd1(const double *__p) { return _mm_load1_pd(__p); }
__PLANUM_INTRINSIC __m128d _mm_loadr_pd(const double *__p) { __m128d __a = _mm_load_pd(__p); return _mm_shuffle_pd(__a, __a, 1); }
__PLANUM_INTRINSIC void _mm_store_pd(double *__p, __m128d __a) { *(__m128d *)__p = __a; }
__PLANUM_INTRINSIC void _mm_storeu_pd(double *__p, __m128d __a) { *(__m128d_u *)__p = __a; }
__PLANUM_INTRINSIC void _mm_store_sd(double *__p, __m128d __a) { *(__planum_double_u *)__p = __a[0]; }
__PLANUM_INTRINSIC void _mm_store1_pd(double *__p, __m128d __a) { _mm_storeu_pd(__p, _mm_set1_pd(__a[0])); }
__PLANUM_INTRINSIC void _mm_store_pd1(double *__p, __m128d __a) { _mm_store1_pd(__p, __a); }
__PLANUM_INTRINSIC void _mm_storer_pd(double *__p, __m128d __a) { _mm_store_pd(__p, _mm_shuffle_pd(__a, __a, 1)); }
__PLANUM_INTRINSIC void _mm_stream_pd(double *__p, __m128d __a) { __asm__("movntpd %1, %0" : "=m"(*(__m128d *)__p) : "x"(__a)); }

/* Conversions. */
__PLANUM_TO_INTEGER(int, _mm_movemask_pd, __m128d, movmskpd)
__PLANUM_INTRINSIC double _mm_cvtsd_f64(__m128d __a) { return __a[0]; }
__PLANUM_TO_INTEGER(int, _mm_cvtsd_si32, __m128d, cvtsd2si)
__PLANUM_TO_INTEGER(int, _mm_cvttsd_si32, __m128d, cvttsd2si)
__PLANUM_INTRINSIC __m128d _mm_cvtsi32_sd(__m128d __a, int __b) { return _mm_move_sd(__a, _mm_set_sd((double)__b)); }
__PLANUM_TO_INTEGER(long long, _mm_cvtsd_si64, __m128d, cvtsd2si)
__PLANUM_TO_INTEGER(long long, _mm_cvttsd_si64, __m128d, cvttsd2si)
__PLANUM_INTRINSIC __m128d _mm_cvtsi64_sd(__m128d __a, long long __b) { return _mm_move_sd(__a, _mm_set_sd((double)__b)); }
__PLANUM_TO_INTEGER(long long, _mm_cvtsd_si64x, __m128d, cvtsd2si)
__PLANUM_TO_INTEGER(long long, _mm_cvttsd_si64x, __m128d, cvttsd2si)
__PLANUM_INTRINSIC __m128d _mm_cvtsi64x_sd(__m128d __a, long long __b) { return _mm_move_sd(__a, _mm_set_sd((double)__b)); }
__PLANUM_CONVERT(__m128d, _mm_cvtepi32_pd, __m128i, cvtdq2pd)
__PLANUM_CONVERT(__m128, _mm_cvtepi32_ps, __m128i, cvtdq2ps)
__PLANUM_CONVERT(__m128i, _mm_cvtpd_epi32, __m128d, cvtpd2dq)
__PLANUM_CONVERT(__m128i, _mm_cvttpd_epi32, __m128d, cvttpd2dq)
__PLANUM_CONVERT(__m128, _mm_cvtpd_ps, __m128d, cvtpd2ps)
__PLANUM_CONVERT(__m128i, _mm_cvtps_epi32, __m128, cvtps2dq)
__PLANUM_CONVERT(__m128i, _mm_cvttps_epi32, __m128, cvttps2dq)
__PLANUM_CONVERT(__m128d, _mm_cvtps_pd, __m128, cvtps2pd)
__PLANUM_MIXED(__m128, _mm_cvtsd_ss, __m128d, "cvtsd2ss")
__PLANUM_MIXED(__m128d, _mm_cvtss_sd, __m128, "cvtss2sd")
__PLANUM_INTRINSIC __m128d _mm_castps_pd(__m128 __a) { return (__m128d)__a; }
__PLANUM_INTRINSIC __m128i _mm_castps_si128(__m128 __a) { return (__m128i)__a; }
__PLANUM_INTRINSIC __m128 _mm_castpd_ps(__m128d __a) { return (__m128)__a; }
__PLANUM_INTRINSIC __m128i _mm_castpd_si128(__m128d __a) { return (__m128i)__a; }
__PLANUM_INTRINSIC __m128 _mm_castsi128_ps(__m128i __a) { return (__m128)__a; }
__PLANUM_INTRINSIC __m128d _mm_castsi128_pd(__m128i __a) { return (__m128d)__a; }

/* Halves. */
__PLANUM_INTRINSIC __m128d _mm_loadh_pd(__m128d __a, const double *__p) { return _mm_unpacklo_pd(__a, _mm_load_sd(__p)); }
__PLANUM_INTRINSIC __m128d _mm_loadl_pd(__m128d __a, const double *__p) { return _mm_move_sd(__a, _mm_load_sd(__p)); }
__PLANUM_INTRINSIC void _mm_storeh_pd(double *__p, __m128d __a) { *(__planum_double_u *)__p = __a[1]; }
__PLANUM_INTRINSIC void _mm_storel_pd(double *__p, __m128d __a) { _mm_store_sd(__p, __a); }

/* Making and moving vectors of integers. */
__PLANUM_INTRINSIC __m128i _mm_setzero_si128(void) { return (__m128i){0, 0}; }
__PLANUM_INTRINSIC __m128i _mm_undefined_si128(void) { return _mm_setzero_si128(); }
__PLANUM_INTRINSIC __m128i _mm_set_epi64x(long long __a, long long __b) { return (__m128i)(__v2di){__b, __a}; }
__PLANUM_INTRINSIC __m128i _mm_set1_epi64x(long long __a) { return (__m128i)((__v2di){0} + __a); }
__PLANUM_INTRINSIC __m128i _mm_set_epi32(int __a, int __b, int __c, int __d) { return (__m128i)(__v4si){__d, __c, __b, __a}; }
__PLANUM_INTRINSIC __m128i _mm_setr_epi32(int __a, int __b, int __c, int __d) { return (__m128i)(__v4si){__a, __b, __c, __d}; }
__PLANUM_INTRINSIC __m128i _mm_set1_epi32(int __a) { return (__m128i)((__v4si){0} + __a); }
__PLANUM_INTRINSIC __m128i _mm_set_epi16(
    short __a, short __b, short __c, short __d, short __e, short __f, short __g, short __h) {
    return (__m128i)(__v8hi){__h, __g, __f, __e, __d, __c, __b, __a};
}
__PLANUM_INTRINSIC __m128i _mm_setr_epi16(
    short __a, short __b, short __c, short __d, short __e, short __f, short __g, short __h) {
    return (__m128i)(__v8hi){__a, __b, __c, __d, __e, __f, __g, __h};
}
__PLANUM_INTRINSIC __m128i _mm_set1_epi16(short __a) { return (__m128i)((__v8hi){0} + __a); }
__PLANUM_INTRINSIC __m128i _mm_set_epi8(
    char __a, char __b, char __c, char __d, char __e, char __f, char __g, char __h,
    char __i, char __j, char __k, char __l, char __m, char __n, char __o, char __p) {
    return (__m128i)(__v16qi){__p, __o, __n, __m, __l, __k, __j, __i, __h, __g, __f, __e, __d, __c, __b, __a};
}
__PLANUM_INTRINSIC __m128i _mm_setr_epi8(
    char __a, char __b, char __c, char __d, char __e, char __f, char __g, char __h,
    char __i, char __j, char __k, char __l, char __m, char __n, char __o, char __p) {
    return (__m128i)(__v16qi){__a, __b, __c, __d, __e, __f, __g, __h, __i, __j, __k, __l, __m, __n, __o, __p};
}
__PLANUM_INTRINSIC __m128i _mm_set1_epi8(char __a) { return (__m128i)((__v16qi){0} + __a); }
__PLANUM_INTRINSIC __m128i _mm_cvtsi32_si128(int __a) { return (__m128i)(__v4si){__a, 0, 0, 0}; }
__PLANUM_INTRINSIC int _mm_cvtsi128_si32(__m128i __a) { return ((__v4si)__a)[0]; }
__PLANUM_INTRINSIC __m128i _mm_cvtsi64_si128(long long __a) { return (__m128i)(__v2di){__a, 0}; }
__PLANUM_INTRINSIC long long _mm_cvtsi128_si64(__m128i __a) { return ((__v2di)__a)[0]; }
__PLANUM_INTRINSIC __m128i _mm_cvtsi64x_si128(long long __a) { return (__m128i)(__v2di){__a, 0}; }
__PLANUM_INTRINSIC long long _mm_cvtsi128_si64x(__m128i __a) { return ((__v2di)__a)[0]; }
__PLANUM_INTRINSIC __m128i _mm_load_si128(const __m128i *__p) { return *__p; }
__PLANUM_INTRINSIC __m128i _mm_loadu_si128(const __m128i_u *__p) { return *__p; }
__PLANUM_INTRINSIC __m128i _mm_loadl_epi64(const __m128i_u *__p) { return _mm_cvtsi64_si128(*(const __planum_long_u *)__p); }
__PLANUM_INTRINSIC __m128i _mm_loadu_si64(const void *__p) { return _mm_cvtsi64_si128(*(const __planum_long_u *)__p); }
__PLANUM_INTRINSIC __m128i _mm_loadu_si32(const void *__p) { return _mm_cvtsi32_si128(*(const __planum_int_u *)__p); }
__PLANUM_INTRINSIC __m128i _mm_loadu_si16(const void *__p) { return _mm_cvtsi32_si128(*(const __planum_short_u *)__p & 0xffff); }
__PLANUM_INTRINSIC void _mm_store_si128(__m128i *__p, __m128i __a) { *__p = __a; }
__PLANUM_INTRINSIC void _mm_storeu_si128(__m128i_u *__p, __m128i __a) { *__p = __a; }
__PLANUM_INTRINSIC void _mm_storel_epi64(__m128i_u *__p, __m128i __a) { *(__planum_long_u *)__p = __a[0]; }
__PLANUM_INTRINSIC void _mm_storeu_si64(void *__p, __m128i __a) { *(__planum_long_u *)__p = __a[0]; }
__PLANUM_INTRINSIC void _mm_storeu_si32(void *__p, __m128i __a) { *(__planum_int_u *)__p = _mm_cvtsi128_si32(__a); }
__PLANUM_INTRINSIC void _mm_storeu_si16(void *__p, __m128i __a) { *(__planum_short_u *)__p = (short)_mm_cvtsi128_si32(__a); }
__PLANUM_INTRINSIC void _mm_stream_si128(__m128i *__p, __m128i __a) { __asm__("movntdq %1, %0" : "=m"(*__p) : "x"(__a)); }
__PLANUM_INTRINSIC void _mm_stream_si32(int *__p, int __a) { __asm__("movnti %1, %0" : "=m"(*__p) : "r"(__a)); }
__PLANUM_INTRINSIC void _mm_stream_si64(long long *__p, long long __a) { __asm__("movnti %1, %0" : "=m"(*__p) : "r"(__a)); }
__PLANUM_INTRINSIC void _mm_maskmoveu_si128(__m128i __a, __m128i __mask, char *__p) {
    __asm__ __volatile__("maskmovdqu %1, %0" : : "x"(__a), "x"(__mask), "D"(__p) : "memory");
}

/* Integer arithmetic and comparisons. */
__PLANUM_OPERATOR(__m128i, _mm_add_epi8, __v16qu, __a + __b)
__PLANUM_OPERATOR(__m128i, _mm_sub_epi8, __v16qu, __a - __b)
__PLANUM_OPERATOR(__m128i, _mm_add_epi16, __v8hu, __a + __b)
__PLANUM_OPERATOR(__m128i, _mm_sub_epi16, __v8hu, __a - __b)
__PLANUM_OPERATOR(__m128i, _mm_add_epi32, __v4su, __a + __b)
__PLANUM_OPERATOR(__m128i, _mm_sub_epi32, __v4su, __a - __b)
__PLANUM_OPERATOR(__m128i, _mm_add_epi64, __v2du, __a + __b)
__PLANUM_OPERATOR(__m128i, _mm_sub_epi64, __v2du, __a - __b)
__PLANUM_OPERATOR(__m128i, _mm_mullo_epi16, __v8hu, __a * __b)
__PLANUM_OPERATOR(__m128i, _mm_and_si128, __v2di, __a & __b)
__PLANUM_OPERATOR(__m128i, _mm_andnot_si128, __v2di, ~__a & __b)
__PLANUM_OPERATOR(__m128i, _mm_or_si128, __v2di, __a | __b)
__PLANUM_OPERATOR(__m128i, _mm_xor_si128, __v2di, __a ^ __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpeq_epi8, __v16qs, __a == __b)
__PLANUM_OPERATOR(__m128i, _mm_cmplt_epi8, __v16qs, __a < __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpgt_epi8, __v16qs, __a > __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpeq_epi16, __v8hi, __a == __b)
__PLANUM_OPERATOR(__m128i, _mm_cmplt_epi16, __v8hi, __a < __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpgt_epi16, __v8hi, __a > __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpeq_epi32, __v4si, __a == __b)
__PLANUM_OPERATOR(__m128i, _mm_cmplt_epi32, __v4si, __a < __b)
__PLANUM_OPERATOR(__m128i, _mm_cmpgt_epi32, __v4si, __a > __b)
__PLANUM_BINARY(__m128i, _mm_adds_epi8, paddsb)
__PLANUM_BINARY(__m128i, _mm_adds_epi16, paddsw)
__PLANUM_BINARY(__m128i, _mm_adds_epu8, paddusb)
__PLANUM_BINARY(__m128i, _mm_adds_epu16, paddusw)
__PLANUM_BINARY(__m128i, _mm_subs_epi8, psubsb)
__PLANUM_BINARY(__m128i, _mm_subs_epi16, psubsw)
__PLANUM_BINARY(__m128i, _mm_subs_epu8, psubusb)
__PLANUM_BINARY(__m128i, _mm_subs_epu16, psubusw)
__PLANUM_BINARY(__m128i, _mm_avg_epu8, pavgb)
__PLANUM_BINARY(__m128i, _mm_avg_epu16, pavgw)
__PLANUM_BINARY(__m128i, _mm_madd_epi16, pmaddwd)
__PLANUM_BINARY(__m128i, _mm_mulhi_epi16, pmulhw)
__PLANUM_BINARY(__m128i, _mm_mulhi_epu16, pmulhuw)
__PLANUM_BINARY(__m128i, _mm_mul_epu32, pmuludq)
__PLANUM_BINARY(__m128i, _mm_sad_epu8, psadbw)
__PLANUM_BINARY(__m128i, _mm_max_epi16, pmaxsw)
__PLANUM_BINARY(__m128i, _mm_max_epu8, pmaxub)
__PLANUM_BINARY(__m128i, _mm_min_epi16, pminsw)
__PLANUM_BINARY(__m128i, _mm_min_epu8, pminub)

/* Shifts. A count of the lane's width or more shifts everything out. */
__PLANUM_BINARY(__m128i, _mm_sll_epi16, psllw)
__PLANUM_INTRINSIC __m128i _mm_slli_epi16(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 16) return (__m128i)((__v8hu)__a << __n);
    return _mm_sll_epi16(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_sll_epi32, pslld)
__PLANUM_INTRINSIC __m128i _mm_slli_epi32(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 32) return (__m128i)((__v4su)__a << __n);
    return _mm_sll_epi32(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_sll_epi64, psllq)
__PLANUM_INTRINSIC __m128i _mm_slli_epi64(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 64) return (__m128i)((__v2du)__a << __n);
    return _mm_sll_epi64(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_srl_epi16, psrlw)
__PLANUM_INTRINSIC __m128i _mm_srli_epi16(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 16) return (__m128i)((__v8hu)__a >> __n);
    return _mm_srl_epi16(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_srl_epi32, psrld)
__PLANUM_INTRINSIC __m128i _mm_srli_epi32(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 32) return (__m128i)((__v4su)__a >> __n);
    return _mm_srl_epi32(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_srl_epi64, psrlq)
__PLANUM_INTRINSIC __m128i _mm_srli_epi64(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 64) return (__m128i)((__v2du)__a >> __n);
    return _mm_srl_epi64(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_sra_epi16, psraw)
__PLANUM_INTRINSIC __m128i _mm_srai_epi16(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 16) return (__m128i)((__v8hi)__a >> __n);
    return _mm_sra_epi16(__a, _mm_cvtsi32_si128(__n));
}
__PLANUM_BINARY(__m128i, _mm_sra_epi32, psrad)
__PLANUM_INTRINSIC __m128i _mm_srai_epi32(__m128i __a, int __n) {
    if (__builtin_constant_p(__n) && __n >= 0 && __n < 32) return (__m128i)((__v4si)__a >> __n);
    return _mm_sra_epi32(__a, _mm_cvtsi32_si128(__n));
}
#define _mm_slli_si128(a, bytes) __PLANUM_IMMEDIATE("pslldq %1, %0", a, bytes)
#define _mm_bslli_si128(a, bytes) __PLANUM_IMMEDIATE("pslldq %1, %0", a, bytes)
#define _mm_srli_si128(a, bytes) __PLANUM_IMMEDIATE("psrldq %1, %0", a, bytes)
#define _mm_bsrli_si128(a, bytes) __PLANUM_IMMEDIATE("psrldq %1, %0", a, bytes)

/* Rearranging lanes. */
__PLANUM_BINARY(__m128i, _mm_packs_epi16, packsswb)
__PLANUM_BINARY(__m128i, _mm_packs_epi32, packssdw)
__PLANUM_BINARY(__m128i, _mm_packus_epi16, packuswb)
__PLANUM_BINARY(__m128i, _mm_unpackhi_epi8, punpckhbw)
__PLANUM_BINARY(__m128i, _mm_unpackhi_epi16, punpckhwd)
__PLANUM_BINARY(__m128i, _mm_unpackhi_epi32, punpckhdq)
__PLANUM_BINARY(__m128i, _mm_unpackhi_epi64, punpckhqdq)
__PLANUM_BINARY(__m128i, _mm_unpacklo_epi8, punpcklbw)
__PLANUM_BINARY(__m128i, _mm_unpacklo_epi16, punpcklwd)
__PLANUM_BINARY(__m128i, _mm_unpacklo_epi32, punpckldq)
__PLANUM_BINARY(__m128i, _mm_unpacklo_epi64, punpcklqdq)
__PLANUM_UNARY(__m128i, _mm_move_epi64, movq)
__PLANUM_TO_INTEGER(int, _mm_movemask_epi8, __m128i, pmovmskb)
#define _mm_shuffle_epi32(a, order) __PLANUM_IMMEDIATE("pshufd %1, %0, %0", a, order)
#define _mm_shufflehi_epi16(a, order) __PLANUM_IMMEDIATE("pshufhw %1, %0, %0", a, order)
#define _mm_shufflelo_epi16(a, order) __PLANUM_IMMEDIATE("pshuflw %1, %0, %0", a, order)
__PLANUM_INTRINSIC int _mm_extract_epi16(__m128i __a, int __lane) { return ((__v8hu)__a)[__lane & 7]; }
__PLANUM_INTRINSIC __m128i _mm_insert_epi16(__m128i __a, int __value, int __lane) {
    __v8hi __lanes = (__v8hi)__a;
    __lanes[__lane & 7] = (short)__value;
    return (__m128i)__lanes;
}

__PLANUM_INTRINSIC void _mm_clflush(const void *__p) { __asm__ __volatile__("clflush (%0)" : : "r"(__p) : "memory"); }
__PLANUM_INTRINSIC void _mm_lfence(void) { __asm__ __volatile__("lfence" : : : "memory"); }
__PLANUM_INTRINSIC void _mm_mfence(void) { __asm__ __volatile__("mfence" : : : "memory"); }
#endif
