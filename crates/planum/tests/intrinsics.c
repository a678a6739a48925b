// Prints what each MMX and SSE2 intrinsic gives for awkward operands. Every compiler must print the same.
#include <stdio.h>
#include <string.h>
#include <x86intrin.h>

static union { __m128 s; __m128d d; __m128i i; __m64 m; unsigned char bytes[16]; } a, b, out;
static int count;

static void show(const char *name, const void *value, size_t size) {
    printf("%s ", name);
    while (size--) printf("%02x", ((const unsigned char *)value)[size]);
    putchar('\n');
}

#define SHOW(name, arguments) { __auto_type result = _mm_##name arguments; show(#name, &result, sizeof result); }
#define STORE(name, value) out = b; _mm_##name((void *)&out, value); show(#name, &out, 16);
#define S(name) SHOW(name, (a.s))
#define D(name) SHOW(name, (a.d))
#define I(name) SHOW(name, (a.i))
#define SS(name) SHOW(name, (a.s, b.s))
#define DD(name) SHOW(name, (a.d, b.d))
#define II(name) SHOW(name, (a.i, b.i))
#define SD(name) SHOW(name, (a.s, b.d))
#define DS(name) SHOW(name, (a.d, b.s))
#define ORDERED_S(name) if (!__builtin_isunordered(a.s[0], b.s[0])) SS(name)
#define ORDERED_D(name) if (!__builtin_isunordered(a.d[0], b.d[0])) DD(name)
#define SS_N(name) SHOW(name, (a.s, b.s, 0x9c))
#define DD_N(name) SHOW(name, (a.d, b.d, 1))
#define S_N(name) SHOW(name, (a.s, count * 77777))
#define D_N(name) SHOW(name, (a.d, -count))
#define I_N(name) SHOW(name, (a.i, 7))
#define SHIFT(name) I_N(name) SHOW(name, (a.i, count))
#define FROM_NUMBER(name) SHOW(name, (count - 9))
#define LOAD(name) SHOW(name, ((void *)&a))
#define LOAD_HALF_S(name) SHOW(name, (a.s, (void *)&b))
#define LOAD_HALF_D(name) SHOW(name, (a.d, (void *)&b))
#define STORE_S(name) STORE(name, a.s)
#define STORE_D(name) STORE(name, a.d)
#define STORE_I(name) STORE(name, a.i)
#define SET_2(name) SHOW(name, (count, 2))
#define SET_4(name) SHOW(name, (count, 2, 3, 4))
#define SET_8(name) SHOW(name, (count, 2, 3, 4, 5, 6, 7, 8))
#define SET_16(name) SHOW(name, (count, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16))

#define MM(name) SHOW(name, (a.m, b.m))
#define SHIFT_M(name) SHOW(name, (a.m, 7)) SHOW(name, (a.m, count))

