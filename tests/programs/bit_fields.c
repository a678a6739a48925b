#include "check.h"
#include <string.h>

struct plain { unsigned a : 3, b : 7, c : 12; };
struct __attribute__((packed)) tight { unsigned a : 3, b : 32; };
struct mixed { char x; int a : 20; };
struct __attribute__((packed)) nine_bytes { unsigned char a : 4; long long b : 64; };
struct neighbours { int a : 8; char b; int : 0; short c : 3; };
#pragma pack(push, 2)
struct by_pragma { char a; int b; };
#pragma pack(pop)

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define BYTES(little, big) big
#else
#define BYTES(little, big) little
#endif

static struct plain fixed = {5, 1, 0xabc};

int main(void) {
    struct tight tight = {7, OPAQUE(0x12345678)};
    struct mixed mixed = {1, OPAQUE(0x12345)};
    CHECK(!memcmp(&fixed, BYTES("\x0d\xf0\x2a\x00", "\xa0\x6a\xf0\x00"), 4));
    CHECK(!memcmp(&tight, BYTES("\xc7\xb3\xa2\x91\x00", "\xe2\x46\x8a\xcf\x00"), 5));
    CHECK(!memcmp(&mixed, BYTES("\x01\x45\x23\x01", "\x01\x12\x34\x50"), 4));
#ifdef __aarch64__
    CHECK(sizeof(struct { char a; int : 0; char b; }) == 8);
#else
    CHECK(sizeof(struct { char a; int : 0; char b; }) == 5);
#endif
    CHECK(sizeof(struct by_pragma) == 6 && sizeof(struct nine_bytes) == 9);

    struct nine_bytes wide = {9, OPAQUE(-0x123456789abcdefLL)};
    CHECK(wide.a == 9 && wide.b == -0x123456789abcdefLL);

    struct neighbours n = {-1, 2, 3};
    CHECK((n.a = OPAQUE(200)) == -56 && n.b == 2);
    CHECK(++n.c == -4);
    CHECK(fixed.a - 6 < 0);
    fixed.b -= 2;
    CHECK(fixed.a == 5 && fixed.b == 127 && fixed.c == 0xabc);
}
