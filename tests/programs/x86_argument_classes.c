// targets: x86_64
/* The callees are declared with the types that show where gcc puts each argument. */
#include "check.h"

struct __attribute__((packed)) six { unsigned word; short half; };
struct twelve { struct six items[2]; };
union in_memory { double real; long double wide; long whole[2]; };

__attribute__((noipa)) static long second_register(long first, long second) { return first * 0 + (int)second; }
__attribute__((noipa)) static long first_register(long first) { return first; }

int main(void) {
    long (*volatile takes_array)(struct twelve) = (void *)second_register;
    long (*volatile takes_union)(union in_memory, long) = (void *)first_register;
    CHECK(takes_array((struct twelve){{{1, 2}, {0x30000, 4}}}) == 0x40003);
    CHECK(takes_union((union in_memory){.whole = {1, 2}}, 7) == 7);
}
