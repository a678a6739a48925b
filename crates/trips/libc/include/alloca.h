#ifndef __PLANUM_ALLOCA_H
#define __PLANUM_ALLOCA_H
#define alloca(size) __builtin_alloca(size)
#endif
