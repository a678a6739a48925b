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
    Chunk *chunk = chunk_of(memory);
    size_t room = (char *)(chunk + 1) + chunk->size - (char *)memory;
    if (size <= room) return memory;
    void *moved = malloc(size);
    if (moved) memcpy(moved, memory, room), free(memory);
    return moved;
}

void *aligned_alloc(size_t align, size_t size) {
    if (align <= sizeof(Chunk)) return malloc(size);
    Chunk *start = (size | align) > LARGEST_CHUNK ? NULL : malloc(size + align);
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

