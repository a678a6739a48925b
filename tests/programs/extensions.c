/* Corners of gcc's extensions. */
#include "check.h"

typedef int Signed __attribute__((vector_size(16)));
typedef unsigned Unsigned __attribute__((vector_size(16)));

/* An attribute before a `*` is about what is pointed to. */
static void (__attribute__((noreturn)) *handler(void))(int) { return exit; }
struct aligned_target { char c; int *__attribute__((aligned(32))) *p; };

static int kept_by_alloca(int length) {
    char *kept;
    {
        volatile char array[length];
        array[0] = 1;
        kept = __builtin_alloca(16);
        kept[0] = 7;
    }
    volatile char later[length + 256];
    for (int i = 0; i < length + 256; i++) later[i] = 0;
    return kept[0];
}

static int jumps_from_third_clause(void) {
    for (int i = 0;; ({ if (i++) goto back; })) {
        continue;
    back:
        return i;
    }
}

int main(void) {
    CHECK(jumps_from_third_clause() == 2);
    CHECK(handler() == exit);
    CHECK(sizeof(struct aligned_target) == 2 * sizeof(void *));
    CHECK(kept_by_alloca(OPAQUE(8)) == 7);

    const int five = 5;
    static int six = five + 1;
    CHECK(six == 6);

    struct { unsigned bits : 3; } small = {1};
    CHECK(({ small.bits; }) - 2 < 0);

    Signed minus_one = {-1};
    Unsigned one = {1};
    CHECK((minus_one > one)[0] && (one < minus_one)[0]);

#ifdef __x86_64__
    unsigned long long before = __builtin_ia32_rdtsc();
    __builtin_ia32_pause();
    __builtin_ia32_lfence();
    CHECK(__builtin_ia32_rdtsc() != before);
    CHECK(__builtin_cpu_supports("sse2") && __builtin_cpu_supports("cmpxchg8b"));
#endif
    return 0;
}
