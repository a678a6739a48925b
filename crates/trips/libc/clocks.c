/* The clocks, which count the blocks that have run, so that a program can time itself. */
enum { BILLION = 1000000000, NANOSECONDS_A_BLOCK = BILLION / CLOCKS_PER_SEC, TICKS_A_SECOND = 100 };

static long nanoseconds_slept;

static long nanoseconds_run(void) { return __host_clock() * NANOSECONDS_A_BLOCK; }

/* The host is asked for the date only once. */
static long nanoseconds_since_1970(void) {
    static long start;
    if (!start) start = __host_time();
    return start * BILLION + nanoseconds_run() + nanoseconds_slept;
}

static struct timeval as_timeval(long nanoseconds) { return (struct timeval){nanoseconds / BILLION, nanoseconds % BILLION / 1000}; }

clock_t clock(void) { return __host_clock(); }

time_t time(time_t *to) {
    time_t now = nanoseconds_since_1970() / BILLION;
    if (to) *to = now;
    return now;
}

int clock_getres(clockid_t clock, struct timespec *step) {
    if (clock < CLOCK_REALTIME || clock > CLOCK_MONOTONIC_RAW) return fail(EINVAL);
    if (step) *step = (struct timespec){0, NANOSECONDS_A_BLOCK};
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (clock_getres(clock, NULL)) return -1;
    long count = clock == CLOCK_REALTIME ? nanoseconds_since_1970() : nanoseconds_run();
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW) count += nanoseconds_slept;
    *now = (struct timespec){count / BILLION, count % BILLION};
    return 0;
}

int timespec_get(struct timespec *now, int base) { return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, now); }

int gettimeofday(struct timeval *now, void *zone) {
    if (now) *now = as_timeval(nanoseconds_since_1970());
    if (zone) *(struct timezone *)zone = (struct timezone){0, 0};
    return 0;
}

void __timer_add(const struct timeval *a, const struct timeval *b, int sign, struct timeval *sum) {
    long microseconds = a->tv_usec + sign * b->tv_usec;
    long carry = floor_divide(microseconds, 1000000);
    *sum = (struct timeval){a->tv_sec + sign * b->tv_sec + carry, microseconds - carry * 1000000};
}

clock_t times(struct tms *spent) {
    long tick = BILLION / TICKS_A_SECOND;
    if (spent) *spent = (struct tms){.tms_utime = nanoseconds_run() / tick};
    return (nanoseconds_run() + nanoseconds_slept) / tick;
}

int getrusage(int who, struct rusage *usage) {
    if (who < RUSAGE_CHILDREN || who > RUSAGE_THREAD) return fail(EINVAL);
    *usage = (struct rusage){0};
    if (who == RUSAGE_CHILDREN) return 0;
    usage->ru_utime = as_timeval(nanoseconds_run());
    usage->ru_maxrss = (uintptr_t)__host_grow_heap(0) / 1024;
    return 0;
}

int nanosleep(const struct timespec *span, struct timespec *left) {
    if (span->tv_sec < 0 || span->tv_nsec < 0 || span->tv_nsec >= BILLION) return fail(EINVAL);
    nanoseconds_slept += span->tv_sec * BILLION + span->tv_nsec;
    return 0;
}

int usleep(useconds_t microseconds) { return nanoseconds_slept += microseconds * 1000l, 0; }
unsigned sleep(unsigned seconds) { return nanoseconds_slept += (long)seconds * BILLION, 0; }
