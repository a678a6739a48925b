// flags: -std=gnu2x
#include "check.h"

enum level : unsigned char { LOW = 1, HIGH = 255 };
constexpr int SIZE = 2 * 3;
[[nodiscard, gnu::noinline]] static int twice(int value, [[maybe_unused]] int) { return 2 * value; }

int main() {
    static_assert(sizeof(enum level) == 1 && SIZE == 6);
    int zeros[SIZE] = {};
    auto half = 0.5f;
    typeof_unqual(const int) changeable = 1;
    bool yes = true;
    int *none = nullptr;
    switch (changeable++) {
    case 1: yes = !none; [[fallthrough]];
    case SIZE: int declared = twice(2, 0); CHECK(declared == 4);
    }
    CHECK(yes && zeros[5] == 0 && HAS_TYPE(float, half) && HAS_TYPE(bool, true) && alignof(short) == 2);
    CHECK(0x1'e-1 == 29);
}
