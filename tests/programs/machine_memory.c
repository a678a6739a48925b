// Misaligned accesses, far offsets, over-aligned and dynamic stack, and narrow atomics.
#include <stdint.h>
#include <string.h>
#define CHECK(x) do { if (!(x)) return __LINE__; } while (0)
#define OPAQUE __attribute__((noinline, noipa))

struct __attribute__((packed)) odd { char pad; short h; int w; long long d; float f; double g; };
static struct odd odds[3];
OPAQUE static void fill(struct odd *p, int n) { p->h = -n; p->w = -n * 70001; p->d = -n * 0x100000001LL; p->f = n + .5f; p->g = n + .25; }
OPAQUE static double sum(struct odd *p) { return p->h + p->w + p->d + (double)p->f + p->g; }

static int far_global[50000];
OPAQUE static int touch(volatile char *p, int at) { return p[at]; }
OPAQUE static int far_frame(int a, int b, int c, int d, int e, int f, int g) {
    volatile char below[70000], above[70000];
    below[69999] = g, above[0] = e, above[69999] = a + b + c + d + f;
    far_global[49999] = touch(below, 69999);
    return far_global[49999] + touch(above, 0) + above[69999] + g;
}

OPAQUE static int sum_nine(int a, int b, int c, int d, int e, int f, int g, int h, int i) { return a + b + c + d + e + f + g + h + i; }
OPAQUE static int aligned_and_dynamic(int n) {
    _Alignas(128) volatile char fixed[3] = {1, 2, 3};
    volatile char *dynamic = __builtin_alloca(n);
    dynamic[0] = dynamic[n - 1] = 7;
    int total = sum_nine(-1, -1, -1, -1, -1, -1, -1, -1, -1);
    return (uintptr_t)fixed % 128 == 0 && (uintptr_t)dynamic % 8 == 0 ? total + dynamic[0] + dynamic[n - 1] + fixed[2] : -100;
}

static int narrow_atomics(void) {
    static _Alignas(4) signed char bytes[4];
    static _Alignas(4) short halves[2] = {0x1111, -2};
    for (int at = 0; at < 4; at++) {
        memset(bytes, 0x55, 4);
        CHECK(__atomic_exchange_n(&bytes[at], -1, __ATOMIC_SEQ_CST) == 0x55);
        CHECK(__atomic_add_fetch(&bytes[at], 3, __ATOMIC_RELAXED) == 2);
        CHECK(__atomic_fetch_nand(&bytes[at], 3, __ATOMIC_ACQ_REL) == 2);
        CHECK(!__sync_bool_compare_and_swap(&bytes[at], 2, 9) && __sync_bool_compare_and_swap(&bytes[at], -3, -9));
        for (int other = 0; other < 4; other++) CHECK(bytes[other] == (other == at ? -9 : 0x55));
    }
    CHECK(__atomic_fetch_sub(&halves[1], -3, __ATOMIC_SEQ_CST) == -2 && halves[1] == 1 && halves[0] == 0x1111);
    return 0;
}

int main(void) {
    for (int n = 0; n < 3; n++) {
        fill(&odds[n], n + 1);
        CHECK(sum(&odds[n]) == (n + 1) * (-1 - 70001 - 0x100000001LL + 2.0) + .75);
    }
    CHECK(far_frame(1, 2, 3, 4, 5, 6, 7) == 7 + 5 + 16 + 7);
    CHECK(aligned_and_dynamic(1) == 8 && aligned_and_dynamic(9001) == 8);
    return narrow_atomics();
}
