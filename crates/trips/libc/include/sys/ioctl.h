#ifndef __PLANUM_SYS_IOCTL_H
#define __PLANUM_SYS_IOCTL_H
/* No request is known. */
int ioctl(int, unsigned long, ...);
#endif
