#ifndef __PLANUM_FENV_H
#define __PLANUM_FENV_H
/* The machine always rounds to nearest, and has no exception flags. */
#define FE_TONEAREST 0
#define FE_ALL_EXCEPT 0
int fegetround(void), fesetround(int), feclearexcept(int), fetestexcept(int);
#endif
