/* Blocks that never overlap share stack, and variables that are alive never do. */
// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <string.h>

__attribute__((noipa)) static void fill(char *bytes, int value) { memset(bytes, value, 64); }
#define ARM(n) case n: { char text[4096]; fill(text, n); if (depth < 0) goto out; break; }

/* With a place for each arm, this needs three times the usual 8 MB of stack. */
__attribute__((noipa)) static int walk(int depth) {
    switch (depth % 12) { ARM(0) ARM(1) ARM(2) ARM(3) ARM(4) ARM(5) ARM(6) ARM(7) ARM(8) ARM(9) ARM(10) ARM(11) }
out:;
    volatile int below = depth ? walk(depth - 1) : 0;
    return below + 1;
}

static void outlives_a_jump_back(void) {
    char *kept = 0;
    {
    again:
        { char earlier[64]; fill(earlier, 1); }
        if (kept) {
            CHECK(kept[9] == 2);
            return;
        }
        char later[64];
        fill(kept = later, 2);
        goto again;
    }
}

static void is_entered_by_a_jump(int which) {
    switch (which) {
        char skipped[64];
    case 1:
        fill(skipped, 3);
        { char inner[64]; fill(inner, 4); }
        CHECK(skipped[9] == 3);
    }
    goto inside;
    {
        char first[64], second[64];
    inside:
        fill(first, 5);
        fill(second, 6);
        CHECK(first[9] == 5 && second[9] == 6);
    }
}

int main(void) {
    CHECK(walk(500) == 501);
    outlives_a_jump_back();
    is_entered_by_a_jump(OPAQUE(1));
    int sum = ({ char a[64]; fill(a, 1); a[3]; }) + ({ char b[64]; fill(b, 2); b[3]; });
    CHECK(sum == 3);
}
