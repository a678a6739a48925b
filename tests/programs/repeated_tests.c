/* A comparison that is made again after a branch may be kept in a register across it. */
// targets: x86_64 mipsel mips
#include "check.h"

__attribute__((noipa)) static int choose(unsigned a, unsigned b, int first, int second) {
    if (a < b ? second : first) {
        if (second >= 9) return first;
        __asm__ volatile("");
        return second;
    }
    return (a < b ? first : second) + 100;
}

int main(void) {
    CHECK(choose(1, 2, 5, 0) == 105 && choose(2, 1, 0, 3) == 103 && choose(2, 1, 0, 30) == 130);
    CHECK(choose(1, 2, 5, 3) == 3 && choose(2, 1, 5, 30) == 5);
}
