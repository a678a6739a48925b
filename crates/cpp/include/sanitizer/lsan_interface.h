/* What the leak sanitizer offers to programs. It is in liblsan, and also part of libasan. */
#ifndef SANITIZER_LSAN_INTERFACE_H
#define SANITIZER_LSAN_INTERFACE_H

#include <sanitizer/common_interface_defs.h>

void __lsan_disable(void);
void __lsan_enable(void);
void __lsan_ignore_object(const void *);
void __lsan_register_root_region(const void *, size_t);
void __lsan_unregister_root_region(const void *, size_t);
void __lsan_do_leak_check(void);
int __lsan_do_recoverable_leak_check(void);

/* A program may define these. */
int __lsan_is_turned_off(void);
const char *__lsan_default_options(void);
const char *__lsan_default_suppressions(void);

#endif
