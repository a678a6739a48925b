#ifndef __PLANUM_DLFCN_H
#define __PLANUM_DLFCN_H
#define RTLD_LOCAL 0
#define RTLD_LAZY 1
#define RTLD_NOW 2
#define RTLD_GLOBAL 0x100
/* There are no shared libraries, so these fail. */
void *dlopen(const char *, int), *dlsym(void *, const char *);
int dlclose(void *);
char *dlerror(void);
#endif
