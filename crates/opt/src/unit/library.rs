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
    /// Touches no memory but `errno`.
    Mathematics(Errors),
}

/// What a function of mathematics may set `errno` to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errors {
    Domain,
    Range,
    Either,
}

impl Errors {
    fn of(name: &str) -> Option<Errors> {
        match name {
            "sqrt" | "sin" | "cos" | "asin" | "acos" => Some(Errors::Domain),
            "exp" | "exp2" | "expm1" | "sinh" | "cosh" | "tanh" | "atan" | "hypot" | "erf" => {
                Some(Errors::Range)
            }
            "log" | "log2" | "log10" | "log1p" | "pow" | "tan" | "atan2" | "fmod" => {
                Some(Errors::Either)
            }
            _ => None,
        }
    }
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
            _ => Library::Mathematics(
                Errors::of(name).or_else(|| Errors::of(name.strip_suffix(['f', 'l'])?))?,
            ),
        })
    }
}
