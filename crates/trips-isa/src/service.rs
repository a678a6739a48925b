//! What a program can ask of its host.
//!
//! An `scall` takes the service's number from register 0 and its arguments from register 3 on. The
//! host puts the result in register 3 and goes on at the address in register 2, so a service is
//! called like any function. One that fails gives the negated Linux error number.

/// The functions on doubles that the host computes, in the order of their numbers.
pub const MATH_FUNCTIONS: &[&str] = &[
    "sqrt",
    "cbrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "floor",
    "ceil",
    "trunc",
    "round",
    "rint",
    "erf",
    "erfc",
    "tgamma",
    "lgamma",
    "pow",
    "atan2",
    "hypot",
    "fmod",
    "remainder",
    "nextafter",
    "fma",
];

const FIRST_MATH_NUMBER: u64 = 64;

macro_rules! services {
    ($($(#[$doc:meta])* $variant:ident $number:literal $symbol:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Service {
            $($(#[$doc])* $variant,)*
            /// By its place in [`MATH_FUNCTIONS`].
            Math(usize),
        }

        impl Service {
            /// The service that a linker provides under this name.
            pub fn from_symbol(symbol: &str) -> Option<Service> {
                match symbol {
                    $($symbol => Some(Service::$variant),)*
                    _ => MATH_FUNCTIONS.iter().position(|&name| name == symbol).map(Service::Math),
                }
            }

            pub fn from_number(number: u64) -> Option<Service> {
                match number {
                    $($number => Some(Service::$variant),)*
                    _ => {
                        let at = number.checked_sub(FIRST_MATH_NUMBER)? as usize;
                        (at < MATH_FUNCTIONS.len()).then_some(Service::Math(at))
                    }
                }
            }

            pub fn number(self) -> u64 {
                match self {
                    $(Service::$variant => $number,)*
                    Service::Math(at) => FIRST_MATH_NUMBER + at as u64,
                }
            }
        }
    };
}

services! {
    /// `(status)`
    Exit 1 "_exit",
    /// `(file, buffer, size)`
    Read 2 "__host_read",
    /// `(file, buffer, size)`
    Write 3 "__host_write",
    /// `(path, flags)`, with Linux's flags for x86.
    Open 4 "__host_open",
    Close 5 "__host_close",
    /// `(file, offset, whence)`
    Seek 6 "__host_seek",
    Remove 7 "__host_remove",
    Rename 8 "__host_rename",
    /// Seconds since 1970.
    Time 9 "__host_time",
    /// Blocks run so far.
    Clock 10 "__host_clock",
    /// `(size)`: that many more bytes of heap, zeroed and aligned to 16, or null.
    GrowHeap 11 "__host_grow_heap",
    /// `(buffer)`: stores the registers that a call preserves, in 64 words, and gives 0.
    SetJump 12 "setjmp",
    /// `(buffer, value)`
    LongJump 13 "longjmp",
    /// `(buffer, size, value, precision, scientific)`: a finite double in decimal. Gives its
    /// length.
    FormatDouble 14 "__host_format_double",
    /// `(text, length, single)`: the double or float nearest to a decimal number.
    ParseDouble 15 "__host_parse_double",
    /// Stops the program as a fault does.
    Abort 16 "__host_abort",
    /// `(path, facts, follows_links)`: stores the thirteen words of a `struct stat`.
    PathFacts 17 "__host_path_facts",
    /// `(file, facts)`
    FileFacts 18 "__host_file_facts",
    /// `(file, size)`
    Truncate 19 "__host_truncate",
    Sync 20 "__host_sync",
    /// `(file, command, lock)`: `fcntl` with a `struct flock` of five words.
    Lock 21 "__host_lock",
    /// `(file, mode)`
    SetMode 22 "__host_set_mode",
    /// `(path, mode)`
    MakeFolder 23 "__host_make_folder",
    RemoveFolder 24 "__host_remove_folder",
    /// `(buffer, size)`: gives the whole length of the path, and stores what fits.
    WorkingFolder 25 "__host_working_folder",
    /// `(path, buffer, size)`: likewise.
    ReadLink 26 "__host_read_link",
    /// `(path, rights)`
    Access 27 "__host_access",
    /// `(path, flags, mode)`: as `Open`, with the mode that a new file gets.
    Create 28 "__host_create",
}
