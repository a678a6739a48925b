#ifndef __PLANUM_UNISTD_H
#define __PLANUM_UNISTD_H
#include <sys/types.h>
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
ssize_t read(int, void *, size_t), write(int, const void *, size_t);
off_t lseek(int, off_t, int);
int close(int), unlink(const char *);
void _exit(int) __attribute__((__noreturn__));
#endif
