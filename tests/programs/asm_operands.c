// Operands of inline assembly that do not simply take one register of their own kind.
// targets: x86_64 aarch64 mipsel mips
#include "check.h"

#define SEPARATE __attribute__((noipa))

#ifdef __mips__
#define STACK_POINTER "$29"
#elif defined __aarch64__
#define STACK_POINTER "sp"
#else
#define STACK_POINTER "rsp"
#endif

struct pair { short a, b; };
struct wide { int a, b; };
typedef int two_ints __attribute__((vector_size(8)));

SEPARATE static void other_kinds(float single, double number, long long whole) {
    unsigned bits;
    unsigned long long long_bits;
    struct pair pair = {3, -4};
    struct wide wide = {5, -6};
    two_ints lanes = {7, 8};
    __asm__("" : "=r"(bits) : "0"(single));
    __asm__("" : "=r"(long_bits) : "0"(number));
    CHECK(bits == 0x3fc00000 && long_bits == 0x4002000000000000);
    __asm__("" : "+r"(single), "+r"(number), "+r"(whole), "+r"(pair), "+r"(wide), "+r"(lanes));
    CHECK(single == 1.5f && number == 2.25 && whole == 0x100000002);
    CHECK(pair.a == 3 && pair.b == -4 && wide.a == 5 && wide.b == -6 && lanes[1] == 8);
    __asm__("" : "=r"(number) : "0"(0x4008000000000000));
    CHECK(number == 3);
    __asm__("" : "=r"(whole) : "0"(9));
    CHECK((int)whole == 9);
}

SEPARATE static unsigned long stack_pointer(void) {
    register unsigned long pointer __asm__(STACK_POINTER);
    __asm__ volatile("" : "=r"(pointer));
    return pointer;
}

long limbs[8] = {1, [7] = 4};

#ifdef __mips__
int getppid(void);

SEPARATE static long *after_a_call(void) {
    long *found;
    getppid();
    __asm__ volatile("la %0, limbs" : "=r"(found));
    return found;
}

SEPARATE static long *in_a_leaf(void) {
    long *found;
    __asm__ volatile("la %0, limbs" : "=r"(found));
    return found;
}

SEPARATE static void own_machine(unsigned long long whole, double number) {
    unsigned long long swapped;
    union { long long whole; int words[2]; } local = {.words = {1, 2}};
    int second, high, integer = 0x40400000;
    float single;
    __asm__("move %L0, %M1\n move %M0, %L1" : "=&r"(swapped) : "r"(whole));
    __asm__("move %0, %M1" : "=r"(high) : "r"(number));
    __asm__("lw %0, %D1" : "=r"(second) : "m"(local.whole));
    __asm__("mov.s %0, %1" : "=f"(single) : "f"(integer));
    CHECK(swapped == 0x200000001 && high == 0x40020000 && second == 2 && single == 3);
    __asm__("%(b 1f; li %0, 3; li %0, 4; 1:%)" : "=r"(second));
    __asm__("li %0, %1" : "=r"(high) : "i"(5LL));
    CHECK(second == 3 && high == 5);
    CHECK(after_a_call() == limbs && in_a_leaf() == limbs);
}
#elif defined __aarch64__
SEPARATE static void own_machine(unsigned long long whole, double number) {
    unsigned __int128 wide = (unsigned __int128)5 << 64 | 3;
    long sum, loaded, *found;
    int is_lower, zero;
    __asm__("add %0, %1, %H1" : "=r"(sum) : "r"(wide));
    __asm__("ldxr %0, %1; clrex" : "=r"(loaded) : "Q"(limbs[7]));
    __asm__("adrp %0, %1; add %0, %0, %L1" : "=r"(found) : "S"(limbs));
    CHECK(sum == 8 && loaded == 4 && found == limbs);
    __asm__("fadd %d0, %d0, %d0" : "+w"(number) : : "v8", "lr");
    __asm__("cmp %w1, %2" : "=@cclo"(is_lower) : "r"(whole), "I"(3));
    __asm__("mov %w0, %w1" : "=r"(zero) : "rZ"(0));
    CHECK(number == 4.5 && is_lower && zero == 0);
}
#else
#define MOST_REGISTERS "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"

static long saved, result = 1;

SEPARATE static long sum_of_locals(long a, long b, long c, long d, long e, long f, long stacked) {
    long large[100] = {[99] = 20}, sum;
    __asm__("mov %1, %%rax; add %2, %%rax; add %3, %%rax; add %4, %%rax; mov %%rax, %0"
            : "=m"(sum)
            : "m"(a), "m"(f), "m"(stacked), "m"(large[99])
            : "rax", "rsi", "rdi", MOST_REGISTERS);
    return sum;
}

SEPARATE static long when_registers_run_out(long a, long b, long c, long d, long e) {
    long sum;
    __asm__("mov %1, %0; add %2, %0; add %3, %0; add %4, %0; add %5, %0"
            : "=&a"(sum)
            : "rm"(a), "rm"(b), "g"(c), "g"(d), "g"(e)
            : MOST_REGISTERS);
    return sum;
}

SEPARATE static int beside_an_array(int count) {
    char buffer[count];
    buffer[0] = 1;
    __asm__ volatile("not %%r15" : : "r"(buffer) : "r15", "memory");
    return buffer[0];
}

SEPARATE static void own_machine(unsigned long long whole, double number) {
    unsigned __int128 product;
    long bits;
    __asm__("mulq %2" : "=A"(product) : "a"(whole), "r"(1ul << 62));
    __asm__("movq %1, %0" : "=x"(bits) : "r"(number));
    CHECK(product == (unsigned __int128)whole << 62 && bits == 0x4002000000000000);
    __asm__ volatile("mov %%rax, %0; xor %%eax, %%eax; mov %%rax, %1; mov %0, %%rax"
                     : "+m"(saved), "=m"(result));
    CHECK(result == 0);
    CHECK(sum_of_locals(1, 0, 0, 0, 0, 2, 4) == 27);
    CHECK(when_registers_run_out(1, 2, 4, 8, 16) == 31 && beside_an_array(3) == 1);

    two_ints lanes = {1, 2}, step = {10, 20};
    __asm__("movq %1, %%mm0; paddd %%mm0, %0; pxor %%mm0, %%mm0" : "+y"(lanes) : "ym"(step) : "mm0");
    __asm__ volatile("emms");
    __asm__("addsd %%xmm0, %0" : "+x"(number) : "Yz"(0.5));
    __asm__("add%L0 $1, %k0" : "+U"(bits));
    CHECK(lanes[0] == 11 && lanes[1] == 22 && number == 2.75 && bits == 1);

    void *volatile here = &&aligned;
    __asm__ volatile("nop");
    __asm__ volatile(".p2align 7");
aligned:
#ifndef __OPTIMIZE__
    CHECK((unsigned long)here % 128 == 0);
#endif
    CHECK(here != 0);
}
#endif

int main(void) {
    volatile char here = 0;
    other_kinds(1.5f, 2.25, 0x100000002);
    own_machine(0x100000002, 2.25);
    CHECK((unsigned long)&here - stack_pointer() < 4096);
    return 0;
}
