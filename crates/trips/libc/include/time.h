#ifndef __PLANUM_TIME_H
#define __PLANUM_TIME_H
#include <sys/types.h>
/* The clock counts blocks, as if each took ten nanoseconds. Local time is UTC. */
#define CLOCKS_PER_SEC ((clock_t)100000000)
struct tm {
    int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday;
    /* Both are always zero. */
    __extension__ union { int tm_isdst, tm_gmtoff; };
};
struct timespec { time_t tv_sec; long tv_nsec; };
#define TIME_UTC 1
#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1
#define CLOCK_PROCESS_CPUTIME_ID 2
#define CLOCK_THREAD_CPUTIME_ID 3
#define CLOCK_MONOTONIC_RAW 4
int clock_gettime(clockid_t, struct timespec *), clock_getres(clockid_t, struct timespec *), timespec_get(struct timespec *, int);
/* Sleeping moves the clocks on, and takes no time. */
int nanosleep(const struct timespec *, struct timespec *);
time_t timegm(struct tm *);
void tzset(void);
clock_t clock(void);
time_t time(time_t *), mktime(struct tm *);
double difftime(time_t, time_t);
struct tm *gmtime(const time_t *), *localtime(const time_t *);
struct tm *gmtime_r(const time_t *, struct tm *), *localtime_r(const time_t *, struct tm *);
char *asctime(const struct tm *), *ctime(const time_t *);
size_t strftime(char *, size_t, const char *, const struct tm *);
#endif
