/* Where C leaves the order of evaluation open, it is gcc's. */
#include "check.h"

static int trail, table[4], count;
static int note(int digit) { trail = trail * 10 + digit; return digit; }
static int next(void) { return ++count; }
static void take(int a, int b, int c) { CHECK(a == 1 && b == 2 && c == 3); }
static int *place(int digit) { note(digit); return table; }

int main(void) {
    take(note(1), note(2), note(3));
#ifdef __x86_64__
    CHECK(trail == 321);
#else
    CHECK(trail == 123);
#endif
    table[count] = next();
    CHECK(table[0] == 1 && table[1] == 0);
    trail = 0;
    *place(2) = note(note(1) + 2);
    CHECK(trail == 123);
    trail = 0;
    *place(2) = note(1) + 1;
    CHECK(trail == 12);
}
