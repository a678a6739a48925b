/* Interleaved stores. */
#include "repeat.h"

KERNEL(float *out, const float *left, const float *right, int n) {
    for (int i = 0; i < n; i++) {
        out[2 * i] = left[i] + right[i];
        out[2 * i + 1] = left[i] - right[i];
    }
}

REPEAT(300000, FLOATS)
