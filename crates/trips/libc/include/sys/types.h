#ifndef __PLANUM_SYS_TYPES_H
#define __PLANUM_SYS_TYPES_H
#include <stddef.h>
typedef long ssize_t, off_t, time_t, clock_t;
typedef unsigned mode_t;
typedef int pid_t, clockid_t;
typedef unsigned uid_t, gid_t, useconds_t;
typedef unsigned long dev_t, ino_t, nlink_t;
typedef long blksize_t, blkcnt_t, suseconds_t;
#endif
