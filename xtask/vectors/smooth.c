/* Each element is read by three turns. */
#include "repeat.h"

KERNEL(uint8_t *out, const uint8_t *row, const void *unused, int n) {
    for (int i = 1; i < n - 1; i++) out[i] = (row[i - 1] + 2 * row[i] + row[i + 1] + 2) >> 2;
}

REPEAT(600000, INTEGERS)
