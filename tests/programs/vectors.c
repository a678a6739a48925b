#include "check.h"

typedef int ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef unsigned char bytes __attribute__((vector_size(8)));

static ints fixed = {1, 2, 3, 4};

__attribute__((noinline)) static floats halve(floats v) { return v / 2; }

_Static_assert(sizeof(struct { ints lanes; long long tail; }) == 32, "a vector is aligned to its size");

int main(void) {
    ints v = fixed * OPAQUE(10) - (ints){1};
    CHECK(v[0] == 9 && v[3] == 40 && (-v >> 1)[1] == -10);
    ints mask = v > 25;
    CHECK(mask[1] == 0 && mask[2] == -1);
    v[OPAQUE(2)] = 5;
    CHECK(halve(__builtin_convertvector(v, floats))[2] == 2.5f);
    CHECK(__builtin_shuffle(v, fixed, (ints){7, 0, 0, 0})[0] == 4 && __builtin_shuffle(v, fixed)[3] == 9);
    CHECK(__builtin_shufflevector(v, fixed, 1, 4)[1] == 1);
    bytes b = (bytes)OPAQUE(-1LL) + 2;
    CHECK(b[7] == 1 && (long long)b == 0x0101010101010101);
}
