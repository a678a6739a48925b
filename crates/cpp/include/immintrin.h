/* Every intrinsic that planum has: those of MMX and SSE2, and those that need no extension. */
#ifndef _IMMINTRIN_H_INCLUDED
#define _IMMINTRIN_H_INCLUDED
#include <mmintrin.h>

__PLANUM_INTRINSIC unsigned long long __rdtsc(void) {
    unsigned __low, __high;
    __asm__ __volatile__("rdtsc" : "=a"(__low), "=d"(__high));
    return (unsigned long long)__high << 32 | __low;
}
#define _rdtsc() __rdtsc()
#define __pause() _mm_pause()
#define _bit_scan_forward(a) __builtin_ctz(a)
#define _bit_scan_reverse(a) (31 - __builtin_clz(a))
#define _bswap(a) ((int)__builtin_bswap32(a))
#define _bswap64(a) ((long long)__builtin_bswap64(a))
#define _popcnt32(a) __builtin_popcount(a)
#define _popcnt64(a) ((long long)__builtin_popcountll(a))
__PLANUM_INTRINSIC unsigned short _rotwl(unsigned short __a, int __n) { return __a << (__n & 15) | __a >> (-__n & 15); }
__PLANUM_INTRINSIC unsigned short _rotwr(unsigned short __a, int __n) { return __a >> (__n & 15) | __a << (-__n & 15); }
__PLANUM_INTRINSIC unsigned _rotl(unsigned __a, int __n) { return __a << (__n & 31) | __a >> (-__n & 31); }
__PLANUM_INTRINSIC unsigned _rotr(unsigned __a, int __n) { return __a >> (__n & 31) | __a << (-__n & 31); }
__PLANUM_INTRINSIC unsigned long long _lrotl(unsigned long long __a, int __n) { return __a << (__n & 63) | __a >> (-__n & 63); }
__PLANUM_INTRINSIC unsigned long long _lrotr(unsigned long long __a, int __n) { return __a >> (__n & 63) | __a << (-__n & 63); }
__PLANUM_INTRINSIC unsigned char _addcarry_u32(unsigned char __carry, unsigned __a, unsigned __b, unsigned *__out) {
    int __first = __builtin_add_overflow(__a, __b, &__a);
    return __first | __builtin_add_overflow(__a, (unsigned)(__carry != 0), __out);
}
__PLANUM_INTRINSIC unsigned char _addcarry_u64(unsigned char __carry, unsigned long long __a, unsigned long long __b, unsigned long long *__out) {
    int __first = __builtin_add_overflow(__a, __b, &__a);
    return __first | __builtin_add_overflow(__a, (unsigned long long)(__carry != 0), __out);
}
__PLANUM_INTRINSIC unsigned char _subborrow_u32(unsigned char __carry, unsigned __a, unsigned __b, unsigned *__out) {
    int __first = __builtin_sub_overflow(__a, __b, &__a);
    return __first | __builtin_sub_overflow(__a, (unsigned)(__carry != 0), __out);
}
__PLANUM_INTRINSIC unsigned char _subborrow_u64(unsigned char __carry, unsigned long long __a, unsigned long long __b, unsigned long long *__out) {
    int __first = __builtin_sub_overflow(__a, __b, &__a);
    return __first | __builtin_sub_overflow(__a, (unsigned long long)(__carry != 0), __out);
}
#endif
