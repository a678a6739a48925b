// A variadic callee rounds its pointer up, so the caller must align the stack for such an argument.
#include <stdarg.h>

struct __attribute__((aligned(64))) wide { long value; };

__attribute__((noipa)) static long last(int count, ...) {
    va_list list;
    va_start(list, count);
    return va_arg(list, struct wide).value;
}

__attribute__((noipa)) static long from_depth(int bytes) {
    volatile char *room = __builtin_alloca(bytes);
    room[0] = 1;
    return last(1, (struct wide){bytes}) + room[0];
}

int main(void) {
    for (int bytes = 16; bytes <= 64; bytes += 16)
        if (from_depth(bytes) != bytes + 1 || last(1, (struct wide){bytes}) != bytes) return 1;
    return 0;
}
