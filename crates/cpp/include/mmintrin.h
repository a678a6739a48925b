/* The intrinsics on `__m64`. They work in the low half of an SSE register, so the MMX registers are never used. */
#ifndef _MMINTRIN_H_INCLUDED
#define _MMINTRIN_H_INCLUDED
#include <emmintrin.h>

#define __PLANUM_WIDE(a) ((__m128i){(long long)(a), 0})
#define __PLANUM_HALF(a, half) ((__m64)((__v2di)(a))[half])
#define __PLANUM_LOW(name, wide) \
    __PLANUM_INTRINSIC __m64 _mm_##name(__m64 __a, __m64 __b) { return __PLANUM_HALF(_mm_##wide(__PLANUM_WIDE(__a), __PLANUM_WIDE(__b)), 0); }
#define __PLANUM_SHIFT(name, by_number, wide) __PLANUM_LOW(name, wide) \
    __PLANUM_INTRINSIC __m64 _mm_##by_number(__m64 __a, int __n) { return _mm_##name(__a, (__m64)(long long)(unsigned)__n); }
#define __PLANUM_PACK(name, wide) \
    __PLANUM_INTRINSIC __m64 _mm_##name(__m64 __a, __m64 __b) { __m128i __c = {(long long)__a, (long long)__b}; return __PLANUM_HALF(_mm_##wide(__c, __c), 0); }
#define __PLANUM_UNPACK(bits) __PLANUM_LOW(unpacklo_pi##bits, unpacklo_epi##bits) \
    __PLANUM_INTRINSIC __m64 _mm_unpackhi_pi##bits(__m64 __a, __m64 __b) { return __PLANUM_HALF(_mm_unpacklo_epi##bits(__PLANUM_WIDE(__a), __PLANUM_WIDE(__b)), 1); }

__PLANUM_INTRINSIC void _mm_empty(void) { __asm__ __volatile__("emms"); }

/* Arithmetic and comparisons. */
__PLANUM_LOW(add_pi8, add_epi8) __PLANUM_LOW(add_pi16, add_epi16) __PLANUM_LOW(add_pi32, add_epi32) __PLANUM_LOW(add_si64, add_epi64)
__PLANUM_LOW(sub_pi8, sub_epi8) __PLANUM_LOW(sub_pi16, sub_epi16) __PLANUM_LOW(sub_pi32, sub_epi32) __PLANUM_LOW(sub_si64, sub_epi64)
__PLANUM_LOW(adds_pi8, adds_epi8) __PLANUM_LOW(adds_pi16, adds_epi16) __PLANUM_LOW(adds_pu8, adds_epu8) __PLANUM_LOW(adds_pu16, adds_epu16)
__PLANUM_LOW(subs_pi8, subs_epi8) __PLANUM_LOW(subs_pi16, subs_epi16) __PLANUM_LOW(subs_pu8, subs_epu8) __PLANUM_LOW(subs_pu16, subs_epu16)
__PLANUM_LOW(madd_pi16, madd_epi16) __PLANUM_LOW(mulhi_pi16, mulhi_epi16) __PLANUM_LOW(mulhi_pu16, mulhi_epu16)
__PLANUM_LOW(mullo_pi16, mullo_epi16) __PLANUM_LOW(mul_su32, mul_epu32)
__PLANUM_LOW(avg_pu8, avg_epu8) __PLANUM_LOW(avg_pu16, avg_epu16) __PLANUM_LOW(sad_pu8, sad_epu8)
__PLANUM_LOW(max_pi16, max_epi16) __PLANUM_LOW(max_pu8, max_epu8) __PLANUM_LOW(min_pi16, min_epi16) __PLANUM_LOW(min_pu8, min_epu8)
__PLANUM_LOW(and_si64, and_si128) __PLANUM_LOW(andnot_si64, andnot_si128) __PLANUM_LOW(or_si64, or_si128) __PLANUM_LOW(xor_si64, xor_si128)
__PLANUM_LOW(cmpeq_pi8, cmpeq_epi8) __PLANUM_LOW(cmpeq_pi16, cmpeq_epi16) __PLANUM_LOW(cmpeq_pi32, cmpeq_epi32)
__PLANUM_LOW(cmpgt_pi8, cmpgt_epi8) __PLANUM_LOW(cmpgt_pi16, cmpgt_epi16) __PLANUM_LOW(cmpgt_pi32, cmpgt_epi32)
__PLANUM_SHIFT(sll_pi16, slli_pi16, sll_epi16) __PLANUM_SHIFT(sll_pi32, slli_pi32, sll_epi32) __PLANUM_SHIFT(sll_si64, slli_si64, sll_epi64)
__PLANUM_SHIFT(srl_pi16, srli_pi16, srl_epi16) __PLANUM_SHIFT(srl_pi32, srli_pi32, srl_epi32) __PLANUM_SHIFT(srl_si64, srli_si64, srl_epi64)
__PLANUM_SHIFT(sra_pi16, srai_pi16, sra_epi16) __PLANUM_SHIFT(sra_pi32, srai_pi32, sra_epi32)

