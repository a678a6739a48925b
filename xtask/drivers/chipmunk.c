/* Drops boxes and balls into a funnel. */
#include <stdio.h>
#include <stdlib.h>
#include "chipmunk/chipmunk.h"

enum { BODIES = 300, ACROSS = 20 };

int main(int argc, char **argv) {
    cpSpace *space = cpSpaceNew();
    cpSpaceSetGravity(space, cpv(0, -100));
    for (int side = -1; side <= 1; side += 2) {
        cpBody *ground = cpSpaceGetStaticBody(space);
        cpSpaceAddShape(space, cpSegmentShapeNew(ground, cpv(0, -60), cpv(400 * side, 100), 5));
    }
    cpBody *body = NULL;
    for (int i = 0; i < BODIES; i++) {
        body = cpSpaceAddBody(space, cpBodyNew(1, 20));
        cpBodySetPosition(body, cpv(i % ACROSS * 12 - 115, i / ACROSS * 12 + 10));
        cpShape *shape = i % 2 ? cpBoxShapeNew(body, 9, 9, 0) : cpCircleShapeNew(body, 5, cpvzero);
        cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.6);
    }
    for (int steps = atoi(argv[1]) * 12; steps--;) cpSpaceStep(space, 1.0 / 60);
    printf("%.3f %.3f\n", cpBodyGetPosition(body).x, cpBodyGetPosition(body).y);
}
