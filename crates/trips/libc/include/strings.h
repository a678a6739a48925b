#ifndef __PLANUM_STRINGS_H
#define __PLANUM_STRINGS_H
#include <stddef.h>
int strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t);
void bzero(void *, size_t), bcopy(const void *, void *, size_t);
int bcmp(const void *, const void *, size_t), ffs(int);
#endif
