/* Alike statements on the members of a struct. */
#include "repeat.h"

struct point { float x, y, z; };

KERNEL(struct point *out, const struct point *at, const struct point *speed, int n) {
    for (int i = 0; i < n; i++) {
        out[i].x = at[i].x + speed[i].x * 0.25f;
        out[i].y = at[i].y + speed[i].y * 0.25f;
        out[i].z = at[i].z + speed[i].z * 0.25f;
    }
}

REPEAT(100000, FLOATS)
