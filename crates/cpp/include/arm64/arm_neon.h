/* The types of NEON. planum declares each function when a program first names it. */
#ifndef _AARCH64_NEON_H_
#define _AARCH64_NEON_H_
#include <stdint.h>

typedef int __planum_intrinsics;

typedef __fp16 float16_t;
typedef float float32_t;
typedef double float64_t;
typedef uint8_t poly8_t;
typedef uint16_t poly16_t;
typedef uint64_t poly64_t;
__extension__ typedef unsigned __int128 poly128_t;

/* A vector, and the structs of two, three and four of them. */
#define __PLANUM_VECTOR(stem, lanes)                                                        \
    typedef stem##_t stem##x##lanes##_t                                                     \
        __attribute__((__vector_size__(lanes * sizeof(stem##_t))));                         \
    typedef struct stem##x##lanes##x2_t { stem##x##lanes##_t val[2]; } stem##x##lanes##x2_t; \
    typedef struct stem##x##lanes##x3_t { stem##x##lanes##_t val[3]; } stem##x##lanes##x3_t; \
    typedef struct stem##x##lanes##x4_t { stem##x##lanes##_t val[4]; } stem##x##lanes##x4_t;

__PLANUM_VECTOR(int8, 8)
__PLANUM_VECTOR(int8, 16)
__PLANUM_VECTOR(int16, 4)
__PLANUM_VECTOR(int16, 8)
__PLANUM_VECTOR(int32, 2)
__PLANUM_VECTOR(int32, 4)
__PLANUM_VECTOR(int64, 1)
__PLANUM_VECTOR(int64, 2)
__PLANUM_VECTOR(uint8, 8)
__PLANUM_VECTOR(uint8, 16)
__PLANUM_VECTOR(uint16, 4)
__PLANUM_VECTOR(uint16, 8)
__PLANUM_VECTOR(uint32, 2)
__PLANUM_VECTOR(uint32, 4)
__PLANUM_VECTOR(uint64, 1)
__PLANUM_VECTOR(uint64, 2)
__PLANUM_VECTOR(float16, 4)
__PLANUM_VECTOR(float16, 8)
__PLANUM_VECTOR(float32, 2)
__PLANUM_VECTOR(float32, 4)
__PLANUM_VECTOR(float64, 1)
__PLANUM_VECTOR(float64, 2)
__PLANUM_VECTOR(poly8, 8)
__PLANUM_VECTOR(poly8, 16)
__PLANUM_VECTOR(poly16, 4)
__PLANUM_VECTOR(poly16, 8)
__PLANUM_VECTOR(poly64, 1)
__PLANUM_VECTOR(poly64, 2)

#undef __PLANUM_VECTOR
#endif
