/* Nested functions reach the variables and labels of those around them. */
// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <stdarg.h>

__attribute__((noipa)) static int apply(int (*function)(int), int value) { return function(value); }

static int three_levels(int outer) {
    int middle(int step) {
        int inner(int times) { return outer += step * times; }
        return inner(2) + apply(inner, 1) * 0;
    }
    middle(10);
    return outer;
}

static int each_call_has_its_own(int depth, int (*above)(int)) {
    int own(int more) { return depth * 10 + more; }
    return depth ? each_call_has_its_own(depth - 1, own) + (above ? above(1) : 0) : above(2);
}

static int is_even(int n) {
    auto int odd(int);
    int calls = 0;
    int even(int n) { return calls++, n ? odd(n - 1) : 1; }
    int odd(int n) { return calls++, n ? even(n - 1) : 0; }
    int answer = even(n);
    CHECK(calls == n + 1);
    return answer;
}

static int sizes(int n) {
    int grid[n][n + 1];
    int last(void) { return grid[n - 1][n] = sizeof grid / sizeof(int); }
    return last() + grid[n - 1][n];
}

static int find(int wanted) {
    __label__ found;
    int steps = 0;
    int visit(int at) {
        if (at == wanted)
            goto found;
        steps++;
        return at < 9 ? apply(visit, at + 1) + 1 : 0;
    }
    visit(0);
    return -1;
found:
    return steps;
}

struct wide { long words[6]; };

static long all_kinds_of_argument(long base) {
    struct wide make(int count, ...) {
        va_list list;
        va_start(list, count);
        struct wide made = {{base}};
        for (int i = 1; i <= count; i++)
            made.words[i] = va_arg(list, double);
        va_end(list);
        return made;
    }
    struct wide (*volatile pointer)(int, ...) = make;
    return make(1, 2.0).words[1] + pointer(2, 3.0, 4.0).words[2] + pointer(0).words[0];
}

static void *buffer[5];
__attribute__((noinline)) static void leave(void) { __builtin_longjmp(buffer, 1); }

static int jumps_back(int n) {
    int kept = n * 3;
    if (__builtin_setjmp(buffer))
        return kept;
    kept++;
    leave();
    return 0;
}

int main(void) {
    CHECK(three_levels(1) == 31);
    CHECK(each_call_has_its_own(2, 0) == 12 + 21);
    CHECK(is_even(6) && !is_even(7));
    CHECK(sizes(OPAQUE(3)) == 24);
    CHECK(find(4) == 4 && find(20) == -1);
    CHECK(all_kinds_of_argument(100) == 106);
    CHECK(jumps_back(OPAQUE(5)) == 16);
}
