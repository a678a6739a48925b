// targets: x86_64 aarch64 mipsel mips
#include "check.h"

static _Thread_local char own = 1;

/* What a garbage collector does to find the pointers that its callers hold. */
__attribute__((noipa)) static int is_on_stack(unsigned long inverse, unsigned long *top) {
    volatile unsigned long bottom = 0;
    for (volatile unsigned long *at = OPAQUE(&bottom); at < top; at++)
        if ((*at ^ inverse) == -1ul) return 1;
    return 0;
}

__attribute__((noipa)) static int collect(unsigned long inverse, unsigned long *top) {
    __builtin_unwind_init();
    return OPAQUE(is_on_stack(inverse, top));
}

__attribute__((noipa)) static int hold(unsigned long *top) {
    unsigned long held = ~OPAQUE(0x12345678ul);
    __asm__ volatile("" : "+r"(held));
    int is_found = collect(0x12345678ul, top);
    __asm__ volatile("" : : "r"(held));
    return is_found;
}

int main(void) {
    /* A program's own variables lie near the thread pointer, which MIPS moves on by 0x7000. */
    long distance = (unsigned long)&own - (unsigned long)__builtin_thread_pointer();
    CHECK(-0x8000 < distance && distance < 0x8000);
    unsigned long top;
    CHECK(hold(&top));
}
