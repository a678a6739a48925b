#include <stdio.h>

enum { SIZE = 20000 };
static unsigned char text[SIZE];

#ifndef BY_FOURS
__attribute__((noinline)) unsigned hash(void) {
    unsigned sum = 0;
    for (long i = 0; i < SIZE; i++)
        sum = sum * 31 + text[i];
    return sum;
}
#else
__attribute__((noinline)) unsigned hash(void) {
    unsigned sum = 0;
    for (long i = 0; i < SIZE; i += 4) {
        unsigned four = ((text[i] * 31 + text[i + 1]) * 31 + text[i + 2]) * 31 + text[i + 3];
        sum = sum * (31 * 31 * 31 * 31) + four;
    }
    return sum;
}
#endif

int main(void) {
    for (long i = 0; i < SIZE; i++) text[i] = i;
    printf("%u\n", hash());
}
