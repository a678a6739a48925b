//! The C library, which is compiled anew for each program.

macro_rules! headers {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../libc/include/", $name))),)*]
    };
}

/// The name and the text of each of its headers.
pub const C_HEADERS: &[(&str, &str)] = headers!(
    "alloca.h" "assert.h" "ctype.h" "errno.h" "fcntl.h" "inttypes.h" "locale.h" "math.h" "setjmp.h"
    "signal.h" "stdio.h" "stdlib.h" "string.h" "strings.h" "time.h" "unistd.h"
    "dlfcn.h" "fenv.h" "getopt.h" "malloc.h" "memory.h" "pthread.h" "sched.h"
    "sys/ioctl.h" "sys/mman.h" "sys/resource.h" "sys/stat.h" "sys/time.h" "sys/times.h" "sys/types.h"
);

/// Its source, as one unit.
pub const C_LIBRARY: &str = concat!(
    include_str!("../libc/host.c"),
    include_str!("../libc/files.c"),
    include_str!("../libc/string.c"),
    include_str!("../libc/ctype.c"),
    include_str!("../libc/malloc.c"),
    include_str!("../libc/stdlib.c"),
    include_str!("../libc/numbers.c"),
    include_str!("../libc/math.c"),
    include_str!("../libc/stdio.c"),
    include_str!("../libc/printf.c"),
    include_str!("../libc/scanf.c"),
    include_str!("../libc/time.c"),
    include_str!("../libc/clocks.c"),
    include_str!("../libc/process.c"),
    include_str!("../libc/threads.c"),
    include_str!("../libc/wide.c"),
);
