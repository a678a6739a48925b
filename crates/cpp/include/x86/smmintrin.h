/* The constants of SSE4.1 and SSE4.2. */
#ifndef _SMMINTRIN_H_INCLUDED
#define _SMMINTRIN_H_INCLUDED
#include <tmmintrin.h>

#define _MM_FROUND_TO_NEAREST_INT 0x00
#define _MM_FROUND_TO_NEG_INF 0x01
#define _MM_FROUND_TO_POS_INF 0x02
#define _MM_FROUND_TO_ZERO 0x03
#define _MM_FROUND_CUR_DIRECTION 0x04
#define _MM_FROUND_RAISE_EXC 0x00
#define _MM_FROUND_NO_EXC 0x08
#define _MM_FROUND_NINT 0x00
#define _MM_FROUND_FLOOR 0x01
#define _MM_FROUND_CEIL 0x02
#define _MM_FROUND_TRUNC 0x03
#define _MM_FROUND_RINT 0x04
#define _MM_FROUND_NEARBYINT 0x0c

#define _SIDD_UBYTE_OPS 0x00
#define _SIDD_UWORD_OPS 0x01
#define _SIDD_SBYTE_OPS 0x02
#define _SIDD_SWORD_OPS 0x03
#define _SIDD_CMP_EQUAL_ANY 0x00
#define _SIDD_CMP_RANGES 0x04
#define _SIDD_CMP_EQUAL_EACH 0x08
#define _SIDD_CMP_EQUAL_ORDERED 0x0c
#define _SIDD_POSITIVE_POLARITY 0x00
#define _SIDD_NEGATIVE_POLARITY 0x10
#define _SIDD_MASKED_POSITIVE_POLARITY 0x20
#define _SIDD_MASKED_NEGATIVE_POLARITY 0x30
#define _SIDD_LEAST_SIGNIFICANT 0x00
#define _SIDD_MOST_SIGNIFICANT 0x40
#define _SIDD_BIT_MASK 0x00
#define _SIDD_UNIT_MASK 0x40

#define _MM_MK_INSERTPS_NDX(from, to, zeroed) ((from) << 6 | (to) << 4 | (zeroed))
#define _MM_EXTRACT_FLOAT(result, a, lane) { (result) = ((__v4sf)(a))[lane]; }
#define _MM_PICK_OUT_PS(a, lane) _mm_insert_ps(_mm_setzero_ps(), (a), _MM_MK_INSERTPS_NDX(lane, 0, 0x0e))
#endif
