/* The sizes of objects whose addresses are written out are known at every level. */
#include "check.h"

struct record { char name[8]; int level; union { char a[4], b[12]; } u; char tail[4]; };
struct record record;
struct open { int length; char text[]; } filled = {1, "01234"};
#define SIZE __builtin_object_size

int main(void) {
    char local[10];
    CHECK(SIZE(local + 3, 0) == 7 && SIZE(&local[10], 2) == 0);
    CHECK(SIZE(record.name, 0) == sizeof record && SIZE(record.name, 1) == 8);
    CHECK(SIZE(&record.name[3], 1) == 5 && SIZE(&record.level, 3) == sizeof(int));
    CHECK(SIZE(record.u.a, 1) == 4 && SIZE(record.tail, 1) == 4);
    CHECK(SIZE(&filled.text, 0) == 6);
    struct record *unknown = OPAQUE(&record);
    CHECK(SIZE(unknown->name, 0) == (size_t)-1 && SIZE(unknown->name, 2) == 0);
    CHECK(SIZE(unknown->tail, 1) == (size_t)-1);
#ifdef __OPTIMIZE__
    CHECK(SIZE(unknown->name, 1) == 8 && SIZE(&unknown->name[2], 1) == 6);
    char *start = (char *)&unknown->level - __builtin_offsetof(struct record, level);
    CHECK(SIZE(start, 1) == (size_t)-1);
    /* A pointer that leaves one member and names another is bounded by the new one. */
    struct record *outer = (struct record *)((char *)&record.level - __builtin_offsetof(struct record, level));
    CHECK(SIZE(outer->name, 1) == 8);
    struct record *first = malloc(sizeof *first + 10);
    struct open *after = (struct open *)(&first->level + 1);
    CHECK(SIZE(after->text, 1) == sizeof *first + 10 - 16);
    free(first);
#endif
}
