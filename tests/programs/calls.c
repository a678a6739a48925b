#include "check.h"
#include <stdarg.h>

struct pair { float x; int y; };
struct big { long items[5]; };
struct bits { unsigned a : 5; short b; double c; };
union either { double real; long long whole; };
typedef union { int *number; char *text; } any __attribute__((transparent_union));

__attribute__((noinline)) static struct pair swap(struct pair p) { return (struct pair){p.y, p.x}; }
__attribute__((noinline)) static struct big bump(struct big b) { b.items[4]++; return b; }
__attribute__((noinline)) static double mix(struct bits b, union either e, signed char c) { return b.a + b.b + b.c + e.real + c; }
static int first_byte(any pointer) { return *pointer.text; }
static int old_style(c, f) char c; float f; { return c + f; }

static double sum(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    double total = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') total += va_arg(copy, int);
        if (*kinds == 'd') total += va_arg(copy, double);
        if (*kinds == 'p') total += va_arg(copy, struct pair).y;
        if (*kinds == 'b') total += va_arg(copy, struct big).items[4];
    }
    va_end(copy);
    va_end(list);
    return total;
}

inline int c99_inline(void) { return 1; }
extern int c99_inline(void);
int renamed(void) __asm__("the_real_name");
int the_real_name(void) { return 2; }
int aliased(void) __attribute__((alias("the_real_name")));
extern int absent(void) __attribute__((weak));
static int optional __attribute__((weakref("absent_variable")));

int main(void) {
    struct big b = {{1, 2, 3, 4, 5}};
    CHECK(swap(swap((struct pair){1, 2})).y == 2);
    CHECK(bump(bump(b)).items[4] == 7 && b.items[4] == 5);
    CHECK(mix((struct bits){1, 2, 3.5}, (union either){4}, -1) == 9.5);
    CHECK(first_byte("a") == 'a' && old_style(1, 2.5) == 3);
    CHECK(sum("idpb", (char)1, 2.5f, (struct pair){0, 3}, b) == 11.5);
    CHECK(OPAQUE(&c99_inline)() == 1 && renamed() == 2 && aliased() == 2 && !absent && !&optional);
}
