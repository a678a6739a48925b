/* <string.h> */
typedef unsigned long __attribute__((may_alias)) Word;
typedef unsigned long __attribute__((may_alias, aligned(1))) LooseWord;

static bool is_aligned(const void *address) { return (uintptr_t)address % sizeof(Word) == 0; }

/* It copies upward, which `memmove` relies on. */
static void copy_up(unsigned char *to, const unsigned char *from, size_t size) {
    if (size >= 16) {
        for (; !is_aligned(to); size--) *to++ = *from++;
        if (is_aligned(from))
            for (; size >= 8; size -= 8, to += 8, from += 8) *(Word *)to = *(const Word *)from;
        for (; size >= 8; size -= 8, to += 8, from += 8) *(Word *)to = *(const LooseWord *)from;
    }
    while (size--) *to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t size) { return copy_up(to, from, size), to; }
void *mempcpy(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }

void *memmove(void *to, const void *from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size) return copy_up(to, from, size), to;
    while (size--) ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *start, int byte, size_t size) {
    unsigned char *to = start;
    for (; size && !is_aligned(to); size--) *to++ = byte;
    for (Word word = (unsigned char)byte * 0x0101010101010101ul; size >= 8; size -= 8, to += 8) *(Word *)to = word;
    while (size--) *to++ = byte;
    return start;
}

void *memchr(const void *start, int byte, size_t size) {
    for (const unsigned char *at = start; size--; at++)
        if (*at == (unsigned char)byte) return (void *)at;
    return NULL;
}

int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right;
    while (size >= 8 && *(const LooseWord *)a == *(const LooseWord *)b) size -= 8, a += 8, b += 8;
    for (; size--; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

void bzero(void *start, size_t size) { memset(start, 0, size); }
void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }
int ffs(int bits) { return bits ? __builtin_ctz(bits) + 1 : 0; }

size_t strnlen(const char *text, size_t most) {
    size_t length = 0;
    while (length < most && text[length]) length++;
    return length;
}

/* The top bit of each byte that is zero. */
static Word zero_bytes(Word word) {
    Word low = 0x7f7f7f7f7f7f7f7f;
    return ~(((word & low) + low) | word | low);
}

/* It reads whole words, since memory ends only between them. */
size_t strlen(const char *text) {
    unsigned before = (uintptr_t)text % sizeof(Word);
    const Word *at = (const Word *)((uintptr_t)text - before);
    Word zeros = zero_bytes(*at) & ~0ul >> 8 * before;
    while (!zeros) zeros = zero_bytes(*++at);
    return (const char *)at + __builtin_clzl(zeros) / 8 - text;
}

char *stpcpy(char *to, const char *from) {
    while ((*to = *from++)) to++;
    return to;
}

char *strcpy(char *to, const char *from) { return stpcpy(to, from), to; }
char *strcat(char *to, const char *from) { return stpcpy(to + strlen(to), from), to; }

char *strncpy(char *to, const char *from, size_t size) {
    size_t length = strnlen(from, size);
    memset(mempcpy(to, from, length), 0, size - length);
    return to;
}

char *strncat(char *to, const char *from, size_t most) {
    *(char *)mempcpy(to + strlen(to), from, strnlen(from, most)) = 0;
    return to;
}

char *strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = malloc(length + 1);
    if (copy) *(char *)mempcpy(copy, text, length) = 0;
    return copy;
}

char *strdup(const char *text) { return strndup(text, SIZE_MAX); }

void *memccpy(void *to, const void *from, int last, size_t size) {
    const char *found = memchr(from, last, size);
    void *end = mempcpy(to, from, found ? found + 1 - (const char *)from : size);
    return found ? end : NULL;
}

size_t strxfrm(char *to, const char *from, size_t room) {
    size_t length = strlen(from);
    if (length < room) strcpy(to, from);
    return length;
}

int strncasecmp(const char *a, const char *b, size_t most) {
    for (; most; most--, a++, b++) {
        int order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
        if (order || !*a) return order;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, SIZE_MAX); }

int strncmp(const char *a, const char *b, size_t most) {
    for (; most; most--, a++, b++)
        if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
    return 0;
}

int strcmp(const char *a, const char *b) {
    while (*a == *b && *a) a++, b++;
    return (unsigned char)*a - (unsigned char)*b;
}

int strcoll(const char *a, const char *b) { return strcmp(a, b); }

char *strchr(const char *text, int letter) {
    for (; *text != (char)letter; text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strrchr(const char *text, int letter) {
    for (size_t left = strlen(text) + 1; left--;)
        if (text[left] == (char)letter) return (char *)text + left;
    return NULL;
}

static size_t span(const char *text, const char *set, bool inside) {
    size_t length = 0;
    while (text[length] && (strchr(set, text[length]) != NULL) == inside) length++;
    return length;
}

size_t strspn(const char *text, const char *set) { return span(text, set, true); }
size_t strcspn(const char *text, const char *set) { return span(text, set, false); }

char *strpbrk(const char *text, const char *set) {
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

char *strstr(const char *text, const char *part) {
    for (size_t length = strlen(part); strncmp(text, part, length); text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strtok_r(char *text, const char *separators, char **rest) {
    char *token = text ? text : *rest;
    token += strspn(token, separators);
    *rest = token + strcspn(token, separators);
    if (**rest) *(*rest)++ = 0;
    return *token ? token : NULL;
}

char *strtok(char *text, const char *separators) {
    static char *rest = "";
    return strtok_r(text, separators, &rest);
}

char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token && (*rest = strpbrk(token, separators))) *(*rest)++ = 0;
    return token;
}

char *strerror(int number) {
    switch (number) {
    case 0: return "Success";
    case EPERM: return "Operation not permitted";
    case ENOENT: return "No such file or directory";
    case EIO: return "Input/output error";
    case EBADF: return "Bad file descriptor";
    case ENOMEM: return "Cannot allocate memory";
    case EACCES: return "Permission denied";
    case EEXIST: return "File exists";
    case ENOTDIR: return "Not a directory";
    case EISDIR: return "Is a directory";
    case EINVAL: return "Invalid argument";
    case ENOSPC: return "No space left on device";
    case EAGAIN: return "Resource temporarily unavailable";
    case EBUSY: return "Device or resource busy";
    case ENODEV: return "No such device";
    case EDEADLK: return "Resource deadlock avoided";
    case ENOSYS: return "Function not implemented";
    case ENOTEMPTY: return "Directory not empty";
    case ENOTSUP: return "Operation not supported";
    case ETIMEDOUT: return "Connection timed out";
    case EDOM: return "Numerical argument out of domain";
    case ERANGE: return "Numerical result out of range";
    default: return "Unknown error";
    }
}

