/* Constructors and the entries of a section come in the order of their definitions, not of their first mention. */
// targets: x86_64 mipsel mips
#include "check.h"

static int started;
static void late(void);
extern const int omega;
void (*const volatile mention)(void) = late;
const int *const volatile other_mention = &omega;

__attribute__((constructor)) static void early(void) { started = started * 10 + 1; }
__attribute__((constructor)) static void late(void) { started = started * 10 + 2; }

__attribute__((section("letters"))) const int alpha = 'a';
__attribute__((section("letters"))) const int omega = 'o';

/* These bring their own flags, by which constants can be written. */
__attribute__((section("counters,\"aw\",@progbits #"), used)) static const int counter = 5;
extern int __start_counters[], __stop_counters[];

int main(void) {
    CHECK(started == 12);
    CHECK(OPAQUE((const int *)&alpha) + 1 == other_mention);
    CHECK(OPAQUE((int *)__start_counters) + 1 == __stop_counters);
    CHECK(++*(volatile int *)__start_counters == 6);
}
