/* Members of variable length, and Microsoft's layout of bit-fields. */
#include "check.h"
#include <stddef.h>
#include <string.h>

static void variable_members(int n) {
    struct packet { char kind; short body[n]; int sum; unsigned flag : 3; } a, b[2];
    union either { char text[n]; int number; };
    n = 100;
    CHECK(offsetof(struct packet, body) == 2 && offsetof(struct packet, sum) == 12);
    CHECK(sizeof a == 20 && sizeof b == 40 && sizeof a.body == 10 && sizeof(union either) == 8);
    memset(&a, 0, sizeof a);
    a.body[4] = 7, a.sum = 8, a.flag = 5;
    b[1] = a;
    struct packet *p = b;
    p++;
    CHECK(p->body[4] == 7 && p->sum == 8 && p->flag == 5 && p - b == 1);
}

struct __attribute__((ms_struct)) microsoft { char a : 2; int b : 3; int c : 4; short d : 1; };
struct __attribute__((gcc_struct)) usual { char a : 2; int b : 3; int c : 4; short d : 1; };

int main(void) {
    variable_members(OPAQUE(5));
#ifdef __x86_64__
    CHECK(sizeof(struct microsoft) == 12 && sizeof(struct usual) == 4);
#endif
    struct microsoft m = {1, -2, 7, -1};
    CHECK(OPAQUE(m).a == 1 && m.b == -2 && m.c == 7 && m.d == -1);
}
