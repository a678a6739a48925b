// The source of the stored files beside it. It uses a little of each part of the formats.
int puts(const char *);

struct pair { long key; double weight; };
typedef int lanes __attribute__((vector_size(16)));

static const char *const names[] = {"zero", "one", "two"};
static unsigned long long counter = 0x123456789abcULL;
struct pair table[4] = {[2] = {7, 0.5}};

__attribute__((constructor)) static void start(void) { counter++; }

static struct pair heavier(struct pair pair, int times) {
    while (times--) pair.weight *= 2;
    return pair;
}

static int sum(int count, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest, count);
    int total = 0;
    for (int i = 0; i < count; i++) total += __builtin_va_arg(rest, int);
    __builtin_va_end(rest);
    return total;
}

// Link-time optimization leaves no symbol of this name.
int classify(int number) {
    switch (number) {
    case 1 ... 3: return 1;
    case 10: return 2;
    default: return 0;
    }
}

int main(int count, char **words) {
    lanes squares = {1, 2, 3, count};
    squares *= squares;
    struct pair pair = heavier(table[2], count + 2);
    if (counter != 0x123456789abdULL || pair.key != 7 || pair.weight != 4) return 1;
    if (sum(3, squares[1], squares[2], squares[3]) != 14 || words[count]) return 2;
    puts(names[classify(10 * count)]);
}
