/* planum lacks SSE4A, so this gives only the sets that it builds on. */
#include <pmmintrin.h>
