/* Jumps that leave the same scopes share their cleanups, and each keeps its own result. */
#include "check.h"

static int trail;
static void note(int *digit) { trail = trail * 10 + *digit; }
#define NOTED __attribute__((cleanup(note)))
struct pair { int a; double b; };

static struct pair returns(int which) {
    NOTED int one = 1;
    if (which == 1) return (struct pair){one, 0.5};
    NOTED int two = 2;
    if (which == 2) return (struct pair){two, 1.5};
    {
        NOTED int three = 3;
        if (which == 3) return (struct pair){three, 2.5};
        if (which == 4) goto last;
        if (which == 5) goto last;
    }
    two = 9;
last:
    return (struct pair){two, 3.5};
}

static int gives(int which, int value, int cleanups) {
    trail = 0;
    return returns(which).a == value && trail == cleanups;
}

int main(void) {
    CHECK(gives(1, 1, 1) && gives(2, 2, 21) && gives(3, 3, 321));
    CHECK(gives(4, 2, 321) && gives(5, 2, 321) && gives(6, 9, 391));
    trail = 0;
    for (int i = 1; i < 9; i++) {
        NOTED int copy = i;
        if (i == 1) continue;
        if (i == 2) continue;
        if (i == 4) break;
    }
    CHECK(trail == 1234);
}
