/* SSE intrinsics, less those in <mmintrin.h>. What C can say is written in C, so that it can be optimized. */
#ifndef _XMMINTRIN_H_INCLUDED
#define _XMMINTRIN_H_INCLUDED
#if __STDC_HOSTED__
#include <mm_malloc.h>
#endif

typedef float __m128 __attribute__((__vector_size__(16), __may_alias__));
typedef float __m128_u __attribute__((__vector_size__(16), __may_alias__, __aligned__(1)));
typedef int __m64 __attribute__((__vector_size__(8), __may_alias__));
typedef float __v4sf __attribute__((__vector_size__(16)));
typedef int __v4si __attribute__((__vector_size__(16)));
typedef long long __v2di __attribute__((__vector_size__(16)));
typedef float __planum_float_u __attribute__((__may_alias__, __aligned__(1)));
typedef long long __planum_long_u __attribute__((__may_alias__, __aligned__(1)));

#define __PLANUM_INTRINSIC static __inline __attribute__((__always_inline__, __artificial__))
#define __PLANUM_OPERATOR(type, name, lanes, expression) \
    __PLANUM_INTRINSIC type name(type __x, type __y) { \
        lanes __a = (lanes)__x, __b = (lanes)__y; \
        return (type)(expression); \
    }
#define __PLANUM_UNARY(type, name, instruction) \
    __PLANUM_INTRINSIC type name(type __a) { __asm__(#instruction " %0, %0" : "+x"(__a)); return __a; }
#define __PLANUM_MIXED(type, name, other, instruction) \
    __PLANUM_INTRINSIC type name(type __a, other __b) { __asm__(instruction " %1, %0" : "+x"(__a) : "x"(__b)); return __a; }
#define __PLANUM_BINARY(type, name, instruction) __PLANUM_MIXED(type, name, type, #instruction)
#define __PLANUM_TO_INTEGER(type, name, from, instruction) \
    __PLANUM_INTRINSIC type name(from __a) { type __r; __asm__(#instruction " %1, %0" : "=r"(__r) : "x"(__a)); return __r; }
/* Operations with an immediate are macros, so that it is a constant at every level. */
#define __PLANUM_SHUFFLE(type, instruction, a, b, order) __extension__({ \
    type __shuffled; \
    __asm__(#instruction " %3, %2, %0" : "=x"(__shuffled) : "0"((type)(a)), "x"((type)(b)), "i"((order) & 255)); \
    __shuffled; })

#define _MM_SHUFFLE(d, c, b, a) ((d) << 6 | (c) << 4 | (b) << 2 | (a))

/* Arithmetic. */
__PLANUM_OPERATOR(__m128, _mm_add_ps, __m128, __a + __b)
__PLANUM_OPERATOR(__m128, _mm_sub_ps, __m128, __a - __b)
__PLANUM_OPERATOR(__m128, _mm_mul_ps, __m128, __a * __b)
__PLANUM_OPERATOR(__m128, _mm_div_ps, __m128, __a / __b)
__PLANUM_OPERATOR(__m128, _mm_and_ps, __v4si, __a & __b)
__PLANUM_OPERATOR(__m128, _mm_andnot_ps, __v4si, ~__a & __b)
__PLANUM_OPERATOR(__m128, _mm_or_ps, __v4si, __a | __b)
__PLANUM_OPERATOR(__m128, _mm_xor_ps, __v4si, __a ^ __b)
__PLANUM_BINARY(__m128, _mm_add_ss, addss)
__PLANUM_BINARY(__m128, _mm_sub_ss, subss)
__PLANUM_BINARY(__m128, _mm_mul_ss, mulss)
__PLANUM_BINARY(__m128, _mm_div_ss, divss)
__PLANUM_BINARY(__m128, _mm_min_ss, minss)
__PLANUM_BINARY(__m128, _mm_max_ss, maxss)
__PLANUM_BINARY(__m128, _mm_min_ps, minps)
__PLANUM_BINARY(__m128, _mm_max_ps, maxps)
__PLANUM_BINARY(__m128, _mm_unpackhi_ps, unpckhps)
__PLANUM_BINARY(__m128, _mm_unpacklo_ps, unpcklps)
__PLANUM_BINARY(__m128, _mm_move_ss, movss)
__PLANUM_UNARY(__m128, _mm_sqrt_ps, sqrtps)
__PLANUM_UNARY(__m128, _mm_sqrt_ss, sqrtss)
__PLANUM_UNARY(__m128, _mm_rcp_ps, rcpps)
__PLANUM_UNARY(__m128, _mm_rcp_ss, rcpss)
__PLANUM_UNARY(__m128, _mm_rsqrt_ps, rsqrtps)
__PLANUM_UNARY(__m128, _mm_rsqrt_ss, rsqrtss)
__PLANUM_BINARY(__m128, _mm_movehl_ps, movhlps)
__PLANUM_BINARY(__m128, _mm_movelh_ps, movlhps)
#define _mm_shuffle_ps(a, b, order) __PLANUM_SHUFFLE(__m128, shufps, a, b, order)

/* Comparisons. */
__PLANUM_BINARY(__m128, _mm_cmpeq_ps, cmpeqps)
__PLANUM_BINARY(__m128, _mm_cmplt_ps, cmpltps)
__PLANUM_BINARY(__m128, _mm_cmple_ps, cmpleps)
__PLANUM_BINARY(__m128, _mm_cmpneq_ps, cmpneqps)
__PLANUM_BINARY(__m128, _mm_cmpnlt_ps, cmpnltps)
__PLANUM_BINARY(__m128, _mm_cmpnle_ps, cmpnleps)
__PLANUM_BINARY(__m128, _mm_cmpord_ps, cmpordps)
__PLANUM_BINARY(__m128, _mm_cmpunord_ps, cmpunordps)
__PLANUM_BINARY(__m128, _mm_cmpeq_ss, cmpeqss)
__PLANUM_BINARY(__m128, _mm_cmplt_ss, cmpltss)
__PLANUM_BINARY(__m128, _mm_cmple_ss, cmpless)
__PLANUM_BINARY(__m128, _mm_cmpneq_ss, cmpneqss)
__PLANUM_BINARY(__m128, _mm_cmpnlt_ss, cmpnltss)
__PLANUM_BINARY(__m128, _mm_cmpnle_ss, cmpnless)
__PLANUM_BINARY(__m128, _mm_cmpord_ss, cmpordss)
__PLANUM_BINARY(__m128, _mm_cmpunord_ss, cmpunordss)
__PLANUM_INTRINSIC __m128 _mm_cmpgt_ps(__m128 __a, __m128 __b) { return _mm_cmplt_ps(__b, __a); }
__PLANUM_INTRINSIC __m128 _mm_cmpgt_ss(__m128 __a, __m128 __b) { return _mm_move_ss(__a, _mm_cmplt_ss(__b, __a)); }
__PLANUM_INTRINSIC __m128 _mm_cmpge_ps(__m128 __a, __m128 __b) { return _mm_cmple_ps(__b, __a); }
__PLANUM_INTRINSIC __m128 _mm_cmpge_ss(__m128 __a, __m128 __b) { return _mm_move_ss(__a, _mm_cmple_ss(__b, __a)); }
__PLANUM_INTRINSIC __m128 _mm_cmpngt_ps(__m128 __a, __m128 __b) { return _mm_cmpnlt_ps(__b, __a); }
__PLANUM_INTRINSIC __m128 _mm_cmpngt_ss(__m128 __a, __m128 __b) { return _mm_move_ss(__a, _mm_cmpnlt_ss(__b, __a)); }
__PLANUM_INTRINSIC __m128 _mm_cmpnge_ps(__m128 __a, __m128 __b) { return _mm_cmpnle_ps(__b, __a); }
__PLANUM_INTRINSIC __m128 _mm_cmpnge_ss(__m128 __a, __m128 __b) { return _mm_move_ss(__a, _mm_cmpnle_ss(__b, __a)); }
__PLANUM_INTRINSIC int _mm_comieq_ss(__m128 __a, __m128 __b) { return __a[0] == __b[0]; }
__PLANUM_INTRINSIC int _mm_comilt_ss(__m128 __a, __m128 __b) { return __a[0] < __b[0]; }
__PLANUM_INTRINSIC int _mm_comile_ss(__m128 __a, __m128 __b) { return __a[0] <= __b[0]; }
__PLANUM_INTRINSIC int _mm_comigt_ss(__m128 __a, __m128 __b) { return __a[0] > __b[0]; }
__PLANUM_INTRINSIC int _mm_comige_ss(__m128 __a, __m128 __b) { return __a[0] >= __b[0]; }
__PLANUM_INTRINSIC int _mm_comineq_ss(__m128 __a, __m128 __b) { return __a[0] != __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomieq_ss(__m128 __a, __m128 __b) { return __a[0] == __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomilt_ss(__m128 __a, __m128 __b) { return __a[0] < __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomile_ss(__m128 __a, __m128 __b) { return __a[0] <= __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomigt_ss(__m128 __a, __m128 __b) { return __a[0] > __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomige_ss(__m128 __a, __m128 __b) { return __a[0] >= __b[0]; }
__PLANUM_INTRINSIC int _mm_ucomineq_ss(__m128 __a, __m128 __b) { return __a[0] != __b[0]; }

/* Making and moving vectors. */
__PLANUM_INTRINSIC __m128 _mm_setzero_ps(void) { return (__m128){0, 0, 0, 0}; }
__PLANUM_INTRINSIC __m128 _mm_undefined_ps(void) { return _mm_setzero_ps(); }
__PLANUM_INTRINSIC __m128 _mm_set_ps(float __a, float __b, float __c, float __d) { return (__m128){__d, __c, __b, __a}; }
__PLANUM_INTRINSIC __m128 _mm_setr_ps(float __a, float __b, float __c, float __d) { return (__m128){__a, __b, __c, __d}; }
__PLANUM_INTRINSIC __m128 _mm_set_ss(float __a) { return (__m128){__a, 0, 0, 0}; }
__PLANUM_INTRINSIC __m128 _mm_set1_ps(float __a) { return (__m128){__a, __a, __a, __a}; }
__PLANUM_INTRINSIC __m128 _mm_set_ps1(float __a) { return (__m128){__a, __a, __a, __a}; }
__PLANUM_INTRINSIC __m128 _mm_load_ps(const float *__p) { return *(const __m128 *)__p; }
__PLANUM_INTRINSIC __m128 _mm_loadu_ps(const float *__p) { return *(const __m128_u *)__p; }
__PLANUM_INTRINSIC __m128 _mm_load_ss(const float *__p) { return _mm_set_ss(*(const __planum_float_u *)__p); }
__PLANUM_INTRINSIC __m128 _mm_load1_ps(const float *__p) { return _mm_set1_ps(*(const __planum_float_u *)__p); }
__PLANUM_INTRINSIC __m128 _mm_load_ps1(const float *__p) { return _mm_load1_ps(__p); }
__PLANUM_INTRINSIC __m128 _mm_loadr_ps(const float *__p) { __m128 __a = _mm_load_ps(__p); return _mm_shuffle_ps(__a, __a, 0x1b); }
__PLANUM_INTRINSIC void _mm_store_ps(float *__p, __m128 __a) { *(__m128 *)__p = __a; }
__PLANUM_INTRINSIC void _mm_storeu_ps(float *__p, __m128 __a) { *(__m128_u *)__p = __a; }
__PLANUM_INTRINSIC void _mm_store_ss(float *__p, __m128 __a) { *(__planum_float_u *)__p = __a[0]; }
__PLANUM_INTRINSIC void _mm_store1_ps(float *__p, __m128 __a) { _mm_storeu_ps(__p, _mm_set1_ps(__a[0])); }
__PLANUM_INTRINSIC void _mm_store_ps1(float *__p, __m128 __a) { _mm_store1_ps(__p, __a); }
__PLANUM_INTRINSIC void _mm_storer_ps(float *__p, __m128 __a) { _mm_store_ps(__p, _mm_shuffle_ps(__a, __a, 0x1b)); }
__PLANUM_INTRINSIC void _mm_stream_ps(float *__p, __m128 __a) { __asm__("movntps %1, %0" : "=m"(*(__m128 *)__p) : "x"(__a)); }

/* Conversions. */
__PLANUM_TO_INTEGER(int, _mm_movemask_ps, __m128, movmskps)
__PLANUM_INTRINSIC float _mm_cvtss_f32(__m128 __a) { return __a[0]; }
__PLANUM_TO_INTEGER(int, _mm_cvtss_si32, __m128, cvtss2si)
__PLANUM_TO_INTEGER(int, _mm_cvttss_si32, __m128, cvttss2si)
__PLANUM_INTRINSIC __m128 _mm_cvtsi32_ss(__m128 __a, int __b) { return _mm_move_ss(__a, _mm_set_ss((float)__b)); }
__PLANUM_TO_INTEGER(long long, _mm_cvtss_si64, __m128, cvtss2si)
__PLANUM_TO_INTEGER(long long, _mm_cvttss_si64, __m128, cvttss2si)
__PLANUM_INTRINSIC __m128 _mm_cvtsi64_ss(__m128 __a, long long __b) { return _mm_move_ss(__a, _mm_set_ss((float)__b)); }
__PLANUM_TO_INTEGER(long long, _mm_cvtss_si64x, __m128, cvtss2si)
__PLANUM_TO_INTEGER(long long, _mm_cvttss_si64x, __m128, cvttss2si)
__PLANUM_INTRINSIC __m128 _mm_cvtsi64x_ss(__m128 __a, long long __b) { return _mm_move_ss(__a, _mm_set_ss((float)__b)); }
#define _mm_cvt_ss2si _mm_cvtss_si32
#define _mm_cvtt_ss2si _mm_cvttss_si32
#define _mm_cvt_si2ss _mm_cvtsi32_ss

/* Halves. */
__PLANUM_INTRINSIC __m128 __planum_load_half(const __m64 *__p) { return (__m128)(__v2di){*(const __planum_long_u *)__p, 0}; }
__PLANUM_INTRINSIC __m128 _mm_loadh_pi(__m128 __a, const __m64 *__p) { return _mm_movelh_ps(__a, __planum_load_half(__p)); }
__PLANUM_INTRINSIC __m128 _mm_loadl_pi(__m128 __a, const __m64 *__p) { return _mm_shuffle_ps(__planum_load_half(__p), __a, 0xe4); }
__PLANUM_INTRINSIC void _mm_storeh_pi(__m64 *__p, __m128 __a) { *(__planum_long_u *)__p = ((__v2di)__a)[1]; }
__PLANUM_INTRINSIC void _mm_storel_pi(__m64 *__p, __m128 __a) { *(__planum_long_u *)__p = ((__v2di)__a)[0]; }

#define _MM_TRANSPOSE4_PS(a, b, c, d) do { \
    __m128 __ab_low = _mm_unpacklo_ps(a, b), __cd_low = _mm_unpacklo_ps(c, d); \
    __m128 __ab_high = _mm_unpackhi_ps(a, b), __cd_high = _mm_unpackhi_ps(c, d); \
    (a) = _mm_movelh_ps(__ab_low, __cd_low), (b) = _mm_movehl_ps(__cd_low, __ab_low); \
    (c) = _mm_movelh_ps(__ab_high, __cd_high), (d) = _mm_movehl_ps(__cd_high, __ab_high); \
} while (0)

/* The cache, and the control register. */
enum _mm_hint { _MM_HINT_NTA, _MM_HINT_T2, _MM_HINT_T1, _MM_HINT_T0, _MM_HINT_ET1 = 6, _MM_HINT_ET0 };
#define _mm_prefetch(address, hint) ((void)(hint), __builtin_prefetch(address))
__PLANUM_INTRINSIC void _mm_sfence(void) { __asm__ __volatile__("sfence" : : : "memory"); }
__PLANUM_INTRINSIC void _mm_pause(void) { __asm__ __volatile__("pause" : : : "memory"); }
__PLANUM_INTRINSIC unsigned _mm_getcsr(void) { unsigned __r; __asm__ __volatile__("stmxcsr %0" : "=m"(__r)); return __r; }
__PLANUM_INTRINSIC void _mm_setcsr(unsigned __a) { __asm__ __volatile__("ldmxcsr %0" : : "m"(__a) : "memory"); }
#define _MM_EXCEPT_INVALID 0x0001
#define _MM_EXCEPT_DENORM 0x0002
#define _MM_EXCEPT_DIV_ZERO 0x0004
#define _MM_EXCEPT_OVERFLOW 0x0008
#define _MM_EXCEPT_UNDERFLOW 0x0010
#define _MM_EXCEPT_INEXACT 0x0020
#define _MM_EXCEPT_MASK 0x003f
#define _MM_MASK_INVALID 0x0080
#define _MM_MASK_DENORM 0x0100
#define _MM_MASK_DIV_ZERO 0x0200
#define _MM_MASK_OVERFLOW 0x0400
#define _MM_MASK_UNDERFLOW 0x0800
#define _MM_MASK_INEXACT 0x1000
#define _MM_MASK_MASK 0x1f80
#define _MM_ROUND_NEAREST 0x0000
#define _MM_ROUND_DOWN 0x2000
#define _MM_ROUND_UP 0x4000
#define _MM_ROUND_TOWARD_ZERO 0x6000
#define _MM_ROUND_MASK 0x6000
#define _MM_FLUSH_ZERO_OFF 0x0000
#define _MM_FLUSH_ZERO_ON 0x8000
#define _MM_FLUSH_ZERO_MASK 0x8000
#define _MM_GET_EXCEPTION_STATE() (_mm_getcsr() & _MM_EXCEPT_MASK)
#define _MM_SET_EXCEPTION_STATE(bits) _mm_setcsr((_mm_getcsr() & ~_MM_EXCEPT_MASK) | (bits))
#define _MM_GET_EXCEPTION_MASK() (_mm_getcsr() & _MM_MASK_MASK)
#define _MM_SET_EXCEPTION_MASK(bits) _mm_setcsr((_mm_getcsr() & ~_MM_MASK_MASK) | (bits))
#define _MM_GET_ROUNDING_MODE() (_mm_getcsr() & _MM_ROUND_MASK)
#define _MM_SET_ROUNDING_MODE(bits) _mm_setcsr((_mm_getcsr() & ~_MM_ROUND_MASK) | (bits))
#define _MM_GET_FLUSH_ZERO_MODE() (_mm_getcsr() & _MM_FLUSH_ZERO_MASK)
#define _MM_SET_FLUSH_ZERO_MODE(bits) _mm_setcsr((_mm_getcsr() & ~_MM_FLUSH_ZERO_MASK) | (bits))

#include <emmintrin.h>
#endif
