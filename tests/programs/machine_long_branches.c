// targets: x86_64 aarch64 mipsel mips
// A loop and a test that span more than a MIPS branch can reach.
#define TIMES_8(x) x x x x x x x x
#define STEP total = total * 3 + 1;
static volatile unsigned total;

__attribute__((noinline)) static void count(unsigned *calls) { ++*calls; }

int main(void) {
    unsigned calls = 0, expected = 0;
    for (volatile int turn = 0; turn < 4; turn++) {
        count(&calls);
        if (turn & 1) { TIMES_8(TIMES_8(TIMES_8(TIMES_8(STEP STEP)))) }
    }
    for (int step = 0; step < 2 * 8192; step++) expected = expected * 3 + 1;
    return total != expected || calls != 4;
}
