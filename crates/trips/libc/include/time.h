#ifndef __PLANUM_TIME_H
#define __PLANUM_TIME_H
#include <sys/types.h>
/* The clock counts blocks, as if each took ten nanoseconds. Local time is UTC. */
#define CLOCKS_PER_SEC ((clock_t)100000000)
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; };
clock_t clock(void);
time_t time(time_t *), mktime(struct tm *);
double difftime(time_t, time_t);
struct tm *gmtime(const time_t *), *localtime(const time_t *);
struct tm *gmtime_r(const time_t *, struct tm *), *localtime_r(const time_t *, struct tm *);
char *asctime(const struct tm *), *ctime(const time_t *);
size_t strftime(char *, size_t, const char *, const struct tm *);
#endif
