/* The generic atomic builtins need no library for a struct as large as a register. */
#include "check.h"

struct pair { short index, tag; };
static _Alignas(4) struct pair head;

int main(void) {
    struct pair old = {0, 0}, new = {1, 2};
    CHECK(__atomic_compare_exchange(&head, &old, &new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    __atomic_exchange(&head, &old, &new, __ATOMIC_ACQ_REL);
    CHECK(new.index == 1 && new.tag == 2);
    __atomic_store(&head, &new, __ATOMIC_RELEASE);
    __atomic_load(&head, &old, __ATOMIC_ACQUIRE);
    CHECK(old.tag == 2);
}
