#ifndef __PLANUM_SETJMP_H
#define __PLANUM_SETJMP_H
typedef long jmp_buf[64];
int setjmp(jmp_buf) __attribute__((__returns_twice__));
void longjmp(jmp_buf, int) __attribute__((__noreturn__));
#define setjmp setjmp
#endif
