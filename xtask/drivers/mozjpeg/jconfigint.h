/* The settings that only mozjpeg's sources see. */
#define PACKAGE_NAME "mozjpeg"
#define VERSION "unknown"
#define BUILD "unknown"
#define INLINE inline __attribute__((always_inline))
#define THREAD_LOCAL _Thread_local
#define FALLTHROUGH
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define HAVE_BUILTIN_CTZL
