/* A sum that saturates. */
#include "repeat.h"

KERNEL(uint8_t *out, const uint8_t *a, const uint8_t *b, int n) {
    for (int i = 0; i < n; i++) {
        int sum = a[i] + b[i];
        out[i] = sum > 255 ? 255 : sum;
    }
}

REPEAT(1500000, INTEGERS)
