#include <stdio.h>

/* Sums the values that are not negative, and sets the others to zero. */
__attribute__((noinline)) long clip(long *value, long *end) {
    long sum = 0;
    do {
        if (*value < 0) *value = 0;
        else sum += *value;
    } while (++value != end);
    return sum;
}

int main(void) {
    long values[] = {3, -1, 4, -1, 5};
    printf("%ld\n", clip(values, values + 5));
}
