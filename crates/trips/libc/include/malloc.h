#ifndef __PLANUM_MALLOC_H
#define __PLANUM_MALLOC_H
#include <stdlib.h>
void *memalign(size_t, size_t), *valloc(size_t);
size_t malloc_usable_size(void *);
#endif
