/* target_clones, and the builtins that ask about the processor. */
// targets: x86_64
#include "check.h"

__attribute__((target_clones("avx2", "default", "arch=haswell", "sse4.2"))) int sum(const int *p, int n) {
    static int calls;
    int total = ++calls;
    for (int i = 0; i < n; i++)
        total += p[i];
    return total;
}

__attribute__((target_clones("popcnt,default"))) static int ones(unsigned x) {
    return x > 255 ? ones(x >> 8) + ones(x & 255) : __builtin_popcount(x);
}

int main(void) {
    int numbers[40] = {1, 2, [39] = 3};
    int (*volatile pointer)(const int *, int) = sum;
    CHECK(sum(numbers, 40) == 7 && pointer(numbers, 2) == 5 && ones(0x10307) == 6);
    __builtin_cpu_init();
    CHECK(__builtin_cpu_supports("sse2") && !(__builtin_cpu_is("intel") && __builtin_cpu_is("amd")));
    return 0;
}
