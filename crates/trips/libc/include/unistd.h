#ifndef __PLANUM_UNISTD_H
#define __PLANUM_UNISTD_H
#include <getopt.h>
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
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
#define _SC_CLK_TCK 2
#define _SC_PAGESIZE 30
#define _SC_PAGE_SIZE _SC_PAGESIZE
#define _SC_NPROCESSORS_CONF 83
#define _SC_NPROCESSORS_ONLN 84
ssize_t pread(int, void *, size_t, off_t), pwrite(int, const void *, size_t, off_t), readlink(const char *, char *, size_t);
int access(const char *, int), ftruncate(int, off_t), fsync(int), fdatasync(int), rmdir(const char *), isatty(int);
int fchown(int, uid_t, gid_t), getpagesize(void), usleep(useconds_t);
char *getcwd(char *, size_t);
long sysconf(int);
unsigned sleep(unsigned);
/* There is one process, whose user is nobody. */
pid_t getpid(void), fork(void);
uid_t getuid(void), geteuid(void);
int pipe(int[2]);
#endif
