/* Unoptimized code keeps its place among the assembly around it. */
// targets: x86_64 mipsel mips
// flags: -O0
#include "check.h"

__asm__(".data\n.globl before\nbefore: .long 1");
int between = 2;
__asm__(".data\n.globl after\nafter: .long 3");
int last = 4;
extern int before[], after[];

int main(void) {
    CHECK(OPAQUE((int *)before) < &between && &between < OPAQUE((int *)after) && OPAQUE((int *)after) < &last);
    void *address = &&aligned;
    __asm__ volatile("nop\n.p2align 7");
aligned:
    CHECK((unsigned long)address % 128 == 0);
}
