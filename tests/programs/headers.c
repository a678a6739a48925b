// The compiler's own headers, beside the C library's.
#include <float.h>
#include <iso646.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

_Static_assert(INT_MAX == 2147483647 and LLONG_MIN < 0 and ULONG_MAX == (unsigned long)-1 and CHAR_MIN == ((char)-1 < 0 ? -128 : 0), "");
_Static_assert(SIZE_MAX == (size_t)-1 and INT64_C(1) << 62 > 0 and sizeof(intptr_t) == sizeof(void *), "");
_Static_assert(alignof(max_align_t) == __BIGGEST_ALIGNMENT__ and offsetof(struct { char c; int i; }, i) == 4, "");

static int sum(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    int total = va_arg(copy, int);
    while (count--) total += va_arg(list, int);
    va_end(copy);
    va_end(list);
    return total;
}

int main(void) {
    volatile double one = 1;
    if (one + DBL_EPSILON == one or one + DBL_EPSILON / 2 != one or DBL_TRUE_MIN / 2 != 0) return 1;
    if (sum(3, 1, 2, 3) != 7) return 2;

    atomic_int counter = ATOMIC_VAR_INIT(1);
    int expected = 2;
    if (atomic_fetch_add(&counter, 2) != 1 or atomic_compare_exchange_strong(&counter, &expected, 9)) return 3;
    if (expected != 3 or atomic_exchange(&counter, 5) != 3 or atomic_load(&counter) != 5) return 4;
    _Atomic float real;
    atomic_store(&real, 1.5f);
    if (atomic_load(&real) != 1.5f) return 5;
    atomic_flag flag = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&flag) or not atomic_flag_test_and_set(&flag)) return 6;

    signed char narrow;
    bool overflowed = ckd_add(&narrow, 100, 100);
    return overflowed and narrow == -56 ? 0 : 7;
}
