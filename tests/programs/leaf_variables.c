/* Without optimization, the variables of a function that calls nothing live in the registers that
 * its parameters come in, and in those that other functions use for temporaries. */
#include "check.h"

static long rotate(long a, long b, long c, long d, long e, long f) {
    for (int turn = 0; turn < 2; turn++) {
        long first = a;
        a = b, b = c, c = d, d = e, e = f, f = first;
    }
    return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * f))));
}

/* Shifts and divisions need registers of their own. */
static unsigned fixed_registers(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e) {
    unsigned shifted = a << b, quotient = c / d, rest = e % b;
    return shifted + quotient + rest + a + b + c + d + e;
}

static int narrow(signed char a, unsigned char b, short c, unsigned short d, _Bool e) {
    for (unsigned char i = 250; i != 3; i++) a += 100, b += 100, c += 10000, d += 10000, e = !e;
    return a + b + c + d + e;
}

/* The indices and the update need more registers than the variables have left ready. */
static int crowded(int (*table)[3], int a, int b, int c, int d, int e) {
    int f = a + b, g = b + c, h = c + d, sum = 0;
    for (int i = 0; i < 3; i++) {
        __atomic_fetch_or(&table[i][a], 8 << i, __ATOMIC_RELAXED);
        sum += (a + 1) * ((b + 1) + (c + 1) * ((d + 1) + (e + 1) * ((f + 1) + (g + 1) * (h + table[i][a]))));
    }
    return sum;
}

static int chosen(int a, int b) { return (a > b ? a : b) + 10 * (a && b) + 100 * (a < 0 ? b ? 1 : 2 : 3); }

int main(void) {
    CHECK(rotate(OPAQUE(1), 2, 3, 4, 5, 6) == 216543);
    CHECK(fixed_registers(OPAQUE(3), 4, 50, 7, 11) == 133);
    CHECK(narrow(OPAQUE(1), 2, 3, 4, 0) == -123 + 134 + 24467 + 24468 + 1);
    int table[3][3] = {{0}};
    CHECK(crowded(table, OPAQUE(1), 2, 3, 4, 5) == 22890);
    CHECK(chosen(OPAQUE(-1), 0) == 200 && chosen(OPAQUE(5), 2) == 315);
}
