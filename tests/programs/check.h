/* A failed check prints its line and ends the program with status 1. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))
#define HAS_TYPE(type, ...) _Generic((__VA_ARGS__), type: 1, default: 0)
/* Hides a value from folding, so that the code for an operation is run. */
#define OPAQUE(...) ({ volatile __typeof__(__VA_ARGS__) hidden = (__VA_ARGS__); hidden; })
