/* The settings that mozjpeg's own build would write, without its SIMD code. */
#define JPEG_LIB_VERSION 62
#define BITS_IN_JSAMPLE 8
#define MEM_SRCDST_SUPPORTED
