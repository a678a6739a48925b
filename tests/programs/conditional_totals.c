/* Totals that change only when a test holds, and loads that have several users. */
#include "check.h"

#define APART __attribute__((noipa))
#define TOTAL(name, type, step)                          \
    APART static type name(const int *items, long n) {   \
        type total = 5;                                  \
        for (long i = 0; i < n; i++) { int item = items[i]; step; } \
        return total;                                    \
    }

TOTAL(added, long, if (item < 4) total += item)
TOTAL(counted, int, if (item < 4) total++)
TOTAL(subtracted, long, total = item < 4 ? total : total - item)
TOTAL(reversed, long, if (item < 4) total = item - total)
TOTAL(flipped, unsigned, if (item & 1) total ^= item)
TOTAL(masked, unsigned, if (item > 6) total &= item)

APART static int chain_length(const short *next, int at) {
    int length = 0;
    while ((at = next[at & 7]) > 0) length += at;
    return length;
}

int main(void) {
    static const int items[] = {3, 9, -2, 4, 1, 7, 0, 8, 2, 6, 3};
    static const short next[] = {3, 0, 9, 5, 2, 12};
    CHECK(added(items, 11) == 12);
    CHECK(counted(items, 11) == 11);
    CHECK(subtracted(items, 11) == -29);
    CHECK(reversed(items, 9) == 3);
    CHECK(flipped(items, 11) == 10);
    CHECK(masked(items, 11) == 0);
    CHECK(chain_length(next, 0) == 31);
    return 0;
}
