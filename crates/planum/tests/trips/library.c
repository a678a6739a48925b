// Prints the same with the TRIPS C library as with glibc.
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void farewell(void) { printf("no newline"); }
__attribute__((constructor)) static void greeting(void) { puts("first"); }

static void formats(void) {
    const double values[] = {0, -0.0, 0.5, 1.5, 1e-5, 123456.789, 9999999.5, 1e100, 5e-324, INFINITY};
    for (size_t at = 0; at < sizeof values / sizeof *values; at++) {
        double x = values[at];
        printf("%f %.0f %+12.3e %g %.14g %#G %a %.2A %010.1f|%-9g|\n", x, x, x, x, x, x, x, x, x, x);
    }
    printf("%d %5u %-5x| %#o %#X %+.3d %hhd %lld %zu %c %.2s %*s %%\n", -7, 7, 255, 8, 255, 5, 200, -1LL << 63, sizeof(long), 'c', "abc", -3, "x");
    char small[4];
    int length = snprintf(small, sizeof small, "%d", 12345);
    printf("%d %s\n", length, small);
}

static void conversions(void) {
    const char *texts[] = {"  -12x", "0x1F", "017", "1e3", "0x1.8p1", ".5e", "99999999999999999999", "-inf", "x"};
    for (size_t at = 0; at < sizeof texts / sizeof *texts; at++) {
        char *integer_end, *floating_end;
        errno = 0;
        long integer = strtol(texts[at], &integer_end, 0);
        double floating = strtod(texts[at], &floating_end);
        printf("%ld [%s] %g [%s] %d\n", integer, integer_end, floating, floating_end, errno == ERANGE);
    }
    int number, exponent, count;
    char word[8], set[8];
    double x;
    count = sscanf(" 42, -1.5e2 some abc-", "%d, %lf %7s %[a-c]", &number, &x, word, set);
    x = frexp(x, &exponent);
    printf("%d %d %g %d %s %s %a %g\n", count, number, x, exponent, word, set, ldexp(3, -1075), fmod(pow(2, 10.5), 7));
}

static void mathematics(void) {
    static volatile double values[] = {0, -0.0, 1, -2.5, 7, 0.1, 29, 1e-40, 5e-324, 1.7e308, -INFINITY};
    enum { COUNT = sizeof values / sizeof *values };
    for (int at = 0; at < COUNT * COUNT; at++) {
        double x = values[at / COUNT], y = values[at % COUNT];
        int quotient = 0;
        float whole, part = modff(x, &whole);
        double rest = remquo(x, y, &quotient), fused = fma(x, y, -x * y);
        printf("%d %g %a %a %a %a %a", ilogb(x), logb(x), whole, part, scalbln(x, (at - 60) * 37L), nextafterf(x, y), fabs(fdim(x, y)));
        printf(" %a %d %a\n", isnan(rest) ? 0 : rest, isnan(rest) ? 0 : quotient % 8, isnan(fused) ? 0 : fused);
    }
    static volatile _Complex double huge = 0x1p1023 + 0x1p1023i, tiny = 0x1p-1074 + 0x1p-1073i;
    printf("%a %a\n", __real__(huge / huge), __real__(tiny * 4 / tiny));
    static volatile float above_one = 1 + 0x1p-12f;
    printf("%a %a\n", fmaf(above_one, above_one, 0x1p-60f), fmaf(above_one, above_one, -0x1p-60f));
}

static void strings(void) {
    char list[] = "a,,b;c", *rest = list, *copy = strndup("One two three", 7), *place;
    for (char *token; (token = strsep(&rest, ",;"));) printf("[%s]", token);
    printf("%d %d ", strcasecmp(copy, "ONE TWO"), strncasecmp(copy, "onf", 3) < 0);
    printf("%td ", (char *)memccpy(list, copy, 'e', sizeof list) - list);
    for (char *token = strtok_r(copy, " ", &place); token; token = strtok_r(NULL, " ", &place)) puts(token);
}

static void files(void) {
    FILE *file = tmpfile();
    char line[16];
    for (int at = 0; at < 2000; at++) fprintf(file, "line %d\n", at);
    fseek(file, 7, SEEK_SET);
    ungetc(toupper(getc(file)), file);
    fputs(fgets(line, sizeof line, file), stdout);
    printf("%ld\n", ftell(file));
    char *whole = NULL;
    printf("%zd ", getline(&whole, &(size_t){0}, file));
    fputs(whole, stdout);
    fseek(file, -5, SEEK_END);
    size_t count = fread(line, 1, sizeof line, file);
    printf("%zu %d\n", count, feof(file) != 0);
    fclose(file);
    puts(fopen("/nowhere/at/all", "r") ? "opened" : strerror(errno));
}

static void heap(void) {
    int *items = NULL, key = 30;
    for (int count = 1; count <= 101; count++) (items = realloc(items, count * sizeof *items))[count - 1] = count * 37 % 101;
    qsort(items, 101, sizeof *items, ascending);
    void *aligned = aligned_alloc(256, 256);
    printf("%d %td %d\n", items[100], (int *)bsearch(&key, items, 101, sizeof key, ascending) - items, (int)((size_t)aligned % 256));
    free(items), free(aligned);
}

int main(int count, char **arguments) {
    static jmp_buf back;
    char text[128];
    atexit(farewell);
    formats(), conversions(), mathematics(), strings(), files(), heap();
    for (time_t when = -86400 * 400L; when < 2000000000; when += 317000123) {
        strftime(text, sizeof text, "%c %j %U %W %V %G %u %I%p", gmtime(&when));
        puts(text);
    }
    if (!setjmp(back)) longjmp(back, 0);
    printf("%d %s\n", count, arguments[1]);
}
