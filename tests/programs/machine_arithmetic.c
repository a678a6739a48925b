// Operations that some machine lacks, and values whose registers have dirty upper bits.
#include <stdint.h>
#define CHECK(x) do { if (!(x)) return __LINE__; } while (0)
#define HIDE(type, value) (*(volatile type *)&(type){value})

int main(void) {
    uint32_t dirty = HIDE(uint32_t, 0xabcd1280);
    CHECK(__builtin_bswap16(dirty) == 0x8012 && (int8_t)dirty >> 2 == -32 && (uint8_t)dirty / 3 == 42);
    CHECK((int16_t)(dirty >> 16) < 0 && (_Bool)(dirty & 0x100) == 0 && -(dirty > 1) == -1);

    uint64_t wide = HIDE(uint64_t, 0x8123456789abcdefull);
    for (int count = 0; count < 64; count++) {
        uint64_t left = wide, right = wide;
        int64_t signed_right = wide;
        for (int step = 0; step < count; step++) left += left, right /= 2, signed_right = (signed_right - (signed_right & 1)) / 2;
        CHECK(wide << HIDE(int, count) == left && wide >> HIDE(int, count) == right && (int64_t)wide >> HIDE(int, count) == signed_right);
    }
    CHECK(wide * wide == 0xdca5e20890f2a521ull && wide % 1000000007 == 0x8123456789abcdefull % 1000000007);
    CHECK((int64_t)wide / 1000 == (int64_t)0x8123456789abcdefull / 1000 && (wide << 7 | wide >> 57) == 0x91a2b3c4d5e6f7c0ull);
    CHECK(__builtin_popcountll(wide) == 33 && __builtin_clzll(wide >> 40) == 40 && __builtin_ctzll(wide << 37) == 37);
    CHECK(__builtin_bswap64(wide) == 0xefcdab8967452381ull && wide + 0x76543211 == 0x8123456800000000ull);
    int64_t product;
    CHECK(!__builtin_mul_overflow(HIDE(int64_t, -3037000499), HIDE(int64_t, 3037000499), &product));
    CHECK(__builtin_mul_overflow(HIDE(int64_t, -3037000500), HIDE(int64_t, 3037000500), &product));

    // Each lies just past a tie, which rounding twice would lose.
    CHECK((float)HIDE(uint64_t, 0x8000008000000001ull) == 0x1.000002p63f && (float)HIDE(int64_t, -0x4000004000000001) == -0x1.000002p62f);
    CHECK((float)HIDE(uint32_t, 0x80000081) == 0x1.000002p31f && (double)HIDE(uint32_t, 0xffffffff) == 4294967295.0);
    CHECK((uint32_t)HIDE(double, 4e9) == 4000000000u && (uint64_t)HIDE(double, 1e19) == 10000000000000000000ull);
    CHECK((uint64_t)HIDE(long double, 1e19L) == 10000000000000000000ull && (int)HIDE(long double, -2.9L) == -2);

    double nan = HIDE(double, 0.0) / HIDE(double, 0.0), one = HIDE(double, 1.0);
    CHECK(nan != nan && !(nan == nan) && !(nan < one) && !(nan >= one) && !__builtin_islessgreater(nan, one));
    CHECK((nan < one ? nan : one) == 1 && __builtin_isnan(one < nan ? one : nan) && __builtin_isunordered(one, nan));
    CHECK(!__builtin_signbit(-nan) != !__builtin_signbit(nan) && !__builtin_signbit(__builtin_fabs(-nan)));
    return 0;
}