static void try_halves(void) {
    MM(add_pi8) MM(add_pi16) MM(add_pi32) MM(add_si64) MM(sub_pi8) MM(sub_pi16) MM(sub_pi32) MM(sub_si64)
    MM(adds_pi8) MM(adds_pi16) MM(adds_pu8) MM(adds_pu16) MM(subs_pi8) MM(subs_pi16) MM(subs_pu8) MM(subs_pu16)
    MM(madd_pi16) MM(mulhi_pi16) MM(mulhi_pu16) MM(mullo_pi16) MM(mul_su32) MM(avg_pu8) MM(avg_pu16) MM(sad_pu8)
    MM(max_pi16) MM(max_pu8) MM(min_pi16) MM(min_pu8) MM(and_si64) MM(andnot_si64) MM(or_si64) MM(xor_si64)
    MM(cmpeq_pi8) MM(cmpeq_pi16) MM(cmpeq_pi32) MM(cmpgt_pi8) MM(cmpgt_pi16) MM(cmpgt_pi32) MM(sll_pi16) MM(sll_pi32)
    MM(sll_si64) MM(srl_pi16) MM(srl_pi32) MM(srl_si64) MM(sra_pi16) MM(sra_pi32) MM(packs_pi16) MM(packs_pi32)
    MM(packs_pu16) MM(unpacklo_pi8) MM(unpacklo_pi16) MM(unpacklo_pi32) MM(unpackhi_pi8) MM(unpackhi_pi16)
    MM(unpackhi_pi32) MM(set_epi64) MM(setr_epi64)
    SHIFT_M(slli_pi16) SHIFT_M(slli_pi32) SHIFT_M(slli_si64) SHIFT_M(srli_pi16) SHIFT_M(srli_pi32) SHIFT_M(srli_si64)
    SHIFT_M(srai_pi16) SHIFT_M(srai_pi32)
    SHOW(shuffle_pi16, (a.m, 0x9c)) SHOW(extract_pi16, (a.m, 3)) SHOW(insert_pi16, (a.m, count, 2))
    SHOW(movemask_pi8, (a.m)) SHOW(cvtsi64_si32, (a.m)) SHOW(cvtm64_si64, (a.m)) SHOW(movpi64_epi64, (a.m))
    SHOW(set1_epi64, (a.m)) SHOW(cvtpi32_pd, (a.m)) SHOW(cvtpi32_ps, (a.s, b.m)) SHOW(setzero_si64, ())
    SET_2(set_pi32) SET_2(setr_pi32) SET_4(set_pi16) SET_4(setr_pi16) SET_8(set_pi8) SET_8(setr_pi8)
    FROM_NUMBER(set1_pi8) FROM_NUMBER(set1_pi16) FROM_NUMBER(set1_pi32) FROM_NUMBER(cvtsi32_si64) FROM_NUMBER(cvtsi64_m64)
    I(movepi64_pi64) S(cvtps_pi32) S(cvttps_pi32) D(cvtpd_pi32) D(cvttpd_pi32) STORE(stream_pi, a.m)
    _mm_empty();
}

