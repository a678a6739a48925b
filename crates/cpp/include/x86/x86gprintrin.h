/* The intrinsics on general registers that C or one statement of assembly can say. */
#ifndef _X86GPRINTRIN_H_INCLUDED
#define _X86GPRINTRIN_H_INCLUDED
#include <mmintrin.h>

#define __pause() _mm_pause()
#define __bsfd(a) __builtin_ctz(a)
#define __bsfq(a) __builtin_ctzll(a)
#define __bsrd(a) (31 - __builtin_clz(a))
#define __bsrq(a) (63 - __builtin_clzll(a))
#define __bswapd(a) ((int)__builtin_bswap32(a))
#define __bswapq(a) ((long long)__builtin_bswap64(a))
#define __popcntd(a) __builtin_popcount(a)
#define __popcntq(a) ((long long)__builtin_popcountll(a))
#define __rdtsc() __builtin_ia32_rdtsc()
#define _bit_scan_forward(a) __bsfd(a)
#define _bit_scan_reverse(a) __bsrd(a)
#define _bswap(a) __bswapd(a)
#define _bswap64(a) __bswapq(a)
#define _popcnt32(a) __popcntd(a)
#define _popcnt64(a) __popcntq(a)
#define _rotwl(a, n) __rolw(a, n)
#define _rotwr(a, n) __rorw(a, n)
#define _rotl(a, n) __rold(a, n)
#define _rotr(a, n) __rord(a, n)
#define _lrotl(a, n) __rolq(a, n)
#define _lrotr(a, n) __rorq(a, n)
#define _rdtsc() __rdtsc()
#define _rdtscp(id) __rdtscp(id)
#define _rdpmc(counter) __rdpmc(counter)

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
#define _addcarryx_u32 _addcarry_u32
#define _addcarryx_u64 _addcarry_u64
__PLANUM_INTRINSIC unsigned long long _mulx_u64(unsigned long long __a, unsigned long long __b, unsigned long long *__high) {
    __extension__ unsigned __int128 __product = (unsigned __int128)__a * __b;
    *__high = (unsigned long long)(__product >> 64);
    return (unsigned long long)__product;
}

__PLANUM_INTRINSIC unsigned long long __rdtscp(unsigned *__id) {
    unsigned __low, __high;
    __asm__ __volatile__("rdtscp" : "=a"(__low), "=d"(__high), "=c"(*__id));
    return (unsigned long long)__high << 32 | __low;
}
__PLANUM_INTRINSIC unsigned long long __rdpmc(int __counter) {
    unsigned __low, __high;
    __asm__ __volatile__("rdpmc" : "=a"(__low), "=d"(__high) : "c"(__counter));
    return (unsigned long long)__high << 32 | __low;
}
__PLANUM_INTRINSIC unsigned long long __readeflags(void) {
    unsigned long long __flags;
    __asm__ __volatile__("pushfq; popq %0" : "=r"(__flags));
    return __flags;
}
__PLANUM_INTRINSIC void __writeeflags(unsigned long long __flags) {
    __asm__ __volatile__("pushq %0; popfq" : : "r"(__flags));
}

#define _XCR_XFEATURE_ENABLED_MASK 0
__PLANUM_INTRINSIC __attribute__((__target__("xsave"))) long long _xgetbv(unsigned __index) {
    unsigned __low, __high;
    __asm__ __volatile__("xgetbv" : "=a"(__low), "=d"(__high) : "c"(__index));
    return (long long)((unsigned long long)__high << 32 | __low);
}
__PLANUM_INTRINSIC __attribute__((__target__("xsave"))) void _xsetbv(unsigned __index, long long __bits) {
    __asm__ __volatile__("xsetbv" : : "a"((unsigned)__bits), "d"((unsigned)(__bits >> 32)), "c"(__index) : "memory");
}

#define __PLANUM_RANDOM(name, type, instruction, set) \
    __PLANUM_INTRINSIC __attribute__((__target__(set))) int name(type *__out) { \
        int __is_valid; \
        __asm__ __volatile__(instruction " %0" : "=r"(*__out), "=@ccc"(__is_valid)); \
        return __is_valid; \
    }
__PLANUM_RANDOM(_rdrand16_step, unsigned short, "rdrand", "rdrnd")
__PLANUM_RANDOM(_rdrand32_step, unsigned, "rdrand", "rdrnd")
__PLANUM_RANDOM(_rdrand64_step, unsigned long long, "rdrand", "rdrnd")
__PLANUM_RANDOM(_rdseed16_step, unsigned short, "rdseed", "rdseed")
__PLANUM_RANDOM(_rdseed32_step, unsigned, "rdseed", "rdseed")
__PLANUM_RANDOM(_rdseed64_step, unsigned long long, "rdseed", "rdseed")
#endif
