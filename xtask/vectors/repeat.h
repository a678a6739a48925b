/* Runs a file's `kernel` many times over arrays that fit the cache, and prints a hash of the result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* An odd length, so that some turns are left over. */
enum { LENGTH = 2003, BYTES = LENGTH * 16 };

#define KERNEL __attribute__((noinline)) void kernel

enum contents { INTEGERS, FLOATS };

static void *filled(enum contents contents, uint32_t state) {
    uint32_t *words = malloc(BYTES);
    for (int i = 0; i < BYTES / 4; i++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        if (contents == FLOATS) ((float *)words)[i] = (int)(state % 4001 - 2000) / 1024.0f;
        else words[i] = state;
    }
    return words;
}

#define REPEAT(rounds, contents) \
    int main(void) { \
        void *out = filled(contents, 1), *a = filled(contents, 2), *b = filled(contents, 3); \
        volatile int length = LENGTH; \
        for (int round = 0; round < rounds; round++) { \
            kernel(out, a, b, length); \
            __asm__ volatile("" ::: "memory"); \
        } \
        uint32_t hash = 0; \
        for (int i = 0; i < BYTES; i++) hash = hash * 31 + ((uint8_t *)out)[i]; \
        printf("%08x\n", hash); \
    }
