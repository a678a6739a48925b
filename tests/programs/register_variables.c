/* A register variable that nothing has set reads as its register. */
// targets: x86_64 aarch64 mipsel mips
#include "check.h"

#ifdef __mips__
#define STACK "$29"
#define SAVED "$16"
#define SET_SAVED "li $16, 77"
#elif defined __aarch64__
#define STACK "sp"
#define SAVED "x20"
#define SET_SAVED "mov x20, 77"
#else
#define STACK "rsp"
#define SAVED "r12"
#define SET_SAVED "mov $77, %%r12"
#endif

register unsigned long stack_top __asm__(STACK);

__attribute__((noipa)) static unsigned long local_stack_pointer(void) {
    register unsigned long sp __asm__(STACK);
    __asm__ volatile("" : "+r"(sp));
    return sp;
}

__attribute__((noipa)) static long saved_register(void) {
    register long saved __asm__(SAVED);
    __asm__ volatile(SET_SAVED : : : SAVED);
    return saved;
}

int main(void) {
    volatile char here = 0;
    CHECK((unsigned long)&here - stack_top + 256 < 4096);
    CHECK((unsigned long)&here - local_stack_pointer() + 256 < 4096);
#ifndef __OPTIMIZE__
    CHECK(saved_register() == 77);
#endif
}
