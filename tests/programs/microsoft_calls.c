/* ms_abi, against assembly that follows the convention of Windows. */
// targets: x86_64
#include "check.h"

#define MS __attribute__((ms_abi, noipa))

struct small { float x, y; };
struct odd { char bytes[3]; };
struct large { long a, b; };

/* Gives its arguments' home words, from the last, as decimal digits. */
MS long digits(long, long, long, long, long);
MS long second_in_both_banks(int, ...);
long keeps_registers(void (__attribute__((ms_abi)) *)(void));
__asm__(".pushsection .text\n"
        "digits: mov %rcx, 8(%rsp); mov %rdx, 16(%rsp); mov %r8, 24(%rsp); mov %r9, 32(%rsp)\n"
        "  xor %eax, %eax; mov $5, %ecx\n"
        "1: imul $10, %rax; add (%rsp,%rcx,8), %rax; dec %ecx; jnz 1b; ret\n"
        "second_in_both_banks: movq %xmm1, %rax; sub %rdx, %rax; ret\n"
        "keeps_registers: sub $40, %rsp; mov %rdi, %rax; mov $1, %esi; mov $2, %edi\n"
        "  movq %rsi, %xmm6; movq %rdi, %xmm15; call *%rax\n"
        "  movq %xmm6, %rax; movq %xmm15, %rdx; add %rdx, %rax; add %rsi, %rax; add %rdi, %rax\n"
        "  add $40, %rsp; ret\n"
        ".popsection");

__attribute__((noipa)) static void clobber(void) {
    __asm__ volatile("xor %%esi, %%esi; xor %%edi, %%edi; pxor %%xmm6, %%xmm6; pxor %%xmm15, %%xmm15"
                     : : : "rsi", "rdi", "xmm6", "xmm15");
}

MS static void calls_clobber(void) { clobber(); }
MS static double mix(char a, double b, float c, long d, float e, struct small f) { return a + b + c + d + e + f.y; }
MS static struct small turn(struct small s) { return (struct small){s.y, s.x}; }
MS static struct large widen(struct odd o, struct large l) { l.a += o.bytes[2]; return l; }
__attribute__((noipa)) static struct small usual(struct small s) { return s; }

int main(void) {
    CHECK(digits(1, 2, 3, 4, 5) == 54321);
    CHECK(second_in_both_banks(1, 2.5) == 0);
    CHECK(keeps_registers(calls_clobber) == 6);
    CHECK(mix(-1, 2, 3, 4, 5, (struct small){0, 6}) == 19);
    CHECK(usual(turn(usual((struct small){1, 2}))).x == 2);
    struct large l = {10, 20}, wide = widen((struct odd){{1, 2, 3}}, l);
    CHECK(wide.a == 13 && wide.b == 20 && l.a == 10);
    CHECK(!__builtin_types_compatible_p(__typeof__(clobber), __typeof__(calls_clobber)));
    return 0;
}
