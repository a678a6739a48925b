/* Compiles a formula in x while it runs, and prints a table of it.
 *
 *     cargo build --release
 *     planum-cc examples/embed.c -Iinclude target/release/libplanum.a -lm -o embed
 *     ./embed 'sqrt(x) + offset'
 */
#include <planum.h>
#include <stdio.h>
#include <string.h>

static double offset = 100;

int main(int argc, char **argv) {
    char source[1000];
    snprintf(source, sizeof source,
             "#include <math.h>\n"
             "extern double offset;\n"
             "double formula(double x) { return %s; }\n",
             argc > 1 ? argv[1] : "x * x");

    planum_program *program = planum_new((const char *[]){"-O2", "-lm", NULL});
    planum_define(program, "offset", &offset);
    if (planum_add(program, "formula.c", source, strlen(source)) || planum_load(program)) {
        fputs(planum_messages(program), stderr);
        planum_free(program);
        return 1;
    }
    double (*formula)(double) = (double (*)(double))planum_lookup(program, "formula");
    for (int x = 1; x <= 4; x++)
        printf("%d %g\n", x, formula(x));
    planum_free(program);
}
