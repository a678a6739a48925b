/* What a function finds after longjmp: its unchanged values, and its volatile variables. */
#include <setjmp.h>

#include "check.h"

static jmp_buf back;
static volatile int seed = 3;

__attribute__((noipa)) static void leave(int code) { longjmp(back, code); }
__attribute__((noipa)) static int same(int x) { return x; }

/* More values than there are registers to keep, each of which seems dead after the first return. */
__attribute__((noipa)) static int unchanged(int n) {
    int a = same(1), b = same(2), c = same(3), d = same(4), e = same(5), f = same(6);
    int g = same(7), h = same(8), i = same(9), j = same(10), k = same(11), l = same(12);
    if (setjmp(back)) return a + b + c + d + e + f + g + h + i + j + k + l;
    int m = a, o = b, p = c, q = d, r = e, s = f, t = g, u = h, v = i, w = j, x = k, y = l;
    while (n--) {
        m = same(m + o), o = same(o + p), p = same(p + q), q = same(q + r), r = same(r + s);
        s = same(s + t), t = same(t + u), u = same(u + v), v = same(v + w), w = same(w + x);
        x = same(x + y), y = same(y + m);
    }
    leave(1);
    return m;
}

__attribute__((noipa)) static int changed(void) {
    volatile int stage = 0;
    int sum = 0;
    if (setjmp(back) < 3) {
        for (int i = 0; i < 100; i++) sum += i * seed;
        leave(++stage);
    }
    return stage;
}

int main(void) {
    CHECK(unchanged(seed) == 78);
    CHECK(changed() == 3);
    return 0;
}
