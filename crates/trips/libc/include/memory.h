#ifndef __PLANUM_MEMORY_H
#define __PLANUM_MEMORY_H
#include <string.h>
#endif
