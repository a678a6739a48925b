/* Assembly that jumps to labels of C, and operands that only the optimizer makes constant. */
// targets: x86_64 aarch64 mipsel mips
#include "check.h"

#ifdef __mips__
#define UNLESS_ZERO(operand, label) "bnez " operand ", " label "\n\t"
#define INCREMENT(operand) "addiu " operand ", 1\n\t"
#define ADD "addiu %0, %1"
#elif defined __aarch64__
#define UNLESS_ZERO(operand, label) "tst " operand ", 0xffffffff; b.ne " label "\n\t"
#define INCREMENT(operand) "add " operand ", " operand ", 1\n\t"
#define ADD "add %0, %0, %1"
#else
#define UNLESS_ZERO(operand, label) "test " operand ", " operand "; jnz " label "\n\t"
#define INCREMENT(operand) "inc " operand "\n\t"
#define ADD "add %1, %0"
#endif

static inline __attribute__((always_inline)) int is_set(int x) {
    __asm__ goto(UNLESS_ZERO("%0", "%l[yes]") : : "r"(x) : : yes);
    return 0;
yes:
    return 1;
}

__attribute__((noipa)) static int outside(int x) { return x; }

__attribute__((noipa)) static int two_ways(int a, int b, int kept) {
    int result = kept;
    __asm__ goto(UNLESS_ZERO("%0", "%l2") UNLESS_ZERO("%1", "%l[second]") : : "r"(a), "r"(b) : : first, second);
    result = outside(100);
first:
    result += 10;
second:
    return result + kept;
}

__attribute__((noipa)) static int with_output(int x, int leaves) {
    __asm__ goto(INCREMENT("%0") UNLESS_ZERO("%1", "%l3") INCREMENT("%0") : "+&r"(x) : "r"(leaves) : : out);
    return x;
out:
    return -x;
}

__attribute__((noipa)) static int backwards(int turns) {
    int sum = 0;
again:
    sum += outside(turns--);
    __asm__ goto(UNLESS_ZERO("%0", "%l1") : : "r"(turns) : : again);
    return sum;
}

__attribute__((noipa)) static int inlined_twice(int a, int b) {
    if (is_set(a)) return outside(1);
    return is_set(b) ? outside(2) : 3;
}

#ifdef __OPTIMIZE__
static inline int plus(int x, int constant) {
    __asm__(ADD : "+r"(x) : "i"(constant));
    return outside(x) + outside(0) + outside(0);
}
#endif

int main(void) {
    CHECK(two_ways(0, 0, 1) == 111 && two_ways(1, 1, 1) == 12 && two_ways(0, 1, 1) == 2);
    CHECK(with_output(5, 0) == 7 && with_output(5, 1) == -6);
    CHECK(backwards(4) == 10);
    CHECK(inlined_twice(1, 0) == 1 && inlined_twice(0, 1) == 2 && inlined_twice(0, 0) == 3);
#ifdef __OPTIMIZE__
    int sum = plus(0, 100);
    for (int i = 0; i < 4; i++) sum = plus(sum, i);
    CHECK(sum == 106);
#endif
}
