/* Under trapv, signed overflow ends the program by abort, and nothing else does. */
// targets: x86_64 aarch64 mipsel mips
#pragma GCC optimize "trapv"
#include "check.h"
#include <limits.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf landing;
static volatile long long result;
static void caught(int signal) { siglongjmp(landing, 1); }
#define ABORTS(...) ({ volatile int aborted = 1; if (!sigsetjmp(landing, 1)) { result = (__VA_ARGS__); aborted = 0; } aborted; })

int main(void) {
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = caught}, 0);
    CHECK(ABORTS(OPAQUE(INT_MAX) + 1) && ABORTS(OPAQUE(INT_MIN) - 1) && ABORTS(-OPAQUE(INT_MIN)));
    CHECK(ABORTS(OPAQUE(LLONG_MAX) * 2) && ABORTS(OPAQUE(65536) * OPAQUE(65536)));
    CHECK(!ABORTS(OPAQUE(INT_MAX) - 1) && !ABORTS(OPAQUE(UINT_MAX) + 1));
}
