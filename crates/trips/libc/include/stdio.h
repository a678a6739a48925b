#ifndef __PLANUM_STDIO_H
#define __PLANUM_STDIO_H
#include <stddef.h>
typedef struct __file FILE;
typedef long fpos_t;
extern FILE *stdin, *stdout, *stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr
#define EOF (-1)
#define BUFSIZ 4096
#define FILENAME_MAX 4096
#define FOPEN_MAX 16
#define L_tmpnam 40
#define TMP_MAX 10000
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
FILE *fopen(const char *, const char *), *freopen(const char *, const char *, FILE *), *fdopen(int, const char *), *tmpfile(void);
int fclose(FILE *), fflush(FILE *), fileno(FILE *), setvbuf(FILE *, char *, int, size_t);
void setbuf(FILE *, char *), rewind(FILE *), clearerr(FILE *), perror(const char *);
int remove(const char *), rename(const char *, const char *);
char *tmpnam(char *), *fgets(char *, int, FILE *);
size_t fread(void *, size_t, size_t, FILE *), fwrite(const void *, size_t, size_t, FILE *);
int fgetc(FILE *), getc(FILE *), getchar(void), ungetc(int, FILE *), feof(FILE *), ferror(FILE *);
int fputc(int, FILE *), putc(int, FILE *), putchar(int), fputs(const char *, FILE *), puts(const char *);
int fseek(FILE *, long, int), fgetpos(FILE *, fpos_t *), fsetpos(FILE *, const fpos_t *);
long ftell(FILE *);
int printf(const char *, ...), fprintf(FILE *, const char *, ...);
int sprintf(char *, const char *, ...), snprintf(char *, size_t, const char *, ...);
int vprintf(const char *, __builtin_va_list), vfprintf(FILE *, const char *, __builtin_va_list);
int vsprintf(char *, const char *, __builtin_va_list), vsnprintf(char *, size_t, const char *, __builtin_va_list);
int scanf(const char *, ...), fscanf(FILE *, const char *, ...), sscanf(const char *, const char *, ...);
int vfscanf(FILE *, const char *, __builtin_va_list), vsscanf(const char *, const char *, __builtin_va_list);
int vscanf(const char *, __builtin_va_list);
#ifndef __STRICT_ANSI__
long getline(char **, size_t *, FILE *), getdelim(char **, size_t *, int, FILE *);
#endif
#endif
