/* The rest of <stdlib.h>, less the conversions. */
char *getenv(const char *name) { return NULL; }

/* There is no command processor. */
int system(const char *command) { return command ? (errno = ENOSYS, -1) : 0; }

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return labs(x); }
div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }
intmax_t imaxabs(intmax_t x) { return labs(x); }
imaxdiv_t imaxdiv(intmax_t a, intmax_t b) { return (imaxdiv_t){a / b, a % b}; }

static unsigned long random_state = 1;
void srand(unsigned seed) { random_state = seed; }
int rand(void) { return (random_state = random_state * 6364136223846793005ul + 1442695040888963407ul) >> 33; }

void srandom(unsigned seed) { srand(seed); }
long random(void) { return rand(); }

/* POSIX fixes this generator. */
static unsigned long state_48;
static unsigned long next_48(void) { return state_48 = (state_48 * 0x5deece66d + 11) & 0xffffffffffff; }
void srand48(long seed) { state_48 = (unsigned long)(unsigned)seed << 16 | 0x330e; }
long lrand48(void) { return next_48() >> 17; }
double drand48(void) { return next_48() * 0x1p-48; }

typedef int (*Comparison)(const void *, const void *);

static void swap_bytes(char *a, char *b, size_t size) {
    while (size--) {
        char held = *a;
        *a++ = *b;
        *b++ = held;
    }
}

static void sift_down(char *items, size_t at, size_t count, size_t size, Comparison compare) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && compare(items + child * size, items + (child + 1) * size) < 0;
        if (compare(items + at * size, items + child * size) >= 0) return;
        swap_bytes(items + at * size, items + child * size, size);
    }
}

/* Heapsort, which needs no memory and has no bad case. */
void qsort(void *items, size_t count, size_t size, Comparison compare) {
    for (size_t at = count / 2; at--;) sift_down(items, at, count, size, compare);
    while (count-- > 1) {
        swap_bytes(items, (char *)items + count * size, size);
        sift_down(items, 0, count, size, compare);
    }
}

void *bsearch(const void *key, const void *items, size_t count, size_t size, Comparison compare) {
    while (count) {
        char *middle = (char *)items + count / 2 * size;
        int order = compare(key, middle);
        if (!order) return middle;
        if (order > 0) items = middle + size, count--;
        count /= 2;
    }
    return NULL;
}

