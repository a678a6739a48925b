// More live values than registers, moves that form cycles, every kind of switch, and tail calls.
#define CHECK(x) do { if (!(x)) return __LINE__; } while (0)
#define OPAQUE __attribute__((noinline, noipa))
#define TEN(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7) F(p##8) F(p##9)
#define FORTY(F) TEN(F, 1) TEN(F, 2) TEN(F, 3) TEN(F, 4)

OPAQUE static int same(int x) { return x; }

// Each turn passes every value on to its neighbour, with a call now and then.
OPAQUE static double rotate(int turns) {
#define DECLARE(n) int i##n = same(n); double d##n = i##n;
    FORTY(DECLARE)
    for (int turn = 0; turn < turns; turn++) {
        int i = i49, held;
        double d = d49, kept;
#define PASS(n) held = i##n, i##n = i, i = held, kept = d##n, d##n = d, d = kept;
        FORTY(PASS)
        if (turn % 3 == 1) same(turn);
    }
#define WEIGH(n) +n * (i##n + d##n)
    return FORTY(WEIGH);
}

OPAQUE static long digits(long a, long b, long c, long d, long e, long f) { return ((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f; }
OPAQUE static long shuffled(long a, long b, long c, long d, long e, long f) { return digits(b, a, d, e, c, f); }

OPAQUE static int classify(long long x) {
    switch (x) {
    case -9223372036854775807LL - 1: return 1;
    case -5 ... -2: return 2;
    case 'a': case 'e': case 'i': case 'o': case 'u': return 3;
    case 1000: return 4; case 1001: return 5; case 1003: return 6; case 1004: return 7; case 1006: return 8;
    case 0x100000000 ... 0x300000000: return 9;
    default: return 0;
    }
}

OPAQUE static int narrow(unsigned char x) {
    switch (x) { case 0: return 1; case 127: return 2; case 128: return 3; case 255: return 4; default: return 0; }
}

int main(void) {
    for (int turns = 0; turns < 45; turns += 11) {
        double expected = 0;
        for (int at = 0; at < 40; at++) expected += (10 + at) * 2 * (10 + (at + 80 - turns) % 40);
        CHECK(rotate(turns) == expected);
    }
    CHECK(shuffled(1, 2, 3, 4, 5, 6) == 214536);
    CHECK(classify(-9223372036854775807LL - 1) == 1 && classify(-5) == 2 && classify(-6) == 0 && classify(-1) == 0);
    CHECK(classify('o') == 3 && classify('p') == 0 && classify(1004) == 7 && classify(1005) == 0 && classify(1007) == 0);
    CHECK(classify(0x200000000 + 'a') == 9 && classify(0x400000000 + 1000) == 0);
    CHECK(narrow(same(0x180)) == 3 && narrow(same(-1)) == 4 && narrow(same(256)) == 1 && narrow(1) == 0);
    return 0;
}
