#include "check.h"
#include <stddef.h>
#include <string.h>

struct point { int x, y; };
struct shape { char name[4]; struct point corners[2]; union { int number; char bytes[8]; }; };
struct tail { int count; short items[]; };

static struct shape elided = {"box", 1, 2, 3, 4, 5};
static struct shape designated = {.corners[1].x = 7, 8, .bytes = "long", .number = 0};
static const short table[] = {1, 2, 300, [5] = 6, 7, [1] = 9,};
static int ranges[2][4] = {[0 ... 1][1 ... 2] = 3};
static const char *names[3] = {[0 ... 2] = "none", [1] = "one", [2] = NULL};
static struct tail tail = {3, {1, 2, 0}};
static int *inside = &ranges[1][2] - 1, *literal = (int[]){4, 5};
static const int base = 40;
static int folded = base + "abc"[1] - 'a' + (int)offsetof(struct point, y);
static long distance = &ranges[1][0] - &ranges[0][0];

static int calls;
static int next(void) { return ++calls; }

int main(void) {
    CHECK(!strcmp(elided.name, "box") && elided.corners[1].y == 4 && elided.number == 5);
    CHECK(designated.corners[1].y == 8 && designated.bytes[1] == 0);
    CHECK(sizeof table == 7 * sizeof(short) && table[1] == 9 && table[2] == 300 && table[4] == 0 && table[6] == 7);
    CHECK(ranges[0][0] == 0 && ranges[0][1] == 3 && *inside == 3 && ranges[1][3] == 0);
    CHECK(!strcmp(names[0], "none") && !strcmp(names[1], "one") && !names[2]);
    CHECK(tail.items[1] == 2 && tail.items[2] == 0 && literal[1] == 5 && folded == 45 && distance == 4);

    int once[4] = {[0 ... 2] = next()};
    CHECK(calls == 1 && once[0] == 1 && once[2] == 1 && once[3] == 0);
    struct shape replaced = {.corners[0] = {1, 2}, .corners[0] = {.y = 3}, .name = "four"};
    CHECK(replaced.corners[0].x == 0 && replaced.corners[0].y == 3 && replaced.name[3] == 'r');
    int many[24] = {1, 2, 3, 4, 5, 6, 7, 8, next(), 10, 11, 12, 13, 14, 15, 16, 17, 18};
    CHECK(many[7] == 8 && many[8] == 2 && many[17] == 18 && many[23] == 0);
    struct point p = {1, 2};
    p = (struct point){p.y, p.x};
    CHECK(p.x == 2 && p.y == 1);
}
