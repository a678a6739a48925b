/* A range test picks each byte. */
#include "repeat.h"

KERNEL(char *out, const char *text, const void *unused, int n) {
    for (int i = 0; i < n; i++) out[i] = text[i] >= 'a' && text[i] <= 'z' ? text[i] - 32 : text[i];
}

REPEAT(1500000, INTEGERS)
