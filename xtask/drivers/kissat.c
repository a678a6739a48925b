/* Solves random formulas with three literals to a clause, at the density where they are hardest. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include "kissat.h"

enum { VARIABLES = 140, CLAUSES = VARIABLES * 426 / 100 };

int main(int argc, char **argv) {
    uint32_t state = 1;
    for (int formulas = atoi(argv[1]) / 2; formulas--;) {
        kissat *solver = kissat_init();
        for (int i = 0; i < 3 * CLAUSES; i++) {
            state = state * 1664525u + 1013904223u;
            int variable = 1 + (int)(state >> 8 & 0xffff) % VARIABLES;
            kissat_add(solver, state >> 31 ? variable : -variable);
            if (i % 3 == 2) kissat_add(solver, 0);
        }
        printf("%d\n", kissat_solve(solver));
        kissat_release(solver);
    }
}
