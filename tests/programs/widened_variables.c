/* Narrow variables that are used as indices and shift counts, and that only some turns change. */
#include "check.h"

#define APART __attribute__((noipa))

APART static int partition(int *middle, int low, int high) {
    while (low <= high) {
        if (middle[low] < 0) low++;
        else if (middle[high] >= 0) high--;
        else { int t = middle[low]; middle[low++] = middle[high]; middle[high--] = t; }
    }
    return low;
}

APART static long follow(const signed char *middle, signed char at, int turns) {
    long sum = 0;
    while (turns--) {
        sum = sum * 10 + at;
        if (turns % 3) at = middle[at];
    }
    return sum;
}

APART static unsigned long long shifted(unsigned long long x, int left, unsigned char right) {
    return x << (left + 1) >> (unsigned char)(right + 250);
}

int main(void) {
    int numbers[] = {4, -1, 3, -5, -9, 2, -6};
    CHECK(partition(numbers + 3, -3, 3) == 1 && numbers[3] < 0 && numbers[4] >= 0);
    static const signed char links[] = {1, 2, -2, -1, 0};
    CHECK(follow(links + 2, -2, 5) == -20000 + 1000 + 100 - 10 + 2);
    CHECK(shifted(3, 39, 10) == 3ULL << 36);
}
