/* Conversion, with a gain that a store might reach. */
#include "repeat.h"

KERNEL(float *out, const int16_t *samples, const float *gain, int n) {
    for (int i = 0; i < n; i++) out[i] = samples[i] * *gain;
}

REPEAT(400000, FLOATS)
