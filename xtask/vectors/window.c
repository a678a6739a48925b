/* One array is read backwards. */
#include "repeat.h"

KERNEL(float *out, const float *samples, const float *slope, int n) {
    for (int i = 0; i < n; i++) out[i] = samples[i] * slope[n - 1 - i];
}

REPEAT(400000, FLOATS)
