#include "check.h"

/* Dead code names no symbol, even without optimization. */
void defined_nowhere(void);
static inline void never_used(void) { defined_nowhere(); }

static int copy_count(int count) {
    int done = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
        do {
        case 0: done++;
        case 2: done++;
        case 1: done++;
        } while (--rounds > 0);
    }
    return done;
}

static int classify(unsigned value) {
    switch (value) {
    case 1 ... 9: return 1;
    case 0x7fffffff ... 0x80000001: return 2;
    default: return 3;
    }
}

static int interpret(const unsigned char *code) {
    static void *const handlers[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *handlers[*code++];
add:
    value++;
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
stop:
    return value;
}

static int trail;
static void leave(int *digit) { trail = trail * 10 + *digit; }

static int scopes(void) {
    int outer __attribute__((cleanup(leave))) = 1;
    for (;;) {
        int inner __attribute__((cleanup(leave))) = 2;
        break;
    }
    {
        int skipped __attribute__((cleanup(leave))) = 3;
        goto out;
    }
out:
    return trail;
}

#define FIRST_ODD(list) ({ __label__ found; int i = 0; for (;; i++) if (list[i] & 1) goto found; found: i; })

int main(void) {
    if (0) defined_nowhere();
    sizeof(int) == 1 ? defined_nowhere() : (void)0;
    switch (sizeof(char)) { case 2: defined_nowhere(); }
    while (OPAQUE(1) && 0) defined_nowhere();
    CHECK(copy_count(OPAQUE(7)) == 7);
    CHECK(classify(OPAQUE(9)) == 1 && classify(OPAQUE(0x80000000)) == 2 && classify(OPAQUE(10)) == 3);
    CHECK(interpret((const unsigned char *)"\1\2\2\1") == 5);
    CHECK(scopes() == 23 && trail == 231);
    int list[] = {2, 4, 5};
    CHECK(FIRST_ODD(list) + FIRST_ODD(list) == 4);
}
