#include "check.h"

static int trace(int n, int matrix[n][n]) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += matrix[i][i];
    return sum;
}

int main(void) {
    int n = OPAQUE(3);
    typedef int row[n++];
    row matrix[3];
    CHECK(n == 4 && sizeof(row) == 3 * sizeof(int) && sizeof matrix == 9 * sizeof(int));
    for (int i = 0; i < 9; i++) matrix[i / 3][i % 3] = i;
    CHECK(trace(3, matrix) == 12);
    row *last = matrix + 2;
    CHECK(last - matrix == 2 && (*--last)[0] == 3);
    CHECK(sizeof(char[n][2]) == 8 && sizeof *(char (*)[n++])0 == 4 && n == 5);

    /* Each round gives its memory back, by the end of the block or by a jump. */
    char *first = 0;
    for (int round = 0; round < 100; round++) {
        char buffer[n * 1000];
        first = first ? first : buffer;
        CHECK((unsigned long)OPAQUE(first) == (unsigned long)buffer);
        if (round & 1) continue;
    }
}
