//! The functions of the C library whose effects passes know.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Malloc,
    Calloc,
    Free,
    Memcpy,
    Memmove,
    Memset,
    Memcmp,
    Strlen,
    Strcmp,
    Strcpy,
    /// Reads through its arguments and gives a number.
    Measures,
    /// Reads through its arguments and gives a pointer into one.
    Searches,
    Sqrt,
    /// Touches no memory but `errno`.
    Mathematics,
}

impl Library {
    pub fn named(name: &str) -> Option<Library> {
        Some(match name {
            "malloc" => Library::Malloc,
            "calloc" => Library::Calloc,
            "free" => Library::Free,
            "memcpy" => Library::Memcpy,
            "memmove" => Library::Memmove,
            "memset" => Library::Memset,
            "memcmp" => Library::Memcmp,
            "strlen" => Library::Strlen,
            "strcmp" => Library::Strcmp,
            "strcpy" => Library::Strcpy,
            "strncmp" | "strnlen" | "strspn" | "strcspn" => Library::Measures,
            "strchr" | "strrchr" | "memchr" | "strstr" | "strpbrk" => Library::Searches,
            "sqrt" | "sqrtf" => Library::Sqrt,
            "sin" | "cos" | "exp" | "log" | "pow" | "fmod" | "floor" | "ceil" => Library::Mathematics,
            _ => return None,
        })
    }
}
