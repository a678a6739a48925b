#include "check.h"
#include <limits.h>

enum wide { HUGE = 1ULL << 40 };
enum __attribute__((packed)) small { FEW = 200 };

int main(void) {
    CHECK(HAS_TYPE(int, (char)1 + (short)1));
    CHECK(HAS_TYPE(unsigned, 1 + 1u));
    CHECK(HAS_TYPE(long long, 1u + 1LL));
    CHECK(HAS_TYPE(unsigned, 0x80000000));
    CHECK(HAS_TYPE(float, 1.0f * 1LL));
    CHECK(HAS_TYPE(int, (char)1 << 1LL));
    CHECK(sizeof 2147483648 == 8 && sizeof HUGE == 8 && sizeof(enum small) == 1);
    CHECK((OPAQUE(-1) < 1u) == 0);
    CHECK((signed char)OPAQUE(200) == -56);
    CHECK((_Bool)OPAQUE(256) == 1 && (_Bool)OPAQUE(0.5) == 1);
    CHECK((unsigned char)OPAQUE(200.9) == 200);
    CHECK((double)OPAQUE(ULLONG_MAX) == 18446744073709551616.0);
    CHECK(OPAQUE(-7) / 2 == -3 && OPAQUE(-7) % 2 == -1 && OPAQUE(-7) >> 1 == -4);
    CHECK(0x1.8p1 == 3 && 0b101 == 5 && '\e' == 27 && '\377' == (char)-1);
    CHECK(sizeof u"\U0001F600" == 6 && U"é"[0] == 0xe9 && sizeof("a" L"b") == 12);

    unsigned char byte = 250;
    byte += 10.5;
    CHECK(byte == 4);
    _Bool flag = 0;
    CHECK(flag-- == 0 && flag == 1 && ++flag == 1);
    CHECK((OPAQUE(0) ?: 5) == 5 && (byte++ ?: 9) == 4 && byte == 5);
}
