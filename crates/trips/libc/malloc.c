/* The heap: a free list for each size class, with four classes between powers of two. Fresh memory
   costs the simulator nothing until it is touched, so chunks are never split or merged. */
typedef struct Chunk {
    struct Chunk *next_free;
    /* What it can hold; zero if it only points, with `next_free`, to the chunk that it is aligned within. */
    size_t size;
} Chunk;

enum { LARGEST_CHUNK = 1 << 30, HEAP_STEP = 1 << 16 };
static Chunk *free_chunks[128];

/* Rounds a size up to its class's, and gives the class. */
static unsigned size_class(size_t *size) {
    size_t last = *size ? *size - 1 : 0;
    unsigned shift = 4;
    while (last >> shift >= 8) shift++;
    *size = ((last >> shift) + 1) << shift;
    return 4 * (shift - 4) + (last >> shift);
}

static Chunk *fresh_chunk(size_t bytes) {
    static char *spare;
    static size_t spare_bytes;
    if (bytes > HEAP_STEP / 8) return __host_grow_heap(bytes);
    if (bytes > spare_bytes) spare_bytes = (spare = __host_grow_heap(HEAP_STEP)) ? HEAP_STEP : 0;
    if (!spare) return NULL;
    spare_bytes -= bytes;
    return (Chunk *)((spare += bytes) - bytes);
}

void *malloc(size_t size) {
    if (size > LARGEST_CHUNK) return errno = ENOMEM, NULL;
    Chunk **list = &free_chunks[size_class(&size)], *chunk = *list;
    if (chunk) *list = chunk->next_free;
    else if (!(chunk = fresh_chunk(sizeof(Chunk) + size))) return errno = ENOMEM, NULL;
    chunk->size = size;
    return chunk + 1;
}

static Chunk *chunk_of(void *memory) {
    Chunk *chunk = (Chunk *)memory - 1;
    return chunk->size ? chunk : chunk->next_free;
}

void free(void *memory) {
    if (!memory) return;
    Chunk *chunk = chunk_of(memory), **list = &free_chunks[size_class(&chunk->size)];
    chunk->next_free = *list;
    *list = chunk;
}

void *calloc(size_t count, size_t size) {
    void *memory = __builtin_mul_overflow(count, size, &size) ? (errno = ENOMEM, NULL) : malloc(size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *realloc(void *memory, size_t size) {
    if (!memory) return malloc(size);
    size_t room = malloc_usable_size(memory);
    if (size <= room) return memory;
    void *moved = malloc(size);
    if (moved) memcpy(moved, memory, room), free(memory);
    return moved;
}

void *aligned_alloc(size_t align, size_t size) {
    if (align <= sizeof(Chunk)) return malloc(size);
    Chunk *start = (size | align) > LARGEST_CHUNK ? (errno = ENOMEM, NULL) : malloc(size + align);
    if (!start) return NULL;
    Chunk *aligned = (Chunk *)(((uintptr_t)start + align) & -align);
    aligned[-1] = (Chunk){start - 1, 0};
    return aligned;
}

int posix_memalign(void **result, size_t align, size_t size) {
    if (align < sizeof(void *) || align & (align - 1)) return EINVAL;
    void *memory = aligned_alloc(align, size);
    return memory ? (*result = memory, 0) : ENOMEM;
}


enum { PAGE = 4096 };

void *memalign(size_t align, size_t size) { return aligned_alloc(align, size); }
void *valloc(size_t size) { return aligned_alloc(PAGE, size); }

size_t malloc_usable_size(void *memory) {
    if (!memory) return 0;
    Chunk *chunk = chunk_of(memory);
    return (char *)(chunk + 1) + chunk->size - (char *)memory;
}

/* The pages of one `mmap`. They go back to the heap when the last of them is unmapped. */
typedef struct Mapping {
    struct Mapping *next;
    char *start;
    size_t pages, pages_left;
    bool is_anonymous, is_unmapped[];
} Mapping;

static Mapping *mappings;

static size_t pages_in(size_t size) { return size / PAGE + (size % PAGE != 0); }

static bool read_pages(int file, char *to, size_t size, off_t place) {
    for (ssize_t count; size; to += count, place += count, size -= count)
        if ((count = pread(file, to, size, place)) <= 0) return count == 0;
    return true;
}

void *mmap(void *hint, size_t size, int rights, int flags, int file, off_t place) {
    bool is_anonymous = flags & MAP_ANONYMOUS;
    if (!size || place % PAGE || !(flags & (MAP_SHARED | MAP_PRIVATE))) return errno = EINVAL, MAP_FAILED;
    if (rights & PROT_EXEC || flags & MAP_FIXED) return errno = ENOTSUP, MAP_FAILED;
    if (!is_anonymous && flags & MAP_SHARED) return errno = ENODEV, MAP_FAILED;
    if (size > LARGEST_CHUNK) return errno = ENOMEM, MAP_FAILED;
    size_t pages = pages_in(size);
    Mapping *mapping = calloc(1, sizeof(Mapping) + pages);
    char *start = mapping ? valloc(pages * PAGE) : NULL;
    if (start) memset(start, 0, pages * PAGE);
    if (!start || (!is_anonymous && !read_pages(file, start, pages * PAGE, place))) return free(start), free(mapping), MAP_FAILED;
    *mapping = (Mapping){mappings, start, pages, pages, is_anonymous};
    mappings = mapping;
    return start;
}

int munmap(void *start, size_t size) {
    if (!size || (uintptr_t)start % PAGE) return fail(EINVAL);
    for (Mapping **link = &mappings, *mapping; (mapping = *link);) {
        long first = ((long)start - (long)mapping->start) / PAGE, end = first + pages_in(size);
        for (long page = first < 0 ? 0 : first; page < end && page < (long)mapping->pages; page++) {
            mapping->pages_left -= !mapping->is_unmapped[page];
            mapping->is_unmapped[page] = true;
        }
        if (mapping->pages_left) {
            link = &mapping->next;
            continue;
        }
        *link = mapping->next;
        free(mapping->start);
        free(mapping);
    }
    return 0;
}

int madvise(void *start, size_t size, int advice) {
    if (advice != MADV_DONTNEED) return 0;
    /* This one is more than advice: the pages must read as zeros afterwards. */
    for (Mapping *mapping = mappings; mapping; mapping = mapping->next) {
        size_t first = ((uintptr_t)start - (uintptr_t)mapping->start) / PAGE;
        if (mapping->is_anonymous && first < mapping->pages && pages_in(size) <= mapping->pages - first)
            return memset(start, 0, pages_in(size) * PAGE), 0;
    }
    return fail(EINVAL);
}

int mprotect(void *start, size_t size, int rights) { return rights == (PROT_READ | PROT_WRITE) ? 0 : fail(ENOTSUP); }
int mlock(const void *start, size_t size) { return 0; }
int munlock(const void *start, size_t size) { return 0; }
