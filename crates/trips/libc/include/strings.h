#ifndef __PLANUM_STRINGS_H
#define __PLANUM_STRINGS_H
#include <stddef.h>
int strcasecmp(const char *, const char *), strncasecmp(const char *, const char *, size_t);
#endif
