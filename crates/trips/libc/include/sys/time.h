#ifndef __PLANUM_SYS_TIME_H
#define __PLANUM_SYS_TIME_H
#include <time.h>
struct timeval { time_t tv_sec; suseconds_t tv_usec; };
struct timezone { int tz_minuteswest, tz_dsttime; };
int gettimeofday(struct timeval *, void *), utimes(const char *, const struct timeval *);
#define timerclear(t) ((t)->tv_sec = (t)->tv_usec = 0)
#define timerisset(t) ((t)->tv_sec || (t)->tv_usec)
#define timercmp(a, b, op) ((a)->tv_sec == (b)->tv_sec ? (a)->tv_usec op (b)->tv_usec : (a)->tv_sec op (b)->tv_sec)
#define timeradd(a, b, sum) __timer_add(a, b, 1, sum)
#define timersub(a, b, difference) __timer_add(a, b, -1, difference)
void __timer_add(const struct timeval *, const struct timeval *, int, struct timeval *);
#endif
