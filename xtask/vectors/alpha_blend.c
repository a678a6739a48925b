/* Bytes are widened, multiplied and narrowed again. */
#include "repeat.h"

KERNEL(uint8_t *out, const uint8_t *top, const uint8_t *alpha, int n) {
    for (int i = 0; i < n; i++) out[i] = (top[i] * alpha[i] + out[i] * (255 - alpha[i]) + 128) >> 8;
}

REPEAT(400000, INTEGERS)
