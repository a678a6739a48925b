/* Under -fexceptions, cleanups run as a thread is unwound. */
// targets: x86_64 aarch64 mipsel mips
// flags: -fexceptions -pthread
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static long order;
static void note(int *digit) { order = order * 10 + *digit; }
static void handler(void *digit) { note(digit); }
#define NOTED __attribute__((cleanup(note)))

__attribute__((noipa)) static int leave_at(int step, int now) {
    if (step == now)
        pthread_exit(0);
    return now;
}

static inline int inner(int step) {
    NOTED int first = 1;
    leave_at(step, 1);
    first = 2;
    NOTED int second = leave_at(step, 2) + 1;
    return leave_at(step, 3);
}

static void *work(void *argument) {
    int step = (long)argument, last = 9;
    NOTED int outer = 4;
    pthread_cleanup_push(handler, &last);
    for (int i = 0; i < 2; i++)
        outer += leave_at(step, 10 + i) - 9;
    inner(step);
    pthread_cleanup_pop(0);
    return 0;
}

static void *sleep_for_ever(void *unused) {
    NOTED int digit = 6;
    for (;;)
        pause();
}

static long order_after(long step) {
    pthread_t thread;
    order = 0;
    pthread_create(&thread, 0, step ? work : sleep_for_ever, (void *)step);
    if (!step)
        pthread_cancel(thread);
    pthread_join(thread, 0);
    return order;
}

int main(void) {
    CHECK(order_after(10) == 94);
    CHECK(order_after(11) == 95);
    CHECK(order_after(1) == 197);
    CHECK(order_after(2) == 297);
    CHECK(order_after(3) == 3297);
    CHECK(order_after(-1) == 327);
    CHECK(order_after(0) == 6);
}
