/* The greatest magnitude. */
#include "repeat.h"

KERNEL(int *out, const int16_t *samples, const void *unused, int n) {
    int peak = 0;
    for (int i = 0; i < n; i++)
        if (abs(samples[i]) > peak) peak = abs(samples[i]);
    *out = peak;
}

REPEAT(200000, INTEGERS)
