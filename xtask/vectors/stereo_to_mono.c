/* Interleaved loads. */
#include "repeat.h"

KERNEL(int16_t *out, const int16_t *pairs, const void *unused, int n) {
    for (int i = 0; i < n; i++) out[i] = (pairs[2 * i] + pairs[2 * i + 1]) >> 1;
}

REPEAT(300000, INTEGERS)
