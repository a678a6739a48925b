/* Differences, with their signs moved to the lowest bit. */
#include "repeat.h"

KERNEL(uint32_t *out, const int32_t *values, const void *unused, int n) {
    for (int i = 1; i < n; i++) {
        int32_t step = (uint32_t)values[i] - values[i - 1];
        out[i] = (uint32_t)step << 1 ^ step >> 31;
    }
}

REPEAT(300000, INTEGERS)
