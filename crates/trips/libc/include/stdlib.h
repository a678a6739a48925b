#ifndef __PLANUM_STDLIB_H
#define __PLANUM_STDLIB_H
#include <stddef.h>
#ifndef __STRICT_ANSI__
#include <alloca.h>
#endif
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7fffffff
#define MB_CUR_MAX 1
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;
void *malloc(size_t) __attribute__((__malloc__)), *calloc(size_t, size_t) __attribute__((__malloc__));
void *realloc(void *, size_t), *aligned_alloc(size_t, size_t), free(void *);
__attribute__((__noreturn__)) void abort(void), exit(int), _Exit(int);
int atexit(void (*)(void)), system(const char *), rand(void);
void srand(unsigned);
char *getenv(const char *);
int abs(int), atoi(const char *);
long labs(long), atol(const char *), strtol(const char *, char **, int);
long long llabs(long long), atoll(const char *), strtoll(const char *, char **, int);
unsigned long strtoul(const char *, char **, int);
unsigned long long strtoull(const char *, char **, int);
double atof(const char *), strtod(const char *, char **);
float strtof(const char *, char **);
long double strtold(const char *, char **);
div_t div(int, int);
ldiv_t ldiv(long, long);
lldiv_t lldiv(long long, long long);
int posix_memalign(void **, size_t, size_t);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));
#ifndef __STRICT_ANSI__
long random(void), lrand48(void);
void srandom(unsigned), srand48(long);
double drand48(void);
#endif
#endif
