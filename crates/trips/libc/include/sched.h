#ifndef __PLANUM_SCHED_H
#define __PLANUM_SCHED_H
#include <time.h>
#define SCHED_OTHER 0
#define SCHED_FIFO 1
#define SCHED_RR 2
#define CPU_SETSIZE 64
struct sched_param { int sched_priority; };
typedef struct { unsigned long __bits; } cpu_set_t;
#define CPU_ZERO(set) ((void)((set)->__bits = 0))
#define CPU_SET(cpu, set) ((void)((set)->__bits |= __CPU_BIT(cpu)))
#define CPU_CLR(cpu, set) ((void)((set)->__bits &= ~__CPU_BIT(cpu)))
#define CPU_ISSET(cpu, set) (((set)->__bits & __CPU_BIT(cpu)) != 0)
#define CPU_COUNT(set) __builtin_popcountl((set)->__bits)
#define __CPU_BIT(cpu) __extension__({ unsigned __cpu = (cpu); __cpu < CPU_SETSIZE ? 1ul << __cpu : 0; })
int sched_yield(void), sched_getcpu(void), sched_get_priority_min(int), sched_get_priority_max(int);
int sched_setscheduler(pid_t, int, const struct sched_param *), sched_getscheduler(pid_t);
int sched_getaffinity(pid_t, size_t, cpu_set_t *), sched_setaffinity(pid_t, size_t, const cpu_set_t *);
#endif
