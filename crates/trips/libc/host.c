/* The C library for TRIPS. Its files are compiled as one unit, this one first.
   Here: the services of the host, and the start and end of a program. */
#include <assert.h>
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

long __host_time(void), __host_clock(void), __host_format_double(char *, size_t, double, int precision, int scientific);
double __host_parse_double(const char *, size_t, int single);
void *__host_grow_heap(size_t);
_Noreturn void __host_abort(void);

int errno;

static int fail(int number) { return errno = number, -1; }

typedef void (*Hook)(void);
/* The linker puts the destructors right after the constructors. */
extern const Hook __init_array_start[], __fini_array_start[], __fini_array_end[];
static Hook exit_hooks[64];
static size_t exit_hook_count;
/* Set by the first write to a stream, so that a program with none needs no stdio. */
static Hook flush_streams;

int atexit(Hook hook) {
    if (exit_hook_count == sizeof exit_hooks / sizeof *exit_hooks) return -1;
    exit_hooks[exit_hook_count++] = hook;
    return 0;
}

static size_t hooks_between(const Hook *start, const Hook *end) { return ((uintptr_t)end - (uintptr_t)start) / sizeof(Hook); }

void exit(int status) {
    while (exit_hook_count) exit_hooks[--exit_hook_count]();
    for (size_t left = hooks_between(__fini_array_start, __fini_array_end); left; left--) __fini_array_start[left - 1]();
    if (flush_streams) flush_streams();
    _exit(status);
}

void _Exit(int status) { _exit(status); }

int main(int, char **, char **);

void _start(int count, char **arguments) {
    for (size_t at = 0; at < hooks_between(__init_array_start, __fini_array_start); at++) __init_array_start[at]();
    exit(main(count, arguments, arguments + count));
}

static void (*handlers[32])(int);

void (*signal(int number, void (*handler)(int)))(int) {
    if (number < 1 || number > 31) return errno = EINVAL, SIG_ERR;
    void (*old)(int) = handlers[number];
    handlers[number] = handler;
    return old;
}

int raise(int number) {
    if (number < 1 || number > 31) return errno = EINVAL, -1;
    if (handlers[number] == SIG_DFL) _exit(128 + number);
    if (handlers[number] != SIG_IGN) handlers[number](number);
    return 0;
}

void abort(void) {
    if (handlers[SIGABRT] != SIG_DFL) raise(SIGABRT);
    __host_abort();
}

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
    abort();
}

uintptr_t __stack_chk_guard = 0x00ff0a0d7a3c91e5;

void __stack_chk_fail(void) {
    fputs("*** stack smashing detected ***\n", stderr);
    abort();
}

