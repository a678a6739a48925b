/* The scalar intrinsics of Arm. planum declares __crc32*, __rbit* and __cls* when a program first
   names them. */
#ifndef _GCC_ARM_ACLE_H
#define _GCC_ARM_ACLE_H
#include <stdint.h>

typedef int __planum_intrinsics;

#define __PLANUM_INLINE static __inline__ __attribute__((__always_inline__, __unused__))

#define __PLANUM_BITS(suffix, builtin_suffix, type, bits)                                      \
    __PLANUM_INLINE type __ror##suffix(type __x, uint32_t __count) {                           \
        return __x >> __count % bits | __x << -__count % bits;                                 \
    }                                                                                          \
    __PLANUM_INLINE unsigned __clz##suffix(type __x) {                                         \
        return __x ? __builtin_clz##builtin_suffix(__x) : bits;                                \
    }                                                                                          \
    __PLANUM_INLINE type __rev##suffix(type __x) { return __builtin_bswap##bits(__x); }        \
    __PLANUM_INLINE type __rev16##suffix(type __x) {                                           \
        type __low = (type)0x00ff00ff00ff00ff;                                                 \
        return (__x & __low) << 8 | (__x >> 8 & __low);                                        \
    }

__PLANUM_BITS(, , uint32_t, 32)
__PLANUM_BITS(l, l, unsigned long, 64)
__PLANUM_BITS(ll, l, uint64_t, 64)

__PLANUM_INLINE int16_t __revsh(int16_t __x) { return (int16_t)__builtin_bswap16((uint16_t)__x); }

__PLANUM_INLINE void __nop(void) { __asm__ __volatile__("nop"); }
__PLANUM_INLINE void __yield(void) { __asm__ __volatile__("yield"); }
__PLANUM_INLINE void __wfe(void) { __asm__ __volatile__("wfe"); }
__PLANUM_INLINE void __wfi(void) { __asm__ __volatile__("wfi"); }
__PLANUM_INLINE void __sev(void) { __asm__ __volatile__("sev"); }
__PLANUM_INLINE void __sevl(void) { __asm__ __volatile__("sevl"); }

#undef __PLANUM_BITS
#undef __PLANUM_INLINE
#endif
