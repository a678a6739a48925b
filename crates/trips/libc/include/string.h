#ifndef __PLANUM_STRING_H
#define __PLANUM_STRING_H
#include <stddef.h>
void *memcpy(void *, const void *, size_t), *mempcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t), *memchr(const void *, int, size_t);
int memcmp(const void *, const void *, size_t);
char *strcpy(char *, const char *), *stpcpy(char *, const char *), *strncpy(char *, const char *, size_t);
char *strcat(char *, const char *), *strncat(char *, const char *, size_t), *strdup(const char *);
int strcmp(const char *, const char *), strncmp(const char *, const char *, size_t), strcoll(const char *, const char *);
char *strchr(const char *, int), *strrchr(const char *, int), *strpbrk(const char *, const char *);
char *strstr(const char *, const char *), *strtok(char *, const char *), *strerror(int);
size_t strlen(const char *), strnlen(const char *, size_t), strspn(const char *, const char *), strcspn(const char *, const char *);
size_t strxfrm(char *, const char *, size_t);
#ifndef __STRICT_ANSI__
#include <strings.h>
char *strndup(const char *, size_t), *strtok_r(char *, const char *, char **), *strsep(char **, const char *);
void *memccpy(void *, const void *, int, size_t);
#endif
#endif
