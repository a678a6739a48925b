/* A total that is wider than its terms. */
#include "repeat.h"

KERNEL(uint32_t *out, const uint8_t *a, const uint8_t *b, int n) {
    uint32_t total = 0;
    for (int i = 0; i < n; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
    *out = total;
}

REPEAT(600000, INTEGERS)
