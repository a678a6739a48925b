/* With frame pointers, the builtins reach the frames of callers. */
// flags: -fno-omit-frame-pointer
// targets: x86_64
#include "check.h"

static void *address, *frame;

__attribute__((noipa)) static int inner(void) {
    address = __builtin_return_address(2);
    frame = __builtin_frame_address(2);
    return 1;
}

__attribute__((noipa)) static int middle(void) { return OPAQUE(inner()); }

__attribute__((noipa)) static void outer(void) {
    middle();
    CHECK(address == __builtin_return_address(0) && frame == __builtin_frame_address(0));
}

int main(void) { outer(); }
