/* Below -O2 an access may alias one of any other type. A deallocator promises nothing. */
// flags: -O1
#include "check.h"

__attribute__((noipa)) static unsigned clear(unsigned *word, unsigned short *halves) {
    *word = 0x10001;
    halves[0] = halves[1] = 0;
    return *word;
}

__attribute__((noipa)) void release(int *count) { --*count; }
__attribute__((noipa, malloc(release, 1))) int *retain(int *count) { return count; }

__attribute__((noipa)) static int through_both(int *count) {
    int *same = retain(count);
    *count = 1;
    *same = 2;
    return *count;
}

int main(void) {
    unsigned word;
    int count;
    CHECK(clear(&word, (unsigned short *)&word) == 0);
    CHECK(through_both(&count) == 2);
}
