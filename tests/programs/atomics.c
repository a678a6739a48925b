// targets: x86_64 aarch64 mipsel mips
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>

struct halves { short low, high; };

static atomic_int counter;
static _Atomic float total;
static _Atomic unsigned char small;
static _Thread_local int own = 5;

static void *count(void *unused) {
    for (int i = 0; i < 10000; i++) counter++, total += 1, small += 1, own++;
    return own == 10005 ? unused : &counter;
}

int main(void) {
    pthread_t other;
    void *fault;
    CHECK(!pthread_create(&other, 0, count, 0) && !count(0) && !pthread_join(other, &fault) && !fault);
    CHECK(counter == 20000 && total == 20000 && small == 20000 % 256);

    int expected = 1;
    CHECK(!atomic_compare_exchange_strong(&counter, &expected, 7) && expected == 20000);
    CHECK(atomic_compare_exchange_strong(&counter, &expected, 7) && (counter *= 2) == 14);
    _Atomic struct halves both = (struct halves){1, 2};
    struct halves old = atomic_exchange(&both, ((struct halves){3, 4})), now = both;
    CHECK(old.high == 2 && now.low == 3 && _Alignof(_Atomic struct halves) == 4);

    short plain = 6;
    CHECK(__sync_nand_and_fetch(&plain, 3) == ~2 && __sync_val_compare_and_swap(&plain, ~2, 1) == ~2 && plain == 1);
}
