/* Empty arrays and aligned typedefs change where gcc passes a struct. */
// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <stdarg.h>

struct sample { float level; int extra[0]; };
struct wide_sample { double level; int extra[0]; };
struct __attribute__((packed)) header { unsigned char type; unsigned data[0]; };
typedef struct { int value; } cell __attribute__((aligned(8)));

float level(struct sample s) { return s.level; }
double wide_level(struct wide_sample s) { return s.level; }
long length(struct header h, long value) { return value; }
int value(int first, cell c) { return c.value; }

int listed(int first, ...) {
    va_list list;
    va_start(list, first);
    cell c = va_arg(list, cell);
    va_end(list);
    return c.value;
}

int main(void) {
    cell c = {5};
    CHECK(value(1, c) == 5 && listed(1, c) == 5);
#ifdef __x86_64__
    CHECK(OPAQUE((float (*)(long, float))level)(0x40000000, 1) == 2);
    CHECK(OPAQUE((double (*)(long, double))wide_level)(0, 1) == 1);
    CHECK(OPAQUE((long (*)(long, long))length)(7, 8) == 7);
#elif defined __aarch64__
    CHECK(OPAQUE((float (*)(long, float))level)(0x40000000, 1) == 2);
    CHECK(OPAQUE((int (*)(int, int, int))value)(0, 1, 2) == 1);
#else
    CHECK(OPAQUE((int (*)(int, int, int))value)(0, 1, 2) == 2);
#endif
}
