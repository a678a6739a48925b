#ifndef __PLANUM_FCNTL_H
#define __PLANUM_FCNTL_H
#include <sys/types.h>
#define O_RDONLY 0
#define O_WRONLY 1
#define O_RDWR 2
#define O_CREAT 0100
#define O_EXCL 0200
#define O_TRUNC 01000
#define O_APPEND 02000
#define O_ACCMODE 3
#define O_NOFOLLOW 0400000
#define O_CLOEXEC 02000000
#define F_GETFD 1
#define F_SETFD 2
#define F_GETLK 5
#define F_SETLK 6
#define F_SETLKW 7
#define FD_CLOEXEC 1
#define F_RDLCK 0
#define F_WRLCK 1
#define F_UNLCK 2
/* Each field takes a word, as the host reads it. */
struct flock { long l_type, l_whence, l_start, l_len, l_pid; };
int open(const char *, int, ...), creat(const char *, mode_t), fcntl(int, int, ...);
#endif