/* Rearranging lanes. */
__PLANUM_PACK(packs_pi16, packs_epi16) __PLANUM_PACK(packs_pi32, packs_epi32) __PLANUM_PACK(packs_pu16, packus_epi16)
__PLANUM_UNPACK(8) __PLANUM_UNPACK(16) __PLANUM_UNPACK(32)
#define _mm_shuffle_pi16(a, order) __PLANUM_HALF(_mm_shufflelo_epi16(__PLANUM_WIDE(a), order), 0)
#define _mm_extract_pi16(a, lane) _mm_extract_epi16(__PLANUM_WIDE(a), (lane) & 3)
#define _mm_insert_pi16(a, value, lane) __PLANUM_HALF(_mm_insert_epi16(__PLANUM_WIDE(a), value, (lane) & 3), 0)
#define _mm_movemask_pi8(a) _mm_movemask_epi8(__PLANUM_WIDE(a))

/* Making, converting and storing. */
#define _mm_setzero_si64() ((__m64)0LL)
#define _mm_setr_pi32(a, b) __PLANUM_HALF(_mm_setr_epi32(a, b, 0, 0), 0)
#define _mm_setr_pi16(a, b, c, d) __PLANUM_HALF(_mm_setr_epi16(a, b, c, d, 0, 0, 0, 0), 0)
#define _mm_setr_pi8(a, b, c, d, e, f, g, h) __PLANUM_HALF(_mm_setr_epi8(a, b, c, d, e, f, g, h, 0, 0, 0, 0, 0, 0, 0, 0), 0)
#define _mm_set_pi32(a, b) _mm_setr_pi32(b, a)
#define _mm_set_pi16(a, b, c, d) _mm_setr_pi16(d, c, b, a)
#define _mm_set_pi8(a, b, c, d, e, f, g, h) _mm_setr_pi8(h, g, f, e, d, c, b, a)
#define _mm_set1_pi32(a) __PLANUM_HALF(_mm_set1_epi32(a), 0)
#define _mm_set1_pi16(a) __PLANUM_HALF(_mm_set1_epi16(a), 0)
#define _mm_set1_pi8(a) __PLANUM_HALF(_mm_set1_epi8(a), 0)
#define _mm_set_epi64(a, b) _mm_set_epi64x((long long)(a), (long long)(b))
#define _mm_setr_epi64(a, b) _mm_set_epi64(b, a)
#define _mm_set1_epi64(a) _mm_set1_epi64x((long long)(a))
#define _mm_cvtsi32_si64(a) _mm_setr_pi32(a, 0)
#define _mm_cvtsi64_si32(a) ((int)(long long)(a))
#define _mm_cvtsi64_m64(a) ((__m64)(long long)(a))
#define _mm_cvtm64_si64(a) ((long long)(a))
#define _mm_movepi64_pi64(a) __PLANUM_HALF(a, 0)
#define _mm_movpi64_epi64(a) __PLANUM_WIDE(a)
#define _mm_cvtps_pi32(a) __PLANUM_HALF(_mm_cvtps_epi32(a), 0)
#define _mm_cvttps_pi32(a) __PLANUM_HALF(_mm_cvttps_epi32(a), 0)
#define _mm_cvtpd_pi32(a) __PLANUM_HALF(_mm_cvtpd_epi32(a), 0)
#define _mm_cvttpd_pi32(a) __PLANUM_HALF(_mm_cvttpd_epi32(a), 0)
#define _mm_cvtpi32_pd(a) _mm_cvtepi32_pd(__PLANUM_WIDE(a))
#define _mm_cvtpi32_ps(a, b) _mm_shuffle_ps(_mm_cvtepi32_ps(__PLANUM_WIDE(b)), a, 0xe4)
#define _mm_stream_pi(p, a) _mm_stream_si64((long long *)(p), (long long)(a))
#endif