static void try_all(void) {
    SS(add_ps) SS(sub_ps) SS(mul_ps) SS(div_ps) SS(and_ps) SS(andnot_ps) SS(or_ps) SS(xor_ps) SS(add_ss) SS(sub_ss)
    SS(mul_ss) SS(div_ss) SS(min_ss) SS(max_ss) SS(min_ps) SS(max_ps) SS(unpackhi_ps) SS(unpacklo_ps) SS(move_ss)
    SS(movehl_ps) SS(movelh_ps) SS(cmpeq_ps) SS(cmplt_ps) SS(cmple_ps) SS(cmpneq_ps) SS(cmpnlt_ps) SS(cmpnle_ps)
    SS(cmpord_ps) SS(cmpunord_ps) SS(cmpeq_ss) SS(cmplt_ss) SS(cmple_ss) SS(cmpneq_ss) SS(cmpnlt_ss) SS(cmpnle_ss)
    SS(cmpord_ss) SS(cmpunord_ss) SS(cmpgt_ps) SS(cmpgt_ss) SS(cmpge_ps) SS(cmpge_ss) SS(cmpngt_ps) SS(cmpngt_ss)
    SS(cmpnge_ps) SS(cmpnge_ss)
    S(sqrt_ps) S(sqrt_ss) S(rcp_ps) S(rcp_ss) S(rsqrt_ps) S(rsqrt_ss) S(movemask_ps) S(cvtss_f32) S(cvtss_si32)
    S(cvttss_si32) S(cvtss_si64) S(cvttss_si64) S(cvtss_si64x) S(cvttss_si64x) S(cvtps_epi32) S(cvttps_epi32)
    S(cvtps_pd) S(castps_pd) S(castps_si128)
    SS_N(shuffle_ps)
    ORDERED_S(comieq_ss) ORDERED_S(comilt_ss) ORDERED_S(comile_ss) ORDERED_S(comigt_ss) ORDERED_S(comige_ss)
    ORDERED_S(comineq_ss) ORDERED_S(ucomieq_ss) ORDERED_S(ucomilt_ss) ORDERED_S(ucomile_ss) ORDERED_S(ucomigt_ss)
    ORDERED_S(ucomige_ss) ORDERED_S(ucomineq_ss)
    FROM_NUMBER(set1_ps) FROM_NUMBER(set_ps1) FROM_NUMBER(set_ss) FROM_NUMBER(set1_pd) FROM_NUMBER(set_pd1)
    FROM_NUMBER(set_sd) FROM_NUMBER(set1_epi64x) FROM_NUMBER(set1_epi32) FROM_NUMBER(set1_epi16)
    FROM_NUMBER(set1_epi8) FROM_NUMBER(cvtsi32_si128) FROM_NUMBER(cvtsi64_si128) FROM_NUMBER(cvtsi64x_si128)
    LOAD(load_ps) LOAD(loadu_ps) LOAD(load_ss) LOAD(load1_ps) LOAD(load_ps1) LOAD(loadr_ps) LOAD(load_pd)
    LOAD(loadu_pd) LOAD(load_sd) LOAD(load1_pd) LOAD(load_pd1) LOAD(loadr_pd) LOAD(load_si128) LOAD(loadu_si128)
    LOAD(loadl_epi64) LOAD(loadu_si64) LOAD(loadu_si32) LOAD(loadu_si16)
    STORE_S(store_ps) STORE_S(storeu_ps) STORE_S(store_ss) STORE_S(store1_ps) STORE_S(store_ps1) STORE_S(storer_ps)
    STORE_S(stream_ps) STORE_S(storeh_pi) STORE_S(storel_pi)
    S_N(cvtsi32_ss) S_N(cvtsi64_ss) S_N(cvtsi64x_ss)
    LOAD_HALF_S(loadh_pi) LOAD_HALF_S(loadl_pi)
    DD(add_pd) DD(sub_pd) DD(mul_pd) DD(div_pd) DD(and_pd) DD(andnot_pd) DD(or_pd) DD(xor_pd) DD(add_sd) DD(sub_sd)
    DD(mul_sd) DD(div_sd) DD(min_sd) DD(max_sd) DD(min_pd) DD(max_pd) DD(unpackhi_pd) DD(unpacklo_pd) DD(move_sd)
    DD(sqrt_sd) DD(cmpeq_pd) DD(cmplt_pd) DD(cmple_pd) DD(cmpneq_pd) DD(cmpnlt_pd) DD(cmpnle_pd) DD(cmpord_pd)
    DD(cmpunord_pd) DD(cmpeq_sd) DD(cmplt_sd) DD(cmple_sd) DD(cmpneq_sd) DD(cmpnlt_sd) DD(cmpnle_sd) DD(cmpord_sd)
    DD(cmpunord_sd) DD(cmpgt_pd) DD(cmpgt_sd) DD(cmpge_pd) DD(cmpge_sd) DD(cmpngt_pd) DD(cmpngt_sd) DD(cmpnge_pd)
    DD(cmpnge_sd)
    D(sqrt_pd) D(movemask_pd) D(cvtsd_f64) D(cvtsd_si32) D(cvttsd_si32) D(cvtsd_si64) D(cvttsd_si64) D(cvtsd_si64x)
    D(cvttsd_si64x) D(cvtpd_epi32) D(cvttpd_epi32) D(cvtpd_ps) D(castpd_ps) D(castpd_si128)
    DD_N(shuffle_pd)
    ORDERED_D(comieq_sd) ORDERED_D(comilt_sd) ORDERED_D(comile_sd) ORDERED_D(comigt_sd) ORDERED_D(comige_sd)
    ORDERED_D(comineq_sd) ORDERED_D(ucomieq_sd) ORDERED_D(ucomilt_sd) ORDERED_D(ucomile_sd) ORDERED_D(ucomigt_sd)
    ORDERED_D(ucomige_sd) ORDERED_D(ucomineq_sd)
    STORE_D(store_pd) STORE_D(storeu_pd) STORE_D(store_sd) STORE_D(store1_pd) STORE_D(store_pd1) STORE_D(storer_pd)
    STORE_D(stream_pd) STORE_D(storeh_pd) STORE_D(storel_pd)
    D_N(cvtsi32_sd) D_N(cvtsi64_sd) D_N(cvtsi64x_sd)
    I(cvtepi32_pd) I(cvtepi32_ps) I(castsi128_ps) I(castsi128_pd) I(cvtsi128_si32) I(cvtsi128_si64) I(cvtsi128_si64x)
    I(move_epi64) I(movemask_epi8)
    SD(cvtsd_ss)
    DS(cvtss_sd)
    LOAD_HALF_D(loadh_pd) LOAD_HALF_D(loadl_pd)
    SET_2(set_epi64x)
    SET_4(set_epi32) SET_4(setr_epi32)
    SET_8(set_epi16) SET_8(setr_epi16)
    SET_16(set_epi8) SET_16(setr_epi8)
    STORE_I(store_si128) STORE_I(storeu_si128) STORE_I(storel_epi64) STORE_I(storeu_si64) STORE_I(storeu_si32)
    STORE_I(storeu_si16) STORE_I(stream_si128)
    II(add_epi8) II(sub_epi8) II(add_epi16) II(sub_epi16) II(add_epi32) II(sub_epi32) II(add_epi64) II(sub_epi64)
    II(mullo_epi16) II(and_si128) II(andnot_si128) II(or_si128) II(xor_si128) II(cmpeq_epi8) II(cmplt_epi8)
    II(cmpgt_epi8) II(cmpeq_epi16) II(cmplt_epi16) II(cmpgt_epi16) II(cmpeq_epi32) II(cmplt_epi32) II(cmpgt_epi32)
    II(adds_epi8) II(adds_epi16) II(adds_epu8) II(adds_epu16) II(subs_epi8) II(subs_epi16) II(subs_epu8)
    II(subs_epu16) II(avg_epu8) II(avg_epu16) II(madd_epi16) II(mulhi_epi16) II(mulhi_epu16) II(mul_epu32)
    II(sad_epu8) II(max_epi16) II(max_epu8) II(min_epi16) II(min_epu8) II(sll_epi16) II(sll_epi32) II(sll_epi64)
    II(srl_epi16) II(srl_epi32) II(srl_epi64) II(sra_epi16) II(sra_epi32) II(packs_epi16) II(packs_epi32)
    II(packus_epi16) II(unpackhi_epi8) II(unpackhi_epi16) II(unpackhi_epi32) II(unpackhi_epi64) II(unpacklo_epi8)
    II(unpacklo_epi16) II(unpacklo_epi32) II(unpacklo_epi64)
    SHIFT(slli_epi16) SHIFT(slli_epi32) SHIFT(slli_epi64) SHIFT(srli_epi16) SHIFT(srli_epi32) SHIFT(srli_epi64)
    SHIFT(srai_epi16) SHIFT(srai_epi32)
    I_N(slli_si128) I_N(bslli_si128) I_N(srli_si128) I_N(bsrli_si128) I_N(shuffle_epi32) I_N(shufflehi_epi16)
    I_N(shufflelo_epi16) I_N(extract_epi16)
    SHOW(insert_epi16, (a.i, count, 5))
    SHOW(shuffle_epi32, (_mm_shuffle_epi32(a.i, 0x1b), _MM_SHUFFLE(0, 2, 2, 1)))
    SHOW(shuffle_ps, (_mm_shuffle_ps(a.s, b.s, 0x1b), _mm_shuffle_ps(b.s, a.s, 0x4e), 0x72))
}

int main(void) {
    static const float samples[] = {0, -0.0f, 1.5f, -2.5f, 1e20f, 3, 1e-40f, 65536.25f, __builtin_inff()};
    unsigned state = 1;
    for (count = 0; count < 70; count += 3) {
        for (int at = 0; at < 16; at++) {
            state = state * 1664525 + 1013904223;
            a.bytes[at] = state >> 24, b.bytes[at] = count & 4 ? a.bytes[at] : state >> 16;
        }
        if (count % 9 == 0) a.s = _mm_loadu_ps(samples + count % 5), b.s = _mm_setr_ps(3, samples[count % 7], 0, 2);
        if (count % 9 == 3) b.i = _mm_cvtsi32_si128(count);
        try_all();
        try_halves();
    }
    return 0;
}
