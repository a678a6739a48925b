/* What is left of an initializer's values when later ones override them. */
#include "check.h"
#include <string.h>

union word { unsigned whole; unsigned char bytes[4]; };
struct pair { int x, y; };
struct holder { int before; union word w; struct pair p; char text[4]; };
static int trail;
static int note(int digit) { return trail = trail * 10 + digit; }
static int target, other;

#define BOTH(type, test, ...) do { \
        { static type v = __VA_ARGS__; CHECK(test); } \
        { type v = __VA_ARGS__; CHECK(test); } \
    } while (0)
#define HAS_BYTES(word, text) !memcmp((word).bytes, text, 4)
typedef union word words[4];
typedef struct pair pairs[4];
typedef int *pointers[4];

int main(void) {
    BOTH(struct holder, HAS_BYTES(v.w, "\1\0\0\0"), {.w.bytes[1] = 2, .w = {-1}, .w.bytes[0] = 1});
    BOTH(struct holder, HAS_BYTES(v.w, "\1\2\0\0"), {.w.bytes[1] = 2, .p.x = 1, .w.bytes[0] = 1});
    BOTH(struct holder, HAS_BYTES(v.w, "\1\0\0\0"), {.w.bytes[1] = 2, .before = 0, -1, .w.bytes[0] = 1});
    BOTH(struct holder, !strcmp(v.text, "xb"), {.text = "abc", .text[0] = 'x', .text[2] = 0});
    BOTH(struct holder, !memcmp(v.text, "a\0\0", 4), {.text[2] = 'c', .text = "a"});
    BOTH(struct holder, v.p.x == 3 && v.p.y == 0, {.p.y = 2, .p = {3}});
    BOTH(words, HAS_BYTES(v[0], "\0\0\7\0") && HAS_BYTES(v[2], "\0\0\7\0") && !v[3].whole,
         {[0].whole = -1, [2].whole = -1, [0 ... 2].bytes[2] = 7});
    BOTH(words, HAS_BYTES(v[1], "\1\0\7\0"), {[0 ... 2].bytes[2] = 7, [1].bytes[0] = 1});
    BOTH(pairs, v[0].y == 0 && v[3].x == 1, {[0].y = 5, [0 ... 3] = {1}});
    BOTH(pointers, v[0] == &target && v[1] == &other && !v[2], {[0 ... 3] = &target, [1] = &other, [2] = 0});

    struct pair known = {5, 6};
    struct holder replaced = {.p = known, .p.x = 3};
    CHECK(replaced.p.x == 3 && replaced.p.y == 0);
    pairs copies = {[0 ... 3] = known, [1].x = 3};
    CHECK(copies[0].y == 6 && copies[1].y == 0 && copies[3].y == 6);

    struct pair ordered = {.y = note(1), .x = note(2), .y = note(3)};
    CHECK(trail == 23 && ordered.x == 2);
    trail = 0;
    int shared[3] = {[0 ... 2] = note(4), [2] = 1};
    CHECK(trail == 4 && shared[0] == 4 && shared[1] == 4 && shared[2] == 1);
}
