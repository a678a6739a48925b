#ifndef __PLANUM_SYS_TYPES_H
#define __PLANUM_SYS_TYPES_H
#include <stddef.h>
typedef long ssize_t, off_t, time_t, clock_t;
typedef unsigned mode_t;
#endif
