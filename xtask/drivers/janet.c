/* Runs a script of calls, tables, sorting and a grammar. */
#include <stdlib.h>
#include "janet.h"

static const char script[] =
    "(defn paths [a b] (if (or (= a 0) (= b 0)) 1 (+ (paths (- a 1) b) (paths a (- b 1)))))\n"
    "(def numbers (peg/compile '(any (+ (number :d+) 1))))\n"
    "(var total 0)\n"
    "(for round 0 rounds\n"
    "  (def words (seq [i :range [0 2000]] (string \"w\" (% (* i (+ round 37)) 1009))))\n"
    "  (+= total (paths 8 8) (length (frequencies words)))\n"
    "  (+= total (sum (peg/match numbers (string/join (sort words) \" \")))))\n"
    "(print total)\n";

int main(int argc, char **argv) {
    janet_init();
    JanetTable *environment = janet_core_env(NULL);
    janet_def(environment, "rounds", janet_wrap_integer(atoi(argv[1])), NULL);
    return janet_dostring(environment, script, "script", NULL);
}
