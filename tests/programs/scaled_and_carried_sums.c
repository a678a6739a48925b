/* Sums that one instruction does with a term of theirs, and products of two steps. */
#include "check.h"

#define APART __attribute__((noipa))
typedef unsigned long long u64;

APART static unsigned scaled(unsigned a, unsigned b) { return a + (b << 2); }
APART static unsigned both_scaled(unsigned a, unsigned b) { return (a << 1) + (b << 3); }
APART static u64 scaled_and_constant(u64 a) { return (a << 3) - 5; }
APART static int three_terms(int a, int b) { return a + b + 100; }
APART static u64 plus_carry(u64 a, u64 b, u64 c) { return c + (a < b); }
APART static unsigned minus_borrow(unsigned char a, unsigned char b) { return 0u - (a > b); }
APART static int two_carries(unsigned a, unsigned b) { return (a < b) + (a < 7); }
APART static u64 products(u64 a) { return a * 10 ^ a * 45 ^ a * 72; }
APART static unsigned from_table(const unsigned char *table, unsigned char at) { return table[at + 256]; }

APART static int count_down(unsigned n) {
    int turns = 0;
    while (n--) turns += scaled(1, 0);
    return turns;
}

APART static int is_negative_after(int a, int b) {
    int difference = a - b;
    return difference < 0 ? three_terms(difference, 0) : 1;
}

int main(void) {
    static const unsigned char table[512] = {[511] = 9};
    CHECK(scaled(1, 0x40000001) == 5);
    CHECK(both_scaled(3, 5) == 46);
    CHECK(scaled_and_constant(0) == -5ull);
    CHECK(three_terms(-200, 50) == -50);
    CHECK(plus_carry(1, -1ull, -1ull) == 0);
    CHECK(plus_carry(2, 2, 8) == 8);
    CHECK(minus_borrow(200, 100) == -1u);
    CHECK(two_carries(3, 4) == 2);
    CHECK(products(1000) == (10000 ^ 45000 ^ 72000));
    CHECK(from_table(table, 255) == 9);
    CHECK(count_down(3) == 3 && count_down(0) == 0);
    CHECK(is_negative_after(1, 2) == 99 && is_negative_after(2, 2) == 1);
}
